package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

func newHome() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "home",
		Short:   "Show where kalka keeps your state, or join two homes",
		Long:    "Prints the folder in which kalka keeps sessions, settings, findings and payment journals.",
		Example: "  kalka home\n  kalka home join",
	}
	group(cmd, newHomeJoin())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return notACommand(cmd, args[0])
		}
		home, err := homeOf(cmd)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), home.Dir())
		warnOfOtherHomes(cmd, home)
		return nil
	}
	return cmd
}

func newHomeJoin() *cobra.Command {
	return &cobra.Command{
		Use:   "join",
		Short: "Join the homes that a terminal and a Windows app have kept apart",
		Long: `On Windows, an app such as Claude Desktop gives its servers a private copy of AppData.
A home there can become two, and kalka then refuses to pay. This moves them into .kalka
in your profile folder, which every program sees.

Journals, findings and settings are merged. Of two limits the stricter stands, and of two
sessions the later. What gives way is kept in a folder named set-aside. It waits for a
payment that is under way. If it is interrupted, run it again.`,
		Example: "  kalka home join",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := pack.DefaultHome()
			if err != nil {
				return err
			}
			out, changed := cmd.OutOrStdout(), false
			home, err = home.Join(cmd.Context(), func(sentence string) {
				changed = true
				fmt.Fprintln(out, sentence)
			})
			switch {
			case err != nil:
				return err
			case changed:
				fmt.Fprintf(out, "The home is now %s. Restart the apps that run kalka, such as Claude Desktop.\n", home.Dir())
			default:
				fmt.Fprintf(out, "There is nothing to join: the home is %s.\n", home.Dir())
			}
			return nil
		},
	}
}

// warnOfOtherHomes says so if what a command shows is only part of the person's state.
func warnOfOtherHomes(cmd *cobra.Command, home pack.Home) {
	if err := home.CheckSingle(); err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", err)
	}
}
