package writeback

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Form is what was recorded of one place in a document. Either type may be nil.
type Form struct {
	// Sent is its type in the write, and Stored its type in the read.
	Sent, Stored *contracts.Type
}

// Field returns the form of an object's member, or of a map's entries.
func (f Form) Field(name string) Form {
	return Form{Sent: memberType(f.Sent, name), Stored: memberType(f.Stored, name)}
}

// Item returns the form of a list's items.
func (f Form) Item() Form { return f.Field("") }

func memberType(t *contracts.Type, name string) *contracts.Type {
	switch {
	case t == nil:
		return nil
	case t.Same != nil:
		return t.Same.Field(name)
	case t.Elem != nil:
		return t.Elem
	}
	return t.Field(name)
}

// Required reports whether the write always sent the value, and the read always held it.
func (f Form) Required() bool {
	return f.Sent != nil && !f.Sent.Optional && f.Stored != nil && !f.Stored.Optional
}

// leftOut reports whether the read always held a field, and the write never sent it.
func (f Form) leftOut(name string) bool {
	field := f.Field(name)
	return f.Sent != nil && f.Sent.Kind == contracts.TypeObject && field.Sent == nil && field.Stored != nil && !field.Stored.Optional
}

// converts reports whether the write sends the value as another type than the read gives.
func (f Form) converts() bool {
	return f.Stored != nil && f.Stored.Kind != contracts.TypeRaw && wireKind(f.Sent) != wireKind(f.Stored)
}

func wireKind(t *contracts.Type) jsontext.Kind {
	switch t.Kind {
	case contracts.TypeObject, contracts.TypeMap:
		return '{'
	case contracts.TypeList:
		return '['
	case contracts.TypeInt, contracts.TypeNumber:
		return '0'
	case contracts.TypeBool:
		return 't'
	case contracts.TypeRaw:
		return 0
	}
	return '"'
}

// A slot is one place of the document that is being written.
type slot struct {
	Form
	at fixtures.Path
	// fresh is its value in the fresh read, and peers the values at the same place
	// in the other items of a list.
	fresh *node
	peers []*node
	// partial is set if the object there need not have all its fields, and mergesDeep
	// if that is so for each object inside it too.
	partial, mergesDeep bool
}

func (s slot) field(name string) slot {
	inner := slot{Form: s.Field(name), at: into(s.at, name), fresh: s.fresh.field(name), mergesDeep: s.mergesDeep}
	inner.partial = s.partial && (s.mergesDeep || inner.sendsSome())
	if inner.fresh != nil {
		return inner
	}
	for _, peer := range s.peers {
		if m := peer.field(name); m != nil {
			inner.peers = append(inner.peers, m)
		}
	}
	return inner
}

// conform checks a value as the contract would, and returns it in the types that the
// write was seen with. Unlike the contract, it takes whatever the fresh read holds,
// and requires nothing that the read lacks.
func (s slot) conform(v *node) (jsontext.Value, error) {
	switch kind := v.kind(); {
	case s.Sent == nil && kind == '"' && s.fresh.kind() == '0': // schemas and results spell some numbers as strings
		return coerce(&contracts.Type{Kind: contracts.TypeNumber}, v.raw, s.at)
	case s.Sent == nil || s.Sent.Kind == contracts.TypeRaw:
		return v.raw, nil
	case kind == '{' && wireKind(s.Sent) == kind:
		return s.conformObject(v)
	case kind == '[' && wireKind(s.Sent) == kind:
		return s.conformList(v)
	case s.fresh != nil && same(v, s.fresh) && (v.isNull() || !s.converts()):
		return v.raw, nil
	case kind == 'n' && (s.fresh != nil || !s.Required()): // it clears the field
		return v.raw, nil
	case kind == '{' && s.Sent.IsScalar() && v.field("id").isScalar(): // the read spells out what the write only names
		v = v.field("id")
	case (kind == 't' || kind == 'f') && s.Sent.Kind == contracts.TypeString:
		return contracts.Quote(v.text()), nil
	}
	value, err := coerce(s.Sent, v.raw, s.at)
	if err != nil && !s.converts() && s.fresh.kind() == v.kind() && wireKind(s.Sent) != v.kind() {
		return v.raw, nil // in this item the field has another type than in those recorded
	}
	return value, err
}

func (s slot) conformObject(v *node) (jsontext.Value, error) {
	out := contracts.NewComposite('{')
	for _, m := range v.members {
		inner := s.field(m.name)
		known := inner.Sent != nil || inner.Stored != nil || inner.fresh != nil || len(inner.peers) > 0
		if !known {
			return nil, &Refusal{Reason: Invalid, Path: inner.at, Problem: "is neither in the contract nor in the fresh read"}
		}
		value, err := inner.conform(m)
		if err != nil {
			return nil, err
		}
		out.Add(m.name, value)
	}
	for _, f := range s.Sent.Fields {
		inner := s.field(f.Name)
		required := inner.Required()
		if s.fresh != nil {
			required = !f.Type.Optional && !inner.fresh.isNull()
		}
		if required && !s.partial && v.field(f.Name) == nil {
			return nil, &Refusal{Reason: Invalid, Path: inner.at, Problem: "is missing"}
		}
	}
	return out.Value(), nil
}

func (s slot) conformList(v *node) (jsontext.Value, error) {
	peers := slices.Clone(s.fresh.items())
	for _, list := range s.peers {
		peers = append(peers, list.items()...)
	}
	found := counterparts(v.members, s.fresh.items())
	out := contracts.NewComposite('[')
	for i, item := range v.members {
		value, err := slot{Form: s.Item(), at: intoItems(s.at), fresh: found[i], peers: peers}.conform(item)
		if err != nil {
			return nil, err
		}
		out.Add("", value)
	}
	return out.Value(), nil
}

// coerce has the contract's own check read one value.
func coerce(t *contracts.Type, v jsontext.Value, at fixtures.Path) (jsontext.Value, error) {
	only := fixtures.Path{{Name: "value"}}
	c := contracts.Contract{Args: &contracts.Type{Kind: contracts.TypeObject, Fields: []contracts.Field{{Name: only[0].Name, Type: t}}}}
	checked, err := c.CheckArgs(withValue(nil, only, v))
	if fault, ok := errors.AsType[*contracts.ArgError](err); ok {
		return nil, &Refusal{Reason: Invalid, Path: at, Problem: fault.Problem}
	}
	return only.First(checked), err
}
