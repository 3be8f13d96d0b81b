package replay

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// maxRepeats ends a recursive shape that gives no way out, as only one written
// by hand can.
const maxRepeats = 3

// A maker makes up the values of one answer. The same seed gives the same values.
type maker struct {
	random   *rand.Rand
	recurses map[*fixtures.Shape]bool
	turns    map[*fixtures.Shape]int // how many objects have been made at a place that has cases
}

func newMaker(seed string) *maker {
	h := fnv.New64a()
	h.Write([]byte(seed))
	return &maker{random: rand.New(rand.NewPCG(h.Sum64(), 0)), recurses: map[*fixtures.Shape]bool{}, turns: map[*fixtures.Shape]int{}}
}

// length returns how many items a list or a map at a path gets. Inner ones are
// shorter, so that an answer's size stays near its shape's.
func length(at fixtures.Path) int {
	n := 3
	for _, step := range at {
		if step.Repeats() {
			n--
		}
	}
	return max(n, 1)
}

// fromShape makes a value that shows as much of a shape as it can: each field is
// there, and is of its commonest kind that says something. A recursive structure
// is repeated once, and repeats counts how far into that the value lies.
func (m *maker) fromShape(s *fixtures.Shape, at fixtures.Path, repeats int) *node {
	n := &node{kind: m.kindOf(s, repeats), shape: s}
	ends := func(below *fixtures.Shape) bool { return below == nil || repeats > 0 && m.recursive(below) }
	switch n.kind {
	case fixtures.Null:
	case fixtures.Object:
		if s.Object() != s {
			repeats++
		}
		tag, s := m.nextCase(s, repeats)
		n.members = map[string]*node{}
		for _, name := range s.Names() {
			if field := s.Field(name); field.Absent() == 0 || field.Present() > 0 && !ends(field) {
				n.members[name] = m.fromShape(field, at.Field(name), repeats)
			}
		}
		if tag.Field != "" {
			n.members[tag.Field] = &node{kind: fixtures.String, text: tag.Value, shape: s.Field(tag.Field), isTag: true}
		}
		if step := (fixtures.Step{Into: fixtures.IntoEntries}); !ends(s.Step(step)) {
			for _, key := range m.keys(at) {
				n.members[key] = m.fromShape(s.Step(step), at.Then(step), repeats)
			}
		}
	case fixtures.Array:
		if step := (fixtures.Step{Into: fixtures.IntoItems}); !ends(s.Step(step)) {
			for range itemsFor(s.Step(step), at, repeats) {
				n.items = append(n.items, m.fromShape(s.Step(step), at.Then(step), repeats))
			}
		}
	case fixtures.Embedded:
		n.items = []*node{object(map[string]*node{})}
		if step := (fixtures.Step{Into: fixtures.IntoJSON}); s.Step(step) != nil {
			n.items[0] = m.fromShape(s.Step(step), at.Then(step), repeats)
		}
	default:
		n.text = m.scalar(n.kind, at)
	}
	return n
}

func (m *maker) kindOf(s *fixtures.Shape, repeats int) fixtures.Kind {
	rank := func(k fixtures.Kind) int {
		switch {
		case k == fixtures.Object && repeats > 0 && m.recursive(s):
			return 0
		case k == fixtures.Null:
			return 1
		case k == fixtures.Blank:
			return 2
		}
		return 2 + s.Count(k)
	}
	kinds := slices.Collect(s.Kinds())
	if len(kinds) == 0 || repeats > maxRepeats && s.Object() != s {
		return fixtures.Null
	}
	return slices.MaxFunc(kinds, func(a, b fixtures.Kind) int { return rank(a) - rank(b) })
}

// recursive reports whether s, or a shape below it, repeats an ancestor.
func (m *maker) recursive(s *fixtures.Shape) bool {
	found, known := m.recurses[s]
	if !known {
		found = s.Object() != s
		for _, child := range s.Children() {
			found = found || m.recursive(child)
		}
		m.recurses[s] = found
	}
	return found
}

// reach is [node.at], but makes whatever is missing on the way, and leaves null
// at the end for the caller to fill in. It replaces no value. from is n's path.
func (m *maker) reach(n *node, from, p fixtures.Path) []*node {
	if len(p) == 0 {
		return []*node{n}
	}
	step := p[0]
	if n.kind == fixtures.Null {
		switch step.Into {
		case fixtures.IntoItems:
			n.kind = fixtures.Array
		case fixtures.IntoJSON:
			n.kind, n.items = fixtures.Embedded, []*node{null()}
		default:
			n.become(object(map[string]*node{}))
		}
	}
	if len(n.step(step)) == 0 {
		m.grow(n, from, step)
	}
	var found []*node
	for _, below := range n.step(step) {
		found = append(found, m.reach(below, from.Then(step), p[1:])...)
	}
	return found
}

// grow gives a list or an object something at a step where it has nothing.
func (m *maker) grow(n *node, at fixtures.Path, step fixtures.Step) {
	fresh := func() *node { return m.fromShape(n.shape.Step(step), at.Then(step), 1) }
	switch {
	case n.kind == fixtures.Array && step.Into == fixtures.IntoItems:
		for range length(at) {
			n.items = append(n.items, fresh())
		}
	case n.kind == fixtures.Object && step.Into == fixtures.IntoEntries:
		for _, key := range m.keys(at) {
			n.members[key] = fresh()
		}
	case n.kind == fixtures.Object && step.Into == fixtures.IntoField:
		n.members[step.Name] = fresh()
	}
}

// kindFor is how a type appears where no shape says otherwise.
var kindFor = map[contracts.TypeKind]fixtures.Kind{
	contracts.TypeID:       fixtures.Digits,
	contracts.TypeInt:      fixtures.Integer,
	contracts.TypeNumber:   fixtures.Number,
	contracts.TypeDecimal:  fixtures.Decimal,
	contracts.TypeString:   fixtures.String,
	contracts.TypeEnum:     fixtures.String,
	contracts.TypeUUID:     fixtures.UUID,
	contracts.TypeDate:     fixtures.Date,
	contracts.TypeDateTime: fixtures.DateTime,
	contracts.TypeURL:      fixtures.URL,
	contracts.TypeBool:     fixtures.Boolean,
}

// supply makes a payload hold a field of a declared result.
func (m *maker) supply(payload *node, u *contracts.Use) {
	if u.Unbound || u.Type.Kind == contracts.TypeObject && len(u.Steps) == 0 {
		return // an object that only groups fields has no place of its own
	}
	for _, n := range m.reach(payload, nil, u.Source) {
		kind, scalar := kindFor[u.Type.Kind]
		switch {
		case u.Type.Kind == contracts.TypeID && n.kind == fixtures.Null:
			n.kind, n.text = kind, m.id()
		case scalar && n.kind == fixtures.Null:
			n.kind, n.text = kind, m.scalar(kind, u.Field)
		case n.kind != fixtures.Null:
		case u.Type.Kind == contracts.TypeList:
			n.kind = fixtures.Array
		case u.Type.Kind != contracts.TypeRaw:
			n.become(object(map[string]*node{}))
		}
		if n.use == nil || n.use.Kind != contracts.TypeEnum || u.Type.Kind == contracts.TypeEnum {
			n.use = u.Type
		}
		if u.Type.Kind == contracts.TypeEnum && !slices.Contains(u.Type.Members, n.text) {
			m.choose(n, u.Type.Members)
		}
	}
}

// choose gives n one of the values that it can have, if any.
func (m *maker) choose(n *node, values []string) {
	if values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !n.meets(v) }); len(values) > 0 {
		n.text = m.pick(values...)
	}
}
