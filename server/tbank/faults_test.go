package tbank_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// TestFaultRun makes payments of every kind, at both services, while faults strike,
// and has the caller retry each. The run is split into homes that share nothing.
// KALKA_TEST_LONG=1 makes 10,000 payments, and KALKA_TEST_SEED picks other faults.
func TestFaultRun(t *testing.T) {
	t.Parallel()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("KALKA_TEST_SEED"), "1"), 10, 64)
	assert.NilError(t, err)
	total := &figures{counts: map[string]int{}}
	t.Cleanup(func() { t.Logf("seed %d:\n%s", seed, total) })
	for i, plan := range []struct {
		name string
		open func(*testing.T) *venue
		// Each is a number of homes, and of payments in a home.
		short, usual, long [2]int
	}{
		{name: "bank", open: openBank, short: [2]int{1, 14}, usual: [2]int{2, 25}, long: [2]int{190, 50}},
		{name: "shop", open: openShop, short: [2]int{1, 4}, usual: [2]int{1, 15}, long: [2]int{25, 20}},
		{name: "browser", open: openGrocery, usual: [2]int{1, 2}, long: [2]int{1, 10}},
	} {
		size := plan.usual
		if long {
			size = plan.long
		} else if testing.Short() {
			size = plan.short
		}
		for home := range size[0] {
			t.Run(fmt.Sprint(plan.name, home), func(t *testing.T) {
				t.Parallel()
				f := newFaultRun(t, plan.open(t), rand.New(rand.NewPCG(seed, uint64(i<<16+home))), total)
				for n := 0; n < size[1] && !t.Failed(); n++ {
					f.round(home*size[1]+n, n+1)
				}
				f.finish()
			})
		}
	}
}

// figures counts what has happened in a run.
type figures struct {
	mu     sync.Mutex
	counts map[string]int
}

func (f *figures) add(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts[name]++
}

func (f *figures) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f.counts)) {
		fmt.Fprintf(&text, "%6d %s\n", f.counts[name], name)
	}
	return text.String()
}

// A faultRun is the run in one home. Each round is one payment that the person
// wants once. The venue's ledger is the truth, to which the questions that they
// accepted and the journal are held.
type faultRun struct {
	*venue
	t       *testing.T
	journal *payment.Journal
	figures *figures

	mu      sync.Mutex
	random  *rand.Rand
	clients [callers]*servertest.Client
	servers [callers]*exec.Cmd
	charged map[string]charge          // by attempt
	costs   map[string]decimal.Decimal // what each way last charged
	unasked decimal.Decimal            // all that has gone with no question
	turn
}

// A turn is the state of one round.
type turn struct {
	way      way
	struck   fault
	story    []string // what has happened, for a failure's message
	accepted []string // the questions that have not yet led to a charge
	paidBy   []string // the attempts that made a charge
	declines bool
	forced   bool
	armed    bool
	lagging  bool
	stale    map[string][]byte // the answers to reads, from before the charge
	touched  map[*contracts.Contract]bool
	giveUp   context.CancelFunc
}

// The callers. Each has a server process of its own.
const (
	modern = iota
	legacy
	mute // it cannot show a question
	callers
)

func newFaultRun(t *testing.T, v *venue, random *rand.Rand, total *figures) *faultRun {
	f := &faultRun{venue: v, t: t, journal: payment.JournalOf(v.pack), figures: total, random: random, charged: map[string]charge{}, costs: map[string]decimal.Decimal{}}
	v.intercept(f.pass)
	return f
}

func (f *faultRun) chance(percent int) bool { return f.pick(100) < percent }

func (f *faultRun) pick(n int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.random.IntN(n)
}

// round makes the nth payment of the home. serial counts across the homes, so that
// the first rounds of a run take each way and each fault in turn.
func (f *faultRun) round(serial, n int) {
	w := choose(f, f.ways, serial, func(w way) int { return w.weight })
	struck := choose(f, f.faults(), serial, func(s fault) int { return s.weight })
	f.mu.Lock()
	f.turn = turn{way: w, struck: struck, stale: map[string][]byte{}, touched: map[*contracts.Contract]bool{}}
	f.mu.Unlock()
	f.figures.add("payments")
	f.figures.add("way: " + w.name)
	caller := f.pick(2)
	if w.small && f.chance(70) {
		caller = mute
	}
	first := w.first(f, n)
	// In a client that cannot ask, even a first basket may be like an earlier round's.
	first.force = caller == mute && w.forcesUnasked && f.chance(60)

	ceiling := decimal.New(1, 10)
	calls := map[int]call{caller: first}
	if struck.tight && !first.cost.IsZero() {
		// There is room for the payment once, and two callers race to make it.
		ceiling = payment.Spent(f.attempts()).Add(first.cost.Mul(decimal.New(15, -1))).Round(2)
		f.set(f.maxDaily, ceiling.String())
		first.force = true
		calls = map[int]call{modern: first, legacy: first}
	} else if f.chance(10) {
		calls[(caller+1)%2] = first
	}
	f.wave(calls, true)
	if struck.name == "none" && caller != mute {
		f.check(len(f.paidBy) == 1, "with no fault, a payment did not make one charge")
	}

	again := w.retries[f.pick(len(w.retries))]
	f.figures.add("retry: " + again.name)
	if retry, ok := again.make(f, n, first); ok {
		f.wave(map[int]call{caller: retry}, false)
	}
	f.check(f.ledgerTotal().LessThanOrEqual(ceiling), "the daily ceiling was passed")
	if struck.tight {
		f.set(f.maxDaily, noCeiling)
	}
	f.review()
}

const noCeiling = "10000000000"

// choose gives each option its turn, and then goes by their weights.
func choose[T any](f *faultRun, options []T, serial int, weight func(T) int) T {
	if serial < len(options) {
		return options[serial]
	}
	var lots []T
	for _, o := range options {
		lots = append(lots, slices.Repeat([]T{o}, weight(o))...)
	}
	return lots[f.pick(len(lots))]
}

func (f *faultRun) set(key, value string) {
	assert.NilError(f.t, f.pack.Configure(f.t.Context(), map[string]string{key: value}))
}

// client returns a caller, with a new server if it has none.
func (f *faultRun) client(caller int) *servertest.Client {
	f.mu.Lock()
	c := f.clients[caller]
	f.mu.Unlock()
	if c != nil {
		return c
	}
	options := [callers]servertest.Options{modern: {Person: f.person}, legacy: {Era: servertest.Legacy, Person: f.person}}
	server := f.command()
	c = servertest.Start(f.t, server, options[caller])
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clients[caller], f.servers[caller] = c, server
	return c
}

// wave has callers make their calls at once, under the round's fault or after it.
func (f *faultRun) wave(calls map[int]call, underFault bool) {
	clients := map[int]*servertest.Client{}
	for caller := range calls {
		clients[caller] = f.client(caller)
	}
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	declines := f.struck.declines || !underFault && f.chance(40)
	f.mu.Lock()
	f.giveUp, f.armed, f.declines = cancel, underFault && f.struck.strike != nil, declines
	f.forced = slices.ContainsFunc(slices.Collect(maps.Values(calls)), func(c call) bool { return c.force })
	f.mu.Unlock()
	var running sync.WaitGroup
	for caller, c := range calls {
		running.Go(func() {
			ending := "no result"
			if result, err := clients[caller].Try(ctx, c.tool, c.arguments()); err == nil {
				ending = cmp.Or(result.Code(), "ok")
			}
			f.figures.add("result: " + ending)
			f.mu.Lock()
			defer f.mu.Unlock()
			f.story = append(f.story, fmt.Sprintf("caller %d: %s %s: %s", caller, c.tool, c.arguments(), ending))
		})
	}
	running.Wait()
	unlock, err := vault.Lock(f.t.Context(), f.journal.Path()+".lock") // a call that was given up may still be in flight
	assert.NilError(f.t, err)
	unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.armed, f.declines = false, false
	for c := range f.touched { // otherwise the finding, and not the journal, would stop the retry
		pending, err := f.pack.Pending(f.t.Context(), c)
		assert.NilError(f.t, err)
		if len(pending) > 0 {
			assert.NilError(f.t, f.pack.DiscardPending(f.t.Context(), c.Operation))
		}
	}
	clear(f.touched)
}

func (f *faultRun) person(form servertest.Form) servertest.Reply {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.story = append(f.story, fmt.Sprintf("asked, and declined %t: %s", f.declines, form.Message))
	if f.declines {
		return servertest.Decline(form)
	}
	f.accepted = append(f.accepted, form.Message)
	return servertest.Accept(form)
}

// check fails the run, with the story of the round.
func (f *faultRun) check(ok bool, what string) {
	if !ok {
		f.t.Errorf("%s, after %q on %s:\n%s", what, f.struck.name, f.way.name, strings.Join(f.story, "\n"))
	}
}

func (f *faultRun) attempts() []payment.Attempt {
	attempts, err := f.journal.Attempts()
	assert.Check(f.t, err)
	return attempts
}

func journal(t *testing.T, r *banktest.Rig) []payment.Attempt {
	t.Helper()
	attempts, err := payment.JournalOf(r.Pack).Attempts()
	assert.NilError(t, err)
	return attempts
}

// review has the records read, and the person settle most of what stays open.
func (f *faultRun) review() {
	f.checkEndings()
	f.mu.Lock()
	f.lagging = false
	f.mu.Unlock()
	for _, a := range f.attempts() {
		if (a.State.Open() || a.By == payment.ByAnswer && a.State == payment.Failed) && f.chance(20) {
			tool, args := f.status(a)
			f.client(modern).Call(tool, args)
		}
	}
	f.checkEndings()
	for _, a := range f.attempts() {
		_, charged := f.charged[a.ID]
		if !a.State.Open() || charged && f.chance(20) {
			continue
		}
		truth := map[bool]payment.State{true: payment.Paid, false: payment.Failed}[charged]
		_, err := f.journal.Correct(f.t.Context(), a.ID, payment.Outcome{State: truth}, payment.ByPerson)
		assert.NilError(f.t, err)
	}
}

func (f *faultRun) finish() {
	f.check(len(f.charged) == len(f.ledger()), "a charge belongs to no attempt")
	for _, a := range f.attempts() {
		f.figures.add(fmt.Sprint("attempts: ", a.State, " by ", cmp.Or(a.By, "nobody")))
	}
}
