package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A writer writes a schema as JSON Schema. A server starts by writing some
// hundred, so all the parts of one go straight into one buffer.
type writer struct{ out []byte }

func (w *writer) schema(s *Schema) {
	w.out = append(w.out, '{')
	types := s.types()
	if len(types) == 1 {
		w.text("type", types[0])
	} else {
		w.list("type", types, true)
	}
	if s.Kind == Raw && slices.Contains(types, "array") {
		w.nested("items", cmp.Or(s.Elem, anyItem))
	}
	w.text("description", s.description())
	switch {
	case len(s.Enum) > 0:
		w.list("enum", s.Enum, s.Kind != Integer)
	case s.Kind == String:
		w.size(s, "Length")
	case s.Kind == ID:
		w.literal("maxLength", s.Max)
	case s.Kind == Integer:
		w.literal("minimum", s.Min)
		w.literal("maximum", s.Max)
	case s.Kind == Decimal:
		w.literal("maxLength", strconv.Itoa(maxDecimalLength))
	case s.Kind == List:
		w.nested("items", s.Elem)
		w.size(s, "Items")
	case s.Kind == Map:
		w.nested("additionalProperties", s.Elem)
		w.size(s, "Properties")
	case s.Kind == Object:
		w.fields(s)
	}
	w.text("format", s.Format)
	w.text("pattern", s.Pattern)
	w.literal("default", string(s.Default))
	w.out = append(w.out, '}')
}

func (w *writer) fields(s *Schema) {
	var required []string
	w.name("properties")
	w.out = append(w.out, '{')
	for _, f := range s.Fields {
		w.nested(f.Name, f.Schema)
		if f.Required {
			required = append(required, f.Name)
		}
	}
	w.out = append(w.out, '}')
	if len(required) > 0 {
		w.list("required", required, true)
	}
	w.literal("additionalProperties", strconv.FormatBool(s.Open))
}

func (w *writer) size(s *Schema, unit string) {
	if s.Min != "0" {
		w.literal("min"+unit, s.Min)
	}
	w.literal("max"+unit, s.Max)
}

// name starts a member of the object that is open.
func (w *writer) name(name string) {
	if w.out[len(w.out)-1] != '{' {
		w.out = append(w.out, ',')
	}
	w.quote(name)
	w.out = append(w.out, ':')
}

func (w *writer) quote(text string) {
	w.out, _ = jsontext.AppendQuote(w.out, text) // bad UTF-8 is replaced
}

func (w *writer) nested(name string, s *Schema) {
	w.name(name)
	w.schema(s)
}

// text writes a member whose value is a string, unless that is empty.
func (w *writer) text(name, value string) {
	if value != "" {
		w.name(name)
		w.quote(value)
	}
}

// literal is text for a value that is JSON already.
func (w *writer) literal(name, value string) {
	if value != "" {
		w.name(name)
		w.out = append(w.out, value...)
	}
}

func (w *writer) list(name string, items []string, quoted bool) {
	w.name(name)
	w.out = append(w.out, '[')
	for i, item := range items {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if quoted {
			w.quote(item)
		} else {
			w.out = append(w.out, item...)
		}
	}
	w.out = append(w.out, ']')
}
