package capture

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"time"
)

// maxAnswerHead bounds the heads of one answer, as [http.Transport] does.
const maxAnswerHead = 10 << 20

// A line is one client connection's own connection to its server. It carries the
// reads that have no body, which are most requests and are safe to send again, and
// does so on the caller's goroutine. [http.Transport] passes each request between
// three goroutines, which costs as much as recording it.
//
// Nothing watches an idle line, so a server that has closed it is found out by the
// next read. That is why no write may use one.
type line struct {
	server    url.URL  // the scheme and the host
	raw       net.Conn // below any TLS; nil if the line is down
	limit     io.LimitedReader
	in        *bufio.Reader
	out       *bufio.Writer
	idleSince time.Time
}

// suitsLine reports whether a read is a plain fetch.
func suitsLine(req *http.Request) bool {
	fetches := req.Method == http.MethodGet || req.Method == http.MethodHead
	return fetches && req.Body == nil && req.Header["Upgrade"] == nil
}

// fetch sends a read. The answer's body must be closed before the line is used again.
func (l *line) fetch(u *upstream, req *http.Request) (*http.Response, error) {
	server := url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host}
	if l.raw != nil && l.server == server && time.Since(l.idleSince) < u.pooled.IdleConnTimeout {
		res, err := l.exchange(req)
		switch {
		case err != nil:
		case res.StatusCode == http.StatusRequestTimeout && res.Close: // sent unasked, on closing an idle connection
			res.Body.Close()
		default:
			return res, nil
		}
	}
	l.hangUp()
	if err := l.open(req.Context(), u, server); err != nil {
		return nil, err
	}
	return l.exchange(req)
}

func (l *line) open(ctx context.Context, u *upstream, server url.URL) error {
	secure, port := server.Scheme == "https", "80"
	if secure {
		port = "443"
	}
	raw, err := u.dial(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), port)))
	if err != nil {
		return err
	}
	conn := raw
	if secure {
		conn, err = u.handshake(ctx, raw, server.Hostname())
	}
	if err != nil {
		raw.Close()
		return err
	}
	*l = line{server: server, raw: raw, limit: io.LimitedReader{R: conn}, out: bufio.NewWriter(conn)}
	l.in = bufio.NewReader(&l.limit)
	return nil
}

// handshake starts TLS with a server, on the same terms as the transports.
func (u *upstream) handshake(ctx context.Context, raw net.Conn, host string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, u.pooled.TLSHandshakeTimeout)
	defer cancel()
	config := u.pooled.TLSClientConfig.Clone()
	config.ServerName = host
	conn := tls.Client(raw, config)
	return conn, conn.HandshakeContext(ctx)
}

// exchange cuts the line if it fails, or once the request's context ends.
func (l *line) exchange(req *http.Request) (*http.Response, error) {
	raw := l.raw
	stopCutting := context.AfterFunc(req.Context(), func() { raw.Close() })
	res, err := l.writeAndRead(req)
	if err != nil {
		stopCutting()
		l.hangUp()
		return nil, err
	}
	last := res.Close || res.StatusCode == http.StatusSwitchingProtocols
	body := &lineBody{line: l, body: res.Body, stopCutting: stopCutting, last: last}
	if res.Body == http.NoBody {
		body.ended = true
		_ = body.Close() // it only frees the line
	} else {
		res.Body = body
	}
	return res, nil
}

func (l *line) writeAndRead(req *http.Request) (*http.Response, error) {
	if err := req.Write(l.out); err != nil {
		return nil, err
	}
	if err := l.out.Flush(); err != nil {
		return nil, err
	}
	l.limit.N = maxAnswerHead
	for {
		res, err := http.ReadResponse(l.in, req)
		if err != nil {
			return nil, err
		}
		interim := res.StatusCode/100 == 1 && res.StatusCode != http.StatusSwitchingProtocols
		if !interim {
			l.limit.N = math.MaxInt64
			return res, nil
		}
	}
}

func (l *line) hangUp() {
	if l.raw != nil {
		l.raw.Close()
	}
	*l = line{}
}

// A lineBody is the body of an answer on a line.
type lineBody struct {
	line        *line
	body        io.Reader
	stopCutting func() bool
	ended       bool // the body has been read to its end
	last        bool // the server takes no more requests on this connection
}

func (b *lineBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

// Close keeps the line up only if it has carried exactly one whole answer.
func (b *lineBody) Close() error {
	l := b.line
	if l == nil {
		return nil
	}
	b.line = nil
	uncut := b.stopCutting()
	if uncut && b.ended && !b.last && l.in.Buffered() == 0 {
		l.idleSince = time.Now()
	} else {
		l.hangUp()
	}
	return nil
}
