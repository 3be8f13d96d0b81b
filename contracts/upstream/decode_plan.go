package upstream

import (
	"reflect"
	"strings"
	"sync"
)

// A plan says how values of one Go type are decoded. It is worked out once.
type plan struct {
	form   form
	elem   *plan         // of an Optional, a pointer, a slice or a map
	fields []fieldPlan   // of a struct
	names  nameIndex     // of the fields
	empty  reflect.Value // of a slice: one that is not nil
}

type form uint8

const (
	formNone form = iota // no answer fits the type
	formRaw
	formOptional
	formDecimal
	formString
	formInt
	formBool
	formPointer
	formList
	formMap
	formStruct
)

type fieldPlan struct {
	name  string // in JSON
	index int
	plan  *plan
}

var plans sync.Map // of reflect.Type to *plan

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := planner{}.of(t)
	plans.Store(t, p)
	return p
}

// A planner holds the plans that it has begun, since a type may contain itself.
type planner map[reflect.Type]*plan

func (begun planner) of(t reflect.Type) *plan {
	if p := begun[t]; p != nil {
		return p
	}
	p := &plan{}
	begun[t] = p
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Raw]():
		p.form = formRaw
	case t == reflect.TypeFor[Decimal]():
		p.form = formDecimal
	case kind == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[optional]()):
		value := reflect.New(t).Interface().(optional).set(absent)
		p.form, p.elem = formOptional, begun.of(reflect.TypeOf(value).Elem())
	case kind == reflect.String:
		p.form = formString
	case kind == reflect.Int64:
		p.form = formInt
	case kind == reflect.Bool:
		p.form = formBool
	case kind == reflect.Pointer:
		p.form, p.elem = formPointer, begun.of(t.Elem())
	case kind == reflect.Slice:
		p.form, p.elem, p.empty = formList, begun.of(t.Elem()), reflect.MakeSlice(t, 0, 0)
	case kind == reflect.Map:
		p.form, p.elem = formMap, begun.of(t.Elem())
	case kind == reflect.Struct:
		p.form = formStruct
		for i := range t.NumField() {
			if name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); name != "" && name != "-" {
				p.fields = append(p.fields, fieldPlan{name, i, begun.of(t.Field(i).Type)})
				p.names.add(name)
			}
		}
	}
	return p
}
