package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
)

const childLog = "SERVER_TEST_CHILD_LOG"

// TestMain makes the test binary a server when it is given a folder to log in.
func TestMain(m *testing.M) {
	dir := os.Getenv(childLog)
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := server.New(new(till).service(details, consent), server.Options{Log: server.OpenLog(dir, server.LogOptions{})})
	if err == nil {
		err = s.Serve(context.Background(), os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func child(t *testing.T, logDir string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	assert.NilError(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), childLog+"="+logDir, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	return cmd
}

func TestARealProcess(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		cmd := child(t, t.TempDir())
		c := servertest.Start(t, cmd, servertest.Options{Era: era, Person: servertest.Accept})
		assert.Equal(t, actionOf(c.OK("pay", transferArgs)), server.Accepted)
		c.Close()
		assert.Equal(t, cmd.ProcessState.ExitCode(), 0)
		assert.Equal(t, c.Stderr(), "")
	})
}

func TestAKilledProcessFailsItsCall(t *testing.T) {
	cmd := child(t, t.TempDir())
	kill := sync.OnceValue(func() error { return cmd.Process.Kill() })
	c := servertest.Start(t, cmd, servertest.Options{Person: func(f servertest.Form) servertest.Reply {
		assert.Check(t, kill())
		return servertest.Accept(f)
	}})
	_, err := c.Try(t.Context(), "pay", transferArgs)
	assert.Check(t, err != nil)
}

const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{"elicitation":{}},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func callLine(id int, tool, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, args)
}

// piped serves input that has already ended, as in printf ... | kalka serve.
func piped(ctx context.Context, t *testing.T, s server.Service, lines ...string) []string {
	t.Helper()
	srv, err := server.New(s, server.Options{})
	assert.NilError(t, err)
	var out bytes.Buffer
	assert.NilError(t, srv.Serve(ctx, strings.NewReader(hello+strings.Join(lines, "\n")), &out))
	return slices.DeleteFunc(strings.Split(strings.TrimSpace(out.String()), "\n"), func(l string) bool { return strings.Contains(l, `"id":0,`) })
}

func sleeper(name string, d time.Duration) server.Tool {
	return server.NewTool(spec(name, contracts.Read), func(ctx context.Context, _ none) (string, error) {
		select {
		case <-time.After(d):
			return "slept", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
}

func TestCallsInFlightAreAnsweredAfterTheInputEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b till
		s := b.service(consent)
		s.Tools = append(s.Tools, sleeper("slow", time.Minute), sleeper("stuck", time.Hour))
		closed := 0
		s.Close = func() error { closed++; return nil }

		started := time.Now() // on the test's own clock
		assert.Check(t, is.Contains(piped(t.Context(), t, s, callLine(1, "slow", "{}"))[0], `"structuredContent":{"result":"slept"}`))
		assert.Check(t, is.Contains(strings.Join(piped(t.Context(), t, s, callLine(1, "pay", transferArgs)), ""), `"Action":0`))
		piped(t.Context(), t, s, callLine(1, "stuck", "{}"), `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		assert.Equal(t, time.Since(started), time.Minute)

		piped(t.Context(), t, s, callLine(1, "stuck", "{}"))
		assert.Equal(t, time.Since(started), 3*time.Minute)

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		assert.Check(t, is.Contains(piped(ctx, t, s, callLine(1, "stuck", "{}"))[0], "CANCELLED"))
		assert.Equal(t, closed, 5)
	})
}

func TestABadLineDoesNotEndTheSession(t *testing.T) {
	s := service(echo[page](spec("echo", contracts.Read)))
	for line, want := range map[string]string{
		"planted words":                     `"id":null,"error":{"code":-32700`,
		`{"planted":`:                       `"id":null,"error":{"code":-32700`,
		`{"id":"a","method":"planted"}`:     `"id":"a","error":{"code":-32600`,
		`[]`:                                `"id":null,"error":{"code":-32600`,
		strings.Repeat("planted ", 600_000): "at most 4194304 bytes",
		callLine(7, "echo", strings.Repeat("[", 2000)+strings.Repeat("]", 2000)): `"id":7,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":7,"method":"tools/call"}`:                         `"id":7,"error"`,
		`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":null}`:           `"id":7,"error"`,
	} {
		answers := piped(t.Context(), t, s, line, "\r", callLine(1, "echo", "{}"))
		all := strings.Join(answers, "\n")
		assert.Check(t, is.Len(answers, 2))
		assert.Check(t, is.Contains(all, want))
		assert.Check(t, is.Contains(all, `"structuredContent":{"limit":20}`))
		assert.Check(t, !strings.Contains(all, "planted"))
	}
}

func TestABatchGetsOneAnswer(t *testing.T) {
	answers := piped(t.Context(), t, service(echo[page](spec("echo", contracts.Read))),
		"["+callLine(1, "echo", `{"limit":1}`)+","+callLine(2, "echo", `{"limit":2}`)+","+callLine(2, "echo", `{"limit":3}`)+"]")
	assert.Assert(t, is.Len(answers, 2))
	assert.Check(t, is.Contains(answers[0], "still running"))
	assert.Check(t, answers[1][0] == '[' && strings.Contains(answers[1], `{"limit":1}`) && strings.Contains(answers[1], `{"limit":2}`))
}

func TestBrokenStreamsAreErrors(t *testing.T) {
	srv, err := server.New(service(), server.Options{})
	assert.NilError(t, err)
	broken := errors.New("broken")
	assert.ErrorIs(t, srv.Serve(t.Context(), iotest.ErrReader(broken), io.Discard), broken)

	gone, out := io.Pipe()
	gone.CloseWithError(broken)
	in, client := io.Pipe()
	defer client.CloseWithError(io.EOF)
	assert.ErrorIs(t, srv.Serve(t.Context(), io.MultiReader(strings.NewReader(hello), in), out), broken)
}

func TestAnIdleClientHearsOfNewTools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changed atomic.Bool
		s := service(echo[none](spec("old", contracts.Read)))
		s.Reload = func(context.Context) ([]server.Tool, bool) {
			return []server.Tool{echo[none](spec("new", contracts.Read)), echo[none](spec("write", contracts.Write))}, changed.Swap(false)
		}
		c := servertest.Connect(t, s, servertest.Options{Era: servertest.Legacy, Server: server.Options{ReadOnly: true}})
		assert.DeepEqual(t, c.Names(), []string{"old"})
		changed.Store(true)
		time.Sleep(time.Minute)
		assert.Equal(t, strings.Count(c.Stdout(), "notifications/tools/list_changed"), 1)
		assert.DeepEqual(t, c.Names(), []string{"new"})
	})
}

func TestPromptsAndInstructions(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		s := server.Service{Instructions: "Search first.", Prompts: []server.Prompt{{Name: "shop", Text: "Buy milk."}}}
		c := servertest.Connect(t, s, servertest.Options{Era: era})
		assert.Equal(t, c.Session.InitializeResult().Instructions, "Search first.")
		prompt, err := c.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "shop"})
		assert.NilError(t, err)
		assert.DeepEqual(t, prompt.Messages[0].Content, &mcp.TextContent{Text: "Buy milk."})
	})
}
