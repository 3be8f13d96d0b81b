package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

// repository is the module's root, from this package's folder.
var repository = filepath.Join("..", "..")

// rooms lists the top-level packages. Each may import only itself and those before it.
var rooms = []string{"redact", "har", "fixtures", "contracts", "capture", "server", "cmd"}

func TestAPackageImportsOnlyFromItsOwnRoomAndThoseAbove(t *testing.T) {
	t.Parallel()
	const module = "github.com/kalka-mcp/kalka/"
	checked := 0
	for rank, room := range rooms {
		assert.NilError(t, fs.WalkDir(os.DirFS(repository), room, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.Contains(name, "/testdata/") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(repository, name), nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				full, _ := strconv.Unquote(spec.Path.Value)
				imported, ours := strings.CutPrefix(full, module)
				if !ours {
					continue
				}
				checked++
				theirs, _, _ := strings.Cut(imported, "/")
				assert.Check(t, slices.Index(rooms, theirs) <= rank, "%s imports %s", name, imported)
				if path.Dir(name) == "server" && !strings.HasSuffix(name, "_test.go") && strings.HasPrefix(imported, "server/") {
					assert.Check(t, strings.HasPrefix(imported, "server/internal/"), "%s imports %s", name, imported)
				}
			}
			return nil
		}))
	}
	assert.Assert(t, checked > 100)
}
