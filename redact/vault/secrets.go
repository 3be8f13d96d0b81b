package vault

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
)

// Secrets is what a vault holds. Through fmt, slog or JSON it shows only how
// many entries it has, as do a Host and a Cookie.
type Secrets struct {
	// Values are named entries, such as an access token, a device id or a CA key.
	Values map[string]string
	// Hosts holds, by host name, what a capture saw sent there, to be replayed there only.
	Hosts map[string]Host
	// Cookies is the cookie jar. Use SetCookie and CookiesFor.
	Cookies []Cookie
}

// Host is the headers and query parameters that belong to one host.
type Host struct{ Headers, Query map[string]string }

// Empty reports whether s holds nothing.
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

// clone returns a deep copy in which no map is nil.
func (s *Secrets) clone() *Secrets {
	c := &Secrets{
		Values:  cloneMap(s.Values),
		Hosts:   make(map[string]Host, len(s.Hosts)),
		Cookies: slices.Clone(s.Cookies),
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
