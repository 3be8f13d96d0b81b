package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/chromedp/cdproto/target"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/capture/browser/internal/relay"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// defaultMaxBody is the cap on an answer when [TabOptions] give none.
const defaultMaxBody = 16 << 20

// ErrNeedsPerson is wrapped by the error of a request that was not sent because
// the site would not show the page, and led to another site or an empty refusal.
// The next step is [Tab.Show].
var ErrNeedsPerson = errors.New("a login or a bot check needs the person")

var errClosed = errors.New("the tab is closed")

// TabOptions configure a [Tab].
type TabOptions struct {
	Options
	// Page is the URL of the site's page to send from.
	Page string
	// Attach, if set, names a browser that the person has opened to debugging, to
	// use in place of Profile: HOST:PORT on loopback, a ws:// URL there, or the
	// folder that holds its DevToolsActivePort. It cannot go with Upstream.
	Attach string
	// Hosts are the names or "*.domain" patterns, beside Page's host, that Upstream
	// stands in for. With none, it gets every host, the browser's own calls included.
	Hosts []string
	// Cookies are put in the profile before the page is loaded, for a site whose
	// session was made elsewhere. Their Name, Value, Domain, Path, Secure and HttpOnly
	// count. They stay in the profile, and cannot go with Attach.
	Cookies []*http.Cookie
	// MaxBody caps an answer's body, in bytes after decompression; zero means 16 MiB.
	// A longer body gives MaxBody+1 bytes, and then an [*http.MaxBytesError].
	MaxBody int64
}

// A Tab sends requests from a hidden page of a site, with the browser's cookies.
// It starts or joins the browser when first used, and again if that was closed.
// It never reads, switches or closes another tab. It is safe for concurrent use.
//
// The browser decides Cookie, Origin, User-Agent and the other headers that a page
// may not set. No redirect is followed: it is returned, with an empty body. Bodies
// come decompressed, and are read before the call returns. A request's body may be
// up to 32 MiB. No error quotes a URL's path or query.
type Tab struct {
	options TabOptions
	ctx     context.Context // ends on Close
	cancel  context.CancelCauseFunc

	busy  chan struct{} // a lock for what follows, that a context can give up on
	link  *link
	site  *site
	shown target.ID
}

// NewTab returns a Tab. It does no I/O: bad options fail the first call.
func NewTab(o TabOptions) *Tab {
	o.MaxBody = cmp.Or(max(o.MaxBody, 0), defaultMaxBody)
	t := &Tab{options: o, busy: make(chan struct{}, 1)}
	t.ctx, t.cancel = context.WithCancelCause(context.Background())
	return t
}

// Do sends a read. It may arrive more than once.
func (t *Tab) Do(req *http.Request) (*http.Response, error) {
	ctx, cancel := t.within(req.Context())
	defer cancel()
	r, err := newRequest(req, t.options.MaxBody)
	if err != nil {
		return nil, err
	}
	var a *answer
	err = t.withSite(ctx, func(s *site) (err error) {
		a, err = s.fetch(ctx, r, nil)
		return err
	})
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	return a.response(req), nil
}

// DoOnce sends a write, which arrives at most once whatever the server does. If
// it is certain that nothing left, the error has a method NotSent() bool that
// returns true. After any other error the write may have taken effect.
//
// To an HTTP/2 server the browser sends it, with no Content-Length. A GET or HEAD,
// or a write to any other server, goes from this process with the browser's
// headers and cookies. Either way the answer's cookies are kept.
func (t *Tab) DoOnce(req *http.Request) (*http.Response, error) {
	ctx, cancel := t.within(req.Context())
	defer cancel()
	r, err := newRequest(req, t.options.MaxBody)
	if err != nil {
		return nil, upstream.NotSentError{Err: err}
	}
	var w *write
	err = t.withSite(ctx, func(s *site) (err error) {
		w, err = prepareWrite(ctx, s, r, t.options.route(t.covers))
		return err
	})
	if err != nil {
		return nil, upstream.NotSentError{Err: causeOr(ctx, err)}
	}
	defer w.close(ctx)
	a, err := w.send(ctx)
	if err != nil {
		return nil, err
	}
	return a.response(req), nil
}

// Show brings up a window on the page, for the person to log in or pass a check.
// It does not wait for them. Requests made afterwards use the new cookies.
func (t *Tab) Show(ctx context.Context) error {
	ctx, cancel := t.within(ctx)
	defer cancel()
	return causeOr(ctx, t.locked(ctx, func() error {
		if err := t.connect(ctx); err != nil {
			return err
		}
		if t.link.headless {
			return errors.New("the browser is headless, so it has no window to show; run it on a desktop, or log in with a capture")
		}
		browser := t.link.conn.Browser()
		if t.shown != "" && devtools.Do(ctx, browser, target.ActivateTarget, target.ActivateTargetParams{TargetID: t.shown}) == nil {
			return nil
		}
		created, err := devtools.Call(ctx, browser, target.CreateTarget, target.CreateTargetParams{URL: t.options.Page, NewWindow: new(true)})
		t.shown = created.TargetID
		return err
	}))
}

// Close ends the calls in flight and closes the hidden page. If no other Tab uses
// kalka's browser, that exits too, before Close returns. An attached browser stays.
func (t *Tab) Close() error {
	t.cancel(errClosed)
	t.busy <- struct{}{}
	defer func() { <-t.busy }()
	t.disconnect()
	return nil
}

// within returns a context that also ends on Close.
func (t *Tab) within(ctx context.Context) (context.Context, context.CancelFunc) {
	return endingWith(ctx, t.ctx, errClosed)
}

func (t *Tab) locked(ctx context.Context, f func() error) error {
	select {
	case t.busy <- struct{}{}:
		defer func() { <-t.busy }()
	case <-ctx.Done():
	}
	if err := cmp.Or(context.Cause(t.ctx), context.Cause(ctx)); err != nil {
		return err
	}
	return f()
}

// withSite calls f with the site's page loaded, and again if the page or the
// browser went away under it. So f must be safe to repeat.
func (t *Tab) withSite(ctx context.Context, f func(*site) error) (err error) {
	for range 3 {
		var s *site
		err = t.locked(ctx, func() (err error) {
			s, err = t.load(ctx)
			return err
		})
		if err == nil {
			err = f(s)
		}
		if !isLost(err) || ctx.Err() != nil {
			break
		}
	}
	return err
}

// load returns the site's page, ready to send.
func (t *Tab) load(ctx context.Context) (*site, error) {
	if err := t.connect(ctx); err != nil {
		return nil, err
	}
	if t.site != nil && t.site.gone.Load() {
		t.site.close(ctx)
		t.site = nil
	}
	if t.site == nil {
		page, _ := url.Parse(t.options.Page) // connect has checked it
		s, err := openSite(ctx, t.link.conn, page, "")
		if err != nil {
			return nil, err
		}
		t.site = s
	}
	return t.site, t.site.enter(ctx)
}

func (t *Tab) connect(ctx context.Context) (err error) {
	if t.link != nil {
		select {
		case <-t.link.conn.Done():
			t.disconnect()
		default:
			return nil
		}
	}
	o := t.options
	if err := checkPage("tab's page", o.Page); err != nil {
		return err
	}
	switch {
	case o.Attach != "" && o.Upstream != nil:
		return errors.New("an upstream cannot be used with an attached browser, whose real cookies would reach it; drop one of the two")
	case o.Attach != "" && len(o.Cookies) > 0:
		return errors.New("cookies cannot be given to an attached browser, where they would replace the person's own; drop one of the two")
	case o.Attach != "":
		t.link, err = attach(ctx, o.Attach)
		return err
	}
	if err := o.check(); err != nil {
		return err
	}
	if t.link, err = join(ctx, o.Options, t.hosts()); err != nil {
		return fmt.Errorf("starting the browser: %w", err)
	}
	if err := plant(ctx, t.link.conn.Browser(), o.Page, o.Cookies); err != nil {
		t.disconnect()
		return err
	}
	return nil
}

func (t *Tab) disconnect() {
	if t.site != nil {
		t.site.close(t.ctx)
	}
	if t.link != nil {
		t.link.leave()
	}
	t.link, t.site, t.shown = nil, nil, ""
}

// hosts returns the patterns of the hosts that the upstream stands in for.
func (t *Tab) hosts() []string {
	page, err := url.Parse(t.options.Page)
	if len(t.options.Hosts) == 0 || err != nil {
		return []string{"*"}
	}
	hosts := []string{relay.Canonical(page.Hostname())}
	for _, host := range t.options.Hosts {
		hosts = append(hosts, relay.Canonical(host))
	}
	return hosts
}

func (t *Tab) covers(host string) bool { return covers(t.hosts(), host) }
