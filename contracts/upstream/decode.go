package upstream

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
)

// Decode fills in what target points to, which is made of the types that
// generated code uses. Unlike a JSON library it leaves nothing silently zero: it
// fills in all that it can, and fails if a field that is not an [Optional] is
// absent, null or of another type. The exceptions are what the check found to be no
// drift, such as null for an empty list or the fields of an object with a new tag.
// Its error holds no value.
func (a *Answer) Decode(target any) error {
	if response, ok := target.(*Response); ok {
		*response = a.Response
		return nil
	}
	d := decoder{unbound: a.unbound, excused: a.excused, walk: fixtures.WalkOver(a.Result)}
	v := reflect.ValueOf(target).Elem()
	return d.value(planOf(v.Type()), v)
}

// A decoder reads an answer once. Each of its methods moves past one value, fills
// in all that it can, and returns the first fault.
type decoder struct {
	walk    fixtures.Walk
	unbound []string
	excused []string
	at      fixtures.Path
	members []member // a stack: one for each field of the structs being filled in
}

// A member is what has come of one field of a struct.
type member struct {
	seen  bool
	fault error
}

func (d *decoder) fault(problem string) error {
	for i := 0; len(d.excused) > 0 && i <= len(d.at); i++ {
		if slices.Contains(d.excused, d.at[:i].String()) {
			return nil
		}
	}
	return errors.New(d.at.String() + " " + problem)
}

func (d *decoder) below(step fixtures.Step, p *plan, target reflect.Value) error {
	d.at = append(d.at, step)
	err := d.value(p, target)
	d.at = d.at[:len(d.at)-1]
	return err
}

func (d *decoder) value(p *plan, target reflect.Value) error {
	switch kind := d.walk.Kind(); {
	case kind == 0:
		return d.absent(p, target)
	case p.form == formRaw:
		target.SetBytes(slices.Clone(d.walk.Value()))
		return nil
	case kind == 'n':
		d.walk.Value()
		return d.absent(p, target)
	case p.form == formOptional:
		return d.value(p.elem, reflect.ValueOf(target.Addr().Interface().(optional).set(present)).Elem())
	default:
		return d.present(p, target, kind)
	}
}

// absent judges a value that is missing or null. It reads nothing.
func (d *decoder) absent(p *plan, target reflect.Value) error {
	switch {
	case p.form == formRaw:
		target.SetZero()
		return d.fault("is absent")
	case p.form != formOptional:
		return d.fault("is absent or null")
	case len(d.unbound) > 0 && slices.Contains(d.unbound, d.at.String()):
		target.Addr().Interface().(optional).set(unbound)
	}
	return nil
}

func (d *decoder) present(p *plan, target reflect.Value, kind jsontext.Kind) error {
	switch scalar := kind == '"' || kind == '0'; {
	case p.form == formString && scalar:
		target.SetString(d.walk.Text())
		return nil
	case p.form == formDecimal && scalar:
		number, err := ParseDecimal(d.walk.Text())
		if *target.Addr().Interface().(*Decimal) = number; err == nil {
			return nil
		}
	case p.form == formInt && scalar:
		if n, err := strconv.ParseInt(d.walk.Text(), 10, 64); err == nil {
			target.SetInt(n)
			return nil
		}
	case p.form == formBool && (kind == 't' || kind == 'f'):
		d.walk.Value()
		target.SetBool(kind == 't')
		return nil
	case p.form == formPointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.present(p.elem, target.Elem(), kind)
	case p.form == formList && kind == '[':
		return d.items(p.elem, target)
	case p.form == formMap && kind == '{':
		return d.entries(p.elem, target)
	case p.form == formStruct && kind == '{':
		return d.fields(p, target)
	default:
		d.walk.Value()
	}
	return d.fault(fmt.Sprintf("cannot be read as %s", target.Type()))
}

func (d *decoder) items(elem *plan, target reflect.Value) (first error) {
	target.SetZero()
	for d.walk.Enter(); d.walk.More(); {
		n := target.Len()
		target.Grow(1)
		target.SetLen(n + 1)
		if err := d.below(fixtures.Step{Into: fixtures.IntoItems}, elem, target.Index(n)); first == nil {
			first = err
		}
	}
	if target.IsNil() {
		target.Set(reflect.MakeSlice(target.Type(), 0, 0))
	}
	return first
}

func (d *decoder) entries(elem *plan, target reflect.Value) (first error) {
	t := target.Type()
	target.Set(reflect.MakeMap(t))
	for d.walk.Enter(); d.walk.More(); {
		key, entry := reflect.ValueOf(d.walk.Text()).Convert(t.Key()), reflect.New(t.Elem()).Elem()
		if err := d.below(fixtures.Step{Into: fixtures.IntoEntries}, elem, entry); first == nil {
			first = err
		}
		target.SetMapIndex(key, entry)
	}
	return first
}

// fields fills in a struct, whose first fault is that of its first field to have
// one. Of repeated names the last counts.
func (d *decoder) fields(p *plan, target reflect.Value) (first error) {
	base := len(d.members)
	d.members = append(d.members, make([]member, len(p.fields))...)
	for d.walk.Enter(); d.walk.More(); {
		i := p.find(d.walk.Name())
		if i < 0 {
			d.walk.Value()
			continue
		}
		f := &p.fields[i]
		if d.members[base+i].seen {
			target.Field(f.index).SetZero()
		}
		err := d.below(fixtures.Step{Name: f.name}, f.plan, target.Field(f.index))
		d.members[base+i] = member{true, err}
	}
	for i, f := range p.fields {
		m := d.members[base+i]
		if !m.seen {
			d.at = append(d.at, fixtures.Step{Name: f.name})
			m.fault = d.absent(f.plan, target.Field(f.index))
			d.at = d.at[:len(d.at)-1]
		}
		if first == nil {
			first = m.fault
		}
	}
	d.members = d.members[:base]
	return first
}
