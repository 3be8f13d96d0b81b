package tickets

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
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
func describe(id upstream.ID, order ticketapi.TicketsOrderResult) []pay.Line {
	var count string
	var places []string
	for i, t := range order.Tickets.Or(nil) {
		if count = strconv.Itoa(i + 1); bank.Scalar(t.Number) != "" {
			places = append(places, string(bank.Scalar(t.Row)+":"+bank.Scalar(t.Number)))
		}
	}
	return []pay.Line{
		pay.NewLine("Заказ", "Order", string(id)),
		pay.NewLine("Событие", "Event", order.Event.Or("")),
		pay.NewLine("Где", "Venue", order.Venue.Or("")),
		pay.NewLine("Начало", "Starts", order.Starts.Or("")),
		pay.NewLine("Билетов", "Tickets", count),
		pay.NewLine("Места (ряд:место)", "Seats (row:seat)", strings.Join(places, ", ")),
	}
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
