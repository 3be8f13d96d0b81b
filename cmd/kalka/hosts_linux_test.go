package main

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/scripted"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// TestRealHosts puts every question to Claude Code and to Codex, driven by a scripted
// model in a network that has only loopback. docs/contributing.md has the command.
func TestRealHosts(t *testing.T) {
	if os.Getenv("KALKA_HOSTS") == "" {
		t.Skip("KALKA_HOSTS does not name the folder in which npm has installed the hosts")
	}
	if !isolate(t) {
		return
	}
	t.Run("claude-code", func(t *testing.T) { eachTour(t, claudeShowsEveryQuestion) })
	t.Run("codex", func(t *testing.T) { eachTour(t, codexAgreesToNothing) })
	t.Run("codex-page", func(t *testing.T) { codexOpensThePage(t, bankTour(t)) })
	t.Run("codex-slow-page", func(t *testing.T) { codexCallsAgain(t, bankTour(t)) })
	t.Run("schemas", hostsShowTypedSchemas)
}

// isolate runs the test again in a network of its own, and reports whether this is that run.
func isolate(t *testing.T) bool {
	const inside = "KALKA_TEST_ISOLATED"
	if os.Getenv(inside) != "" {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		assert.NilError(t, err)
		defer func() { _ = unix.Close(socket) }()
		loopback, err := unix.NewIfreq("lo")
		assert.NilError(t, err)
		loopback.SetUint16(unix.IFF_UP)
		assert.NilError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
		return true
	}
	own, err := os.Executable()
	assert.NilError(t, err)
	asked := strings.Split(flag.Lookup("test.run").Value.String(), "/")
	subtests := asked[min(len(asked), 1+strings.Count(t.Name(), "/")):]
	run := "-test.run=^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$/" + strings.Join(subtests, "/")
	cmd := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--net", own, run, "-test.v")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), inside+"=1"), t.Output(), t.Output()
	assert.NilError(t, cmd.Run())
	return false
}

// A host is a real MCP client, with an empty home, that serves a tour's service.
type host struct {
	*scripted.Model
	t         *testing.T
	home, url string
	env       []string
}

func newHost(t *testing.T, server string) *host {
	h := &host{Model: &scripted.Model{Server: server}, t: t, home: t.TempDir()}
	listener := httptest.NewServer(h)
	t.Cleanup(listener.Close)
	h.url = listener.URL
	h.env = []string{"HOME=" + h.home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color"}
	return h
}

func (h *host) write(name, content string) {
	assert.NilError(h.t, os.MkdirAll(filepath.Dir(filepath.Join(h.home, name)), 0o700))
	assert.NilError(h.t, os.WriteFile(filepath.Join(h.home, name), []byte(content), 0o600))
}

// until waits for something, and shows what seen gives if it never comes.
func (h *host) until(seen func() string, holds func() bool) {
	h.t.Helper()
	poll.WaitOn(h.t, func(poll.LogT) poll.Result {
		if holds() {
			return poll.Success()
		}
		return poll.Continue("%s", seen())
	}, poll.WithTimeout(2*patience), poll.WithDelay(300*time.Millisecond))
}

func (h *host) result(n int, seen func() string) (result string) {
	h.t.Helper()
	h.until(seen, func() (ok bool) {
		result, ok = h.Result(n)
		return ok
	})
	return result
}

// entry is what kalka mcp-config prints for a client.
func (r *tour) entry(client string) string {
	return r.ok("mcp-config", r.service, "--client", client, "--", "--upstream", r.url).stdout
}

func installed(parts ...string) string {
	return filepath.Join(append([]string{os.Getenv("KALKA_HOSTS"), "node_modules"}, parts...)...)
}

// setUpClaude points Claude Code at the scripted model, and has it trust a folder.
func (h *host) setUpClaude(dir string) {
	h.env = append(h.env, "ANTHROPIC_BASE_URL="+h.url, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "MCP_TIMEOUT=120000", "ENABLE_TOOL_SEARCH=false")
	h.write(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["made-up"]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, dir))
}

func claudeShowsEveryQuestion(t *testing.T, r *tour) {
	h := newHost(t, r.service)
	h.setUpClaude(r.dir)
	h.write("mcp.json", r.entry("json"))
	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-S", "tmux"}, args...)...)
		cmd.Dir, cmd.Env = h.home, h.env
		out, err := cmd.CombinedOutput()
		assert.Check(t, err, "tmux %s: %s", args, out)
		return string(out)
	}
	screen := func() string { return tmux("capture-pane", "-p") }
	shows := func(text string) func() bool { return func() bool { return strings.Contains(screen(), text) } }
	tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", r.dir, "node", installed("@anthropic-ai", "claude-code", "cli-wrapper.cjs"),
		"--permission-mode", "default", "--allowedTools", "mcp__"+r.service, "--strict-mcp-config", "--mcp-config", filepath.Join(h.home, "mcp.json"))
	group, err := strconv.Atoi(strings.TrimSpace(tmux("display-message", "-p", "#{pane_pid}")))
	assert.NilError(t, err)
	t.Cleanup(func() { _ = syscall.Kill(-group, syscall.SIGKILL) }) // tmux ends with its one pane
	h.until(screen, shows("❯"))
	h.until(screen, func() bool { // until the server's tools are there
		if !h.Ready() {
			tmux("send-keys", "go")
			time.Sleep(time.Second)
			tmux("send-keys", "Enter")
			time.Sleep(3 * time.Second)
		}
		return h.Ready()
	})

	linger := sync.OnceFunc(func() { time.Sleep(time.Minute) }) // a form outlasts the time that a call is given
	r.stops(func(s stop) {
		n := h.Call(s.tool, s.args())
		h.until(screen, shows("Decline"))
		linger()
		_, form, _ := strings.Cut(screen(), "requests your input")
		t.Logf("%s:%s", s.name, strings.TrimRight(form, "\n"))
		s.assertShownIn(t, form)
		if s.code != "" {
			tmux("send-keys", s.code)
			h.until(screen, shows(s.code))
		} else {
			unticked := screen()
			tmux("send-keys", "Space")
			h.until(screen, func() bool { return screen() != unticked })
		}
		tmux("send-keys", "Down")
		h.until(screen, shows("❯ Accept"))
		tmux("send-keys", "Enter")
		result := h.result(n, screen)
		assert.Check(t, !strings.Contains(result, "NOT_CONFIRMED") && !strings.Contains(result, "STILL_RUNNING"), s.name)
		h.until(screen, func() bool { return !shows("Decline")() })
	})
	assert.Equal(t, r.charges(), r.payments)
	assert.Check(t, !strings.Contains(h.Heard(), "Итого"), "the model was shown a form")
}

// startCodex runs Codex in Full Access, and returns what it has printed so far.
func (h *host) startCodex(u *user, entry string, toolTimeout time.Duration) (printed func() string) {
	h.write(".codex/config.toml", fmt.Sprintf(`model = "made-up"
model_provider = "script"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.script]
name = "script"
base_url = "%s/v1"
wire_api = "responses"
%s`, h.url, entry))
	setting := "mcp_servers." + h.Server
	cmd := exec.Command(installed(".bin", "codex"), "exec", "--skip-git-repo-check", "-s", "danger-full-access", "-c", `approval_policy="never"`,
		"-c", setting+".required=true", "-c", setting+".startup_timeout_sec=120", "-c", setting+".env_vars=[]",
		"-c", fmt.Sprint(setting, ".tool_timeout_sec=", toolTimeout.Seconds()), "go")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.dir, h.env, &syscall.SysProcAttr{Setpgid: true}
	codex := u.start(cmd)
	h.t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // with the program that npm's wrapper runs
	return codex.text
}

func codexAgreesToNothing(t *testing.T, r *tour) {
	h := newHost(t, r.service)
	printed := h.startCodex(r.user, r.entry("codex"), patience)
	r.stops(func(s stop) {
		before := r.charges()
		assert.Check(t, is.Contains(h.result(h.Call(s.tool, s.args()), printed), "NOT_CONFIRMED"), s.name)
		assert.Equal(t, r.charges(), before, s.name)
		r.helper.OK(s.tool, s.args()) // the next question needs this one done
	})
}

// hostWithDesktop returns a host whose server asks on the page, and the desktop that shows it.
func hostWithDesktop(t *testing.T, r *tour) (*desktop, *host) {
	d, h := newDesktop(t), newHost(t, r.service)
	r.set("payments.confirm", "page")
	h.env = slices.Concat(h.env, []string{madeUpDisplay, "PATH=" + d.bin + ":" + os.Getenv("PATH")})
	return d, h
}

func codexOpensThePage(t *testing.T, r *tour) {
	d, h := hostWithDesktop(t, r)
	printed := h.startCodex(r.user, r.entry("codex"), 30*time.Second)
	args := `{"amount":5000,"to_account":"` + standin.Friend + `"}`

	// The person is slower than Codex waits.
	first := h.Call("transfer", args)
	d.show("xdg-open")
	assert.Check(t, is.Contains(h.result(first, printed), "timed out"))
	again := h.Call("transfer", args)
	time.Sleep(5 * time.Second) // nothing shows when it has arrived
	assert.Equal(t, r.charges(), 0)
	d.agree("")
	assert.Check(t, is.Contains(h.result(again, printed), "paid"))
	assert.Equal(t, r.charges(), 1)

	// Now they agree when Codex has given up.
	args = strings.Replace(args, "5000", "300", 1)
	first = h.Call("transfer", args)
	d.show("xdg-open")
	assert.Check(t, is.Contains(h.result(first, printed), "timed out"))
	d.agree("")
	assert.Check(t, is.Contains(d.text(), "пока ничего не отправлено"))
	assert.Equal(t, r.charges(), 1)
	assert.Check(t, is.Contains(h.result(h.Call("transfer", args), printed), "paid"))
	assert.Equal(t, r.charges(), 2)
	for _, secret := range d.secrets {
		assert.Check(t, !strings.Contains(h.Heard()+printed(), secret), "the model was told the page's address")
	}
}

// The person takes longer on the page than a call is given.
func codexCallsAgain(t *testing.T, r *tour) {
	d, h := hostWithDesktop(t, r)
	printed := h.startCodex(r.user, r.entry("codex"), time.Minute)
	args := `{"amount":5000,"to_account":"` + standin.Friend + `"}`

	first := h.Call("transfer", args)
	d.show("xdg-open")
	assert.Check(t, is.Contains(h.result(first, printed), "STILL_RUNNING"))
	d.agree("")
	assert.Check(t, is.Contains(d.text(), "пока ничего не отправлено"))
	assert.Equal(t, r.charges(), 0)
	assert.Check(t, is.Contains(h.result(h.Call("transfer", args), printed), "paid"))
	assert.Equal(t, r.charges(), 1)
}
