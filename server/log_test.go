package server_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
)

type message struct {
	Text  string      `json:"text"`
	Chat  upstream.ID `json:"chat_id"`
	PIN   int         `json:"pin"`
	Code  int         `json:"number"`
	Kind  string      `json:"kind" enum:"chat,mail"`
	Loud  bool        `json:"loud"`
	Files []string    `json:"files"`
	page
}

const (
	messageArgs = `{"text":"привет, Анна","chat_id":40817810099910004312,"pin":123,"number":4821,"kind":"chat","loud":true,"files":["a","b"],"limit":5}`
	attempt     = "12345678-1234-4234-8234-123456789012"
)

func logging(t *testing.T, log *server.Log) *servertest.Client {
	t.Helper()
	send := server.NewTool(spec("send", contracts.Write), func(ctx context.Context, in message) (none, error) {
		server.Note(ctx, "sent", map[string]string{
			"attempt": attempt, "amount": "1500.00", "order": "A-123456789", "said": in.Text, "otp": "4821", "ticket": secret,
		})
		return none{}, nil
	})
	return servertest.Connect(t, service(send), servertest.Options{Server: server.Options{Log: log}})
}

func TestTheLogKeepsNoContent(t *testing.T) {
	log := server.OpenLog(filepath.Join(t.TempDir(), "new"), server.LogOptions{})
	_, total, err := log.Events(0)
	assert.Check(t, err == nil && total == 0)

	c := logging(t, log)
	c.OK("send", messageArgs)
	for range 2 {
		c.Fails("send", `{"anna":1,"kind":"anna"}`, "INVALID_ARGUMENT")
	}
	events, total, err := log.Events(0)
	assert.NilError(t, err)
	assert.Equal(t, total, 4)
	refused := map[string]string{"kind": "4 chars"}
	assert.DeepEqual(t, events, []server.EventRecord{
		{Tool: "send", Step: "sent", Details: map[string]string{
			"attempt": attempt, "amount": "1500.00", "order": "A-#", "said": "12 chars", "otp": "[redacted]", "ticket": "[redacted]",
		}},
		{Tool: "send", Code: "OK", Args: map[string]string{
			"text": "12 chars", "chat_id": "20 chars", "pin": "[redacted]", "number": "4 chars", "kind": "chat", "loud": "true", "files": "2 items", "limit": "5",
		}},
		{Tool: "send", Code: "INVALID_ARGUMENT", Args: refused},
		{Tool: "send", Code: "INVALID_ARGUMENT", Args: refused, Repeat: true},
	}, cmpopts.IgnoreFields(server.EventRecord{}, "Time", "Run", "Millis", "Bytes"))
	assert.Equal(t, events[1].Bytes, len("{}"))
}

func TestCallsCanBeMovedAndReadBack(t *testing.T) {
	moved := filepath.Join(t.TempDir(), "trace.jsonl")
	log := server.OpenLog(t.TempDir(), server.LogOptions{CallsFile: moved})
	log.Call(upstream.Event{Operation: "first"})
	log.Call(upstream.Event{Operation: "pay", Route: "POST bank.example/v1/{id}", Status: 502, Took: time.Second, Code: upstream.OutcomeUnknown, Fate: upstream.Unknown})
	calls, total, err := log.Calls(1)
	assert.NilError(t, err)
	assert.Equal(t, total, 2)
	assert.DeepEqual(t, calls, []server.CallRecord{
		{Operation: "pay", Route: "POST bank.example/v1/{id}", Status: 502, Millis: 1000, Code: upstream.OutcomeUnknown, Fate: upstream.Unknown},
	}, cmpopts.IgnoreFields(server.CallRecord{}, "Time", "Run"))
	_, err = os.Stat(moved)
	assert.NilError(t, err)
}

func TestAnAbsentOrBrokenLogFailsNoCall(t *testing.T) {
	dir := t.TempDir()
	off := server.OpenLog(dir, server.LogOptions{Off: true})
	off.Call(upstream.Event{})
	logging(t, off).OK("send", messageArgs)
	_, total, err := off.Calls(0)
	assert.Check(t, err == nil && total == 0)
	files, err := os.ReadDir(dir)
	assert.Check(t, err == nil && len(files) == 0)

	assert.NilError(t, os.Mkdir(filepath.Join(dir, "events.jsonl"), 0o700))
	broken := server.OpenLog(dir, server.LogOptions{})
	logging(t, broken).OK("send", messageArgs)
	_, _, err = broken.Events(0)
	assert.ErrorContains(t, err, "not a plain file")
}

func TestProcessesShareALog(t *testing.T) {
	const each = 25
	dir := t.TempDir()
	var callers sync.WaitGroup
	for range 2 {
		c := servertest.Start(t, child(t, dir), servertest.Options{})
		callers.Go(func() {
			for range each {
				_, err := c.Try(t.Context(), "pay", transferArgs)
				assert.Check(t, err)
			}
		})
	}
	callers.Wait()
	events, total, err := server.OpenLog(dir, server.LogOptions{}).Events(0)
	assert.NilError(t, err)
	assert.Equal(t, total, 2*each)
	runs := map[string]bool{}
	for _, e := range events {
		runs[e.Run] = true
	}
	assert.Check(t, is.Len(runs, 2))
}
