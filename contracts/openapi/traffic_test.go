package openapi_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/openapi"
)

// trafficCase returns one of the small HARs that the commands are tested with, or nil.
func trafficCase(name string) []byte {
	file, _ := os.ReadFile(filepath.Join("..", "..", "cmd", "kalka", "testdata", "traffic", name+".har"))
	return file
}

func TestEachKindOfCallAndCaseComesBack(t *testing.T) {
	t.Parallel()
	for _, name := range strings.Fields(`json-rpc rpc-method trpc-batch graphql-batch graphql-anonymous file-paths slash-in-parameter
		write-over-get tagged-union union-result sparse-fields paging-token odd-query-names etag-if-match`) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := fromHAR(t, "", trafficCase(name+".before"))
			readPublished(t).checkPack(t, os.DirFS(p.Ref()))
			back, spec := fromSpec(t, string(export(t, p).JSON))
			assert.Check(t, cmp.Len(spec.Skipped, 0))
			assertSameContracts(t, p, back)
			for _, kind := range []string{".before", ".same", ".broken"} {
				if file := trafficCase(name + kind); file != nil {
					assert.Check(t, cmp.DeepEqual(alarms(verify(t, back, file)), alarms(verify(t, p, file))), kind)
				}
			}
		})
	}
}

func TestOtherToolsSeeSelectorsAndSpans(t *testing.T) {
	t.Parallel()
	rpc := export(t, fromHAR(t, "", trafficCase("json-rpc.before"))).JSON
	body := []string{"paths", "/rpc", "post", "requestBody", "content", "application/json", "schema"}
	assert.Equal(t, at(t, rpc, append(body, "properties", "method")...), `{"type":"string","const":"cart.add"}`)

	files := export(t, fromHAR(t, "", trafficCase("file-paths.before"))).JSON
	assert.Check(t, cmp.Contains(string(files), `"x-multi-segment": true`))
	assert.Check(t, !strings.Contains(at(t, plain(files), "paths"), "...}"))
}

func TestAVendorsPathsSayWhatTheyTakeAndDo(t *testing.T) {
	t.Parallel()
	const get = `{"get":{"responses":{}}}`
	_, spec := fromSpec(t, `{"openapi":"3.1.0","servers":[{"url":"https://shop.example"}],"paths":{"/a/{proxy+}":`+get+`,"/cart/clear":`+get+
		`,"/b/{id}/{file}":{"parameters":[{"name":"file","in":"path","x-multi-segment":true}],"get":{"responses":{}}}}}`)
	effects := map[string]contracts.Effect{}
	for _, c := range spec.Contracts {
		effects[c.Active().Route.Path] = c.Effect
	}
	assert.DeepEqual(t, effects, map[string]contracts.Effect{"/a/{proxy...}": contracts.Read, "/b/{id}/{file...}": contracts.Read, "/cart/clear": contracts.Write})
}

func TestOtherToolsSeeCases(t *testing.T) {
	t.Parallel()
	file := trafficCase("tagged-union.before")
	bare := roundTrip(t, fromHAR(t, "", file), file)[1]
	assert.Check(t, verify(t, bare, trafficCase("tagged-union.broken")).Findings.Break())
	assert.Check(t, !verify(t, bare, trafficCase("tagged-union.same")).Findings.Break())
}

func TestLinksFollowABaseURL(t *testing.T) {
	t.Parallel()
	base, err := openapi.ParseBaseURL("https://test.example/next")
	assert.NilError(t, err)
	doc := export(t, fromHAR(t, "", trafficCase("etag-if-match.before"))).JSON
	spec, err := openapi.Read(bytes.NewReader(doc), openapi.Options{BaseURL: base})
	assert.NilError(t, err)
	linked := 0
	for _, c := range spec.Contracts {
		for _, link := range c.Active().Links {
			if link.Route.Host != "" {
				linked++
				assert.Check(t, cmp.Contains(link.Route.String(), " test.example/next/"))
			}
		}
	}
	assert.Assert(t, linked > 0)
}
