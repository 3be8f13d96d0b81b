package contracts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Type is the type of an argument or a result. In a contract it is written as
// a word ("id", "decimal?", "enum(a|b)"), a list of one type, an object of
// types, or a map {"*": TYPE}. A "?" after a word or a field's name makes it
// optional: it may be absent or null. A field that is called * or ends in ? has
// a backslash before that character.
type Type struct {
	Kind     TypeKind
	Optional bool
	Fields   []Field  // of an object, in order
	Elem     *Type    // of a list or a map
	Members  []string // of an enum
	// Label marks a string of a result, written "label", that services spell in several
	// ways: it is also read from a number, and from an object that has a "name".
	Label bool
	// Same is the enclosing object that this one repeats. Only a type derived
	// from a shape has it.
	Same *Type
}

// A Field is one field of an object type.
type Field struct {
	Name string
	Type *Type
}

// A TypeKind names a sort of type.
type TypeKind string

// The kinds of type. The first four are read from a string or a number alike,
// and differ in how they are sent.
const (
	TypeID       TypeKind = "id"      // sent as a string
	TypeInt      TypeKind = "int"     // 64 bits, sent as a number
	TypeNumber   TypeKind = "number"  // exact, sent as a number
	TypeDecimal  TypeKind = "decimal" // exact, sent as a string
	TypeString   TypeKind = "string"
	TypeUUID     TypeKind = "uuid"
	TypeDate     TypeKind = "date"
	TypeDateTime TypeKind = "date-time"
	TypeURL      TypeKind = "url"
	TypeBool     TypeKind = "bool"
	TypeRaw      TypeKind = "raw" // any JSON, passed through
	TypeEnum     TypeKind = "enum"
	TypeObject   TypeKind = "object"
	TypeList     TypeKind = "list"
	TypeMap      TypeKind = "map"
)

// LabelName is the member of an object from which a label is read.
const LabelName = "name"

const labelWord = "label"

var wordTypes = []TypeKind{
	TypeID, TypeInt, TypeNumber, TypeDecimal, TypeString, TypeUUID, TypeDate, TypeDateTime, TypeURL, TypeBool, TypeRaw,
}

// Field returns the type of an object's field, or nil.
func (t *Type) Field(name string) *Type {
	if t != nil {
		for _, f := range t.Fields {
			if f.Name == name {
				return f.Type
			}
		}
	}
	return nil
}

// lacks returns those of some sorted names that an object has no field for. It overwrites them.
func (t *Type) lacks(names []string) []string {
	has := make([]bool, len(names))
	for _, f := range t.Fields {
		if i, ok := slices.BinarySearch(names, f.Name); ok {
			has[i] = true
		}
	}
	lacked := names[:0]
	for i, name := range names {
		if !has[i] {
			lacked = append(lacked, name)
		}
	}
	return lacked
}

// IsScalar reports whether t is a single string, number or boolean.
func (t *Type) IsScalar() bool {
	return t.Kind != TypeObject && t.Kind != TypeList && t.Kind != TypeMap && t.Kind != TypeRaw
}

// word returns the name of the type, without its optional mark.
func (t *Type) word() string {
	if t.Kind == TypeEnum {
		return "enum(" + strings.Join(t.Members, "|") + ")"
	}
	if t.Label {
		return labelWord
	}
	return string(t.Kind)
}

// MarshalJSONTo implements json.MarshalerTo.
func (t *Type) MarshalJSONTo(enc *jsontext.Encoder) error {
	for _, token := range t.tokens(nil) {
		if err := enc.WriteToken(token); err != nil {
			return err
		}
	}
	return nil
}

func (t *Type) tokens(out []jsontext.Token) []jsontext.Token {
	switch t.Kind {
	case TypeList:
		return append(t.Elem.tokens(append(out, jsontext.BeginArray)), jsontext.EndArray)
	case TypeMap, TypeObject:
		fields := t.Fields
		if t.Kind == TypeMap {
			fields = []Field{{"*", t.Elem}}
		}
		out = append(out, jsontext.BeginObject)
		for _, f := range fields {
			if t.Kind == TypeObject {
				f.Name = escapeName(f.Name)
			}
			if f.Type.Optional && !f.Type.IsScalar() && f.Type.Kind != TypeRaw {
				f.Name += "?"
			}
			out = f.Type.tokens(append(out, jsontext.String(f.Name)))
		}
		return append(out, jsontext.EndObject)
	}
	if t.Optional {
		return append(out, jsontext.String(t.word()+"?"))
	}
	return append(out, jsontext.String(t.word()))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *Type) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '"':
		return t.parseWord(token.String())
	case '[':
		*t = Type{Kind: TypeList, Elem: &Type{}}
		if err := t.Elem.UnmarshalJSONFrom(dec); err != nil {
			return err
		}
		if dec.PeekKind() != ']' {
			return errors.New(`a list holds exactly one type, as in ["id"]`)
		}
	case '{':
		if err := t.readFields(dec); err != nil {
			return err
		}
	default:
		return errors.New(`a type is a word such as "id", a list of one type, or an object of types`)
	}
	_, err = dec.ReadToken()
	return err
}

func (t *Type) readFields(dec *jsontext.Decoder) error {
	*t = Type{Kind: TypeObject}
	listed := map[string]bool{}
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		name, optional := token.String(), false
		if !strings.HasSuffix(name, `\?`) {
			name, optional = strings.CutSuffix(name, "?")
		}
		if listed[name] {
			return fmt.Errorf("the field %q is listed twice", name)
		}
		listed[name] = true
		field := &Type{}
		if err := field.UnmarshalJSONFrom(dec); err != nil {
			return err
		}
		field.Optional = field.Optional || optional
		t.Fields = append(t.Fields, Field{name, field})
	}
	if elem := t.Field("*"); elem != nil {
		if len(t.Fields) > 1 {
			return errors.New(`a map is {"*": TYPE}, with no other field`)
		}
		*t = Type{Kind: TypeMap, Elem: elem}
	}
	for i, f := range t.Fields {
		t.Fields[i].Name = unescapeName(f.Name)
	}
	return nil
}

func escapeName(name string) string {
	if name == "*" || strings.HasSuffix(name, "?") {
		return name[:len(name)-1] + `\` + name[len(name)-1:]
	}
	return name
}

func unescapeName(name string) string {
	if name == `\*` || strings.HasSuffix(name, `\?`) {
		return name[:len(name)-2] + name[len(name)-1:]
	}
	return name
}

func (t *Type) parseWord(text string) error {
	word, optional := strings.CutSuffix(text, "?")
	*t = Type{Kind: TypeKind(word), Optional: optional}
	if members, ok := strings.CutPrefix(word, "enum("); ok && strings.HasSuffix(members, ")") && len(members) > 1 {
		t.Kind, t.Members = TypeEnum, strings.Split(strings.TrimSuffix(members, ")"), "|")
	} else if word == labelWord {
		t.Kind, t.Label = TypeString, true
	} else if !slices.Contains(wordTypes, t.Kind) {
		return fmt.Errorf("%q is not a type: use one of %v, label or enum(a|b), with ? if it is optional", text, wordTypes)
	}
	return nil
}
