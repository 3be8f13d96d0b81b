package redact

import (
	"net/url"
	"strings"
	"unicode"
)

// Text masks what must not be shown in a message, a report or a log:
//
//   - values given to [Remember], JWTs, private keys, bearer and basic
//     credentials, cookies and long random tokens;
//   - the value in name=value, name: value and "name":"value", if the name is
//     secret or personal;
//   - card numbers, phones, emails, Russian and English street addresses, and
//     coordinates;
//   - in a URL, the user info, data segments, query values, data-like query
//     names and the fragment.
//
// It leaves alone route templates, field paths, file paths, UUIDs, counts,
// prices, dates and versions. Text(Text(s)) is Text(s).
func Text(s string) string {
	s = filter{}.settle(s)
	// Invisible characters must not hide a secret that Clean would then reveal.
	if bare := visible(s, true); bare != s {
		if masked := (filter{}).settle(bare); masked != bare {
			return masked
		}
	}
	return s
}

// A filter is the passes of Text. Its zero value is the strictest.
type filter struct {
	links    bool // URLs are to be followed: they lose only credentials and contacts
	opaque   bool // the text is an id or the like: its digits and random letters stay
	business bool // addresses, coordinates, phones and emails are public
	personal bool // so is a value under a personal name
	depth    int  // how many encodings have been undone
}

const (
	maxRounds = 6
	maxDepth  = 3
)

// settle runs the passes until they change nothing, as one mask can bring
// another match to light. Text that will not settle is masked whole.
func (f filter) settle(s string) string {
	for range maxRounds {
		next := f.once(s)
		if next == s {
			return s
		}
		s = next
	}
	return mask
}

func (f filter) once(s string) string {
	s = remembered.mask(s)
	s = maskPrivateKeys(s)
	s = maskSchemes(s)
	s = f.maskPairs(s)
	e := editor{s: s}
	at := 0
	for {
		start, end := nextURL(s, at, !f.links)
		e.replace(at, start, f.prose(s[at:start]))
		if start == end {
			return e.String()
		}
		e.replace(start, end, f.url(s[start:end]))
		at = end
	}
}

// prose filters text that holds no URL.
func (f filter) prose(s string) string {
	s = maskJWTs(s)
	if !f.business {
		s = maskEmails(s)
	}
	if f.opaque {
		return s
	}
	if !f.links {
		s = maskRequestLines(s)
	}
	s = f.maskEscaped(s)
	s = maskTokens(s)
	if f.business {
		return s
	}
	return maskAddresses(maskNumbers(s))
}

// maskEscaped masks a percent-encoded word that hides something.
func (f filter) maskEscaped(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	e := editor{s: s}
	for start, end := range runs(s, func(r rune) bool { return isASCIIAlnum(r) || oneOf(r, "%+-._~") }) {
		if word := s[start:end]; strings.Contains(word, "%") {
			if plain, err := url.QueryUnescape(word); err == nil && f.hides(plain) {
				e.replace(start, end, mask)
			}
		}
	}
	return e.String()
}

// hides reports whether f would mask anything in text that was just decoded.
func (f filter) hides(decoded string) bool {
	f.depth++
	return f.depth > maxDepth || f.once(decoded) != decoded
}

// An editor replaces stretches of s, from left to right, and copies nothing
// until one of them changes.
type editor struct {
	s    string
	out  []byte
	done int // s[:done] is accounted for in out
}

func (e *editor) replace(start, end int, with string) {
	if e.s[start:end] == with {
		return
	}
	e.out = append(append(e.out, e.s[e.done:start]...), with...)
	e.done = end
}

func (e *editor) String() string {
	if e.done == 0 {
		return e.s
	}
	return string(e.out) + e.s[e.done:]
}

// runs yields the bounds of each longest run of runes that satisfy ok.
func runs(s string, ok func(rune) bool) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		start := -1
		for i, r := range s {
			switch in := ok(r); {
			case in && start < 0:
				start = i
			case !in && start >= 0:
				if !yield(start, i) {
					return
				}
				start = -1
			}
		}
		if start >= 0 {
			yield(start, len(s))
		}
	}
}

// indexFrom returns the index of sub in s at or after from, or len(s).
func indexFrom(s string, from int, sub string) int {
	if i := strings.Index(s[from:], sub); i >= 0 {
		return from + i
	}
	return len(s)
}

// wordBefore returns the word that ends just before s[i], past a blank or some punctuation.
func wordBefore(s string, i int) string {
	s = strings.TrimRight(s[max(0, i-maxTerm):i], " :=-\"")
	return s[len(s)-spanBack(s, isAlnum):]
}

func isNotSpace(r rune) bool { return !unicode.IsSpace(r) }

// isFilePath reports whether word starts as a file path does.
func isFilePath(word string) bool {
	word = strings.TrimLeft(word, ".~")
	if isLetter(byteAt(word, 0)) && byteAt(word, 1) == ':' {
		word = word[2:]
	}
	return strings.HasPrefix(word, "/") || strings.HasPrefix(word, `\`) && !oneOf(byteAt(word, 1), `"nrt`)
}
