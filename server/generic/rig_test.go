package generic_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/generic"
	"github.com/kalka-mcp/kalka/server/servertest"
)

const (
	origin = "https://shop.example"
	cart   = `{"id":9007199254740993,"total":10.50,"email":"ann@mail.example","items":[{"name":"milk"}]}`
	add    = `{"cart_id":9007199254740993,"query":{"store":"main","source":"web"},"body":{"product_id":9007199254740995,"quantity":1.50}}`
)

func traffic() []hartest.Entry {
	return []hartest.Entry{
		{URL: origin + "/api/v1/carts/1001?store=main&expand=all", Answer: cart},
		{Method: "POST", URL: origin + "/api/v1/carts/1001/items?store=main&source=web", Body: `{"product_id":5,"quantity":1.5}`, Answer: `{"added":true}`},
		{URL: origin + "/api/v1/products?q=milk", Answer: `[{"id":1,"name":"milk","tags":["a"]}]`},
	}
}

// A shop is a pack made from traffic, and a server on this machine that answers
// as that traffic did.
type shop struct {
	t      *testing.T
	dir    string
	home   pack.Home
	client *upstream.Client

	mu       sync.Mutex
	answers  map[string]http.HandlerFunc // by the method and the third word of the path
	arrivals []string
}

func newShop(t *testing.T, entries ...hartest.Entry) *shop {
	t.Helper()
	s := &shop{t: t, dir: filepath.Join(t.TempDir(), "shop"), home: pack.HomeAt(t.TempDir()).StandIn(), answers: map[string]http.HandlerFunc{}}
	s.learn(entries...)
	backend := httptest.NewServer(s)
	t.Cleanup(backend.Close)
	standIn, err := upstream.ParseStandIn(backend.URL)
	assert.NilError(t, err)
	s.client, err = upstream.New(s.pack(), upstream.Options{StandIn: standIn})
	assert.NilError(t, err)
	return s
}

func (s *shop) pack() *pack.Pack {
	s.t.Helper()
	p, err := pack.OpenOrNew(s.dir, s.home)
	assert.NilError(s.t, err)
	return p
}

func (s *shop) learn(entries ...hartest.Entry) {
	s.t.Helper()
	p := s.pack()
	recorded := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(s.t, recorded.Read(s.t.Context(), bytes.NewReader(hartest.HAR(entries...))))
	_, err := p.Import(s.t.Context(), recorded, false)
	assert.NilError(s.t, err)
	s.accept()
	for _, e := range entries {
		s.answer(key(e.Method, strings.TrimPrefix(e.URL, origin)), e.AnswerType, e.Answer)
	}
}

func (s *shop) accept() {
	s.t.Helper()
	_, err := s.pack().Accept(s.t.Context())
	assert.NilError(s.t, err)
}

// edit changes a contract as a person would.
func (s *shop) edit(operation, old, replacement string) {
	s.t.Helper()
	path := filepath.Join(s.dir, "contracts", operation+".json")
	text, err := os.ReadFile(path)
	assert.NilError(s.t, err)
	assert.Assert(s.t, bytes.Contains(text, []byte(old)), "%s", text)
	assert.NilError(s.t, os.WriteFile(path, bytes.ReplaceAll(text, []byte(old), []byte(replacement)), 0o600))
}

func key(method, target string) string {
	if method == "" {
		method = http.MethodGet
	}
	return method + " " + strings.FieldsFunc(target, func(r rune) bool { return r == '/' || r == '?' })[2]
}

func (s *shop) handle(key string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[key] = handler
}

func (s *shop) answer(key, kind, body string) {
	if kind == "" {
		kind = "application/json"
	}
	s.handle(key, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, body)
	})
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.arrivals = append(s.arrivals, strings.TrimSpace(r.Method+" "+r.URL.RequestURI()+" "+string(body)))
	handler := s.answers[key(r.Method, r.URL.Path)]
	s.mu.Unlock()
	handler(w, r)
}

// arrived returns the requests since it was last called.
func (s *shop) arrived() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrivals := slices.Clone(s.arrivals)
	s.arrivals = nil
	return arrivals
}

func (s *shop) service(allow ...string) (server.Service, error) {
	return generic.New(s.t.Context(), s.client, generic.Options{AllowWrite: allow})
}

func (s *shop) connect(allow ...string) *servertest.Client {
	s.t.Helper()
	service, err := s.service(allow...)
	assert.NilError(s.t, err)
	return servertest.Connect(s.t, service, servertest.Options{})
}

// dropLinks makes a contract one that was not made from traced traffic.
func (s *shop) dropLinks(operation string) {
	s.t.Helper()
	c := s.pack().Contract(operation)
	c.Active().Links = nil
	text, err := json.Marshal(c)
	assert.NilError(s.t, err)
	assert.NilError(s.t, os.WriteFile(filepath.Join(s.dir, "contracts", operation+".json"), text, 0o600))
}
