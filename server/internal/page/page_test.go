//go:build unix

package page

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chromedp/chromedp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/server/locale"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("DISPLAY", "made-up:0") // so that no test looks for the developer's own
	os.Exit(m.Run())
}

const markedUp = `<img src=x onerror="document.title='run'"></bdi><script>document.title='run'</script>`

var bill = Sheet{
	Language: locale.English, Title: "Pay this bill?", Action: "Pay", Total: "10.00 RUB", Payee: markedUp, Text: markedUp,
	Warnings: []Row{{Label: markedUp, Value: markedUp}}, Details: []Row{{Label: markedUp, Value: markedUp}}, Parts: []Row{{Label: markedUp}},
}

// open opens a page with a browser that does nothing.
func open(t *testing.T) *Page {
	p, err := Open(bill, "true", time.Hour)
	assert.NilError(t, err)
	t.Cleanup(p.Close)
	return p
}

func (p *Page) lastTab() tab {
	p.mu.Lock()
	defer p.mu.Unlock()
	return *p.tabs[len(p.tabs)-1]
}

func (p *Page) address() string { return "http://" + p.host + p.lastTab().path }

func (p *Page) file() string { return filepath.Join(p.lastTab().launcher.folder, "confirm.html") }

// send makes a request as a program would, and returns its status and body. An answer makes it a POST.
func (p *Page) send(t *testing.T, answer string, edit func(*http.Request)) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.address(), nil)
	if answer != "" {
		form := url.Values{"answer": {answer}, keyName: {p.lastTab().key}}
		req, err = http.NewRequestWithContext(t.Context(), http.MethodPost, p.address(), strings.NewReader(form.Encode()))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		req.Header.Set("Origin", "http://"+p.host)
	}
	assert.NilError(t, err)
	if edit != nil {
		edit(req)
	}
	res, err := http.DefaultClient.Do(req)
	assert.NilError(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	assert.NilError(t, err)
	return res.StatusCode, string(body)
}

func (p *Page) until(t *testing.T, holds func() bool) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		p.mu.Lock()
		defer p.mu.Unlock()
		if holds() {
			return poll.Success()
		}
		return poll.Continue("not yet")
	}, poll.WithTimeout(time.Minute), poll.WithDelay(5*time.Millisecond))
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it needs Chromium, and the other tests cover the locking")
	}
	tab := browsertest.Tab(t)
	value := func(t *testing.T, expression string) string {
		t.Helper()
		text, err := chromedp.Run(tab, chromedp.Evaluate[string]("String("+expression+")"))
		assert.NilError(t, err)
		return text
	}
	load := func(t *testing.T) *Page {
		p := open(t)
		assert.NilError(t, browsertest.Open(tab, "file://"+p.file(), "#question"))
		return p
	}
	status := func(t *testing.T, step chromedp.Action[chromedp.Void]) int {
		t.Helper()
		res, err := chromedp.RunResponse(tab, step)
		assert.NilError(t, err)
		return int(res.Status)
	}

	t.Run("it agrees once", func(t *testing.T) {
		p := load(t)
		_, err := os.Stat(p.file())
		assert.ErrorIs(t, err, os.ErrNotExist)
		assert.Equal(t, status(t, chromedp.Reload()), http.StatusOK)
		second, _ := p.send(t, "", nil)
		assert.Equal(t, second, http.StatusGone, "another browser got the page")

		assert.Equal(t, status(t, chromedp.Click(chromedp.ID("yes"))), http.StatusOK)
		assert.Check(t, is.Contains(value(t, "document.body.innerText"), "nothing is sent yet"))
		assert.Equal(t, status(t, chromedp.Navigate(p.address())), http.StatusGone)
		again, _ := p.send(t, "no", nil)
		assert.Equal(t, again, http.StatusGone)
		answer, err := p.Wait(t.Context())
		assert.NilError(t, err)
		assert.Check(t, answer.Agreed)
		_, err = p.Wait(t.Context())
		assert.ErrorIs(t, err, ErrTakenOver)
	})

	t.Run("it declines", func(t *testing.T) {
		p := load(t)
		assert.Equal(t, status(t, chromedp.Click(chromedp.ID("no"))), http.StatusOK)
		late, _ := p.send(t, "yes", nil)
		assert.Equal(t, late, http.StatusGone)
		answer, err := p.Wait(t.Context())
		assert.NilError(t, err)
		assert.Check(t, !answer.Agreed)
	})

	t.Run("it expires", func(t *testing.T) {
		p := load(t)
		p.timer.Reset(0)
		_, err := p.Wait(t.Context())
		assert.ErrorIs(t, err, ErrExpired)
		assert.NilError(t, chromedp.Do(tab, chromedp.WaitVisible(chromedp.ID("notice"))))
		assert.Check(t, !strings.Contains(value(t, "document.body.innerText"), "Decline"))
		late, _ := p.send(t, "yes", nil)
		assert.Equal(t, late, http.StatusGone)
	})

	t.Run("markup is text", func(t *testing.T) {
		load(t)
		assert.Equal(t, value(t, "document.getElementById('payee').innerText"), markedUp)
		assert.Equal(t, strings.Count(value(t, "document.body.innerText"), markedUp), 7)
		assert.Equal(t, value(t, "document.images.length + ' ' + document.scripts.length + ' ' + document.title"), "0 1 Pay this bill? · kalka")
		assert.Equal(t, value(t, "getComputedStyle(document.querySelector('.buttons')).display"), "flex", "the policy blocks the page's own style")
	})

	t.Run("another site gets nothing", func(t *testing.T) {
		p := open(t)
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><iframe src=%[1]q></iframe><form method=post action=%[1]q><input name=key value=%q><button id=yes name=answer value=yes>`, p.address(), p.lastTab().key)
		}))
		defer site.Close()
		assert.NilError(t, browsertest.Open(tab, site.URL, "iframe"))
		assert.Check(t, !p.lastTab().loaded, "a frame got the page")
		assert.Equal(t, status(t, chromedp.Click(chromedp.ID("yes"))), http.StatusForbidden)
		assert.Equal(t, status(t, chromedp.Navigate(strings.Replace(p.address(), "127.0.0.1", "localhost", 1))), http.StatusForbidden)
		assert.Equal(t, status(t, chromedp.Navigate(p.address())), http.StatusOK, "a refusal used the page up")
	})

	t.Run("a closed tab is opened again", func(t *testing.T) {
		p := load(t)
		first := p.address()
		p.until(t, func() bool { return p.tabs[0].watchers == 1 })
		assert.NilError(t, p.Reopen())
		assert.Equal(t, p.address(), first)
		assert.NilError(t, chromedp.Do(tab, chromedp.Navigate("about:blank")))
		p.until(t, func() bool { return p.tabs[0].watchers == 0 })
		assert.NilError(t, p.Reopen())
		assert.Check(t, p.address() != first)
		assert.NilError(t, browsertest.Open(tab, "file://"+p.file(), "#question"))
	})
}

func TestOnlyThePageItselfAnswers(t *testing.T) {
	t.Parallel()
	p := open(t)
	info, err := os.Stat(p.file())
	assert.NilError(t, err)
	assert.Equal(t, info.Mode().Perm(), os.FileMode(0o600))
	for name, edit := range map[string]func(*http.Request){
		"another host":   func(r *http.Request) { r.Host = "shop.test" },
		"another origin": func(r *http.Request) { r.Header.Set("Origin", "http://shop.test") },
		"a null origin":  func(r *http.Request) { r.Header.Set("Origin", "null") },
		"no origin":      func(r *http.Request) { r.Header.Del("Origin") },
		"a frame":        func(r *http.Request) { r.Header.Set("Sec-Fetch-Dest", "iframe") },
		"another path":   func(r *http.Request) { r.URL.Path = "/" },
		"no key":         func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(strings.NewReader("answer=yes")), 10 },
	} {
		status, body := p.send(t, "yes", edit)
		assert.Check(t, status == http.StatusForbidden || status == http.StatusNotFound, "%s: %d", name, status)
		assert.Check(t, !strings.Contains(body, bill.Total), name)
	}
	headers := http.Header{}
	setGuards(headers)
	assert.Check(t, is.Regexp(`^default-src 'none';.*frame-ancestors 'none'`, headers.Get("Content-Security-Policy")))
	status, _ := p.send(t, "yes", nil)
	assert.Equal(t, status, http.StatusOK)
}

func TestTheLatestCallGetsTheAnswer(t *testing.T) {
	t.Parallel()
	p := open(t)
	wait := func(turn int) <-chan error {
		ended := make(chan error, 1)
		go func() {
			_, err := p.Wait(t.Context())
			ended <- err
		}()
		p.until(t, func() bool { return p.turn == turn })
		return ended
	}
	first, second := wait(1), wait(2)
	assert.ErrorIs(t, <-first, ErrTakenOver)
	_, body := p.send(t, "yes", nil)
	assert.Check(t, is.Contains(body, "will report the result"))
	assert.NilError(t, <-second)
}

func TestAYesThatNobodyTakesExpires(t *testing.T) {
	t.Parallel()
	p := open(t)
	p.send(t, "yes", nil)
	gaveUp, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := p.Wait(gaveUp)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Check(t, p.Live())

	p.mu.Lock()
	p.expires = time.Now() // as after a laptop's sleep, which the timer does not count
	p.mu.Unlock()
	_, err = p.Wait(t.Context())
	assert.ErrorIs(t, err, ErrExpired)
}

func TestABrowserThatFailsIsReported(t *testing.T) {
	t.Parallel()
	_, err := Open(bill, filepath.Join(t.TempDir(), "missing"), time.Hour)
	assert.ErrorIs(t, err, ErrNoBrowser)

	p, err := Open(bill, "false", time.Hour)
	assert.NilError(t, err)
	defer p.Close()
	_, err = p.Wait(t.Context())
	assert.Check(t, errors.Is(err, ErrNoBrowser))
	assert.Error(t, err, "no browser opened the page: false ended with exit status 1")
}

func TestTheScreenIsFoundAboveAHostThatWithholdsIt(t *testing.T) {
	t.Parallel()
	proc := fstest.MapFS{
		"30/environ": {Data: []byte("HOME=/home/a\x00")},
		"30/status":  {Data: []byte("Name:\tsh\nPPid:\t20\nUid:\t1\n")},
		"20/status":  {Data: []byte("Name:\thost\nPPid:\t10\n")}, // its variables cannot be read
		"10/environ": {Data: []byte("API_KEY=made-up\x00DISPLAY=:1\x00XAUTHORITY=/run/a=b\x00")},
	}
	assert.DeepEqual(t, inherited(proc, 30), map[string]string{"DISPLAY": ":1", "XAUTHORITY": "/run/a=b"})
	assert.Check(t, inherited(proc, 40) == nil)
}
