package tbank_test

import (
	"fmt"
	"net/http"
	"slices"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
)

// A fault strikes once in a round: at the first request that moves money, unless it says otherwise.
type fault struct {
	name   string
	weight int
	// strike is called with the run's lock held.
	strike func(*faultRun, passage)
	at     contracts.Effect
	// lags keeps the service's records as they were before the charge, for the rest of the round.
	lags bool
	// declines makes the person say no, and tight leaves room in the day for one payment but not two.
	declines, tight bool
}

const (
	errorPage = "<html><body>Ведутся работы</body></html>"
	errorJSON = `{"resultCode":"INTERNAL_ERROR","status":"Error","errorMessage":"Ошибка"}`
)

func loseAnswer(_ *faultRun, p passage) {
	p.deliver()
	p.drop()
}

func denyCharge(f *faultRun, p passage) {
	p.deliver()
	f.randomError(p)
}

var mishaps = []fault{
	{name: "none", weight: 10},
	{name: "answer dropped", weight: 10, strike: loseAnswer},
	{name: "random error after the charge", weight: 24, strike: denyCharge},
	{name: "random error after the charge, and reads lag", weight: 12, strike: denyCharge, lags: true},
	{name: "answer dropped, and reads lag", weight: 6, strike: loseAnswer, lags: true},
	{name: "listed refusal after the charge", weight: 5, strike: func(f *faultRun, p passage) { p.deliver(); f.listedRefusal(p) }},
	{name: "killed after the charge", weight: 1, strike: func(f *faultRun, p passage) { p.deliver(); f.kill(); p.drop() }},
	{name: "tight ceiling", weight: 5, tight: true},
	{name: "page after the charge", weight: 3, strike: func(_ *faultRun, p passage) { p.deliver(); p.reply(200, "text/html", errorPage) }},
	{name: "drift in the answer", weight: 2, strike: (*faultRun).drift},
	{name: "declined", weight: 3, declines: true},
	{name: "client timed out", weight: 4, strike: func(f *faultRun, p passage) { f.giveUp(); p.pass() }},
	{name: "request dropped", weight: 3, strike: func(_ *faultRun, p passage) { p.drop() }},
	{name: "killed before the charge", weight: 1, strike: func(f *faultRun, p passage) { f.kill(); p.drop() }},
	{name: "random error before the charge", weight: 4, strike: (*faultRun).randomError},
	{name: "listed refusal", weight: 4, strike: (*faultRun).listedRefusal},
	{name: "drift in a read", weight: 1, at: contracts.Read, strike: (*faultRun).drift},
	{name: "5xx to a read", weight: 2, at: contracts.Read, strike: func(_ *faultRun, p passage) { p.reply(503, "text/html", errorPage) }},
}

// orderMishaps strike the write that places an order.
var orderMishaps = []fault{
	{name: "order's answer dropped", weight: 10, at: contracts.Write, strike: loseAnswer},
	{name: "random error after the order", weight: 10, at: contracts.Write, strike: denyCharge},
	{name: "killed after the order", weight: 10, at: contracts.Write, strike: func(f *faultRun, p passage) { p.deliver(); f.kill(); p.drop() }},
}

func (f *faultRun) faults() []fault {
	if f.orders {
		return slices.Concat(mishaps[:1], orderMishaps, mishaps[1:])
	}
	return mishaps
}

// pass deals with each request to the venue.
func (f *faultRun) pass(p passage) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p.has(contracts.Money) {
		p.bank = f.watching(p.bank)
	}
	at := f.struck.at
	if at == "" {
		at = contracts.Money
	}
	switch {
	case f.armed && p.has(at) && p.contracts[0].Operation != "ping":
		f.armed, f.lagging = false, f.struck.lags
		for _, c := range p.contracts {
			f.touched[c] = true
		}
		f.figures.add("faults")
		f.figures.add("fault: " + f.struck.name)
		f.struck.strike(f, p)
	case f.struck.lags && p.has(contracts.Read):
		f.lag(p)
	default:
		p.pass()
	}
}

// watching checks each charge that a service makes, as it makes it.
func (f *faultRun) watching(service http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		before, attempts := len(f.ledger()), f.attempts()
		service.ServeHTTP(w, req)
		for _, c := range f.ledger()[before:] {
			f.checkCharge(c, attempts)
		}
	})
}

// lag answers a read of the service's records as it was answered before the charge,
// or as if there were no such record.
func (f *faultRun) lag(p passage) {
	key := p.req.URL.Path
	isRecord := slices.ContainsFunc(p.contracts, func(c *contracts.Contract) bool { return slices.Contains(f.records, c.Operation) })
	switch {
	case !isRecord:
		p.pass()
	case !f.lagging:
		p.rewrite(func(answer []byte) []byte {
			f.stale[key] = answer
			return answer
		})
	case f.stale[key] != nil:
		p.reply(http.StatusOK, "application/json", string(f.stale[key]))
	case key == "/v1/operations":
		p.reply(http.StatusOK, "application/json", ok("[]"))
	default:
		p.reply(http.StatusNotFound, "application/json", `{"detail":"Не найдено"}`)
	}
}

// randomError answers with a status and a code that no pack lists as a refusal.
func (f *faultRun) randomError(p passage) {
	statuses := []int{200, 200, 200, 202, 400, 400, 401, 402, 403, 404, 408, 409, 410, 412, 422, 422, 429, 500, 502, 503, 504}
	codes := []string{
		"SERVER_ERROR", "TIMEOUT", "DUPLICATE_PAYMENT", "INTERNAL_ERROR", "OPERATION_REJECTED", "SESSION_EXPIRED", "DECLINED",
		"INSUFFICIENT_PRIVILEGES", "REQUEST_RATE_LIMIT_EXCEEDED", fmt.Sprint("E", f.random.IntN(1000)), fmt.Sprint(300 + f.random.IntN(700)),
	}
	forms := []string{
		`{"resultCode":%q,"errorMessage":"Ошибка"}`, `{"status":"Error","payload":{"code":%q}}`,
		`{"type":"payment-gate/other","title":%q,"status":422}`, `{"errorCode":%q}`, `{"detail":%q}`,
	}
	status, code, form := statuses[f.random.IntN(len(statuses))], codes[f.random.IntN(len(codes))], forms[f.random.IntN(len(forms))]
	f.story = append(f.story, fmt.Sprintf("answered %d "+form, status, code))
	p.reply(status, "application/json", fmt.Sprintf(form, code))
}

// listedRefusal answers as the bank does when there is too little money.
func (f *faultRun) listedRefusal(p passage) {
	if p.req.URL.Path == "/v1/pay" {
		p.reply(http.StatusOK, "application/json", `{"resultCode":"INSUFFICIENT_FUNDS"}`)
		return
	}
	p.reply(http.StatusUnprocessableEntity, "application/json", `{"type":"payment-gate/balance-otb-is-spent","status":422}`)
}

func (f *faultRun) kill() {
	for caller, server := range f.servers {
		if server != nil {
			assert.Check(f.t, server.Process.Kill())
		}
		f.clients[caller], f.servers[caller] = nil, nil
	}
}

func (f *faultRun) drift(p passage) {
	p.rewrite(func(answer []byte) []byte {
		if all := breakages(p.contracts[0], answer); len(all) > 0 {
			return all[f.random.IntN(len(all))].apply(answer)
		}
		return answer
	})
}
