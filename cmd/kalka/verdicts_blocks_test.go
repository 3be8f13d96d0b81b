package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"gotest.tools/v3/assert"
)

// blockVerdicts are the rows about what an import says, and about keeping a block.
var blockVerdicts = []verdictRow{
	{
		name: "plain-http",
		then: func(c *trafficCase) {
			listed := strings.Contains(filesIn(c.t, c.dir)["p/pack.json"], `"plain_http"`)
			assert.Check(c.t, listed || strings.Contains(c.imported.output(), "plain HTTP"), c.imported.output())
		},
	},
	{
		name: "future-dates",
		then: func(c *trafficCase) {
			c.run(1, "contracts", "verify", "--har", c.file("broken"))
			c.run(0, "contracts", "verify", "--har", c.file("same"))
			assert.Check(c.t, c.blocked(), "traffic from the future lifted the block")

			c = newTrafficCase(c.t, c.name)
			c.run(0, "import-har", c.file("after"))
			c.run(0, "contracts", "accept")
			assert.Check(c.t, !c.blocked())
			broken, err := os.ReadFile(c.file("broken"))
			assert.NilError(c.t, err)
			now := regexp.MustCompile(`2026-01-04T[\d:]+Z`).ReplaceAllString(string(broken), time.Now().UTC().Format(time.RFC3339))
			c.run(0, "import-har", c.write("now.har", []byte(now)))
			assert.Check(c.t, c.blocked(), "today's drift was taken for older than the future's")
		},
	},
	{
		name: "standing-finding",
		then: func(c *trafficCase) {
			c.run(0, "import-har", c.file("broken"))
			c.run(0, "import-har", "--replace", c.file("before"))
			assert.Check(c.t, c.blocked(), "--replace with older traffic lifted the block")

			c = newTrafficCase(c.t, c.name)
			c.run(1, "contracts", "verify", "--har", c.file("broken"))
			first, moved, copied := c.dir, c.dir+"-moved", c.dir+"-copied"
			assert.NilError(c.t, os.CopyFS(filepath.Join(copied, "p"), os.DirFS(filepath.Join(first, "p"))))
			assert.NilError(c.t, os.Rename(first, moved))
			for _, c.dir = range []string{moved, copied} {
				assert.Check(c.t, c.blocked(), "the block did not reach %s", c.dir)
			}
		},
	},
}
