package pack

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// Calls splits an exchange into its calls, of which there is at least one.
// Imports, checks, the guard and the gate all go by it.
func (p *Pack) Calls(e *har.Exchange) []fixtures.Call {
	selector := p.selectorOf(e)
	calls := fixtures.Split(e, selector)
	plain := calls[0].Style == nil && !fixtures.IsBatch(e, calls)
	switch {
	case selector != "":
		return calls
	case plain && p.naming.inContracts:
		return p.knownCall(e, calls)
	case plain:
		return calls
	}
	whole := fixtures.Whole(e)
	if slices.ContainsFunc(p.bindingsOf(whole), takesWhole) {
		return []fixtures.Call{whole}
	}
	return calls
}

// A selectorIndex holds what a pack knows of its routes' selectors.
type selectorIndex struct {
	router      *fixtures.Router // of the templates under selectors in pack.json
	byTemplate  map[string]fixtures.Selector
	inContracts bool // some contract has a selector
}

// selectorOf returns what pack.json says of an exchange's route.
func (p *Pack) selectorOf(e *har.Exchange) fixtures.Selector {
	if len(p.naming.byTemplate) == 0 {
		return ""
	}
	template, _ := p.naming.router.Match(e.URL)
	return p.naming.byTemplate[templateKey(template)]
}

func templateKey(t fixtures.Template) string { return t.Route("", "").Key() }

// indexSelectors prepares the look-up of the selectors that pack.json names.
func (p *Pack) indexSelectors() {
	var templates []fixtures.Template
	p.naming.byTemplate = map[string]fixtures.Selector{}
	for text, selector := range p.Manifest.Selectors {
		template, _ := fixtures.ParseTemplate(text) // validateSelectors has checked it
		templates = append(templates, template)
		p.naming.byTemplate[templateKey(template)] = selector
	}
	p.naming.router = fixtures.NewRouter(templates)
	p.naming.inContracts = slices.ContainsFunc(p.Contracts, func(c *contracts.Contract) bool {
		return c.Active().Call != nil && c.Active().Call.Selector != nil
	})
}

func (m *Manifest) validateSelectors() error {
	for _, text := range slices.Sorted(maps.Keys(m.Selectors)) {
		if _, err := fixtures.ParseTemplate(text); err != nil {
			return fmt.Errorf("selectors: %w", err)
		}
		if err := m.Selectors[text].Validate(); err != nil {
			return fmt.Errorf("selectors: %w", err)
		}
	}
	return nil
}

// knownCall names an exchange by the selector of a contract on its route, where
// the request alone does not show that it has one.
func (p *Pack) knownCall(e *har.Exchange, plain []fixtures.Call) []fixtures.Call {
	route := p.routeOf(plain[0])
	for _, v := range p.lookups.selectors[untagged(route)] {
		calls := v.Calls(e)
		route.Tag = calls[0].Tag
		known := func(b binding) bool { return b.variant.Route.Tag == route.Tag && selectsAlike(b.variant, v) }
		if slices.ContainsFunc(p.lookups.mayTake(route), known) {
			return calls
		}
	}
	return plain
}

// takesWhole reports whether a variant knows its traffic as whole exchanges, as
// one does that was written by hand or made before calls were told apart.
func takesWhole(b binding) bool { return b.variant.Call.Is("") && !b.variant.Traced() }

// EffectOf returns the most that a request could do, going by the money routes,
// then the contracts, then its method and its verbs. A batch is as dangerous as
// the worst of its calls. Where a route has several operations and the request
// does not show which it is, it assumes the most dangerous.
func (p *Pack) EffectOf(e *har.Exchange) contracts.Effect {
	if p.isMoney(e.Method, e.URL) {
		return contracts.Money
	}
	effect := contracts.Read
	for _, call := range p.Calls(e) {
		if call.Exchange != e && p.isMoney(call.Method, call.URL) {
			return contracts.Money
		}
		effect = worse(effect, p.effectOfCall(call))
	}
	return effect
}

func worse(a, b contracts.Effect) contracts.Effect {
	if b.Above(a) {
		return b
	}
	return a
}

func (p *Pack) effectOfCall(call fixtures.Call) contracts.Effect {
	route := p.routeOf(call)
	matched := p.matching(route, call.Exchange)
	unclear := call.Unclear || call.Request.Body.Kind == har.Unseen
	if len(matched) > 0 && !unclear {
		return p.effectUnder(matched[0], call)
	}
	effect := contracts.Write
	fetches := call.Method == http.MethodGet || call.Method == http.MethodHead || call.Method == http.MethodOptions
	// Only its contract makes a read of a POST, unless its GraphQL document proves it one.
	if call.GraphQL != nil && !unclear || call.GraphQL == nil && fetches && !call.Unclear {
		effect, _ = contracts.GuessEffect(&fixtures.Fixture{Route: route, GraphQL: call.GraphQL, Call: call.Style})
	}
	mayBe := p.lookups.mayTake(route)
	if unclear || call.Tag == "" {
		mayBe = p.onRoute[untagged(route)]
	}
	for _, b := range mayBe {
		effect = worse(effect, b.contract.Effect)
	}
	return effect
}

// effectUnder returns the effect of a contract's call. A read is one only while
// the request asks for nothing else: a document may be a mutation under a query's
// name, and a merged contract takes any selector.
func (p *Pack) effectUnder(b binding, call fixtures.Call) contracts.Effect {
	if b.contract.Effect != contracts.Read {
		return b.contract.Effect
	}
	if call.Mutates {
		return contracts.Write
	}
	if p.isMerged(b) && p.selectorOf(call.Exchange) != fixtures.SelectorOff {
		for _, member := range fixtures.Split(call.Exchange, "") {
			if member.GraphQL == nil && p.routeOf(member).Verb() == fixtures.Changes {
				return contracts.Write
			}
		}
	}
	return contracts.Read
}
