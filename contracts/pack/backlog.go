package pack

import (
	"cmp"
	"slices"

	"github.com/kalka-mcp/kalka/har"
)

// backlogSize is the bytes of live traffic at which it is recorded. Between two
// exchanges the network pushes the recorder out of the processor's caches, so a
// few dozen in a row cost far less than each alone.
const backlogSize = 256 << 10

// addLater puts a copy of e in the backlog. Its error may be that of an earlier
// exchange. t.mu is held.
func (t *Traffic) addLater(e *har.Exchange) error {
	b, size := t.backlog, sizeOfExchange(e)
	if b.size+size > backlogSize {
		t.catchUp()
	}
	earlier := b.err
	b.err = nil
	if size > backlogSize {
		return cmp.Or(earlier, t.record(e))
	}
	copied := *e
	copied.URL = new(*e.URL)
	for _, m := range []*har.Message{&copied.Request, &copied.Response} {
		m.Header, m.Body.Fields = m.Header.Clone(), slices.Clone(m.Body.Fields)
		b.keep(&m.Body, backlogSize)
	}
	b.exchanges, b.size = append(b.exchanges, &copied), b.size+size
	return earlier
}

// catchUp records the backlog, if there is one. t.mu is held.
func (t *Traffic) catchUp() {
	if b := t.backlog; b != nil {
		b.empty(func(e *har.Exchange) { b.err = cmp.Or(b.err, t.record(e)) })
	}
}
