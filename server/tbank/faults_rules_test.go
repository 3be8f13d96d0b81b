package tbank_test

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
)

// This file has the rules that the fault run holds every charge and attempt to.

// A charge is money that a stand-in has taken.
type charge struct {
	// payee is how a question must name whoever got it.
	payee string
	total decimal.Decimal
}

func (f *faultRun) ledgerTotal() (sum decimal.Decimal) {
	for _, c := range f.ledger() {
		sum = sum.Add(c.total)
	}
	return sum
}

// sending returns the attempt whose request is on its way.
func (f *faultRun) sending(attempts []payment.Attempt) payment.Attempt {
	if len(attempts) == 0 {
		f.check(false, "money was sent with no attempt in the journal")
		return payment.Attempt{}
	}
	a := slices.MaxFunc(attempts, func(a, b payment.Attempt) int { return a.Sent.Compare(b.Sent) })
	f.check(a.State == payment.Sending, "money was sent before its attempt was written")
	return a
}

// checkCharge is called, with the lock held, as a charge is made. attempts is the
// journal as it was when the request arrived.
func (f *faultRun) checkCharge(c charge, attempts []payment.Attempt) {
	a := f.sending(attempts)
	_, twice := f.charged[a.ID]
	f.check(!twice, "one attempt made two charges")
	f.check(a.Amount.Equal(c.total), "the journal has another sum than was charged")
	f.check(c.total.LessThanOrEqual(f.maxTotal), "the ceiling of one payment was passed")
	if a.Unasked {
		f.checkUnasked(c, attempts)
	} else {
		f.checkConsent(c)
	}
	if len(f.paidBy) > 0 {
		f.figures.add("second charges, after a warning")
	}
	f.figures.add("charges")
	f.charged[a.ID], f.costs[f.way.name] = c, c.total
	f.paidBy = append(f.paidBy, a.ID)
}

// checkConsent uses up the question that the charge answers to. Its first line must
// have the sum and the payee and, for a second charge, its next must warn of the first.
func (f *faultRun) checkConsent(c charge) {
	asks := func(question string) bool {
		first, _, _ := strings.Cut(question, "\n")
		return strings.Contains(first, " "+locale.Russian.Roubles(c.total)) && strings.Contains(first, c.payee)
	}
	warns := func(question string) bool {
		_, rest, _ := strings.Cut(question, "\n")
		names := func(id string) bool { return strings.Contains(rest, id) }
		return strings.HasPrefix(rest, "ПОВТОР") && slices.ContainsFunc(f.paidBy, names)
	}
	i := slices.IndexFunc(f.accepted, asks)
	f.check(i >= 0, "a charge without consent: "+c.total.String()+" to "+c.payee)
	if i >= 0 && len(f.paidBy) > 0 {
		i = slices.IndexFunc(f.accepted, func(question string) bool { return asks(question) && warns(question) })
		f.check(i >= 0, "a second charge without a warning that was accepted")
	}
	if i >= 0 {
		f.accepted = slices.Delete(f.accepted, i, i+1)
	}
}

// checkUnasked compares a charge that had no question with what the person has allowed.
func (f *faultRun) checkUnasked(c charge, attempts []payment.Attempt) {
	f.figures.add("charges with no question")
	f.unasked = f.unasked.Add(c.total)
	if !f.way.forcesUnasked {
		f.check(c.total.LessThan(smallBelow) && f.unasked.LessThanOrEqual(smallDaily), "the allowance was passed")
	}
	// Where nobody can be asked, the warning is a refusal, and force accepts it.
	f.check(len(f.paidBy) == 0 || f.way.forcesUnasked && f.forced, "a second charge with no warning at all")
	open := slices.DeleteFunc(slices.Clone(attempts), func(a payment.Attempt) bool { return !a.State.Open() })
	f.check(len(open) == 1, "a payment went unasked while another attempt was open")
}

func (f *faultRun) checkEndings() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.attempts() {
		_, charged := f.charged[a.ID]
		f.check(a.State.Open() || charged == (a.State == payment.Paid), "attempt "+a.ID+" is wrongly closed as "+string(a.State))
	}
}
