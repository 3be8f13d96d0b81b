//go:build unix

package consent

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("DISPLAY", "made-up:0") // so that no test looks for the developer's own
	os.Exit(m.Run())
}

// A shop has one write with a cost, and a browser that notes the addresses it is sent to.
type shop struct {
	t           *testing.T
	asker       Asker
	terms, sent atomic.Int32
}

func newShop(t *testing.T) *shop {
	browser := filepath.Join(t.TempDir(), "browser")
	assert.NilError(t, os.WriteFile(browser, []byte("#!/bin/sh\ncat \"$1\" >> \"$0.log\"\n"), 0o700))
	return &shop{t: t, asker: Asker{Language: locale.English, onPage: true, browser: browser, chooseBrowser: "kalka config shop browser.path PATH"}}
}

func (s *shop) connect(o servertest.Options) *servertest.Client {
	type args struct {
		N int `json:"n,omitzero"`
	}
	tool := server.NewTool(server.Spec{Name: "cancel", Effect: contracts.Write}, func(ctx context.Context, _ args) (int32, error) {
		if err := s.asker.Obtain(ctx, aBill(), strings.Repeat("x", int(s.terms.Load()))); err != nil {
			return 0, err
		}
		return s.sent.Add(1), nil
	})
	return servertest.Connect(s.t, server.Service{Tools: []server.Tool{tool}}, o)
}

func waitFor(t *testing.T, holds func() bool) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if holds() {
			return poll.Success()
		}
		return poll.Continue("not yet")
	}, poll.WithTimeout(time.Minute), poll.WithDelay(5*time.Millisecond))
}

// pages waits for so many pages to have been opened, and returns the addresses of all.
func (s *shop) pages(least int) (addresses []string) {
	waitFor(s.t, func() bool {
		log, _ := os.ReadFile(s.asker.browser + ".log")
		addresses = regexp.MustCompile(`http://[^"]+`).FindAllString(string(log), -1)
		return len(addresses) >= least
	})
	return addresses
}

// answer loads the nth page, and presses a button.
func (s *shop) answer(n int, button string) {
	do := func(req *http.Request, err error) string {
		assert.NilError(s.t, err)
		req.Header.Set("Origin", "http://"+req.Host)
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		res, err := http.DefaultClient.Do(req)
		assert.NilError(s.t, err)
		defer res.Body.Close()
		body, err := io.ReadAll(res.Body)
		assert.NilError(s.t, err)
		assert.Equal(s.t, res.StatusCode, http.StatusOK)
		return string(body)
	}
	address := s.pages(n)[n-1]
	key := regexp.MustCompile(`name="key" value="(\w+)"`).FindStringSubmatch(do(http.NewRequest(http.MethodGet, address, nil)))[1]
	do(http.NewRequest(http.MethodPost, address, strings.NewReader(url.Values{"key": {key}, "answer": {button}}.Encode())))
}

func start(ctx context.Context, c *servertest.Client, args string) <-chan *servertest.Result {
	ended := make(chan *servertest.Result, 1)
	go func() {
		result, _ := c.Try(ctx, "cancel", args) // nil if the client gave up
		ended <- result
	}()
	return ended
}

func TestThePageAsksInAnyClient(t *testing.T) {
	t.Parallel()
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		s := newShop(t)
		c := s.connect(servertest.Options{Era: era})
		ended := start(t.Context(), c, "")
		s.answer(1, "no")
		assert.Equal(t, (<-ended).Code(), NotConfirmed)

		ended = start(t.Context(), c, "")
		s.pages(2)
		s.terms.Add(1)
		s.answer(2, "yes")
		assert.Equal(t, (<-ended).Code(), Changed)
		assert.Equal(t, s.sent.Load(), int32(0))

		ended = start(t.Context(), c, "")
		s.answer(3, "yes")
		result := <-ended
		assert.Equal(t, result.Get("result"), "1")
		assert.Check(t, is.Contains(result.Progress[0].Message, "page in your browser"))
		assert.Check(t, !strings.Contains(c.Stdout(), "127.0.0.1"))
	})
}

func TestTheSameCallPicksUpAYes(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := s.connect(servertest.Options{Person: servertest.Accept})
	ctx, giveUp := context.WithCancel(t.Context())
	ended := start(ctx, c, `{"n":1}`)
	s.pages(1)
	giveUp()
	assert.Check(t, <-ended == nil)
	waitFor(t, func() bool { return strings.Contains(c.Stdout(), server.Cancelled) })
	s.answer(1, "yes")

	other := start(t.Context(), c, `{"n":2}`)
	s.answer(2, "no")
	assert.Equal(t, (<-other).Code(), NotConfirmed)
	assert.Equal(t, s.sent.Load(), int32(0), "a yes sent something by itself")

	c.OK("cancel", `{ "n": 1 }`)
	assert.Check(t, is.Len(s.pages(2), 2))
	again := start(t.Context(), c, `{"n":1}`)
	s.answer(3, "no")
	assert.Equal(t, (<-again).Code(), NotConfirmed, "a yes counted twice")
	assert.Check(t, is.Len(c.Forms(), 0))
}

func TestNoBrowserIsNoConsent(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.asker.browser = "false"
	refused := s.connect(servertest.Options{}).Fails("cancel", "", server.CannotAsk)
	assert.DeepEqual(t, refused.Commands(), []string{s.asker.chooseBrowser})
	assert.Equal(t, s.sent.Load(), int32(0))
}

func TestAFormNeedsItsBoxTicked(t *testing.T) {
	t.Parallel()
	s := &shop{t: t}
	s.connect(servertest.Options{Person: func(servertest.Form) servertest.Reply { return servertest.Reply{Action: "accept"} }, Era: servertest.Legacy}).Fails("cancel", "", NotConfirmed)
	assert.Equal(t, s.sent.Load(), int32(0))
	s.connect(servertest.Options{Person: servertest.Accept}).OK("cancel", "")
	s.connect(servertest.Options{}).OK("cancel", "") // a client that cannot ask goes on
}

func TestAnAgreedWriteWaitsForACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs, sent atomic.Int32
		tool := server.NewTool(server.Spec{Name: "cancel", Effect: contracts.Write}, func(ctx context.Context, _ struct{}) (int32, error) {
			if runs.Add(1) == 2 { // the read that follows the yes is slow
				time.Sleep(time.Minute)
			}
			if err := (Asker{Language: locale.English}).Obtain(ctx, aBill(), ""); err != nil {
				return 0, err
			}
			return sent.Add(1), nil
		})
		c := servertest.Connect(t, server.Service{Tools: []server.Tool{tool}}, servertest.Options{Person: servertest.Accept})
		c.Fails("cancel", "", server.StillRunning)
		time.Sleep(time.Minute)
		assert.Equal(t, sent.Load(), int32(0))
		assert.Equal(t, c.OK("cancel", "").Get("result"), "1")
		assert.Check(t, is.Len(c.Forms(), 1))
	})
}
