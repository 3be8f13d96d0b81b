package replay

import (
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// graphQLErrors is the envelope that every GraphQL operation has.
var graphQLErrors = contracts.EnvelopeRule{Field: fixtures.Path{{Name: "errors"}}, Outcome: fixtures.Error}

// readsAsOK sets the fields that the variant's envelope looks at, so that the
// document is a success, and reports whether that could be done.
func (doc *document) readsAsOK(v *contracts.Variant) bool {
	var rules []contracts.EnvelopeRule
	if env := v.Envelope(); env != nil {
		rules = slices.Clone(env.Rules)
	}
	if v.IsGraphQL() {
		rules = append(rules, graphQLErrors)
	}
	rules = slices.DeleteFunc(rules, func(r contracts.EnvelopeRule) bool { return r.Status != nil && !slices.Contains(r.Status, doc.status) })
	// A field that the shapes lack is added only if there is no other way.
	for _, add := range []bool{doc.open, true} {
		for _, r := range rules {
			if r.Field != nil {
				doc.settle(r.Field, rules, add)
			}
		}
		if doc.isOK(rules) {
			return true
		}
	}
	return false
}

func (doc *document) isOK(rules []contracts.EnvelopeRule) bool {
	if len(rules) == 0 {
		return true
	}
	e := &har.Exchange{Status: doc.status, Response: har.Message{Body: har.Body{Kind: har.JSON, Data: doc.root.json()}}}
	return (&contracts.Envelope{Rules: rules}).Outcome(e, false) == fixtures.OK
}

// settle gives one field the first value with which its own rules are content.
func (doc *document) settle(field fixtures.Path, rules []contracts.EnvelopeRule, add bool) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r contracts.EnvelopeRule) bool { return !slices.Equal(r.Field, field) })
	good := successValues(rules)
	nodes := doc.root.at(field)
	if add && len(good) > 0 {
		nodes = doc.reach(doc.root, nil, field)
	}
	if len(nodes) == 0 || (len(good) == 0 || slices.Contains(good, nodes[0].text)) && doc.isOK(rules) {
		return
	}
	for _, value := range candidates(nodes[0], good) {
		for _, n := range nodes {
			n.become(value)
		}
		if doc.isOK(rules) {
			return
		}
	}
}

// successValues returns the values by which a field's rules know a success.
func successValues(rules []contracts.EnvelopeRule) []string {
	var good []string
	for _, r := range rules {
		switch {
		case r.Outcome != fixtures.OK:
			good = append(good, r.Not...)
		case len(r.Is)+len(r.Contains)+len(r.Not) == 0:
			good = append(good, "true")
		default:
			good = slices.Concat(good, r.Is, r.Contains)
		}
	}
	return good
}

// candidates returns values for a field, from those that keep to its contract to
// those that only say nothing.
func candidates(n *node, good []string) []*node {
	var values []*node
	if n.kind == fixtures.Null {
		for _, text := range good {
			values = append(values, constant(text))
		}
	}
	texts := append(slices.Clone(good), n.text)
	if n.use != nil {
		texts = append(texts, n.use.Members...)
	}
	for _, text := range append(texts, "true", "false", "", "0", "OK") {
		if n.meets(text) {
			values = append(values, &node{kind: n.kind, text: text})
		}
	}
	if n.kind == fixtures.Array || n.kind == fixtures.Object {
		values = append(values, &node{kind: n.kind, members: map[string]*node{}})
	}
	return append(values, null())
}

// constant returns the value that a rule's text most likely stands for.
func constant(text string) *node {
	for _, kind := range []fixtures.Kind{fixtures.Boolean, fixtures.Integer} {
		if n := (&node{kind: kind, text: text}); n.takes(text) {
			return n
		}
	}
	return &node{kind: fixtures.String, text: text}
}
