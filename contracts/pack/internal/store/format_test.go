package store

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

type outline struct {
	Format int             `json:"format"`
	Parts  map[string]*bit `json:"parts,omitempty"`
}

type bit struct {
	Old    string   `json:"old,omitzero"`
	New    []string `json:"new,omitempty" since:"2"`
	Loaded *bit     `json:"-"`
	parent *bit
}

func TestAFileIsWrittenInTheLowestFormatThatSaysWhatItHolds(t *testing.T) {
	t.Parallel()
	loop := &bit{Old: "a"}
	loop.parent = loop
	for name, tc := range map[string]struct {
		part *bit
		want int
	}{
		"old keys":            {&bit{Old: "a"}, 1},
		"an empty new key":    {&bit{New: []string{}}, 1},
		"a new key":           {&bit{New: []string{"a"}}, 2},
		"what is not written": {&bit{Loaded: &bit{New: []string{"a"}}}, 1},
		"a loop":              {loop, 1},
	} {
		dir := t.TempDir()
		var c Change
		c.Put(Contract, "a.json", outline{Format: 7, Parts: map[string]*bit{"x": tc.part}})
		assert.NilError(t, c.Commit(dir, false))
		var got outline
		_, err := At(dir).Read(Contract, "a.json", &got)
		assert.NilError(t, err)
		assert.Equal(t, got.Format, tc.want, name)
	}
}

func TestEachKindRefusesAFormatBeyondItsOwn(t *testing.T) {
	t.Parallel()
	dir, early := t.TempDir(), Kind{name: "early", newest: 1}
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "a.json"), []byte(`{"format":2,"unheard_of":1}`), 0o600))
	_, err := At(dir).Read(early, "a.json", &outline{})
	assert.ErrorContains(t, err, "a.json has format 2, and this kalka reads format 1: upgrade kalka")

	var c Change
	c.Put(early, "b.json", outline{Parts: map[string]*bit{"x": {New: []string{"a"}}}})
	assert.ErrorContains(t, c.Commit(dir, false), "would need format 2")
}

func TestANewValueUnderAnOldKeyRaisesTheFormat(t *testing.T) {
	t.Parallel()
	withField := func(name string, label bool) *contracts.Type {
		return &contracts.Type{Kind: contracts.TypeObject, Fields: []contracts.Field{{Name: name, Type: &contracts.Type{Kind: contracts.TypeString, Label: label}}}}
	}
	assert.Equal(t, FormatOf(withField("draft", false)), 1)
	assert.Equal(t, FormatOf(withField("draft?", false)), 2)
	assert.Equal(t, FormatOf(withField("draft", true)), 2)
	assert.Equal(t, FormatOf(fixtures.Route{Method: "GET", Host: "shop.example", Path: "/files/{path}"}), 1)
	assert.Equal(t, FormatOf(fixtures.Route{Method: "GET", Host: "shop.example", Path: "/files/{path...}"}), 2)
}
