//go:build unix

package store

import (
	"context"
	"os"

	"github.com/gofrs/flock"
)

// lockFolder locks the folder itself.
func lockFolder(ctx context.Context, dir string, write bool) (unlock func(), err error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	try := lock.TryRLockContext
	if write {
		try = lock.TryLockContext
	}
	if _, err := try(ctx, lockPoll); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil // closing the file releases it in any case
}
