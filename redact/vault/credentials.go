package vault

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/redact"
)

// credentials lists the values in s that must never be shown. A vault also
// holds harmless ones, such as a platform name or an app version, and masking
// those everywhere would mangle answers and messages.
func (s *Secrets) credentials() []string {
	var found []string
	add := func(name, value string) { found = appendCredentials(found, name, value) }
	for name, value := range s.Values {
		add(name, value)
	}
	for _, h := range s.Hosts {
		for name, value := range h.Headers {
			add(name, value)
		}
		for name, value := range h.Query {
			add(name, value)
		}
	}
	for _, c := range s.Cookies {
		value := strings.Trim(c.Value, `"`)
		add(c.Name, value)
		if plain, err := url.PathUnescape(value); err == nil && plain != value {
			add(c.Name, plain)
		}
	}
	return found
}

func appendCredentials(found []string, name, value string) []string {
	switch {
	case strings.EqualFold(name, "cookie"):
		for pair := range strings.SplitSeq(value, ";") {
			if name, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok && !strings.EqualFold(name, "cookie") {
				found = appendCredentials(found, name, value)
			}
		}
	case redact.IsSecretName(name):
		found = append(found, value)
		// The token of "Bearer TOKEN" or "token:TOKEN" also travels alone.
		if _, token, ok := strings.Cut(value, " "); ok && !strings.Contains(token, " ") {
			found = append(found, token)
		}
		if label, token, ok := strings.Cut(value, ":"); ok && redact.IsSecretName(label) {
			found = append(found, token)
		}
	case isOpaque(value) && !describesClient(name):
		found = append(found, value)
	}
	return found
}

// minOpaque is the length from which a value under an unknown name is taken
// for a credential. Store codes, zones and timestamps are shorter.
const minOpaque = 16

func isOpaque(value string) bool {
	if len(value) < minOpaque {
		return false
	}
	if strings.Contains(value, "PRIVATE KEY-----") {
		return true
	}
	if strings.ContainsAny(value, " ,;\n") || strings.Contains(value, "://") {
		return false
	}
	return slices.ContainsFunc(strings.Split(value, "/"), redact.IsDataSegment)
}

// describesClient reports whether name is that of a setting, or of an id that
// answers repeat and the next call needs.
func describesClient(name string) bool {
	return slices.ContainsFunc(redact.Words(name), func(word string) bool {
		switch word {
		case "agent", "ua", "accept", "content", "version", "build", "platform", "locale", "lang", "language",
			"timezone", "tz", "origin", "referer", "expires", "expiry", "at", "time", "date",
			"store", "shop", "city", "region", "cart", "basket", "order":
			return true
		}
		return false
	})
}
