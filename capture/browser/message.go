package browser

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// maxRequestBody keeps a request within what DevTools takes in one message.
const maxRequestBody = 32 << 20

// A request is an [http.Request] that was checked and read, so it can be repeated.
type request struct {
	method  string
	url     *url.URL // with no user or fragment
	header  http.Header
	body    []byte
	maxBody int64 // of the answer
}

// newRequest reads and closes the body of req.
func newRequest(req *http.Request, maxBody int64) (*request, error) {
	r := &request{method: strings.ToUpper(cmp.Or(req.Method, http.MethodGet)), header: req.Header, maxBody: maxBody}
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if r.body, err = io.ReadAll(io.LimitReader(req.Body, maxRequestBody+1)); err != nil {
			return nil, fmt.Errorf("reading the request's body: %w", err)
		}
	}
	switch {
	case !isWeb(req.URL) || req.URL.User != nil:
		return nil, errors.New("a tab sends only to a full http or https URL with no user in it")
	case len(r.body) > maxRequestBody:
		return nil, fmt.Errorf("a tab cannot send a body of more than %d MiB", maxRequestBody>>20)
	case len(r.body) > 0 && r.isBodiless():
		return nil, fmt.Errorf("a browser cannot send a %s with a body", r.method)
	}
	for name, values := range r.header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return nil, errors.New("one of the request's headers has a character that is not allowed there")
		}
	}
	r.url = new(*req.URL)
	r.url.Fragment, r.url.RawFragment = "", ""
	return r, nil
}

func (r *request) isBodiless() bool { return r.method == http.MethodGet || r.method == http.MethodHead }

// An answer is what the server said. Its body is decompressed.
type answer struct {
	status  int
	header  http.Header
	body    []byte // at most maxBody+1 bytes
	maxBody int64
}

func (a *answer) response(req *http.Request) *http.Response {
	resp := &http.Response{
		Status: fmt.Sprintf("%d %s", a.status, http.StatusText(a.status)), StatusCode: a.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: a.header, ContentLength: int64(len(a.body)), Request: req,
	}
	if a.header.Get("Content-Encoding") != "" {
		a.header.Del("Content-Encoding")
		a.header.Del("Content-Length")
		resp.Uncompressed = true
	}
	var body io.Reader = bytes.NewReader(a.body)
	if resp.ContentLength > a.maxBody {
		body, resp.ContentLength = io.MultiReader(body, failing{&http.MaxBytesError{Limit: a.maxBody}}), -1
	}
	resp.Body = io.NopCloser(body)
	return resp
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
