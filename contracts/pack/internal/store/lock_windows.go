package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/windows"
)

// lockFolder stands in for a lock on a folder, which Windows does not have. It locks
// one byte of an empty file, at a place that the folder's name gives.
func lockFolder(ctx context.Context, dir string, write bool) (unlock func(), err error) {
	file, err := openLocks()
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(strings.ToLower(dir)))
	offset := binary.BigEndian.Uint64(digest[:]) >> 2
	at := &windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32)}
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if write {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	handle := windows.Handle(file.Fd())
	for ctx.Err() == nil {
		err := windows.LockFileEx(handle, flags, 0, 1, 0, at)
		if err == nil {
			return sync.OnceFunc(func() {
				_ = windows.UnlockFileEx(handle, 0, 1, 0, at) // closing the file releases it too, but not at once
				_ = file.Close()
			}), nil
		}
		if !errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
			return nil, errors.Join(err, file.Close())
		}
		time.Sleep(lockPoll)
	}
	return nil, errors.Join(ctx.Err(), file.Close())
}

// openLocks opens the file in the profile folder. Shells and packaged apps can each
// have a temporary folder of their own, so that serves only an account with no profile.
func openLocks() (*os.File, error) {
	open := func(dir string) (*os.File, error) {
		return os.OpenFile(filepath.Join(dir, ".kalka.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	}
	profile, err := os.UserHomeDir()
	if err != nil {
		return open(os.TempDir())
	}
	file, err := open(profile)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		return open(os.TempDir())
	}
	return file, err
}
