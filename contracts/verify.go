package contracts

import (
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A Verdict is the result of checking traffic against a set of contracts.
type Verdict struct {
	// Checked has an entry for each fixture and each contract that it concerns.
	Checked []*Checked
	// Added holds the fixtures that concern no contract.
	Added []*fixtures.Fixture
}

// Verify compares traffic with contracts. known reports whether a route was in
// the pack before this traffic; such a route is not where another has moved.
func Verify(set []*Contract, traffic []*fixtures.Fixture, known func(fixtures.Route) bool) *Verdict {
	byRoute := map[string][]*Contract{}
	for _, c := range set {
		for _, v := range c.Variants {
			if key := c.RouteOf(v).Key(); v.Known() && !slices.Contains(byRoute[key], c) {
				byRoute[key] = append(byRoute[key], c)
			}
		}
	}
	verdict := &Verdict{}
	for _, f := range traffic {
		covering := byRoute[f.Route.Key()]
		for _, c := range covering {
			verdict.Checked = append(verdict.Checked, Check(c, f))
		}
		if covering == nil {
			verdict.Added = append(verdict.Added, f)
		}
	}
	unknown := slices.DeleteFunc(slices.Clone(verdict.Added), func(f *fixtures.Fixture) bool { return known(f.Route) })
	verdict.findMoves(set, unknown)
	return verdict
}

// Findings returns all findings, the gravest first.
func (vd *Verdict) Findings() Findings {
	var all Findings
	for _, ch := range vd.Checked {
		all = append(all, ch.Findings...)
	}
	for _, f := range vd.Added {
		all = append(all, Finding{Rule: RouteAdded, Severity: Info, Route: f.Route.String(), Expected: "a contract", Got: "none"})
	}
	return all.Sort()
}
