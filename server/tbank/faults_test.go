package tbank_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// TestFaultRun makes payments of every kind from two processes, one in each era,
// while faults strike, and has the caller retry each. KALKA_TEST_LONG=1 makes 1,000
// of them, and KALKA_TEST_SEED picks other faults.
func TestFaultRun(t *testing.T) {
	t.Parallel()
	count, few := 60, 3
	if long {
		count, few = 1000, 40
	} else if testing.Short() {
		count = 20
	}
	var together []write
	for _, w := range writes {
		switch {
		case !w.pays:
		case w.slow || w.env != nil:
			t.Run(w.name, func(t *testing.T) { runFaults(t, []write{w}, few) })
		default:
			together = append(together, w)
		}
	}
	t.Run("together", func(t *testing.T) { runFaults(t, together, count) })
}

// A fault strikes once in a round: at the first request that moves money, unless it says otherwise.
type fault struct {
	name   string
	strike func(*faultRun, passage)
	at     contracts.Effect
	// declines makes the person say no, and tight leaves room in the day for one payment but not two.
	declines, tight bool
}

const (
	errorPage = "<html><body>Ведутся работы</body></html>"
	errorJSON = `{"resultCode":"INTERNAL_ERROR","status":"Error","errorMessage":"Ошибка"}`
)

var mishaps = []fault{
	{name: "none"},
	{name: "answer dropped", strike: func(_ *faultRun, p passage) { p.deliver(); p.drop() }},
	{name: "killed after the charge", strike: func(f *faultRun, p passage) { p.deliver(); f.kill(); p.drop() }},
	{name: "5xx after the charge", strike: func(_ *faultRun, p passage) { p.deliver(); p.reply(500, "application/json", errorJSON) }},
	{name: "error under 200 after the charge", strike: func(_ *faultRun, p passage) { p.deliver(); p.reply(200, "application/json", errorJSON) }},
	{name: "page after the charge", strike: func(_ *faultRun, p passage) { p.deliver(); p.reply(200, "text/html", errorPage) }},
	{name: "drift in the answer", strike: func(f *faultRun, p passage) { f.drift(p) }},
	{name: "tight ceiling", tight: true},
	{name: "declined", declines: true},
	{name: "client timed out", strike: func(f *faultRun, p passage) { f.giveUp(); p.pass() }},
	{name: "request dropped", strike: func(_ *faultRun, p passage) { p.drop() }},
	{name: "killed before the charge", strike: func(f *faultRun, p passage) { f.kill(); p.drop() }},
	{name: "5xx before the charge", strike: func(_ *faultRun, p passage) { p.reply(502, "text/html", errorPage) }},
	{name: "refused", strike: func(_ *faultRun, p passage) { p.reply(http.StatusUnprocessableEntity, "application/json", errorJSON) }},
	{name: "drift in a read", at: contracts.Read, strike: func(f *faultRun, p passage) { f.drift(p) }},
	{name: "5xx to a read", at: contracts.Read, strike: func(_ *faultRun, p passage) { p.reply(503, "text/html", errorPage) }},
}

// orderMishaps strike the write that places an order.
var orderMishaps = []fault{
	{name: "order's answer dropped", at: contracts.Write, strike: func(_ *faultRun, p passage) { p.deliver(); p.drop() }},
	{name: "error under 200 after the order", at: contracts.Write, strike: func(_ *faultRun, p passage) { p.deliver(); p.reply(200, "application/json", errorJSON) }},
	{name: "killed after the order", at: contracts.Write, strike: func(f *faultRun, p passage) { p.deliver(); f.kill(); p.drop() }},
}

type faultRun struct {
	*banktest.Rig
	t       *testing.T
	env     []string
	random  *rand.Rand
	helper  *servertest.Client // readies the bank
	clients [2]*servertest.Client
	last    map[string]decimal.Decimal // what each kind of payment last cost

	mu       sync.Mutex
	commands [2]*exec.Cmd
	killed   bool
	declines bool
	giveUp   context.CancelFunc
	agreed   []string // the dialogs that were accepted, and have not yet been charged
	touched  map[*contracts.Contract]bool
	figures  map[string]int
}

// A job is one payment.
type job struct {
	write
	n    int
	args string
}

func runFaults(t *testing.T, kinds []write, count int) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("KALKA_TEST_SEED"), "1"), 10, 64)
	assert.NilError(t, err)
	f := &faultRun{t: t, random: rand.New(rand.NewPCG(seed, 0)), killed: true, last: map[string]decimal.Decimal{}, touched: map[*contracts.Contract]bool{}, figures: map[string]int{}}
	f.Rig, f.env = richRig(t, kinds[0])
	f.helper = f.Serve(servertest.Options{Person: f.person}, f.env...)
	mishaps := mishaps
	if kinds[0].orders {
		mishaps = slices.Concat(mishaps, orderMishaps)
	}
	for n, round := 0, 0; n < count && !t.Failed(); round++ {
		// Each kind is first made undisturbed. Then each fault has its turn, and then chance rules.
		first, second := f.random.IntN(len(kinds)), f.random.IntN(len(kinds))
		struck := mishaps[f.random.IntN(len(mishaps))]
		if round < len(kinds) {
			first, second, struck = round, round, mishaps[0]
		} else if turn := round - len(kinds) + 1; turn < len(mishaps) {
			struck = mishaps[turn]
		}
		if !struck.tight && f.random.IntN(2) == 0 {
			second = first // both processes are given the same payment
		}
		for struck.at == contracts.Read && kinds[first].readless && kinds[second].readless {
			second = f.random.IntN(len(kinds))
		}
		var jobs []job
		for _, kind := range slices.Compact([]int{first, second}) {
			n++
			jobs = append(jobs, job{kinds[kind], n, kinds[kind].args(t, f.Rig, f.helper, n)})
		}
		charged := f.round(jobs, struck)
		if struck.name == "none" {
			assert.Check(t, len(charged) == len(jobs), "round %d: with no fault, %d payments made %d charges", round, len(jobs), len(charged))
		}
		if len(jobs) == 1 && len(charged) == 1 {
			f.last[jobs[0].name] = charged[0].Total
		}
		f.figures["payments"] = n
	}
	for _, a := range f.attempts() {
		f.figures["attempts "+string(a.State)]++
	}
	f.figures["charges"] = len(f.Charges())
	t.Logf("seed %d: %v", seed, f.figures)
}

// round has both processes pay at once under a fault, and then retry once it has passed.
func (f *faultRun) round(jobs []job, struck fault) []standin.Charge {
	before, charges := f.attempts(), len(f.Charges())
	ceiling := decimal.New(1, 10)
	if struck.tight {
		ceiling = exposure(before).Add(decimal.Max(f.last[jobs[0].name], f.last[jobs[len(jobs)-1].name]).Mul(decimal.New(11, -1))).Round(2)
		f.Set(pay.SettingMaxDaily, ceiling.String())
		defer f.Set(pay.SettingMaxDaily, "10000000000")
	}
	strikes := f.figure("struck")
	f.wave(jobs, struck)
	assert.Check(f.t, struck.strike == nil || f.figure("struck") > strikes, "%q did not strike %s", struck.name, jobs[0].name)
	for _, j := range jobs {
		if j.orders { // otherwise the empty cart, and not the journal, would stop the retry
			j.write.args(f.t, f.Rig, f.helper, j.n)
		}
	}
	f.wave(jobs, fault{declines: struck.declines})
	f.figures["fault: "+struck.name]++

	unlock, err := vault.Lock(f.t.Context(), payment.JournalOf(f.Pack).Path()+".lock") // a call that was given up may still be in flight
	assert.NilError(f.t, err)
	defer unlock()
	all, after := f.Charges(), f.attempts()
	charged := all[charges:]
	check := func(ok bool, what string) {
		assert.Check(f.t, ok, "%s, after %q on %s: charges %v, attempts %+v", what, struck.name, jobs[0].name, charged, after[max(0, len(before)-2):])
	}
	check(len(charged) <= len(jobs), "a double charge")
	check(exposure(after).LessThanOrEqual(ceiling), "the daily ceiling was passed")
	changed := slices.DeleteFunc(slices.Clone(after), func(a payment.Attempt) bool {
		return slices.ContainsFunc(before[max(0, len(before)-20):], func(b payment.Attempt) bool { return a.ID == b.ID && a.Updated.Equal(b.Updated) })
	})[max(0, len(before)-20):]
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, c := range charged {
		check(!slices.ContainsFunc(all[:charges+i], func(o standin.Charge) bool { return o.Kind == c.Kind && o.To == c.To && o.Total.Equal(c.Total) }), "a double charge")
		check(takeOne(&f.agreed, func(dialog string) bool {
			return regexp.MustCompile(`^\D+` + locale.Russian.Roubles(c.Total)).MatchString(dialog)
		}), "a charge without consent")
		of := func(states ...payment.State) func(payment.Attempt) bool {
			return func(a payment.Attempt) bool { return a.Amount.Equal(c.Total) && slices.Contains(states, a.State) }
		}
		check(takeOne(&changed, of(payment.Paid)) || takeOne(&changed, of(payment.Unknown, payment.Sending, payment.Pending)), "a charge that the journal denies")
	}
	check(!slices.ContainsFunc(changed, func(a payment.Attempt) bool { return a.State == payment.Paid }), "a paid attempt with no charge")
	f.agreed = nil
	return charged
}

func (f *faultRun) figure(name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.figures[name]
}

func takeOne[T any](items *[]T, fits func(T) bool) bool {
	i := slices.IndexFunc(*items, fits)
	if i >= 0 {
		*items = slices.Delete(*items, i, i+1)
	}
	return i >= 0
}

// exposure is all the money that may have moved.
func exposure(attempts []payment.Attempt) (sum decimal.Decimal) {
	for _, a := range attempts {
		if a.State != payment.Failed && a.State != payment.Cancelled {
			sum = sum.Add(a.Amount)
		}
	}
	return sum
}

func (f *faultRun) attempts() []payment.Attempt { return journal(f.t, f.Rig) }

func journal(t *testing.T, r *banktest.Rig) []payment.Attempt {
	t.Helper()
	attempts, err := payment.JournalOf(r.Pack).Attempts()
	assert.NilError(t, err)
	return attempts
}

// wave has each process make one call.
func (f *faultRun) wave(jobs []job, struck fault) {
	f.revive()
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	f.mu.Lock()
	f.giveUp, f.declines = cancel, struck.declines
	f.mu.Unlock()
	var once sync.Once
	tap(f.Rig, func(p passage) {
		strike := false
		if struck.strike != nil && p.has(cmp.Or(struck.at, contracts.Money)) && p.contracts[0].Operation != "ping" {
			once.Do(func() { strike = true })
		}
		if !strike {
			p.pass()
			return
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, c := range p.contracts {
			f.touched[c] = true
		}
		f.figures["struck"]++
		struck.strike(f, p)
	})
	var calls sync.WaitGroup
	for i, c := range f.clients {
		calls.Go(func() {
			j, code := jobs[i%len(jobs)], "no result"
			if result, err := c.Try(ctx, j.tool, j.args); err == nil {
				code = cmp.Or(result.Code(), "ok")
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			f.figures[fmt.Sprint("result: ", code)]++
		})
	}
	calls.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.declines = false
	for c := range f.touched { // otherwise the finding, and not the journal, would stop the retry
		assert.NilError(f.t, f.Pack.DiscardPending(f.t.Context(), c.Operation))
	}
	clear(f.touched)
	f.Take()
}

func (f *faultRun) person(form servertest.Form) servertest.Reply {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.declines {
		return servertest.Decline(form)
	}
	f.agreed = append(f.agreed, form.Message)
	return servertest.Accept(form)
}

// kill and drift are called with the lock held.
func (f *faultRun) kill() {
	for _, cmd := range f.commands {
		assert.Check(f.t, cmd.Process.Kill())
	}
	f.killed = true
}

func (f *faultRun) drift(p passage) {
	p.rewrite(func(answer []byte) []byte {
		if all := breakages(p.contracts[0], answer); len(all) > 0 {
			return all[f.figures["payments"]%len(all)].apply(answer)
		}
		return answer
	})
}

func (f *faultRun) revive() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.killed {
		return
	}
	for i, era := range []servertest.Era{servertest.Modern, servertest.Legacy} {
		f.commands[i] = f.Command(f.env...)
		f.clients[i] = servertest.Start(f.t, f.commands[i], servertest.Options{Era: era, Person: f.person})
	}
	f.killed = false
}
