package capture

import (
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// packPolicy is the Policy that a pack declares.
type packPolicy struct {
	pack     *pack.Pack
	hosts    []string
	harmless []string // operations
	// unversioned holds the routes of those operations, which stay harmless under a new API version.
	unversioned []string
	shared      []sharedRoute
	doubtsReads bool // some read of the pack may change things
}

func newPackPolicy(p *pack.Pack, hosts []string, walk *pack.Walk) *packPolicy {
	plan := p.Manifest.Capture
	policy := &packPolicy{pack: p, hosts: hosts, harmless: plan.Harmless, shared: sharedRoutes(p)}
	policy.doubtsReads = slices.ContainsFunc(p.Contracts, p.MayChange)
	if walk != nil {
		policy.harmless = slices.Concat(plan.Harmless, walk.Forward)
	}
	for _, c := range p.Contracts {
		for _, v := range c.Variants {
			if v.Known() && slices.Contains(policy.harmless, c.Operation) {
				policy.unversioned = append(policy.unversioned, unversioned(c.RouteOf(v)))
			}
		}
	}
	return policy
}

func unversioned(r fixtures.Route) string {
	return fmt.Sprint(r.Method, " ", r.Hostname(), r.Unversioned(), r.Tag)
}

func (pp *packPolicy) Captures(host string) bool {
	return contracts.MatchAnyHost(pp.hosts, host) || pp.pack.HasMoneyRoute(host)
}

func (pp *packPolicy) Opens(host string) bool {
	return contracts.MatchAnyHost(pp.pack.Manifest.Capture.OpenHosts, host) && !pp.pack.HasMoneyRoute(host)
}

// Classify gives a batch the class of its most dangerous call.
func (pp *packPolicy) Classify(e *har.Exchange) Class {
	worst := Read
	for _, call := range pp.pack.Calls(e) {
		if class := pp.classifyCall(call.Exchange); class.danger() > worst.danger() {
			worst = class
		}
	}
	return worst
}

func (pp *packPolicy) calls(e *har.Exchange) []fixtures.Call { return pp.pack.Calls(e) }

func (pp *packPolicy) template(e *har.Exchange) fixtures.Route { return pp.pack.RouteOf(e) }

func (pp *packPolicy) classifyCall(e *har.Exchange) Class {
	if slices.ContainsFunc(pp.shared, func(s sharedRoute) bool { return s.pays(pp.pack, e) }) {
		return Money
	}
	switch pp.pack.EffectOf(e) {
	case contracts.Money:
		return Money
	case contracts.Read:
		if pp.doubtsReads && slices.ContainsFunc(pp.pack.ContractsOf(e), pp.pack.MayChange) {
			return Write
		}
		return Read
	case contracts.Session:
		return Harmless
	}
	var harmless bool
	if found := pp.pack.ContractsOf(e); len(found) > 0 {
		harmless = slices.Contains(pp.harmless, found[0].Operation) && e.Request.Body.Kind != har.Unseen
	} else {
		route := pp.pack.RouteOf(e)
		whole := route
		whole.Tag = fixtures.Whole(e).Tag // as a contract with no dialect knows it
		harmless = slices.Contains(pp.unversioned, unversioned(route)) || slices.Contains(pp.unversioned, unversioned(whole)) ||
			slices.ContainsFunc(pp.pack.Manifest.Capture.HarmlessRoutes, func(p contracts.Pattern) bool { return p.Matches(e.Method, e.URL) })
	}
	if harmless {
		return Harmless
	}
	return Write
}
