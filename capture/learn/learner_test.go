package learn

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

func newLearner(t testing.TB) *Learner {
	p, err := pack.OpenFS("shop", os.DirFS("testdata/shop"), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	return New(p, nil)
}

func exchange(method, host, path string, kind har.Kind, answer []byte) *har.Exchange {
	return &har.Exchange{
		Method: method, URL: &url.URL{Scheme: "https", Host: host, Path: path},
		Status: 200, Response: har.Message{Body: har.Body{Kind: kind, Data: answer}},
	}
}

func TestAddKeepsACopyOfCallsAlone(t *testing.T) {
	l, answer := newLearner(t), []byte(`{"a":1}`)
	l.Add(exchange("GET", "shop.example", "/cart", har.JSON, answer))
	l.Add(exchange("GET", "evilshop.example", "/cart", har.JSON, answer))
	l.Add(exchange("GET", "shop.example", "/app.js", har.Text, answer))
	l.Add(exchange("OPTIONS", "shop.example", "/cart", har.Empty, nil))
	l.Add(exchange("GET", "shop.example", "/huge", har.JSON, make([]byte, maxBody+1)))
	clear(answer)
	kept := l.traffic()
	assert.Equal(t, len(kept), 2)
	assert.Equal(t, string(kept[0].Response.Body.Data), `{"a":1}`)
	assert.Equal(t, kept[1].Response.Body.Kind, har.Unseen)
}

func TestAFloodDoesNotPushOutAPayment(t *testing.T) {
	l, pay := newLearner(t), exchange("POST", "shop.example", "/pay", har.Empty, nil)
	pay.Withheld = true
	l.Add(pay)
	big := append(bytes.Repeat([]byte(" "), 1<<20), '0')
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			for i := range 30 {
				l.Step(i)
				l.Add(exchange("GET", "shop.example", fmt.Sprint("/feed", strings.Repeat("/more", worker*30+i)), har.JSON, big))
				l.Add(exchange("GET", "shop.example", "/poll", har.JSON, []byte("0")))
			}
		})
	}
	wg.Wait()
	size, polls := 0, 0
	for _, s := range l.traffic() {
		if size += s.size; s.URL.Path == "/poll" {
			polls++
		}
	}
	assert.Assert(t, size == l.size && size <= maxKept && size > maxKept/2)
	assert.Equal(t, polls, maxPerForm)
	assert.Assert(t, l.traffic()[0].Withheld)
}

type cancelOnWrite struct{ cancel func() }

func (c cancelOnWrite) Write(p []byte) (int, error) {
	c.cancel()
	return len(p), nil
}

func TestCancellingEndsAQuestion(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer func() { assert.NilError(t, keyboard.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	result, err := newLearner(t).Learn(ctx, Terminal(bufio.NewReader(silent), cancelOnWrite{cancel}))
	assert.NilError(t, err)
	assert.Equal(t, len(result.Left), 7)
}

func TestEndOfInputStops(t *testing.T) {
	result, err := newLearner(t).Learn(t.Context(), Terminal(bufio.NewReader(strings.NewReader("what\na")), io.Discard))
	assert.NilError(t, err)
	assert.Equal(t, len(result.Edits), 1)
	assert.Assert(t, result.Edits[0].After.Active().Absent)
}

func FuzzAnswers(f *testing.F) {
	f.Add(`{"pay": {"route": "POST a.example:1/v1/{cart_id}/p*?x=1#T", "request": {"path.2": "{cart_id}", "body.a(json).b": "omit"}, "result": {"link": "$"}}}`)
	f.Add(`{"cart_get": {"route": "/", "result": {"lines[].quantity": "absent"}, "unused": ["cart_id"]}}`)
	l := newLearner(f)
	l.Add(exchange("POST", "shop.example", "/v1/4332173/pay/", har.JSON, []byte("{}")))
	forms := (&session{pack: l.pack, traffic: l.traffic()}).findForms()
	f.Fuzz(func(t *testing.T, text string) {
		operations, err := parseAnswers([]byte(text))
		assert.Equal(t, err == nil, operations != nil)
		_ = l.Check(&script{operations: operations}) // it may fail, and must not panic
		for _, a := range operations {
			if a.pattern != nil && a.pattern.matches(forms[0]) {
				assert.Assert(t, len(a.pattern.arguments(forms[0].leaves)) <= len(a.pattern.segments))
			}
		}
	})
}
