package payment

import (
	"context"
	"errors"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/internal/caller"
)

// A Payment is what a tool brings to [Pay].
type Payment struct {
	Limits Limits
	// Quote reads the service and prepares the request. It is called twice, the
	// second time under the journal's lock, so it must not call [Journal.Settle].
	Quote func(context.Context) (Quote, error)
	// Asker puts the quote's Request to the person.
	Asker consent.Asker
	// Unasked lets the payment go on where the client cannot show a question.
	// Otherwise such a client is refused before anything is read, unless the
	// Allowance may cover the payment.
	Unasked   bool
	Allowance Allowance
	// Force lets a payment go with nobody asked although one much like it was paid
	// in the last [Day]. It does not lift an open attempt.
	Force bool
	// Least, if not zero, is what the payment is known to cost before any quote.
	// A sum that cannot be paid is then refused before anything is read.
	Least decimal.Decimal
	// Memo is kept with the question to the person: see [Memo].
	Memo any
	// Commit, if not nil, runs once every check has passed, before the attempt is
	// written: to spend a token, say. If it fails, nothing is sent.
	Commit func() error
	// Records, if not nil, reads the service's records after it has refused the
	// charge. If it returns [Paid] or [Unknown], the attempt ends so. It runs under
	// the journal's lock, so that no retry can come between.
	Records func(context.Context, Attempt) Outcome
}

// An agreement is what has been, or is to be, agreed to, and on what ground.
type agreement struct {
	binding binding
	ground  ground
	memo    any
	// warned has the attempts that the question named as repeats, and the state that it showed for each.
	warned map[string]State
}

type ground int

const (
	asked    ground = iota
	small           // the allowance covers it
	noDialog        // the client cannot ask, and the tool does without
)

// Memo returns the [Payment.Memo] of the run that asked for consent, in the run
// that follows the answer.
func Memo[T any](ctx context.Context) (memo T, ok bool) {
	c, _, _ := server.Answered[agreement](ctx)
	memo, ok = c.memo.(T)
	return memo, ok
}

// Pay makes a payment at most once, from within a tool whose effect is money.
//
// If the returned attempt has no ID, nothing was sent, and the tool must return
// the error as it is: it may be the question to the person, after which the tool
// runs again. Otherwise the attempt is in the journal, and the error is that of
// sending it. If its outcome could not be written, it is returned all the same,
// and stays open in the journal.
func Pay(ctx context.Context, j *Journal, p Payment) (Attempt, error) {
	agreed, err := p.agree(ctx, j)
	if err != nil {
		return Attempt{}, err
	}
	unlock, err := j.lock(ctx)
	if err != nil {
		return Attempt{}, journalFault(err)
	}
	defer unlock()
	q, err := p.quote(ctx)
	if err != nil {
		return Attempt{}, err
	}
	if q.binding() != agreed.binding {
		return Attempt{}, server.Errorf(QuoteChanged, "Nothing was sent: the payment changed after it was agreed to. Start again.")
	}
	before, err := p.admit(j, q)
	if err != nil {
		return Attempt{}, err
	}
	if err := p.stands(ctx, j, agreed, q, before); err != nil {
		return Attempt{}, err
	}
	if err := caller.Check(ctx); err != nil {
		return Attempt{}, err
	}
	if p.Commit != nil {
		if err := p.Commit(); err != nil {
			return Attempt{}, err
		}
	}
	return p.send(ctx, j, q.despite(before), agreed.ground != asked)
}

// admit checks a quote against the limits and the journal, and returns the
// attempts that bear on it.
func (p Payment) admit(j *Journal, q Quote) ([]earlier, error) {
	if err := j.Admit(p.Limits, q.Amount, q.Key, q.Despite...); err != nil {
		return nil, err
	}
	before, err := j.earlier(p.Limits, q)
	for _, e := range before {
		if e.like == same && !slices.Contains(q.Despite, e.ID) {
			return nil, j.duplicate(e.Attempt)
		}
	}
	return before, err
}

// stands returns nil if an agreement covers the payment now that the lock is held.
// Otherwise it returns the question to the person, or why nothing can be paid.
func (p Payment) stands(ctx context.Context, j *Journal, agreed agreement, q Quote, before []earlier) error {
	if agreed.ground == asked {
		unwarned := func(e earlier) bool { return e.isRepeat() && agreed.warned[e.ID] != e.State }
		if slices.ContainsFunc(before, unwarned) { // it was made, or went further, while the question was open
			return p.ask(ctx, q, before)
		}
		return nil
	}
	if agreed.ground == small && !j.Allows(p.Allowance, q.Amount) { // another payment has used it up meanwhile
		return p.ask(ctx, q, before)
	}
	e, found := needingPerson(before, p.Force)
	switch {
	case !found:
		return nil
	case p.Asker.CanAsk(ctx):
		return p.ask(ctx, q, before)
	}
	return p.unaskedRepeat(j, e)
}

func (p Payment) quote(ctx context.Context) (Quote, error) {
	q, err := p.Quote(ctx)
	if err == nil && (q.Charge.send == nil || q.Key == "") {
		err = errors.New("a quote needs a charge and a key")
	}
	return q, err
}

// agree returns what has been agreed to, or the question.
func (p Payment) agree(ctx context.Context, j *Journal) (agreement, error) {
	if agreed, answers, ok := server.Answered[agreement](ctx); ok {
		if answers[0].Action != server.Accepted {
			return agreement{}, p.Asker.Refusal(answers[0])
		}
		return agreed, nil
	}
	if err := p.screen(ctx, j); err != nil {
		return agreement{}, err
	}
	q, err := p.quote(ctx)
	if err != nil {
		return agreement{}, err
	}
	before, err := p.admit(j, q)
	if err != nil {
		return agreement{}, err
	}
	switch {
	case len(q.Despite) > 0:
	case j.Allows(p.Allowance, q.Amount):
		return agreement{binding: q.binding(), ground: small}, nil
	case p.Unasked && !p.Asker.CanAsk(ctx):
		return agreement{binding: q.binding(), ground: noDialog}, nil
	}
	return agreement{}, p.ask(ctx, q, before)
}

// screen refuses what can be refused before the service is read.
func (p Payment) screen(ctx context.Context, j *Journal) error {
	_, err := j.Ceiling(p.Limits)
	if err == nil && !p.Least.IsZero() {
		err = j.Admit(p.Limits, p.Least, "")
	}
	if err == nil && !p.Unasked && !p.Asker.CanAsk(ctx) && !j.Allows(p.Allowance, p.Least) {
		return p.cannotAsk()
	}
	return err
}
