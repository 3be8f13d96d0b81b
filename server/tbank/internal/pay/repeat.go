package pay

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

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
	earlier, err := d.Journal.BlockingFunc(Limits, func(a payment.Attempt) bool { return a.Key == q.Key || q.Repeats != nil && q.Repeats(a) })
	if len(earlier) > 0 && !d.force {
		return nil, duplicate(earlier)
	}
	return earlier, err
}

// duplicate words the refusal of a repeat. It speaks of a held attempt first, since that one can be finished.
func duplicate(earlier []payment.Attempt) error {
	a := earlier[max(0, slices.IndexFunc(earlier, func(a payment.Attempt) bool { return a.State == payment.Held }))]
	e := server.Errorf(payment.Duplicate, "Nothing was sent: attempt %s, of %s, is the same payment, and is %s.", a.ID, bank.Time(a.Started), a.State)
	e.Details = ReceiptOf(a)
	if a.State == payment.Held {
		e = e.Then("Finish it with confirm_payment.")
	} else if a.State.Open() {
		e = e.Then("Money may have moved. Call payment_status, and tell the user.")
	}
	return e.Then("Only if the user wants to pay a second time, call again with force=true.")
}

// refDespiteHeld lists the attempts that were held when a forced one repeated them.
const refDespiteHeld = "despite_held"

func heldAmong(attempts []payment.Attempt) string {
	var ids []string
	for _, a := range attempts {
		if a.State == payment.Held {
			ids = append(ids, a.ID)
		}
	}
	return strings.Join(ids, " ")
}

// Overtaking returns the attempts at a held payment that have moved money since it
// was agreed to, or may have. Releasing it would then pay a second time.
func Overtaking(j *payment.Journal, held payment.Attempt) ([]payment.Attempt, error) {
	despite := func(a, other payment.Attempt) bool {
		return slices.Contains(strings.Fields(a.Refs[refDespiteHeld]), other.ID)
	}
	return j.BlockingFunc(payment.Limits{}, func(a payment.Attempt) bool { // however long ago it was paid
		return a.State != payment.Held && (despite(a, held) || despite(held, a))
	})
}
