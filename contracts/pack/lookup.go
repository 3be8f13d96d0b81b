package pack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// lookups spares a call, or an exchange, a pass over all the contracts. One URL
// may serve thousands of operations, so it also spares one over those on a route.
type lookups struct {
	// byCall holds, by [callKey], the variants that go by their tag, and withMatch,
	// by the key of an untagged route, those that go by constants.
	byCall, withMatch map[string][]binding
	// selectors holds, by the key of an untagged route, a variant for each place at which its calls are named.
	selectors map[string][]*contracts.Variant
	// active holds the first contract that is sent on each route, by the route's key.
	active map[string]*contracts.Contract
	// tokenTakers holds the contracts with a link to a token, by the key of the
	// route, or by the host, whose answers give it. Of equal links it has the first.
	tokenTakers map[string][]*contracts.Contract
	moneyHosts  map[string]bool // the host names of the money contracts
}

// callKey is alike for tags that differ only in case, as they are to some services.
func callKey(route fixtures.Route) string {
	return untagged(route) + strings.ToLower(strings.ToUpper(route.Tag))
}

func newLookups(set []*contracts.Contract) lookups {
	l := lookups{
		byCall:      map[string][]binding{},
		withMatch:   map[string][]binding{},
		selectors:   map[string][]*contracts.Variant{},
		active:      map[string]*contracts.Contract{},
		tokenTakers: map[string][]*contracts.Contract{},
		moneyHosts:  map[string]bool{},
	}
	tokens := map[string]bool{}
	for _, c := range set {
		if key := c.Active().Route.Key(); l.active[key] == nil {
			l.active[key] = c
		}
		l.addTokens(c, tokens)
		for _, v := range c.Variants {
			if c.Effect == contracts.Money {
				l.moneyHosts[v.Route.Hostname()] = true
			}
			if v.Known() {
				l.add(binding{contract: c, variant: v})
			}
		}
	}
	return l
}

func (l lookups) add(b binding) {
	v, route := b.variant, untagged(b.variant.Route)
	if len(v.Match) > 0 {
		l.withMatch[route] = append(l.withMatch[route], b)
	} else {
		key := callKey(v.Route)
		l.byCall[key] = append(l.byCall[key], b)
	}
	if v.Call == nil || v.Call.Selector == nil {
		return
	}
	if !slices.ContainsFunc(l.selectors[route], func(other *contracts.Variant) bool { return selectsAlike(v, other) }) {
		l.selectors[route] = append(l.selectors[route], v)
	}
}

// selectsAlike reports whether a splits an exchange as b, which has a selector, does.
func selectsAlike(a, b *contracts.Variant) bool {
	return a.Call != nil && a.Call.Dialect == b.Call.Dialect && slices.Equal(a.Call.Selector, b.Call.Selector)
}

// addTokens files a contract under the sources of its token links. seen holds the links that are filed already.
func (l lookups) addTokens(c *contracts.Contract, seen map[string]bool) {
	v := c.Active()
	for _, link := range v.Links {
		if link.Kind != fixtures.LinkToken {
			continue
		}
		sources := []string{link.Route.Key()}
		if link.Route == (fixtures.Route{}) || link.From.Part() == fixtures.PartAnswerHeader {
			sources = []string{v.Route.Host, link.Route.Host}
		}
		for _, source := range sources {
			key := fmt.Sprintf("%q %q %q %q %q", source, v.Route.Host, link.To, link.From, link.Form)
			if !seen[key] {
				seen[key] = true
				l.tokenTakers[source] = append(l.tokenTakers[source], c)
			}
		}
	}
}

// mayTake returns the variants that a call on a route may be of: those with its
// tag in any case, and those that go by constants. They are in the pack's order.
func (l lookups) mayTake(route fixtures.Route) []binding {
	tagged := l.byCall[callKey(route)]
	if len(l.withMatch) == 0 {
		return tagged
	}
	matching := l.withMatch[untagged(route)]
	if len(matching) == 0 {
		return tagged
	}
	both := slices.Concat(tagged, matching)
	slices.SortStableFunc(both, func(a, b binding) int { return byOperation(a.contract, b.contract) })
	return both
}

func byOperation(a, b *contracts.Contract) int { return strings.Compare(a.Operation, b.Operation) }

// OnRoute is [contracts.OnRoute] for the pack's contracts, however many they are.
func (p *Pack) OnRoute(route fixtures.Route) *contracts.Contract {
	return p.lookups.active[route.Key()]
}

// TokenTakers returns, sorted, contracts whose links name every token that an
// answer on a route may hold.
func (p *Pack) TokenTakers(route fixtures.Route) []*contracts.Contract {
	takers := slices.Concat(p.lookups.tokenTakers[route.Key()], p.lookups.tokenTakers[route.Host])
	slices.SortFunc(takers, byOperation)
	return slices.Compact(takers)
}
