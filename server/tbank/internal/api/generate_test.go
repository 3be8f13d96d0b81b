package main

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/gen"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

func TestEachOperationIsInOneClientThatIsUpToDate(t *testing.T) {
	p, err := pack.Open("tbank", pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	homes := map[string][]string{}
	for _, client := range clients {
		stale, err := gen.Check(t.Context(), p, client.Package, client)
		assert.NilError(t, err)
		assert.Check(t, len(stale) == 0, "run go generate ./...: %v", stale)
		operations, err := client.Operations(p)
		assert.NilError(t, err)
		for _, c := range operations {
			homes[c.Operation] = append(homes[c.Operation], client.Package)
		}
	}
	for _, c := range p.Contracts {
		assert.Check(t, len(homes[c.Operation]) == 1, "%s is in the clients %v: mend the table in generate.go", c.Operation, homes[c.Operation])
	}
}
