package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Past these a name is data, whatever it looks like.
const (
	maxKey       = 64  // bytes of a key, or of a segment's dotted part
	maxSegment   = 128 // bytes of a segment
	maxSlugWords = 7   // hyphenated words of a segment
	maxWord      = 40  // letters of one word
)

// The evidence of randomness, in bits, that makes a name data. Keys need more:
// they are often abbreviated, and seldom tokens.
const (
	randomSegment = 11
	randomKey     = 15
)

const alnum = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

var (
	segmentBytes = bytesOf(alnum + "-_.$:*()")
	keyBytes     = bytesOf(alnum + "-_.$:*[]#")
	hexBytes     = bytesOf("0123456789abcdefABCDEF")
)

// IsDataSegment reports whether a decoded URL path segment looks like an id or
// a personal value, even if it was seen only once: a number, date, UUID, hex
// string, token, email, code such as "35XY", or free text. Words, versions and
// technical terms such as "sha256" are not data. Nor is a slug or a login made
// of plain words, since nothing tells it from a route word.
func IsDataSegment(s string) bool {
	if len(s) > maxSegment || startsAsID(s) || strings.Count(s, "-") >= maxSlugWords {
		return true
	}
	if segmentBytes.span(s) < len(s) {
		return true
	}
	if len(s) == 3 && (s == "1.1" || s[0] >= '1' && s[0] <= '9' && s[1:] == ".0") {
		return false
	}
	for part := range strings.SplitSeq(s, ".") {
		if len(part) > maxKey {
			return true
		}
	}
	return isData(s, inPath) || isShortID(s) || totalRandomness(s) >= randomSegment
}

// IsDataKey reports whether an object key, or a query, header, form or cookie
// name, is data rather than the name of a field. It knows the same kinds as
// [IsDataSegment], but lets a name carry the numbers that field names do
// ("address1", "photo_200"), punctuation ("@type", "filter[status]") and the
// letters of any script.
func IsDataKey(s string) bool {
	if len(s) > maxKey || startsAsID(s) {
		return true
	}
	// JSON-LD keywords and OData annotations are not emails.
	bare := strings.TrimSuffix(strings.TrimPrefix(s, "@"), "?")
	if field, annotation, ok := strings.Cut(bare, "@odata."); ok {
		return !all(field, isKeyRune) || !all(annotation, isLetter) || IsDataKey(field) || IsDataKey(annotation)
	}
	if !all(bare[keyBytes.span(bare):], isKeyRune) {
		return true
	}
	if len(s) <= 2 && !isDigit(byteAt(s, 0)) && s != "-1" {
		return false // minified
	}
	return isData(s, inKey) || totalRandomness(s) >= randomKey
}

// startsAsID reports whether a name starts as most ids do: with a long number, a
// run of hex such as a UUID's first, or SKU-. Nothing that follows could excuse
// that, so the rest need not be read.
func startsAsID(s string) bool {
	const longNumber, longHex = 6, 8 // longer than any term, such as ed25519
	n := hexBytes.span(s)
	switch {
	case n < longNumber:
		return strings.HasPrefix(s, "SKU-")
	case isPartRune(byteAt(s, n)):
		return false
	}
	return n >= longHex || all(s[:n], isDigit)
}

func isKeyRune(r rune) bool {
	if r < utf8.RuneSelf {
		return keyBytes[r]
	}
	return (unicode.IsLetter(r) || unicode.IsMark(r)) && !isInvisible(r)
}

// A nameKind says whether a name is a path segment or a key.
type nameKind bool

const (
	inPath nameKind = true
	inKey  nameKind = false
)

// isData applies the rules that keys and segments share, to a name whose
// characters are all allowed in its place.
func isData(s string, where nameKind) bool {
	if hasTokenPrefix(s) || strings.HasPrefix(s, "eyJ") && len(s) > 8 {
		return true
	}
	var buf [24]piece
	pieces := buf[:0]
	for i := 0; i < len(s); {
		gap := span(s[i:], func(r rune) bool { return !isPartRune(r) })
		i += gap
		part := s[i : i+span(s[i:], isPartRune)]
		switch {
		case technical.has(part):
			pieces = append(pieces, piece{text: part, after: byteAt(s, i-1)})
		case isHexID(part):
			return true
		default:
			first := len(pieces)
			pieces = appendPieces(pieces, part, byteAt(s, i-1))
			if isCode(part, pieces[first:], where) {
				return true
			}
		}
		i += len(part)
	}
	return hasDataNumber(pieces, where)
}

// A part is a run of letters and digits.
func isPartRune(r rune) bool { return r >= utf8.RuneSelf || isASCIIAlnum(r) }

// A piece is one word or one number of a name.
type piece struct {
	text   string
	number bool
	after  rune // the separator before it; glued within a part, 0 at the start
}

const glued = -1

func appendPieces(pieces []piece, part string, after rune) []piece {
	for part != "" {
		p := piece{after: after}
		var n int
		switch first := rune(part[0]); {
		case isDigit(first):
			n, p.number = span(part, isDigit), true
		case isLetter(first):
			n = wordLen(part)
		default:
			n = span(part, func(r rune) bool { return r >= utf8.RuneSelf })
		}
		p.text, part, after = part[:n], part[n:], glued
		pieces = append(pieces, p)
	}
	return pieces
}

var hexWords = setOf("accede acceded beaded bedded decade deface defaced efface effaced facade")

func isHexID(part string) bool {
	if len(part) < 6 || hexBytes.span(part) < len(part) {
		return false
	}
	return !isLower(rune(part[1])) || !hexWords.has(part)
}

// isCode reports whether letters and digits alternate in a part as they do in
// ids, or its letters run on for longer than words do.
func isCode(part string, pieces []piece, where nameKind) bool {
	numbers, letters := 0, 0
	for i, p := range pieces {
		switch {
		case !p.number && len(p.text) > maxWord && isLetter(rune(p.text[0])):
			return true
		case !p.number:
			letters += len(p.text)
		case !isTechnicalNumber(pieces, i):
			numbers++
		}
	}
	switch {
	case numbers == 0 || letters == 0:
		return false
	case where == inKey:
		return numbers > 1 && letters < 4*numbers && !isDimension(pieces)
	case numbers > 1:
		return true
	}
	// One number in a segment: "A1" and "7XYZ" are codes, "mp3" and "TC5" words.
	if pieces[len(pieces)-1].number {
		return letters == 1
	}
	return !strings.ContainsFunc(part, isLower) || letters <= 3 && !isQuantity(pieces, 0, where)
}

// isDimension reports whether pieces spell a size such as 640x480.
func isDimension(pieces []piece) bool {
	n := len(pieces)
	return n >= 3 && n <= 4 && pieces[n-2].text == "x" && len(pieces[n-1].text) <= 4 && len(pieces[n-3].text) <= 4 &&
		pieces[n-1].number && pieces[n-3].number
}
