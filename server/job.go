package server

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// readLife is how long the result of a read, or a question, is kept for the call that picks it up.
const readLife = time.Minute

// A stage is what a job is doing.
type stage uint8

const (
	working stage = iota // the tool's function is running, or has given the outcome
	onForm
	onPage
	paused // between two runs, until the call is repeated
)

// A job is the work of one call. It can outlast the request that started it, and the
// same call, made again, then waits for it. At most one request waits at a time.
type job struct {
	tool     Tool
	call     [sha256.Size]byte
	epoch    int // of the session's jobs, when it started
	progress meter
	cancel   context.CancelFunc
	arrived  chan struct{} // holds a token once a request has come

	done  chan struct{} // closed once the two below are set
	end   outcome
	ended time.Time

	mu      sync.Mutex
	stage   stage
	waiting context.Context // done when the latest request no longer waits
	leave   context.CancelFunc
}

// attend makes req the request that waits, in place of any other. The context is
// done once it has left, or a later one has taken its place.
func (j *job) attend(req *mcp.CallToolRequest) (waiting context.Context, leave func() stage) {
	waiting, cancel := context.WithCancel(context.Background())
	j.mu.Lock()
	if j.leave != nil {
		j.leave()
	}
	j.waiting, j.leave = waiting, cancel
	j.mu.Unlock()

	j.progress.reportTo(req)
	select {
	case j.arrived <- struct{}{}:
	default:
	}
	return waiting, func() stage {
		j.progress.release(req)
		j.mu.Lock()
		defer j.mu.Unlock()
		cancel()
		return j.stage
	}
}

// caller returns a context that is done if, or when, no request waits.
func (j *job) caller() context.Context {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.waiting
}

// enter moves on to a stage if a request waits, and otherwise pauses and reports false.
func (j *job) enter(next stage) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.waiting.Err() != nil {
		j.stage = paused
		return false
	}
	j.stage = next
	return true
}

func (j *job) isAt(s stage) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stage == s
}

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// isSpent reports whether a job has ended with nothing to tell a later call. The
// outcome of a write never expires: without it, that call would write again.
func (j *job) isSpent() bool {
	if !j.isDone() {
		return false
	}
	perishes := j.tool.readOnly() || j.end.result.RequestState != ""
	return !j.isAt(working) || perishes && wallClock().Sub(j.ended) > readLife
}

// jobs are those of a session whose client has been told to call again.
type jobs struct {
	mu    sync.Mutex
	kept  []*job
	epoch int // grows when a write starts or ends
}

func (js *jobs) currentEpoch() int {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.epoch
}

// keep saves a job for the call that repeats it. A read that has overlapped a write is stopped instead.
func (js *jobs) keep(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	switch {
	case j.tool.readOnly() && j.epoch != js.epoch:
		j.cancel()
	case !slices.Contains(js.kept, j):
		js.kept = append(js.kept, j)
	}
}

func (js *jobs) forget(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.kept = slices.DeleteFunc(js.kept, func(kept *job) bool { return kept == j })
}

// find returns the job that a call repeats, or nil. Of several, it prefers one for which no request waits.
func (js *jobs) find(call [sha256.Size]byte) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.kept = slices.DeleteFunc(js.kept, (*job).isSpent)
	var found *job
	for _, j := range js.kept {
		if j.call == call && (found == nil || found.caller().Err() == nil) {
			found = j
		}
	}
	return found
}

// dropReads keeps the reads that have started from being picked up. One for which a
// request waits goes on for that request alone, and the others are stopped.
func (js *jobs) dropReads() {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.epoch++
	js.kept = slices.DeleteFunc(js.kept, func(j *job) bool {
		if j.tool.readOnly() && j.caller().Err() != nil {
			j.cancel()
		}
		return j.tool.readOnly()
	})
}
