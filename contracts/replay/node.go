package replay

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A node is one value of an answer that is still being made.
type node struct {
	kind    fixtures.Kind
	text    string           // of a string, a number or a boolean
	members map[string]*node // of an object
	items   []*node          // of a list; or the one value inside an embedded string

	// What the value must meet, where that is known.
	shape *fixtures.Shape
	use   *contracts.Type
	isTag bool // it says which case its object is, so nothing else may be put in it
}

func null() *node { return &node{kind: fixtures.Null} }

func object(members map[string]*node) *node { return &node{kind: fixtures.Object, members: members} }

// become gives n another value, and leaves what it must meet.
func (n *node) become(value *node) {
	n.kind, n.text, n.members, n.items = value.kind, value.text, value.members, value.items
}

func (n *node) isScalar() bool {
	return n.kind != fixtures.Object && n.kind != fixtures.Array && n.kind != fixtures.Embedded && n.kind != fixtures.Null
}

// takes reports whether text can be n's value with no change of its JSON type.
func (n *node) takes(text string) bool {
	switch v := jsontext.Value(text); n.kind {
	case fixtures.Boolean:
		return text == "true" || text == "false"
	case fixtures.Integer:
		i, err := strconv.ParseInt(text, 10, 64)
		return err == nil && strconv.FormatInt(i, 10) == text
	case fixtures.Number:
		return v.Kind() == '0' && v.IsValid()
	}
	return n.isScalar()
}

// meets reports whether text can be n's value with no drift at all.
func (n *node) meets(text string) bool {
	if !n.takes(text) {
		return false
	}
	if n.use != nil && n.use.Kind != contracts.TypeRaw && n.use.Kind != contracts.TypeBool {
		if _, err := coerce(n.use, contracts.Quote(text)); err != nil {
			return false
		}
	}
	switch format, is := n.shape.StringFormat(), fixtures.FormatOf(text); {
	case n.kind.Type() != fixtures.String, format == fixtures.String, format == fixtures.Digits:
		return true
	default:
		return is == format || format == fixtures.Decimal && is == fixtures.Digits
	}
}

// step returns what lies one step below n.
func (n *node) step(step fixtures.Step) []*node {
	switch {
	case step.Into == fixtures.IntoField && n.members[step.Name] != nil:
		return []*node{n.members[step.Name]}
	case step.Into == fixtures.IntoEntries:
		var entries []*node
		for _, name := range n.names() {
			entries = append(entries, n.members[name])
		}
		return entries
	case step.Into == fixtures.IntoItems && n.kind == fixtures.Array, step.Into == fixtures.IntoJSON && n.kind == fixtures.Embedded:
		return n.items
	}
	return nil
}

// at returns the nodes at the end of a path.
func (n *node) at(p fixtures.Path) []*node {
	if len(p) == 0 {
		return []*node{n}
	}
	var found []*node
	for _, below := range n.step(p[0]) {
		found = append(found, below.at(p[1:])...)
	}
	return found
}

func (n *node) names() []string { return slices.Sorted(maps.Keys(n.members)) }

// walk visits n and every node below it.
func (n *node) walk(at fixtures.Path, visit func(fixtures.Path, *node)) {
	visit(at, n)
	for name, member := range n.members {
		member.walk(at.Field(name), visit)
	}
	step := fixtures.Step{Into: fixtures.IntoItems}
	if n.kind == fixtures.Embedded {
		step.Into = fixtures.IntoJSON
	}
	for _, item := range n.items {
		item.walk(at.Then(step), visit)
	}
}

func (n *node) json() jsontext.Value {
	switch n.kind {
	case fixtures.Null:
		return jsontext.Value("null")
	case fixtures.Boolean, fixtures.Integer, fixtures.Number:
		return jsontext.Value(n.text)
	case fixtures.Embedded:
		return contracts.Quote(string(n.items[0].json()))
	case fixtures.Array:
		out := contracts.NewComposite('[')
		for _, item := range n.items {
			out.Add("", item.json())
		}
		return out.Value()
	case fixtures.Object:
		out := contracts.NewComposite('{')
		for _, name := range n.names() {
			out.Add(name, n.members[name].json())
		}
		return out.Value()
	}
	return contracts.Quote(n.text)
}
