package openapi

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Limits on one argument. What lies deeper is passed through as raw JSON.
const (
	maxArgFields = 1000
	maxArgDepth  = 12
	maxMembers   = 100 // of an enum; a longer one is a string
)

// A typeMaker turns a schema into the type of an argument.
type typeMaker struct {
	*resolver
	left  int // fields
	start int // the resolver's work when it began
	above []*record
}

// argType returns a type that is cut off at a depth which stays within the limits.
func (r *resolver) argType(t *term) (*contracts.Type, error) {
	for depth := maxArgDepth; ; depth = depth * 3 / 4 {
		m := &typeMaker{resolver: r, left: maxArgFields, start: r.work}
		if made, err := m.value(t, depth); err != nil || m.left >= 0 || depth == 1 {
			return made, err
		}
	}
}

var scalarTypes = map[fixtures.Kind]contracts.TypeKind{
	fixtures.Boolean: contracts.TypeBool, fixtures.Integer: contracts.TypeInt, fixtures.Number: contracts.TypeNumber,
	fixtures.String: contracts.TypeString, fixtures.Decimal: contracts.TypeDecimal, fixtures.UUID: contracts.TypeUUID,
	fixtures.Date: contracts.TypeDate, fixtures.DateTime: contracts.TypeDateTime, fixtures.File: contracts.TypeString,
}

func (m *typeMaker) value(from *term, depth int) (*contracts.Type, error) {
	o, err := m.outline(from)
	if err != nil {
		return nil, err
	}
	if m.left--; m.work-m.start > maxValueWork {
		m.left = -1
	}
	t := &contracts.Type{Kind: contracts.TypeRaw, Optional: o.nullable || o.readOnly || o.is(fixtures.Null)}
	switch kind, single := o.only(); {
	case !single:
	case kind == fixtures.String && len(o.members) > 0 && len(o.members) <= maxMembers && !slices.ContainsFunc(o.members, unlistable):
		t.Kind, t.Members = contracts.TypeEnum, o.members
	case scalarTypes[kind] != "":
		t.Kind = scalarTypes[kind]
	case depth == 0 || m.left < 0:
	case kind == fixtures.Array:
		t.Kind = contracts.TypeList
		t.Elem, err = m.element(o.items, depth)
	case o.object != nil && !slices.Contains(m.above, o.object):
		m.above = append(m.above, o.object)
		err = m.object(t, o.object, depth)
		m.above = m.above[:len(m.above)-1]
	}
	return t, err
}

func (m *typeMaker) element(from *term, depth int) (*contracts.Type, error) {
	t, err := m.value(from, depth-1)
	if err == nil && t.Optional && !t.IsScalar() { // which a contract has no way to write
		t = &contracts.Type{Kind: contracts.TypeRaw}
	}
	return t, err
}

func (m *typeMaker) object(t *contracts.Type, rec *record, depth int) (err error) {
	switch names := rec.names(); {
	case len(rec.fields) == 0 && rec.entries != nil:
		t.Kind = contracts.TypeMap
		t.Elem, err = m.element(rec.entries, depth)
	case len(rec.fields) > 0 && rec.entries == nil && !slices.ContainsFunc(names, unnameable):
		t.Kind = contracts.TypeObject
		for _, name := range names {
			field, err := m.value(rec.field(name), depth-1)
			if err != nil {
				return err
			}
			field.Optional = field.Optional || !rec.required[name]
			t.Fields = append(t.Fields, contracts.Field{Name: name, Type: field})
		}
	}
	return err
}

// unlistable reports whether text cannot stand in enum(a|b), or is not fit to print.
func unlistable(text string) bool {
	return text == "" || strings.Contains(text, "|") || shown(text) != text
}

// unnameable reports whether a name cannot stand in a type, or in a Go struct's tag.
func unnameable(name string) bool {
	return name == "" || name == "*" || name == "-" || strings.HasSuffix(name, "?") || strings.ContainsAny(name, ",\\'\"`") || shown(name) != name
}
