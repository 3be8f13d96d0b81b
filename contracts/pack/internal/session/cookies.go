package session

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// maxCookie is the most bytes that a browser takes in a cookie's name and value.
const maxCookie = 4096

// CookiesSetBy returns the cookies that an answer sets, as a browser reads them,
// less any for a domain that its host may not speak for.
func CookiesSetBy(e *har.Exchange) []vault.Cookie {
	host := contracts.HostOf(e.URL)
	var cookies []vault.Cookie
	for _, line := range e.Response.Header.Values("Set-Cookie") {
		set, ok := parseSetCookie(line)
		if !ok {
			continue
		}
		domain := strings.ToLower(strings.TrimPrefix(set.Domain, "."))
		if domain != "" && domain != host && (!strings.HasSuffix(host, "."+domain) || isPublicSuffix(domain)) {
			continue
		}
		c := vault.Cookie{
			Name: set.Name, Value: set.Value, Domain: cmp.Or(domain, host), HostOnly: domain == "",
			Path: set.Path, Expires: set.Expires, Secure: set.Secure,
		}
		if !strings.HasPrefix(c.Path, "/") {
			c.Path = defaultPath(e.URL)
		}
		if set.MaxAge != 0 {
			c.Expires = cmp.Or(e.Time, time.Now()).Add(time.Duration(set.MaxAge) * time.Second)
		}
		cookies = append(cookies, c)
	}
	return cookies
}

// parseSetCookie leaves only the attributes to net/http, which refuses names and
// values that browsers take, such as user[id], JSON and Cyrillic.
func parseSetCookie(line string) (*http.Cookie, bool) {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, ok := strings.Cut(pair, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if !ok || name == "" || len(pair) > maxCookie || !isStorable(name+value) {
		return nil, false
	}
	set, err := http.ParseSetCookie("a=b;" + attributes)
	if err != nil {
		return nil, false
	}
	set.Name, set.Value = name, value
	return set, true
}

func isStorable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// defaultPath is the path of a cookie that names none: the folder of the URL that set it.
func defaultPath(u *url.URL) string {
	path := u.EscapedPath()
	return cmp.Or(path[:max(0, strings.LastIndexByte(path, '/'))], "/")
}

func isPublicSuffix(domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix(domain)
	return suffix == domain
}
