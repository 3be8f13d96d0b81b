package capture

import (
	"bytes"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func rpc(methods ...string) string {
	var calls []string
	for _, method := range methods {
		calls = append(calls, `{"jsonrpc":"2.0","id":1,"method":"`+method+`"}`)
	}
	if len(calls) == 1 {
		return calls[0]
	}
	return "[" + strings.Join(calls, ",") + "]"
}

// rehearsal returns a guard for a pack that has accepted contracts for some traffic.
func rehearsal(t *testing.T, entries ...hartest.Entry) *Guard {
	t.Helper()
	ctx := t.Context()
	p, err := pack.OpenOrNew(filepath.Join(t.TempDir(), "shop"), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	traffic := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(t, traffic.Read(ctx, bytes.NewReader(hartest.HAR(entries...))))
	_, err = p.Import(ctx, traffic, false)
	assert.NilError(t, err)
	_, err = p.Accept(ctx)
	assert.NilError(t, err)
	p, err = p.Current(ctx)
	assert.NilError(t, err)
	return NewGuard(newPackPolicy(p, p.Manifest.Hosts, nil), GuardOptions{Rehearse: true})
}

func TestARehearsalTellsCallsApart(t *testing.T) {
	t.Parallel()
	const query, mutation = `{"query":"query Cart{cart{n}}"}`, `{"query":"mutation Cart{empty{n}}"}`
	post := func(path, body string) hartest.Entry {
		return hartest.Entry{Method: http.MethodPost, URL: "https://" + shop + path, Body: body, Answer: `{"result":{}}`}
	}
	g := rehearsal(t, post("/rpc", rpc("cart.get")), post("/rpc", rpc("cart.add")), post("/graphql", query),
		hartest.Entry{URL: "https://" + shop + "/files/a/b.txt", Answer: `{"path":"a/b.txt"}`})
	judge := func(line, body string) *Hold {
		return g.Request(exchange(strings.Replace(line, " ", " "+shop, 1), body, "Content-Type", "application/json"))
	}
	for _, c := range []struct{ line, body, held string }{
		{line: "POST /rpc", body: rpc("cart.get")},
		{line: "POST /rpc", body: rpc("cart.get", "cart.get")},
		{line: "POST /rpc", body: rpc("cart.add"), held: "/rpc#cart.add"},
		{line: "POST /rpc", body: rpc("cart.get", "cart.add"), held: "/rpc#cart.add"},
		{line: "POST /graphql", body: "[" + query + "]"},
		{line: "POST /graphql", body: "[" + query + "," + mutation + "]", held: "/graphql#Cart"},
		{line: "GET /cart"},
		{line: "GET /cart/clear", held: "/cart/clear"},
		{line: "GET /trpc/me.get,cart.clear?batch=1", held: "/trpc/cart.clear"},
		{line: "GET /index.php?action=delete", held: "/index.php#delete"},
		{line: "PUT /files/taxes/anna", body: "{}", held: "/files/{path...}"},
		{line: "PUT /scans/Anna_passport.pdf", body: "{}", held: "/scans/{scan_id}.pdf"},
	} {
		var held string
		if h := judge(c.line, c.body); h != nil {
			_, held, _ = strings.Cut(h.What, shop)
		}
		assert.Check(t, is.Equal(held, c.held), "%s %s", c.line, c.body)
	}

	assert.Equal(t, kindOf(judge("POST /rpc", `{"jsonrpc":"2.0","method":"cart.add","method":"cart.get"}`)), HeldWrite)

	unknown := judge("POST /rpc", rpc("orders.list"))
	assert.Assert(t, is.Contains(unknown.reason(), "It looks like a read"))
	assert.Assert(t, !strings.Contains(judge("POST /rpc", rpc("cart.add")).reason(), "looks like a read"))
	_, err := g.Allow(unknown.ID)
	assert.NilError(t, err)
	assert.Assert(t, judge("POST /rpc", rpc("cart.get", "orders.list")) == nil)
	assert.Equal(t, judge("POST /rpc", rpc("orders.list", "cart.add")).What, "POST "+shop+"/rpc#cart.add")
}
