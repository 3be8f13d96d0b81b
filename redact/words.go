package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Words splits a snake_case, kebab-case, dotted or camelCase name into
// lower-case words. Digits stay with the letters they follow, and a plural
// acronym stays whole: "sha256UserIDs" gives "sha256", "user" and "ids".
func Words(name string) []string {
	var words []string
	for start, end := nextWord(name, 0); start < end; start, end = nextWord(name, end) {
		words = append(words, strings.ToLower(name[start:end]))
	}
	return words
}

// nextWord returns the bounds of the first word in s[from:], which are equal if there is none.
func nextWord(s string, from int) (start, end int) {
	start = from + span(s[from:], func(r rune) bool { return !isAlnum(r) })
	letters := false
	var prev rune
	for i, r := range s[start:] {
		at := start + i
		if !isAlnum(r) && !unicode.IsMark(r) {
			return start, at
		}
		if i > 0 && unicode.IsUpper(r) {
			if opensWord(s[at+utf8.RuneLen(r):]) || letters && !unicode.IsUpper(prev) {
				return start, at
			}
		}
		prev, letters = r, letters || unicode.IsLetter(r)
	}
	return start, len(s)
}

// opensWord reports whether the capital before rest starts a word, as the S of
// HTTPServer does, rather than ends an acronym, as in IDs and IPv6.
func opensWord(rest string) bool {
	n := span(rest, unicode.IsLower)
	if n == 1 {
		return rest[0] != 's' && (rest[0] != 'v' || !isDigit(byteAt(rest, 1)))
	}
	return n > 0
}

// span returns the length in bytes of the longest prefix of s whose runes satisfy ok.
func span(s string, ok func(rune) bool) int {
	for i, r := range s {
		if !ok(r) {
			return i
		}
	}
	return len(s)
}

// spanBack is span for a suffix.
func spanBack(s string, ok func(rune) bool) int {
	end := len(s)
	for end > 0 {
		r, size := utf8.DecodeLastRuneInString(s[:end])
		if !ok(r) {
			break
		}
		end -= size
	}
	return len(s) - end
}

func all(s string, ok func(rune) bool) bool { return span(s, ok) == len(s) }

// byteAt returns s[i], or 0 outside s.
func byteAt(s string, i int) rune {
	if i < 0 || i >= len(s) {
		return 0
	}
	return rune(s[i])
}

func isDigit(r rune) bool      { return r >= '0' && r <= '9' }
func isLower(r rune) bool      { return r >= 'a' && r <= 'z' }
func isUpper(r rune) bool      { return r >= 'A' && r <= 'Z' }
func isLetter(r rune) bool     { return isLower(r) || isUpper(r) }
func isASCIIAlnum(r rune) bool { return isLetter(r) || isDigit(r) }
func isHex(r rune) bool        { return isDigit(r) || r >= 'a' && r <= 'f' || r >= 'A' && r <= 'F' }
func isBlank(r rune) bool      { return r == ' ' || r == '\t' }

func isAlnum(r rune) bool {
	return isASCIIAlnum(r) || r >= utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

func oneOf(r rune, set string) bool { return strings.ContainsRune(set, r) }

// A byteSet is a set of ASCII characters.
type byteSet [256]bool

func bytesOf(members string) (set byteSet) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

// span returns the length of the longest prefix of s that is all in the set.
func (set *byteSet) span(s string) int {
	for i := range len(s) {
		if !set[s[i]] {
			return i
		}
	}
	return len(s)
}

// A wordSet is a list of lower-case ASCII words, none longer than maxTerm.
type wordSet map[string]bool

const maxTerm = 32

func setOf(list string) wordSet {
	set := make(wordSet, strings.Count(list, " ")+strings.Count(list, "\n")+1)
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// has reports whether word is in the set, in any case.
func (set wordSet) has(word string) bool {
	if len(word) > maxTerm {
		return false
	}
	var buf [maxTerm]byte
	for i := range len(word) {
		if buf[i] = word[i]; isUpper(rune(word[i])) {
			buf[i] += 'a' - 'A'
		}
	}
	return set[string(buf[:len(word)])]
}
