package har

import (
	"encoding/binary"
	"math/bits"
)

// The scanners look at eight bytes at a time, as one little-endian word.

// The lowest and the highest bit of each byte in a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

func wordAt(text []byte, i int) uint64 { return binary.LittleEndian.Uint64(text[i : i+8]) }

// quotesOrSlashes sets the high bit of the first quote or backslash in a word, and
// of no byte before that. It returns 0 if there is none.
func quotesOrSlashes(word uint64) uint64 {
	quotes, slashes := word^(ones*'"'), word^(ones*'\\')
	return ((quotes - ones) | (slashes - ones)) &^ word & highs
}

// specials is [quotesOrSlashes], but takes a control character for one too.
func specials(word uint64) uint64 {
	swapped := word ^ (ones * ('"' ^ ' ')) // the quote is now next above the control characters
	slashes := word ^ (ones * '\\')
	return ((swapped - ones*(' '+1)) | (slashes - ones)) &^ word & highs
}

// skipIndent returns an offset past the blanks at i, or past most of them.
func skipIndent(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if others := wordAt(text, i) ^ (ones * ' '); others != 0 {
			return i + firstMarked(others)
		}
	}
	return i
}

// firstMarked returns the index of the first byte that is not zero.
func firstMarked(marks uint64) int { return bits.TrailingZeros64(marks) / 8 }
