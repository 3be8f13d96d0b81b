package replay_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/replay"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

const shop = "testdata/shop"

func open(t testing.TB, dir string) *pack.Pack {
	t.Helper()
	p, err := pack.OpenOrNew(dir, pack.HomeAt(t.TempDir()).StandIn())
	assert.NilError(t, err)
	return p
}

// imported adds a HAR to the pack in dir, and returns the pack as it then is.
func imported(t *testing.T, dir string, file []byte) *pack.Pack {
	t.Helper()
	p := open(t, dir)
	traffic := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(t, traffic.Read(t.Context(), bytes.NewReader(file)))
	_, err := p.Import(t.Context(), traffic, false)
	assert.NilError(t, err)
	return open(t, dir)
}

func accepted(t *testing.T, p *pack.Pack) *pack.Pack {
	t.Helper()
	_, err := p.Accept(t.Context())
	assert.NilError(t, err)
	return open(t, p.Ref())
}

func serve(t testing.TB, p *pack.Pack, drift ...string) http.Handler {
	t.Helper()
	h, err := withDrift(t, p, drift...)
	assert.NilError(t, err)
	return h
}

func withDrift(t testing.TB, p *pack.Pack, drift ...string) (http.Handler, error) {
	var o replay.Options
	for _, text := range drift {
		d, err := replay.ParseDrift(text)
		if err != nil {
			return nil, err
		}
		o.Drift = append(o.Drift, d)
	}
	return replay.New(t.Context(), p, o)
}

// call sends a request written as "METHOD HOST/PATH BODY".
func call(h http.Handler, request string) *har.Exchange {
	parts := append(strings.SplitN(request, " ", 3), "")
	req := httptest.NewRequest(parts[0], "https://"+parts[1], strings.NewReader(parts[2]))
	if strings.Contains(parts[2], "=") {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return exchange(h, req, []byte(parts[2]))
}

func exchange(h http.Handler, req *http.Request, body []byte) *har.Exchange {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, req)
	return har.NewExchange(req, body, &http.Response{StatusCode: w.Code, Header: w.Header()}, w.Body.Bytes(), time.Now())
}

func answer(e *har.Exchange) string { return strings.TrimSpace(string(e.Response.Body.Data)) }

// values returns the texts at a path of an answer, joined by spaces.
func values(t *testing.T, e *har.Exchange, path string) string {
	t.Helper()
	p, err := fixtures.ParsePath(path)
	assert.NilError(t, err)
	var texts []string
	for v := range p.Select(fixtures.Document(e.Response.Body)) {
		texts = append(texts, fixtures.Text(v))
	}
	return strings.Join(texts, " ")
}

// verify returns the operations that exchanges showed, and the findings that matter.
func verify(t *testing.T, p *pack.Pack, exchanges ...*har.Exchange) ([]string, contracts.Findings) {
	t.Helper()
	traffic := p.NewTraffic(pack.TrafficOptions{})
	for _, e := range exchanges {
		assert.NilError(t, traffic.Add(e))
	}
	verdict := contracts.Verify(p.Contracts, traffic.Fixtures(), func(fixtures.Route) bool { return true })
	return p.ReportOn(t.Context(), verdict).Checked, verdict.Findings().Only(contracts.Breaking, contracts.Warning)
}
