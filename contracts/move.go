package contracts

import (
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// findMoves looks among new routes for each operation that did not work on its own.
func (vd *Verdict) findMoves(set []*Contract, unknown []*fixtures.Fixture) {
	unknown = slices.DeleteFunc(slices.Clone(unknown), func(f *fixtures.Fixture) bool { return !worked(f) })
	if len(unknown) == 0 {
		return
	}
	fresh := indexNewRoutes(unknown)
	checks := map[*Contract][]*Checked{}
	for _, ch := range vd.Checked {
		checks[ch.Contract] = append(checks[ch.Contract], ch)
	}
	var moved []*Checked
	left, taken := map[*Contract]bool{}, map[*fixtures.Fixture]bool{}
	for _, c := range set {
		state := stateOf(checks[c])
		if state == routeWorks || !c.Active().Known() {
			continue
		}
		if to := likeliestMove(c.Active(), fresh.toCompare(c.Active(), state), state); to != nil {
			moved = append(moved, Check(c, to))
			left[c], taken[to] = true, true
		}
	}
	vd.Checked = append(slices.DeleteFunc(vd.Checked, func(ch *Checked) bool { return left[ch.Contract] }), moved...)
	vd.Added = slices.DeleteFunc(vd.Added, func(f *fixtures.Fixture) bool { return taken[f] })
}

// newRoutes holds the routes to which operations may have moved.
type newRoutes struct {
	all     []*fixtures.Fixture
	byWords traitIndex // by unversionedKey
	byTrait traitIndex // made when it is first needed
}

func indexNewRoutes(all []*fixtures.Fixture) *newRoutes {
	fresh := &newRoutes{all: all, byWords: traitIndex{}}
	for i, f := range all {
		fresh.byWords.add(i, []string{unversionedKey(f.Route), unversionedKey(f.Route) + "#" + f.Route.Tag})
	}
	return fresh
}

// toCompare returns the routes that a variant is compared with.
func (n *newRoutes) toCompare(v *Variant, state routeState) []*fixtures.Fixture {
	key := unversionedKey(v.Route)
	if len(v.Match) == 0 {
		key += "#" + v.Route.Tag
	}
	numbers := n.byWords[key]
	if state != routeUnseen {
		if len(n.all) <= maxCompared {
			return n.all
		}
		numbers = slices.Concat(n.traits().shortlist(routeTraits(v.Route, v.Answer)), numbers)
	}
	picked := make([]*fixtures.Fixture, len(numbers))
	for i, number := range numbers {
		picked[i] = n.all[number]
	}
	return picked
}

func (n *newRoutes) traits() traitIndex {
	if n.byTrait != nil {
		return n.byTrait
	}
	n.byTrait = traitIndex{}
	for i, f := range n.all {
		if ok := f.Outcomes[fixtures.OK]; ok != nil {
			n.byTrait.add(i, routeTraits(f.Route, ok.Answer))
		}
	}
	return n.byTrait
}

// routeTraits returns the words of a route, its tag, and the names in its answer.
func routeTraits(route fixtures.Route, answer *fixtures.Shape) []string {
	traits := append(route.Unversioned(), "#"+route.Tag)
	for at := range answer.All() {
		traits = append(traits, memberTrait+at.Name())
	}
	return traits
}

// A routeState is what traffic shows of an operation's own route.
type routeState int

const (
	routeUnseen routeState = iota
	routeFails             // as a stale id could also explain
	routeGone
	routeWorks
)

func stateOf(checks []*Checked) routeState {
	state := routeUnseen
	for _, ch := range checks {
		switch {
		case worked(ch.Fixture):
			return routeWorks
		case slices.ContainsFunc(ch.Findings, func(f Finding) bool { return f.Rule == RouteGone }):
			state = routeGone
		case ch.Fixture.Outcomes[fixtures.Error] != nil:
			state = max(state, routeFails)
		}
	}
	return state
}

func worked(f *fixtures.Fixture) bool {
	return f.Outcomes[fixtures.OK] != nil || f.Outcomes[fixtures.Withheld] != nil
}

func unversionedKey(r fixtures.Route) string {
	return fmt.Sprint(r.Method, " ", r.Hostname(), r.Unversioned())
}

func likeliestMove(v *Variant, candidates []*fixtures.Fixture, state routeState) *fixtures.Fixture {
	var best *fixtures.Fixture
	bestScore := 0
	for _, f := range candidates {
		if score := moveScore(v, f, state); score > 0 && score >= bestScore {
			best, bestScore = f, score
		}
	}
	return best
}

// moveScore rates how surely f is the operation under a new route; 0 is not at all.
// Many routes of an API look and answer alike, so unless just the version differs,
// the old route must have failed, or be gone for certain if its words differ too.
func moveScore(v *Variant, f *fixtures.Fixture, state routeState) int {
	from, to := v.Route, f.Route
	sameTag := len(v.Match) > 0 || from.Tag == to.Tag
	if from.Method != to.Method || len(from.Params()) != len(to.Params()) || !sameTag {
		return 0
	}
	a, b := from.Unversioned(), to.Unversioned()
	sameHost := from.Hostname() == to.Hostname()
	if sameHost && slices.Equal(a, b) {
		return 3
	}
	ok := f.Outcomes[fixtures.OK]
	if state == routeUnseen || ok == nil {
		return 0
	}
	now, _ := v.Envelope().UnwrapShape(ok.Answer)
	switch {
	case !resembles(v.Answer, now):
		return 0
	case lastWord(a) != "" && lastWord(a) == lastWord(b) && (within(a, b) || within(b, a)):
		return 2
	case sameHost && state == routeGone:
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
