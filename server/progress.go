package server

import (
	"cmp"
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

// progressEvery is the longest silence, for a client that has asked for progress.
const progressEvery = 5 * time.Second

// A meter reports the progress of one job. The job may take several stages, such as
// a run, a wait and another run, and each counts on from the one before.
type meter struct {
	mu          sync.Mutex // kept while a report is sent, so that they go in order
	request     *mcp.CallToolRequest
	base        int
	done, total int // as last reported
	message     string
	reported    time.Time
}

func (m *meter) reportTo(req *mcp.CallToolRequest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.request = req
}

// isWanted reports whether a request is open that has asked for progress.
func (m *meter) isWanted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.token() != nil
}

func (m *meter) token() any {
	if m.request == nil {
		return nil
	}
	return m.request.Params.GetProgressToken()
}

// release stops the reports to req, which is about to be answered.
func (m *meter) release(req *mcp.CallToolRequest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.request == req {
		m.request = nil
	}
}

func (m *meter) nextStage(message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.base, m.total, m.message = m.done, 0, message
}

func (m *meter) report(ctx context.Context, done, total int, message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.total, m.message = m.base+done, 0, message
	if total > 0 {
		m.total = m.base + total
	}
	m.send(ctx, message)
}

// beat counts one more step if the job has been silent, and returns when to look again.
func (m *meter) beat(ctx context.Context) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if silent := time.Since(m.reported); silent < progressEvery {
		return progressEvery - silent
	}
	m.base++
	m.done++
	if m.total > 0 {
		m.total++
	}
	m.send(ctx, cmp.Or(m.message, "Still working"))
	return progressEvery
}

// send reports the count. The caller has the lock.
func (m *meter) send(ctx context.Context, message string) {
	m.reported = time.Now()
	token := m.token()
	if token == nil {
		return
	}
	// A report that is lost changes nothing about the call.
	_ = m.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
		ProgressToken: token, Progress: float64(m.done), Total: float64(m.total), Message: line(message, maxText),
	})
}
