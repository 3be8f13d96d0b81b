package openapi_test

import (
	"encoding"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/fixtures/packs"
)

// published holds the JSON Schemas of the pack files, by name.
type published map[string]*jsonschema.Resolved

func readPublished(t *testing.T) published {
	all := published{}
	for _, name := range []string{"pack", "contract", "fixture"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "docs", "schemas", name+".schema.json"))
		assert.NilError(t, err)
		var s jsonschema.Schema
		assert.NilError(t, json.Unmarshal(text, &s))
		all[name], err = s.Resolve(nil)
		assert.NilError(t, err)
	}
	return all
}

func (all published) check(name string, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return all[name].Validate(value)
}

func (all published) checkPack(t *testing.T, fsys fs.FS) {
	t.Helper()
	for pattern, name := range map[string]string{"pack.json": "pack", "contracts/*.json": "contract", "fixtures/*.json": "fixture"} {
		files, err := fs.Glob(fsys, pattern)
		assert.NilError(t, err)
		assert.Check(t, len(files) > 0 || name == "fixture", pattern)
		for _, file := range files {
			text, err := fs.ReadFile(fsys, file)
			assert.NilError(t, err)
			assert.Check(t, all.check(name, text), path.Base(file))
		}
	}
}

func TestPackFilesMeetTheirSchemas(t *testing.T) {
	all := readPublished(t)
	for _, name := range packs.Names() {
		fsys, err := fs.Sub(packs.FS(), name)
		assert.NilError(t, err)
		all.checkPack(t, fsys)
	}
	all.checkPack(t, os.DirFS(fromHAR(t, "", shopHAR(t, false)).Ref()))
	imported, _ := fromSpec(t, vendor(t))
	all.checkPack(t, os.DirFS(imported.Ref()))
	t.Run("corpus", func(t *testing.T) {
		eachCorpusPack(t, func(t *testing.T, p *pack.Pack, _ []byte) { all.checkPack(t, os.DirFS(p.Ref())) })
	})
}

func TestSchemasCatchTypos(t *testing.T) {
	all := readPublished(t)
	for name, tc := range map[string]struct {
		sound string
		typos []string // each is OLD>NEW
	}{
		"pack": {`{"format":1,"hosts":["a.example"],"keep":["query.mode"],"money_routes":["POST a.example/pay"],"profiles":{"web":{"headers":{}}},
			"ignore":[{"rule":"FIELD_REMOVED","field":"a","reason":"x","expires":"2026-01-31"}]}`,
			[]string{"hosts>host", "query.>qeury.", "POST >", "headers>header", "REMOVED>REMOVE", "2026-01-31>31.01.2026", `"format":1,>`}},
		"contract": {`{"format":1,"operation":"a","effect":"write","args":{"n":["decimal?"]},"variants":[{"route":"POST a.example/a","json":{},
			"evidence":{"request":"reported","answer":"assumed"},"answer":{"$":"object 2, null, same as $"}}]}`,
			[]string{"write>wirte", "decimal>decimel", "POST >POST https://a?", `"json">"jsno"`, `"json":{}>"json":{},"form":{}`, "assumed>guessed", "object>objcet"}},
		"fixture": {`{"format":1,"route":"GET a.example/a","outcomes":{"ok":{"statuses":{"200":1},"answer_kinds":{"json":1},"answer":{"a":"string 1"}}}}`,
			[]string{"statuses>status", "200>2OO", `"json">"jsn"`, "string 1>string one"}},
	} {
		assert.Check(t, all.check(name, []byte(tc.sound)))
		for _, typo := range tc.typos {
			old, changed, _ := strings.Cut(typo, ">")
			assert.Check(t, all.check(name, []byte(strings.Replace(tc.sound, old, changed, 1))) != nil, "%s takes %s", name, typo)
		}
	}
}

func TestSchemasHaveTheKeysOfTheStructs(t *testing.T) {
	all := readPublished(t)
	for name, typ := range map[string]reflect.Type{
		"pack": reflect.TypeFor[pack.Manifest](), "contract": reflect.TypeFor[contracts.Contract](), "fixture": reflect.TypeFor[fixtures.Fixture](),
	} {
		sameKeys(t, all[name].Schema(), all[name].Schema(), typ, "docs/schemas/"+name+".schema.json: $")
	}
	var listed, rules []string
	for _, rule := range all["pack"].Schema().Properties["ignore"].Items.Properties["rule"].Enum {
		listed = append(listed, rule.(string))
	}
	for _, rule := range contracts.Rules() {
		rules = append(rules, string(rule.ID))
	}
	assert.DeepEqual(t, listed, rules)
}

func sameKeys(t *testing.T, root, s *jsonschema.Schema, typ reflect.Type, where string) {
	t.Helper()
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	for _, own := range []reflect.Type{reflect.TypeFor[json.UnmarshalerFrom](), reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]()} {
		if reflect.PointerTo(typ).Implements(own) {
			return
		}
	}
	assert.Assert(t, s != nil, "%s is not described", where)
	if s.Ref != "" {
		s = root.Defs[path.Base(s.Ref)]
	}
	switch typ.Kind() {
	case reflect.Slice:
		sameKeys(t, root, s.Items, typ.Elem(), where+"[]")
	case reflect.Map:
		sameKeys(t, root, s.AdditionalProperties, typ.Elem(), where+"{}")
	case reflect.Struct:
		assert.Check(t, s.AdditionalProperties != nil && s.AdditionalProperties.Not != nil, "%s takes unknown keys", where)
		var keys []string
		for field := range typ.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && key != "-" {
				keys = append(keys, key)
				assert.Assert(t, s.Properties[key] != nil && s.Properties[key].Description != "", "%s.%s needs a schema with a description", where, key)
				sameKeys(t, root, s.Properties[key], field.Type, where+"."+key)
			}
		}
		assert.Check(t, cmp.DeepEqual(slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(keys))), where)
	}
}
