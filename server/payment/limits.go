package payment

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server"
)

// The codes of the errors with which a payment is stopped before it is sent.
const (
	Disabled     = "PAYMENTS_DISABLED" // the person has not switched money on, with a ceiling
	OverLimit    = "OVER_LIMIT"
	BadAmount    = "INVALID_AMOUNT"
	Duplicate    = "DUPLICATE_PAYMENT" // an earlier attempt is open or paid
	NotConfirmed = "NOT_CONFIRMED"     // the person did not agree
	QuoteChanged = "QUOTE_CHANGED"
	JournalFault = "JOURNAL_FAULT"
)

// Limits names the settings by which a person allows payments. They are read
// afresh at each check.
type Limits struct {
	Enabled  string // a bool
	MaxTotal string // a decimal: the most that one payment may be
}

// Ceiling returns the most that one payment may be, or the error of a pack in
// which money is switched off or has no ceiling.
func (j *Journal) Ceiling(l Limits) (decimal.Decimal, error) {
	config, err := j.pack.Config()
	if err != nil {
		return decimal.Zero, server.Errorf(Disabled, "Nothing can be paid while the settings cannot be read: %v", err)
	}
	var next []string
	if !config.Bool(l.Enabled) {
		next = append(next, j.pack.Command("config", l.Enabled, "true"))
	}
	ceiling, err := decimal.NewFromString(config.String(l.MaxTotal))
	if err != nil {
		next = append(next, j.pack.Command("config", l.MaxTotal, "AMOUNT"))
	}
	if next != nil {
		return decimal.Zero, server.Errorf(Disabled, "Paying is off until the person sets %s and %s. No tool can.", l.Enabled, l.MaxTotal).Then(next...)
	}
	return ceiling, nil
}

// Admit returns why a payment of this amount and key would be refused as things
// stand, or nil. [Pay] asks again under the lock.
func (j *Journal) Admit(l Limits, amount decimal.Decimal, key string) error {
	ceiling, err := j.Ceiling(l)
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
	for _, a := range slices.Backward(attempts) {
		switch {
		case a.Key != key:
		case a.State == Paid:
			return server.Errorf(Duplicate, "This has been paid already, by attempt %s.", a.ID)
		case a.State.Open():
			return server.Errorf(Duplicate, "Attempt %s at this payment is %s, so money may have moved or may yet. "+
				"No other is made until the service's records, or the person, settle it.", a.ID, a.State).Then(j.pack.Command("attempts"))
		}
	}
	if sum := amount.StringFixed(2); amount.GreaterThan(ceiling) {
		return server.Errorf(OverLimit, "%s is above %s, which is %s.", sum, l.MaxTotal, ceiling.StringFixed(2)).
			Then(j.pack.Command("config", l.MaxTotal, sum))
	}
	return nil
}

// journalFault keeps the error's text whole: it holds a file's path and no value.
func journalFault(err error) error {
	return server.Errorf(JournalFault, "Nothing was sent: %s.", err.Error())
}
