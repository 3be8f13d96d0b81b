package server

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/internal/page"
)

// A run is one run of a tool's function.
type run struct {
	tool     Tool
	request  *mcp.CallToolRequest
	server   *Server
	progress *meter
	reply    *reply // nil unless a question has been answered

	mu     sync.Mutex
	images []mcp.Content
}

type runKey struct{}

// runOf returns nil outside a tool.
func runOf(ctx context.Context) *run {
	r, _ := ctx.Value(runKey{}).(*run)
	return r
}

// An outcome is how a call ended.
type outcome struct {
	result *mcp.CallToolResult
	code   string
	bytes  int
}

// call answers one request, and records it.
func (ss *session) call(ctx context.Context, t Tool, req *mcp.CallToolRequest) *mcp.CallToolResult {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(ss.serving, cancel)()

	started := time.Now()
	end := ss.converse(ctx, t, req)
	logToolCall(ss.options.Log, t, req, end, time.Since(started))
	return end.result
}

// converse runs a tool until it has a result, or a question that the client must
// bring the answer to in a new request.
func (ss *session) converse(ctx context.Context, t Tool, req *mcp.CallToolRequest) outcome {
	if t.withheld != nil {
		return failure(t.withheld)
	}
	args, state, responses := jsontext.Value(req.Params.Arguments), req.Params.RequestState, req.Params.InputResponses
	call, progress := digest(t.Name, args), &meter{request: req}
	var shown *openPage // the page whose answer the next run needs
	if state == "" && len(responses) == 0 {
		shown = ss.pages.find(call)
	}
	for {
		r := &run{tool: t, request: req, server: ss.Server, progress: progress}
		var refusal *Error
		switch {
		case shown != nil:
			r.reply, refusal = ss.await(ctx, shown, progress)
		case state != "" || len(responses) > 0:
			r.reply, refusal = ss.questions.take(state, t.Name, args, responses)
		}
		if refusal != nil {
			return failure(refusal)
		}
		if ctx.Err() != nil || ss.serving.Err() != nil {
			return failure(Errorf(Cancelled, "%s was cancelled.", t.Name))
		}
		progress.nextStage()
		end, asked := r.do(ctx, args)
		if asked == nil {
			return end
		}
		progress.nextStage()
		if r.reply != nil {
			asked.earlier = r.reply.rounds
		}
		if asked.earlier >= maxRounds {
			return failure(t.bug(fmt.Errorf("it asked the person more than %d times", maxRounds)))
		}
		if asked.page != nil {
			shown, refusal = ss.pages.show(call, asked.page, asked.earlier)
			if refusal != nil {
				return failure(refusal)
			}
			continue
		}
		if !canAsk(req) {
			return failure(Errorf(CannotAsk, "%s must ask the person, and this client cannot show a question (MCP form elicitation).", t.Name))
		}
		shown, state = nil, ss.questions.put(t.Name, args, asked)
		if callsAgain(req.Session) {
			return outcome{result: &mcp.CallToolResult{InputRequests: asked.requests(), RequestState: state}, code: "ASKED"}
		}
		stop := progress.keepAlive(ctx, 0, "Waiting for the person's answer")
		responses = ss.elicit(ctx, req.Session, asked)
		stop()
	}
}

// do runs the tool's function once, and returns either how it ended or what it asks.
func (r *run) do(ctx context.Context, args jsontext.Value) (end outcome, asked *asking) {
	defer func() {
		if p := recover(); p != nil {
			end = failure(r.tool.bug(fmt.Errorf("it crashed in %s (%s)", panicSite(), describePanic(p))))
		}
	}()
	scope := upstream.Scope(context.WithValue(ctx, runKey{}, r), r.tool.Effect)
	out, err := r.tool.run(scope, args)
	if a, ok := errors.AsType[*asking](err); ok {
		return outcome{}, new(*a)
	}
	if q, ok := errors.AsType[*page.Question](err); ok {
		return outcome{}, &asking{page: q}
	}
	out, err = withLeftOut(upstream.LeftOut(scope), out, err)
	if err != nil {
		return r.failed(ctx, err), nil
	}
	if end, err = succeeded(out); err != nil {
		return failure(r.tool.bug(err)), nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	end.result.Content = append(end.result.Content, r.images...)
	return end, nil
}

// describePanic shows only the runtime's own words, as any other value may be personal.
func describePanic(p any) string {
	if err, ok := p.(runtime.Error); ok {
		return err.Error()
	}
	return fmt.Sprintf("a panic of type %T", p)
}

// panicSite returns the function that panicked, when called while recovering.
func panicSite() string {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s, line %d", frame.Function[strings.LastIndex(frame.Function, "/")+1:], frame.Line)
		}
	}
}

// AttachImage adds an image, of a type such as image/png, to the result of the
// running tool. It is dropped if the tool fails.
func AttachImage(ctx context.Context, mimeType string, data []byte) {
	if r := runOf(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.images = append(r.images, &mcp.ImageContent{MIMEType: mimeType, Data: data})
	}
}
