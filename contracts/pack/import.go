package pack

import (
	"context"
	"embed"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Imported is what an import did.
type Imported struct {
	Summary
	Fixtures []*fixtures.Fixture // of this traffic alone
	New      []fixtures.Route    // those that the pack did not have
	// Held is the drift for which traffic was kept as pending instead of merged.
	Held contracts.Findings
}

// Import adds traffic to the pack. Traffic that breaks a contract is not merged:
// it becomes that route's pending fixture. With replace, the fixtures start afresh.
func (p *Pack) Import(ctx context.Context, t *Traffic, replace bool) (*Imported, error) {
	rec := t.recorder.Recording()
	done := &Imported{Summary: t.summary(rec), Fixtures: rec.Fixtures}
	err := p.update(ctx, func(p *Pack, c *change) error {
		set, err := p.loadFixtures(ctx)
		if err != nil {
			return err
		}
		had := map[string]bool{}
		for key := range set.byKey {
			had[key] = true
		}
		templates := slices.Concat(p.Manifest.Templates, p.overlay.Templates)
		inPack := newPendingSet(p.top())
		if replace {
			if templates, err = p.startAfresh(c, set, inPack, templates); err != nil {
				return err
			}
		}
		verdict := contracts.Verify(p.Contracts, rec.Fixtures, func(r fixtures.Route) bool { return had[r.Key()] })
		held, err := p.hold(verdict, inPack)
		if err != nil {
			return err
		}
		for _, f := range rec.Fixtures {
			if !had[f.Route.Key()] {
				done.New = append(done.New, f.Route)
			}
			if !held[f] {
				set.put(set.get(f.Route).Join(f))
			}
		}
		done.Held = p.Advise(verdict.Findings().Only(contracts.Breaking))
		set.save(c)
		p.overlay.noteGeneration(verdict)
		inPack.save(c)
		p.saveManifest(c, t, rec.Fixtures, fixtures.JoinTemplates(templates, rec.Templates))
		return p.Remember(ctx, verdict.Checked)
	})
	return done, err
}

// hold makes pending the fixtures that break a contract, and returns them.
func (p *Pack) hold(verdict *contracts.Verdict, inPack *pendingSet) (map[*fixtures.Fixture]bool, error) {
	held := map[*fixtures.Fixture]bool{}
	for _, ch := range verdict.Checked {
		route := ch.Contract.RouteOf(ch.Variant)
		pd, err := inPack.get(route)
		if err != nil {
			return nil, err
		}
		pd.clear(ch, p.contractsOn(route))
		if ch.Findings.Break() {
			pd.add(ch)
			held[ch.Fixture] = true
		}
	}
	return held, nil
}

// startAfresh drops the user's fixtures, pending ones too, and returns the
// templates that are worth keeping: those that traffic would not give again.
func (p *Pack) startAfresh(c *change, set *fixtureSet, inPack *pendingSet, templates []fixtures.Template) ([]fixtures.Template, error) {
	names, err := p.top().list(pendingDir)
	for _, name := range names {
		c.remove(name)
	}
	inPack.from = layer{fsys: embed.FS{}} // nothing in it
	for key := range set.own {
		route := set.byKey[key].Route
		set.drop(route)
		templates = slices.DeleteFunc(templates, func(t fixtures.Template) bool {
			inferred := strings.Count(t.String(), "{") == strings.Count(t.String(), ":id}")
			return inferred && t.Route(route.Method, route.Tag) == route && p.onRoute[untagged(route)] == nil
		})
	}
	if p.Builtin() && err == nil {
		set.byKey, _, err = p.readFixtures(*p.base)
	}
	return templates, err
}

func (p *Pack) saveManifest(c *change, t *Traffic, recorded []*fixtures.Fixture, templates []fixtures.Template) {
	if p.Builtin() {
		own := *p.overlay
		own.Templates = slices.DeleteFunc(templates, func(t fixtures.Template) bool {
			return slices.ContainsFunc(p.Manifest.Templates, func(base fixtures.Template) bool { return base.String() == t.String() })
		})
		c.put(overlayFile, own)
		return
	}
	m := *p.Manifest
	m.Templates = templates
	m.AddHosts = m.AddHosts && len(t.hosts) == 0
	m.Hosts = slices.Concat(m.Hosts, t.hosts)
	m.PlainHTTP = slices.Clone(m.PlainHTTP)
	for _, f := range recorded {
		if host := strings.TrimRight(f.Route.Hostname(), "."); !matchAny(m.Hosts, host) {
			m.Hosts = append(m.Hosts, host)
		}
		if t.plain[f.Route.Host] {
			m.PlainHTTP = append(m.PlainHTTP, f.Route.Host)
		}
	}
	m.Hosts = slices.Compact(slices.Sorted(slices.Values(m.Hosts)))
	m.PlainHTTP = slices.Compact(slices.Sorted(slices.Values(m.PlainHTTP)))
	c.put(manifestFile, &m)
}
