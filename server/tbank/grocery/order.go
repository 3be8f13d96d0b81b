package grocery

import (
	"context"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/orderapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

type orderArgs struct {
	OrderID upstream.ID `json:"order_id"`
	AppID   upstream.ID `json:"app_id,omitzero" about:"Looked up in the user's orders if left out"`
}

type orderLine struct {
	ID    upstream.ID     `json:"id,omitzero"`
	Name  server.LongText `json:"name"`
	Count number          `json:"count,omitzero"`
	Price bank.Money      `json:"price,omitzero"`
}

type order struct {
	OrderID   upstream.ID `json:"order_id"`
	AppID     upstream.ID `json:"app_id"`
	Store     server.Text `json:"store,omitzero"`
	Status    server.Text `json:"status"`
	Paid      bool        `json:"paid"`
	Cancelled bool        `json:"cancelled"`
	PaymentID server.Text `json:"payment_id,omitzero"`
	Sum       bank.Money  `json:"sum"`
	GoodsSum  bank.Money  `json:"goods_sum,omitzero"`
	Lines     []orderLine `json:"lines,omitempty"`
	Note      string      `json:"note,omitzero"`
}

func isCancelled(status upstream.Optional[string]) bool {
	return strings.EqualFold(status.Or(""), "CANCELED")
}

// status also settles an open attempt at the order, if the order shows how it ended.
func (t tools) status(ctx context.Context, a orderArgs) (order, error) {
	if a.AppID == "" {
		var err error
		if a.AppID, err = t.storeOf(ctx, a.OrderID); err != nil {
			return order{}, err
		}
	}
	answer, err := groceryapi.New(t.Upstream).GroceryOrder(ctx, groceryapi.GroceryOrderArgs{AppID: a.AppID, OrderID: a.OrderID})
	if err != nil {
		return order{}, err
	}
	o := answer.Order.Or(groceryapi.GroceryOrderResultOrder{})
	if o.ID.Or("") != a.OrderID {
		return order{}, server.Errorf("ORDER_NOT_FOUND", "The bank shows no such order at that store. That does not mean that one is unpaid: check both ids in the user's orders.")
	}
	out := order{
		OrderID: a.OrderID, AppID: a.AppID, Store: bank.Text(o.Store), Status: bank.Text(o.Status), Cancelled: isCancelled(o.Status),
		PaymentID: bank.Text(o.PaymentID), Sum: bank.Roubles(o.Sum), GoodsSum: bank.Roubles(o.GoodsSum),
	}
	out.Paid = out.PaymentID != ""
	for _, g := range o.Goods.Or(nil) {
		out.Lines = append(out.Lines, orderLine{ID: g.ID.Or(""), Name: server.LongText(g.Name.Or("")), Count: plainIf(g.Count), Price: bank.Roubles(g.Price)})
	}
	if err := t.settle(ctx, a.OrderID, outcomeOf(o.Status, o.PaymentID)); err != nil {
		out.Note = "The journal of payments could not be brought up to date: " + server.AsError(err).Message
	}
	return out, nil
}

// storeOf looks an order's retailer up, without which the bank gives a bare 400.
func (t tools) storeOf(ctx context.Context, id upstream.ID) (upstream.ID, error) {
	feed, err := orderapi.New(t.Upstream).OrdersList(ctx)
	for _, row := range feed.List {
		if app := bank.Text(row.AppID); row.OrderID == id && row.Kind.Or("") == "grocery" && app != "" {
			return upstream.ID(app), nil
		}
	}
	if err != nil {
		return "", err
	}
	return "", server.Errorf(noStoreContext, "The user's orders hold no grocery order with that id. Check it, or give app_id.")
}

// outcomeOf says what an order proves of its payment. Only a payment's id shows
// that it was paid: a placed order has the same status either way.
func outcomeOf(status upstream.Optional[string], paymentID upstream.Optional[string]) payment.Outcome {
	if id := bank.Text(paymentID); id != "" {
		return payment.Outcome{State: payment.Paid, Refs: map[string]string{pay.RefPayment: string(id)}}
	}
	if isCancelled(status) {
		return payment.Outcome{State: payment.Cancelled}
	}
	return payment.Outcome{State: payment.Unknown}
}

// settle closes the attempt at an order, or corrects its ending.
func (t tools) settle(ctx context.Context, id upstream.ID, outcome payment.Outcome) error {
	if outcome.State.Open() {
		return nil
	}
	journal := pay.JournalOf(t.Session)
	attempts, err := journal.WithRef(pay.RefOrder, string(id))
	for _, a := range attempts {
		if err == nil && isCheckout(a) {
			_, err = journal.Correct(ctx, a.ID, outcome, payment.ByRecords)
		}
	}
	return err
}

// alreadyCancelled is the code with which the bank refuses to cancel twice.
const alreadyCancelled = "605"

type cancellation struct {
	Result string `json:"result"`
	// Order is as it was read back, and is absent if it could not be.
	Order   *order `json:"order,omitzero"`
	Warning string `json:"warning,omitzero"`
}

func (t tools) cancel(ctx context.Context, a orderArgs) (cancellation, error) {
	before, err := bank.Reading(t.Session, bank.Bearer, t.status)(ctx, a)
	if err != nil {
		return cancellation{}, err
	}
	if before.Cancelled {
		return cancellation{Result: "already_cancelled", Order: &before}, nil
	}
	if err := t.mayCancel(ctx, before); err != nil {
		return cancellation{}, err
	}
	out := cancellation{Result: "cancelled"}
	switch verdict, err := groceryapi.New(t.Upstream).GroceryOrderCancel(ctx, groceryapi.GroceryOrderCancelArgs{OrderID: a.OrderID}); {
	case err != nil:
		return cancellation{}, err
	case verdict.Status == groceryapi.GroceryOrderCancelResultStatusSuccess:
	case verdict.Code.Or("") == alreadyCancelled:
		out.Result = "already_cancelled"
	default:
		e := server.Errorf("CANCEL_REFUSED", "The bank did not cancel the order, which still stands. The person can ask the store or the bank's support.")
		e.ServiceCode = string(verdict.Code.Or(""))
		return cancellation{}, e
	}
	after, err := t.status(ctx, orderArgs{a.OrderID, before.AppID})
	if err == nil {
		out.Order = &after
	}
	if !after.Cancelled {
		out.Warning = "The bank took the cancellation, but does not show it yet. Check with grocery_order_status."
	}
	return out, nil
}
