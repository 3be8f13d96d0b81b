package pyaterochka

import (
	"context"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// outcome returns what an order, which may be nil, proves of its payment, or "".
// Nothing proves that a payment has failed: one may still be on its way.
func (o *order) outcome() payment.State {
	if o == nil {
		return ""
	}
	switch status := statusOf(o.Status); {
	case status == statusCancelled:
		return payment.Cancelled
	case status == statusPaying:
		return ""
	case o.PaidAt.Or("") != "", status != statusCart && status != statusOther:
		return payment.Paid
	}
	return ""
}

// locate returns the order that a cart has become, or nil if no read shows one.
// Any of the reads may be untaught or failing, so it tries them all.
func (v *visit) locate(ctx context.Context, id upstream.ID) *order {
	if o, err := v.readOrder(ctx, id); err == nil && !o.isCart() {
		return v.withTotal(ctx, o)
	}
	if o := v.inLists(ctx, id); o != nil {
		return v.withTotal(ctx, *o)
	}
	return v.formerCart(ctx, id)
}

// withTotal fills in an order's sum to pay, if it has none, from the cart that it was.
func (v *visit) withTotal(ctx context.Context, o order) *order {
	if o.Total.IsZero() {
		if was := v.formerCart(ctx, o.ID); was != nil {
			o.Total = was.Total
		}
	}
	return &o
}

// formerCart reads an order by the cart's route. It returns nil if that fails, or if it is still the cart.
func (v *visit) formerCart(ctx context.Context, id upstream.ID) *order {
	c, err := v.api.CartGet(ctx, api.CartGetArgs{CartID: id})
	if err != nil || c.ID != id || isCart(c.Status, true, c.PaidAt) {
		return nil
	}
	o := api.OrderGetResult{ID: id, Status: c.Status, PaidAt: c.PaidAt, StoreID: c.OrderStoreID}
	if basket, ok := c.Basket.Get(); ok {
		o.Total, o.StoreID = upstream.Some(basket.Total), upstream.Some(basket.StoreID)
	}
	return &order{OrderGetResult: o}
}

// inLists looks among the active and the recent orders. A list that cannot be read holds none.
func (v *visit) inLists(ctx context.Context, id upstream.ID) *order {
	wanted := func(o order) bool { return o.ID == id }
	orders, _ := v.listActive(ctx)
	if !slices.ContainsFunc(orders, wanted) {
		orders, _ = v.listPast(ctx, recent)
	}
	if i := slices.IndexFunc(orders, wanted); i >= 0 {
		return &orders[i]
	}
	return nil
}

// attempts returns those that may have moved money. A journal that cannot be read
// gives none here, and stops any payment by itself.
func (v *visit) attempts() []payment.Attempt {
	all, _ := v.journal.Attempts()
	return slices.DeleteFunc(all, func(a payment.Attempt) bool { return a.State == payment.Failed })
}

// settle closes an attempt that its order proves, and reports whether it is closed.
func (v *visit) settle(ctx context.Context, a payment.Attempt, o *order) bool {
	if proved := o.outcome(); a.State.Open() && proved != "" {
		// If this fails the attempt stays open, which is the safe side, and the next read tries again.
		a, _ = v.journal.Settle(ctx, a.ID, payment.Outcome{State: proved}, payment.ByRecords)
	}
	return !a.State.Open()
}

// reconcile looks up the orders of the newest open attempts, and returns those that stay open.
func (v *visit) reconcile(ctx context.Context) (open []payment.Attempt) {
	const mostLookUps = 3
	for _, a := range slices.Backward(v.attempts()) {
		if a.State.Open() && (len(open) >= mostLookUps || !v.settle(ctx, a, v.locate(ctx, upstream.ID(a.Refs[refOrder])))) {
			open = append(open, a)
		}
	}
	return open
}

// showOrders shows orders beside what kalka paid for them, and settles the attempts that they prove.
func (v *visit) showOrders(ctx context.Context, orders ...order) []orderView {
	attempts := v.attempts()
	views := make([]orderView, len(orders))
	for i, o := range orders {
		views[i] = o.show()
		for _, a := range attempts {
			if a.Refs[refOrder] == string(o.ID) && !o.isCart() {
				v.settle(ctx, a, &o)
				views[i].compare(a, o)
			}
		}
	}
	return views
}

func (view *orderView) compare(a payment.Attempt, o order) {
	view.Confirmed, view.Difference, view.Warning = roubles(a.Amount), upstream.Decimal{}, ""
	difference := view.Total.Number().Sub(a.Amount)
	switch {
	case o.outcome() == payment.Cancelled:
	case view.Total.IsAbsent():
		view.Warning = "The order shows no total, so what was charged could not be compared with what was confirmed."
	case !difference.IsZero():
		view.Difference = roubles(difference)
		view.Warning = fmt.Sprintf("The order's total is %s, and %s was confirmed. Tell the person.", view.Total, view.Confirmed)
		if o.Total.IsZero() {
			view.Warning += " The order does not state its sum to pay, so this total may be before discounts or delivery."
		}
	}
}
