// Package contracttest puts a pack's contracts to work in Go tests.
//
// [Transport] and [Client] stand in for the service, in process, so that code
// can be tested offline, also against drift and lost answers. [Check] goes the
// other way: it watches a test's own traffic, and fails the test if that has
// drifted from the contracts.
//
// Each names a pack by its folder or its built-in name, and opens it in a
// temporary home. So the user's session, settings, overlays and findings are
// neither read nor changed, and a test gives the same result on every machine.
package contracttest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/replay"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// Transport returns a RoundTripper that answers as package replay does, and
// opens no connection. A dropped answer is an [io.ErrUnexpectedEOF]. A fault in
// the pack or the options ends the test.
func Transport(t testing.TB, ref string, o replay.Options) http.RoundTripper {
	t.Helper()
	return newStandIn(t, open(t, ref), o)
}

// Client returns what a generated client's New takes, answered by [Transport].
// Its checks and its write gate are the real ones; its credentials are made up.
func Client(t testing.TB, ref string, o replay.Options) *upstream.Client {
	t.Helper()
	p := open(t, ref)
	c, err := upstream.New(p, upstream.Options{Transport: newStandIn(t, p, o)})
	must(t, err)
	return c
}

func open(t testing.TB, ref string) *pack.Pack {
	t.Helper()
	p, err := pack.Open(ref, pack.HomeAt(t.TempDir()).StandIn())
	must(t, err)
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("contracttest: %v", err)
	}
}

// A standIn hands requests straight to a handler.
type standIn struct{ handler http.Handler }

func newStandIn(t testing.TB, p *pack.Pack, o replay.Options) standIn {
	t.Helper()
	handler, err := replay.New(t.Context(), p, o)
	must(t, err)
	return standIn{handler}
}

func (s standIn) Do(req *http.Request) (*http.Response, error)     { return s.RoundTrip(req) }
func (s standIn) DoOnce(req *http.Request) (*http.Response, error) { return s.RoundTrip(req) }

func (s standIn) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // a panic's value, compared as net/http does
			if err = req.Context().Err(); err == nil {
				err = io.ErrUnexpectedEOF
			}
		} else if cause != nil {
			panic(cause)
		}
	}()
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, req)
	if resp = w.Result(); req.Method == http.MethodHead {
		resp.Body = http.NoBody
	}
	resp.Request = req
	return resp, nil
}
