package contracttest

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// Check returns a RoundTripper that sends through next, or
// [http.DefaultTransport] if that is nil, and records the shapes of what passes.
// When the test ends, it checks them against the pack's contracts.
//
// Breaking drift fails the test, with the findings and a diff of the shapes, and
// so does traffic that shows no operation at all. Warnings are logged. Nothing
// that it prints holds a value.
//
// A request to a loopback server, such as an [net/http/httptest.Server], counts
// for whichever of the pack's hosts has its path. Bodies are read whole before
// they are passed on; event streams and upgrades pass unrecorded.
func Check(t testing.TB, ref string, next http.RoundTripper) http.RoundTripper {
	t.Helper()
	if next == nil {
		next = http.DefaultTransport
	}
	p := open(t, ref)
	stored, err := p.Fixtures(t.Context())
	must(t, err)
	r := &recorder{pack: p, next: next, traffic: p.NewTraffic(pack.TrafficOptions{})}
	t.Cleanup(func() {
		t.Helper()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.err != nil {
			t.Errorf("contracttest: %v", r.err)
		}
		report(t, p, contracts.Verify(p.Contracts, r.traffic.Fixtures(), func(route fixtures.Route) bool {
			return slices.ContainsFunc(stored, func(f *fixtures.Fixture) bool { return f.Route.Key() == route.Key() })
		}))
	})
	return r
}

type recorder struct {
	pack *pack.Pack
	next http.RoundTripper

	mu      sync.Mutex
	traffic *pack.Traffic
	err     error
}

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	var sent []byte
	if req.Body != nil && req.Body != http.NoBody {
		req = req.Clone(req.Context())
		sent, req.Body = copyOf(req.Body)
	}
	started := time.Now()
	resp, err := r.next.RoundTrip(req)
	if err != nil || resp.StatusCode == http.StatusSwitchingProtocols || strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return resp, err
	}
	var answer []byte
	if resp.Body != nil {
		answer, resp.Body = copyOf(resp.Body)
	}
	e := har.NewExchange(req, sent, resp, answer, started)
	r.rehost(e)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = r.traffic.Add(e)
	}
	return resp, nil
}

// copyOf reads a body to just past the size that can be recorded, and returns
// that with a body which gives what the first would have, its error included.
func copyOf(body io.ReadCloser) ([]byte, io.ReadCloser) {
	data, err := io.ReadAll(io.LimitReader(body, har.MaxBodySize+1))
	var rest io.Reader = body
	if err != nil {
		rest = failing{err}
	}
	return data, struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(data), rest), body}
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// rehost moves an exchange with a loopback server to the host that has its
// operation or, failing that, to the pack's only host, where it may be a route
// that has moved.
func (r *recorder) rehost(e *har.Exchange) {
	if !pack.IsLoopback(e.URL) || len(r.pack.ContractsOf(e)) > 0 {
		return
	}
	hosts := map[string]bool{}
	for _, c := range r.pack.Contracts {
		for _, v := range c.Variants {
			if v.Known() {
				hosts[v.Route.Host] = true
			}
		}
	}
	own := e.URL.Host
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		if e.URL.Host = host; len(hosts) == 1 || len(r.pack.ContractsOf(e)) > 0 {
			return
		}
	}
	e.URL.Host = own
}
