package upstream

import (
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// decodeDirectly fills in what target points to, as projecting a payload and decoding
// that would, without writing the result out between the two. It takes only the usual
// case. At any fault, repeated name, map, or type that is not the contract's own, it
// leaves the target zero and reports false, and the long way has to judge the answer.
func (a *Answer) decodeDirectly(pr *projection, payload jsontext.Value, target any) bool {
	if _, ok := target.(*Response); ok {
		return false
	}
	d := directDecoder{decoder: newDecoder(a, payload)}
	v := reflect.ValueOf(target).Elem()
	if !d.below(pr.root, planOf(v.Type()), v) {
		v.SetZero()
		return false
	}
	return true
}

// A directDecoder follows a projection through an answer, and has its decoder read
// each plain value. Each of its methods moves past one value, or gives up and reports false.
type directDecoder struct{ decoder decoder }

// below reads a field from a value at which the rest of its steps start.
func (d *directDecoder) below(f *resultField, p *plan, target reflect.Value) bool {
	if len(f.rest) == 0 {
		return d.value(f, p, target)
	}
	return d.valueOf(f.rest.First(d.decoder.walk.Value()), f, p, target)
}

// valueOf reads a field from v, which the walk has passed.
func (d *directDecoder) valueOf(v jsontext.Value, f *resultField, p *plan, target reflect.Value) bool {
	outer := d.decoder.walk
	d.decoder.walk = fixtures.WalkOver(v)
	ok := d.value(f, p, target)
	d.decoder.walk = outer
	return ok
}

func (d *directDecoder) value(f *resultField, p *plan, target reflect.Value) bool {
	t, w := f.use.Type, &d.decoder.walk
	switch kind := w.Kind(); {
	case kind == 0, f.use.Unbound, kind == 'n' && t.Kind != contracts.TypeRaw:
		w.Value()
		return d.decoder.absent(p, target) == nil
	case t.Label && kind == '{':
		return d.valueOf(contracts.Argument(w.Value(), contracts.LabelName), f, p, target)
	case f.elem == nil && t.Kind != contracts.TypeObject:
		return d.decoder.value(p, target) == nil
	case p.form == formOptional:
		return d.value(f, p.elem, setPresent(target))
	case p.form == formStruct && t.Kind == contracts.TypeObject:
		return d.fields(&f.record, p, target)
	case p.form == formList && t.Kind == contracts.TypeList && kind == '[':
		return d.items(f.elem, p, target)
	}
	return false
}

func (d *directDecoder) items(elem *resultField, p *plan, target reflect.Value) bool {
	d.decoder.enterList(p, target)
	for d.decoder.walk.More() {
		if !d.below(elem, p.elem, appendItem(target)) {
			return false
		}
	}
	d.decoder.leave()
	return true
}

// fields fills in a struct that has a record's fields, in their order.
func (d *directDecoder) fields(r *record, p *plan, target reflect.Value) bool {
	if len(p.fields) != r.size {
		return false
	}
	base := len(d.decoder.seen)
	d.decoder.seen = append(d.decoder.seen, make([]bool, r.size)...)
	d.decoder.at = append(d.decoder.at, fixtures.Step{})
	if !d.gather(&r.source, p, target, base) {
		return false
	}
	for i, seen := range d.decoder.seen[base:] {
		if f := &p.fields[i]; !seen && d.decoder.absent(d.at(f), target.Field(f.index)) != nil {
			return false
		}
	}
	d.decoder.seen = d.decoder.seen[:base]
	d.decoder.leave()
	return true
}

// gather fills in the fields that are read from a source or below it.
func (d *directDecoder) gather(s *source, p *plan, target reflect.Value, base int) bool {
	w := &d.decoder.walk
	start := *w
	for i, f := range s.fields {
		if i > 0 {
			*w = start
		}
		own := &p.fields[f.position]
		if own.name != f.key || d.decoder.seen[base+f.position] {
			return false
		}
		d.decoder.seen[base+f.position] = true
		if !d.below(f, d.at(own), target.Field(own.index)) {
			return false
		}
	}
	if len(s.fields) > 0 && len(s.members) == 0 {
		return true
	}
	for _, position := range s.deeper {
		if d.decoder.seen[base+position] {
			return false
		}
	}
	*w = start
	if w.Kind() != '{' {
		w.Value()
		return true
	}
	w.Enter()
	members := s.names.members()
	for i := members.next(w); i >= 0; i = members.next(w) {
		if !d.gather(s.members[i], p, target, base) {
			return false
		}
	}
	return true
}

// at notes that the decoder is at a field of the innermost struct, and returns its plan.
func (d *directDecoder) at(f *fieldPlan) *plan {
	d.decoder.at[len(d.decoder.at)-1].Name = f.name
	return f.plan
}
