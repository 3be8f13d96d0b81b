package pack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har/hartest"
)

// copied returns a rig for a copy of the pack, in the same home.
func (r *rig) copied() *rig {
	other := &rig{t: r.t, dir: filepath.Join(r.t.TempDir(), "elsewhere"), home: r.home}
	assert.NilError(r.t, os.CopyFS(other.dir, os.DirFS(r.dir)))
	return other
}

func TestABlockFollowsACopyOfThePack(t *testing.T) {
	t.Parallel()
	const blocked = "FIELD_REMOVED total"
	for name, tc := range map[string]struct {
		then           func(first, second *rig)
		inFirst, inTwo string
	}{
		"nothing":             {func(_, _ *rig) {}, blocked, blocked},
		"accept in the first": {func(first, _ *rig) { first.accept() }, "", blocked},
		"accept in the copy":  {func(_, second *rig) { second.accept() }, blocked, ""},
		"older traffic":       {func(_, second *rig) { second.verify(get(1, "/cart", soundCart)) }, blocked, blocked},
		"newer traffic":       {func(first, _ *rig) { first.verify(get(3, "/cart", soundCart)) }, "", ""},
		"an edit": {func(_, second *rig) {
			second.edit("contracts/get_cart.json", `"effect"`, `"summary": "The cart.", "effect"`)
		}, blocked, blocked},
		"a false alarm": {func(_, second *rig) {
			assert.NilError(second.t, second.open().DiscardPending(second.t.Context(), "get_cart"))
		}, blocked, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := shopRig(t)
			first.verify(get(2, "/cart", noTotal))
			second := first.copied()
			tc.then(first, second)
			assert.Equal(t, first.blockers(addItem), tc.inFirst)
			assert.Equal(t, second.blockers(addItem), tc.inTwo)
		})
	}
}

func TestUndatedDriftIsLiftedOnlyByWhatComesAfterIt(t *testing.T) {
	t.Parallel()
	future := get(1, "/cart", noTotal)
	future.Time = time.Now().AddDate(1, 0, 0)
	r := shopRig(t)
	r.add(future)
	r.add(get(5, "/cart", soundCart))
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total")
	r.add(hartest.Entry{Time: time.Now().Add(time.Second), URL: future.URL, Answer: soundCart})
	assert.Equal(t, r.blockers(addItem), "")
}

func TestDriftThatCannotBeSavedStillBlocks(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	p := r.open()
	// A link to nowhere reads as a folder that is not there, and cannot be made into one.
	assert.NilError(t, os.MkdirAll(p.StateDir(), 0o700))
	if err := os.Symlink(filepath.Join(t.TempDir(), "no", "where"), p.findingsDir()); err != nil {
		t.Skip("this system makes no links")
	}
	report, err := p.Verify(t.Context(), r.traffic(p, TrafficOptions{}, []hartest.Entry{get(2, "/cart", noTotal)}).Fixtures())
	assert.NilError(t, err)
	assert.Assert(t, report.Unkept != nil)
	assert.DeepEqual(t, report.Blocked, []string{addItem})

	assert.NilError(t, os.Remove(p.findingsDir()))
	assert.Assert(t, strings.Contains(r.blockers(addItem), "could not be saved"), "another process is not blocked")
	standing, err := p.Standing(t.Context(), p.Contract("get_cart"))
	assert.NilError(t, err)
	assert.Equal(t, keys(standing), "FIELD_REMOVED total")
	assert.Equal(t, r.blockers(addItem), "FIELD_REMOVED total", "it was not saved once it could be")
	r.accept()
	assert.Equal(t, r.blockers(addItem), "")
}
