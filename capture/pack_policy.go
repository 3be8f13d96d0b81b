package capture

import (
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

// packPolicy is the Policy that a pack declares.
type packPolicy struct {
	pack     *pack.Pack
	hosts    []string
	harmless []string // operations
	// likeHarmless matches the harmless routes, and those operations under any API version.
	likeHarmless []contracts.Pattern
}

func newPackPolicy(p *pack.Pack, hosts []string, walk *pack.Walk) *packPolicy {
	plan := p.Manifest.Capture
	policy := &packPolicy{pack: p, hosts: hosts, harmless: plan.Harmless, likeHarmless: slices.Clone(plan.HarmlessRoutes)}
	if walk != nil {
		policy.harmless = slices.Concat(plan.Harmless, walk.Forward)
	}
	for _, c := range p.Contracts {
		for _, v := range c.Variants {
			if pattern, err := contracts.ParsePattern(c.RouteOf(v).String()); err == nil && slices.Contains(policy.harmless, c.Operation) {
				policy.likeHarmless = append(policy.likeHarmless, pattern)
			}
		}
	}
	return policy
}

func covers(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return contracts.MatchHost(pattern, host) })
}

func (pp *packPolicy) Captures(host string) bool {
	return covers(pp.hosts, host) || pp.pack.HasMoneyRoute(host)
}

func (pp *packPolicy) Opens(host string) bool {
	return covers(pp.pack.Manifest.Capture.OpenHosts, host) && !pp.pack.HasMoneyRoute(host)
}

func (pp *packPolicy) Classify(e *har.Exchange) Class {
	switch pp.pack.EffectOf(e) {
	case contracts.Money:
		return Money
	case contracts.Read:
		return Read
	case contracts.Session:
		return Harmless
	}
	found := pp.pack.ContractsOf(e)
	harmless := func(c *contracts.Contract) bool { return slices.Contains(pp.harmless, c.Operation) }
	if len(found) > 0 && harmless(found[0]) && e.Request.Body.Kind != har.Unseen ||
		len(found) == 0 && slices.ContainsFunc(pp.likeHarmless, func(p contracts.Pattern) bool { return p.Matches(e.Method, e.URL) }) {
		return Harmless
	}
	return Write
}
