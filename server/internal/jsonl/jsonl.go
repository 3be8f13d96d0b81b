// Package jsonl keeps a log of JSON lines that is owner-only, bounded in size, and
// shared by any number of processes.
package jsonl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/kalka-mcp/kalka/redact/vault"
)

// lockWait is the longest that a stuck process can delay another.
const lockWait = 2 * time.Second

// A File is a log and the one before it, whose name ends in ".1".
type File struct {
	path  string
	limit int64
}

// New returns the log at path, which is rotated before it passes limit bytes.
func New(path string, limit int64) *File { return &File{path, limit} }

// lock takes a handle of its own each time, so it holds between goroutines too.
func (f *File) lock() (io.Closer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(f.path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", f.path, err)
	}
	return lock, nil
}

// size returns the length of a file, or 0 if there is none. It refuses a link, a
// pipe or a device.
func size(path string) (int64, error) {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s is not a plain file", path)
	default:
		return info.Size(), nil
	}
}

// Append adds one line.
func (f *File) Append(line []byte) (err error) {
	if _, err := size(f.path); err != nil { // before a lock file is put beside it
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	lock, err := f.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	end, err := size(f.path)
	if err == nil && end > 0 && end+int64(len(line))+2 > f.limit {
		end, err = 0, vault.WhileBusy(func() error { return os.Rename(f.path, f.path+".1") })
	}
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if runtime.GOOS != "windows" { // where the folder's access list decides
		if err := file.Chmod(0o600); err != nil {
			return err
		}
	}
	var out []byte
	if last := []byte{0}; end > 0 {
		if _, err := file.ReadAt(last, end-1); err != nil || last[0] != '\n' {
			out = append(out, '\n') // a torn line must not spoil this one
		}
	}
	_, err = file.Write(append(append(out, line...), '\n'))
	return err
}

// Last returns the last n records, or all if n is not positive, and how many there
// are. It skips a line that is not a T.
func Last[T any](f *File, n int) (records []T, total int, err error) {
	if _, err := os.Stat(filepath.Dir(f.path)); errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	text, err := f.read()
	if err != nil {
		return nil, 0, err
	}
	for line := range bytes.Lines(text) {
		var record T
		if line[0] == '{' && json.Unmarshal(line, &record) == nil {
			records = append(records, record)
		}
	}
	if total = len(records); n > 0 && n < total {
		records = records[total-n:]
	}
	return records, total, nil
}

func (f *File) read() ([]byte, error) {
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var all []byte
	for _, path := range []string{f.path + ".1", f.path} {
		n, err := size(path)
		if err != nil {
			return nil, err
		}
		if n > 0 {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			all = append(append(all, text...), '\n')
		}
	}
	return all, nil
}
