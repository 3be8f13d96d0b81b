package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// TestMain puts the test binary on PATH as kalka, so that tests run it as a real process.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"kalka": main}) }

// skipIfShort leaves a test out of the short run, which is the race detector's.
func skipIfShort(t *testing.T, why string) {
	t.Helper()
	if testing.Short() {
		t.Skip(why)
	}
}

// A user is one person's machine: an empty home, and a folder to work in.
type user struct {
	t         *testing.T
	home, dir string
	env       []string
}

func newUser(t *testing.T) *user {
	root := t.TempDir()
	u := &user{t: t, home: filepath.Join(root, "home"), dir: filepath.Join(root, "work")}
	assert.NilError(t, os.Mkdir(u.dir, 0o700))
	return u
}

// command returns kalka with these arguments, not yet started.
func (u *user) command(args ...string) *exec.Cmd { return u.prepare(exec.Command("kalka", args...)) }

func (u *user) prepare(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = u.dir
	// The race detector would otherwise wait a second at each exit.
	cmd.Env = append(append(os.Environ(), "KALKA_HOME="+u.home, "GORACE=atexit_sleep_ms=0 halt_on_error=1"), u.env...)
	return cmd
}

// A result is how a command ended.
type result struct {
	stdout, stderr string
	status         int
}

func (r result) output() string { return r.stdout + r.stderr }

func (u *user) finish(cmd *exec.Cmd) result {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		assert.NilError(u.t, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// exits runs kalka, which must end with the given status.
func (u *user) exits(status int, args ...string) result {
	u.t.Helper()
	r := u.finish(u.command(args...))
	assert.Equal(u.t, r.status, status, "kalka %s\n%s", strings.Join(args, " "), r.output())
	return r
}

// ok runs kalka, which must succeed.
func (u *user) ok(args ...string) result {
	u.t.Helper()
	return u.exits(0, args...)
}

// paste runs a printed command through the shell, as a person would. It must succeed.
func (u *user) paste(line string) result {
	u.t.Helper()
	r := u.finish(u.prepare(exec.Command("sh", "-c", line)))
	assert.Equal(u.t, r.status, 0, "%s\n%s", line, r.output())
	return r
}

// serve starts kalka serve, and connects to it over stdio.
func (u *user) serve(o servertest.Options, args ...string) *servertest.Client {
	u.t.Helper()
	return servertest.Start(u.t, u.command(append([]string{"serve"}, args...)...), o)
}

// write puts a file in the working folder, and returns its name.
func (u *user) write(name string, data []byte) string {
	u.t.Helper()
	assert.NilError(u.t, os.MkdirAll(filepath.Dir(filepath.Join(u.dir, name)), 0o700))
	assert.NilError(u.t, os.WriteFile(filepath.Join(u.dir, name), data, 0o600))
	return name
}

// har is write for a HAR file.
func (u *user) har(name string, entries ...hartest.Entry) string {
	u.t.Helper()
	return u.write(name, hartest.HAR(entries...))
}

// filesIn returns the content of every file below a folder, by slash-separated name.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		assert.NilError(t, err)
	}
	return files
}

// assertNoneOnDisk checks the names and contents of the files below dir, but for
// the vault and the browser profile, which are meant to hold secrets.
func assertNoneOnDisk(t *testing.T, dir string, secrets *regexp.Regexp) {
	t.Helper()
	for name, content := range filesIn(t, dir) {
		if !strings.Contains("/"+name, "/vault/") && !strings.Contains(name, "/browser/") {
			assert.Check(t, !secrets.MatchString(name+content), "%s holds %s", name, secrets.FindString(name+content))
		}
	}
}

// A process is a kalka command that runs until it is stopped.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	done chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// start runs a command in the background. It is killed when the test ends.
func (u *user) start(cmd *exec.Cmd) *process {
	u.t.Helper()
	p := &process{t: u.t, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p, p, 5*time.Second
	assert.NilError(u.t, cmd.Start())
	go func() { _ = cmd.Wait(); close(p.done) }() // wait reports the status
	u.t.Cleanup(func() { _ = cmd.Process.Kill(); <-p.done })
	return p
}

// patience only keeps a hung test from waiting for ever.
const patience = 2 * time.Minute

// await waits for output that matches a pattern, and returns its last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline, ended := time.After(patience), false; ; {
		if m := re.FindStringSubmatch(p.text()); m != nil {
			return m[len(m)-1]
		}
		assert.Assert(p.t, !ended, "no %q in:\n%s", pattern, p.text())
		select {
		case <-p.done:
			ended = true
		case <-deadline:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// wait waits for the process to end, and returns its status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("still running:\n%s", p.text())
	}
	return p.cmd.ProcessState.ExitCode()
}

// interrupt is Ctrl-C, and then wait.
func (p *process) interrupt() int {
	p.t.Helper()
	assert.NilError(p.t, p.cmd.Process.Signal(os.Interrupt))
	return p.wait()
}
