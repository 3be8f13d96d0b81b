package capture

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// Only the contract knows that "limits" is keyed by people, since one key reads like a field.
func TestKeysThatAContractKnowsAsDataAreNotStored(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]string{
		"sound":  `{"total":1,"limits":{"annika":5}}`,
		"broken": `{"sum":1,"limits":{"annika":5}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			dir := filepath.Join(root, "shop")
			assert.NilError(t, os.MkdirAll(filepath.Join(dir, "contracts"), 0o700))
			assert.NilError(t, os.WriteFile(filepath.Join(dir, "pack.json"), []byte(`{"format":1,"hosts":["shop.example"]}`), 0o600))
			assert.NilError(t, os.WriteFile(filepath.Join(dir, "contracts", "cart.json"), []byte(`{"format":1,"operation":"cart","effect":"read",
				"variants":[{"name":"a","route":"GET shop.example/cart","evidence":{"request":"reported","answer":"reported"},
				"answer":{"total":"integer","limits{}":"integer"}}]}`), 0o600))
			p, err := pack.Open(dir, pack.HomeAt(filepath.Join(root, "home")))
			assert.NilError(t, err)
			run, err := NewRun(p, RunOptions{Narrate: io.Discard})
			assert.NilError(t, err)
			traffic := hartest.HAR(hartest.Entry{URL: "https://shop.example/cart", Answer: answer})
			assert.NilError(t, run.Traffic().Read(t.Context(), bytes.NewReader(traffic)))
			_, err = run.Save(t.Context())
			assert.NilError(t, err)
			_, path, err := run.Verify(t.Context())
			assert.NilError(t, err)

			report, err := os.ReadFile(path)
			assert.NilError(t, err)
			assert.Assert(t, strings.Contains(string(report), `"limits{}"`), "%s", report)
			assert.NilError(t, filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				text, err := os.ReadFile(file)
				assert.Check(t, !bytes.Contains(text, []byte("annika")), file)
				return err
			}))
		})
	}
}
