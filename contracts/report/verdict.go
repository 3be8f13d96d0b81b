package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// Options says what, beside breaking drift, fails a verify.
type Options struct {
	Strict     bool // a warning
	RequireAll bool // an operation that the traffic did not show
}

// A Result is how a verify ended.
type Result int

// The results.
const (
	Passed Result = iota
	Failed
	NothingChecked // which must not pass
)

// Judge returns how a verify ended.
func Judge(r *pack.Report, o Options) Result {
	switch {
	case r.Findings.Break():
		return Failed
	case len(r.Checked) == 0:
		return NothingChecked
	case o.Strict && len(r.Findings.Only(contracts.Warning)) > 0, o.RequireAll && len(r.Unseen) > 0:
		return Failed
	}
	return Passed
}

// summary is the verdict, and before it what limits its worth.
func summary(r *pack.Report, o Options) string {
	var lines []string
	if r.OwnFixtures {
		lines = append(lines, "No new traffic was compared: the contracts were checked against the pack's own fixtures.")
	}
	if text := skipped(r); text != "" {
		lines = append(lines, text)
	}
	return strings.Join(append(lines, verdict(r, o)), "\n")
}

// skipped words the entries of the traffic that were not checked, or returns "".
func skipped(r *pack.Report) string {
	total := 0
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(r.Skipped)) {
		total += r.Skipped[reason]
		reasons = append(reasons, fmt.Sprint(r.Skipped[reason], " ", reason))
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("Skipped %s: %s.", Count(total, "entry"), strings.Join(reasons, ", "))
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
