package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
)

// An Unverified says why an operation cannot be used as the pack stands, for a
// reason other than drift.
type Unverified struct {
	Operation string
	Reason    string
	Next      string
}

func (u *Unverified) Error() string { return u.Operation + " " + u.Reason }

// requiredUnbound returns the first field that a result needs and a variant does not bind, or nil.
func requiredUnbound(c *contracts.Contract, v *contracts.Variant) *contracts.Use {
	leavesAny := false
	for _, source := range v.Bind {
		leavesAny = leavesAny || source == nil
	}
	if !leavesAny {
		return nil // as for most calls, which are spared resolving the result
	}
	root, _ := c.Uses(v) // loading has checked it
	for _, u := range root.All() {
		if u.Unbound && !u.Type.Optional {
			return u
		}
	}
	return nil
}

// Unverified returns why an operation's own contract cannot be used, or nil.
func (p *Pack) Unverified(c *contracts.Contract) *Unverified {
	v := c.Active()
	unbound := requiredUnbound(c, v)
	switch src := p.sources[c.Operation]; {
	case src.overridden != nil:
		return &Unverified{c.Operation, fmt.Sprintf("has an entry in the endpoints setting that does not work (%v)", src.overridden), p.Command("config", settingEndpoints, "JSON")}
	case src.misfit != nil:
		return &Unverified{c.Operation, fmt.Sprintf("has an overlay that does not fit this release (%v)", src.misfit), p.Command("contracts reset", c.Operation)}
	case c.Effect.Gated() && len(c.Variants) == 1 && p.stale[v]:
		return &Unverified{c.Operation, "is on a route whose template has been corrected", p.Command("contracts accept")}
	case v.Absent:
		return &Unverified{c.Operation, "is recorded as absent from this account", p.Command("contracts reset", c.Operation)}
	case !v.Known():
		return &Unverified{c.Operation, "has no known route", p.TeachCommand(c.Operation)}
	case c.Effect.Gated() && v.Evidence.Request == contracts.Assumed && p.Manifest.Login: // it has no site to be taught from
		return &Unverified{c.Operation, "has a request that is only assumed", p.Command("contracts accept", c.Operation)}
	case c.Effect.Gated() && v.Evidence.Request == contracts.Assumed:
		return &Unverified{c.Operation, "has a request that is only assumed", p.TeachCommand(c.Operation)}
	case unbound != nil:
		return &Unverified{c.Operation, "does not know where its answer holds " + unbound.Field.String(), p.TeachCommand(c.Operation)}
	}
	for _, name := range c.Needs {
		if need := p.Contract(name); need == nil || need.Effect != contracts.Read {
			return &Unverified{c.Operation, "needs " + name + ", which is not a read of this pack", "correct its needs in " + p.sources[c.Operation].shown}
		}
	}
	return nil
}

// Blockers returns what keeps an operation from being sent, as far as can be
// told without calling anything: the findings that stand against a write or the
// reads it needs, or else an error, which may be an [*Unverified].
func (p *Pack) Blockers(ctx context.Context, c *contracts.Contract) (contracts.Findings, error) {
	return p.newStandings().blockers(ctx, c)
}

// standings has [Pack.Standing] worked out once for each contract, however many writes need it.
type standings struct {
	pack  *Pack
	known map[*contracts.Contract]contracts.Findings
}

func (p *Pack) newStandings() standings {
	return standings{pack: p, known: map[*contracts.Contract]contracts.Findings{}}
}

func (s standings) of(ctx context.Context, c *contracts.Contract) (contracts.Findings, error) {
	if findings, ok := s.known[c]; ok {
		return findings, nil
	}
	findings, err := s.pack.Standing(ctx, c)
	if err == nil {
		s.known[c] = findings
	}
	return findings, err
}

func (s standings) blockers(ctx context.Context, c *contracts.Contract) (contracts.Findings, error) {
	p := s.pack
	if u := p.Unverified(c); u != nil {
		return nil, u
	}
	if !c.Effect.Gated() {
		return nil, nil
	}
	var all contracts.Findings
	for _, name := range append(slices.Clone(c.Needs), c.Operation) {
		involved := p.Contract(name)
		if u := p.Unverified(involved); u != nil {
			return nil, u
		}
		standing, err := s.of(ctx, involved)
		if err != nil {
			return nil, err
		}
		all = append(all, standing...)
	}
	return all, nil
}

// A Status is one row of a pack's list of operations.
type Status struct {
	Operation string           `json:"operation"`
	Route     string           `json:"route"`
	Effect    contracts.Effect `json:"effect"`
	Evidence  contracts.Grade  `json:"evidence"` // the weaker of request and answer
	BlockedBy []string         `json:"blocked_by"`
	Hidden    bool             `json:"hidden,omitzero"`
	Next      string           `json:"next,omitzero"` // the first step towards unblocking it
}

// List returns the status of each operation.
func (p *Pack) List(ctx context.Context) []Status {
	list, known := make([]Status, len(p.Contracts)), p.newStandings()
	for i, c := range p.Contracts {
		v := c.Active()
		list[i] = Status{Operation: c.Operation, Effect: c.Effect, Evidence: v.Evidence.Weakest(), BlockedBy: []string{}, Hidden: c.Hidden}
		if v.Known() {
			list[i].Route = v.Route.String()
		}
		findings, err := known.blockers(ctx, c)
		if err != nil {
			list[i].BlockedBy = append(list[i].BlockedBy, err.Error())
		}
		if u, ok := errors.AsType[*Unverified](err); ok {
			list[i].Next = u.Next
		}
		for _, f := range findings {
			list[i].Next = cmp.Or(list[i].Next, f.Next)
			list[i].BlockedBy = append(list[i].BlockedBy, f.String())
		}
	}
	return list
}
