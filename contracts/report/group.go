package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// How much of a group a report shows. The JSON format has every finding.
const (
	maxExamples = 3  // fields, where a cause or a single line says the rest
	maxSpelt    = 4  // findings that are always given with their counts
	maxDetails  = 16 // lines under a heading
	maxNames    = 10 // in one line
)

// Commands returns what to do about findings, each step once. The steps that
// only accept are joined, and come last, since the others must go before them.
func Commands(findings contracts.Findings) []string {
	choices := choicesOf(findings)
	return joinSteps(findings, func(f contracts.Finding) string {
		if choice, ok := choices[f.Operation]; ok && f.Next == choice.Otherwise {
			return choice.Next
		}
		return f.Next
	})
}

// Alternatives returns the less likely steps, which can be taken in place of those
// from [Commands] where only a person can tell a change from a variation.
func Alternatives(findings contracts.Findings) []string {
	choices := choicesOf(findings)
	return joinSteps(findings, func(f contracts.Finding) string { return choices[f.Operation].Otherwise })
}

// choicesOf returns, by operation, the finding that decides which of two steps is
// the likelier. One that looks like a change outweighs any that look like a variation.
func choicesOf(findings contracts.Findings) map[string]contracts.Finding {
	choices := map[string]contracts.Finding{}
	for _, f := range findings {
		earlier, chosen := choices[f.Operation]
		if f.Otherwise != "" && (!chosen || earlier.Variation) {
			choices[f.Operation] = f
		}
	}
	return choices
}

// meaningOf says when an alternative is the right step.
func meaningOf(alternative string) string {
	if strings.Contains(alternative, " --also ") {
		return "if the old form still occurs too"
	}
	if strings.Contains(alternative, " bind ") {
		return "if the field has only moved"
	}
	return "if the old form is gone"
}

// operationMark stands for an operation's name in a step. No step holds it.
const operationMark = "\x00"

func joinSteps(findings contracts.Findings, stepOf func(contracts.Finding) string) []string {
	var steps, accepts []string
	operations := map[string][]string{} // by step, with the mark for their names
	seen := map[string]bool{"": true}
	for _, f := range findings {
		step := stepOf(f)
		if seen[step] {
			continue
		}
		seen[step] = true
		if !strings.HasPrefix(step, "kalka contracts accept ") {
			steps = append(steps, step)
			continue
		}
		form := step
		if at := strings.LastIndex(step+" ", " "+f.Operation+" "); at >= 0 {
			form = step[:at+1] + operationMark + step[at+1+len(f.Operation):]
		}
		if operations[form] == nil {
			accepts = append(accepts, form)
		}
		operations[form] = append(operations[form], f.Operation)
	}
	for _, form := range accepts {
		steps = append(steps, strings.Replace(form, operationMark, strings.Join(operations[form], " "), 1))
	}
	return steps
}

// Lines words findings briefly, a line for each cause, the gravest first. A
// finding that stands alone is worded by [contracts.Finding.String].
func Lines(findings contracts.Findings) []string {
	var lines []string
	for _, g := range groupsOf(findings) {
		lines = append(lines, g.lines()...)
	}
	return each(lines, inert)
}

// lines words a few findings one by one, and more in one line.
func (g group) lines() []string {
	if g.cause == "" && len(g.findings) <= maxExamples {
		return each(g.findings, contracts.Finding.String)
	}
	return []string{g.line()}
}

// title says what a group of several findings is about.
func (g group) title() string {
	return fmt.Sprintf("%s: %s", listed(g.operations(), maxNames), cmp.Or(g.cause, Count(len(g.findings), "field")))
}

// line words a group of several findings in one line.
func (g group) line() string {
	most := maxNames
	if g.cause != "" || g.findings[0].Severity == contracts.Info {
		most = maxExamples
	}
	return fmt.Sprintf("%s: %s: %s", g.findings[0].Rule, g.title(), listed(each(g.findings, fieldAndMove), most))
}

func fieldAndMove(f contracts.Finding) string {
	if f.Likely == "" {
		return fieldInCase(f)
	}
	return fmt.Sprintf("%s (likely now %s)", fieldInCase(f), f.Likely)
}

// fieldInCase is a finding's field, with the case that it is confined to.
func fieldInCase(f contracts.Finding) string {
	if f.Case == "" || f.Rule == contracts.CaseAdded {
		return f.Field
	}
	return f.Field + " if " + f.Case
}

// details returns the lines that stand under a group's title.
func (g group) details() []string {
	var lines []string
	most := maxDetails
	switch {
	case g.cause != "":
		most = maxExamples
		lines = each(g.findings, fieldAndMove)
		if len(g.operations()) > 1 {
			lines = each(g.findings, func(f contracts.Finding) string { return f.Operation + ": " + fieldAndMove(f) })
		}
	case len(g.findings) <= maxSpelt:
		lines = each(g.findings, spelt)
	default:
		lines = folded(g.findings)
	}
	if len(lines) > most+1 {
		lines = append(lines[:most], fmt.Sprintf("and %d more: see --format json", len(lines)-most))
	}
	return lines
}

func spelt(f contracts.Finding) string {
	text := fmt.Sprintf("%s: expected %s, got %s", fieldInCase(f), f.Expected, f.Got)
	if f.Likely != "" {
		text += "; likely now " + f.Likely
	}
	return text
}

var sampleCounts = lazyregexp.New(` in (the 1 sample|(all|\d+ of) \d+ samples)$`)

// folded gives one line to the fields of an object that changed alike.
func folded(findings contracts.Findings) []string {
	type fold struct{ object, how string }
	var order []fold
	names := map[fold][]string{}
	for _, f := range findings {
		key, name := fold{how: sampleCounts.ReplaceAllString(f.Got, "")}, f.Field
		switch {
		case f.Rule.Part() == contracts.InRequest && f.Rule.Mark() == contracts.MarkAdded:
			key.how = "now sent"
		case f.Rule.Spoils() && f.Rule.Reshapes():
			key.how = sampleCounts.ReplaceAllString(f.Expected, "") + ", now " + key.how
		}
		if at, err := fixtures.ParsePath(f.Field); err == nil && len(at) > 1 && at[len(at)-1].Into == fixtures.IntoField {
			object := at[:len(at)-1].String()
			key.object, name = " in "+object, at[len(at)-1:].String()
			f.Likely = strings.TrimPrefix(f.Likely, object+".")
		}
		if names[key] == nil {
			order = append(order, key)
		}
		f.Field = name
		names[key] = append(names[key], fieldAndMove(f))
	}
	return each(order, func(key fold) string { return key.how + key.object + ": " + listed(names[key], maxNames) })
}

// listed joins the first few names, and counts the others.
func listed(names []string, most int) string {
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// causesOf returns a line for each change that explains several findings.
func causesOf(findings contracts.Findings) []string {
	return each(slices.DeleteFunc(groupsOf(findings), func(g group) bool { return g.cause == "" }), group.line)
}
