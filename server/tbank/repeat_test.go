package tbank_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func lostAttempt(c *servertest.Client, tool, args string) string {
	return c.Fails(tool, args, "OUTCOME_UNKNOWN").Get("error.details.attempt_id")
}

func TestARephrasedRetryIsWarnedOf(t *testing.T) {
	r, c := startPaying(t)
	openBills(t, r)
	dropAnswers(r)
	first := utilityByDetails(1, decimal.New(1000, 0))
	lost := lostAttempt(c, first.tool, first.args)
	wary := r.Serve(servertest.Options{Person: servertest.Decline})
	for label, calls := range map[string][]call{
		"ПОВТОР": {
			utilityAsBill(1, decimal.New(1000, 0)),
			utilityAsBill(1, decimal.New(70, 0)),
			utilityByDetails(1, decimal.New(100001, -2)),
			byPhone(standin.Friend)(1, decimal.New(1010, 0)),
		},
		"Не завершён": {byPhone(standin.Friend)(1, decimal.New(70, 0))},
	} {
		for _, retry := range calls {
			wary.Fails(retry.tool, retry.args, "NOT_CONFIRMED")
			assert.Check(t, is.Regexp(`^.*\n`+label+`: 1.000,00 ₽.*`+lost, lastDialog(wary)), retry.args)
		}
	}
}

func TestTheSameShowingOrTrainIsWarnedOfAtAnyPrice(t *testing.T) {
	r, c := startTravel(t)
	payFor := func(seats string) {
		booked := c.OK("cinema_book", strings.Replace(filmSeat(c, 0), "3:1", seats, 1))
		c.OK("ticket_pay", fmt.Sprintf(`{"order_id":%q,"amount":%q,"nfs_payment_token":%q}`, booked.Get("order_id"), booked.Get("total.amount"), booked.Get("nfs_payment_token")))
	}
	payFor("3:1")
	payFor("3:2,3:3")
	assert.Check(t, is.Regexp(`^.*\nREPEAT: 495.00`, lastDialog(c)))

	paidTrain(c, "2031-05-01")
	assert.Check(t, !strings.Contains(lastDialog(c), "REPEAT"))
	order := c.OK("train_book", trainBooking(trainOn(c, "2031-05-01"), "3/2,3/3", `[{"me":true},`+companion+`]`)).Get("order_id")
	c.OK("train_pay", trainPayment(order))
	assert.Check(t, is.Regexp(`^.*\nREPEAT: `, lastDialog(c)))
	assert.Equal(t, len(r.Charges()), 4)
}

func TestAPaymentMadeWhileTheQuestionIsOpenIsAskedAbout(t *testing.T) {
	r, c := startPaying(t)
	slow := r.Serve(servertest.Options{Manual: true, Person: servertest.Accept})
	state := slow.Call("transfer", toFriend("100")).State
	c.OK("transfer", toFriend("100.01"))
	again := slow.Resume("transfer", toFriend("100"), state, servertest.Reply{Action: "accept"}.With("confirm", true))
	assert.Check(t, again.State != "", again.Text)
	assert.Equal(t, len(r.Charges()), 1)
}

// A yes to "it awaits a code" is no yes to "it is paid".
func TestARepeatThatIsPaidWhileTheQuestionIsOpenIsAskedAboutAgain(t *testing.T) {
	r, c := startPaying(t)
	r.SetBalance(standin.Current, decimal.New(1, 6))
	waiting := c.OK("transfer", toFriend("50001")).Get("attempt_id")
	slow := r.Serve(servertest.Options{Manual: true, Person: servertest.Accept})
	forced, yes := toFriend("50001", `,"force":true`), servertest.Reply{Action: "accept"}.With("confirm", true)
	first := slow.Call("transfer", forced)
	assert.Check(t, is.Regexp(`ПОВТОР.*ждёт кода`, first.Forms[0].Message))
	c.OK("confirm_payment", withCode(waiting, standin.PaymentOTP))

	again := slow.Resume("transfer", forced, first.State, yes)
	assert.Assert(t, is.Len(again.Forms, 1), again.Text)
	assert.Check(t, is.Regexp(`ПОВТОР.*оплачен`, again.Forms[0].Message))
	assert.Check(t, is.Len(journal(t, r), 1))
	has(t, slow.Resume("transfer", forced, again.State, yes), "status", "held")
}

func TestTheQuestionForACodeNamesOpenAttempts(t *testing.T) {
	r, c := startPaying(t)
	r.SetBalance(standin.Current, decimal.New(1, 6))
	c.OK("transfer", toFriend("100"))
	dropAnswers(r)
	lost := lostAttempt(c, "transfer", toFriend("49900"))
	r.Intercept(nil)
	twin := c.OK("transfer", toFriend("50001")).Get("attempt_id")
	waiting := c.OK("transfer", toFriend("50001", `,"force":true`)).Get("attempt_id")
	wary := r.Serve(servertest.Options{Person: servertest.Decline})
	wary.Fails("confirm_payment", attemptArg(waiting), "NOT_CONFIRMED")
	assert.Check(t, is.Regexp(`^Подтвердить платёж .*\nПОВТОР.*могли уйти.*`+lost+`.*\nНе завершён.*`+twin+`.*\nСписать с`, lastDialog(wary)))
}

func TestWithNobodyToAskAnOpenAttemptBlocks(t *testing.T) {
	r, _ := startPaying(t)
	mute := r.Serve(servertest.Options{}, "TBANK_CONFIRM_ABOVE=300")
	dropAnswers(r)
	lost := lostAttempt(mute, "transfer", toFriend("50"))
	r.Intercept(nil)
	other := byPhone(standin.Relative)(1, decimal.New(7, 0))
	commands := mute.Fails(other.tool, other.args, "DUPLICATE_PAYMENT").Commands()
	assert.Check(t, is.Contains(commands, r.Pack.Command("attempts", lost, "paid")))
	_, err := payment.JournalOf(r.Pack).Correct(t.Context(), lost, payment.Outcome{State: payment.Paid}, payment.ByPerson)
	assert.NilError(t, err)
	mute.Fails("transfer", toFriend("50.01"), "DUPLICATE_PAYMENT")
	mute.OK(other.tool, other.args)
	assert.Equal(t, len(r.Charges()), 2)
}

func TestForceReusesAPaymentIDForFifteenMinutes(t *testing.T) {
	r, c := startPaying(t)
	dropAnswers(r)
	send := func() string {
		lostAttempt(c, "transfer", toFriend("100", `,"force":true`))
		return parameter(remitted(t, r), "userPaymentId")
	}
	first := send()
	backdate(t, r, 14*time.Minute)
	assert.Equal(t, send(), first)
	backdate(t, r, 2*time.Minute) // a retry does not prolong it
	second := send()
	assert.Assert(t, second != first)

	r.Intercept(nil)
	c.OK("transfer", toFriend("100", `,"force":true`))
	assert.Equal(t, parameter(remitted(t, r), "userPaymentId"), second)
	dropAnswers(r)
	assert.Assert(t, send() != second, "that id has been paid under")
}

func TestTheRecordsAreReadAfterARefusal(t *testing.T) {
	r, c := startPaying(t)
	lagging := false
	refuse := func() {
		isLagging := lagging
		tap(r, func(p passage) {
			switch {
			case p.has(contracts.Money):
				p.deliver()
				p.reply(200, "application/json", `{"resultCode":"INSUFFICIENT_FUNDS"}`)
			case isLagging && p.req.URL.Path == "/v1/operations":
				p.reply(200, "application/json", ok("[]"))
			default:
				p.pass()
			}
		})
	}
	refuse()
	lostAttempt(c, "transfer", toFriend("100"))
	c.Fails("transfer", toFriend("100"), "DUPLICATE_PAYMENT")

	lagging = true
	refuse()
	failed := c.Fails("transfer", toFriend("200"), "SERVICE_ERROR").Get("error.details.attempt_id")
	r.Intercept(nil)
	has(t, c.OK("payment_status", attemptArg(failed)), "status", "unknown", "status_from", "records", "in_operations", "likely")
}

func TestDamageToAnOldAttemptHidesNoDebit(t *testing.T) {
	r, c := startPaying(t)
	c.OK("transfer", toFriend("7"))
	backdate(t, r, 25*time.Hour)
	path := payment.JournalOf(r.Pack).Path()
	data, err := os.ReadFile(path)
	assert.NilError(t, err)
	assert.NilError(t, os.WriteFile(path, bytes.Replace(data, []byte(`"amount":"7"`), []byte(`"amount":"?"`), 1), 0o600))
	tap(r, func(p passage) {
		if !p.has(contracts.Money) {
			p.pass()
			return
		}
		p.deliver()
		p.reply(200, "application/json", `{"resultCode":"INSUFFICIENT_FUNDS"}`)
	})
	lostAttempt(c, "transfer", toFriend("100"))
}

func TestATicketSettlesItsAttempt(t *testing.T) {
	r, c := startTravel(t)
	booked := c.OK("cinema_book", filmSeat(c, 0))
	order := fmt.Sprintf(`"order_id":%q`, booked.Get("order_id"))
	dropAnswers(r)
	id := lostAttempt(c, "ticket_pay", fmt.Sprintf(`{%s,"amount":%q,"nfs_payment_token":%q}`, order, booked.Get("total.amount"), booked.Get("nfs_payment_token")))
	r.Intercept(nil)
	c.OK("ticket_qr", "{"+order+"}")
	assert.Equal(t, journal(t, r)[0].State, payment.Paid)

	_, err := payment.JournalOf(r.Pack).Correct(t.Context(), id, payment.Outcome{State: payment.Failed}, payment.ByPerson)
	assert.NilError(t, err)
	c.OK("ticket_qr", "{"+order+"}")
	assert.Equal(t, journal(t, r)[0].State, payment.Paid)
}

func TestAPaidAttemptThatTheBankListsAsFailed(t *testing.T) {
	r, c := startPaying(t)
	id := c.OK("transfer", toFriend("100")).Get("attempt_id")
	editAnswers(r, "/v1/operations", `"status":"OK"`, `"status":"FAILED"`)
	has(t, c.OK("payment_status", attemptArg(id)), "status", "failed", "status_from", "records", "in_operations", "declined")
	has(t, c.OK("payment_attempts", ""), "spent_in_24_hours.amount", "0.00")
	c.OK("transfer", toFriend("100"))
}

func TestAPaidTrainOrderSettlesItsAttempt(t *testing.T) {
	r, c := startTravel(t)
	order := paidTrain(c, "2031-05-01")
	id := journal(t, r)[0].ID
	_, err := payment.JournalOf(r.Pack).Correct(t.Context(), id, payment.Outcome{State: payment.Failed}, payment.ByPerson)
	assert.NilError(t, err)
	c.Fails("train_pay", trainPayment(order), "NOT_PAYABLE")
	assert.Equal(t, journal(t, r)[0].State, payment.Paid)
}

func TestALapsedCodeNamesTheWayOut(t *testing.T) {
	r, c := startPaying(t)
	waiting := c.OK("transfer", toFriend("60000"))
	id := waiting.Get("attempt_id")
	results := []*servertest.Result{waiting, c.Call("transfer", toFriend("60000")), c.Call("payment_status", attemptArg(id)), c.Call("confirm_payment", withCode(id, "0000"))}
	r.Answer("/v1/confirm", 200, `{"resultCode":"INVALID_REQUEST_DATA"}`)
	for range 2 {
		results = append(results, c.Call("confirm_payment", withCode(id, standin.PaymentOTP)))
	}
	for _, result := range results {
		assert.Check(t, is.Contains(result.Text, r.Pack.Command("attempts", id, "failed")))
	}
}

func TestAttemptsBelongToAnAccountAndCeilingsToTheHome(t *testing.T) {
	r, c := startPaying(t)
	r.Set("payments.max_daily", "350")
	r.EditVault(func(s *vault.Secrets) { delete(s.Values, "user_id") }) // as the release before saved it
	mine := c.OK("transfer", toFriend("100")).Get("attempt_id")

	editAnswers(r, "/v1/ping", "7700112", "7700999")
	r.EditVault(func(s *vault.Secrets) { *s = vault.Secrets{} })
	assert.NilError(t, tbank.PrepareDemo(t.Context(), r.Pack, r.Options))
	has(t, c.OK("payment_attempts", ""), "total", "0", "spent_in_24_hours.amount", "100.00")
	c.Fails("payment_status", attemptArg(mine), "NO_SUCH_ATTEMPT")
	c.OK("transfer", toFriend("100"))
	assert.Check(t, !strings.Contains(lastDialog(c), mine))
	c.Fails("transfer", toFriend("151"), "OVER_LIMIT")
	assert.Check(t, is.Len(journal(t, r), 2))
}
