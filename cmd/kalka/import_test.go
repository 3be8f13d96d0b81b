package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har/hartest"
)

// manyRoutes is a HAR that takes a while to commit.
func manyRoutes(prefix string, n int) []hartest.Entry {
	entries := make([]hartest.Entry, n)
	for i := range entries {
		entries[i] = hartest.Entry{URL: fmt.Sprintf("https://%s%d.example/things", prefix, i), Answer: `{"a":1}`}
	}
	return entries
}

func TestAFullDiskLeavesTheOldPackWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.ok("import-har", u.har("a.har", manyRoutes("a", 2)...), "--pack", "p")
	before := filesIn(t, filepath.Join(u.dir, "p"))
	u.har("b.har", manyRoutes("b", 60)...)
	// The fixtures fit under the limit on a file's size, and the manifest does not.
	r := u.finish(u.prepare(exec.Command("sh", "-c", "ulimit -f 2 && exec kalka import-har b.har --pack p")))
	assert.Equal(t, r.status, 2, r.output())
	assert.Assert(t, strings.Contains(r.stderr, "nothing was changed"), r.stderr)
	assert.DeepEqual(t, filesIn(t, filepath.Join(u.dir, "p")), before)
}

func TestAKilledImportHappensWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	for _, sign := range []string{".kalka-staging/fixtures/*", ".kalka-commit"} {
		u := newUser(t)
		u.ok("import-har", u.har("a.har", manyRoutes("a", 2)...), "--pack", "p")
		importing := u.start(u.command("import-har", u.har("b.har", manyRoutes("b", 200)...), "--pack", "p"))
		for seen := false; !seen; {
			names, _ := filepath.Glob(filepath.Join(u.dir, "p", sign))
			select {
			case <-importing.done:
				seen = true
			default:
				seen = len(names) > 0
			}
		}
		_ = importing.cmd.Process.Kill() // it may have finished
		importing.wait()

		made := strings.Count(u.ok("contracts", "accept", "--pack", "p").stdout, "new  ")
		assert.Assert(t, made == 2 || made == 202, "%d routes", made)
		assert.Equal(t, strings.Count(filesIn(t, filepath.Join(u.dir, "p"))["pack.json"], "/things"), made)
	}
}

func TestProcessesImportingAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var running []*process
	for _, prefix := range []string{"a", "b", "c", "d"} {
		cmd := u.command("import-har", "-", "--pack", "p")
		cmd.Stdin = bytes.NewReader(hartest.HAR(manyRoutes(prefix, 10)...))
		running = append(running, u.start(cmd))
	}
	for _, p := range running {
		assert.Equal(t, p.wait(), 0, p.text())
	}
	assert.Equal(t, len(filesIn(t, filepath.Join(u.dir, "p", "fixtures"))), 40)
}
