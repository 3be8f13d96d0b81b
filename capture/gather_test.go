package capture

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestAGathererJoinsOnlyTheStartOfAnAnswer(t *testing.T) {
	t.Parallel()
	written := make(chan string, 10)
	g := newGatherer(func(p []byte) error {
		written <- string(p)
		return nil
	}, new(bytes.Buffer))

	assert.NilError(t, g.send([]byte("head")))
	assert.Equal(t, <-written, "head", "a silent stream gets its head")
	assert.NilError(t, g.send([]byte("event")))
	assert.Equal(t, len(written), 1, "and then each piece at once")
	assert.NilError(t, g.stop())
	assert.Equal(t, <-written, "event")
}

func TestAGathererStopsAtItsSizeAndKeepsAFailure(t *testing.T) {
	t.Parallel()
	gone := errors.New("the client has left")
	var writes []string
	g := &gatherer{waiting: new(bytes.Buffer), write: func(p []byte) error {
		writes = append(writes, string(p))
		return gone
	}}
	body := strings.Repeat("a", gatherUpTo)

	assert.NilError(t, g.send([]byte("head")))
	assert.ErrorIs(t, g.send([]byte(body)), gone)
	assert.ErrorIs(t, g.send([]byte("more")), gone)
	assert.ErrorIs(t, g.flush(), gone)
	assert.DeepEqual(t, writes, []string{"head" + body})
}
