package schema

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

var (
	plainNumber  = lazyregexp.New(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	optionalType = reflect.TypeFor[upstream.Optional[bool]]()
)

// Of returns the schema of a struct, from its fields' types and tags. It fails
// for anything that it cannot bound.
func Of(t reflect.Type) (*Schema, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the arguments must be a struct, not %s", t)
	}
	s := &Schema{Kind: Object}
	return s, addStruct(s, t, nil)
}

// addStruct is no method, or every package with a tool would reach reflect's generic types and compile them again.
func addStruct(s *Schema, t reflect.Type, within []reflect.Type) error {
	if slices.Contains(within, t) {
		return fmt.Errorf("%s contains itself, so it has no bound", t)
	}
	within = append(within, t)
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			if err := addStruct(s, f.Type, within); err != nil {
				return err
			}
			continue
		case !f.IsExported() || name == "-":
			continue
		case name == "":
			return fmt.Errorf("the field %s needs a name in a json tag", f.Name)
		case s.Field(name) != nil:
			return fmt.Errorf("the argument %s is declared twice", name)
		}
		field, err := ofField(f, within)
		if err != nil {
			return fmt.Errorf("the argument %s: %w", name, err)
		}
		_, optional := unwrap(f.Type)
		optional = optional || field.Default != nil || strings.Contains(options, "omitzero") || strings.Contains(options, "omitempty")
		s.Fields = append(s.Fields, Field{name, !optional, field})
	}
	return nil
}

// unwrap returns the type inside a pointer or an upstream.Optional.
func unwrap(t reflect.Type) (inner reflect.Type, optional bool) {
	if t.Kind() == reflect.Pointer {
		return t.Elem(), true
	}
	if t.PkgPath() == optionalType.PkgPath() && strings.HasPrefix(t.Name(), "Optional[") {
		return t.Field(0).Type, true
	}
	return t, false
}

func ofField(f reflect.StructField, within []reflect.Type) (*Schema, error) {
	tag := map[string]string{}
	if err := parseTag(string(f.Tag), tag); err != nil {
		return nil, err
	}
	s, err := ofType(f.Type, within)
	if err != nil {
		return nil, err
	}
	s.About, s.omitted = tag["about"], tag["omitted"]
	scalar := s
	if s.Elem != nil {
		scalar = s.Elem
		err = scalar.bound(tag["itemmin"], tag["itemmax"])
	}
	scalar.lenient = tag["enum"] == "" && tag["choices"] != ""
	members := cmp.Or(tag["enum"], tag["choices"])
	if err := cmp.Or(err, s.bound(tag["min"], tag["max"]), scalar.narrow(tag["pattern"], members), scalar.showAs(tag["shown"])); err != nil {
		return nil, err
	}
	if text, ok := tag["default"]; ok {
		value := jsontext.Value(text)
		if typeNames[s.Kind] == "string" {
			value = contracts.Quote(text)
		}
		if !value.IsValid() {
			return nil, errors.New("its default is not JSON")
		}
		if s.Default, err = s.check(value, ""); err != nil {
			return nil, fmt.Errorf("its default does not fit: %w", err)
		}
	}
	return s, nil
}

// parseTag reads a struct tag into values. Unlike [reflect.StructTag], it does not
// take a malformed value for an absent one.
func parseTag(tag string, values map[string]string) error {
	for tag = strings.TrimSpace(tag); tag != ""; tag = strings.TrimSpace(tag) {
		key, rest, _ := strings.Cut(tag, ":")
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return fmt.Errorf("its %s tag is not a Go string: double each backslash", key)
		}
		values[key], _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		tag = rest[len(quoted):]
	}
	return nil
}

func ofType(t reflect.Type, within []reflect.Type) (*Schema, error) {
	t, _ = unwrap(t)
	switch {
	case t == reflect.TypeFor[upstream.ID]():
		return &Schema{Kind: ID, Min: "1", Max: MaxID}, nil
	case t == reflect.TypeFor[upstream.Decimal]():
		return &Schema{Kind: Decimal, Min: "-" + maxDecimal, Max: maxDecimal}, nil
	case t == reflect.TypeFor[upstream.Raw]():
		return &Schema{Kind: Raw, Max: MaxRaw}, nil
	case t == reflect.TypeFor[time.Time]():
		return &Schema{Kind: String, Format: "date-time", Max: "40"}, nil
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &Schema{Kind: String, Max: MaxString}, nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return &Schema{Kind: Bool}, nil
	case reflect.Int, reflect.Int32, reflect.Uint, reflect.Uint32:
		return &Schema{Kind: Integer, Min: "0", Max: maxInt}, nil
	case reflect.Int64, reflect.Uint64:
		return &Schema{Kind: Integer, Min: "0", Max: maxSafeInt}, nil
	case reflect.Float32, reflect.Float64:
		return nil, errors.New("a float loses digits: use upstream.Decimal")
	case reflect.Struct:
		s := &Schema{Kind: Object}
		return s, addStruct(s, t, within)
	case reflect.Slice, reflect.Map:
		s := &Schema{Kind: List, Max: MaxMembers}
		if t.Kind() == reflect.Map {
			s.Kind = Map
		}
		if slices.Contains(within, t) || s.Kind == Map && t.Key().Kind() != reflect.String {
			break
		}
		var err error
		s.Elem, err = ofType(t.Elem(), append(within, t))
		return s, err
	}
	return nil, fmt.Errorf("the type %s has no bounded schema", t)
}

// bound replaces the default bounds with those that are given.
func (s *Schema) bound(low, high string) error {
	if low == "" && high == "" {
		return nil
	}
	if s.Kind == Bool || s.Kind == Object {
		return errors.New("its type takes no min or max")
	}
	for _, text := range []string{low, high} {
		if text != "" && (!plainNumber.MatchString(text) || s.Kind != Decimal && strings.Contains(text, ".")) {
			return fmt.Errorf("%q is not a bound for its type", text)
		}
	}
	s.Min, s.Max = cmp.Or(low, s.Min), cmp.Or(high, s.Max)
	if decimal.RequireFromString(cmp.Or(s.Min, "0")).GreaterThan(decimal.RequireFromString(s.Max)) {
		return fmt.Errorf("its min %s is above its max %s", s.Min, s.Max)
	}
	return nil
}

// showAs gives Raw the one JSON type that clients are told.
func (s *Schema) showAs(name string) error {
	if name == "" {
		return nil
	}
	if s.Kind != Raw || !slices.Contains(s.types(), name) {
		return fmt.Errorf("its type cannot be shown as %q", name)
	}
	s.Types = []string{name}
	return nil
}

// narrow adds a pattern, which the whole value must match, or a closed set.
func (s *Schema) narrow(pattern, enum string) (err error) {
	isText := typeNames[s.Kind] == "string"
	if pattern != "" && !isText || enum != "" && !isText && s.Kind != Integer {
		return errors.New("its type takes no pattern or enum")
	}
	if pattern != "" {
		whole := "^(?:" + pattern + ")$"
		if s.pattern, err = regexp.Compile(whole); err != nil {
			return err
		}
		if s.Pattern = whole; strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$") {
			s.Pattern = pattern
		}
	}
	if enum != "" {
		s.Enum = strings.Split(enum, ",")
	}
	for _, member := range s.Enum {
		if n, _ := strconv.Atoi(member); s.Kind == Integer && strconv.Itoa(n) != member {
			return fmt.Errorf("%q in its enum is not a whole number", member)
		}
	}
	return nil
}
