package har

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// NewExchange makes an Exchange of a live request, as a client or a server holds
// it, and of its answer, which is nil if none came. The bodies are given as they
// were on the wire; one that falls short of its declared length is Unseen.
// The request's Host, if set, wins over the host in its URL.
//
// It copies the URL and the headers, and reads neither req.Body nor resp.Body.
// A Body's Data may share the memory of the bytes given.
func NewExchange(req *http.Request, requestBody []byte, resp *http.Response, responseBody []byte, at time.Time) *Exchange {
	e := &Exchange{
		Time:     at,
		Method:   strings.ToUpper(cmp.Or(req.Method, http.MethodGet)),
		URL:      liveURL(req),
		Request:  liveMessage(req.Header, requestBody, req.ContentLength),
		Response: Message{Header: http.Header{}},
	}
	if resp != nil {
		e.Status = resp.StatusCode
		e.Response = liveMessage(resp.Header, responseBody, resp.ContentLength)
		e.Response.Body = answerBody(e.Method, e.Status, e.Response.Body)
	}
	return e
}

func liveURL(req *http.Request) *url.URL {
	u := new(url.URL)
	if req.URL != nil {
		*u = *req.URL
	}
	u.Host = cmp.Or(req.Host, u.Host)
	switch scheme := strings.ToLower(u.Scheme); {
	case scheme == "https", scheme == "wss", scheme == "" && req.TLS != nil:
		u.Scheme = "https"
	default:
		u.Scheme = "http"
	}
	u.RawQuery = escapeStrays(u.RawQuery, false)
	normalizeURL(u)
	return u
}

func liveMessage(header http.Header, raw []byte, length int64) Message {
	h := make(http.Header, len(header))
	for name, values := range header {
		name = canonicalName(name)
		h[name] = append(h[name], values...)
	}
	m := Message{Header: tidyHeader(h), Body: DecodeBody(h, raw)}
	// Whole JSON proves itself, and may be shorter than its compressed form.
	if int64(len(raw)) < length && m.Body.Kind != JSON {
		m.Body = Body{Kind: Unseen, MediaType: m.Body.MediaType}
	}
	return m
}

// answerBody corrects a response's body for what the method and status imply.
func answerBody(method string, status int, body Body) Body {
	switch {
	case bodiless(method, status):
		return Body{MediaType: body.MediaType}
	case status == http.StatusNotModified && body.Kind == Empty:
		body.Kind = Unseen
	}
	return body
}
