package learn

import (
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
	general string   // its route, without the words that are arguments
	taken   string   // the operation that it is known to be
	shown   string

	own, moved bool // it is on the operation's route, or where verify finds that it went
	strays     bool // its path holds an id that the operation does not take
	backed     bool // more speaks for it than that it came at the right time
}

// standsOut reports whether the first candidate is plausible, clearly the best,
// and not a better fit for another operation that has yet to be taught.
func (s *session) standsOut(c *contracts.Contract, ranked []*candidate) bool {
	if len(ranked) == 0 || ranked[0].score < plausible || !ranked[0].backed || ranked[0].taken != "" {
		return false
	}
	best := ranked[0]
	for _, other := range ranked[1:] {
		oneOperation := (best.beside(other.form) || best.general == other.general) && (maps.Equal(best.selectors(), other.selectors()) || best.own || adds(c, best, other))
		if !oneOperation && other.score > best.score-lead {
			return false
		}
	}
	return best.own || best.moved || !slices.ContainsFunc(s.pack.Contracts, func(rival *contracts.Contract) bool {
		v := rival.Active()
		if rival == c || v.Absent || v.Known() && v.Evidence.Request != contracts.Assumed && !s.hasMoved(rival) && !s.isDoubtful(rival) {
			return false
		}
		theirs := s.rank(rival, v)
		theirs = slices.DeleteFunc(theirs, func(cand *candidate) bool { return cand.own && len(cand.contracts) > 1 })
		return len(theirs) > 0 && theirs[0].form == best.form && theirs[0].backed && theirs[0].score > best.score-lead/2
	})
}

func (s *session) hasMoved(c *contracts.Contract) bool {
	_, moved := s.moves[c.Operation]
	return moved
}

// isDoubtful reports whether the walk should show an operation whose route was never observed.
func (s *session) isDoubtful(c *contracts.Contract) bool {
	return s.stepOf(c.Operation) != noStep && c.Active().Evidence.Request != contracts.Observed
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
