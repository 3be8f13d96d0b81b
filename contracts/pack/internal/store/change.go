package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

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
	files map[string]content
	err   error
}

// A content gives a file's bytes, or none for a file to remove.
type content func() ([]byte, error)

// Put writes the struct v, in the lowest format of its kind that can say what v holds.
func (c *Change) Put(kind Kind, name string, v any) {
	data, err := kind.Encode(v)
	c.set(name, func() ([]byte, error) { return data, nil })
	c.err = errors.Join(c.err, err)
}

// PutLater is Put for the struct that value returns when the change is committed,
// so that many files need not be in memory at once.
func (c *Change) PutLater(kind Kind, name string, value func() any) {
	c.set(name, func() ([]byte, error) { return kind.Encode(value()) })
}

// Remove removes a file, which need not exist.
func (c *Change) Remove(name string) { c.set(name, func() ([]byte, error) { return nil, nil }) }

func (c *Change) set(name string, data content) {
	if c.files == nil {
		c.files = map[string]content{}
	}
	c.files[name] = data
}

// Commit applies the change to dir, whose lock the caller holds. private makes
// the files owner-only.
func (c *Change) Commit(dir string, private bool) error {
	if c.err != nil {
		return c.err
	}
	s := &stage{dir: dir, mask: 0o777, folders: map[string]bool{}}
	if private {
		s.mask = 0o700
	}
	staging := filepath.Join(dir, stagingDir)
	s.syncs.SetLimit(maxSyncs)
	err := errors.Join(s.fill(c.files), s.syncs.Wait())
	if err == nil && len(s.folders) == 0 {
		return nil
	}
	if err == nil {
		for _, sub := range []string{ContractsDir, FixturesDir, PendingDir, "."} {
			syncDir(filepath.Join(staging, sub))
		}
		err = Rename(staging, filepath.Join(dir, CommitDir))
	}
	if err != nil {
		return fmt.Errorf("nothing was changed in %s: %w", dir, errors.Join(err, os.RemoveAll(staging)))
	}
	syncDir(dir)
	return finish(dir)
}

// A stage writes a change's files to stagingDir, where an empty file stands for one to remove.
type stage struct {
	dir     string
	mask    fs.FileMode
	folders map[string]bool // that it has made
	syncs   errgroup.Group  // of the files that it has written
}

// maxSyncs is how many files wait for the disk at once. One flush serves them all.
const maxSyncs = 32

// fill writes the files that differ from those in the folder.
func (s *stage) fill(files map[string]content) error {
	for name, get := range files {
		data, err := get()
		if err != nil {
			return err
		}
		old, err := os.ReadFile(filepath.Join(s.dir, name))
		if data == nil && errors.Is(err, fs.ErrNotExist) || data != nil && bytes.Equal(old, data) {
			continue
		}
		if err := s.write(name, data); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) write(name string, data []byte) error {
	file := filepath.Join(s.dir, stagingDir, name)
	for _, folder := range []string{filepath.Dir(file), filepath.Dir(filepath.Join(s.dir, name))} {
		if s.folders[folder] {
			continue
		}
		if err := os.MkdirAll(folder, s.mask); err != nil {
			return err
		}
		s.folders[folder] = true
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666&s.mask)
	if err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		return errors.Join(err, f.Close())
	}
	s.syncs.Go(func() error { return errors.Join(f.Sync(), f.Close()) })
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
