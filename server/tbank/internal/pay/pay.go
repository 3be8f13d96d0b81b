// Package pay is how every T-Bank tool takes the road of [payment.Pay]. It adds
// the bank's limits, the dialog in Russian or English, the pickers, the rule for
// repeats and the result that a tool returns.
//
// A tool of effect money calls [Run] with a function that makes a [Quote], and
// returns what Run returns.
package pay

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// A Payment is what a tool brings to [Run].
type Payment struct {
	// Amount is the sum that the caller named, if it named one. One that cannot be
	// paid is refused before any request.
	Amount upstream.Decimal
	// Force is the tool's argument. It lets a repeat through, once the person has
	// agreed in a dialog that names the earlier attempts.
	Force bool
	// AlwaysAsk keeps the payment from going unasked, however small it is.
	AlwaysAsk bool
	// Level is what Quote and the charge need of the session.
	Level bank.Level
	// Quote reads the bank and prepares the request, inside [bank.Do]. It runs before
	// the dialog, again after it under the journal's lock, and once more for each
	// picker, so it must change nothing. It must return the errors of the [Desk] as they are.
	Quote func(context.Context, *Desk) (Quote, error)
	// Verify, if not nil, runs after the lock is given up, when the answer has left
	// the attempt unknown or pending. It may poll. It returns what the bank's records
	// prove; the zero Outcome, or any open one, leaves the attempt as it is.
	Verify func(context.Context, payment.Attempt) payment.Outcome
}

// A Quote is a payment as the bank would take it now. If anything in it differs
// after the dialog, nothing is sent.
type Quote struct {
	// Charge comes from [payment.NewCharge]. Put the bank's id of the payment under [RefPayment].
	Charge payment.Charge
	// Request is what the person is asked. [Run] adds the total, the debit account and the fee.
	Request consent.Request
	// From is the account or card that is debited.
	From Account
	// Amount is the sum in roubles, and Fee what the bank takes on top, if it has said.
	Amount decimal.Decimal
	Fee    upstream.Decimal
	// Key says which payment this is: see [Key].
	Key string
	// The rest are as in [payment.Quote].
	Same   func(payment.Attempt) bool
	Once   bool
	Payees []string
	Goods  []string
	Refs   map[string]string
	Terms  string
	Late   []string
	Setup  func(context.Context) (payment.Charge, map[string]string, error)
}

func (q Quote) total() decimal.Decimal { return q.Amount.Add(q.Fee.Number()) }

// The refs that mean the same in every T-Bank attempt.
const (
	RefPayment = "payment_id" // the bank's id of the payment
	RefOrder   = "order_id"
	RefStore   = "store"        // a retailer's id
	RefAccount = "account"      // the last four digits of the debit account, which Run adds
	RefFee     = payment.RefFee // likewise added, unless it is zero
)

// Run makes a payment at most once. The error is nil if it is paid, waiting for a
// code or pending, as the receipt says. Any error must be returned as it is: it
// may be a question to the person, after which the tool runs again.
func Run(ctx context.Context, s *bank.Session, p Payment) (Receipt, error) {
	if !p.Amount.IsAbsent() && !p.Amount.Number().IsPositive() {
		return Receipt{}, errBadAmount
	}
	d, err := openDesk(ctx, s, p.Force)
	if err != nil {
		return Receipt{}, err
	}
	var payee string
	road := payment.Payment{Limits: Limits, Asker: d.Asker, Least: p.Amount.Number(), Memo: d.picks, Quote: func(ctx context.Context) (payment.Quote, error) {
		q, err := bank.Do(ctx, s, p.Level, func(ctx context.Context) (Quote, error) { return p.Quote(ctx, d) })
		if err != nil {
			return payment.Quote{}, err
		}
		payee = q.Request.Payee
		return d.complete(q)
	}}
	road.Records = func(ctx context.Context, a payment.Attempt) payment.Outcome {
		records, _ := ReadRecords(ctx, s, a) // if they cannot be read, the listed refusal stands
		return records.Outcome
	}
	if !p.Force && !p.AlwaysAsk {
		road.Allowance = d.allowance
	}
	attempt, err := payment.Pay(ctx, d.Journal, road)
	if attempt.ID == "" {
		return Receipt{}, err
	}
	if attempt.State == payment.Held {
		notePayee(attempt, payee)
	}
	if p.Verify != nil && (attempt.State == payment.Unknown || attempt.State == payment.Pending) {
		if proved := p.Verify(ctx, attempt); !proved.State.Open() {
			// If this cannot be written, the attempt stays open, and is reported so.
			if settled, _ := d.Journal.Settle(context.WithoutCancel(ctx), attempt.ID, proved, payment.ByRecords); settled.ID != "" {
				attempt = settled
			}
		}
	}
	return Conclude(d.Journal, attempt, err)
}

// complete adds what is the same for every payment to a domain's quote.
func (d *Desk) complete(q Quote) (payment.Quote, error) {
	if !q.Amount.IsPositive() || q.Fee.Number().IsNegative() {
		return payment.Quote{}, errBadAmount
	}
	if q.Key == "" || q.From.ID == "" {
		return payment.Quote{}, errors.New("a quote needs a key and a debit account")
	}
	earlier, err := d.repeated(q)
	if err != nil {
		return payment.Quote{}, err
	}
	refs := map[string]string{}
	if !strings.ContainsAny(string(q.From.ID), "*•") { // a card's masked number names no account
		refs[RefAccount] = redact.LastFour(string(q.From.ID))
	}
	if fee := q.Fee.Number(); fee.IsPositive() {
		refs[RefFee] = fee.StringFixed(2)
	}
	maps.Copy(refs, q.Refs)
	whole := payment.Quote{
		Charge: q.Charge, Amount: q.total(), Currency: rouble, Key: q.Key, Refs: refs, Late: q.Late, Setup: q.Setup,
		Same: q.Same, Once: q.Once, Payees: q.Payees, Goods: q.Goods,
		Terms: string(q.From.ID) + " " + q.Terms, Request: q.request(d.Language),
	}
	for _, a := range earlier {
		whole.Despite = append(whole.Despite, a.ID)
	}
	return whole, nil
}
