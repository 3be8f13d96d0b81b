package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nFor usage, run: %s --help", err, cmd.CommandPath())
}

// takes checks the number of a command's arguments; a negative most sets no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(cmd, fmt.Errorf("wrong number of arguments: the form is %s", formOf(cmd)))
		}
		return nil
	}
}

func formOf(cmd *cobra.Command) string { return strings.TrimSuffix(cmd.UseLine(), " [flags]") }

var digitAsFlag = lazyregexp.New(`^unknown shorthand flag: '[\d.]'`)

// flagError words a flag that cannot be read. The real mistake is often another.
func flagError(cmd *cobra.Command, err error) error {
	switch words := cmd.Flags().Args(); {
	case cmd.HasSubCommands() && len(words) > 0:
		return notACommand(cmd, words[0])
	case err.Error() == "unknown flag: --pack" && strings.Contains(cmd.Use, "PACK"):
		err = fmt.Errorf("here the pack is an argument, with no --pack: the form is %s", formOf(cmd))
	case digitAsFlag.MatchString(err.Error()):
		err = errors.New("a negative number reads as a flag: put -- before it, as in -- -1.5")
	}
	return usageError(cmd, err)
}

// checkHelpTopics makes help fail on a word that is no command.
func checkHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  kalka help contracts verify"
	help.Args = func(_ *cobra.Command, words []string) error {
		if found, rest, _ := root.Find(words); found.HasSubCommands() && len(rest) > 0 {
			return notACommand(found, rest[0])
		}
		return nil
	}
}

func notACommand(parent *cobra.Command, word string) error {
	err := fmt.Errorf("%q is not a command", word)
	if near := suggestions(parent, word); len(near) > 0 {
		err = fmt.Errorf("%w; did you mean %s?", err, strings.Join(near, " or "))
	}
	return usageError(parent, err)
}

// suggestions returns what a word that is no command may have meant.
func suggestions(cmd *cobra.Command, word string) []string {
	near := cmd.SuggestionsFor(word)
	for _, child := range cmd.Commands() {
		if below, _, _ := child.Find([]string{word}); below != child {
			near = append(near, child.Name()+" "+below.Name())
		}
	}
	if cmd.Flags().Lookup(word) != nil {
		near = append(near, "--"+word)
	}
	return near
}
