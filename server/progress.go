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

// keepAlive reports until ctx is done, which keeps some clients from giving up.
func (m *meter) keepAlive(ctx context.Context, message string) {
	m.nextStage()
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	for n := 1; ; n++ {
		m.report(ctx, n, 0, message)
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}
