package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// A shownSchema is what a model is told of an argument.
type shownSchema struct {
	Type        typeNames               `json:"type"`
	Description string                  `json:"description"`
	Enum        []jsontext.Value        `json:"enum"`
	Default     jsontext.Value          `json:"default"`
	Properties  map[string]*shownSchema `json:"properties"`
	Items       *shownSchema            `json:"items"`
	// Others is true, false or the schema of a map's values.
	Others jsontext.Value `json:"additionalProperties"`
}

func parseSchema(t *testing.T, text jsontext.Value) *shownSchema {
	t.Helper()
	s := new(shownSchema)
	assert.NilError(t, json.Unmarshal(text, s))
	return s
}

// each visits a schema and every one within it.
func (s *shownSchema) each(t *testing.T, path string, visit func(path string, s *shownSchema)) {
	visit(path, s)
	for name, property := range s.Properties {
		property.each(t, path+"."+name, visit)
	}
	if s.Items != nil {
		s.Items.each(t, path+"[]", visit)
	}
	if s.Others.Kind() == '{' {
		parseSchema(t, s.Others).each(t, path+".*", visit)
	}
}

// assertTyped checks that a server's arguments keep their meaning in a client that
// shows a model only types, enums and descriptions.
func assertTyped(t *testing.T, tools []servertest.Tool) {
	t.Helper()
	for _, tool := range tools {
		parseSchema(t, tool.InputSchema).each(t, tool.Name, func(path string, s *shownSchema) {
			assert.Check(t, len(s.Type) > 0, "%s has no type", path)
			assert.Check(t, s.Items != nil || !slices.Contains(s.Type, "array"), "%s has no type for its items", path)
			assert.Check(t, s.Default == nil || strings.Contains(s.Description, "Default: "+fixtures.Text(s.Default)), "%s does not say its default", path)
		})
	}
}

// Derived packs are checked by each case of TestCalls.
func TestEveryArgumentHasAType(t *testing.T) {
	t.Parallel()
	u := storedUser(t)
	for _, line := range []string{"pyaterochka", "tbank", "tbank --minimal", "./shop --allow-write post_cart_items"} {
		assertTyped(t, u.serve(servertest.Options{}, strings.Fields(line)...).Tools())
	}
}

func TestAClosedSetIsAnEnumAndTakesItsOldSpellings(t *testing.T) {
	t.Parallel()
	c := newUser(t).serve(servertest.Options{}, "tbank", "--demo")
	enums := map[string][]string{}
	for _, tool := range c.Tools() {
		parseSchema(t, tool.InputSchema).each(t, tool.Name, func(path string, s *shownSchema) {
			for _, member := range s.Enum {
				enums[path] = append(enums[path], fixtures.Text(member))
			}
			isEventKind := strings.HasSuffix(path, ".kind") && s.Default != nil
			isClosed := isEventKind || strings.HasSuffix(path, ".sex") || strings.HasSuffix(path, ".nds")
			assert.Check(t, !isClosed || s.Enum != nil, "%s is no enum", path)
		})
	}

	// The refusal names the sections that the tool really has.
	_, known, _ := strings.Cut(c.Fails("get_data", `{"section":"none"}`, "INVALID_ARGUMENT").Error.Message, "These are all: ")
	var sections []string
	for section := range strings.SplitSeq(strings.TrimSuffix(known, "."), ", ") {
		sections = append(sections, strings.Fields(section)[0])
	}
	assert.DeepEqual(t, enums["get_data.section"], sections)

	c.OK("get_data", `{"section":" Loans"}`)
	for _, kind := range []string{"movie", "Cinema", "КИНО"} {
		c.OK("afisha_places", `{"city":"Москва","kind":"`+kind+`"}`)
	}
}
