package vault

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// lockPoll is how often a lock held by another process is tried again.
const lockPoll = 5 * time.Millisecond

// Lock takes the exclusive lock on the file at path, waiting until ctx is
// done. The lock works across goroutines and processes, is not reentrant, and
// is released by unlock or by the end of the process, however it ends. Calling
// unlock again does nothing.
//
// The file and its folders are created owner-only. The file stays, empty:
// removing it would let two processes lock two files of one name.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if unlock, err = lock(ctx, path); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return unlock, nil
}

func lock(ctx context.Context, path string) (unlock func(), err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := makeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	turn, leave := joinQueue(path)
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		leave()
		return nil, fmt.Errorf("another call still holds it: %w", ctx.Err())
	}
	file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR|noFollow), flock.SetPermissions(0o600))
	unlock = sync.OnceFunc(func() {
		_ = file.Unlock() // Fails only for a descriptor that is closed, and so holds no lock.
		<-turn
		leave()
	})
	if _, err := file.TryLockContext(ctx, lockPoll); err != nil {
		unlock()
		if ctx.Err() != nil {
			return nil, fmt.Errorf("another process still holds it: %w", err)
		}
		return nil, err
	}
	return unlock, nil
}

// A queue lines up the goroutines that want one lock, so that they get it in
// order and only the first polls the file.
type queue struct {
	turn    chan struct{}
	members int
}

var (
	queuesMu sync.Mutex
	queues   = map[string]*queue{}
)

func joinQueue(path string) (turn chan struct{}, leave func()) {
	queuesMu.Lock()
	defer queuesMu.Unlock()
	q := queues[path]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		queues[path] = q
	}
	q.members++
	return q.turn, func() {
		queuesMu.Lock()
		defer queuesMu.Unlock()
		if q.members--; q.members == 0 {
			delete(queues, path)
		}
	}
}
