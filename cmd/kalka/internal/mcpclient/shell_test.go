package mcpclient

import (
	"testing"

	"gotest.tools/v3/assert"
)

func TestTheCommandSuitsTheUsersShell(t *testing.T) {
	t.Parallel()
	const start = "claude mcp add --scope user shop "
	for name, c := range map[string]struct {
		env  map[string]string
		want string
	}{
		"PowerShell": {want: `'--' C:\bin\kalka.exe serve 'C:\Ann''s shop' 'a,b'`},
		"cmd":        {env: map[string]string{"PROMPT": "$P$G"}, want: `-- C:\bin\kalka.exe serve "C:\Ann's shop" "a,b"`},
		"Git Bash":   {env: map[string]string{"MSYSTEM": "MINGW64"}, want: `-- 'C:\bin\kalka.exe' serve 'C:\Ann'\''s shop' a,b`},
	} {
		shell := UsersShell("windows", func(name string) string { return c.env[name] })
		entry := Entry{Name: "shop", Command: `C:\bin\kalka.exe`, Args: []string{"serve", `C:\Ann's shop`, "a,b"}, Shell: shell}
		assert.Equal(t, All["claude-code"].Render(entry), start+c.want, name)
	}
}
