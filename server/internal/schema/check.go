package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

const maxName = 64

// Check validates a JSON object of arguments against s, and returns it with its defaults
// filled in and each value in the form that its Go type reads. The error names
// the argument, and never its value.
//
// Null counts as absent, and so does "" for an optional id. As some clients quote
// everything, a number, a list or an object may also come inside a string.
func (s *Schema) Check(args jsontext.Value) (jsontext.Value, error) {
	if args = bytes.TrimSpace(args); len(args) == 0 || args.Kind() == 'n' {
		args = jsontext.Value("{}")
	}
	if args.Kind() != '{' || !args.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return nil, problem("", "must be a JSON object")
	}
	return s.check(args, "")
}

func problem(at, format string, args ...any) error {
	subject := "the argument " + at
	if at == "" {
		subject = "the arguments"
	}
	return fmt.Errorf("%s %s", subject, fmt.Sprintf(format, args...))
}

// Name returns a key that a caller made up, if it reads like a name, and otherwise "…".
func Name(key string) string {
	if len(key) > maxName || key == "" || redact.IsDataKey(key) || redact.Text(key) != key {
		return "…"
	}
	return redact.Clean(key, maxName)
}

func member(at, name string) string { return strings.TrimPrefix(at+"."+name, ".") }

func (s *Schema) check(v jsontext.Value, at string) (jsontext.Value, error) {
	switch s.Kind {
	case Raw:
		if !v.IsValid() {
			return nil, problem(at, "must be valid UTF-8, with no name given twice")
		}
		return v, s.checkSize(len(v), at, "bytes")
	case Bool:
		if v.Kind() != 't' && v.Kind() != 'f' {
			return nil, problem(at, "must be true or false")
		}
		return v, nil
	case List, Map, Object:
		if inner := jsontext.Value(strings.TrimSpace(fixtures.Text(v))); v.Kind() == '"' && v.IsValid() && inner.IsValid() {
			v = inner
		}
		switch {
		case s.Kind == List && v.Kind() != '[':
			return nil, problem(at, "must be a list")
		case s.Kind != List && v.Kind() != '{':
			return nil, problem(at, "must be an object")
		case s.Kind == Object:
			return s.checkObject(v, at)
		}
		return s.checkMembers(v, at)
	}
	text, err := s.checkScalar(v, at)
	switch {
	case err != nil:
		return nil, err
	case len(s.Enum) > 0 && !s.lenient && !slices.Contains(s.Enum, text):
		return nil, problem(at, "must be one of %s", strings.Join(s.Enum, ", "))
	case s.pattern != nil && !s.pattern.MatchString(text):
		return nil, problem(at, "must match %s", s.Pattern)
	case s.Kind == Integer:
		return jsontext.Value(text), nil
	}
	return contracts.Quote(text), nil
}

func (s *Schema) checkScalar(v jsontext.Value, at string) (string, error) {
	text, isString := fixtures.Text(v), v.Kind() == '"'
	switch {
	case isString && !v.IsValid():
		return "", problem(at, "must be valid UTF-8")
	case s.Kind == Integer || s.Kind == Decimal:
		return s.checkNumber(text, at)
	case s.Kind == String && !isString:
		return "", problem(at, "must be a string")
	case s.Kind == ID && (!isString && (v.Kind() != '0' || strings.ContainsAny(text, ".eE")) || strings.ContainsFunc(text, unicode.IsControl)):
		return "", problem(at, "must be an id: a whole number, or a string of printable characters")
	}
	return text, s.checkSize(utf8.RuneCountInString(text), at, "characters")
}

func (s *Schema) checkNumber(text, at string) (string, error) {
	d, err := upstream.ParseDecimal(text)
	n := d.Number()
	switch {
	case s.Kind == Integer && (err != nil || !n.IsInteger()):
		return "", problem(at, "must be a whole number")
	case err != nil:
		return "", problem(at, "must be a number such as 89.99")
	case (len(s.Enum) == 0 || s.lenient) && !s.within(n):
		return "", problem(at, "must be from %s to %s", s.Min, s.Max)
	case s.Kind == Integer:
		return n.StringFixed(0), nil
	case len(d.String()) > maxDecimalLength:
		return "", problem(at, "must have at most %d characters, written out in full", maxDecimalLength)
	}
	return d.String(), nil
}

func (s *Schema) within(n decimal.Decimal) bool {
	return (s.Min == "" || !n.LessThan(decimal.RequireFromString(s.Min))) && (s.Max == "" || !n.GreaterThan(decimal.RequireFromString(s.Max)))
}

func (s *Schema) checkSize(n int, at, unit string) error {
	switch {
	case s.within(decimal.NewFromInt(int64(n))):
		return nil
	case s.Min == s.Max:
		return problem(at, "must have %s %s", s.Max, unit)
	case cmp.Or(s.Min, "0") == "0":
		return problem(at, "must have at most %s %s", s.Max, unit)
	}
	return problem(at, "must have %s to %s %s", s.Min, s.Max, unit)
}

// checkMembers checks a list or a map.
func (s *Schema) checkMembers(v jsontext.Value, at string) (jsontext.Value, error) {
	count := 0
	for range fixtures.Members(v) {
		count++
	}
	if err := s.checkSize(count, at, "items"); err != nil {
		return nil, err
	}
	out, seen, i := contracts.NewComposite(v.Kind()), map[string]bool{}, 0
	for key, item := range fixtures.Members(v) {
		if s.Kind == Map && (seen[key] || utf8.RuneCountInString(key) > 2*maxName) {
			return nil, problem(at, "must have distinct keys of at most %d characters", 2*maxName)
		}
		where := fmt.Sprintf("%s[%d]", at, i)
		if s.Kind == Map {
			where = member(at, Name(key))
		}
		item, err := s.Elem.check(item, where)
		if err != nil {
			return nil, err
		}
		out.Add(key, item)
		seen[key] = true
		i++
	}
	return out.Value(), nil
}

func (s *Schema) checkObject(v jsontext.Value, at string) (jsontext.Value, error) {
	given := map[string]jsontext.Value{}
	for name, value := range fixtures.Members(v) {
		switch {
		case s.Field(name) == nil:
			return nil, problem(member(at, Name(name)), "is unknown: %s", s.known())
		case given[name] != nil:
			return nil, problem(member(at, name), "is given twice")
		}
		given[name] = value
	}
	out := contracts.NewComposite('{')
	for _, f := range s.Fields {
		switch value := given[f.Name]; {
		case f.isGiven(value):
			checked, err := f.check(value, member(at, f.Name))
			if err != nil {
				return nil, err
			}
			out.Add(f.Name, checked)
		case f.Default != nil:
			out.Add(f.Name, f.Default)
		case f.Required:
			return nil, problem(member(at, f.Name), "is missing")
		}
	}
	return out.Value(), nil
}

func (f Field) isGiven(value jsontext.Value) bool {
	switch {
	case value == nil || value.Kind() == 'n':
		return false
	case f.Required || value.Kind() != '"':
		return true
	case f.omitted != "":
		return !slices.Contains([]string{"", f.omitted}, strings.TrimSpace(fixtures.Text(value)))
	}
	return f.Kind != ID || string(value) != `""`
}

func (s *Schema) known() string {
	if len(s.Fields) == 0 {
		return "none is taken"
	}
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
	}
	return "the known ones are " + strings.Join(names, ", ")
}
