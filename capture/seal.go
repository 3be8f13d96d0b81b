package capture

import (
	"sync/atomic"

	"github.com/kalka-mcp/kalka/har"
)

// A sealable is a policy that can be told to take all but reads for money.
type sealable struct {
	Policy
	sealed atomic.Bool
}

func (s *sealable) Classify(e *har.Exchange) Class {
	class := s.Policy.Classify(e)
	if s.sealed.Load() && (class == Write || class == Harmless) {
		return Money
	}
	return class
}

// Seal has the guard hold every request but a read for the rest of the run, harmless
// and allowed writes included. It is for just before the person presses Pay, since a
// money route that has moved looks like any other write.
func (r *Run) Seal() { r.sealable.sealed.Store(true) }
