package capture

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

var (
	errLoop    = errors.New("that is the proxy's own address")
	errOffline = errors.New("with --upstream, nothing leaves this machine")
)

// An upstream is the proxy's only way out. It ignores the environment's proxy,
// follows no redirect, and speaks HTTP/1.1 alone, since Go's HTTP/2 client resends.
type upstream struct {
	standIn *url.URL // takes the in-scope requests, if set
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	isProxy func(net.Conn) bool

	pooled *http.Transport
	single *http.Transport // uses a connection once, and so never resends
}

func newUpstream(standIn *url.URL, extraRoots []*x509.Certificate, isProxy func(net.Conn) bool) (*upstream, error) {
	if s := standIn; s != nil {
		if s.Scheme != "http" && s.Scheme != "https" || !pack.IsLoopback(s) ||
			s.User != nil || s.Path != "" && s.Path != "/" || s.RawQuery != "" {
			return nil, errors.New("--upstream takes a loopback URL with no path, such as http://127.0.0.1:8080")
		}
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if len(extraRoots) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		for _, root := range extraRoots {
			roots.AddCert(root)
		}
		config.RootCAs = roots
	}
	u := &upstream{standIn: standIn, isProxy: isProxy, connect: (&net.Dialer{Timeout: 30 * time.Second}).DialContext}
	u.pooled = &http.Transport{
		Protocols:           new(http.Protocols),
		DialContext:         u.dial,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 15 * time.Second,
		DisableCompression:  true,
		MaxIdleConns:        128,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     30 * time.Second,
	}
	u.pooled.Protocols.SetHTTP1(true)
	u.single = u.pooled.Clone()
	u.single.DisableKeepAlives = true
	return u, nil
}

func (u *upstream) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if u.standIn != nil && !pack.IsLoopback(&url.URL{Host: address}) {
		return nil, errOffline
	}
	conn, err := u.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if u.isProxy(conn) {
		conn.Close()
		return nil, errLoop
	}
	return conn, nil
}

// roundTrip sends req, and a write at most once. A plain read goes on the client's own line.
//
// When a reused connection drops, Go resends a GET, or any request with an
// idempotency key, unless it has a body that cannot be had again. No request here
// has a GetBody, so only a write with no body needs a connection of its own.
func (u *upstream) roundTrip(req *http.Request, write bool, own *line) (*http.Response, error) {
	switch {
	case write && req.Body == nil:
		return u.single.RoundTrip(req)
	case !write && suitsLine(req):
		return own.fetch(u, req)
	}
	return u.pooled.RoundTrip(req)
}

func (u *upstream) close() {
	u.pooled.CloseIdleConnections()
	u.single.CloseIdleConnections()
}
