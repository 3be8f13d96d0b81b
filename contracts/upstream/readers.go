package upstream

import (
	"sync"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// An answerReader has what is the same for every answer to one contract.
type answerReader struct {
	checker *contracts.Checker
	// projections has one for each variant, if the contract declares a result.
	projections map[*contracts.Variant]*projection
}

func newAnswerReader(c *contracts.Contract) *answerReader {
	r := &answerReader{checker: contracts.NewChecker(c), projections: map[*contracts.Variant]*projection{}}
	for _, v := range c.Variants {
		if root := r.checker.Uses(v); root != nil {
			r.projections[v] = newProjection(root)
		}
	}
	return r
}

// answerReaders keeps those of the contracts that have been called, until the pack changes.
type answerReaders struct {
	mu         sync.Mutex
	pack       *pack.Pack
	byContract map[*contracts.Contract]*answerReader
}

func (all *answerReaders) of(p *pack.Pack, c *contracts.Contract) *answerReader {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.pack != p {
		all.pack, all.byContract = p, map[*contracts.Contract]*answerReader{}
	}
	if all.byContract[c] == nil {
		all.byContract[c] = newAnswerReader(c)
	}
	return all.byContract[c]
}
