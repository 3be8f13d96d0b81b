// Package scripted is a model for tests of real MCP hosts. It speaks the Anthropic
// Messages and OpenAI Responses APIs, and makes the tool calls that a test gives it.
package scripted

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Model is an [http.Handler]. It keeps the host waiting until it has a call to make.
type Model struct {
	// Server is the name under which the host knows the MCP server.
	Server string

	mu      sync.Mutex
	calls   []call
	results []string
	heard   strings.Builder
	ready   bool
	schemas map[string]jsontext.Value
}

type call struct{ tool, args string }

// Call adds a call to the script, and returns its number.
func (m *Model) Call(tool, args string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, call{tool: tool, args: args})
	return len(m.calls) - 1
}

// Result returns what the host has reported of a call, as JSON, if it has yet.
func (m *Model) Result(n int) (result string, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n >= len(m.results) {
		return "", false
	}
	return m.results[n], true
}

// Ready reports whether the host has asked the model for a call.
func (m *Model) Ready() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ready
}

// Heard returns the conversations of all the requests so far.
func (m *Model) Heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard.String()
}

// Schemas returns the schema of each of the server's tools, as the host has last shown it.
func (m *Model) Schemas() map[string]jsontext.Value {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.schemas
}

func (m *Model) noteSchemas(tools []tool) {
	namespace, schemas := "mcp__"+m.Server, map[string]jsontext.Value{}
	for _, t := range tools {
		if name, ok := strings.CutPrefix(t.Name, namespace+"__"); ok {
			schemas[name] = t.InputSchema
		}
		if t.Name == namespace {
			for _, inner := range t.Tools {
				schemas[inner.Name] = inner.Parameters
			}
		}
	}
	if len(schemas) > 0 {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.schemas = schemas
	}
}

type request struct {
	Model    string `json:"model"`
	Tools    []tool `json:"tools"`
	Messages []struct {
		Content jsontext.Value `json:"content"`
	} `json:"messages"`
	Input []jsontext.Value `json:"input"`
}

type tool struct {
	Name        string         `json:"name"`
	InputSchema jsontext.Value `json:"input_schema"` // in the Messages API
	// In the Responses API, a server is a namespace of tools with parameters.
	Tools      []tool         `json:"tools"`
	Parameters jsontext.Value `json:"parameters"`
}

type item struct {
	Type    string         `json:"type"`
	Content jsontext.Value `json:"content"`
	Output  jsontext.Value `json:"output"`
}

// ServeHTTP answers one request of either API.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body request
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		http.NotFound(w, r)
		return
	}
	m.noteSchemas(body.Tools)
	switch {
	case strings.HasSuffix(r.URL.Path, "/count_tokens"):
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"input_tokens":1}`)
	case strings.HasSuffix(r.URL.Path, "/messages"):
		m.message(w, r, body)
	case strings.HasSuffix(r.URL.Path, "/responses"):
		m.response(w, r, body)
	default:
		http.NotFound(w, r)
	}
}

// next notes a conversation, and waits for the call that follows its results. ok is false if the host leaves first.
func (m *Model) next(r *http.Request, conversation []jsontext.Value, results []string) (c call, ok bool) {
	m.mu.Lock()
	m.ready, m.results = true, results
	for _, said := range conversation {
		m.heard.Write(said)
	}
	m.mu.Unlock()
	for r.Context().Err() == nil {
		m.mu.Lock()
		calls := m.calls
		m.mu.Unlock()
		if len(results) < len(calls) {
			return calls[len(results)], true
		}
		time.Sleep(20 * time.Millisecond)
	}
	return call{}, false
}

// event writes one server-sent event. members is a format for the rest of its object, whose values are quoted.
func event(w http.ResponseWriter, name, members string, values ...string) {
	var quoted []any
	for _, value := range values {
		text, _ := jsontext.AppendQuote(nil, value) // a test's strings are valid UTF-8
		quoted = append(quoted, text)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fmt.Sprintf(members, quoted...))
}

func (m *Model) message(w http.ResponseWriter, r *http.Request, body request) {
	var conversation []jsontext.Value
	var results []string
	for _, message := range body.Messages {
		conversation = append(conversation, message.Content)
		var blocks []item
		_ = json.Unmarshal(message.Content, &blocks) // plain text has no blocks
		for _, block := range blocks {
			if block.Type == "tool_result" {
				results = append(results, string(block.Content))
			}
		}
	}
	prefix := "mcp__" + m.Server + "__"
	var c call
	calling := slices.ContainsFunc(body.Tools, func(t tool) bool { return strings.HasPrefix(t.Name, prefix) })
	if calling || len(body.Tools) > 0 && strings.Contains(fmt.Sprint(conversation), prefix) { // a host may name its tools only in the text
		c, calling = m.next(r, conversation, results)
	}

	id, stop := fmt.Sprint("call_", len(results)), "end_turn"
	event(w, "message_start", `,"message":{"id":%s,"type":"message","role":"assistant","model":%s,"content":[],"usage":{"input_tokens":1,"output_tokens":1}}`,
		fmt.Sprint("m", time.Now().UnixNano()), body.Model)
	if calling {
		stop = "tool_use"
		event(w, "content_block_start", `,"index":0,"content_block":{"type":"tool_use","id":%s,"name":%s,"input":{}}`, id, prefix+c.tool)
		event(w, "content_block_delta", `,"index":0,"delta":{"type":"input_json_delta","partial_json":%s}`, c.args)
	} else {
		event(w, "content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
		event(w, "content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"done"}`)
	}
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":%s},"usage":{"output_tokens":1}`, stop)
	event(w, "message_stop", "")
}

func (m *Model) response(w http.ResponseWriter, r *http.Request, body request) {
	var results []string
	for _, said := range body.Input {
		var input item
		if json.Unmarshal(said, &input) == nil && strings.HasSuffix(input.Type, "_output") {
			results = append(results, string(input.Output))
		}
	}
	c, ok := m.next(r, body.Input, results)
	if !ok {
		return
	}
	id := fmt.Sprint("call_", len(results))
	event(w, "response.created", `,"response":{"id":%s}`, id)
	event(w, "response.output_item.done", `,"item":{"type":"function_call","call_id":%s,"name":%s,"namespace":%s,"arguments":%s}`, id, c.tool, "mcp__"+m.Server, c.args)
	event(w, "response.completed", `,"response":{"id":%s,"usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`, id)
}
