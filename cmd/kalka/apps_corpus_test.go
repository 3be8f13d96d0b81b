package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// A recordedApp is what is true of the recordings of one real app.
type recordedApp struct {
	name string
	// counts gives the number of operations whose route holds each text.
	counts  map[string]int
	effects map[string]contracts.Effect
	hidden  int
	private string // a pattern of what must not be in the pack
	sound   []string
	// broken gives, by recording, the routes that must break. With only, no other may.
	broken map[string][]string
	only   bool
	// question, if set, is asked only in new-a, and must count as another case.
	question string
}

var recordedApps = []recordedApp{
	{
		name: "syncthing", counts: map[string]int{"": 27}, hidden: 2, private: `holiday|dydja|YEA6HDK|MFZWI3D`,
		sound:  []string{"old-b"},
		broken: map[string][]string{"new-a": {"GET /rest/config", "PUT /rest/config"}},
	},
	{
		name: "transmission", counts: map[string]int{"": 9, "/rpc#": 9}, private: `wedding|old-backup`,
		effects: map[string]contracts.Effect{
			"#session-get": contracts.Read, "#session-stats": contracts.Read, "#torrent-get": contracts.Read,
			"#session-set": contracts.Write, "#torrent-add": contracts.Write, "#torrent-remove": contracts.Write,
			"#torrent-start": contracts.Write, "#torrent-stop": contracts.Write,
		},
		sound:  []string{"old-b"},
		broken: map[string][]string{"old-b-renamed": {"POST /transmission/rpc#torrent-get"}}, only: true,
	},
	{
		name: "jupyter", counts: map[string]int{"/api/contents/{x...}": 7, "/lab/api/settings/": 1}, hidden: 2,
		private: `holiday|budget|divorce|untitled\.`,
		broken:  map[string][]string{"new-a": nil}, question: "query.ids_only=true",
		sound: []string{"old-b"},
	},
	{
		name: "nodered", counts: map[string]int{"": 19, "POST /auth/token": 1}, hidden: 9, private: `marigold|boiler|garage`,
		broken: map[string][]string{"new-a": nil},
		sound:  []string{"old-b"},
	},
	{
		name: "vendure", counts: map[string]int{"/admin-api#": 27}, hidden: 2, private: `teapot|okonkwo|\bmira\b`,
		sound: []string{"old-b", "old-c"},
	},
}

func TestRecordingsOfRealApps(t *testing.T) {
	skipIfShort(t, "it starts kalka for each recording")
	t.Parallel()
	dir := hartest.Corpus(t, "..", "apps", "recordings")
	if _, err := os.Stat(dir); err != nil && os.Getenv("KALKA_TEST_ALL") != "1" {
		t.Skip("there is no apps/recordings beside the folder that KALKA_CORPUS names")
	}
	for _, app := range recordedApps {
		t.Run(app.name, func(t *testing.T) {
			t.Parallel()
			c := &trafficCase{user: newUser(t)}
			file := func(recording string) string { return filepath.Join(dir, app.name+"-"+recording+".har.gz") }
			said := c.run(0, "import-har", file("old-a"), "--save-session").output() + c.run(0, "contracts", "accept").output()
			private := regexp.MustCompile("(?i)" + app.private)
			assert.Check(t, is.Equal(private.FindString(said), ""))
			assertNoneOnDisk(t, filepath.Join(c.dir, "p"), private)
			app.checkOperations(c)

			for _, recording := range append([]string{"old-a"}, app.sound...) {
				assert.Check(t, is.Len(c.brokenRoutes(file(recording)), 0), recording)
			}
			if app.question != "" {
				_, v := c.verifyFile(file("new-a"))
				isCase := func(f contracts.Finding) bool {
					return f.Rule == contracts.CaseAdded && strings.Contains(f.Got, app.question)
				}
				assert.Check(t, slices.ContainsFunc(v.Findings.Only(contracts.Warning), isCase), "%s is no new case", app.question)
			}
			operations := c.operations()
			for recording, want := range app.broken {
				got := c.brokenRoutes(file(recording))
				for _, route := range want {
					assert.Check(t, is.Contains(got, route), recording)
				}
				assert.Check(t, !app.only || len(got) == len(want), "%s breaks %v", recording, got)
				for _, route := range got {
					assert.Check(t, !operations[route].Hidden, "%s breaks %s", recording, route)
				}
			}
		})
	}
}

func (app recordedApp) checkOperations(c *trafficCase) {
	counts, hidden := map[string]int{}, 0
	for route, s := range c.operations() {
		for text := range app.counts {
			if strings.Contains(route, text) {
				counts[text]++
			}
		}
		for end, effect := range app.effects {
			assert.Check(c.t, !strings.HasSuffix(route, end) || s.Effect == effect, "%s is a %s", route, s.Effect)
		}
		if s.Hidden {
			hidden++
		}
	}
	assert.Check(c.t, is.DeepEqual(counts, app.counts))
	assert.Check(c.t, is.Equal(hidden, app.hidden))
}

// brokenRoutes verifies a file in a fresh home, and returns the routes that it breaks, without their host.
func (c *trafficCase) brokenRoutes(file string) []string {
	c.t.Helper()
	_, v := c.verifyFile(file)
	var routes []string
	for _, f := range v.Findings.Only(contracts.Breaking) {
		routes = append(routes, withoutHost(f.Route))
	}
	return slices.Compact(slices.Sorted(slices.Values(routes)))
}
