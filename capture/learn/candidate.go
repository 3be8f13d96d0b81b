package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// A form is the requests on one route that have the same fields and selectors.
type form struct {
	route     fixtures.Route
	samples   []*sample
	contracts []*contracts.Contract // that cover it
	effect    contracts.Effect      // the most that it could do
	leaves    []*node
	answer    *fixtures.Shape
}

func (s *session) findForms() []*form {
	var forms []*form
	byKey := map[string]*form{}
	for _, e := range s.traffic {
		route := s.pack.RouteOf(e.Exchange)
		key := formOf(route, e.Exchange)
		if byKey[key] == nil {
			byKey[key] = &form{route: route, contracts: s.pack.ContractsOf(e.Exchange), effect: s.pack.EffectOf(e.Exchange)}
			forms = append(forms, byKey[key])
		}
		byKey[key].samples = append(byKey[key].samples, e)
	}
	for _, f := range forms {
		f.leaves = slices.Concat(pathLeaves(f.route, f.samples), fieldsOf(f.samples...))
		if ok := fixtures.OfAnswer(f.route, f.newest().Exchange, fixtures.Notes{Outcome: fixtures.OK}).Outcomes[fixtures.OK]; ok != nil {
			f.answer = ok.Answer
		}
	}
	return forms
}

func (f *form) newest() *sample { return f.samples[len(f.samples)-1] }

func (f *form) covers(c *contracts.Contract) bool { return slices.Contains(f.contracts, c) }

// sameRoute reports whether two routes differ at most in what tells their operations apart.
func sameRoute(a, b fixtures.Route) bool {
	a.Tag, b.Tag = "", ""
	return a.Key() == b.Key()
}

// beside reports whether two forms could be one operation.
func (f *form) beside(other *form) bool {
	tag, _ := fixtures.TagOf(f.newest().Exchange)
	otherTag, _ := fixtures.TagOf(other.newest().Exchange)
	return sameRoute(f.route, other.route) && tag == otherTag
}

// selectors returns the values of the form's selectors, by key.
func (f *form) selectors() map[string]string {
	values := map[string]string{}
	for _, leaf := range f.leaves {
		if leaf.isSelector() {
			values[leaf.key()] = fixtures.Text(leaf.value())
		}
	}
	return values
}

// contradicts reports whether the form has another selector than a variant sends.
func (f *form) contradicts(v *contracts.Variant) bool {
	return v != nil && slices.ContainsFunc(f.leaves, func(leaf *node) bool {
		sent := templateAt(v, leaf.at)
		return leaf.isSelector() && sent != nil && placeholdersIn(fixtures.Text(sent)) == nil && !strings.EqualFold(fixtures.Text(sent), fixtures.Text(leaf.value()))
	})
}

// A candidate is a form that may be an operation.
type candidate struct {
	*form
	samples []*sample // those that the service did not turn down
	score   float64
	named   float64  // how much of the score its names alone earn, from 0 to 1
	carries []string // the arguments that it seems to hold
	taken   string   // the operation that it is known to be
	shown   string
}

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
		}
	}
	switch {
	case f.covers(r.c) && !f.contradicts(r.old):
		cand.score, cand.taken = ownRoute, ""
	case cand.taken != "":
		cand.score = -3
	case r.moves[r.c.Operation] == f.route.Key() && !f.contradicts(r.old):
		cand.score = movedRoute
	}
	cand.named = r.named(f)
	cand.score += 3*cand.named + r.effect(f) + r.walked(f) + r.arguments(cand) + r.result(f, probe)
	return cand
}

// named rates how much a form's words are those of the operation, or of its old route.
func (r ranker) named(f *form) float64 {
	words := routeMeaning(f.route)
	tail := words[max(0, len(words)-1):]
	for _, value := range f.selectors() {
		words = append(words, meaning(value)...)
	}
	words = append(words, meaning(f.route.Method)...)
	name := slices.DeleteFunc(meaning(r.c.Operation), func(word string) bool { return word == "get" || word == "list" })
	score := 0.8*covered(name, words) + 0.2*covered(tail, name)
	if old := routeMeaning(r.old.Route); r.old.Route.Method == f.route.Method {
		score = max(score, covered(old, words)*covered(routeMeaning(f.route), old))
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
		return 1.5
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
	score, spare := 0.0, 0
	for _, leaf := range cand.leaves {
		if _, matched := matches[leaf]; !matched && !leaf.isSelector() && (leaf.part() != partPath || leaf.isParam()) {
			spare++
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
			spare--
		default:
			score--
		}
	}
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
			if len(at) > 0 && isRepeated(at[len(at)-1]) {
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
			if f.Type.IsScalar() && !slices.ContainsFunc(at, isRepeated) {
				best = max(best, alike(f.Name, at))
			}
		}
		sum += best
	}
	return sum / float64(max(1, len(t.Fields)))
}

func isRepeated(s fixtures.Step) bool {
	return s.Into == fixtures.IntoItems || s.Into == fixtures.IntoEntries
}

// standsOut reports whether the first candidate is plausible, clearly the best,
// and not a better fit for another operation that has yet to be taught.
func (s *session) standsOut(c *contracts.Contract, ranked []*candidate) bool {
	if len(ranked) == 0 || ranked[0].score < plausible || ranked[0].taken != "" {
		return false
	}
	best := ranked[0]
	for _, other := range ranked[1:] {
		oneOperation := best.beside(other.form) && (maps.Equal(best.selectors(), other.selectors()) || best.covers(c) || adds(c, best, other))
		if !oneOperation && other.score > best.score-lead {
			return false
		}
	}
	return best.covers(c) || !slices.ContainsFunc(s.pack.Contracts, func(rival *contracts.Contract) bool {
		v := rival.Active()
		if rival == c || v.Absent || v.Known() && v.Evidence.Request != contracts.Assumed && s.moves[rival.Operation] == "" {
			return false
		}
		theirs := s.rank(rival, v)
		return len(theirs) > 0 && theirs[0].form == best.form && theirs[0].score > best.score-lead/2
	})
}

// adds reports whether another form on a candidate's route is the same
// operation with other optional arguments.
func adds(c *contracts.Contract, cand, other *candidate) bool {
	return cand.beside(other.form) && other.taken == "" && other.newest().Request.Body.Kind == cand.newest().Request.Body.Kind &&
		slices.ContainsFunc(argumentsOf(c), func(a argument) bool { return a.optional && a.usedBy(other.carries) && !a.usedBy(cand.carries) })
}

// withCompanions returns a candidate's requests, with those of the forms that add to it.
func withCompanions(c *contracts.Contract, chosen *candidate, ranked []*candidate) []*sample {
	union := *chosen
	for _, other := range ranked {
		if adds(c, &union, other) {
			union.samples, union.carries = slices.Concat(union.samples, other.samples), slices.Concat(union.carries, other.carries)
		}
	}
	return slices.SortedFunc(slices.Values(union.samples), func(a, b *sample) int { return a.order - b.order })
}

// describe gives a candidate's request in one line, with its values.
func (s *session) describe(cand *candidate) string {
	var parts []string
	for _, leaf := range cand.leaves {
		switch {
		case leaf.isParam():
			parts = append(parts, s.private.show(leaf.at, leaf.value()))
		case leaf.part() != partPath:
			parts = append(parts, leaf.at.Name()+"="+s.private.show(leaf.at, leaf.value()))
		}
	}
	text := redact.Clean(strings.Join(parts, " "), 2*maxShown)
	if names := cand.answer.Names(); len(names) > 0 {
		text += " -> {" + redact.Clean(strings.Join(names, ", "), maxShown) + "}"
	}
	return strings.TrimSpace(text)
}
