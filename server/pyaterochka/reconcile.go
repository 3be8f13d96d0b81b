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

// settle closes an attempt that its order proves, or corrects its ending, and returns it.
func (v *visit) settle(ctx context.Context, a payment.Attempt, o *order) payment.Attempt {
	proved := o.outcome()
	if proved == "" {
		return a
	}
	corrected, err := v.journal.Correct(ctx, a.ID, payment.Outcome{State: proved}, payment.ByRecords)
	if err != nil { // the next read tries again
		return a
	}
	return corrected
}

// reconcile looks up the orders of the newest attempts that are open or have
// lately failed, and returns those that stay open. A journal that cannot be read
// gives none here, and stops any payment by itself.
func (v *visit) reconcile(ctx context.Context) (open []payment.Attempt) {
	const mostMisses = 3
	attempts, _ := v.journal.Recent()
	misses, seen := 0, map[string]bool{}
	for _, a := range slices.Backward(attempts) {
		id := a.Refs[refOrder]
		doubtful := a.State.Open() || a.State == payment.Failed && !seen[id]
		seen[id] = true
		if doubtful && misses < mostMisses {
			was := a.State
			a = v.settle(ctx, a, v.locate(ctx, upstream.ID(id)))
			if a.State == was {
				misses++
			}
		}
		if a.State.Open() {
			open = append(open, a)
		}
	}
	return open
}

// showOrders shows orders beside what kalka paid for them, and settles the attempts that they prove.
func (v *visit) showOrders(ctx context.Context, orders ...order) []orderView {
	views := make([]orderView, len(orders))
	for i, o := range orders {
		views[i] = o.show()
		attempts, _ := v.journal.WithRef(refOrder, string(o.ID)) // as in reconcile
		if len(attempts) == 0 || o.isCart() {
			continue
		}
		// A cart is tried again only once the attempt before has failed, so the order is the last one's.
		a := v.settle(ctx, attempts[len(attempts)-1], &o)
		if a.State != payment.Failed {
			views[i].compare(a, o)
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
