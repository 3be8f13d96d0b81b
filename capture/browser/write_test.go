package browser_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/http2"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
)

// A fickle server does what makes a browser send again, as each path's first
// segment says, and counts a request as soon as its headers have come.
type fickle struct {
	options  browser.Options
	mu       sync.Mutex
	arrivals map[string]int
}

type connKey struct{}

func newFickle(t *testing.T, protocol string) *fickle {
	f := &fickle{arrivals: map[string]int{}}
	server := httptest.NewUnstartedServer(f)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, c)
	}
	server.EnableHTTP2 = protocol == "HTTP/2.0"
	server.TLS = &tls.Config{NextProtos: []string{"http/1.1"}}
	if server.EnableHTTP2 {
		server.TLS.NextProtos = []string{"h2", "http/1.1"}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	upstream, _ := url.Parse(server.URL)
	f.options = browser.Options{
		Path: browsertest.Chromium(t), Profile: t.TempDir(), Headless: true,
		Upstream: upstream, ExtraRoots: []*x509.Certificate{server.Certificate()},
	}
	return f
}

func (f *fickle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	f.arrivals[r.URL.Path]++
	f.mu.Unlock()
	w.Header().Set("Access-Control-Allow-Origin", shopURL)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
	conn := r.Context().Value(connKey{}).(*tls.Conn)
	switch strings.Split(r.URL.Path, "/")[1] {
	case "drop":
		_, _ = io.ReadAll(r.Body)
		conn.NetConn().Close()
	case "disown":
		// It claims to have seen no request, which asks for all of them again.
		_ = http2.NewFramer(conn, nil).WriteGoAway(0, http2.ErrCodeNo, nil)
		<-r.Context().Done()
	case "408":
		w.WriteHeader(http.StatusRequestTimeout)
	case "421":
		w.WriteHeader(http.StatusMisdirectedRequest)
	default:
		body, _ := io.ReadAll(r.Body)
		w.Header()["Set-Cookie"] = r.URL.Query()["set"]
		fmt.Fprintf(w, "%s %s [%s] %s", r.Method, r.Proto, r.Header.Get("Cookie"), body)
	}
}

func (f *fickle) count(path string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.arrivals[path]
}

func TestAWriteArrivesOnce(t *testing.T) {
	t.Parallel()
	calls := []string{"GET ", "POST {}", "DELETE ", "POST ", "PUT ", "PUT {}", "PATCH ", "PATCH {}", "DELETE {}"}
	if testing.Short() {
		calls = calls[:3] // each write starts a process, and these take every path that a write can
	}
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			server := newFickle(t, protocol)
			tab := newTab(t, browser.TabOptions{Options: server.options})

			t.Run("unlike a plain fetch", func(t *testing.T) {
				for _, path := range []string{"/drop/plain", "/421/plain"} {
					mustSend(t, tab.Do, "GET", shopURL+"/warm", "")
					_, _ = send(t, tab.Do, "POST", shopURL+path, "{}")
					assert.Check(t, server.count(path) > 1, path)
				}
			})
			for _, fault := range []string{"drop", "408", "421"} {
				t.Run(fault, func(t *testing.T) {
					mustSend(t, tab.Do, "GET", shopURL+"/warm", "")
					var writes sync.WaitGroup
					for _, call := range calls {
						writes.Go(func() {
							method, body, _ := strings.Cut(call, " ")
							path := fmt.Sprintf("/%s/%s/%d", fault, method, len(body))
							got, err := send(t, tab.DoOnce, method, shopURL+path, body, "Idempotency-Key", "1")
							assert.Check(t, is.Equal(server.count(path), 1), call)
							if fault == "drop" {
								assert.Check(t, err != nil && !isNotSent(err), "%s: %v", call, err)
							} else if assert.Check(t, err, call) {
								assert.Check(t, is.Equal(fmt.Sprint(got.status), fault), call)
							}
						})
					}
					writes.Wait()
				})
			}
			if protocol == "HTTP/2.0" {
				// Given a second connection, the browser replays a stream that it has not read to its end.
				t.Run("gets no second connection", func(t *testing.T) {
					_, err := send(t, tab.DoOnce, "DELETE", apiURL+"/disown", "")
					assert.Check(t, is.ErrorContains(err, "not sent twice"))
					assert.Check(t, !isNotSent(err))
					assert.Check(t, is.Equal(server.count("/disown"), 1))
				})
			}
			for method, proto := range map[string]string{"POST": protocol, "GET": "HTTP/1.1"} {
				t.Run(method+" carries cookies both ways", func(t *testing.T) {
					set := func(cookies ...string) string { return apiURL + "/?" + url.Values{"set": cookies}.Encode() }
					mustSend(t, tab.Do, "GET", set("__Host-sid=old; Path=/; Secure; HttpOnly; SameSite=Strict", "spent=1; Domain=shop.test"), "")
					renewed := []string{`__Host-sid={"v":2}; Path=/; Secure; HttpOnly`, "spent=; Domain=shop.test; Max-Age=0"}

					got := mustSend(t, tab.DoOnce, method, set(renewed...), "")
					assert.Check(t, is.Regexp(`^`+method+` `+proto+` \[(__Host-sid=old; spent=1|spent=1; __Host-sid=old)\] $`, got.body))
					assert.Check(t, is.DeepEqual(got.header["Set-Cookie"], renewed))
					assert.Check(t, is.Contains(mustSend(t, tab.Do, "GET", set(), "").body, `[__Host-sid={"v":2}]`))
					assert.Check(t, is.Contains(mustSend(t, tab.Do, "GET", shopURL+"/", "").body, `[]`))
				})
			}
			t.Run("carries its body and another site's cookies", func(t *testing.T) {
				other := "https://" + browsertest.FrameHost + "/?set="
				mustSend(t, tab.Do, "GET", other+url.QueryEscape("third=1; Secure; SameSite=None"), "")
				assert.Check(t, is.Contains(mustSend(t, tab.Do, "GET", other, "").body, "[third=1]"))
				assert.Equal(t, mustSend(t, tab.DoOnce, "PATCH", other, `{"n":1}`).body, `PATCH `+protocol+` [third=1] {"n":1}`)
			})
		})
	}
}
