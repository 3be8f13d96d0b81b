package tickets

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type bookArgs struct {
	showingArgs
	Seats    string `json:"seats" min:"1" max:"4000" about:"From cinema_seats, with commas: 7:10,7:11"`
	Kind     string `json:"kind" default:"movie" max:"20" choices:"movie,concert,spectacle,exhibition"`
	SeatType string `json:"seat_type" default:"basic" min:"1" max:"32"`
}

type bookedTicket struct {
	Sector server.Text      `json:"sector,omitzero"`
	Row    server.Text      `json:"row,omitzero"`
	Number server.Text      `json:"number,omitzero"`
	Price  upstream.Decimal `json:"price_rub,omitzero"`
	Fee    upstream.Decimal `json:"of_which_fee_rub,omitzero"`
}

type booking struct {
	OrderID  upstream.ID    `json:"order_id"`
	Token    string         `json:"nfs_payment_token"`
	Total    bank.Money     `json:"total"`
	Event    server.Text    `json:"event,omitzero"`
	Venue    server.Text    `json:"venue,omitzero"`
	Starts   server.Text    `json:"starts,omitzero"`
	Cashback []server.Text  `json:"cashback_percent,omitempty"`
	Tickets  []bookedTicket `json:"tickets"`
	Next     string         `json:"next"`
}

func (t tools) book(ctx context.Context, a bookArgs) (booking, error) {
	k, err := kindOf(a.Kind)
	if err != nil {
		return booking{}, err
	}
	wanted, err := splitSeats(k, a.Seats)
	if err != nil {
		return booking{}, err
	}
	order, err := bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (none ticketapi.TicketsBookResult, err error) {
		sections, err := t.sections(ctx, k, a.showingArgs, "")
		if err != nil {
			return none, err
		}
		ids, err := freeSeats(k, sections, wanted)
		if err != nil {
			return none, err
		}
		request := ticketapi.TicketsBookArgs{Kind: ticketapi.TicketsBookArgsKind(k.segment), EventID: a.EventID, SlotID: a.SlotID, ObjectID: a.ObjectID}
		for _, id := range ids {
			s := ticketapi.TicketsBookArgsSeat{ID: id}
			if k.segment == movie {
				s.Type = upstream.Some(a.SeatType)
			}
			request.Seats = append(request.Seats, s)
		}
		return ticketapi.New(t.Upstream).TicketsBook(ctx, request)
	})
	if e := unknownOutcome(err); e != nil {
		err = e.Then("No money has moved. The seats may be reserved by an order that cannot be paid, and that lapses by itself. Call cinema_seats before booking again.")
	}
	if err != nil {
		return booking{}, err
	}
	return bookingOf(order), nil
}

// idMark is in each opaque id, after the sector's name, which may hold commas.
const idMark = "§~§"

func splitSeats(k kind, text string) (ids []string, err error) {
	pending := ""
	for part := range strings.SplitSeq(text, ",") {
		id := strings.TrimSpace(pending + part)
		switch row, n, placed := strings.Cut(id, ":"); {
		case id == "":
		case k.segment == movie && (!placed || row == "" || n == "" || strings.Contains(id, idMark)):
			return nil, invalid("A cinema's seat is row:number, such as 7:10. For another event, give its kind.")
		case k.segment == movie && slices.Contains(ids, id):
			return nil, invalid("The seat %s is named twice.", redact.Clean(id, 20))
		case strings.Contains(text, idMark) && !strings.Contains(id, idMark):
			pending += part + ","
		default:
			ids, pending = append(ids, id), ""
		}
	}
	if len(ids) == 0 || pending != "" {
		return nil, invalid("seats must be ids from cinema_seats, unchanged, with commas between them.")
	}
	return ids, nil
}

// freeSeats returns the bank's own spelling of each seat, which a result may have shown
// without its invisible characters. It refuses one that is taken. Only a cinema's list is
// known to be whole, so elsewhere a seat that is not listed is for the bank to judge.
func freeSeats(k kind, sections []section, wanted []string) ([]string, error) {
	shown := func(id string) string { return strings.TrimSpace(redact.Clean(id, len(id))) }
	listed := map[string]seat{}
	for _, sec := range sections {
		for _, s := range sec.seats {
			if key := shown(s.id); !listed[key].free {
				listed[key] = s
			}
		}
	}
	var ids, gone []string
	for _, id := range wanted {
		s, isListed := listed[shown(id)]
		if ids = append(ids, cmp.Or(s.id, id)); !s.free && (isListed || k.segment == movie && len(listed) > 0) {
			gone = append(gone, redact.Clean(id, 100))
		}
	}
	if gone == nil {
		return ids, nil
	}
	return nil, server.Errorf("SEAT_UNAVAILABLE", "Nothing was booked. Taken, or not in this hall: %s.", strings.Join(gone, ", ")).Then("Call cinema_seats, and let the user choose again.")
}

func bookingOf(order ticketapi.TicketsBookResult) booking {
	out := booking{
		OrderID: order.OrderID, Token: order.Token, Total: bank.Roubles(order.Price), Event: bank.Text(order.Event), Venue: bank.Text(order.Venue), Starts: bank.Text(order.Starts),
		Next: "Nothing is paid yet. To pay, call ticket_pay with order_id, the total as amount, and nfs_payment_token, which cannot be fetched again. Unpaid, the order lapses by itself.",
	}
	for _, c := range order.Cashback.Or(nil) {
		out.Cashback = append(out.Cashback, bank.Text(c.Value))
	}
	// The cart's prices include the fee, which the order's own price may not.
	sum, priced := decimal.Zero, true
	for _, c := range order.Cart.Or(nil) {
		price := number(c.Price)
		out.Tickets = append(out.Tickets, bookedTicket{bank.Text(c.Sector), bank.Text(c.Row), bank.Text(c.Number), price, number(c.Fee)})
		sum, priced = sum.Add(price.Number()), priced && !price.IsAbsent()
	}
	if priced && sum.IsPositive() {
		out.Total = bank.NewMoney(sum, "RUB")
	}
	return out
}
