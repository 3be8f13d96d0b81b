package browser

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/redact"
)

//go:embed site.js
var siteScript string

// loadTimeout is how long a page's own scripts get to set it up. A page that
// takes longer is used as it is.
const loadTimeout = 10 * time.Second

// A site is a hidden tab of our own on the site's page.
type site struct {
	page    *url.URL
	id      target.ID
	session devtools.Session
	// sealed is set for a tab in a private context. Its page is made up, and it
	// sends nothing but our own requests.
	sealed bool

	ctx    context.Context // ends when the tab is closed, or crashes
	cancel context.CancelFunc
	gone   atomic.Bool
	loaded chan struct{}
	sender atomic.Pointer[runtime.RemoteObjectID] // the object of site.js, in the last document seen

	mu       sync.Mutex
	attempts map[string]*attempt // by marker
}

// isLost reports whether err means that a page or its browser went away.
func isLost(err error) bool {
	if failure, ok := errors.AsType[*networkError](err); ok {
		return failure.code == "net::ERR_ABORTED" // the page has moved on
	}
	_, refused := errors.AsType[*cdproto.Error](err)
	return refused || errors.Is(err, devtools.ErrGone)
}

// openSite opens a blank tab, which is sealed if it is in a private context.
func openSite(ctx context.Context, conn *devtools.Conn, address *url.URL, private cdp.BrowserContextID) (*site, error) {
	id, session, err := openHidden(ctx, conn, private)
	if err != nil {
		return nil, err
	}
	s := &site{page: address, id: id, session: session, sealed: private != "", loaded: make(chan struct{}, 1), attempts: map[string]*attempt{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	context.AfterFunc(s.ctx, conn.Listen(s.event))

	patterns := []*fetch.RequestPattern{{ResourceType: network.ResourceTypeXHR}, {ResourceType: network.ResourceTypeFetch}}
	if s.sealed {
		patterns = []*fetch.RequestPattern{{URLPattern: "*"}}
	}
	stop, err := onPaused(ctx, session, s.paused, patterns...)
	context.AfterFunc(s.ctx, stop)
	little := int64(1024) // no body is read through the Network domain
	err = errors.Join(err,
		devtools.Do(ctx, session, page.Enable, page.EnableParams{}),
		devtools.Do(ctx, session, network.Enable, network.EnableParams{MaxTotalBufferSize: &little, MaxResourceBufferSize: &little}),
		// A service worker could answer from its cache, or send a request twice.
		devtools.Do(ctx, session, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true}))
	if err != nil {
		s.close(ctx)
		return nil, err
	}
	return s, nil
}

func (s *site) close(ctx context.Context) {
	s.lose()
	closeTarget(ctx, s.session.Conn, s.id)
}

func (s *site) lose() {
	s.gone.Store(true)
	s.cancel()
}

func (s *site) event(msg *cdproto.Message) {
	if ev, ok := devtools.Decode(msg, target.DetachedFromTarget); ok && ev.SessionID == s.session.ID {
		s.lose()
	}
	if msg.SessionID != s.session.ID {
		return
	}
	switch string(msg.Method) {
	case inspector.TargetCrashed.Method:
		s.lose()
	case page.LoadEventFired.Method:
		select {
		case s.loaded <- struct{}{}:
		default:
		}
	case page.JavascriptDialogOpening.Method:
		// Nobody can see it, and it would stop the page. It is never agreed to.
		go func() {
			_ = devtools.Do(s.ctx, s.session, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
		}()
	default:
		s.networkEvent(msg)
	}
}

// enter makes sure that the tab is on the site and has a sender. Calls must not overlap.
func (s *site) enter(ctx context.Context) error {
	if on, err := s.isOn(ctx); on || err != nil {
		return err
	}
	select {
	case <-s.loaded:
	default:
	}
	ctx, cancel := s.within(ctx)
	defer cancel()
	went, err := devtools.Call(ctx, s.session, page.Navigate, page.NavigateParams{URL: s.page.String()})
	switch {
	case err != nil:
		return causeOr(ctx, err)
	case went.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return fmt.Errorf("%s refused to show its page: %w", s.page.Host, ErrNeedsPerson)
	case went.ErrorText != "":
		return fmt.Errorf("the browser could not open %s (%s); check the connection, and the extra CA if the site needs one", s.page.Host, went.ErrorText)
	}
	select {
	case <-s.loaded:
	case <-time.After(loadTimeout):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if on, err := s.isOn(ctx); on || err != nil {
		return err
	}
	origin, _ := ask[string](ctx, s, "origin", "")
	return fmt.Errorf("the page on %s led to %s: %w", s.page.Host, redact.Clean(redact.Text(origin), 100), ErrNeedsPerson)
}

// isOn reports whether the tab's document is of the site. It gives a new document
// a sender, and gives up a tab that hangs.
func (s *site) isOn(ctx context.Context) (bool, error) {
	defer time.AfterFunc(2*loadTimeout, s.lose).Stop()
	if on, err := ask[bool](ctx, s, "isOn", s.page.String()); !isLost(err) {
		return on, err
	}
	ctx, cancel := s.within(ctx)
	defer cancel()
	world, err := devtools.Call(ctx, s.session, page.CreateIsolatedWorld,
		page.CreateIsolatedWorldParams{FrameID: cdp.FrameID(s.id), WorldName: "kalka", ContentSecurityPolicy: "connect-src *"})
	if err != nil {
		return false, causeOr(ctx, err)
	}
	made, err := devtools.Call(ctx, s.session, runtime.Evaluate, runtime.EvaluateParams{Expression: siteScript, ContextID: world.ExecutionContextID})
	if err != nil {
		return false, causeOr(ctx, err)
	}
	// Unlike a context's number, an object's id never comes to mean another document.
	s.sender.Store(&made.Result.ObjectID)
	return ask[bool](ctx, s, "isOn", s.page.String())
}

// within returns a context that also ends, with ErrGone, when the tab does.
func (s *site) within(ctx context.Context) (context.Context, context.CancelFunc) {
	return endingWith(ctx, s.ctx, devtools.ErrGone)
}

// ask calls a method of the sender. The argument travels as data, never as script.
func ask[R, A any](ctx context.Context, s *site, method string, argument A) (result R, err error) {
	sender := s.sender.Load()
	if sender == nil {
		return result, devtools.ErrGone
	}
	value, err := json.Marshal(argument)
	if err != nil {
		return result, errors.New("the request holds text that is not UTF-8")
	}
	ctx, cancel := s.within(ctx)
	defer cancel()
	got, err := devtools.Call(ctx, s.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: "function (argument) { return this." + method + "(argument) ?? null }",
		ObjectID:            *sender,
		Arguments:           []*runtime.CallArgument{{Value: value}},
		AwaitPromise:        new(true),
		ReturnByValue:       new(true),
	})
	if err != nil {
		return result, causeOr(ctx, err)
	}
	if got.ExceptionDetails != nil || json.Unmarshal(got.Result.Value, &result) != nil {
		return result, errors.New("the script in the tab failed; the browser may be too old")
	}
	return result, nil
}

// paused hands a request of ours to its attempt, and lets the page's own go on.
func (s *site) paused(p paused) {
	s.mu.Lock()
	a := s.attempts[p.Request.URLFragment]
	s.mu.Unlock()
	switch {
	case s.sealed && p.ResourceType == network.ResourceTypeDocument:
		p.fulfil(s.ctx, http.StatusOK, http.Header{"Content-Type": {"text/html"}}, "<!doctype html>")
	case s.sealed && p.isPreflight():
		// A real one would use up the write's only connection.
		asked := headerOf(p.Request.Headers)
		p.fulfil(s.ctx, http.StatusNoContent, readable(p, http.Header{
			"Access-Control-Allow-Methods": asked["Access-Control-Request-Method"],
			"Access-Control-Allow-Headers": asked["Access-Control-Request-Headers"],
		}), "")
	case a != nil && !p.isPreflight():
		s.step(a, p)
	case s.sealed:
		p.fail(s.ctx)
	default:
		p.resume(s.ctx, false)
	}
}

// readable adds to header what lets the page that sent p read the answer.
func readable(p paused, header http.Header) http.Header {
	if origin := headerOf(p.Request.Headers).Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
	}
	return header
}
