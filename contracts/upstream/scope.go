package upstream

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// A scope is one run of a handler: what it may do, and what it has seen.
type scope struct {
	parent *scope
	limit  contracts.Effect

	mu      sync.Mutex
	reads   []read
	leftOut []contracts.LeftOut
	unknown string // a write whose outcome is not known
}

type read struct {
	client    *Client
	operation string
	args      jsontext.Value
	exchange  *har.Exchange // nil if no answer came
	failure   *Error
	outdated  bool // a write has followed it, so its version is old
}

type scopeKey struct{}

// Scope returns a context for one piece of work, such as one run of a tool, in
// which the reads that pass are remembered for the writes that need them. No
// call in it may have an effect above limit, nor above that of a scope around it.
// Outside any scope, only a write that needs no read can be sent.
func Scope(ctx context.Context, limit contracts.Effect) context.Context {
	parent, _ := ctx.Value(scopeKey{}).(*scope)
	if parent != nil && limit.Above(parent.limit) {
		limit = parent.limit
	}
	return context.WithValue(ctx, scopeKey{}, &scope{parent: parent, limit: limit})
}

func scopeOf(ctx context.Context) *scope {
	if s, ok := ctx.Value(scopeKey{}).(*scope); ok {
		return s
	}
	return &scope{limit: contracts.Write}
}

func (s *scope) recordRead(r read) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads = append(s.reads, r)
}

func (s *scope) outdateReads() {
	for ; s != nil; s = s.parent {
		s.mu.Lock()
		for i := range s.reads {
			s.reads[i].outdated = true
		}
		s.mu.Unlock()
	}
}

// lastRead returns the newest call of need that was about the same things as a write.
func (s *scope) lastRead(write *call, need *contracts.Contract) (read, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range slices.Backward(s.reads) {
		if r.client == write.client && r.operation == need.Operation && write.isAbout(need, r.args) {
			return r, true
		}
	}
	return read{}, false
}

// isAbout reports whether a call of need was about the same things as a write.
func (cl *call) isAbout(need *contracts.Contract, readArgs jsontext.Value) bool {
	if !cl.contract.Active().Traced() {
		return sameIDs(need, readArgs, cl.args)
	}
	return !slices.ContainsFunc(cl.contract.SharedArgs(need), func(pair contracts.SharedArg) bool {
		ours := pair.Write.First(cl.args)
		return ours != nil && fixtures.Text(ours) != fixtures.Text(pair.Read.First(readArgs))
	})
}

// sameIDs reports whether each id that a read takes, and a write has too, is the same in both.
func sameIDs(need *contracts.Contract, readArgs, writeArgs jsontext.Value) bool {
	var same func(t *contracts.Type, at fixtures.Path) bool
	same = func(t *contracts.Type, at fixtures.Path) bool {
		return t == nil || !slices.ContainsFunc(t.Fields, func(f contracts.Field) bool {
			p := at.Field(f.Name)
			if f.Type.Kind == contracts.TypeObject {
				return !same(f.Type, p)
			}
			isID := f.Type.Kind == contracts.TypeID || f.Type.Kind == contracts.TypeUUID || redact.IsIDName(f.Name) ||
				len(at) == 0 && slices.Contains(need.Active().Route.Params(), f.Name)
			theirs := p.First(writeArgs)
			for _, place := range []fixtures.Path{nil, {{Name: fixtures.PartQuery}}, {{Name: fixtures.PartBody}}} {
				if theirs == nil && f.Name != "id" { // which could be the id of anything
					theirs = place.Field(f.Name).First(writeArgs)
				}
			}
			return isID && theirs != nil && fixtures.Text(theirs) != fixtures.Text(p.First(readArgs))
		})
	}
	return same(need.Args, nil)
}

// markUnknown stops further writes in this scope and those around it.
func (s *scope) markUnknown(operation string) {
	for ; s != nil; s = s.parent {
		s.mu.Lock()
		s.unknown = operation
		s.mu.Unlock()
	}
}

func (s *scope) unknownWrite() string {
	for ; s != nil; s = s.parent {
		s.mu.Lock()
		operation := s.unknown
		s.mu.Unlock()
		if operation != "" {
			return operation
		}
	}
	return ""
}
