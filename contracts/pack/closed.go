package pack

import (
	"slices"
	"sync"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A closedSetCache has [contracts.Contract.ClosedSets] worked out once, and not for
// each exchange. It is no sync.Map, which every package that sees a Pack would compile again.
type closedSetCache struct {
	mu   sync.Mutex
	sets map[closedSetKey][]fixtures.ClosedSet
}

type closedSetKey struct {
	variant *contracts.Variant
	payload string
}

func (cache *closedSetCache) of(c *contracts.Contract, v *contracts.Variant, payload fixtures.Path) []fixtures.ClosedSet {
	key := closedSetKey{variant: v, payload: payload.String()}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	sets, known := cache.sets[key]
	if !known {
		if cache.sets == nil {
			cache.sets = map[closedSetKey][]fixtures.ClosedSet{}
		}
		sets = slices.Clip(c.ClosedSets(v, payload))
		cache.sets[key] = sets
	}
	return sets
}
