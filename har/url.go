package har

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// cutScheme splits a URL after its scheme, which it gives in lower case. The
// "host" of "host:8080/path" is no scheme.
func cutScheme(raw string) (scheme, rest string) {
	raw = strings.TrimSpace(raw)
	i := strings.IndexAny(raw, ":/?#[")
	if i <= 0 || raw[i] != ':' {
		return "", raw
	}
	if port, _, _ := strings.Cut(raw[i+1:], "/"); port != "" && strings.Trim(port, "0123456789") == "" {
		return "", raw
	}
	return strings.ToLower(raw[:i]), raw[i+1:]
}

func mayBeHTTP(raw string) bool {
	scheme, _ := cutScheme(raw)
	return scheme == "" || scheme == "http" || scheme == "https"
}

// parseURL reads a URL as leniently as a browser sends it, and takes the parts
// that it lacks from the request's header.
func parseURL(raw string, h http.Header) (*url.URL, fault) {
	if !mayBeHTTP(raw) {
		return nil, notHTTP
	}
	scheme, rest := cutScheme(cmp.Or(raw, h.Get(":path")))
	rest, _, _ = strings.Cut(rest, "#")
	rest, query, _ := strings.Cut(rest, "?")
	if rest == "" {
		return nil, malformed
	}
	rest, absolute := strings.CutPrefix(rest, "//")
	host, path, _ := strings.Cut(rest, "/")
	host = host[strings.LastIndexByte(host, '@')+1:]
	if !absolute && host != "" && !strings.ContainsAny(host, ".:") {
		return nil, malformed // a lone word, and not a host with no scheme
	}
	host = cmp.Or(host, h.Get(":authority"), h.Get("Host"))
	if scheme == "" {
		scheme = "https"
		if h.Get(":scheme") == "http" || strings.HasSuffix(host, ":80") {
			scheme = "http"
		}
	}
	if strings.ContainsAny(host, "/?#@") {
		return nil, malformed
	}
	u, err := url.Parse(scheme + "://" + validUTF8(host) + "/" + escapeStrays(path, true))
	if err != nil {
		return nil, malformed
	}
	u.RawQuery = escapeStrays(query, false)
	if normalizeURL(u); u.Hostname() == "" {
		return nil, malformed
	}
	return u, ""
}

// escapeStrays escapes spaces, control characters and bytes beyond ASCII. In a
// path it also escapes a percent sign that starts no escape, and whatever else
// would make net/url forget which slashes were escaped.
func escapeStrays(s string, path bool) string {
	var out []byte
	for i := range len(s) {
		c := s[i]
		stray := c <= ' ' || c >= 0x7f ||
			path && (c == '%' && !isEscape(s[i:]) || strings.IndexByte("\"<>\\^`{|}", c) >= 0)
		switch {
		case stray && out == nil:
			out = fmt.Appendf([]byte(s[:i]), "%%%02X", c)
		case stray:
			out = fmt.Appendf(out, "%%%02X", c)
		case out != nil:
			out = append(out, c)
		}
	}
	if out == nil {
		return s
	}
	return string(out)
}

// normalizeURL gives u the form that Exchange promises.
func normalizeURL(u *url.URL) {
	u.Scheme = strings.ToLower(u.Scheme)
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), ":")
	if port := u.Port(); u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		u.Host = strings.TrimSuffix(u.Host, ":"+port)
	}
	u.User, u.Fragment, u.RawFragment, u.ForceQuery = nil, "", "", false
	if u.Path == "" {
		u.Path = "/"
	}
}
