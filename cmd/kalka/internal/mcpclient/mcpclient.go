// Package mcpclient knows how MCP clients are told of a server.
package mcpclient

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// An Entry is a server as a client starts it.
type Entry struct {
	Name, Command string
	Args          []string
	Env           map[string]string
}

// A Client is one MCP client.
type Client struct {
	// Where says what to do with the entry.
	Where string
	// Confirms says whether it can show the form in which a person confirms a
	// payment. It is what the client's makers or users report: kalka goes by what
	// the client itself declares when it connects.
	Confirms string
	render   func(Entry) string
}

const (
	yes = "yes, as reported for recent versions"
	no  = "no, as last reported: T-Bank payments are refused, and a Pyaterochka order rests on its token alone"
)

// All holds the clients, by the name that --client takes.
var All = map[string]Client{
	"claude-code":     {"Run this command:", yes, claudeCode},
	"claude-desktop":  {"Add this to claude_desktop_config.json (Settings, Developer, Edit Config):", no, mcpServers},
	"codex":           {"Add this to ~/.codex/config.toml:", yes, codex},
	"chatgpt-desktop": {"Add this to ~/.codex/config.toml, which the desktop app shares with Codex:", yes, codex},
	"cursor":          {"Add this to ~/.cursor/mcp.json, or to .cursor/mcp.json in a project:", yes, mcpServers},
	"goose":           {"Add this to ~/.config/goose/config.yaml:", yes, goose},
	"cherry-studio":   {"Import this as JSON in Settings, MCP:", no, mcpServers},
	"json":            {"Add this to the client's JSON configuration:", "only if it supports MCP form elicitation", mcpServers},
}

// Names returns the keys of All, sorted.
func Names() []string { return slices.Sorted(maps.Keys(All)) }

var unsafeInName = lazyregexp.New(`[^\w-]+`)

// Render returns the entry in the client's own form.
func (c Client) Render(e Entry) string {
	e.Name = cmp.Or(strings.Trim(unsafeInName.ReplaceAllString(e.Name, "_"), "_-"), "kalka")
	return c.render(e)
}

func claudeCode(e Entry) string { return pack.ShellLine(claudeCodeWords(e)...) }

func claudeCodeWords(e Entry) []string {
	words := []string{"claude", "mcp", "add", "--scope", "user", e.Name}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		words = append(words, "--env", name+"="+e.Env[name])
	}
	return append(append(words, "--", e.Command), e.Args...)
}

func mcpServers(e Entry) string {
	type server struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env,omitempty"`
	}
	text, _ := json.Marshal(map[string]map[string]server{"mcpServers": {e.Name: {e.Command, e.Args, e.Env}}}, // strings always encode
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

// The timeouts leave a person time to read a payment's form.

func codex(e Entry) string {
	text := "[mcp_servers." + e.Name + "]\ncommand = " + quote(e.Command) + "\nargs = " + quoteAll(e.Args) + "\ntool_timeout_sec = 300"
	return text + e.envLine("\nenv = ", " = ")
}

func goose(e Entry) string {
	text := "extensions:\n  " + quote(e.Name) + ":\n    name: " + quote(e.Name) + "\n    type: stdio\n    enabled: true\n    cmd: " + quote(e.Command) +
		"\n    args: " + quoteAll(e.Args) + "\n    timeout: 300"
	return text + e.envLine("\n    envs: ", ": ")
}
