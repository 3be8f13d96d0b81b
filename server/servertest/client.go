// Package servertest is an MCP client for the tests of a service. It speaks either
// era of the protocol, to a server in memory or to a real process, and keeps the
// exact bytes of arguments and results.
package servertest

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server"
)

// An Era is a version of the protocol.
type Era string

// The eras, which differ in how a person is asked.
const (
	Modern Era = "2026-07-28" // the client calls the tool again, with the answers
	Legacy Era = "2025-11-25" // the server asks while the call is open
)

// EachEra runs a test in both eras.
func EachEra(t *testing.T, test func(t *testing.T, era Era)) {
	for _, era := range []Era{Modern, Legacy} {
		t.Run(string(era), func(t *testing.T) { test(t, era) })
	}
}

// Options describes the client.
type Options struct {
	Era Era // Modern if empty
	// Person answers questions. Without one, the client says that it cannot show any.
	Person Person
	// Manual makes a Modern client return a question as a [Result], to be answered,
	// or misused, with [Client.Resume].
	Manual bool
	// Server is for [Connect].
	Server server.Options
}

// A Client is connected to one server until its test ends. It is safe for concurrent use.
type Client struct {
	// Session is there for what this package does not wrap, such as prompts.
	Session *mcp.ClientSession

	t      testing.TB
	wire   *wire
	stop   func()
	stderr lockedBuffer

	mu    sync.Mutex
	forms []Form
}

// Connect serves a service in memory, through the same code as over stdio.
func Connect(t testing.TB, s server.Service, o Options) *Client {
	t.Helper()
	srv, err := server.New(s, o.Server)
	assert.NilError(t, err)
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- srv.Serve(ctx, serverIn, serverOut)
		serverIn.CloseWithError(io.ErrClosedPipe)
		serverOut.CloseWithError(io.EOF)
	}()
	c := &Client{t: t}
	c.connect(clientIn, clientOut, o, func() {
		cancel()
		assert.Check(t, <-ended)
	})
	return c
}

// Start runs a server's command, and talks to it over its stdin and stdout. The
// test may kill cmd.Process. If the test fails, it shows the command's stderr.
func Start(t testing.TB, cmd *exec.Cmd, o Options) *Client {
	t.Helper()
	c := &Client{t: t}
	stdin, err := cmd.StdinPipe()
	assert.NilError(t, err)
	stdout, processOut := io.Pipe()
	if cmd.Stdout = processOut; cmd.Stderr == nil {
		cmd.Stderr = &c.stderr
	} else {
		cmd.Stderr = io.MultiWriter(cmd.Stderr, &c.stderr)
	}
	cmd.WaitDelay = 5 * time.Second // for a browser that has inherited its output
	assert.NilError(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // after Close, the test can read cmd.ProcessState
		processOut.CloseWithError(io.EOF)
		close(exited)
	}()
	c.connect(stdout, stdin, o, func() {
		select {
		case <-exited:
		case <-time.After(time.Minute):
			t.Error("the server did not exit when its input ended")
			assert.Check(t, cmd.Process.Kill())
			<-exited
		}
		if t.Failed() {
			t.Logf("the server's stderr:\n%s", c.Stderr())
		}
	})
	return c
}

func (c *Client) connect(in io.Reader, out io.WriteCloser, o Options, wait func()) {
	c.t.Helper()
	c.wire = newWire(in, out)
	c.stop = sync.OnceFunc(func() {
		out.Close()
		go c.wire.discard()
		wait()
		if c.Session != nil {
			_ = c.Session.Close() // the server has gone, perhaps killed
		}
		assert.Check(c.t, c.wire.fault())
	})
	c.t.Cleanup(c.stop)

	options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: o.Manual}}
	if o.Person != nil || o.Manual {
		options.Capabilities.Elicitation = &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}}
	}
	if o.Person != nil {
		options.ElicitationHandler = func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			form := formOf(req.Params)
			c.mu.Lock()
			c.forms = append(c.forms, form)
			c.mu.Unlock()
			return o.Person(form).result(), nil
		}
	}
	if o.Era == "" {
		o.Era = Modern
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "servertest", Version: "1"}, options)
	session, err := client.Connect(context.Background(), c.wire, &mcp.ClientSessionOptions{ProtocolVersion: string(o.Era)})
	assert.NilError(c.t, err)
	c.Session = session
	assert.Equal(c.t, session.InitializeResult().ProtocolVersion, string(o.Era))
}

// Close ends the server's input, and waits for it to finish. The test's end does so too.
func (c *Client) Close() { c.stop() }

// Forms returns the questions that the [Person] has been shown.
func (c *Client) Forms() []Form {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.forms)
}

// Stdout returns all that the server has sent so far.
func (c *Client) Stdout() string { return c.wire.transcript.String() }

// Stderr returns what a process has written there so far.
func (c *Client) Stderr() string { return c.stderr.String() }

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
