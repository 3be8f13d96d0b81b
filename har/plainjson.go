package har

import (
	"unicode/utf16"
	"unicode/utf8"
)

// isPlainJSON reports whether text is one valid JSON value in UTF-8 that nests no
// more than MaxDepth deep, as nearly every body is. It takes one pass, and a third
// of the time of jsontext, which is left to judge whatever this turns down.
func isPlainJSON(text []byte) bool {
	end := plainValue(text, skipSpace(text, 0), MaxDepth)
	return end != notPlain && skipSpace(text, end) == len(text)
}

// notPlain is what the functions below return instead of the offset past what
// they have read. No byte is there, so whatever is expected next fails too.
const notPlain = -1

func skipSpace(text []byte, i int) int {
	for uint(i) < uint(len(text)) && spaces[text[i]] {
		i++
	}
	return i
}

// byteAt returns text[i], or 0 outside text.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// plainValue returns the offset just past the value at i.
func plainValue(text []byte, i, levels int) int {
	switch byteAt(text, i) {
	case '"':
		return plainString(text, i)
	case '{':
		return plainObject(text, i, levels-1)
	case '[':
		return plainArray(text, i, levels-1)
	case 'n':
		return plainWord(text, i, "null")
	case 't':
		return plainWord(text, i, "true")
	case 'f':
		return plainWord(text, i, "false")
	}
	return plainNumber(text, i)
}

func plainObject(text []byte, start, levels int) int {
	if levels < 0 {
		return notPlain
	}
	i := skipSpace(text, start+1)
	if byteAt(text, i) == '}' {
		return i + 1
	}
	for byteAt(text, i) == '"' {
		i = skipSpace(text, plainString(text, i))
		if byteAt(text, i) != ':' {
			return notPlain
		}
		i = skipSpace(text, i+1)
		i = skipSpace(text, plainValue(text, i, levels))
		switch byteAt(text, i) {
		case '}':
			return i + 1
		case ',':
			i = skipSpace(text, i+1)
		default:
			return notPlain
		}
	}
	return notPlain
}

func plainArray(text []byte, start, levels int) int {
	if levels < 0 {
		return notPlain
	}
	i := skipSpace(text, start+1)
	if byteAt(text, i) == ']' {
		return i + 1
	}
	for {
		i = skipSpace(text, plainValue(text, i, levels))
		switch byteAt(text, i) {
		case ']':
			return i + 1
		case ',':
			i = skipSpace(text, i+1)
		default:
			return notPlain
		}
	}
}

func plainWord(text []byte, start int, word string) int {
	if !hasPrefix(text[start:], word) {
		return notPlain
	}
	return start + len(word)
}

func plainNumber(text []byte, i int) int {
	if byteAt(text, i) == '-' {
		i++
	}
	if byteAt(text, i) == '0' {
		i++
	} else {
		i = plainDigits(text, i)
	}
	if byteAt(text, i) == '.' {
		i = plainDigits(text, i+1)
	}
	if byteAt(text, i)|0x20 != 'e' {
		return i
	}
	if sign := byteAt(text, i+1); sign == '+' || sign == '-' {
		i++
	}
	return plainDigits(text, i+1)
}

func plainDigits(text []byte, start int) int {
	i := start
	for isDigit(byteAt(text, i)) {
		i++
	}
	if i == start {
		return notPlain
	}
	return i
}

// plainString passes over eight bytes at a time while they are ordinary ASCII.
func plainString(text []byte, start int) int {
	for i := start + 1; i != notPlain; {
		for ; i+8 <= len(text); i += 8 {
			word := wordAt(text, i)
			if found := specials(word) | word&highs; found != 0 {
				i += firstMarked(found)
				break
			}
		}
		switch c := byteAt(text, i); {
		case c == '"':
			return i + 1
		case c >= utf8.RuneSelf:
			i = plainUTF8(text, i)
		case c == '\\':
			i = plainEscape(text, i)
		case c < ' ':
			return notPlain
		default:
			i++
		}
	}
	return notPlain
}

// plainUTF8 returns an offset past the character at i, and past as much of the
// text that follows as is quick to check, up to a quote, a backslash or a control
// character. It takes eight bytes at once while they are all ASCII or parts of
// two-byte characters, which makes it several times faster than [utf8.Valid] on Cyrillic.
func plainUTF8(text []byte, i int) int {
	var owed uint64 // the high bit of the first byte, if the byte before it began a character
	for ; i+8 <= len(text); i += 8 {
		word := wordAt(text, i)
		stop := specials(word)
		if stop != 0 {
			word &= (stop - 1) &^ stop >> 7 // the bytes before it
		}
		high := word & highs
		leads := high & (word << 1)
		longer := word << 2
		sound := word&(ones*0x1e) + ones*0x7f // which 0xc0 and 0xc1 are not
		if leads&(longer|^sound) != 0 || high^leads != leads<<8|owed {
			break
		}
		if stop != 0 {
			return i + firstMarked(stop)
		}
		owed = leads >> 56
	}
	for i -= int(owed >> 7); byteAt(text, i) >= utf8.RuneSelf; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return notPlain
		}
		i += size
	}
	return i
}

// plainEscape turns down an escape that is malformed, or half a surrogate pair.
func plainEscape(text []byte, start int) int {
	const size = len(`\u0000`)
	if shortEscapes[byteAt(text, start+1)] != 0 {
		return start + 2
	}
	r, ok := unicodeEscape(text[start:])
	if !ok {
		return notPlain
	}
	if !utf16.IsSurrogate(r) {
		return start + size
	}
	low, _ := unicodeEscape(text[start+size:])
	if utf16.DecodeRune(r, low) == utf8.RuneError {
		return notPlain
	}
	return start + 2*size
}
