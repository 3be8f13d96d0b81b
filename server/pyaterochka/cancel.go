package pyaterochka

import (
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// usualReason, "I changed my mind", is the one that a client is reported to send.
const usualReason = "Передумал"

type reasonView struct {
	ID   server.Text `json:"reason_id,omitzero"`
	Text server.Text `json:"text"`
}

type reasonsView struct {
	Reasons []reasonView `json:"reasons"`
}

type reasonsArgs struct {
	OrderID upstream.ID `json:"order_id,omitzero" about:"The order to be cancelled. If left out, one that is under way" pattern:"[0-9A-Za-z-]{1,64}" max:"64"`
}

func (v *visit) listReasons(ctx context.Context, a reasonsArgs) (view reasonsView, err error) {
	if v.absent("cancel_reasons") {
		return reasonsView{[]reasonView{{Text: usualReason}}}, nil
	}
	// Nobody has published whether the reasons belong to an order, so the contract allows for it.
	if a.OrderID == "" {
		orders, err := v.listActive(ctx)
		if err != nil {
			return view, err
		}
		if len(orders) == 0 {
			return view, server.Errorf(codeUnavailable, "No order is under way, so there is none to cancel.")
		}
		a.OrderID = orders[0].ID
	}
	id, err := v.orderID(ctx, a.OrderID)
	if err != nil {
		return view, err
	}
	list, err := v.api.CancelReasons(ctx, api.CancelReasonsArgs{OrderID: id})
	for _, r := range list.Reasons {
		view.Reasons = append(view.Reasons, reasonView{server.Text(r.ID), server.Text(r.Text)})
	}
	return view, err
}

type cancelArgs struct {
	orderArgs
	ReasonID upstream.ID `json:"reason_id,omitzero" about:"From list_cancel_reasons. If left out, \"I changed my mind\""`
}

type cancelledView struct {
	// Outcome is cancelled, already_cancelled, or requested while the order does not show it yet.
	Outcome string     `json:"outcome"`
	Order   *orderView `json:"order,omitzero"`
}

func (v *visit) cancel(ctx context.Context, a cancelArgs) (view cancelledView, err error) {
	locked, err := v.lockCart(ctx)
	if err != nil {
		return view, err
	}
	defer locked.close()
	if a.OrderID, err = v.orderID(ctx, a.OrderID); err != nil {
		return view, err
	}
	o, err := v.readOrder(ctx, a.OrderID)
	if err != nil {
		return view, noSuch(err, errNoSuchOrder.Message)
	}
	switch status := statusOf(o.Status); {
	case status == statusCancelled:
		return cancelledView{"already_cancelled", &v.showOrders(ctx, o)[0]}, nil
	case o.isCart():
		return view, server.Errorf(upstream.InvalidArgument, "That is the cart, not an order. clear_cart empties it.")
	case status == statusDelivered || status == statusCompleted:
		return view, server.Errorf(codeUnavailable, "The order is %s, so it cannot be cancelled.", status)
	}
	reasons, err := v.listReasons(ctx, reasonsArgs{a.OrderID})
	if err != nil {
		return view, err
	}
	i := slices.IndexFunc(reasons.Reasons, func(r reasonView) bool {
		return a.ReasonID != "" && string(r.ID) == string(a.ReasonID) || a.ReasonID == "" && strings.HasPrefix(string(r.Text), usualReason)
	})
	if i < 0 {
		e := server.Errorf(upstream.InvalidArgument, "Nothing was sent: give the reason_id of one of the reasons in the details.")
		e.Details = reasons
		return view, e
	}
	reason := reasons.Reasons[i]
	asker, err := v.asker()
	if err != nil {
		return view, err
	}
	if err := asker.Obtain(ctx, cancelRequest(asker.Language, o, reason), ""); err != nil {
		return view, err
	}
	_, err = v.api.OrderCancel(ctx, api.OrderCancelArgs{OrderID: a.OrderID, ReasonID: unlessEmpty(upstream.ID(reason.ID)), Reason: string(reason.Text)})
	if err != nil && !isUnknown(err) {
		return view, err
	}
	view.Outcome = "requested"
	if now := v.locate(ctx, o.ID); now != nil {
		if view.Order = &v.showOrders(ctx, *now)[0]; statusOf(now.Status) == statusCancelled {
			view.Outcome, err = statusCancelled, nil
		}
	}
	return view, err
}
