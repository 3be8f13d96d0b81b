package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/report"
)

func newList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list --pack PACK",
		Short:   "Show each operation, its evidence, and what blocks it",
		Example: "  kalka contracts list --pack pyaterochka",
		Args:    takes(0, 0),
	}
	ref := packFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := openPack(cmd, *ref)
		if err != nil {
			return err
		}
		list, out := p.List(cmd.Context()), cmd.OutOrStdout()
		if *asJSON {
			return report.JSON(out, list)
		}
		if len(list) == 0 {
			fmt.Fprintln(out, "The pack has no contracts. Next:", p.Command("contracts accept"))
			return nil
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "OPERATION\tEFFECT\tEVIDENCE\tSTATE\tROUTE")
		var reasons strings.Builder
		for _, s := range list {
			state := "ready"
			if s.Hidden {
				state = "hidden"
			}
			for _, reason := range s.BlockedBy {
				state = "blocked"
				fmt.Fprintf(&reasons, "%s is blocked: %s\n", s.Operation, reason)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", s.Operation, s.Effect, s.Evidence, state, cmp.Or(s.Route, "unknown"))
		}
		if reasons.Len() > 0 {
			fmt.Fprint(table, "\n", reasons.String())
		}
		printNotes(table, p.Advisories())
		return table.Flush()
	}
	return cmd
}
