package server

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/internal/caller"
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

// converse runs a tool until it has a result, or a question that the client must
// bring the answer to in a new request.
func (ss *session) converse(ctx context.Context, j *job, req *mcp.CallToolRequest) outcome {
	t, args := j.tool, jsontext.Value(req.Params.Arguments)
	if t.withheld != nil {
		return failure(t.withheld)
	}
	var answered *reply
	var refusal *Error
	if bringsAnswers(req) {
		answered, refusal = ss.questions.take(req.Params.RequestState, t.Name, args, req.Params.InputResponses)
	} else if shown := ss.pages.find(j.call); shown != nil {
		answered, refusal = ss.await(ctx, j, shown)
	}
	for refusal == nil {
		if ctx.Err() != nil || ss.serving.Err() != nil {
			return failure(Errorf(Cancelled, "%s was cancelled.", t.Name))
		}
		if late := ss.resume(ctx, j, working, answered.expiry()); late != nil {
			return failure(late)
		}
		r := &run{tool: t, request: req, server: ss.Server, progress: &j.progress, reply: answered}
		j.progress.nextStage("")
		end, asked := r.do(caller.With(ctx, j.caller), args)
		switch {
		case asked == nil:
			return end
		case asked.again:
			continue
		case answered != nil:
			asked.earlier = answered.rounds
		}
		switch {
		case asked.earlier >= maxRounds:
			refusal = t.bug(fmt.Errorf("it asked the person more than %d times", maxRounds))
		case asked.page != nil:
			answered, refusal = ss.askOnPage(ctx, j, asked)
		case !canAsk(req):
			refusal = Errorf(CannotAsk, "%s must ask the person, and this client cannot show a question (MCP form elicitation).", t.Name)
		case callsAgain(req.Session):
			state := ss.questions.put(t.Name, args, asked)
			return outcome{result: &mcp.CallToolResult{InputRequests: asked.requests(), RequestState: state}, code: "ASKED"}
		default:
			answered, refusal = ss.askInCall(ctx, j, req, asked)
		}
	}
	return failure(refusal)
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
	if errors.Is(err, caller.ErrGone) {
		return outcome{}, &asking{again: true}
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
