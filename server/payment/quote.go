package payment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/consent"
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
	// Same, if not nil, says which attempts with another key are this payment too.
	Same func(Attempt) bool
	// Once says that the payment is never made twice, as an order is not: a paid
	// attempt at it blocks it for ever, whatever the limits say.
	Once bool
	// Payees, from [Payee], and Goods, from [Goods], let a payment that is much like
	// this one be recognised, whichever tool makes it.
	Payees, Goods []string
	// Terms is whatever else must not change between consent and sending.
	Terms string
	// Request is what the person is asked. Its Total is taken from Amount.
	Request consent.Request
	// Consent is the question as plain text, for a quote whose Request has no Title.
	Consent string
	// Despite lists the earlier attempts with this key that the question names. They
	// then do not block the payment, and the person is always asked.
	Despite []string
	// Late names the request's arguments that only identify it and are settled at
	// the last moment, such as an order's id. Consent is not bound to them.
	Late []string
	// Setup, if not nil, is a write that must come just before the charge, such as
	// placing an order. It runs once the attempt is in the journal, and returns the
	// charge to send, which may differ from Charge only in the Late arguments. Its
	// refs are journalled before that is sent. Unless Setup itself was refused or
	// never sent, the attempt can no longer fail: it stays open.
	Setup func(context.Context) (c Charge, refs map[string]string, err error)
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
		if hadNoEffect(err) {
			return Outcome{State: Failed}, err
		}
		o := read(result, err)
		if o.State != Paid && o.State != Pending && o.State != Held { // only a refusal shows that no money moved
			o.State = Unknown
		}
		return o, err
	}}
}

// Doubting returns the charge for a service some of whose refusals prove nothing,
// such as an internal error under HTTP 200. One that is unsure leaves the attempt unknown.
func (c Charge) Doubting(unsure func(*upstream.Error) bool) Charge {
	if c.send == nil {
		return c
	}
	return Charge{c.request, func(ctx context.Context) (Outcome, error) {
		o, err := c.send(ctx)
		if e, ok := errors.AsType[*upstream.Error](err); ok && e.Fate == upstream.Refused && unsure(e) {
			o.State = Unknown
		}
		return o, err
	}}
}

func hadNoEffect(err error) bool {
	e, ok := errors.AsType[*upstream.Error](err)
	return ok && (e.Fate == upstream.NotSent || e.Fate == upstream.Refused)
}

// A binding stands for everything in a quote that consent is given to.
type binding [sha256.Size]byte

// binding takes the request's arguments rather than its bytes, which may hold a
// fresh id or the time.
func (q Quote) binding() binding {
	r, request := q.Charge.request, q.Request.Digest()
	var args []string
	for name, value := range fixtures.Members(r.Args) {
		if !slices.Contains(q.Late, name) {
			args = append(args, name, string(value))
		}
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q", [][]string{
		{r.Operation, r.Variant, r.Method, r.URL.Host, r.URL.Path}, args,
		{q.Amount.String(), q.Currency, q.Key, q.Terms, q.Consent, string(request[:])}, q.Despite, q.Late,
	}))
}

// isAmount reports whether d is above zero and in whole hundredths. The bounds on
// its exponent keep the arithmetic cheap.
func isAmount(d decimal.Decimal) bool {
	const places = 30
	return d.IsPositive() && d.Exponent() >= -places && d.Exponent() <= places && d.Shift(2).IsInteger()
}
