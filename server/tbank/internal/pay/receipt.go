package pay

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A Receipt says what has become of an attempt. A tool returns it, or embeds it in its result.
type Receipt struct {
	AttemptID string        `json:"attempt_id"`
	Status    payment.State `json:"status"`
	// Total includes the fee.
	Total     bank.Money  `json:"total"`
	Fee       string      `json:"fee,omitzero"`
	Account   string      `json:"account_ending,omitzero"`
	PaymentID server.Text `json:"payment_id,omitzero"`
	OrderID   server.Text `json:"order_id,omitzero"`
	Warning   string      `json:"warning,omitzero"`
	Next      string      `json:"next,omitzero"`
}

// ReceiptOf returns the receipt of an attempt.
func ReceiptOf(a payment.Attempt) Receipt {
	r := Receipt{
		AttemptID: a.ID, Status: a.State, Total: bank.NewMoney(a.Amount, server.Text(a.Currency)), Fee: a.Refs[RefFee], Account: a.Refs[RefAccount],
		PaymentID: server.Text(a.Refs[RefPayment]), OrderID: server.Text(a.Refs[RefOrder]),
	}
	if charged, err := decimal.NewFromString(a.Refs[payment.RefCharged]); err == nil && !charged.Equal(a.Amount) {
		r.Warning = "The bank says that it took " + charged.StringFixed(2) + ", which is not the total that was agreed. Tell the user."
	}
	return r
}

// Conclude turns an attempt that was sent, and the error of sending it, into a
// tool's result. The receipt is also in the details of an error.
func Conclude(j *payment.Journal, a payment.Attempt, sendErr error) (Receipt, error) {
	r := ReceiptOf(a)
	e := server.AsError(sendErr)
	switch {
	case a.State == payment.Paid:
		return r, nil
	case a.State == payment.Pending:
		r.Next = "The bank has not finished. Do not pay again: call payment_status later. " + WayOut(j, a)
		return r, nil
	case a.State == payment.Held && (e == nil || e.Code == string(upstream.NamedOutcome)):
		r.Next = "No money has moved yet: the bank has sent the user a code. Do not pay again. Call confirm_payment with this attempt_id. " + IfNoCode(j, a)
		return r, nil
	case a.State == payment.Held:
		e = e.Then("The payment still awaits its code. Do not pay again: confirm_payment can be called once more.", IfNoCode(j, a))
	case !a.State.Open() && (e == nil || e.Fate == upstream.Unknown):
		e = server.Errorf(upstream.ServiceError, "The bank's records show the payment as %s.", a.State)
	case a.State.Open():
		if e == nil {
			e = server.Errorf(upstream.OutcomeUnknown, "The payment was sent once, and the bank has not shown it paid.")
		}
		e.Code, e.Fate = string(upstream.OutcomeUnknown), upstream.Unknown
		e = e.Then("Money may have moved. Do not pay again: call payment_status with attempt_id "+a.ID+", and tell the user.", WayOut(j, a))
	}
	e.Details = r
	return r, e
}

// WayOut tells how the person settles an attempt.
func WayOut(j *payment.Journal, a payment.Attempt) string {
	return "Once the user has checked in the bank's app, they can settle it: " + strings.Join(j.WaysOut(a), ", or ")
}

// IfNoCode is [WayOut] for an attempt that awaits a code, which may have lapsed.
func IfNoCode(j *payment.Journal, a payment.Attempt) string {
	return "The code may have lapsed, or never come. " + WayOut(j, a)
}
