package redact

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// maskPrivateKeys masks PEM private keys, to the end of s if one is cut short.
func maskPrivateKeys(s string) string {
	const begin, label = "-----BEGIN ", "PRIVATE KEY-----"
	e := editor{s: s}
	for at := indexFrom(s, 0, begin); at < len(s); at = indexFrom(s, at, begin) {
		head := strings.Index(s[at:min(at+48, len(s))], label)
		if head < 0 {
			at += len(begin)
			continue
		}
		end := min(indexFrom(s, at+head+len(label), label)+len(label), len(s))
		e.replace(at, end, mask)
		at = end
	}
	return e.String()
}

func isTokenRune(r rune) bool { return isASCIIAlnum(r) || oneOf(r, "-_.~+/=") }

// maskSchemes masks the credentials after "Bearer" and "Basic".
func maskSchemes(s string) string {
	e := editor{s: s}
	for start, end := range runs(s, isLetter) {
		bearer := strings.EqualFold(s[start:end], "bearer")
		if start < e.done || !bearer && !strings.EqualFold(s[start:end], "basic") {
			continue
		}
		from := end + span(s[end:], isBlank)
		if from == end {
			continue
		}
		token := s[from : from+span(s[from:], func(r rune) bool { return isTokenRune(r) || oneOf(r, "%|:") })]
		token = strings.TrimRight(token, ".:")
		if bearer && isBearerToken(token) || !bearer && isBasicPair(token) {
			e.replace(from, from+len(token), mask)
		}
	}
	return e.String()
}

// isBearerToken tells a token from the next word of a sentence.
func isBearerToken(s string) bool {
	return len(s) >= minSecret && !plainValues.has(s) || strings.ContainsFunc(s, isDigit)
}

func isBasicPair(s string) bool {
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(s, "="))
	return err == nil && bytes.IndexByte(pair, ':') > 0 && visible(string(pair), false) == string(pair)
}

// maskJWTs masks base64 JSON followed by a dot. Without the dot it may well be
// a paging cursor, and is left to maskTokens.
func maskJWTs(s string) string {
	e := editor{s: s}
	for at := indexFrom(s, 0, "eyJ"); at < len(s); at = indexFrom(s, at, "eyJ") {
		n := span(s[at:], func(r rune) bool { return isASCIIAlnum(r) || oneOf(r, "-_.=") })
		token := strings.TrimRight(s[at:at+n], ".")
		if strings.IndexByte(token, '.') >= 8 {
			e.replace(at, at+len(token), mask)
		}
		at += n
	}
	return e.String()
}

const (
	minToken    = 20 // bytes of a token that has no name beside it
	minTokenHex = 12 // hex digits in a row that make one
	randomToken = 18 // bits of evidence that make one
)

// digestWords announce a digest that is there to be compared.
var digestWords = setOf("sha1 sha256 256 sha512 md5 fingerprint checksum digest commit revision")

// maskTokens masks long random strings that stand alone.
func maskTokens(s string) string {
	e := editor{s: s}
	for start, end := range runs(s, func(r rune) bool { return isTokenRune(r) || r == '\\' }) {
		if end-start < minTokenHex || digestWords.has(wordBefore(s, start)) {
			continue
		}
		// "=" is padding at the end of a token, and otherwise follows a name.
		for start < end {
			n := span(s[start:end], func(r rune) bool { return r != '=' })
			word := strings.TrimRight(s[start:start+n], `.\`)
			padding := span(s[start+n:end], func(r rune) bool { return r == '=' })
			if isToken(word) {
				stop := start + len(word)
				if start+n+padding == end && padding > 0 {
					stop = end
				}
				e.replace(start, stop, mask)
			}
			start += n + padding
		}
	}
	return e.String()
}

func isToken(word string) bool {
	switch {
	case hasTokenPrefix(word):
		return len(word) >= minTokenHex && (!all(word, func(r rune) bool { return isLower(r) || r == '_' }) || !strings.HasPrefix(word, "tok_"))
	case len(word) < minToken || strings.Contains(word, `\`) || hasExtension(word):
		return false
	case strings.Contains(word, "/"):
		// Base64, unless it is a path, whose parts are words.
		if strings.ContainsAny(word, "-_.~") || word[0] == '/' && !strings.Contains(word, "+") {
			return false
		}
		return totalRandomness(word) >= float64(max(randomToken, len(word)/2))
	}
	word = withoutUUIDs(word)
	for start, end := range runs(word, isASCIIAlnum) {
		if part := word[start:end]; len(part) >= minTokenHex && all(part, isHex) && !all(part, isDigit) {
			return true
		}
	}
	return totalRandomness(word) >= randomToken
}

// hasExtension reports whether word ends as a file or host name does.
func hasExtension(word string) bool {
	n := spanBack(word, func(r rune) bool { return isLower(r) || isDigit(r) })
	return n >= 2 && n <= 5 && byteAt(word, len(word)-n-1) == '.' && isLower(rune(word[len(word)-n]))
}

const uuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

func startsWithUUID(s string) bool {
	if len(s) < len(uuidShape) {
		return false
	}
	for i, want := range uuidShape {
		if c := rune(s[i]); want == '-' && c != '-' || want == 'x' && !isHex(c) {
			return false
		}
	}
	return true
}

func withoutUUIDs(s string) string {
	e := editor{s: s}
	for i := 0; i < len(s); i++ {
		if startsWithUUID(s[i:]) {
			e.replace(i, i+len(uuidShape), "-")
			i += len(uuidShape) - 1
		}
	}
	return e.String()
}
