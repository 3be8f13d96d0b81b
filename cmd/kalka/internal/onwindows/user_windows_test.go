// Package onwindows tests the built kalka.exe, which KALKA_EXE names. On Linux,
// .ci/wine builds it and runs these tests under wine.
package onwindows

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/servertest"
)

// A user has an empty profile folder, and works in a copy of docs/examples.
type user struct {
	t            *testing.T
	profile, dir string
	env          []string
}

func newUser(t *testing.T) *user {
	if os.Getenv("KALKA_EXE") == "" {
		t.Skip("KALKA_EXE does not name a kalka.exe")
	}
	t.Parallel()
	profile := filepath.Join(t.TempDir(), "Анна К")
	u := &user{t: t, profile: profile, dir: filepath.Join(profile, "Projects")}
	u.env = append(os.Environ(), "KALKA_HOME=", "USERPROFILE="+profile,
		"APPDATA="+filepath.Join(profile, `AppData\Roaming`), "LOCALAPPDATA="+filepath.Join(profile, `AppData\Local`))
	assert.NilError(t, os.CopyFS(u.dir, os.DirFS(`..\..\..\..\docs\examples`)))
	return u
}

// with returns the same user in a program that has other variables.
func (u *user) with(env ...string) *user {
	other := *u
	other.env = append(u.env[:len(u.env):len(u.env)], env...)
	return &other
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv("KALKA_EXE"), args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// finish runs a command that must end with a status, and returns all that it printed.
func (u *user) finish(status int, cmd *exec.Cmd) string {
	u.t.Helper()
	out, err := cmd.CombinedOutput()
	assert.Equal(u.t, cmd.ProcessState.ExitCode(), status, "%v: %v\n%s", cmd.Args, err, out)
	return string(out)
}

func (u *user) run(status int, args ...string) string {
	u.t.Helper()
	return u.finish(status, u.command(args...))
}

// withShop gives the user the pack shop.
func (u *user) withShop() *user {
	u.run(0, "import-har", "shop.har", "--pack", "shop")
	u.run(0, "contracts", "accept", "--pack", "shop")
	return u
}

// bank starts the demo bank, for a person who agrees to everything.
func (u *user) bank() *servertest.Client {
	return servertest.Start(u.t, u.command("serve", "tbank", "--demo"), servertest.Options{Person: servertest.Accept})
}
