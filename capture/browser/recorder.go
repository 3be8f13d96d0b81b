package browser

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/target"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/har"
)

const (
	// smallBody is the declared length up to which an answer is read before its
	// page gets it. Any other flows to the page untouched, and is read afterwards.
	smallBody = 256 << 10
)

// A recorder makes exchanges of what DevTools says. The Fetch domain shows every
// request, but lacks the headers that the network adds and Set-Cookie, and can
// read a body only by holding it back. Those come from each target's Network domain.
type recorder struct {
	ctx     context.Context // ends when the capture does
	cancel  context.CancelFunc
	work    sync.WaitGroup
	emitter sync.Mutex // held while record runs
	record  func(*har.Exchange)

	mu      sync.Mutex
	flights map[fetch.RequestID]*flight
	hops    map[network.RequestID][]*flight // a redirect keeps the id
	watched map[target.ID]*signal
	turn    <-chan struct{} // closed when the last exchange in line is done, or late
}

// A flight is a request that was let through and is not yet recorded.
type flight struct {
	exchange *har.Exchange
	answer   chan paused

	// The Network domain fills these in, under the recorder's lock.
	session       *devtools.Session
	sentHeader    http.Header
	gotHeader     http.Header
	cached, whole bool
	headers       signal // gotHeader or cached is set
	ended         signal // the body is whole, or never will be
}

func newRecorder(record func(*har.Exchange)) *recorder {
	first := make(chan struct{})
	close(first)
	r := &recorder{
		record: record, turn: first,
		flights: map[fetch.RequestID]*flight{},
		hops:    map[network.RequestID][]*flight{},
		watched: map[target.ID]*signal{},
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// close records what is in flight as far as it got. Nothing is recorded afterwards.
func (r *recorder) close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.work.Wait()
}

// start runs f, unless the recorder is closed.
func (r *recorder) start(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() == nil {
		r.work.Go(f)
	}
}

// queue takes a place in line, and returns the function that records from it, or
// gives it up if passed nil. Exchanges are thus recorded in the order in which
// pages learned of them, except that nobody waits long behind a slow body.
func (r *recorder) queue() func(*har.Exchange) {
	mine, next := make(chan struct{}), make(chan struct{})
	r.mu.Lock()
	ahead := r.turn
	r.turn = next
	r.mu.Unlock()
	go func() {
		defer close(next)
		select {
		case <-mine:
		case <-time.After(patience):
		}
		<-ahead
	}()
	return func(e *har.Exchange) {
		defer close(mine)
		if e != nil {
			<-ahead
			r.emitter.Lock()
			defer r.emitter.Unlock()
			r.record(e)
		}
	}
}

func (r *recorder) held(e *har.Exchange) {
	emit := r.queue()
	r.start(func() { emit(e) })
}

// send lets a request go, and follows it. Once the recorder is closed it does neither.
func (r *recorder) send(p paused, e *har.Exchange) {
	r.start(func() {
		f := &flight{exchange: e, answer: make(chan paused, 1), headers: newSignal(), ended: newSignal()}
		defer r.track(p, f)()
		p.resume(r.ctx, true)
		r.follow(f)
	})
}

func (r *recorder) answered(p paused) {
	r.mu.Lock()
	f := r.flights[p.RequestID]
	delete(r.flights, p.RequestID)
	r.mu.Unlock()
	if f == nil {
		p.resume(r.ctx, false)
		return
	}
	f.answer <- p
}

func (r *recorder) follow(f *flight) {
	p, ok := r.awaitAnswer(f)
	emit := r.queue()
	if !ok || p.ResponseStatusCode == 0 {
		if ok {
			p.resume(r.ctx, false)
		}
		emit(r.finish(f, nil, nil))
		return
	}
	resp := &http.Response{StatusCode: int(p.ResponseStatusCode), Header: p.answerHeader()}
	body, seen := r.body(p, f, resp)
	if p.NetworkID != "" {
		r.await(&f.headers, patience)
	}
	e := r.finish(f, resp, body)
	if e != nil && !seen {
		e.Response.Body = har.Body{Kind: har.Unseen, MediaType: e.Response.Body.MediaType}
	}
	emit(e)
}

// awaitAnswer waits for the answer's headers, or for the news that none will come.
func (r *recorder) awaitAnswer(f *flight) (p paused, ok bool) {
	select {
	case p = <-f.answer:
		return p, true
	case <-r.ctx.Done():
	case <-f.ended.c:
		// A beacon outlives its page, and may yet be answered.
		select {
		case p = <-f.answer:
			return p, true
		case <-time.After(patience):
		case <-r.ctx.Done():
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, waiting := range r.flights {
		if waiting == f {
			delete(r.flights, id)
			return p, false
		}
	}
	return <-f.answer, true // it is being handed over
}

// body resumes an answered request and returns its body, if that can be seen.
func (r *recorder) body(p paused, f *flight, resp *http.Response) (body []byte, seen bool) {
	length, err := strconv.ParseInt(resp.Header.Get("Content-Length"), 10, 64)
	declared := err == nil
	if declared && resp.Header.Get("Content-Encoding") == "" {
		resp.ContentLength = length // which shows up a body that was cut short
	}
	switch status := resp.StatusCode; {
	case declared && length == 0, status == http.StatusNoContent, status == http.StatusNotModified, f.exchange.Method == http.MethodHead:
		p.resume(r.ctx, false)
		return nil, true
	case p.isRedirect(), p.isPreflight(), declared && length > har.MaxBodySize:
		p.resume(r.ctx, false)
		return nil, false // the browser drops the first two unread
	case declared && length <= smallBody && !isEventStream(resp.Header):
		got, err := devtools.Call(r.ctx, p.session, fetch.GetResponseBody, fetch.GetResponseBodyParams{RequestID: p.RequestID})
		p.resume(r.ctx, false)
		return got.Body, err == nil
	}
	p.resume(r.ctx, false)
	if p.NetworkID == "" {
		return nil, false
	}
	return r.flowedBody(p.NetworkID, f, resp.Header)
}

// flowedBody gets the browser's copy of a body that went to its page.
func (r *recorder) flowedBody(id network.RequestID, f *flight, header http.Header) (body []byte, seen bool) {
	for wait := patience / 4; ; wait = min(2*wait, time.Minute) {
		ended := r.await(&f.ended, wait) || r.ctx.Err() != nil
		r.mu.Lock()
		session, whole := f.session, f.whole
		r.mu.Unlock()
		if session != nil && (whole || !isEventStream(header)) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 2*patience)
			got, err := devtools.Call(ctx, *session, network.GetResponseBody, network.GetResponseBodyParams{RequestID: id})
			cancel()
			// A body that its page never reads never ends, but whole JSON proves itself.
			if err == nil && (whole || har.DecodeBody(header, got.Body).Kind == har.JSON) {
				return got.Body, true
			}
		}
		if ended {
			return nil, false
		}
	}
}

func isEventStream(header http.Header) bool {
	return har.DecodeBody(header, nil).MediaType == "text/event-stream"
}

// await reports whether s was raised within d, and before the recorder closed.
func (r *recorder) await(s *signal, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s.c:
		return true
	case <-timer.C:
	case <-r.ctx.Done():
	}
	return false
}

// finish completes the exchange. It returns nil for one that the cache answered,
// which a proxy would not have seen either.
func (r *recorder) finish(f *flight, resp *http.Response, body []byte) *har.Exchange {
	r.mu.Lock()
	sent, got, cached := f.sentHeader, f.gotHeader, f.cached
	r.mu.Unlock()
	if cached && got == nil {
		return nil
	}
	e := f.exchange
	if sent != nil {
		e.Request.Header = har.NewExchange(&http.Request{Header: sent}, nil, nil, nil, e.Time).Request.Header
	}
	if resp != nil {
		// After a 304 the page got more than the network sent, so the two are merged.
		for name, values := range got {
			resp.Header[name] = values
		}
		answer := har.NewExchange(&http.Request{Method: e.Method}, nil, resp, body, e.Time)
		e.Status, e.Response = answer.Status, answer.Response
	}
	return e
}
