package pay

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A Match says how well the account's operations bear an attempt out.
type Match string

// The matches.
const (
	Certain    Match = "certain"  // an operation has the payment's id, and has gone through
	Declined   Match = "declined" // every operation with the payment's id has failed
	Likely     Match = "likely"
	Ambiguous  Match = "ambiguous"
	NotFound   Match = "not_found"
	NotChecked Match = "not_checked"
)

const (
	// skew is how far the bank's clock may be from this machine's.
	skew = 5 * time.Minute
	// lag is how long after a request its operation is looked for.
	lag = 72 * time.Hour
)

// Records are the debits that may be an attempt's.
type Records struct {
	Match      Match
	Operations []bank.Operation
	// Outcome is what they show of the attempt, or the zero Outcome for nothing new.
	Outcome payment.Outcome
}

// JournalOf returns the journal as the person who is logged in sees it.
func JournalOf(s *bank.Session) *payment.Journal { return payment.JournalOf(s.Pack).For(s) }

// ReadRecords looks for an attempt in the account's operations.
func ReadRecords(ctx context.Context, s *bank.Session, a payment.Attempt) (Records, error) {
	period := bank.Period{Start: a.Started.Add(-skew), End: a.Sent.Add(lag)}
	if a.State == payment.Failed && a.Refs[RefPayment] == "" {
		period.End = a.Sent.Add(skew) // a later debit of that sum is the payment made anew
	}
	if now := time.Now().Add(skew); now.Before(period.End) {
		period.End = now
	}
	debits, err := bank.Do(ctx, s, bank.Bearer, func(ctx context.Context) ([]bank.Operation, error) {
		return s.Operations(ctx, period, func(o bank.Operation) bool { return o.Amount.Number().IsNegative() })
	})
	if err != nil {
		return Records{Match: NotChecked}, err
	}
	if r, ok := byPaymentID(debits, a); ok {
		return r, nil
	}
	return bySum(JournalOf(s), debits, a), nil
}

// NotePaid settles or corrects the last attempt at an order that the bank shows paid,
// unless an earlier one paid it. paymentID is the order's, or "" if it names none.
// If the journal cannot be read or written, the attempt stays as it is.
func NotePaid(ctx context.Context, s *bank.Session, order upstream.ID, paymentID string) {
	j := JournalOf(s)
	attempts, _ := j.WithRef(RefOrder, string(order))
	attempts = slices.DeleteFunc(attempts, func(a payment.Attempt) bool {
		own := a.Refs[RefPayment]
		return own != "" && paymentID != "" && own != paymentID
	})
	known := slices.ContainsFunc(attempts, func(a payment.Attempt) bool { return a.State == payment.Paid })
	if len(attempts) > 0 && !known {
		_, _ = j.Correct(ctx, attempts[len(attempts)-1].ID, payment.Outcome{State: payment.Paid}, payment.ByRecords)
	}
}

func byPaymentID(debits []bank.Operation, a payment.Attempt) (Records, bool) {
	id := server.Text(a.Refs[RefPayment])
	own := slices.DeleteFunc(slices.Clone(debits), func(o bank.Operation) bool { return id == "" || o.PaymentID != id })
	switch {
	case len(own) == 0:
		return Records{}, false
	case slices.ContainsFunc(own, bank.Operation.Succeeded):
		return Records{Match: Certain, Operations: own, Outcome: payment.Outcome{State: payment.Paid}}, true
	case slices.ContainsFunc(own, func(o bank.Operation) bool { return !o.Failed() }):
		return Records{Match: Likely, Operations: own}, true
	}
	return Records{Match: Declined, Operations: own, Outcome: payment.Outcome{State: payment.Failed}}, true
}

// bySum finds the debits that fit the account and the sum, less those known to be
// another payment's. They prove nothing, but one is enough to doubt a refusal.
func bySum(j *payment.Journal, debits []bank.Operation, a payment.Attempt) Records {
	r := Records{Operations: slices.DeleteFunc(debits, func(o bank.Operation) bool { return !fits(o, a) || isExplained(j, o) })}
	if len(r.Operations) == 0 {
		return Records{Match: NotFound}
	}
	if a.State == payment.Failed {
		r.Outcome.State = payment.Unknown
	}
	const most = 10
	r.Match, r.Operations = Likely, r.Operations[:min(len(r.Operations), most)]
	if len(r.Operations) > 1 {
		r.Match = Ambiguous
	}
	return r
}

// isExplained reports whether a debit has the payment id of an attempt.
func isExplained(j *payment.Journal, o bank.Operation) bool {
	if o.PaymentID == "" {
		return false
	}
	attempts, _ := j.WithRef(RefPayment, string(o.PaymentID)) // an attempt that cannot be read explains nothing
	return len(attempts) > 0
}

// fits reports whether a debit has an attempt's sum and account. An attempt that
// names a card fits any account.
func fits(o bank.Operation, a payment.Attempt) bool {
	if account := a.Refs[RefAccount]; account != "" && account != redact.LastFour(string(o.AccountID)) {
		return false
	}
	if o.Failed() || string(o.Currency) != a.Currency {
		return false
	}
	fee, _ := decimal.NewFromString(a.Refs[RefFee]) // 0 if there is none; the bank may list it apart
	sum := o.Amount.Number().Neg()
	return sum.Equal(a.Amount) || sum.Equal(a.Amount.Sub(fee))
}
