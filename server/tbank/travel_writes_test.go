package tbank_test

import (
	"testing"
	"time"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// travelDay gives each use of each write a day, and so a train or a flight, of its own.
func travelDay(year, n int) string {
	return time.Date(year, time.January, n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

var _ = addWrites(
	write{name: "train booking", tool: "train_book", args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string {
		return trainBooking(trainOn(c, travelDay(2031, n)), "3/1", `"me"`)
	}},
	write{name: "train payment", tool: "train_pay", pays: true, args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string {
		return trainPayment(bookedTrain(c, travelDay(2041, n)))
	}},
	write{name: "train refund", tool: "train_refund", args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string {
		return `{"order_id":"` + paidTrain(c, travelDay(2051, n)) + `","confirm":true}`
	}},
	write{name: "flight", tool: "flight_book", pays: true, args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string {
		return `{"offer_id":"` + flightOn(c, travelDay(2031, n), 1) + `","seats":"2A"}`
	}},
)
