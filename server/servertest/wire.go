package servertest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A wire is the client's end of stdio. It keeps results as they were sent, since
// the SDK would pass their numbers through float64.
type wire struct {
	out        io.WriteCloser
	transcript lockedBuffer

	reading sync.Mutex
	in      *bufio.Reader

	mu      sync.Mutex
	waiting map[jsonrpc.ID]*tap
	stray   error
}

// A tap collects what comes back for the requests made with its context.
type tap struct {
	token    string
	result   jsontext.Value
	progress []Progress
}

type tapKey struct{}

func newWire(in io.Reader, out io.WriteCloser) *wire {
	return &wire{in: bufio.NewReader(in), out: out, waiting: map[jsonrpc.ID]*tap{}}
}

func (w *wire) Connect(context.Context) (mcp.Connection, error) { return w, nil }
func (w *wire) SessionID() string                               { return "" }
func (w *wire) Close() error                                    { return w.out.Close() }

func (w *wire) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if call, ok := message.(*jsonrpc.Request); ok && call.IsCall() {
		if t, ok := ctx.Value(tapKey{}).(*tap); ok {
			w.mu.Lock()
			w.waiting[call.ID] = t
			w.mu.Unlock()
		}
	}
	_, err = w.out.Write(append(line, '\n'))
	return err
}

func (w *wire) Read(context.Context) (jsonrpc.Message, error) {
	w.reading.Lock()
	defer w.reading.Unlock()
	line, err := w.in.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	_, _ = w.transcript.Write(line) // a buffer takes all
	message, err := jsonrpc.DecodeMessage(line)

	w.mu.Lock()
	defer w.mu.Unlock()
	switch m := message.(type) {
	case nil:
		w.stray = fmt.Errorf("the server's stdout holds more than the protocol: %.200q", line)
	case *jsonrpc.Response:
		if t := w.waiting[m.ID]; t != nil {
			t.result = jsontext.Value(m.Result)
			delete(w.waiting, m.ID)
		}
	case *jsonrpc.Request:
		var report struct {
			Token string `json:"progressToken"`
			Progress
		}
		if m.Method == "notifications/progress" && json.Unmarshal(m.Params, &report) == nil {
			for _, t := range w.waiting {
				if t.token == report.Token {
					t.progress = append(t.progress, report.Progress)
				}
			}
		}
	}
	return message, err
}

// discard reads to the end, so that a server which is finishing never waits to write.
func (w *wire) discard() {
	for {
		if _, err := w.Read(context.Background()); err == io.EOF { //nolint:errorlint // the pipe's own end
			return
		}
	}
}

func (w *wire) fault() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stray
}
