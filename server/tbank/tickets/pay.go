package tickets

import (
	"context"
	"errors"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type payArgs struct {
	OrderID   upstream.ID      `json:"order_id"`
	Amount    upstream.Decimal `json:"amount"`
	Token     string           `json:"nfs_payment_token" min:"1" max:"4000"`
	AccountID upstream.ID      `json:"account_id,omitzero" about:"Default: the only account that can pay, or the one that the user picks"`
	Force     bool             `json:"force,omitzero" about:"Pay although an earlier attempt exists"`
}

func (t tools) pay(ctx context.Context, a payArgs) (pay.Receipt, error) {
	if strings.TrimSpace(a.Token) == "" {
		return pay.Receipt{}, invalid("nfs_payment_token is empty. Only cinema_book gives it: if it is lost, book again.")
	}
	receipt, err := pay.Run(ctx, t.Session, pay.Payment{Amount: a.Amount, Force: a.Force, Level: bank.Bearer,
		Quote: func(ctx context.Context, d *pay.Desk) (pay.Quote, error) { return t.quote(ctx, d, a) }})
	if e, ok := errors.AsType[*server.Error](err); ok && receipt.AttemptID != "" && receipt.Status.Open() {
		err = e.Then("If ticket_qr shows a ticket, the order is paid, and that settles the attempt. If it does not, that proves nothing.")
	}
	if receipt.Status == payment.Paid {
		receipt.Next = "Call ticket_qr for the ticket. It may take a minute to appear."
	}
	return receipt, err
}

func (t tools) quote(ctx context.Context, d *pay.Desk, a payArgs) (pay.Quote, error) {
	order, err := ticketapi.New(t.Upstream).TicketsOrder(ctx, ticketapi.TicketsOrderArgs{OrderID: a.OrderID})
	if err != nil {
		return pay.Quote{}, err
	}
	amount, err := amountDue(order, a.Amount)
	if err != nil {
		return pay.Quote{}, err
	}
	q := pay.Quote{
		Request: consent.Request{
			Title:   locale.Words{RU: "Оплатить билеты?", EN: "Pay for the tickets?"},
			Payee:   seller(d.Language, order),
			Details: describe(d.Language, a.OrderID, order),
		},
		Amount: amount.Number(), Key: pay.Key("ticket", travel.OrderKey(a.OrderID)), Refs: map[string]string{pay.RefOrder: string(a.OrderID)},
	}
	q.Once = true
	if event, ok := order.Event.Get(); ok { // the same showing may be booked anew, as another order
		q.Payees = []string{payment.Payee("showing", event, order.Starts.Or(""))}
	}
	// The order's paidFor is true even before payment, so only a payment's id says anything.
	if paymentID := bank.Text(order.PaymentID); paymentID != "" {
		// Where the journal knows of the payment, its own refusal says more.
		if earlier, err := d.Journal.Blocking(payment.Limits{}, q.Key); err == nil && len(earlier) == 0 && !a.Force {
			return q, server.Errorf(payment.Duplicate, "Nothing was sent: the order already has a payment, perhaps from the app.").
				Then("Call ticket_qr.", "Only if the user is sure that it is unpaid, call again with force=true.")
		}
		q.Request.Warnings = append(q.Request.Warnings, consent.NewLine("У заказа УЖЕ ЕСТЬ платёж", "The order ALREADY HAS a payment", string(paymentID)))
	}
	if q.From, err = d.Account(ctx, a.AccountID); err != nil {
		return q, err
	}
	prepared, err := ticketapi.New(t.Upstream).TicketsPay(ctx, ticketapi.TicketsPayArgs{OrderID: a.OrderID, Amount: amount, AccountID: q.From.ID, Token: a.Token})
	if err != nil {
		return q, err
	}
	q.Charge = payment.NewCharge(prepared, outcome)
	return q, nil
}

// amountDue returns the bank's own figure, if the caller's is within a kopeck of it.
// The bank takes any other sum, and strands it.
func amountDue(order ticketapi.TicketsOrderResult, named upstream.Decimal) (upstream.Decimal, error) {
	due := pay.Kopecks(number(order.Amount))
	switch {
	case isCancelled(order.Status):
		return due, server.Errorf(orderCancelled, "Nothing was sent: the order has been cancelled. Book again.")
	case !due.Number().IsPositive():
		return due, server.Errorf(payment.BadAmount, "Nothing was sent: the bank names no sum for this order, so the amount cannot be checked. It may have lapsed: book again.")
	case due.Number().Sub(named.Number()).Abs().GreaterThan(decimal.New(1, -2)):
		return due, server.Errorf("AMOUNT_MISMATCH", "Nothing was sent: the order costs %s RUB, not %s. Tell the user before calling again.", due.Number().StringFixed(2), named)
	}
	return due, nil
}

// outcome takes only the stage SUCCESS as paid, and no stage as failed.
func outcome(answer ticketapi.TicketsPayResult, err error) payment.Outcome {
	out := payment.Outcome{State: payment.Unknown}
	if id := bank.Text(answer.PaymentID); id != "" {
		out.Refs = map[string]string{pay.RefPayment: string(id)}
	}
	if err == nil && answer.Status.Or(answer.Type.Or("")) == "SUCCESS" {
		out.State = payment.Paid
	}
	return out
}
