package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/stdio"
)

const (
	reloadEvery = 2 * time.Second
	// reloadTime is how long a request waits for the table to be made current.
	reloadTime = 10 * time.Second
	// drainTime is how long calls in flight have once the input has ended.
	drainTime = 2 * time.Minute
)

// A session is one client's conversation with a server.
type session struct {
	*Server
	sdk       *mcp.Server
	serving   context.Context // done when the server is told to stop
	listening context.Context // done when the client can say no more
	questions questions
	pages     pages
	jobs      jobs
	running   sync.WaitGroup // of jobs
	reloads   sync.WaitGroup
	reloading chan struct{} // holds a token while a reload runs

	mu    sync.Mutex
	tools map[string]Tool
}

// Serve talks to one client, a message to a line, until in ends or ctx is done,
// and writes nothing else to out. A line that is no message is answered with an
// error and skipped.
//
// When in ends, calls in flight have two minutes to finish and be answered. When
// ctx is done they are cancelled, and waited for. Neither end is an error.
//
// A write that has been sent is logged before Serve returns, even if out has broken.
// Go ends a program whose standard output has broken, unless it catches SIGPIPE.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	if s.service.Close != nil {
		defer func() { err = errors.Join(err, redact.Error(s.service.Close())) }()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	conn := stdio.New(ctx, in, out, drainTime)
	ss := s.newSession(ctx, conn.Listening())
	defer func() {
		err = errors.Join(err, conn.Close())
		ss.finish(stop)
		ss.pages.close()
		stop()
		ss.reloads.Wait()
	}()
	// The connection ends itself, once what ctx has cancelled has been answered.
	connected, err := ss.sdk.Connect(context.WithoutCancel(ctx), conn, nil)
	if err != nil {
		return err
	}
	if s.service.Reload != nil {
		ss.reloads.Go(func() { ss.watch(ctx) })
	}
	return redact.Error(connected.Wait())
}

func (s *Server) newSession(serving, listening context.Context) *session {
	ss := &session{Server: s, serving: serving, listening: listening, reloading: make(chan struct{}, 1)}
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: s.service.Reload != nil}}
	if len(s.service.Prompts) > 0 {
		capabilities.Prompts = &mcp.PromptCapabilities{}
	}
	ss.sdk = mcp.NewServer(
		&mcp.Implementation{Name: cmp.Or(s.service.Name, "kalka"), Version: cmp.Or(s.options.Version, "devel")},
		&mcp.ServerOptions{Instructions: s.service.Instructions, Capabilities: capabilities},
	)
	ss.sdk.AddReceivingMiddleware(ss.aroundTools)
	ss.setTools(s.service.Tools)
	for _, p := range s.service.Prompts {
		ss.sdk.AddPrompt(&mcp.Prompt{Name: p.Name, Description: p.Description}, promptHandler(p))
	}
	return ss
}

// setTools registers even the tools that are not served, so that a call of one is told why.
func (ss *session) setTools(tools []Tool) {
	old := ss.tools
	ss.tools = make(map[string]Tool, len(tools))
	for _, t := range tools {
		if t.validate() != nil { // only after a reload
			continue
		}
		t.withheld = ss.refusal(t)
		ss.tools[t.Name] = t
		delete(old, t.Name)
		if ss.service.Reload != nil { // the SDK tells the client of the change
			ss.register(t)
		}
	}
	for name := range old {
		ss.sdk.RemoveTools(name)
	}
}

// register gives a tool to the SDK, which parses its schema twice. A table that
// cannot change leaves that until the tool is called, so as to start sooner.
func (ss *session) register(t Tool) {
	ss.sdk.AddTool(listing(t), func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return ss.call(ctx, t, req), nil
	})
}

// aroundTools keeps the table current, and what is not served out of the list.
func (ss *session) aroundTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method == "tools/list" || method == "tools/call" {
			ctx = context.WithValue(ctx, arrivalKey{}, time.Now())
			ss.awaitReload(ctx, ss.reloaderFor(req))
		}
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && ss.service.Reload == nil {
			if t, known := ss.tools[call.Params.Name]; known {
				ss.register(t)
			}
		}
		if method != "tools/list" {
			return next(ctx, method, req)
		}
		ss.mu.Lock()
		defer ss.mu.Unlock()
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
			list.Tools, list.NextCursor = []*mcp.Tool{}, ""
			for _, name := range slices.Sorted(maps.Keys(ss.tools)) {
				if t := ss.tools[name]; t.withheld == nil {
					list.Tools = append(list.Tools, listing(t))
				}
			}
		}
		return result, err
	}
}

// A reloader is [Service.Reload], or what takes its place.
type reloader func(context.Context) (tools []Tool, changed bool)

func (ss *session) reloaderFor(req mcp.Request) reloader {
	call, ok := req.(*mcp.CallToolRequest)
	if !ok || call.Params == nil || ss.service.ReloadFor == nil {
		return ss.service.Reload
	}
	return func(ctx context.Context) ([]Tool, bool) { return ss.service.ReloadFor(ctx, call.Params.Name) }
}

// awaitReload gives up on a reload that is slow, as when another process has locked
// the pack. The request then goes by the old table, and the client hears of the new one later.
func (ss *session) awaitReload(ctx context.Context, get reloader) {
	if ss.service.Reload == nil {
		return
	}
	ctx, done := context.WithTimeout(ctx, reloadTime)
	ss.reloads.Go(func() {
		defer done()
		ss.reload(ss.serving, get)
	})
	<-ctx.Done()
}

func (ss *session) reload(ctx context.Context, get reloader) {
	ss.reloading <- struct{}{}
	defer func() { <-ss.reloading }()
	defer func() { _ = recover() }() // the old table stays, rather than a write in flight dying with the process
	tools, changed := get(ctx)
	if !changed {
		return
	}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.setTools(tools)
}

// watch lets an idle client hear that the table has changed.
func (ss *session) watch(ctx context.Context) {
	tick := time.NewTicker(reloadEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			ss.reload(ctx, ss.service.Reload)
		}
	}
}

func promptHandler(p Prompt) mcp.PromptHandler {
	return func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{
			Description: p.Description,
			Messages:    []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: p.Text}}},
		}, nil
	}
}
