package main

import (
	"slices"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
)

// caseVerdicts are the rows about what is drift, and what is only another case.
var caseVerdicts = []verdictRow{
	{
		name: "sibling-not-moved",
		then: func(c *trafficCase) {
			moved := func(f contracts.Finding) bool { return f.Rule == contracts.RouteMoved }
			assert.Check(c.t, slices.ContainsFunc(c.verify(1, "broken").Findings, moved))
			const route = "PATCH /api/v2/current_user/application_keys/{x}"
			before := c.operations()[route].Operation
			c.run(0, "import-har", c.file("same"))
			c.run(0, "contracts", "accept")
			c.hasRoutes(map[string]string{route: "write", "PATCH /api/v2/application_keys/{x}": "write", "GET /v1/ping": "read"})
			assert.Equal(c.t, c.operations()[route].Operation, before)
		},
	},
	{
		name:   "tagged-union",
		breaks: "amount",
	},
	{
		name:   "union-result",
		breaks: "id",
	},
	{
		name: "accept-also",
		then: func(also *trafficCase) {
			also.verify(1, "after")
			also.run(0, "import-har", also.file("after"))
			also.run(0, "contracts", "accept", "--also")
			also.verify(0, "before")
			also.verify(0, "after")
			also.verify(1, "broken")

			instead := newTrafficCase(also.t, also.name)
			instead.run(0, "import-har", instead.file("after"))
			instead.run(0, "contracts", "accept")
			instead.verify(1, "before")
			instead.verify(0, "after")
			instead.verify(1, "broken")
		},
	},
	{
		name:   "empty-collection",
		breaks: "discounts",
	},
	{
		name:   "error-under-200",
		breaks: "total",
	},
	{
		name:   "paging-token",
		breaks: "orders",
	},
	{
		name:   "sparse-fields",
		breaks: "price",
	},
	{
		name: "optional-request-field",
	},
	{
		name: "not-found-in-query",
	},
	{
		name: "json-and-html",
	},
}
