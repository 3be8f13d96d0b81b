package travel

import (
	"context"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// patience is how many passing failures in a row a poll sits out.
const patience = 2

// A Poll asks the bank again and again for something that takes time.
type Poll struct {
	// What is shown as progress.
	What        string
	Every, UpTo time.Duration
}

// Run calls ask until it reports that it is done, it keeps failing, the time is up or ctx is cancelled.
func (p Poll) Run(ctx context.Context, s *bank.Session, ask func() (done bool, err error)) (done bool, err error) {
	tries, pause, end := int(p.UpTo/p.Every), p.Every, time.Now().Add(p.UpTo)
	if s.Pack.Home().IsStandIn() { // it has nothing to wait for
		pause /= 5000
	}
	for try, failures := 1, 0; ; try++ {
		if done, err = ask(); err == nil {
			failures = 0
		} else if failures++; failures > patience || !mayPass(err) {
			return false, err
		}
		if done || try > tries || time.Now().After(end) {
			return done, err
		}
		Progress(ctx, p.What)
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func mayPass(err error) bool {
	code := upstream.Code(server.AsError(err).Code)
	return code == upstream.Unreachable || code == upstream.ServiceError
}

type stepsKey struct{}

// Counting returns a context in which several polls share one growing count of progress.
func Counting(ctx context.Context) context.Context { return context.WithValue(ctx, stepsKey{}, new(0)) }

// Progress reports one more step of a tool whose context comes from [Counting].
func Progress(ctx context.Context, message string) {
	if steps, ok := ctx.Value(stepsKey{}).(*int); ok {
		*steps++
		server.Progress(ctx, *steps, 0, message)
	}
}
