package payment

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/kalka-mcp/kalka/server"
)

// A Payment is what a tool brings to [Pay].
type Payment struct {
	Limits Limits
	// Quote reads the service and prepares the request. It is called twice, the
	// second time under the journal's lock, so it must not call [Journal.Settle].
	Quote func(context.Context) (Quote, error)
	// Unasked lets the payment go on where the client cannot show a question.
	// Otherwise such a client is refused before anything is read.
	Unasked bool
	// Commit, if not nil, runs once every check has passed, before the attempt is
	// written: to spend a token, say. If it fails, nothing is sent.
	Commit func() error
}

// Pay makes a payment at most once, from within a tool whose effect is money.
//
// If the returned attempt has no ID, nothing was sent, and the tool must return
// the error as it is: it may be the question to the person, after which the tool
// runs again. Otherwise the attempt is in the journal, and the error is that of
// sending it. If its outcome could not be written, it is returned all the same,
// and stays open in the journal.
func Pay(ctx context.Context, j *Journal, p Payment) (Attempt, error) {
	agreed, err := p.consent(ctx, j)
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
	if q.binding() != agreed {
		return Attempt{}, server.Errorf(QuoteChanged, "Nothing was sent: the payment changed after it was agreed to. Start again.")
	}
	if err := j.Admit(p.Limits, q.Amount, q.Key); err != nil {
		return Attempt{}, err
	}
	if p.Commit != nil {
		if err := p.Commit(); err != nil {
			return Attempt{}, err
		}
	}
	return j.send(ctx, q)
}

func (p Payment) quote(ctx context.Context) (Quote, error) {
	q, err := p.Quote(ctx)
	if err == nil && (q.Charge.send == nil || q.Key == "") {
		err = errors.New("a quote needs a charge and a key")
	}
	return q, err
}

// consent returns the binding of the quote that has been agreed to, or the question.
func (p Payment) consent(ctx context.Context, j *Journal) (binding, error) {
	if agreed, answers, ok := server.Answered[binding](ctx); ok {
		if answers[0].Action != server.Accepted {
			return binding{}, server.Errorf(NotConfirmed, "Nothing was sent: the person did not confirm the payment. Do not ask again unless they say so.")
		}
		return agreed, nil
	}
	if _, err := j.Ceiling(p.Limits); err != nil {
		return binding{}, err
	}
	if !p.Unasked && !server.CanAsk(ctx) {
		return binding{}, server.Errorf(server.CannotAsk, "Nothing was sent: the person must confirm a payment, and this client cannot show a question (MCP form elicitation).")
	}
	q, err := p.quote(ctx)
	if err != nil {
		return binding{}, err
	}
	if err := j.Admit(p.Limits, q.Amount, q.Key); err != nil {
		return binding{}, err
	}
	if server.CanAsk(ctx) {
		return binding{}, server.Ask(q.binding(), server.Question{Message: q.Consent})
	}
	return q.binding(), nil
}

// send is the point of no return. The caller holds the lock.
func (j *Journal) send(ctx context.Context, q Quote) (Attempt, error) {
	first := event{
		Attempt: strings.ToLower(rand.Text()[:10]), State: Sending,
		Operation: q.Charge.request.Operation, Amount: &q.Amount, Currency: q.Currency, Key: q.Key, Refs: q.Refs,
	}
	if err := j.record(&first); err != nil {
		return Attempt{}, journalFault(err)
	}
	outcome, err := q.Charge.send(ctx)
	last := event{Attempt: first.Attempt, State: outcome.State, By: ByAnswer, Refs: outcome.Refs}
	details := map[string]string{"attempt": first.Attempt, "state": string(last.State)}
	if j.record(&last) != nil {
		details["journal"] = "unwritten"
	}
	server.Note(ctx, "payment", details)
	return Attempt{}.after(first).after(last), err
}
