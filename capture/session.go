package capture

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/google/martian/v3"
)

const (
	// maxHead bounds what a client may send before its request head is complete.
	maxHead = 1 << 20
	// idleTimeout is how long a client may take to send its next request.
	idleTimeout = 5 * time.Minute
	// stallTimeout is how long a client may stall in a body that nobody needs.
	stallTimeout = 30 * time.Second
	// watchAfter is how long a request lasts before its client is watched for leaving.
	watchAfter = 250 * time.Millisecond
)

// A listener hands martian connections that close when ctx ends.
type listener struct {
	net.Listener
	ctx context.Context
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &clientConn{Conn: conn}
	c.release = context.AfterFunc(l.ctx, func() { conn.Close() })
	return c, nil
}

// A clientConn is the raw connection of a client. It bounds request heads, which
// martian does not.
type clientConn struct {
	net.Conn
	release func() bool
	closed  atomic.Bool
	serving atomic.Bool  // the head is complete
	head    atomic.Int64 // bytes read while it was not
}

func (c *clientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.serving.Load() && c.head.Add(int64(n)) > maxHead {
		c.cut()
		return 0, errors.New("the request head is too large")
	}
	return n, err
}

// Close is cut, for martian.
func (c *clientConn) Close() error {
	c.cut()
	return nil
}

func (c *clientConn) cut() {
	c.closed.Store(true)
	c.release()
	c.Conn.Close()
}

// A session is what the proxy knows of one client connection.
type session struct {
	martian *martian.Session
	target  string // host:port of the CONNECT being intercepted, if any

	// These are set by take. Inside TLS, rw is decrypted and conn is not.
	conn *clientConn
	rw   *bufio.ReadWriter

	line line // to the server
}

func sessionOf(req *http.Request) *session {
	const key = "kalka"
	m := martian.NewContext(req).Session()
	if s, ok := m.Get(key); ok {
		return s.(*session)
	}
	s := &session{martian: m}
	m.Set(key, s)
	return s
}

func (s *session) taken() bool { return s.conn != nil }

// take makes the connection the proxy's. Martian forwards and answers nothing on it
// from then on.
func (s *session) take() *session {
	if !s.taken() {
		conn, rw, _ := s.martian.Hijack() // fails only if repeated
		s.conn, s.rw = conn.(*clientConn), rw
	}
	return s
}

// next reads another request, and completes it as martian did the first. Martian
// would start a goroutine for each. It returns nil if the connection has ended,
// or is still martian's.
func (s *session) next(first *http.Request) *http.Request {
	if !s.taken() || s.conn.closed.Load() {
		return nil
	}
	_ = s.conn.SetDeadline(time.Now().Add(idleTimeout)) // on a closed connection, the read fails too
	req, err := http.ReadRequest(s.rw.Reader)
	if err != nil {
		s.conn.cut()
		return nil
	}
	req.URL.Scheme, req.URL.Host = first.URL.Scheme, cmp.Or(req.URL.Host, req.Host)
	req.TLS, req.RemoteAddr = first.TLS, first.RemoteAddr
	return req
}

// begin lifts the limits on time and size that apply between requests.
func (s *session) begin() {
	s.conn.serving.Store(true)
	s.readWithin(0)
	_ = s.conn.SetWriteDeadline(time.Time{}) // on a closed connection, the write fails too
}

// end readies the connection for another request, or closes it.
func (s *session) end(reuse bool) {
	if !reuse {
		s.conn.cut()
		return
	}
	s.conn.head.Store(0)
	s.conn.serving.Store(false)
}

// readWithin sets how long reads may take from now. Zero is without limit.
func (s *session) readWithin(d time.Duration) {
	var deadline time.Time
	if d != 0 {
		deadline = time.Now().Add(d)
	}
	_ = s.conn.SetReadDeadline(deadline) // on a closed connection, the read fails too
}

// send writes p to the client at once.
func (s *session) send(p []byte) error {
	if _, err := s.rw.Write(p); err != nil {
		return err
	}
	return s.rw.Flush()
}

// hangUp closes the connection without the reset that unread input would cause,
// which could destroy the answer just sent.
func (s *session) hangUp() {
	if closeWrite(s.conn.Conn) {
		s.readWithin(time.Second)
		_, _ = io.CopyN(io.Discard, s.conn.Conn, maxHead) // ends in an error, as meant
	}
	s.conn.cut()
}

func closeWrite(conn net.Conn) bool {
	half, ok := conn.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}

// watch calls gone if the client leaves while it waits, as it does a long poll or
// an event stream. It starts only once idle is closed, and reads until stop.
// A quick request never starts it.
func (s *session) watch(idle <-chan struct{}, gone func()) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(watchAfter, func() {
		defer close(stopped)
		select {
		case <-idle:
		case <-stopping:
			return
		}
		var timeout net.Error
		if _, err := s.rw.Peek(1); err != nil && (!errors.As(err, &timeout) || !timeout.Timeout()) {
			gone()
		}
	})
	return func() {
		if timer.Stop() {
			return
		}
		close(stopping)
		select {
		case <-idle: // otherwise the upload is reading, and must not be interrupted
			s.readWithin(-time.Second)
			<-stopped
			s.readWithin(0)
		case <-stopped:
		}
	}
}
