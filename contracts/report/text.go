package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// maxCommands is the most steps listed at the top of a report.
const maxCommands = 20

// Findings words findings like a compiler's errors, after the commands that mend
// them. What has one cause, or one operation and rule, is said once. What is only
// for information takes one line.
func Findings(findings contracts.Findings) string {
	var b strings.Builder
	steps := Commands(findings)
	for _, step := range steps[:min(len(steps), maxCommands)] {
		fmt.Fprintf(&b, "next: %s\n", inertStep(step))
	}
	if len(steps) > maxCommands {
		fmt.Fprintf(&b, "and %s: see --format json\n", Count(len(steps)-maxCommands, "more step"))
	}
	for _, step := range Alternatives(findings) {
		fmt.Fprintf(&b, "or, %s: %s\n", meaningOf(step), inertStep(step))
	}
	if len(steps) > 0 {
		b.WriteByte('\n')
	}
	for _, g := range groupsOf(findings) {
		switch f := g.findings[0]; {
		case f.Rule == contracts.RouteAdded:
			fmt.Fprintf(&b, "info: %s: %s has no contract\n", f.Rule, inert(f.Route))
		case f.Severity == contracts.Info:
			for _, line := range g.lines() {
				fmt.Fprintf(&b, "info: %s\n", inert(line))
			}
		default:
			writeGroup(&b, g)
		}
	}
	return b.String()
}

func writeGroup(b *strings.Builder, g group) {
	f := inertFinding(g.findings[0])
	title, details := g.title(), g.details()
	facts := [][2]string{{"route", f.Route}}
	switch {
	case len(g.findings) == 1:
		title, details = strings.TrimSuffix(f.Operation+": "+fieldInCase(f), ": "), nil
		facts = append(facts, [][2]string{{"expected", f.Expected}, {"got", f.Got}, {"likely now", f.Likely}}...)
	case len(g.operations()) > 1:
		f.File, facts = "", nil
	}
	if f.File != "" {
		fmt.Fprintf(b, "%s: ", fileAndLine(f))
	}
	fmt.Fprintf(b, "%s: %s: %s\n", f.Severity, f.Rule, inert(title))
	for _, fact := range facts {
		if fact[1] != "" {
			fmt.Fprintf(b, "    %-11s %s\n", fact[0]+":", fact[1])
		}
	}
	for _, line := range details {
		fmt.Fprintf(b, "    %s\n", inert(line))
	}
	b.WriteByte('\n')
}

// maxListed is the most unseen operations named in text.
const maxListed = 12

func writeText(w io.Writer, r *pack.Report, o Options) error {
	var b strings.Builder
	if text := Findings(r.Findings); text != "" {
		b.WriteString(strings.TrimRight(text, "\n") + "\n\n")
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
