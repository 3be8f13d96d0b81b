package openapi_test

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/openapi"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func vendor(t testing.TB) string {
	text, err := os.ReadFile("testdata/vendor.yaml")
	assert.NilError(t, err)
	return string(text)
}

func TestAVendorsDocumentBecomesContracts(t *testing.T) {
	p, spec := fromSpec(t, vendor(t))
	assert.DeepEqual(t, p.Manifest.Hosts, []string{"api.shop.example"})
	assert.DeepEqual(t, spec.OtherHosts, []string{"sandbox.shop.example"})
	const evidence = `"evidence":{"request":"reported","answer":"reported"}}`
	want := map[string]string{
		"list_orders": `read [] {"query":{"filter[state]":"enum(new|paid)?","limit":"int","tags":"string?"}} ` +
			`{"name":"default","route":"GET api.shop.example/v2/orders","query":"{query}","session":["query.key"],` + evidence,
		"get_order": `read [] {"order_id":"id"} ` +
			`{"name":"default","route":"GET api.shop.example/v2/orders/{order_id}","session":["header.authorization"],"errors":[404],` + evidence,
		"put_order": `write ["get_order"] {"order_id":"id","x_shop":"string","body":{"id":"uuid?","parent":"raw?","total":"number"}} ` +
			`{"name":"default","route":"PUT api.shop.example/v2/orders/{order_id}","headers":{"Idempotency-Key":"{$uuid}","X-Shop":"{x_shop}"},` +
			`"json":"{body}","session":["header.authorization"],"errors":[404],` + evidence,
		"post_order_cancel": `write ["get_order"] {"id":"id","body?":{"reason":"string"}} ` +
			`{"name":"default","route":"POST api.shop.example/v2/orders/{id}/cancel","form":"{body}","session":["header.authorization"],"returns":"empty",` + evidence,
		"post_photos": `write [] null {"name":"default","route":"POST api.shop.example/v2/photos","session":["header.authorization"],` +
			`"returns":"any","evidence":{"request":"assumed","answer":"assumed"}}`,
	}
	got := map[string]string{}
	for _, c := range p.Contracts {
		v := *c.Active()
		v.Answer = nil
		got[c.Operation] = strings.Join([]string{string(c.Effect), string(encode(t, c.Needs)), string(encode(t, c.Args)), string(encode(t, &v))}, " ")
	}
	assert.DeepEqual(t, got, want)
	assert.Equal(t, p.Contract("put_order").Summary, "Replace an order.")
	assert.Equal(t, string(encode(t, p.Contract("get_order").Active().Answer)),
		`{"$":"object 1000000","id":"uuid 1000000","parent":"object 1000000, absent 1000000, same as $","total":"number 1000000"}`)

	assert.Assert(t, cmp.Len(spec.Skipped, 4))
	for i, want := range []string{"GET /broken: /parameters has the wrong type", "PUT /broken: $ref #/nowhere leads nowhere",
		"GET /photos/{name}.{ext}: template", "GET /remote: $ref other.yaml#/Thing is outside the file"} {
		assert.Check(t, cmp.Contains(spec.Skipped[i].Operation+": "+spec.Skipped[i].Text, want))
	}
	export(t, p)
}

func TestEncodingsReadAlike(t *testing.T) {
	read := func(doc string) string {
		spec, err := openapi.Read(strings.NewReader(doc), openapi.Options{})
		assert.NilError(t, err)
		return string(encode(t, spec))
	}
	for _, doc := range []string{vendor(t), answering(`{"type":"object"}`, "\n")} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(doc)
		assert.NilError(t, err)
		assert.Check(t, read("\ufeff"+strings.ReplaceAll(doc, "\n", "\r\n")) == read(doc))
		assert.Check(t, read(wide) == read(doc))
	}
}

func TestServers(t *testing.T) {
	base := func(text string) *url.URL {
		u, err := openapi.ParseBaseURL(text)
		assert.NilError(t, err)
		return u
	}
	const two = `[{url: "https://a.example/v1"}, {url: "https://b.example/v2"}]`
	for _, tc := range []struct {
		servers string
		opts    openapi.Options
		want    string
	}{
		{two, openapi.Options{}, "GET a.example/v1/me"},
		{two, openapi.Options{Hosts: []string{"b.example"}}, "GET b.example/v2/me"},
		{two, openapi.Options{Hosts: []string{"c.example"}}, "its servers are on a.example, b.example"},
		{two, openapi.Options{BaseURL: base("http://localhost:81/x/")}, "GET localhost:81/x/me"},
		{`[{url: /api}]`, openapi.Options{}, "add --host HOST or --base-url URL"},
		{`[{url: /api}]`, openapi.Options{Hosts: []string{"c.example"}}, "GET c.example/api/me"},
		{`[{url: api}]`, openapi.Options{BaseURL: base("https://c.example")}, "GET c.example/api/me"},
		{`[{url: /api}]`, openapi.Options{BaseURL: base("https://c.example/")}, "GET c.example/me"},
		{`[{url: "//A.example"}]`, openapi.Options{}, "GET a.example/me"},
		{`[{url: "https://{tenant}.example"}]`, openapi.Options{}, "add --host HOST or --base-url URL"},
		{`[]`, openapi.Options{}, "add --host HOST or --base-url URL"},
		{`[]`, openapi.Options{Hosts: []string{"c.example"}}, "GET c.example/me"},
	} {
		spec, err := openapi.Read(strings.NewReader("openapi: 3.1.0\npaths: {/me: {get: {}}}\nservers: "+tc.servers), tc.opts)
		if err != nil {
			assert.Check(t, cmp.ErrorContains(err, tc.want), tc.servers)
		} else {
			assert.Check(t, cmp.Equal(spec.Contracts[0].Active().Route.String(), tc.want), tc.servers)
		}
	}
	for _, text := range []string{"shop.example", "ftp://shop.example", "https://me:pw@shop.example", "https://shop.example/?key=1"} {
		_, err := openapi.ParseBaseURL(text)
		assert.Check(t, cmp.ErrorContains(err, "write the base URL like"))
	}
}

func TestWhatOpenAPI32Adds(t *testing.T) {
	p, spec := fromSpec(t, `openapi: 3.2.0
servers: [{url: "https://shop.example", name: main}]
components: {mediaTypes: {Order: {schema: {required: [total], properties: {total: {type: number}}}}}}
paths:
  /orders:
    get:
      parameters: [{name: q, in: querystring, content: {application/x-www-form-urlencoded: {schema: {properties: {page: {type: integer}}}}}}]
      responses: {200: {content: {application/json: {$ref: "#/components/mediaTypes/Order"}}}}
    query: {requestBody: {content: {application/json: {$ref: "#/components/mediaTypes/Order"}}}}
    additionalOperations: {COPY: {}}
  /odd:
    get: {parameters: [{name: q, in: querystring, content: {application/json: {}}}]}
`)
	assert.DeepEqual(t, spec.Skipped, []openapi.Remark{{Operation: "GET /odd", Text: "its query is no form with named fields"}})
	var got []string
	for _, c := range p.Contracts {
		got = append(got, c.Active().Route.Method+" "+string(encode(t, c.Args)))
	}
	assert.DeepEqual(t, got, []string{`COPY null`, `GET {"query?":{"page":"int?"}}`, `QUERY {"body?":{"total":"number"}}`})
	short := hartest.HAR(hartest.Entry{URL: "https://shop.example/orders", Answer: `{"sum":1}`})
	assert.DeepEqual(t, alarms(verify(t, p, short)), []string{"breaking FIELD_REMOVED total"})
}

func TestFilesThatAreRefused(t *testing.T) {
	laughs := "openapi: 3.0.0\na0: &a0 [x, x]\n"
	for _, n := range strings.Split("0 1 2 3 4 5 6 7 8 9 a b c d e f g h i j k l m n o p q r s t", " ")[1:] {
		last := laughs[strings.LastIndex(laughs, "&")+1:][:2]
		laughs += "a" + n + ": &a" + n + " [*" + last + ", *" + last + "]\n"
	}
	for doc, want := range map[string]string{
		"\ufeff\r\n":                       "it is empty",
		`just words`:                       `no "openapi" key`,
		`[1]`:                              `no "openapi" key`,
		`swagger: "2.0"`:                   "it is Swagger 2.0",
		`openapi: 4.0.0`:                   "it is OpenAPI 4.0.0",
		`openapi: 3.0`:                     "describes no operations",
		string(hartest.HAR()):              "kalka import-har",
		"{\n\"openapi\": \"3.1.0\"":        "line 2 is not valid JSON",
		"a: b: c":                          "neither JSON nor YAML",
		"openapi: 3.1.0\npaths:\n\t/a: {}": "(line 3: ",
		"openapi: 3.1.0\nx-kalka-pack: {format: 1.5}": "/format has the wrong type of value",
		laughs:       "aliases expand too far",
		"a: &a [*a]": "aliases",
		"openapi: 3.1.0\npaths: {/a: {$ref: '#/paths/~1a'}}": "round in a circle",
		"openapi: 3.1.0\nx-kalka-pack: {format: 99}":         "upgrade kalka",
	} {
		_, err := openapi.Read(strings.NewReader(doc), openapi.Options{})
		assert.Check(t, cmp.ErrorContains(err, want), doc)
	}
}

func TestAddingToAPackChangesNothingThatItHas(t *testing.T) {
	p := fromHAR(t, `{"format":1,"add_hosts":true,"money_routes":["POST api.shop.example/orders/{id}/cancel"]}`, hartest.HAR(
		hartest.Entry{URL: "https://api.shop.example/v2/orders/1234", Answer: `{"mine":1}`},
		hartest.Entry{Method: "POST", URL: "https://other.example/photos", Answer: `{}`}))
	_, spec := fromSpec(t, vendor(t))
	edits, err := p.Add(t.Context(), spec.Manifest, spec.Contracts)
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(edits, 5))
	after := open(t, p.Ref())
	assert.Check(t, cmp.Len(after.Contracts, 6))
	for _, c := range p.Contracts {
		assert.Check(t, cmp.Equal(string(encode(t, after.Contract(c.Operation))), string(encode(t, c))))
	}
	assert.Check(t, cmp.Equal(after.Contract("post_photos_v2").Active().Route.Host, "api.shop.example"))
	assert.Check(t, cmp.Equal(string(after.Contract("post_order_cancel").Effect), "money"))
	assert.Check(t, cmp.DeepEqual(after.Contract("put_order").Needs, []string{"get_order"}))
	assert.Check(t, cmp.Contains(string(encode(t, after.Manifest.Templates)), "orders/{order_id:id}"))

	_, spec = fromSpec(t, string(export(t, open(t, "pyaterochka")).JSON))
	_, err = after.Add(t.Context(), spec.Manifest, spec.Contracts)
	assert.Check(t, cmp.ErrorContains(err, "nothing was changed"))
	_, err = open(t, "pyaterochka").Add(t.Context(), spec.Manifest, spec.Contracts)
	assert.Check(t, cmp.ErrorContains(err, "is built in"))
}

func FuzzRead(f *testing.F) {
	f.Add(vendor(f))
	f.Add(answering(`{"oneOf":[{"$ref":"#/components/schemas/A"},{"type":["array","null"],"items":true}]}`,
		`"A":{"allOf":[{"$ref":"#/components/schemas/A"}],"x-kalka-seen":"object 2","properties":{"a":{"$ref":"#/components/schemas/A"}}}`))
	f.Add(`{"openapi":"3.1.0","servers":[{"url":"https://a.example"}],"paths":{"/a":{"x-kalka-operations":[{"x-kalka-method":"GET","x-kalka-contract":
		{"operation":"a","args":{"n":"id"},"variant":{"query":{"n":"{n}"},"evidence":{"request":"observed","answer":"assumed"}},"answer":{"type":"object"}}}]}}}`)
	f.Fuzz(func(t *testing.T, doc string) {
		spec, err := openapi.Read(strings.NewReader(doc), openapi.Options{})
		if err != nil {
			return
		}
		for _, c := range spec.Contracts {
			assert.NilError(t, c.Validate())
			stored := *c
			stored.Variants = nil
			assert.NilError(t, json.Unmarshal(encode(t, c), &stored))
			assert.Assert(t, slices.Equal(encode(t, &stored), encode(t, c)))
		}
	})
}
