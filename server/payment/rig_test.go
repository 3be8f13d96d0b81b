package payment_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
)

var till = fstest.MapFS{
	"pack.json": {Data: []byte(`{"format": 1, "hosts": ["till.example"], "settings": {
		"on": {"type": "bool", "about": "x"}, "most": {"type": "decimal", "about": "x"}}}`)},
	"contracts/pay.json": {Data: []byte(`{"format": 1, "operation": "pay", "effect": "money", "args": {"to": "id"}, "result": {"state": "string"},
		"variants": [{"name": "v1", "route": "POST till.example/pay", "json": {"to": "{to}", "nonce": "{$uuid}"},
		"evidence": {"request": "reported", "answer": "reported"}}]}`)},
}

var limits = payment.Limits{Enabled: "on", MaxTotal: "most"}

// A rig is a service with one tool, which pays a bill, and the till that it pays.
type rig struct {
	t       *testing.T
	pack    *pack.Pack
	journal *payment.Journal
	client  *upstream.Client

	mu       sync.Mutex
	bill     bill
	quotes   int
	arrivals int
	// onQuote runs before each quote, with its number from 1, and may change the bill.
	onQuote func(n int, b *bill)
	answer  http.HandlerFunc
	commit  func() error
	unasked bool
}

type bill struct{ amount, to, terms, key string }

func newRig(t *testing.T) *rig { return newRigIn(t, pack.HomeAt(t.TempDir())) }

func newRigIn(t *testing.T, home pack.Home) *rig {
	r := &rig{t: t, bill: bill{"100.50", "shop", "terms", "bill 1"}, unasked: true, answer: reply(200, `{"state":"paid"}`)}
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.arrivals++
		answer := r.answer
		r.mu.Unlock()
		answer(w, req)
	}))
	t.Cleanup(srv.Close)
	standIn, err := upstream.ParseStandIn(srv.URL)
	assert.NilError(t, err)
	r.pack, err = pack.OpenFS("till", till, home.StandIn())
	assert.NilError(t, err)
	r.client, err = upstream.New(r.pack, upstream.Options{StandIn: standIn})
	assert.NilError(t, err)
	r.journal = payment.JournalOf(r.pack)
	r.set("on", "true")
	r.set("most", "100.50")
	return r
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func (r *rig) set(key, value string) {
	assert.Check(r.t, r.pack.Configure(r.t.Context(), map[string]string{key: value}))
}

func (r *rig) sent() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.arrivals
}

func (r *rig) states() []payment.State {
	attempts, err := r.journal.Attempts()
	assert.Check(r.t, err)
	var states []payment.State
	for _, a := range attempts {
		states = append(states, a.State)
	}
	return states
}

type receipt struct {
	State string `json:"state"`
}

func (r *rig) quote(ctx context.Context) (payment.Quote, error) {
	r.mu.Lock()
	if r.quotes++; r.onQuote != nil {
		r.onQuote(r.quotes, &r.bill)
	}
	b := r.bill
	r.mu.Unlock()
	prepared, err := upstream.Prepare[receipt](ctx, r.client, "pay", map[string]string{"to": b.to})
	if err != nil {
		return payment.Quote{}, err
	}
	charge := payment.NewCharge(prepared, func(got receipt, _ error) payment.Outcome {
		return payment.Outcome{State: payment.State(got.State), Refs: map[string]string{"ticket": "1767225600000"}}
	})
	return payment.Quote{
		Charge: charge, Amount: decimal.RequireFromString(b.amount), Currency: "RUB", Key: b.key, Terms: b.terms,
		Refs: map[string]string{"bill": "1"}, Consent: "Pay the bill?",
	}, nil
}

func (r *rig) connect(o servertest.Options) *servertest.Client {
	tool := server.NewTool(server.Spec{Name: "pay", Description: "Pay.", Effect: contracts.Money}, func(ctx context.Context, _ struct{}) (payment.Attempt, error) {
		return payment.Pay(ctx, r.journal, payment.Payment{Limits: limits, Quote: r.quote, Unasked: r.unasked, Commit: r.commit})
	})
	return servertest.Connect(r.t, server.Service{Name: "till", Tools: []server.Tool{tool}}, o)
}
