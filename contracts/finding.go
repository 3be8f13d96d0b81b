package contracts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A Finding is one difference between a contract and traffic. It holds names,
// types and counts, and never a value.
type Finding struct {
	Rule      Rule     `json:"rule"`
	Severity  Severity `json:"severity"`
	Operation string   `json:"operation"`
	Route     string   `json:"route"`
	// Field is a path in the answer, inside its envelope, or for a request one
	// that starts with query, header or body. It is empty for a whole route.
	Field    string `json:"field"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	// Case names the tag of the objects that the finding is about, where they have
	// several: items[].type=card.
	Case string `json:"case,omitzero"`
	// Likely is where a removed field seems to have gone.
	Likely string `json:"likely,omitzero"`
	// Ignored is the pack's reason for making the finding mere information.
	Ignored string `json:"ignored,omitzero"`

	// Where the contract stands, and what to do next. The pack fills them in.
	File string `json:"file,omitzero"`
	Line int    `json:"line,omitzero"`
	Next string `json:"next,omitzero"`
	// Otherwise is the less likely next step, where only a person can tell a change from a variation.
	Otherwise string `json:"otherwise,omitzero"`

	// Mend says what kind of change settles the finding, and Used which field of
	// the declared result it concerns, if any.
	Mend Mend   `json:"-"`
	Used string `json:"-"`
	// Variation says that the traffic more likely shows a second form than a change.
	Variation bool `json:"-"`
	// Whole says that a new case is one of the answer itself, and not of a detail in it.
	Whole bool `json:"-"`
}

// A Mend is a way to settle a finding.
type Mend int

// The ways to mend.
const (
	MendAccept  Mend = iota // take the traffic as the new truth
	MendBind                // read a used field from its new place
	MendResult              // edit the declared result
	MendRequest             // edit or learn the request's template
	MendRoute               // find out where the operation went
)

// Key identifies a finding within its operation, whatever the counts.
func (f Finding) Key() string {
	key := string(f.Rule) + " " + f.Field
	if f.Case != "" {
		key += " if " + f.Case
	}
	return key
}

// String gives the finding in one line.
func (f Finding) String() string {
	where := cmp.Or(f.Operation, f.Route)
	if f.Field != "" {
		where += ": " + f.Field
	}
	if f.Case != "" && f.Rule != CaseAdded {
		where += " if " + f.Case
	}
	text := fmt.Sprintf("%s: %s: expected %s, got %s", f.Rule, where, f.Expected, f.Got)
	if f.Likely != "" {
		text += "; it may now be " + f.Likely
	}
	if f.Ignored != "" {
		text += " (ignored: " + f.Ignored + ")"
	}
	return text
}

// Findings is a list of findings.
type Findings []Finding

// Only returns those of the given severities.
func (fs Findings) Only(severities ...Severity) Findings {
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return !slices.Contains(severities, f.Severity) })
}

// Break reports whether any is breaking.
func (fs Findings) Break() bool {
	return slices.ContainsFunc(fs, func(f Finding) bool { return f.Severity == Breaking })
}

// Doubts returns the warnings that make an answer unfit to base a write on. A new
// case of some detail in it is not one of them.
func (fs Findings) Doubts() Findings {
	return slices.DeleteFunc(fs.Only(Warning), func(f Finding) bool { return f.Rule.row().onlyIfWhole && !f.Whole })
}

// Sort puts the gravest first, and what must be mended by hand or by a binding
// before what accept would then settle. It drops repeats.
func (fs Findings) Sort() Findings {
	order := []Severity{Breaking, Warning, Info}
	slices.SortStableFunc(fs, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Severity)-slices.Index(order, b.Severity), cmp.Compare(a.Operation, b.Operation),
			cmp.Compare(a.Route, b.Route), cmp.Compare(b.Mend, a.Mend), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Rule, b.Rule))
	})
	seen := map[[4]string]bool{}
	return slices.DeleteFunc(fs, func(f Finding) bool {
		key := [4]string{f.Operation, f.Route, f.Key(), f.Used}
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

func samples(n int) string {
	switch {
	case n == 1:
		return "the 1 sample"
	case n >= fixtures.Declared:
		return "the spec"
	}
	return fmt.Sprintf("all %d samples", n)
}

// share words a count: "3 of 30 samples", or "all 30 samples".
func share(n, total int) string {
	if n >= total || total >= fixtures.Declared {
		return samples(total)
	}
	return fmt.Sprintf("%d of %d samples", n, total)
}
