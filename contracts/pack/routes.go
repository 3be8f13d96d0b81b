package pack

import (
	"net/url"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// A binding is one variant of one contract.
type binding struct {
	contract *contracts.Contract
	variant  *contracts.Variant
}

func untagged(route fixtures.Route) string {
	route.Tag = ""
	return route.Key()
}

// index prepares the look-ups from a request to its template and contracts.
func (p *Pack) index() {
	templates := slices.Concat(p.Manifest.Templates, p.overlay.Templates)
	p.router = fixtures.NewRouter(templates)
	p.onRoute, p.stale = map[string][]binding{}, map[*contracts.Variant]bool{}
	p.money = slices.Clone(p.Manifest.MoneyRoutes)
	p.lookups = newLookups(p.Contracts)
	p.indexSelectors()
	for _, c := range p.Contracts {
		for _, v := range c.Variants {
			if !v.Known() {
				continue
			}
			key := untagged(v.Route)
			p.onRoute[key] = append(p.onRoute[key], binding{c, v})
			if p.stale[v] = p.superseded(v); !p.stale[v] {
				templates = append(templates, v.Route.Template())
			}
			if c.Effect == contracts.Money && c.RouteOf(v).Tag == "" {
				if pattern, err := contracts.ParsePattern(v.Route.String()); err == nil {
					p.money = append(p.money, pattern)
				}
			}
		}
	}
	p.router = fixtures.NewRouter(templates)
	// Until a route has a contract, the same path on another port may be another service.
	contracted := map[string]bool{}
	for _, list := range p.onRoute {
		contracted[list[0].variant.Route.Template().Route("", "").Key()] = true
	}
	p.router.PinPorts(func(t fixtures.Template) bool { return !contracted[t.Route("", "").Key()] })
}

// superseded reports whether a variant was made from traffic under a template
// that a person has since replaced with a wider one.
func (p *Pack) superseded(v *contracts.Variant) bool {
	return !p.Builtin() && v.FollowsTraffic() && v.Evidence.Request == contracts.Observed &&
		p.router.Rehome(v.Route).Key() != v.Route.Key()
}

// RouteOf returns the route that an exchange belongs to, or for a batch that of
// its first call. It is safe to print.
func (p *Pack) RouteOf(e *har.Exchange) fixtures.Route {
	call := p.Calls(e)[0]
	if matched := p.bindingsOf(call); len(matched) > 0 {
		return matched[0].contract.RouteOf(matched[0].variant)
	}
	return p.routeOf(call)
}

// ContractsOf returns the contracts that an exchange may be a call of, the most
// dangerous first.
func (p *Pack) ContractsOf(e *har.Exchange) []*contracts.Contract {
	var matched []binding
	for _, call := range p.Calls(e) {
		matched = append(matched, p.bindingsOf(call)...)
	}
	slices.SortStableFunc(matched, mostDangerousFirst)
	var found []*contracts.Contract
	for _, b := range matched {
		found = append(found, b.contract)
	}
	return found
}

func (p *Pack) routeOf(call fixtures.Call) fixtures.Route {
	template, ok := p.router.Match(call.URL)
	if !ok {
		template = fixtures.Guess(call.URL)
	}
	return template.Route(call.Method, call.Tag)
}

func (p *Pack) bindingsOf(call fixtures.Call) []binding {
	return p.matching(p.routeOf(call), call.Exchange)
}

// matching returns the variants on a route that fit an exchange, the most
// dangerous first. One that matches constants wins over one that takes anything.
func (p *Pack) matching(route fixtures.Route, e *har.Exchange) []binding {
	var exact, general []binding
	for _, b := range p.lookups.mayTake(route) {
		switch v := b.variant; {
		case len(v.Match) > 0 && v.Matches(e):
			exact = append(exact, b)
		case len(v.Match) == 0 && v.Route.Tag == route.Tag:
			general = append(general, b)
		}
	}
	if exact == nil {
		exact = general
	}
	slices.SortStableFunc(exact, mostDangerousFirst)
	return exact
}

func mostDangerousFirst(a, b binding) int {
	switch {
	case a.contract.Effect.Above(b.contract.Effect):
		return -1
	case b.contract.Effect.Above(a.contract.Effect):
		return 1
	}
	return 0
}

// HasMoneyRoute reports whether money can be moved through a host.
func (p *Pack) HasMoneyRoute(host string) bool {
	return p.lookups.moneyHosts[host] || slices.ContainsFunc(p.money, func(m contracts.Pattern) bool { return m.CoversHost(host) })
}

func (p *Pack) isMoney(method string, u *url.URL) bool {
	return slices.ContainsFunc(p.money, func(m contracts.Pattern) bool { return m.Matches(method, u) })
}

// annotate reads an exchange by the pack's rules, for a recorder.
func (p *Pack) annotate(route fixtures.Route, e *har.Exchange) fixtures.Notes {
	matched := p.matching(route, e)
	if len(matched) == 0 {
		_, graphQL := e.GraphQL()
		outcome := p.ProfileFor(route.Hostname()).Rules.Outcome(e, graphQL)
		return fixtures.Notes{Outcome: outcome, Keep: p.Manifest.Keep}
	}
	notes := p.Notes(matched[0].contract, matched[0].variant, e)
	for _, b := range matched[1:] {
		notes.Closed = append(notes.Closed, p.Notes(b.contract, b.variant, e).Closed...)
	}
	return notes
}

// conform is for [fixtures.Options].
func (p *Pack) conform(route fixtures.Route, answer *fixtures.Shape) {
	for _, c := range p.contractsOn(route) {
		v := c.VariantOn(route)
		payload, _ := v.Envelope().UnwrapShape(answer)
		payload.Conform(v.Answer)
	}
}

// records is for [fixtures.Options].
func (p *Pack) records(route fixtures.Route) map[string]bool {
	paths := map[string]bool{}
	for _, c := range p.contractsOn(route) {
		c.Records(c.VariantOn(route), paths)
	}
	return paths
}

// Notes reads an exchange as a call of one variant.
func (p *Pack) Notes(c *contracts.Contract, v *contracts.Variant, e *har.Exchange) fixtures.Notes {
	notes := fixtures.Notes{
		Outcome: c.Outcome(v, e), Tag: c.RouteOf(v).Tag, Known: true, Keep: p.Manifest.Keep,
	}
	// Finding the payload takes a pass over the answer, and most results have no closed set.
	if notes.Outcome == fixtures.OK && c.Result != nil && p.closed.of(c, v, nil) != nil {
		_, payload := v.Envelope().Unwrap(fixtures.Document(e.Response.Body))
		notes.Closed = p.closed.of(c, v, payload)
	}
	return notes
}
