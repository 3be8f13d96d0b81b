package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// provingGround lists real apps, each with the jobs that an agent does in it
// through tools learned from one recording.
var provingGround = []struct {
	name     string
	installs []string // as testdata/apps/app.sh names them
	inCI     bool
	jobs     func(*app)
}{
	{name: "syncthing", installs: []string{"syncthing"}, inCI: true, jobs: syncthingJobs},
	{name: "transmission", installs: []string{"transmission"}, inCI: true, jobs: transmissionJobs},
	{name: "jupyter", installs: []string{"jupyter"}, jobs: jupyterJobs},
	{name: "nodered", installs: []string{"nodered"}, jobs: nodeRedJobs},
	{name: "vendure", installs: []string{"vendure"}, jobs: vendureJobs},
	{name: "django", installs: []string{"django"}, jobs: djangoJobs},
	{name: "upgrade", installs: []string{"syncthing", "syncthing-new"}, jobs: syncthingUpgrade},
}

// TestApps runs every app with KALKA_APPS=1, and those of CI with KALKA_TEST_ALL=1.
// It installs an app that is missing.
func TestApps(t *testing.T) {
	skipIfShort(t, "it starts real apps")
	t.Parallel()
	for _, row := range provingGround {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			if os.Getenv("KALKA_APPS") != "1" && (!row.inCI || os.Getenv("KALKA_TEST_ALL") != "1") {
				t.Skip("set KALKA_APPS=1 to install and run the real apps")
			}
			install(t, row.installs...)
			if !isolate(t) { // there an app has its usual port, and can reach nothing
				return
			}
			row.jobs(&app{trafficCase: &trafficCase{user: newUser(t)}, chromium: browsertest.Chromium(t)})
		})
	}
}

func appsFile(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", "apps", name))
	assert.NilError(t, err)
	return path
}

// installing keeps two tests from installing one thing at once.
var installing sync.Mutex

func install(t *testing.T, apps ...string) {
	installing.Lock()
	defer installing.Unlock()
	out, err := exec.Command("bash", append([]string{appsFile(t, "app.sh"), "install"}, apps...)...).CombinedOutput()
	assert.NilError(t, err, "%s", out)
}

// The account that app.sh makes in each app.
const appUser, appPassword = "marigold", "pw-marigold-1"

// An app is a real app on loopback, and a person who uses it with the pack "p".
type app struct {
	*trafficCase
	chromium string
	byRoute  map[string]pack.Status
}

// stateDir is where the app keeps its data.
func (a *app) stateDir() string { return filepath.Join(a.dir, "state") }

// appsDir is where app.sh installs.
func (a *app) appsDir() string {
	cache, err := os.UserCacheDir()
	assert.NilError(a.t, err)
	return cmp.Or(os.Getenv("KALKA_APPS_DIR"), filepath.Join(cache, "kalka-apps"))
}

// launch starts an app, waits for its port, and returns what stops it.
func (a *app) launch(name, port string) (stop func()) {
	a.t.Helper()
	cmd := exec.Command("bash", appsFile(a.t, "app.sh"), "run", name, a.stateDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := a.start(cmd)
	a.t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // with its children, if any are left
	if name == "vendure" {                                                      // it listens before it has its data
		p.await("READY")
	}
	listens := func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	}
	assert.Assert(a.t, eventually(listens), "%s did not start:\n%s", name, p.text())
	return func() { p.interrupt() }
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// drive uses the app's page in Chromium, by testdata/apps/drivers/DRIVER.js.
func (a *app) drive(driver string, env ...string) {
	a.t.Helper()
	modules := filepath.Join(a.appsDir(), "driver", "node_modules")
	cmd := a.prepare(exec.Command("node", appsFile(a.t, "drivers/"+driver+".js")))
	cmd.Env = slices.Concat(cmd.Env, env, []string{"NODE_PATH=" + modules, "CHROMIUM=" + a.chromium})
	r := a.finish(cmd)
	assert.Equal(a.t, r.status, 0, r.output())
}

// importSession records a HAR with a driver, and imports and accepts it.
func (a *app) importSession(driver string) {
	a.t.Helper()
	a.drive(driver)
	a.run(0, "import-har", "session.har", "--save-session")
	a.accept()
}

// captureSession has a driver use the window that kalka capture opens.
func (a *app) captureSession(start, driver string) (output string, status int) {
	a.t.Helper()
	const port = "9222"
	browser := filepath.Join(a.dir, "browser.sh")
	assert.NilError(a.t, os.WriteFile(browser, fmt.Appendf(nil, "#!/bin/sh\nexec %s --remote-debugging-port=%s \"$@\"\n", pack.ShellLine(a.chromium), port), 0o700))
	capture := a.start(a.command("capture", "--pack", "p", "--host", "127.0.0.1", "--url", start, "--headless", "--browser", browser))
	debuggable := func() bool {
		resp, err := http.Get("http://127.0.0.1:" + port + "/json/version")
		return err == nil && resp.Body.Close() == nil
	}
	assert.Assert(a.t, eventually(debuggable), capture.text())
	a.drive(driver, "CAPTURE_PORT="+port)
	status = capture.wait()
	return capture.text(), status
}

func (a *app) accept() {
	a.t.Helper()
	a.run(0, "contracts", "accept")
	a.byRoute = a.operations()
}

// keepsOut checks that none of the person's own words is in the pack.
func (a *app) keepsOut(words ...string) {
	a.t.Helper()
	for name, content := range filesIn(a.t, filepath.Join(a.dir, "p")) {
		for _, word := range append(words, appUser) {
			assert.Check(a.t, !strings.Contains(strings.ToLower(name+content), strings.ToLower(word)), "%s holds %s", name, word)
		}
	}
}

// An agent calls tools by their routes, written as in [verdictRow].
type agent struct {
	*servertest.Client
	app *app
}

// agent serves the pack with the writes on some routes allowed.
func (a *app) agent(flags []string, writes ...string) agent {
	a.t.Helper()
	g := agent{app: a}
	args := append([]string{"./p"}, flags...)
	for _, route := range writes {
		args = append(args, "--allow-write", g.tool(route))
	}
	g.Client = a.serve(servertest.Options{}, args...)
	return g
}

func (g agent) tool(route string) string {
	g.app.t.Helper()
	s, ok := g.app.byRoute[route]
	assert.Assert(g.app.t, ok, "%s is not among\n%s", route, strings.Join(slices.Sorted(maps.Keys(g.app.byRoute)), "\n"))
	return s.Operation
}

// try makes a call. "{x}" in args stands for the name of the route's parameter.
func (g agent) try(route, args string) *servertest.Result {
	g.app.t.Helper()
	tool := g.tool(route)
	param := strings.Trim(routeParameter.FindString(g.app.byRoute[route].Route), "{.}")
	return g.Call(tool, strings.Replace(args, "{x}", param, 1))
}

// do is try for a call that must succeed.
func (g agent) do(route, args string) *servertest.Result {
	g.app.t.Helper()
	r := g.try(route, args)
	assert.Equal(g.app.t, r.Code(), "", "%s %.300s\n%s", route, args, r.Text)
	return r
}

// ask makes a request of the app without kalka, which must succeed. The header is
// given as names and values.
func (a *app) ask(method, url, body string, header ...string) (string, http.Header) {
	a.t.Helper()
	status, answer, answerHeader := a.request(method, url, body, header...)
	assert.Assert(a.t, status < 300, "%s %s: %d %s", method, url, status, answer)
	return answer, answerHeader
}

func (a *app) request(method, url, body string, header ...string) (status int, answer string, answerHeader http.Header) {
	a.t.Helper()
	req, err := http.NewRequestWithContext(a.t.Context(), method, url, strings.NewReader(body))
	assert.NilError(a.t, err)
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	transport := &http.Transport{DisableKeepAlives: true}
	resp, err := transport.RoundTrip(req)
	assert.NilError(a.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	assert.NilError(a.t, err)
	return resp.StatusCode, string(data), resp.Header
}

// valueIn returns the value at a path in JSON, as [servertest.Result.Get] does.
func valueIn(doc, path string) string {
	return (&servertest.Result{JSON: jsontext.Value(doc)}).Get(path)
}

// job does one job, and checks that the app's state, which is JSON, then differs in
// just the given ways. Each is "PATH=VALUE", or "PATH=" for a value that is gone.
func (a *app) job(name string, state func() string, do func(), want ...string) {
	a.t.Helper()
	before := leaves(state())
	do()
	after := leaves(state())
	changes := []string{}
	for path, value := range after {
		if old, ok := before[path]; !ok || old != value {
			changes = append(changes, path+"="+value)
		}
	}
	for path := range before {
		if _, ok := after[path]; !ok {
			changes = append(changes, path+"=")
		}
	}
	slices.Sort(changes)
	assert.DeepEqual(a.t, changes, append([]string{}, slices.Sorted(slices.Values(want))...))
	a.t.Log("done:", name)
}

// leaves returns each string, number and boolean in a document, by its path.
func leaves(doc string) map[string]string {
	all := map[string]string{}
	var walk func(path string, v jsontext.Value)
	walk = func(path string, v jsontext.Value) {
		if v.Kind() != '{' && v.Kind() != '[' {
			if v.Kind() != 'n' {
				all[path[1:]] = fixtures.Text(v)
			}
			return
		}
		i := 0
		for name, member := range fixtures.Members(v) {
			walk(path+"."+cmp.Or(name, fmt.Sprint(i)), member)
			i++
		}
	}
	walk("", jsontext.Value(doc))
	return all
}
