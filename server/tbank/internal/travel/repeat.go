package travel

import (
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// OrderKey returns one text for the spellings of an order's id that the bank may
// take as the same, so that another spelling is not another order.
func OrderKey(id upstream.ID) string {
	return Unpadded(strings.ToLower(strings.ReplaceAll(string(id), "-", "")))
}

// PaidBefore guards a purchase that is not made twice, as a transfer may be, once
// the journal's own day has passed. It refuses the repeat or, if that is forced,
// returns a line for the dialog. Otherwise the line is empty.
func PaidBefore(d *pay.Desk, key string, force bool) (consent.Line, error) {
	ever, err := d.Journal.Blocking(payment.Limits{}, key)
	i := slices.IndexFunc(ever, func(a payment.Attempt) bool { return a.State == payment.Paid })
	if err != nil || i < 0 {
		return consent.Line{}, err
	}
	if recent, err := d.Journal.Blocking(pay.Limits, key); err != nil || len(recent) > 0 {
		return consent.Line{}, err // the journal speaks for itself
	}
	if force {
		return consent.NewLine("УЖЕ ОПЛАЧЕНО", "ALREADY PAID", d.Time(ever[i].Started.In(bank.Moscow))), nil
	}
	e := server.Errorf(payment.Duplicate, "Nothing was sent: attempt %s, of %s, has paid for this.", ever[i].ID, bank.Time(ever[i].Started))
	e.Details = pay.ReceiptOf(ever[i])
	return consent.Line{}, e.Then("Only if the user wants to pay a second time, call again with force=true.")
}
