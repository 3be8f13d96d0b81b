package contracts

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// maxScalar is the most bytes in an id or a number.
const maxScalar = 512

var (
	intPattern     = lazyregexp.New(`^-?(0|[1-9][0-9]*)$`)
	decimalPattern = lazyregexp.New(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)
)

// An ArgError says why an argument does not meet its contract. It never holds
// the argument's value.
type ArgError struct {
	Path    fixtures.Path
	Problem string
}

func (e *ArgError) Error() string {
	if len(e.Path) == 0 {
		return "the arguments " + e.Problem
	}
	return "the argument " + e.Path.String() + " " + e.Problem
}

// CheckArgs checks a JSON object of arguments against the signature, and returns
// it with each value in the form in which it is sent. Digits are never changed.
func (c *Contract) CheckArgs(args jsontext.Value) (jsontext.Value, error) {
	if len(args) == 0 || args.Kind() == 'n' {
		args = jsontext.Value("{}")
	}
	if !args.IsValid() {
		return nil, &ArgError{Problem: "must be valid JSON, with no name given twice"}
	}
	t := c.Args
	if t == nil {
		t = &Type{Kind: TypeObject}
	}
	return t.coerce(args, nil)
}

func (t *Type) coerce(v jsontext.Value, at fixtures.Path) (jsontext.Value, error) {
	kind := v.Kind()
	switch {
	case t.Kind == TypeRaw, kind == 'n' && t.Optional:
		return v, nil
	case t.Kind == TypeObject && kind == '{':
		return t.coerceObject(v, at)
	case t.Kind == TypeList && kind == '[', t.Kind == TypeMap && kind == '{':
		step := fixtures.Step{Into: fixtures.IntoItems}
		if t.Kind == TypeMap {
			step.Into = fixtures.IntoEntries
		}
		out := NewComposite(kind)
		for name, member := range fixtures.Members(v) {
			member, err := t.Elem.coerce(member, at.Then(step))
			if err != nil {
				return nil, err
			}
			out.Add(name, member)
		}
		return out.Value(), nil
	case t.Kind == TypeBool && (kind == 't' || kind == 'f'):
		return v, nil
	case kind == '"' || kind == '0':
		if scalar := t.coerceScalar(v); scalar != nil {
			return scalar, nil
		}
	}
	return nil, &ArgError{at, "must be " + t.wanted()}
}

func (t *Type) coerceObject(v jsontext.Value, at fixtures.Path) (jsontext.Value, error) {
	given := map[string]jsontext.Value{}
	for name, member := range fixtures.Members(v) {
		if t.Field(name) == nil {
			if redact.IsDataKey(name) {
				name = "…"
			}
			return nil, &ArgError{at.Field(name), "is not in the contract, which has " + t.fieldList()}
		}
		given[name] = member
	}
	out := NewComposite('{')
	for _, f := range t.Fields {
		member := given[f.Name]
		if member == nil {
			if f.Type.Optional {
				continue
			}
			return nil, &ArgError{at.Field(f.Name), "is missing"}
		}
		member, err := f.Type.coerce(member, at.Field(f.Name))
		if err != nil {
			return nil, err
		}
		out.Add(f.Name, member)
	}
	return out.Value(), nil
}

// coerceScalar takes a JSON string or number, and returns nil if it does not fit.
func (t *Type) coerceScalar(v jsontext.Value) jsontext.Value {
	text, isString := fixtures.Text(v), v.Kind() == '"'
	short := len(text) <= maxScalar
	switch t.Kind {
	case TypeID:
		if short && text != "" && !strings.ContainsFunc(text, unicode.IsControl) && (isString || intPattern.MatchString(text)) {
			return Quote(text)
		}
	case TypeInt:
		if short && intPattern.MatchString(text) {
			return jsontext.Value(text)
		}
	case TypeNumber:
		if short && (!isString || decimalPattern.MatchString(text)) {
			return jsontext.Value(text)
		}
	case TypeDecimal:
		if short && decimalPattern.MatchString(text) {
			return Quote(text)
		}
	case TypeEnum:
		if slices.Contains(t.Members, text) {
			return Quote(text)
		}
	case TypeString:
		return Quote(text)
	case TypeUUID, TypeDate, TypeDateTime, TypeURL:
		if fixtures.FormatOf(text) == formats[t.Kind] {
			return v
		}
	}
	return nil
}

// formats holds the string format that a type demands.
var formats = map[TypeKind]fixtures.Kind{
	TypeUUID: fixtures.UUID, TypeDate: fixtures.Date, TypeDateTime: fixtures.DateTime, TypeURL: fixtures.URL,
}

func (t *Type) wanted() string {
	switch t.Kind {
	case TypeID:
		return fmt.Sprintf("an id: a whole number, or a string of 1 to %d printable bytes", maxScalar)
	case TypeInt:
		return "a whole number"
	case TypeNumber, TypeDecimal:
		return "a number such as 89.99"
	case TypeEnum:
		return "one of " + strings.Join(t.Members, ", ")
	case TypeBool:
		return "true or false"
	case TypeObject, TypeMap:
		return "an object"
	case TypeDate:
		return "a date such as 2026-01-31"
	case TypeDateTime:
		return "a time such as 2026-01-31T09:30:00Z"
	}
	return "a " + string(t.Kind)
}

func (t *Type) fieldList() string {
	if len(t.Fields) == 0 {
		return "none here"
	}
	names := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}
