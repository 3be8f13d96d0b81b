package pack

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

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
