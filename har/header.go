package har

import (
	"net/http"
	"strings"
)

func canonicalName(name string) string {
	name = validUTF8(strings.TrimSpace(name))
	if strings.HasPrefix(name, ":") {
		return strings.ToLower(name)
	}
	return http.CanonicalHeaderKey(name)
}

// tidyHeader drops pseudo-headers, joins HTTP/2's separate Cookie lines and
// splits the Set-Cookie lines that browsers join. It changes h.
func tidyHeader(h http.Header) http.Header {
	if h == nil {
		return http.Header{}
	}
	for name := range h {
		if strings.HasPrefix(name, ":") {
			delete(h, name)
		}
	}
	if lines := h["Cookie"]; len(lines) > 1 {
		h.Set("Cookie", strings.Join(lines, "; "))
	}
	if lines := h["Set-Cookie"]; len(lines) > 0 {
		h["Set-Cookie"] = strings.FieldsFunc(strings.Join(lines, "\n"), func(r rune) bool { return r == '\n' || r == '\r' })
	}
	return h
}

// contentLength returns the declared length, or -1.
func contentLength(h http.Header) int {
	return leadingNumber([]byte(h.Get("Content-Length")))
}

// A cookie is an item of a HAR's cookies array.
type cookie struct {
	name, value, domain, path, expires string
	secure, httpOnly                   bool
}

// cookieEscaper keeps an exporter's decoded value from ending its cookie.
var cookieEscaper = strings.NewReplacer(";", "%3B", "\r", "%0D", "\n", "%0A")

func (c cookie) pair() string {
	return cookieEscaper.Replace(c.name) + "=" + cookieEscaper.Replace(c.value)
}

func cookieName(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return strings.TrimSpace(name)
}

// addCookies adds to the Cookie header those cookies that it lacks.
func addCookies(h http.Header, cookies []cookie) {
	if len(cookies) == 0 {
		return
	}
	line := h.Get("Cookie")
	have := map[string]bool{}
	for pair := range strings.SplitSeq(line, ";") {
		have[cookieName(pair)] = true
	}
	var pairs []string
	for _, c := range cookies {
		if !have[c.name] {
			pairs = append(pairs, c.pair())
		}
	}
	if len(pairs) > 0 {
		h.Set("Cookie", strings.TrimPrefix(line+"; "+strings.Join(pairs, "; "), "; "))
	}
}

// addSetCookies adds a Set-Cookie line for each cookie that has none.
func addSetCookies(h http.Header, cookies []cookie) {
	if len(cookies) == 0 {
		return
	}
	have := map[string]bool{}
	for _, line := range h["Set-Cookie"] {
		have[cookieName(line)] = true
	}
	for _, c := range cookies {
		if !have[c.name] {
			h.Add("Set-Cookie", c.setCookie())
		}
	}
}

func (c cookie) setCookie() string {
	line := c.pair()
	if c.path != "" {
		line += "; Path=" + cookieEscaper.Replace(c.path)
	}
	if c.domain != "" {
		line += "; Domain=" + cookieEscaper.Replace(c.domain)
	}
	// Chrome dates a session cookie one second before 1970.
	if t := parseTime(c.expires); t.Unix() >= 0 {
		line += "; Expires=" + t.UTC().Format(http.TimeFormat)
	}
	if c.httpOnly {
		line += "; HttpOnly"
	}
	if c.secure {
		line += "; Secure"
	}
	return line
}
