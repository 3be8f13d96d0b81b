package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
)

func newAccept() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept --pack PACK [OPERATION...]",
		Short: "Make contracts from fixtures, pending ones included",
		Long: `Writes a contract for each route that has none, and brings the others up to date with
their fixtures and with pending traffic. It shows what it changes, and keeps what you
have edited: names, effects, needs, results, bindings and requests written by hand.

Pending traffic replaces what it contradicts, which is right when the service has changed.
If it only shows another form of the answer, use --also: then both forms pass. A write is
moved to another resource only if you name it.

GET, HEAD, OPTIONS and GraphQL queries become reads, and the rest writes, unless a verb in
the name says otherwise, as in GET /cart/clear or #cart.get. Each such guess is listed.
A write needs the nearest read on its own or a parent path.`,
		Example: `  kalka contracts accept --pack shop
  kalka contracts accept --pack shop get_cart
  kalka contracts accept --pack shop --also get_delivery`,
	}
	ref := packFlag(cmd)
	also := cmd.Flags().Bool("also", false, "add pending traffic as another case, and keep what was accepted before")
	cmd.RunE = func(cmd *cobra.Command, operations []string) error {
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		accept := p.Accept
		if *also {
			accept = p.AcceptAlso
		}
		edits, err := accept(cmd.Context(), operations...)
		if err != nil {
			return err
		}
		if len(edits) == 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "The pack has no fixtures to make contracts from. Next:", p.Command("import-har", "FILE"))
			return nil
		}
		defer printNotes(cmd.OutOrStdout(), slices.Concat(p.Guesses(edits), p.Advisories()))
		return printEdits(cmd.OutOrStdout(), edits)
	}
	return cmd
}

// printEdits shows what was changed and what is still broken, which fails the command.
func printEdits(w io.Writer, edits []*pack.Edit) error {
	var left contracts.Findings
	added, changed := 0, 0
	for _, e := range edits {
		text := report.Edit(e)
		fmt.Fprint(w, text)
		left = append(left, e.Left...)
		if e.Before == nil {
			added++
		} else if text != "" {
			changed++
		}
	}
	fmt.Fprintf(w, "%s: %d new, %d changed, %d unchanged.\n", report.Count(len(edits), "contract"), added, changed, len(edits)-added-changed)
	if len(left) > 0 {
		fmt.Fprintf(w, "\nStill broken:\n\n%s", report.Findings(left))
		return exitDrift
	}
	return nil
}
