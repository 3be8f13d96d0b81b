package replay_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestEachCallOfABatchIsAnswered(t *testing.T) {
	t.Parallel()
	const get, me = `{"jsonrpc":"2.0","id":71,"method":"cart.get"}`, `{"jsonrpc":"2.0","id":72,"method":"me.get"}`
	p := accepted(t, imported(t, filepath.Join(t.TempDir(), "p"), hartest.HAR(
		hartest.Entry{Method: http.MethodPost, URL: "https://h.example/rpc", Body: get, Answer: `{"jsonrpc":"2.0","id":71,"result":{"total":1}}`},
		hartest.Entry{Method: http.MethodPost, URL: "https://h.example/rpc", Body: me, Answer: `{"jsonrpc":"2.0","id":72,"result":{"plan":"a"}}`},
		hartest.Entry{URL: "https://h.example/trpc/a.get,b.get?batch=1", Answer: `[{"result":{"a":1}},{"result":{"b":true}}]`},
		hartest.Entry{URL: "https://h.example/files/a/b.txt", Answer: `{"path":"a/b.txt"}`},
	)))
	h := serve(t, p)
	batch := call(h, "POST h.example/rpc ["+me+","+get+"]")
	assert.Equal(t, values(t, batch, "[].id"), "72 71")
	assert.Equal(t, values(t, batch, "[].jsonrpc"), "2.0 2.0")

	checked, findings := verify(t, p, batch, call(h, "GET h.example/trpc/b.get,a.get?batch=1"), call(h, "GET h.example/files/x/y/z.md"))
	assert.Check(t, is.Len(checked, 5))
	assert.Check(t, is.Len(findings, 0))
	assert.Equal(t, call(h, `POST h.example/rpc {"jsonrpc":"2.0","id":1,"method":"cart.drop"}`).Status, http.StatusNotFound)
}
