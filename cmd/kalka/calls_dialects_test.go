package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// dialectCalls are the rows on selectors, batches and paths.
var dialectCalls = []callRow{
	{name: "json-rpc", run: func(c *callCase) {
		c.handle(func(w http.ResponseWriter, a arrival) {
			switch {
			case a.get("method") == "cart.get":
				reply(w, http.StatusOK, `{"jsonrpc":"2.0","id":1,"result":{"total":"9.50","lines":[{"sku":"a"}]}}`)
			case a.get("params.sku") == "gone":
				reply(w, http.StatusOK, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"no such sku"}}`)
			default:
				reply(w, http.StatusOK, `{"jsonrpc":"2.0","id":1,"result":{"added":true}}`)
			}
		})
		client, add := c.connect(), c.tool("POST /rpc#cart.add")
		client.OK(add, `{"body":{"params":{"cart":5,"sku":"a"}}}`)
		sent := c.lastArrival()
		assert.Equal(c.t, sent.get("jsonrpc")+" "+sent.get("method")+" "+sent.get("params.sku"), "2.0 cart.add a")
		assert.Assert(c.t, sent.get("id") != "")

		c.refused(client, c.tool("POST /rpc#cart.get"), `{"body":{"method":"cart.add","params":{"cart":5}}}`)
		c.refused(client, c.tool("POST /rpc#cart.get"), `{"body":{"method":"profile.get","params":{"cart":5}}}`)
		failed := client.Call(add, `{"body":{"params":{"cart":5,"sku":"gone"}}}`)
		assert.Assert(c.t, is.Contains(failed.Text, string(upstream.ServiceError)))
		client.OK(add, `{"body":{"params":{"cart":5,"sku":"a"}}}`)
	}},
	{name: "trpc-batch", run: func(c *callCase) {
		c.answers(`{"result":{"data":{"json":{"total":9}}}}`, "")
		c.connect().OK(c.tool("GET /api/trpc/cart.get"), `{"query":{"input":{"json":{"id":5}}}}`)
		sent := c.lastArrival()
		assert.Equal(c.t, sent.URL.Path+" "+sent.URL.Query().Get("input"), `/api/trpc/cart.get {"json":{"id":5}}`)
		assert.Assert(c.t, !sent.URL.Query().Has("batch"))
	}},
	{name: "graphql-batch", run: func(c *callCase) {
		c.answers("", `{"data":{"cart":{"total":9}}}`)
		client, cart := c.connect(), c.tool("POST /graphql#Cart")
		client.OK(cart, `{}`)
		assert.Equal(c.t, c.lastArrival().get("query"), "query Cart{cart{total}}")
		const mutation = `{"operationName":"Cart","query":"mutation Cart{emptyCart{total}}"}`
		c.refused(client, cart, `{"body":`+mutation+`}`)
		c.refused(client, cart, `{"body":[`+mutation+`]}`)
		c.refused(client, cart, `{"body":{"query":"query Cart{me{plan}}"}}`)
	}},
	{name: "graphql-anonymous", run: func(c *callCase) {
		c.answers("", `{"data":{"org":{"teams":[{"id":1}]}}}`)
		var org string
		for route, s := range c.byRoute {
			if strings.Contains(route, "#org.") {
				org = s.Operation
			}
		}
		client := c.connect()
		client.OK(org, `{"body":{"variables":{"login":"acme"}}}`)
		sent := c.lastArrival()
		assert.Equal(c.t, sent.get("query"), "query($login:String!){org(login:$login){teams{id}}}")
		assert.Assert(c.t, !strings.Contains(sent.body, "operationName"))
		c.refused(client, org, `{"body":{"query":"query($login:String!){org(login:$login){members{role}}}","variables":{"login":"acme"}}}`)
	}},
	{name: "graphql-persisted", run: func(c *callCase) {
		c.answers(`{"data":{"cart":{"total":9}}}`, "")
		c.connect().OK(c.tool("GET /graphql#Cart"), `{"query":{"variables":{"id":5}}}`)
		query := c.lastArrival().URL.Query()
		assert.Equal(c.t, query.Get("operationName"), "Cart")
		assert.Assert(c.t, is.Contains(query.Get("extensions"), strings.Repeat("1a2b3c4d", 8)))
	}},
	{name: "write-over-get", run: func(c *callCase) {
		c.handle(func(w http.ResponseWriter, a arrival) {
			if a.URL.Path == "/cart" {
				reply(w, http.StatusOK, `{"total":5}`)
			} else {
				reply(w, http.StatusOK, `{"done":true}`)
			}
		})
		readOnly := c.serve(servertest.Options{}, "./p", "--read-only")
		for route, s := range c.byRoute {
			if route != "GET /cart" {
				assert.Check(c.t, !slices.Contains(readOnly.Names(), s.Operation), route)
			}
		}
		readOnly.OK(c.tool("GET /cart"), `{}`)
		c.arrived()
		c.connect().OK(c.tool("GET /cart/clear"), `{}`)
		assert.Equal(c.t, fmt.Sprint(c.arrived()), "[GET /cart GET /cart/clear]")
	}},
	{name: "file-paths", run: func(c *callCase) {
		const route = "GET /api/contents/{x...}"
		c.answers(`{"name":"readme.md","path":"readme.md","size":1,"content":"y"}`, "")
		client := c.connect()
		args := func(path string) string { return fmt.Sprintf("{%q:%q}", c.param(route), path) }
		client.OK(c.tool(route), args("work/old plans/readme.md"))
		assert.Equal(c.t, c.lastArrival().RequestURI, "/api/contents/work/old%20plans/readme.md")
		for _, path := range []string{"work/../../admin", "..", "a/%2e%2e/b", "a//b", `a\..\b`, "a/..;/b"} {
			c.refused(client, c.tool(route), args(path))
			assert.Check(c.t, is.Len(c.arrived(), 0), path)
		}
	}},
	{name: "slash-in-parameter", run: func(c *callCase) {
		const route = "GET /v4/projects/{x}/stats"
		c.answers(`{"size":1}`, "")
		client := c.connect()
		for project, want := range map[string]string{"acme/widgets": "acme%2Fwidgets", "a/b?c#d": "a%2Fb%3Fc%23d"} {
			client.OK(c.tool(route), fmt.Sprintf("{%q:%q}", c.param(route), project))
			assert.Equal(c.t, c.lastArrival().RequestURI, "/v4/projects/"+want+"/stats")
		}
	}},
}

// lastArrival returns the newest request, and forgets them all.
func (c *callCase) lastArrival() arrival {
	c.t.Helper()
	arrivals := c.arrived()
	assert.Assert(c.t, len(arrivals) > 0, "nothing was sent")
	return arrivals[len(arrivals)-1]
}
