package main

import (
	"bytes"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestAnExportImportsBackAndStillCatchesDrift(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for name, drift := range map[string]bool{"shop.har": false, "drifted.har": true} {
		var file bytes.Buffer
		assert.NilError(t, hartest.Write(&file, hartest.Options{Drift: drift}))
		u.write(name, file.Bytes())
	}
	u.ok("import-har", "shop.har", "--pack", "shop")
	assert.Check(t, cmp.Contains(u.exits(2, "contracts", "export", "--pack", "shop").stderr, "kalka contracts accept --pack shop"))
	u.ok("contracts", "accept", "--pack", "shop")
	assert.Check(t, cmp.Contains(u.exits(2, "contracts", "export", "--pack", "shop", "--format", "raml").stderr, "use openapi"))
	assert.Check(t, cmp.Contains(u.exits(2, "contracts", "export", "--pack", "shop", "--out", "no/such.json").stderr, "cannot be written"))

	written := u.ok("contracts", "export", "--pack", "shop", "--format", "openapi", "--out", "shop.openapi.json")
	assert.Check(t, cmp.Equal(written.output(), "Exported 30 operations.\n"))
	assert.Check(t, u.ok("contracts", "export", "--pack", "shop").stdout == filesIn(t, u.dir)["shop.openapi.json"])

	u.ok("contracts", "import", "shop.openapi.json", "--pack", "copy")
	u.ok("contracts", "verify", "--pack", "copy", "--har", "shop.har", "--strict", "--require-all")
	assert.Check(t, cmp.Contains(u.exits(1, "contracts", "verify", "--pack", "copy", "--har", "drifted.har").stdout, "total.amount"))
}

func TestExportNamesWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	r := newUser(t).ok("contracts", "export", "--pack", "pyaterochka")
	assert.Check(t, cmp.Contains(r.stderr, "Left out, since their route is unknown: "))
	assert.Check(t, cmp.Contains(r.stdout, `"x-kalka-left-out"`))
}
