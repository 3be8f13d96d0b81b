package pyaterochka

import (
	"context"
	"crypto/hmac"
	"errors"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
)

type confirmArgs struct {
	Total upstream.Decimal `json:"total" about:"The preview's exact total, to which the person has agreed" min:"0" max:"10000000"`
	Token string           `json:"confirmation_token" min:"1" max:"128"`
	Force bool             `json:"force,omitzero" about:"Only if the person wants a basket like one paid in the last 24 hours"`
}

// paymentKey makes any two payments for one cart duplicates.
func paymentKey(cart upstream.ID) string { return "cart " + string(cart) }

// refOrder names an attempt's order, whose id is that of the cart it was.
const refOrder = "order_id"

func (v *visit) confirm(ctx context.Context, a confirmArgs) (paidView, error) {
	locked, err := v.lockCart(ctx)
	if err != nil {
		return paidView{}, err
	}
	defer locked.close()
	asker, err := v.asker()
	if err != nil {
		return paidView{}, err
	}
	var said payAnswer
	attempt, err := payment.Pay(ctx, v.journal, payment.Payment{
		Limits:  limits,
		Asker:   asker,
		Quote:   func(ctx context.Context) (payment.Quote, error) { return v.quote(ctx, locked, a, &said) },
		Unasked: true,
		Force:   a.Force,
		Commit:  locked.void,
	})
	if attempt.ID != "" {
		return v.conclude(ctx, attempt, said, err)
	}
	// A no, or a cart that has changed, also ends the preview.
	if e, ok := errors.AsType[*server.Error](err); ok && (e.Code == payment.NotConfirmed || e.Code == codeCartChanged) {
		err = errors.Join(err, locked.void())
	}
	return paidView{}, err
}

// quote checks the live cart against the preview, and prepares its payment. The payment's
// body has no amount, so only this stands between a changed total and the money.
func (v *visit) quote(ctx context.Context, locked *lockedCart, a confirmArgs, said *payAnswer) (q payment.Quote, err error) {
	t := locked.Ticket
	_, _, answered := server.Answered[any](ctx)
	if err := t.admits(a.Token, answered); err != nil {
		return q, err
	}
	if !a.Total.Number().Equal(t.Total.Number()) {
		return q, server.Errorf(codeTotalMismatch, "Nothing was sent: the preview's total is %s, and the person must agree to exactly that.", t.Total)
	}
	co, err := v.reread(ctx, locked)
	if err != nil {
		return q, err
	}
	fingerprint, err := co.fingerprint(a.Token)
	if err != nil {
		return q, err
	}
	total := co.cart.Total.Number()
	if !total.Equal(t.Total.Number()) || !hmac.Equal(fingerprint, t.Fingerprint) {
		return q, server.Errorf(codeCartChanged, "Nothing was sent: the cart or its payment method has changed since the preview. "+
			"The total was %s and is %s. Call checkout_preview, and ask the person again.", t.Total, roubles(total))
	}
	if missing := v.missing(ctx, co); len(missing) > 0 {
		first := missing[0]
		return q, server.Errorf(first.Code, "Nothing was sent. %s", first.Message).Then(first.Next...)
	}
	charge, err := v.prepare(ctx, co, said)
	return payment.Quote{
		Charge: charge, Amount: total, Currency: "RUB", Terms: string(fingerprint), Request: v.orderRequest(co, t.SlotTimes),
		Key: paymentKey(co.cart.ID), Refs: map[string]string{refOrder: string(co.cart.ID)},
		Payees: []string{payment.Payee("pyaterochka")}, Goods: co.cart.goods(),
	}, err
}

// reread reads the cart last, so that as little time as can be lies between that and paying.
func (v *visit) reread(ctx context.Context, locked *lockedCart) (checkout, error) {
	t := locked.Ticket
	all, err := v.methods(ctx)
	if err != nil {
		return checkout{}, err
	}
	id, err := v.findCart(ctx)
	if errors.Is(err, errNoCart) || err == nil && id != t.CartID {
		err = server.Errorf(codeCartChanged, "Nothing was sent: the cart of the preview is gone, and may have been ordered elsewhere. See active_orders.")
	}
	if err != nil {
		return checkout{}, err
	}
	c, err := v.readCart(ctx, id)
	return checkout{c, pick(all, t.MethodID), locked.on(id), t.Revised}, err
}

// goods returns the digests by which a basket much like the cart's is recognised.
func (c *cart) goods() []string {
	var ids []string
	for _, l := range c.Lines {
		ids = append(ids, string(l.ProductID))
	}
	return payment.Goods(ids...)
}
