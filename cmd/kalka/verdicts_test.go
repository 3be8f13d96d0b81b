package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// A verdictRow is one row under "Verdicts" in testdata/traffic/README.md.
//
// NAME.before.har is imported and accepted, and must then verify with no warning.
// NAME.same.har, if there is one, must exit 0, and NAME.broken.har 1.
type verdictRow struct {
	name string
	// routes, if set, are all the pack's routes, without hosts and with {x} for
	// any parameter. Each has the effects that it may have, such as "read" or
	// "write|session", or "" for any.
	routes map[string]string
	// checks, if set, is how many operations .same must check.
	checks int
	// breaks, if set, is a field that .broken must break, and only is the end of
	// the one route on which it may break anything.
	breaks, only string
	// ownBroken leaves .broken to then.
	ownBroken bool
	// then checks whatever else the row says.
	then func(c *trafficCase)
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	for _, row := range verdictRows() {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			row.run(newTrafficCase(t, row.name))
		})
	}
}

func verdictRows() []verdictRow { return slices.Concat(callVerdicts, caseVerdicts, blockVerdicts) }

func TestEveryVerdictHasARow(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join("testdata", "traffic", "README.md"))
	assert.NilError(t, err)
	table, _, _ := strings.Cut(string(readme), "## Calls")
	var listed, tested []string
	for _, m := range regexp.MustCompile("(?m)^\\| `([\\w-]+)`").FindAllStringSubmatch(table, -1) {
		listed = append(listed, m[1])
	}
	for _, row := range verdictRows() {
		tested = append(tested, row.name)
	}
	slices.Sort(listed)
	slices.Sort(tested)
	assert.DeepEqual(t, tested, listed)
}

func (row verdictRow) run(c *trafficCase) {
	t := c.t
	if row.routes != nil {
		c.hasRoutes(row.routes)
	}
	own := c.verify(0, "before")
	assert.Check(t, len(own.Findings.Only(contracts.Warning)) == 0, "%v", own.Findings)
	if c.has("same") {
		same := c.verify(0, "same")
		assert.Check(t, same.Checked == cmp.Or(row.checks, same.Checked), ".same checks %d", same.Checked)
	}
	if c.has("broken") && !row.ownBroken {
		broken := c.verify(1, "broken").Findings.Only(contracts.Breaking)
		named := slices.ContainsFunc(broken, func(f contracts.Finding) bool { return strings.HasSuffix(f.Field, row.breaks) })
		assert.Check(t, named, "%s is not among %v", row.breaks, broken)
		for _, f := range broken {
			assert.Check(t, strings.HasSuffix(f.Route, row.only), "%s breaks too", f.Route)
		}
	}
	if row.then != nil {
		row.then(c)
	}
	assertNoneOnDisk(t, c.dir, trafficCanary)
	assertNoneOnDisk(t, c.home, trafficCanary)
}

var trafficCanary = regexp.MustCompile(`(?i)canary`)

// A trafficCase is a user who has imported and accepted NAME.before.har of
// testdata/traffic, into the pack "p".
type trafficCase struct {
	*user
	name               string
	imported, accepted result
}

func newTrafficCase(t *testing.T, name string) *trafficCase {
	t.Helper()
	c := &trafficCase{user: newUser(t), name: name}
	c.imported = c.run(0, "import-har", c.file("before"))
	c.accepted = c.run(0, "contracts", "accept")
	return c
}

// file returns the path of NAME.KIND.har.
func (c *trafficCase) file(kind string) string {
	path, err := filepath.Abs(filepath.Join("testdata", "traffic", c.name+"."+kind+".har"))
	assert.NilError(c.t, err)
	return path
}

func (c *trafficCase) has(kind string) bool {
	_, err := os.Stat(c.file(kind))
	return err == nil
}

// run runs a command on the pack. It must end with status, and print nothing private.
func (c *trafficCase) run(status int, args ...string) result {
	c.t.Helper()
	r := c.exits(status, append(args, "--pack", "p")...)
	assert.Check(c.t, !trafficCanary.MatchString(r.output()), "%s", r.output())
	return r
}

// verified is what a test reads of verify's JSON.
type verified struct {
	Checked  int                `json:"checked"`
	Unseen   []string           `json:"unseen"`
	Findings contracts.Findings `json:"findings"`
}

// verify verifies NAME.KIND.har in a fresh home, which must end with status.
func (c *trafficCase) verify(status int, kind string) verified {
	c.t.Helper()
	got, v := c.verifyAny(kind)
	assert.Equal(c.t, got, status, ".%s: %v", kind, v.Findings)
	return v
}

// verifyAny is verify for a row that allows several statuses.
func (c *trafficCase) verifyAny(kind string) (status int, v verified) {
	c.t.Helper()
	return c.verifyFile(c.file(kind))
}

func (c *trafficCase) verifyFile(file string) (status int, v verified) {
	c.t.Helper()
	fresh := *c.user
	fresh.home = c.t.TempDir()
	r := fresh.finish(fresh.command("contracts", "verify", "--pack", "p", "--format", "json", "--har", file))
	assert.NilError(c.t, json.Unmarshal([]byte(r.stdout), &v), r.output())
	assert.Check(c.t, !trafficCanary.MatchString(r.output()), "%s", r.output())
	assertNoneOnDisk(c.t, fresh.home, trafficCanary)
	return r.status, v
}

var (
	routeHost      = regexp.MustCompile(` [^/]+`)
	routeParameter = regexp.MustCompile(`\{\w+(\.\.\.)?\}`)
)

// operations returns the pack's operations by route, written as in [verdictRow].
func (c *trafficCase) operations() map[string]pack.Status {
	c.t.Helper()
	var list []pack.Status
	assert.NilError(c.t, json.Unmarshal([]byte(c.run(0, "contracts", "list", "--json").stdout), &list))
	byRoute := map[string]pack.Status{}
	for _, s := range list {
		byRoute[withoutHost(s.Route)] = s
	}
	return byRoute
}

func withoutHost(route string) string {
	return routeParameter.ReplaceAllString(strings.Replace(route, routeHost.FindString(route), " ", 1), "{x$1}")
}

func (c *trafficCase) hasRoutes(want map[string]string) {
	c.t.Helper()
	got := c.operations()
	assert.Check(c.t, len(got) == len(want), "the routes are %v", got)
	for route, effects := range want {
		s, ok := got[route]
		assert.Assert(c.t, ok, "%s is not among %v", route, got)
		assert.Check(c.t, effects == "" || slices.Contains(strings.Split(effects, "|"), string(s.Effect)), "%s is a %s", route, s.Effect)
	}
}

// blocked reports whether any operation of the pack is blocked.
func (c *trafficCase) blocked() bool {
	c.t.Helper()
	for _, s := range c.operations() {
		if len(s.BlockedBy) > 0 {
			return true
		}
	}
	return false
}
