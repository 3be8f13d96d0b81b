package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/server/internal/page"
)

// maxPages is how many may be open at once.
const maxPages = 8

// pages are the questions that a session has put in the person's browser. Each is
// kept by its call, so that the same call can pick it up after a client has given up.
type pages struct {
	mu   sync.Mutex
	open []*openPage
}

type openPage struct {
	*page.Page
	question *page.Question
	call     [sha256.Size]byte
	earlier  int // rounds before this one
	expires  time.Time
}

// find returns the page that a call has left open, or nil.
func (ps *pages) find(call [sha256.Size]byte) *openPage {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.findLocked(call)
}

func (ps *pages) findLocked(call [sha256.Size]byte) *openPage {
	ps.open = slices.DeleteFunc(ps.open, func(o *openPage) bool { return !o.Live() }) // each closes itself
	for _, o := range ps.open {
		if o.call == call {
			return o
		}
	}
	return nil
}

// show opens a page for a call, unless the same call has just done so.
func (ps *pages) show(call [sha256.Size]byte, q *page.Question, earlier int) (*openPage, *Error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if twin := ps.findLocked(call); twin != nil {
		return twin, nil
	}
	if len(ps.open) >= maxPages {
		return nil, Errorf(CannotAsk, "Nothing was sent: %d confirmation pages are open already. "+
			"Repeat those calls, with the same arguments, to get their answers, or wait ten minutes.", maxPages)
	}
	shown, err := page.Open(q.Sheet, q.Browser, questionLife)
	if err != nil {
		return nil, noBrowser(q, err)
	}
	o := &openPage{Page: shown, question: q, call: call, earlier: earlier, expires: wallClock().Add(questionLife)}
	ps.open = append(ps.open, o)
	return o, nil
}

func (ps *pages) close() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, o := range ps.open {
		o.Close()
	}
	ps.open = nil
}

func noBrowser(q *page.Question, err error) *Error {
	return Errorf(CannotAsk, "Nothing was sent: the person must confirm on a page, and %v.", err).Then(q.Remedy...)
}

// askOnPage opens a page, and waits for its answer.
func (ss *session) askOnPage(ctx context.Context, j *job, a *asking) (*reply, *Error) {
	shown, refusal := ss.pages.show(j.call, a.page, a.earlier)
	if refusal != nil {
		return nil, refusal
	}
	return ss.await(ctx, j, shown)
}

// errUnattended ends the wait on a page when no request waits, so that the page can tell the person.
var errUnattended = errors.New("no request waits")

// await waits for the answer on a page, whenever a request waits for the job.
func (ss *session) await(ctx context.Context, j *job, o *openPage) (*reply, *Error) {
	for {
		if late := ss.resume(ctx, j, onPage, o.expires); late != nil {
			return nil, late
		}
		given, err := ss.watchPage(ctx, j, o)
		if !errors.Is(err, errUnattended) {
			return o.reply(given, err)
		}
	}
}

// watchPage waits on a page for as long as one request does.
func (ss *session) watchPage(ctx context.Context, j *job, o *openPage) (page.Answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ss.listening, func() { cancel(nil) })()
	defer context.AfterFunc(j.caller(), func() { cancel(errUnattended) })()
	message := o.question.Sheet.Waiting()
	j.progress.nextStage(message)
	j.progress.report(ctx, 1, 0, message)
	if err := o.Reopen(); err != nil {
		return page.Answer{}, err
	}
	return o.Wait(ctx)
}

// reply turns the end of a wait into what the tool is told, or into why it does not run.
func (o *openPage) reply(given page.Answer, err error) (*reply, *Error) {
	answer := Answer{Action: Declined}
	switch {
	case errors.Is(err, page.ErrExpired):
		answer = Answer{Action: Dismissed}
	case errors.Is(err, page.ErrNoBrowser):
		return nil, noBrowser(o.question, err)
	case errors.Is(err, page.ErrTakenOver):
		return nil, Errorf(Cancelled, "This call sent nothing: the same call was made again, and that one gets the person's answer.")
	case err != nil:
		return nil, Errorf(Cancelled, "Nothing was sent: the call was cancelled while the confirmation page was open. The same call again picks up the answer.")
	case given.Agreed:
		answer = Answer{Action: Accepted, Values: map[string]string{page.CodeField: given.Code}}
	}
	return &reply{value: o.question.Value, answers: []Answer{answer}, rounds: o.earlier + 1, expires: o.expires}, nil
}
