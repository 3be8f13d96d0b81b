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

// Count words a number of things: "1 route", "2 routes".
func Count(n int, thing string) string {
	switch stem, consonantY := strings.CutSuffix(thing, "ry"); {
	case n == 1:
		return "1 " + thing
	case consonantY:
		return fmt.Sprintf("%d %sries", n, stem)
	}
	return fmt.Sprintf("%d %ss", n, thing)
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

func verdict(r *pack.Report, o Options) string {
	total := len(r.Checked) + len(r.Unseen)
	result := Judge(r, o)
	switch {
	case result == NothingChecked && total == 0:
		return "NOTHING CHECKED: the pack has no contracts."
	case result == NothingChecked:
		return fmt.Sprintf("NOTHING CHECKED: the traffic shows none of the pack's %s. Check that it has the pack's hosts, and was saved with content.", Count(total, "operation"))
	}
	warnings := len(r.Findings.Only(contracts.Warning))
	text := fmt.Sprintf("%d of %s checked, %d breaking, %s", len(r.Checked), Count(total, "operation"),
		len(r.Findings.Only(contracts.Breaking)), Count(warnings, "warning"))
	if result == Passed {
		return "OK: " + text + "."
	}
	var why string
	if !r.Findings.Break() {
		why = " (--require-all)"
		if o.Strict && warnings > 0 {
			why = " (--strict)"
		}
	}
	return "FAILED" + why + ": " + text + "."
}

// Edit words what accept, bind or learning did to one contract, or returns ""
// if it changed nothing that matters.
func Edit(e *pack.Edit) string {
	var b strings.Builder
	switch {
	case e.After == nil:
		fmt.Fprintf(&b, "removed  %s: its route is now under another template\n", e.Operation)
	case e.Before == nil:
		fmt.Fprintf(&b, "new      %s: %s (%s)\n", e.Operation, inert(e.After.Active().Route.String()), effect(e.After))
	default:
		if changes := contracts.Changes(e.Before, e.After); len(changes) > 0 {
			fmt.Fprintf(&b, "changed  %s\n    %s\n", e.Operation, strings.Join(each(changes, inert), "\n    "))
		}
	}
	return b.String()
}

func effect(c *contracts.Contract) string {
	text := string(c.Effect)
	switch {
	case !c.Effect.Gated():
	case len(c.Needs) > 0:
		text += ", needs " + strings.Join(c.Needs, ", ")
	default:
		text += "; no read on its path was seen, so it needs none"
	}
	if c.Active().Evidence.Request == contracts.Assumed {
		text += "; kalka cannot make its body"
	}
	return text
}

// Rules returns the rule table as text for a terminal.
func Rules() string {
	var b strings.Builder
	for _, r := range contracts.Rules() {
		fmt.Fprintf(&b, "  %-22s %s\n", r.ID, r.Purpose)
	}
	return b.String()
}
