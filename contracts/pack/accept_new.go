package pack

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

// vacated returns, when only some operations are accepted, the routes on which
// one of them was removed to be made anew.
func (ed *editor) vacated(operations []string) (routes []string) {
	for _, e := range ed.edits {
		if e.After == nil && len(operations) > 0 {
			routes = append(routes, ed.router.Rehome(e.Before.Active().Route).String())
		}
	}
	return routes
}

// addContracts writes one for each fixture that has none, or for those whose
// name or route is among operations.
func (ed *editor) addContracts(set []*contracts.Contract, operations []string) []*contracts.Contract {
	named, taken, routes := setOf(operations), map[string]bool{}, map[string]bool{}
	for _, c := range set {
		taken[c.Operation] = true
		for _, v := range c.Variants {
			routes[c.RouteOf(v).Key()] = true
		}
	}
	for _, src := range ed.sources {
		taken[strings.TrimSuffix(strings.TrimPrefix(src.name, store.ContractsDir+"/"), ".json")] = true
	}
	for _, f := range ed.fixtures.sorted() {
		if routes[f.Route.Key()] {
			continue
		}
		name := contracts.Name(f.Route, func(name string) bool { return taken[name] || ed.sources[name] != nil })
		taken[name] = true
		if len(operations) > 0 && !named[name] && !named[f.Route.String()] {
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
	exists := make(map[string]bool, len(set))
	for _, c := range set {
		exists[c.Operation] = true
	}
	before, after := ed.readsBefore(), contracts.IndexReads(set)
	for _, e := range ed.edits {
		if e.After == nil || !e.After.Effect.Gated() {
			continue
		}
		needs := slices.DeleteFunc(slices.Clone(e.After.Needs), func(name string) bool { return !exists[name] })
		lost := len(needs) < len(e.After.Needs)
		orphan := len(needs) == 0 && (e.Before == nil || before.Needs(e.Before) == nil)
		if orphan || lost {
			needs = append(needs, slices.DeleteFunc(after.Needs(e.After), func(read string) bool { return slices.Contains(needs, read) })...)
		}
		if !slices.Equal(needs, e.After.Needs) {
			e.After = new(*e.After)
			e.After.Needs = needs
		}
	}
}
