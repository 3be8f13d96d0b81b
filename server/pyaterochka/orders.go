package pyaterochka

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// The statuses that tools act on.
const (
	statusCart      = "cart"
	statusPaying    = "paying"
	statusDelivered = "delivered"
	statusCompleted = "completed"
	statusCancelled = "cancelled"
	statusOther     = "other"
)

// statuses is an open list, by the shop's code.
var statuses = map[upstream.ID]string{
	"0": statusCart, "100": statusPaying, "2": "confirmed", "3": "collecting", "6": "packing", "7": "waiting_for_courier",
	"12": "delivering", "13": statusDelivered, "9": statusCompleted, "10": statusCancelled,
}

// statusOf names a status, which the shop gives as a code or spells as a word.
func statusOf(code upstream.ID) string {
	if awaitsRetry(code) {
		return statusPaying
	}
	word := strings.Replace(strings.ToLower(string(code)), "canceled", statusCancelled, 1)
	for known, name := range statuses {
		if code == known || word == name {
			return name
		}
	}
	return statusOther
}

// awaitsRetry reports whether an order's payment has failed and may be made again,
// by the person or by the shop itself.
func awaitsRetry(code upstream.ID) bool { return strings.EqualFold(string(code), "WAIT_RETRY_PAY") }

// oldRoutes names the variants of the order reads that were published in 2024.
const oldRoutes = "v3"

// orOldRoute makes a read of orders. If the current route is not there, or answers
// otherwise than was assumed, it reads by the route of 2024.
func orOldRoute[R any](ctx context.Context, v *visit, operation string, read func(context.Context) (R, error)) (R, error) {
	result, err := read(ctx)
	e, failed := errors.AsType[*upstream.Error](err)
	if !failed || v.pack.Contract(operation).Active().Name == oldRoutes {
		return result, err
	}
	unlike := e.Code == upstream.ContractDrift || e.Code == upstream.ServiceError && e.Status < http.StatusInternalServerError
	if !isGone(e) && (!unlike || !v.isGuess(operation)) {
		return result, err
	}
	old, oldErr := read(upstream.ReadBy(ctx, oldRoutes))
	if e, ok := errors.AsType[*upstream.Error](oldErr); ok && isGone(e) {
		return result, err
	}
	return old, oldErr
}

// isGuess reports whether a read is sent by an assumed route, with that of 2024 behind it.
func (v *visit) isGuess(operation string) bool {
	c := v.pack.Contract(operation)
	return c.Active().Evidence.Answer == contracts.Assumed &&
		slices.ContainsFunc(c.Variants[1:], func(other *contracts.Variant) bool { return other.Name == oldRoutes })
}

// An order is one from any of the three reads that give them.
type order struct {
	api.OrderGetResult
	address api.ActiveOrdersResultOrderAddress
}

// recent is the page of past orders in which a new one is looked for.
var recent = pageArgs{Limit: 20}

// listActive leaves out the cart, which the shop lists among the orders.
func (v *visit) listActive(ctx context.Context) ([]order, error) {
	list, err := orOldRoute(ctx, v, "active_orders", v.api.ActiveOrders)
	if err != nil {
		return nil, err
	}
	var orders []order
	for _, o := range list.Orders {
		orders = append(orders, order{api.OrderGetResult{
			ID: o.ID, Number: o.Number, Status: o.Status, PaidAt: o.PaidAt, Created: o.Created, Total: o.Total, ListedTotal: o.ListedTotal, StoreID: o.StoreID,
			Lines: asOrderLines(o.Lines),
		}, o.Address.Or(api.ActiveOrdersResultOrderAddress{})})
	}
	return slices.DeleteFunc(orders, order.isCart), nil
}

func (v *visit) listPast(ctx context.Context, p pageArgs) ([]order, error) {
	list, err := orOldRoute(ctx, v, "order_history", func(ctx context.Context) (api.OrderHistoryResult, error) {
		return v.api.OrderHistory(ctx, api.OrderHistoryArgs{Limit: int64(p.Limit), Offset: int64(p.Offset)})
	})
	if err != nil {
		return nil, err
	}
	var orders []order
	for _, o := range list.Orders {
		orders = append(orders, order{api.OrderGetResult{
			ID: o.ID, Number: o.Number, Status: o.Status, PaidAt: o.PaidAt, Created: o.Created, Total: o.Total, ListedTotal: o.ListedTotal, StoreID: o.StoreID,
			Lines: asOrderLines(o.Lines),
		}, api.ActiveOrdersResultOrderAddress(o.Address.Or(api.OrderHistoryResultOrderAddress{}))})
	}
	return orders, nil
}

func asOrderLines[L api.ActiveOrdersResultOrderLine | api.OrderHistoryResultOrderLine](listed upstream.Optional[[]L]) upstream.Optional[[]api.OrderGetResultLine] {
	var lines []api.OrderGetResultLine
	for _, l := range listed.Or(nil) {
		lines = append(lines, api.OrderGetResultLine(l))
	}
	return upstream.Some(lines)
}

func (v *visit) readOrder(ctx context.Context, id upstream.ID) (order, error) {
	o, err := orOldRoute(ctx, v, "order_get", func(ctx context.Context) (api.OrderGetResult, error) {
		return v.api.OrderGet(ctx, api.OrderGetArgs{OrderID: id})
	})
	if err == nil && !strings.EqualFold(string(o.ID), string(id)) {
		err = server.Errorf(upstream.ServiceError, "The shop answered with another order. Use an order_id from active_orders or order_history.")
	}
	return order{OrderGetResult: o}, err
}

func (o order) isCart() bool { return isCart(o.Status, true, o.PaidAt) }

type orderView struct {
	ID         server.Text      `json:"order_id"`
	Number     server.Text      `json:"number,omitzero"`
	Status     string           `json:"status"`
	StatusCode server.Text      `json:"status_code"`
	Created    server.Text      `json:"created,omitzero"`
	PaidAt     server.Text      `json:"paid_at,omitzero"`
	Total      upstream.Decimal `json:"total,omitzero"`
	StoreID    server.Text      `json:"store_id,omitzero"`
	Address    server.Hidden    `json:"address,omitzero"`
	Items      []lineView       `json:"items,omitempty"`
	// Confirmed is the total that kalka was told to pay, and Difference how far the order's is above it.
	Confirmed  upstream.Decimal `json:"confirmed_total,omitzero"`
	Difference upstream.Decimal `json:"total_difference,omitzero"`
	Note       string           `json:"note,omitzero"`
	Warning    string           `json:"warning,omitzero"`
}

func (o order) show() orderView {
	view := orderView{
		ID: server.Text(o.ID), Number: server.Text(o.Number.Or("")), Status: statusOf(o.Status), StatusCode: server.Text(o.Status),
		Created: server.Text(o.Created.Or("")), PaidAt: server.Text(o.PaidAt.Or("")), Total: given(o.Total, roubles),
		StoreID: server.Text(o.StoreID.Or("")), Address: server.Hidden(o.address.Street.Or("")),
	}
	if view.Total.IsAbsent() {
		view.Total = given(o.ListedTotal, roubles)
	}
	for _, l := range o.Lines.Or(nil) {
		view.Items = append(view.Items, showLine(api.CartGetResultBasketLine{
			ProductID: l.ProductID.Or(""), Name: l.Name, Unit: l.Unit.Or(""), Quantity: l.Quantity.Or(upstream.Decimal{}),
			Price: l.Price, DiscountPrice: l.DiscountPrice, Total: l.Total,
		}))
	}
	if awaitsRetry(o.Status) {
		view.Note = "Its payment failed, and the shop may charge again by itself. Do not order it anew: the person pays or cancels it on the site or in the app."
	}
	return view
}

type ordersView struct {
	Orders     []orderView `json:"orders"`
	NextOffset int         `json:"next_offset,omitzero"`
}

func (v *visit) activeOrders(ctx context.Context, _ struct{}) (ordersView, error) {
	orders, err := v.listActive(ctx)
	return ordersView{Orders: v.showOrders(ctx, orders...)}, err
}

func (v *visit) history(ctx context.Context, a pageArgs) (ordersView, error) {
	orders, err := v.listPast(ctx, a)
	orders, next := page(a, orders)
	return ordersView{v.showOrders(ctx, orders...), next}, err
}

type orderArgs struct {
	OrderID upstream.ID `json:"order_id" about:"Its order_id, or the number that the person sees" pattern:"[0-9A-Za-z-]{1,64}" max:"64"`
}

func (v *visit) orderStatus(ctx context.Context, a orderArgs) (orderView, error) {
	o, err := v.findOrder(ctx, a.OrderID)
	if err != nil {
		return orderView{}, err
	}
	return v.showOrders(ctx, *v.withTotal(ctx, v.withLines(ctx, o)))[0], nil
}

// findOrder returns the order with an id, or with the number that the person sees.
// It falls back on the lists, since no route of one order has been observed.
func (v *visit) findOrder(ctx context.Context, name upstream.ID) (order, error) {
	id, err := v.orderID(ctx, name)
	if err != nil {
		return order{}, err
	}
	o, err := v.readOrder(ctx, id)
	e, failed := errors.AsType[*upstream.Error](err)
	unknownRoute := failed && e.Code == upstream.ContractDrift && v.isGuess("order_get")
	if !failed || !isGone(e) && !unknownRoute {
		return o, err
	}
	listed, err := v.searchLists(ctx, func(o order) bool { return o.ID == id })
	switch {
	case err != nil:
		return order{}, err
	case listed == nil:
		return order{}, errNoSuchOrder
	}
	return *listed, nil
}

// orderID returns the id of the order with a number. Anything else is taken for an id.
func (v *visit) orderID(ctx context.Context, name upstream.ID) (upstream.ID, error) {
	if fixtures.FormatOf(string(name)) == fixtures.UUID {
		return name, nil
	}
	o, err := v.searchLists(ctx, func(o order) bool { return o.ID == name || o.Number.Or("") == name })
	if o == nil {
		return name, err
	}
	return o.ID, nil
}

// searchLists looks among the orders under way and the last hundred. It returns nil if none is wanted.
func (v *visit) searchLists(ctx context.Context, wanted func(order) bool) (*order, error) {
	const mostPast = 100
	orders, err := v.listActive(ctx)
	more := true
	for p := recent; err == nil; p.Offset += p.Limit {
		if i := slices.IndexFunc(orders, wanted); i >= 0 {
			return &orders[i], nil
		}
		if !more {
			break
		}
		orders, err = v.listPast(ctx, p)
		more = len(orders) >= p.Limit && p.Offset+p.Limit < mostPast
	}
	return nil, err
}

// withLines fills in an order's lines, if it has none, from the cart that it was.
func (v *visit) withLines(ctx context.Context, o order) order {
	if len(o.Lines.Or(nil)) > 0 {
		return o
	}
	was, err := v.api.CartGet(ctx, api.CartGetArgs{CartID: o.ID})
	if err != nil || was.ID != o.ID {
		return o
	}
	var lines []api.OrderGetResultLine
	for _, l := range was.Basket.Or(api.CartGetResultBasket{}).Lines {
		lines = append(lines, api.OrderGetResultLine{
			ProductID: upstream.Some(l.ProductID), Name: l.Name, Unit: upstream.Some(l.Unit), Quantity: upstream.Some(l.Quantity),
			Price: l.Price, DiscountPrice: l.DiscountPrice, Total: l.Total,
		})
	}
	o.Lines = upstream.Some(lines)
	return o
}
