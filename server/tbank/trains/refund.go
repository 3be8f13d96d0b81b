package trains

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// notRefundable is the code for a ticket that the bank will not take back.
const notRefundable = "NOT_REFUNDABLE"

type refundArgs struct {
	OrderID   upstream.ID `json:"order_id"`
	TicketIDs string      `json:"ticket_ids,omitzero" about:"Comma-separated; all by default"`
	Confirm   bool        `json:"confirm,omitzero"`
}

type returned struct {
	travel.RailTicket
	Back       bank.Money `json:"back"`
	CarrierFee bank.Money `json:"carrier_fee,omitzero"`
	ServiceFee bank.Money `json:"service_fee,omitzero"`
}

type refund struct {
	// Status is calculated, refunded or unknown.
	Status  string        `json:"status"`
	Trains  []server.Text `json:"trains"`
	Tickets []returned    `json:"tickets"`
	Back    bank.Money    `json:"back"`
	Lost    bank.Money    `json:"lost"`
	// Others are the order's tickets that this refund leaves as they are.
	Others []travel.RailTicket `json:"other_tickets,omitempty"`
	Next   string              `json:"next,omitzero"`

	order     travel.RailOrder
	ids       []upstream.ID
	operation upstream.ID
}

// terms are which tickets go, and for how much.
type terms string

func (r refund) terms() terms { return terms(fmt.Sprint(r.ids, r.Back.Amount, r.Lost.Amount)) }

// shownTerms are those that a call without confirm has given. A client that cannot ask can confirm no others.
type shownTerms struct {
	mu   sync.Mutex
	seen []terms
}

func (s *shownTerms) add(t terms) {
	const most = 100
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen[max(0, len(s.seen)-most):], t)
}

func (s *shownTerms) has(t terms) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.seen, t)
}

const refundAdvice = "Do not repeat it. The tickets may be on their way back: see them with train_refund without confirm, or in the app."

func (t tools) refund(ctx context.Context, a refundArgs) (refund, error) {
	doubt := t.doubt(24*time.Hour, refundAdvice, "refund", travel.OrderKey(a.OrderID))
	r, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (refund, error) {
		r, err := t.calculate(ctx, session, a)
		if err != nil {
			return r, err
		}
		if !a.Confirm {
			t.shown.add(r.terms())
			return r, nil
		}
		if err := doubt.check(); err != nil {
			return r, err
		}
		if err := t.agreed(ctx, r); err != nil {
			return r, err
		}
		err = doubt.around(ctx, func() error {
			started, err := trainapi.New(t.Upstream).TrainRefund(ctx, trainapi.TrainRefundArgs{TravelSession: session, OrderID: a.OrderID, Tickets: r.ids})
			r.operation = started.OperationID
			return err
		})
		return r, err
	})
	if err != nil || !a.Confirm {
		return r, err
	}
	r.Next = ""
	if state := t.await(travel.Counting(ctx), r.operation); state != refundDone {
		r.Status = "unknown"
		e := server.Errorf(upstream.OutcomeUnknown, "The refund was sent once, and the bank has not shown it done.")
		e.Fate, e.ServiceCode, e.Details = upstream.Unknown, clean(state), r
		return r, e.Then(refundAdvice)
	}
	doubt.lift()
	r.Status = "refunded"
	return r, nil
}

// agreed returns nil if these very terms were put to the person or, where the client
// cannot ask, were in an earlier result. What is lost grows as the departure nears.
func (t tools) agreed(ctx context.Context, r refund) error {
	asker, err := pay.AskerOf(t.Session)
	switch {
	case err != nil:
		return err
	case asker.CanAsk(ctx):
		return asker.Obtain(ctx, r.request(asker.Language), string(r.terms()))
	case t.shown.has(r.terms()):
		return nil
	}
	e := server.Errorf(consent.NotConfirmed, "Nothing was returned: the user has not been told these terms, which are in the details.")
	r.Next = ""
	e.Details = r
	return e.Then("Call train_refund without confirm, and tell the user what is lost. Only if they then agree, call with confirm=true.")
}

const refundDone = "Succeed"

// await returns the last state that the bank gave for a refund, if any.
func (t tools) await(ctx context.Context, operation upstream.ID) (last string) {
	// However the polling ends, only what it has seen counts.
	_, _ = travel.Poll{What: "Waiting for the refund", Every: 2 * time.Second, UpTo: time.Minute}.Run(ctx, t.Session, func() (bool, error) {
		state, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (trainapi.TrainRefundStatusResult, error) {
			return trainapi.New(t.Upstream).TrainRefundStatus(ctx, trainapi.TrainRefundStatusArgs{TravelSession: session, OperationID: operation})
		})
		if err == nil {
			last = state.Status
		}
		return last == refundDone, err
	})
	return last
}

func (t tools) calculate(ctx context.Context, session string, a refundArgs) (r refund, err error) {
	found, err := trainapi.New(t.Upstream).TrainOrder(ctx, trainapi.TrainOrderArgs{TravelSession: session, OrderID: a.OrderID})
	if err != nil {
		return r, err
	}
	blanks, err := trainapi.New(t.Upstream).TrainBlanks(ctx, trainapi.TrainBlanksArgs{TravelSession: session, OrderID: a.OrderID})
	if err != nil {
		return r, err
	}
	order := travel.NewRailOrder(found, blanks)
	if r.ids = refundable(blanks, travel.List(a.TicketIDs)); r.ids == nil {
		e := server.Errorf(notRefundable, "Nothing was returned: the order has no ticket that can be, or one in ticket_ids cannot. The details show each ticket.")
		e.Details = order
		return r, e
	}
	quote, err := trainapi.New(t.Upstream).TrainRefundQuote(ctx, trainapi.TrainRefundQuoteArgs{TravelSession: session, OrderID: a.OrderID, Tickets: r.ids})
	if err != nil {
		return r, err
	}
	var back, lost decimal.Decimal
	lossKnown := true
	for _, id := range r.ids {
		i := slices.IndexFunc(quote.Tickets, func(q trainapi.TrainRefundQuoteResultTicket) bool { return q.ID.Or(q.OtherID.Or("")) == id })
		if i < 0 {
			return r, server.Errorf(upstream.ServiceError, "Nothing was returned: the bank did not say what one of the tickets would give back.")
		}
		q := quote.Tickets[i]
		row := returned{travel.RailTicket{ID: id}, travel.Roubles(upstream.Some(q.Refund)), travel.Roubles(q.ProviderFee), travel.Roubles(q.ServiceFee)}
		if i := slices.IndexFunc(order.Tickets, func(t travel.RailTicket) bool { return t.ID == id }); i >= 0 {
			row.RailTicket = order.Tickets[i]
		}
		// The fees need not be all that is kept of the price.
		back, lost = back.Add(q.Refund.Number()), lost.Add(row.Price.Amount.Number().Sub(q.Refund.Number()))
		lossKnown = lossKnown && !row.Price.Amount.IsAbsent()
		r.Tickets = append(r.Tickets, row)
	}
	if r.Back = bank.NewMoney(back, "RUB"); lossKnown {
		r.Lost = bank.NewMoney(lost, "RUB")
	}
	r.Status, r.Trains, r.order = "calculated", order.Trains, order
	r.Others = slices.DeleteFunc(order.Tickets, func(t travel.RailTicket) bool { return slices.Contains(r.ids, t.ID) })
	r.Next = "Nothing was returned. Tell the user what is lost, and that the seats go back on sale. If they agree, call again with confirm=true."
	return r, nil
}

// refundable returns the tickets that are wanted, or all, and nil if one of them cannot be returned.
func refundable(blanks trainapi.TrainBlanksResult, wanted []string) []upstream.ID {
	var ids []upstream.ID
	for _, b := range blanks {
		if travel.Refundable(b) && (wanted == nil || slices.Contains(wanted, string(b.TicketID))) {
			ids = append(ids, b.TicketID)
		}
	}
	if slices.ContainsFunc(wanted, func(id string) bool { return !slices.Contains(ids, upstream.ID(id)) }) {
		return nil
	}
	return ids
}

// request is what the person is asked. Its total is what comes back.
func (r refund) request(l locale.Language) consent.Request {
	lost := l.Say(locale.Words{RU: "неизвестно сколько", EN: "an unknown sum"})
	if sum := r.Lost.Known(); sum.Valid {
		lost = l.Roubles(sum.Decimal)
	}
	request := consent.Request{
		Title:    locale.Words{RU: "Сдать билеты?", EN: "Return these tickets?"},
		Action:   locale.Words{RU: "Сдать билеты и вернуть", EN: "Return the tickets for"},
		Total:    r.Back.Known(),
		Payee:    l.Say(railTickets),
		Warnings: []consent.Line{consent.NewLine("Вы теряете", "You lose", lost)},
		Details:  r.order.TrainLines(l),
		Caution:  locale.Words{RU: "Отменить это нельзя: места вернутся в продажу.", EN: "It cannot be undone: the seats go back on sale."},
	}
	for _, ticket := range r.Tickets {
		request.Parts = append(request.Parts, ticketPart(ticket.RailTicket, ticket.Back))
	}
	return request
}
