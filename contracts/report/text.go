package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// Findings words findings like a compiler's errors: where, expected, got, and
// what to do. One that is only for information takes one line.
func Findings(findings contracts.Findings) string {
	var b strings.Builder
	for _, f := range findings {
		f = inertFinding(f)
		switch {
		case f.Rule == contracts.RouteAdded:
			fmt.Fprintf(&b, "info: %s: %s has no contract\n", f.Rule, f.Route)
			continue
		case f.Severity == contracts.Info:
			fmt.Fprintf(&b, "info: %s\n", f)
			continue
		case f.File != "":
			fmt.Fprintf(&b, "%s:%d: ", f.File, f.Line)
		}
		fmt.Fprintf(&b, "%s: %s: %s\n", f.Severity, f.Rule, strings.TrimSuffix(f.Operation+": "+f.Field, ": "))
		for _, line := range [][2]string{
			{"route", f.Route}, {"expected", f.Expected}, {"got", f.Got}, {"likely now", f.Likely}, {"next", f.Next},
		} {
			if line[1] != "" {
				fmt.Fprintf(&b, "    %-11s %s\n", line[0]+":", line[1])
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// maxListed is the most unseen operations named in text.
const maxListed = 12

func writeText(w io.Writer, r *pack.Report, o Options) error {
	var b strings.Builder
	b.WriteString(Findings(r.Findings))
	if len(r.Findings.Only(contracts.Info)) > 0 {
		b.WriteByte('\n')
	}
	var silent []string
	for _, name := range r.Unseen {
		if note := r.Notes[name]; note != "" {
			fmt.Fprintf(&b, "unseen: %s: %s\n", inert(name), inert(note))
		} else {
			silent = append(silent, inert(name))
		}
	}
	if len(silent) > maxListed && !o.RequireAll {
		silent = append(silent[:maxListed], fmt.Sprintf("and %d more", len(silent)-maxListed))
	}
	if len(silent) > 0 {
		fmt.Fprintf(&b, "unseen: %s\n", strings.Join(silent, ", "))
	}
	if len(r.Blocked) > 0 {
		fmt.Fprintf(&b, "blocked until mended: %s\n", strings.Join(each(r.Blocked, inert), ", "))
	}
	for _, ig := range r.Expired {
		fmt.Fprintf(&b, "expired ignore: %s\n", expiry(ig))
	}
	b.WriteString(summary(r, o) + "\n")
	_, err := io.WriteString(w, b.String())
	return err
}
