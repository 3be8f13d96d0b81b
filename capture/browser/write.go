package browser

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/capture/browser/internal/relay"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// A write is one request that must not arrive twice.
//
// A browser resends silently. After a dropped connection or a 408 it does so on
// another connection, even with a stream body if that has not ended yet. After a
// 421 it may do so on the same one, but never with a stream body, as the Fetch
// standard has it. So a write is sent as a stream, from a private context that
// has the site's cookies and whose only way out lets one connection through, once.
// Where a browser cannot stream, it composes the request and this process sends it.
type write struct {
	request *request
	route   relay.Route
	gate    *relay.Relay
	open    atomic.Bool // the gate has yet to let its one connection through
	browser devtools.Session
	private cdp.BrowserContextID
	site    *site
	jar     jar
}

// prepareWrite sends nothing.
func prepareWrite(ctx context.Context, from *site, r *request, route relay.Route) (_ *write, err error) {
	w := &write{request: r, route: route, browser: from.session.Conn.Browser()}
	host := relay.Canonical(r.url.Hostname())
	w.gate, err = relay.Listen(relay.Config{Route: route, Allow: func(to string) bool {
		return to == host && w.open.CompareAndSwap(true, false)
	}})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			w.close(ctx)
		}
	}()
	creating, cancel := tidyUp(ctx)
	defer cancel()
	created, err := devtools.Call(creating, w.browser, target.CreateBrowserContext,
		target.CreateBrowserContextParams{DisposeOnDetach: new(true), ProxyServer: w.gate.URL(), ProxyBypassList: "<-loopback>"})
	if err != nil {
		return nil, fmt.Errorf("a write needs a private browser context, which a policy against incognito forbids: %w", err)
	}
	w.private = created.BrowserContextID
	if w.site, err = openSite(ctx, w.browser.Conn, from.page, w.private); err != nil {
		return nil, err
	}
	if err := w.site.enter(ctx); err != nil {
		return nil, err
	}
	if w.jar, err = lend(ctx, from, r.url, w.private); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *write) close(ctx context.Context) {
	w.gate.Close()
	if w.site != nil {
		w.site.lose()
	}
	if w.private != "" {
		ctx, cancel := tidyUp(ctx)
		defer cancel()
		// If this fails, the context ends with the connection.
		_ = devtools.Do(ctx, w.browser, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: w.private})
	}
}

func (w *write) send(ctx context.Context) (*answer, error) {
	defer func() {
		ctx, cancel := tidyUp(ctx)
		defer cancel()
		// The outcome matters more than the cookies, which the caller has in the header too.
		_ = w.jar.giveBack(ctx)
	}()
	if w.request.isBodiless() || w.request.url.Scheme != "https" {
		return w.sendOurselves(ctx)
	}
	var released atomic.Bool
	a, err := w.site.fetch(ctx, w.request, &dispatch{stream: true, leave: func(p paused) {
		if !released.CompareAndSwap(false, true) {
			p.fail(w.site.ctx)
			return
		}
		w.open.Store(true)
		p.resume(w.site.ctx, true)
	}})
	if err == nil {
		return a, nil
	}
	w.gate.Close()
	var code string
	if failure, ok := errors.AsType[*networkError](err); ok {
		code = strings.TrimPrefix(failure.code, "net::")
	}
	switch {
	case !released.Swap(true):
		return nil, upstream.NotSentError{Err: causeOr(ctx, err)}
	case w.open.Load():
		// The browser never came to the gate, so the gate proves nothing.
	// The next codes end a handshake. As there was no other connection, nothing went before.
	case code == "ERR_ALPN_NEGOTIATION_FAILED", code == "ERR_H2_OR_QUIC_REQUIRED":
		return w.sendOurselves(ctx)
	case w.gate.Reached() == 0, strings.HasPrefix(code, "ERR_CERT_"):
		return nil, upstream.NotSentError{Err: causeOr(ctx, err)}
	case code == "ERR_SOCKS_CONNECTION_FAILED":
		return nil, fmt.Errorf("%s dropped the write or asked for it again, and it was not sent twice", w.request.url.Host)
	}
	return nil, causeOr(ctx, err)
}

// sendOurselves has the browser compose the request, with the gate shut, and gives
// it the answer's cookies to store by its own rules.
func (w *write) sendOurselves(ctx context.Context) (*answer, error) {
	w.gate.Close()
	composed, settled := make(chan paused, 1), make(chan struct{})
	var refusal error
	go func() {
		defer close(settled)
		_, refusal = w.site.fetch(w.site.ctx, w.request, &dispatch{leave: func(p paused) { composed <- p }})
	}()
	var p paused
	select {
	case p = <-composed:
	case <-settled:
		return nil, upstream.NotSentError{Err: fmt.Errorf("the browser would not compose the write: %w", refusal)}
	case <-ctx.Done():
		return nil, upstream.NotSentError{Err: context.Cause(ctx)}
	}
	a, cookies, err := w.exchange(ctx, headerOf(p.Request.Headers))
	storing, cancel := tidyUp(ctx)
	defer cancel()
	p.fulfil(storing, http.StatusNoContent, readable(p, http.Header{"Set-Cookie": cookies}), "")
	select {
	case <-settled:
	case <-storing.Done():
	}
	return a, err
}

// exchange writes the request on a new connection and reads the answer. There is
// no transport here to try again.
func (w *write) exchange(ctx context.Context, header http.Header) (a *answer, cookies []string, err error) {
	r := w.request
	conn, err := w.route.Dial(ctx, r.url)
	if err != nil {
		return nil, nil, upstream.NotSentError{Err: fmt.Errorf("connecting to %s: %w", r.url.Host, causeOr(ctx, err))}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	lost := func() error {
		// The parser's own errors quote what the server said.
		return causeOr(ctx, fmt.Errorf("%s gave no whole answer to the write", r.url.Host))
	}

	header.Set("Accept-Encoding", "identity")
	req := &http.Request{Method: r.method, URL: r.url, Header: header, ContentLength: int64(len(r.body)), Close: true}
	if len(r.body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(r.body))
	}
	go func() { _ = req.Write(conn) }() // a server may answer before it has read it all

	const maxHead = 1 << 20
	head := &io.LimitedReader{R: conn, N: maxHead}
	resp, err := finalResponse(bufio.NewReader(head), req)
	if err != nil {
		return nil, nil, lost()
	}
	defer func() {
		conn.Close() // or closing the body would read it to its end
		resp.Body.Close()
	}()
	head.N = math.MaxInt64
	a = &answer{status: resp.StatusCode, header: resp.Header, maxBody: r.maxBody}
	if !isRedirect(resp.StatusCode, resp.Header) {
		if a.body, err = readDecoded(resp, r.maxBody); err != nil {
			return nil, resp.Header["Set-Cookie"], lost()
		}
	}
	return a, resp.Header["Set-Cookie"], nil
}

// finalResponse reads past any 1xx answers.
func finalResponse(r *bufio.Reader, req *http.Request) (*http.Response, error) {
	for {
		resp, err := http.ReadResponse(r, req)
		if err != nil || resp.StatusCode >= http.StatusOK {
			return resp, err
		}
		resp.Body.Close()
	}
}

// readDecoded reads one byte past limit. Some servers use gzip unasked.
func readDecoded(resp *http.Response, limit int64) ([]byte, error) {
	var body io.Reader = resp.Body
	switch encoding := strings.ToLower(resp.Header.Get("Content-Encoding")); {
	case encoding == "", encoding == "identity", resp.Body == http.NoBody:
	case encoding == "gzip":
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	default:
		return nil, errors.New("an encoding that was not asked for")
	}
	return io.ReadAll(io.LimitReader(body, limit+1))
}
