package payment

import (
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server"
)

// The codes of the errors with which a payment is stopped before it is sent.
const (
	Disabled      = "PAYMENTS_DISABLED" // the person has not switched money on, with a ceiling
	OverLimit     = "OVER_LIMIT"
	BadAmount     = "INVALID_AMOUNT"
	Duplicate     = "DUPLICATE_PAYMENT" // an earlier attempt is open or paid
	NotConfirmed  = "NOT_CONFIRMED"     // the person did not agree
	QuoteChanged  = "QUOTE_CHANGED"
	JournalFault  = "JOURNAL_FAULT"
	NoSuchAttempt = "NO_SUCH_ATTEMPT"
	NotHeld       = "NOT_HELD" // the attempt is not one that [Resume] can finish
)

// Day is the period of the daily limits. It is always the last 24 hours, so that
// midnight does not double them.
const Day = 24 * time.Hour

// Limits names the settings by which a person allows payments. They are read
// afresh at each check.
type Limits struct {
	Enabled  string // a bool
	MaxTotal string // a decimal: the most that one payment may be
	MaxDaily string // a decimal, or "" for no such setting: the most that a [Day] may cost
	// PaidBlocksFor is how long a paid attempt blocks the same payment. Zero is for ever.
	PaidBlocksFor time.Duration
}

// ceilings are the values of the settings. daily is not valid if there is no such setting.
type ceilings struct {
	total decimal.Decimal
	daily decimal.NullDecimal
}

// Ceiling returns the most that one payment may be, or the error of a pack in
// which money is switched off or lacks a ceiling.
func (j *Journal) Ceiling(l Limits) (decimal.Decimal, error) {
	c, err := j.ceilings(l)
	return c.total, err
}

func (j *Journal) ceilings(l Limits) (ceilings, error) {
	config, err := j.pack.Config()
	if err != nil {
		return ceilings{}, server.Errorf(Disabled, "Nothing can be paid while the settings cannot be read: %v", err)
	}
	var names, next []string
	if !config.Bool(l.Enabled) {
		next = append(next, j.pack.Command("config", l.Enabled, "true"))
	}
	read := func(key string) decimal.Decimal {
		d, err := decimal.NewFromString(config.String(key))
		if names = append(names, key); err != nil {
			next = append(next, j.pack.Command("config", key, "AMOUNT"))
		}
		return d
	}
	c := ceilings{total: read(l.MaxTotal)}
	if l.MaxDaily != "" {
		c.daily = decimal.NewNullDecimal(read(l.MaxDaily))
	}
	if next != nil {
		return ceilings{}, server.Errorf(Disabled, "Paying is off until the person sets %s and %s. No tool can.", l.Enabled, strings.Join(names, " and ")).Then(next...)
	}
	return c, nil
}

// Admit returns why a payment of this amount and key would be refused as things
// stand, or nil. The attempts in despite do not block it. [Pay] asks again under the lock.
func (j *Journal) Admit(l Limits, amount decimal.Decimal, key string, despite ...string) error {
	c, err := j.ceilings(l)
	if err != nil {
		return err
	}
	if !isAmount(amount) {
		return server.Errorf(BadAmount, "A sum to pay must be above zero, with at most two decimal places.")
	}
	attempts, err := j.Attempts()
	if err != nil {
		return journalFault(err)
	}
	for _, a := range l.blocking(attempts, withKey(key)) {
		switch {
		case slices.Contains(despite, a.ID):
		case a.State == Paid:
			return server.Errorf(Duplicate, "This has been paid already, by attempt %s.", a.ID)
		default:
			return server.Errorf(Duplicate, "Attempt %s at this payment is %s, so money may have moved or may yet. "+
				"No other is made until the service's records, or the person, settle it.", a.ID, a.State).Then(j.pack.Command("attempts"))
		}
	}
	return j.within(l, c, amount, attempts)
}

// within holds a sum to the ceilings, beside the other attempts.
func (j *Journal) within(l Limits, c ceilings, amount decimal.Decimal, others []Attempt) error {
	sum := amount.StringFixed(2)
	if amount.GreaterThan(c.total) {
		return server.Errorf(OverLimit, "%s is above %s, which is %s.", sum, l.MaxTotal, c.total.StringFixed(2)).
			Then(j.pack.Command("config", l.MaxTotal, sum))
	}
	if spent := Spent(others); c.daily.Valid && spent.Add(amount).GreaterThan(c.daily.Decimal) {
		return server.Errorf(OverLimit, "%s, with the %s paid, held or unknown in the last 24 hours, is above %s, which is %s.",
			sum, spent.StringFixed(2), l.MaxDaily, c.daily.Decimal.StringFixed(2)).
			Then(j.pack.Command("config", l.MaxDaily, spent.Add(amount).StringFixed(2)))
	}
	return nil
}

// Blocking returns the attempts that stand in the way of a payment with this key, the newest first.
func (j *Journal) Blocking(l Limits, key string) ([]Attempt, error) {
	return j.BlockingFunc(l, withKey(key))
}

func withKey(key string) func(Attempt) bool { return func(a Attempt) bool { return a.Key == key } }

// BlockingFunc is [Journal.Blocking] with another test of which attempts are at the same payment.
func (j *Journal) BlockingFunc(l Limits, same func(Attempt) bool) ([]Attempt, error) {
	attempts, err := j.Attempts()
	if err != nil {
		return nil, journalFault(err)
	}
	return l.blocking(attempts, same), nil
}

func (l Limits) blocking(attempts []Attempt, same func(Attempt) bool) (found []Attempt) {
	for _, a := range slices.Backward(attempts) {
		if same(a) && (a.State.Open() || a.State == Paid && (l.PaidBlocksFor == 0 || time.Since(a.Updated) < l.PaidBlocksFor)) {
			found = append(found, a)
		}
	}
	return found
}

// Spent adds up those of the attempts that were sent in the last [Day], and are paid or open.
// One for which the service took more than was agreed counts as what it took.
func Spent(attempts []Attempt) (sum decimal.Decimal) {
	for _, a := range attempts {
		if (a.State == Paid || a.State.Open()) && time.Since(a.Sent) < Day {
			sum = sum.Add(a.cost())
		}
	}
	return sum
}

// An Allowance lets small payments go unasked. The zero value lets none.
type Allowance struct {
	Below decimal.Decimal // each must be less than this
	Daily decimal.Decimal // and those of a [Day] together no more than this
}

// Allows reports whether what is left of an allowance covers a sum.
func (j *Journal) Allows(a Allowance, amount decimal.Decimal) bool {
	if !a.Below.IsPositive() || !amount.LessThan(a.Below) {
		return false
	}
	attempts, err := j.Attempts()
	unasked := slices.DeleteFunc(attempts, func(a Attempt) bool { return !a.Unasked })
	return err == nil && Spent(unasked).Add(amount).LessThanOrEqual(a.Daily)
}

// journalFault keeps the error's text whole: it holds a file's path and no value.
func journalFault(err error) error {
	return server.Errorf(JournalFault, "Nothing was sent: %s.", err.Error())
}
