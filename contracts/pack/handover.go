package pack

import (
	"cmp"

	"github.com/kalka-mcp/kalka/har"
)

const (
	batchSize = 256 << 10 // bytes of traffic at which a batch is handed over
	batches   = 3         // one being filled, one being taken, and one between
)

// A handover passes exchanges from the goroutine that reads them to another that
// takes them, so that each has a core. They are taken in order, and no more than
// a few batches are ever on their way.
type handover struct {
	filling    *batch
	full, free chan *batch
	away       int // batches that have not come back
	err        error
}

// A batch is exchanges with copies of their bodies, which the reader will overwrite.
type batch struct {
	exchanges []*har.Exchange
	bodies    []byte
	size      int
	err       error // the first that take returned, for this batch or an earlier one
}

// startHandover calls take for each exchange that is put, until it fails. The
// caller must call finish.
func startHandover(take func(*har.Exchange) error) *handover {
	h := &handover{filling: &batch{}, full: make(chan *batch, batches), free: make(chan *batch, batches)}
	go func() {
		var err error
		for b := range h.full {
			b.empty(func(e *har.Exchange) {
				if err == nil {
					err = take(e)
				}
			})
			b.err = err
			h.free <- b
		}
	}()
	return h
}

// put hands e over, after which its bodies' memory may be used again. Its error
// is that of an earlier exchange.
func (h *handover) put(e *har.Exchange) error {
	b, size := h.filling, sizeOfExchange(e)
	b.exchanges, b.size = append(b.exchanges, e), b.size+size
	if size > batchSize { // waiting costs less than a copy of a huge body
		h.flush()
		return h.err
	}
	b.keep(&e.Request.Body, 2*batchSize)
	b.keep(&e.Response.Body, 2*batchSize)
	if b.size >= batchSize {
		h.send()
	}
	return h.err
}

func sizeOfExchange(e *har.Exchange) int {
	return len(e.URL.Path) + len(e.URL.RawQuery) + sizeOf(e.Request) + sizeOf(e.Response)
}

// sizeOf is roughly the memory that a message holds.
func sizeOf(m har.Message) int {
	const overhead = 64 // of a message, a header or a field
	size := overhead + len(m.Body.Data)
	for _, f := range m.Body.Fields {
		size += overhead + len(f.Name) + len(f.Value)
	}
	for name, values := range m.Header {
		for _, value := range values {
			size += overhead + len(name) + len(value)
		}
	}
	return size
}

// keep moves a body into the batch, whose bodies never come to more than room bytes.
func (b *batch) keep(body *har.Body, room int) {
	if b.bodies == nil {
		b.bodies = make([]byte, 0, room)
	}
	if start := len(b.bodies); len(body.Data) > 0 {
		b.bodies = append(b.bodies, body.Data...)
		body.Data = b.bodies[start:len(b.bodies):len(b.bodies)]
	}
}

// empty gives each exchange to take, and readies the batch to be filled again.
func (b *batch) empty(take func(*har.Exchange)) {
	exchanges := b.exchanges
	b.exchanges, b.bodies, b.size = exchanges[:0], b.bodies[:0], 0
	for _, e := range exchanges {
		take(e)
	}
	clear(exchanges)
}

// send hands over the batch being filled, and starts another.
func (h *handover) send() {
	h.full <- h.filling
	if h.away++; h.away < batches {
		h.filling = &batch{}
	} else {
		h.receive()
	}
}

func (h *handover) receive() {
	h.filling = <-h.free
	h.away, h.err = h.away-1, cmp.Or(h.err, h.filling.err)
}

// flush waits until all that was put has been taken.
func (h *handover) flush() {
	for h.send(); h.away > 0; {
		h.receive()
	}
}

// finish is flush for the last time. It returns the error of take, if any.
func (h *handover) finish() error {
	h.flush()
	close(h.full)
	return h.err
}
