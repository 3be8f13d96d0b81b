package pack

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Remember keeps in the home what checks have found: traffic with a finding of
// one of the given severities becomes pending, and traffic that is newer than a
// standing finding and shows its field sound lifts it. What cannot be saved is
// an error, and still blocks: it is kept in memory and saved when that works again.
func (p *Pack) Remember(ctx context.Context, checked []*contracts.Checked, keep ...contracts.Severity) error {
	if p.IsSealed() {
		return nil
	}
	p.learnBaselines(ctx, checked)
	var found []pending.Drift
	for _, ch := range checked {
		if worthKeeping(ch, keep) {
			found = append(found, p.driftOf(ch))
		}
	}
	all := append(p.unsaved.All(), found...)
	err := p.saveFindings(ctx, all, checked)
	if err == nil {
		for _, d := range all {
			p.unsaved.Saved(d)
		}
		return nil
	}
	for _, d := range found {
		p.unsaved.Keep(d)
	}
	for _, ch := range checked {
		p.unsaved.Clear(ch, p.contractsOn(ch.Contract.RouteOf(ch.Variant)))
	}
	return err
}

// worthKeeping also takes the first sight of an answer, for accept or bind to learn from.
func worthKeeping(ch *contracts.Checked, severities []contracts.Severity) bool {
	ok := ch.Fixture.Outcomes[fixtures.OK]
	return len(ch.Findings.Only(severities...)) > 0 ||
		len(severities) > 0 && ch.Variant.Evidence.Answer == contracts.Assumed && ok != nil && ok.Answer != nil
}

func (p *Pack) driftOf(ch *contracts.Checked) pending.Drift {
	return pending.Drift{Contract: ch.Contract, Variant: ch.Variant, Sample: pending.NewSample(p.outlineOf(ch))}
}

// outlineOf returns the traffic of a check, without the keys that are data.
func (p *Pack) outlineOf(ch *contracts.Checked) *fixtures.Fixture {
	f := ch.Variant.Conformed(ch.Fixture)
	f.Generalize(p.Manifest.Maps, p.records(ch.Fixture.Route))
	return f
}

// saveFindings adds drift to the home's files, and lifts what the checks show sound.
func (p *Pack) saveFindings(ctx context.Context, found []pending.Drift, checked []*contracts.Checked) error {
	if len(found) == 0 {
		checked = slices.DeleteFunc(slices.Clone(checked), func(ch *contracts.Checked) bool { return !p.hasPending(ch) })
	}
	if len(found)+len(checked) == 0 {
		return nil // the usual case, and no reason to write
	}
	return p.reading(ctx, func() error {
		if err := p.saveOwn(ctx, found, checked); err != nil || p.Builtin() {
			return err
		}
		return p.saveShared(ctx, found, checked)
	})
}

// hasPending reports whether any file holds traffic that a check could lift.
func (p *Pack) hasPending(ch *contracts.Checked) bool {
	// Every answer comes here, and a file's name takes longer to work out than its folder to look for.
	hasAny := func(dir string) bool { return store.Exists(filepath.Join(dir, store.PendingDir)) }
	for _, dir := range []string{p.findingsDir(), p.dir} {
		if hasAny(dir) && store.Exists(filepath.Join(dir, pending.Name(ch.Contract.RouteOf(ch.Variant)))) {
			return true
		}
	}
	return !p.Builtin() && hasAny(p.sharedDir()) && store.Exists(filepath.Join(p.sharedDir(), pending.SharedName(ch.Contract, ch.Variant)))
}

// saveOwn and saveShared pass over a file that cannot be read. It blocks as it
// is, and its error says how to mend it.
func (p *Pack) saveOwn(ctx context.Context, found []pending.Drift, checked []*contracts.Checked) error {
	return changeFindings(ctx, p.findingsDir(), func(c *store.Change) error {
		files := pending.NewSet(store.At(p.findingsDir()))
		for _, d := range found {
			if inHome, err := files.Get(d.Route()); err == nil {
				inHome.Add(d.Contract, d.Sample)
			}
		}
		for _, ch := range checked {
			route := ch.Contract.RouteOf(ch.Variant)
			inHome, err := files.Get(route)
			if err != nil {
				continue
			}
			inHome.Clear(ch, p.contractsOn(route))
			if inPack, err := pending.Read(p.top(), route); err == nil {
				inHome.ClearElsewhere(ch, inPack)
			}
		}
		files.Save(c)
		return nil
	})
}

func (p *Pack) saveShared(ctx context.Context, found []pending.Drift, checked []*contracts.Checked) error {
	return changeFindings(ctx, p.sharedDir(), func(c *store.Change) error {
		files := pending.NewSet(store.At(p.sharedDir()))
		for _, d := range found {
			shared, err := files.GetNamed(pending.SharedName(d.Contract, d.Variant), d.Route())
			if err == nil && d.Sample.Open(d.Contract, nil).Break() {
				shared.Add(d.Contract, d.Sample)
			}
		}
		for _, ch := range checked {
			route := ch.Contract.RouteOf(ch.Variant)
			if shared, err := files.GetNamed(pending.SharedName(ch.Contract, ch.Variant), route); err == nil {
				shared.Clear(ch, p.contractsOn(route))
			}
		}
		files.Save(c)
		return nil
	})
}

// forget drops the home's pending traffic on routes that an edit has settled.
func (p *Pack) forget(ctx context.Context, routes []fixtures.Route) error {
	if len(routes) == 0 {
		return nil
	}
	for _, route := range routes {
		p.unsaved.Discard(route)
	}
	if err := p.forgetShared(ctx, routes); err != nil || !store.Exists(p.findingsDir()) {
		return err
	}
	return changeFindings(ctx, p.findingsDir(), func(c *store.Change) error {
		for _, route := range routes {
			c.Remove(pending.Name(route))
		}
		return nil
	})
}

// forgetShared drops only the samples that still break the edited contracts. The
// others no longer block this pack, and a copy that was not edited needs them.
func (p *Pack) forgetShared(ctx context.Context, routes []fixtures.Route) error {
	if !p.sharesFindings() {
		return nil
	}
	edited, err := p.load(ctx)
	if err != nil {
		return err
	}
	return changeFindings(ctx, p.sharedDir(), func(change *store.Change) error {
		files := pending.NewSet(store.At(p.sharedDir()))
		for _, route := range routes {
			for _, c := range edited.contractsOn(route) {
				name := pending.SharedName(c, c.VariantOn(route))
				shared, err := files.GetNamed(name, route)
				if err != nil {
					change.Remove(name)
					continue
				}
				shared.Samples = slices.DeleteFunc(shared.Samples, func(s *pending.Sample) bool { return s.Open(c, nil).Break() })
			}
		}
		files.Save(change)
		return nil
	})
}
