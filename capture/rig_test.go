package capture

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// TestMain holds two promises over every test: the environment's proxy is not
// used (a rig would refuse to dial it), and nothing is logged.
func TestMain(m *testing.M) {
	err := errors.Join(os.Setenv("HTTP_PROXY", "http://"+environmentProxy), os.Setenv("HTTPS_PROXY", "http://"+environmentProxy))
	if err != nil {
		panic(err)
	}
	var logged bytes.Buffer
	log.SetOutput(&logged)
	status := m.Run()
	if log.SetOutput(os.Stderr); logged.Len() > 0 {
		fmt.Printf("FAIL: something was logged:\n%s", &logged)
		status = 1
	}
	os.Exit(status)
}

// The names are those in httptest's certificate. None is ever looked up.
const (
	shop  = "shop.example.com"
	api   = "api.example.com"
	login = "login.example.com" // captured and opened
	other = "other.example.com"

	environmentProxy = "proxy.invalid:1"
	patience         = time.Minute // only a failing test waits this long
)

// shopPolicy is the policy of a small shop.
type shopPolicy struct{}

func (shopPolicy) Captures(host string) bool {
	if host == "panic.example.com" {
		panic("broken policy")
	}
	return host == shop || host == api || host == login || host == "127.0.0.1"
}

func (shopPolicy) Opens(host string) bool { return host == login }

func (shopPolicy) Classify(e *har.Exchange) Class {
	body := e.Request.Body
	switch p := path.Clean(strings.ToLower(e.URL.Path)); {
	case p == "/panic":
		panic("broken policy")
	case p == "/nonsense":
		return Class(99)
	case p == "/pay", p == "/charge" && e.Method == http.MethodPut,
		p == "/graphql" && (body.Kind == har.Unseen || bytes.Contains(body.Data, []byte("mutation Pay"))):
		return Money
	case p == "/graphql" && bytes.Contains(body.Data, []byte("query ")), e.Method == http.MethodGet && p != "/like", e.Method == http.MethodHead:
		return Read
	case p == "/cart" && e.Method == http.MethodPost:
		return Harmless
	}
	return Write
}

// A list collects what happens on other goroutines.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// A rig is a proxy between a client and one site, which answers for every test
// name: in the clear on port 80 and with TLS on any other.
type rig struct {
	t      *testing.T
	proxy  *Proxy
	guard  *Guard
	addr   string
	client *http.Client
	trust  *x509.CertPool // the proxy's CA and the site's certificate
	site   *httptest.Server

	arrivals list[string]
	dials    list[string]
	holds    list[Hold]
	problems list[string]
	recorded list[*har.Exchange]
}

type rigOptions struct {
	rehearse bool
	handler  http.HandlerFunc
	change   func(*ProxyOptions)
}

func newRig(t *testing.T, o rigOptions) *rig {
	t.Helper()
	r := &rig{t: t, trust: x509.NewCertPool()}
	handler := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.arrivals.add(req.Method + " " + req.Host + req.RequestURI)
		if o.handler != nil {
			o.handler(w, req)
			return
		}
		_, _ = io.Copy(io.Discard, req.Body)
		fmt.Fprint(w, `{"ok":true}`)
	})
	plain := httptest.NewServer(handler)
	t.Cleanup(plain.Close)
	r.site = httptest.NewUnstartedServer(handler)
	r.site.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.site.StartTLS()
	t.Cleanup(r.site.Close)

	ca, err := LoadCA(t.Context(), newVault(t), []string{"*.example.com", "127.0.0.1"})
	assert.NilError(t, err)
	r.trust.AddCert(ca.cert)
	r.trust.AddCert(r.site.Certificate())
	r.guard = NewGuard(shopPolicy{}, GuardOptions{Rehearse: o.rehearse, Held: r.holds.add})
	options := ProxyOptions{
		CA: ca, Guard: r.guard, ExtraRoots: []*x509.Certificate{r.site.Certificate()},
		Problem: func(err error) { r.problems.add(err.Error()) },
		Record: func(e *har.Exchange) {
			kept := *e
			kept.Request.Body.Data = bytes.Clone(e.Request.Body.Data)
			kept.Response.Body.Data = bytes.Clone(e.Response.Body.Data)
			r.recorded.add(&kept)
		},
	}
	if o.change != nil {
		o.change(&options)
	}
	r.proxy, err = NewProxy(options)
	assert.NilError(t, err)
	dial := r.proxy.upstream.connect
	r.proxy.upstream.connect = func(ctx context.Context, network, address string) (net.Conn, error) {
		r.dials.add(address)
		switch host, port, _ := net.SplitHostPort(address); {
		case host == "127.0.0.1":
		case !strings.HasSuffix(host, ".example.com"):
			return nil, &net.OpError{Op: "dial", Err: errors.New("no such test server")}
		case port == "80":
			address = plain.Listener.Addr().String()
		default:
			address = r.site.Listener.Addr().String()
		}
		return dial(ctx, network, address)
	}

	l, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	r.addr = l.Addr().String()
	served := make(chan error, 1)
	go func() { served <- r.proxy.Serve(l) }()
	t.Cleanup(func() {
		assert.Check(t, r.proxy.Close())
		assert.Check(t, <-served)
	})
	r.client = r.clientAs(nil)
	return r
}

func newVault(t *testing.T) *vault.Vault { return vault.Open(filepath.Join(t.TempDir(), "vault.json")) }

func (r *rig) clientAs(user *url.Userinfo) *http.Client {
	return &http.Client{
		Timeout:       patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:              http.ProxyURL(&url.URL{Scheme: "http", Host: r.addr, User: user}),
			TLSClientConfig:    &tls.Config{RootCAs: r.trust},
			DisableCompression: true,
		},
	}
}

// An answer is a response with its body read.
type answer struct {
	*http.Response
	text string
}

func (r *rig) request(method, address string, body io.Reader, header ...string) *http.Request {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), method, address, body)
	assert.NilError(r.t, err)
	for pair := range slices.Chunk(header, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	return req
}

func (r *rig) send(req *http.Request) answer {
	r.t.Helper()
	res, err := r.client.Do(req)
	assert.NilError(r.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	assert.NilError(r.t, err)
	return answer{res, string(text)}
}

func (r *rig) do(method, address, body string, header ...string) answer {
	r.t.Helper()
	return r.send(r.request(method, address, strings.NewReader(body), header...))
}

// exchanges closes the proxy and returns all that it recorded, oldest first.
func (r *rig) exchanges() []*har.Exchange {
	assert.NilError(r.t, r.proxy.Close())
	all := r.recorded.all()
	slices.SortStableFunc(all, func(a, b *har.Exchange) int { return a.Time.Compare(b.Time) })
	return all
}

// A wire is a connection to the proxy on which a test writes its own bytes.
type wire struct {
	t *testing.T
	net.Conn
	in *bufio.Reader
}

func (r *rig) dial() *wire {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.addr)
	assert.NilError(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	assert.NilError(r.t, conn.SetDeadline(time.Now().Add(patience)))
	return &wire{r.t, conn, bufio.NewReader(conn)}
}

// connect asks for a tunnel to target, and returns the status.
func (w *wire) connect(target string) int {
	w.t.Helper()
	w.write("CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n")
	return w.head().StatusCode
}

// secure opens TLS for the shop in a tunnel to host.
func (r *rig) secure(host string) *wire {
	r.t.Helper()
	w := r.dial()
	assert.Equal(r.t, w.connect(host+":443"), http.StatusOK)
	conn := tls.Client(w.Conn, &tls.Config{ServerName: shop, RootCAs: r.trust})
	return &wire{r.t, conn, bufio.NewReader(conn)}
}

func (w *wire) write(text string) {
	w.t.Helper()
	_, err := io.WriteString(w, text)
	assert.NilError(w.t, err)
}

func (w *wire) head() answer {
	w.t.Helper()
	res, err := http.ReadResponse(w.in, nil) //nolint:bodyclose // the wire is closed instead
	assert.NilError(w.t, err)
	return answer{Response: res}
}

func (w *wire) ask(request string) answer {
	w.t.Helper()
	w.write(request)
	a := w.head()
	text, err := io.ReadAll(a.Body)
	assert.NilError(w.t, err)
	a.text = string(text)
	return a
}

// expect reads exactly text from r.
func expect(t *testing.T, r io.Reader, text string) {
	t.Helper()
	got := make([]byte, len(text))
	_, err := io.ReadFull(r, got)
	assert.NilError(t, err)
	assert.Equal(t, string(got), text)
}

func await(t *testing.T, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		t.Fatal("it never happened")
	}
}

// rawAnswer takes over a server's connection, writes text and closes it.
func rawAnswer(w http.ResponseWriter, text string) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		fmt.Fprint(conn, text)
		conn.Close()
	}
}

func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

// repeated is an endless run of one byte.
type repeated byte

func (b repeated) Read(p []byte) (int, error) {
	p[0] = byte(b)
	for n := 1; n < len(p); n *= 2 {
		copy(p[n:], p[:n])
	}
	return len(p), nil
}
