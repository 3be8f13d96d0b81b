package pack

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures/packs"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestAPackOpenedByItsManifestIsWholeOnceAskedFor(t *testing.T) {
	for _, name := range packs.Names() {
		home := HomeAt(t.TempDir())
		whole, err := Open(name, home)
		assert.NilError(t, err)
		p, err := OpenManifest(name, home)
		assert.NilError(t, err)
		assert.Assert(t, reflect.DeepEqual(p.Manifest, whole.Manifest), "checking the manifest of %s changes it", name)
		assert.Equal(t, len(p.Contracts), 0)

		first, err := p.Current(t.Context())
		assert.NilError(t, err)
		assert.Equal(t, len(first.Contracts), len(whole.Contracts))
		again, err := p.Current(t.Context())
		assert.NilError(t, err)
		assert.Assert(t, again == first, "the contracts were read twice")

		assert.NilError(t, os.MkdirAll(p.dir, 0o700))
		assert.NilError(t, os.WriteFile(filepath.Join(p.dir, overlayFile), []byte("{"), 0o600))
		_, err = p.Current(t.Context())
		assert.ErrorContains(t, err, overlayFile)
	}
}

func TestACallSeesTheChangesThatBearOnIt(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	longAgo := time.Now().Add(-time.Hour) // so that a coarse clock cannot hide a change
	assert.NilError(t, os.Chtimes(filepath.Join(r.dir, "contracts"), longAgo, longAgo))
	p := r.open()
	reloads := func(operation string) bool {
		now, err := p.CurrentFor(t.Context(), operation)
		assert.NilError(t, err)
		return now != p
	}
	r.edit("contracts/get_news.json", `"read"`, `"write"`)
	assert.Check(t, !reloads("get_cart"))
	assert.Check(t, reloads("get_news"))
	assert.Check(t, reloads(addItem))
	r.set("get_news", "summary", "The news.")
	assert.Check(t, reloads("get_cart"))
}

func TestAWriteInALargePackSeesTheChangesThatBearOnIt(t *testing.T) {
	t.Parallel()
	r := shopRig(t)
	for i := range maxAlwaysSwept {
		name := fmt.Sprint("other_", i)
		text := fmt.Sprintf(`{"format":1,"operation":%q,"effect":"money","variants":[{"name":"a","route":"POST shop.example/%[1]s",
			"evidence":{"request":"reported","answer":"reported"}}]}`, name)
		assert.NilError(t, os.WriteFile(filepath.Join(r.dir, contractFile(name)), []byte(text), 0o600))
	}
	reloads := func(operation, edited string, sinceSweep time.Duration) bool {
		p := r.open()
		r.edit(contractFile(edited), `"effect"`, ` "effect"`)
		p.swept.Store(time.Now().Add(-sinceSweep))
		now, err := p.CurrentFor(t.Context(), operation)
		assert.NilError(t, err)
		return now != p
	}
	assert.Check(t, reloads(addItem, addItem, 0))
	assert.Check(t, reloads(addItem, "get_cart", 0))
	assert.Check(t, !reloads(addItem, "get_news", -time.Hour))
	assert.Check(t, reloads(addItem, "get_news", 2*sweepEvery))
	assert.Check(t, reloads("other_0", "get_news", -time.Hour))
}

func TestTrafficThatHasEndedImportsTheSame(t *testing.T) {
	t.Parallel()
	var packs []map[string]string
	for _, end := range []bool{false, true} {
		r := newRig(t)
		p := r.open()
		traffic := r.traffic(p, TrafficOptions{}, []hartest.Entry{get(1, "/cart", soundCart), get(1, "/news", `{"title":"x"}`)})
		later := hartest.HAR(get(2, "/cart", `{"total":null}`))
		assert.NilError(t, traffic.Read(t.Context(), bytes.NewReader(later)))
		if end {
			traffic.End()
			assert.ErrorContains(t, traffic.Read(t.Context(), bytes.NewReader(later)), "has ended")
		}
		_, err := p.Import(t.Context(), traffic, false)
		assert.NilError(t, err)
		packs = append(packs, r.files())
	}
	assert.DeepEqual(t, packs[0], packs[1])
}
