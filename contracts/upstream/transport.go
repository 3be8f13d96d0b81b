package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// A Transport carries requests that have passed every check. It follows no redirect.
type Transport interface {
	// Do sends a read, which it may repeat.
	Do(*http.Request) (*http.Response, error)
	// DoOnce sends a request that must arrive at most once. If it is certain
	// that nothing left, its error is a [NotSentError], or has a method NotSent that returns true.
	DoOnce(*http.Request) (*http.Response, error)
}

// ParseStandIn reads the URL of a stand-in server, which must be on this machine.
func ParseStandIn(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || !pack.IsLoopback(u) ||
		u.User != nil || u.RawQuery != "" || u.Path != "" && u.Path != "/" {
		return nil, errors.New("a stand-in server must be on this machine, and have no path: give a URL such as http://127.0.0.1:8080")
	}
	return u, nil
}

// direct is the Transport that sends over its own connections.
type direct struct {
	reads, once *http.Transport
	standIn     *url.URL
}

// Direct returns the Transport that a client has by default. It trusts roots,
// or the system's if that is nil. If standIn is not nil, every request goes
// there, with its own path and Host.
func Direct(roots *x509.CertPool, standIn *url.URL) Transport {
	return DirectTLS(&tls.Config{RootCAs: roots}, standIn)
}

// DirectTLS is [Direct] with a TLS configuration of the caller's, which it limits to TLS 1.2 or later.
func DirectTLS(config *tls.Config, standIn *url.URL) Transport {
	config = config.Clone()
	config.MinVersion = max(config.MinVersion, tls.VersionTLS12)
	base := func() *http.Transport {
		return &http.Transport{
			Proxy:                  proxyOf,
			DialContext:            (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSClientConfig:        config.Clone(),
			TLSHandshakeTimeout:    15 * time.Second,
			IdleConnTimeout:        time.Minute,
			MaxResponseHeaderBytes: 1 << 20,
			Protocols:              new(http.Protocols),
		}
	}
	d := &direct{reads: base(), once: base(), standIn: standIn}
	d.reads.Protocols.SetHTTP1(true)
	d.reads.Protocols.SetHTTP2(true)
	// net/http sends a request again, unasked, when a reused connection dies or an
	// HTTP/2 stream is refused. A new HTTP/1.1 connection rules both out.
	d.once.Protocols.SetHTTP1(true)
	d.once.DisableKeepAlives = true
	return d
}

func (d *direct) Do(req *http.Request) (*http.Response, error) {
	return d.reads.RoundTrip(d.aim(req))
}

func (d *direct) DoOnce(req *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	req = d.aim(req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})))
	req.GetBody = nil
	resp, err := d.once.RoundTrip(req)
	if err != nil && !connected.Load() {
		err = NotSentError{Err: err}
	}
	return resp, err
}

func (d *direct) aim(req *http.Request) *http.Request {
	req = req.Clone(req.Context())
	if d.standIn != nil {
		req.Host, req.URL.Scheme, req.URL.Host = req.URL.Host, d.standIn.Scheme, d.standIn.Host
	}
	return req
}

// A NotSentError is how a [Transport] says that nothing of a request left.
type NotSentError struct{ Err error }

func (e NotSentError) Error() string { return e.Err.Error() }
func (e NotSentError) Unwrap() error { return e.Err }

// NotSent returns true.
func (NotSentError) NotSent() bool { return true }

func certainlyNotSent(err error) bool {
	var sure interface{ NotSent() bool }
	return errors.As(err, &sure) && sure.NotSent()
}

// errTooLarge is the cause when an answer passes the cap.
type errTooLarge int64

func (e errTooLarge) Error() string {
	return fmt.Sprintf("the answer is larger than %d bytes", int64(e))
}
