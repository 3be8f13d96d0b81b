package browser

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

// A paused request waits in the browser, before it is sent or once its answer's
// headers have come, to be told what to do. If its session ends first, the
// browser lets it go on.
type paused struct {
	*fetch.EventRequestPaused
	session devtools.Session
}

// onPaused has s pause the requests that match, and runs f for each in a
// goroutine of its own.
func onPaused(ctx context.Context, s devtools.Session, f func(paused), patterns ...*fetch.RequestPattern) (stop func(), err error) {
	stop = devtools.On(s, fetch.RequestPaused, func(ev *fetch.EventRequestPaused) { go f(paused{ev, s}) })
	return stop, devtools.Do(ctx, s, fetch.Enable, fetch.EnableParams{Patterns: patterns})
}

// answered reports whether the request has been sent, for better or worse.
func (p paused) answered() bool { return p.ResponseStatusCode != 0 || p.ResponseErrorReason != "" }

func (p paused) isPreflight() bool {
	return p.Request.Method == http.MethodOptions && headerOf(p.Request.Headers).Get("Access-Control-Request-Method") != ""
}

func (p paused) isRedirect() bool { return isRedirect(int(p.ResponseStatusCode), p.answerHeader()) }

func isRedirect(status int, header http.Header) bool {
	redirects := []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}
	return slices.Contains(redirects, status) && header.Get("Location") != ""
}

// answerHeader has no Set-Cookie: only the Network domain tells of that.
func (p paused) answerHeader() http.Header {
	header := http.Header{}
	for _, entry := range p.ResponseHeaders {
		header.Add(entry.Name, entry.Value)
	}
	return header
}

// The following fail only for a request that its page has dropped, so nothing is
// left to do about their errors.

// resume lets the request go on. With again, it pauses once more when answered.
func (p paused) resume(ctx context.Context, again bool) {
	params := fetch.ContinueRequestParams{RequestID: p.RequestID}
	if again {
		params.InterceptResponse = &again
	}
	_ = devtools.Do(ctx, p.session, fetch.ContinueRequest, params)
}

func (p paused) fail(ctx context.Context) {
	_ = devtools.Do(ctx, p.session, fetch.FailRequest, fetch.FailRequestParams{RequestID: p.RequestID, ErrorReason: network.ErrorReasonBlockedByClient})
}

// fulfil answers in the server's place. An answer that the browser will not take
// fails the request.
func (p paused) fulfil(ctx context.Context, status int, header http.Header, body string) {
	params := fetch.FulfillRequestParams{RequestID: p.RequestID, ResponseCode: int64(status), ResponseHeaders: entriesOf(header), Body: []byte(body)}
	if devtools.Do(ctx, p.session, fetch.FulfillRequest, params) != nil {
		p.fail(ctx)
	}
}

// headerOf converts DevTools headers, which join repeats with a line break. It
// leaves out what belongs to the connection and not to the message.
func headerOf(headers network.Headers) http.Header {
	header := http.Header{}
	for name, value := range headers {
		if text, ok := value.(string); ok && !strings.HasPrefix(name, ":") {
			for line := range strings.SplitSeq(text, "\n") {
				header.Add(name, line)
			}
		}
	}
	for _, name := range []string{"Host", "Connection", "Proxy-Connection", "Keep-Alive", "Transfer-Encoding"} {
		header.Del(name)
	}
	return header
}

func entriesOf(header http.Header) []*fetch.HeaderEntry {
	var entries []*fetch.HeaderEntry
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			entries = append(entries, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	return entries
}
