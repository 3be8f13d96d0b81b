package redact

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// realAnswers returns the corpus files that match pattern, by name.
func realAnswers(t *testing.T, pattern string) map[string]jsontext.Value {
	dir := os.Getenv("KALKA_CORPUS")
	if dir == "" {
		assert.Assert(t, os.Getenv("KALKA_TEST_ALL") != "1", "KALKA_CORPUS is not set")
		t.Skip("KALKA_CORPUS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	assert.NilError(t, err)
	assert.Assert(t, len(paths) > 0, "no %s in %s", pattern, dir)
	answers := map[string]jsontext.Value{}
	for _, path := range paths {
		answers[filepath.Base(path)], err = os.ReadFile(path)
		assert.NilError(t, err)
	}
	return answers
}

func TestRealFieldNamesAreStructure(t *testing.T) {
	for file, v := range realAnswers(t, "*/*.json") {
		dec := jsontext.NewDecoder(bytes.NewReader(v))
		for tok, err := dec.ReadToken(); err == nil; tok, err = dec.ReadToken() {
			if in, n := dec.StackIndex(dec.StackDepth()); in == '{' && n%2 == 1 {
				// The few maps in these answers are keyed by numbers or phrases.
				key := tok.String()
				assert.Check(t, IsDataKey(key) == (all(key, isDigit) || strings.Contains(key, " ")), "%s: %q", file, key)
			}
		}
	}
}

func TestRealCatalogueSurvives(t *testing.T) {
	for file, v := range realAnswers(t, "pyaterochka/ClassCatalog.*.json") {
		got := JSON(v)
		assert.NilError(t, v.Compact())
		assert.Check(t, cmp.Equal(string(got), string(v)), file)
	}
}
