package pack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// An Edit is what accept or bind did to one contract.
type Edit struct {
	Operation string
	// Before is nil for a new contract, and After for one that was removed.
	Before, After *contracts.Contract
	// Left holds the findings that the edit could not settle.
	Left contracts.Findings
}

// An editor changes a pack's contracts and fixtures together.
type editor struct {
	*Pack
	ctx      context.Context
	change   *store.Change
	fixtures *fixtureSet
	edits    []*Edit
	reads    *contracts.Reads // see readsBefore
	settled  []fixtures.Route // whose pending traffic has been taken in
	also     bool             // pending traffic is added to what is known, and replaces nothing
}

// readsBefore returns the pack's reads as they were before the edits.
func (ed *editor) readsBefore() *contracts.Reads {
	if ed.reads == nil {
		ed.reads = contracts.IndexReads(ed.Contracts)
	}
	return ed.reads
}

// edit runs work under the pack's lock, and commits what it did.
func (p *Pack) edit(ctx context.Context, work func(*editor) error) ([]*Edit, error) {
	var ed *editor
	err := p.update(ctx, func(p *Pack, c *store.Change) error {
		set, err := p.loadFixtures(ctx)
		if err != nil {
			return err
		}
		ed = &editor{Pack: p, ctx: ctx, change: c, fixtures: set}
		if err := work(ed); err != nil {
			return err
		}
		return ed.save()
	})
	if err != nil {
		return nil, err
	}
	return ed.edits, p.forget(ctx, ed.settled)
}

func (ed *editor) save() error {
	// Another contract on a settled route may still be broken by the same traffic.
	broken := ed.brokenRoutes()
	ed.settled = slices.DeleteFunc(ed.settled, func(r fixtures.Route) bool { return broken[r.Key()] })
	for _, e := range ed.edits {
		switch {
		case e.After == nil:
			ed.change.Remove(ed.sources[e.Operation].name)
		case e.After != e.Before:
			if err := ed.adopt(e.After); err != nil {
				return fmt.Errorf("%s would no longer be valid, so nothing was changed: %w", e.Operation, err)
			}
			ed.saveContract(ed.change, e.After)
		}
	}
	for _, route := range ed.settled {
		ed.change.Remove(pending.Name(route))
	}
	ed.fixtures.save(ed.change)
	return nil
}

// brokenRoutes returns the keys of the routes of the contracts that the edits left broken.
func (ed *editor) brokenRoutes() map[string]bool {
	broken := map[string]bool{}
	for _, e := range ed.edits {
		if !e.Left.Break() {
			continue
		}
		for _, v := range e.Before.Variants {
			if v.Known() {
				broken[e.Before.RouteOf(v).Key()] = true
			}
		}
	}
	return broken
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Accept makes the contracts agree with the fixtures, pending ones included,
// and writes a contract for each route that has none. It keeps what a person
// has edited. With operations, it does so for those alone.
func (p *Pack) Accept(ctx context.Context, operations ...string) ([]*Edit, error) {
	return p.accept(ctx, false, operations)
}

// AcceptAlso is [Pack.Accept] for a variation: pending traffic becomes another
// case of its operation, and what was accepted before still passes.
func (p *Pack) AcceptAlso(ctx context.Context, operations ...string) ([]*Edit, error) {
	return p.accept(ctx, true, operations)
}

func (p *Pack) accept(ctx context.Context, also bool, operations []string) ([]*Edit, error) {
	return p.edit(ctx, func(ed *editor) error {
		ed.also = also
		named := setOf(operations)
		var kept []*contracts.Contract
		for _, c := range ed.Contracts {
			if len(operations) > 0 && !slices.ContainsFunc(append(ed.contractsOn(c.RouteOf(c.Active())), c), func(c *contracts.Contract) bool { return named[c.Operation] }) {
				kept = append(kept, c)
				continue
			}
			e, err := ed.accept(c, named[c.Operation])
			if err != nil {
				return err
			}
			if ed.edits = append(ed.edits, e); e.After != nil {
				kept = append(kept, e.After)
			}
		}
		if !ed.Builtin() {
			kept = ed.addContracts(kept, slices.Concat(operations, ed.vacated(operations)))
			ed.settleNeeds(kept)
			ed.settleEmpties()
		}
		for _, e := range ed.edits {
			delete(named, e.Operation)
			if e.After != nil {
				delete(named, e.After.Active().Route.String())
			}
		}
		for _, name := range operations {
			if named[name] {
				_, err := ed.mustContract(name)
				return err
			}
		}
		return nil
	})
}

// accept brings one contract up to date.
func (ed *editor) accept(c *contracts.Contract, byName bool) (*Edit, error) {
	e := &Edit{Operation: c.Operation, Before: c, After: c}
	if len(c.Variants) == 1 && ed.stale[c.Active()] {
		return e, ed.retarget(e)
	}
	for i := range c.Variants {
		if err := ed.acceptVariant(e, e.After.Variants[i], byName); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// retarget moves a contract to the template that a person has put in place of
// its own. One that nobody has edited is made anew instead, since its name holds
// the word that was a value.
func (ed *editor) retarget(e *Edit) error {
	c, v := e.Before, e.Before.Active()
	samples, err := ed.openSamples(ed.ctx, ed.location, c, v)
	route := ed.router.Rehome(v.Route)
	f := ed.fixtures.get(route)
	for _, s := range samples {
		s.fixture.Route = ed.router.Rehome(s.fixture.Route)
		f = f.Replace(s.fixture)
	}
	if e.After = nil; f == nil || err != nil {
		return err
	}
	if len(samples) > 0 {
		ed.settle(route, f, samples)
		ed.settled = append(ed.settled, v.Route)
	}
	var needs []string
	if c.Effect.Gated() {
		needs = ed.readsBefore().Needs(c)
	}
	edited := c.Result != nil || c.Summary != "" || c.Effect != contracts.New(c.Operation, f, nil).Effect || !slices.Equal(c.Needs, needs) ||
		!strings.HasPrefix(c.Operation, contracts.Name(v.Route, func(string) bool { return false }))
	if edited {
		e.After = c.Accept(v, f, true)
	}
	return nil
}

// settle makes f, into which pending samples have gone, the fixture in place of route's.
func (ed *editor) settle(route fixtures.Route, f *fixtures.Fixture, samples []openSample) {
	if last := samples[len(samples)-1]; last.findings.Break() && !ed.also {
		f.Since = last.fixture.Time
	}
	ed.fixtures.drop(route)
	ed.fixtures.put(f)
	ed.settled = append(ed.settled, route)
}

// acceptVariant updates e.After, unless the result would still be broken.
func (ed *editor) acceptVariant(e *Edit, v *contracts.Variant, byName bool) error {
	c := e.After
	samples, err := ed.openSamples(ed.ctx, ed.location, c, v)
	if err != nil || !v.Known() {
		return err
	}
	route := c.RouteOf(v)
	if left := repointing(c, v, samples); len(left) > 0 && !byName {
		e.Left = ed.Advise(append(e.Left, left...).Sort())
		return nil
	}
	if ed.also {
		samples = ed.addMoves(e, v, samples)
		c = e.After
	}
	f, shapes := ed.takeIn(c, v, samples)
	if f == nil {
		if byName && v == c.Active() && v.Evidence.Request == contracts.Assumed { // the person vouches for it
			vouched := *v
			vouched.Evidence.Request = contracts.Reported
			e.After = c.With(v, &vouched)
		}
		return nil
	}
	next := c.Accept(v, f, !ed.Builtin())
	accepted := next.Variants[slices.Index(c.Variants, v)]
	if accepted.Answer != nil {
		accepted.Shapes = shapes
	}
	left := contracts.Check(next, f).Findings
	if len(samples) > 0 {
		left = append(contracts.Check(next, samples[len(samples)-1].fixture).Findings, left...)
	}
	if left.Break() {
		// Against the old contract, a finding can also say where a field went.
		before := map[[2]string]contracts.Finding{}
		for _, b := range slices.Backward(contracts.Check(c, f).Findings) {
			before[[2]string{b.Key(), b.Used}] = b
		}
		for i, l := range left {
			if b, ok := before[[2]string{l.Key(), l.Used}]; ok {
				left[i] = b
			}
		}
		e.Left = ed.Advise(append(e.Left, left.Only(contracts.Breaking)...).Sort())
		return nil
	}
	if len(samples) > 0 {
		ed.settle(route, f, samples)
	}
	if ed.Builtin() && ed.home.standIn {
		accepted.Evidence = standInEvidence(v.Evidence, accepted.Evidence)
	}
	// An overlay that only repeats a built-in variant would hide its later corrections.
	if !ed.Builtin() || len(contracts.Changes(c, next)) > 0 {
		e.After = next
	}
	return nil
}

// standInEvidence keeps a stand-in's traffic from counting as observed.
func standInEvidence(before, after contracts.Evidence) contracts.Evidence {
	capped := func(before, after contracts.Grade) contracts.Grade {
		if after == contracts.Observed && before != contracts.Observed {
			return contracts.Reported
		}
		return after
	}
	return contracts.Evidence{Request: capped(before.Request, after.Request), Answer: capped(before.Answer, after.Answer)}
}
