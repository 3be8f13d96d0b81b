// Package banktest runs the T-Bank server as a real process, over stdio, against
// the stand-in bank. A test package that uses it calls [Main] from TestMain.
package banktest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const (
	upstreamEnv = "BANKTEST_UPSTREAM"
	// Minimal is the entry of the environment with which [Rig.Serve] serves the minimal profile.
	Minimal = "BANKTEST_MINIMAL=1"
)

// Main runs the tests or, in a process that [Rig.Serve] has started, the server.
func Main(m *testing.M) {
	if os.Getenv(upstreamEnv) == "" {
		for _, entry := range os.Environ() { // the developer's own must not reach a test
			if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TBANK_") {
				_ = os.Unsetenv(name)
			}
		}
		os.Exit(m.Run())
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func serve() error {
	p, err := pack.Open("tbank", pack.HomeAt(os.Getenv("KALKA_HOME")).StandIn())
	if err != nil {
		return err
	}
	address, err := upstream.ParseStandIn(os.Getenv(upstreamEnv))
	if err != nil {
		return err
	}
	o := tbank.Options{Minimal: slices.Contains(os.Environ(), Minimal), Stderr: os.Stderr}
	if !o.Minimal {
		o.Log = server.OpenLog(p.StateDir(), tbank.LogOptions())
	}
	service, err := tbank.New(p, upstream.Options{StandIn: address, Observe: o.Log.Call}, o)
	if err != nil {
		return err
	}
	s, err := server.New(service, server.Options{Log: o.Log})
	if err != nil {
		return err
	}
	return s.Serve(context.Background(), os.Stdin, os.Stdout)
}

// A Rig is a stand-in bank, and a home of its own. When its test ends, it fails
// the test if any host was sent what is not meant for it.
type Rig struct {
	*standin.Bank
	Home    string
	Pack    *pack.Pack
	Options upstream.Options

	t testing.TB
}

// LoggedOut returns a rig with an empty home.
func LoggedOut(t testing.TB, o standin.Options) *Rig {
	t.Helper()
	r := &Rig{Bank: standin.New(o), Home: t.TempDir(), t: t}
	listener := httptest.NewServer(r.Bank)
	t.Cleanup(func() {
		listener.Close()
		assert.Check(t, r.Complaints() == nil, "%q", r.Complaints())
	})
	var err error
	r.Options.StandIn, err = upstream.ParseStandIn(listener.URL)
	assert.NilError(t, err)
	r.Pack, err = pack.Open("tbank", pack.HomeAt(r.Home).StandIn())
	assert.NilError(t, err)
	return r
}

// New returns a rig that is logged in, with a download folder. The login's requests have been taken.
func New(t testing.TB) *Rig {
	t.Helper()
	r := LoggedOut(t, standin.Options{})
	assert.NilError(t, tbank.PrepareDemo(t.Context(), r.Pack, r.Options))
	r.Take()
	return r
}

// Start is New and Serve, for a test that runs beside others.
func Start(t *testing.T) (*Rig, *servertest.Client) {
	t.Helper()
	t.Parallel()
	r := New(t)
	return r, r.Serve(servertest.Options{})
}

// Serve starts a server in the rig's home, with more entries in its environment.
func (r *Rig) Serve(o servertest.Options, env ...string) *servertest.Client {
	r.t.Helper()
	return servertest.Start(r.t, r.Command(env...), o)
}

// Command returns the command that [Rig.Serve] runs, for a test that kills it.
func (r *Rig) Command(env ...string) *exec.Cmd {
	r.t.Helper()
	binary, err := os.Executable()
	assert.NilError(r.t, err)
	cmd := exec.Command(binary)
	// The race detector would otherwise wait a second at each exit.
	cmd.Env = slices.Concat(os.Environ(), []string{"KALKA_HOME=" + r.Home, upstreamEnv + "=" + r.Options.StandIn.String(), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}, env)
	return cmd
}

// Set changes a setting, as the person would. An empty value unsets it.
func (r *Rig) Set(key, value string) {
	r.t.Helper()
	assert.NilError(r.t, r.Pack.Configure(r.t.Context(), map[string]string{key: value}))
}

// Vault returns the saved session.
func (r *Rig) Vault() *vault.Secrets {
	r.t.Helper()
	secrets, err := r.Pack.Vault().Read()
	assert.NilError(r.t, err)
	return secrets
}

// EditVault changes the saved session.
func (r *Rig) EditVault(edit func(*vault.Secrets)) {
	r.t.Helper()
	assert.NilError(r.t, r.Pack.Vault().Update(r.t.Context(), func(s *vault.Secrets) error { edit(s); return nil }))
}

// ForgetBaselines makes the next answers the first that this home has seen.
func (r *Rig) ForgetBaselines() {
	assert.Check(r.t, os.RemoveAll(filepath.Join(r.Pack.StateDir(), "overlay", "baseline")))
}

// Answer has the bank answer a path with this JSON from now on, as it might for
// another account: the answer is not compared with earlier ones.
func (r *Rig) Answer(path string, status int, body string) {
	r.ForgetBaselines()
	r.Drift(path, status, body)
}

// Drift is Answer for the same account, whose baselines stand.
func (r *Rig) Drift(path string, status int, body string) {
	r.Override(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// Sent takes the requests that have arrived. They must be exactly these routes, each as METHOD host/path.
func (r *Rig) Sent(routes ...string) []standin.Request {
	r.t.Helper()
	requests := r.Take()
	var got []string
	for _, request := range requests {
		got = append(got, request.Route())
	}
	assert.Assert(r.t, slices.Equal(got, routes), "sent\n\t%s\nwanted\n\t%s", strings.Join(got, "\n\t"), strings.Join(routes, "\n\t"))
	return requests
}

var baseQuery = strings.Fields("sessionid sessionId deviceId oldDeviceId appName appVersion platform ccc cpswc origin connectionType inache")

// OwnQuery returns a request's query as it was sent, less the base query.
func OwnQuery(r standin.Request) string {
	return strings.Join(slices.DeleteFunc(strings.Split(r.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(baseQuery, name)
	}), "&")
}

// Has checks the values of a result, given as a path, its value, the next path and so on.
func Has(t *testing.T, result *servertest.Result, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		got := result.Get(pair[0])
		assert.Check(t, got == pair[1], "%s is %q, not %q, in %s", pair[0], got, pair[1], result.Text)
	}
}
