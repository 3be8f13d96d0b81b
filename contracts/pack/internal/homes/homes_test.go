package homes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A machine is a Windows profile folder with one packaged app.
type machine struct {
	Folders
	t       *testing.T
	private string
	clock   time.Time
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	env := map[string]string{"USERPROFILE": t.TempDir()}
	f := Of(func(name string) string { return env[name] })
	return &machine{Folders: f, t: t, private: filepath.Join(f.packages, "App_abc", privateCopy), clock: time.Unix(1e9, 0)}
}

// put writes a file that is newer than all before it.
func (m *machine) put(home, name, text string) {
	file := filepath.Join(home, name)
	m.clock = m.clock.Add(time.Minute)
	assert.NilError(m.t, os.MkdirAll(filepath.Dir(file), 0o700))
	assert.NilError(m.t, os.WriteFile(file, []byte(text), 0o600))
	assert.NilError(m.t, os.Chtimes(file, m.clock, m.clock))
	assert.NilError(m.t, os.Chtimes(filepath.Dir(file), m.clock, m.clock))
}

// read returns the files of the shared home that match a pattern, joined.
func (m *machine) read(pattern string) string {
	names, err := filepath.Glob(filepath.Join(m.Shared, pattern))
	assert.NilError(m.t, err)
	var all []byte
	for _, name := range names {
		data, err := os.ReadFile(name)
		assert.NilError(m.t, err)
		all = append(all, data...)
	}
	return string(all)
}

func (m *machine) join(ctx context.Context) error {
	shop := Pack{
		Settings: map[string]settings.Setting{
			"on": {Type: "bool"}, "most": {Type: "decimal"}, "store": {Type: "string"}, "city": {Type: "string"},
			"delivery.house": {Type: "string", Tool: true}, "delivery.flat": {Type: "string", Tool: true},
		},
		LoggedIn: func(s *vault.Secrets) bool { return s.Values["token"] != "" },
	}
	return m.Join(ctx, func(string) Pack { return shop }, func(string) {})
}

func (m *machine) isSingle(dir string) bool {
	others, _ := m.Others(dir)
	return len(others) == 0
}

const journalFile = "packs/shop/attempts.jsonl"

func event(attempt string, minute int, state string) string {
	return fmt.Sprintf(`{"format":1,"attempt":%q,"time":"2026-01-01T00:%02d:00Z","state":%q}`+"\n", attempt, minute, state)
}

func drift(day int) string {
	return fmt.Sprintf(`{"format":1,"route":"GET shop.example/cart","samples":[{"fixture":{"route":"GET shop.example/cart","time":"2026-01-%02dT00:00:00Z"}}]}`, day)
}

func TestWhichHomeIsUsed(t *testing.T) {
	m := newMachine(t)
	assert.Equal(t, m.Choose(""), m.Shared)
	m.put(m.roaming, "packs/shop/calls.jsonl", "{}\n")
	m.put(m.roaming, "vault/shop.json.lock", "")
	assert.Equal(t, m.Choose(""), m.Shared, "locks and logs are no home")

	m.put(m.private, journalFile, event("a", 1, "sending"))
	assert.Equal(t, m.Choose(""), m.private)
	assert.Check(t, m.isSingle(m.private))

	// This is how the app's own servers see its copy.
	assert.NilError(t, os.Link(filepath.Join(m.private, journalFile), filepath.Join(m.roaming, journalFile)))
	assert.Equal(t, m.Choose(""), m.private)
	assert.Check(t, m.isSingle(m.private))

	m.put(m.roaming, "packs/shop/config.json", `{"format":1}`)
	assert.Equal(t, m.Choose(""), m.roaming)
	assert.Equal(t, m.Choose(m.private), m.private)
	assert.Check(t, !m.isSingle(m.private) && !m.isSingle(m.roaming) && !m.isSingle(m.Shared))

	assert.NilError(t, os.Remove(filepath.Join(m.roaming, "packs/shop/config.json")))
	assert.Check(t, !m.isSingle(m.private), "the mark shows through a copy that hides all else")

	elsewhere := t.TempDir()
	assert.Equal(t, m.Choose(elsewhere), elsewhere)
	assert.Check(t, m.isSingle(elsewhere))

	assert.NilError(t, m.join(t.Context()))
	assert.Equal(t, m.Choose(""), m.Shared)
	assert.Equal(t, m.Choose(m.roaming), m.Shared)
	_, moved := m.Others(m.roaming)
	assert.Check(t, moved && m.isSingle(m.Shared))
}

// fill gives the terminal and the app a home each.
func (m *machine) fill() {
	m.put(m.roaming, journalFile, event("copied", 1, "sending")+event("t", 3, "sending")+event("copied", 9, "paid"))
	m.put(m.private, journalFile, event("copied", 1, "sending")+event("copied", 2, "unknown")+event("s", 5, "sending")+event("s", 4, "paid")+`{"form`)
	m.put(m.roaming, "packs/shop/config.json", `{"format":1,"on":false,"most":"500","store":"old","city":"Tver"}`)
	m.put(m.private, "packs/shop/config.json", `{"format":1,"on":true,"most":"9000","store":"new"}`)
	m.put(m.roaming, "vault/shop.json", `{"format":1,"values":{"token":"made-up"}}`)
	m.put(m.private, "vault/shop.json", `{"format":1,"values":{"device":"d"}}`)
	m.put(m.roaming, "packs/shop/findings/pending/cart.json", drift(1))
	m.put(m.private, "packs/shop/findings/"+store.CommitDir+"/pending/cart.json", drift(2))
	assert.NilError(m.t, os.MkdirAll(filepath.Join(m.private, "packs/shop/findings/pending"), 0o700))
	m.put(m.private, "packs/shop/browser/Cookies", "older")
	m.put(m.roaming, "packs/shop/browser/Cookies", "newer")
	m.put(m.private, "stand-in/packs/shop/doubts/a", "")
}

func (m *machine) checkJoined() {
	t := m.t
	assert.Check(t, m.isSingle(m.Shared) && !store.Exists(m.private) && !store.Exists(m.roaming))
	assert.Equal(t, m.read(journalFile), event("copied", 1, "sending")+event("copied", 2, "unknown")+event("t", 3, "sending")+
		event("s", 5, "sending")+event("s", 4, "paid")+`{"form`+"\n"+event("copied", 9, "paid"))
	for _, want := range []string{`"on": false`, `500`, `"store": "new"`, `"city": "Tver"`} {
		assert.Check(t, cmp.Contains(m.read("packs/shop/config.json"), want))
	}
	assert.Check(t, cmp.Contains(m.read("packs/shop/set-aside/*config.json"), "9000"))
	assert.Check(t, cmp.Contains(m.read("vault/shop.json"), "token"))
	assert.Check(t, cmp.Contains(m.read("packs/shop/set-aside/*shop.json"), "device"))
	assert.Equal(t, strings.Count(m.read("packs/shop/findings/pending/cart.json"), `"fixture"`), 2)
	assert.Equal(t, m.read("packs/shop/browser/Cookies")+" "+m.read("packs/shop/set-aside/*browser/Cookies"), "newer older")
	doubt, err := os.Stat(filepath.Join(m.Shared, "stand-in/packs/shop/doubts/a"))
	assert.NilError(t, err)
	assert.Check(t, doubt.ModTime().Equal(m.clock))
}

func TestJoinLosesNothing(t *testing.T) {
	m := newMachine(t)
	m.fill()
	for range 2 {
		assert.NilError(t, m.join(t.Context()))
		m.checkJoined()
	}
}

// A countdown is a context that ends once it has been asked so many times. Each lock asks.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAJoinThatIsCutShortIsFinishedByTheNext(t *testing.T) {
	m := newMachine(t)
	m.fill()
	cuts := 0
	for ; m.join(&countdown{Context: t.Context(), left: cuts}) != nil; cuts++ {
		assert.Assert(t, !m.isSingle(m.Choose("")), "after %d locks", cuts)
		assert.Assert(t, cuts < 100)
	}
	assert.Check(t, cuts > 3)
	m.checkJoined()
}

func TestAFileThatWasTakenInAndNotRemovedCountsOnce(t *testing.T) {
	m := newMachine(t)
	start := m.clock
	for range 2 {
		m.clock = start
		m.fill()
		assert.NilError(t, os.RemoveAll(filepath.Join(m.Shared, "packs/shop/browser"))) // a folder moves in one step
		assert.NilError(t, os.RemoveAll(filepath.Join(m.Shared, "packs/shop/set-aside")))
		assert.NilError(t, m.join(t.Context()))
		m.checkJoined()
	}
}

func TestJoinWaitsForAFirstPayment(t *testing.T) {
	m := newMachine(t)
	m.put(m.private, "packs/shop/config.json", `{"format":1}`)
	unlock, err := vault.Lock(t.Context(), filepath.Join(m.private, journalFile+".lock"))
	assert.NilError(t, err)
	joined := make(chan error)
	go func() { joined <- m.join(t.Context()) }()
	for store.Exists(filepath.Join(m.private, "packs/shop/config.json")) {
		time.Sleep(time.Millisecond)
	}
	m.put(m.private, journalFile, event("a", 1, "sending"))
	unlock()
	assert.NilError(t, <-joined)
	assert.Equal(t, m.read(journalFile), event("a", 1, "sending"))
}

func TestAHomeBehindALinkIsOne(t *testing.T) {
	m := newMachine(t)
	m.put(m.Shared, journalFile, event("a", 1, "sending"))
	assert.NilError(t, os.MkdirAll(filepath.Dir(m.roaming), 0o700))
	if os.Symlink(m.Shared, m.roaming) != nil || !store.Exists(m.roaming) {
		t.Skip("this system does not let the test make a link")
	}
	assert.Check(t, m.isSingle(m.Shared))
	assert.NilError(t, m.join(t.Context()))
	assert.Equal(t, m.read(journalFile), event("a", 1, "sending"))
}

func TestAnAttemptThatEndedInTwoWaysKeepsTheGraver(t *testing.T) {
	t.Parallel()
	begun := event("a", 1, "sending") + event("a", 2, "held")
	for name, c := range map[string]struct{ one, other, want string }{
		"paid, and called off in a stale copy": {one: event("a", 3, "paid"), other: event("a", 4, "cancelled"), want: "paid"},
		"lost, and failed in a stale copy":     {one: event("a", 3, "unknown"), other: event("a", 4, "failed"), want: "unknown"},
		"corrected by one who knew":            {one: event("a", 3, "paid"), other: event("a", 3, "paid") + event("a", 4, "failed"), want: "failed"},
		"settled in one copy alone":            {other: event("a", 4, "failed"), want: "failed"},
	} {
		one, other := []byte(begun+c.one), []byte(begun+c.other)
		for _, merged := range [][]byte{mergeLines(one, other), mergeLines(other, one)} {
			assert.Check(t, strings.HasSuffix(string(merged), fmt.Sprintf("%q}\n", c.want)), "%s: %s", name, merged)
			assert.Equal(t, string(mergeLines(one, merged)), string(merged), "%s, taken in twice", name)
			assert.Equal(t, string(mergeLines(other, merged)), string(merged), "%s, taken in twice", name)
		}
	}
}

func TestWhatToolsRememberIsNotMixed(t *testing.T) {
	m := newMachine(t)
	m.put(m.roaming, "packs/shop/config.json", `{"format":1,"delivery.house":"first","delivery.flat":"12"}`)
	m.put(m.private, "packs/shop/config.json", `{"format":1,"delivery.house":"second"}`)
	assert.NilError(t, m.join(t.Context()))
	assert.Check(t, cmp.Contains(m.read("packs/shop/config.json"), "second"))
	assert.Check(t, !strings.Contains(m.read("packs/shop/config.json"), "flat"))
	assert.Check(t, cmp.Contains(m.read("packs/shop/set-aside/*config.json"), "flat"))
}
