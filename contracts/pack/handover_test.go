package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestReadingOnTwoCoresGivesTheSameBytes(t *testing.T) {
	var shop bytes.Buffer
	assert.NilError(t, hartest.Write(&shop, hartest.Options{Bytes: 6 * batchSize, Seed: 1}))
	var mixed []hartest.Entry
	for i, size := range []int{1, batchSize / 3, batchSize + 1, 1, batchSize - 1000, 2 * batchSize, 1} {
		body := fmt.Sprintf(`{"text":"%s","%c":1}`, strings.Repeat("a", size), 'a'+i)
		mixed = append(mixed, hartest.Entry{Method: "POST", URL: "https://shop.example/notes", Body: `[true]`, Answer: body})
	}
	for name, file := range map[string][]byte{"many batches": shop.Bytes(), "huge bodies": hartest.HAR(mixed...)} {
		t.Run(name, func(t *testing.T) {
			p, err := OpenOrNew(t.TempDir(), HomeAt(t.TempDir()))
			assert.NilError(t, err)
			together, inTurn := p.NewTraffic(TrafficOptions{}), p.NewTraffic(TrafficOptions{})
			assert.NilError(t, together.Read(t.Context(), bytes.NewReader(file)))
			for r := har.NewReader(bytes.NewReader(file)); ; {
				e, err := r.Next()
				if errors.Is(err, io.EOF) {
					break
				}
				assert.NilError(t, err)
				assert.NilError(t, inTurn.Add(e))
			}
			got, err := store.Encode(together.Fixtures())
			assert.NilError(t, err)
			want, err := store.Encode(inTurn.Fixtures())
			assert.NilError(t, err)
			assert.Equal(t, string(got), string(want))
			assert.DeepEqual(t, together.snapshot().summary, inTurn.snapshot().summary)
		})
	}
}

func TestHandoverStopsSoonAfterAFailure(t *testing.T) {
	failure, taken, put := errors.New("too many fields"), 0, 0
	h := startHandover(func(*har.Exchange) error {
		if taken++; taken == 3 {
			return failure
		}
		return nil
	})
	for ; put < 100; put++ {
		if h.put(&har.Exchange{URL: &url.URL{}, Response: har.Message{Body: har.Body{Data: make([]byte, batchSize/2)}}}) != nil {
			break
		}
	}
	assert.ErrorIs(t, h.finish(), failure)
	assert.Equal(t, taken, 3)
	assert.Assert(t, put <= 3+2*batches, "%d were put", put)
}

func TestLiveTrafficIsWholeWheneverItIsRead(t *testing.T) {
	t.Parallel()
	var shop bytes.Buffer
	assert.NilError(t, hartest.Write(&shop, hartest.Options{Bytes: 4 * backlogSize, Seed: 1}))
	huge := hartest.Entry{URL: "https://shop.example/notes", Answer: `["` + strings.Repeat("a", backlogSize) + `"]`}
	p, err := OpenOrNew(t.TempDir(), HomeAt(t.TempDir()))
	assert.NilError(t, err)
	live, atOnce := p.NewTraffic(TrafficOptions{Live: true}), p.NewTraffic(TrafficOptions{})
	for _, file := range [][]byte{shop.Bytes(), hartest.HAR(huge, hartest.Entry{URL: huge.URL, Answer: `[1]`})} {
		for r := har.NewReader(bytes.NewReader(file)); ; {
			e, err := r.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			assert.NilError(t, err)
			assert.NilError(t, live.Add(e))
			assert.NilError(t, atOnce.Add(e))
			clear(e.Response.Body.Data)
		}
		got, err := store.Encode(live.Fixtures())
		assert.NilError(t, err)
		want, err := store.Encode(atOnce.Fixtures())
		assert.NilError(t, err)
		assert.Equal(t, string(got), string(want))
	}
}
