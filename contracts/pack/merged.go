package pack

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// isMerged reports whether a variant was made from traffic before calls were
// told apart, and so stands for several operations.
func (p *Pack) isMerged(b binding) bool {
	v := b.variant
	derived := !p.Builtin() && v.FollowsTraffic() && len(v.Match) == 0 && len(b.contract.Variants) == 1
	if !derived || !takesWhole(b) {
		return false
	}
	if v.Route.Tag != "" {
		return strings.Contains(v.Route.Tag, "+") // a GraphQL batch
	}
	query, body := b.contract.Args.Field(fixtures.PartQuery), b.contract.Args.Field(fixtures.PartBody)
	if body != nil && body.Kind == contracts.TypeList {
		body = body.Elem
	}
	if query.Field("batch") != nil && (query.Field("input") != nil || strings.Contains(v.Route.Path, "/trpc/")) {
		return true
	}
	return fixtures.MaySelect(v.Route, fieldNames(query), fieldNames(body))
}

func fieldNames(t *contracts.Type) []string {
	var names []string
	if t != nil {
		for _, f := range t.Fields {
			names = append(names, f.Name)
		}
	}
	return names
}

// contradictsSelector reports whether a variant made from traffic names its
// calls otherwise than pack.json now does.
func (p *Pack) contradictsSelector(b binding, selector fixtures.Selector) bool {
	v := b.variant
	if p.Builtin() || !v.FollowsTraffic() || len(v.Match) > 0 {
		return false
	}
	if selector == fixtures.SelectorOff {
		return v.Route.Tag != ""
	}
	at, _ := fixtures.ParsePath(string(selector)) // validateSelectors has checked it
	sent := b.contract.Args
	for _, step := range at {
		sent = sent.Field(step.Name)
	}
	follows := func(b binding) bool { return b.variant.Call != nil && slices.Equal(b.variant.Call.Selector, at) }
	// Beside the named calls, one contract takes the requests whose value is no name.
	takesTheRest := v.Route.Tag == "" && slices.ContainsFunc(p.onRoute[untagged(v.Route)], follows)
	return sent != nil && !follows(b) && !takesTheRest
}

// toSplit returns the contracts that are not one call each.
func (p *Pack) toSplit() []*contracts.Contract {
	return slices.DeleteFunc(slices.Clone(p.Contracts), func(c *contracts.Contract) bool {
		b := binding{contract: c, variant: c.Active()}
		if selector := p.naming.byTemplate[templateKey(b.variant.Route.Template())]; selector != "" {
			return !p.contradictsSelector(b, selector)
		}
		return !p.isMerged(b)
	})
}

// Merged returns a note for each contract that stands for several operations,
// with the commands that split it.
func (p *Pack) Merged() []string {
	var notes []string
	for _, c := range p.toSplit() {
		what := "merges several RPC calls, so a change in one of them can pass unseen"
		if p.naming.byTemplate[templateKey(c.Active().Route.Template())] != "" {
			what = "does not follow its route's selector in pack.json"
		}
		first := ""
		if c.Effect == contracts.Money {
			first = "list its route under money_routes in pack.json, and "
		}
		notes = append(notes, fmt.Sprintf("%s (%s) %s. To split it, %srun:\n  %s\n  %s", c.Operation, c.Active().Route, what, first,
			p.Command("import-har", "--split", "FILE"), p.Command("contracts accept")))
	}
	return notes
}

// Splitting returns the pack without the contracts of [Pack.Merged], so that
// its traffic is split into calls. See [Pack.RemoveMerged].
func (p *Pack) Splitting() *Pack {
	merged := p.toSplit()
	split := &Pack{Manifest: p.Manifest, location: p.location, profiles: p.profiles, overlay: p.overlay, sources: p.sources}
	split.Contracts = slices.DeleteFunc(slices.Clone(p.Contracts), func(c *contracts.Contract) bool {
		_, isMerged := slices.BinarySearchFunc(merged, c, byOperation)
		return isMerged
	})
	split.index()
	return split
}

// RemoveMerged removes each contract of [Pack.Merged], with its fixture, whose
// calls some traffic from [Pack.Splitting] shows. It returns their names. The
// traffic is then imported in their place.
func (p *Pack) RemoveMerged(ctx context.Context, t *Traffic) ([]string, error) {
	seen := t.Fixtures()
	var removed []string
	_, err := p.edit(ctx, func(ed *editor) error {
		for _, c := range ed.toSplit() {
			route := c.Active().Route
			if !slices.ContainsFunc(seen, func(f *fixtures.Fixture) bool { return replaces(f, route) }) {
				continue
			}
			if c.Effect == contracts.Money && !ed.listsAsMoney(route) {
				return fmt.Errorf("%s moves money, which its calls would not be known to: first list %s under money_routes in pack.json", c.Operation, route)
			}
			removed = append(removed, c.Operation)
			ed.edits = append(ed.edits, &Edit{Operation: c.Operation, Before: c})
			ed.fixtures.drop(route)
			ed.settled = append(ed.settled, route)
		}
		ed.dropNeeds(removed)
		return nil
	})
	return removed, err
}

// replaces reports whether a fixture is of a call that was made on a merged route.
func replaces(f *fixtures.Fixture, merged fixtures.Route) bool {
	if untagged(f.Route) == untagged(merged) {
		return true
	}
	return f.Route.Method == merged.Method && f.Route.Host == merged.Host && path.Dir(f.Route.Path) == path.Dir(merged.Path) && f.Call.Is(fixtures.TRPC)
}

func (p *Pack) listsAsMoney(route fixtures.Route) bool {
	u := &url.URL{Host: route.Host, Path: route.Path}
	return slices.ContainsFunc(p.Manifest.MoneyRoutes, func(m contracts.Pattern) bool { return m.Matches(route.Method, u) })
}

// dropNeeds takes removed reads out of the other contracts' needs.
func (ed *editor) dropNeeds(removed []string) {
	gone := func(name string) bool { return slices.Contains(removed, name) }
	for _, c := range ed.Contracts {
		if !gone(c.Operation) && slices.ContainsFunc(c.Needs, gone) {
			after := *c
			after.Needs = slices.DeleteFunc(slices.Clone(c.Needs), gone)
			ed.edits = append(ed.edits, &Edit{Operation: c.Operation, Before: c, After: &after})
		}
	}
}
