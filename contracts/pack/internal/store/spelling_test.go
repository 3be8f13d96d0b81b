package store

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
)

func TestANameIsSpeltAsItsFolderListsIt(t *testing.T) {
	t.Parallel()
	listed := []string{"Projects", "SHOP", "shop", "Маи\u0306"}
	for typed, want := range map[string]string{"projects": "Projects", "shop": "shop", "май": "Маи\u0306", "new": "new"} {
		assert.Equal(t, spelling(typed, listed), want)
	}

	root := AsStored(t.TempDir())
	assert.NilError(t, os.Mkdir(filepath.Join(root, "Projects"), 0o700))
	typed, want := filepath.Join(root, "projects", "new"), filepath.Join(root, "Projects", "new")
	if !Exists(filepath.Dir(typed)) { // this file system tells the two apart
		want = typed
	}
	assert.Equal(t, AsStored(typed), want)
}
