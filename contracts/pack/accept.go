package pack

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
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
	change   *change
	fixtures *fixtureSet
	edits    []*Edit
	settled  []fixtures.Route // whose pending traffic has been taken in
}

// edit runs work under the pack's lock, and commits what it did.
func (p *Pack) edit(ctx context.Context, work func(*editor) error) ([]*Edit, error) {
	var ed *editor
	err := p.update(ctx, func(p *Pack, c *change) error {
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
	for _, e := range ed.edits {
		// Another contract on the route may still be broken by the same traffic.
		ed.settled = slices.DeleteFunc(ed.settled, func(r fixtures.Route) bool { return e.Left.Break() && e.Before.VariantOn(r) != nil })
		switch {
		case e.After == nil:
			ed.change.remove(ed.sources[e.Operation].name)
		case e.After != e.Before:
			if err := ed.adopt(e.After); err != nil {
				return fmt.Errorf("%s would no longer be valid, so nothing was changed: %w", e.Operation, err)
			}
			ed.saveContract(ed.change, e.After)
		}
	}
	for _, route := range ed.settled {
		ed.change.remove(fileOf(pendingDir, route))
	}
	ed.fixtures.save(ed.change)
	return nil
}

// Accept makes the contracts agree with the fixtures, pending ones included,
// and writes a contract for each route that has none. It keeps what a person
// has edited. With operations, it does so for those alone.
func (p *Pack) Accept(ctx context.Context, operations ...string) ([]*Edit, error) {
	return p.edit(ctx, func(ed *editor) error {
		named := func(name string) bool { return slices.Contains(operations, name) }
		var kept []*contracts.Contract
		for _, c := range ed.Contracts {
			if len(operations) > 0 && !slices.ContainsFunc(append(ed.contractsOn(c.RouteOf(c.Active())), c), func(c *contracts.Contract) bool { return named(c.Operation) }) {
				kept = append(kept, c)
				continue
			}
			e, err := ed.accept(c, named(c.Operation), kept)
			if err != nil {
				return err
			}
			if ed.edits = append(ed.edits, e); e.After != nil {
				kept = append(kept, e.After)
			}
		}
		if !ed.Builtin() {
			kept = ed.addContracts(kept, operations)
			ed.settleNeeds(kept)
		}
		for _, name := range operations {
			if !slices.ContainsFunc(ed.edits, func(e *Edit) bool {
				return e.Operation == name || e.After != nil && e.After.Active().Route.String() == name
			}) {
				_, err := ed.mustContract(name)
				return err
			}
		}
		return nil
	})
}

// accept brings one contract up to date. kept holds the contracts settled so far.
func (ed *editor) accept(c *contracts.Contract, byName bool, kept []*contracts.Contract) (*Edit, error) {
	e := &Edit{Operation: c.Operation, Before: c, After: c}
	if v := c.Active(); len(c.Variants) == 1 && ed.superseded(v) {
		route := ed.router.Rehome(v.Route)
		unedited := c.Result == nil && strings.HasPrefix(c.Operation, contracts.Name(v.Route, func(string) bool { return false }))
		if f := ed.fixtures.get(route); unedited || f == nil || covered(kept, route) {
			e.After = nil
		} else {
			e.After = c.Accept(v, f, true)
		}
		return e, nil
	}
	for i := range c.Variants {
		if err := ed.acceptVariant(e, e.After.Variants[i], byName); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// acceptVariant updates e.After, unless the result would still be broken.
func (ed *editor) acceptVariant(e *Edit, v *contracts.Variant, byName bool) error {
	c := e.After
	samples, err := ed.openSamples(ed.ctx, ed.place, c, v)
	if err != nil || !v.Known() {
		return err
	}
	route := c.RouteOf(v)
	f := ed.fixtures.get(route)
	for _, s := range samples {
		f = f.Replace(s.fixture)
	}
	if f == nil {
		if byName && v == c.Active() && v.Evidence.Request == contracts.Assumed { // the person vouches for it
			vouched := *v
			vouched.Evidence.Request = contracts.Reported
			e.After = c.With(v, &vouched)
		}
		return nil
	}
	next := c.Accept(v, f, !ed.Builtin())
	left := contracts.Check(next, f).Findings
	if len(samples) > 0 {
		left = append(contracts.Check(next, samples[len(samples)-1].fixture).Findings, left...)
	}
	if left.Break() {
		// Against the old contract, a finding can also say where a field went.
		before := contracts.Check(c, f).Findings
		for i, l := range left {
			if j := slices.IndexFunc(before, func(b contracts.Finding) bool { return b.Key() == l.Key() && b.Used == l.Used }); j >= 0 {
				left[i] = before[j]
			}
		}
		e.Left = ed.Advise(append(e.Left, left.Only(contracts.Breaking)...).Sort())
		return nil
	}
	if len(samples) > 0 {
		ed.fixtures.drop(route)
		ed.fixtures.put(f)
		ed.settled = append(ed.settled, route)
	}
	if ed.Builtin() && ed.home.standIn {
		accepted := next.Variants[slices.Index(c.Variants, v)]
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

func covered(set []*contracts.Contract, route fixtures.Route) bool {
	return slices.ContainsFunc(set, func(c *contracts.Contract) bool { return c.VariantOn(route) != nil })
}

// addContracts writes one for each fixture that has none, or for those whose
// name or route is among operations.
func (ed *editor) addContracts(set []*contracts.Contract, operations []string) []*contracts.Contract {
	taken, routes := map[string]bool{}, map[string]bool{}
	for _, c := range set {
		taken[c.Operation] = true
		for _, v := range c.Variants {
			routes[c.RouteOf(v).Key()] = true
		}
	}
	for _, src := range ed.sources {
		taken[strings.TrimSuffix(strings.TrimPrefix(src.name, contractsDir+"/"), ".json")] = true
	}
	for _, f := range ed.fixtures.sorted() {
		if routes[f.Route.Key()] {
			continue
		}
		name := contracts.Name(f.Route, func(name string) bool { return taken[name] || ed.sources[name] != nil })
		taken[name] = true
		if len(operations) > 0 && !slices.Contains(operations, name) && !slices.Contains(operations, f.Route.String()) {
			continue
		}
		c := contracts.New(name, f, ed.ProfileFor(f.Route.Hostname()))
		if ed.isMoney(f.Route.Method, &url.URL{Host: f.Route.Host, Path: f.Route.Path}) {
			c.Effect = contracts.Money
		}
		set = append(set, c)
		ed.edits = append(ed.edits, &Edit{Operation: name, After: c})
	}
	return set
}

// settleNeeds gives a read to each new write, and to each whose read is gone or
// that was left without one only because none was known.
func (ed *editor) settleNeeds(set []*contracts.Contract) {
	exists := func(name string) bool {
		return slices.ContainsFunc(set, func(c *contracts.Contract) bool { return c.Operation == name })
	}
	for _, e := range ed.edits {
		if e.After == nil || !e.After.Effect.Gated() {
			continue
		}
		needs := slices.DeleteFunc(slices.Clone(e.After.Needs), func(name string) bool { return !exists(name) })
		orphan := len(needs) == 0 && (e.Before == nil || contracts.NearestRead(e.Before, ed.Contracts) == nil)
		if read := contracts.NearestRead(e.After, set); read != nil && (orphan || len(needs) < len(e.After.Needs)) && !slices.Contains(needs, read.Operation) {
			needs = append(needs, read.Operation)
		}
		if !slices.Equal(needs, e.After.Needs) {
			e.After = new(*e.After)
			e.After.Needs = needs
		}
	}
}
