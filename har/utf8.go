package har

import (
	"encoding/binary"
	"unicode/utf8"
)

// isUTF8 is [utf8.Valid], several times faster on Cyrillic. It checks eight bytes at
// once while they are all ASCII or parts of two-byte characters.
func isUTF8(text []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var owed uint64 // the high bit of the first byte, if the byte before it began a character
	i := 0
	for i+8 <= len(text) {
		word := binary.LittleEndian.Uint64(text[i:])
		leads, tails := word&(word<<1)&highs, word&^(word<<1)&highs
		longer := leads & (word << 2)
		overlong := leads &^ (word&(ones*0x1e) + ones*0x7f) // 0xc0 and 0xc1
		if longer|overlong == 0 && tails == leads<<8|owed {
			i, owed = i+8, leads>>56
			continue
		}
		end := i + 8
		for i, owed = i-int(owed>>7), 0; i < end; {
			r, size := utf8.DecodeRune(text[i:])
			if r == utf8.RuneError && size == 1 {
				return false
			}
			i += size
		}
	}
	return utf8.Valid(text[i-int(owed>>7):])
}
