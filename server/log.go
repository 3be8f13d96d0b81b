package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server/internal/jsonl"
	"github.com/kalka-mcp/kalka/server/internal/schema"
)

const (
	maxLogBytes = 5_000_000
	maxLogged   = 32 // arguments or details in one record
)

// LogOptions moves a [Log]'s files, or switches it off.
type LogOptions struct {
	Off bool
	// EventsFile and CallsFile replace events.jsonl and calls.jsonl in the folder.
	EventsFile, CallsFile string
}

// A Log records what a server did, and none of what it was about: tool calls in
// events.jsonl, and requests to the service in calls.jsonl. The files are
// owner-only, and several processes may share them. At 5 MB one is renamed to
// end in ".1", in place of the one before.
//
// A nil *Log records nothing, and a record that cannot be written is dropped.
type Log struct {
	events, calls *jsonl.File
	run           string
	last          atomic.Value // the digest of the latest call; never stored
}

// OpenLog returns the log in a folder, such as a pack's StateDir, or nil if it is
// switched off. Nothing is made on disk until there is a record.
func OpenLog(dir string, o LogOptions) *Log {
	if o.Off {
		return nil
	}
	return &Log{
		events: jsonl.New(cmp.Or(o.EventsFile, filepath.Join(dir, "events.jsonl")), maxLogBytes),
		calls:  jsonl.New(cmp.Or(o.CallsFile, filepath.Join(dir, "calls.jsonl")), maxLogBytes),
		run:    strings.ToLower(rand.Text()[:8]),
	}
}

// An EventRecord is a line of events.jsonl: a tool call, or a [Note] if it has a Step.
type EventRecord struct {
	Time time.Time `json:"time"`
	Run  string    `json:"run"` // the same for one start of a server
	Tool string    `json:"tool,omitzero"`

	// Code is OK, ASKED if the call ended in a question, or the error's code.
	Code   string `json:"code,omitzero"`
	Millis int64  `json:"ms,omitzero"`
	Bytes  int    `json:"bytes,omitzero"`  // of the result
	Repeat bool   `json:"repeat,omitzero"` // the call before had the same tool and arguments
	// Args holds booleans, members of closed sets and bounded counts, and of any other argument only its size.
	Args map[string]string `json:"args,omitempty"`

	Step    string            `json:"step,omitzero"`
	Details map[string]string `json:"details,omitempty"`
}

// A CallRecord is a line of calls.jsonl: an [upstream.Event].
type CallRecord struct {
	Time      time.Time     `json:"time"`
	Run       string        `json:"run"`
	Operation string        `json:"operation"`
	Route     string        `json:"route"` // the template
	Status    int           `json:"status,omitzero"`
	Bytes     int           `json:"bytes,omitzero"`
	Millis    int64         `json:"ms"`
	Code      upstream.Code `json:"code,omitzero"` // "" for success
	Fate      upstream.Fate `json:"fate,omitzero"`
}

func logTime() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Call records a request to the service. It is for [upstream.Options.Observe].
func (l *Log) Call(e upstream.Event) {
	if l != nil {
		write(l.calls, CallRecord{logTime(), l.run, e.Operation, maskDigits(e.Route), e.Status, e.Bytes, e.Took.Milliseconds(), e.Code, e.Fate})
	}
}

func write(f *jsonl.File, record any) {
	_ = f.Append(plainJSON(record)) // a failing log never fails a call
}

// Events returns the last n events, or all if n is 0, oldest first, and how many
// there are. A line that cannot be read is skipped.
func (l *Log) Events(n int) (records []EventRecord, total int, err error) {
	if l == nil {
		return nil, 0, nil
	}
	return jsonl.Last[EventRecord](l.events, n)
}

// Calls is [Log.Events] for the requests to the service.
func (l *Log) Calls(n int) (records []CallRecord, total int, err error) {
	if l == nil {
		return nil, 0, nil
	}
	return jsonl.Last[CallRecord](l.calls, n)
}

// Note records a step of the running tool, such as a stage of a payment, in its
// server's log. A detail that is one plain word or number is kept, less any long
// run of digits. Other text is recorded by its length, and the value of a secret
// or personal name not at all.
func Note(ctx context.Context, step string, details map[string]string) {
	r := runOf(ctx)
	if r == nil || r.server.options.Log == nil {
		return
	}
	l := r.server.options.Log
	record := EventRecord{Time: logTime(), Run: l.run, Tool: r.tool.Name, Step: loggedWord(step), Details: map[string]string{}}
	for name, value := range details {
		if value = loggedWord(value); isPrivate(name) {
			value = hidden
		}
		if len(record.Details) < maxLogged {
			record.Details[schema.Name(name)] = value
		}
	}
	write(l.events, record)
}

// step records what has befallen a call that has not ended.
func (l *Log) step(t Tool, step string) {
	if l != nil {
		write(l.events, EventRecord{Time: logTime(), Run: l.run, Tool: t.Name, Step: step})
	}
}

func logToolCall(l *Log, t Tool, req *mcp.CallToolRequest, end outcome, took time.Duration) {
	if l == nil {
		return
	}
	args := jsontext.Value(req.Params.Arguments)
	call := digest(t.Name, args)
	before := l.last.Swap(call)
	record := EventRecord{
		Time: logTime(), Run: l.run, Tool: t.Name, Code: maskDigits(line(end.code, maxText)), Millis: took.Milliseconds(), Bytes: end.bytes,
		Repeat: before == call && req.Params.RequestState == "", Args: map[string]string{},
	}
	declared := fixtures.Path{{Name: "properties"}}.First(t.schema)
	for name, value := range fixtures.Members(args) {
		// A name that the caller made up may be anything.
		if (fixtures.Path{{Name: name}}).First(declared) != nil && len(record.Args) < maxLogged {
			record.Args[name] = t.loggedArgument(name, value)
		}
	}
	write(l.events, record)
}

func (t Tool) loggedArgument(name string, v jsontext.Value) string {
	declared := &schema.Schema{}
	if t.input != nil {
		declared = t.input.Field(name)
	}
	text := fixtures.Text(v)
	switch kind := v.Kind(); {
	case kind == 't', kind == 'f', kind == 'n':
		return string(v)
	case slices.Contains(declared.Enum, text):
		return text
	case isPrivate(name):
		return hidden
	case kind == '[', kind == '{':
		count := 0
		for range fixtures.Members(v) {
			count++
		}
		return fmt.Sprintf("%d items", count)
	case kind == '0' && declared.Kind == schema.Integer && len(text) <= 3: // longer, it could be a code
		return text
	}
	return loggedLength(text)
}

var (
	plainWord = lazyregexp.New(`^[A-Za-z0-9_.:-]{0,64}$`)
	longRun   = lazyregexp.New(`\d{7,}`)
)

func isPrivate(name string) bool { return redact.IsSecretName(name) || redact.IsPersonalName(name) }

func maskDigits(text string) string { return longRun.ReplaceAllString(text, "#") }

func loggedLength(text string) string { return fmt.Sprintf("%d chars", utf8.RuneCountInString(text)) }

func loggedWord(text string) string {
	switch {
	case !plainWord.MatchString(text):
		return loggedLength(text)
	case fixtures.FormatOf(text) == fixtures.UUID:
		return redact.Text(text)
	}
	return maskDigits(redact.Text(text))
}
