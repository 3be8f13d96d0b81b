package contracts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// placeholderPattern matches an escaped brace, or {name} with an optional form.
var placeholderPattern = lazyregexp.New(`\{\{|\{(\$?[A-Za-z_][\w.-]*)(?::(\w+))?\}`)

// The placeholders that are not arguments.
const (
	FreshUUID   = "$uuid"   // a random UUID, the same throughout one request
	NowMillis   = "$now_ms" // Unix time in milliseconds
	VaultPrefix = "$vault." // followed by the name of an entry in the vault
)

// Render fills in a template, which is JSON whose strings may hold placeholders:
//
//	"{quantity}"         the value, in the form that its type is sent in
//	"{quantity:number}"  the value as a number; :string likewise
//	"{details:json}"     the value as JSON text inside a string
//	"Bearer {token}"     text with a value in it; "{{" is a plain brace
//
// A member whose placeholder has no value is left out, and so is an inner object
// that this leaves empty. If the whole template is such a placeholder, the result
// is nil. There are no conditions and no loops.
func Render(template jsontext.Value, value func(name string) jsontext.Value) (jsontext.Value, error) {
	switch kind := template.Kind(); kind {
	case '{', '[':
		out := NewComposite(kind)
		for name, member := range fixtures.Members(template) {
			filled, err := Render(member, value)
			if err != nil {
				return nil, err
			}
			if emptied := member.Kind() == '{' && isSet(member) && !isSet(filled); filled != nil && !emptied {
				out.Add(name, filled)
			}
		}
		return out.Value(), nil
	case '"':
		return renderString(fixtures.Text(template), value)
	}
	return template, nil
}

func renderString(text string, value func(name string) jsontext.Value) (jsontext.Value, error) {
	if name, form, whole := wholePlaceholder(text); whole {
		return inForm(value(name), name, form)
	}
	complete := true
	text = placeholderPattern.ReplaceAllStringFunc(text, func(match string) string {
		if match == "{{" {
			return "{"
		}
		name, _, _ := wholePlaceholder(match)
		v := value(name)
		complete = complete && v != nil && v.Kind() != 'n'
		return fixtures.Text(v)
	})
	if !complete {
		return nil, nil
	}
	return Quote(text), nil
}

func wholePlaceholder(text string) (name, form string, ok bool) {
	m := placeholderPattern.FindStringSubmatch(text)
	if m == nil || m[0] != text || m[1] == "" {
		return "", "", false
	}
	return m[1], m[2], true
}

func inForm(v jsontext.Value, name, form string) (jsontext.Value, error) {
	switch {
	case v == nil || v.Kind() == 'n' || form == "":
		return v, nil
	case form == "json":
		return Quote(string(v)), nil
	case form == "string":
		return Quote(fixtures.Text(v)), nil
	}
	if number := (&Type{Kind: TypeNumber}).coerceScalar(v); number != nil && (v.Kind() == '"' || v.Kind() == '0') {
		return number, nil
	}
	return nil, &ArgError{fixtures.Path{{Name: name}}, "must be a number"}
}

// Argument returns the value of a placeholder such as cart_id or address.flat
// in an object of arguments, or nil.
func Argument(args jsontext.Value, name string) jsontext.Value {
	var p fixtures.Path
	for part := range strings.SplitSeq(name, ".") {
		p = p.Field(part)
	}
	return p.First(args)
}

// WithArgument returns a JSON object with a value at a path of fields, or with none
// there if value is nil. It makes the objects on the way, and keeps the order.
func WithArgument(object jsontext.Value, at fixtures.Path, value jsontext.Value) jsontext.Value {
	if len(at) == 0 {
		return value
	}
	if object.Kind() != '{' && value == nil {
		return object
	}
	member := WithArgument(at[:1].First(object), at[1:], value)
	out := NewComposite('{')
	for name, old := range fixtures.Members(object) {
		if name == at[0].Name {
			old, member = member, nil
		}
		if old != nil {
			out.Add(name, old)
		}
	}
	if member != nil {
		out.Add(at[0].Name, member)
	}
	return out.Value()
}

// wireType returns the type of what a template sends, or nil for no template.
// It fails on a placeholder that cannot be filled in.
func wireType(template jsontext.Value, args *Type) (*Type, error) {
	switch template.Kind() {
	case '{':
		t := &Type{Kind: TypeObject}
		for name, member := range fixtures.Members(template) {
			field, err := wireType(member, args)
			if err != nil {
				return nil, err
			}
			if member.Kind() == '{' && len(field.Fields) > 0 {
				field.Optional = !slices.ContainsFunc(field.Fields, func(f Field) bool { return !f.Type.Optional })
			}
			t.Fields = append(t.Fields, Field{name, field})
		}
		return t, nil
	case '[':
		t, items := &Type{Kind: TypeList, Elem: &Type{Kind: TypeRaw}}, 0
		for _, member := range fixtures.Members(template) {
			elem, err := wireType(member, args)
			if err != nil {
				return nil, err
			}
			if items++; items > 1 {
				elem = &Type{Kind: TypeRaw}
			}
			t.Elem = elem
		}
		return t, nil
	case '"':
		return stringWireType(fixtures.Text(template), args)
	case '0':
		return &Type{Kind: TypeNumber}, nil
	case 't', 'f':
		return &Type{Kind: TypeBool}, nil
	case 'n':
		return &Type{Kind: TypeRaw}, nil
	}
	return nil, nil
}

func stringWireType(text string, args *Type) (*Type, error) {
	sent := &Type{Kind: TypeString}
	if !strings.Contains(text, "{") {
		return sent, nil
	}
	for _, m := range placeholderPattern.FindAllStringSubmatch(text, -1) {
		if m[1] == "" {
			continue
		}
		t, err := placeholderType(m[1], args)
		if err != nil {
			return nil, err
		}
		sent.Optional = sent.Optional || t.Optional
		switch form, whole := m[2], m[0] == text; {
		case form != "" && form != "number" && form != "string" && form != "json":
			return nil, fmt.Errorf("%s: the form after the colon is number, string or json", m[0])
		case whole && form == "":
			return t, nil
		case whole && form == "number":
			sent.Kind = TypeNumber
		}
	}
	return sent, nil
}

func placeholderType(name string, args *Type) (*Type, error) {
	switch {
	case name == FreshUUID:
		return &Type{Kind: TypeUUID}, nil
	case name == NowMillis:
		return &Type{Kind: TypeInt}, nil
	case strings.HasPrefix(name, VaultPrefix):
		return &Type{Kind: TypeString, Optional: true}, nil
	}
	t, optional := args, false
	for part := range strings.SplitSeq(name, ".") {
		if t = t.Field(part); t == nil {
			return nil, fmt.Errorf("{%s} is not an argument: add it to args, or write {{ for a plain brace", name)
		}
		optional = optional || t.Optional
	}
	found := *t
	found.Optional = optional
	return &found, nil
}
