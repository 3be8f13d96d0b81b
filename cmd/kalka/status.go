package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/fixtures/packs"
)

func newStatus() *cobra.Command {
	return &cobra.Command{
		Use:     "status [PACK]",
		Short:   "Show a pack's session, what you can do, and what is blocked",
		Long:    "Says what is saved and what is blocked, and prints no secret. It calls no service.\nWith no pack, it shows the built-in ones.",
		Example: "  kalka status\n  kalka status ./shop",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, refs []string) error {
			if len(refs) == 0 {
				refs = packs.Names()
			}
			for i, ref := range refs {
				p, err := openPack(cmd, ref)
				if err != nil {
					return err
				}
				if i == 0 {
					warnOfOtherHomes(cmd, p.Home())
				} else {
					fmt.Fprintln(cmd.OutOrStdout())
				}
				printStatus(cmd.Context(), cmd.OutOrStdout(), p)
			}
			return nil
		},
	}
}

func printStatus(ctx context.Context, w io.Writer, p *pack.Pack) {
	row := func(label, format string, args ...any) {
		fmt.Fprintf(w, "  %-11s %s\n", label, fmt.Sprintf(format, args...))
	}
	fmt.Fprintln(w, p.Ref())
	row("state", "%s", p.StateDir())
	secrets, err := p.Vault().Read()
	switch info, statErr := os.Stat(p.Vault().Path()); {
	case err != nil:
		row("session", "%v", err)
	case statErr == nil && p.LoggedIn(secrets):
		row("session", "saved on %s; to try it, run: %s", info.ModTime().Format("2006-01-02 at 15:04"), p.Command("probe"))
	default:
		row("session", "none; to get one, run: %s", p.SessionCommand())
	}
	if config, err := p.Config(); err != nil {
		row("settings", "%v", err)
	} else {
		row("transport", "%s", config.String(pack.SettingTransport))
	}
	if generation := p.Generation(); generation != "" {
		row("generation", "%s", generation)
	}
	if abilities := services[p.Ref()].abilities; abilities != nil {
		all, err := abilities(ctx, p)
		for _, a := range all {
			if a.Lacks == "" {
				row("can", "%s", a.What)
			} else {
				row("cannot", "%s: %s; run: %s", a.What, a.Lacks, a.Next)
			}
		}
		if err != nil {
			row("cannot", "%v", err)
		}
	}
	var blocked []pack.Status
	for _, s := range p.List(ctx) {
		if len(s.BlockedBy) > 0 {
			blocked = append(blocked, s)
		}
	}
	row("operations", "%d of %s ready", len(p.Contracts)-len(blocked), report.Count(len(p.Contracts), "operation"))
	for _, s := range blocked {
		row("blocked", "%s: %s", s.Operation, strings.TrimPrefix(s.BlockedBy[0], s.Operation+" "))
		if s.Next != "" {
			row("", "next: %s", s.Next)
		}
	}
	for _, c := range p.Contracts {
		if c.Effect.Gated() && len(c.Needs) == 0 && !p.Builtin() {
			row("unchecked", "%s has no live check: no read comes before it", c.Operation)
			row("", "next: %s", p.Command("contracts set", c.Operation, "needs", "READ"))
		}
	}
}
