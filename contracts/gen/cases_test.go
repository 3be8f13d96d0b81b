package gen_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/gen"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestATagHasConstantsAndAFieldSaysItsCases(t *testing.T) {
	t.Parallel()
	p, err := pack.OpenOrNew(t.TempDir(), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	traffic := p.NewTraffic(pack.TrafficOptions{})
	feed := hartest.Entry{URL: "https://shop.example/feed", Answer: `{"items":[{"type":"card","id":1,"amount":1.5},{"type":"note","id":2}]}`}
	assert.NilError(t, traffic.Read(t.Context(), bytes.NewReader(hartest.HAR(feed))))
	_, err = p.Import(t.Context(), traffic, false)
	assert.NilError(t, err)
	_, err = p.Accept(t.Context())
	assert.NilError(t, err)

	out := filepath.Join(t.TempDir(), "api")
	_, err = gen.Write(t.Context(), open(t, p.Ref()), out, gen.Options{})
	assert.NilError(t, err)
	source, err := os.ReadFile(filepath.Join(out, "get_feed_gen.go"))
	assert.NilError(t, err)
	assert.Check(t, cmp.Regexp(`GetFeedResultItemTypeCard += "card"`, string(source)))
	assert.Check(t, cmp.Regexp(`Amount +upstream.Optional\[upstream.Decimal\] .* // when type is "card"`, string(source)))
}
