package lazyregexp

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestOnlyATestCompilesAtOnce(t *testing.T) {
	assert.Assert(t, cmp.Panics(func() { New("(") }))

	inTest = false
	t.Cleanup(func() { inTest = true })
	malformed := New("(")
	assert.Assert(t, cmp.Panics(func() { malformed.MatchString("") }))
	assert.Equal(t, New(`\d+`).FindString("a12b"), "12")
}
