package payment

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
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
	// Least, if not zero, is what the payment is known to cost before any quote.
	// A sum that cannot be paid is then refused before anything is read.
	Least decimal.Decimal
	// Memo is kept with the question to the person: see [Memo].
	Memo any
	// Commit, if not nil, runs once every check has passed, before the attempt is
	// written: to spend a token, say. If it fails, nothing is sent.
	Commit func() error
}

// An agreement is what has been, or is to be, agreed to, and on what ground.
type agreement struct {
	binding binding
	ground  ground
	memo    any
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
	if err := j.Admit(p.Limits, q.Amount, q.Key, q.Despite...); err != nil {
		return Attempt{}, err
	}
	if agreed.ground == small && !j.Allows(p.Allowance, q.Amount) { // another payment has used it up meanwhile
		return Attempt{}, p.ask(ctx, q)
	}
	if p.Commit != nil {
		if err := p.Commit(); err != nil {
			return Attempt{}, err
		}
	}
	return j.send(ctx, q, agreed.ground != asked)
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
			return agreement{}, server.Errorf(NotConfirmed, "Nothing was sent: the person did not confirm the payment. Do not ask again unless they say so.")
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
	if err := j.Admit(p.Limits, q.Amount, q.Key, q.Despite...); err != nil {
		return agreement{}, err
	}
	switch {
	case len(q.Despite) > 0:
	case j.Allows(p.Allowance, q.Amount):
		return agreement{binding: q.binding(), ground: small}, nil
	case p.Unasked && !p.Asker.CanAsk(ctx):
		return agreement{binding: q.binding(), ground: noDialog}, nil
	}
	return agreement{}, p.ask(ctx, q)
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

// send is the point of no return. The caller holds the lock.
func (j *Journal) send(ctx context.Context, q Quote, unasked bool) (Attempt, error) {
	first := event{
		Attempt: strings.ToLower(rand.Text()[:10]), State: Sending, Unasked: unasked,
		Operation: q.Charge.request.Operation, Amount: &q.Amount, Currency: q.Currency, Key: q.Key, Refs: q.Refs,
	}
	if err := j.record(&first); err != nil {
		return Attempt{}, journalFault(err)
	}
	a := Attempt{}.after(first)
	if q.Setup != nil {
		return j.setUpAndSend(ctx, a, q)
	}
	outcome, err := q.Charge.send(ctx)
	return j.conclude(ctx, a, outcome, err)
}

func (j *Journal) setUpAndSend(ctx context.Context, a Attempt, q Quote) (Attempt, error) {
	agreed := q.binding()
	charge, refs, err := q.Setup(ctx)
	if len(refs) == 0 && hadNoEffect(err) {
		return j.conclude(ctx, a, Outcome{State: Failed}, err)
	}
	if q.Charge = charge; err == nil && (charge.send == nil || q.binding() != agreed) {
		err = server.Errorf(QuoteChanged, "The charge was not sent: it is not the one that was agreed to.")
	}
	placed := event{Attempt: a.ID, State: Sending, Refs: refs}
	if err == nil {
		err = j.record(&placed)
	}
	if err != nil {
		return j.conclude(ctx, a, Outcome{Unknown, refs}, err)
	}
	outcome, err := charge.send(ctx)
	if outcome.State == Failed {
		outcome.State = Unknown // what was set up still stands
	}
	return j.conclude(ctx, a.after(placed), outcome, err)
}

// conclude records how a request ended, and passes its error on. The caller holds the lock.
func (j *Journal) conclude(ctx context.Context, a Attempt, o Outcome, err error) (Attempt, error) {
	last := event{Attempt: a.ID, State: o.State, By: ByAnswer, Refs: o.Refs, Error: shortError(err)}
	details := map[string]string{"attempt": a.ID, "state": string(last.State)}
	if j.record(&last) != nil {
		details["journal"] = "unwritten"
	}
	server.Note(ctx, "payment", details)
	return a.after(last), err
}

var plainCode = lazyregexp.New(`^(?:[A-Za-z_./-]{1,60}|[0-9]{1,4})$`)

// shortError keeps an error's codes and none of its words, which may be personal.
func shortError(err error) string {
	e := server.AsError(err)
	switch {
	case e == nil || e.Code == string(upstream.NamedOutcome):
		return ""
	case plainCode.MatchString(e.ServiceCode):
		return e.Code + " " + e.ServiceCode
	}
	return e.Code
}
