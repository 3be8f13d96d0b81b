package pack

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// inCorpus returns a path in the corpus, and skips the test if there is none.
func inCorpus(t *testing.T, elems ...string) string {
	t.Helper()
	dir := os.Getenv("KALKA_CORPUS")
	if dir == "" {
		assert.Assert(t, os.Getenv("KALKA_TEST_ALL") != "1", "KALKA_CORPUS is not set")
		t.Skip("KALKA_CORPUS is not set")
	}
	return filepath.Join(append([]string{dir}, elems...)...)
}

func gunzip(t *testing.T, file string) []byte {
	t.Helper()
	packed, err := os.ReadFile(file)
	assert.NilError(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	assert.NilError(t, err)
	data, err := io.ReadAll(r)
	assert.NilError(t, err)
	return data
}

// A learned is a pack that has imported and accepted one file.
type learned struct {
	t      *testing.T
	pack   *Pack
	routes map[string]bool
}

func learn(t *testing.T, file []byte) *learned {
	t.Helper()
	r := newRig(t)
	l := &learned{t: t, pack: r.open(), routes: map[string]bool{}}
	done, err := l.pack.Import(t.Context(), l.read(file), false)
	assert.NilError(t, err)
	for _, f := range done.Fixtures {
		l.routes[f.Route.Key()] = true
	}
	_, err = r.open().Accept(t.Context())
	assert.NilError(t, err)
	l.pack = r.open()
	return l
}

func (l *learned) read(file []byte) *Traffic {
	l.t.Helper()
	traffic := l.pack.NewTraffic(TrafficOptions{})
	assert.NilError(l.t, traffic.Read(l.t.Context(), bytes.NewReader(file)))
	return traffic
}

// verify checks a file, and keeps nothing of it.
func (l *learned) verify(file []byte) *contracts.Verdict {
	l.t.Helper()
	return contracts.Verify(l.pack.Contracts, l.read(file).Fixtures(), func(r fixtures.Route) bool { return l.routes[r.Key()] })
}

// TestDriftScore scores verdicts from both sides, on pairs of recordings of an
// unchanged service. docs/rules.md gives the method and the figures; -v lists each miss.
func TestDriftScore(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	files, err := filepath.Glob(inCorpus(t, "pairs", "*.a.har.gz"))
	assert.NilError(t, err)
	const seeds, breaks = 3, 6
	var checked, alarms int
	var planted, caught [seeds]int
	for n, file := range files {
		name := strings.TrimSuffix(file, ".a.har.gz")
		a, b := gunzip(t, file), gunzip(t, name+".b.har.gz")
		l := learn(t, a)
		verdict := l.verify(b)
		falseAlarms := verdict.Findings().Only(contracts.Breaking)
		shown, broken := map[string]bool{}, map[string]bool{}
		for _, ch := range verdict.Checked {
			if ch.Unseen == "" {
				shown[ch.Contract.Operation] = true
			}
		}
		for _, f := range falseAlarms {
			broken[f.Operation] = true
			t.Logf("%s: false alarm: %s", filepath.Base(name), f)
		}
		checked, alarms = checked+len(shown), alarms+len(broken)

		second := entriesOf(t, b)
		choices := plantings(entriesOf(t, a), second)
		for seed := range seeds {
			chance := rand.New(rand.NewPCG(uint64(seed), uint64(n)))
			for _, i := range chance.Perm(len(choices))[:min(breaks, len(choices))] {
				p := choices[i]
				field := p.fields[chance.IntN(len(p.fields))]
				named := func(f contracts.Finding) bool {
					return strings.HasSuffix(strings.TrimSuffix(f.Field, renamedEnding), field.key) && !slices.Contains(falseAlarms, f)
				}
				planted[seed]++
				if slices.ContainsFunc(l.verify(p.plant(t, second, field)).Findings().Only(contracts.Breaking), named) {
					caught[seed]++
				} else {
					t.Logf("%s: missed: %s %s.%s in %v", filepath.Base(name), p.change, field.object, field.key, p.bodies)
				}
			}
		}
	}
	t.Logf("false alarms on %d of %d operations; %v of %v breaks caught", alarms, checked, caught, planted)
	assert.Check(t, checked >= 225)
	assert.Check(t, 100*alarms <= 2*checked)
	for seed := range seeds {
		assert.Check(t, 100*caught[seed] >= 97*planted[seed], "seed %d", seed)
	}
}

// A scoredEntry is an entry of a HAR, with what the scorer does not look at left as it is.
type scoredEntry struct {
	Request struct {
		Method   string         `json:"method"`
		URL      string         `json:"url"`
		PostData scoredBody     `json:"postData,omitzero"`
		Rest     jsontext.Value `json:",inline"`
	} `json:"request"`
	Response struct {
		Status  int            `json:"status"`
		Content scoredBody     `json:"content"`
		Rest    jsontext.Value `json:",inline"`
	} `json:"response"`
	Rest jsontext.Value `json:",inline"`
}

type scoredBody struct {
	Text string         `json:"text,omitzero"`
	Rest jsontext.Value `json:",inline"`
}

type scoredFile struct {
	Log struct {
		Entries []scoredEntry `json:"entries"`
	} `json:"log"`
}

func entriesOf(t *testing.T, file []byte) []scoredEntry {
	t.Helper()
	var f scoredFile
	assert.NilError(t, json.Unmarshal(file, &f))
	return f.Log.Entries
}

// A bodySet names the requests or the answers on a rough route, which is worked out with no help from kalka.
type bodySet struct {
	route   string
	request bool
}

var routeWord = regexp.MustCompile(`^([a-z_-]{0,24}|v\d)$`)

// body returns the JSON request or answer of a success, or nil. A search by POST is no write.
func (e *scoredEntry) body(request bool) (bodySet, *scoredBody) {
	body := &e.Response.Content
	if request {
		body = &e.Request.PostData
	}
	u, err := url.Parse(e.Request.URL)
	search := request && strings.Contains(e.Request.URL, "search")
	if err != nil || e.Response.Status/100 != 2 || search || !jsontext.Value(body.Text).IsValid() {
		return bodySet{}, nil
	}
	words := strings.Split(u.EscapedPath(), "/")
	for i, word := range words {
		if !routeWord.MatchString(word) {
			words[i] = "{}"
		}
	}
	return bodySet{route: e.Request.Method + " " + u.Hostname() + strings.Join(words, "/"), request: request}, body
}

// A steadyField is a scalar, three names deep at most, that is in every body and in every object at its place.
type steadyField struct{ object, key string }

var plainPlace = regexp.MustCompile(`^(\[\])*(\.[a-z][A-Za-z_]{1,30}(\[\])*){1,3}$`)

func steadyFields(bodies []jsontext.Value) []steadyField {
	type typed struct {
		steadyField
		text bool
	}
	objects, values, documents := map[string]int{}, map[typed]int{}, map[steadyField]int{}
	for _, body := range bodies {
		seen := map[steadyField]bool{}
		rewrite(body, "", func(at string, object jsontext.Value) jsontext.Value {
			objects[at]++
			for key, v := range fixtures.Members(object) {
				if !strings.ContainsRune("{[n", rune(v.Kind())) && !strings.Contains(key, ".") && plainPlace.MatchString(at+"."+key) {
					field := steadyField{object: at, key: key}
					values[typed{steadyField: field, text: v.Kind() == '"'}]++
					seen[field] = true
				}
			}
			return object
		})
		for field := range seen {
			documents[field]++
		}
	}
	var steady []steadyField
	for field, n := range values {
		if n == objects[field.object] && documents[field.steadyField] == len(bodies) {
			steady = append(steady, field.steadyField)
		}
	}
	slices.SortFunc(steady, func(a, b steadyField) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return steady
}

// rewrite returns a document with each object passed through edit.
func rewrite(v jsontext.Value, at string, edit func(at string, object jsontext.Value) jsontext.Value) jsontext.Value {
	if v.Kind() != '{' && v.Kind() != '[' {
		return v
	}
	out := contracts.NewComposite(v.Kind())
	for name, member := range fixtures.Members(v) {
		below := at + "[]"
		if v.Kind() == '{' {
			below = at + "." + name
		}
		out.Add(name, rewrite(member, below, edit))
	}
	if v.Kind() == '[' {
		return out.Value()
	}
	return edit(at, out.Value())
}

// A planting is a change that can be made to any of some fields.
type planting struct {
	bodies bodySet
	change string
	fields []steadyField
}

const renamedEnding = "_value"

// plantings returns the breaks that can be planted on the routes that both halves have.
func plantings(halves ...[]scoredEntry) []planting {
	bodies, inHalves := map[bodySet][]jsontext.Value{}, map[bodySet]int{}
	for half, entries := range halves {
		for _, e := range entries {
			for _, request := range []bool{false, true} {
				if set, body := e.body(request); body != nil {
					bodies[set] = append(bodies[set], jsontext.Value(body.Text))
					inHalves[set] |= 1 << half
				}
			}
		}
	}
	var all []planting
	for _, set := range slices.SortedFunc(maps.Keys(bodies), func(a, b bodySet) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		fields := steadyFields(bodies[set])
		if inHalves[set] != 1<<len(halves)-1 || len(fields) == 0 {
			continue
		}
		for _, change := range []string{"rename", "remove", "retype"} {
			if change == "rename" || !set.request {
				all = append(all, planting{bodies: set, change: change, fields: fields})
			}
		}
	}
	return all
}

// plant returns a HAR of the entries, with the change made to one field.
func (p planting) plant(t *testing.T, entries []scoredEntry, field steadyField) []byte {
	t.Helper()
	change := func(at string, object jsontext.Value) jsontext.Value {
		out := contracts.NewComposite('{')
		for key, v := range fixtures.Members(object) {
			switch {
			case at != field.object || key != field.key:
				out.Add(key, v)
			case p.change == "rename":
				out.Add(key+renamedEnding, v)
			case p.change == "retype" && v.Kind() == '"':
				out.Add(key, jsontext.Value("7"))
			case p.change == "retype":
				out.Add(key, contracts.Quote("seven"))
			}
		}
		return out.Value()
	}
	var file scoredFile
	file.Log.Entries = slices.Clone(entries)
	for i := range file.Log.Entries {
		if set, body := file.Log.Entries[i].body(p.bodies.request); body != nil && set == p.bodies {
			body.Text = string(rewrite(jsontext.Value(body.Text), "", change))
		}
	}
	data, err := json.Marshal(file)
	assert.NilError(t, err)
	return data
}

// skipIfShort is for the tests that check thousands of cases, one after another.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it checks thousands of cases")
	}
}
