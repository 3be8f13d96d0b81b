package relay

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/proxy"
	"gotest.tools/v3/assert"
)

func allowAll(string) bool { return true }

// through connects to address by way of r.
func through(t *testing.T, r *Relay, address string) (net.Conn, error) {
	dialer, err := proxy.SOCKS5("tcp", r.listener.Addr().String(), nil, nil)
	assert.NilError(t, err)
	conn, err := dialer.Dial("tcp", address)
	if err == nil {
		t.Cleanup(func() { conn.Close() })
	}
	return conn, err
}

func start(t *testing.T, c Config) *Relay {
	r, err := Listen(c)
	assert.NilError(t, err)
	t.Cleanup(r.Close)
	return r
}

func TestBytesPassOnlyWhileVouchedFor(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	defer l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	var gone atomic.Bool
	r := start(t, Config{Allow: allowAll, Vouch: func(context.Context) error {
		if gone.Load() {
			return errors.New("gone")
		}
		return nil
	}})
	client, err := through(t, r, "localhost:"+port)
	assert.NilError(t, err)
	server, err := l.Accept()
	assert.NilError(t, err)
	defer server.Close()

	_, _ = io.WriteString(client, "read")
	_, err = io.ReadFull(server, make([]byte, len("read")))
	assert.NilError(t, err)
	gone.Store(true)
	_, _ = io.WriteString(client, "pay")
	rest, _ := io.ReadAll(server)
	assert.Equal(t, string(rest), "")
}

func TestAStandInTakesOnlyItsHostsAndIsVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "for "+r.Host) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	route := Route{Covers: func(host string) bool { return strings.HasSuffix(host, "shop.test") }}
	route.StandIn, _ = url.Parse(server.URL)
	get := func(r *Relay, address string) string {
		conn, err := through(t, r, address)
		if err != nil {
			return "refused"
		}
		_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\nHost: shop.test\r\n\r\n")
		answer, _ := io.ReadAll(conn)
		_, body, _ := strings.Cut(string(answer), "\r\n\r\n")
		return body
	}

	untrusting := start(t, Config{Route: route, Allow: allowAll})
	assert.Equal(t, get(untrusting, "shop.test:80"), "")
	assert.Equal(t, untrusting.Reached(), 0)

	route.Roots = []*x509.Certificate{server.Certificate()}
	r := start(t, Config{Route: route, Allow: func(host string) bool { return host != "held.shop.test" }})
	assert.Equal(t, get(r, "SHOP.test.:80"), "for shop.test")
	assert.Equal(t, get(r, "HELD.shop.test.:80"), "refused")
	assert.Equal(t, get(r, "elsewhere.test:80"), "refused")
	assert.Equal(t, r.Reached(), 1)
}

func FuzzReadRequest(f *testing.F) {
	f.Add([]byte("\x05\x01\x00\x05\x01\x00\x03\x09shop.test\x01\xbb"))
	f.Add([]byte("\x05\x01\x00\x05\x01\x00\x03\x01.\x01\xbb"))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		conn := struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(sent), io.Discard}
		if host, port, err := readRequest(conn); err == nil {
			assert.Check(t, host != "" && port != "" && host == strings.ToLower(host))
		}
	})
}
