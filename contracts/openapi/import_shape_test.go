package openapi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/openapi"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// answering returns a document whose one operation takes and answers a schema.
func answering(schema, components string) string {
	content := `"content":{"application/json":{"schema":` + strings.ReplaceAll(schema, "@", "#/components/schemas/") + `}}`
	return `{"openapi":"3.1.0","servers":[{"url":"https://shop.example"}],"paths":{"/thing":{"get":{"requestBody":{` + content +
		`},"responses":{"200":{` + content + `}}}}},"components":{"schemas":{` + strings.ReplaceAll(components, "@", "#/components/schemas/") + `}}}`
}

func TestTrafficIsCheckedAgainstASchema(t *testing.T) {
	const (
		needsA = `{"type":"object","required":["a"],"properties":{"a":{"type":"integer"}}}`
		needsB = `{"type":"object","required":["b"],"properties":{"b":{"type":"string"}}}`
		pets   = `"Pet":{"required":["name"],"properties":{"name":{"type":"string"}},"oneOf":[{"$ref":"@Cat"},{"$ref":"@Dog"}]},
			"Cat":{"allOf":[{"$ref":"@Pet"},` + needsA + `]},"Dog":{"allOf":[{"$ref":"@Pet"},` + needsB + `]}`
		tree = `"Tree":{"allOf":[` + needsA + `,{"properties":{"kids":{"items":{"anyOf":[{"$ref":"@Tree"},{"type":"null"}]}}}}]}`
	)
	anything := []string{`1`, `"x"`, `null`, `[{"a":1}]`, `{"a":{"b":[]}}`, `true`}
	for name, tc := range map[string]struct {
		schema, components string
		fine               []string
		bad, finding       string
	}{
		"says nothing":      {schema: `{}`, fine: anything},
		"true":              {schema: `true`, fine: anything},
		"one says nothing":  {schema: `{"anyOf":[` + needsA + `,{}]}`, fine: append(anything, `{}`)},
		"unknown type":      {schema: `{"type":"any"}`, fine: anything},
		"contradiction":     {schema: `{"allOf":[{"type":"string"},{"type":"integer"}]}`, fine: anything},
		"only itself":       {schema: `{"$ref":"@A"}`, components: `"A":{"$ref":"@B"},"B":{"$ref":"@A"}`, fine: anything},
		"free object":       {`{"type":"object"}`, "", []string{`{"a":1}`, `{"a":"x"}`}, `[1]`, "FIELD_TYPE_CHANGED $"},
		"required":          {needsA, "", []string{`{"a":1,"extra":2}`, `{"a":1.5}`}, `{}`, "FIELD_REMOVED a"},
		"required, untyped": {`{"type":"object","required":["a"]}`, "", []string{`{"a":null}`, `{"a":[1]}`}, `{"b":1}`, "FIELD_REMOVED a"},
		"optional":          {`{"properties":{"a":{"type":"string","required":true}}}`, "", []string{`{}`}, `{"a":null}`, "FIELD_NOW_NULLABLE a"},
		"write only":        {`{"required":["a"],"properties":{"a":{"type":"string","writeOnly":true}}}`, "", []string{`{}`}, `{"a":1}`, "FIELD_TYPE_CHANGED a"},
		"nullable":          {`{"items":{"nullable":true,"allOf":[` + needsA + `]}}`, "", []string{`[null,{"a":1}]`}, `[{}]`, "FIELD_REMOVED [].a"},
		"type list":         {`{"items":{"type":["string","null"]}}`, "", []string{`[null,"x"]`}, `[1]`, "FIELD_TYPE_CHANGED []"},
		"enum":              {`{"items":{"enum":["x",null]}}`, "", []string{`[null,"y"]`}, `[1]`, "FIELD_TYPE_CHANGED []"},
		"tuple":             {`{"type":"array","prefixItems":[{"type":"string"}],"items":{"type":"integer"}}`, "", []string{`["x",1]`}, `"x"`, "FIELD_TYPE_CHANGED $"},
		"format":            {`{"items":{"type":"string","format":"date"}}`, "", []string{`["2026-01-31"]`}, `["soon"]`, "FIELD_FORMAT_CHANGED []"},
		"uri":               {schema: `{"items":{"type":"string","format":"uri"}}`, fine: []string{`["mailto:x"]`}},
		"allOf":             {`{"allOf":[` + needsA + `,` + needsB + `]}`, "", []string{`{"a":1,"b":"x"}`}, `{"a":1}`, "FIELD_REMOVED b"},
		"oneOf":             {`{"oneOf":[` + needsA + `,` + needsB + `]}`, "", []string{`{"a":1}`, `{"b":"x"}`}, `{"a":true}`, "FIELD_TYPE_CHANGED a"},
		"tagged": {`{"items":{"oneOf":[{"allOf":[{"properties":{"type":{"const":"cat"}}},` + needsA + `]},{"allOf":[{"properties":{"type":{"enum":["dog"]}}},` + needsB + `]}]}}`, "",
			[]string{`[{"type":"cat","a":1}]`, `[{"type":"dog","b":"x"},{"type":"cat","a":1}]`}, `[{"type":"cat","b":"x"}]`, "FIELD_REMOVED [].a if [].type=cat"},
		"discriminator": {`{"required":["kind"],"oneOf":[{"$ref":"@A"},{"$ref":"@B"}],"discriminator":{"propertyName":"kind","mapping":{"first":"@A"}}}`,
			`"A":` + needsA + `,"B":` + needsB, []string{`{"kind":"first","a":1}`, `{"kind":"B","b":"x"}`}, `{"kind":"B","a":1}`, "FIELD_REMOVED b if kind=B"},
		"one of required":    {`{"type":"object","oneOf":[{"required":["a","c"]},{"required":["b","c"]}]}`, "", []string{`{"b":1,"c":1}`}, `{"a":1}`, "FIELD_REMOVED c"},
		"map":                {`{"type":"object","additionalProperties":` + needsA + `}`, "", []string{`{"x":{"a":1}}`, `{}`}, `{"x":{}}`, "FIELD_REMOVED {}.a"},
		"key that is data":   {schema: `{"required":["1234","a"],"properties":{"1234":{"type":"string"}}}`, fine: []string{`{"1234":"x","a":1}`}},
		"parent lists heirs": {`{"$ref":"@Pet"}`, pets, []string{`{"name":"x","a":1}`, `{"name":"x","b":"y"}`}, `{"a":1}`, "FIELD_REMOVED name"},
		"recursion": {`{"$ref":"@Tree"}`, tree, []string{`{"a":1,"kids":[null,{"a":2,"kids":[{"a":3}]}]}`},
			`{"a":1,"kids":[{"a":2,"kids":[{"kids":[]}]}]}`, "FIELD_NOW_OPTIONAL a"},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := fromSpec(t, answering(tc.schema, tc.components))
			for _, answer := range tc.fine {
				r := verify(t, p, hartest.HAR(hartest.Entry{URL: site + "/thing", Answer: answer}))
				assert.Check(t, cmp.Len(alarms(r), 0), answer)
				assert.Check(t, cmp.Len(r.Checked, 1), answer)
			}
			if tc.bad != "" {
				assert.DeepEqual(t, alarms(verify(t, p, hartest.HAR(hartest.Entry{URL: site + "/thing", Answer: tc.bad}))), []string{"breaking " + tc.finding})
			}
		})
	}
}

func TestATypeThatDoesNotExistIsNamed(t *testing.T) {
	_, spec := fromSpec(t, answering(`{"properties":{"a":{"type":"int"},"b":{"type":"int"},"c":{"type":["String","Integer","null"]}}}`, ""))
	assert.DeepEqual(t, spec.Notes, []openapi.Remark{{Operation: `type "int"`, Text: "JSON Schema has no such type, so a value of it may be anything"}})
}

func TestOneMissingFieldInManyIsBreaking(t *testing.T) {
	p, _ := fromSpec(t, answering(`{"items":{"required":["a"],"properties":{"a":{"type":"integer"}}}}`, ""))
	file := hartest.HAR(hartest.Entry{URL: site + "/thing", Answer: "[" + strings.Repeat(`{"a":1},`, 900) + "{}]"})
	assert.DeepEqual(t, alarms(verify(t, p, file)), []string{"breaking FIELD_NOW_OPTIONAL [].a"})

	_, err := p.Accept(t.Context())
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(alarms(verify(t, open(t, p.Ref()), file)), 0), "accept takes the traffic's word over the document's")
}

func TestSchemasThatExplodeAreCutShort(t *testing.T) {
	for name, tc := range map[string]struct {
		level string
		cut   bool
	}{
		"fields": {`{"required":["a"],"properties":{"a":NEXT,"b":NEXT,"c":NEXT}}`, true},
		"chain":  {`{"required":["a"],"properties":{"a":NEXT}}`, true},
		"allOf":  {`{"required":["a"],"allOf":[NEXT,NEXT]}`, false},
		"mixed":  {`{"required":["a"],"oneOf":[{"properties":{"a":NEXT}},{"properties":{"a":{"$ref":"@S0"},"b":NEXT},"allOf":[NEXT]}]}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			levels := []string{`"S33":{"type":"object"}`}
			for i := range 33 {
				levels = append(levels, fmt.Sprintf(`"S%d":%s`, i, strings.ReplaceAll(tc.level, "NEXT", fmt.Sprintf(`{"$ref":"@S%d"}`, i+1))))
			}
			spec, err := openapi.Read(strings.NewReader(answering(`{"$ref":"@S0"}`, strings.Join(levels, ","))), openapi.Options{})
			assert.NilError(t, err)
			answer, places := spec.Contracts[0].Active().Answer, 0
			for range answer.All() {
				places++
			}
			assert.Check(t, places <= 2000 && slices.Contains(answer.Names(), "a"), "%d places", places)
			assert.Check(t, cmp.Equal(len(spec.Notes) == 1, tc.cut))
		})
	}
}
