package pack

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Add stores ready contracts, all or none, with what they need of a manifest:
// its hosts, templates, selectors, maps, money routes, envelopes, profiles, refusals, ignores and
// generations. Nothing that the pack has is changed. A contract on a route that
// is already covered is left out, and one whose name is taken gets another.
// There is an Edit for each contract; one that was left out has the pack's own
// as both Before and After.
func (p *Pack) Add(ctx context.Context, m *Manifest, set []*contracts.Contract) ([]*Edit, error) {
	if p.Builtin() {
		return nil, fmt.Errorf("%s is built in, and takes no new operations: name a folder with --pack instead", p.ref)
	}
	if _, err := m.resolve(); err != nil {
		return nil, err
	}
	var edits []*Edit
	err := p.update(ctx, func(p *Pack, c *store.Change) error {
		if err := p.extend(m); err != nil {
			return err
		}
		edits = p.fit(set)
		templates := slices.Concat(p.Manifest.Templates, m.Templates)
		for i, e := range edits {
			if e.Before != nil {
				continue
			}
			p.Manifest.takeRefusals(m, set[i], e.Operation)
			if err := p.adopt(e.After); err != nil {
				return fmt.Errorf("%s is not valid, so nothing was changed: %w", e.Operation, err)
			}
			for _, v := range e.After.Variants {
				if v.Known() {
					templates = append(templates, v.Route.Template())
				}
			}
			p.saveContract(c, e.After)
		}
		// The first spelling stands, so that a parameter which takes only ids is not widened.
		seen := map[string]bool{}
		templates = slices.DeleteFunc(templates, func(t fixtures.Template) bool {
			key := t.Route("", "").Key()
			repeat := seen[key]
			seen[key] = true
			return repeat
		})
		p.saveManifest(c, *p.Manifest, fixtures.JoinTemplates(templates))
		return nil
	})
	return edits, err
}

// extend adds to the manifest of a snapshot that belongs to an update.
func (p *Pack) extend(from *Manifest) (err error) {
	m, fresh := p.Manifest, !store.Exists(filepath.Join(p.dir, manifestFile))
	if fresh {
		m.AddHosts, m.Envelopes, m.Profiles, m.Ignore, m.Generations = false, from.Envelopes, from.Profiles, from.Ignore, from.Generations
	}
	// Either would change how the pack's own contracts are read and sent.
	if !holdsAll(m.Envelopes, from.Envelopes) || !holdsAll(m.Profiles, from.Profiles) {
		return fmt.Errorf("the new contracts need envelopes or profiles that %s lacks or defines otherwise, so nothing was changed: name a new folder with --pack", p.ref)
	}
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	m.Hosts, m.PlainHTTP, m.Maps = union(m.Hosts, from.Hosts), union(m.PlainHTTP, from.PlainHTTP), union(m.Maps, from.Maps)
	selectors := map[string]fixtures.Selector{}
	maps.Copy(selectors, from.Selectors)
	maps.Copy(selectors, m.Selectors) // the pack's own stand
	m.Selectors = selectors
	for _, route := range from.MoneyRoutes {
		if !slices.ContainsFunc(m.MoneyRoutes, func(own contracts.Pattern) bool { return own.String() == route.String() }) {
			m.MoneyRoutes = append(m.MoneyRoutes, route)
		}
	}
	p.profiles, err = m.resolve()
	return err
}

// takeRefusals copies what another manifest lets prove that c was refused, under c's new name.
func (m *Manifest) takeRefusals(from *Manifest, c *contracts.Contract, name string) {
	refusals, listed := from.Refusals[c.Operation]
	if !listed && (c.Effect != contracts.Money || len(from.Refusals) == 0) {
		return
	}
	if m.Refusals == nil {
		m.Refusals = contracts.Refusals{}
	}
	m.Refusals[name] = refusals
}

func holdsAll[T any](own, other map[string]T) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(other)), func(name string) bool {
		a, _ := store.Encode(own[name]) // both were decoded from JSON
		b, _ := store.Encode(other[name])
		return !bytes.Equal(a, b)
	})
}

// fit returns copies of the contracts, named and linked so as to suit the pack.
func (p *Pack) fit(set []*contracts.Contract) []*Edit {
	owners, files, wanted := map[string]*contracts.Contract{}, map[string]bool{}, map[string]bool{}
	for _, c := range p.Contracts {
		files[p.sources[c.Operation].name] = true
		for _, v := range c.Variants {
			owners[c.RouteOf(v).Key()] = c
		}
	}
	for _, c := range set {
		wanted[c.Operation] = true
	}
	taken := func(name string) bool { return p.sources[name] != nil || files[contractFile(name)] }
	var edits []*Edit
	became := map[string]*contracts.Contract{}
	for _, c := range set {
		if own := owners[c.RouteOf(c.Active()).Key()]; own != nil {
			became[c.Operation] = own
			edits = append(edits, &Edit{Operation: own.Operation, Before: own, After: own})
			continue
		}
		added, route := *c, c.Active().Route
		if taken(c.Operation) {
			added.Operation = contracts.Name(route, func(name string) bool { return taken(name) || wanted[name] })
			wanted[added.Operation] = true
		}
		if c.RouteOf(c.Active()).Tag == "" && p.isMoney(route.Method, &url.URL{Host: route.Host, Path: route.Path}) {
			added.Effect = contracts.Money
		}
		became[c.Operation] = &added
		edits = append(edits, &Edit{Operation: added.Operation, After: &added})
	}
	for _, e := range edits {
		if e.Before == nil {
			needs := e.After.Needs
			e.After.Needs = nil
			for _, name := range needs {
				if need := became[name]; need != nil && need.Effect == contracts.Read {
					e.After.Needs = append(e.After.Needs, need.Operation)
				}
			}
		}
	}
	return edits
}
