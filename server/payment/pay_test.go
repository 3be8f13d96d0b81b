package payment_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/caller"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func TestJournalComesBeforeTheRequest(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		r := newRig(t)
		r.answer = func(w http.ResponseWriter, req *http.Request) {
			assert.Check(t, is.DeepEqual(r.states(), []payment.State{payment.Sending}))
			reply(200, `{"state":"paid"}`)(w, req)
		}
		c := r.connect(servertest.Options{Era: era, Person: servertest.Accept})
		paid := c.OK("pay", "")
		assert.Equal(t, paid.Get("refs"), `{"bill":"1","ticket":"1767225600000"}`)
		assert.Equal(t, c.Forms()[0].Message, "Pay the bill?")
		assert.DeepEqual(t, r.states(), []payment.State{payment.Paid})

		c.Fails("pay", "", payment.Duplicate)
		assert.Equal(t, len(c.Forms()), 1, "a duplicate is refused before anyone is asked")
		assert.Equal(t, r.sent(), 1)
	})
}

func TestRefusalsSendNothing(t *testing.T) {
	second := func(change func(*rig, *bill)) func(*rig) {
		return func(r *rig) {
			r.onQuote = func(n int, b *bill) {
				if n == 2 {
					change(r, b)
				}
			}
		}
	}
	amount := func(text string) func(*rig) { return func(r *rig) { r.bill.amount = text } }
	for name, tc := range map[string]struct {
		arrange func(*rig)
		code    string
	}{
		"off":                    {func(r *rig) { r.set("on", "") }, payment.Disabled},
		"no ceiling":             {func(r *rig) { r.set("most", "") }, payment.Disabled},
		"a kopeck over":          {amount("100.51"), payment.OverLimit},
		"zero":                   {amount("0"), payment.BadAmount},
		"negative":               {amount("-1"), payment.BadAmount},
		"part of a kopeck":       {amount("1.005"), payment.BadAmount},
		"a huge exponent":        {amount("1e9999"), payment.BadAmount},
		"no key":                 {func(r *rig) { r.bill.key = "" }, server.ToolFailed},
		"amount after consent":   {second(func(_ *rig, b *bill) { b.amount = "100.49" }), payment.QuoteChanged},
		"argument after consent": {second(func(_ *rig, b *bill) { b.to = "another" }), payment.QuoteChanged},
		"terms after consent":    {second(func(_ *rig, b *bill) { b.terms = "others" }), payment.QuoteChanged},
		"key after consent":      {second(func(_ *rig, b *bill) { b.key = "bill 2" }), payment.QuoteChanged},
		"off after consent":      {second(func(r *rig, _ *bill) { r.set("on", "false") }), payment.Disabled},
		"ceiling after consent":  {second(func(r *rig, _ *bill) { r.set("most", "100") }), payment.OverLimit},
		"commit fails":           {func(r *rig) { r.commit = func() error { return errors.New("no") } }, server.ToolFailed},
		"journal unreadable":     {func(r *rig) { assert.Check(r.t, os.Mkdir(r.journal.Path(), 0o700)) }, payment.JournalFault},
		"journal unwritable": {func(r *rig) {
			r.commit = func() error { return os.Mkdir(r.journal.Path(), 0o700) }
		}, payment.JournalFault},
	} {
		t.Run(name, func(t *testing.T) {
			for _, person := range []servertest.Person{nil, servertest.Accept} {
				r := newRig(t)
				tc.arrange(r)
				r.connect(servertest.Options{Person: person}).Fails("pay", "", tc.code)
				assert.Equal(t, r.sent(), 0)
				written, _ := os.ReadFile(r.journal.Path())
				assert.Equal(t, string(written), "")
			}
		})
	}
}

func TestOnlyAYesPays(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		r := newRig(t)
		r.unasked = false
		r.connect(servertest.Options{Era: era}).Fails("pay", "", server.CannotAsk)
		assert.Equal(t, r.quotes, 0, "a client that cannot ask is refused before anything is read")
		r.connect(servertest.Options{Era: era, Person: servertest.Decline}).Fails("pay", "", payment.NotConfirmed)
		r.connect(servertest.Options{Era: era, Person: servertest.Cancel}).Fails("pay", "", payment.NotConfirmed)
		assert.Equal(t, r.sent(), 0)
		assert.Assert(t, is.Len(r.states(), 0))
	})
}

func TestConsentCountsOnce(t *testing.T) {
	r := newRig(t)
	r.answer = reply(400, `{"detail":"no"}`)
	c := r.connect(servertest.Options{Person: servertest.Accept, Manual: true})
	yes := servertest.Reply{Action: "accept"}.With("confirm", true)
	assert.Equal(t, c.Resume("pay", "", "made-up", yes).Code(), server.AnswerInvalid)
	asked := c.Call("pay", "")
	assert.Equal(t, r.sent(), 0)
	assert.Equal(t, c.Resume("pay", "", asked.State, yes).Code(), "SERVICE_ERROR")
	assert.Equal(t, c.Resume("pay", "", asked.State, yes).Code(), server.AnswerInvalid)
	assert.Equal(t, r.sent(), 1)
}

func TestOnlyARefusalAllowsAnotherTry(t *testing.T) {
	for name, tc := range map[string]struct {
		answer http.HandlerFunc
		state  payment.State
	}{
		"refused":               {reply(400, `{"detail":"no"}`), payment.Failed},
		"5xx":                   {reply(500, `{"detail":"no"}`), payment.Unknown},
		"page":                  {reply(200, `<!doctype html><html>Sorry</html>`), payment.Unknown},
		"dropped":               {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, payment.Unknown},
		"drifted":               {reply(200, `{"status":"paid"}`), payment.Unknown},
		"pending":               {reply(200, `{"state":"pending"}`), payment.Pending},
		"a tool calls it fails": {reply(200, `{"state":"failed"}`), payment.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.answer = tc.answer
			c := r.connect(servertest.Options{})
			c.Call("pay", "")
			assert.DeepEqual(t, r.states(), []payment.State{tc.state})
			c.Call("pay", "")
			assert.Equal(t, r.sent() == 2, tc.state == payment.Failed, "%d arrivals", r.sent())
		})
	}
}

func TestThePersonSettles(t *testing.T) {
	r := newRig(t)
	r.answer = reply(200, `{"state":"pending"}`)
	c := r.connect(servertest.Options{})
	id := c.OK("pay", "").Get("id")
	assert.DeepEqual(t, c.Fails("pay", "", payment.Duplicate).Commands(), []string{"kalka attempts till --stand-in"})

	settle := func(id string, state payment.State) error {
		_, err := r.journal.Settle(t.Context(), id, payment.Outcome{State: state}, payment.ByPerson)
		return err
	}
	assert.ErrorContains(t, settle(id, payment.Unknown), "settled as paid, failed or cancelled")
	assert.ErrorContains(t, settle("other", payment.Failed), "there is no attempt")
	assert.NilError(t, settle(id, payment.Failed))
	assert.ErrorContains(t, settle(id, payment.Paid), "settled already")
	c.OK("pay", "")
	assert.DeepEqual(t, r.states(), []payment.State{payment.Failed, payment.Pending})
}

func TestConcurrentCallsPayOnce(t *testing.T) {
	r := newRig(t)
	clients := []*servertest.Client{r.connect(servertest.Options{}), r.connect(servertest.Options{Person: servertest.Accept})}
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			_, err := clients[i%2].Try(t.Context(), "pay", "")
			assert.Check(t, err)
		})
	}
	wg.Wait()
	assert.Equal(t, r.sent(), 1)
	assert.DeepEqual(t, r.states(), []payment.State{payment.Paid})
}

func TestNothingIsPaidWhileNoCallWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	gone, leave := context.WithCancel(t.Context())
	defer leave()
	r.onQuote = func(n int, _ *bill) {
		if n == 2 {
			leave()
		}
	}
	ctx := caller.With(upstream.Scope(t.Context(), contracts.Money), func() context.Context { return gone })
	_, err := payment.Pay(ctx, r.journal, payment.Payment{Limits: limits, Quote: r.quote, Unasked: true})
	assert.ErrorIs(t, err, caller.ErrGone)
	assert.Equal(t, r.sent()+len(r.states()), 0)
}
