package har

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
)

// FuzzPlainJSON compares the quick check with the verdict of jsontext.
func FuzzPlainJSON(f *testing.F) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, seed := range []string{
		` {"a" : [1, -0.5E+3, true, false, null, {}, [ ]], "a":"ключ \"\\\/\n\u0041\ud83d\ude00 and more"} `, `0`, `"x"`,
		nested(MaxDepth), nested(MaxDepth + 1), ``, `01`, `-01`, `1.`, `-`, `+1`, `nul`, `nullx`, `1 2`, `[1,]`, `[1}`, `[,1]`, `{"a"}`, `{1:2}`, `{"a":1,}`,
		`"\ud83d"`, `"\ude00\ud83d"`, `"\u+041"`, `"\x"`, `"\`, "\"a long one with a\ttab in it\"", "\"\xff\"", `"unended`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		assert.Equal(t, isPlainJSON(text), jsontext.Value(text).IsValid(duplicateNames) && !nestsTooDeep(text))
	})
}
