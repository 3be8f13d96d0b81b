package trains

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

const (
	// notPayable is the code for an order that is paid, has lapsed or has no price.
	notPayable = "NOT_PAYABLE"
	paidOrder  = "Succeed"
)

var errPaid = server.Errorf(notPayable, "Nothing was charged by this call: the order is paid already.")

type payArgs struct {
	OrderID upstream.ID `json:"order_id"`
	CardID  upstream.ID `json:"card_id,omitzero"`
	Force   bool        `json:"force,omitzero" about:"Repeat an unresolved payment"`
}

type card struct {
	ID     upstream.ID     `json:"card_id"`
	Number server.LastFour `json:"number"`
}

// A bill is what is to be paid, and with what.
type bill struct {
	Total      bank.Money                          `json:"total"`
	DueSeconds upstream.Optional[upstream.Decimal] `json:"due_in_seconds,omitzero"`
	Cards      []card                              `json:"cards"`
	Next       string                              `json:"next"`

	order travel.RailOrder
	offer offer
}

type payResult struct {
	Unpaid  *bill        `json:"unpaid,omitzero"`
	Payment *pay.Receipt `json:"payment,omitzero"`
}

// pay also settles the last attempt at an order that it finds paid, unless an earlier one paid it.
func (t tools) pay(ctx context.Context, a payArgs) (payResult, error) {
	result, err := t.payOrList(ctx, a)
	if errors.Is(err, errPaid) {
		pay.NotePaid(ctx, t.Session, a.OrderID, "")
	}
	return result, err
}

func (t tools) payOrList(ctx context.Context, a payArgs) (payResult, error) {
	jar := &bank.Jar{}
	ctx = jar.For(travel.Counting(ctx), pageHost)
	if a.CardID == "" {
		b, err := t.bill(ctx, jar, a.OrderID)
		return payResult{Unpaid: &b}, err
	}
	var b bill
	receipt, err := pay.Run(ctx, t.Session, pay.Payment{
		Force: a.Force,
		Quote: func(ctx context.Context, d *pay.Desk) (q pay.Quote, err error) {
			if b, err = t.bill(ctx, jar, a.OrderID); err != nil {
				return q, err
			}
			return t.quote(ctx, d, a, b)
		},
		Verify: func(ctx context.Context, _ payment.Attempt) payment.Outcome {
			return t.verify(ctx, a.OrderID, b.offer.page)
		},
	})
	if receipt.AttemptID != "" {
		t.pages.drop(a.OrderID)
	}
	if err != nil && receipt.AttemptID != "" && receipt.Status.Open() {
		err = server.AsError(err).Then("train_pay without card_id charges nothing, and says so if the order is paid.")
	}
	return payResult{Payment: &receipt}, err
}

func (t tools) bill(ctx context.Context, jar *bank.Jar, id upstream.ID) (bill, error) {
	b, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (bill, error) {
		order, err := trainapi.New(t.Upstream).TrainOrder(ctx, trainapi.TrainOrderArgs{TravelSession: session, OrderID: id})
		if err != nil {
			return bill{}, err
		}
		if order.Status == paidOrder {
			return bill{}, errPaid
		}
		state, err := trainapi.New(t.Upstream).TrainOrderStatus(ctx, trainapi.TrainOrderStatusArgs{TravelSession: session, OrderID: id})
		b := bill{order: travel.NewRailOrder(order, nil), DueSeconds: state.DueSeconds}
		switch b.Total = b.order.Total; {
		case err != nil:
		case state.Status != "Booked":
			err = server.Errorf(notPayable, "Nothing was charged by this call: the order is %s, and does not wait for payment.", clean(state.Status))
		case !b.Total.Amount.Number().IsPositive():
			err = server.Errorf(notPayable, "Nothing was charged by this call: the bank gave no price for the order.")
		}
		return b, err
	})
	if err != nil {
		return b, err
	}
	if b.offer, err = t.offer(ctx, jar, id); err != nil {
		return b, err
	}
	if !b.offer.amount.Number().Equal(b.Total.Amount.Number()) {
		return b, server.Errorf(payment.QuoteChanged, "Nothing was charged by this call: the order costs %s, but the payment page would charge %s.", b.Total.Amount, b.offer.amount)
	}
	for _, c := range b.offer.Cards.Or(nil) {
		b.Cards = append(b.Cards, card{c.CardID, server.LastFour(c.Number.Or(""))})
	}
	b.Next = "Nothing was charged by this call. Ask the user which card, and call again with its card_id. Only the app can pay from an account."
	return b, nil
}

func (t tools) quote(ctx context.Context, d *pay.Desk, a payArgs, b bill) (pay.Quote, error) {
	i := slices.IndexFunc(b.Cards, func(c card) bool { return c.ID == a.CardID })
	if i < 0 {
		e := travel.Invalid("Nothing was charged by this call: the payment page offers no card with that card_id.")
		e.Details = b
		return pay.Quote{}, e
	}
	p := b.offer.page
	prepared, err := trainapi.New(t.Upstream).TpayCharge(ctx, trainapi.TpayChargeArgs{Agent: p.Agent, Width: p.Width, Height: p.Height, Session: p.session, CardID: a.CardID})
	if err != nil {
		return pay.Quote{}, err
	}
	q := pay.Quote{
		// The charge's own answer says nothing of how it ends.
		Charge: payment.NewCharge(prepared, func(upstream.Response, error) payment.Outcome { return payment.Outcome{State: payment.Unknown} }),
		Request: consent.Request{
			Title:   locale.Words{RU: "Оплатить билеты на поезд?", EN: "Pay for these rail tickets?"},
			Payee:   cmp.Or(b.offer.Merchant.Or(""), d.Say(railTickets)),
			Details: append(b.order.TrainLines(d.Language), consent.NewLine("Заказ", "Order", string(a.OrderID))),
		},
		// The star keeps a card's last digits from being taken for an account's.
		From:   pay.Account{ID: "*" + cmp.Or(upstream.ID(b.Cards[i].Number), a.CardID), Name: server.Text(d.Say(locale.Words{RU: "Карта", EN: "Card"}))},
		Amount: b.offer.amount.Number(), Key: pay.Key("train", travel.OrderKey(a.OrderID)), Refs: map[string]string{pay.RefOrder: string(a.OrderID)},
	}
	for _, train := range b.order.Trains { // it may be booked anew, as another order
		q.Payees = append(q.Payees, payment.Payee("train", string(train)))
	}
	for _, ticket := range b.order.Tickets {
		q.Request.Parts = append(q.Request.Parts, ticketPart(ticket, ticket.Price))
	}
	return q, nil
}

// railTickets names the other party where the bank does not.
var railTickets = locale.Words{RU: "Ж/д билеты Т-Банка", EN: "T-Bank rail tickets"}

// ticketPart is a ticket's share of a payment or a refund.
func ticketPart(ticket travel.RailTicket, share bank.Money) consent.Part {
	text := string(ticket.Seat)
	for _, who := range ticket.Passengers {
		text += ", " + string(who.Name)
	}
	return consent.Part{Label: locale.Words{RU: "Вагон/место", EN: "Car/place"}, Item: text, Amount: share.Known()}
}

// verify asks the page how the charge ended and, if that proves nothing, the order.
func (t tools) verify(ctx context.Context, id upstream.ID, p page) payment.Outcome {
	var paid bool
	// However the polling ends, only what it has seen counts.
	_, _ = travel.Poll{What: "Waiting for the payment", Every: time.Second, UpTo: 90 * time.Second}.Run(ctx, t.Session, func() (bool, error) {
		r, err := trainapi.New(t.Upstream).TpayResult(ctx, trainapi.TpayResultArgs{Agent: p.Agent, Session: p.session})
		paid = err == nil && r.Status == "PAY" && bank.Text(r.Result) == "SUCCESS"
		return r.Status == "PAY", err
	})
	if !paid {
		order, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (trainapi.TrainOrderResult, error) {
			return trainapi.New(t.Upstream).TrainOrder(ctx, trainapi.TrainOrderArgs{TravelSession: session, OrderID: id})
		})
		paid = err == nil && order.Status == paidOrder
	}
	if paid {
		return payment.Outcome{State: payment.Paid}
	}
	return payment.Outcome{State: payment.Unknown}
}
