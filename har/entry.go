package har

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// An entry is what a HAR says of one exchange, before the gaps in one member
// are filled from another.
type entry struct {
	started, method, url string
	query                []Field
	status               int
	redirect             string
	request, response    half
}

// A half is the request or the response of an entry.
type half struct {
	header   http.Header // with pseudo-headers
	cookies  []cookie
	bodySize int // -1 if unknown
	content  content
}

func (e *entry) reset() {
	clear(e.query)
	*e = entry{query: e.query[:0], request: e.request.emptied(), response: e.response.emptied()}
}

func (h *half) emptied() half {
	clear(h.cookies)
	return half{
		cookies:  h.cookies[:0],
		bodySize: -1,
		content:  content{size: -1, text: reuse(h.content.text), decoded: reuse(h.content.decoded)},
	}
}

func (e *entry) exchange() (*Exchange, fault) {
	u, why := parseURL(e.url, e.request.header)
	if why != "" {
		return nil, why
	}
	method, ok := parseMethod(cmp.Or(e.method, e.request.header.Get(":method")))
	if !ok {
		return nil, malformed
	}
	if u.RawQuery == "" && len(e.request.content.params) == 0 {
		u.RawQuery = encodeQuery(e.query)
	}
	x := &Exchange{Time: parseTime(e.started), Method: method, URL: u, Status: validStatus(e.status)}

	x.Request.Header = tidyHeader(e.request.header)
	addCookies(x.Request.Header, e.request.cookies)
	if x.Request.Body, why = e.request.requestBody(method); why != "" {
		return nil, why
	}
	if x.Status == 0 {
		x.Response.Header = http.Header{}
		return x, ""
	}

	x.Response.Header = tidyHeader(e.response.header)
	addSetCookies(x.Response.Header, e.response.cookies)
	if e.redirect != "" && x.Response.Header.Get("Location") == "" {
		x.Response.Header.Set("Location", e.redirect)
	}
	x.Response.Body, why = e.response.responseBody(method, x.Status)
	return x, why
}

func (h *half) requestBody(method string) (Body, fault) {
	c := &h.content
	t := declaredType(h.header, c.mimeType)
	body, why := c.decode(t)
	switch {
	case why != "":
		return body, why
	case len(c.params) > 0 && (body.Kind == Empty || body.Kind == Unseen || body.Kind == Text && t.media == ""):
		return paramsBody(t, c.params)
	case body.Kind != Empty:
	case c.elsewhere, contentLength(h.header) > 0,
		h.bodySize > 0 && method != http.MethodGet && method != http.MethodHead:
		body.Kind = Unseen
	}
	return body, ""
}

func (h *half) responseBody(method string, status int) (Body, fault) {
	t := declaredType(h.header, h.content.mimeType)
	if bodiless(method, status) {
		return Body{MediaType: t.media}, ""
	}
	body, why := h.content.decode(t)
	if body.Kind == Empty && len(h.content.text) == 0 && !h.knownEmpty(t, status) {
		body.Kind = Unseen
	}
	return body, why
}

// knownEmpty tells a response with no body from one whose body was not saved.
// Doubt counts as not saved, since an emptied answer is drift and a lost one is not.
func (h *half) knownEmpty(t contentType, status int) bool {
	c := &h.content
	switch length := contentLength(h.header); {
	case status == http.StatusNotModified, c.elsewhere, c.size > 0:
		return false
	case length == 0:
		return true
	case length > 0:
		return false
	case c.saved:
		return c.size == 0 || !t.claimsJSON()
	case status/100 == 3:
		return true
	}
	return c.size == 0 && h.bodySize == 0 && !t.claimsJSON()
}

// bodiless reports whether HTTP rules out a body in the response.
func bodiless(method string, status int) bool {
	return method == http.MethodHead || status < http.StatusOK ||
		status == http.StatusNoContent || status == http.StatusResetContent
}

func validStatus(status int) int {
	if status < 100 || status > 999 {
		return 0
	}
	return status
}

func parseMethod(s string) (string, bool) {
	s = strings.TrimSpace(s)
	return strings.ToUpper(s), httpguts.ValidHeaderFieldName(s) // both are tokens
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00", time.DateTime, http.TimeFormat,
}

// parseTime gives the zero time for what it cannot read, and takes a time with
// no zone as UTC.
func parseTime(s string) time.Time {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.TrimSpace(s)); err == nil {
			return t
		}
	}
	return time.Time{}
}

// encodeQuery spells a queryString list, for exporters that leave it out of the URL.
func encodeQuery(params []Field) string {
	pairs := make([]string, len(params))
	for i, p := range params {
		pairs[i] = url.QueryEscape(unescapeParam(p.Name)) + "=" + url.QueryEscape(unescapeParam(p.Value))
	}
	return strings.Join(pairs, "&")
}
