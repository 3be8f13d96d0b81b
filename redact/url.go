package redact

import (
	"net/url"
	"strings"
)

// startsURL reports whether s[colon] is the colon of "scheme://".
func startsURL(s string, colon int) bool {
	rest := s[colon:]
	return isASCIIAlnum(byteAt(s, colon-1)) && (strings.HasPrefix(rest, "://") || strings.HasPrefix(rest, `:\/\/`))
}

// urlEnd returns where the URL that goes on at s[from] ends.
func urlEnd(s string, from int) int {
	end := from
	for {
		end += span(s[end:], func(r rune) bool { return isNotSpace(r) && !oneOf(r, "\"<>`\\«»") })
		if !strings.HasPrefix(s[end:], `\/`) && !strings.HasPrefix(s[end:], `\u00`) {
			return from + len(trimClosers(s[from:end]))
		}
		end++
	}
}

// nextURL returns the bounds of the first URL in s[from:], or len(s) twice.
// With quoted set, a URL in quotes whose query has spaces runs to the quote.
func nextURL(s string, from int, quoted bool) (start, end int) {
	for colon := indexFrom(s, from, ":"); colon < len(s); colon = indexFrom(s, colon+1, ":") {
		if !startsURL(s, colon) {
			continue
		}
		start = colon - spanBack(s[max(from, colon-maxTerm):colon], isASCIIAlnum)
		end = max(urlEnd(s, colon), colon+len("://"))
		if quoted && byteAt(s, start-1) == '"' && strings.Contains(s[start:end], "?") {
			if n := span(s[end:], func(r rune) bool { return !oneOf(r, "\"\\\n") }); oneOf(byteAt(s, end+n), `"\`) {
				end += n
			}
		}
		return start, end
	}
	return len(s), len(s)
}

var jsonEscapes = strings.NewReplacer(`\/`, "/", `\u0026`, "&", `\u003d`, "=", `\u003D`, "=")

// url filters one URL. It does not use url.Parse, which refuses the malformed
// URLs that errors tend to quote.
func (f filter) url(raw string) string {
	plain := raw
	if strings.Contains(raw, `\`) {
		plain = jsonEscapes.Replace(raw)
	}
	scheme, rest, ok := strings.Cut(plain, "://")
	if !ok {
		return raw
	}
	rest = withoutUserInfo(rest)
	rest, fragment, hasFragment := strings.Cut(rest, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	hostEnd := indexFrom(rest, 0, "/")
	host, path := f.maskPairs(maskJWTs(rest[:hostEnd])), rest[hostEnd:]

	out := scheme + "://" + host
	if f.links {
		out += f.linkPath(path)
		if hasQuery {
			out += "?" + mapQuery(query, f.linkParameter)
		}
		if hasFragment {
			out += "#" + mapQuery(fragment, f.linkParameter)
		}
	} else {
		out += maskSegments(path, 1)
		if hasQuery {
			out += "?" + mapQuery(query, func(_, value string) bool { return !isPlaceholder(value) })
		}
	}
	if out == plain {
		return raw
	}
	return out
}

// withoutUserInfo drops "user:password@" from what follows "://", even if the
// password holds a character that should have been escaped.
func withoutUserInfo(rest string) string {
	authority := rest[:span(rest, func(r rune) bool { return !oneOf(r, "/?#") })]
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return rest[at+1:]
	}
	if _, port, ok := strings.Cut(authority, ":"); ok && !all(port, isDigit) && authority[0] != '[' {
		return rest[strings.IndexByte(rest, '@')+1:]
	}
	return rest
}

func isPlaceholder(s string) bool { return strings.HasPrefix(s, "{") && isNoValue(s) }

// isTemplate reports whether a segment is masked, or holds a parameter such as
// {order_id} and no data.
func isTemplate(segment string) bool {
	open, shut := strings.IndexByte(segment, '{'), strings.IndexByte(segment, '}')
	if open < 0 || shut < open {
		return segment == mask
	}
	return !IsDataKey(segment[open+1:shut]) && !IsDataSegment(segment[:open]) && !IsDataSegment(segment[shut+1:])
}

func unescape(s string, decode func(string) (string, error)) string {
	if plain, err := decode(s); err == nil {
		return plain
	}
	return s
}

// maskSegments masks the data segments of path that have at least least bytes.
func maskSegments(path string, least int) string {
	e := editor{s: path}
	for start, end := range runs(path, func(r rune) bool { return r != '/' }) {
		if segment := unescape(path[start:end], url.PathUnescape); len(segment) >= least && !isTemplate(segment) && IsDataSegment(segment) {
			e.replace(start, end, mask)
		}
	}
	return e.String()
}

// mapQuery masks the values for which hide is true. A name that is data is
// masked too, if hide is true of it as a value with no name.
func mapQuery(query string, hide func(name, value string) bool) string {
	e := editor{s: query}
	for start, end := range runs(query, func(r rune) bool { return r != '&' }) {
		rawName, rawValue, _ := strings.Cut(query[start:end], "=")
		name := unescape(rawName, url.QueryUnescape)
		if IsDataKey(name) && hide("", name) {
			e.replace(start, start+len(rawName), mask)
		}
		if rawValue != "" && hide(name, unescape(rawValue, url.QueryUnescape)) {
			e.replace(end-len(rawValue), end, mask)
		}
	}
	return e.String()
}

var (
	// linkSecrets are credentials in a URL, though not as field names.
	linkSecrets = setOf("key code ticket sign hash state")
	// linkGrants are route words that a credential follows: /reset/TOKEN.
	linkGrants = setOf("token session reset confirm verify activate invite login auth magic unsubscribe hook webhook")
)

// minLinkSecret tells code=RU from an authorization code.
const minLinkSecret = 8

// linkParameter reports whether a query value must go from a link.
func (f filter) linkParameter(name, value string) bool {
	k := kindOf(name)
	if k.isHidden() || linkSecrets.has(name) && len(value) >= minLinkSecret {
		return true
	}
	// A link's values are ids of some kind, unless one stands with no name.
	f.opaque = name != ""
	return f.hides(value) || hasTokenPrefix(value) || k == plainKind && isContactNumber(value)
}

func (f filter) linkPath(path string) string {
	f.opaque = true
	e := editor{s: path}
	previous := ""
	for start, end := range runs(path, func(r rune) bool { return r != '/' }) {
		segment := unescape(path[start:end], url.PathUnescape)
		granted := len(segment) >= minLinkSecret && endsIn(previous, linkGrants) && IsDataSegment(segment)
		if granted || hasTokenPrefix(segment) || f.hides(segment) || strings.HasPrefix(segment, "+") && isContactNumber(segment) {
			e.replace(start, end, mask)
		}
		previous = segment
	}
	return e.String()
}

var methods = setOf("get head post put patch delete options")

// minTargetData spares the short numbers that a route may have as fixed words.
const minTargetData = 5

// maskRequestLines filters the target of "GET host/path?query", which has no
// scheme. A route is written the same way, so only what looks like data goes.
func maskRequestLines(s string) string {
	e := editor{s: s}
	for start, end := range runs(s, isLetter) {
		if start < e.done || byteAt(s, end) != ' ' || !all(s[start:end], isUpper) || !methods.has(s[start:end]) {
			continue
		}
		from := end + 1
		target := s[from:urlEnd(s, from)]
		path, query, hasQuery := strings.Cut(target, "?")
		slash := strings.IndexByte(path, '/')
		if slash < 0 {
			continue
		}
		if !strings.Contains(path, "{") {
			pathEnd := max(slash, indexFrom(path, 0, "#"))
			path = path[:slash] + maskSegments(path[slash:pathEnd], minTargetData) + path[pathEnd:]
		}
		if hasQuery {
			path += "?" + mapQuery(query, func(_, value string) bool {
				return len(value) >= minTargetData && !isPlaceholder(value) && IsDataSegment(value)
			})
		}
		e.replace(from, from+len(target), path)
	}
	return e.String()
}
