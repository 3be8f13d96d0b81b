package har_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

func TestNewExchangeOnBothSides(t *testing.T) {
	at := time.Unix(1e9, 0)
	served := make(chan *har.Exchange, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served <- har.NewExchange(r, must(io.ReadAll(r.Body)), nil, nil, at)
		w.Header().Set("Content-Encoding", "br")
		must(io.WriteString(w, compress("br", `{"ok":true}`)))
	}))
	defer server.Close()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/a%2Fb?q=1#top", strings.NewReader("[1]")))
	req.Method = strings.ToLower(req.Method)
	resp, err := server.Client().Do(req)
	assert.NilError(t, err)
	defer func() { assert.Check(t, resp.Body.Close()) }()

	sent, arrived := har.NewExchange(req, []byte("[1]"), resp, must(io.ReadAll(resp.Body)), at), <-served
	for _, e := range []*har.Exchange{sent, arrived} {
		assert.Equal(t, e.Method+" "+e.URL.String(), "POST "+server.URL+"/a%2Fb?q=1")
		assert.Equal(t, e.Request.Body.Kind, har.JSON)
		assert.Equal(t, e.Time, at)
	}
	assert.Equal(t, arrived.Status, 0)
	assert.Equal(t, sent.Status, 200)
	assert.Equal(t, string(sent.Response.Body.Data), `{"ok":true}`)
}

func TestNewExchangeCopies(t *testing.T) {
	const target = "https://me:pw@A.example:443#x"
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, target, nil))
	req.Header["cookie"] = []string{"a=1", "b=2"}
	e := har.NewExchange(req, nil, nil, nil, time.Time{})
	assert.Equal(t, e.URL.String(), "https://a.example/")
	assert.DeepEqual(t, e.Request.Header, header("Cookie", "a=1; b=2"))
	assert.Equal(t, req.URL.String(), target)
	assert.DeepEqual(t, req.Header, http.Header{"cookie": {"a=1", "b=2"}})

	req.Host = "B.example"
	assert.Equal(t, har.NewExchange(req, nil, nil, nil, time.Time{}).URL.Host, "b.example")
}

func TestNewExchangeMissingBodies(t *testing.T) {
	for _, c := range []struct {
		method string
		status int
		length int64
		body   string
		want   har.Kind
	}{
		{"GET", 200, 0, "", har.Empty},
		{"GET", 200, -1, "", har.Empty},
		{"HEAD", 200, 99, "", har.Empty},
		{"GET", 304, 0, "", har.Unseen},
		{"GET", 200, 99, "", har.Unseen},
		{"GET", 200, 99, "<html>", har.Unseen},
		{"GET", 200, 22, "{}", har.JSON},
	} {
		resp := &http.Response{StatusCode: c.status, ContentLength: c.length}
		e := har.NewExchange(httptest.NewRequest(c.method, "/", nil), nil, resp, []byte(c.body), time.Time{})
		assert.Equal(t, e.Response.Body.Kind, c.want, "%+v", c)
	}
}
