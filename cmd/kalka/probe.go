package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/probe"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/har"
)

func newProbe() *cobra.Command {
	var n network
	cmd := &cobra.Command{
		Use:   "probe PACK [QUERY]",
		Short: "Try the saved session with a few reads",
		Long: `Makes the pack's probes, which are reads only, and says how each went. It prints counts,
and nothing of what the service answered.`,
		Example: "  kalka probe pyaterochka молоко",
		Args:    takes(1, 2),
	}
	n.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := openPack(cmd, args[0])
		if err != nil {
			return err
		}
		run, err := runProbes(cmd, p, &n, strings.Join(args[1:], ""), nil)
		if err != nil {
			return err
		}
		var status error
		for _, r := range run.Results {
			switch {
			case r.Skipped:
				fmt.Fprintf(cmd.OutOrStdout(), "skipped %s: %s\n", r.Operation, r.Problem())
			case r.Err != nil:
				fmt.Fprintf(cmd.OutOrStdout(), "failed  %s: %s\n", r.Operation, r.Problem())
				status = exitNothingChecked
			case r.Items >= 0:
				fmt.Fprintf(cmd.OutOrStdout(), "ok      %s: %s\n", r.Operation, report.Count(r.Items, "item"))
			default:
				fmt.Fprintf(cmd.OutOrStdout(), "ok      %s\n", r.Operation)
			}
		}
		if run.Verdict.Findings().Break() {
			return exitDrift
		}
		return status
	}
	return cmd
}

// runProbes shows each exchange to also, if that is not nil.
func runProbes(cmd *cobra.Command, p *pack.Pack, n *network, query string, also func(*har.Exchange)) (_ *probe.Run, err error) {
	opts, disconnect, err := n.connect(p)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, disconnect()) }()
	if svc := services[p.Ref()]; svc.prepareProbe != nil {
		if opts, err = svc.prepareProbe(cmd.Context(), p, opts); err != nil {
			return nil, err
		}
	}
	if also != nil {
		opts.Inspect = func(e *har.Exchange, _ *contracts.Checked) { also(e) }
	}
	run, err := probe.All(cmd.Context(), p, probe.Options{Upstream: opts, Query: query})
	if err == nil && len(run.Results) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "The pack has no read that can be called without arguments: list probes in its pack.json.")
		return nil, exitNothingChecked
	}
	return run, err
}
