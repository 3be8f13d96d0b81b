package contracts

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// likelyPlace guesses where the field that was at gone now lies, or returns "".
// A candidate is new, lies in the same list item or map value, and either has
// a like name or is the only newcomer beside the old place whose shape fits.
func likelyPlace(was, now *fixtures.Shape, gone fixtures.Path, fits func(*fixtures.Shape) bool) string {
	scope := gone
	for len(scope) > 0 && !isRepeated(scope[len(scope)-1]) {
		scope = scope[:len(scope)-1]
	}
	var best fixtures.Path
	var bestScore float64
	var newcomers []fixtures.Path
	for rest, s := range now.At(scope).All() {
		p := scope.Then(rest...)
		if len(rest) == 0 || slices.ContainsFunc(rest, isRepeated) || was.At(p) != nil {
			continue
		}
		sibling := len(p) == len(gone) && slices.Equal(p[:len(p)-1], gone[:len(gone)-1])
		score := likeness(gone.Name(), p.Name())
		if inside, moved := p.CutPrefix(gone); moved && len(inside) == 1 {
			score, sibling = max(score, 0.3), false // a value that became an object
		}
		if old := was.At(gone); old.Count(fixtures.Object) > 0 {
			score = max(score, old.Overlap(s))
		}
		switch {
		case !fits(s):
			score /= 3
		case sibling:
			newcomers = append(newcomers, p)
			score *= 1.2
		}
		if score > bestScore {
			best, bestScore = p, score
		}
	}
	switch {
	case bestScore >= 0.3:
		return best.String()
	case len(newcomers) == 1 && was != nil:
		return newcomers[0].String()
	}
	return ""
}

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
	guesses := slices.Clone(findings)
	for i, f := range guesses {
		if f.Likely != "" && slices.ContainsFunc(guesses, func(rival Finding) bool {
			return rival.Likely == f.Likely && rival.Field != f.Field && likeness(rival.Field, f.Likely) >= likeness(f.Field, f.Likely)
		}) {
			findings[i].Likely = ""
		}
	}
}
