package har

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"gotest.tools/v3/assert"
)

func TestIsUTF8AgreesWithTheLibrary(t *testing.T) {
	sound := []string{"a", "word", "я", "ключ", "\u0080", "\u07ff", "₽", "\ufffd", "😀"}
	damaged := []string{"\x80", "\xd0", "\xc0\x80", "\xc1\xbf", "\xe2\x82", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		var text []byte
		for range random.IntN(20) {
			from := sound
			if random.IntN(20) == 0 {
				from = damaged
			}
			text = append(text, from[random.IntN(len(from))]...)
		}
		assert.Assert(t, isUTF8(text) == utf8.Valid(text), "%q", text)
	}
}
