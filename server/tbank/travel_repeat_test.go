package tbank_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// ageJournal moves every attempt to years ago.
func ageJournal(t *testing.T, r *banktest.Rig) {
	t.Helper()
	path := payment.JournalOf(r.Pack).Path()
	lines, err := os.ReadFile(path)
	assert.NilError(t, err)
	assert.NilError(t, os.WriteFile(path, regexp.MustCompile(`"time":"\d{4}`).ReplaceAll(lines, []byte(`"time":"2020`)), 0o600))
}

func TestPurchaseIsNotPaidAgainNextDay(t *testing.T) {
	r, c := startTravel(t)
	r.Answer("/api/order", 200, `{"status":"Ok","payload":{"orderInfo":{"status":"CREATED"},"cartInfo":{"amount":495}}}`) // it names no payment
	booked := c.OK("cinema_book", filmSeat(c, 1))
	pay := func(id, more string) string {
		return fmt.Sprintf(`{"order_id":%q,"amount":495,"nfs_payment_token":%q%s}`, id, booked.Get("nfs_payment_token"), more)
	}
	id := booked.Get("order_id")
	c.OK("ticket_pay", pay(id, ""))
	c.Fails("ticket_pay", pay("0"+id, ""), "DUPLICATE_PAYMENT")
	flight := `{"offer_id":"` + flightOn(c, "2031-05-01", 1) + `"}`
	c.OK("flight_book", flight)

	ageJournal(t, r)
	c.Fails("flight_book", flight, "DUPLICATE_PAYMENT")
	has(t, c.Fails("ticket_pay", pay(id, ""), "DUPLICATE_PAYMENT"), "error.details.status", "paid")
	assert.Equal(t, len(r.Charges()), 2)
	c.OK("ticket_pay", pay(id, `,"force":true`))
	assert.Check(t, is.Regexp(`^.*\nREPEAT: 495.00 RUB, .*, paid`, c.Forms()[2].Message))
}

func TestPurchaseErrorWithAnUnlistedCodeBlocksARepeat(t *testing.T) {
	r, c := startTravel(t)
	booked := c.OK("cinema_book", filmSeat(c, 1))
	for _, p := range []struct{ tool, path, args string }{
		{"ticket_pay", "/pg-api/v1/payment-gate/payments", fmt.Sprintf(`{"order_id":%q,"amount":495,"nfs_payment_token":%q}`, booked.Get("order_id"), booked.Get("nfs_payment_token"))},
		{"flight_book", travelPay, `{"offer_id":"` + flightOn(c, "2031-05-01", 1) + `"}`},
	} {
		r.Answer(p.path, 200, `{"status":"Error","payload":{"code":"INSUFFICIENT_FUNDS"}}`)
		c.Fails(p.tool, p.args, "OUTCOME_UNKNOWN")
		c.Fails(p.tool, p.args, "DUPLICATE_PAYMENT")
		assert.Equal(t, len(travelSent(r, p.path)), 1)
	}
}
