package servertest

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Tool is a tool as it is listed.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
	Annotations struct {
		ReadOnly    bool `json:"readOnlyHint"`
		Destructive bool `json:"destructiveHint"`
	} `json:"annotations"`
}

// Listing returns the array of tools as the server sent it, sorted by name. Its
// length is what the tools cost a model's context.
func (c *Client) Listing() jsontext.Value {
	c.t.Helper()
	tools := contracts.NewComposite('[')
	for cursor, more := "", true; more; more = cursor != "" {
		seen := &tap{}
		page, err := c.Session.ListTools(context.WithValue(c.t.Context(), tapKey{}, seen), &mcp.ListToolsParams{Cursor: cursor})
		assert.NilError(c.t, err)
		for _, tool := range fixtures.Members(lookup(seen.result, "tools")) {
			tools.Add("", tool)
		}
		cursor = page.NextCursor
	}
	return tools.Value()
}

// Tools returns the listed tools, sorted by name.
func (c *Client) Tools() []Tool {
	c.t.Helper()
	var tools []Tool
	assert.NilError(c.t, json.Unmarshal(c.Listing(), &tools))
	return tools
}

// Names returns the names of the listed tools, sorted.
func (c *Client) Names() []string {
	c.t.Helper()
	var names []string
	for _, tool := range c.Tools() {
		names = append(names, tool.Name)
	}
	return names
}

// Snapshot compares the listed tools with a file in testdata, which the flag
// -update writes.
func (c *Client) Snapshot(file string) {
	c.t.Helper()
	listing := c.Listing()
	assert.NilError(c.t, listing.Indent(jsontext.WithIndent("  "), jsontext.PreserveRawStrings(false)))
	golden.Assert(c.t, string(listing)+"\n", file)
}
