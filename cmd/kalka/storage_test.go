package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestWaitingForALockSaysSoAndObeysASignal(t *testing.T) {
	t.Parallel()
	c := newTrafficCase(t, "standing-finding")
	lock := flock.New(filepath.Join(c.dir, "p"), flock.SetFlag(os.O_RDONLY))
	assert.NilError(t, lock.Lock())
	t.Cleanup(func() { assert.Check(t, lock.Unlock()) })
	waiting := c.start(c.command("contracts", "list", "--pack", "p"))
	waiting.await("waiting for another process")
	assert.Equal(t, waiting.interrupt(), 2)
	assert.Assert(t, cmp.Contains(waiting.text(), "interrupted"))
}

func TestAFullDiskLeavesOldOutputWhole(t *testing.T) {
	t.Parallel()
	c := newTrafficCase(t, "many-renames")
	commands := []string{"contracts export --out api.json", "contracts generate --out api"}
	for _, command := range commands {
		c.run(0, strings.Fields(command)...)
	}
	c.run(0, "import-har", c.file("broken"))
	c.run(0, "contracts", "accept")
	before := filesIn(t, c.dir)
	for _, command := range commands {
		r := c.finish(c.prepare(exec.Command("sh", "-c", "ulimit -f 2 && exec kalka "+command+" --pack p")))
		assert.Equal(t, r.status, 2, r.output())
		assert.DeepEqual(t, filesIn(t, c.dir), before)
	}
}

func TestDriftSeenOnAFullDiskBlocksTheNextProcess(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"contracts verify --har", "import-har"} {
		c := newTrafficCase(t, "standing-finding")
		r := c.finish(c.prepare(exec.Command("sh", "-c", "ulimit -f 0 && exec kalka "+command+` "$0" --pack p`, c.file("broken"))))
		assert.Assert(t, r.status != 0, r.output())
		assert.Assert(t, c.blocked(), command)

		c.run(1, "contracts", "verify", "--har", c.file("broken"))
		c.run(0, "contracts", "accept")
		assert.Assert(t, !c.blocked(), command)
	}
}

func TestVerifySaysWhatItSkipped(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	cart := hartest.Entry{URL: "https://shop.example/cart", Answer: `{"total":1}`}
	u.ok("import-har", u.har("a.har", cart), "--pack", "p", "--host", "shop.example")
	u.ok("contracts", "accept", "--pack", "p")
	file := u.har("b.har", cart, hartest.Entry{URL: "https://ads.example/a", Answer: `{}`})
	assert.Check(t, cmp.Contains(u.ok("contracts", "verify", "--pack", "p", "--har", file).stdout, "Skipped 1 entry: 1 other_host."))
	assert.Check(t, cmp.Contains(u.ok("contracts", "verify", "--pack", "p", "--har", file, "--format", "json").stdout, `"other_host": 1`))
}
