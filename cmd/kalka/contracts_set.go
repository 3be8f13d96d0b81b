package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact"
)

func newSet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set --pack PACK OPERATION KEY VALUE",
		Short: "Correct an operation's effect, name, summary, needs or visibility",
		Long: `Corrects what accept has guessed, with no editor. KEY is one of:

  effect   read, session, write or money. It never lowers money.
  name     the operation's new name, which is also its tool's
  summary  a sentence for the tool's description
  needs    the reads that must pass before this write, separated by commas, or none
  hidden   true to keep it out of the tools, or false

A read is sent with no question and passes a --read-only capture, so be sure that it
changes nothing. A built-in pack cannot be changed.`,
		Example: `  kalka contracts set --pack shop post_search effect read
  kalka contracts set --pack shop post_cart_items name cart_add
  kalka contracts set --pack shop cart_add needs get_cart`,
		Args: takes(3, 3),
	}
	ref := packFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		edits, err := p.Set(cmd.Context(), args[0], args[1], args[2])
		if err != nil {
			return err
		}
		printSet(cmd.OutOrStdout(), edits)
		return nil
	}
	return cmd
}

// printSet shows each key that has changed, in the operation and in those that need it.
func printSet(w io.Writer, edits []*pack.Edit) {
	const maxShown = 200
	changed := false
	for _, e := range edits {
		was, now := e.Before, e.After
		for _, key := range []struct{ name, was, now string }{
			{"name", was.Operation, now.Operation},
			{"effect", string(was.Effect), string(now.Effect)},
			{"summary", was.Summary, now.Summary},
			{"needs", strings.Join(was.Needs, ", "), strings.Join(now.Needs, ", ")},
			{"hidden", fmt.Sprint(was.Hidden), fmt.Sprint(now.Hidden)},
		} {
			if key.was != key.now {
				changed = true
				fmt.Fprintf(w, "%s: %s: %s (was %s)\n", was.Operation, key.name,
					redact.Clean(cmp.Or(key.now, "none"), maxShown), redact.Clean(cmp.Or(key.was, "none"), maxShown))
			}
		}
	}
	if !changed {
		fmt.Fprintln(w, "It is so already, and nothing was changed.")
		return
	}
	fmt.Fprintln(w, "Restart a running server to list its tools anew, and generate any client again.")
}
