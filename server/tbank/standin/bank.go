// Package standin is a made-up T-Bank, for tests and for kalka serve tbank --demo.
//
// It is one [http.Handler] for all the bank's hosts, told apart by the Host
// header. It is written from what is reported of the protocol, and shares no type
// with the client. It keeps the bank's quirks: each host has its own credentials,
// errors come under HTTP 200, a refresh token works once, and the level CLIENT
// lasts 11 minutes. Everything in it is invented, and its traffic is no evidence.
//
// It is not for use outside kalka.
package standin

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// What logs in to the stand-in.
const (
	Phone    = "+79005550101"
	OTP      = "493817"
	Password = "Stand-in pa55&word"
	PIN      = "7391"
)

// Options configures a Bank. The zero value is the usual bank.
type Options struct {
	// Steps are what a login is asked for after the phone: any of otp, totp, password,
	// pin and complete, or a name that no client knows. Nil is otp, then password.
	Steps []string
	// SettlePings is how many pings a new login's session refuses.
	SettlePings int
}

// A Bank is the stand-in. It is safe for concurrent use.
type Bank struct {
	options Options
	mux     *http.ServeMux

	mu         sync.Mutex
	ahead      time.Duration
	requests   []Request
	complaints []string
	overrides  map[string]http.HandlerFunc
	intercept  func(http.ResponseWriter, *http.Request, http.Handler)

	sharing
	groceries
	logins
	ledger
	remittances
	chats
	boxOffice
	railway
	airline
}

// domains adds each part of the bank: its state and its routes.
var domains = []func(*Bank){
	(*Bank).addLogin,
	(*Bank).addAccounts,
	(*Bank).addCards,
	(*Bank).addDocuments,
	(*Bank).addMessenger,
	(*Bank).addGrocery,
	(*Bank).addGroceryCheckout,
	(*Bank).addOrders,
	(*Bank).addInvest,
	(*Bank).addPayments,
	(*Bank).addProviders,
	(*Bank).addAfisha,
	(*Bank).addTickets,
	(*Bank).addShop,
	(*Bank).addTrains,
	(*Bank).addStations,
	(*Bank).addPaymentPage,
	(*Bank).addFlights,
	(*Bank).addHotels,
	(*Bank).addTrips,
	(*Bank).addData,
}

// New returns a bank at which nobody is logged in.
func New(o Options) *Bank {
	if o.Steps == nil {
		o.Steps = []string{"otp", "password"}
	}
	b := &Bank{options: o, mux: http.NewServeMux(), overrides: map[string]http.HandlerFunc{}}
	for _, add := range domains {
		add(b)
	}
	return b
}

// A Request is one that has arrived.
type Request struct {
	Method, Host, Path, RawQuery string
	Query, Form                  url.Values
	Header                       http.Header
	Body                         string

	http *http.Request
}

// Route returns the request's method, host and path.
func (r Request) Route() string { return r.Method + " " + r.Host + r.Path }

func (r Request) cookie(name string) string {
	if c, err := r.http.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

// maxRecorded bounds the memory of a demo that runs for long.
const maxRecorded = 10_000

func (b *Bank) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(io.LimitReader(req.Body, 1<<20)) // a body cut short is refused like any bad one
	req.Body = io.NopCloser(strings.NewReader(string(body)))
	r := newRequest(req, string(body))
	b.mu.Lock()
	b.requests = append(b.requests[max(0, len(b.requests)-maxRecorded):], r)
	b.audit(r)
	next, intercept := http.Handler(b.mux), b.intercept
	if override := b.overrides[r.Path]; override != nil {
		next = override
	}
	b.mu.Unlock()
	if intercept != nil {
		intercept(w, req, next)
		return
	}
	next.ServeHTTP(w, req)
}

func newRequest(req *http.Request, body string) Request {
	r := Request{Method: req.Method, Host: req.Host, Path: req.URL.Path, RawQuery: req.URL.RawQuery, Query: req.URL.Query(), Header: req.Header, Body: body, http: req}
	if strings.HasPrefix(req.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		r.Form, _ = url.ParseQuery(body)
	}
	return r
}

// A handler answers a request, under the bank's lock.
type handler func(Request) answer

// handle adds a route, such as GET host/path/{id}.
func (b *Bank) handle(method, host, path string, h handler) {
	b.mux.HandleFunc(method+" "+host+path, func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // it is in memory
		b.mu.Lock()
		a := h(newRequest(req, string(body)))
		b.mu.Unlock()
		a.write(w)
	})
}

func (b *Bank) has(method, host, path string) bool {
	_, pattern := b.mux.Handler(&http.Request{Method: method, Host: host, URL: &url.URL{Path: path}})
	return pattern != ""
}

func (b *Bank) now() time.Time { return time.Now().Add(b.ahead) }

// Advance moves the bank's clock, by which tokens and levels run out.
func (b *Bank) Advance(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ahead += d
}

// Override has h answer every request for a path, on any host, in the bank's
// place. A nil h gives the path back.
func (b *Bank) Override(path string, h http.HandlerFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.overrides[path] = h
}

// Take returns the requests that have arrived since it was last called.
func (b *Bank) Take() []Request {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.requests
	b.requests = nil
	return taken
}

// Complaints lists the times that a host was sent what is not meant for it,
// which the real bank would take in silence.
func (b *Bank) Complaints() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.complaints)
}

func (b *Bank) complain(r Request, format string, args ...any) {
	if len(b.complaints) < maxRecorded {
		b.complaints = append(b.complaints, r.Route()+": "+fmt.Sprintf(format, args...))
	}
}
