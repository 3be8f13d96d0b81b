package pack

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// A change to a folder is written in full to stagingDir, which is then renamed
// to commitDir. That rename is the moment at which the change happens: before
// it the old files are untouched, and after it only renames remain, which need
// no free space and which the next process finishes if this one dies.
const (
	stagingDir = ".kalka-staging"
	commitDir  = ".kalka-commit"
)

// A change is a set of files to write, by slash-separated name. An empty file
// stands for one to remove.
type change struct {
	files map[string][]byte
	err   error
}

func newChange() *change { return &change{files: map[string][]byte{}} }

func (c *change) put(name string, v any) {
	data, err := encode(v)
	c.files[name], c.err = data, errors.Join(c.err, err)
}

func (c *change) remove(name string) { c.files[name] = nil }

// commit applies the change to dir, whose lock the caller holds. private makes
// the files owner-only.
func (c *change) commit(dir string, private bool) error {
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
		err = os.Rename(staging, filepath.Join(dir, commitDir))
	}
	if err != nil {
		return fmt.Errorf("nothing was changed in %s: %w", dir, errors.Join(err, os.RemoveAll(staging)))
	}
	syncDir(dir)
	return finish(dir)
}

func (c *change) stage(staging string, private bool) error {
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
	for _, dir := range []string{contractsDir, fixturesDir, pendingDir, "."} {
		syncDir(filepath.Join(staging, dir))
	}
	return nil
}

// finish completes a committed change, and drops one that was not committed.
func finish(dir string) error {
	committed := filepath.Join(dir, commitDir)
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
			return os.Rename(filepath.Join(committed, name), target)
		}
		if err := os.Remove(target); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if _, statErr := os.Stat(committed); err != nil && statErr == nil {
		return fmt.Errorf("a change to %s could not be completed, and is tried again next time: %w", dir, err)
	}
	for _, sub := range []string{contractsDir, fixturesDir, pendingDir, "."} {
		syncDir(filepath.Join(dir, sub))
	}
	_ = os.Remove(filepath.Join(dir, pendingDir)) // succeeds only once it is empty
	return errors.Join(os.RemoveAll(committed), os.RemoveAll(filepath.Join(dir, stagingDir)))
}

// syncDir makes a folder's entries durable where the system can.
func syncDir(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// lockDir locks a folder that exists, for writing or for reading, and finishes
// whatever a process that died left half done. It locks the folder itself, so
// that nothing is added to a pack that lives in a repository.
func lockDir(ctx context.Context, dir string, write bool) (unlock func(), err error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if isWindows { // which locks only files
		lock = flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("kalka-%x.lock", sha256.Sum256([]byte(dir)))))
	}
	try := lock.TryRLockContext
	if write {
		try = lock.TryLockContext
	}
	if _, err := try(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("%s cannot be locked: %w", dir, err)
	}
	unlock = func() { _ = lock.Unlock() } // closing the file releases it in any case
	switch interrupted := exists(filepath.Join(dir, commitDir)); {
	case interrupted && !write:
		unlock()
		return lockDir(ctx, dir, true)
	case interrupted, write && exists(filepath.Join(dir, stagingDir)):
		if err := finish(dir); err != nil {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

const isWindows = runtime.GOOS == "windows"
