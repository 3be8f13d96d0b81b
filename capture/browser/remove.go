package browser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveProfile deletes all that a profile folder holds, and with it the login. A
// running browser would keep that login and write it back, so a [Tab]'s is closed
// first, after any write in flight. While a capture is open it fails and deletes nothing.
func RemoveProfile(ctx context.Context, dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	p := profile(dir)
	release, err := p.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if e.Name() != startLock && e.Name() != runLock { // which are empty, and which others may be waiting on
			err = errors.Join(err, os.RemoveAll(p.path(e.Name())))
		}
	}
	if err != nil {
		return fmt.Errorf("deleting the browser profile: %w", err)
	}
	return nil
}
