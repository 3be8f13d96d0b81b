package flights

import (
	"context"
	"time"

	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

const working = "Working"

// verify waits for the booking. The bank finds the payment by its web session alone.
func (p *purchase) verify(ctx context.Context, _ payment.Attempt) payment.Outcome {
	outcome := payment.Outcome{State: payment.Unknown}
	// However the polling ends, only what it has seen counts.
	_, _ = travel.Poll{What: "Waiting for the booking", Every: 5 * time.Second, UpTo: 3 * time.Minute}.Run(ctx, p.Session, func() (bool, error) {
		r, err := flightapi.New(p.Upstream).FlightPayResult(ctx, flightapi.FlightPayResultArgs{WebSession: p.session, Agent: p.webview.Agent})
		if err != nil || r.Status == working {
			return false, err
		}
		if number := bank.Text(r.BookingNumber); r.Status == "Ok" && number != "" {
			p.out.BookingNumber, outcome.State = number, payment.Paid
			if order, ok := r.OrderID.Get(); ok {
				outcome.Refs = map[string]string{pay.RefOrder: string(order)}
			}
		}
		return true, nil
	})
	return outcome
}
