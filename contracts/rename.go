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
}

// newcomers knows the places that an answer has and the accepted shape lacks.
type newcomers struct {
	was, now *fixtures.Shape
	scopes   map[string]*newInScope
}

// newInScope holds the new places in one list item, map value or whole answer.
type newInScope struct {
	all    []fixtures.Path
	byName map[string][]fixtures.Path // by the words of the name, run together
}

// maxCandidates is the most new places that are rated one by one. Among more, only
// the same name in another spelling counts.
const maxCandidates = 100

func (n *newcomers) in(scope fixtures.Path) *newInScope {
	if known := n.scopes[scope.String()]; known != nil {
		return known
	}
	found := &newInScope{byName: map[string][]fixtures.Path{}}
	for rest := range n.now.At(scope).All() {
		p := scope.Then(rest...)
		if len(rest) > 0 && !slices.ContainsFunc(rest, fixtures.Step.Repeats) && n.was.At(p) == nil {
			found.all = append(found.all, p)
			found.byName[flatName(p)] = append(found.byName[flatName(p)], p)
		}
	}
	if n.scopes == nil {
		n.scopes = map[string]*newInScope{}
	}
	n.scopes[scope.String()] = found
	return found
}

func flatName(p fixtures.Path) string { return strings.Join(redact.Words(p.Name()), "") }

func (n *newcomers) candidatesFor(gone fixtures.Path, fits func(*fixtures.Shape) bool) []candidate {
	scope := gone
	for len(scope) > 0 && !scope[len(scope)-1].Repeats() {
		scope = scope[:len(scope)-1]
	}
	places := n.in(scope).all
	if len(places) > maxCandidates {
		places = n.in(scope).byName[flatName(gone)]
	}
	var found []candidate
	for _, p := range places {
		s := n.now.At(p)
		c := candidate{at: p, likeness: likeness(gone.Name(), p.Name()), fits: fits(s), inside: slices.Equal(p[:len(p)-1], gone)}
		c.near = c.inside || slices.Equal(p[:len(p)-1], gone[:len(gone)-1])
		if old := n.was.At(gone); old.Count(fixtures.Object) > 0 {
			c.likeness = max(c.likeness, old.Overlap(s))
		}
		found = append(found, c)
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
	near := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return !c.near })
	if best == "" && oldShapeKnown && len(near) == 1 && near[0].fits {
		return near[0].at.String()
	}
	return best
}

// certainPlace is likelyPlace for an amount. Sums have like names and like types,
// and paying by the wrong one costs money, so it offers a place only if it has no rival.
func certainPlace(found []candidate, oldShapeKnown bool) string {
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

// likeness rates two field names from 0 to 1.
func likeness(a, b string) float64 {
	x, y := redact.Words(a), redact.Words(b)
	flatX, flatY := strings.Join(x, ""), strings.Join(y, "")
	if flatX == flatY {
		return 1
	}
	common := 0
	for _, word := range x {
		if slices.Contains(y, word) {
			common++
		}
	}
	score := float64(common) / float64(len(x)+len(y)-common)
	if min(len(flatX), len(flatY)) >= 3 && (strings.Contains(flatX, flatY) || strings.Contains(flatY, flatX)) {
		score = max(score, 0.5)
	}
	return score
}

// dropRivalGuesses leaves a new place as the likely one of at most one field:
// the one whose name is most like its own.
func dropRivalGuesses(findings Findings) {
	guesses := map[string]Findings{}
	for _, f := range findings {
		if f.Likely != "" {
			guesses[f.Likely] = append(guesses[f.Likely], f)
		}
	}
	for i, f := range findings {
		if slices.ContainsFunc(guesses[f.Likely], func(rival Finding) bool {
			return rival.Field != f.Field && likeness(rival.Field, f.Likely) >= likeness(f.Field, f.Likely)
		}) {
			findings[i].Likely = ""
		}
	}
}
