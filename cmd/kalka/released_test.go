package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// testdata/released records what the last release offered, as its own binary showed
// it. This build may add to that, and may take nothing away. After a release, record it:
//
//	KALKA_RELEASE=/path/to/kalka go test ./cmd/kalka -run TestReleased
var releaseToRecord = os.Getenv("KALKA_RELEASE")

// probed returns kalka with these arguments: the release while it is recorded, and otherwise this build.
func (u *user) probed(args ...string) *exec.Cmd {
	if releaseToRecord != "" {
		return u.prepare(exec.Command(releaseToRecord, args...))
	}
	return u.command(args...)
}

// released returns a file of the record. While the release is recorded, it first writes now there.
func released(t *testing.T, name string, now []byte) []byte {
	t.Helper()
	file := filepath.Join("testdata", "released", name)
	if releaseToRecord != "" {
		assert.NilError(t, os.WriteFile(file, now, 0o600))
	}
	data, err := os.ReadFile(file)
	assert.NilError(t, err)
	return data
}

// facts are lines that say what a build offers.
type facts map[string]bool

func (f facts) add(words ...string) { f[strings.Join(words, " ")] = true }

func (f facts) assertCover(t *testing.T, name string) {
	t.Helper()
	now := strings.Join(slices.Sorted(maps.Keys(f)), "\n") + "\n"
	before := strings.Split(strings.TrimSpace(string(released(t, name, []byte(now)))), "\n")
	assert.Assert(t, len(before) > 50)
	for _, fact := range before {
		assert.Check(t, f[fact], "the release had this, and this build does not: %s", fact)
	}
}

var (
	commandList = regexp.MustCompile(`\nAvailable Commands:\n((?:  .*\n)+)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  .*?( \(default "[^"]*"\))?$`)
)

func TestReleasedCommandsAndFlags(t *testing.T) {
	t.Parallel()
	u, offered := newUser(t), facts{}
	for commands := []string{"kalka"}; len(commands) > 0; commands = commands[1:] {
		command := commands[0]
		offered.add(command)
		help := u.finish(u.probed(append(strings.Fields(command)[1:], "--help")...)).stdout
		_, usage, _ := strings.Cut(help, "Usage:")
		for _, m := range flagLine.FindAllStringSubmatch(usage, -1) {
			short, long, takesValue, byDefault := m[1], m[2], m[3] != "", m[4]
			if takesValue {
				long += " VALUE"
			}
			offered.add(command, long)
			offered.add(command, long+byDefault)
			if short != "" {
				offered.add(command, short)
			}
		}
		if list := commandList.FindStringSubmatch(usage); list != nil {
			for line := range strings.Lines(list[1]) {
				commands = append(commands, command+" "+strings.Fields(line)[0])
			}
		}
	}
	for _, ref := range []string{"pyaterochka", "tbank"} {
		listing := u.finish(u.probed("config", ref)).stdout
		for _, m := range regexp.MustCompile(`(?m)^(\S+) = `).FindAllStringSubmatch(listing, -1) {
			offered.add("kalka config", ref, m[1])
		}
	}
	offered.assertCover(t, "commands.txt")
}

func TestReleasedJSONKeys(t *testing.T) {
	t.Parallel()
	u, offered := storedUser(t), facts{}
	examples, err := filepath.Abs(filepath.Join(repository, "docs", "examples"))
	assert.NilError(t, err)
	assert.NilError(t, os.CopyFS(u.dir, os.DirFS(examples)))
	for _, line := range []string{
		"contracts list --pack shop --json",
		"contracts list --pack pyaterochka --json",
		"contracts verify --pack shop --format json",
		"contracts verify --pack shop --format sarif",
		"contracts verify --pack pyaterochka --format json",
		"contracts verify --pack shop --har shop-changed.har --format json",
		"import-har shop.har --pack new --json",
		"import-har shop-changed.har --pack shop --json",
		"attempts pyaterochka --json",
		"attempts tbank --stand-in --json",
	} {
		r := u.finish(u.probed(strings.Fields(line)...))
		assert.Assert(t, jsontext.Value(r.stdout).IsValid(), "%s: %s", line, r.output())
		offered.addKeys(fmt.Sprintf("%s (status %d): $", line, r.status), jsontext.Value(r.stdout))
	}
	offered.assertCover(t, "json-keys.txt")
}

func TestReleasedKeysOfACapturesReport(t *testing.T) {
	t.Parallel()
	u, offered := storedUser(t), facts{}
	drifted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"email": "a@shop.example", "items": [{"product_id": 7, "quantity": 2}], "sum": "10.50"}`)
	}))
	defer drifted.Close()

	p := u.startProxy(u.probed("capture", "--pack", "shop", "--no-browser", "--rehearse", "--upstream", drifted.URL))
	p.send(hartest.Entry{Method: http.MethodGet, URL: "https://shop.example/api/cart", Header: http.Header{}})
	p.send(hartest.Entry{Method: http.MethodPost, URL: "https://shop.example/api/cart/items", Body: `{"product_id":7,"quantity":2}`, Header: http.Header{}})
	status := p.interrupt()
	report, err := os.ReadFile(p.await(`Report: (.+)\n`))
	assert.NilError(t, err)
	offered.addKeys(fmt.Sprintf("capture (status %d): $", status), report)
	offered.assertCover(t, "capture-report-keys.txt")
}

var kindNames = map[jsontext.Kind]string{'{': "object", '[': "list", '"': "string", '0': "number", 't': "boolean", 'f': "boolean", 'n': "null"}

// addKeys adds each path of a document, with its type.
func (f facts) addKeys(path string, v jsontext.Value) {
	f.add(path, kindNames[v.Kind()])
	for name, member := range fixtures.Members(v) {
		if v.Kind() == '[' {
			f.addKeys(path+"[]", member)
		} else {
			f.addKeys(path+"."+name, member)
		}
	}
}
