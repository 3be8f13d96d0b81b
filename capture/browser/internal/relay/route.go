package relay

import (
	"bufio"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

const dialTimeout = 30 * time.Second

// A Route says where connections go. The zero Route leads to the real hosts.
type Route struct {
	// StandIn, if set, is a loopback server that takes the place of the covered
	// hosts. No other host is then reached, unless it is on loopback too.
	StandIn *url.URL
	// Covers picks the hosts of the stand-in. Nil picks all.
	Covers func(host string) bool
	// Roots are trusted beside the system's.
	Roots []*x509.Certificate
}

// IsLoopback reports whether host is this machine by its very name.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return Canonical(host) == "localhost" || err == nil && addr.IsLoopback()
}

// Port returns the port of an http or https URL, written or not.
func Port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

func (r Route) diverts(host string) bool {
	return r.StandIn != nil && (r.Covers == nil || r.Covers(host))
}

func (r Route) dial(ctx context.Context, host, port string) (net.Conn, error) {
	switch {
	case r.diverts(host):
		host, port = r.StandIn.Hostname(), Port(r.StandIn)
	case r.StandIn != nil && !IsLoopback(host):
		return nil, errors.New("with an upstream, nothing leaves this machine")
	}
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}

// Dial returns a connection on which to speak HTTP/1.1 to the server of u.
func (r Route) Dial(ctx context.Context, u *url.URL) (net.Conn, error) {
	host := Canonical(u.Hostname())
	conn, err := r.dial(ctx, host, Port(u))
	if err != nil {
		return nil, err
	}
	if r.diverts(host) {
		u = r.StandIn
	}
	secured, _, err := r.secure(ctx, conn, u, nil)
	return secured, err
}

// secure starts TLS on conn if u is https, and returns the protocol agreed on.
func (r Route) secure(ctx context.Context, conn net.Conn, u *url.URL, protocols []string) (net.Conn, string, error) {
	if u.Scheme != "https" {
		return conn, "", nil
	}
	config := &tls.Config{ServerName: u.Hostname(), NextProtos: protocols, MinVersion: tls.VersionTLS12}
	if len(r.Roots) > 0 {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		for _, root := range r.Roots {
			config.RootCAs.AddCert(root)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	client := tls.Client(conn, config)
	if err := client.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, "", err
	}
	return client, client.ConnectionState().NegotiatedProtocol, nil
}

// A buffered connection can be looked into before it is read.
type buffered struct {
	net.Conn
	r *bufio.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.r.Read(p) }

// bridge joins a browser to the stand-in, whichever of them speaks TLS. They agree
// on HTTP/2 or 1.1 between themselves, and one connection stays one connection.
func (r Route) bridge(ctx context.Context, browser buffered, standIn net.Conn) (near, far net.Conn, err error) {
	const tlsHandshake = 22
	first, err := browser.r.Peek(1)
	if err != nil {
		return nil, nil, err
	}
	if first[0] != tlsHandshake {
		far, _, err = r.secure(ctx, standIn, r.StandIn, nil)
		return browser, far, err
	}
	server := tls.Server(browser, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		cert, err := throwaway()
		if err != nil {
			return nil, err
		}
		config := &tls.Config{Certificates: []tls.Certificate{cert}, SessionTicketsDisabled: true}
		var protocol string
		if far, protocol, err = r.secure(ctx, standIn, r.StandIn, hello.SupportedProtos); protocol != "" {
			config.NextProtos = []string{protocol}
		}
		return config, err
	}})
	err = server.HandshakeContext(ctx)
	return server, far, err
}

// throwaway is the certificate shown for a stand-in, to a browser that checks none.
var throwaway = sync.OnceValues(func() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	now := time.Now()
	template := &x509.Certificate{DNSNames: []string{"stand-in.invalid"}, NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(0, 0, 30)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
})
