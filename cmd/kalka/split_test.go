package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
)

// mergedRPC is the contract that format 1 has for all the methods on one URL.
const mergedRPC = `{"format":1,"operation":"post_rpc","effect":"write",
	"args":{"body":{"arguments?":{"fields?":["string"],"ids?":["int"]},"method":"string"}},
	"variants":[{"name":"default","route":"POST api.example.com/rpc","json":"{body}","returns":"any",
		"session":["header.x-rpc-session-id"],"evidence":{"request":"observed","answer":"assumed"}}]}`

func (c *trafficCase) routes() []string { return slices.Sorted(maps.Keys(c.operations())) }

func TestAMergedContractStaysUntilItIsSplit(t *testing.T) {
	t.Parallel()
	c := &trafficCase{user: newUser(t), name: "rpc-method"}
	assert.NilError(t, os.MkdirAll(filepath.Join(c.dir, "p", "contracts"), 0o700))
	c.write("p/pack.json", []byte(`{"format":1,"hosts":["api.example.com"],"templates":["api.example.com/rpc"]}`))
	c.write("p/contracts/post_rpc.json", []byte(mergedRPC))

	c.run(0, "import-har", c.file("before"))
	c.run(0, "contracts", "accept")
	assert.DeepEqual(t, c.routes(), []string{"POST /rpc"})

	note := c.run(0, "contracts", "list").stdout
	assert.Assert(t, is.Contains(note, "post_rpc (POST api.example.com/rpc) merges several RPC calls"))
	for line := range strings.Lines(note) {
		if command := strings.TrimSpace(line); strings.HasPrefix(command, "kalka ") {
			c.paste(strings.Replace(command, "FILE", c.file("before"), 1))
		}
	}
	assert.DeepEqual(t, c.routes(), []string{"POST /rpc#session-get", "POST /rpc#torrent-get", "POST /rpc#torrent-remove"})
	assert.Assert(t, !strings.Contains(c.run(0, "contracts", "list").stdout, "--split"))
	c.verify(0, "before")
	c.verify(1, "broken")
}

func TestPackJSONTurnsASelectorOffAndNamesOne(t *testing.T) {
	t.Parallel()
	c := newTrafficCase(t, "rpc-method")
	assert.Assert(t, is.Contains(c.accepted.stdout, "torrent_get is taken for a read"))
	split := c.routes()
	manifest, err := os.ReadFile(filepath.Join(c.dir, "p", "pack.json"))
	assert.NilError(t, err)
	choose := func(selector string) {
		text := strings.Replace(string(manifest), `"format": 1`, `"format": 2`, 1)
		c.write("p/pack.json", []byte(strings.Replace(text, `"hosts"`, `"selectors": {"api.example.com/rpc": "`+selector+`"}, "hosts"`, 1)))
	}
	for _, step := range []struct {
		selector string
		want     []string
	}{{selector: "off", want: []string{"POST /rpc"}}, {selector: "body.method", want: split}} {
		choose(step.selector)
		assert.Assert(t, is.Contains(c.run(0, "contracts", "list").stdout, "--split"), step.selector)
		c.run(0, "import-har", "--split", c.file("before"))
		c.run(0, "contracts", "accept")
		assert.DeepEqual(t, c.routes(), step.want)
		c.verify(0, "before")
	}
	choose("header.action")
	assert.Assert(t, is.Contains(c.run(2, "contracts", "list").stderr, "is not a selector"))
}

func TestReadOnlyLeavesOutAnOldReadThatChangesThings(t *testing.T) {
	t.Parallel()
	c := &trafficCase{user: newUser(t)}
	assert.NilError(t, os.MkdirAll(filepath.Join(c.dir, "p", "contracts"), 0o700))
	c.write("p/pack.json", []byte(`{"format":1,"hosts":["api.example.com"],"templates":[]}`))
	for name, path := range map[string]string{"get_cart": "/cart", "get_cart_clear": "/cart/clear"} {
		c.write("p/contracts/"+name+".json", []byte(`{"format":1,"operation":"`+name+`","effect":"read","variants":[{"name":"default",
			"route":"GET api.example.com`+path+`","returns":"any","evidence":{"request":"observed","answer":"assumed"}}]}`))
	}
	assert.Assert(t, is.Contains(c.run(0, "contracts", "list").stdout, "get_cart_clear effect write"))
	assert.Assert(t, is.Contains(c.serve(servertest.Options{}, "./p").Names(), "get_cart_clear"))
	names := c.serve(servertest.Options{}, "./p", "--read-only").Names()
	assert.Assert(t, slices.Contains(names, "get_cart") && !slices.Contains(names, "get_cart_clear"), "%v", names)
}
