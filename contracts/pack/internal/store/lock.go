package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// longWait is how long a lock is waited for in silence.
const longWait = time.Second

// lockPoll is how often a lock that another process has is tried again.
const lockPoll = 5 * time.Millisecond

type waitKey struct{}

// NotifyWait returns a context under which [Lock] calls notify once it has waited for a second.
func NotifyWait(ctx context.Context, notify func(dir string)) context.Context {
	return context.WithValue(ctx, waitKey{}, notify)
}

// Lock locks a folder that exists, for writing or for reading, and finishes
// whatever a process that died left half done. It locks the folder itself, so
// that nothing is added to a pack that lives in a repository.
func Lock(ctx context.Context, dir string, write bool) (unlock func(), err error) {
	if notify, ok := ctx.Value(waitKey{}).(func(dir string)); ok {
		defer time.AfterFunc(longWait, func() { notify(dir) }).Stop()
	}
	unlock, err = lockFolder(ctx, dir, write)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be locked: %w", dir, err)
	}
	switch interrupted := Exists(filepath.Join(dir, CommitDir)); {
	case interrupted && !write:
		unlock()
		return Lock(ctx, dir, true)
	case interrupted, write && Exists(filepath.Join(dir, stagingDir)):
		if err := finish(dir); err != nil {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

// IsUnfinished reports whether a change to dir is under way or was cut short.
func IsUnfinished(dir string) bool {
	return Exists(filepath.Join(dir, CommitDir)) || Exists(filepath.Join(dir, stagingDir))
}

// Exists reports whether a file is there, or may be.
func Exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// Reading runs read while no change is being made to dir, which need not exist.
func Reading(ctx context.Context, dir string, read func() error) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return read()
	}
	unlock, err := Lock(ctx, dir, false)
	if err != nil {
		return err
	}
	defer unlock()
	return read()
}

// Update runs edit under the lock of dir, which exists, and commits what edit
// asks for. private makes the files owner-only.
func Update(ctx context.Context, dir string, private bool, edit func(*Change) error) error {
	unlock, err := Lock(ctx, dir, true)
	if err != nil {
		return err
	}
	defer unlock()
	var c Change
	if err := edit(&c); err != nil {
		return err
	}
	return c.Commit(dir, private)
}
