package payment

import (
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// A State says what is known of an attempt.
type State string

// The states. The first four are open: money may have moved, or may yet.
const (
	Sending   State = "sending"   // written before the request leaves, and all that a killed process leaves behind
	Unknown   State = "unknown"   // it was sent, and nothing shows how it ended
	Pending   State = "pending"   // it waits for the person, as a payment link does
	Held      State = "held"      // it awaits a second factor, such as a code: see [Resume]
	Paid      State = "paid"      // the service's answer or records show it paid
	Failed    State = "failed"    // it never left, or was refused
	Cancelled State = "cancelled" // what it was for has been called off
)

// Open reports whether the attempt has yet to be settled. A state that this
// release does not know is open.
func (s State) Open() bool { return s != Paid && s != Failed && s != Cancelled }

// A Witness is who says that an attempt is in a state.
type Witness string

// The witnesses.
const (
	ByAnswer  Witness = "answer"  // the outcome of the request itself
	ByRecords Witness = "records" // a later read of the service
	ByPerson  Witness = "person"  // through kalka attempts
)

// An Attempt is one try at a payment. It holds no secret and nothing personal.
type Attempt struct {
	ID        string          `json:"id"`
	State     State           `json:"state"`
	By        Witness         `json:"by,omitzero"`
	Operation string          `json:"operation"`
	Amount    decimal.Decimal `json:"amount"`
	Currency  string          `json:"currency"`
	// Key is the same for two attempts at the same payment.
	Key string `json:"key"`
	// Account is a digest of the service's id for the account that paid. An attempt
	// without one counts for every login.
	Account string `json:"account,omitzero"`
	// Payees and Goods are the digests by which a payment like this one is recognised.
	Payees []string `json:"payees,omitempty"`
	Goods  []string `json:"goods,omitempty"`
	// Refs names what the service knows the payment by, such as an order's id.
	Refs map[string]string `json:"refs,omitempty"`
	// Error holds the codes of the error, if the last request ended in one.
	Error string `json:"error,omitzero"`
	// Unasked says that it went with no question to the person.
	Unasked bool      `json:"unasked,omitzero"`
	Started time.Time `json:"started"`
	// Sent is when a request last left for it. It is later than Started once a code has been sent for it.
	Sent    time.Time `json:"sent"`
	Updated time.Time `json:"updated"`
}

// The refs that this package reads.
const (
	RefCharged = "charged" // the total that the service says it took
	RefFee     = "fee"     // the part of the amount that is a fee
)

func (a Attempt) clone() Attempt {
	a.Refs, a.Payees, a.Goods = maps.Clone(a.Refs), slices.Clone(a.Payees), slices.Clone(a.Goods)
	return a
}

// isCorrectedBy reports whether a witness who gives a state changes the attempt.
func (a Attempt) isCorrectedBy(s State, by Witness) bool {
	switch {
	case s == a.State:
		return false
	case by == ByPerson, s == Paid:
		return true
	case a.By == ByPerson:
		return false
	case s.Open():
		return s == Unknown && a.State == Failed
	}
	return a.State.Open() || a.State == Paid
}

// cost is the amount, or what was charged if that is more.
func (a Attempt) cost() decimal.Decimal {
	if charged, err := decimal.NewFromString(a.Refs[RefCharged]); err == nil && isAmount(charged) {
		return decimal.Max(a.Amount, charged)
	}
	return a.Amount
}

// An Outcome is what has become of an attempt.
type Outcome struct {
	State State
	// Refs are added to the attempt's.
	Refs map[string]string
}

// after returns the attempt as an event leaves it. Only the first event of an
// attempt says what it is for.
func (a Attempt) after(e event) Attempt {
	if a.ID == "" {
		a = Attempt{
			ID: e.Attempt, Operation: e.Operation, Amount: *e.Amount, Currency: e.Currency, Key: e.Key,
			Account: e.Account, Payees: e.Payees, Goods: e.Goods, Unasked: e.Unasked, Started: e.Time, Sent: e.Time,
		}
	}
	if e.State == Sending {
		a.Sent = e.Time
	}
	a.State, a.By, a.Updated, a.Error = e.State, e.By, e.Time, e.Error
	if len(e.Refs) > 0 {
		refs := map[string]string{}
		maps.Copy(refs, a.Refs)
		maps.Copy(refs, e.Refs)
		a.Refs = refs
	}
	return a
}
