package server

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Progress tells the client how far the running tool has got, if it asked to be
// told. done must grow from one report to the next; total is 0 if unknown.
func Progress(ctx context.Context, done, total int, message string) {
	if r := runOf(ctx); r != nil {
		r.progress.report(ctx, done, total, message)
	}
}

const progressEvery = 5 * time.Second

// A meter reports the progress of one request. The request may take several stages,
// such as a run, a wait and another run, and each counts on from the one before.
type meter struct {
	request *mcp.CallToolRequest

	mu         sync.Mutex
	base, last int
}

func (m *meter) nextStage() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.base = m.last
}

func (m *meter) report(ctx context.Context, done, total int, message string) {
	token := m.request.Params.GetProgressToken()
	if token == nil {
		return
	}
	m.mu.Lock()
	done += m.base
	if total > 0 {
		total += m.base
	}
	m.last = done
	m.mu.Unlock()
	// A report that is lost changes nothing about the call.
	_ = m.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
		ProgressToken: token, Progress: float64(done), Total: float64(total), Message: line(message, maxText),
	})
}

// keepAlive reports every few seconds until stop is called, which keeps some clients
// from giving up on a person who is slow. The stage has counted up to done so far.
func (m *meter) keepAlive(ctx context.Context, done int, message string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		tick := time.NewTicker(progressEvery)
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
				done++
				m.report(ctx, done, 0, message)
			}
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}
