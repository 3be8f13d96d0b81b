package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/payment"
)

func newAttempts() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attempts PACK [ID paid|failed|cancelled]",
		Short: "List payment attempts, or settle or correct one",
		Long: `Lists every attempt at a payment, the oldest first. One that is sending, unknown,
pending or held is open: money may have moved, and the same payment cannot be made again.

kalka settles an attempt when the service's records prove how it ended, and never
because they show nothing. To settle one yourself, first look at the service and at
your bank, then give its id and what happened. That also corrects an attempt that was
closed wrongly. It sends nothing, and no MCP tool can do it.`,
		Example: `  kalka attempts pyaterochka
  kalka attempts pyaterochka k3v7qm2xad failed`,
		Args: takes(1, 3),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the attempts as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 {
			return usageError(cmd, errors.New("say what became of the attempt: paid, failed or cancelled"))
		}
		p, err := openPack(cmd, args[0])
		if err != nil {
			return err
		}
		warnOfOtherHomes(cmd, p.Home())
		journal := payment.JournalOf(p)
		attempts, err := journal.Attempts()
		if err == nil && len(args) == 3 {
			attempts = make([]payment.Attempt, 1)
			attempts[0], err = journal.Correct(cmd.Context(), args[1], payment.Outcome{State: payment.State(args[2])}, payment.ByPerson)
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return report.JSON(cmd.OutOrStdout(), attempts)
		}
		return printAttempts(cmd.OutOrStdout(), p, attempts)
	}
	return cmd
}

func printAttempts(w io.Writer, p *pack.Pack, attempts []payment.Attempt) error {
	if len(attempts) == 0 {
		fmt.Fprintln(w, "No payment has been attempted.")
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTARTED\tSTATE\tAMOUNT\tOPERATION\tFOR")
	for _, a := range attempts {
		state := string(a.State)
		if a.By == payment.ByPerson {
			state += " (by you)"
		}
		var refs []string
		for _, name := range slices.Sorted(maps.Keys(a.Refs)) {
			refs = append(refs, name+" "+a.Refs[name])
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s %s\t%s\t%s\n", a.ID, a.Started.Local().Format(time.DateTime), state,
			a.Amount.StringFixed(2), a.Currency, a.Operation, redact.Clean(strings.Join(refs, ", "), 200))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, a := range attempts {
		if a.State.Open() {
			fmt.Fprintf(w, "\n%s is open: money may have moved, or may yet. Look at the service and at your bank, then run one of:\n  %s\n  %s\n",
				a.ID, p.Command("attempts", a.ID, string(payment.Paid)), p.Command("attempts", a.ID, string(payment.Failed)))
		}
	}
	return nil
}
