package upstream

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
)

// Decode fills in what target points to, which is made of the types that
// generated code uses. Unlike a JSON library it leaves nothing silently zero: it
// fills in all that it can, and fails if a field that is not an [Optional] is
// absent, null or of another type. Its error holds no value.
func (a *Answer) Decode(target any) error {
	if response, ok := target.(*Response); ok {
		*response = a.Response
		return nil
	}
	d := decoder{unbound: a.unbound}
	d.value(reflect.ValueOf(target).Elem(), a.Result)
	return d.err
}

type decoder struct {
	unbound []string
	at      fixtures.Path
	err     error            // the first fault
	members []jsontext.Value // a stack: one for each field of the structs being filled in
}

func (d *decoder) fault(problem string) {
	if d.err == nil {
		d.err = errors.New(d.at.String() + " " + problem)
	}
}

func (d *decoder) below(step fixtures.Step, target reflect.Value, v jsontext.Value) {
	d.at = append(d.at, step)
	d.value(target, v)
	d.at = d.at[:len(d.at)-1]
}

func (d *decoder) value(target reflect.Value, v jsontext.Value) {
	missing := len(v) == 0 || v.Kind() == 'n'
	if target.Type() == reflect.TypeFor[Raw]() {
		if target.SetBytes(slices.Clone(v)); len(v) == 0 {
			d.fault("is absent")
		}
		return
	}
	if o, ok := asOptional(target); ok {
		switch {
		case !missing:
			d.value(reflect.ValueOf(o.set(present)).Elem(), v)
		case len(d.unbound) > 0 && slices.Contains(d.unbound, d.at.String()):
			o.set(unbound)
		}
		return
	}
	if missing {
		d.fault("is absent or null")
	} else if !d.present(target, v) {
		d.fault(fmt.Sprintf("cannot be read as %s", target.Type()))
	}
}

// asOptional rules out most types before it takes an address, which is slow.
func asOptional(target reflect.Value) (optional, bool) {
	if target.Kind() != reflect.Struct || target.Type() == reflect.TypeFor[Decimal]() {
		return nil, false
	}
	o, ok := target.Addr().Interface().(optional)
	return o, ok
}

// present decodes a value that is there, and reports whether it fits.
func (d *decoder) present(target reflect.Value, v jsontext.Value) bool {
	kind := v.Kind()
	scalar := kind == '"' || kind == '0'
	switch t := target.Type(); {
	case t == reflect.TypeFor[Decimal]():
		var err error
		*target.Addr().Interface().(*Decimal), err = ParseDecimal(fixtures.Text(v))
		return err == nil
	case t.Kind() == reflect.String && scalar:
		target.SetString(fixtures.Text(v))
	case t.Kind() == reflect.Int64 && scalar:
		n, err := strconv.ParseInt(fixtures.Text(v), 10, 64)
		if err != nil {
			return false
		}
		target.SetInt(n)
	case t.Kind() == reflect.Bool && (kind == 't' || kind == 'f'):
		target.SetBool(kind == 't')
	case t.Kind() == reflect.Pointer:
		target.Set(reflect.New(t.Elem()))
		return d.present(target.Elem(), v)
	case t.Kind() == reflect.Slice && kind == '[':
		target.SetZero()
		for _, item := range fixtures.Members(v) {
			target.Grow(1)
			target.SetLen(target.Len() + 1)
			d.below(fixtures.Step{Into: fixtures.IntoItems}, target.Index(target.Len()-1), item)
		}
		if target.IsNil() {
			target.Set(reflect.MakeSlice(t, 0, 0))
		}
	case t.Kind() == reflect.Map && kind == '{':
		target.Set(reflect.MakeMap(t))
		for key, member := range fixtures.Members(v) {
			elem := reflect.New(t.Elem()).Elem()
			d.below(fixtures.Step{Into: fixtures.IntoEntries}, elem, member)
			target.SetMapIndex(reflect.ValueOf(key).Convert(t.Key()), elem)
		}
	case t.Kind() == reflect.Struct && kind == '{':
		d.fields(target, v)
	default:
		return false
	}
	return true
}

// fields fills in a struct, in the order of its fields. Of repeated names the last counts.
func (d *decoder) fields(target reflect.Value, object jsontext.Value) {
	names, base := fieldNames(target.Type()), len(d.members)
	d.members = append(d.members, make([]jsontext.Value, len(names))...)
	for name, member := range fixtures.Members(object) {
		for i := range names {
			if names[i] == name {
				d.members[base+i] = member
			}
		}
	}
	for i, name := range names {
		if name != "" && name != "-" {
			d.below(fixtures.Step{Name: name}, target.Field(i), d.members[base+i])
		}
	}
	d.members = d.members[:base]
}

var namesByType sync.Map // of reflect.Type to []string

// fieldNames returns the JSON name of each field of a struct.
func fieldNames(t reflect.Type) []string {
	if names, ok := namesByType.Load(t); ok {
		return names.([]string)
	}
	names := make([]string, t.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(t.Field(i).Tag.Get("json"), ",")
	}
	namesByType.Store(t, names)
	return names
}
