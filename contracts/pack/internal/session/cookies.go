package session

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// CookiesSetBy returns the cookies that an answer sets, less any for a domain
// that its host may not speak for.
func CookiesSetBy(e *har.Exchange) []vault.Cookie {
	host := contracts.HostOf(e.URL)
	var cookies []vault.Cookie
	for _, line := range e.Response.Header.Values("Set-Cookie") {
		set, err := http.ParseSetCookie(line)
		if err != nil {
			continue
		}
		domain := strings.ToLower(strings.TrimPrefix(set.Domain, "."))
		if domain != "" && domain != host && (!strings.HasSuffix(host, "."+domain) || isPublicSuffix(domain)) {
			continue
		}
		c := vault.Cookie{Name: set.Name, Value: set.Value, Domain: cmp.Or(domain, host), HostOnly: domain == "", Path: cmp.Or(set.Path, "/"), Expires: set.Expires}
		if set.Quoted {
			c.Value = `"` + c.Value + `"`
		}
		if set.MaxAge != 0 {
			c.Expires = cmp.Or(e.Time, time.Now()).Add(time.Duration(set.MaxAge) * time.Second)
		}
		cookies = append(cookies, c)
	}
	return cookies
}

func isPublicSuffix(domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix(domain)
	return suffix == domain
}
