package browser_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

const (
	shopURL = "https://" + browsertest.Host
	apiURL  = "https://" + browsertest.APIHost

	// forever only turns a hang into a failure.
	forever = 90 * time.Second
)

// fullRunOnly marks a test of how the browser behaves, which takes no path through
// kalka's goroutines that others do not. A short run, for the race detector, skips it.
func fullRunOnly(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("only a full run tests the browser's own behaviour")
	}
}

// A run is a capture window and what it has recorded.
type run struct {
	*browser.Window
	mu        sync.Mutex
	exchanges []*har.Exchange
	holds     []string
}

// A plan says how to capture. The zero plan is direct, and holds only money.
type plan struct {
	proxied  bool
	rehearse bool
	policy   capture.Policy
}

// inBothModes runs f through the proxy and directly, in parallel.
func inBothModes(t *testing.T, f func(t *testing.T, p plan)) {
	for name, p := range map[string]plan{"proxied": {proxied: true}, "direct": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f(t, p)
		})
	}
}

func (p plan) open(t *testing.T, o browser.Options, startURL string) *run {
	t.Helper()
	r, err := p.try(t, o, startURL)
	assert.NilError(t, err)
	return r
}

func (p plan) try(t *testing.T, o browser.Options, startURL string) (r *run, err error) {
	t.Helper()
	r = new(run)
	if p.policy == nil {
		p.policy = browsertest.Policy{}
	}
	guard := capture.NewGuard(p.policy, capture.GuardOptions{Rehearse: p.rehearse, Held: func(h capture.Hold) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.holds = append(r.holds, h.Kind.String()+" "+h.What)
	}})
	if p.proxied {
		addr, spki := startProxy(t, o, guard, r.record)
		r.Window, err = browser.OpenProxied(t.Context(), o, startURL, addr, spki)
	} else {
		r.Window, err = browser.OpenDirect(t.Context(), o, startURL, guard, r.record)
	}
	if err == nil {
		t.Cleanup(func() { assert.Check(t, r.Close()) })
	}
	return r, err
}

func startProxy(t *testing.T, o browser.Options, g *capture.Guard, record func(*har.Exchange)) (addr, spki string) {
	t.Helper()
	ca, err := capture.LoadCA(t.Context(), vault.Open(filepath.Join(t.TempDir(), "vault.json")), browsertest.Hosts())
	assert.NilError(t, err)
	proxy, err := capture.NewProxy(capture.ProxyOptions{CA: ca, Guard: g, Record: record, Upstream: o.Upstream, ExtraRoots: o.ExtraRoots})
	assert.NilError(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	go func() { _ = proxy.Serve(l) }()
	t.Cleanup(func() { _ = proxy.Close() })
	return l.Addr().String(), ca.SPKI()
}

func (r *run) record(e *har.Exchange) {
	kept := *e
	kept.Request.Body.Data, kept.Response.Body.Data = slices.Clone(e.Request.Body.Data), slices.Clone(e.Response.Body.Data)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exchanges = append(r.exchanges, &kept)
}

// under returns the exchanges so far whose path starts with prefix.
func (r *run) under(prefix string) []*har.Exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.exchanges), func(e *har.Exchange) bool { return !strings.HasPrefix(e.URL.Path, prefix) })
}

// first waits for an exchange under prefix.
func (r *run) first(t *testing.T, prefix string) *har.Exchange {
	t.Helper()
	eventually(t, "an exchange under "+prefix, func() bool { return len(r.under(prefix)) > 0 })
	return r.under(prefix)[0]
}

// withheldWays returns the ways of the payments that were recorded as held, sorted.
func (r *run) withheldWays() []string {
	var ways []string
	for _, e := range r.under(browsertest.PayPath) {
		if e.Withheld {
			ways = append(ways, e.URL.Query().Get("by"))
		}
	}
	return slices.Sorted(slices.Values(ways))
}

func (r *run) held(what string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.holds, what)
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if ok() {
			return poll.Success()
		}
		return poll.Continue("waiting for %s", what)
	}, poll.WithTimeout(forever), poll.WithDelay(10*time.Millisecond))
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(forever):
		t.Fatal("waited in vain")
		panic("unreachable")
	}
}

// holdRoute keeps the shop from answering pattern until release is called.
func holdRoute(t *testing.T, shop *browsertest.Shop, pattern string) (release func()) {
	released := make(chan struct{})
	shop.Handle(pattern, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

// script serves a page that runs js as the body of an async function, and returns
// its URL and what it returned, as text.
func script(shop *browsertest.Shop, name, js string) (address string, result <-chan string) {
	told := make(chan string, 16)
	shop.Handle("GET /script/"+name, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><body><script src="/pay.js"></script>
			<script>(async () => { %s })().catch(String).then((v) => fetch("/told/%s?v=" + encodeURIComponent(v)))</script>`, js, name)
	})
	shop.Handle("GET /told/"+name, func(_ http.ResponseWriter, r *http.Request) { told <- r.FormValue("v") })
	return shopURL + "/script/" + name, told
}

func newTab(t *testing.T, o browser.TabOptions) *browser.Tab {
	t.Helper()
	if o.Page == "" {
		o.Page, o.Hosts = shopURL+"/", browsertest.Hosts()
	}
	tab := browser.NewTab(o)
	t.Cleanup(func() { assert.Check(t, tab.Close()) })
	return tab
}

// A reply is a response that has been read.
type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a request with do; header holds names and values in turn.
func send(t *testing.T, do func(*http.Request) (*http.Response, error), method, address, body string, header ...string) (reply, error) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	resp, err := do(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(text)}, err
}

func mustSend(t *testing.T, do func(*http.Request) (*http.Response, error), method, address, body string, header ...string) reply {
	t.Helper()
	got, err := send(t, do, method, address, body, header...)
	assert.NilError(t, err)
	return got
}

func isNotSent(err error) bool {
	var marked interface{ NotSent() bool }
	return errors.As(err, &marked) && marked.NotSent()
}
