package servertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
)

// A Result is what a call brought back.
type Result struct {
	Text string
	JSON jsontext.Value // the structured content, byte for byte
	// Error is nil unless the call failed. Read its details with Get("error.details").
	Error    *server.Error
	Images   []*mcp.ImageContent
	Progress []Progress

	// Forms and State are the questions that a Manual client was left to answer.
	Forms []Form
	State string

	t testing.TB
}

// A Progress is one report from [server.Progress].
type Progress struct {
	Done    int    `json:"progress"`
	Total   int    `json:"total"`
	Message string `json:"message"`
}

// Call calls a tool with a JSON object, which is sent as it is written; "" is {}.
// The test ends if no result comes, but not if the result is an error.
func (c *Client) Call(tool, args string) *Result {
	c.t.Helper()
	r, err := c.Try(c.t.Context(), tool, args)
	assert.NilError(c.t, err)
	return r
}

// OK is Call for a call that must succeed, and not in part after drift.
func (c *Client) OK(tool, args string) *Result {
	c.t.Helper()
	r := c.Call(tool, args)
	assert.Assert(c.t, r.Code() == "" && r.State == "", "%s did not succeed: %s", tool, r.Text)
	return r
}

// Fails is Call for a call that must fail with a code.
func (c *Client) Fails(tool, args, code string) *Result {
	c.t.Helper()
	r := c.Call(tool, args)
	assert.Assert(c.t, r.Error != nil && r.Error.Code == code, "%s did not fail with %s: %s", tool, code, r.Text)
	return r
}

// Try is Call for other goroutines, calls that are cancelled and servers that are killed.
func (c *Client) Try(ctx context.Context, tool, args string) (*Result, error) {
	return c.send(ctx, args, &mcp.CallToolParams{Name: tool})
}

// Resume calls a tool with a state and a reply to each of its forms. It checks
// none of them, so a test can make them up.
func (c *Client) Resume(tool, args, state string, replies ...Reply) *Result {
	c.t.Helper()
	params := &mcp.CallToolParams{Name: tool, RequestState: state, InputResponses: mcp.InputResponseMap{}}
	for i, reply := range replies {
		params.InputResponses[fmt.Sprintf("q%02d", i+1)] = reply.result()
	}
	r, err := c.send(c.t.Context(), args, params)
	assert.NilError(c.t, err)
	return r
}

func (c *Client) send(ctx context.Context, args string, params *mcp.CallToolParams) (*Result, error) {
	seen := &tap{token: rand.Text()}
	params.Arguments = jsontext.Value(cmp.Or(args, "{}"))
	params.SetProgressToken(seen.token)
	result, err := c.Session.CallTool(context.WithValue(ctx, tapKey{}, seen), params)
	if err != nil {
		return nil, err
	}
	r := &Result{JSON: lookup(seen.result, "structuredContent"), Progress: seen.progress, State: result.RequestState, t: c.t}
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			r.Text += content.Text
		case *mcp.ImageContent:
			r.Images = append(r.Images, content)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(result.InputRequests)) {
		if params, ok := result.InputRequests[id].(*mcp.ElicitParams); ok {
			r.Forms = append(r.Forms, formOf(params))
		}
	}
	if result.IsError {
		r.Error = &server.Error{}
		err = json.Unmarshal(lookup(r.JSON, "error"), r.Error)
	}
	return r, err
}

// Code returns the code of an error, or of the finding in a result that drift has
// left partial. It is "" for a success.
func (r *Result) Code() string {
	if r.Error != nil {
		return r.Error.Code
	}
	return r.Get("finding.code")
}

// Commands returns the kalka commands that an error or a finding says to run.
func (r *Result) Commands() []string {
	lines := strings.Split(r.Text, "\n")
	for _, step := range fixtures.Members(lookup(r.JSON, "finding.next")) {
		lines = append(lines, fixtures.Text(step))
	}
	var commands []string
	for _, line := range lines {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "kalka ") {
			commands = append(commands, line)
		}
	}
	return commands
}

// Get returns the value at a path such as items.0.price or items[0].price: a
// string's content, "" for null or nothing, and any other value as JSON. A last
// step of "#" counts a list.
func (r *Result) Get(path string) string { return fixtures.Text(lookup(r.JSON, path)) }

// Decode reads the structured content into what target points to.
func (r *Result) Decode(target any) {
	r.t.Helper()
	assert.NilError(r.t, json.Unmarshal(r.JSON, target), "in %s", r.JSON)
}

func lookup(v jsontext.Value, path string) jsontext.Value {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		var found jsontext.Value
		count := 0
		for name, member := range fixtures.Members(v) {
			if name == step || v.Kind() == '[' && strconv.Itoa(count) == step {
				found = member
			}
			count++
		}
		if step == "#" && v != nil {
			found = jsontext.Value(strconv.Itoa(count))
		}
		v = found
	}
	return v
}
