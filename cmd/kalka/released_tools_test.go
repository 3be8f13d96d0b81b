package main

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
)

// An argument is the part of a JSON Schema that says which calls a tool takes.
type argument struct {
	Type       typeNames            `json:"type,omitempty"`
	Enum       []string             `json:"enum,omitempty"`
	Required   []string             `json:"required,omitempty"`
	Properties map[string]*argument `json:"properties,omitempty"`
	Items      *argument            `json:"items,omitzero"`
}

// typeNames is one name in a schema, or a list of them.
type typeNames []string

func (n *typeNames) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// breaks lists the calls that a took, and now does not. An argument with no type
// or no enum was checked by the tool itself, so stating them is no break.
func (a *argument) breaks(path string, now *argument) []string {
	if now == nil {
		return []string{path + " is gone"}
	}
	var found []string
	for _, name := range a.Type {
		if now.Type != nil && !slices.Contains(now.Type, name) {
			found = append(found, path+" no longer takes a value of type "+name)
		}
	}
	for _, member := range a.Enum {
		if now.Enum != nil && !slices.Contains(now.Enum, member) {
			found = append(found, path+" no longer takes "+member)
		}
	}
	for _, name := range now.Required {
		if a.Type != nil && !slices.Contains(a.Required, name) {
			found = append(found, path+"."+name+" is now required")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Properties)) {
		found = append(found, a.Properties[name].breaks(path+"."+name, now.Properties[name])...)
	}
	if a.Items != nil {
		found = append(found, a.Items.breaks(path+"[]", now.Items)...)
	}
	return found
}

func TestReleasedTools(t *testing.T) {
	t.Parallel()
	u := storedUser(t)
	now := map[string]*argument{}
	for _, line := range []string{"pyaterochka", "tbank", "tbank --minimal", "./shop --allow-write post_cart_items"} {
		client := servertest.Start(t, u.probed(strings.Fields("serve "+line)...), servertest.Options{})
		for _, tool := range client.Tools() {
			args := new(argument)
			assert.NilError(t, json.Unmarshal(tool.InputSchema, args), tool.Name)
			now[line+": "+tool.Name] = args
		}
	}
	record, err := json.Marshal(now, json.Deterministic(true), jsontext.Multiline(true))
	assert.NilError(t, err)
	var before map[string]*argument
	assert.NilError(t, json.Unmarshal(released(t, "tools.json", append(record, '\n')), &before))
	assert.Assert(t, len(before) >= 115)
	for tool, args := range before {
		assert.Check(t, cmp.Len(args.breaks(tool, now[tool]), 0))
	}
}

func TestWhatBreaksAToolsCallers(t *testing.T) {
	const before = `{"type": "object", "properties": {"id": {"type": "string", "enum": ["a"]}, "any": {}}}`
	for now, want := range map[string]string{
		`{"type": "object", "properties": {"id": {"type": ["string", "integer"]}, "any": {"type": "string"}, "new": {}}}`: "",
		`{"type": "object", "properties": {"any": {}}}`:                                                                   "tool.id is gone",
		`{"type": "object", "properties": {"id": {"type": "integer"}, "any": {}}}`:                                        "tool.id no longer takes a value of type string",
		`{"type": "object", "properties": {"id": {"enum": ["b"]}, "any": {}}}`:                                            "tool.id no longer takes a",
		`{"type": "object", "properties": {"id": {}, "any": {}}, "required": ["new"]}`:                                    "tool.new is now required",
	} {
		var a, b argument
		assert.NilError(t, json.Unmarshal([]byte(before), &a))
		assert.NilError(t, json.Unmarshal([]byte(now), &b))
		assert.Equal(t, strings.Join(a.breaks("tool", &b), "; "), want)
	}
}
