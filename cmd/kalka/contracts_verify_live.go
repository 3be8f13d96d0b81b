package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
)

func (o *verifyOptions) verifyLive(cmd *cobra.Command, p *pack.Pack) (*pack.Report, error) {
	ctx := cmd.Context()
	run, err := runProbes(cmd, p, &o.network, "", o.learning.add)
	if err != nil {
		return nil, err
	}
	if o.learning.on { // and then see whether that has mended it
		if err := acceptUndeclared(cmd, p, run.Verdict); err != nil {
			return nil, err
		}
		if err := o.learning.finish(ctx, cmd, person(cmd), cmd.ErrOrStderr()); err != nil {
			return nil, err
		}
		if p, err = p.Current(ctx); err != nil {
			return nil, err
		}
		if run, err = runProbes(cmd, p, &o.network, "", nil); err != nil {
			return nil, err
		}
	}
	r := p.ReportOn(ctx, run.Verdict)
	for _, result := range run.Results {
		if result.Err != nil && slices.Contains(r.Unseen, result.Operation) {
			r.Notes[result.Operation] = result.Problem()
		}
	}
	return r, nil
}

// acceptUndeclared mends the drifted reads that declare no result. They have no
// field to ask about, so learning their answer is accepting it.
func acceptUndeclared(cmd *cobra.Command, p *pack.Pack, verdict *contracts.Verdict) error {
	var operations []string
	for _, ch := range verdict.Checked {
		if ch.Contract.Result == nil && ch.Findings.Break() {
			operations = append(operations, ch.Contract.Operation)
		}
	}
	if len(operations) == 0 {
		return nil
	}
	edits, err := p.Accept(cmd.Context(), operations...)
	for _, e := range edits {
		fmt.Fprint(cmd.ErrOrStderr(), report.Edit(e))
	}
	return err
}
