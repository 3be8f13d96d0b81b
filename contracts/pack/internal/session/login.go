package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// LoggedIn reports whether secrets hold a login: one of the credentials that
// marks names or, if it names none, any credential at all.
func LoggedIn(s *vault.Secrets, marks []string) bool {
	shows := func(part, name string) bool {
		if len(marks) == 0 {
			return part == partCookie || redact.IsSecretName(name)
		}
		return slices.Contains(marks, part+"."+name)
	}
	for _, host := range s.Hosts {
		for part, values := range map[string]map[string]string{fixtures.PartHeader: host.Headers, fixtures.PartQuery: host.Query} {
			for name := range values {
				if shows(part, name) {
					return true
				}
			}
		}
	}
	for name := range s.Values {
		if shows("vault", name) {
			return true
		}
	}
	return slices.ContainsFunc(s.Cookies, func(c vault.Cookie) bool { return shows(partCookie, c.Name) })
}

// Sanitised reports whether found comes from an export that a browser has
// cleaned. That can still hold a custom header with a token, but its lack of
// cookies gives it away.
func Sanitised(found *vault.Secrets, marks []string) bool {
	return len(found.Cookies) == 0 && slices.ContainsFunc(marks, func(mark string) bool {
		return strings.HasPrefix(mark, partCookie+".")
	})
}

// Replace puts found into s, in place of what s had for the same origins.
func Replace(s, found *vault.Secrets) {
	maps.Copy(s.Hosts, found.Hosts)
	maps.Copy(s.Values, found.Values)
	s.Cookies = slices.DeleteFunc(s.Cookies, func(old vault.Cookie) bool {
		return slices.ContainsFunc(found.Cookies, func(c vault.Cookie) bool {
			return c.Domain == old.Domain && (c.Port == old.Port || c.Port == "" || old.Port == "")
		})
	})
	s.Cookies = append(s.Cookies, found.Cookies...)
}

// AddDefaults puts defaults into s, over those that it has for the same places.
func AddDefaults(s *vault.Secrets, defaults map[string]string) {
	if s.Defaults == nil {
		s.Defaults = map[string]string{}
	}
	maps.Copy(s.Defaults, defaults)
}
