package tbank_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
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

func attemptArg(id string) string { return fmt.Sprintf(`{"attempt_id":%q}`, id) }

func TestAPaymentThatAwaitsACode(t *testing.T) {
	r, c := startPaying(t)
	waiting := c.OK("transfer", toFriend("60000"))
	id := waiting.Get("attempt_id")
	has(t, waiting, "status", "held")
	assert.Check(t, is.Contains(c.Fails("transfer", toFriend("60000"), "DUPLICATE_PAYMENT").Text, "confirm_payment"))
	has(t, c.OK("payment_status", attemptArg(id)), "status", "held", "in_operations", "not_found")
	remitted(t, r)

	mute := r.Serve(servertest.Options{}) // another process, so the journal alone holds the ticket
	mute.Fails("confirm_payment", attemptArg(id), "INVALID_ARGUMENT")
	mute.Fails("confirm_payment", withCode(id, "12345"), "INVALID_ARGUMENT")
	mute.Fails("confirm_payment", withCode("none", standin.PaymentOTP), "NO_SUCH_ATTEMPT")
	r.Serve(servertest.Options{Person: servertest.Decline}).Fails("confirm_payment", attemptArg(id), "NOT_CONFIRMED")
	r.Sent()
	has(t, mute.Fails("confirm_payment", withCode(id, "qxzw"), "SERVICE_ERROR"), "error.details.status", "held")
	assert.Equal(t, len(r.Charges()), 0)
	assert.Equal(t, r.Take()[0].Form.Get("device_location_availability"), "unknown")

	r.Set("device.latitude", "55.5")
	r.Set("device.longitude", "37.5")
	typist := r.Serve(servertest.Options{Person: func(f servertest.Form) servertest.Reply { return servertest.Accept(f).With("code", standin.PaymentOTP) }})
	has(t, typist.OK("confirm_payment", attemptArg(id)), "status", "paid", "payment_id", waiting.Get("payment_id"))
	assert.Check(t, is.Contains(lastDialog(typist), "60 000,00 ₽\nСписать с: ••4567"))
	sent := r.Sent("POST api.t-bank-app.ru/v1/confirm")[0]
	assert.Check(t, strings.Contains(sent.Form.Get("fingerprint"), "###1000x2000x32###") && sent.Form.Get("latitude") == "55.5", sent.Body)
	mute.Fails("confirm_payment", withCode(id, standin.PaymentOTP), "NOT_HELD")
	r.Sent()
	assert.Equal(t, r.Balance(standin.Current).String(), "65430.5")

	home := os.DirFS(r.Home)
	assert.NilError(t, fs.WalkDir(home, ".", func(path string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(home, path)
		assert.Check(t, !strings.Contains(string(data), "qxzw"), "%s holds a code", path)
		return err
	}))
}

// A code that comes late must not quietly pay what a forced retry has paid.
func TestAnOvertakenPaymentNeedsAYes(t *testing.T) {
	r, c := startPaying(t)
	r.SetBalance(standin.Current, decimal.New(1, 6))
	askTwice := func(amount string) (first, second string) {
		return c.OK("transfer", toFriend(amount)).Get("attempt_id"), c.OK("transfer", toFriend(amount, `,"force":true`)).Get("attempt_id")
	}
	first, second := askTwice("50001")
	asked := len(c.Forms())
	c.OK("confirm_payment", withCode(second, standin.PaymentOTP))
	assert.Equal(t, len(c.Forms()), asked, "a payment that awaits a code has moved no money")
	backdate(t, r, 25*time.Hour)
	r.Take()
	r.Serve(servertest.Options{}).Fails("confirm_payment", withCode(first, standin.PaymentOTP), "DUPLICATE_PAYMENT")
	wary := r.Serve(servertest.Options{Person: servertest.Decline})
	for _, args := range []string{attemptArg(first), withCode(first, standin.PaymentOTP)} {
		wary.Fails("confirm_payment", args, "NOT_CONFIRMED")
		assert.Check(t, is.Regexp(`^Подтвердить платёж 50 001,00 ₽.*\nПОВТОР.*оплачен .*`+second+`(?s).*`+first, lastDialog(wary)))
	}
	r.Sent()
	has(t, c.OK("confirm_payment", withCode(first, standin.PaymentOTP)), "status", "paid")

	// The other one is paid while the dialog, which named it as waiting, is open.
	first, second = askTwice("50002")
	slow := r.Serve(servertest.Options{Manual: true, Person: servertest.Accept})
	state := slow.Call("confirm_payment", attemptArg(second)).State
	c.OK("confirm_payment", withCode(first, standin.PaymentOTP))
	typed := servertest.Reply{Action: "accept"}.With("code", standin.PaymentOTP).With("confirm", true)
	assert.Equal(t, slow.Resume("confirm_payment", attemptArg(second), state, typed).Code(), "QUOTE_CHANGED")
	assert.Equal(t, len(r.Charges()), 3)
}

func TestLostConfirmationIsFoundByItsID(t *testing.T) {
	r, c := startPaying(t)
	id := c.OK("transfer", toFriend("60000")).Get("attempt_id")
	dropAnswers(r)
	has(t, c.Fails("confirm_payment", withCode(id, standin.PaymentOTP), "OUTCOME_UNKNOWN"), "error.details.status", "unknown")
	c.Fails("confirm_payment", withCode(id, standin.PaymentOTP), "NOT_HELD")
	editAnswers(r, "/v1/operations", `"status":"OK"`, `"status":"FAILED"`)
	has(t, c.OK("payment_status", attemptArg(id)), "status", "failed", "in_operations", "declined")
	r.Intercept(nil)
	has(t, c.OK("payment_status", attemptArg(id)), "status", "paid", "status_from", "records", "in_operations", "certain", "operations.0.amount", "-60000.00")

	editAnswers(r, "/v1/pay", "operationTicket", "ticket")
	c.Fails("confirm_payment", withCode(c.OK("transfer", toFriend("50001")).Get("attempt_id"), standin.PaymentOTP), "NO_TICKET")
}

func TestAFaultAtTheBankIsNoWrongCode(t *testing.T) {
	r, c := startPaying(t)
	id := c.OK("transfer", toFriend("60000")).Get("attempt_id")
	r.Answer("/v1/confirm", 200, errorJSON)
	has(t, c.Fails("confirm_payment", withCode(id, standin.PaymentOTP), "OUTCOME_UNKNOWN"), "error.details.status", "unknown")
}

func TestStatusSaysHowSureItIs(t *testing.T) {
	r, c := startPaying(t)
	lose := func(args string) string {
		return attemptArg(c.Fails("transfer", args, "OUTCOME_UNKNOWN").Get("error.details.attempt_id"))
	}
	c.OK("transfer", fmt.Sprintf(`{"amount":10,"to_account":%q}`, standin.Relative))
	tap(r, func(p passage) {
		if p.has(contracts.Money) {
			p.drop()
		}
		p.pass()
	})
	unsent := lose(toFriend("10")) // the debit of that sum is known to be another payment's
	has(t, c.OK("payment_status", unsent), "status", "unknown", "in_operations", "not_found", "provider", "p2p-anybank")
	dropAnswers(r)
	charged := lose(toFriend("20"))
	has(t, c.OK("payment_status", charged), "status", "unknown", "in_operations", "likely", "operations.#", "1", "total.amount", "20.00")
	lose(toFriend("20", `,"force":true`))
	has(t, c.OK("payment_status", charged), "status", "unknown", "in_operations", "ambiguous")
	r.Answer("/v1/operations", 500, "{}")
	has(t, c.OK("payment_status", charged), "status", "unknown", "in_operations", "not_checked", "unchecked.code", "SERVICE_ERROR")
}

func TestAnswersToAPayment(t *testing.T) {
	t.Parallel()
	r := banktest.New(t)
	c := r.Serve(servertest.Options{Person: servertest.Accept})
	for i, test := range []struct {
		status      int
		body, state string
	}{
		{200, ok(`{"id":77}`), "paid"},
		{200, ok(`{"extraFields":{}}`), "unknown"},
		{200, ok(`{"paymentId":{"value":1}}`), "unknown"},
		{200, errorPage, "unknown"},
		{200, "", "unknown"},
		{500, errorJSON, "unknown"},
		{503, `{"resultCode":"WAITING_CONFIRMATION","operationTicket":"1"}`, "unknown"},
		{200, errorJSON, "unknown"},
		{200, `{"resultCode":"DUPLICATE_PAYMENT"}`, "unknown"},
		{200, `{"error":"upstream timed out"}`, "unknown"},
		{200, `{"status":"error"}`, "unknown"},
		{400, errorJSON, "unknown"},
		{200, `{"resultCode":"SERVER_ERROR"}`, "unknown"},
		{400, `{"resultCode":"TIMEOUT"}`, "unknown"},
		{422, `{"resultCode":"DUPLICATE_PAYMENT"}`, "unknown"},
		{401, `{"resultCode":"SESSION_EXPIRED"}`, "unknown"},
		{500, `{"resultCode":"INSUFFICIENT_FUNDS"}`, "unknown"},
		{200, `{"resultCode":"INSUFFICIENT_FUNDS","payload":{"paymentId":"7"}}`, "unknown"},
		{400, `{"resultCode":"INVALID_REQUEST_DATA"}`, "failed"},
		{200, `{"resultCode":"INSUFFICIENT_FUNDS"}`, "failed"},
		{200, `{"resultCode":"WAITING_CONFIRMATION","operationTicket":"4276123456789012"}`, "held"},
	} {
		r.Answer("/v1/pay", test.status, test.body)
		result := c.Call("transfer", toFriend(fmt.Sprint(10+i)))
		assert.Check(t, is.Equal(result.Get("status")+result.Get("error.details.status"), test.state), test.body)
		assert.Check(t, is.Equal(result.Code() == "OUTCOME_UNKNOWN", test.state == "unknown"), test.body)
		remitted(t, r)
		forgetDrift(t, r, r.Pack.Contract("transfer_pay"))
	}
	attempts := journal(t, r)
	assert.Equal(t, attempts[len(attempts)-1].Refs["operation_ticket"], "4276123456789012")

	r.Answer("/v1/pay", 200, ok(`{"paymentId":"1","commissionInfo":{"amountWithCommission":{"value":95}}}`))
	assert.Check(t, is.Contains(c.OK("transfer", toFriend("90")).Get("warning"), "took 95.00"))
	assert.Equal(t, payment.Spent(journal(t, r)).Sub(payment.Spent(attempts)).String(), "95", "the day is charged what the bank took")
}

// A confirmation needs no read, so only a finding against itself can stop it.
func TestDriftedConfirmationStopsTheNext(t *testing.T) {
	r, c := startPaying(t)
	first, second := c.OK("transfer", toFriend("50001")).Get("attempt_id"), c.OK("transfer", toFriend("50002")).Get("attempt_id")
	r.Answer("/v1/confirm", 200, ok(`{"paymentId":[]}`))
	c.Fails("confirm_payment", withCode(first, standin.PaymentOTP), "OUTCOME_UNKNOWN")
	r.Take()
	c.Fails("confirm_payment", withCode(second, standin.PaymentOTP), "CONTRACT_DRIFT")
	r.Sent()
}
