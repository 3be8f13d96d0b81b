package pack

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Imported is what an import did.
type Imported struct {
	Summary
	Fixtures []*fixtures.Fixture // of this traffic alone
	New      []fixtures.Route    // those that the pack did not have
	Shown    []string            // the operations that the traffic showed
	// Outdated lists the routes whose traffic was left out because it predates a change that has been accepted.
	Outdated []fixtures.Route
	// Held is the drift for which traffic was kept as pending instead of merged.
	Held contracts.Findings
	// PlainHTTP lists the hosts, other than this machine, that the traffic reached
	// without TLS. kalka calls them with TLS all the same.
	PlainHTTP []string
}

// Import adds traffic to the pack. Traffic that breaks a contract is not merged:
// it becomes that route's pending fixture. With replace, the fixtures start afresh.
// Importing the same Traffic again revises what it gave the last time.
func (p *Pack) Import(ctx context.Context, t *Traffic, replace bool) (*Imported, error) {
	var done *Imported
	var broken []*contracts.Checked
	err := p.update(ctx, func(p *Pack, c *store.Change) error {
		set, err := p.loadFixtures(ctx)
		if err != nil {
			return err
		}
		seen := t.snapshot()
		done = &Imported{Summary: seen.summary, Fixtures: seen.Fixtures, PlainHTTP: seen.plainElsewhere()}
		templates := slices.Concat(p.Manifest.Templates, p.overlay.Templates)
		inPack := pending.NewSet(p.top())
		if replace {
			templates, err = p.startAfresh(set, templates, seen.Fixtures)
		} else {
			templates, err = t.draft.withdraw(set, inPack, templates, seen.Fixtures)
		}
		if err != nil {
			return err
		}
		had := func(r fixtures.Route) bool { return set.get(r) != nil && !t.draft.routes[r] }
		verdict := p.verifyEach(seen.Sources, had)
		outdated := dropOutdated(verdict, set)
		broken = slices.DeleteFunc(slices.Clone(verdict.Checked), func(ch *contracts.Checked) bool { return !ch.Findings.Break() })
		kept, err := p.keepPending(verdict, inPack)
		if err != nil {
			return err
		}
		added := map[fixtures.Route]bool{}
		for _, f := range seen.Fixtures {
			if !had(f.Route) {
				done.New, added[f.Route] = append(done.New, f.Route), true
			}
		}
		isBroken, isOutdated := fixturesOf(broken), fixturesOf(outdated)
		for _, f := range slices.Concat(seen.Sources...) {
			switch {
			case isBroken[f]:
			case isOutdated[f]:
				done.Outdated = append(done.Outdated, f.Route)
			default:
				set.add(f)
			}
		}
		for _, ch := range verdict.Checked {
			if ch.Unseen == "" {
				done.Shown = append(done.Shown, ch.Contract.Operation)
			}
		}
		done.Held = p.Advise(verdict.Findings().Only(contracts.Breaking))
		t.draft = draft{routes: added, pending: kept, templates: without(seen.Templates, templates)}
		set.save(c)
		inPack.Save(c)
		p.overlay.noteGeneration(verdict)
		p.saveManifest(c, p.Manifest.withHosts(t.hosts, seen), fixtures.JoinTemplates(templates, seen.Templates))
		return p.Remember(ctx, verdict.Checked)
	})
	if err != nil && len(broken) > 0 {
		_ = p.Remember(ctx, broken, contracts.Breaking) // the drift blocks either way, and err says what is wrong with the disk
	}
	return done, err
}

func fixturesOf(checks []*contracts.Checked) map[*fixtures.Fixture]bool {
	set := map[*fixtures.Fixture]bool{}
	for _, ch := range checks {
		set[ch.Fixture] = true
	}
	return set
}

// A draft is what one Traffic last added to the pack. More traffic can overturn
// it: a word turns out to be a login, or a field missing from the first answer
// turns out to be optional.
type draft struct {
	routes    map[fixtures.Route]bool
	pending   []pending.Drift
	templates []fixtures.Template
}

// withdraw takes the draft's conclusions back out, and returns the other templates.
func (d draft) withdraw(set *fixtureSet, inPack *pending.Set, templates []fixtures.Template, now []*fixtures.Fixture) ([]fixtures.Template, error) {
	gone := maps.Clone(d.routes)
	for _, f := range now {
		delete(gone, f.Route)
	}
	for route := range gone {
		set.drop(route)
	}
	for _, drift := range d.pending {
		pd, err := inPack.Get(drift.Route())
		if err != nil {
			return nil, err
		}
		pd.Samples = slices.DeleteFunc(pd.Samples, func(s *pending.Sample) bool { return s.Fixture.Time.Equal(drift.Sample.Fixture.Time) })
	}
	return without(templates, d.templates), nil
}

func without(templates, others []fixtures.Template) []fixtures.Template {
	drop := map[string]bool{}
	for _, t := range others {
		drop[t.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(templates), func(t fixtures.Template) bool { return drop[t.String()] })
}

// dropOutdated takes out of a verdict, and returns, the checks of traffic that
// breaks a contract only because it is older than a change already accepted.
func dropOutdated(verdict *contracts.Verdict, set *fixtureSet) (outdated []*contracts.Checked) {
	verdict.Checked = slices.DeleteFunc(verdict.Checked, func(ch *contracts.Checked) bool {
		stored, made := set.get(ch.Contract.RouteOf(ch.Variant)), ch.Fixture.Time
		old := ch.Findings.Break() && stored != nil && !pending.IsUndated(ch.Fixture) && made.Before(stored.Since)
		if old {
			outdated = append(outdated, ch)
		}
		return old
	})
	return outdated
}

// keepPending makes pending the fixtures that break a contract, and returns them.
func (p *Pack) keepPending(verdict *contracts.Verdict, inPack *pending.Set) ([]pending.Drift, error) {
	var kept []pending.Drift
	files := make([]*pending.File, len(verdict.Checked))
	for i, ch := range verdict.Checked {
		var err error
		if files[i], err = inPack.Get(ch.Contract.RouteOf(ch.Variant)); err != nil {
			return nil, err
		}
		if ch.Findings.Break() {
			sample := pending.NewSample(ch.Variant.Conformed(ch.Fixture))
			files[i].Add(ch.Contract, sample)
			kept = append(kept, pending.Drift{Contract: ch.Contract, Variant: ch.Variant, Sample: sample})
		}
	}
	for i, ch := range verdict.Checked {
		files[i].Clear(ch, p.contractsOn(files[i].Route))
	}
	return kept, nil
}

// startAfresh drops the user's fixtures. What is pending stays, unless the new
// traffic lifts it as any other would. It returns the templates that are worth
// keeping: those that traffic would not give again.
func (p *Pack) startAfresh(set *fixtureSet, templates []fixtures.Template, now []*fixtures.Fixture) (_ []fixtures.Template, err error) {
	if len(now) == 0 {
		return nil, errors.New("the traffic holds nothing to import, so the fixtures were not replaced: check the file, and --host")
	}
	uncontracted := map[fixtures.Route]bool{} // with no method or tag
	for key := range set.own {
		route := set.byKey[key].Route
		set.drop(route)
		if p.onRoute[untagged(route)] == nil {
			uncontracted[fixtures.Route{Host: route.Host, Path: route.Path}] = true
		}
	}
	templates = slices.DeleteFunc(templates, func(t fixtures.Template) bool {
		inferred := strings.Count(t.String(), "{") == strings.Count(t.String(), ":id}")
		return inferred && uncontracted[t.Route("", "")]
	})
	if p.Builtin() {
		set.byKey, _, err = p.readFixtures(*p.base)
	}
	return templates, err
}

// saveManifest stores m with these templates. Of a built-in pack it stores only
// the templates, in the overlay.
func (p *Pack) saveManifest(c *store.Change, m Manifest, templates []fixtures.Template) {
	if p.Builtin() {
		own := *p.overlay
		own.Templates = without(templates, p.Manifest.Templates)
		c.Put(store.Overlay, overlayFile, own)
		return
	}
	m.Templates = templates
	c.Put(store.Manifest, manifestFile, &m)
}

// withHosts returns the manifest with the hosts of some traffic, which was
// narrowed to chosen unless that is empty.
func (m Manifest) withHosts(chosen []string, seen snapshot) Manifest {
	m.AddHosts = m.AddHosts && len(chosen) == 0
	m.Hosts = slices.Concat(m.Hosts, chosen)
	m.PlainHTTP = slices.Clone(m.PlainHTTP)
	wildcards := slices.DeleteFunc(slices.Clone(m.Hosts), func(host string) bool { return !strings.HasPrefix(host, "*.") })
	for _, f := range seen.Fixtures {
		if host := strings.TrimRight(f.Route.Hostname(), "."); !contracts.MatchAnyHost(wildcards, host) {
			m.Hosts = append(m.Hosts, host)
		}
		if seen.plain[f.Route.Host] && IsLoopback(&url.URL{Host: f.Route.Host}) {
			m.PlainHTTP = append(m.PlainHTTP, f.Route.Host)
		}
	}
	m.Hosts = slices.Compact(slices.Sorted(slices.Values(m.Hosts)))
	m.PlainHTTP = slices.Compact(slices.Sorted(slices.Values(m.PlainHTTP)))
	return m
}
