package openapi_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/openapi"
	"github.com/kalka-mcp/kalka/har/hartest"
)

const site = "https://shop.example"

func TestShapesBecomeSchemas(t *testing.T) {
	for name, tc := range map[string]struct {
		answers []string
		want    string
	}{
		"optional and nullable": {[]string{`{"a":1,"b":null}`, `{"b":"x"}`},
			`{"type":"object","required":["b"],"properties":{"a":{"type":"integer"},"b":{"type":["string","null"]}}}`},
		"union":     {[]string{`[1.5,"x",true]`}, `{"type":"array","items":{"type":["boolean","number","string"]}}`},
		"only null": {[]string{`[null]`}, `{"type":"array","items":{}}`},
		"empty":     {[]string{`[]`}, `{"type":"array","items":{}}`},
		"map":       {[]string{`{"1001":true,"1002":false}`}, `{"type":"object","additionalProperties":{"type":"boolean"}}`},
		"date":      {[]string{`["2026-01-31"]`}, `{"type":"array","items":{"type":"string","format":"date"}}`},
		"blank":     {[]string{`["2026-01-31",""]`}, `{"type":"array","items":{"type":"string"}}`},
		"embedded": {[]string{`["[1]"]`},
			`{"type":"array","items":{"type":"string","contentMediaType":"application/json","contentSchema":{"type":"array","items":{"type":"integer"}}}}`},
		"recursion": {[]string{`{"n":1,"next":{"n":2,"next":{"n":3,"next":null}}}`}, `{"$ref":"#/components/schemas/get_thing_answer_node"}`},
	} {
		t.Run(name, func(t *testing.T) {
			var entries []hartest.Entry
			for _, answer := range tc.answers {
				entries = append(entries, hartest.Entry{URL: site + "/thing", Answer: answer})
			}
			file := hartest.HAR(entries...)
			p := fromHAR(t, "", file)
			assert.Equal(t, at(t, export(t, p).JSON, "components", "schemas", "get_thing_answer"), tc.want)
			roundTrip(t, p, file)
		})
	}
}

func TestRequestsEnvelopesAndErrors(t *testing.T) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Authorization": {"Bearer s3cr3t"}}
	entry := hartest.Entry{Method: "POST", URL: site + "/carts/1234/items?mode=fast", Header: header, Body: `note=x&item={"qty":2}`}
	ok, refused, missing := entry, entry, entry
	ok.Answer, refused.Answer, missing.Answer, missing.Status = `{"code":"OK","payload":{"total":1.5}}`, `{"code":"NO"}`, `{"why":"x"}`, 404
	file := hartest.HAR(ok, refused, missing)
	p := fromHAR(t, `{"format":1,"hosts":["shop.example"],"envelopes":{"default":{"payload":["payload"],
		"rules":[{"field":"code","not":["OK"],"outcome":"refused"}]}}}`, file)
	doc := export(t, p).JSON
	op := func(names ...string) string {
		return at(t, doc, append([]string{"paths", "/carts/{cart_id}/items", "post"}, names...)...)
	}
	assert.Check(t, cmp.Equal(at(t, doc, "servers"), `[{"url":"https://shop.example"}]`))
	assert.Check(t, cmp.Equal(op("parameters"), `[{"name":"cart_id","in":"path","required":true,"schema":{"type":"string"}},`+
		`{"name":"mode","in":"query","required":true,"schema":{"type":"string"}}]`))
	assert.Check(t, cmp.Equal(op("requestBody", "content", "application/x-www-form-urlencoded", "encoding"), `{"item":{"contentType":"application/json"}}`))
	assert.Check(t, cmp.Equal(op("security"), `[{"header_authorization":[]}]`))
	assert.Check(t, cmp.Equal(at(t, doc, "components", "securitySchemes", "header_authorization"), `{"type":"apiKey","in":"header","name":"authorization"}`))
	assert.Check(t, cmp.Equal(op("responses", "200"), `{"description":"Outcome: ok or refused","content":{"application/json":{"schema":{"anyOf":[`+
		`{"type":"object","required":["code","payload"],"properties":{"code":{"type":"string"},"payload":{"$ref":"#/components/schemas/post_cart_items_answer"}}},`+
		`{"$ref":"#/components/schemas/post_cart_items_refused"}]}}}}`))
	assert.Check(t, cmp.Contains(op("responses", "404"), "post_cart_items_error"))
	assert.Check(t, !bytes.Contains(doc, []byte("s3cr3t")) && !bytes.Contains(doc, []byte("fast")))
	back, _ := fromSpec(t, string(doc))
	assertSameContracts(t, p, back)
	assert.Check(t, cmp.Len(alarms(verify(t, back, file)), 0))
}

func TestOperationsThatShareAPlaceComeBack(t *testing.T) {
	graphQL := func(name string) hartest.Entry {
		return hartest.Entry{Method: "POST", URL: site + "/graphql", Answer: `{"data":{"n":1}}`,
			Body: `{"operationName":"` + name + `","query":"query ` + name + ` { n }"}`}
	}
	file := hartest.HAR(graphQL("Basket"), graphQL("Orders"),
		hartest.Entry{URL: site + "/orders/1234", Answer: `{"a":1}`},
		hartest.Entry{URL: "http://localhost:8080/orders/1234", Answer: `{"b":1}`},
		hartest.Entry{Method: "PROPFIND", URL: site + "/files", Answer: `{"c":1}`})
	p := fromHAR(t, `{"format":1,"add_hosts":true,"templates":["localhost:8080/orders/{number}"]}`, file)
	done := export(t, p)
	assert.Check(t, cmp.Equal(done.Operations, 5))
	assert.Check(t, cmp.Equal(done.Shared, 3))
	back, _ := fromSpec(t, string(done.JSON))
	assertSameContracts(t, p, back)
	assert.Check(t, cmp.DeepEqual(back.Manifest.PlainHTTP, []string{"localhost:8080"}))
	assert.Check(t, cmp.Len(verify(t, back, file).Checked, 5))
}

func TestADeclaredResultDescribesTheAnswer(t *testing.T) {
	dir := t.TempDir()
	assert.NilError(t, os.Mkdir(filepath.Join(dir, "contracts"), 0o700))
	for name, text := range map[string]string{
		"pack.json": `{"format":1,"hosts":["shop.example"]}`,
		"contracts/cart.json": `{"format":1,"operation":"cart","effect":"write","needs":["later"],"args":{"n":"decimal"},
			"result":{"note":"string?","total":"decimal","gone":"string?"},
			"variants":[{"name":"v1","route":"POST shop.example/cart","json":{"qty":"{n:number}","type":"CART"},
			"bind":{"note":"basket.note","total":"basket.sum","gone":null},"evidence":{"request":"reported","answer":"reported"}}]}`,
		"contracts/later.json": `{"format":1,"operation":"later","effect":"read","variants":[{"name":"v1","evidence":{"request":"assumed","answer":"assumed"}}]}`,
	} {
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	done := export(t, open(t, dir))
	assert.Check(t, cmp.DeepEqual(done.LeftOut, []string{"later/v1"}))
	assert.Check(t, cmp.Equal(at(t, done.JSON, "components", "schemas", "cart_answer"), `{"type":"object","required":["basket"],"properties":{"basket":`+
		`{"type":"object","required":["sum"],"properties":{"note":{"type":["string","null"]},"sum":{"type":["number","string"]}}}}}`))
	assert.Check(t, cmp.Equal(at(t, done.JSON, "paths", "/cart", "post", "requestBody", "content", "application/json", "schema", "properties"),
		`{"qty":{"type":"number"},"type":{"type":"string","const":"CART"}}`))

	back, spec := fromSpec(t, string(done.JSON))
	assert.Check(t, cmp.Equal(string(back.Contract("cart").Active().Evidence.Request), "assumed"), "a write must not lose a need and stay sendable")
	assert.Check(t, cmp.Contains(spec.Notes[0].Text, "needs the read later"))
}

func TestAnEditedSchemaWinsOverItsCounts(t *testing.T) {
	file := hartest.HAR(hartest.Entry{URL: site + "/thing", Answer: `{"n":1}`})
	doc := strings.Replace(string(export(t, fromHAR(t, "", file)).JSON), `"type": "integer"`, `"type": "boolean"`, 1)
	back, _ := fromSpec(t, doc)
	assert.DeepEqual(t, alarms(verify(t, back, file)), []string{"breaking FIELD_TYPE_CHANGED n"})
}

func TestSettingsStayOutOfAnExport(t *testing.T) {
	p := open(t, "pyaterochka")
	before := export(t, p).JSON
	assert.NilError(t, p.Configure(t.Context(), map[string]string{"endpoints": `{"cart_get":{"path":"/mine/{cart_id}"}}`}))
	p, err := p.Current(t.Context())
	assert.NilError(t, err)
	assert.Check(t, cmp.Equal(p.Contract("cart_get").Active().Name, "config"))
	assert.Check(t, bytes.Equal(export(t, p).JSON, before))
}

func TestAPackWithoutContractsIsNotExported(t *testing.T) {
	_, err := openapi.Export(t.Context(), open(t, t.TempDir()))
	assert.ErrorContains(t, err, "kalka contracts accept")
}
