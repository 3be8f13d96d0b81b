package vault

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// WriteFile replaces the file at path with data, creating missing folders.
// The file (0600) and new folders (0700) are owner-only. A reader sees the old
// content or the new, never a part, and the new survives a power cut once
// WriteFile has returned. A symbolic link at path is replaced, not followed.
func WriteFile(path string, data []byte) error {
	if err := writeFile(path, data); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func writeFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := makeDir(dir); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, tempPrefix(path)+"*")
	if err != nil {
		return err
	}
	if _, err = tmp.Write(data); err == nil {
		err = tmp.Sync()
	}
	if err = errors.Join(err, tmp.Close()); err == nil {
		err = replace(tmp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(tmp.Name()))
	}
	return syncDir(dir)
}

func tempPrefix(path string) string { return "." + filepath.Base(path) + ".tmp-" }

// removeLeftovers removes the temporary files of writers of path that were
// killed. The caller holds the lock, so none of them is in use.
func removeLeftovers(path string) error {
	dir := filepath.Dir(path)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), tempPrefix(path)) {
			if err := os.Remove(filepath.Join(dir, e.Name())); err != nil {
				return fmt.Errorf("remove an unfinished copy of the vault: %w", err)
			}
		}
	}
	return nil
}

// makeDir is os.MkdirAll for owner-only folders that survive a power cut.
func makeDir(dir string) error {
	_, err := os.Stat(dir)
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

// readPrivate reads a regular file of at most limit bytes, and makes it owner-only.
// If the file holds just the bytes in known, it returns those and makes no copy.
func readPrivate(path string, limit int64, known []byte) ([]byte, error) {
	f, err := openNoFollow(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // Opened for reading only.
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file: move it away", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than %d MiB: move it away", path, limit>>20)
	}
	if err := tighten(f, info.Mode()); err != nil {
		return nil, fmt.Errorf("others can read it, and it could not be made owner-only: %w", err)
	}
	if known != nil && holdsJust(f, known) {
		return known, nil
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = buf.ReadFrom(io.LimitReader(f, limit))
	return buf.Bytes(), err
}

// holdsJust compares a file with some bytes, a piece at a time. It does not move the file's offset.
func holdsJust(f *os.File, known []byte) bool {
	piece := make([]byte, min(len(known)+1, 16<<10))
	for offset := 0; ; {
		n, err := f.ReadAt(piece, int64(offset))
		if !bytes.HasPrefix(known[offset:], piece[:n]) {
			return false
		}
		offset += n
		if err != nil {
			return errors.Is(err, io.EOF) && offset == len(known)
		}
	}
}

func symlinkError(path string) error {
	return fmt.Errorf("%s is a symbolic link, which is not followed: put the file itself there", path)
}
