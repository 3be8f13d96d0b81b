package har

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
)

// FuzzPlainJSON compares the quick check with the verdict of jsontext.
func FuzzPlainJSON(f *testing.F) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, seed := range []string{
		` {"a" : [1, -0.5E+3, true, false, null, {}, [ ]], "a":"ключ \"\\\/\n\u0041\ud83d\ude00 and more"} `, `0`, `"x"`,
		nested(MaxDepth), nested(MaxDepth + 1), ``, `01`, `-01`, `1.`, `-`, `+1`, `nul`, `nullx`, `1 2`, `[1,]`, `[1}`, `[,1]`, `{"a"}`, `{1:2}`, `{"a":1,}`,
		`"\ud83d"`, `"\ud83d\ude0 "`, `"\ud83d\ude"""`, `"\ude00\ud83d"`, `"\u+041"`, `"\x"`, `"\`, "\"a long one with a\ttab in it\"", "\"\xff\"", `"unended`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		assert.Equal(t, isPlainJSON(text), jsontext.Value(text).IsValid(duplicateNames) && !nestsTooDeep(text))
	})
}

func TestPlainJSONJudgesUTF8AsTheLibraryDoes(t *testing.T) {
	sound := []string{"a", "word", "я", "ключ", "\u0080", "\u07ff", "₽", "\ufffd", "😀", `\n`, `","`}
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
		list := slices.Concat([]byte(`["`), text, []byte(`"]`))
		assert.Assert(t, isPlainJSON(list) == utf8.Valid(text), "%q", text)
	}
}
