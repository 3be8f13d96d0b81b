// Package mcpclient knows how MCP clients are told of a server.
package mcpclient

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// An Entry is a server as a client starts it.
type Entry struct {
	Name, Command string
	Args          []string
	Env           map[string]string
	// Reads names the other variables that the server reads, for a client that passes on only those it is told to.
	Reads []string
	// Shell is for a client whose entry is a command.
	Shell Shell
}

// A Client is one MCP client.
type Client struct {
	// Where says what to do with the entry.
	Where string
	// Forms says whether it can show the form in which a person confirms a payment.
	// kalka itself goes by what the client declares when it connects.
	Forms  Forms
	render func(Entry) string
}

// Forms is what is known of a client's forms, in words.
type Forms string

// The clients that were not tested are as their makers or users report.
const (
	Tested        Forms = "yes"
	Reported      Forms = "yes, as reported for recent versions"
	NotUnattended Forms = "yes, but Full Access turns every form down"
	Unknown       Forms = "only if it supports MCP form elicitation"
	None          Forms = "no, as last reported: T-Bank payments are refused, and a Pyaterochka order rests on its token alone"
)

// NeedsPage reports whether a person is better off with the confirmation page.
func (f Forms) NeedsPage() bool { return f != Tested && f != Reported }

// All holds the clients, by the name that --client takes.
var All = map[string]Client{
	"claude-code":     {Where: "Run this command:", Forms: Tested, render: claudeCode},
	"claude-desktop":  {Where: "Add this to claude_desktop_config.json (Settings, Developer, Edit Config):", Forms: None, render: mcpServers},
	"codex":           {Where: "Add this to ~/.codex/config.toml:", Forms: NotUnattended, render: codex},
	"chatgpt-desktop": {Where: "Add this to ~/.codex/config.toml, which the desktop app shares with Codex:", Forms: NotUnattended, render: codex},
	"cursor":          {Where: "Add this to ~/.cursor/mcp.json, or to .cursor/mcp.json in a project:", Forms: Reported, render: mcpServers},
	"gemini-cli":      {Where: "Add this to ~/.gemini/settings.json:", Forms: None, render: mcpServers},
	"goose":           {Where: "Add this to " + gooseConfig() + ":", Forms: Reported, render: goose},
	"vscode":          {Where: "Add this to .vscode/mcp.json, or to the file that the command MCP: Open User Configuration opens:", Forms: Reported, render: vsCode},
	"cherry-studio":   {Where: "Import this as JSON in Settings, MCP:", Forms: None, render: mcpServers},
	"json":            {Where: "Add this to the client's JSON configuration:", Forms: Unknown, render: mcpServers},
}

func gooseConfig() string {
	if runtime.GOOS == "windows" {
		return `%APPDATA%\Block\goose\config\config.yaml`
	}
	return "~/.config/goose/config.yaml"
}

// Names returns the keys of All, sorted.
func Names() []string { return slices.Sorted(maps.Keys(All)) }

var unsafeInName = lazyregexp.New(`[^\w-]+`)

// Render returns the entry in the client's own form.
func (c Client) Render(e Entry) string {
	e.Name = cmp.Or(strings.Trim(unsafeInName.ReplaceAllString(e.Name, "_"), "_-"), "kalka")
	return c.render(e)
}

func claudeCode(e Entry) string { return e.Shell.line(claudeCodeWords(e)) }

func claudeCodeWords(e Entry) []string {
	words := []string{"claude", "mcp", "add", "--scope", "user", e.Name}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		words = append(words, "--env", name+"="+e.Env[name])
	}
	return append(append(words, "--", e.Command), e.Args...)
}

func mcpServers(e Entry) string { return e.inJSON("mcpServers", "") }

func vsCode(e Entry) string { return e.inJSON("servers", "stdio") }

// inJSON writes the entry under a key, with a type of transport unless that is "".
func (e Entry) inJSON(key, transport string) string {
	type server struct {
		Type    string            `json:"type,omitzero"`
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env,omitempty"`
	}
	entry := server{Type: transport, Command: e.Command, Args: e.Args, Env: e.Env}
	text, _ := json.Marshal(map[string]map[string]server{key: {e.Name: entry}}, // strings always encode
		json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return string(text)
}

// quote writes a JSON string, which TOML and YAML read alike.
func quote(text string) string { return string(contracts.Quote(text)) }

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// envLine writes the variables, if there are any, as an inline table of TOML or YAML.
func (e Entry) envLine(key, equals string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		pairs = append(pairs, name+equals+quote(e.Env[name]))
	}
	if pairs == nil {
		return ""
	}
	return key + "{ " + strings.Join(pairs, ", ") + " }"
}

// timeout, in seconds, leaves a person the ten minutes of a question, and a payment two more.
const timeout = "720"

func codex(e Entry) string {
	text := "[mcp_servers." + e.Name + "]\ncommand = " + quote(e.Command) + "\nargs = " + quoteAll(e.Args) + "\ntool_timeout_sec = " + timeout
	if len(e.Reads) > 0 {
		text += "\nenv_vars = " + quoteAll(e.Reads)
	}
	return text + e.envLine("\nenv = ", " = ")
}

func goose(e Entry) string {
	text := "extensions:\n  " + quote(e.Name) + ":\n    name: " + quote(e.Name) + "\n    type: stdio\n    enabled: true\n    cmd: " + quote(e.Command) +
		"\n    args: " + quoteAll(e.Args) + "\n    timeout: " + timeout
	return text + e.envLine("\n    envs: ", ": ")
}
