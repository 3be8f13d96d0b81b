package har

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// isPlainJSON reports whether text is one valid JSON value in UTF-8 that nests no
// more than MaxDepth deep, as nearly every body is. It takes one pass, and half
// the time of jsontext, which is left to judge whatever this turns down.
func isPlainJSON(text []byte) bool {
	end := plainValue(text, skipSpace(text, 0), MaxDepth)
	return end == len(text) && isUTF8(text)
}

// notPlain is what the functions below return instead of an offset.
const notPlain = -1

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && isSpace(text[i]) {
		i++
	}
	return i
}

// plainValue returns the offset of what follows the value at i and any white space.
func plainValue(text []byte, i, levels int) int {
	if i == len(text) {
		return notPlain
	}
	switch text[i] {
	case '"':
		i = plainString(text, i)
	case '{', '[':
		i = plainMembers(text, i, levels-1)
	default:
		i = plainLiteral(text, i)
	}
	if i == notPlain {
		return notPlain
	}
	return skipSpace(text, i)
}

func plainMembers(text []byte, i, levels int) int {
	if levels < 0 {
		return notPlain
	}
	named, closing := text[i] == '{', byte(']')
	if named {
		closing = '}'
	}
	at := func(i int, c byte) bool { return 0 <= i && i < len(text) && text[i] == c }
	if i = skipSpace(text, i+1); at(i, closing) {
		return i + 1
	}
	for {
		if named {
			if !at(i, '"') {
				return notPlain
			}
			if i = plainValue(text, i, 0); !at(i, ':') {
				return notPlain
			}
			i = skipSpace(text, i+1)
		}
		switch i = plainValue(text, i, levels); {
		case at(i, closing):
			return i + 1
		case !at(i, ','):
			return notPlain
		}
		i = skipSpace(text, i+1)
	}
}

func plainLiteral(text []byte, start int) int {
	for _, word := range [...]string{"null", "true", "false"} {
		if text[start] == word[0] && hasPrefix(text[start:], word) {
			return start + len(word)
		}
	}
	end := start
	for end < len(text) && isLiteralByte(text[end]) {
		end++
	}
	number := text[start:end]
	if !isNumber(number) {
		return notPlain
	}
	if number[0] == '-' {
		number = number[1:]
	}
	if len(number) > 1 && number[0] == '0' && isDigit(number[1]) {
		return notPlain
	}
	return end
}

// plainString looks at eight bytes at a time for a quote, a backslash or a control character.
func plainString(text []byte, start int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i := start + 1; i < len(text); i++ {
		for ; i+8 < len(text); i += 8 {
			word := binary.LittleEndian.Uint64(text[i:])
			quotes, slashes := word^(ones*'"'), word^(ones*'\\')
			if found := ((quotes - ones) | (slashes - ones) | (word - ones*' ')) &^ word & highs; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c < ' ':
			return notPlain
		case c == '\\':
			size := escapeSize(text[i:])
			if size == 0 {
				return notPlain
			}
			i += size - 1
		}
	}
	return notPlain
}

// escapeSize returns the length of the escape that b starts with, or 0 if it is
// malformed or half a surrogate pair.
func escapeSize(b []byte) int {
	const size = len(`\u0000`)
	if len(b) > 1 && shortEscapes[b[1]] != 0 {
		return 2
	}
	switch r, ok := unicodeEscape(b); {
	case !ok:
		return 0
	case !utf16.IsSurrogate(r):
		return size
	default:
		if low, _ := unicodeEscape(b[size:]); utf16.DecodeRune(r, low) == utf8.RuneError {
			return 0
		}
		return 2 * size
	}
}
