package pay

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// Key returns the key of a payment from its kind and what makes two of that kind
// the same, such as a recipient and a sum, or an order's id. Leave the debit
// account out: a retry from another account is still a retry.
func Key(kind string, parts ...string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%s %x", kind, digest[:8])
}

// CheckRepeat refuses a repeat as soon as its key is known, which spares the
// person a picker. [Run] would refuse it in any case.
func (d *Desk) CheckRepeat(key string) error {
	_, err := d.repeated(Quote{Key: key})
	return err
}

// repeated returns the attempts that a quote repeats, the newest first. Without force, any is an error.
func (d *Desk) repeated(q Quote) ([]payment.Attempt, error) {
	earlier, err := d.Journal.Repeats(Limits, payment.Quote{Key: q.Key, Same: q.Same, Once: q.Once})
	if len(earlier) > 0 && !d.force {
		return nil, d.duplicate(earlier)
	}
	return earlier, err
}

// duplicate words the refusal of a repeat. An attempt that awaits a code comes first, since it can be finished.
func (d *Desk) duplicate(earlier []payment.Attempt) error {
	a := earlier[max(0, slices.IndexFunc(earlier, func(a payment.Attempt) bool { return a.State == payment.Held }))]
	e := server.Errorf(payment.Duplicate, "Nothing was sent: attempt %s, of %s, is the same payment, and is %s.", a.ID, bank.Time(a.Started), a.State)
	e.Details = ReceiptOf(a)
	if a.State == payment.Held {
		e = e.Then("Finish it with confirm_payment.", IfNoCode(d.Journal, a))
	} else if a.State.Open() {
		e = e.Then("Money may have moved. Call payment_status, and tell the user.", WayOut(d.Journal, a))
	}
	return e.Then("Only if the user wants to pay a second time, call again with force=true.")
}
