package pending

import (
	"errors"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

// Union returns the text of a file that has the samples of two files of one route.
func Union(a, b *File) ([]byte, error) {
	if a.damaged() || b.damaged() {
		return nil, errors.New("a file of pending traffic is damaged")
	}
	both := &File{Route: a.Route, Samples: union(a.Samples, b.Samples), Elsewhere: union(a.Elsewhere, b.Elsewhere)}
	slices.SortStableFunc(both.Samples, func(a, b *Sample) int { return a.Fixture.Time.Compare(b.Fixture.Time) })
	return store.Pending.Encode(both)
}

// union leaves out of b what would be written just as something in a is.
func union[T any](a, b []*T) []*T {
	var all []*T
	seen := map[string]bool{}
	for _, item := range slices.Concat(a, b) {
		text, err := store.Encode(item)
		if err != nil || !seen[string(text)] {
			all = append(all, item)
		}
		seen[string(text)] = true
	}
	return all
}
