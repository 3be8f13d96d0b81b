package gen_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestATagHasConstantsAndAFieldSaysItsCases(t *testing.T) {
	t.Parallel()
	feed := hartest.Entry{URL: "https://shop.example/feed", Answer: `{"items":[{"type":"card","id":1,"amount":1.5},{"type":"note","id":2}]}`}
	dir := t.TempDir()
	_, err := importInto(t, dir, bytes.NewReader(hartest.HAR(feed))).Accept(t.Context())
	assert.NilError(t, err)
	out := generate(t, open(t, dir))
	typeCheck(t, out)
	source, err := os.ReadFile(filepath.Join(out, "get_feed_gen.go"))
	assert.NilError(t, err)
	assert.Check(t, cmp.Regexp(`GetFeedResultItemTypeCard += "card"`, string(source)))
	assert.Check(t, cmp.Regexp(`Amount +upstream.Optional\[upstream.Decimal\] .* // when type is "card"`, string(source)))
}
