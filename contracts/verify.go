package contracts

import (
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A Verdict is the result of holding traffic against a set of contracts.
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
	for _, c := range set {
		verdict.findMove(c, unknown)
	}
	return verdict
}

// findMove looks among new routes for an operation that did not work on its own.
func (vd *Verdict) findMove(c *Contract, unknown []*fixtures.Fixture) {
	own := func(ch *Checked) bool { return ch.Contract == c }
	failed, gone := false, false
	for _, ch := range vd.Checked {
		if own(ch) {
			if worked(ch.Fixture) {
				return
			}
			failed = failed || ch.Fixture.Outcomes[fixtures.Error] != nil
			gone = gone || slices.ContainsFunc(ch.Findings, func(f Finding) bool { return f.Rule == RouteGone })
		}
	}
	var best *fixtures.Fixture
	bestScore := 0
	for _, f := range unknown {
		if score := moveScore(c, f, failed || gone, gone); score > 0 && score >= bestScore && worked(f) {
			best, bestScore = f, score
		}
	}
	if best != nil {
		vd.Checked = append(slices.DeleteFunc(vd.Checked, own), Check(c, best))
		vd.Added = slices.DeleteFunc(vd.Added, func(f *fixtures.Fixture) bool { return f == best })
	}
}

func worked(f *fixtures.Fixture) bool {
	return f.Outcomes[fixtures.OK] != nil || f.Outcomes[fixtures.Withheld] != nil
}

// moveScore rates how surely f is the operation under a new route; 0 is not at all.
// Many routes of an API look and answer alike, so unless just the version differs,
// the old route must have failed, or be gone for certain if its words differ too.
func moveScore(c *Contract, f *fixtures.Fixture, failed, gone bool) int {
	v := c.Active()
	from, to := v.Route, f.Route
	if !v.Known() || from.Method != to.Method || len(from.Params()) != len(to.Params()) || len(v.Match) == 0 && from.Tag != to.Tag {
		return 0
	}
	a, b := from.Unversioned(), to.Unversioned()
	sameAnswer := false
	if ok := f.Outcomes[fixtures.OK]; ok != nil {
		now, _ := v.Envelope().UnwrapShape(ok.Answer)
		sameAnswer = resembles(v.Answer, now)
	}
	switch sameHost := from.Hostname() == to.Hostname(); {
	case sameHost && slices.Equal(a, b):
		return 3
	case !failed || !sameAnswer:
		return 0
	case len(a) > 0 && len(b) > 0 && lastWord(a) == lastWord(b) && (within(a, b) || within(b, a)):
		return 2
	case sameHost && gone:
		return 1
	}
	return 0
}

func lastWord(words []string) string {
	for _, word := range slices.Backward(words) {
		if word != "{}" {
			return word
		}
	}
	return ""
}

// within reports whether a is b with some words left out.
func within(a, b []string) bool {
	for _, word := range b {
		if len(a) > 0 && a[0] == word {
			a = a[1:]
		}
	}
	return len(a) == 0
}

// resembles reports whether two answers have much the same fields, and enough
// of them for that to mean something.
func resembles(a, b *fixtures.Shape) bool {
	const enough, most = 3, 0.8
	total, common := 0, 0
	for p := range a.All() {
		if len(p) > 0 && p[len(p)-1].Into == fixtures.IntoField && b.At(p[:len(p)-1]) != nil {
			total++
			if b.At(p) != nil {
				common++
			}
		}
	}
	return common >= enough && float64(common) >= most*float64(total)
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
