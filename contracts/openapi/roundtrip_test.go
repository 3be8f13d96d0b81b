package openapi_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/fixtures/packs"
	"github.com/kalka-mcp/kalka/har"
)

// roundTrip checks all that is promised of a pack and the HAR that it was made
// from. It returns the packs read back with and without the extensions.
func roundTrip(t *testing.T, p *pack.Pack, file []byte) []*pack.Pack {
	t.Helper()
	done := export(t, p)
	back, spec := fromSpec(t, string(done.JSON))
	assert.Check(t, cmp.Len(spec.Skipped, 0))
	assertSameContracts(t, p, back)
	r := verify(t, back, file)
	assert.Check(t, cmp.Len(alarms(r), 0))
	assert.Check(t, cmp.DeepEqual(r.Checked, verify(t, p, file).Checked))
	answersMeet(t, p, done.JSON, file)

	bare, spec := fromSpec(t, string(plain(done.JSON)))
	assert.Check(t, cmp.Len(spec.Skipped, 0))
	assert.Check(t, cmp.Len(verify(t, bare, file).Findings.Only(contracts.Breaking), 0))
	return []*pack.Pack{back, bare}
}

// assertSameContracts allows for unknown routes, and for evidence that is no longer first-hand.
func assertSameContracts(t *testing.T, p, back *pack.Pack) {
	t.Helper()
	exported := 0
	for _, c := range p.Contracts {
		want := *c
		want.Variants = slices.DeleteFunc(slices.Clone(c.Variants), func(v *contracts.Variant) bool { return !v.Known() })
		if len(want.Variants) == 0 {
			continue
		}
		exported++
		want.Needs = slices.DeleteFunc(slices.Clone(c.Needs), func(name string) bool { return back.Contract(name) == nil })
		text := strings.ReplaceAll(string(encode(t, &want)), `"observed"`, `"reported"`)
		if len(want.Needs) < len(c.Needs) {
			text = strings.ReplaceAll(text, `"request":"reported"`, `"request":"assumed"`)
		}
		assert.Check(t, cmp.Equal(string(encode(t, back.Contract(c.Operation))), text))
	}
	assert.Check(t, cmp.Len(back.Contracts, exported))
}

// refusalsOf returns a manifest's refusals, for the operations that came back.
func refusalsOf(m *pack.Manifest, back *pack.Pack) contracts.Refusals {
	listed := maps.Clone(m.Refusals)
	maps.DeleteFunc(listed, func(operation string, _ []contracts.Refusal) bool { return back.Contract(operation) == nil })
	return listed
}

// answersMeet has a JSON Schema validator check each recorded answer against its exported schema.
func answersMeet(t *testing.T, p *pack.Pack, text, file []byte) {
	t.Helper()
	doc := members(bytes.ReplaceAll(text, []byte("#/components/schemas/"), []byte("#/$defs/")))
	var defs map[string]*jsonschema.Schema
	if all := members(doc["components"])["schemas"]; all != nil {
		assert.NilError(t, json.Unmarshal(all, &defs))
	}
	responses := map[string]jsontext.Value{}
	for _, item := range fixtures.Members(members(lifted(t, encode(t, doc)))["paths"]) {
		for _, op := range fixtures.Members(item) {
			responses[fixtures.Text(members(op)["operationId"])] = members(op)["responses"]
		}
	}
	for r := har.NewReader(bytes.NewReader(file)); ; {
		e, err := r.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil || e.Response.Body.Kind != har.JSON || e.Status == http.StatusNotModified {
			continue
		}
		operation := p.ContractsOf(e)[0].Operation
		var s jsonschema.Schema
		assert.NilError(t, json.Unmarshal([]byte(at(t, responses[operation], strconv.Itoa(e.Status), "content", "application/json", "schema")), &s))
		s.Defs = defs
		resolved, err := s.Resolve(nil)
		assert.NilError(t, err)
		var value any
		assert.NilError(t, json.Unmarshal(fixtures.Document(e.Response.Body), &value))
		assert.Check(t, resolved.Validate(value), operation)
	}
}

func TestTheShopComesBackAndItsDriftIsCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("it is large, and runs on one goroutine")
	}
	t.Parallel()
	file, drifted := shopHAR(t, false), shopHAR(t, true)
	p := fromHAR(t, "", file)
	want := alarms(verify(t, p, drifted))
	assert.Assert(t, cmp.Len(want, 3))
	for _, back := range roundTrip(t, p, file) {
		assert.DeepEqual(t, alarms(verify(t, back, drifted)), want)
	}
	doc := export(t, p).JSON
	assert.Check(t, !bytes.Contains(bytes.ToUpper(doc), []byte("PLANTED")))
	assert.Check(t, bytes.Equal(doc, export(t, fromHAR(t, "", file)).JSON), "the same traffic gives other bytes")
}

func TestRealTrafficComesBack(t *testing.T) {
	t.Parallel()
	eachCorpusPack(t, func(t *testing.T, p *pack.Pack, file []byte) { roundTrip(t, p, file) })
}

func TestBuiltInPacksComeBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it is large, and runs on one goroutine")
	}
	t.Parallel()
	for _, name := range packs.Names() {
		t.Run(name, func(t *testing.T) {
			p := open(t, name)
			done := export(t, p)
			var unknown []string
			for _, c := range p.Contracts {
				for _, v := range c.Variants {
					if !v.Known() {
						unknown = append(unknown, c.Operation+"/"+v.Name)
					}
				}
			}
			assert.DeepEqual(t, slices.Sorted(slices.Values(done.LeftOut)), slices.Sorted(slices.Values(unknown)))
			back, spec := fromSpec(t, string(done.JSON))
			assert.Check(t, cmp.Len(spec.Skipped, 0))
			assertSameContracts(t, p, back)
			rules := func(m *pack.Manifest) string {
				return string(encode(t, []any{m.Envelopes, m.Profiles, m.Generations, refusalsOf(m, back)}))
			}
			assert.Check(t, cmp.Equal(rules(back.Manifest), rules(p.Manifest)))
			assert.Check(t, cmp.Equal(string(encode(t, back.Manifest.MoneyRoutes)), string(encode(t, p.Manifest.MoneyRoutes))))
			_, spec = fromSpec(t, string(plain(done.JSON)))
			assert.Check(t, cmp.Len(spec.Contracts, done.Operations-done.Shared))
		})
	}
}
