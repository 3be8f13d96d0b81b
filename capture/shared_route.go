package capture

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// A sharedRoute serves a money operation beside others, from which only a
// constant, a selector or a GraphQL name tells it. So it cannot be held whole.
type sharedRoute struct {
	pattern contracts.Pattern
	variant *contracts.Variant
	path    string // the route's own spelling, with made-up ids
}

func sharedRoutes(p *pack.Pack) []sharedRoute {
	var shared []sharedRoute
	for _, c := range p.Contracts {
		for _, v := range c.Variants {
			if c.Effect != contracts.Money || !v.Known() || c.RouteOf(v).Tag == "" {
				continue
			}
			bare := v.Route
			bare.Tag = ""
			if pattern, err := contracts.ParsePattern(bare.String()); err == nil {
				path := "/" + strings.Join(bare.Fill(func(string) string { return "1234567" }), "/")
				shared = append(shared, sharedRoute{pattern, v, path})
			}
		}
	}
	return shared
}

// pays reports whether a request could be the money operation, under any
// spelling or version of the route, or as one of a batch.
func (s sharedRoute) pays(p *pack.Pack, e *har.Exchange) bool {
	if !s.pattern.Matches(e.Method, e.URL) {
		return false
	}
	respelled, u := *e, *e.URL
	u.Host, u.Path, u.RawPath = s.variant.Route.Host, s.path, ""
	respelled.URL = &u
	if p.EffectOf(&respelled) == contracts.Money {
		return true
	}
	return slices.ContainsFunc(s.variant.Calls(&respelled), func(call fixtures.Call) bool {
		names := strings.Split(call.Tag, "+")
		return len(s.variant.Match) == 0 && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, s.variant.Route.Tag) })
	})
}
