package payments

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// A match says how well the account's operations bear an attempt out.
type match string

const (
	certain    match = "certain"
	likely     match = "likely"
	ambiguous  match = "ambiguous"
	notFound   match = "not_found"
	notChecked match = "not_checked"
)

var meanings = map[match]string{
	certain:    "An operation has this payment's own id, and its status is OK.",
	likely:     "One operation fits this payment, but nothing proves that it is the same one and has gone through.",
	ambiguous:  "Several operations fit the account, the sum and the time.",
	notFound:   "No operation fits. That does not prove that no money moved: the bank may list it later.",
	notChecked: "The account's operations could not be read.",
}

const (
	// skew is how far the bank's clock may be behind this machine's.
	skew = 5 * time.Minute
	// lag is how long after a request its operation is looked for.
	lag = 72 * time.Hour
)

type statusArgs struct {
	AttemptID string `json:"attempt_id" max:"64"`
}

type statusView struct {
	attemptView
	Match      match            `json:"in_operations"`
	Meaning    string           `json:"meaning"`
	Operations []bank.Operation `json:"operations,omitempty"`
	Unchecked  *server.Error    `json:"unchecked,omitzero"`
}

func (t tools) status(ctx context.Context, args statusArgs) (statusView, error) {
	a, err := t.journal.Attempt(args.AttemptID)
	if err != nil {
		return statusView{}, err
	}
	var v statusView
	if v.Operations, v.Match, err = t.lookFor(ctx, a); err != nil {
		v.Match, v.Unchecked = notChecked, server.AsError(err)
	}
	if v.Match == certain && a.State.Open() {
		// If this cannot be written, the attempt stays open, and is reported so.
		if settled, _ := t.journal.Settle(ctx, a.ID, payment.Outcome{State: payment.Paid}, payment.ByRecords); settled.ID != "" {
			a = settled
		}
	}
	v.attemptView, v.Meaning = viewOf(a), meanings[v.Match]
	switch {
	case a.State == payment.Held:
		v.Next = "It waits for the bank's code: call confirm_payment."
	case a.State.Open() && v.Store != "" && v.OrderID != "":
		v.Next = "Do not order again. Call grocery_order_status with this order_id: it settles the attempt once the order is paid or cancelled."
	case a.State.Open():
		v.Next = "Do not pay again. Once the user has checked in the bank's app, they can settle it: " + t.Pack.Command("attempts", a.ID, "paid") + " (or failed)."
	}
	return v, nil
}

// isFrom reports whether an operation may be on the attempt's account. An attempt that names a card fits any.
func isFrom(o bank.Operation, a payment.Attempt) bool {
	return a.Refs[pay.RefAccount] == "" || a.Refs[pay.RefAccount] == redact.LastFour(string(o.AccountID))
}

// lookFor returns the debits that may be an attempt's. One that is known to be another payment's is not among them.
func (t tools) lookFor(ctx context.Context, a payment.Attempt) ([]bank.Operation, match, error) {
	period := bank.Period{Start: a.Started.Add(-skew), End: a.Sent.Add(lag)}
	if now := time.Now().Add(skew); now.Before(period.End) {
		period.End = now
	}
	debits, err := bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) ([]bank.Operation, error) {
		return t.Operations(ctx, period, func(o bank.Operation) bool { return o.Amount.Number().IsNegative() })
	})
	if err != nil {
		return nil, notChecked, err
	}
	id := server.Text(a.Refs[pay.RefPayment])
	if i := slices.IndexFunc(debits, func(o bank.Operation) bool { return id != "" && o.PaymentID == id }); i >= 0 {
		if strings.EqualFold(string(debits[i].Status), "OK") {
			return debits[i : i+1], certain, nil
		}
		return debits[i : i+1], likely, nil
	}
	others, err := t.journal.Attempts()
	if err != nil {
		return nil, notChecked, err
	}
	fee, _ := decimal.NewFromString(a.Refs[pay.RefFee]) // 0 if there is none; the bank may list it apart
	debits = slices.DeleteFunc(debits, func(o bank.Operation) bool {
		sum := o.Amount.Number().Neg()
		return !isFrom(o, a) || string(o.Currency) != a.Currency ||
			!sum.Equal(a.Amount) && !sum.Equal(a.Amount.Sub(fee)) ||
			o.PaymentID != "" && slices.ContainsFunc(others, func(other payment.Attempt) bool { return other.Refs[pay.RefPayment] == string(o.PaymentID) })
	})
	switch len(debits) {
	case 0:
		return nil, notFound, nil
	case 1:
		return debits, likely, nil
	}
	return debits[:min(len(debits), 10)], ambiguous, nil
}
