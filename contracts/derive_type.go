package contracts

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// ResultType returns the type that an operation's answers are decoded into: the
// declared result or, without one, a type derived from the accepted shape. It
// is nil if a success answer holds no JSON.
func (c *Contract) ResultType() *Type {
	switch v := c.Active(); {
	case c.Result != nil:
		return c.Result
	case v.Returns == ReturnsJSON:
		return (&deriver{objects: map[*fixtures.Shape]*Type{}}).value(v.Answer, "")
	}
	return nil
}

// A deriver makes types from shapes. One for arguments has no objects map: its
// types are written into contracts, which cannot say "the same as above".
type deriver struct {
	objects map[*fixtures.Shape]*Type
}

func (d *deriver) value(s *fixtures.Shape, name string) *Type {
	t := &Type{Kind: TypeRaw, Optional: s.Absent()+s.Count(fixtures.Null) > 0}
	types := s.Types()
	if len(types) != 1 {
		return t
	}
	switch types[0] {
	case fixtures.Boolean:
		t.Kind = TypeBool
	case fixtures.Number:
		t.Kind = TypeNumber // 1 beside 1.5 is not drift, so few fields may be called whole
		if s.Count(fixtures.Number) == 0 && isWhole(name) {
			t.Kind = TypeInt
		}
	case fixtures.String:
		t.Kind = stringType(s, name)
	case fixtures.Array:
		t.Kind, t.Elem = TypeList, d.element(s.Step(fixtures.Step{Into: fixtures.IntoItems}), name)
	case fixtures.Object:
		d.object(t, s)
	}
	return t
}

func (d *deriver) element(s *fixtures.Shape, name string) *Type {
	t := d.value(s, fixtures.Singular(name))
	if d.objects == nil && t.Optional && !t.IsScalar() {
		return &Type{Kind: TypeRaw}
	}
	return t
}

func (d *deriver) object(t *Type, s *fixtures.Shape) {
	entries := s.Step(fixtures.Step{Into: fixtures.IntoEntries})
	switch {
	case s.Object() != s:
		if t.Same = d.objects[s.Object()]; t.Same != nil {
			t.Kind = TypeObject
		}
	case s.IsMap():
		t.Kind, t.Elem = TypeMap, d.element(entries, "")
	case len(s.Names()) == 0, slices.ContainsFunc(s.Names(), isOddKey), d.objects == nil && entries != nil:
	default:
		t.Kind = TypeObject
		if d.objects != nil {
			d.objects[s] = t
		}
		for _, name := range s.Names() {
			t.Fields = append(t.Fields, Field{name, d.value(s.Field(name), name)})
		}
	}
}

// unwritable reports whether a name cannot stand in a Go struct's tag.
func unwritable(name string) bool { return name == "" || strings.ContainsAny(name, ",\\'\"`") }

// isOddKey reports whether a key suggests that its JSON object is no record.
func isOddKey(name string) bool {
	return unwritable(name) || name == "*" || name == "-" || strings.HasSuffix(name, "?")
}

func stringType(s *fixtures.Shape, name string) TypeKind {
	switch {
	case s.Count(fixtures.Blank) > 0:
	case s.StringFormat() == fixtures.Decimal && !slices.Contains(redact.Words(name), "version"):
		return TypeDecimal
	case s.StringFormat() == fixtures.DateTime:
		return TypeDateTime
	case s.StringFormat() == fixtures.Date:
		return TypeDate
	case redact.IsIDName(name):
		return TypeID
	}
	return TypeString
}

// wholeWords end the names of fields that are whole numbers by nature.
var wholeWords = strings.Fields(`at code count day index limit milliseconds month ms offset page pages
	position status timestamp version year`)

func isWhole(name string) bool {
	words := redact.Words(name)
	return redact.IsIDName(name) || len(words) > 0 && slices.Contains(wholeWords, words[len(words)-1])
}

// fields makes the type of a query or a form, leaving out the names to skip.
func (d *deriver) fields(s *fixtures.Shape, skip func(name string) bool) *Type {
	t := &Type{Kind: TypeObject}
	for _, name := range slices.DeleteFunc(s.Names(), func(name string) bool { return unwritable(name) || skip(name) }) {
		field := s.Field(name)
		ft := &Type{Kind: TypeString}
		switch {
		case field.Count(fixtures.Array) > 0:
			ft = &Type{Kind: TypeList, Elem: ft}
		case field.StringFormat() == fixtures.Embedded && field.Step(fixtures.Step{Into: fixtures.IntoJSON}).Count(fixtures.Array) == 0:
			ft = d.value(field.Step(fixtures.Step{Into: fixtures.IntoJSON}), name)
		}
		ft.Optional = field.Absent() > 0
		t.Fields = append(t.Fields, Field{name, ft})
	}
	return t
}
