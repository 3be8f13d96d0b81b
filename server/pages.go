package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"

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
	o := &openPage{Page: shown, question: q, call: call, earlier: earlier}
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

// await waits for the answer on a page while the client does, and reports progress meanwhile.
func (ss *session) await(ctx context.Context, o *openPage, progress *meter) (*reply, *Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(ss.listening, cancel)()
	message := o.question.Sheet.Waiting()
	progress.report(ctx, 1, 0, message)
	defer progress.keepAlive(ctx, 1, message)()

	if err := o.Reopen(); err != nil {
		return nil, noBrowser(o.question, err)
	}
	given, err := o.Wait(ctx)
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
	return &reply{value: o.question.Value, answers: []Answer{answer}, rounds: o.earlier + 1}, nil
}
