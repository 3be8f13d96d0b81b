package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// ShowsForms reports whether the client is reported to show the form that confirms a payment.
func (c Client) ShowsForms() bool { return c.Forms != None && c.Forms != Unknown }

// Target returns the file that [Add] changes for a client, or the program that it
// runs. It is "" if the person has to add the entry themselves.
func Target(name string) string {
	home, homeErr := os.UserHomeDir()
	config, configErr := os.UserConfigDir()
	if homeErr != nil || configErr != nil {
		return ""
	}
	switch name {
	case "claude-code":
		program, _ := exec.LookPath("claude") // "" if it is not installed
		return program
	case "claude-desktop":
		return filepath.Join(config, "Claude", "claude_desktop_config.json")
	case "cursor":
		return filepath.Join(home, ".cursor", "mcp.json")
	case "codex", "chatgpt-desktop":
		return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
	}
	return ""
}

// Add adds an entry to the settings of a client that has a [Target]. The rest of a
// file stays, and the file as it was is kept beside it, ending in .before-kalka.
func Add(ctx context.Context, name string, e Entry) error {
	target := Target(name)
	if name == "claude-code" {
		if output, err := exec.CommandContext(ctx, target, claudeCodeWords(e)[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, redact.Clean(string(output), 300))
		}
		return nil
	}
	if linked, err := filepath.EvalSymlinks(target); err == nil {
		target = linked
	}
	old, err := os.ReadFile(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	merge := withJSONEntry
	if filepath.Ext(Target(name)) == ".toml" {
		merge = withTOMLEntry
	}
	merged, err := merge(bytes.TrimPrefix(old, []byte("\ufeff")), e)
	if err != nil {
		return fmt.Errorf("%s was left as it is: %w", target, err)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	if len(old) > 0 {
		if err := os.WriteFile(target+".before-kalka", old, 0o600); err != nil {
			return err
		}
	}
	staged := target + ".kalka-new"
	if err := os.WriteFile(staged, merged, 0o600); err != nil {
		return err
	}
	return vault.WhileBusy(func() error { return os.Rename(staged, target) })
}

func withJSONEntry(old []byte, e Entry) ([]byte, error) {
	const key = "mcpServers"
	doc := jsontext.Value(cmp.Or(string(bytes.TrimSpace(old)), "{}"))
	servers := fixtures.Path{{Name: key}}.First(doc)
	if !doc.IsValid() || doc.Kind() != '{' || servers != nil && servers.Kind() != '{' {
		return nil, errors.New("it is not plain JSON with an object of servers")
	}
	entry := fixtures.Path{{Name: key}, {Name: e.Name}}.First(jsontext.Value(mcpServers(e)))
	doc = withMember(doc, key, withMember(servers, e.Name, entry))
	err := doc.Indent(jsontext.WithIndent("  "))
	return append(doc, '\n'), err
}

// withMember returns an object, which may be nil, with one member set and the others in their order.
func withMember(object jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	out := contracts.NewComposite('{')
	for other, member := range fixtures.Members(object) {
		if other != name {
			out.Add(other, member)
		}
	}
	out.Add(name, value)
	return out.Value()
}

// withTOMLEntry only appends, so it refuses a file in which the new table could clash.
func withTOMLEntry(old []byte, e Entry) ([]byte, error) {
	text, entry := string(old), codex(e)
	clash := regexp.MustCompile(`(?m)^\s*(\[\s*mcp_servers\s*\.\s*)?["']?` + regexp.QuoteMeta(e.Name) + `["']?\s*[\].=]|^\s*mcp_servers\s*[=.]`)
	switch {
	case strings.Contains(text, entry):
		return old, nil
	case clash.MatchString(text):
		return nil, errors.New("it has such an entry already, or lists its servers in another form")
	}
	return []byte(strings.TrimLeft(strings.TrimRight(text, "\r\n")+"\n\n", "\n") + entry + "\n"), nil
}
