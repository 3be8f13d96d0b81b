package pack

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures/packs"
)

func TestAPackOpenedByItsManifestIsWholeOnceAskedFor(t *testing.T) {
	for _, name := range packs.Names() {
		home := HomeAt(t.TempDir())
		whole, err := Open(name, home)
		assert.NilError(t, err)
		p, err := OpenManifest(name, home)
		assert.NilError(t, err)
		assert.Assert(t, reflect.DeepEqual(p.Manifest, whole.Manifest), "checking the manifest of %s changes it", name)
		assert.Equal(t, len(p.Contracts), 0)

		first, err := p.Current(t.Context())
		assert.NilError(t, err)
		assert.Equal(t, len(first.Contracts), len(whole.Contracts))
		again, err := p.Current(t.Context())
		assert.NilError(t, err)
		assert.Assert(t, again == first, "the contracts were read twice")

		assert.NilError(t, os.MkdirAll(p.dir, 0o700))
		assert.NilError(t, os.WriteFile(filepath.Join(p.dir, overlayFile), []byte("{"), 0o600))
		_, err = p.Current(t.Context())
		assert.ErrorContains(t, err, overlayFile)
	}
}

func TestACallSeesTheChangesThatBearOnIt(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	longAgo := time.Now().Add(-time.Hour) // so that a coarse clock cannot hide a change
	assert.NilError(t, os.Chtimes(filepath.Join(r.dir, "contracts"), longAgo, longAgo))
	p := r.open()
	reloads := func(operation string) bool {
		now, err := p.CurrentFor(t.Context(), operation)
		assert.NilError(t, err)
		return now != p
	}
	r.edit("contracts/get_news.json", `"read"`, `"write"`)
	assert.Check(t, !reloads("get_cart"))
	assert.Check(t, reloads("get_news"))
	assert.Check(t, reloads(addItem))
	r.set("get_news", "summary", "The news.")
	assert.Check(t, reloads("get_cart"))
}
