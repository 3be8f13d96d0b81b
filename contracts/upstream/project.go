package upstream

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// project returns the declared result of an answer, under the result's own names. A
// value that a finding calls changed is left out, since it may no longer mean what it did.
func (pr *projection) project(payload jsontext.Value, findings contracts.Findings) jsontext.Value {
	p := projector{out: make([]byte, 0, len(payload)/2)}
	for _, f := range findings {
		if f.Rule.Spoils() {
			p.changed = append(p.changed, f.Field)
		}
	}
	if payload == nil && pr.root.use.Type.Kind == contracts.TypeObject {
		payload = jsontext.Value("{}")
	}
	w := fixtures.WalkOver(payload)
	if !p.below(pr.root, &w) {
		return nil
	}
	return p.out
}

// unboundBut returns the paths of the fields that nobody has taught, less those
// that the account is known to lack.
func (pr *projection) unboundBut(lacks []string) []string {
	return slices.DeleteFunc(slices.Clone(pr.unbound), func(field string) bool { return slices.Contains(lacks, field) })
}

// A projector writes a result as it reads an answer. Each of its methods that
// takes a walk moves that past one value.
type projector struct {
	changed []string
	out     []byte
	written []span // a stack: one for each field of the records being written
}

// A span is where a field lies in the output, with its name and a comma. It is empty if the field has no value.
type span struct{ start, end int }

func (s span) isEmpty() bool { return s.start == s.end }

// value writes what lies at a field's source, and reports whether the field has a value.
func (p *projector) value(f *resultField, w *fixtures.Walk) bool {
	t := f.use.Type
	switch kind := w.Kind(); {
	case kind == 0, p.omits(f.use), kind == 'n' && t.Kind != contracts.TypeRaw:
		w.Value()
		return false
	case t.Kind == contracts.TypeObject:
		p.out = append(p.out, '{')
		p.fields(&f.record, w)
		p.trimComma()
		p.out = append(p.out, '}')
	case t.Label && kind == '{':
		name := fixtures.WalkOver(contracts.Argument(w.Value(), contracts.LabelName))
		return p.value(f, &name)
	case f.elem == nil:
		p.out = append(p.out, w.Value()...)
	default:
		p.elements(f.elem, w)
	}
	return true
}

// below is value for a walk that has still to take the rest of the field's steps.
func (p *projector) below(f *resultField, w *fixtures.Walk) bool {
	if len(f.rest) == 0 {
		return p.value(f, w)
	}
	inner := fixtures.WalkOver(f.rest.First(w.Value()))
	return p.value(f, &inner)
}

func (p *projector) omits(u *contracts.Use) bool {
	return u.Unbound || len(p.changed) > 0 && slices.Contains(p.changed, u.Source.String())
}

// elements writes a list or a map.
func (p *projector) elements(elem *resultField, w *fixtures.Walk) {
	named, brackets := w.Kind() == '{', "[]"
	if named {
		brackets = "{}"
	} else if w.Kind() != '[' {
		w.Value()
		p.out = append(p.out, brackets...)
		return
	}
	p.out = append(p.out, brackets[0])
	for w.Enter(); w.More(); p.out = append(p.out, ',') {
		if named {
			p.out = appendName(p.out, w.Text())
		}
		if !p.below(elem, w) {
			p.out = append(p.out, "null"...)
		}
	}
	p.trimComma()
	p.out = append(p.out, brackets[1])
}

// fields writes the fields of a record. They are written as their sources come, and
// then put in the result's order.
func (p *projector) fields(r *record, w *fixtures.Walk) {
	base, start := len(p.written), len(p.out)
	p.written = append(p.written, make([]span, r.size)...)
	p.gather(&r.source, w, base)
	// Those that came in their turn stay where they are.
	late := p.written[base:]
	for len(late) > 0 && (late[0].isEmpty() || late[0].start == start) {
		start += late[0].end - late[0].start
		late = late[1:]
	}
	gathered := len(p.out)
	for _, field := range late {
		p.out = append(p.out, p.out[field.start:field.end]...)
	}
	p.out = append(p.out[:start], p.out[gathered:]...)
	p.written = p.written[:base]
}

// gather writes the fields that are read from a source or below it, and notes their
// spans in p.written from base on.
func (p *projector) gather(s *source, w *fixtures.Walk, base int) {
	if len(s.fields) == 1 && len(s.members) == 0 {
		p.field(s.fields[0], w, base)
		return
	}
	for _, f := range s.fields {
		again := *w
		p.field(f, &again, base)
	}
	for _, position := range s.deeper {
		p.written[base+position] = span{} // of repeated names the last counts
	}
	if w.Kind() != '{' {
		w.Value()
		return
	}
	w.Enter()
	members := s.names.members()
	for i := members.next(w); i >= 0; i = members.next(w) {
		p.gather(s.members[i], w, base)
	}
}

func (p *projector) field(f *resultField, w *fixtures.Walk, base int) {
	start := len(p.out)
	p.out = append(p.out, f.name...)
	if p.below(f, w) {
		p.out = append(p.out, ',')
	} else {
		p.out = p.out[:start]
	}
	p.written[base+f.position] = span{start: start, end: len(p.out)}
}

// trimComma removes the comma after the last member.
func (p *projector) trimComma() { p.out = bytes.TrimSuffix(p.out, []byte(",")) }

func appendName(out []byte, name string) []byte {
	out, _ = jsontext.AppendQuote(out, name) // bad UTF-8 is replaced
	return append(out, ':')
}
