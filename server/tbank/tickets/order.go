package tickets

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// orderCancelled is the code of a call about an order that has been called off.
const orderCancelled = "ORDER_CANCELLED"

// isCancelled is true of PARTIALLY_CANCELED too, in which only the service fee is left.
func isCancelled(status string) bool { return strings.HasSuffix(status, "CANCELED") }

// unknownOutcome returns the error of a write that may have been made, or nil for any other.
func unknownOutcome(err error) *server.Error {
	if e := server.AsError(err); e != nil && e.Fate == upstream.Unknown {
		return e
	}
	return nil
}

// describe gives a dialog's lines for an order, in the bank's words.
func describe(l locale.Language, id upstream.ID, order ticketapi.TicketsOrderResult) []consent.Line {
	var count string
	var places []string
	for i, t := range order.Tickets.Or(nil) {
		if count = strconv.Itoa(i + 1); bank.Text(t.Number) != "" {
			places = append(places, string(bank.Text(t.Row)+":"+bank.Text(t.Number)))
		}
	}
	return []consent.Line{
		consent.NewLine("Событие", "Event", order.Event.Or("")),
		consent.NewLine("Начало", "Starts", l.When(order.Starts.Or(""))),
		consent.NewLine("Билетов", "Tickets", count),
		consent.NewLine("Места (ряд:место)", "Seats (row:seat)", strings.Join(places, ", ")),
		consent.NewLine("Заказ", "Order", string(id)),
	}
}

// seller names who is paid for an order: its venue, or else the bank's own box office.
func seller(l locale.Language, order ticketapi.TicketsOrderResult) string {
	return cmp.Or(order.Venue.Or(""), l.Say(locale.Words{RU: "Афиша Т-Банка", EN: "T-Bank Afisha"}))
}

// feedRow finds an order among the paid ones.
func (t tools) feedRow(ctx context.Context, id upstream.ID) (row ticketapi.TicketsFeedResultListItem, found bool, err error) {
	feed, err := ticketapi.New(t.Upstream).TicketsFeed(ctx)
	i := slices.IndexFunc(feed.List, func(r ticketapi.TicketsFeedResultListItem) bool { return r.OrderID == id })
	if err != nil || i < 0 {
		return row, false, err
	}
	return feed.List[i], true, nil
}
