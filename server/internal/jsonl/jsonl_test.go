package jsonl

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gotest.tools/v3/assert"
)

type record struct{ N int }

func TestRotationKeepsTheNewest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "logs", "a.jsonl")
	f := New(path, 30)
	for n := 10; n < 20; n++ {
		assert.NilError(t, f.Append(fmt.Appendf(nil, `{"N":%d}`, n)))
	}
	records, total, err := Last[record](f, 3)
	assert.NilError(t, err)
	assert.Equal(t, total, 4)
	assert.DeepEqual(t, records, []record{{17}, {18}, {19}})
	for _, name := range []string{path, path + ".1", path + ".lock", filepath.Dir(path)} {
		info, err := os.Stat(name)
		assert.NilError(t, err)
		assert.Check(t, info.IsDir() || info.Size() <= 30)
		assert.Check(t, runtime.GOOS == "windows" || info.Mode().Perm()&0o077 == 0, name)
	}
}

func TestATornLineLosesNothingElse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.jsonl")
	assert.NilError(t, os.WriteFile(path, []byte("{\"N\":1}\nnull\n{\"N\":"), 0o644))
	f := New(path, 1000)
	assert.NilError(t, f.Append([]byte(`{"N":3}`)))
	records, _, err := Last[record](f, 0)
	assert.NilError(t, err)
	assert.DeepEqual(t, records, []record{{1}, {3}})
	info, err := os.Stat(path)
	assert.NilError(t, err)
	assert.Check(t, runtime.GOOS == "windows" || info.Mode().Perm() == 0o600)
}

func TestALinkIsNotFollowed(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "other"), filepath.Join(dir, "a.jsonl")
	if err := os.Symlink(target, link); err != nil {
		t.Skip("this system makes no links:", err)
	}
	assert.ErrorContains(t, New(link, 1000).Append([]byte("{}")), "not a plain file")
	_, err := os.Stat(target)
	assert.ErrorIs(t, err, os.ErrNotExist)
}
