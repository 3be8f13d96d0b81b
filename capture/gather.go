package capture

import (
	"bytes"
	"sync"
	"time"
)

// The start of an answer waits for the rest until it is this old or this large.
const (
	gatherFor  = 2 * time.Millisecond
	gatherUpTo = 32 << 10
)

// A gatherer joins the first pieces of an answer, since one more write to the
// client costs about as much as recording the answer. Once it has stopped, it
// passes each piece on at once. If a send fails, it has stopped.
type gatherer struct {
	write func([]byte) error
	timer *time.Timer

	mu      sync.Mutex
	waiting *bytes.Buffer // nil once it has stopped
	err     error         // of the first write that failed
}

// newGatherer uses buf until it stops.
func newGatherer(write func([]byte) error, buf *bytes.Buffer) *gatherer {
	buf.Reset()
	g := &gatherer{write: write, waiting: buf}
	g.timer = time.AfterFunc(gatherFor, func() { _ = g.flush() }) // the next send returns the error
	return g
}

func (g *gatherer) send(piece []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting == nil {
		return g.writeOut(piece)
	}
	g.waiting.Write(piece)
	if g.waiting.Len() < gatherUpTo {
		return nil
	}
	return g.writeWaiting()
}

// stop sends what is waiting, and returns the first error of any write.
func (g *gatherer) stop() error {
	g.timer.Stop()
	return g.flush()
}

func (g *gatherer) flush() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.writeWaiting()
}

func (g *gatherer) writeWaiting() error {
	if g.waiting == nil {
		return g.err
	}
	start := g.waiting.Bytes()
	g.waiting = nil
	return g.writeOut(start)
}

func (g *gatherer) writeOut(p []byte) error {
	if g.err == nil && len(p) > 0 {
		g.err = g.write(p)
	}
	return g.err
}
