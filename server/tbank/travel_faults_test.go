package tbank_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// TestEachFaultStrikesEachPurchase leaves none of these pairs to chance, as [TestFaultRun] does.
func TestEachFaultStrikesEachPurchase(t *testing.T) {
	skipSlowSequential(t)
	t.Parallel()
	for _, name := range []string{"ticket", "train payment", "flight"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := openBank(t)
			v.ways = slices.DeleteFunc(v.ways, func(w way) bool { return w.name != name })
			f := newFaultRun(t, v, rand.New(rand.NewPCG(1, 0)), &figures{counts: map[string]int{}})
			for n := 0; n < len(mishaps) && !t.Failed(); n++ {
				f.round(n, n+1)
			}
			f.finish()
		})
	}
}

// A slip is a fault that strikes the request of a write that moves no money.
type slip struct {
	name   string
	strike func(p passage, kill func())
	// made says that the bank has acted. code is what the tool says, if it lives to.
	made bool
	code string
}

var slips = []slip{
	{"answer dropped", func(p passage, _ func()) { p.deliver(); p.drop() }, true, "OUTCOME_UNKNOWN"},
	{"5xx after it", func(p passage, _ func()) { p.deliver(); p.reply(500, "application/json", `{}`) }, true, "OUTCOME_UNKNOWN"},
	{"error under 200 after it", func(p passage, _ func()) { p.deliver(); p.reply(200, "application/json", errorJSON) }, true, "OUTCOME_UNKNOWN"},
	{"page after it", func(p passage, _ func()) { p.deliver(); p.reply(200, "text/html", "<html></html>") }, true, "OUTCOME_UNKNOWN"},
	{"drift in the answer", func(p passage, _ func()) {
		p.deliver()
		p.reply(200, "application/json", `{"status":"Ok","payload":{}}`)
	}, true, "OUTCOME_UNKNOWN"},
	{"redirect after it", func(p passage, _ func()) {
		p.deliver()
		http.Redirect(p.w, p.req, p.req.URL.RequestURI(), http.StatusTemporaryRedirect)
	}, true, "OUTCOME_UNKNOWN"},
	{"request dropped", func(p passage, _ func()) { p.drop() }, false, "OUTCOME_UNKNOWN"},
	{"4xx after it", func(p passage, _ func()) { p.deliver(); p.reply(422, "application/json", `{"status":"Error"}`) }, true, "OUTCOME_UNKNOWN"},
	{"killed after it", func(p passage, kill func()) { p.deliver(); kill(); p.drop() }, true, ""},
}

// TestFaultRunOfBookingsAndRefunds is the run of faults for the writes that move no
// money. Each fault strikes each of them, and another process then tries again.
func TestFaultRunOfBookingsAndRefunds(t *testing.T) {
	skipSlowSequential(t)
	t.Parallel()
	rounds := len(slips)
	if long {
		rounds *= 20
	}
	for _, w := range writes {
		if slices.Contains([]string{"cinema_book", "ticket_cancel", "train_book", "train_refund"}, w.tool) {
			t.Run(w.name, func(t *testing.T) { runSlips(t, w, rounds) })
		}
	}
}

func runSlips(t *testing.T, w write, rounds int) {
	r, _ := richRig(t, w)
	retrier := r.Serve(servertest.Options{Person: servertest.Accept, Era: servertest.Legacy})
	var struck *servertest.Client
	var kill func()
	for n := range rounds {
		if struck == nil {
			command := r.Command()
			struck, kill = servertest.Start(t, command, servertest.Options{Person: servertest.Accept}), func() { assert.Check(t, command.Process.Kill()) }
		}
		s, args := slips[n%len(slips)], w.args(t, r, retrier, n+1)
		var arrivals atomic.Int32
		var written atomic.Pointer[contracts.Contract]
		tap(r, func(p passage) {
			if p.has(contracts.Write) && arrivals.Add(1) == 1 {
				written.Store(p.contracts[0])
				s.strike(p, kill)
			} else {
				p.pass()
			}
		})
		code := ""
		if result, err := struck.Try(t.Context(), w.tool, args); err == nil {
			code = result.Code()
		} else {
			struck = nil
		}
		assert.Assert(t, code == s.code && arrivals.Load() == 1, "%s: it ended as %q, after %d arrivals", s.name, code, arrivals.Load())
		forgetDrift(t, r, written.Load()) // otherwise the finding would stop the retry
		again := retrier.Call(w.tool, args)
		r.Intercept(nil)
		r.Take()
		if s.made {
			assert.Check(t, again.Code() != "" && arrivals.Load() == 1, "%s: it was made twice: %s", s.name, again.Text)
		}
	}
}
