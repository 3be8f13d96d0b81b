package redact

import (
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// maskPairs masks the values of name=value, name: value and "name":"value"
// pairs whose names are secret or personal. URLs are left to filter.url.
func (f filter) maskPairs(s string) string {
	e := editor{s: s}
	for i := 0; i < len(s); i++ {
		if s[i] != '=' && s[i] != ':' {
			continue
		}
		if startsURL(s, i) {
			i = max(i, urlEnd(s, i)-1)
			continue
		}
		p, ok := pairAt(s, e.done, i)
		if !ok || f.personal && p.kind.isPersonal() {
			continue
		}
		if start, end, with := p.value(); start < end {
			e.replace(start, end, with)
			i = end - 1
		}
	}
	return e.String()
}

// A pair is a secret or personal name and the place where its value starts.
type pair struct {
	s      string
	name   string
	kind   kind
	before rune   // the byte before the name
	quote  string // what closes the name: nothing, ", ' or an escaped "
	colon  bool   // the separator is ":"
	spaced bool   // a blank follows the separator
	at     int
}

func isNameRune(r rune) bool { return isAlnum(r) || oneOf(r, "_-.[]") }

// pairAt reads the pair whose separator is s[sep], looking back no further than from.
func pairAt(s string, from, sep int) (pair, bool) {
	from = max(from, sep-2*maxKey)
	head := strings.TrimRight(s[from:sep], " ")
	p := pair{s: s, colon: s[sep] == ':', at: sep + 1}
	if strings.HasSuffix(head, `"`) || strings.HasSuffix(head, "'") {
		bare := strings.TrimRight(head[:len(head)-1], `\`)
		head, p.quote = bare, head[len(bare):]
	}
	p.name = head[len(head)-spanBack(head, isNameRune):]
	p.before = byteAt(s, from+len(head)-len(p.name)-1)
	if open := strings.LastIndexByte(p.name, '['); open > strings.LastIndexByte(p.name, ']') {
		p.name, p.before = p.name[open+1:], '['
	}
	if strings.HasSuffix(p.name, mask) {
		return p, false
	}
	if p.kind = kindOf(p.name); !p.kind.isHidden() {
		return p, false
	}
	if !p.colon && oneOf(byteAt(s, p.at), "=>") {
		p.at++
	}
	blanks := span(s[p.at:], isBlank)
	p.at, p.spaced = p.at+blanks, blanks > 0
	// In "token= next=1" the value is empty.
	return p, p.at < len(s) && (p.colon || !p.spaced || byteAt(s, sep-1) == ' ')
}

// maxProse is the longest value that may be left as part of a message. A value
// that is left is scanned again for pairs, so this also keeps the time linear.
const maxProse = 200

var verbs = setOf("get list post put patch delete set update create add remove select search find check")

// value returns the stretch to replace, which is empty if the value may stay.
func (p pair) value() (start, end int, with string) {
	rest := p.s[p.at:]
	if p.colon && p.quote == "" && p.isSubject() {
		return 0, 0, ""
	}
	if slashes := span(rest, func(r rune) bool { return r == '\\' }); oneOf(byteAt(rest, slashes), `"'`) {
		open := rest[:slashes+1]
		inner := rest[len(open):][:quotedLen(rest[len(open):], open)]
		if isNoValue(inner) {
			return 0, 0, ""
		}
		return p.at + len(open), p.at + len(open) + len(inner), mask
	}
	var n int
	switch scheme := span(rest, isLetter); {
	case oneOf(rune(rest[0]), "[{") && !strings.HasPrefix(rest, mask):
		n = bracketedLen(rest)
	case p.kind == secretKind && schemes.has(rest[:scheme]) && byteAt(rest, scheme) == ' ':
		return p.afterScheme(p.at + scheme + 1)
	default:
		if n = p.bareLen(rest); n == 0 || n <= maxProse && p.isProse(rest[:n], rest[n:]) {
			return 0, 0, ""
		}
	}
	if isNoValue(rest[:n]) {
		return 0, 0, ""
	}
	if p.colon && strings.HasSuffix(p.quote, `"`) {
		return p.at, p.at + n, p.quote + mask + p.quote // JSON stays JSON
	}
	return p.at, p.at + n, mask
}

// isSubject reports whether the name before a colon is what a message is
// about: a file, a field path or an operation.
func (p pair) isSubject() bool {
	if oneOf(p.before, `/\$`) || strings.Contains(p.name, ".") {
		return true
	}
	first, _, compound := strings.Cut(p.name, "_")
	return compound && (verbs[first] || verbs[p.name[strings.LastIndexByte(p.name, '_')+1:]])
}

var schemes = setOf("bearer basic digest token oauth negotiate ntlm apikey")

func (p pair) afterScheme(at int) (start, end int, with string) {
	rest := p.s[at:]
	n := span(rest, isValueRune)
	if strings.EqualFold(p.s[p.at:at], "digest ") {
		n = span(rest, func(r rune) bool { return r != '\n' && r != '\r' })
	}
	if word := rest[:n]; isNoValue(word) || !endsIn(p.name, authHeaders) && !isBearerToken(word) {
		return 0, 0, ""
	}
	return at, at + n, mask
}

var (
	authHeaders   = setOf("authorization")
	cookieHeaders = setOf("cookie")
	shortSecrets  = setOf("pin otp cvv cvv2 cvc cvn code passcode")
	passwords     = setOf("password passwd pwd passphrase")
)

func isValueRune(r rune) bool { return isNotSpace(r) && !oneOf(r, "\"'`&;\\<>") }

// bareLen returns the length of the unquoted value that rest starts with.
func (p pair) bareLen(rest string) int {
	word := func(s string) int {
		return span(s, func(r rune) bool { return isValueRune(r) && (p.quote == "" || !oneOf(r, ",}]")) })
	}
	// A mask may stand for only the start of the value.
	n := len(rest) - len(strings.TrimPrefix(rest, mask))
	n += word(rest[n:])
	switch {
	case endsIn(p.name, cookieHeaders) && strings.Contains(rest[:n], "="):
		return cookiesLen(rest)
	case p.kind.isPersonal() && p.quote == "":
		// A name, an address or a phone goes on for several words.
		for byteAt(rest, n) == ' ' && !strings.HasSuffix(rest[:n], "}") {
			next := rest[n+1:][:word(rest[n+1:])]
			if !isPersonalWord(next) || strings.ContainsAny(next, "=:") {
				break
			}
			n += 1 + len(next)
		}
	}
	return len(trimClosers(rest[:n]))
}

// cookiesLen returns the length of the "a=1; b=2; Secure" that s starts with.
func cookiesLen(s string) int {
	n := 0
	for {
		n += span(s[n:], func(r rune) bool { return isValueRune(r) || r == '&' })
		if byteAt(s, n) == '"' && byteAt(s, n-1) == '=' && isAlnum(byteAt(s, n+1)) {
			n = min(len(s), n+2+quotedLen(s[n+1:], `"`))
		}
		if byteAt(s, n) != ';' {
			return n
		}
		n += 1 + span(s[n+1:], isBlank)
	}
}

func isPersonalWord(word string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(word, "+(-"))
	return isDigit(first) || unicode.IsLetter(first) && !isLower(first)
}

// trimClosers drops the punctuation and the unmatched brackets that end s,
// which belong to the sentence around it.
func trimClosers(s string) string {
	var open [3]int
	for _, r := range s {
		if i := strings.IndexRune("([{", r); i >= 0 {
			open[i]++
		} else if i := strings.IndexRune(")]}", r); i >= 0 {
			open[i]--
		}
	}
	for ; s != ""; s = s[:len(s)-1] {
		last := rune(s[len(s)-1])
		if i := strings.IndexRune(")]}", last); i >= 0 && open[i] < 0 {
			open[i]++
		} else if !oneOf(last, ".,;:'") {
			break
		}
	}
	return s
}

// notValue matches what follows a colon in a message: a date, a rule id, a
// method, a path, a field path, or a host and port.
var notValue = lazyregexp.New(`^(?:\d{4}-\d\d-\d\d.*|[A-Z]+(?:_[A-Z]+)+|(?:GET|POST|PUT|PATCH|DELETE|HTTP)\b.*|[/$~.].*|[A-Za-z]:\\.*|\w+://.*|[\w.-]+:\d+)$`)

// isProse reports whether an unquoted value is no value but the rest of a
// message, as in "read token: unexpected EOF" or "cookies: 3".
func (p pair) isProse(value, after string) bool {
	number := all(value, isDigit)
	if number && len(value) <= 4 && strings.HasSuffix(p.name, "s") && !strings.HasSuffix(p.name, "ss") {
		return true
	}
	if p.kind == placeKind && isListenAddress(value) {
		return true
	}
	if !p.colon || p.quote != "" && !isLetter(rune(value[0])) {
		return false
	}
	if !p.spaced && (oneOf(p.before, "{[") || isUpper(byteAt(p.name, 0))) {
		return false // a struct or a map, as fmt prints it
	}
	if p.kind.isPersonal() {
		if number && len(value) <= 3 && len(after) > 1 && after[0] == ' ' && isLower(rune(after[1])) {
			return true
		}
		return !isPersonalWord(value) || notValue.MatchString(value) && !endsIn(p.name, birthWords)
	}
	lastOnLine := after == "" || oneOf(rune(after[0]), "\r\n")
	switch {
	case number && endsIn(p.name, shortSecrets), endsIn(p.name, cookieHeaders) && strings.Contains(value, "="):
		return false
	case notValue.MatchString(value):
		return true
	case lastOnLine && (endsIn(p.name, passwords) || endsIn(p.name, authHeaders) || strings.Contains(p.name, "-")):
		return false
	}
	return len(value) < minSecret || !strings.ContainsFunc(value, isDigit) && totalRandomness(value) < randomSegment ||
		technical.has(value)
}

var birthWords = setOf("birthday birthdate birth date dob")

func isListenAddress(s string) bool {
	addr, err := netip.ParseAddrPort(s)
	return err == nil && (addr.Addr().IsLoopback() || addr.Addr().IsUnspecified()) || strings.HasPrefix(s, "localhost:")
}

// isNoValue reports whether value carries no data: it is empty or masked,
// a placeholder of a template, or the name of a type or a state.
func isNoValue(value string) bool {
	if inner, ok := strings.CutPrefix(value, "{"); ok && len(value) <= maxKey {
		inner, ok = strings.CutSuffix(inner, "}")
		name, typ, _ := strings.Cut(inner, ":")
		return ok && all(name, func(r rune) bool { return isLower(r) || r == '_' }) && (typ == "" || plainValues.has(typ))
	}
	word := strings.TrimSuffix(value, "?")
	return value == "" || value == mask || value == "[]" || word == "id" || plainValues.has(word) && !usualPasswords.has(word)
}

var usualPasswords = setOf("secret password token guest")

// quotedLen returns the length of s up to the quote that matches open, or to
// the end of the line if the text was cut short.
func quotedLen(s, open string) int {
	quote, level := open[len(open)-1], len(open)-1
	slashes := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '\\':
			slashes++
			continue
		case c == '\n':
			return i
		case c == quote && slashes%(2*level+2) == level:
			return i - level
		}
		slashes = 0
	}
	return len(s)
}

// bracketedLen returns the length of the list or object that s starts with,
// which is all of s if it does not end.
func bracketedLen(s string) int {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			open := s[i-spanBack(s[:i], func(r rune) bool { return r == '\\' }) : i+1]
			i += quotedLen(s[i+1:], open) + len(open)
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
