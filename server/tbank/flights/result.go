package flights

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

const working = "Working"

// noteEarlier reads the result before paying. It names no payment, so an earlier
// booking's could otherwise pass for this one's.
func (p *purchase) noteEarlier(ctx context.Context) (err error) {
	p.earlier, err = flightapi.New(p.Upstream).FlightPayResult(ctx)
	switch e := server.AsError(err); {
	case e == nil && p.earlier.Status == working:
		return server.Errorf(payment.Duplicate, "Nothing was sent: the bank is still working on another flight payment. The user should look at it in the app.")
	case e != nil && e.Code == string(upstream.ServiceError) && e.Outcome == fixtures.Error && (e.Status == http.StatusBadRequest || e.Status == http.StatusOK):
		return nil // nothing is in flight, or the last payment failed
	}
	return err
}

// verify waits for a result that is no earlier payment's.
func (p *purchase) verify(ctx context.Context, attempt payment.Attempt) payment.Outcome {
	outcome := payment.Outcome{State: payment.Unknown}
	attempts, err := payment.JournalOf(p.Pack).Attempts()
	if err != nil {
		return outcome
	}
	// However the polling ends, only what it has seen counts.
	_, _ = travel.Poll{What: "Waiting for the booking", Every: 5 * time.Second, UpTo: 3 * time.Minute}.Run(ctx, p.Session, func() (bool, error) {
		r, err := bank.Do(ctx, p.Session, bank.Bearer, flightapi.New(p.Upstream).FlightPayResult)
		order := string(r.OrderID.Or(""))
		known := order != "" && slices.ContainsFunc(attempts, func(a payment.Attempt) bool { return a.ID != attempt.ID && a.Refs[pay.RefOrder] == order })
		if err != nil || r.Status == working || r == p.earlier || known {
			return false, err
		}
		if number := bank.Text(r.BookingNumber); r.Status == "Ok" && number != "" {
			p.out.BookingNumber, outcome.State = number, payment.Paid
			if order != "" {
				outcome.Refs = map[string]string{pay.RefOrder: order}
			}
		}
		return true, nil
	})
	return outcome
}
