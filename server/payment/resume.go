package payment

import (
	"context"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/caller"
)

// Resumable returns an attempt that [Resume] would take as things stand, or why it would not.
func (j *Journal) Resumable(l Limits, id string) (Attempt, error) {
	a, err := j.Attempt(id)
	if err != nil {
		return Attempt{}, err
	}
	if a.State != Held {
		e := server.Errorf(NotHeld, "Nothing was sent: attempt %s is %s, and only one that awaits a code can be confirmed.", a.ID, a.State)
		if a.State.Open() {
			e = e.Then(j.WaysOut(a)...)
		}
		return Attempt{}, e
	}
	c, err := j.ceilings(l)
	if err != nil {
		return Attempt{}, err
	}
	if err := j.within(l, c, a.Amount, id); err != nil {
		return Attempt{}, err
	}
	return a, nil
}

// Resume sends the request that finishes a waiting payment, such as its second
// factor. The consent was given when the attempt was made. The limits are checked
// again, since the money moves only now. prepare runs under the journal's lock.
//
// It returns as [Pay] does. If the request is refused, the attempt still waits;
// if its answer is lost, the attempt is unknown.
func Resume(ctx context.Context, j *Journal, l Limits, id string, prepare func(context.Context, Attempt) (Charge, error)) (Attempt, error) {
	unlock, err := j.lock(ctx)
	if err != nil {
		return Attempt{}, journalFault(err)
	}
	defer unlock()
	a, err := j.Resumable(l, id)
	if err != nil {
		return Attempt{}, err
	}
	charge, err := prepare(ctx, a)
	if err != nil {
		return Attempt{}, err
	}
	if err := caller.Check(ctx); err != nil {
		return Attempt{}, err
	}
	sending := event{Attempt: id, State: Sending}
	if err := j.record(&sending); err != nil {
		return Attempt{}, journalFault(err)
	}
	outcome, err := charge.send(ctx)
	if outcome.State == Failed {
		outcome.State = Held
	}
	return j.conclude(ctx, a.after(sending), outcome, err)
}
