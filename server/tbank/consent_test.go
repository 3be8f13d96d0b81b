package tbank_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// eachWayToPay gives the three tools that start a payment, with arguments that lack only an amount.
var eachWayToPay = map[string]string{
	"transfer":            `{"to_account":"` + standin.Friend + `","amount":%s}`,
	"transfer_requisites": `{"account_number":"40702810000000005555","bik":"` + standin.BIK + `","inn":7701234560,"name":"ООО Ромашка","comment":"Счёт 1","amount":%s}`,
	"pay_bill":            `{"provider_id":"` + standin.Utility + `","fields":{"account":1234567890},"amount":%s}`,
}

func TestRefusedBeforeAnyRequest(t *testing.T) {
	r, c := startPaying(t)
	mute := r.Serve(servertest.Options{})
	for tool, args := range eachWayToPay {
		mute.Fails(tool, fmt.Sprintf(args, "10"), "CANNOT_ASK")
		for amount, code := range map[string]string{
			"0": "INVALID_AMOUNT", "-5": "INVALID_AMOUNT", "0.004": "INVALID_AMOUNT", "100000.01": "OVER_LIMIT",
			`"NaN"`: "INVALID_ARGUMENT", `"Infinity"`: "INVALID_ARGUMENT", "1e400": "INVALID_ARGUMENT", `"1,5"`: "INVALID_ARGUMENT",
		} {
			c.Fails(tool, fmt.Sprintf(args, amount), code)
		}
	}
	for key, value := range map[string]string{"payments.enabled": "true", "payments.max_total": "100", "payments.max_daily": "100"} {
		r.Set(key, "")
		commands := c.Fails("transfer", toFriend("10"), "PAYMENTS_DISABLED").Commands()
		assert.Check(t, len(commands) == 1 && strings.Contains(commands[0], key), "%q", commands)
		r.Set(key, value)
	}
	r.Sent()
	assertUnpaid(t, r)
	assert.Equal(t, len(c.Forms()), 0)
}

func TestOnlyARealYesPays(t *testing.T) {
	t.Parallel()
	r := banktest.New(t)
	openBills(t, r)
	c, other := r.Serve(servertest.Options{Manual: true, Person: servertest.Accept}), r.Serve(servertest.Options{Manual: true, Person: servertest.Accept})
	yes := servertest.Reply{Action: "accept"}.With("confirm", true)
	for tool, format := range eachWayToPay {
		args := fmt.Sprintf(format, "100")
		ends := func(result *servertest.Result, code string) {
			t.Helper()
			assert.Check(t, is.Equal(result.Code(), code), tool)
		}
		ends(c.Resume(tool, args, "made-up", yes), "ANSWER_INVALID")
		ends(c.Resume(tool, fmt.Sprintf(format, "900"), c.Call(tool, args).State, yes), "ANSWER_INVALID")
		ends(other.Resume(tool, args, c.Call(tool, args).State, yes), "ANSWER_INVALID")
		for _, action := range []string{"decline", "cancel", "accept"} { // an accept with the box not ticked
			state := c.Call(tool, args).State
			ends(c.Resume(tool, args, state, servertest.Reply{Action: action}), "NOT_CONFIRMED")
			ends(c.Resume(tool, args, state, yes), "ANSWER_INVALID")
		}
		state := c.Call(tool, args).State
		r.SetSurcharge(decimal.New(1, -2))
		ends(c.Resume(tool, args, state, yes), "QUOTE_CHANGED")
		r.SetSurcharge(decimal.Zero)

		state = c.Call(tool, args).State
		r.Set("payments.max_total", "99")
		ends(c.Resume(tool, args, state, yes), "OVER_LIMIT")
		r.Set("payments.max_total", "1000")
	}
	state := c.Call("transfer", toFriend("100")).State
	editAnswers(r, "/v1/get_requisites", "Банк Образец", "Другой банк")
	assert.Equal(t, c.Resume("transfer", toFriend("100"), state, yes).Code(), "QUOTE_CHANGED")
	assertUnpaid(t, r)

	// A replay is refused as such, and not merely as a duplicate, which force would lift.
	forced := toFriend("100", `,"force":true`)
	state = c.Call("transfer", forced).State
	assert.Equal(t, c.Resume("transfer", forced, state, yes).Get("status"), "paid")
	assert.Equal(t, c.Resume("transfer", forced, state, yes).Code(), "ANSWER_INVALID")

	// Two dialogs name the same earlier attempt. Once one has paid, the other no longer tells the whole story.
	first, second := c.Call("transfer", forced).State, other.Call("transfer", forced).State
	assert.Equal(t, c.Resume("transfer", forced, first, yes).Get("status"), "paid")
	assert.Equal(t, other.Resume("transfer", forced, second, yes).Code(), "QUOTE_CHANGED")
	assert.Equal(t, len(r.Charges()), 2)
}

// dropAnswers has the bank act on each request that moves money, and lose its answer.
func dropAnswers(r *banktest.Rig) {
	tap(r, func(p passage) {
		if p.has(contracts.Money) {
			p.deliver()
			p.drop()
		}
		p.pass()
	})
}

// backdate moves every line of the journal into the past.
func backdate(t *testing.T, r *banktest.Rig, by time.Duration) {
	t.Helper()
	path := payment.JournalOf(r.Pack).Path()
	data, err := os.ReadFile(path)
	assert.NilError(t, err)
	parts := strings.Split(string(data), `"time":"`)
	for i, part := range parts[1:] {
		stamp, rest, _ := strings.Cut(part, `"`)
		at, err := time.Parse(time.RFC3339Nano, stamp)
		assert.NilError(t, err)
		parts[i+1] = at.Add(-by).Format(time.RFC3339Nano) + `"` + rest
	}
	assert.NilError(t, os.WriteFile(path, []byte(strings.Join(parts, `"time":"`)), 0o600))
}

func TestAnOddRowDoesNotKeepThePageFromOpening(t *testing.T) {
	r, _ := startPaying(t)
	r.Set("payments.confirm", "page")
	editAnswers(r, "/v1/accounts_light", `"creditLimit":{`, `"creditLimit":true,"was":{`)
	c := r.Serve(servertest.Options{}, "KALKA_BROWSER=no-such-browser", "DISPLAY=made-up:0")
	refusal := c.Fails("transfer", toFriend("100"), "CANNOT_ASK")
	assert.Check(t, is.Contains(refusal.Text, "no-such-browser"))
	has(t, c.OK("list_accounts", ""), "left_out.0.rows", "1")
}

func TestRepeats(t *testing.T) {
	r, c := startPaying(t)
	r.SetBalance(standin.Second, decimal.NewFromInt(1000))
	const force = `,"force":true`
	first := c.OK("transfer", toFriend("100")).Get("attempt_id")
	firstID, asked := parameter(remitted(t, r), "userPaymentId"), len(c.Forms())
	respelt := `{"amount":"100.00","to_account":"8 900 555-01-11","description":"ещё","from_account":"` + standin.Second + `"}`
	has(t, c.Fails("transfer", respelt, "DUPLICATE_PAYMENT"), "error.details.attempt_id", first)
	assert.Equal(t, len(c.Forms()), asked, "nobody is asked about a duplicate")

	dropAnswers(r)
	lost := c.Fails("transfer", toFriend("100", force), "OUTCOME_UNKNOWN").Get("error.details.attempt_id")
	assert.Check(t, is.Regexp(`^Перевести 100,00 ₽ — Анна К.\nПОВТОР: 100,00 ₽, только что, оплачен .*`+first, lastDialog(c)))
	lostID := parameter(remitted(t, r), "userPaymentId")
	assert.Check(t, lostID != firstID, "a payment after a paid one needs an id of its own")
	r.Intercept(nil)

	backdate(t, r, 25*time.Hour)
	has(t, c.Fails("transfer", toFriend("100"), "DUPLICATE_PAYMENT"), "error.details.attempt_id", lost)
	c.OK("transfer", toFriend("100", force))
	assert.Check(t, is.Regexp(`^.*\nПОВТОР: .*25 ч назад, деньги могли уйти .*`+lost+`.\nТелефон`, lastDialog(c)))
	assert.Check(t, parameter(remitted(t, r), "userPaymentId") != lostID, "a day later it is a new payment")

	c.OK("transfer", toFriend("7"))
	backdate(t, r, 23*time.Hour)
	c.Fails("transfer", toFriend("7"), "DUPLICATE_PAYMENT")
	backdate(t, r, 2*time.Hour)
	c.OK("transfer", toFriend("7"))
}

func TestDailyLimit(t *testing.T) {
	r, c := startPaying(t)
	r.Set("payments.max_daily", "50300")
	waiting := c.OK("transfer", toFriend("50000")).Get("attempt_id")
	dropAnswers(r)
	c.Fails("transfer", toFriend("200"), "OUTCOME_UNKNOWN")
	r.Intercept(nil)
	r.SetSurcharge(decimal.NewFromInt(1))
	over := c.Fails("transfer", toFriend("100"), "OVER_LIMIT") // only the fee passes it
	assert.Check(t, is.Contains(over.Commands()[0], "payments.max_daily 50301.00"))
	c.OK("transfer", toFriend("99"))

	// A payment that has waited since yesterday moves its money today, so it must fit today's limit.
	backdate(t, r, 25*time.Hour)
	c.OK("transfer", toFriend("400"))
	c.Fails("confirm_payment", withCode(waiting, standin.PaymentOTP), "OVER_LIMIT")
	r.Set("payments.max_daily", "50401")
	c.OK("confirm_payment", withCode(waiting, standin.PaymentOTP))
	c.Fails("transfer", toFriend("1"), "OVER_LIMIT")
}

func TestSmallPaymentsGoUnasked(t *testing.T) {
	const below = "TBANK_CONFIRM_ABOVE=100"
	r, c := startPaying(t, below)
	asks := func(c *servertest.Client, args string) bool {
		before := len(c.Forms())
		c.OK("transfer", args)
		return len(c.Forms()) > before
	}
	assert.Check(t, asks(c, toFriend("100")))
	assert.Check(t, asks(c, toFriend("2", `,"force":true`)))
	assert.Check(t, !asks(c, toFriend("60")))
	assert.Check(t, asks(c, toFriend("41")), "a split sum has gone further than a whole one")
	assert.Check(t, !asks(c, toFriend("40")))
	has(t, c.OK("payment_attempts", `{"limit":2}`), "attempts.0.unasked", "true", "attempts.1.unasked", "", "total", "5", "truncated", "true")

	r.Set("payments.max_daily_unasked", "150")
	for i, junk := range []string{"lots", "NaN", "Inf", "-1", "1e9"} {
		assert.Check(t, asks(r.Serve(servertest.Options{Person: servertest.Accept}, "TBANK_CONFIRM_ABOVE="+junk), toFriend(fmt.Sprint(3+i))), junk)
	}

	mute := []*servertest.Client{r.Serve(servertest.Options{}, below), r.Serve(servertest.Options{}, below)}
	r.Take()
	mute[0].Fails("transfer", toFriend("51"), "CANNOT_ASK")
	r.Sent()
	mute[0].Fails("transfer", fmt.Sprintf(`{"amount":9,"to_account":%q}`, standin.Colleague), "RECIPIENT_MULTIPLE_BANKS")
	var calls sync.WaitGroup
	for i := range 6 { // 50 are left, which is room for one of these
		calls.Go(func() { _, _ = mute[i%2].Try(t.Context(), "transfer", toFriend(fmt.Sprint(30+i))) })
	}
	calls.Wait()
	remitted(t, r)
}

func TestJournalFaults(t *testing.T) {
	r, c := startPaying(t)
	path := payment.JournalOf(r.Pack).Path()
	assert.NilError(t, os.Mkdir(path, 0o700))
	c.Fails("transfer", toFriend("10"), "JOURNAL_FAULT")
	assert.NilError(t, os.Remove(path))
	assertUnpaid(t, r)

	c.OK("transfer", toFriend("10"))
	whole, err := os.ReadFile(path)
	assert.NilError(t, err)
	assert.NilError(t, os.WriteFile(path, whole[:len(whole)-20], 0o600)) // the outcome is torn
	has(t, c.Fails("transfer", toFriend("10"), "DUPLICATE_PAYMENT"), "error.details.status", "sending")
	c.OK("transfer", toFriend("11"))
	has(t, c.OK("payment_attempts", ""), "attempts.0.status", "paid", "attempts.1.status", "sending", "attempts.1.total.amount", "10.00")
}
