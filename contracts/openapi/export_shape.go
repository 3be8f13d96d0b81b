package openapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

const decimalPattern = `^-?[0-9]+(\.[0-9]+)?$`

// A shapeWriter turns one shape into a schema.
type shapeWriter struct {
	*exporter
	name string
	// repeated holds the objects that contain themselves, with the reference to
	// each one that has been written.
	repeated map[*fixtures.Shape]string
	// instead holds the schemas that replace those of some places.
	instead map[*fixtures.Shape]*schema
}

func (x *exporter) shape(s *fixtures.Shape, name string, instead map[*fixtures.Shape]*schema) *schema {
	w := shapeWriter{x, name, map[*fixtures.Shape]string{}, instead}
	for _, place := range s.All() {
		if place.Object() != place {
			w.repeated[place.Object()] = ""
		}
	}
	return w.value(s)
}

func (w shapeWriter) value(s *fixtures.Shape) *schema {
	if given := w.instead[s]; given != nil {
		return given
	}
	out := &schema{}
	var object *schema
	for _, t := range s.Types() {
		switch _, repeats := w.repeated[s.Object()]; {
		case t == fixtures.Object && repeats:
			object = &schema{Ref: w.reference(s.Object())}
		case t == fixtures.Object:
			w.object(out, s)
			if s.Count(fixtures.Object) == s.Present() {
				out.AnyOf = casesOf(s)
			}
		case t == fixtures.Array:
			out.Type, out.Items = append(out.Type, "array"), w.value(s.Step(fixtures.Step{Into: fixtures.IntoItems}))
		case t == fixtures.Number && s.Count(fixtures.Number) == 0:
			out.Type = append(out.Type, "integer")
		case t == fixtures.String:
			w.text(out, s)
		case t == fixtures.File:
			out.ContentMediaType = mediaBytes
		default:
			out.Type = append(out.Type, t.String())
		}
	}
	// What is known only as null may be anything.
	if s.Count(fixtures.Null) > 0 && (out.Type != nil || object != nil) {
		out.Type = append(out.Type, "null")
	}
	switch {
	case object != nil && out.Type == nil:
		out = object
	case object != nil:
		out = &schema{AnyOf: []*schema{object, out}}
	}
	out.Seen = countsOf(s)
	return out
}

func (w shapeWriter) reference(s *fixtures.Shape) string {
	if w.repeated[s] == "" {
		object := &schema{}
		w.repeated[s] = w.component(w.name+"_node", object).Ref
		w.object(object, s)
	}
	return w.repeated[s]
}

func (w shapeWriter) object(out *schema, s *fixtures.Shape) {
	out.Type, out.Properties = append(out.Type, "object"), map[string]*schema{}
	for _, name := range s.Names() {
		if out.Properties[name] = w.value(s.Field(name)); s.Field(name).Absent() == 0 {
			out.Required = append(out.Required, name)
		}
	}
	if entries := s.Step(fixtures.Step{Into: fixtures.IntoEntries}); entries != nil {
		out.AdditionalProperties = w.value(entries)
	}
}

// casesOf returns an alternative for each case of a value that is always an
// object: its tag, and the fields that it always has.
func casesOf(s *fixtures.Shape) []*schema {
	tags := s.Tags()
	unsure := func(tag fixtures.Tag) bool { return !tag.Sure() }
	if len(tags) < 2 || slices.ContainsFunc(tags, unsure) {
		return nil
	}
	var cases []*schema
	for _, tag := range tags {
		one := &schema{Properties: map[string]*schema{tag.Field: {Const: contracts.Quote(tag.Value)}}}
		shape := s.Case(tag)
		for _, name := range shape.Names() {
			if shape.Field(name).Absent() == 0 {
				one.Required = append(one.Required, name)
			}
		}
		cases = append(cases, one)
	}
	return cases
}

func (w shapeWriter) text(out *schema, s *fixtures.Shape) {
	out.Type = append(out.Type, "string")
	format := s.StringFormat()
	if s.Count(fixtures.Blank) > 0 {
		format = fixtures.String // which an empty string meets
	}
	switch out.Format = formatNames[format]; format {
	case fixtures.Decimal:
		out.Pattern = decimalPattern
	case fixtures.URL:
		out.Format = "uri"
	case fixtures.Embedded:
		out.ContentMediaType = mediaJSON
	}
	if inner := s.Step(fixtures.Step{Into: fixtures.IntoJSON}); inner != nil {
		out.ContentSchema = w.value(inner)
	}
}

// countsOf returns a place's line in a shape, without what it repeats.
func countsOf(s *fixtures.Shape) string {
	var parts []string
	for k := range s.Kinds() {
		parts = append(parts, fmt.Sprint(k, " ", s.Count(k)))
	}
	if s.Absent() > 0 {
		parts = append(parts, fmt.Sprint("absent ", s.Absent()))
	}
	return strings.Join(parts, ", ")
}
