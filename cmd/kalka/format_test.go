package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
)

// testdata/format1 is what a user of format 1 has stored. It is never regenerated:
// every later build must open it as it is, or migrate it.
func TestFormat1StillOpens(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	stored := filepath.Join("testdata", "format1")
	assert.NilError(t, os.CopyFS(u.home, os.DirFS(filepath.Join(stored, "home"))))
	assert.NilError(t, os.CopyFS(filepath.Join(u.dir, "shop"), os.DirFS(filepath.Join(stored, "shop"))))

	assert.DeepEqual(t, briefly(u.verifyJSON(1, "shop")), []string{"get_cart FIELD_REMOVED total"})
	assert.Assert(t, strings.Contains(u.ok("contracts", "accept", "--pack", "shop").stdout, "4 contracts: 0 new, 1 changed"))
	assert.Equal(t, u.ok("config", "pyaterochka", "checkout.max_total").stdout, "1500.50\n")
	attempts := u.ok("attempts", "pyaterochka", "--json").stdout
	for _, want := range []string{`"id": "k3v7qm2xad"`, `"state": "unknown"`, `"amount": "767.98"`, `"order_id": "7"`} {
		assert.Assert(t, strings.Contains(attempts, want), attempts)
	}

	p, err := pack.Open("pyaterochka", pack.HomeAt(u.home))
	assert.NilError(t, err)
	categories := p.Contract("categories")
	assert.Assert(t, p.Unverified(categories) == nil)
	assert.Equal(t, categories.Active().Bind["categories[].name"].String(), "[].title")
	_, err = p.Fixtures(t.Context())
	assert.NilError(t, err)
	secrets, err := p.Vault().Read()
	assert.NilError(t, err)
	assert.Equal(t, secrets.Cookies[0].Name+"="+secrets.Cookies[0].Value, "server_token=made-up")
	assert.Equal(t, secrets.Hosts["5d.5ka.ru"].Headers["x-platform"], "webapp")
}
