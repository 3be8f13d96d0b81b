package vault

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"
)

// Cookie is one stored cookie.
type Cookie struct {
	// Domain has no port; its case and a leading dot do not matter. An empty Path is "/".
	Name, Value, Domain, Path string
	// HostOnly keeps the cookie from the subdomains of Domain.
	HostOnly bool
	// Expires is zero for a cookie with no set end.
	Expires time.Time
	// Secure keeps the cookie from plain HTTP, but to this machine.
	Secure bool
	// Port, if set, keeps the cookie from the other ports of its host.
	Port string
}

// SetCookie stores c in place of the cookie with the same name, domain, port
// and path. If c has expired, that cookie is deleted instead.
func (s *Secrets) SetCookie(c Cookie) {
	c = c.canonical()
	i := slices.IndexFunc(s.Cookies, func(old Cookie) bool {
		old = old.canonical()
		return old.Name == c.Name && old.Domain == c.Domain && old.Path == c.Path && old.Port == c.Port
	})
	switch expired := c.expired(time.Now()); {
	case expired && i >= 0:
		s.Cookies = slices.Delete(s.Cookies, i, i+1)
	case expired:
	case i >= 0:
		s.Cookies[i] = c
	default:
		s.Cookies = append(s.Cookies, c)
	}
}

// CookiesFor returns the cookies to send to u at the time now, by the domain,
// path and expiry rules of RFC 6265: longer paths first, then oldest first.
// A cookie for a public suffix, such as "ru", goes to no host under it.
func (s *Secrets) CookiesFor(u *url.URL, now time.Time) []Cookie {
	host, path := canonicalHost(u.Hostname()), u.EscapedPath()
	if path == "" {
		path = "/"
	}
	var send []Cookie
	for _, c := range s.Cookies {
		if c = c.canonical(); !c.expired(now) && c.matchesHost(host) && c.matchesPath(path) && c.matchesOrigin(u) {
			send = append(send, c)
		}
	}
	slices.SortStableFunc(send, func(a, b Cookie) int { return len(b.Path) - len(a.Path) })
	return send
}

func (c Cookie) canonical() Cookie {
	c.Domain = canonicalHost(c.Domain)
	if !strings.HasPrefix(c.Path, "/") {
		c.Path = "/"
	}
	return c
}

func canonicalHost(host string) string { return strings.ToLower(strings.Trim(host, ".[]")) }

func (c Cookie) expired(now time.Time) bool { return !c.Expires.IsZero() && !c.Expires.After(now) }

func (c Cookie) matchesHost(host string) bool {
	if c.Domain == "" {
		return false
	}
	if host == c.Domain {
		return true
	}
	if c.HostOnly || !strings.HasSuffix(host, "."+c.Domain) {
		return false
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return false
	}
	suffix, _ := publicsuffix.PublicSuffix(host)
	return len(c.Domain) > len(suffix)
}

func (c Cookie) matchesPath(path string) bool {
	rest, ok := strings.CutPrefix(path, c.Path)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(c.Path, "/"))
}

func (c Cookie) matchesOrigin(u *url.URL) bool {
	host := canonicalHost(u.Hostname())
	addr, _ := netip.ParseAddr(host) // a name is no loopback address
	private := u.Scheme != "http" || host == "localhost" || addr.IsLoopback()
	return (private || !c.Secure) && (c.Port == "" || c.Port == PortOf(u))
}

// PortOf returns a URL's port, which may be the default one of its scheme.
func PortOf(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "http":
		return "80"
	}
	return "443"
}
