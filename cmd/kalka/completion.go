package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/mcpclient"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/fixtures/packs"
)

// addCompletion adds the command that prints a shell's script, and teaches each
// command the values of its flags and arguments.
func addCompletion(root *cobra.Command) {
	completeBelow(root)
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	group(cmd).Example = "  source <(kalka completion bash)"
	for _, shell := range cmd.Commands() {
		shell.Example = "  kalka completion " + shell.Name()
	}
}

func completeBelow(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		completeBelow(child)
	}
	if cmd.HasSubCommands() {
		return
	}
	cmd.ValidArgsFunction = completeArgument
	formats := report.Formats()
	if cmd.Name() == "export" {
		formats = []string{exportFormat}
	}
	for name, complete := range map[string]cobra.CompletionFunc{
		"pack": completePack, "fixtures": completePack,
		"allow-write": fromPack(writesOf), "drop": fromPack(operationsOf), "walk": fromPack(walksOf),
		"format": oneOf(formats...), "client": oneOf(mcpclient.Names()...), "transport": oneOf(transports...),
	} {
		if cmd.Flags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails only for a flag that does not exist
		}
	}
}

// completeArgument goes by the argument's name in the command's form.
func completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	form := strings.Replace(cmd.Use, " --pack PACK", "", 1)
	name := ""
	for i, word := range strings.Fields(form)[1:] {
		if word = strings.Trim(word, "[]"); strings.HasPrefix(word, "-") {
			break
		}
		if word, repeats := strings.CutSuffix(word, "..."); i == len(args) || repeats && i < len(args) {
			name = word
		}
	}
	switch {
	case name == "PACK":
		return completePack(cmd, args, typed)
	case name == "OPERATION":
		return fromPack(operationsOf)(cmd, args, typed)
	case name == "KEY":
		return fromPack(func(p *pack.Pack) []string { return slices.Sorted(maps.Keys(p.Settings())) })(cmd, args, typed)
	case name == "FILE", name == "VALUE", strings.Contains(form, "COMMAND"):
		return nil, cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// completePack offers the packs that start with what is typed or, if there are none, folders.
func completePack(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	names := packs.Names()
	dir, _ := filepath.Split(typed)
	entries, _ := os.ReadDir(dir + ".") // a folder that cannot be read offers nothing
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(dir, entry.Name(), "pack.json")); err == nil {
			names = append(names, dir+entry.Name())
		}
	}
	if names = offered(names, typed); len(names) > 0 {
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func oneOf(values ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offered(values, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// fromPack completes from the pack that the line has named so far.
func fromPack(values func(*pack.Pack) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ref, err := cmd.Flags().GetString("pack")
		if err != nil && len(args) > 0 {
			ref = args[0]
		}
		p, err := openPack(cmd, ref)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offered(values(p), typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// offered keeps the values that start with what is typed. Shells differ in how
// they quote a completion, so one that would need quoting is left out.
func offered(values []string, typed string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !strings.HasPrefix(v, typed) || pack.ShellLine(v) != v })
}

func operationsOf(p *pack.Pack) (names []string) {
	for _, c := range p.Contracts {
		names = append(names, c.Operation)
	}
	return names
}

func writesOf(p *pack.Pack) []string {
	return slices.DeleteFunc(operationsOf(p), func(name string) bool {
		effect := p.Contract(name).Effect
		return effect != contracts.Write && effect != contracts.Session
	})
}

func walksOf(p *pack.Pack) (names []string) {
	for _, w := range p.Manifest.Walks {
		names = append(names, w.Name)
	}
	return names
}
