package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
)

// Each line of a log is filtered as it would be alone, and a secret stays
// masked whatever stands around it.
func TestTextInContext(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		before, after := keptTexts[r.IntN(len(keptTexts))], keptTexts[r.IntN(len(keptTexts))]
		in, want := unmark(maskedTexts[r.IntN(len(maskedTexts))])
		assert.Equal(t, Text(before+"\n"+in+"\n"+after), before+"\n"+want+"\n"+after)
	}
}

func TestTextIsIdempotent(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 3000 {
		var s string
		for range 4 {
			in, _ := unmark(maskedTexts[r.IntN(len(maskedTexts))])
			from := r.IntN(len(in))
			s += in[from:from+1+r.IntN(len(in)-from)] + draw(r, " \"=:[]{}\\/", r.IntN(2))
		}
		once := Text(s)
		assert.Equal(t, Text(once), once, "from %q", s)
	}
}

func FuzzText(f *testing.F) {
	for _, marked := range append(maskedTexts, keptTexts...) {
		in, _ := unmark(marked)
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, s string) {
		once := Text(s)
		assert.Equal(t, Text(once), once)
		assert.Assert(t, utf8.ValidString(once) || !utf8.ValidString(s))
		assert.Assert(t, !strings.Contains(Text(s+"\n"+sampleJWT), sampleJWT))

		clean := Clean(s, 20)
		assert.Assert(t, utf8.ValidString(clean) && utf8.RuneCountInString(clean) <= 20 && !strings.ContainsFunc(clean, isInvisible))
		assert.Equal(t, Clean(clean, 20), clean)
	})
}

func FuzzNames(f *testing.F) {
	for name := range strings.FieldsSeq(dataAnywhere + " userIDs ДатаСоздания size_640x480 v1beta1") {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, s string) {
		IsDataSegment(s)
		IsDataKey(s)
		kindOf(s)
		for _, word := range Words(s) {
			assert.Assert(t, word != "" && !strings.ContainsAny(word, "_-. "))
		}
		// No company makes a long number structure.
		assert.Assert(t, IsDataSegment(s+"-735711") && IsDataKey(s+"_735711"))
	})
}

func FuzzJSON(f *testing.F) {
	for _, marked := range maskedAnswers {
		in, _ := unmark(marked)
		f.Add([]byte(in))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		out := JSON(in)
		assert.Assert(t, out.IsValid(), "%s", out)
		if jsontext.Value(in).IsValid() {
			assert.Equal(t, skeleton(out), skeleton(in))
		}
	})
}

// skeleton returns the kinds of v's tokens, with numbers and strings alike.
func skeleton(v jsontext.Value) string {
	var kinds []byte
	dec := jsontext.NewDecoder(strings.NewReader(string(v)))
	for tok, err := dec.ReadToken(); err == nil; tok, err = dec.ReadToken() {
		kinds = append(kinds, byte(tok.Kind()))
	}
	return strings.ReplaceAll(string(kinds), "0", `"`)
}
