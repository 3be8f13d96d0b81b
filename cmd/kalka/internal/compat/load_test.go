package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"gotest.tools/v3/assert"
)

// load type-checks the module in dir, without cgo. Of its dependencies it reads
// the declarations alone, which takes seconds where compiling takes minutes.
func load(t *testing.T, dir string, env ...string) []*packages.Package {
	t.Helper()
	dir, err := filepath.Abs(dir)
	assert.NilError(t, err)
	dir, err = filepath.EvalSymlinks(dir)
	assert.NilError(t, err)
	all, err := packages.Load(&packages.Config{
		Dir:  dir,
		Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes,
		Env:  slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env),
		ParseFile: func(files *token.FileSet, name string, source []byte) (*ast.File, error) {
			file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
			if err == nil && !strings.HasPrefix(name, dir+string(filepath.Separator)) {
				emptyFunctions(file)
			}
			return file, err
		},
	}, "./...")
	assert.NilError(t, err)
	for _, p := range all {
		for _, problem := range p.Errors {
			t.Error(problem)
		}
	}
	return all
}

// emptyFunctions removes the statements of a file. The type errors that follow in
// its package, such as an unused import, leave the declarations as they are.
func emptyFunctions(file *ast.File) {
	for _, decl := range file.Decls {
		if function, ok := decl.(*ast.FuncDecl); ok && function.Body != nil {
			function.Body.List = nil
		}
	}
}

func TestTheSourceSuitsEachReleasedSystem(t *testing.T) {
	for _, target := range []string{"GOOS=darwin GOARCH=arm64", "GOOS=windows GOARCH=amd64"} {
		t.Run(target, func(t *testing.T) {
			assert.Assert(t, len(load(t, repository, strings.Fields(target)...)) > 40)
		})
	}
}
