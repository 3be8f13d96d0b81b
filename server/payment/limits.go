package payment

import (
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
)

// The codes of the errors with which a payment is stopped before it is sent.
const (
	Disabled      = "PAYMENTS_DISABLED" // the person has not switched money on, with a ceiling
	OverLimit     = "OVER_LIMIT"
	BadAmount     = "INVALID_AMOUNT"
	Duplicate     = "DUPLICATE_PAYMENT"  // an earlier attempt is open or paid
	NotConfirmed  = consent.NotConfirmed // the person did not agree
	QuoteChanged  = consent.Changed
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
	// DailyTimes, if not zero, lets MaxDaily be unset: it is then so many times MaxTotal.
	DailyTimes int64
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
	if err := j.pack.Home().CheckSingle(); err != nil {
		return ceilings{}, server.Errorf(JournalFault, "Nothing was sent: %s", err.Error())
	}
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
	switch {
	case l.MaxDaily == "":
	case l.DailyTimes > 0 && config.String(l.MaxDaily) == "":
		c.daily = decimal.NewNullDecimal(c.total.Mul(decimal.NewFromInt(l.DailyTimes)))
	default:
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
	repeats, err := j.Blocking(l, key)
	if err != nil {
		return err
	}
	for _, a := range repeats {
		if !slices.Contains(despite, a.ID) {
			return j.duplicate(a)
		}
	}
	return j.within(l, c, amount, "")
}

// within checks a sum against the ceilings, beside the attempts of the whole home
// but for the one with this id.
func (j *Journal) within(l Limits, c ceilings, amount decimal.Decimal, id string) error {
	others, err := j.read(recent())
	if err != nil {
		return journalFault(err)
	}
	others = slices.DeleteFunc(others, func(a Attempt) bool { return a.ID == id })
	sum := amount.StringFixed(2)
	if amount.GreaterThan(c.total) {
		return server.Errorf(OverLimit, "%s is above %s, which is %s.", sum, l.MaxTotal, c.total.StringFixed(2)).
			Then(j.pack.Command("config", l.MaxTotal, sum))
	}
	if spent := Spent(others); c.daily.Valid && spent.Add(amount).GreaterThan(c.daily.Decimal) {
		return server.Errorf(OverLimit, "%s, with the %s paid or still open in the last 24 hours, is above %s, which is %s.",
			sum, spent.StringFixed(2), l.MaxDaily, c.daily.Decimal.StringFixed(2)).
			Then(j.pack.Command("config", l.MaxDaily, spent.Add(amount).StringFixed(2)))
	}
	return nil
}

// Blocking returns the attempts that stand in the way of a payment with this key, the newest first.
func (j *Journal) Blocking(l Limits, key string) ([]Attempt, error) {
	if key == "" {
		return nil, nil
	}
	wanted := containing(key)
	if l.PaidBlocksFor > 0 {
		wanted = openOrSince(time.Now().Add(-l.PaidBlocksFor))
	}
	return j.blocking(wanted, func(a Attempt) bool { return a.Key == key })
}

// BlockingFunc is [Journal.Blocking] with another test of which attempts are at the same payment.
func (j *Journal) BlockingFunc(l Limits, same func(Attempt) bool) ([]Attempt, error) {
	wanted := all
	if l.PaidBlocksFor > 0 {
		wanted = openOrSince(time.Now().Add(-l.PaidBlocksFor))
	}
	return j.blocking(wanted, same)
}

// blocking returns the open and paid attempts that both tests pick, the newest first.
func (j *Journal) blocking(wanted filter, same func(Attempt) bool) (found []Attempt, err error) {
	attempts, err := j.own(wanted)
	if err != nil {
		return nil, journalFault(err)
	}
	for _, a := range slices.Backward(attempts) {
		if (a.State.Open() || a.State == Paid) && same(a) {
			found = append(found, a)
		}
	}
	return found, nil
}

// SpentToday returns what counts towards the daily ceiling: [Spent] of the whole home.
func (j *Journal) SpentToday() (decimal.Decimal, error) {
	attempts, err := j.read(recent())
	return Spent(attempts), err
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
	attempts, err := j.read(recent())
	unasked := slices.DeleteFunc(attempts, func(a Attempt) bool { return !a.Unasked })
	return err == nil && Spent(unasked).Add(amount).LessThanOrEqual(a.Daily)
}

// journalFault keeps the error's text whole: it holds a file's path and no value.
func journalFault(err error) error {
	return server.Errorf(JournalFault, "Nothing was sent: %s.", err.Error())
}
