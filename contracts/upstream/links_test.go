package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A site is an app in memory. It is recorded, and then called by a client of the pack that this gives.
type site struct {
	t       *testing.T
	app     http.HandlerFunc
	pack    *pack.Pack
	traffic *pack.Traffic
	client  *Client

	mu      sync.Mutex
	arrived []string
}

func newSite(t *testing.T, app http.HandlerFunc) *site {
	t.Helper()
	p, err := pack.OpenOrNew(filepath.Join(t.TempDir(), "p"), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	return &site{t: t, app: app, pack: p, traffic: p.NewTraffic(pack.TrafficOptions{Session: true})}
}

func (s *site) Do(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(strings.NewReader(string(body)))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrived = append(s.arrived, strings.TrimSpace(req.Method+" "+req.URL.RequestURI()+" "+string(body)))
	w := httptest.NewRecorder()
	s.app(w, req)
	return w.Result(), nil
}

func (s *site) DoOnce(req *http.Request) (*http.Response, error) { return s.Do(req) }

// browse records "METHOD /path BODY" with headers.
func (s *site) browse(request string, headers ...string) {
	s.t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	if strings.HasPrefix(parts[1], "/") {
		parts[1] = "https://app.example" + parts[1]
	}
	req := httptest.NewRequest(parts[0], parts[1], strings.NewReader(parts[2]))
	if parts[2] != "" && parts[2][0] != '{' {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		req.Header.Set(name, value)
	}
	resp, _ := s.Do(req)
	defer resp.Body.Close()
	answer, _ := io.ReadAll(resp.Body)
	assert.NilError(s.t, s.traffic.Add(har.NewExchange(req, []byte(parts[2]), resp, answer, time.Now())))
}

// learn imports what was browsed, saves its session and accepts it.
func (s *site) learn() {
	s.t.Helper()
	ctx := s.t.Context()
	_, err := s.pack.Import(ctx, s.traffic, false)
	assert.NilError(s.t, err)
	_, err = s.pack.SaveSession(ctx, s.traffic)
	assert.NilError(s.t, err)
	_, err = s.pack.Accept(ctx)
	assert.NilError(s.t, err)
	s.pack, err = s.pack.Current(ctx)
	assert.NilError(s.t, err)
	s.client, err = New(s.pack, Options{Transport: s})
	assert.NilError(s.t, err)
	s.arrived = nil
}

// call runs an operation as a tool does, and returns how it ended and what arrived.
func (s *site) call(operation, args string) (string, []string) {
	s.t.Helper()
	s.arrived = nil
	ctx := Scope(s.t.Context(), contracts.Write)
	_, err := s.client.ReadNeeds(ctx, operation, jsontext.Value(args))
	if err == nil {
		_, err = s.client.Do(ctx, operation, jsontext.Value(args))
	}
	s.t.Log(operation, err)
	return ending((&rig{t: s.t}).failure(err)), s.arrived
}

func (s *site) expect(operation, args, end string, arrived ...string) {
	s.t.Helper()
	got, requests := s.call(operation, args)
	assert.Check(s.t, cmp.Equal(got, end))
	assert.Check(s.t, cmp.DeepEqual(requests, arrived))
}

func TestATokenIsReadFromItsPage(t *testing.T) {
	t.Parallel()
	loads := 0
	token := func() string { return fmt.Sprint("Zk81mQp0Lw3xTy7Bn5c", loads) }
	s := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.Header.Get("Cookie") != "sid=s3ss10n-value":
			w.WriteHeader(http.StatusUnauthorized)
		case req.Method == http.MethodGet:
			loads++
			fmt.Fprintf(w, `<html><meta name="csrf-token" content="%s"><input type="hidden" name="form_key" value="f%[1]s">`, token())
		case req.Header.Get("X-CSRF-Token") == token(), req.FormValue("form_key") == "f"+token():
			fmt.Fprint(w, `{"done":true}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	const cookie = "Cookie: sid=s3ss10n-value"
	s.browse("GET /notes/7/edit", cookie)
	s.browse("POST /notes/7/rename form_key=f"+token()+"&title=Hello", cookie)
	s.browse(`POST /likes {"on":true}`, cookie, "X-CSRF-Token: "+token())
	s.learn()
	s.expect("post_note_rename", `{"note_id":8,"body":{"title":"Bye"}}`, "done",
		"GET /notes/8/edit", "POST /notes/8/rename title=Bye&form_key=fZk81mQp0Lw3xTy7Bn5c2")
	s.expect("post_likes", `{"body":{"on":false}}`, "done", "GET /notes/7/edit", `POST /likes {"on":false}`)
}

// versioned is an app with one document, which also hands out a new anti-forgery cookie with each answer.
func versioned(rev *int) http.HandlerFunc {
	answers := 0
	return func(w http.ResponseWriter, req *http.Request) {
		answers++
		w.Header().Set("Set-Cookie", fmt.Sprint("csrf=token-number-", answers, "; Path=/"))
		body, _ := io.ReadAll(req.Body)
		switch {
		case req.Method == http.MethodGet:
		case strings.Contains(string(body), fmt.Sprint(`"rev":`, *rev)):
			*rev++
		default:
			w.WriteHeader(http.StatusConflict)
		}
		fmt.Fprintf(w, `{"text":"t","rev":%d}`, *rev)
	}
}

func TestAVersionInTheBody(t *testing.T) {
	t.Parallel()
	rev := 1
	s := newSite(t, versioned(&rev))
	s.browse("GET /doc")
	s.browse(`POST /publish {"text":"A","rev":1}`, "Cookie: csrf=token-number-1", "X-CSRF: token-number-1")
	s.learn()
	s.expect("post_publish", `{"body":{"text":"B"}}`, "done", "GET /doc", `POST /publish {"text":"B","rev":2}`)
	// The caller's own version stands, and its conflict is not sent again for the cookie that comes with it.
	s.expect("post_publish", `{"body":{"text":"C","rev":2}}`, "SERVICE_ERROR refused", "GET /doc", `POST /publish {"rev":2,"text":"C"}`)

	// A generated client need not read first, nor again between two writes.
	ctx := Scope(t.Context(), contracts.Write)
	for range 2 {
		_, err := s.client.Do(ctx, "post_publish", jsontext.Value(`{"body":{"text":"D"}}`))
		assert.NilError(t, err)
	}
	assert.Equal(t, rev, 5)
}

func TestAStaleTokenIsFollowedByOneCall(t *testing.T) {
	t.Parallel()
	refusals := -1
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		if refusals++; refusals > 0 {
			w.Header().Set("Set-Cookie", fmt.Sprint("csrf=token-number-", refusals, "; Path=/"))
			reply(http.StatusForbidden, "<html>CSRF failed</html>")(w, nil)
			return
		}
		fmt.Fprint(w, `{"done":true}`)
	})
	s.browse(`POST /likes {"n":1}`, "Cookie: csrf=token-number-0", "X-CSRF: token-number-0")
	s.learn()
	s.expect("post_likes", `{"body":{"n":2}}`, "SERVICE_ERROR refused", `POST /likes {"n":2}`, `POST /likes {"n":2}`)
}

func TestARotatedTokenIsFollowed(t *testing.T) {
	t.Parallel()
	n := 0
	token := func() string { return fmt.Sprint("Zk81mQp0Lw3xTy7Bn5c", n) }
	s := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/session" && req.Header.Get("Authorization") != "Bearer "+token() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"%s":"%s"}`, map[string]string{"/session": "access_token", "/me": "plan"}[req.URL.Path], token())
	})
	s.browse("GET /session")
	s.browse("GET /me", "Authorization: Bearer "+token())
	s.learn()
	n++
	s.expect("get_me", `{}`, "done", "GET /me", "GET /session", "GET /me")
	s.expect("get_me", `{}`, "done", "GET /me")
}

func TestDefaultsComeFromTheVault(t *testing.T) {
	t.Parallel()
	s := newSite(t, reply(http.StatusOK, `{"items":[{"id":31}]}`))
	s.browse("GET /orders?sort=DESC&take=10")
	s.browse(`POST /orders/31/rate {"stars":5,"locale":"de"}`)
	s.learn()
	s.expect("get_orders", `{"query":{"take":3}}`, "done", "GET /orders?take=3&sort=DESC")
	s.expect("post_order_rate", `{"order_id":31,"body":{}}`, "INVALID_ARGUMENT not_sent", "GET /orders?sort=DESC&take=10")
	s.expect("post_order_rate", `{"order_id":31,"body":{"stars":1}}`, "done", "GET /orders?sort=DESC&take=10", `POST /orders/31/rate {"stars":1,"locale":"de"}`)
	hints := func() string {
		var lines []string
		for _, h := range s.client.Hints(t.Context(), "post_order_rate") {
			lines = append(lines, fmt.Sprint(h.Arg, " ", h.Filled, " ", h.Required, " ", h.Source))
		}
		return strings.Join(lines, ";")
	}
	assert.Equal(t, hints(), "body.locale true false ;body.stars false false ;order_id false false get_orders")

	assert.NilError(t, s.pack.Vault().Delete(t.Context())) // as in a clone
	assert.Check(t, cmp.Contains(hints(), "body.locale false true"))
	s.expect("post_order_rate", `{"order_id":31,"body":{"stars":1}}`, "INVALID_ARGUMENT not_sent", "GET /orders")
	s.expect("post_order_rate", `{"order_id":31,"body":{"stars":1,"locale":"fr"}}`, "done", "GET /orders", `POST /orders/31/rate {"locale":"fr","stars":1}`)
}

func TestAConstantThatMayBeALoginIsNotShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, reply(http.StatusOK, `{"ok":true}`))
	for _, path := range []string{"/songs", "/albums", "/artists"} {
		s.browse("GET " + path + "?u=ann&p=sesame&lang=de")
	}
	s.learn()
	var shown []string
	for _, h := range s.client.Hints(t.Context(), "get_songs") {
		assert.Assert(t, h.Filled)
		shown = append(shown, string(h.Default))
	}
	assert.Equal(t, strings.Join(shown, ""), `"de"`)
	s.expect("get_songs", `{}`, "done", "GET /songs?lang=de&p=sesame&u=ann")
}

func TestOneObjectsTokenNeverGoesIntoAnother(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.Method != http.MethodGet:
			fmt.Fprint(w, `{"saved":true}`)
		case req.URL.Path == "/hooks/1":
			fmt.Fprint(w, `{"title":"a","token":"Zk81mQp0Lw3xTy7Bn5c"}`)
		default:
			fmt.Fprint(w, `{"title":"b"}`)
		}
	})
	s.browse("GET /hooks/2")
	s.browse("GET /hooks/1")
	s.browse(`PUT /hooks/1 {"title":"c","token":"Zk81mQp0Lw3xTy7Bn5c"}`)
	s.learn()
	s.expect("put_hook", `{"hook_id":1,"body":{"title":"d"}}`, "done", "GET /hooks/1", `PUT /hooks/1 {"title":"d","token":"Zk81mQp0Lw3xTy7Bn5c"}`)
	s.expect("put_hook", `{"hook_id":2,"body":{"title":"d"}}`, "done", "GET /hooks/2", `PUT /hooks/2 {"title":"d"}`)
}

func TestAMutationNeedsTheQueryOfItsObject(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		noun := "customer"
		if strings.Contains(string(body), "Product") {
			noun = "product"
		}
		fmt.Fprintf(w, `{"data":{"%s":{"id":"1","name":"N"}}}`, noun)
	})
	for _, noun := range []string{"Product", "Customer"} {
		s.browse(`POST /graphql {"query":"query Get` + noun + `($id:ID){a(id:$id){id}}","variables":{"id":"1"}}`)
	}
	s.browse(`POST /graphql {"query":"mutation UpdateCustomer($input:I){b(input:$input){id}}","variables":{"input":{"id":"1","name":"M"}}}`)
	s.learn()
	write := s.pack.Contracts[len(s.pack.Contracts)-1]
	end, arrived := s.call(write.Operation, `{"body":{"variables":{"input":{"id":"2","name":"O"}}}}`)
	assert.Equal(t, end, "done")
	assert.Check(t, cmp.Regexp(`GetCustomer.*"variables":\{"id":"2"\}`, arrived[0]))

	// A read of another customer does not open the gate.
	ctx := Scope(t.Context(), contracts.Write)
	_, err := s.client.Do(ctx, write.Needs[0], jsontext.Value(`{"body":{"variables":{"id":"1"}}}`))
	assert.NilError(t, err)
	_, err = s.client.Do(ctx, write.Operation, jsontext.Value(`{"body":{"variables":{"input":{"id":"2","name":"O"}}}}`))
	assert.ErrorContains(t, err, "for the same ids")
}

func TestADeadSessionIsToldFromOtherErrors(t *testing.T) {
	t.Parallel()
	answer := reply(http.StatusOK, `{"plan":"p"}`)
	s := newSite(t, func(w http.ResponseWriter, req *http.Request) { answer(w, req) })
	s.browse("GET /me")
	s.learn()
	for body, want := range map[string]Code{
		`{"success":false,"error":"Session expired"}`:          SessionExpired,
		`{"error":{"code":"UNAUTHENTICATED","message":"No."}}`: SessionExpired,
		`{"loggedIn":false}`:                                   SessionExpired,
		`{"success":false,"error":"Payment session expired"}`:  ServiceError,
		`{"success":false,"error":"Out of stock"}`:             ServiceError,
	} {
		answer = reply(http.StatusOK, body)
		s.expect("get_me", `{}`, string(want)+" answered", "GET /me")
	}
	answer = reply(http.StatusForbidden, `{"detail":"Authentication credentials were not provided."}`)
	s.expect("get_me", `{}`, "SESSION_EXPIRED answered", "GET /me")
	answer = reply(http.StatusForbidden, "CSRF Error")
	s.expect("get_me", `{}`, "SESSION_EXPIRED answered", "GET /me")
	answer = reply(http.StatusForbidden, `{"message":"No."}`)
	_, err := s.client.Do(t.Context(), "get_me", nil)
	assert.ErrorContains(t, err, s.pack.SessionCommand())
	standing, err := s.pack.Standing(t.Context(), s.pack.Contract("get_me"))
	assert.NilError(t, err)
	assert.Check(t, cmp.Len(standing, 0))
}

// echoing is an app that notes where each request went, and with what credentials.
func echoing(got *string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		*got = strings.TrimSpace(req.URL.Scheme + " " + req.Header.Get("Authorization") + req.Header.Get("X-Api-Key") + req.Header.Get("Cookie"))
		fmt.Fprint(w, `{"a":1}`)
	}
}

func TestAReleasedVaultIsBoundToItsPorts(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ second, alpha, beta string }{
		"one port":                       {alpha: "https Bearer old"},
		"two ports, each with a header":  {second: "X-Api-Key: k", alpha: "https Bearer old", beta: "https old-key"},
		"two ports with the same header": {second: "Authorization: b", alpha: "https", beta: "https"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got string
			s := newSite(t, echoing(&got))
			s.browse("GET https://nas.example:8384/alpha", "Authorization: a")
			saved := `"authorization":"Bearer old"`
			if tc.second != "" {
				s.browse("GET https://nas.example:9091/beta", tc.second)
				saved += `,"x-api-key":"old-key"`
			}
			s.learn()
			assert.NilError(t, vault.WriteFile(s.pack.Vault().Path(), []byte(`{"format":1,"hosts":{"nas.example":{"headers":{`+saved+`}}}}`)))
			for operation, want := range map[string]string{"get_alpha": tc.alpha, "get_beta": tc.beta} {
				if want != "" {
					s.call(operation, `{}`)
					assert.Equal(t, got, want)
				}
			}
		})
	}
}

func TestTwoAppsKeepTheirOwnCookies(t *testing.T) {
	t.Parallel()
	var got string
	s := newSite(t, echoing(&got))
	s.browse("GET https://nas.example:8384/alpha", "Cookie: sid=of-alpha; theme=dark")
	s.browse("GET https://nas.example:9091/beta", "Cookie: sid=of-beta; theme=dark")
	s.learn()
	for _, app := range []string{"alpha", "beta"} {
		s.call("get_"+app, `{}`)
		assert.Equal(t, strings.Count(got, "sid="), 1)
		assert.Check(t, strings.Contains(got, "sid=of-"+app) && strings.Contains(got, "theme=dark"), got)
	}
}

func TestPlainHTTPNeedsThePerson(t *testing.T) {
	t.Parallel()
	var got string
	s := newSite(t, echoing(&got))
	s.browse("GET http://nas.example:8384/alpha", "Authorization: Bearer plain")
	s.browse("GET https://bank.example/beta", "Authorization: Bearer secure")
	s.learn()
	s.call("get_alpha", `{}`)
	assert.Equal(t, got, "https")
	assert.NilError(t, s.pack.Configure(t.Context(), map[string]string{pack.SettingPlainHTTP: "nas.example:8384,bank.example"}))
	s.call("get_alpha", `{}`)
	assert.Equal(t, got, "http Bearer plain")
	s.call("get_beta", `{}`)
	assert.Equal(t, got, "http", "a token that was recorded over TLS is never sent without")
}

// tunnel returns a proxy that joins every CONNECT to one server, whatever host it names.
func tunnel(t *testing.T, to *httptest.Server, asked chan<- string) *url.URL {
	t.Helper()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		asked <- req.Method + " " + req.Host
		far, err := net.Dial("tcp", to.Listener.Addr().String())
		assert.Check(t, err)
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		assert.Check(t, err)
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	u, err := url.Parse(proxy.URL)
	assert.NilError(t, err)
	return u
}

func TestAProxyIsUsed(t *testing.T) {
	s := newSite(t, reply(http.StatusOK, `{"a":1}`))
	s.browse("GET https://app.invalid/me")
	s.learn()
	server := httptest.NewTLSServer(s.app)
	defer server.Close()
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "example.com"}
	trust.RootCAs.AddCert(server.Certificate())
	asked := make(chan string, 2)
	proxy := tunnel(t, server, asked).String()
	through := func(environment bool) {
		client, err := New(s.pack, Options{Transport: DirectTLS(trust, nil), EnvironmentProxy: environment})
		assert.NilError(t, err)
		_, err = client.Do(t.Context(), "get_me", nil)
		assert.NilError(t, err)
		assert.Equal(t, <-asked, "CONNECT app.invalid:443")
	}
	t.Setenv("NO_PROXY", "none.invalid")
	t.Setenv("HTTPS_PROXY", proxy)
	through(true)
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	assert.NilError(t, s.pack.Configure(t.Context(), map[string]string{pack.SettingProxy: proxy}))
	through(false)
}

func TestALinkForgetsAWordThatTurnsOutToBeAName(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/repos" {
			fmt.Fprint(w, `[{"name":"otter"}]`)
			return
		}
		fmt.Fprint(w, `{"pages":[{"id":81734}]}`)
	})
	s.browse("GET /repos/otter/pages")
	s.browse(`POST /publish {"page_id":81734}`)
	_, err := s.pack.Import(t.Context(), s.traffic, false) // as a capture does while it runs
	assert.NilError(t, err)
	s.browse("GET /repos")
	s.learn()
	files, err := filepath.Glob(filepath.Join(s.pack.Ref(), "*", "*.json"))
	assert.NilError(t, err)
	assert.Assert(t, len(files) > 0)
	for _, name := range files {
		text, err := os.ReadFile(name)
		assert.NilError(t, err)
		assert.Check(t, !strings.Contains(name+string(text), "otter"), name)
	}
}

func TestAPutCreatesAfterA404(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if req.URL.Path != "/notes/7" && (req.Method == http.MethodGet || req.Header.Get("If-Match") != "") {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"text":"t"}`)
	})
	s.browse("GET /notes/7")
	s.browse(`PUT /notes/7 {"text":"A"}`, `If-Match: "1"`)
	s.browse(`POST /notes/7/share {}`)
	s.learn()
	s.expect("put_note", `{"note_id":8,"body":{"text":"B"}}`, "done", "GET /notes/8", `PUT /notes/8 {"text":"B"}`)
	s.expect("post_note_share", `{"note_id":8,"body":{}}`, "CONTRACT_UNVERIFIED not_sent", "GET /notes/8")
}
