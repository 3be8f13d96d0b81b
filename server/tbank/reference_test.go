package tbank

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/accounts"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

func newPack(t *testing.T) *pack.Pack {
	t.Helper()
	p, err := pack.Open("tbank", pack.HomeAt(t.TempDir()).StandIn())
	assert.NilError(t, err)
	return p
}

const referenceHead = `# T-Bank tools

Generated from the tool table by ` + "`go test ./server/tbank -run TestReference -update`" + `. For setting up, see [the guide](tbank.md).

Each heading is a toolset, for ` + "`--toolsets`" + `. An argument in bold is required. ` + "`--read-only`" + ` serves the tools whose effect is read.
`

func TestReference(t *testing.T) {
	s, err := bank.Open(newPack(t), upstream.Options{}, nil)
	assert.NilError(t, err)
	page := referenceHead
	for _, d := range domains(s) {
		page += fmt.Sprintf("\n## %s\n\n%s.\n\n%s", d.Name, d.About, toolTable(d.Tools))
	}
	page += "\n## The minimal profile\n\n`kalka serve tbank --minimal` has these tools, and no others.\n\n" + toolTable(accounts.Minimal(s))
	path, err := filepath.Abs("../../docs/tbank-tools.md")
	assert.NilError(t, err)
	golden.Assert(t, page, path)
}

func toolTable(tools []server.Tool) string {
	text := "| Tool | Effect | Arguments | What it does |\n|---|---|---|---|\n"
	cell := strings.NewReplacer("|", `\|`, "\n", " ").Replace
	for _, tool := range tools {
		effect := string(tool.Effect)
		if tool.Local {
			effect += ", changes this machine"
		}
		text += fmt.Sprintf("| `%s` | %s | %s | %s |\n", tool.Name, effect, cell(arguments(tool)), cell(tool.Description))
	}
	return text
}

func arguments(tool server.Tool) string {
	var required, lines []string
	for _, name := range fixtures.Members(contracts.Argument(tool.InputSchema(), "required")) {
		required = append(required, fixtures.Text(name))
	}
	for name, schema := range fixtures.Members(contracts.Argument(tool.InputSchema(), "properties")) {
		line := "`" + name + "`"
		about := fixtures.Text(contracts.Argument(schema, "description"))
		if value := contracts.Argument(schema, "default"); value != nil {
			about = strings.TrimSuffix(strings.TrimSuffix(about, "Default: "+fixtures.Text(value)), ". ")
			line = "`" + name + "=" + string(value) + "`"
		}
		if slices.Contains(required, name) {
			line = "**" + line + "**"
		}
		var members []string
		for _, member := range fixtures.Members(contracts.Argument(schema, "enum")) {
			members = append(members, fixtures.Text(member))
		}
		if slices.ContainsFunc(members, func(m string) bool { return !strings.Contains(tool.Description, m) }) {
			line += " (" + strings.Join(members, ", ") + ")"
		}
		if about != "" {
			line += ": " + about
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "<br>")
}

func TestCoreToolsAsListed(t *testing.T) {
	service, err := New(newPack(t), upstream.Options{}, Options{})
	assert.NilError(t, err)
	core := strings.Fields("session accounts cards data documents messenger invest help")
	c := servertest.Connect(t, service, servertest.Options{Server: server.Options{Toolsets: core}})
	c.Snapshot("core_tools.json")
	assert.Equal(t, len(c.Names()), 36)
	t.Logf("listed in %d bytes", len(c.Listing()))
	assert.Check(t, len(c.Listing()) < 24_000)

	var changing []string
	for _, tool := range c.Tools() {
		mayOverwrite := strings.Contains(string(tool.InputSchema), `"overwrite"`)
		assert.Check(t, tool.Annotations.Destructive == mayOverwrite, tool.Name)
		if !tool.Annotations.ReadOnly {
			changing = append(changing, tool.Name)
		}
		if tool.Name == "confirm_password" || tool.Name == "confirm_pin" {
			assert.Check(t, strings.Contains(tool.Description, "model and its provider see") && strings.Contains(tool.Description, "kalka login tbank"))
		}
	}
	assert.Equal(t, strings.Join(changing, " "), "confirm_otp confirm_password confirm_pin login messenger_file messenger_send payment_receipt refresh_session")
}
