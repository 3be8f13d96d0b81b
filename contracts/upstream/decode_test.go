package upstream

import (
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"
)

type folder struct {
	Name     string                   `json:"name"`
	Size     Optional[int64]          `json:"size,omitzero"`
	Extra    Optional[Raw]            `json:"extra,omitzero"`
	Prices   Optional[map[ID]Decimal] `json:"prices,omitzero"`
	Parent   Optional[*folder]        `json:"parent,omitzero"`
	Children Optional[[]folder]       `json:"children,omitzero"`
	Shared   Optional[bool]           `json:"shared,omitzero"`
}

func TestDecodeFillsInAllThatItCanAndNamesTheFirstFault(t *testing.T) {
	for _, c := range []struct{ name, answer, want, fault string }{
		{
			"every type, spaced and escaped",
			` { "unused" : [ { "name" : 1 } ] , "n\u0061me" : "a\"b" , "size" : "-3" , "extra" : {"a":[1]} , "prices" : { "7" : 1.50 } ,
			"parent" : { "name" : 5 } , "children" : [ { "name" : "" , "children" : [ ] } ] , "shared" : false } `,
			`{"name":"a\"b","size":-3,"extra":{"a":[1]},"prices":{"7":"1.50"},"parent":{"name":"5"},"children":[{"name":"","children":[]}],"shared":false}`, "",
		},
		{"bad UTF-8 is replaced", "{\"name\":\"a\xff\xffb\"}", "{\"name\":\"a\ufffd\ufffdb\"}", ""},
		{"rows in another order, and names that start alike", `{"name":"a","children":[{"name":"b","size":1},{"name":"c","sizes":2},{"size":3,"name":"d"}]}`,
			`{"name":"a","children":[{"name":"b","size":1},{"name":"c"},{"name":"d","size":3}]}`, ""},
		{"null is absent", `{"name":"a","size":null,"extra":null,"parent":null}`, `{"name":"a"}`, ""},
		{"the last of two counts", `{"name":[],"size":1,"parent":{"name":"p","size":2},"name":"b","size":null,"parent":{"name":"q"}}`, `{"name":"b","parent":{"name":"q"}}`, ""},
		{"also when it is the wrong one", `{"name":"a","name":null}`, `{"name":""}`, "name is absent or null"},
		{"faults come in the type's order", `{"shared":"yes","size":1.5,"name":"a"}`, `{"name":"a","size":0,"shared":false}`, "size cannot be read as int64"},
		{"reading goes on after a fault", `{"children":[{"name":{"a":"}"}},{},{"name":"c"}],"name":"a"}`,
			`{"name":"a","children":[{"name":""},{"name":""},{"name":"c"}]}`, "children[].name cannot be read as string"},
		{"no object", `[{"name":"a"}]`, `{"name":""}`, "cannot be read as upstream.folder"},
		{"no answer", ``, `{"name":""}`, "is absent or null"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got folder
			if err := (&Answer{Result: Raw(c.answer)}).Decode(&got); c.fault == "" {
				assert.NilError(t, err)
			} else {
				assert.ErrorContains(t, err, c.fault)
			}
			text, err := json.Marshal(got)
			assert.NilError(t, err)
			assert.Equal(t, string(text), c.want)
		})
	}
}
