package redact

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func forgetAfter(t *testing.T) {
	t.Cleanup(func() { remembered.young, remembered.old = generation{}, generation{} })
}

func TestRemember(t *testing.T) {
	forgetAfter(t)
	const secret = `open "sesame"/ok`
	long := strings.Repeat("tea ", maxSecret) + "tea"
	Remember(secret, "sunshine", "shine on", "482913", long, "short", "true", "undefined", "redact", mask, "")
	for in, want := range map[string]string{
		"a " + secret + " b":             "a [redacted] b",
		url.QueryEscape(secret):          mask,
		url.PathEscape(secret):           mask,
		`open \"sesame\"\/ok`:            mask,
		long:                             mask,
		"xsunshine only":                 "x[redacted]ly",
		"482913, not 14829130":           "[redacted], not 14829130",
		"short true undefined redacting": "short true undefined redacting",
	} {
		assert.Check(t, cmp.Equal(Text(in), want))
	}
	got := JSON(jsontext.Value(`{"id":"sunshine","sunshine":482913,"url":"https://a.example/sunshine"}`))
	assert.Equal(t, string(got), `{"id":"[redacted]","[redacted-1]":"[redacted]","url":"https://a.example/[redacted]"}`)
}

func TestRememberIsBounded(t *testing.T) {
	forgetAfter(t)
	Remember("long forgotten")
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			for i := range generationCount / 2 {
				Remember("still in use", fmt.Sprintf("word %d %d", worker, i))
				assert.Check(t, Text("still in use") == mask)
			}
		})
	}
	wg.Wait()
	assert.Equal(t, Text("long forgotten"), "long forgotten")
	assert.Check(t, remembered.young.count+remembered.old.count <= 2*generationCount+12)
}
