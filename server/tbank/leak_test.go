package tbank_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// echo returns the credentials of a request with no names to give them away, and then all of it.
func echo(req *http.Request) string {
	body, _ := io.ReadAll(req.Body)
	form, _ := url.ParseQuery(string(body))
	values := []string{req.URL.Query().Get("sessionid"), req.URL.Query().Get("sessionId"), req.URL.Query().Get("cid"), strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")}
	for _, name := range strings.Fields("phone otp password pin token code refresh_token device_id") {
		values = append(values, form.Get(name))
	}
	for _, c := range req.Cookies() {
		values = append(values, c.Value)
	}
	return strings.Join(append(values, req.URL.String(), string(body)), " ")
}

// faults are the ways in which a request fails. Nil is a certificate that is not trusted.
var faults = map[string]http.HandlerFunc{
	"TLS error": nil,
	"timeout":   func(_ http.ResponseWriter, req *http.Request) { echo(req); <-req.Context().Done() },
	"redirect": func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Location", req.URL.String())
		w.WriteHeader(http.StatusTemporaryRedirect)
		fmt.Fprint(w, echo(req))
	},
	"oversized body": func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, strings.Repeat(echo(req), 2000)) },
	"error envelope": func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, `{"resultCode":"FAILED","errorCode":"FAILED","error":"FAILED","errorMessage":%s,"error_description":%[1]s}`, contracts.Quote(echo(req)))
	},
}

// A saboteur stands before the bank, over TLS, and fails one request. Each request has a connection of its own.
type saboteur struct {
	bank  http.Handler
	fault http.HandlerFunc
	// next, if not nil, is told whether the request to come is the one that will fail.
	next func(fails bool)

	mu     sync.Mutex
	before int // how many requests pass first; negative for all
}

func (s *saboteur) arm(before int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = before
	s.announce()
}

func (s *saboteur) announce() {
	if s.next != nil {
		s.next(s.before == 0)
	}
}

func (s *saboteur) strikes() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before--
	s.announce()
	return s.before == -1
}

func (s *saboteur) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if s.fault != nil && s.strikes() {
		s.fault(w, req)
	} else {
		s.bank.ServeHTTP(w, req)
	}
}

func (s *saboteur) listen(t *testing.T) upstream.Options {
	trusted, stranger := banktest.NewCA(t), banktest.NewCA(t)
	listener := httptest.NewUnstartedServer(s)
	listener.Config.SetKeepAlivesEnabled(false)
	listener.Config.ErrorLog = log.New(io.Discard, "", 0)
	listener.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		ca := trusted
		if s.fault == nil && s.strikes() {
			ca = stranger
		}
		return &tls.Config{Certificates: []tls.Certificate{ca.Leaf}, CurvePreferences: []tls.CurveID{tls.X25519}}, nil
	}}
	listener.StartTLS()
	t.Cleanup(listener.Close)
	opts := upstream.Options{Roots: x509.NewCertPool()}
	opts.Roots.AddCert(trusted.Root)
	var err error
	opts.StandIn, err = upstream.ParseStandIn(listener.URL)
	assert.NilError(t, err)
	return opts
}

// A scenario is some calls of tools, of whose requests each from first to last is failed in turn.
type scenario struct {
	first, last int
	calls       []string // tool, arguments, tool, ...
	prepare     func(*banktest.Rig)
}

func scenarios() []scenario {
	one := func(request int, tool, args string) scenario {
		return scenario{request, request, []string{tool, args}, nil}
	}
	const chat = `{"conversation_id":"chat-support"`
	all := []scenario{
		{0, 7, []string{"login", phoneArgs, "confirm_otp", otpArgs, "confirm_pin", pinArgs, "confirm_password", passwordArgs}, nil},
		{0, 4, []string{"refresh_session", "{}"}, (*banktest.Rig).EndRefreshToken},
		{0, 1, []string{"messenger_conversations", "{}"}, func(r *banktest.Rig) {
			r.EditVault(func(s *vault.Secrets) { delete(s.Values, "messenger_token") })
		}},
		{0, 1, []string{"messenger_send", chat + `,"text":"hello"}`}, nil},
		one(0, "messenger_unread", "{}"), one(0, "messenger_file", chat+`,"overwrite":true,"file_id":"`+standin.FileID+`"}`),
		one(0, "keepalive", "{}"), one(1, "session_status", "{}"), one(0, "push_unread_count", "{}"),
		one(0, "list_accounts", "{}"), one(0, "list_operations", "{}"), one(0, "spending_categories", "{}"), one(0, "operations_histogram", "{}"),
		one(0, "card_limits", `{"ucid":"1100000001"}`), one(1, "card_requisites", `{"ucid":"1100000001"}`), one(0, "account_requisites", `{"account_id":"5001234567"}`),
		{1, 3, []string{"documents", "{}"}, nil},
		one(0, "bank_documents", "{}"), one(0, "insurance_policies", "{}"), one(0, "payment_receipt", `{"payment_id":"770000123","overwrite":true}`),
		one(1, "invest_accounts", "{}"), one(1, "invest_securities", "{}"),
		one(1, "invest_portfolio", `{"broker_account_id":"2000111222"}`), one(1, "invest_operations", `{"broker_account_id":"2000111222"}`),
	}
	for _, s := range sections {
		all = append(all, one(len(s[2]), "get_data", fmt.Sprintf(`{"section":%q,"arg":"1"}`, s[1]))) // after the ping, if it has one
	}
	return all
}

// hurry returns a function that gives the next request little time, or plenty, so
// that a busy machine fails no other. The config keeps its size and time, which
// spares the client from loading the whole pack again.
func hurry(t *testing.T, r *banktest.Rig) func(bool) {
	timeouts, was := map[bool]string{true: "40ms", false: "0.2m"}, ""
	return func(short bool) {
		if timeouts[short] != was {
			was = timeouts[short]
			assert.Check(t, r.Pack.Configure(t.Context(), map[string]string{"timeout": was}))
			assert.Check(t, os.Chtimes(r.Pack.ConfigPath(), time.Time{}, time.Unix(1, 0)))
		}
	}
}

// operationCount is how many operations the scenarios reach.
const operationCount = 72

func TestNoFailureShowsASecret(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := banktest.LoggedOut(t, standin.Options{Steps: []string{"otp", "pin", "password", "complete"}})
			assert.NilError(t, tbank.PrepareDemo(t.Context(), r.Pack, r.Options))
			r.Set("max_body", "20000")
			s := &saboteur{bank: r.Bank, fault: fault, before: -1}
			if name == "timeout" {
				s.next = hurry(t, r)
			}
			opts, logs := s.listen(t), server.OpenLog(r.Pack.StateDir(), server.LogOptions{})
			failed := map[string]bool{}
			opts.Observe = func(e upstream.Event) {
				if logs.Call(e); e.Code != "" && e.Code != upstream.SessionExpired {
					failed[e.Operation] = true
				}
			}
			var shown bytes.Buffer
			connect := func() *servertest.Client {
				service, err := tbank.New(r.Pack, opts, tbank.Options{Log: logs, Stderr: &shown})
				assert.NilError(t, err)
				return servertest.Connect(t, service, servertest.Options{Server: server.Options{Log: logs}})
			}
			c := connect()
			play := func(sc scenario, request int) {
				if sc.calls[0] == "login" { // a server asks for one code a minute
					c = connect()
				}
				if sc.prepare != nil {
					sc.prepare(r)
				}
				s.arm(request)
				for call := range slices.Chunk(sc.calls, 2) {
					result := c.Call(call[0], call[1])
					if shown.WriteString(result.Text + string(result.JSON)); result.Error != nil {
						break
					}
				}
			}
			// On a busy machine, a request that has timed out can arrive late and take another's turn.
			for pass := 0; pass < 3 && len(failed) < operationCount; pass++ {
				for _, sc := range scenarios() {
					for request := sc.first; request <= sc.last; request++ {
						play(sc, request)
					}
				}
			}
			shown.WriteString(c.OK("diagnostics", `{"limit":0}`).Text + c.OK("debug_report", "").Text)
			assert.Equal(t, len(failed), operationCount, "every operation of these tools has failed: %v", failed)

			assert.Check(t, !regexp.MustCompile(`\b`+standin.PIN+`\b`).Match(shown.Bytes()))
			everything := shown.String() + outsideVault(t, r)
			for _, secret := range append(r.Secrets(), standin.CardNumber, r.Vault().Values["device_id"]) {
				// Half of a secret is as bad: a dot or an escape can split it.
				for _, part := range []string{secret[max(0, len(secret)-12):], url.QueryEscape(secret), secret[:min(len(secret), 12)]} {
					assert.Check(t, !strings.Contains(everything, part), "%s is shown", part)
				}
			}
		})
	}
}
