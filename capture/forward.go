package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/kalka-mcp/kalka/har"
)

// A flight is one request on its way through the proxy.
type flight struct {
	proxy    *Proxy
	client   *session
	req      *http.Request
	started  time.Time
	reusable bool // the client can send another request on this connection
	socket   bool // the request asks for a WebSocket

	upload   *upload
	exchange *har.Exchange
	verdict  verdict
}

// forward puts a request before the guard, and then refuses or relays it.
func (p *Proxy) forward(s *session, req *http.Request) {
	s.begin()
	req.Host = cmp.Or(req.Host, s.target)
	if fault := misaddressed(req, s.target != ""); fault != "" {
		s.dismiss(req, badRequest(req, fault))
		return
	}
	f := &flight{
		proxy: p, client: s, req: req, started: time.Now(),
		reusable: !req.Close && req.ProtoAtLeast(1, 1),
		socket:   asksForWebSocket(req.Header),
		upload:   newUpload(s, req),
	}
	// No other upgrade is passed on: after one to HTTP/2, the guard would be blind.
	stripHopHeaders(req.Header)
	if f.socket {
		req.Header.Set("Connection", "Upgrade")
		req.Header.Set("Upgrade", "websocket")
	}

	if f.judge(); f.upload.failed && p.ctx.Err() != nil {
		s.end(false) // cut by Close, which is no fault to tell of
		return
	}
	switch hold := p.options.Guard.hold(f.verdict); {
	case hold != nil:
		f.exchange.Withheld = true
		f.finish(f.reply(refusal(req, hold)), nil, nil)
	case s.target != "" && hostName(s.target) != hostName(req.Host):
		f.verdict.decrypt = false
		f.finish(f.reply(badRequest(req, "The Host differs from the host that this connection was opened to.")), nil, nil)
	default:
		f.send()
	}
}

// misaddressed says what is wrong with the address of req, if the guard and a
// server could read it differently.
func misaddressed(req *http.Request, intercepted bool) string {
	const plain = "http://"
	switch uri := req.RequestURI; {
	case !intercepted && !strings.EqualFold(uri[:min(len(uri), len(plain))], plain):
		return "This is kalka's capture proxy, not a site. Set it as the HTTP proxy; HTTPS goes through CONNECT."
	case !validHost(req.Host):
		return "The request needs an ASCII host."
	case req.URL.Opaque != "" || strings.Contains(uri, "#"):
		return "The request's path is malformed."
	}
	return ""
}

func validHost(host string) bool { return hostName(host) != "" && httpguts.ValidHostHeader(host) }

// judge reads as much of the body as the guard needs, and gets its verdict.
func (f *flight) judge() {
	guard, up := f.proxy.options.Guard, f.upload
	look := func() {
		f.exchange = har.NewExchange(f.req, up.whole(), nil, nil, f.started)
		if !up.complete {
			f.exchange.Request.Body = unseen(f.req.Header)
		}
		f.verdict = guard.judge(f.exchange)
	}

	// Bulk need not wait if it would pass whatever it held.
	bulk := up.readHead()
	if bulk {
		look()
	}
	if !bulk || !f.verdict.passes() {
		up.readRest()
		look()
	}

	unreadable := up.failed || up.complete && f.verdict.decrypt && f.exchange.Request.Body.Kind == har.Unseen
	switch {
	case unreadable && f.verdict.kind != HeldMoney:
		f.verdict.subject = faultOn(f.exchange)
	case f.socket && f.verdict.passes():
		f.verdict.subject = guard.judgeHost(f.req.Host).subject
	}
}

// send forwards a request that has passed, and relays the answer.
func (f *flight) send() {
	ctx, cancel := context.WithCancel(f.proxy.ctx)
	defer cancel()
	write := f.verdict.class != Read
	out := f.outgoing(ctx)

	stopWatching := f.client.watch(f.upload.ended, cancel)
	res, err := f.proxy.upstream.roundTrip(out, write, &f.client.line)
	if err != nil {
		stopWatching()
		f.finish(ctx.Err() == nil && f.fail(unreachable(f.exchange.URL.Host, err), write && !unsent(err)), nil, nil)
		return
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusSwitchingProtocols {
		stopWatching()
		f.upgrade(res)
		return
	}

	var body *bodyCopy
	if f.records() {
		body = newBodyCopy(res.Header, res.ContentLength)
		defer body.release()
	}
	var delivered bool
	if write && invitesRepeat(res.StatusCode) {
		delivered = f.fail(fmt.Errorf("%s answered %d, which a browser takes as a call to send again",
			f.exchange.URL.Host, res.StatusCode), true)
	} else {
		delivered = f.client.relay(f.req, res, f.reusable, body)
	}
	stopWatching()
	res.Body.Close() // which frees a line before cancel would cut it
	cancel()
	f.finish(delivered, res, body)
}

// invitesRepeat reports whether browsers silently resend a request on status.
func invitesRepeat(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusMisdirectedRequest || status == http.StatusTooEarly
}

// outgoing returns the request to send: the client's own, at its real address.
func (f *flight) outgoing(ctx context.Context) *http.Request {
	in := f.req
	u := &url.URL{
		Scheme: in.URL.Scheme, Host: cmp.Or(f.client.target, authority(in.Host)),
		Path: in.URL.Path, RawPath: in.URL.RawPath, RawQuery: in.URL.RawQuery, ForceQuery: in.URL.ForceQuery,
	}
	// Go would escape characters that browsers leave alone, and so break signatures.
	if !strings.HasPrefix(u.RawPath, "//") {
		u.Opaque = u.RawPath
	}
	if standIn := f.proxy.upstream.standIn; standIn != nil && f.verdict.decrypt {
		u.Scheme, u.Host = standIn.Scheme, standIn.Host
	}
	if _, ok := in.Header["User-Agent"]; !ok {
		in.Header["User-Agent"] = nil // or Go would add its own
	}
	out := http.Request{Method: in.Method, URL: u, Host: in.Host, Header: in.Header}
	if out.Body = f.upload.body(f.records()); out.Body != nil {
		out.ContentLength, out.TransferEncoding, out.Trailer = in.ContentLength, in.TransferEncoding, in.Trailer
	}
	return out.WithContext(ctx)
}

// upgrade completes a WebSocket handshake and relays the socket.
func (f *flight) upgrade(res *http.Response) {
	server, ok := res.Body.(io.ReadWriteCloser)
	if !ok || !f.socket || !f.upload.complete || !asksForWebSocket(res.Header) {
		f.finish(f.fail(errors.New(f.exchange.URL.Host+" switched to a protocol that was not asked for"), false), nil, nil)
		return
	}
	err := f.client.send(head(statusLine(res), res.Header, ""))
	f.record(res, nil)
	if err == nil {
		f.proxy.socket(f.client, server)
	}
	f.client.end(false)
}

// fail tells the client, and the person, that there is no answer to relay. The
// client must get one: it would take silence as a call to send again.
func (f *flight) fail(err error, mayHaveWritten bool) (delivered bool) {
	if mayHaveWritten {
		err = fmt.Errorf("%s may have taken effect, and was not sent again; check before you repeat it (%w)",
			route(f.exchange.Method, f.exchange.URL), err)
	}
	if f.verdict.decrypt {
		f.proxy.problems.report(err)
	}
	return f.reply(badGateway(f.req, err))
}

func (f *flight) reply(r reply) (delivered bool) { return f.client.reply(f.req, r, f.reusable) }

// finish frees the connection and records the exchange.
func (f *flight) finish(delivered bool, res *http.Response, body *bodyCopy) {
	drained := f.upload.drain()
	f.client.end(delivered && drained && f.reusable)
	f.record(res, body)
}

func (f *flight) records() bool { return f.verdict.decrypt && f.proxy.options.Record != nil }

func (f *flight) record(res *http.Response, body *bodyCopy) {
	if !f.records() {
		return
	}
	e := f.exchange
	if streamed := f.upload.copy; streamed != nil {
		defer streamed.release()
		e.Request.Body = streamed.or(har.DecodeBody(e.Request.Header, streamed.bytes()))
	}
	if res != nil {
		answer := har.NewExchange(&http.Request{Method: e.Method}, nil, res, body.bytes(), f.started)
		e.Status, e.Response = answer.Status, answer.Response
		e.Response.Body = body.or(e.Response.Body)
	}
	f.proxy.options.Record(e)
}
