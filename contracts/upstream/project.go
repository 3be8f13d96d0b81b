package upstream

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// project returns the declared result of an answer, under the result's own names,
// and the paths of the fields that nobody has taught. A value that a finding calls changed is
// left out, since it may no longer mean what it did.
func project(root *contracts.Use, lacks []string, payload jsontext.Value, findings contracts.Findings) (jsontext.Value, []string) {
	p := projector{out: make([]byte, 0, len(payload)/2)}
	for _, f := range findings {
		if f.Rule.Spoils() {
			p.changed = append(p.changed, f.Field)
		}
	}
	var unbound []string
	for _, u := range root.All() {
		if u.Unbound && !slices.Contains(lacks, u.Field.String()) {
			unbound = append(unbound, u.Field.String())
		}
	}
	if payload == nil && root.Type.Kind == contracts.TypeObject {
		payload = jsontext.Value("{}")
	}
	if !p.value(root, root.Steps.First(payload)) {
		return nil, unbound
	}
	return p.out, unbound
}

// A projector writes a result as it reads an answer.
type projector struct {
	changed []string
	out     []byte
	sources []jsontext.Value // a stack: one for each field of the objects being written
}

// value writes what lies at u's source, and reports whether u has a value.
func (p *projector) value(u *contracts.Use, v jsontext.Value) bool {
	switch {
	case len(v) == 0 || p.omits(u), v.Kind() == 'n' && u.Type.Kind != contracts.TypeRaw:
		return false
	case u.Type.Kind == contracts.TypeObject:
		w := fixtures.WalkOver(v)
		p.object(u, &w)
	case u.Type.Label && v.Kind() == '{':
		return p.value(u, contracts.Argument(v, contracts.LabelName))
	case u.Type.Kind == contracts.TypeRaw, u.Type.IsScalar():
		p.out = append(p.out, v...)
	default:
		p.elements(u.Children[0], v)
	}
	return true
}

func (p *projector) omits(u *contracts.Use) bool {
	return u.Unbound || len(p.changed) > 0 && slices.Contains(p.changed, u.Source.String())
}

// elements writes a list or a map.
func (p *projector) elements(elem *contracts.Use, v jsontext.Value) {
	named, brackets := v.Kind() == '{', "[]"
	if named {
		brackets = "{}"
	}
	p.out = append(p.out, brackets[0])
	if named || v.Kind() == '[' {
		inPlace := elem.Type.Kind == contracts.TypeObject && len(elem.Steps) == 1 && !p.omits(elem)
		w := fixtures.WalkOver(v)
		for w.Enter(); w.More(); p.out = append(p.out, ',') {
			if named {
				p.name(w.Text())
			}
			if inPlace && w.Kind() == '{' { // its end need not be found first
				p.object(elem, &w)
			} else if !p.value(elem, elem.Steps[1:].First(w.Value())) {
				p.out = append(p.out, "null"...)
			}
		}
	}
	p.end(brackets[1])
}

// object writes a record. If it is made from an object, w moves past that.
func (p *projector) object(u *contracts.Use, w *fixtures.Walk) {
	base, start := len(p.sources), *w
	p.sources = append(p.sources, make([]jsontext.Value, len(u.Children))...)
	if w.Kind() == '{' {
		for w.Enter(); w.More(); {
			name, member := w.Name(), w.Value()
			for i, child := range u.Children {
				if startsAtField(child) && child.Steps[0].Name == string(name) {
					p.sources[base+i] = member
				}
			}
		}
	}
	p.out = append(p.out, '{')
	for i, child := range u.Children {
		source, steps := p.sources[base+i], child.Steps
		if startsAtField(child) {
			steps = steps[1:]
		} else {
			again := start
			source = again.Value()
		}
		if len(steps) > 0 {
			source = steps.First(source)
		}
		if len(source) == 0 {
			continue
		}
		before := len(p.out)
		p.name(child.Field.Name())
		if p.value(child, source) {
			p.out = append(p.out, ',')
		} else {
			p.out = p.out[:before]
		}
	}
	p.end('}')
	p.sources = p.sources[:base]
}

func startsAtField(u *contracts.Use) bool {
	return len(u.Steps) > 0 && u.Steps[0].Into == fixtures.IntoField
}

func (p *projector) name(name string) {
	p.out, _ = jsontext.AppendQuote(p.out, name) // bad UTF-8 is replaced
	p.out = append(p.out, ':')
}

// end closes an object or a list, in place of the comma after its last member.
func (p *projector) end(bracket byte) {
	p.out = append(bytes.TrimSuffix(p.out, []byte(",")), bracket)
}
