package upstream

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// projectPlainly is what a projection means: it looks each field up by its own path.
func projectPlainly(u *contracts.Use, v jsontext.Value, changed string) jsontext.Value {
	t := u.Type
	switch {
	case len(v) == 0, u.Unbound, u.Source.String() == changed, v.Kind() == 'n' && t.Kind != contracts.TypeRaw:
		return nil
	case t.Label && v.Kind() == '{':
		return projectPlainly(u, contracts.Argument(v, contracts.LabelName), changed)
	case t.IsScalar(), t.Kind == contracts.TypeRaw:
		return v
	case t.Kind == contracts.TypeObject:
		out := contracts.NewComposite('{')
		for _, child := range u.Children {
			if value := projectPlainly(child, child.Steps.First(v), changed); value != nil {
				out.Add(child.Field.Name(), value)
			}
		}
		return out.Value()
	}
	elem, out := u.Children[0], contracts.NewComposite('[')
	if v.Kind() == '{' {
		out = contracts.NewComposite('{')
	}
	for name, member := range fixtures.Members(v) {
		value := projectPlainly(elem, elem.Steps[1:].First(member), changed)
		if value == nil {
			value = jsontext.Value("null")
		}
		out.Add(name, value)
	}
	return out.Value()
}

// madeUpValue has few names, so that they repeat, and every kind of value under each.
func madeUpValue(r *rand.Rand, depth int) string {
	pick := func(texts ...string) string { return texts[r.IntN(len(texts))] }
	kind := r.IntN(8)
	if depth == 0 || kind == 0 {
		return pick(`null`, `true`, `-1.5`, `"a,"`, `"}\"\\"`, `"{\"a\":7,\"b\":[1]}"`, `""`)
	}
	var members []string
	for range r.IntN(6) {
		members = append(members, madeUpValue(r, depth-1))
	}
	if kind <= 2 {
		return "[" + strings.Join(members, pick(",", " ,\n")) + "]"
	}
	for i := range members {
		members[i] = pick(`"a"`, `"b"`, `"\u0061"`, `"c"`, `"name"`, `"name"`, `""`) + pick(":", " : ") + members[i]
	}
	return "{" + strings.Join(members, pick(",", " ,\n")) + pick("}", " }")
}

func usesOf(t *testing.T, result, bind string) *contracts.Use {
	t.Helper()
	var contract contracts.Contract
	var variant contracts.Variant
	assert.NilError(t, json.Unmarshal([]byte(result), &contract.Result))
	assert.NilError(t, json.Unmarshal([]byte(bind), &variant.Bind))
	root, err := contract.Uses(&variant)
	assert.NilError(t, err)
	return root
}

func TestProjectingInOnePassEqualsLookingEachFieldUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ result, bind string }{
		{`{"c":"raw","b":"string?","a":"label"}`, `{}`},
		{`{"x":"id","y":"id","a":{"b":"raw","z":"int"},"never":"id?"}`, `{"x":"a.b","y":"a.b.c","a.z":"a.c.a","never":null}`},
		{`{"group":{"a":"id","inner":{"b":"raw"}},"a":"raw","all":"raw"}`, `{"group":"$","group.inner":"$","all":"$"}`},
		{`{"b":[{"name":"label","a":["id"]}],"a":{"*":{"c":"id"}}}`, `{}`},
		{`{"x":"int","y":["int"],"a":"string"}`, `{"x":"a(json).a","y":"b(json).b"}`},
		{`[{"x":"id","b":"id"}]`, `{"$":"a","[].x":"a[].a.b"}`},
		{`{"*":"id"}`, `{"{}":"{}.a"}`},
		{`["raw"]`, `{}`},
		{`"label"`, `{"$":"a.b"}`},
	} {
		root := usesOf(t, c.result, c.bind)
		uses, planned, r := root.All(), newProjection(root), rand.New(rand.NewPCG(1, 2))
		for i := range 400 {
			answer := jsontext.Value(madeUpValue(r, 4))
			changed := contracts.Finding{Rule: contracts.FieldTypeChanged}
			if i%4 == 0 {
				changed.Field = uses[r.IntN(len(uses))].Source.String()
			}
			got := planned.project(answer, contracts.Findings{changed})
			want := projectPlainly(root, root.Steps.First(answer), changed.Field)
			assert.Equal(t, string(got), string(want), "%s of %s", c.result, answer)
		}
	}
}

func TestDecodingDirectlyEqualsProjectingAndDecoding(t *testing.T) {
	t.Parallel()
	type pair struct {
		A Optional[string] `json:"a"`
		B Optional[Raw]    `json:"b"`
	}
	type nested struct {
		X     Optional[Decimal] `json:"x"`
		Group Optional[pair]    `json:"group"`
		Never Optional[ID]      `json:"never"`
	}
	type strict struct {
		A Raw                        `json:"a"`
		B Optional[[]Optional[pair]] `json:"b"`
	}
	const ofPair = `{"a":"label?","b":"raw?"}`
	for _, c := range []struct {
		target       reflect.Type
		result, bind string
	}{
		{reflect.TypeFor[pair](), ofPair, `{}`},
		{reflect.TypeFor[pair](), ofPair, `{"a":"c.a","b":"c"}`},
		{reflect.TypeFor[pair](), ofPair, `{"a":"a(json).a","b":"a"}`},
		{reflect.TypeFor[pair](), `{"b":"raw?","a":"label?"}`, `{}`},
		{reflect.TypeFor[nested](), `{"x":"decimal?","group?":` + ofPair + `,"never":"id?"}`, `{"x":"a.b","group":"$","never":null}`},
		{reflect.TypeFor[nested](), `{"x":"decimal?","group?":` + ofPair + `,"never":"id?"}`, `{"x":"c.c.a","group":"c","never":"name"}`},
		{reflect.TypeFor[strict](), `{"a":"raw","b?":[` + ofPair + `]}`, `{}`},
		{reflect.TypeFor[[]Raw](), `["raw"]`, `{"$":"a"}`},
		{reflect.TypeFor[[]Optional[string]](), `["string?"]`, `{"[]":"[].a"}`},
	} {
		pr, r, direct := newProjection(usesOf(t, c.result, c.bind)), rand.New(rand.NewPCG(3, 4)), 0
		for range 1000 {
			payload := jsontext.Value(madeUpValue(r, 3))
			answer := &Answer{Result: pr.project(payload, nil), unbound: pr.unbound}
			got, want := reflect.New(c.target), reflect.New(c.target)
			if answer.decodeDirectly(pr, payload, got.Interface()) {
				direct++
				assert.NilError(t, answer.Decode(want.Interface()), "%s of %s", c.result, payload)
			}
			assert.Assert(t, reflect.DeepEqual(got.Interface(), want.Interface()), "%s of %s", c.result, payload)
		}
		assert.Assert(t, direct > 20 && direct < 1000, "%d answers for %s were decoded directly", direct, c.result)
	}
}
