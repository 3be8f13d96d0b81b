package browser

import (
	"context"
	"sync"
	"time"
)

// patience bounds a wait for something that the browser usually says at once.
const patience = 2 * time.Second

// A signal is raised at most once.
type signal struct {
	once sync.Once
	c    chan struct{}
}

func newSignal() signal  { return signal{c: make(chan struct{})} }
func (s *signal) raise() { s.once.Do(func() { close(s.c) }) }

// pause waits for d, or returns why ctx ended.
func pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// causeOr returns why ctx ended if err is a failure and it has, and otherwise err.
func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// tidyUp returns a context for a short step that must run even if ctx has ended.
func tidyUp(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}

// endingWith returns a context that also ends, for the given cause, when other does.
func endingWith(ctx, other context.Context, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(cause) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
