//go:build unix

package bench

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/martian/v3"
	martianlog "github.com/google/martian/v3/log"
	"github.com/google/martian/v3/mitm"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/capture"
	"github.com/kalka-mcp/kalka/har"
)

// The test binary becomes a proxy when this variable names one.
const (
	roleVariable = "KALKA_BENCH_PROXY"
	bare         = "martian"
	relay        = "relay" // kalka's proxy and guard, with no recorder
	kalka        = "kalka"
)

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := serve(role, os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// usage is what a proxy's process has used so far.
type usage struct {
	cpu      time.Duration
	heap     int64 // live bytes; only if a collection was asked for
	peak     int64 // bytes of heap ever taken from the system
	recorded int64
}

// serve runs a proxy and prints its address and CA. It answers each line of input
// with its usage, and ends with its input.
func serve(role, dir, serverCert string) error {
	der, err := base64.StdEncoding.DecodeString(serverCert)
	if err != nil {
		return err
	}
	root, err := x509.ParseCertificate(der)
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var recorded atomic.Int64
	var ca []byte
	if role == bare {
		ca, err = serveMartian(l, root)
	} else {
		ca, err = serveKalka(l, root, dir, role, &recorded)
	}
	if err != nil {
		return err
	}
	fmt.Println(l.Addr(), base64.StdEncoding.EncodeToString(ca))

	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var memory runtime.MemStats
		if in.Text() == "collect" {
			runtime.GC()
			runtime.GC() // the second empties the pools
			runtime.ReadMemStats(&memory)
		}
		var r syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &r); err != nil {
			return err
		}
		fmt.Println(r.Utime.Nano()+r.Stime.Nano(), memory.HeapAlloc, memory.HeapSys, recorded.Load())
	}
	return nil
}

// serveMartian runs martian with interception and nothing else.
func serveMartian(l net.Listener, root *x509.Certificate) ([]byte, error) {
	martianlog.SetLevel(martianlog.Silent)
	ca, key, err := mitm.NewAuthority("bare", "bare", time.Hour)
	if err != nil {
		return nil, err
	}
	config, err := mitm.NewConfig(ca, key)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(root)
	p := martian.NewProxy()
	p.SetRoundTripper(&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}})
	p.SetMITM(config)
	go func() { _ = p.Serve(l) }()
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}), nil
}

func serveKalka(l net.Listener, root *x509.Certificate, dir, role string, recorded *atomic.Int64) ([]byte, error) {
	run, err := newRun(dir)
	if err != nil {
		return nil, err
	}
	ca, err := run.LoadCA(context.Background())
	if err != nil {
		return nil, err
	}
	options := capture.ProxyOptions{CA: ca, Guard: run.Guard(), ExtraRoots: []*x509.Certificate{root}}
	if role == kalka {
		options.Record = func(e *har.Exchange) {
			run.Record(e)
			if e.Response.Body.Kind == har.JSON {
				recorded.Add(1)
			}
		}
	}
	p, err := capture.NewProxy(options)
	if err != nil {
		return nil, err
	}
	go func() { _ = p.Serve(l) }()
	return ca.PEM(), nil
}

// A process is a running proxy and a client of it.
type process struct {
	in     io.Writer
	out    *bufio.Reader
	client *http.Client
	site   string
}

func start(b *testing.B, role string, site *httptest.Server) *process {
	b.Helper()
	self, err := os.Executable()
	assert.NilError(b, err)
	cmd := exec.Command(self, b.TempDir(), base64.StdEncoding.EncodeToString(site.Certificate().Raw))
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	in, err := cmd.StdinPipe()
	assert.NilError(b, err)
	out, err := cmd.StdoutPipe()
	assert.NilError(b, err)
	assert.NilError(b, cmd.Start())
	b.Cleanup(func() {
		in.Close()
		assert.Check(b, cmd.Wait())
	})

	p := &process{in: in, out: bufio.NewReader(out), site: site.URL}
	var address, encoded string
	_, err = fmt.Fscanln(p.out, &address, &encoded)
	assert.NilError(b, err)
	ca, err := base64.StdEncoding.DecodeString(encoded)
	assert.NilError(b, err)
	roots := x509.NewCertPool()
	assert.Assert(b, roots.AppendCertsFromPEM(ca))
	p.client = &http.Client{Transport: &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: address}),
		TLSClientConfig: &tls.Config{RootCAs: roots},
	}}
	return p
}

func (p *process) usage(b *testing.B, command string) (u usage) {
	b.Helper()
	fmt.Fprintln(p.in, command)
	_, err := fmt.Fscanln(p.out, &u.cpu, &u.heap, &u.peak, &u.recorded)
	assert.NilError(b, err)
	return u
}

// get fetches path through the proxy, and checks that size bytes came.
func (p *process) get(b *testing.B, path string, size int64) {
	b.Helper()
	req, err := http.NewRequest(http.MethodGet, p.site+path, nil)
	assert.NilError(b, err)
	req.Header = browserHeader
	res, err := p.client.Do(req)
	assert.NilError(b, err)
	defer res.Body.Close()
	n, err := io.Copy(io.Discard, res.Body)
	if err != nil || n != size || res.StatusCode != http.StatusOK {
		b.Fatalf("GET %s: status %d, %d bytes of %d, error %v", path, res.StatusCode, n, size, err)
	}
}
