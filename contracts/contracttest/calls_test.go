package contracttest_test

import (
	"bytes"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/contracttest"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/replay"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestEachCallOfABatchIsAnsweredAndCheckedByItsCase(t *testing.T) {
	t.Parallel()
	const (
		url  = "https://shop.example/rpc"
		feed = `{"jsonrpc":"2.0","id":1,"method":"feed.get"}`
		user = `{"jsonrpc":"2.0","id":2,"method":"user.get"}`
	)
	dir := t.TempDir()
	p, err := pack.OpenOrNew(dir, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	traffic := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(t, traffic.Read(t.Context(), bytes.NewReader(hartest.HAR(
		hartest.Entry{Method: "POST", URL: url, Body: feed, Answer: `{"jsonrpc":"2.0","id":1,"result":[{"type":"card","amount":1},{"type":"note"}]}`},
		hartest.Entry{Method: "POST", URL: url, Body: user, Answer: `{"jsonrpc":"2.0","id":2,"result":{"plan":1}}`},
	))))
	_, err = p.Import(t.Context(), traffic, false)
	assert.NilError(t, err)
	_, err = p.Accept(t.Context())
	assert.NilError(t, err)

	sendBatch := func(o replay.Options) []string {
		inner := newTest()
		_, err := send(t.Context(), contracttest.Check(inner, dir, contracttest.Transport(inner, dir, o)), "POST", url, "["+user+","+feed+"]")
		assert.NilError(t, err)
		inner.end()
		return inner.errors
	}
	assert.Check(t, cmp.Len(sendBatch(replay.Options{}), 0))
	drift, err := replay.ParseDrift("feed_get:remove:result[].amount")
	assert.NilError(t, err)
	failures := sendBatch(replay.Options{Drift: []replay.Drift{drift}})
	assert.Assert(t, cmp.Len(failures, 1))
	assert.Check(t, cmp.Contains(failures[0], "result[].amount if result[].type=card"))
}
