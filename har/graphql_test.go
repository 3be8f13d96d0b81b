package har_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

// A graphQLRequest is a POST of JSON to /api, or a GET if it has no body.
type graphQLRequest struct{ method, target, contentType, body string }

func (r graphQLRequest) describe() (har.GraphQL, bool) {
	e := har.Exchange{Method: cmp.Or(r.method, "POST"), URL: must(url.Parse(cmp.Or(r.target, "/api")))}
	if r.method == "" && r.body == "" {
		e.Method = "GET"
	}
	e.Request.Body = har.DecodeBody(header("Content-Type", cmp.Or(r.contentType, jsonType)), []byte(r.body))
	return e.GraphQL()
}

func TestGraphQL(t *testing.T) {
	const (
		readDoc   = "query Cart($id: ID) { cart(id: $id, sort: NEW, all: true) { total } }"
		writeDoc  = "mutation Pay { pay { ok } }"
		both      = readDoc + " " + writeDoc
		persisted = `{"persistedQuery":{"version":1,"sha256Hash":"abc"}}`
	)
	post := func(doc, more string) graphQLRequest {
		return graphQLRequest{body: `{"query":` + quote(doc) + more + `}`}
	}
	inURL := func(doc string) string { return "/api?query=" + url.QueryEscape(doc) }
	reads := func(name, doc string) har.GraphQL { return har.GraphQL{Name: name, Document: doc} }
	writes := func(name, doc string) har.GraphQL { return har.GraphQL{Name: name, Mutation: true, Document: doc} }
	one, other := post(readDoc, "").body, post(writeDoc, "").body

	for name, c := range map[string]struct {
		request graphQLRequest
		want    har.GraphQL
	}{
		"query":            {post(readDoc, `,"operationName":null,"variables":{"query":"x"}`), reads("Cart", readDoc)},
		"mutation":         {post(writeDoc, ""), writes("Pay", writeDoc)},
		"subscription":     {post("subscription { tick }", ""), writes("tick", "subscription { tick }")},
		"named of two":     {post(both, `,"operationName":"Cart"`), reads("Cart", both)},
		"second of two":    {post(both, `,"operationName":"Pay"`), writes("Pay", both)},
		"anonymous":        {post("{ mine: cart { total } }", ""), reads("cart", "{ mine: cart { total } }")},
		"through fragment": {post("fragment F on Q { me } { ... { ...F } }", ""), reads("me", "fragment F on Q { me } { ... { ...F } }")},
		"fragment cycle":   {post("fragment F on Q { ...F } { ...F }", ""), reads("", "fragment F on Q { ...F } { ...F }")},
		"comments":         {post("# \"Иван\" 42\nquery A { a # mutation\r}", ""), reads("A", "query A { a \r}")},
		"string":           {post(`query A { a(x: "#") }`, ""), reads("A", "")},
		"block string":     {post(`query A { a(x: """b""") }`, ""), reads("A", "")},
		"number":           {post("query A($n: Int = 1) { a }", ""), reads("A", "")},
		"float":            {post("query A { a(x: [1.5]) }", ""), reads("A", "")},
		"escaped key":      {graphQLRequest{body: `{"\u0071uery":` + quote(writeDoc) + `}`}, writes("Pay", writeDoc)},
		"bare at endpoint": {graphQLRequest{target: "/graphql", body: `{"query":"{ping}"}`}, reads("ping", "{ping}")},

		"GET":           {graphQLRequest{target: inURL(readDoc)}, reads("Cart", readDoc)},
		"GET mutation":  {graphQLRequest{target: inURL(writeDoc)}, writes("Pay", writeDoc)},
		"own type":      {graphQLRequest{contentType: "application/graphql", body: "{me}"}, reads("me", "{me}")},
		"form":          {graphQLRequest{contentType: formType, body: "query=" + url.QueryEscape(readDoc)}, reads("Cart", readDoc)},
		"upload":        {graphQLRequest{contentType: partsType, body: "--b\r\nContent-Disposition: form-data; name=operations\r\n\r\n" + other + "\r\n--b--"}, writes("Pay", writeDoc)},
		"URL agrees":    {graphQLRequest{target: "/api?operationName=Cart", body: one}, reads("Cart", readDoc)},
		"batch":         {graphQLRequest{body: "[" + one + "," + one + "]"}, reads("Cart+Cart", "")},
		"mixed batch":   {graphQLRequest{body: "[" + one + "," + other + "]"}, writes("Cart+Pay", "")},
		"foreign batch": {graphQLRequest{body: "[7," + one + "]"}, writes("Cart", "")},
		"long batch":    {graphQLRequest{body: "[" + strings.Repeat("0,", 1001) + other + "]", target: inURL(readDoc)}, writes("Cart", "")},

		"persisted POST":     {graphQLRequest{body: `{"operationName":"Cart","extensions":` + persisted + `}`}, writes("Cart", "")},
		"persisted GET":      {graphQLRequest{target: "/api?operationName=Cart&extensions=" + url.QueryEscape(persisted)}, reads("Cart", "")},
		"persisted by id":    {graphQLRequest{target: "/graphql", body: `{"id":"abc","variables":{}}`}, writes("", "")},
		"persisted and sent": {post(readDoc, `,"extensions":`+persisted), reads("Cart", readDoc)},

		"two queries":      {post(writeDoc, `,"query":`+quote(readDoc)), writes("Cart", "")},
		"letter case":      {post(readDoc, `,"Query":`+quote(writeDoc)), writes("Pay", "")},
		"decoy":            {post(writeDoc, `,"query":"milk"`), writes("Pay", "")},
		"two names":        {post(both, `,"operationName":"Pay","operationName":"Cart"`), writes("Cart", "")},
		"no name":          {post(both, ""), writes("cart", "")},
		"unknown name":     {post(readDoc, `,"operationName":"Other"`), writes("Other", "")},
		"invalid name":     {post(readDoc, `,"operationName":"me@a.example"`), writes("Cart", "")},
		"name used twice":  {post("query A{a} mutation A{b}", `,"operationName":"A"`), writes("A", "")},
		"document and id":  {post(readDoc, `,"documentId":"abc"`), writes("Cart", "")},
		"URL disagrees":    {graphQLRequest{target: inURL(writeDoc), body: one}, writes("Cart", "")},
		"URL name differs": {graphQLRequest{target: "/api?operationName=Pay", body: post(both, `,"operationName":"Cart"`).body}, writes("Cart", "")},
		"URL and a body":   {graphQLRequest{target: inURL(readDoc), body: `{"cut":`}, writes("Cart", "")},
		"URL and a batch":  {graphQLRequest{target: inURL(writeDoc), body: "[" + one + "]"}, writes("Cart", "")},
		"twice in the URL": {graphQLRequest{target: inURL(readDoc) + "&query=x"}, writes("Cart", "")},
		"also a form":      {graphQLRequest{contentType: formType, body: post(readDoc, `,"x":"&query=mutation{pay}&"`).body}, writes("Cart", "")},
		"DELETE":           {graphQLRequest{method: "DELETE", body: one}, writes("Cart", "")},
		"syntax error":     {post("mutation Pay {", ""), writes("", "")},
		"too many tokens":  {post("query A "+strings.Repeat("{a", 30_000)+strings.Repeat("}", 30_000), ""), writes("", "")},
	} {
		t.Run(name, func(t *testing.T) {
			got, ok := c.request.describe()
			assert.Assert(t, ok)
			assert.Equal(t, got, c.want)
		})
	}
}

func TestNotGraphQL(t *testing.T) {
	for _, r := range []graphQLRequest{
		{},
		{target: "/search?query=milk&id=3"},
		{target: "/search?query=%7Bmilk%7D"},
		{target: "/docs/graphql/search?query=milk"},
		{body: `{"query":"milk","limit":20}`},
		{body: `{"query":"mutation testing"}`},
		{body: `{"query":""}`},
		{body: `{"query":"{\"match\":1}"}`},
		{body: `{"query":{"match":"milk"}}`},
		{body: `{"filter":{"query":"query { a }"}}`},
		{body: `{"operationName":"Transfer","amount":1}`},
		{body: `{"id":1,"variables":{}}`},
		{body: `[{"query":"milk"}]`},
		{body: `[]`},
		{body: `"query"`},
	} {
		got, ok := r.describe()
		assert.Assert(t, !ok, "%+v", r)
		assert.Equal(t, got, har.GraphQL{})
	}
}

func TestARememberedDocumentIsReadForEachRequestsOperation(t *testing.T) {
	t.Parallel()
	const both = `query Cart { cart { id } } mutation Pay { pay { id } }`
	for _, name := range []string{"Cart", "Pay", "Cart", "Pay"} {
		body := `{"query":"` + both + `","operationName":"` + name + `"}`
		e := har.NewExchange(httptest.NewRequest(http.MethodPost, "https://shop.example/graphql", nil), []byte(body), nil, nil, time.Time{})
		op, ok := e.GraphQL()
		assert.Assert(t, ok)
		assert.Equal(t, op, har.GraphQL{Name: name, Mutation: name == "Pay", Document: both})
	}
}
