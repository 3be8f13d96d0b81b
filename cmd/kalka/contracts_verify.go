package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/redact"
)

type verifyOptions struct {
	report.Options
	ref              *string
	files            []string
	fixtures, format string
	live             bool
	network          network
	learning         learning
}

func newVerify() *cobra.Command {
	var o verifyOptions
	cmd := &cobra.Command{
		Use:   "verify --pack PACK",
		Short: "Check traffic against a pack's contracts",
		Long: `Compares traffic with the contracts, and exits with status 1 on breaking drift, or 3 if
it could check nothing. With no source of traffic, it checks the contracts against the
pack's own fixtures, pending ones included.

It never changes the pack. What it finds is kept in the home, where it blocks the writes
that depend on it until you mend the contract or newer traffic shows the field sound.

Rules:
` + ruleList(),
		Example: `  kalka contracts verify --pack shop --har today.har
  kalka contracts verify --pack shop --har today.har --strict --format json
  KALKA_BEARER=... kalka contracts verify --pack shop --live`,
		RunE: o.run,
	}
	o.ref = packFlag(cmd)
	o.network.addFlags(cmd)
	o.learning.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&o.files, "har", nil, "a HAR `file` to check, or - for standard input (repeatable)")
	flags.StringVar(&o.fixtures, "fixtures", "", "another `pack` whose fixtures to check")
	flags.BoolVar(&o.live, "live", false, "call the service with the pack's probes, which are reads only")
	flags.BoolVar(&o.Strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&o.RequireAll, "require-all", false, "fail if the traffic does not show every operation")
	flags.StringVar(&o.format, "format", "text", "the report's `format`: "+strings.Join(report.Formats(), ", "))
	return cmd
}

func ruleList() string {
	var b strings.Builder
	for _, r := range contracts.Rules() {
		fmt.Fprintf(&b, "  %-22s %s\n", r.ID, r.Purpose)
	}
	return b.String()
}

func (o *verifyOptions) run(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && len(o.files) == 0 {
		return usageError(cmd, errors.New("name each file with --har"))
	}
	o.files = append(o.files, args...) // --har *.har
	write, err := report.Format(o.format)
	if err != nil {
		return usageError(cmd, err)
	}
	p, err := openPack(cmd, *o.ref)
	if err != nil {
		return err
	}
	if err := o.learning.start(p); err != nil {
		return err
	}
	if o.learning.on && !o.live {
		return usageError(cmd, errors.New("here --learn goes with --live; to learn from a file, use import-har --learn"))
	}
	r, err := o.verify(cmd, p)
	if err != nil {
		return err
	}
	if err := write(cmd.OutOrStdout(), r, o.Options); err != nil {
		return err
	}
	if r.Unkept != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "kalka: the findings could not be saved, so verify again once that is mended:", redact.Error(r.Unkept))
	}
	if r.OwnFixtures && o.format != "text" {
		fmt.Fprintln(cmd.ErrOrStderr(), "No new traffic was compared.")
	}
	printNotes(cmd.ErrOrStderr(), p.Advisories())
	if len(p.Contracts) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Next:", p.Command("contracts accept"))
	}
	switch report.Judge(r, o.Options) {
	case report.Failed:
		return exitDrift
	case report.NothingChecked:
		return exitNothingChecked
	}
	return nil
}

func (o *verifyOptions) verify(cmd *cobra.Command, p *pack.Pack) (*pack.Report, error) {
	ctx := cmd.Context()
	switch recorded := len(o.files) > 0 || o.fixtures != ""; {
	case !recorded && !o.live:
		return p.VerifyOwn(ctx)
	case !recorded:
		return o.verifyLive(cmd, p)
	case !o.live:
		return o.verifyRecorded(cmd, p)
	}
	recorded, err := o.verifyRecorded(cmd, p)
	if err != nil {
		return nil, err
	}
	live, err := o.verifyLive(cmd, p)
	if err != nil {
		return nil, err
	}
	return recorded.And(live), nil
}

func (o *verifyOptions) verifyRecorded(cmd *cobra.Command, p *pack.Pack) (*pack.Report, error) {
	ctx := cmd.Context()
	traffic := p.NewTraffic(pack.TrafficOptions{})
	if err := readFiles(cmd, traffic, o.files); err != nil {
		return nil, err
	}
	seen := traffic.Sources()
	if o.fixtures != "" {
		other, err := openPack(cmd, o.fixtures)
		if err != nil {
			return nil, err
		}
		theirs, err := other.Fixtures(ctx)
		if err != nil {
			return nil, err
		}
		seen = append(seen, theirs)
	}
	r, err := p.Verify(ctx, seen...)
	if err != nil {
		return nil, err
	}
	r.Skipped = traffic.Summary().Skipped
	return r, nil
}
