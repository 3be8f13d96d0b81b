package capture

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
)

// connect answers a CONNECT. It leaves an in-scope host for martian to decrypt,
// and tunnels any other.
func (p *Proxy) connect(s *session, req *http.Request) {
	if s.taken() || s.target != "" {
		s.take().dismiss(req, badRequest(req, "A CONNECT must be the first request on its connection."))
		return
	}
	host, port, err := net.SplitHostPort(req.Host)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || !validHost(host) {
		s.take().dismiss(req, badRequest(req, "A CONNECT needs an ASCII host and a port."))
		return
	}
	target := authority(req.Host)

	v := p.options.Guard.judgeHost(target)
	if v.decrypt {
		s.target, req.Host = target, target
		return
	}
	if h := p.options.Guard.hold(v); h != nil {
		s.take().dismiss(req, refusal(req, h))
		return
	}
	p.tunnel(s.take(), req, target)
}

// tunnel relays bytes between the client and target without reading them.
func (p *Proxy) tunnel(s *session, req *http.Request, target string) {
	s.begin()
	server, err := p.upstream.dial(p.ctx, "tcp", target)
	if err != nil {
		s.dismiss(req, badGateway(req, unreachable(target, err)))
		return
	}
	cut := func() {
		server.Close()
		s.conn.cut()
	}
	defer cut()
	defer context.AfterFunc(p.ctx, cut)()
	if s.send([]byte("HTTP/1.1 200 Connection established\r\n\r\n")) != nil {
		return
	}

	// Each direction passes on its end, so that the other can still finish.
	down := make(chan struct{})
	go func() {
		defer close(down)
		if _, err := io.Copy(s.conn.Conn, server); err != nil || !closeWrite(s.conn.Conn) {
			cut()
		}
	}()
	name, hello := serverName(s.conn, s.rw.Reader)
	if !p.mayTunnelTo(name, target) {
		cut()
	} else if _, err := io.Copy(server, io.MultiReader(hello, s.rw.Reader)); err != nil || !closeWrite(server) {
		cut()
	}
	<-down
}

// mayTunnelTo reports whether a tunnel to target may carry TLS for name. An app
// that connects by address must not reach one of the pack's hosts unguarded.
func (p *Proxy) mayTunnelTo(name, target string) bool {
	if name == "" {
		return true
	}
	v := p.options.Guard.judgeHost(name)
	if v.kind == HeldFault {
		p.options.Guard.hold(v)
		return false
	}
	if v.decrypt {
		p.problems.report(fmt.Errorf("a client asked for a tunnel to %s and then for %s inside it, "+
			"which the guard could not check: the tunnel was closed", hostName(target), hostName(name)))
	}
	return !v.decrypt
}

// serverName returns the host that the client names in the clear if it opens with
// a TLS greeting, and the bytes taken from r to find out.
func serverName(conn net.Conn, r *bufio.Reader) (name string, taken *bytes.Buffer) {
	const tlsHandshake = 22
	taken = new(bytes.Buffer)
	if first, err := r.Peek(1); err != nil || first[0] != tlsHandshake {
		return "", taken
	}
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, errors.New("only the greeting is read")
	}}
	_ = tls.Server(muteConn{conn, io.TeeReader(r, taken)}, config).Handshake() // fails, as meant
	return name, taken
}

// A muteConn reads from r and writes nothing.
type muteConn struct {
	net.Conn
	r io.Reader
}

func (c muteConn) Read(p []byte) (int, error)  { return c.r.Read(p) }
func (c muteConn) Write(p []byte) (int, error) { return len(p), nil }

// socket relays an upgraded connection until either side ends it.
func (p *Proxy) socket(s *session, server io.ReadWriteCloser) {
	cut := func() {
		server.Close()
		s.conn.cut()
	}
	defer context.AfterFunc(p.ctx, cut)()
	down := make(chan struct{})
	go func() {
		defer close(down)
		defer cut()
		_, _ = io.Copy(sender{s}, server) // however it ends, the socket is over
	}()
	_, _ = io.Copy(server, s.rw.Reader) // likewise
	cut()
	<-down
}

// A sender writes to a client without buffering.
type sender struct{ *session }

func (s sender) Write(p []byte) (int, error) {
	if err := s.send(p); err != nil {
		return 0, err
	}
	return len(p), nil
}
