package contracts

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A Pattern matches requests loosely, for lists such as a pack's money routes,
// where a miss costs more than a false match. It is written like a route, with
// * for any method or for any text in a segment:
//
//	POST shop.example/api/v1/orders/{id}/pay-by-*
//
// It matches whatever the API version, port, letter case, escaping, format
// suffix, path parameters after a semicolon, or doubled and trailing slashes.
// A final * also takes whatever lies below, and {name...} one or more segments.
type Pattern struct {
	text, method, host string
	segments           []string
}

var (
	patternForm   = lazyregexp.New(`^(\*|[A-Z]+) ([^\s/]+)(/[^?#\[\]\\]*)$`)
	patternParam  = lazyregexp.New(`\{\w*\}`)
	patternSpan   = lazyregexp.New(`\{\w*\.\.\.\}`)
	segmentSuffix = lazyregexp.New(`(\.(json|xml|html?))?[\s.\x00]*(;.*)?$`)
)

// span is a segment that may repeat. As a glob it matches any text, and no pattern can spell it.
const span = "*?"

// ParsePattern reads the form that String writes.
func ParsePattern(text string) (Pattern, error) {
	m := patternForm.FindStringSubmatch(text)
	if m == nil {
		return Pattern{}, fmt.Errorf("%q is not a route pattern: write it like POST shop.example/orders/{id}/pay-by-*", text)
	}
	globs := m[3]
	if strings.Contains(globs, "{") {
		globs = patternParam.ReplaceAllString(patternSpan.ReplaceAllString(globs, span), "*")
	}
	segments := normalize(strings.Split(globs, "/"))
	return Pattern{text, m[1], HostOf(&url.URL{Host: m[2]}), slices.DeleteFunc(segments, fixtures.IsVersion)}, nil
}

func (p Pattern) String() string { return p.text }

// MarshalText implements [encoding.TextMarshaler].
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePattern(string(text))
	return err
}

// HostOf returns a URL's host in the form in which hosts are compared.
func HostOf(u *url.URL) string { return strings.TrimRight(strings.ToLower(u.Hostname()), ".") }

// MatchHost reports whether host is pattern, or lies below a pattern such as
// *.shop.example.
func MatchHost(pattern, host string) bool {
	if domain, wild := strings.CutPrefix(pattern, "*."); wild {
		return strings.HasSuffix(host, "."+domain)
	}
	return pattern == host
}

// MatchAnyHost reports whether [MatchHost] is true of one of the patterns.
func MatchAnyHost(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchHost(pattern, host) })
}

// CoversHost reports whether the route is on a host, given as [HostOf] gives it.
func (p Pattern) CoversHost(host string) bool { return MatchHost(p.host, host) }

// Matches reports whether a request could reach the route.
func (p Pattern) Matches(method string, u *url.URL) bool {
	if p.method != "*" && !strings.EqualFold(p.method, method) || !p.CoversHost(HostOf(u)) {
		return false
	}
	escaped := u.EscapedPath()
	if p.matchSegments(normalize(strings.Split(escaped, "/"))) {
		return true
	}
	if !strings.ContainsAny(escaped, `%\`) {
		return false
	}
	// Servers differ in whether an escaped slash divides segments.
	divided := strings.FieldsFunc(unescape(escaped), func(r rune) bool { return r == '/' || r == '\\' })
	return p.matchSegments(normalize(divided))
}

// unescape undoes percent escapes, however often they were applied.
func unescape(text string) string {
	for {
		plain, err := url.PathUnescape(text)
		if err != nil || plain == text {
			return text
		}
		text = plain
	}
}

// normalize overwrites segments.
func normalize(segments []string) []string {
	plain := segments[:0]
	for _, s := range segments {
		s = strings.ToLower(unescape(s))
		if before, _, _ := strings.Cut(s, ";"); before == ".." {
			plain = plain[:max(0, len(plain)-1)]
		} else if s = trimSegment(s); s != "" {
			plain = append(plain, strings.ReplaceAll(s, "/", "_"))
		}
	}
	return plain
}

// trimSegment takes off what a server may ignore at the end of a segment.
func trimSegment(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r == '.' || r == ';' }) {
		return s // as most are, and the expression is slow
	}
	return segmentSuffix.ReplaceAllString(s, "")
}

// matchSegments lets a version in the path either be skipped or stand for an id.
func (p Pattern) matchSegments(segments []string) bool {
	pattern, below := p.segments, strings.HasSuffix(p.text, "*")
	reached := make([]bool, len(pattern)+1) // how much of the pattern can have matched so far
	reached[0] = true
	for _, s := range segments {
		for i := len(pattern); i >= 0; i-- {
			repeats := i > 0 && pattern[i-1] == span || below && i == len(pattern)
			reached[i] = reached[i] && (repeats || fixtures.IsVersion(s))
			if i > 0 && reached[i-1] && !reached[i] {
				reached[i], _ = path.Match(pattern[i-1], s) // ParsePattern lets no bad pattern through
			}
		}
	}
	return reached[len(pattern)]
}
