package payment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// A Quote is a payment as the service would take it now.
type Quote struct {
	Charge Charge
	// Amount is all that the person would pay, and Currency a code such as RUB.
	Amount   decimal.Decimal
	Currency string
	// Key says which payment this is, such as the cart that it is for. Two attempts
	// with one key are duplicates. Key and Refs go into the journal as they are,
	// so neither may hold a secret or anything personal.
	Key  string
	Refs map[string]string
	// Terms is whatever else must not change between consent and sending.
	Terms string
	// Consent is what the person is asked. Make it from what will be sent and from
	// what the service says of it, never from a model's words.
	Consent string
}

// A Charge is a prepared request, with the way to read its answer.
type Charge struct {
	request upstream.Request
	send    func(context.Context) (Outcome, error)
}

// NewCharge makes a Charge of a prepared request. read is called once the request
// may have taken effect, and says what its answer, or its error, shows. It is not
// called for a request that never left or was refused: that attempt has failed.
func NewCharge[R any](p *upstream.Prepared[R], read func(result R, err error) Outcome) Charge {
	return Charge{p.Request(), func(ctx context.Context) (Outcome, error) {
		result, err := p.SendMoney(ctx)
		if e, ok := errors.AsType[*upstream.Error](err); ok && (e.Fate == upstream.NotSent || e.Fate == upstream.Refused) {
			return Outcome{State: Failed}, err
		}
		o := read(result, err)
		if o.State != Paid && o.State != Pending { // only a refusal shows that no money moved
			o.State = Unknown
		}
		return o, err
	}}
}

// A binding stands for everything in a quote that consent is given to.
type binding [sha256.Size]byte

// binding takes the request's arguments rather than its bytes, which may hold a
// fresh id or the time.
func (q Quote) binding() binding {
	r := q.Charge.request
	return sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		r.Operation, r.Variant, r.Method, r.URL.Host, r.URL.Path, string(r.Args),
		q.Amount.String(), q.Currency, q.Key, q.Terms, q.Consent,
	}))
}

// isAmount reports whether d is above zero and in whole hundredths. The bounds on
// its exponent keep the arithmetic cheap.
func isAmount(d decimal.Decimal) bool {
	const places = 30
	return d.IsPositive() && d.Exponent() >= -places && d.Exponent() <= places && d.Shift(2).IsInteger()
}
