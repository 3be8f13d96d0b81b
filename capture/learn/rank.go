package learn

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// A ranker rates forms as one operation.
type ranker struct {
	*session
	c   *contracts.Contract
	old *contracts.Variant
}

// rank returns the forms that could be an operation, the likeliest first.
func (s *session) rank(c *contracts.Contract, old *contracts.Variant) []*candidate {
	var all []*candidate
	for _, f := range s.forms {
		if cand := (ranker{s, c, old}).rate(f); cand != nil {
			all = append(all, cand)
		}
	}
	slices.SortStableFunc(all, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), b.newest().order-a.newest().order)
	})
	return all
}

// What speaks for a candidate. A proposal needs a score of plausible, and this lead.
const (
	ownRoute, movedRoute = 6, 5
	inStep               = 1.5
	plausible, lead      = 2, 0.5
)

func (r ranker) rate(f *form) *candidate {
	probe := r.onRoute(r.old, f.route)
	cand := &candidate{form: f, samples: slices.DeleteFunc(slices.Clone(f.samples), func(e *sample) bool {
		return !worked(probe.Envelope().Outcome(e.Exchange, probe.IsGraphQL()))
	})}
	if len(cand.samples) == 0 {
		return nil
	}
	// A known operation that has another selector does not cover the form after all.
	for _, other := range f.contracts {
		if v := other.VariantOn(f.route); other != r.c && v != nil && v.Evidence.Request != contracts.Assumed && !f.contradicts(v) {
			if other.Effect != r.c.Effect && !f.covers(r.c) {
				return nil
			}
			cand.taken = other.Operation
		} else if other != r.c && !f.contradicts(v) {
			cand.score = -2 // it is at least where the other was expected
		}
	}
	switch {
	case f.covers(r.c) && !f.contradicts(r.old):
		cand.score, cand.taken, cand.own = ownRoute, "", true
	case r.old.Known() && sameRoute(r.moves[r.c.Operation], f.route) && !f.contradicts(r.old):
		cand.score, cand.taken, cand.moved = movedRoute, "", true
	case cand.taken != "":
		cand.score = -3
	}
	walked, result := r.walked(f), r.result(f, probe)
	cand.named = r.named(f)
	cand.score += 3*cand.named + r.effect(f) + walked + r.arguments(cand) + result
	complete := !slices.ContainsFunc(argumentsOf(r.c), func(a argument) bool { return !a.optional && !a.usedBy(cand.carries) })
	cand.backed = cand.own || cand.moved || !cand.strays && (cand.named > 0.5 || complete && (len(cand.carries) > 1 ||
		walked == inStep && len(cand.carries) > 0 && result >= 0 || r.c.Effect == contracts.Read && result > 0.7))
	return cand
}

// verbs holds what a method says of an operation.
var verbs = map[string]string{
	http.MethodPost: "add create", http.MethodPut: "set update select", http.MethodPatch: "set update", http.MethodDelete: "delete clear",
}

// named rates how much a form's words are those of the operation, or of its old route.
func (r ranker) named(f *form) float64 {
	words := routeMeaning(f.route)
	tail := words[max(0, len(words)-1):]
	for _, value := range f.selectors() {
		words = append(words, meaning(value)...)
	}
	words = append(words, meaning(verbs[f.route.Method])...)
	name := slices.DeleteFunc(meaning(r.c.Operation), func(word string) bool { return word == "get" || word == "list" })
	score := 0.8*covered(name, words) + 0.2*covered(tail, name)
	if r.c.Effect.Gated() && covered(name, words) <= 0.5 {
		score /= 2 // many writes are to the same thing, and only the verb tells them apart
	}
	if old := routeMeaning(r.old.Route); r.old.Route.Method == f.route.Method && len(r.old.Route.Params()) == len(f.route.Params()) {
		score = max(score, 0.8*covered(old, words)*covered(routeMeaning(f.route), old))
	}
	return score
}

func routeMeaning(route fixtures.Route) []string {
	return meaning(append(slices.DeleteFunc(route.Words(), func(word string) bool { return word == "api" || fixtures.IsVersion(word) }), route.Tag)...)
}

// effect rates a form's method against what the operation does.
func (r ranker) effect(f *form) float64 {
	withheld := f.newest().Withheld
	switch want := r.c.Effect; {
	case f.effect == contracts.Money && want == contracts.Money:
		return 1.5
	case f.effect == contracts.Money && len(f.contracts) == 0:
		return -10
	case want == contracts.Read && f.effect == contracts.Read:
		return 0.5
	case want == contracts.Read && withheld:
		return -2
	case want == contracts.Read:
		return -0.5
	case f.effect == contracts.Read:
		return -4
	case withheld:
		return 0.75
	}
	return 0.5
}

// walked rates when a form was seen against where the walk has the operation.
func (r ranker) walked(f *form) float64 {
	step := r.stepOf(r.c.Operation)
	if step == noStep {
		return 0
	}
	if slices.ContainsFunc(f.samples, func(e *sample) bool {
		return e.step >= 0 && e.step < len(r.steps) && slices.Contains(r.steps[e.step].Reveals, r.c.Operation)
	}) {
		return inStep
	}
	after := -1 // when the steps before this one had all begun
	for _, other := range r.forms {
		for _, c := range other.contracts {
			if at := r.stepOf(c.Operation); at != noStep && at < step {
				after = max(after, other.samples[0].order)
			}
		}
	}
	if f.newest().order > after {
		return 0.4
	}
	return 0
}

// arguments rates whether a request can carry the arguments, and needs no others.
func (r ranker) arguments(cand *candidate) float64 {
	args := argumentsOf(r.c)
	matches := r.origins.matchArguments(cand.leaves, args)
	for m := range maps.Values(matches) {
		cand.carries = append(cand.carries, m.arg.name)
	}
	general := cand.route
	general.Path = ""
	for _, leaf := range cand.leaves[:len(cand.route.Words())] {
		if _, matched := matches[leaf]; matched {
			general.Path += "/{}"
		} else {
			general.Path += "/" + leaf.name
		}
	}
	cand.general = general.String()
	score, spare, params := 0.0, 0, 0
	for _, leaf := range cand.leaves {
		if _, matched := matches[leaf]; !matched && !leaf.isSelector() && (leaf.part() != partPath || leaf.isParam()) {
			spare++
			if leaf.isParam() {
				params++
			}
			if leaf.isParam() || redact.IsIDName(leaf.name) {
				score -= 0.4
			}
		}
	}
	for _, arg := range args {
		switch {
		case arg.Kind == contracts.TypeObject:
		case arg.usedBy(cand.carries):
			score += 0.8
		case arg.optional:
		case spare > 0:
			spare, params = spare-1, params-1
		default:
			score--
		}
	}
	cand.strays = params > 0
	return score
}

// result rates whether an answer can hold the result.
func (r ranker) result(f *form, probe *contracts.Variant) float64 {
	if r.c.Result == nil || f.answer == nil {
		return 0
	}
	payload, _ := probe.Envelope().UnwrapShape(f.answer)
	return 2*holds(r.c.Result, payload) - 0.5*min(1, float64(len(r.c.Result.Fields)))
}

// holds rates from 0 to 1 how much of a type's fields a shape has, by name, at any depth.
func holds(t *contracts.Type, s *fixtures.Shape) float64 {
	if t.Elem != nil {
		best := 0.0
		for at, inner := range s.All() {
			if len(at) > 0 && at[len(at)-1].Repeats() {
				best = max(best, 0.3+0.7*holds(t.Elem, inner))
			}
		}
		return best
	}
	sum := 0.0
	for _, f := range t.Fields {
		best := 0.0
		if !f.Type.IsScalar() {
			best = holds(f.Type, s)
		}
		for at := range s.All() {
			if f.Type.IsScalar() && !slices.ContainsFunc(at, fixtures.Step.Repeats) {
				best = max(best, alike(f.Name, at))
			}
		}
		sum += best
	}
	return sum / float64(max(1, len(t.Fields)))
}
