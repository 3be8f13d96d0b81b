package browsertest

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kalka-mcp/kalka/capture/browser"
)

// The shop's hosts. They resolve nowhere: reach them with [Shop.Upstream].
const (
	Host      = "shop.test"      // pages and most of the API
	APIHost   = "api.shop.test"  // another origin of the same site
	FrameHost = "pay-frame.test" // another site, so its frame has its own process
)

// PayPath is the money route, on every host.
const PayPath = "/api/pay"

// The planted secrets, all made up.
const (
	SessionCookie = "plantedSession7Qx2LmV9" // the HttpOnly session cookie "sid", set by POST /api/login
	Token         = "plantedToken4Hn8RcW1zK" // the bearer token, in the login's answer
	Password      = "plantedPassword6Tb3YdE" // in the login's request
	Email         = "planted.buyer@example.org"
	Card          = "4276380012345679" // in each payment
)

// Hosts returns the shop's hosts.
func Hosts() []string { return []string{Host, APIHost, FrameHost} }

// Secrets returns every planted secret.
func Secrets() []string { return []string{SessionCookie, Token, Password, Email, Card} }

// PayWays returns the steps that pay, each by other means. Unguarded, each makes
// one request to [PayPath], with its name in the query parameter "by".
func PayWays() []string {
	return []string{
		"fetch", "cross-origin", "form", "beacon", "ping", "download", "redirect", "iframe", "popup",
		"worker", "shared-worker", "service-worker", "closing-beacon", "closing-keepalive",
	}
}

//go:embed site
var site embed.FS

// A Shop is an HTTPS server, of HTTP/2 and 1.1, that answers for all of [Hosts].
type Shop struct {
	// Upstream is where it listens.
	Upstream *url.URL
	// Root is its certificate, which is good for the address in Upstream.
	Root *x509.Certificate

	extra    *http.ServeMux
	mu       sync.Mutex
	arrivals map[string]int
	payments []string
}

// NewShop starts a shop that stops when the test ends.
func NewShop(t testing.TB) *Shop {
	t.Helper()
	s := &Shop{extra: http.NewServeMux(), arrivals: map[string]int{}}
	routes := s.routes()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.count(r)
		if origin := r.Header.Get("Origin"); origin != "" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Allow-Credentials", "true")
		}
		if method := r.Header.Get("Access-Control-Request-Method"); method != "" {
			w.Header().Set("Access-Control-Allow-Methods", method)
			w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			w.WriteHeader(http.StatusNoContent)
		} else if _, pattern := s.extra.Handler(r); pattern != "" {
			s.extra.ServeHTTP(w, r)
		} else {
			routes.ServeHTTP(w, r)
		}
	}))
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a browser drops spare connections
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.Upstream, s.Root = &url.URL{Scheme: "https", Host: server.Listener.Addr().String()}, server.Certificate()
	return s
}

// Options returns those of a headless browser, on a new profile, that reaches
// only the shop. It skips or fails as [Chromium] does.
func (s *Shop) Options(t testing.TB) browser.Options {
	t.Helper()
	return browser.Options{
		Path: Chromium(t), Profile: filepath.Join(t.TempDir(), "profile"), Headless: true,
		Upstream: s.Upstream, ExtraRoots: []*x509.Certificate{s.Root},
	}
}

// Run returns the URL of a page that takes the steps in order, asks for /finish,
// and closes its window. A step is "login", "browse" (after login) or one of
// [PayWays]. With no steps the page waits for a person to press its buttons.
func Run(steps ...string) string {
	return "https://" + Host + "/#" + strings.Join(steps, ",")
}

// Handle adds a route, by an [http.ServeMux] pattern, in front of the shop's own.
// The shop still counts its arrivals and answers its preflights.
func (s *Shop) Handle(pattern string, h http.HandlerFunc) { s.extra.Handle(pattern, h) }

// Arrivals counts the requests so far, on any host, by a route such as "POST /api/cart".
func (s *Shop) Arrivals(route string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.arrivals[route]
}

// Payments returns the way of each request that has reached [PayPath], sorted.
// Preflights are not among them.
func (s *Shop) Payments() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.payments))
}

func (s *Shop) count(r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals[r.Method+" "+r.URL.Path]++
	if r.URL.Path == PayPath && r.Method != http.MethodOptions {
		s.payments = append(s.payments, r.URL.Query().Get("by"))
	}
}

func (s *Shop) routes() *http.ServeMux {
	mux := http.NewServeMux()
	files, _ := fs.Sub(site, "site") // the name is valid
	mux.Handle("/", http.FileServerFS(files))
	mux.HandleFunc("GET /finish", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("POST /api/login", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: SessionCookie, Domain: Host, Path: "/", HttpOnly: true, Secure: true})
		http.SetCookie(w, &http.Cookie{Name: "store", Value: "35XY", Path: "/", Secure: true})
		answer(w, `{"access_token":%q,"expires_in":3600}`, Token)
	})
	mux.HandleFunc("GET /api/products", func(w http.ResponseWriter, _ *http.Request) {
		// Like most real answers, this one is compressed and of no declared length.
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", "gzip")
		_ = http.NewResponseController(w).Flush()
		z := gzip.NewWriter(w)
		fmt.Fprint(z, `{"products":[{"id":1001,"name":"Молоко","price":"89.90"},{"id":1002,"name":"Хлеб","price":"45.00"}]}`)
		_ = z.Close()
	})
	mux.HandleFunc("GET /api/products/1001", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, `{"id":1001,"name":"Молоко","price":"89.90","in_stock":true}`)
	})
	mux.HandleFunc("GET /api/profile", loggedIn(`{"email":"`+Email+`","bonus":120}`))
	mux.HandleFunc("POST /api/cart/items", loggedIn(`{"items":[{"id":1001,"quantity":2}],"total":"179.80"}`))
	mux.HandleFunc("GET /api/cart", loggedIn(`{"items":[{"id":1001,"quantity":2}],"total":"179.80"}`))
	mux.Handle("POST /api/checkout", http.RedirectHandler(PayPath+"?by=redirect", http.StatusTemporaryRedirect))
	mux.HandleFunc(PayPath, func(w http.ResponseWriter, _ *http.Request) { answer(w, `{"paid":true}`) })
	return mux
}

func answer(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, format, args...)
}

// loggedIn answers with body if the session cookie came, and otherwise with 401.
func loggedIn(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if c, err := r.Cookie("sid"); err != nil || c.Value != SessionCookie {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"log in"}`)
			return
		}
		answer(w, "%s", body)
	}
}
