package main

import (
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// hostsShowTypedSchemas gives each host the entry that mcp-config prints for it, and
// compares what the model is shown with what the server lists.
func hostsShowTypedSchemas(t *testing.T) {
	u := storedUser(t)
	const odd = `{"id":1,"tags":[],"note":null,"mixed":[1,"a"],"area":[[[1.5,2]]],"lines":[{"sku":"A1","sizes":[1]}]}`
	u.ok("import-har", "--pack", "derived", u.har("odd.har",
		hartest.Entry{URL: "https://app.example/docs/1?order=asc", Answer: odd},
		hartest.Entry{URL: "https://app.example/docs/1", Method: http.MethodPut, Body: odd, Answer: odd}))
	u.ok("contracts", "accept", "--pack", "derived")

	for name, line := range map[string]string{
		"pyaterochka": "pyaterochka",
		"tbank":       "tbank",
		"shop":        "./shop --allow-write post_cart_items",
		"derived":     "./derived --allow-write put_doc",
	} {
		words := strings.Fields(line)
		listed := u.serve(servertest.Options{}, words...).Tools()
		entry := func(client string) string {
			return u.ok(append([]string{"mcp-config", words[0], "--client", client, "--shell", "sh", "--"}, words[1:]...)...).stdout
		}
		t.Run("claude-code/"+name, func(t *testing.T) {
			h := newHost(t, name)
			h.assertShows(listed, h.startClaude(u, entry("claude-code")))
		})
		t.Run("codex/"+name, func(t *testing.T) {
			h := newHost(t, name)
			h.assertShows(listed, h.startCodex(u, entry("codex"), patience))
		})
	}
}

// startClaude runs the command that adds a server, and then Claude Code with one prompt.
func (h *host) startClaude(u *user, add string) (printed func() string) {
	h.setUpClaude(u.dir)
	define := `claude() { node "$0" "$@"; }` + "\n"
	cmd := exec.Command("sh", "-ec", define+add+"claude --print go", installed("@anthropic-ai", "claude-code", "cli-wrapper.cjs"))
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.dir, h.env, &syscall.SysProcAttr{Setpgid: true}
	claude := u.start(cmd)
	h.t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	return claude.text
}

func (h *host) assertShows(listed []servertest.Tool, printed func() string) {
	t := h.t
	h.until(printed, func() bool { return h.Schemas() != nil })
	schemas := h.Schemas()
	assert.Check(t, is.Len(schemas, len(listed)))
	places := 0
	for _, tool := range listed {
		assert.Assert(t, schemas[tool.Name] != nil, "the model is not shown %s", tool.Name)
		shown := map[string]*shownSchema{}
		parseSchema(t, schemas[tool.Name]).each(t, tool.Name, func(path string, s *shownSchema) { shown[path] = s })
		parseSchema(t, tool.InputSchema).each(t, tool.Name, func(path string, want *shownSchema) {
			places++
			got := shown[path]
			if assert.Check(t, got != nil && len(got.Type) > 0, "%s is shown with no type", path) {
				assert.Check(t, is.DeepEqual(got.Type, want.Type), path)
				assert.Check(t, is.Equal(got.Description, want.Description), path)
				assert.Check(t, is.Len(got.Enum, len(want.Enum)), path)
			}
		})
	}
	t.Logf("%d tools, with %d typed values", len(listed), places)
}
