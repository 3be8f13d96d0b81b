package capture

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/google/martian/v3"
	martianlog "github.com/google/martian/v3/log"
	"github.com/google/martian/v3/mitm"

	"github.com/kalka-mcp/kalka/har"
)

// ProxyOptions configure a [Proxy]. CA and Guard are required. The functions may
// be called concurrently, and must not call [Proxy.Close].
type ProxyOptions struct {
	CA    *CA
	Guard *Guard

	// Record receives each in-scope exchange once it ends, and held ones with
	// Withheld set. A body past [har.MaxBodySize], or cut short, is Unseen. The
	// exchange and all that it points to are valid only during the call.
	Record func(*har.Exchange)

	// ExtraRoots are trusted for upstream servers, besides the system's roots.
	ExtraRoots []*x509.Certificate

	// Password, if set, must be given as proxy Basic credentials, under any user
	// name. Without one the proxy serves on loopback only.
	Password string

	// Upstream, if set, is a loopback server that gets every in-scope request, with
	// the request's own path and Host. Nothing then leaves the machine.
	Upstream *url.URL

	// Problem receives redacted failures that the person should hear of, such as an
	// untrusted server or a client that refuses the CA. Each is reported once.
	Problem func(error)
}

// A Proxy is an HTTP proxy that decrypts and records the hosts of its guard's
// policy, and tunnels the others blind. Traffic passes unchanged, and a stream
// as it comes.
//
// Martian accepts connections, intercepts TLS and parses the first request. The
// proxy takes each connection over from there, because martian would forward a
// request whose check failed, hold back streams, and hang on WebSockets.
type Proxy struct {
	options  ProxyOptions
	martian  *martian.Proxy
	upstream *upstream
	problems problems

	ctx      context.Context // ends when the proxy closes
	cancel   context.CancelFunc
	handlers sync.WaitGroup
	closing  sync.Once

	mu        sync.Mutex // orders the start of any work before or after cancel
	listeners []net.Listener
}

// silenceMartian keeps martian from logging, since its messages quote requests.
var silenceMartian = sync.OnceFunc(func() { martianlog.SetLogger(silent{}) })

type silent struct{}

func (silent) Infof(string, ...any)  {}
func (silent) Debugf(string, ...any) {}
func (silent) Errorf(string, ...any) {}

// NewProxy returns a proxy that is ready to [Proxy.Serve].
func NewProxy(o ProxyOptions) (*Proxy, error) {
	if o.CA == nil || o.Guard == nil {
		return nil, errors.New("a proxy needs a CA and a guard")
	}
	silenceMartian()
	p := &Proxy{options: o, martian: martian.NewProxy(), problems: problems{tell: o.Problem}}

	var err error
	if p.upstream, err = newUpstream(o.Upstream, o.ExtraRoots, p.listensAt); err != nil {
		return nil, err
	}
	intercept, err := mitm.NewConfig(o.CA.cert, o.CA.key)
	if err != nil {
		return nil, fmt.Errorf("making the proxy's TLS key: %w", err)
	}
	intercept.SetOrganization("kalka")
	intercept.SetValidity(clockSkew)
	intercept.SetHandshakeErrorCallback(p.handshakeFailed)

	p.martian.SetMITM(intercept)
	p.martian.SetRoundTripper(noForwarding{})
	p.martian.SetRequestModifier(martian.RequestModifierFunc(func(req *http.Request) error {
		p.handle(req)
		return nil
	}))
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p, nil
}

// noForwarding leaves martian no way of its own to send a request.
type noForwarding struct{}

func (noForwarding) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the request was not checked")
}

// Serve answers the connections of l until [Proxy.Close], and then returns nil.
// It closes l before it returns.
func (p *Proxy) Serve(l net.Listener) error {
	defer l.Close()
	if a, ok := l.Addr().(*net.TCPAddr); ok && !a.IP.IsLoopback() && p.options.Password == "" {
		return fmt.Errorf("%s is not a loopback address, so the proxy needs a password to listen there", a)
	}
	p.mu.Lock()
	open := p.ctx.Err() == nil
	if open {
		p.listeners = append(p.listeners, l)
	}
	p.mu.Unlock()
	if !open {
		return nil
	}
	if err := p.martian.Serve(listener{l, p.ctx}); p.ctx.Err() == nil {
		return err
	}
	return nil
}

// Close stops listening and cuts every connection, open tunnels included.
// Exchanges in flight are recorded as far as they got, and no function of the
// options is called once Close has returned. It may be called again.
func (p *Proxy) Close() error {
	p.closing.Do(func() {
		p.mu.Lock()
		p.cancel()
		listeners := p.listeners
		p.mu.Unlock()
		for _, l := range listeners {
			l.Close()
		}
		p.handlers.Wait()
		p.martian.Close()
		p.upstream.close()
	})
	return nil
}

// enter registers work that Close must wait for, unless the proxy has closed.
func (p *Proxy) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.handlers.Add(1)
	return true
}

// handle deals with a request that martian has read and, if that takes the
// connection over, with all that follow it.
func (p *Proxy) handle(first *http.Request) {
	s := sessionOf(first)
	if !p.enter() {
		s.take().conn.cut()
		return
	}
	defer p.handlers.Done()
	defer s.line.hangUp()
	defer func() {
		if recover() != nil {
			s.take().conn.cut()
			p.problems.report(errors.New("the proxy dropped a connection after an internal error: this is a bug in kalka"))
		}
	}()

	for req := first; req != nil; req = s.next(first) {
		p.answer(s, req)
	}
}

// answer deals with one request.
func (p *Proxy) answer(s *session, req *http.Request) {
	switch {
	case p.ctx.Err() != nil, s.taken() && s.conn.closed.Load():
		// What was left in the buffer of a closed connection is not a request.
		s.take().conn.cut()
	case s.target == "" && !p.authorised(req):
		s.take().challenge(req)
	case req.Method == http.MethodConnect:
		p.connect(s, req)
	default:
		if s.target != "" && !s.taken() {
			p.problems.handshake(hostName(s.target), true)
		}
		p.forward(s.take(), req)
	}
}

// listensAt reports whether conn, just dialled, leads back to this proxy.
func (p *Proxy) listensAt(conn net.Conn) bool {
	near, _ := conn.LocalAddr().(*net.TCPAddr)
	far, _ := conn.RemoteAddr().(*net.TCPAddr)
	if near == nil || far == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.listeners {
		own, ok := l.Addr().(*net.TCPAddr)
		if ok && own.Port == far.Port &&
			(own.IP.Equal(far.IP) || own.IP.IsUnspecified() && (far.IP.IsLoopback() || far.IP.Equal(near.IP))) {
			return true
		}
	}
	return false
}
