// Package stdio is MCP's line transport, as a server should have it. The SDK's
// own ends the session at the first line that is not JSON, and drops the answers
// of calls in flight when the input ends.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// MaxLine is the most bytes in one message.
const MaxLine = 4 << 20

// A Conn is an [mcp.Transport], and the one connection that it makes.
type Conn struct {
	messages  chan jsonrpc.Message
	listening context.Context
	end       context.CancelCauseFunc
	drain     time.Duration
	answered  chan struct{}
	closed    chan struct{}
	closeOnce sync.Once

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	pending map[jsonrpc.ID]*batch // the calls not yet answered; nil for one that came alone
}

// A batch gathers the answers to calls that came in one array.
type batch struct {
	left    int
	answers *contracts.Composite
}

// New starts to read in. Once it ends, or ctx is done, the connection stays open
// until each call has been answered, but no longer than drain.
func New(ctx context.Context, in io.Reader, out io.Writer, drain time.Duration) *Conn {
	c := &Conn{
		messages: make(chan jsonrpc.Message), answered: make(chan struct{}, 1), closed: make(chan struct{}),
		drain: drain, out: out, pending: map[jsonrpc.ID]*batch{},
	}
	c.listening, c.end = context.WithCancelCause(ctx)
	go func() { c.end(c.readAll(bufio.NewReader(in))) }()
	return c
}

// Listening returns a context that is done once no more messages will come.
func (c *Conn) Listening() context.Context { return c.listening }

// Connect implements [mcp.Transport].
func (c *Conn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

// SessionID implements [mcp.Connection].
func (c *Conn) SessionID() string { return "" }

// Close implements [mcp.Connection]. It closes neither stream.
func (c *Conn) Close() error {
	c.end(nil)
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func (c *Conn) readAll(in *bufio.Reader) error {
	for {
		line, tooLong, err := readLine(in)
		if c.listening.Err() != nil {
			break
		}
		if tooLong {
			c.refuse(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a message may have at most %d bytes", MaxLine))
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			c.take(line)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return readError{fmt.Errorf("reading from the client: %w", err)}
		}
	}
	return io.EOF
}

func readLine(in *bufio.Reader) (line []byte, tooLong bool, err error) {
	for {
		part, err := in.ReadSlice('\n')
		if tooLong = tooLong || len(line)+len(part) > MaxLine; !tooLong {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

// take passes on the messages of one line.
func (c *Conn) take(line jsontext.Value) {
	// What is wrong inside a tool's arguments is for the tool to say.
	if !line.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		c.refuse(nil, jsonrpc.CodeParseError, "the line is not JSON: send one message on each line")
		return
	}
	var group *batch
	values := []jsontext.Value{line}
	if line.Kind() == '[' {
		group, values = &batch{answers: contracts.NewComposite('[')}, nil
		for _, v := range fixtures.Members(line) {
			values = append(values, v)
		}
	}
	var messages []jsonrpc.Message
	for _, v := range values {
		switch message, err := jsonrpc.DecodeMessage(v); {
		case err != nil:
			c.refuse(fixtures.Path{{Name: "id"}}.First(v), jsonrpc.CodeInvalidRequest, "not a JSON-RPC 2.0 message, or nested too deeply")
		case !c.expect(message, group):
			c.refuse(nil, jsonrpc.CodeInvalidRequest, "a call with that id is still running")
		default:
			messages = append(messages, message)
		}
	}
	if len(values) == 0 {
		c.refuse(nil, jsonrpc.CodeInvalidRequest, "the batch is empty")
	}
	for _, message := range messages {
		select {
		case c.messages <- message:
		case <-c.closed:
		}
	}
}

// expect notes that a call is owed an answer. It reports false if one with its id already is.
func (c *Conn) expect(message jsonrpc.Message, group *batch) bool {
	call, ok := message.(*jsonrpc.Request)
	if !ok || !call.IsCall() || call.Method == "subscriptions/listen" { // which lasts as long as the session
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, running := c.pending[call.ID]; running {
		return false
	}
	if c.pending[call.ID] = group; group != nil {
		group.left++
	}
	return true
}

// refuse answers what could not be passed on. It quotes none of it but the id.
func (c *Conn) refuse(id jsontext.Value, code int, message string) {
	if id.Kind() != '"' && id.Kind() != '0' || !id.IsValid() {
		id = jsontext.Value("null")
	}
	// A broken output is reported by the next answer that matters.
	_ = c.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, contracts.Quote(message)))
}

// Read implements [mcp.Connection].
func (c *Conn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.messages:
		return message, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.listening.Done():
	}
	deadline := time.NewTimer(c.drain)
	defer deadline.Stop()
	for waiting := true; waiting && c.owes(); {
		select {
		case message := <-c.messages: // read just before the end
			return message, nil
		case <-c.answered:
		case <-deadline.C:
			waiting = false
		case <-c.closed:
			waiting = false
		}
	}
	if failure, ok := errors.AsType[readError](context.Cause(c.listening)); ok {
		return nil, failure
	}
	return nil, io.EOF
}

func (c *Conn) owes() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.pending) > 0
}

// Write implements [mcp.Connection].
func (c *Conn) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := encode(message)
	if err != nil {
		return err
	}
	if answer, ok := message.(*jsonrpc.Response); ok {
		if line = c.settle(answer.ID, line); line == nil {
			return nil
		}
	}
	err = c.writeLine(line)
	if request, ok := message.(*jsonrpc.Request); ok && !request.IsCall() {
		return nil // the SDK would cancel every call, and so stop a write between its steps
	}
	return err
}

// encode is [jsonrpc.EncodeMessage], which would check and copy again, byte by byte,
// a result that the SDK has just encoded.
func encode(message jsonrpc.Message) ([]byte, error) {
	answer, ok := message.(*jsonrpc.Response)
	if !ok || answer.Error != nil || len(answer.Result) == 0 {
		return jsonrpc.EncodeMessage(message)
	}
	id, numbered := answer.ID.Raw().(int64)
	if !numbered || bytes.IndexByte(answer.Result, '\n') >= 0 {
		return jsonrpc.EncodeMessage(message)
	}
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":`, id)
	line = slices.Grow(line, len(answer.Result)+len("}\n"))
	return append(append(line, answer.Result...), '}'), nil
}

// settle notes an answer, and returns the line to write: nil while its batch is unfinished.
func (c *Conn) settle(id jsonrpc.ID, line []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	group := c.pending[id]
	delete(c.pending, id)
	select {
	case c.answered <- struct{}{}:
	default:
	}
	if group == nil {
		return line
	}
	group.answers.Add("", line)
	if group.left--; group.left > 0 {
		return nil
	}
	return group.answers.Value()
}

func (c *Conn) writeLine(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}
