package replay

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// An endpoint is one variant of one operation, with all that is known of its traffic.
type endpoint struct {
	contract *contracts.Contract
	variant  *contracts.Variant
	fixture  *fixtures.Fixture // has no outcomes if the route has no traffic
	sent     *fixtures.Outcome // the official client's requests; never nil
	// uses holds the declared results of every contract on the route, since one
	// answer is checked against them all. This contract's comes last.
	uses []*contracts.Use

	drift   []Drift
	dropped bool
}

func (ep *endpoint) operation() string { return ep.contract.Operation }

// endpointsOf returns what a pack can serve, the variants that are sent first.
func endpointsOf(ctx context.Context, p *pack.Pack) ([]*endpoint, error) {
	stored, err := p.Fixtures(ctx)
	if err != nil {
		return nil, err
	}
	var active, others []*endpoint
	onRoute := map[string][]*endpoint{}
	add := func(c *contracts.Contract, v *contracts.Variant) {
		ep := &endpoint{contract: c, variant: v, fixture: &fixtures.Fixture{}, sent: &fixtures.Outcome{}}
		key := c.RouteOf(v).Key()
		onRoute[key] = append(onRoute[key], ep)
		switch {
		case v.Absent:
		case v == c.Active():
			active = append(active, ep)
		default:
			others = append(others, ep)
		}
	}
	for _, c := range p.Contracts {
		for _, v := range c.Variants {
			if v.Known() {
				add(c, v)
			}
		}
	}
	suggested := map[string]bool{}
	for _, f := range stored {
		if onRoute[f.Route.Key()] == nil {
			name := contracts.Name(f.Route, func(name string) bool { return suggested[name] || p.Contract(name) != nil })
			suggested[name] = true
			c := contracts.New(name, f, p.ProfileFor(f.Route.Hostname()))
			add(c, c.Active())
		}
		for _, ep := range onRoute[f.Route.Key()] {
			ep.fixture, ep.sent = f, cmp.Or(f.Requests(), ep.sent)
		}
	}
	for _, sharing := range onRoute {
		for i, ep := range sharing {
			for _, other := range slices.Concat(sharing[i+1:], sharing[:i+1]) {
				root, err := other.contract.Uses(other.variant)
				if err != nil {
					return nil, err
				}
				ep.uses = append(ep.uses, root.All()...)
			}
		}
	}
	return append(active, others...), nil
}

// A param is the value of one of a path's parameters.
type param struct {
	name, value string
	after       string // the segment before it
	last        bool   // nothing follows it
}

// params reads the parameters of a URL that has the endpoint's route.
func (ep *endpoint) params(u *url.URL) []param {
	route := ep.variant.Route
	names, words, values := route.Params(), route.Words(), route.Values(u)
	var params []param
	for i, word := range words {
		if strings.Contains(word, "{") {
			name := names[len(params)]
			p := param{name: name, value: values[name], last: strings.Join(words[i+1:], "") == ""}
			if i > 0 {
				p.after = words[i-1]
			}
			params = append(params, p)
		}
	}
	return params
}

// usualStatus returns the commonest of an outcome's statuses that suit, or fallback.
func usualStatus(o *fixtures.Outcome, fallback int, suits func(status int) bool) int {
	best, most := fallback, 0
	for _, status := range slices.Sorted(maps.Keys(o.Statuses)) {
		if n := o.Statuses[status]; n > most && suits(status) {
			best, most = status, n
		}
	}
	return best
}
