package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/target"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/capture/browser/internal/relay"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// OpenDirect opens startURL in a browser that makes its own TLS connections. Each
// request waits in DevTools for g, and one that is held gets the same refusal as
// from the proxy. The exchanges of the policy's hosts go to record, one at a time,
// held ones with Withheld set; record must not call [Window.Close]. It takes the
// profile as [OpenProxied] does.
//
// A browser lets paused requests go when DevTools ends. So its connections pass,
// unread, through this process, which forwards a byte only if DevTools has
// answered since that byte was written.
func OpenDirect(ctx context.Context, o Options, startURL string, g *capture.Guard, record func(*har.Exchange)) (*Window, error) {
	if g == nil || record == nil {
		return nil, errors.New("a capture needs a guard and a recorder")
	}
	d := &direct{guard: g, recorder: newRecorder(record)}
	route := o.route(g.Records)
	web, err := relay.Listen(relay.Config{Route: route, Allow: d.allowWeb, Vouch: d.vouch})
	if err != nil {
		return nil, err
	}
	sockets, err := relay.Listen(relay.Config{Route: route, Allow: d.allowSocket, Vouch: d.vouch})
	if err != nil {
		web.Close()
		return nil, err
	}
	// DevTools cannot pause a WebSocket, but the browser sends each to the "socks" proxy.
	flags := onlyThrough(fmt.Sprintf("http=%[1]s;https=%[1]s;socks=%[2]s", web.URL(), sockets.URL()), relay.Host)
	if o.Upstream != nil {
		flags = append(flags, standInFlag)
	}
	return open(ctx, o, startURL, mode{flags: flags, arm: d.arm, ready: d.recorder.awaitWatch, end: func() {
		web.Close()
		sockets.Close()
		d.recorder.close()
	}})
}

// direct puts a browser's requests before a guard.
type direct struct {
	guard    *capture.Guard
	recorder *recorder
	armed    atomic.Pointer[process] // nil until every request pauses
}

// arm has the browser itself pause requests, rather than each target. That leaves
// no moment in which a new page or worker is unguarded, and covers what a page
// sends after it has gone.
func (d *direct) arm(ctx context.Context, b *process) error {
	if _, err := onPaused(ctx, b.conn.Browser(), d.paused, &fetch.RequestPattern{URLPattern: "*"}); err != nil {
		return err
	}
	// A worker that woke with the browser got its loader before the guard was there.
	running, err := devtools.Call(ctx, b.conn.Browser(), target.GetTargets, target.GetTargetsParams{})
	if err != nil {
		return err
	}
	for _, t := range running.TargetInfos {
		if t.Type == "service_worker" || t.Type == "page" {
			closeTarget(ctx, b.conn, t.TargetID)
		}
	}
	if err := d.recorder.watch(ctx, b.conn); err != nil {
		return err
	}
	d.armed.Store(b)
	return nil
}

func (d *direct) allowWeb(host string) bool {
	return d.armed.Load() != nil && (d.guard.Records(host) || d.guard.Tunnel(host) == nil)
}

func (d *direct) allowSocket(host string) bool {
	return d.armed.Load() != nil && d.guard.Tunnel(host) == nil
}

func (d *direct) vouch(ctx context.Context) error { return d.armed.Load().ping(ctx) }

func (d *direct) paused(p paused) {
	ctx := context.Background() // a call ends with the browser
	if p.answered() {
		d.recorder.answered(p)
		return
	}
	e, err := exchangeOf(p)
	switch {
	case err != nil:
		d.guard.Request(nil) // reports a fault
		p.fail(ctx)
		return
	case e == nil:
		p.resume(ctx, false)
		return
	}
	recorded := d.guard.Records(e.URL.Host)
	switch hold := d.guard.Request(e); {
	case hold != nil:
		status, header, body := hold.Refusal(e.Request.Header)
		if recorded {
			e.Withheld = true
			d.recorder.held(e)
		}
		p.fulfil(ctx, status, header, string(body))
	case recorded:
		d.recorder.send(p, e)
	default:
		p.resume(ctx, false)
	}
}

// exchangeOf returns the request half of p, or nil if p stays inside the browser.
func exchangeOf(p paused) (*har.Exchange, error) {
	u, err := parseAsSent(p.Request.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, err
	}
	// The bytes of a file or a stream are left out, as an empty entry.
	var body []byte
	whole := !p.Request.HasPostData || len(p.Request.PostDataEntries) > 0
	for _, entry := range p.Request.PostDataEntries {
		body = append(body, entry.Bytes...)
		whole = whole && entry.Bytes != nil
	}
	req := &http.Request{Method: p.Request.Method, URL: u, Header: headerOf(p.Request.Headers)}
	e := har.NewExchange(req, body, nil, nil, time.Now())
	if b := &e.Request.Body; !whole && b.Kind != har.Multipart {
		*b = har.Body{Kind: har.Unseen, MediaType: b.MediaType}
	}
	return e, nil
}

// parseAsSent parses a browser's URL, whose path may have a "%" that escapes nothing.
func parseAsSent(address string) (*url.URL, error) {
	if u, err := url.Parse(address); err == nil {
		return u, nil
	}
	return url.Parse(strayPercent.ReplaceAllStringFunc(address, func(run string) string {
		if len(run) == len("%41") {
			return run
		}
		return "%25" + run[1:]
	}))
}

var strayPercent = lazyregexp.New(`%[[:xdigit:]]{0,2}`)
