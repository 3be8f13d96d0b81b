package upstream

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// withUsableRows returns an answer without its odd rows, and the check of that. It
// notes in the scope what was left out.
func (cl *call) withUsableRows(ctx context.Context, e *har.Exchange, notes fixtures.Notes, checked *contracts.Checked) (*har.Exchange, *contracts.Checked) {
	for {
		doc, left := checked.Usable(e.Response.Body)
		if doc == nil {
			return e, checked
		}
		if left.Rows > 0 {
			left.Findings = cl.pack.Advise(left.Findings)
			scopeOf(ctx).noteLeftOut(left)
		}
		usable := *e
		usable.Response.Body.Data = doc
		e, checked = &usable, contracts.Check(cl.contract, fixtures.OfAnswer(checked.Fixture.Route, &usable, notes))
	}
}

// noteLeftOut keeps one note for an operation, which a tool may call several times.
func (s *scope) noteLeftOut(left contracts.LeftOut) {
	for ; s != nil; s = s.parent {
		s.mu.Lock()
		s.leftOut = slices.DeleteFunc(s.leftOut, func(earlier contracts.LeftOut) bool { return earlier.Operation == left.Operation })
		s.leftOut = append(s.leftOut, left)
		s.mu.Unlock()
	}
}

// LeftOut returns the rows that the reads in a scope have left out of their results
// as too odd to use. Whoever shows such a result, or a total of it, must say so.
func LeftOut(ctx context.Context) []contracts.LeftOut {
	s := scopeOf(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.leftOut)
}
