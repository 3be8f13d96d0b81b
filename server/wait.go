package server

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
)

// patience is how long a request waits for its job. Many clients give up after a
// minute, and some do so whatever progress they are told of.
const patience = 50 * time.Second

// arrivalKey is the key of the time at which a request came.
type arrivalKey struct{}

// call answers one request: with the outcome of a new job, or of the one that it
// repeats, or else by telling the client to call again.
func (ss *session) call(ctx context.Context, t Tool, req *mcp.CallToolRequest) *mcp.CallToolResult {
	call := digest(t.Name, jsontext.Value(req.Params.Arguments))
	var j *job
	if !bringsAnswers(req) {
		j = ss.jobs.find(call)
	}
	isNew := j == nil
	var work context.Context
	if isNew {
		j = &job{tool: t, call: call, arrived: make(chan struct{}, 1), done: make(chan struct{})}
		work, j.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	if j.isDone() {
		ss.answered(ctx, j)
		return j.pickedUp()
	}
	if ctx.Err() != nil { // as during a reload: the job must know before it starts, or goes on
		j.cancel()
	}
	waiting, leave := j.attend(req)
	defer leave()
	if isNew {
		ss.start(work, j, req)
	}
	if ss.wait(ctx, waiting, j) {
		ss.answered(ctx, j)
		return j.end.result
	}
	if waiting.Err() != nil {
		return failure(Errorf(StillRunning, "%s was called again with the same arguments, and that call gets the result.", t.Name)).result
	}
	at := leave()
	ss.jobs.keep(j)
	ss.options.Log.step(t, "still_running")
	return failure(stillRunning(t, at)).result
}

// answered forgets a job whose outcome a request is about to give. A client ignores the
// answer to a request that it has cancelled, so a write's is then kept for the next.
func (ss *session) answered(ctx context.Context, j *job) {
	if ctx.Err() == nil || j.tool.readOnly() {
		ss.jobs.forget(j)
	}
}

func bringsAnswers(req *mcp.CallToolRequest) bool {
	return req.Params.RequestState != "" || len(req.Params.InputResponses) > 0
}

// start runs a job, and records how it ends, whatever has become of the client.
func (ss *session) start(ctx context.Context, j *job, req *mcp.CallToolRequest) {
	if !j.tool.readOnly() {
		ss.jobs.dropReads() // what they have read is about to be out of date
	}
	j.epoch = ss.jobs.currentEpoch()
	unwatch := context.AfterFunc(ss.serving, func() {
		// A client that has sent a signal may kill the process before the service answers.
		if j.tool.Effect != contracts.Read && j.isAt(working) {
			ss.options.Log.step(j.tool, "interrupted")
		}
		j.cancel()
	})
	ss.running.Go(func() {
		defer close(j.done)
		defer j.cancel()
		started := time.Now()
		j.end = ss.converse(ctx, j, req)
		j.ended = wallClock()
		unwatch()
		if !j.tool.readOnly() {
			ss.jobs.dropReads()
		}
		logToolCall(ss.options.Log, j.tool, req, j.end, time.Since(started))
	})
}

// wait reports progress until a job is done, and returns true. It returns false if the
// request has waited as long as it may, or a later one has taken its place.
func (ss *session) wait(ctx, waiting context.Context, j *job) bool {
	arrival, _ := ctx.Value(arrivalKey{}).(time.Time)
	deadline := time.NewTimer(patience - time.Since(arrival))
	defer deadline.Stop()
	beat := time.NewTimer(progressEvery)
	defer beat.Stop()
	for {
		select {
		case <-j.done:
			return true
		case <-ctx.Done():
			j.cancel()
			<-j.done
			return true
		case <-waiting.Done():
			return false
		case <-beat.C:
			beat.Reset(j.progress.beat(ctx))
			if j.isAt(onForm) && j.progress.isWanted() { // the client shows the form itself, so it knows why it waits
				deadline.Reset(patience - progressEvery)
			}
		case <-deadline.C:
			if ss.listening.Err() == nil { // a client whose input has ended cannot call again
				return false
			}
		}
	}
}

// resume moves a job on to its next stage. If no request waits for it, it first waits
// for one, but not past until. So a person's yes sends nothing by itself.
func (ss *session) resume(ctx context.Context, j *job, next stage, until time.Time) *Error {
	if j.enter(next) {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	defer context.AfterFunc(ss.listening, cancel)()
	for {
		select {
		case <-j.arrived:
		case <-ctx.Done():
		}
		if ctx.Err() != nil || !wallClock().Before(until) {
			return Errorf(Cancelled, "%s went no further: it was not called again in time.", j.tool.Name)
		}
		if j.enter(next) {
			return nil
		}
	}
}

// finish waits for the jobs that have outlasted the client. Writes have drainTime, and then stop is called.
func (ss *session) finish(stop func()) {
	ss.jobs.dropReads()
	defer time.AfterFunc(drainTime, stop).Stop()
	ss.running.Wait()
}

func stillRunning(t Tool, at stage) *Error {
	const again = "Call it again now, with exactly the same arguments"
	switch {
	case at != working:
		return Errorf(StillRunning, "%s is waiting for the person's answer, and acts on it only while a call waits. Tell them so. "+
			again+": that asks nothing anew.", t.Name)
	case t.readOnly():
		return Errorf(StillRunning, "%s is taking long, and goes on. "+again+", to get its result.", t.Name)
	}
	e := Errorf(StillRunning, "%s is taking long. It has not failed, and may yet take effect. "+
		again+": that waits for this call, and sends nothing twice. Do not try it in another way. "+
		"If the server has been restarted meanwhile, read the state back instead.", t.Name)
	e.Fate = upstream.Unknown
	return e
}

// pickedUp returns the result of a job that ended before the call was repeated, and says so in it.
func (j *job) pickedUp() *mcp.CallToolResult {
	result := *j.end.result
	content, ok := result.StructuredContent.(jsontext.Value)
	if !ok { // it is a question
		return &result
	}
	note := fmt.Sprintf("This is the result of the same call made earlier, which ended %s ago. It was not run again. "+
		"Only if a new, separate one is wanted, make the call once more.", wallClock().Sub(j.ended).Round(time.Second))
	result.StructuredContent = withNote(content, note)
	if first, ok := result.Content[0].(*mcp.TextContent); ok {
		text := first.Text + "\n" + note
		if !result.IsError {
			text = string(withNote(jsontext.Value(first.Text), note))
		}
		result.Content = append([]mcp.Content{&mcp.TextContent{Text: text}}, result.Content[1:]...)
	}
	return &result
}

func withNote(object jsontext.Value, note string) jsontext.Value {
	out := contracts.NewComposite('{')
	out.Add("earlier_call", contracts.Quote(note))
	for name, member := range fixtures.Members(object) {
		out.Add(name, member)
	}
	return out.Value()
}
