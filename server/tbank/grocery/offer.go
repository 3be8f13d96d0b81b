package grocery

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// An offer is a cart as the store would deliver it now.
type offer struct {
	outlet
	store   string
	address server.Text
	lines   []line
	// dropped are the lines of the app's cart that the checkout has left out.
	dropped []line
	sum     upstream.Decimal
}

// offer asks the store for a slot and the final sum, at which weighed goods are repriced.
func (p *page) offer(ctx context.Context, at outlet, c cart) (offer, error) {
	o := offer{outlet: at, store: c.store, address: c.address()}
	const pollTimes, pollEvery = 40, 500 * time.Millisecond
	if err := retry(ctx, pollTimes, pollEvery, isStarting, func() error { return p.readLines(ctx, &o) }); err != nil {
		return o, err
	}
	var delivery groceryapi.GroceryWebDeliveriesResult
	const askTimes, askEvery = 3, 4 * time.Second
	if err := retry(ctx, askTimes, askEvery, mayPass, func() (err error) {
		delivery, err = p.GroceryWebDeliveries(ctx, groceryapi.GroceryWebDeliveriesArgs{AppID: at.AppID, PointID: at.PointID})
		return err
	}); err != nil {
		return o, err
	}
	if point := delivery.PointID.Or(at.PointID); point != at.PointID {
		return o, server.Errorf(contextMismatch, "Nothing was ordered: the store would deliver from point_id %s, and not from %s. Check grocery_stores.", point, at.PointID)
	}
	if err := p.readLines(ctx, &o); err != nil {
		return o, err
	}
	if o.sum = pay.Kopecks(delivery.Price.Or(o.sum)); !o.sum.Number().IsPositive() {
		return o, server.Errorf(payment.BadAmount, "Nothing was ordered: the store gave no sum above zero for this cart.")
	}
	for _, was := range c.lines {
		if !slices.ContainsFunc(o.lines, func(l line) bool { return l.ID == was.ID }) {
			o.dropped = append(o.dropped, was)
		}
	}
	return o, nil
}

// readLines fills in the offer's lines and sum from the page's own cart.
func (p *page) readLines(ctx context.Context, o *offer) error {
	answer, err := p.GroceryWebCart(ctx, groceryapi.GroceryWebCartArgs{AppID: o.AppID})
	if err != nil {
		return err
	}
	webCart := answer.Cart.Or(groceryapi.GroceryWebCartResultCart{})
	o.lines, o.sum = nil, webCart.Sum.Or(upstream.Decimal{})
	for _, g := range webCart.Goods {
		o.lines = append(o.lines, lineOf(groceryapi.GroceryCartGetResultCartGood(g)))
	}
	if o.lines == nil {
		return server.Errorf("CART_NOT_SYNCED", "Nothing was ordered: the checkout page sees an empty cart, though the app's is not. Save it again with grocery_set_cart.")
	}
	if conflict := checkStock(o.lines); conflict != nil {
		return conflict
	}
	return nil
}

// isStarting reports whether the page's scripts may not have set the session up yet.
func isStarting(err *upstream.Error) bool {
	return (err.Code == upstream.SessionExpired || err.Code == upstream.ServiceError) && err.Status > http.StatusOK
}

// mayPass reports whether a refusal to deliver may be gone in a moment. One with a 4xx is not.
func mayPass(err *upstream.Error) bool {
	return err.Code == upstream.Unreachable || err.Code == upstream.ServiceError && (err.Status == http.StatusOK || err.Status >= http.StatusInternalServerError)
}

// retry repeats a read while it fails in a way that again accepts.
func retry(ctx context.Context, times int, pause time.Duration, again func(*upstream.Error) bool, read func() error) error {
	for {
		err := read()
		failure, ok := errors.AsType[*upstream.Error](err)
		if times--; !ok || times == 0 || !again(failure) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}
