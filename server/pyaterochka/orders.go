package pyaterochka

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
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
	word := strings.Replace(strings.ToLower(string(code)), "canceled", statusCancelled, 1)
	for known, name := range statuses {
		if code == known || word == name {
			return name
		}
	}
	return statusOther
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
	list, err := v.api.ActiveOrders(ctx)
	if err != nil {
		return nil, err
	}
	var orders []order
	for _, o := range list.Orders {
		orders = append(orders, order{api.OrderGetResult{
			ID: o.ID, Number: o.Number, Status: o.Status, PaidAt: o.PaidAt, Created: o.Created, Total: o.Total, ListedTotal: o.ListedTotal, StoreID: o.StoreID,
		}, o.Address.Or(api.ActiveOrdersResultOrderAddress{})})
	}
	return slices.DeleteFunc(orders, order.isCart), nil
}

func (v *visit) listPast(ctx context.Context, p pageArgs) ([]order, error) {
	list, err := v.api.OrderHistory(ctx, api.OrderHistoryArgs{Limit: int64(p.Limit), Offset: int64(p.Offset)})
	if err != nil {
		return nil, err
	}
	var orders []order
	for _, o := range list.Orders {
		orders = append(orders, order{api.OrderGetResult{
			ID: o.ID, Number: o.Number, Status: o.Status, PaidAt: o.PaidAt, Created: o.Created, Total: o.Total, ListedTotal: o.ListedTotal, StoreID: o.StoreID,
		}, api.ActiveOrdersResultOrderAddress(o.Address.Or(api.OrderHistoryResultOrderAddress{}))})
	}
	return orders, nil
}

func (v *visit) readOrder(ctx context.Context, id upstream.ID) (order, error) {
	o, err := v.api.OrderGet(ctx, api.OrderGetArgs{OrderID: id})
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
	// Confirmed is the total that kalka was told to pay, and Difference how far the order's is above it.
	Confirmed  upstream.Decimal `json:"confirmed_total,omitzero"`
	Difference upstream.Decimal `json:"total_difference,omitzero"`
	Warning    string           `json:"warning,omitzero"`
}

func (o order) show() orderView {
	view := orderView{
		ID: server.Text(o.ID), Number: server.Text(o.Number.Or("")), Status: statusOf(o.Status), StatusCode: server.Text(o.Status),
		Created: server.Text(o.Created.Or("")), PaidAt: server.Text(o.PaidAt.Or("")), Total: given(o.Total, roubles),
		StoreID: server.Text(o.StoreID.Or("")), Address: server.Hidden(o.address.Street.Or("")),
	}
	if view.Total.IsZero() {
		view.Total = given(o.ListedTotal, roubles)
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
	OrderID upstream.ID `json:"order_id" pattern:"[0-9A-Za-z-]{1,64}" max:"64"`
}

// orderStatus falls back on the lists, since the route of one order is known only as it was in 2024.
func (v *visit) orderStatus(ctx context.Context, a orderArgs) (orderView, error) {
	o, err := v.readOrder(ctx, a.OrderID)
	if e, ok := errors.AsType[*upstream.Error](err); ok && isGone(e) {
		if listed := v.inLists(ctx, a.OrderID); listed != nil {
			o, err = *listed, nil
		}
	}
	if err != nil {
		return orderView{}, err
	}
	return v.showOrders(ctx, *v.withTotal(ctx, o))[0], nil
}
