package upstream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	repaired := *a
	if !utf8.Valid(a.Result) {
		repaired.Result = bytes.Map(func(r rune) rune { return r }, a.Result)
	}
	return repaired.decode(target)
}

// decode is Decode for a result that is in UTF-8, as the client's own are.
func (a *Answer) decode(target any) error {
	if response, ok := target.(*Response); ok {
		*response = a.Response
		return nil
	}
	d := newDecoder(a, a.Result)
	v := reflect.ValueOf(target).Elem()
	return d.value(planOf(v.Type()), v)
}

func newDecoder(a *Answer, doc jsontext.Value) decoder {
	return decoder{unbound: a.unbound, excused: a.excused, lengths: a.lengths, walk: fixtures.WalkOver(doc), textSize: min(len(doc), maxTextBlock)}
}

// A decoder reads an answer once. Each of its methods moves past one value, fills
// in all that it can, and returns the first fault.
type decoder struct {
	walk    fixtures.Walk
	unbound []string
	excused []string
	lengths listLengths
	at      fixtures.Path
	seen    []bool // a stack: one for each field of the structs being filled in

	texts    strings.Builder // the block that strings are cut from
	textSize int             // of a block
}

// maxTextBlock bounds the memory that one decoded string keeps alive beside its own.
const maxTextBlock = 2 << 10

// text moves past a string or a number, and returns its content. Short ones share an allocation.
func (d *decoder) text() string {
	content := d.walk.Content()
	if len(content) > maxTextBlock/8 {
		return string(content)
	}
	if d.texts.Cap()-d.texts.Len() < len(content) {
		d.texts.Reset()
		d.texts.Grow(d.textSize)
	}
	start := d.texts.Len()
	d.texts.Write(content)
	return d.texts.String()[start:]
}

func (d *decoder) fault(problem string) error {
	for i := 0; len(d.excused) > 0 && i <= len(d.at); i++ {
		if slices.Contains(d.excused, d.at[:i].String()) {
			return nil
		}
	}
	return errors.New(d.at.String() + " " + problem)
}

// enter moves into an object or a list, whose members lie at a step.
func (d *decoder) enter(step fixtures.Step) {
	d.walk.Enter()
	d.at = append(d.at, step)
}

func (d *decoder) leave() { d.at = d.at[:len(d.at)-1] }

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
		return d.value(p.elem, setPresent(target))
	default:
		return d.present(p, target, kind)
	}
}

// setPresent makes an Optional present, and returns its value to fill in.
func setPresent(target reflect.Value) reflect.Value {
	return reflect.ValueOf(target.Addr().Interface().(optional).set(present)).Elem()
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
		target.SetString(d.text())
		return nil
	case p.form == formDecimal && scalar:
		number, err := ParseDecimal(d.text())
		if *target.Addr().Interface().(*Decimal) = number; err == nil {
			return nil
		}
	case p.form == formInt && scalar:
		if n, err := strconv.ParseInt(string(d.walk.Content()), 10, 64); err == nil {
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
		return d.items(p, target)
	case p.form == formMap && kind == '{':
		return d.entries(p.elem, target)
	case p.form == formStruct && kind == '{':
		return d.fields(p, target)
	default:
		d.walk.Value()
	}
	return d.fault(fmt.Sprintf("cannot be read as %s", target.Type()))
}

func (d *decoder) items(p *plan, target reflect.Value) (first error) {
	d.enterList(p, target)
	for d.walk.More() {
		if err := d.value(p.elem, appendItem(target)); first == nil {
			first = err
		}
	}
	d.leave()
	return first
}

// enterList moves into a list, and makes target an empty slice with room for it.
func (d *decoder) enterList(p *plan, target reflect.Value) {
	target.Set(p.empty)
	// The mean says too little of a list that there are many of, and takes too long to find.
	if !slices.ContainsFunc(d.at, fixtures.Step.Repeats) {
		target.Grow(d.lengths.mean(d.at))
	}
	d.enter(fixtures.Step{Into: fixtures.IntoItems})
}

// appendItem adds a zero item to a slice, and returns it.
func appendItem(list reflect.Value) reflect.Value {
	n := list.Len()
	list.Grow(1)
	list.SetLen(n + 1)
	return list.Index(n)
}

func (d *decoder) entries(elem *plan, target reflect.Value) (first error) {
	t := target.Type()
	target.Set(reflect.MakeMap(t))
	d.enter(fixtures.Step{Into: fixtures.IntoEntries})
	for d.walk.More() {
		key, entry := reflect.ValueOf(d.text()).Convert(t.Key()), reflect.New(t.Elem()).Elem()
		if err := d.value(elem, entry); first == nil {
			first = err
		}
		target.SetMapIndex(key, entry)
	}
	d.leave()
	return first
}

// fields fills in a struct, whose first fault is that of its first field to have
// one. Of repeated names the last counts.
func (d *decoder) fields(p *plan, target reflect.Value) error {
	base := len(d.seen)
	d.seen = append(d.seen, make([]bool, len(p.fields))...)
	var faults []error // by field, once there is any
	note := func(i int, err error) {
		if err != nil && faults == nil {
			faults = make([]error, len(p.fields))
		}
		if faults != nil {
			faults[i] = err
		}
	}
	depth := len(d.at)
	d.enter(fixtures.Step{})
	members := p.names.members()
	for i := members.next(&d.walk); i >= 0; i = members.next(&d.walk) {
		f := &p.fields[i]
		field := target.Field(f.index)
		if d.seen[base+i] {
			field.SetZero()
		}
		d.seen[base+i], d.at[depth].Name = true, f.name
		note(i, d.value(f.plan, field))
	}
	for i, seen := range d.seen[base:] {
		if f := &p.fields[i]; !seen {
			d.at[depth].Name = f.name
			note(i, d.absent(f.plan, target.Field(f.index)))
		}
	}
	d.seen = d.seen[:base]
	d.leave()
	return cmp.Or(faults...)
}
