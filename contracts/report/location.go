package report

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kalka-mcp/kalka/contracts"
)

// fileAndLine is where a finding's contract stands, or "".
func fileAndLine(f contracts.Finding) string {
	if f.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

// lineWith returns the first line of a file that holds text, or else 1.
func lineWith(file, text string) int {
	data, _ := os.ReadFile(file) // a built-in pack has none
	return 1 + bytes.Count(data[:max(0, bytes.Index(data, []byte(text)))], []byte("\n"))
}

// inRepository returns a file's path as a CI service wants it: with slashes, from
// the root of the checkout or, outside CI, from the working folder. It reports
// false, and gives the absolute path, for a file that is not below there.
func inRepository(file string) (string, bool) {
	root, rootErr := checkout()
	abs, err := filepath.Abs(file)
	if rootErr != nil || err != nil {
		return filepath.ToSlash(file), filepath.IsLocal(file)
	}
	if rel, err := filepath.Rel(root, abs); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel), true
	}
	return filepath.ToSlash(abs), false
}

// checkout returns the folder that CI names, or else the top of the Git work tree, or else the working folder.
func checkout() (string, error) {
	if named := cmp.Or(os.Getenv("GITHUB_WORKSPACE"), os.Getenv("CI_PROJECT_DIR")); named != "" {
		return filepath.Abs(named)
	}
	working, err := os.Getwd()
	for dir := working; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		}
	}
	return working, err
}
