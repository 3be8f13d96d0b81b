package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// assertTable holds the part of a page between <!-- name --> and <!-- /name -->. The flag -update writes it.
func assertTable(t *testing.T, page, name string, rows []string) {
	t.Helper()
	file := filepath.Join(repository, "docs", page)
	text, err := os.ReadFile(file)
	assert.NilError(t, err)
	before, rest, _ := strings.Cut(string(text), "<!-- "+name+" -->\n")
	_, after, found := strings.Cut(rest, "<!-- /"+name+" -->")
	assert.Assert(t, found)
	want := before + "<!-- " + name + " -->\n" + strings.Join(rows, "\n") + "\n<!-- /" + name + " -->" + after
	if golden.FlagUpdate() {
		assert.NilError(t, os.WriteFile(file, []byte(want), 0o600))
		return
	}
	assert.Equal(t, string(text), want, "run this test with -update")
}

func TestTheRulesPageIsMadeFromTheTable(t *testing.T) {
	rows := []string{"| Rule | Means | Severity |", "|---|---|---|"}
	for _, r := range contracts.Rules() {
		severity := string(r.Severity)
		if r.When != "always" {
			severity += " when " + r.When
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", r.ID, r.Purpose, severity))
	}
	assertTable(t, "rules.md", "rules", rows)
}

func TestTheSettingsPageIsMadeFromTheTable(t *testing.T) {
	p, err := pack.OpenOrNew(t.TempDir(), pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	rows, settings := []string{"| Key | Default | Sets |", "|---|---|---|"}, p.Settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", key, settings[key].Default, settings[key].About))
	}
	assertTable(t, "settings.md", "settings", rows)
}

func TestTheCreditsListEachModuleInTheBinary(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", ".")
	modules, err := list.Output()
	assert.NilError(t, err)
	credits, err := os.ReadFile(filepath.Join(repository, "docs", "credits.md"))
	assert.NilError(t, err)
	for _, module := range slices.Compact(slices.Sorted(strings.FieldsSeq(string(modules)))) {
		assert.Check(t, strings.Contains(string(credits), "`"+module+"`"), "docs/credits.md lacks %s", module)
	}
}

// pages returns the text of each page of the manual, by its name in the repository.
func pages(t *testing.T) map[string]string {
	t.Helper()
	return pagesIn(t, repository)
}

// pagesIn is pages for the manual in a folder.
func pagesIn(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", ".github/*.md"} {
		names, err := fs.Glob(os.DirFS(root), pattern)
		assert.NilError(t, err)
		for _, name := range names {
			text, err := os.ReadFile(filepath.Join(root, name))
			assert.NilError(t, err)
			all[name] = string(text)
		}
	}
	return all
}

var (
	pageLink    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) { assertNoDeadLink(t, repository) }

// assertNoDeadLink follows each link and picture of the manual in a folder.
func assertNoDeadLink(t *testing.T, root string) {
	t.Helper()
	all := pagesIn(t, root)
	for page, text := range all {
		for _, link := range pageLink.FindAllStringSubmatch(text, -1) {
			target := path.Join(path.Dir(page), cmp.Or(link[1], path.Base(page)))
			_, err := os.Stat(filepath.Join(root, target))
			assert.Check(t, err, page)
			assert.Check(t, link[2] == "" || slices.ContainsFunc(heading.FindAllStringSubmatch(all[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == link[2]
			}), "%s: %s has no heading #%s", page, target, link[2])
		}
	}
}
