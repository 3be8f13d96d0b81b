package bank_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

func TestSave(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs symbolic links and file modes")
	}
	p, dir, outside := openPack(t), t.TempDir(), t.TempDir()
	assert.NilError(t, p.Configure(t.Context(), map[string]string{bank.SettingDownloads: dir}))
	s := open(t, p, upstream.Options{})
	save := func(to string, overwrite bool) (string, error) {
		d, err := s.Destination(bank.SaveArgs{SaveTo: to, Overwrite: overwrite})
		if err != nil {
			return "", err
		}
		saved, err := d.Save("../given.pdf", []byte("new"))
		return saved.Path, err
	}
	old := filepath.Join(dir, "old.pdf")
	assert.NilError(t, os.WriteFile(old, []byte("old"), 0o644))
	for link, target := range map[string]string{"out": outside, "dangling": filepath.Join(outside, "x"), "inner": "old.pdf", "here": "."} {
		assert.NilError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	for _, to := range []string{"../x", "a/../../x", filepath.Join(outside, "x"), "out/x", "dangling", "inner", "here/x"} {
		_, err := save(to, true)
		assert.Check(t, is.ErrorContains(err, "NOT_ALLOWED"), to)
	}
	_, err := save("old.pdf", false)
	assert.ErrorContains(t, err, bank.FileExists)
	kept, _ := os.ReadFile(old)
	assert.Equal(t, string(kept), "old")
	escaped, _ := os.ReadDir(outside)
	assert.Check(t, is.Len(escaped, 0))

	for to, want := range map[string]string{"": "given.pdf", "old.pdf": "old.pdf", "a/b/": "a/b/given.pdf", filepath.Join(dir, "c/d.pdf"): "c/d.pdf"} {
		path, err := save(to, true)
		assert.NilError(t, err)
		assert.Equal(t, path, filepath.Join(dir, want))
		info, err := os.Stat(path)
		assert.NilError(t, err)
		assert.Equal(t, info.Mode(), os.FileMode(0o600))
	}
}

func TestFileName(t *testing.T) {
	for name, want := range map[string]string{
		"Справка 1.pdf": "Справка 1.pdf", `..\..\a.exe`: "a.exe", "/etc/x": "x", "..": "file", "": "file", ".profile": "profile", "a:b?\u202e.txt": "a_b_.txt",
	} {
		assert.Check(t, is.Equal(bank.FileName(name), want))
	}
	long := strings.Repeat("я", 300)
	first, second := bank.FileName(long+"1.pdf"), bank.FileName(long+"2.pdf")
	assert.Check(t, first != second && strings.HasSuffix(first, ".pdf") && len(first) <= 200, first)
}

func FuzzFileName(f *testing.F) {
	f.Add("../" + strings.Repeat("я", 120) + ".pdf")
	f.Add("a\x00\xff. ")
	f.Fuzz(func(t *testing.T, name string) {
		safe := bank.FileName(name)
		assert.Assert(t, filepath.IsLocal(safe) && filepath.Base(safe) == safe && len(safe) <= 200 && utf8.ValidString(safe) && safe[0] != '.', "%q", safe)
	})
}
