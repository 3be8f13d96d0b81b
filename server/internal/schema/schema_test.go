package schema

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/upstream"
)

type sample struct {
	ID     upstream.ID      `json:"id"`
	Amount upstream.Decimal `json:"amount,omitzero" min:"0.01"`
	Class  int              `json:"class" enum:"1,2" default:"2"`
	Codes  []string         `json:"codes,omitzero" pattern:"[a-z]{2}|x" min:"1"`
	Counts map[string]int   `json:"counts,omitzero" itemmax:"5"`
	Inner  *struct {
		On upstream.Optional[bool] `json:"on"`
	} `json:"inner"`
	Raw upstream.Raw `json:"raw,omitzero"`
}

// Whatever passes the check must decode, and must meet the schema that clients are shown.
func FuzzCheck(f *testing.F) {
	f.Add([]byte(`{"id":1,"amount":1e2,"class":"1","codes":"[\"ab\"]","counts":{"a":5.0},"inner":{"on":true},"raw":[1]}`))
	f.Add([]byte(`{"id":"a","codes":["xx","x"],"inner":null}`))
	s, err := Of(reflect.TypeFor[sample]())
	assert.NilError(f, err)
	var shown jsonschema.Schema
	assert.NilError(f, shown.UnmarshalJSON(s.JSON()))
	resolved, err := shown.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	assert.NilError(f, err)

	f.Fuzz(func(t *testing.T, args []byte) {
		checked, err := s.Check(args)
		if err != nil {
			return
		}
		assert.NilError(t, json.Unmarshal(checked, new(sample)))
		var loose any
		if json.Unmarshal(checked, &loose) == nil { // raw JSON may hold what no float64 can
			assert.NilError(t, resolved.Validate(loose))
		}
		again, err := s.Check(checked)
		assert.NilError(t, err)
		assert.Equal(t, string(again), string(checked))
	})
}

func TestAMalformedTagIsNotIgnored(t *testing.T) {
	_, err := Of(reflect.StructOf([]reflect.StructField{{Name: "Code", Type: reflect.TypeFor[string](), Tag: `json:"code" pattern:"\d"`}}))
	assert.ErrorContains(t, err, "double each backslash")
}
