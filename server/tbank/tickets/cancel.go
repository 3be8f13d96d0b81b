package tickets

import (
	"cmp"
	"context"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

type cancelArgs struct {
	OrderID   upstream.ID `json:"order_id"`
	Kind      string      `json:"kind" default:"movie" max:"20" choices:"movie,concert,spectacle,exhibition" about:"As it was booked"`
	PaymentID upstream.ID `json:"payment_id,omitzero"`
	Force     bool        `json:"force,omitzero" about:"Try although the bank says it cannot be cancelled"`
}

type cancellation struct {
	OrderID   upstream.ID `json:"order_id"`
	Cancelled bool        `json:"cancelled"`
	// Status is read after the cancellation. If that fails, StatusError says why.
	Status      server.Text   `json:"status,omitzero"`
	StatusError *server.Error `json:"status_error,omitzero"`
	Total       bank.Money    `json:"order_total"`
	Lost        string        `json:"lost"`
}

var loss = locale.Words{
	RU: "Отмену нельзя отозвать: билеты перестанут действовать, места уйдут в продажу. Сервисный сбор оплаченного заказа не возвращается.",
	EN: "This cannot be undone: the tickets become void, and the seats go back on sale. The service fee of a paid order is not refunded.",
}

func (t tools) cancel(ctx context.Context, a cancelArgs) (cancellation, error) {
	k, err := kindOf(a.Kind)
	if err != nil {
		return cancellation{}, err
	}
	out := cancellation{OrderID: a.OrderID, Cancelled: true, Lost: loss.EN}
	verdict, err := bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (none ticketapi.TicketsCancelResult, err error) {
		order, err := ticketapi.New(t.Upstream).TicketsOrder(ctx, ticketapi.TicketsOrderArgs{OrderID: a.OrderID})
		if err != nil {
			return none, err
		}
		if err := t.mayCancel(ctx, a, order); err != nil {
			return none, err
		}
		out.Total = bank.Roubles(order.Amount)
		return t.sendCancel(ctx, k, a, order)
	})
	if e := unknownOutcome(err); e != nil {
		return out, t.unsettled(ctx, a.OrderID, e)
	}
	if err != nil {
		return out, err
	}
	if verdict.Status != ticketapi.TicketsCancelResultStatusSuccess {
		e := server.Errorf("CANCEL_REFUSED", "The bank refused to cancel the order. Do not repeat this call: the user can ask its support.").
			Then("It was sent with kind=" + k.segment + ". Only if the order is of another kind, call once more with that.")
		e.Fate, e.ServiceCode = upstream.Refused, redact.Clean(string(bank.Text(verdict.Code)), 40)
		return out, e
	}
	after, err := ticketapi.New(t.Upstream).TicketsOrder(ctx, ticketapi.TicketsOrderArgs{OrderID: a.OrderID})
	out.Status, out.StatusError = server.Text(after.Status), server.AsError(err)
	return out, nil
}

// mayCancel returns nil if the order can be cancelled and, where the client can ask,
// the person has agreed to lose it as it stands now.
func (t tools) mayCancel(ctx context.Context, a cancelArgs, order ticketapi.TicketsOrderResult) error {
	switch {
	case isCancelled(order.Status) && !a.Force:
		return server.Errorf(orderCancelled, "Nothing was sent: the order is already %s.", redact.Clean(order.Status, 40))
	case !order.CanCancel.Or(true) && !a.Force:
		return server.Errorf("NOT_CANCELLABLE", "Nothing was sent: the bank says that this order cannot be cancelled. An unpaid one lapses by itself.").
			Then("Only if the user insists, call again with force=true.")
	}
	asker, err := pay.AskerOf(t.Session)
	if err != nil {
		return err
	}
	amount, known := order.Amount.Get()
	return asker.Obtain(ctx, consent.Request{
		Title:   locale.Words{RU: "Отменить билеты?", EN: "Cancel the tickets?"},
		Action:  locale.Words{RU: "Отменить билеты", EN: "Cancel the tickets"},
		Total:   decimal.NullDecimal{Decimal: amount.Number(), Valid: known},
		Payee:   seller(asker.Language, order),
		Details: describe(asker.Language, a.OrderID, order),
		Caution: loss,
	}, "")
}

func (t tools) sendCancel(ctx context.Context, k kind, a cancelArgs, order ticketapi.TicketsOrderResult) (ticketapi.TicketsCancelResult, error) {
	paymentID := cmp.Or(a.PaymentID, upstream.ID(bank.Text(order.PaymentID)))
	if paymentID == "" {
		// The id may be left out, so a fault in the list of all orders must not block a refund.
		row, _, _ := t.feedRow(ctx, a.OrderID)
		paymentID = upstream.ID(bank.Text(row.PaymentID))
	}
	request := ticketapi.TicketsCancelArgs{OrderID: a.OrderID, PaymentID: bank.Given(paymentID)}
	if k.segment != movie {
		return ticketapi.New(t.Upstream).TicketsCancel(ctx, request)
	}
	verdict, err := ticketapi.New(t.Upstream).TicketsCancelMovie(ctx, ticketapi.TicketsCancelMovieArgs(request))
	return ticketapi.TicketsCancelResult{Status: ticketapi.TicketsCancelResultStatus(verdict.Status), Code: verdict.Code}, err
}

// unsettled adds what the order says now to the error of a cancellation whose answer was lost.
func (t tools) unsettled(ctx context.Context, id upstream.ID, e *server.Error) error {
	if after, err := ticketapi.New(t.Upstream).TicketsOrder(ctx, ticketapi.TicketsOrderArgs{OrderID: id}); err == nil {
		e = e.Then("The order's status is now " + redact.Clean(after.Status, 40) + ".")
	}
	return e.Then("Do not cancel again. Tell the user; ticket_qr shows whether the ticket still stands.")
}
