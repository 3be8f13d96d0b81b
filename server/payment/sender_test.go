package payment_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

// TestOnlySender checks that the whole repository has one road for money. It goes by the
// name, so it also finds a method value, an interface and a call by reflection.
func TestOnlySender(t *testing.T) {
	const name = "SendMoney"
	repo := os.DirFS("../..")
	mentions := map[string]int{}
	assert.NilError(t, fs.WalkDir(repo, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(repo, path)
		if err != nil || !strings.Contains(string(source), name) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			ident, isIdent := node.(*ast.Ident)
			if text, isText := node.(*ast.BasicLit); isIdent && ident.Name == name || isText && strings.Trim(text.Value, "`\"") == name {
				mentions[path]++
			}
		}
		return nil
	}))
	assert.DeepEqual(t, mentions, map[string]int{
		"contracts/upstream/prepared.go": 1, // where it is declared
		"server/payment/quote.go":        1,
	})
}
