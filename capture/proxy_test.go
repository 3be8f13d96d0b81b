package capture

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har"
)

func TestOnlyThePacksHostsAreDecrypted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	for host, blind := range map[string]bool{shop: false, "SHOP.example.com.:8443": false, login: true, other: true} {
		a := r.do("GET", "https://"+host+"/", "")
		assert.Equal(t, a.text, `{"ok":true}`)
		assert.Equal(t, a.TLS.PeerCertificates[0].Equal(r.site.Certificate()), blind, host)
	}
	for _, host := range []string{login, other} {
		assert.Equal(t, r.do("GET", "http://"+host+"/", "").text, `{"ok":true}`)
	}
	assert.Equal(t, len(r.exchanges()), 2)
	assert.Equal(t, len(r.problems.all()), 0)
}

func TestATunnelCannotNameACapturedHostInside(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	_, err := io.WriteString(r.secure(other), "POST /pay HTTP/1.1\r\nHost: "+shop+"\r\n\r\n")
	assert.Assert(t, err != nil)
	assert.Equal(t, len(r.arrivals.all()), 0)
	assert.Check(t, is.Contains(r.problems.all()[0], "the tunnel was closed"))
}

func TestATunnelPassesOnAHalfClose(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, _ *http.Request) {
		if conn, in, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "go on")
			rest, _ := io.ReadAll(in)
			fmt.Fprintf(conn, "got %s", rest)
		}
	}})
	w := r.dial()
	w.write("CONNECT " + other + ":80 HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nHost: x\r\n\r\n")
	expect(t, w.in, "HTTP/1.1 200 Connection established\r\n\r\ngo on")
	w.write("this")
	assert.Assert(t, closeWrite(w.Conn))
	rest, err := io.ReadAll(w.in)
	assert.NilError(t, err)
	assert.Equal(t, string(rest), "got this")
}

func TestAnUntrustedServerGetsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{change: func(o *ProxyOptions) { o.ExtraRoots = nil }})
	for range 2 {
		a := r.do("POST", "https://"+shop+"/order?token=s3cret", "{}")
		assert.Equal(t, a.StatusCode, http.StatusBadGateway)
		assert.Check(t, is.Contains(a.text, "nothing was sent"))
	}
	assert.Equal(t, len(r.arrivals.all()), 0)
	problems := r.problems.all()
	assert.Equal(t, len(problems), 1)
	assert.Check(t, is.Contains(problems[0], "--extra-ca"))
	assert.Check(t, !strings.Contains(problems[0], "s3cret") && !strings.Contains(problems[0], "may have"))
}

func TestAMalformedAnswerIsNotQuoted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{handler: func(w http.ResponseWriter, _ *http.Request) { rawAnswer(w, "Ivanov\r\n\r\n") }})
	a := r.do("GET", "https://"+shop+"/", "")
	assert.Equal(t, a.StatusCode, http.StatusBadGateway)
	assert.Check(t, is.Contains(r.problems.all()[0], "no valid answer"))
	assert.Check(t, !strings.Contains(a.text+r.problems.all()[0], "Ivanov"))
}

func TestAClientThatRefusesTheCAIsReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	// hangUp ends a connection and waits until the proxy has dealt with that.
	hangUp := func(w *wire) {
		closeWrite(w.Conn)
		_, _ = io.Copy(io.Discard, w.Conn)
	}
	walkOut := func(host string) {
		w := r.dial()
		assert.Equal(t, w.connect(host+":443"), http.StatusOK)
		w.write("\x16\x03")
		hangUp(w)
	}

	r.do("GET", "https://"+shop+"/", "")
	for range maxWalkouts {
		assert.Equal(t, len(r.problems.all()), 0)
		walkOut(shop)
		walkOut(api)
	}
	w := r.dial()
	assert.Equal(t, w.connect(shop+":443"), http.StatusOK)
	assert.Assert(t, tls.Client(w.Conn, &tls.Config{ServerName: shop, RootCAs: x509.NewCertPool()}).Handshake() != nil)
	hangUp(w)

	problems := r.problems.all()
	assert.Equal(t, len(problems), 2)
	assert.Check(t, is.Contains(problems[0], "refused kalka's certificate for "+api))
	assert.Check(t, is.Contains(problems[1], "refused kalka's certificate for "+shop))
}

func TestPassword(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{
		change:  func(o *ProxyOptions) { o.Password = "open sesame" },
		handler: func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, req.Header["Proxy-Authorization"]) },
	})
	assert.Equal(t, r.dial().connect(shop+":443"), http.StatusProxyAuthRequired)
	assert.Equal(t, r.dial().connect(other+":443"), http.StatusProxyAuthRequired)
	for _, user := range []*url.Userinfo{nil, url.User("open sesame"), url.UserPassword("me", "open")} {
		r.client = r.clientAs(user)
		a := r.do("POST", "http://"+shop+"/order", "{}")
		assert.Equal(t, a.StatusCode, http.StatusProxyAuthRequired)
		assert.Equal(t, a.Header.Get("Proxy-Authenticate"), `Basic realm="kalka"`)
	}
	assert.Equal(t, len(r.dials.all()), 0)

	r.client = r.clientAs(url.UserPassword("anyone", "open sesame"))
	for _, address := range []string{"http://" + shop, "https://" + shop, "https://" + shop, "https://" + other} {
		assert.Equal(t, r.do("GET", address, "").text, "[]")
	}
}

// claims is a loopback listener that gives another address.
type claims struct {
	net.Listener
	addr net.Addr
}

func (c claims) Addr() net.Addr { return c.addr }

func TestOnlyLoopbackNeedsNoPassword(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	assert.ErrorContains(t, r.proxy.Serve(claims{l, &net.TCPAddr{IP: net.IPv4zero}}), "needs a password")
}

func TestUpstream(t *testing.T) {
	t.Parallel()
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, req.Host, req.RequestURI)
	}))
	defer standIn.Close()
	address := standIn.Listener.Addr().String()
	r := newRig(t, rigOptions{change: func(o *ProxyOptions) { o.Upstream = &url.URL{Scheme: "http", Host: address} }})

	assert.Equal(t, r.do("GET", "https://"+shop+"/a%2Fb?c", "").text, shop+"/a%2Fb?c")
	assert.Equal(t, r.do("GET", "http://"+api+"/", "").text, api+"/")
	assert.Equal(t, r.do("POST", "https://"+shop+"/pay", "").StatusCode, http.StatusForbidden)
	assert.Equal(t, r.dial().connect(login+":443"), http.StatusBadGateway)
	assert.Check(t, is.Contains(r.do("GET", "http://"+other+"/", "").text, "nothing leaves this machine"))
	for _, dialled := range r.dials.all() {
		assert.Equal(t, dialled, address)
	}
	assert.Equal(t, r.exchanges()[0].URL.String(), "https://"+shop+"/a%2Fb?c")

	options := r.proxy.options
	for _, bad := range []string{"https://" + shop, "http://localhost.example.com", "ftp://127.0.0.1", "http://127.0.0.1/api"} {
		var err error
		options.Upstream, err = url.Parse(bad)
		assert.NilError(t, err)
		_, err = NewProxy(options)
		assert.ErrorContains(t, err, "takes a loopback URL", bad)
	}
}

func TestTheProxyDoesNotLoopIntoItself(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	for _, scheme := range []string{"http://", "https://"} {
		a := r.do("GET", scheme+r.addr+"/", "")
		assert.Equal(t, a.StatusCode, http.StatusBadGateway)
		assert.Check(t, is.Contains(a.text, "the proxy's own address"))
	}
	assert.Equal(t, len(r.dials.all()), 2)
}

func TestBadInputClosesOnlyItsConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{change: func(o *ProxyOptions) {
		o.Record = func(e *har.Exchange) {
			if e.URL.Path == "/bug" {
				panic("broken recorder")
			}
		}
	}})
	for _, input := range []string{
		"s3cret nonsense\r\n\r\n",
		"GET http://" + shop + "/endless HTTP/1.1\r\nX: " + strings.Repeat("x", 2*maxHead),
		"GET http://" + shop + "/bug HTTP/1.1\r\n\r\n",
	} {
		w := r.dial()
		fmt.Fprint(w, input)
		_, err := io.Copy(io.Discard, w)
		assert.Assert(t, !os.IsTimeout(err))
	}
	assert.Equal(t, r.do("GET", "http://"+shop+"/", "").StatusCode, http.StatusOK)
	assert.DeepEqual(t, r.arrivals.all(), []string{"GET " + shop + "/bug", "GET " + shop + "/"})
	assert.NilError(t, r.proxy.Close())
	assert.Check(t, is.Contains(r.problems.all()[0], "a bug in kalka"))
}

func TestCloseCutsEverything(t *testing.T) {
	t.Parallel()
	waiting := make(chan struct{})
	r := newRig(t, rigOptions{handler: func(_ http.ResponseWriter, req *http.Request) {
		close(waiting)
		<-req.Context().Done()
	}})
	idle, tunnel, unshaken, stalled, polling := r.dial(), r.dial(), r.dial(), r.dial(), r.secure(shop)
	assert.Equal(t, tunnel.connect(other+":443"), http.StatusOK)
	assert.Equal(t, unshaken.connect(shop+":443"), http.StatusOK)
	stalled.write("POST http://" + other + "/ HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
	polling.write("GET /poll HTTP/1.1\r\nHost: " + shop + "\r\n\r\n")
	await(t, waiting)

	recorded := r.exchanges()
	assert.Equal(t, len(recorded), 1)
	assert.Equal(t, recorded[0].Status, 0)
	for _, w := range []*wire{idle, tunnel, unshaken, stalled, polling} {
		_, err := io.Copy(io.Discard, w)
		assert.Assert(t, !os.IsTimeout(err))
	}
	assert.DeepEqual(t, r.problems.all(), []string(nil))
	assert.DeepEqual(t, r.holds.all(), []Hold(nil))

	l, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	assert.NilError(t, r.proxy.Serve(l))
}

func TestNothingIsRecordedAfterClose(t *testing.T) {
	t.Parallel()
	var closed atomic.Bool
	var count atomic.Int64
	busy := make(chan struct{})
	r := newRig(t, rigOptions{
		handler: func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, strings.Repeat(req.URL.Path, 500)) },
		change: func(o *ProxyOptions) {
			o.Record = func(e *har.Exchange) {
				if count.Add(1) == 100 {
					close(busy)
				}
				if body := e.Response.Body; body.Kind == har.Text {
					assert.Check(t, string(body.Data) == strings.Repeat(e.URL.Path, 500), "exchanges were mixed up")
				}
				assert.Check(t, !closed.Load())
			}
		},
	})
	var clients sync.WaitGroup
	for i := range 8 {
		client := r.clientAs(nil)
		clients.Go(func() {
			for {
				res, err := client.Get(fmt.Sprintf("https://%s/client%d", shop, i))
				if err != nil {
					return
				}
				_, _ = io.Copy(io.Discard, res.Body)
				res.Body.Close()
			}
		})
	}
	await(t, busy)
	assert.NilError(t, r.proxy.Close())
	closed.Store(true)
	clients.Wait()
}
