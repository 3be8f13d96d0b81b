// Package schema describes a tool's arguments once, for two uses: the JSON Schema
// that clients are shown, and the check that arguments must pass.
package schema

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A Kind is a sort of value.
type Kind uint8

// The kinds. Min and Max bound the characters of a String or an ID, the value of
// an Integer or a Decimal, the members of a List or a Map, and the bytes of Raw.
const (
	Raw Kind = iota
	Bool
	String
	ID
	Integer
	Decimal
	List
	Map
	Object
)

// The bounds of a value that declares none.
const (
	MaxString  = "1000"
	MaxID      = "128"
	MaxMembers = "100"
	MaxRaw     = "65536"

	maxInt           = "1000000000"
	maxSafeInt       = "9007199254740991" // what a JavaScript client can hold
	maxDecimal       = "1000000000000"
	maxDecimalLength = 40
)

// A Schema describes one value.
type Schema struct {
	Kind     Kind
	About    string
	Min, Max string // decimal numbers, or "" for no bound
	Format   string
	Pattern  string
	Enum     []string
	Default  jsontext.Value
	Elem     *Schema // of a List or a Map, and perhaps of Raw that is shown as a list
	Fields   []Field // of an Object
	// Open has an Object shown as taking other members too. Types lists the JSON types
	// that Raw is shown with, or all if it is empty. Neither bears on [Schema.Check].
	Open  bool
	Types []string
	// lenient has Enum shown and not checked, since the tool takes other spellings too.
	lenient bool

	pattern *regexp.Regexp
	omitted string // a word that stands for leaving the argument out
}

// A Field is one member of an Object.
type Field struct {
	Name     string
	Required bool
	*Schema
}

// Field returns the schema of an object's member, or nil.
func (s *Schema) Field(name string) *Schema {
	for _, f := range s.Fields {
		if f.Name == name {
			return f.Schema
		}
	}
	return nil
}

var typeNames = [...]string{
	Bool: "boolean", String: "string", ID: "string", Integer: "integer", Decimal: "string", List: "array", Map: "object", Object: "object",
}

// anyItem is an item of a list of which nothing is known. Some clients refuse a list
// with no type for its items, so lists within lists have to end somewhere.
var anyItem = &Schema{Elem: &Schema{Types: []string{"string", "number", "boolean", "object", "null"}}}

func (s *Schema) types() []string {
	switch {
	case s.Kind != Raw:
		return []string{typeNames[s.Kind]}
	case len(s.Types) > 0:
		return s.Types
	}
	return []string{"string", "number", "boolean", "object", "array", "null"}
}

// JSON returns s as JSON Schema, in the subset that every MCP client takes: one
// type for each value, and no references or unions. So an id or a decimal is
// shown as a string, which no client rounds, although a number is taken too.
func (s *Schema) JSON() jsontext.Value {
	w := writer{out: make([]byte, 0, 512)}
	w.schema(s)
	return w.out
}

// description gives the default in words too, since some clients drop the keyword.
func (s *Schema) description() string {
	text := s.aboutValue()
	if s.Default == nil {
		return text
	}
	if text != "" {
		text = strings.TrimSuffix(text, ".") + ". "
	}
	return text + "Default: " + fixtures.Text(s.Default)
}

// aboutValue adds to About what the keywords of a string cannot say.
func (s *Schema) aboutValue() string {
	if s.Kind != Decimal {
		return s.About
	}
	note := "number"
	switch low, high := s.Min != "" && s.Min != "-"+maxDecimal, s.Max != "" && s.Max != maxDecimal; {
	case low && high:
		note += ", " + s.Min + " to " + s.Max
	case low:
		note += ", at least " + s.Min
	case high:
		note += ", at most " + s.Max
	}
	return strings.TrimSpace(s.About + " (" + note + ")")
}
