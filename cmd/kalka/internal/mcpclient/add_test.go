package mcpclient

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

func TestAddingKeepsTheRest(t *testing.T) {
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "AppData", "CODEX_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	entry := Entry{Name: "shop", Command: "/bin/kalka", Args: []string{"serve", "shop"}}
	for _, tc := range []struct {
		client, before, kept string
		refused              bool
	}{
		{client: "cursor"},
		{client: "cursor", before: "\ufeff" + `{"n":12345678901234567890,"mcpServers":{"other":{"command":"x"},"shop":{}}}`, kept: "12345678901234567890"},
		{client: "claude-desktop", before: `{"mcpServers":{"other":{"command":"x"}}}`, kept: `"other"`},
		{client: "claude-desktop", before: "{ // mine\n}", refused: true},
		{client: "codex", before: "# mine\nmodel = \"a\"", kept: "# mine\nmodel = \"a\"\n\n[mcp_servers.shop]"},
		{client: "codex", before: "[mcp_servers.shop]\ncommand = \"old\"\n", refused: true},
	} {
		file := Target(tc.client)
		assert.NilError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		assert.NilError(t, os.WriteFile(file, []byte(tc.before), 0o600))
		for range 2 {
			assert.Equal(t, Add(t.Context(), tc.client, entry) != nil, tc.refused, tc.before)
		}
		after, err := os.ReadFile(file)
		assert.NilError(t, err)
		if tc.refused {
			assert.Equal(t, string(after), tc.before)
			continue
		}
		assert.Check(t, is.Contains(string(after), tc.kept))
		assert.Equal(t, strings.Count(string(after), "/bin/kalka"), 1)
	}
}
