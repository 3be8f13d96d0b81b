package contracts

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// A candidate is a place that a field may have moved to: one that is new, in the
// same list item or map value.
type candidate struct {
	at       fixtures.Path
	likeness float64 // of its name, or of its fields, from 0 to 1
	fits     bool    // it can hold the field
	near     bool    // it is beside the old place, or inside a value that became an object
	inside   bool
	partial  bool // it is from a shortlist, so it may have rivals that were left out
}

// newcomers knows the places that an answer has and the accepted shape lacks.
type newcomers struct {
	was, now *fixtures.Shape
	scopes   map[string]*newInScope
}

// newInScope holds the new places in one list item, map value or whole answer.
type newInScope struct {
	all []newcomer
	// Among more than maxCompared, these pick the ones to compare.
	byName  traitIndex // by [spelling.flat], alone and with the parent
	byTrait traitIndex
}

// A newcomer is one new place.
type newcomer struct {
	at    fixtures.Path
	name  spelling
	shape *fixtures.Shape
}

func (n *newcomers) in(scope fixtures.Path) *newInScope {
	key := scope.String()
	if known := n.scopes[key]; known != nil {
		return known
	}
	found := &newInScope{}
	found.collect(n.was.At(scope), n.now.At(scope), scope)
	if len(found.all) > maxCompared {
		found.index()
	}
	if n.scopes == nil {
		n.scopes = map[string]*newInScope{}
	}
	n.scopes[key] = found
	return found
}

// collect adds the new places below one, short of its lists and maps.
func (s *newInScope) collect(was, now *fixtures.Shape, at fixtures.Path) {
	for step, child := range now.Children() {
		if step.Repeats() {
			continue
		}
		below, old := at.Then(step), was.Step(step)
		if old == nil {
			s.all = append(s.all, newcomer{at: below, name: spell(below.Name()), shape: child})
		}
		s.collect(old, child, below)
	}
}

func (s *newInScope) index() {
	s.byName, s.byTrait = traitIndex{}, traitIndex{}
	for i, c := range s.all {
		parent := c.at[:len(c.at)-1]
		s.byName.add(i, []string{c.name.flat, nameIn(parent, c.name)})
		s.byTrait.add(i, append(traitsOf(c.name, c.shape), inTrait+parent.String()))
	}
}

func nameIn(parent fixtures.Path, name spelling) string { return name.flat + " in " + parent.String() }

// The traits of a field, other than the words of its name, start with these.
const (
	memberTrait = "has "
	inTrait     = "in "
)

func traitsOf(name spelling, shape *fixtures.Shape) []string {
	traits := slices.Clone(name.words)
	for _, member := range shape.Names() {
		traits = append(traits, memberTrait+member)
	}
	return traits
}

// toCompare returns the new places that a field is compared with. Among many, those
// are the ones with its name in another spelling or, failing any, a shortlist.
func (s *newInScope) toCompare(gone fixtures.Path, name spelling, old *fixtures.Shape) []newcomer {
	if s.byTrait == nil {
		return s.all
	}
	numbers := s.byName[name.flat]
	switch parent := gone[:len(gone)-1]; {
	case len(numbers) == 0:
		numbers = s.byTrait.shortlist(append(traitsOf(name, old), inTrait+gone.String(), inTrait+parent.String()))
	case len(numbers) > maxShortlist:
		numbers = slices.Concat(s.byName[nameIn(gone, name)], s.byName[nameIn(parent, name)])
	}
	var picked []newcomer
	for _, i := range numbers {
		picked = append(picked, s.all[i])
	}
	return picked
}

func (n *newcomers) candidatesFor(gone fixtures.Path, fits func(*fixtures.Shape) bool) []candidate {
	scope := gone
	for len(scope) > 0 && !scope[len(scope)-1].Repeats() {
		scope = scope[:len(scope)-1]
	}
	fresh, name, old := n.in(scope), spell(gone.Name()), n.was.At(gone)
	var found []candidate
	for _, other := range fresh.toCompare(gone, name, old) {
		parent := other.at[:len(other.at)-1]
		c := candidate{at: other.at, likeness: name.likeness(other.name), inside: slices.Equal(parent, gone), partial: fresh.byTrait != nil}
		c.near = c.inside || slices.Equal(parent, gone[:len(gone)-1])
		if old.Count(fixtures.Object) > 0 {
			c.likeness = max(c.likeness, old.Overlap(other.shape))
		}
		if c.near || c.likeness > 0 {
			c.fits = fits(other.shape)
			found = append(found, c)
		}
	}
	return found
}

// likelyPlace returns the candidate with the most like name or, if the old shape
// is known, the only one near by, provided that it fits. Failing both, it returns "".
func likelyPlace(found []candidate, oldShapeKnown bool) string {
	const enough = 0.3
	best, bestScore := "", 0.0
	for _, c := range found {
		score := c.likeness
		switch {
		case !c.fits:
			score /= 3
		case c.inside:
			score = max(score, enough)
		case c.near:
			score *= 1.2
		}
		if score >= enough && score > bestScore {
			best, bestScore = c.at.String(), score
		}
	}
	if best != "" || !oldShapeKnown {
		return best
	}
	near := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return !c.near })
	if len(near) == 1 && near[0].fits && !near[0].partial {
		return near[0].at.String()
	}
	return ""
}

// certainPlace is likelyPlace for an amount. Sums have like names and like types,
// and paying by the wrong one costs money, so it offers a place only if it has no rival.
func certainPlace(found []candidate, oldShapeKnown bool) string {
	found = slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return c.partial && c.likeness < 1 })
	near := only(found, func(c candidate) bool { return c.near })
	if near != "" && (oldShapeKnown || near == only(found, func(c candidate) bool { return c.inside || c.near && c.likeness >= 0.5 })) {
		return near
	}
	if oldShapeKnown {
		return only(found, func(c candidate) bool { return c.likeness == 1 })
	}
	return ""
}

// only returns the one candidate that fits and meets a test, or "".
func only(found []candidate, test func(candidate) bool) string {
	found = slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return !c.fits || !test(c) })
	if len(found) != 1 {
		return ""
	}
	return found[0].at.String()
}

// alikeNames is the likeness from which one name is taken for another spelling of the other.
const alikeNames = 0.5

// A spelling is a field's name, taken apart to be compared with others.
type spelling struct {
	words []string
	flat  string // the words, run together
}

func spell(name string) spelling {
	words := redact.Words(name)
	return spelling{words: words, flat: strings.Join(words, "")}
}

// likeness rates two field names from 0 to 1.
func likeness(a, b string) float64 { return spell(a).likeness(spell(b)) }

func (x spelling) likeness(y spelling) float64 {
	if x.flat == y.flat {
		return 1
	}
	common := 0
	for _, word := range x.words {
		if slices.Contains(y.words, word) {
			common++
		}
	}
	score := float64(common) / float64(len(x.words)+len(y.words)-common)
	if min(len(x.flat), len(y.flat)) >= 3 && (strings.Contains(x.flat, y.flat) || strings.Contains(y.flat, x.flat)) {
		score = max(score, 0.5)
	}
	return score
}

// dropRivalGuesses leaves a new place as the likely one of at most one field:
// the one whose name is most like its own.
func dropRivalGuesses(findings Findings) {
	type claim struct {
		field    string
		likeness float64
		tied     bool
	}
	best := map[string]claim{} // by new place
	for _, f := range findings {
		if f.Likely == "" {
			continue
		}
		score := likeness(f.Field, f.Likely)
		switch rival, claimed := best[f.Likely]; {
		case !claimed, score > rival.likeness:
			best[f.Likely] = claim{field: f.Field, likeness: score}
		case score == rival.likeness && f.Field != rival.field:
			rival.tied = true
			best[f.Likely] = rival
		}
	}
	for i, f := range findings {
		if winner := best[f.Likely]; winner.tied || winner.field != f.Field {
			findings[i].Likely = ""
		}
	}
}
