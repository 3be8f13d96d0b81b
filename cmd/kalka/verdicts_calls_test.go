package main

import (
	"maps"
	"slices"
	"strings"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
)

// callVerdicts are the rows about what a call is: its route, selector and effect.
var callVerdicts = []verdictRow{
	{
		name:   "json-rpc",
		routes: map[string]string{"POST /rpc#cart.get": "read", "POST /rpc#cart.add": "write", "POST /rpc#profile.get": "read"},
		breaks: "total", only: "#cart.get",
	},
	{
		name:   "rpc-method",
		routes: map[string]string{"POST /rpc#torrent-get": "read", "POST /rpc#torrent-remove": "write", "POST /rpc#session-get": "read"},
		breaks: "torrents", only: "#torrent-get",
	},
	{
		name:   "trpc-batch",
		checks: 3, breaks: "total", only: "cart.get",
		then: func(c *trafficCase) {
			routes := slices.Collect(maps.Keys(c.operations()))
			assert.Equal(c.t, len(routes), 3, "%v", routes)
			for _, end := range []string{"cart.get", "user.me", "store.list"} {
				assert.Check(c.t, slices.ContainsFunc(routes, func(r string) bool { return strings.HasSuffix(r, end) }), "%v", routes)
			}
		},
	},
	{
		name:   "graphql-batch",
		routes: map[string]string{"POST /graphql#Cart": "read", "POST /graphql#Me": "read"},
		checks: 2, breaks: "cart.total", only: "#Cart",
	},
	{
		name:   "graphql-anonymous",
		breaks: "teams[].id",
		then: func(c *trafficCase) {
			added := func(f contracts.Finding) bool { return f.Rule == contracts.RouteAdded }
			assert.Check(c.t, slices.ContainsFunc(c.verify(0, "same").Findings, added), "another document is not another operation")
		},
	},
	{
		name:      "graphql-persisted",
		routes:    map[string]string{"GET /graphql#Cart": "read", "GET /v1/ping": "read"},
		ownBroken: true,
		then: func(c *trafficCase) {
			_, broken := c.verifyAny("broken")
			assert.Check(c.t, len(broken.Findings.Only(contracts.Breaking, contracts.Warning)) > 0, "%v", broken.Findings)
		},
	},
	{
		name: "write-over-get",
		routes: map[string]string{
			"GET /cart": "read", "GET /cart/clear": "write", "GET /orders/{x}/cancel": "write", "GET /account/logout": "write|session",
		},
	},
	{
		name: "read-over-post",
		routes: map[string]string{
			"POST /shop.v1.CartService/GetCart": "", "POST /shop.v1.CartService/AddItem": "write", "POST /v1/products/search": "",
		},
		breaks: "total",
	},
	{
		name:   "route-words",
		routes: map[string]string{"GET /rest/api/3/myself": "", "GET /rest/api/3/issue/{x}": "", "GET /locales/editor": "", "POST /auth/token": ""},
	},
	{
		name:   "cyrillic-routes",
		routes: map[string]string{"POST /hs/orders/создать": "", "POST /hs/orders/удалить": "", "GET /odata/Catalog_Номенклатура": ""},
	},
	{
		name:   "names-in-paths",
		routes: map[string]string{"GET /v1/repos": "", "GET /v1/repos/{x}/pages": "", "GET /v1/repos/{x}/hooks": ""},
		breaks: "pages[].id",
	},
	{
		name: "names-as-keys",
	},
	{
		name:   "file-paths",
		routes: map[string]string{"GET /api/contents/{x...}": "read", "PUT /api/contents/{x...}": "write"},
		checks: 2, breaks: "size",
	},
	{
		name:   "slash-in-parameter",
		routes: map[string]string{"GET /v4/projects/{x}/stats": ""},
		breaks: "size",
	},
	{
		name:   "build-id",
		routes: map[string]string{"GET /_next/data/{x}/en/product/{x}.json": ""},
		breaks: "price",
	},
	{
		name:   "hex-chunks",
		checks: 2, breaks: "plan",
	},
	{
		name:      "event-stream",
		ownBroken: true,
		then: func(c *trafficCase) {
			status, broken := c.verifyAny("broken")
			assert.Check(c.t, status == 1 || len(broken.Unseen) > 0, "the renamed field passes")
		},
	},
	{
		name: "odd-query-names",
		then: func(c *trafficCase) { c.run(0, "contracts", "generate", "--out", "api") },
	},
}
