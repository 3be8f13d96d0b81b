package vault

import (
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
)

// Secrets is what a vault holds. Through fmt, slog or JSON it shows only how
// many entries it has, as do a Host and a Cookie.
type Secrets struct {
	// Values are named entries, such as an access token, a device id or a CA key.
	Values map[string]string
	// Hosts holds, by [OriginKey], what a capture saw sent there, to be replayed there only.
	Hosts map[string]Host
	// Cookies is the cookie jar. Use SetCookie and CookiesFor.
	Cookies []Cookie
	// Defaults holds the values of requests that are no secret and still do not
	// belong in a pack, such as a language or a sort order.
	Defaults map[string]string
}

// OriginKey returns the key in [Secrets.Hosts] of a URL's scheme, host and port.
// For HTTPS on its usual port that is the host's name alone.
func OriginKey(u *url.URL) string {
	host := canonicalHost(u.Hostname())
	if u.Scheme == "https" && PortOf(u) == "443" {
		return host
	}
	return u.Scheme + "://" + net.JoinHostPort(host, PortOf(u))
}

// Host is the headers and query parameters that belong to one host.
type Host struct{ Headers, Query map[string]string }

// Empty reports whether s holds no session. Defaults are none.
func (s *Secrets) Empty() bool {
	if s == nil {
		return true
	}
	for _, h := range s.Hosts {
		if len(h.Headers)+len(h.Query) > 0 {
			return false
		}
	}
	return len(s.Values)+len(s.Cookies) == 0
}

// clone returns a copy that shares only Defaults, and in which no other map is nil.
func (s *Secrets) clone() *Secrets {
	c := &Secrets{
		Values:   cloneMap(s.Values),
		Hosts:    make(map[string]Host, len(s.Hosts)),
		Cookies:  slices.Clone(s.Cookies),
		Defaults: s.Defaults,
	}
	for name, h := range s.Hosts {
		c.Hosts[name] = Host{Headers: cloneMap(h.Headers), Query: cloneMap(h.Query)}
	}
	return c
}

func cloneMap(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return maps.Clone(m)
}

func (s Secrets) summary() string {
	return fmt.Sprintf("vault.Secrets(values: %d, hosts: %d, cookies: %d)", len(s.Values), len(s.Hosts), len(s.Cookies))
}

// Format prints a summary without values, whatever the verb.
func (s Secrets) Format(f fmt.State, _ rune) { fmt.Fprint(f, s.summary()) }

// LogValue logs a summary without values.
func (s Secrets) LogValue() slog.Value { return slog.StringValue(s.summary()) }

// MarshalJSON encodes a summary without values: only a Vault writes secrets.
func (s Secrets) MarshalJSON() ([]byte, error) { return strconv.AppendQuote(nil, s.summary()), nil }

func (h Host) summary() string {
	return fmt.Sprintf("vault.Host(headers: %d, query: %d)", len(h.Headers), len(h.Query))
}

// Format prints a summary without values, whatever the verb.
func (h Host) Format(f fmt.State, _ rune) { fmt.Fprint(f, h.summary()) }

// MarshalJSON encodes a summary without values: only a Vault writes secrets.
func (h Host) MarshalJSON() ([]byte, error) { return strconv.AppendQuote(nil, h.summary()), nil }

// A cookie's name may be a secret too, so its summary has none.
const cookieSummary = "vault.Cookie(hidden)"

// Format prints neither the name nor the value, whatever the verb.
func (Cookie) Format(f fmt.State, _ rune) { fmt.Fprint(f, cookieSummary) }

// MarshalJSON encodes neither the name nor the value: only a Vault writes secrets.
func (Cookie) MarshalJSON() ([]byte, error) { return strconv.AppendQuote(nil, cookieSummary), nil }
