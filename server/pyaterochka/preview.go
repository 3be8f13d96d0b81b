package pyaterochka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

type previewView struct {
	cartView
	Shortfall upstream.Decimal `json:"shortfall_to_minimum,omitzero"` // left out if it is not known
	Delivery  deliveryView     `json:"delivery,omitzero"`
	Method    *methodView      `json:"payment_method,omitzero"`
	Missing   []requirement    `json:"missing_requirements"`
	Ready     bool             `json:"ready_for_submit"`
	Token     string           `json:"confirmation_token,omitzero"`
	Expires   time.Time        `json:"token_expires,omitzero"`
}

func (v *visit) preview(ctx context.Context, _ struct{}) (view previewView, err error) {
	locked, err := v.lockCart(ctx)
	if err != nil {
		return view, err
	}
	defer locked.close()
	if err := locked.void(); err != nil {
		return view, err
	}
	open := v.reconcile(ctx)
	co, err := v.recalculate(ctx, locked)
	if err != nil {
		return view, err
	}
	view.cartView, view.Missing = showCart(co.cart), v.missing(ctx, co)
	if short, known := v.shortfall(co); known {
		view.Shortfall = roubles(short)
	}
	if co.method != nil {
		view.Method = new(v.showMethod(ctx, *co.method))
	}
	if view.Delivery, err = v.checkSlot(ctx, co); err != nil {
		view.Missing = append(view.Missing, requirement{"delivery", *obstacleOf(v.advise(err))})
	}
	if err := v.journal.Admit(limits, co.cart.Total.Number(), paymentKey(co.cart.ID)); err != nil && len(co.cart.Lines) > 0 {
		view.Missing = append(view.Missing, requirement{"payment_allowed", *obstacleOf(err)})
	}
	view.Warnings = v.cautions(ctx, co.cart, open)
	if len(view.Missing) > 0 {
		return view, nil
	}
	if locked.Ticket, view.Token, err = newTicket(co, view.Delivery.Slot, v.config.Duration(settingTokenTTL)); err != nil {
		return view, err
	}
	view.Ready, view.Expires = true, locked.Ticket.Expires.Truncate(time.Second)
	return view, locked.save()
}

// recalculate applies the remembered flat and the payment method, has the shop revise the cart, and reads
// the result. It leaves alone a cart that is empty, at another store, or being paid for.
func (v *visit) recalculate(ctx context.Context, locked *lockedCart) (co checkout, err error) {
	all, err := v.methods(ctx)
	if err != nil {
		return co, err
	}
	c, err := v.liveCart(ctx)
	if err != nil {
		return co, err
	}
	co.cart, co.made = c, locked.on(c.ID)
	co.method = pick(all, cmp.Or(co.made.MethodID, upstream.ID(v.config.String(settingMethod)), c.PaymentMethodID.Or("")))
	if len(c.Lines) == 0 || v.atStore(c) != nil || v.editable(c.ID) != nil {
		return co, nil //nolint:nilerr // the preview lists each of these as a missing requirement
	}
	if co.cart, err = v.applyDetails(ctx, locked, c); err != nil {
		return co, err
	}
	co.made = locked.on(c.ID)
	if co.method != nil {
		if co.cart, err = v.applyMethod(ctx, locked, co.cart, *co.method); err != nil {
			return co, err
		}
	}
	if v.absent("cart_revise") {
		return co, nil
	}
	co.cart, err = v.change(ctx, locked, c.ID, func() error {
		said, err := v.api.CartRevise(ctx, api.CartReviseArgs{CartID: c.ID, Version: co.cart.version()})
		co.revised = floor{given(said.Minimum, roubles), given(said.Shortfall, roubles)}
		return err
	})
	return co, err
}

// checkSlot shows the delivery, and fails if the shop now calls its slot full.
// A list that leaves the slot out says nothing: it may hold only the free ones.
func (v *visit) checkSlot(ctx context.Context, co checkout) (deliveryView, error) {
	var offer api.DeliveryIntervalsResult
	var err error
	kind, slot := v.delivery(co.cart, co.made)
	if slot != "" {
		offer, err = v.offer(ctx, co.cart.ID)
	}
	view := showDelivery(kind, slot, offer)
	if err == nil && !view.Slot.Available.Or(true) {
		err = unmet("The chosen slot is no longer on offer. Call select_delivery_interval.")
	}
	return view, err
}

// cautions are what the person should know before paying, though it stops nothing.
func (v *visit) cautions(ctx context.Context, c *cart, open []payment.Attempt) []string {
	var list []string
	for _, operation := range v.called("cancel_order") {
		if e := server.AsError(v.blocked(ctx, operation)); e != nil {
			list = append(list, "kalka cannot cancel an order yet, so this one could be cancelled only on the site or in the app. "+
				"Once an order is under way, this teaches it: "+v.pack.TeachCommand("order_cancel"))
			break
		}
	}
	for _, a := range open {
		if a.Key != paymentKey(c.ID) {
			list = append(list, fmt.Sprintf("An earlier payment of %s roubles is still %s (attempt %s). Make sure that this order does not repeat it.",
				roubles(a.Amount), a.State, a.ID))
		}
	}
	return list
}
