package upstream

import (
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// listLengths tells how long the lists of a result are, which the check has counted
// already. It only sizes slices, so that they need not grow. The zero value knows none.
type listLengths struct {
	payload *fixtures.Shape // of the answer
	result  *contracts.Use  // nil if the result is the payload itself
}

// mean returns the mean length of the lists at a place in the result, or 0.
func (l listLengths) mean(at fixtures.Path) int {
	if u := l.result; u != nil {
		for depth := range at {
			i := slices.IndexFunc(u.Children, func(child *contracts.Use) bool { return child.Field[depth] == at[depth] })
			if i < 0 {
				return 0
			}
			u = u.Children[i]
		}
		at = u.Source
	}
	lists := l.payload.At(at)
	return lists.Step(fixtures.Step{Into: fixtures.IntoItems}).Present() / max(1, lists.Count(fixtures.Array))
}
