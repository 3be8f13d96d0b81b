package tbank_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// The contracts of the toolset orders share routes with tickets_order and tickets_feed,
// but these tools do not call them. A cancellation goes on without the feed.
var (
	besidePay    = []string{"orders_details"}
	besideCancel = []string{"orders_details", "orders_list", "tickets_feed", "trip_feed"}
)

var _ = addWrites(
	write{name: "ticket booking", tool: "cinema_book", args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string { return filmSeat(c, n) }},
	write{name: "ticket", tool: "ticket_pay", pays: true, optional: besidePay, args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, _ int) string {
		booked := bookAdmission(c, "exhibition", standin.Exhibition)
		return fmt.Sprintf(`{"order_id":%q,"amount":%q,"nfs_payment_token":%q}`, booked.Get("order_id"), booked.Get("total.amount"), booked.Get("nfs_payment_token"))
	}},
	write{name: "film cancellation", tool: "ticket_cancel", optional: besideCancel, args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string {
		return fmt.Sprintf(`{"order_id":%q}`, c.OK("cinema_book", filmSeat(c, n)).Get("order_id"))
	}},
	write{name: "concert cancellation", tool: "ticket_cancel", optional: besideCancel, args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, _ int) string {
		return fmt.Sprintf(`{"order_id":%q,"kind":"concert"}`, bookAdmission(c, "concert", standin.Concert).Get("order_id"))
	}},
)

// filmSeat returns the arguments that book the nth of 432 seats: the free third row of 36 showings.
func filmSeat(c *servertest.Client, n int) string {
	date := time.Now().In(bank.Moscow).AddDate(0, 0, 1+n/36%12).Format(time.DateOnly)
	found := c.OK("cinema_schedule", fmt.Sprintf(`{"event_id":%q,"object_id":%q,"date":%q}`, standin.Film, standin.Cinema, date))
	return fmt.Sprintf(`{"event_id":%q,"object_id":%q,"slot_id":%q,"seats":"3:%d"}`, standin.Film, standin.Cinema, found.Get(fmt.Sprintf("showings.0.slots.%d.slot_id", n/12%3)), 1+n%12)
}

// bookAdmission books one ticket of free seating, which never runs out.
func bookAdmission(c *servertest.Client, kind, event string) *servertest.Result {
	found := c.OK("concert_schedule", fmt.Sprintf(`{"kind":%q,"event_id":%q}`, kind, event))
	at := fmt.Sprintf(`"kind":%q,"event_id":%q,"object_id":%q,"slot_id":%q`, kind, event, found.Get("showings.0.object_id"), found.Get("showings.0.slots.0.slot_id"))
	return c.OK("cinema_book", fmt.Sprintf(`{%s,"seats":%q}`, at, c.OK("cinema_seats", "{"+at+"}").Get("options.0.seat")))
}
