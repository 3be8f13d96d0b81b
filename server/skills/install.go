package skills

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"
)

// markName is the file by which Install knows a folder to be its own. It holds
// the digest of what was installed, which shows whether a person has edited that.
const markName = ".kalka"

// An Action is what Install did with one folder.
type Action string

// The actions.
const (
	Installed Action = "installed"
	Unchanged Action = "unchanged"
	Removed   Action = "removed" // a copy of a skill that kalka no longer has
	Kept      Action = "kept"    // not kalka's, or edited since
)

// Install puts each skill in a folder of its name under dir, and removes its
// own stale copies. It never touches what it did not write, or what has been
// edited. It returns what it did, by name, also when it fails.
func Install(dir string) (map[string]Action, error) {
	done := map[string]Action{}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return done, err
	}
	all := All()
	for _, s := range all {
		action, err := s.install(filepath.Join(dir, s.Name))
		if err != nil {
			return done, err
		}
		done[s.Name] = action
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if !entry.IsDir() || slices.ContainsFunc(all, func(s Skill) bool { return s.Name == entry.Name() }) || !untouched(folder) {
			continue
		}
		if err := errors.Join(os.Remove(filepath.Join(folder, fileName)), os.Remove(filepath.Join(folder, markName))); err != nil {
			return done, err
		}
		_ = os.Remove(folder) // it stays if a person has put files of their own in it
		done[entry.Name()] = Removed
	}
	return done, err
}

func (s Skill) install(folder string) (Action, error) {
	if info, err := os.Lstat(folder); err == nil && !info.IsDir() {
		return Kept, nil
	}
	file := filepath.Join(folder, fileName)
	action := Installed
	switch old, err := os.ReadFile(file); {
	case bytes.Equal(old, s.file):
		action = Unchanged
	case !errors.Is(err, fs.ErrNotExist) && !untouched(folder):
		return Kept, nil
	default:
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return "", err
		}
		if err := atomic.WriteFile(file, bytes.NewReader(s.file)); err != nil {
			return "", err
		}
	}
	return action, atomic.WriteFile(filepath.Join(folder, markName), bytes.NewReader(digest(s.file)))
}

// untouched reports whether a folder holds a skill just as Install wrote it.
func untouched(folder string) bool {
	file, err := os.ReadFile(filepath.Join(folder, fileName))
	mark, _ := os.ReadFile(filepath.Join(folder, markName)) // with none, it is not ours
	return err == nil && bytes.Equal(mark, digest(file))
}

func digest(file []byte) []byte { return fmt.Appendf(nil, "%x\n", sha256.Sum256(file)) }
