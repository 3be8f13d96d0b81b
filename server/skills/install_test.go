package skills

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
)

func TestInstallTouchesOnlyItsOwnUneditedCopies(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text, installedAs string) {
		assert.NilError(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name, fileName), []byte(text), 0o600))
		if installedAs != "" {
			assert.NilError(t, os.WriteFile(filepath.Join(dir, name, markName), digest([]byte(installedAs)), 0o600))
		}
	}
	put("tbank", "an older release", "an older release")
	put("tbank-login", "edited", "an older release")
	put("tbank-travel", "somebody else's", "")
	put("tbank-retired", "an older release", "an older release")
	put("tbank-notes", "somebody else's", "")

	done, err := Install(dir)
	assert.NilError(t, err)
	for name, want := range map[string]Action{
		"tbank": Installed, "pyaterochka": Installed, "tbank-login": Kept, "tbank-travel": Kept, "tbank-retired": Removed, "tbank-notes": "",
	} {
		assert.Equal(t, done[name], want, name)
	}
	for name, want := range map[string]string{"tbank": string(Of("tbank")[0].file), "tbank-login": "edited", "tbank-notes": "somebody else's", "tbank-retired": ""} {
		text, _ := os.ReadFile(filepath.Join(dir, name, fileName))
		assert.Equal(t, string(text), want, name)
	}

	done, err = Install(dir)
	assert.NilError(t, err)
	assert.Equal(t, done["tbank"], Unchanged)
}
