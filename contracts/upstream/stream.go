package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// streamPause is how long an event stream may be silent before its events are
// taken to be all that there is for now.
const streamPause = time.Second

// answerBody returns the body of an answer. That of an event stream, which may
// never end, ends after its last whole event once it pauses or the time is up.
// stop must end the request.
func answerBody(resp *http.Response, stop context.CancelFunc) io.Reader {
	if resp.StatusCode != http.StatusOK || !strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream") {
		return resp.Body
	}
	return &eventReader{body: resp.Body, stop: stop}
}

// An eventReader yields the whole events of a stream.
type eventReader struct {
	body    io.Reader
	stop    context.CancelFunc
	pause   *time.Timer // running once an event has come
	pending []byte      // read, and not yet yielded
	whole   int         // how much of pending ends with an event
	err     error
}

// maxEvent bounds what is kept back while an event is incomplete.
const maxEvent = 1 << 20

func (r *eventReader) Read(p []byte) (int, error) {
	for r.whole == 0 && r.err == nil {
		r.fill(p)
	}
	if r.whole == 0 {
		return 0, r.err
	}
	n := copy(p, r.pending[:r.whole])
	r.pending, r.whole = r.pending[n:], r.whole-n
	return n, nil
}

func (r *eventReader) fill(scratch []byte) {
	n, err := r.body.Read(scratch)
	r.pending = append(r.pending, scratch[:n]...)
	for _, end := range []string{"\n\n", "\r\n\r\n"} {
		if i := bytes.LastIndex(r.pending, []byte(end)); i >= 0 {
			r.whole = max(r.whole, i+len(end))
		}
	}
	if len(r.pending) > maxEvent || errors.Is(err, io.EOF) {
		r.whole = len(r.pending)
	}
	if bytes.Contains(r.pending[:r.whole], []byte("data:")) { // a comment only keeps the line open
		if r.pause == nil {
			r.pause = time.AfterFunc(streamPause, r.stop)
		}
		r.pause.Reset(streamPause)
	}
	paused := errors.Is(err, context.Canceled) && r.pause != nil
	if r.err = err; paused || errors.Is(err, context.DeadlineExceeded) {
		r.err = io.EOF
	}
}
