package upstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

const (
	soundCart = `{"status":"ok","payload":{"id":9007199254740993,"sum":"10.50","lines":[{"plu":1}]}}`
	reported  = `"evidence":{"request":"reported","answer":"reported"}`
)

// shopPack is a pack whose host is written HOST.
var shopPack = map[string]string{
	"pack.json": `{"format":1,"hosts":["127.0.0.1"],"money_routes":["POST HOST/carts/{id}/pay"],
		"envelopes":{"default":{"payload":["payload"],"rules":[
			{"field":"status","is":["held"],"outcome":"held"},{"field":"status","not":["ok"],"outcome":"error"}]}},
		"profiles":{"default":{"query":{"app":"web","sessionid":"{$vault.session}"},"headers":{"Authorization":"Bearer {$vault.token}"}}}}`,
	"cart_get": `"effect":"read","args":{"cart_id":"id"},
		"result":{"id":"id","total":"decimal","version":"string?","note":"string?","lines":[{"plu":"int"}]},
		"variants":[{"name":"a","route":"GET HOST/carts/{cart_id}","bind":{"total":"sum","version":null},`,
	"cart_add": `"effect":"write","needs":["cart_get"],"args":{"cart_id":"id","quantity":"decimal"},"result":{"sum":"decimal"},
		"variants":[{"name":"a","route":"POST HOST/carts/{cart_id}/items","json":{"qty":"{quantity:number}"},"headers":{"Idempotency-Key":"{$uuid}"},`,
	"cart_act": `"effect":"write","args":{"cart_id":"id","action":"id"},"result":{},"variants":[{"name":"a","route":"POST HOST/carts/{cart_id}/{action}",`,
	"pay": `"effect":"money","needs":["cart_get"],"args":{"cart_id":"id","sum":"number"},"result":{"sum":"decimal"},
		"variants":[{"name":"a","route":"POST HOST/carts/{cart_id}/pay","form":{"to":"a b","details":{"sum":"{sum}"}},`,
	"news": `"effect":"read","variants":[{"name":"a","route":"GET HOST/news","answer":{"[].title":"string"},`,
	"offer": `"effect":"read","variants":[{"name":"a","route":"GET HOST/offer",
		"answer":{"$":"object, type=open","type":"string","items[]":"object, kind=food","items[].kind":"string","items[].price":"integer","next":"string"},`,
	"take":      `"effect":"write","needs":["offer"],"result":{},"variants":[{"name":"a","route":"POST HOST/offer",`,
	"subscribe": `"effect":"write","needs":["news"],"result":{},"variants":[{"name":"a","route":"POST HOST/news",`,
	"search":    `"effect":"read","args":{"body":"raw"},"result":{},"variants":[{"name":"a","route":"POST HOST/graphql#Find","json":"{body}","graphql":"query Find{a}",`,
	"find":      `"effect":"read","args":{"query?":{"cart_id":"string?"}},"result":{},"variants":[{"name":"a","route":"GET HOST/find","query":"{query}",`,
	"empty":     `"effect":"write","needs":["find"],"args":{"body":{"cart_id":"int"}},"result":{},"variants":[{"name":"a","route":"POST HOST/find","json":"{body}",`,
	"login":     `"effect":"session","result":{"token":"string"},"variants":[{"name":"a","route":"POST HOST/login",`,
	"stray":     `"effect":"read","variants":[{"name":"a","route":"GET other.example/x",`,
}

// A rig is a client and a TLS server that counts what arrives.
type rig struct {
	t      *testing.T
	client *Client
	pack   *pack.Pack
	opts   Options
	server *httptest.Server

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	arrived  map[string][]string // by "METHOD /path", each request as text
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, handlers: map[string]http.HandlerFunc{}, arrived: map[string][]string{}}
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	r.server.EnableHTTP2, r.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	r.server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	r.server.StartTLS()
	t.Cleanup(r.server.Close)
	files := fstest.MapFS{}
	for name, text := range shopPack {
		if name != "pack.json" {
			name, text = "contracts/"+name+".json", `{"format":1,"operation":"`+name+`",`+text+reported+`}]}`
		}
		files[name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "HOST", r.server.Listener.Addr().String()))}
	}
	var err error
	r.pack, err = pack.OpenFS("shop", files, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	r.opts.Roots = x509.NewCertPool()
	r.opts.Roots.AddCert(r.server.Certificate())
	r.reconnect()
	return r
}

// reconnect replaces the client, as a new process would.
func (r *rig) reconnect() {
	var err error
	r.client, err = New(r.pack, r.opts)
	assert.NilError(r.t, err)
}

func (r *rig) serve(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	route := req.Method + " " + req.URL.EscapedPath()
	r.mu.Lock()
	r.arrived[route] = append(r.arrived[route], strings.Join([]string{req.URL.RawQuery, req.Header.Get("Authorization"), req.Header.Get("Cookie"), string(body)}, "|"))
	handler := r.handlers[route]
	r.mu.Unlock()
	if handler == nil {
		handler = reply(http.StatusOK, soundCart)
	}
	handler(w, req)
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (r *rig) on(route string, h http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handlers[route] = h
}

func (r *rig) arrivals(route string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.arrived[route]
}

// do returns how a call failed, or nil.
func (r *rig) do(ctx context.Context, operation, args string) *Error {
	r.t.Helper()
	_, err := r.client.Do(ctx, operation, jsontext.Value(args))
	return r.failure(err)
}

func (r *rig) failure(err error) *Error {
	r.t.Helper()
	failure, ok := errors.AsType[*Error](err)
	assert.Assert(r.t, ok || err == nil, "%v", err)
	return failure
}

// ending words how a call ended: "CODE fate", or "done".
func ending(e *Error) string {
	if e == nil {
		return "done"
	}
	return string(e.Code) + " " + string(e.Fate)
}

const (
	getCart = "GET /carts/7"
	addItem = "POST /carts/7/items"
	cart7   = `{"cart_id":7}`
	addOne  = `{"cart_id":7,"quantity":"1"}`
)

// readThenAdd is one run of a tool that adds to the cart.
func (r *rig) readThenAdd() *Error {
	ctx := Scope(r.t.Context(), contracts.Write)
	_ = r.do(ctx, "cart_get", cart7) // the gate, and not the tool, must notice a failure
	return r.do(ctx, "cart_add", addOne)
}
