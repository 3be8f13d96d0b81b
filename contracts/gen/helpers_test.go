package gen_test

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/gen"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// shop returns the folder of a copy of the handwritten pack.
func shop(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	assert.NilError(t, os.CopyFS(dir, os.DirFS("testdata/shop")))
	return dir
}

func open(t *testing.T, dir string) *pack.Pack {
	t.Helper()
	p, err := pack.OpenOrNew(dir, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	return p
}

// importInto adds a HAR to the pack in dir, and returns the pack as it then is.
func importInto(t *testing.T, dir string, file io.Reader) *pack.Pack {
	t.Helper()
	p := open(t, dir)
	traffic := p.NewTraffic(pack.TrafficOptions{})
	assert.NilError(t, traffic.Read(t.Context(), file))
	_, err := p.Import(t.Context(), traffic, false)
	assert.NilError(t, err)
	return open(t, dir)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	assert.NilError(t, os.WriteFile(path, []byte(content), 0o644))
}

// addContract writes a read whose other members are given as JSON.
func addContract(t *testing.T, dir, operation, members string) {
	t.Helper()
	write(t, filepath.Join(dir, "contracts", operation+".json"), fmt.Sprintf(`{"format": 1, "operation": %q, "effect": "read", %s,
		"variants": [{"name": "v1", "route": "GET shop.example/%[1]s", "evidence": {"request": "reported", "answer": "reported"}}]}`, operation, members))
}

func generate(t *testing.T, p *pack.Pack) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "api")
	_, err := gen.Write(t.Context(), p, out, gen.Options{})
	assert.NilError(t, err)
	return out
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	assert.NilError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		assert.NilError(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

// compiled imports packages as the compiler left them in the build cache.
var compiled = sync.OnceValues(func() (types.Importer, error) {
	out, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}", "../upstream").Output()
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }), err
})

// typeCheck also checks that each file is formatted and marked as generated.
func typeCheck(t *testing.T, dir string) *types.Package {
	t.Helper()
	fset := token.NewFileSet()
	var files []*ast.File
	for name, source := range contents(t, dir) {
		formatted, err := format.Source([]byte(source))
		assert.NilError(t, err)
		assert.Assert(t, bytes.Equal(formatted, []byte(source)), "%s is not formatted", name)
		file, err := parser.ParseFile(fset, name, source, parser.ParseComments)
		assert.NilError(t, err)
		assert.Assert(t, ast.IsGenerated(file), name)
		files = append(files, file)
	}
	imports, err := compiled()
	assert.NilError(t, err)
	pkg, err := (&types.Config{Importer: imports}).Check("api", fset, files, nil)
	assert.NilError(t, err)
	return pkg
}

func methods(pkg *types.Package) []string {
	var names []string
	for m := range pkg.Scope().Lookup("Client").Type().(*types.Named).Methods() {
		names = append(names, m.Name())
	}
	return names
}
