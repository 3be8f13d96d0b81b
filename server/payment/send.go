package payment

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
)

// send is the point of no return. The caller holds the lock.
func (p Payment) send(ctx context.Context, j *Journal, q Quote, unasked bool) (Attempt, error) {
	first := event{
		Attempt: strings.ToLower(rand.Text()[:10]), State: Sending, Unasked: unasked,
		Operation: q.Charge.request.Operation, Amount: &q.Amount, Currency: q.Currency, Key: q.Key, Refs: q.Refs,
		Account: j.account(), Payees: q.Payees, Goods: q.Goods,
	}
	if err := j.record(&first); err != nil {
		return Attempt{}, journalFault(err)
	}
	a := Attempt{}.after(first)
	if q.Setup != nil {
		return j.setUpAndSend(ctx, a, q)
	}
	outcome, err := q.Charge.send(ctx)
	if outcome.State == Failed && server.AsError(err).Fate == upstream.Refused {
		outcome = p.afterRefusal(ctx, a)
	}
	return j.conclude(ctx, a, outcome, err)
}

// afterRefusal returns how a refused attempt has ended, by the service's records.
func (p Payment) afterRefusal(ctx context.Context, a Attempt) Outcome {
	if p.Records != nil {
		a.State = Failed
		// A caller that has given up must not leave a charge written down as failed.
		shown := p.Records(context.WithoutCancel(ctx), a)
		if shown.State == Paid || shown.State == Unknown {
			return shown
		}
	}
	return Outcome{State: Failed}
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
