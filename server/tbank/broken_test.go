package tbank_test

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// long says that the long forms were asked for.
var long = os.Getenv("KALKA_TEST_LONG") == "1"

// skipIfShort is for a test that starts a browser many times, and runs nothing at once
// in one process that TestGroceryCheckout does not.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts a browser many times")
	}
}

// richRig returns a rig in which neither money nor limits run out, and the environment of a write's server.
func richRig(t *testing.T, w write) (*banktest.Rig, []string) {
	if w.slow {
		skipIfShort(t)
	}
	r := banktest.New(t)
	r.SetBalance(standin.Current, decimal.New(1, 10))
	r.Set(pay.SettingMaxDaily, "10000000000")
	if w.env == nil {
		return r, nil
	}
	return r, w.env(t, r)
}

// TestBrokenFieldStopsEveryWrite watches each write being made, and then breaks,
// one at a time, each used field of each read that came before it. The write may
// go on only if the field is in rows that it does not use, and says that they were left out.
func TestBrokenFieldStopsEveryWrite(t *testing.T) {
	skipSlowSequential(t)
	t.Parallel()
	var sent sync.Map
	var watched, cases atomic.Int64
	t.Run("write", func(t *testing.T) {
		for _, w := range writes {
			t.Run(w.name, func(t *testing.T) {
				t.Parallel()
				cases.Add(int64(breakEachField(t, w, &sent)))
				watched.Add(1)
			})
		}
	})
	t.Logf("%d broken fields, over %d writes", cases.Load(), watched.Load())
	if int(watched.Load()) < len(writes) {
		return // some were skipped, or not asked for
	}
	for _, c := range banktest.LoggedOut(t, standin.Options{}).Pack.Contracts {
		_, covered := sent.Load(c.Operation)
		assert.Check(t, covered || !c.Effect.Gated(), "no row of the table of writes sends %s", c.Operation)
	}
}

// A leg is one request of a tool's call.
type leg struct {
	contract *contracts.Contract
	answer   []byte
}

// watch makes a call, and returns its requests. change may alter each answer.
func watch(r *banktest.Rig, c *servertest.Client, tool, args string, change func(*contracts.Contract, []byte) []byte) (*servertest.Result, []leg) {
	var mu sync.Mutex
	var legs []leg
	tap(r, func(p passage) {
		p.rewrite(func(answer []byte) []byte {
			mu.Lock()
			defer mu.Unlock()
			if len(p.contracts) > 0 && !p.has(contracts.Read) {
				p.contracts = p.contracts[:1]
			}
			for _, contract := range p.contracts { // reads may share a route
				legs = append(legs, leg{contract, answer})
				answer = change(contract, answer)
			}
			return answer
		})
	})
	defer r.Intercept(nil)
	result := c.Call(tool, args)
	mu.Lock()
	defer mu.Unlock()
	return result, slices.Clone(legs)
}

func writesIn(legs []leg) (operations []string) {
	for _, l := range legs {
		if l.contract.Effect.Gated() {
			operations = append(operations, l.contract.Operation)
		}
	}
	return operations
}

func breakEachField(t *testing.T, w write, sent *sync.Map) (cases int) {
	r, env := richRig(t, w)
	c := r.Serve(servertest.Options{Person: servertest.Accept}, env...)
	n := 0
	next := func() string { n++; return w.args(t, r, c, n) }
	var account string // the one that pays when nothing is broken
	sound := func(args string) []leg {
		result, legs := watch(r, c, w.tool, args, func(_ *contracts.Contract, answer []byte) []byte { return answer })
		assert.Assert(t, result.Code() == "" && len(writesIn(legs)) > 0, "with nothing broken, no write was made: %s", result.Text)
		account = result.Get("account_ending")
		return legs
	}
	// Writes may share a route, and only the server's log says which one was sent.
	log, first := server.OpenLog(r.Pack.StateDir(), server.LogOptions{}), next()
	_, before, err := log.Calls(1)
	assert.NilError(t, err)
	legs := sound(first)
	calls, _, err := log.Calls(0)
	assert.NilError(t, err)
	for _, call := range calls[before:] {
		if call.Fate != upstream.NotSent {
			sent.Store(call.Operation, true)
		}
	}
	stride := 1
	switch {
	case long:
	case w.slow:
		stride = 24
	case testing.Short():
		stride = 8
	}
	args, done := next(), slices.Concat(w.optional, []string{"ping"})
	for i, l := range legs {
		later := writesIn(legs[i:])
		if l.contract.Effect != contracts.Read || len(later) == 0 || slices.Contains(done, l.contract.Operation) {
			continue
		}
		done = append(done, l.contract.Operation)
		for some := range slices.Chunk(breakages(l.contract, l.answer), stride) {
			b, served := some[0], false
			result, got := watch(r, c, w.tool, args, func(contract *contracts.Contract, answer []byte) []byte {
				if contract != b.contract {
					return answer
				}
				served = true
				return b.apply(answer)
			})
			arrived := writesIn(got)
			assert.Check(t, served, "%v: the read was not made: %s", b, result.Text)
			inOtherRows := result.Get("left_out.0.operation") == b.contract.Operation && result.Get("account_ending") == account
			assert.Check(t, inOtherRows || len(arrived) <= len(writesIn(legs[:i])), "%v: %v arrived", b, arrived)
			forgetDrift(t, r, b.contract)
			if cases++; len(arrived) > 0 {
				args = next()
			}
		}
	}
	sound(args) // so it was the broken field that stopped it each time
	return cases
}
