package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kalka-mcp/kalka/redact/vault"
)

// A change to a folder is written in full to stagingDir, which is then renamed
// to CommitDir. That rename is the moment at which the change happens: before
// it the old files are untouched, and after it only renames remain, which need
// no free space and which the next process finishes if this one dies.
const (
	stagingDir = ".kalka-staging"
	// CommitDir exists only while a change that has happened is being finished.
	CommitDir = ".kalka-commit"
)

// A Change is a set of files to write and remove, by slash-separated name. Its
// zero value is empty and ready to use.
type Change struct {
	files map[string][]byte // an empty file stands for one to remove
	err   error
}

// Put writes the struct v, in the lowest format of its kind that can say what v holds.
func (c *Change) Put(kind Kind, name string, v any) {
	data, err := kind.Encode(v)
	c.set(name, data)
	c.err = errors.Join(c.err, err)
}

// Remove removes a file, which need not exist.
func (c *Change) Remove(name string) { c.set(name, nil) }

func (c *Change) set(name string, data []byte) {
	if c.files == nil {
		c.files = map[string][]byte{}
	}
	c.files[name] = data
}

// Commit applies the change to dir, whose lock the caller holds. private makes
// the files owner-only.
func (c *Change) Commit(dir string, private bool) error {
	if c.err != nil {
		return c.err
	}
	for name, data := range c.files {
		old, err := os.ReadFile(filepath.Join(dir, name))
		if data == nil && errors.Is(err, fs.ErrNotExist) || data != nil && bytes.Equal(old, data) {
			delete(c.files, name)
		}
	}
	if len(c.files) == 0 {
		return nil
	}
	staging := filepath.Join(dir, stagingDir)
	err := c.stage(staging, private)
	if err == nil {
		err = Rename(staging, filepath.Join(dir, CommitDir))
	}
	if err != nil {
		return fmt.Errorf("nothing was changed in %s: %w", dir, errors.Join(err, os.RemoveAll(staging)))
	}
	syncDir(dir)
	return finish(dir)
}

func (c *Change) stage(staging string, private bool) error {
	mask := fs.FileMode(0o777)
	if private {
		mask = 0o700
	}
	for name, data := range c.files {
		file := filepath.Join(staging, name)
		for _, dir := range []string{filepath.Dir(file), filepath.Dir(filepath.Join(staging, "..", name))} {
			if err := os.MkdirAll(dir, mask); err != nil {
				return err
			}
		}
		f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666&mask)
		if err != nil {
			return err
		}
		_, err = f.Write(data)
		if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	for _, dir := range []string{ContractsDir, FixturesDir, PendingDir, "."} {
		syncDir(filepath.Join(staging, dir))
	}
	return nil
}

// finish completes a committed change, and drops one that was not committed.
func finish(dir string) error {
	committed := filepath.Join(dir, CommitDir)
	err := fs.WalkDir(os.DirFS(committed), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target := filepath.Join(dir, name)
		if info.Size() > 0 {
			return replace(filepath.Join(committed, name), target)
		}
		err = vault.WhileBusy(func() error { return os.Remove(target) })
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if _, statErr := os.Stat(committed); err != nil && statErr == nil {
		return fmt.Errorf("a change to %s could not be completed, and is tried again next time; close any program that has its files open: %w", dir, err)
	}
	for _, sub := range []string{ContractsDir, FixturesDir, PendingDir, "."} {
		syncDir(filepath.Join(dir, sub))
	}
	_ = os.Remove(filepath.Join(dir, PendingDir)) // succeeds only once it is empty
	return errors.Join(vault.WhileBusy(func() error { return os.RemoveAll(committed) }), os.RemoveAll(filepath.Join(dir, stagingDir)))
}

// Rename is [os.Rename] that waits for a virus scanner or an indexer that has the file open.
func Rename(from, to string) error {
	return vault.WhileBusy(func() error { return os.Rename(from, to) })
}

// syncDir makes a folder's entries durable where the system can.
func syncDir(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}
