package redact

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// notDomains end file names such as logo@2x.png, and OData annotations.
var notDomains = setOf("png jpg jpeg gif webp avif svg ico js css json go count")

func maskEmails(s string) string {
	e := editor{s: s}
	for at := indexFrom(s, 0, "@"); at < len(s); at = indexFrom(s, at+1, "@") {
		if at < e.done {
			continue
		}
		local := s[at-spanBack(s[e.done:at], func(r rune) bool { return isAlnum(r) || oneOf(r, "._%+-'") }) : at]
		local = strings.TrimLeft(local, ".'")
		domain := s[at+1:][:span(s[at+1:], func(r rune) bool { return isAlnum(r) || r == '.' || r == '-' })]
		domain = strings.TrimRight(domain, ".-")
		dot := strings.LastIndexByte(domain, '.')
		if local == "" || dot < 1 || strings.HasPrefix(domain, "odata.") {
			continue
		}
		if top := domain[dot+1:]; span(top, unicode.IsLetter) >= 2 && !notDomains.has(top) {
			e.replace(at-len(local), at+1+len(domain), mask)
		}
	}
	return e.String()
}

// The patterns below are tried where a number starts, on a window of this many bytes.
const numberWindow = 64

var (
	cardPattern = lazyregexp.New(`^(?:\d{13,19}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:[ \x{A0}-]\d{4}){3}(?:[ -]\d{2,3})?)\b`)

	phonePattern = lazyregexp.New(strings.ReplaceAll(`^(?:`+
		`\+[1-9](?:(?:_|_?\(|\)_?)?\d){9,14}`+ // +7 (900) 000-00-00
		`|[78]9\d{9}`+ // 89000000000
		`|[78]_?(?:\(\d{3}\)|[3489]\d\d)_?\d{3}(?:_\d\d_\d\d|_\d{4})`+ // 8 900 000-00-00
		`|[78]_?\(\d{3}\)_?\d{7}|[78]_9\d\d_\d{7}`+
		`|(?:\(\d{3}\)_?|9\d\d_)\d{3}_\d\d_\d\d`+ // (900) 000-00-00
		`|(?:1_)?(?:\(\d{3}\)_?\d{3}_|\d{3}-\d{3}-|\d{3}\.\d{3}\.)\d{4}`+ // (555) 000-0000
		`)\b`, "_", `[ .\x{A0}\x{2010}-\x{2013}-]`))

	decimalCoordinates = lazyregexp.New(`^(-?\d{1,3}\.\d{4,})(?:[,;] ?| )(-?\d{1,3}\.\d{4,})`)
	degreeCoordinate   = lazyregexp.New(`^-?\d{1,3}(?:[.,]\d{3,}° ?(?:[NSEW]\b|[сю]\. ?ш\.|[вз]\. ?д\.)|° ?\d\d?['′] ?\d\d?(?:[.,]\d+)?(?:["″]|'')?(?: ?[NSEW]\b)?)`)
)

// countWords announce a number that is no card or phone, whatever its digits.
var countWords = setOf("byte bytes offset size")

// maskNumbers masks card numbers, phones and coordinates, except in file paths.
func maskNumbers(s string) string {
	e := editor{s: s}
	for start, end := range runs(s, func(r rune) bool { return isNotSpace(r) && !oneOf(r, `"'=,`) }) {
		inPath := isFilePath(s[start:end])
		for i := max(start, e.done); i < end; i++ {
			c, prev := rune(s[i]), byteAt(s, i-1)
			if !isDigit(c) && !oneOf(c, "+(-") || isASCIIAlnum(prev) || inPath && c != '+' {
				continue
			}
			if startsWithUUID(s[i:]) || isHex(byteAt(s, i-2)) && i >= 9 && startsWithUUID(s[i-9:]) {
				i += len(uuidShape) - 10
				continue
			}
			if prev == '.' && isDigit(byteAt(s, i-2)) {
				continue // a fraction
			}
			if n := sensitiveNumberLen(s[i:min(i+numberWindow, len(s))]); n > 0 && !countWords.has(wordBefore(s, i)) {
				e.replace(i, i+n, mask)
				i += n - 1
			}
		}
	}
	return e.String()
}

// sensitiveNumberLen returns the length of the card number, phone or
// coordinates that s starts with, or 0.
func sensitiveNumberLen(s string) int {
	if strings.Contains(s[:min(len(s), 16)], "°") {
		return len(degreeCoordinate.FindString(s))
	}
	const fewestDigits = 10
	if countDigits(s[:span(s, func(r rune) bool { return !isLetter(r) })]) < fewestDigits {
		return 0
	}
	if m := decimalCoordinates.FindStringSubmatch(s); m != nil && isDegrees(m[1]) && isDegrees(m[2]) {
		return len(m[0])
	}
	m := cardPattern.FindString(s)
	if cut := strings.LastIndexAny(m, " -"); !isCard(m) && cut > 0 {
		m = m[:cut] // the last group may be an expiry month or a CVV
	}
	if !isCard(m) {
		m = phonePattern.FindString(s)
	}
	if byteAt(s, len(m)) == '.' && isDigit(byteAt(s, len(m)+1)) {
		return 0 // an amount
	}
	return len(m)
}

// isContactNumber reports whether s is a phone or a card number and nothing else.
func isContactNumber(s string) bool {
	return s != "" && len(s) <= numberWindow && sensitiveNumberLen(s) == len(s)
}

func isDegrees(s string) bool {
	whole, _, _ := strings.Cut(strings.TrimPrefix(s, "-"), ".")
	n, err := strconv.Atoi(whole)
	return err == nil && n <= 180
}

func countDigits(s string) int {
	n := 0
	for i := range len(s) {
		if isDigit(rune(s[i])) {
			n++
		}
	}
	return n
}

// isCard reports whether the digits of s pass the Luhn check and start as a
// card network's do. Timestamps start with 1 or 20, and Russian barcodes with 46.
func isCard(s string) bool {
	n := countDigits(s)
	switch {
	case n < 13 || n > 19 || s[0] < '2' || s[0] > '6' && n != 16:
		return false
	case s[0] == '2' && (n < 16 || s[1] < '2'), n == 13 && (s[0] != '4' || s[1] == '6'):
		return false
	}
	sum := 0
	for _, r := range s {
		if !isDigit(r) {
			continue
		}
		d := int(r - '0')
		if n--; n%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}
