package har

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"unicode/utf16"
	"unicode/utf8"
)

// maxNesting bounds the recursion over parts of the file that are not read. It
// is above MaxDepth because Chrome nests a request's whole chain of initiators.
const maxNesting = 10_000

// A scanner pulls JSON from an input. A jsontext.Decoder holds each string
// whole, even to skip it, and cannot go on past a value that is too deep; this
// keeps only what it is asked for. Like exporters, it allows raw control
// characters and invalid UTF-8 in strings.
type scanner struct {
	*input
	name  []byte // of the current member
	value []byte // the latest scalar
	deep  bool   // skip met more than maxNesting levels
}

func (s *scanner) unexpected() {
	if s.peek() < 0 {
		s.truncated()
		return
	}
	s.fail("the file is not valid JSON", "export it again, or undo the edit at that place")
}

func (s *scanner) expect(c int) bool {
	if int(byteAt(s.buf, s.pos)) != c && s.peek() != c {
		s.unexpected()
		return false
	}
	s.pos++
	return true
}

// more reports whether the open object or array has another item, and consumes
// the comma before it or else the closing bracket.
func (s *scanner) more(first bool, closing int) bool {
	if s.peek() == closing {
		s.pos++
		return false
	}
	return s.err == nil && (first || s.expect(','))
}

// members yields the names of an object, each valid until its value is read,
// which the caller must do. Any other value is skipped, as if it were empty.
func (s *scanner) members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for first := true; s.member(first); first = false {
			if !yield(s.name) {
				return
			}
		}
	}
}

func (s *scanner) member(first bool) bool {
	if first && !s.open('{') || !s.more(first, '}') || !s.expect('"') {
		return false
	}
	const longestName = 64
	if name, ok := s.shortString(); ok {
		s.name = append(s.name[:0], name...)
	} else {
		s.name = s.appendString(s.name[:0], longestName)
	}
	return s.expect(':')
}

// shortString consumes the rest of an open string if that is a few bytes with no
// escape, as nearly every name is. Its text is valid until the window moves.
func (s *scanner) shortString() (text []byte, ok bool) {
	const longest = 24
	b := s.buf[s.pos:]
	for i := 0; i < longest && i+8 <= len(b); i += 8 {
		found := quotesOrSlashes(wordAt(b, i))
		if found == 0 {
			continue
		}
		end := i + firstMarked(found)
		if b[end] != '"' {
			break
		}
		s.pos += end + 1
		return b[:end], true
	}
	return nil, false
}

// elements yields once before each element of an array, which the caller must
// read. Any other value is skipped, as if it were empty.
func (s *scanner) elements() func(yield func() bool) {
	return func(yield func() bool) {
		for first := true; s.element(first); first = false {
			if !yield() {
				return
			}
		}
	}
}

func (s *scanner) element(first bool) bool {
	return (!first || s.open('[')) && s.more(first, ']')
}

// open consumes an opening bracket or quote, or else skips the value.
func (s *scanner) open(c int) bool {
	if s.peek() != c {
		s.skip()
		return false
	}
	s.pos++
	return true
}

// scalar returns the text of a string, number or boolean, valid until the next
// call, and nothing for other values. It stops keeping a string once that is
// longer than limit.
func (s *scanner) scalar(limit int) []byte {
	s.value = reuse(s.value)
	switch s.peek() {
	case '"':
		s.pos++
		s.value = s.appendString(s.value, limit)
	case '{', '[', 'n':
		s.skip()
	default:
		s.value = append(s.value, s.literal()...)
	}
	return s.value
}

// literal consumes a number, true, false or null.
func (s *scanner) literal() []byte {
	const longest = 1024
	b := s.ahead(longest)
	n := 0
	for n < len(b) && n < longest && isLiteralByte(b[n]) {
		n++
	}
	switch word := b[:n]; {
	case n == len(b):
		s.truncated() // a HAR ends in a bracket
	case string(word) == "null", string(word) == "true", string(word) == "false", isNumber(word):
		s.pos += n
		return word
	default:
		s.unexpected()
	}
	return nil
}

func isLiteralByte(c byte) bool {
	return isDigit(c) || 'a' <= c && c <= 'z' || c == '-' || c == '.' || c == '+' || c == 'E'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(b []byte) bool {
	digits := func() bool {
		n := len(b)
		for len(b) > 0 && isDigit(b[0]) {
			b = b[1:]
		}
		return len(b) < n
	}
	take := func(either, or byte) bool {
		found := len(b) > 0 && (b[0] == either || b[0] == or)
		if found {
			b = b[1:]
		}
		return found
	}
	take('-', '-')
	if !digits() || take('.', '.') && !digits() {
		return false
	}
	if take('e', 'E') {
		take('+', '-')
		return digits() && len(b) == 0
	}
	return len(b) == 0
}

// skip consumes one value of any size and depth.
func (s *scanner) skip() { s.skipAt(0) }

func (s *scanner) skipAt(depth int) {
	switch c := s.peek(); {
	case c == '"':
		s.pos++
		s.skipString()
	case c != '{' && c != '[':
		s.literal()
	case depth == maxNesting:
		s.deep = true
		s.skipBrackets()
	case c == '{':
		for first := true; s.member(first); first = false {
			s.skipAt(depth + 1)
		}
	default:
		for first := true; s.element(first); first = false {
			s.skipAt(depth + 1)
		}
	}
}

// skipBrackets consumes an object or array by counting brackets alone.
func (s *scanner) skipBrackets() {
	for depth := int64(0); ; {
		c := s.peek()
		if c < 0 {
			s.truncated()
			return
		}
		s.pos++
		switch c {
		case '"':
			s.skipString()
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return
			}
		}
	}
}

// skipString consumes the rest of an open string.
func (s *scanner) skipString() {
	for {
		b := s.ahead(2)
		end := bytes.IndexByte(b, '"')
		if end < 0 {
			if len(b) < 2 {
				s.truncated()
				return
			}
			// An unpaired backslash stays, to be seen with what it escapes.
			s.pos += len(b) - trailingBackslashes(b)%2
			continue
		}
		s.pos += end + 1
		if trailingBackslashes(b[:end])%2 == 0 {
			return
		}
	}
}

func trailingBackslashes(b []byte) int {
	n := 0
	for n < len(b) && b[len(b)-1-n] == '\\' {
		n++
	}
	return n
}

// appendString consumes the rest of an open string and appends its text to dst.
// Once dst is longer than limit, the remainder is dropped.
func (s *scanner) appendString(dst []byte, limit int) []byte {
	dst, ended := s.appendUpTo(dst, limit)
	if !ended {
		s.skipString()
	}
	return dst
}

// appendUpTo appends the text of an open string to dst until the string ends,
// which it reports, or dst is longer than limit.
func (s *scanner) appendUpTo(dst []byte, limit int) (_ []byte, ended bool) {
	const stride = 4 << 10
	for len(dst) <= limit {
		src := s.ahead(1)
		if len(src) == 0 {
			s.truncated()
			return dst, true
		}
		src = src[:min(len(src), stride)]
		dst = grow(dst, len(src))
		read, written := copyPlain(dst[len(dst):len(dst)+len(src)], src)
		dst = dst[:len(dst)+written]
		s.pos += read
		switch {
		case read == len(src):
		case src[read] == '"':
			s.pos++
			return dst, true
		default:
			dst = s.appendEscape(dst)
		}
	}
	return dst, false
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// copyPlain unescapes src into dst, which is as long, up to the closing quote or
// an escape that is not a short one. Most of a file passes through this loop, so
// it copies sixteen bytes at a time, and then looks how many of them were plain.
func copyPlain(dst, src []byte) (read, written int) {
	const step = 16
	for read+step < len(src) {
		in, out := src[read:read+step+1], dst[written:written+step]
		*(*[step]byte)(out) = [step]byte(in)
		var n int
		if first := quotesOrSlashes(wordAt(in, 0)); first != 0 {
			n = firstMarked(first)
		} else if second := quotesOrSlashes(wordAt(in, 8)); second != 0 {
			n = 8 + firstMarked(second)
		} else {
			read, written = read+step, written+step
			continue
		}
		c := shortEscapes[in[n+1]]
		if in[n] == '"' || c == 0 {
			return read + n, written + n
		}
		out[n] = c
		read, written = read+n+2, written+n+1
	}
	for read < len(src) && src[read] != '"' && src[read] != '\\' {
		dst[written] = src[read]
		read, written = read+1, written+1
	}
	return read, written
}

// appendEscape consumes one escape sequence. A lone surrogate becomes U+FFFD.
func (s *scanner) appendEscape(dst []byte) []byte {
	const size = len(`\u0000`)
	b := s.ahead(2 * size)
	if len(b) >= 2 && shortEscapes[b[1]] != 0 {
		s.pos += 2
		return append(dst, shortEscapes[b[1]])
	}
	r, ok := unicodeEscape(b)
	if !ok {
		if len(b) < size {
			s.truncated()
		}
		s.unexpected()
		return dst
	}
	s.pos += size
	if utf16.IsSurrogate(r) {
		low, _ := unicodeEscape(b[size:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			s.pos += size
		}
	}
	return utf8.AppendRune(dst, r)
}

func unicodeEscape(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	var code [2]byte
	if _, err := hex.Decode(code[:], b[2:6]); err != nil {
		return 0, false
	}
	return rune(binary.BigEndian.Uint16(code[:])), true
}
