package pack

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/fixtures/packs"
)

// firstKeys adds to keys each stored key below t that no since tag marks, as "Type.key".
func firstKeys(t reflect.Type, keys map[string]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		firstKeys(t.Elem(), keys)
	case reflect.Struct:
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			key := t.Name() + "." + name
			if name != "" && name != "-" && field.Tag.Get("since") == "" && !keys[key] {
				keys[key] = true
				firstKeys(field.Type, keys)
			}
		}
	}
}

func TestEveryKeyThatFormat1LacksSaysSo(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join("testdata", "format1.keys"))
	assert.NilError(t, err)
	keys := map[string]bool{}
	for _, file := range []any{Manifest{}, contracts.Contract{}, fixtures.Fixture{}, overlay{}, overlayContract{}, pending.File{}} {
		firstKeys(reflect.TypeOf(file), keys)
	}
	for key := range keys {
		assert.Check(t, slices.Contains(strings.Fields(string(text)), key), `%s is new: give it the tag since:"2"`, key)
	}
}

func TestBuiltInFilesCarryTheFormatThatTheyNeed(t *testing.T) {
	t.Parallel()
	for _, name := range packs.Names() {
		p, err := Open(name, HomeAt(t.TempDir()))
		assert.NilError(t, err)
		assert.Check(t, p.Manifest.Format >= store.FormatOf(p.Manifest), name)
		for _, c := range p.Contracts {
			assert.Check(t, c.Format >= store.FormatOf(c), "%s: %s", name, c.Operation)
		}
	}
}
