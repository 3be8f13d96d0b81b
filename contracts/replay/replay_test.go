package replay_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/golden"

	"github.com/kalka-mcp/kalka/contracts/replay"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

const addItem = `POST shop.example/carts/42/items {"plu": 7, "qty": "1.5", "mode": "delivery"}`

func TestAnswers(t *testing.T) {
	h := serve(t, open(t, shop))
	var transcript strings.Builder
	for _, request := range []string{
		"GET shop.example/carts/42", addItem, "GET shop.example/products/9007199254740993", "GET shop.example/products/search?q=tea",
		"GET shop.example/categories", "GET bank.example/categories", "POST bank.example/pay?step=charge&app=web&sessionid=x",
		`POST bank.example/pay?step=quote details={"amount":10.50}`,
	} {
		e := call(h, request)
		assert.Check(t, cmp.Equal(e.Status, http.StatusOK), request)
		assert.Check(t, cmp.Equal(answer(call(h, request)), answer(e)))
		transcript.WriteString("> " + request + "\n" + answer(e) + "\n\n")
	}
	golden.Assert(t, transcript.String(), "answers.golden")
}

func TestPathIDsAreEchoedWhereTheyFit(t *testing.T) {
	h := serve(t, open(t, shop))
	e := call(h, "GET shop.example/carts/9007199254740993")
	assert.Equal(t, values(t, e, "id"), "9007199254740993")
	assert.Equal(t, values(t, e, "items[].cartId"), strings.TrimSpace(strings.Repeat("9007199254740993 ", 3)))
	assert.Assert(t, !strings.Contains(values(t, e, "items[].id")+values(t, e, "owner.id"), "9007199254740993"))

	for _, id := range []string{"abc", "007", "99999999999999999999", "a%22b"} {
		e = call(h, "GET shop.example/carts/"+id)
		_, findings := verify(t, open(t, shop), e)
		assert.Check(t, cmp.Len(findings, 0), id)
		assert.Check(t, cmp.Regexp(`^\d{6}$`, values(t, e, "id")), "an integer stays one")
	}
	assert.Equal(t, values(t, call(h, "GET shop.example/products/a%20b"), "plu"), "a b")
}

func TestRouting(t *testing.T) {
	h := serve(t, open(t, shop))
	assert.Equal(t, answer(call(h, "GET 127.0.0.1:8080/carts/42")), answer(call(h, "GET shop.example/carts/42")))
	for request, want := range map[string]string{
		"GET bank.example/carts/42":                  "GET shop.example/carts/{cart_id} (get_cart)",
		"GET localhost/cart/42":                      "(get_cart)",
		"DELETE localhost/carts/42/items":            "(add_item)",
		"GET shop.example/carts/42/":                 "(get_cart)",
		"GET shop.example/v2/products/search?q=milk": "(search)",
	} {
		e := call(h, request)
		assert.Check(t, cmp.Equal(e.Status, http.StatusNotFound), request)
		assert.Check(t, cmp.Contains(answer(e), want), request)
	}
}

func TestBrokenRequests(t *testing.T) {
	var log []string
	h, err := replay.New(t.Context(), open(t, shop), replay.Options{Log: func(line string) { log = append(log, line) }})
	assert.NilError(t, err)
	add := func(from, to string) string { return strings.Replace(addItem, from, to, 1) }
	for request, want := range map[string]string{
		add(`"plu": 7, `, ``):                                  "body.plu is missing",
		add(`7`, `"5550001"`):                                  "body.plu must be a number, not a string",
		add(`"1.5"`, `5550001`):                                "body.qty must be a string, not a number",
		add(`"1.5"`, `"x5550001"`):                             "body.qty must be a number such as",
		add(`"delivery"`, `"5550001"`):                         `body.mode must be "delivery"`,
		add(`{`, `{"uom": "5550001", `):                        "body.uom must be one of kg, pcs",
		add(`{`, `{"tags": ["5550001"], `):                     "body.tags[] must be a uuid",
		add(`{`, `{"gift": 5550001, `):                         "body.gift is not in the contract",
		add(`{`, `{"5550001": 1, `):                            "body has a field that is not in the contract",
		add(`}`, `, 5550001`):                                  "body must be valid JSON",
		add(`items`, `items?dry=5550001`):                      "query.dry is not in the contract",
		"POST shop.example/carts/5550001/items":                "body is missing",
		"GET shop.example/products/search":                     "query.q is missing",
		"GET shop.example/products/search?q=a&limit=x5550001":  "query.limit must be a whole number",
		"POST bank.example/pay?step=quote details=x5550001":    "body.details must be JSON inside a string",
		`POST bank.example/pay?step=quote details={}`:          "body.details(json).amount is missing",
		`POST bank.example/pay?step=charge {"sum": 5550001}`:   "body is not in the contract",
		"POST bank.example/pay?step=5550001":                   "pay has query.step=charge; quote has query.step=quote",
		"GET shop.example/users/5550001/x5550001@mail.example": "no such route",
	} {
		e := call(h, request)
		assert.Check(t, e.Status == http.StatusBadRequest || want == "no such route", request)
		assert.Check(t, cmp.Contains(values(t, e, "message"), want), request)
		assert.Check(t, cmp.Contains(log[len(log)-1], want), request)
		assert.Check(t, !strings.Contains(answer(e)+log[len(log)-1], "5550001"), request)
	}
	for _, request := range []string{add(`{`, `{"trace": 1, "uom": null, `), "GET shop.example/products/search?q=a&utm=b"} {
		assert.Check(t, cmp.Equal(call(h, request).Status, http.StatusOK), request)
	}
}

func TestImportedTraffic(t *testing.T) {
	dir := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "pack.json"), []byte(`{"format": 1, "hosts": ["a.example"], "templates": [],
		"keep": ["answer.result.kind"], "profiles": {"web": {"hosts": ["a.example"], "envelope": "web"}},
		"envelopes": {"web": {"payload": ["result"], "rules": [
			{"field": "problem", "outcome": "error"}, {"field": "success", "is": ["false"], "outcome": "error"}, {"field": "code", "not": ["0"], "outcome": "error"}]}}}`), 0o600))
	graphQL := func(name string) string {
		return `{"query": "query ` + name + ` { ` + strings.ToLower(name) + ` { id } }"}`
	}
	p := imported(t, dir, hartest.HAR(
		hartest.Entry{URL: "https://a.example/order", Status: 201, Answer: `{"code": 0, "success": true, "problem": false, "result": {"kind": "CART"}}`},
		hartest.Entry{Method: "POST", URL: "https://a.example/graphql", Body: graphQL("Basket"), Answer: `{"data": {"basket": {"id": 1}}, "errors": []}`},
		hartest.Entry{Method: "POST", URL: "https://a.example/graphql", Body: graphQL("Viewer"), Answer: `{"data": {"viewer": {"id": 1}}}`},
		hartest.Entry{URL: "https://a.example/events", Answer: "{\"n\": 1}\n{\"n\": 2}\n", AnswerType: "application/x-ndjson"},
		hartest.Entry{URL: "https://a.example/report", Answer: "plain words", AnswerType: "text/plain"},
		hartest.Entry{Method: "DELETE", URL: "https://a.example/order", Status: 204},
		hartest.Entry{URL: "https://a.example/old", Status: 301},
		hartest.Entry{URL: "https://a.example/admin", Status: 403, Answer: `{"reason": "no"}`},
	))
	for _, h := range []http.Handler{serve(t, p), serve(t, accepted(t, p))} {
		order := call(h, "GET a.example/order")
		assert.Equal(t, order.Status, http.StatusCreated)
		assert.Equal(t, answer(order), `{"code":0,"problem":false,"result":{"kind":"CART"},"success":true}`)
		assert.Assert(t, values(t, call(h, "POST a.example/graphql "+graphQL("Basket")), "data.basket.id") != "")
		assert.Assert(t, values(t, call(h, "POST a.example/graphql "+graphQL("Viewer")), "data.viewer.id") != "")
		assert.Assert(t, cmp.Contains(answer(call(h, "POST a.example/graphql "+graphQL("Viewers"))), "the nearest is POST a.example/graphql#Viewer"))
		assert.Equal(t, call(h, "GET a.example/events").Response.Body.Kind, har.NDJSON)
		assert.Equal(t, call(h, "GET a.example/report").Response.Body.Kind, har.Text)
		assert.Equal(t, call(h, "DELETE a.example/order").Status, http.StatusNoContent)
		assert.Equal(t, call(h, "GET a.example/old").Status, http.StatusMovedPermanently)
		admin := call(h, "GET a.example/admin")
		assert.Equal(t, admin.Status, http.StatusForbidden)
		assert.Assert(t, values(t, admin, "reason") != "")
	}
}

func TestDropClosesTheConnectionUnanswered(t *testing.T) {
	lines := make(chan string, 2)
	h, err := replay.New(t.Context(), open(t, shop), replay.Options{Drop: []string{"get_cart"}, Log: func(line string) { lines <- line }})
	assert.NilError(t, err)
	server := httptest.NewServer(h)
	defer server.Close()
	assert.ErrorIs(t, get(t.Context(), server, "/carts/42"), io.EOF)
	assert.Equal(t, <-lines, "get_cart GET shop.example/carts/{cart_id}: dropped")
	assert.NilError(t, get(t.Context(), server, "/products/7"))
	assert.Equal(t, <-lines, "get_product GET shop.example/products/{product_id}: 200")
}

func TestDelayEndsWhenTheClientLeaves(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	h, err := replay.New(ctx, open(t, shop), replay.Options{Delay: time.Hour, Log: func(string) { cancel() }})
	assert.NilError(t, err)
	server := httptest.NewServer(h)
	defer server.Close() // waits for the handler
	assert.ErrorIs(t, get(ctx, server, "/carts/42"), context.Canceled)
}

func get(ctx context.Context, server *httptest.Server, path string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)
	if err != nil {
		return err
	}
	resp, err := server.Client().Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func FuzzRequest(f *testing.F) {
	f.Add("POST", "/carts/42/items", "", `{"plu": 7, "qty": "1.5", "mode": "delivery"}`)
	f.Add("POST", "/pay", "step=quote", `details={"amount":1}`)
	f.Add("GET", "/carts/\xff\"", "a=b&a=c", "")
	h := serve(f, open(f, shop))
	f.Fuzz(func(t *testing.T, method, path, query, body string) {
		req := httptest.NewRequest(http.MethodGet, "/", strings.NewReader(body))
		req.Method, req.URL.Path, req.URL.RawQuery = method, path, query
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		e := exchange(h, req, []byte(body))
		assert.Assert(t, e.Status < 500 && (e.Response.Body.Kind == har.JSON || method == http.MethodHead), "%d %s", e.Status, answer(e))
	})
}

func TestAPathOfAnyLengthIsAnswered(t *testing.T) {
	t.Parallel()
	e := call(serve(t, open(t, shop)), "GET shop.example"+strings.Repeat("/orders/17", 10_000))
	assert.Equal(t, e.Status, http.StatusNotFound)
}
