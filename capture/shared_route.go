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
// constant or a GraphQL name tells it. So it cannot be held whole.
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
// spelling or version of the route, or as one of a GraphQL batch.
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
	batch, _ := fixtures.TagOf(&respelled)
	return s.variant.IsGraphQL() && slices.ContainsFunc(strings.Split(batch, "+"), func(name string) bool {
		return strings.EqualFold(name, s.variant.Route.Tag)
	})
}
