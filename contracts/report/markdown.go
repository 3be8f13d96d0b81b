package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// maxItems is the most items in one list, so that a report fits a job summary.
const maxItems = 100

// writeMarkdown writes a job summary or a comment. All untrusted text stands in
// code spans, where it can be no markup, link or mention, and outside tables,
// where a bar would end even a code span.
func writeMarkdown(w io.Writer, r *pack.Report, o Options) error {
	var b strings.Builder
	fmt.Fprintf(&b, "## kalka: %s\n\n**%s**\n", code(packName(r)), strings.ReplaceAll(summary(r, o), "\n", "**\n\n**"))
	section := func(title string, folded bool, items []string) {
		count := len(items)
		if count > maxItems {
			items = append(items[:maxItems], fmt.Sprintf("and %d more: see `--format json`", count-maxItems))
		}
		switch list := "- " + strings.Join(items, "\n- "); {
		case count == 0:
		case folded:
			fmt.Fprintf(&b, "\n<details><summary>%s (%d)</summary>\n\n%s\n\n</details>\n", title, count, list)
		default:
			fmt.Fprintf(&b, "\n### %s (%d)\n\n%s\n", title, count, list)
		}
	}
	bySeverity := map[contracts.Severity][]string{}
	for _, g := range groupsOf(r.Findings) {
		severity := g.findings[0].Severity
		bySeverity[severity] = append(bySeverity[severity], markdownGroup(g))
	}
	steps := each(Commands(r.Findings), func(step string) string { return span(inertStep(step)) })
	for _, step := range Alternatives(r.Findings) {
		steps = append(steps, "or, "+meaningOf(step)+": "+span(inertStep(step)))
	}
	section("Next", false, steps)
	section("Breaking", false, bySeverity[contracts.Breaking])
	section("Warnings", false, bySeverity[contracts.Warning])
	section("Writes blocked until mended", false, each(r.Blocked, code))
	section("Expired ignores", false, each(r.Expired, func(ig contracts.Ignore) string {
		return fmt.Sprintf("%s ended on %s: %s", code(scopeOf(ig)), code(ig.Expires), code(ig.Reason))
	}))
	section("Unseen operations", !o.RequireAll, each(r.Unseen, func(name string) string {
		if note := r.Notes[name]; note != "" {
			return code(name) + ": " + code(note)
		}
		return code(name)
	}))
	section("For information", true, bySeverity[contracts.Info])
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownGroup(g group) string {
	f := g.findings[0]
	if len(g.findings) == 1 {
		return markdownFinding(f)
	}
	lines := append([]string{fmt.Sprintf("**%s** in %s", f.Rule, code(g.title()))}, each(g.details(), code)...)
	if len(g.operations()) == 1 && f.Severity != contracts.Info {
		lines = append(lines, "route: "+code(f.Route), "contract: "+code(fileAndLine(f)))
	}
	return strings.Join(lines, "\n  - ")
}

func markdownFinding(f contracts.Finding) string {
	if f.Rule == contracts.RouteAdded {
		return fmt.Sprintf("**%s**: %s has no contract", f.Rule, code(f.Route))
	}
	text := fmt.Sprintf("**%s** in %s", f.Rule, code(f.Operation))
	if f.Field != "" {
		text += " at " + code(fieldInCase(f))
	}
	text += fmt.Sprintf(": expected %s, got %s", code(f.Expected), code(f.Got))
	lines := [][2]string{{"likely now", f.Likely}, {"ignored", f.Ignored}}
	if f.Severity != contracts.Info {
		lines = append(lines, [][2]string{{"route", f.Route}, {"contract", fileAndLine(f)}}...)
	}
	for _, line := range lines {
		if line[1] != "" {
			text += fmt.Sprintf("\n  - %s: %s", line[0], code(line[1]))
		}
	}
	return text
}

// code returns a code span that no text can close.
func code(text string) string { return span(inert(text)) }

// span is code for text that is already inert.
func span(text string) string {
	text = cmp.Or(text, " ")
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
