package browser

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

// An attempt is one fetch by a site's sender. It is known by a marker, a URL
// fragment that never leaves the browser. The script reads the body. The status
// and headers come from DevTools, since a script is shown neither a redirect nor
// a cookie, and few headers from another origin.
type attempt struct {
	how *dispatch

	// These are under the site's lock.
	id        network.RequestID
	status    int
	header    http.Header
	cookies   []string
	redirect  bool
	failure   string
	gotCookie signal // cookies is final
	failed    signal // failure is set
}

// A dispatch changes how an attempt leaves.
type dispatch struct {
	stream bool         // send the body as a stream
	leave  func(paused) // takes the request in place of the network, or lets it go
}

// A networkError is a request that the browser could not complete.
type networkError struct{ host, code string }

func (e *networkError) Error() string {
	return fmt.Sprintf("the browser got no whole answer from %s (%s)", e.host, cmp.Or(e.code, "it gave no reason"))
}

// The argument and result of send in site.js.
type (
	sendArgument struct {
		URL      string      `json:"url"`
		Marker   string      `json:"marker"`
		Method   string      `json:"method"`
		Headers  [][2]string `json:"headers"`
		Referrer string      `json:"referrer"`
		Body     []byte      `json:"body"`
		Stream   bool        `json:"stream"`
		Limit    int64       `json:"limit"`
	}
	sendResult struct {
		Body   []byte `json:"body"`
		Failed bool   `json:"failed"`
	}
)

// fetch sends r from the page, as a plain fetch if how is nil.
func (s *site) fetch(ctx context.Context, r *request, how *dispatch) (*answer, error) {
	marker := "#" + rand.Text()
	a := &attempt{how: how, gotCookie: newSignal(), failed: newSignal()}
	s.mu.Lock()
	s.attempts[marker] = a
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.attempts, marker)
	}()

	argument := sendArgument{
		URL: r.url.String(), Marker: marker, Method: r.method, Referrer: r.header.Get("Referer"),
		Body: r.body, Stream: how != nil && how.stream, Limit: r.maxBody,
	}
	for _, entry := range entriesOf(r.header) {
		argument.Headers = append(argument.Headers, [2]string{entry.Name, byteString(entry.Value)})
	}
	result, err := ask[sendResult](ctx, s, "send", argument)
	if ctx.Err() != nil {
		go func() { _, _ = ask[struct{}](s.ctx, s, "abort", marker) }()
	}
	if err != nil {
		return nil, err
	}

	s.mu.Lock()
	failed := a.status == 0 || result.Failed && !a.redirect
	s.mu.Unlock()
	last := &a.gotCookie
	if failed {
		last = &a.failed
	}
	if how == nil || how.stream { // otherwise the network has no part in it
		select {
		case <-last.c:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if failed {
		return nil, &networkError{host: r.url.Host, code: a.failure}
	}
	if len(a.cookies) > 0 {
		a.header["Set-Cookie"] = a.cookies
	}
	return &answer{status: a.status, header: a.header, body: result.Body, maxBody: r.maxBody}, nil
}

// byteString spells a header's bytes as fetch takes them, one character each.
func byteString(value string) string {
	var spelled strings.Builder
	for _, b := range []byte(value) {
		spelled.WriteRune(rune(b))
	}
	return spelled.String()
}

// step deals with a pause of the attempt's request.
func (s *site) step(a *attempt, p paused) {
	s.mu.Lock()
	a.id = p.NetworkID
	if p.ResponseStatusCode != 0 { // a body that is given up pauses once more, with none
		a.status, a.header, a.redirect = int(p.ResponseStatusCode), p.answerHeader(), p.isRedirect()
	}
	s.mu.Unlock()
	switch {
	case !p.answered() && a.how != nil:
		a.how.leave(p)
	case !p.answered():
		p.resume(s.ctx, true)
	case p.isRedirect():
		p.fail(s.ctx)
	case p.ResponseStatusCode == 0:
		p.resume(s.ctx, false)
	default:
		// An error page seldom has CORS headers, and must not pass for a lost answer.
		err := devtools.Do(s.ctx, s.session, fetch.ContinueResponse, fetch.ContinueResponseParams{
			RequestID: p.RequestID, ResponseCode: p.ResponseStatusCode, ResponsePhrase: "-",
			ResponseHeaders: entriesOf(readable(p, p.answerHeader())),
		})
		if err != nil {
			p.resume(s.ctx, false)
		}
	}
}

func (s *site) networkEvent(msg *cdproto.Message) {
	update := func(id network.RequestID, f func(*attempt)) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, a := range s.attempts {
			if a.id == id {
				f(a)
			}
		}
	}
	if ev, ok := devtools.Decode(msg, network.RequestWillBeSent); ok {
		// A request that fails its preflight is never paused.
		s.mu.Lock()
		defer s.mu.Unlock()
		if a := s.attempts[ev.Request.URLFragment]; a != nil && ev.Type == network.ResourceTypeFetch {
			a.id = ev.RequestID
		}
	} else if ev, ok := devtools.Decode(msg, network.ResponseReceivedExtraInfo); ok {
		update(ev.RequestID, func(a *attempt) {
			a.cookies = headerOf(ev.Headers)["Set-Cookie"]
			a.gotCookie.raise()
		})
	} else if ev, ok := devtools.Decode(msg, network.LoadingFailed); ok {
		update(ev.RequestID, func(a *attempt) {
			a.failure = ev.ErrorText
			if cors := ev.CorsErrorStatus; cors != nil {
				a.failure = "CORS: " + string(cors.CorsError)
			}
			a.failed.raise()
		})
	}
}
