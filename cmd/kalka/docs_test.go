package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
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
	list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", ".")
	modules, err := list.Output()
	assert.NilError(t, err)
	credits, err := os.ReadFile(filepath.Join(repository, "docs", "credits.md"))
	assert.NilError(t, err)
	for _, module := range slices.Compact(slices.Sorted(strings.FieldsSeq(string(modules)))) {
		assert.Check(t, strings.Contains(string(credits), "`"+module+"`"), "docs/credits.md lacks %s", module)
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		for _, child := range cmd.Commands() {
			check(child)
		}
		assert.Check(t, cmd.Example != "", "%s has no example", cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			assertParses(t, line)
		}
	}
	check(newRoot())
}

var shellWords = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// assertParses checks the kalka command in a shell line against the real flags and arguments.
func assertParses(t *testing.T, line string) {
	t.Helper()
	words := shellWords.FindAllString(line, -1)
	start := slices.Index(words, "kalka")
	if start < 0 {
		return
	}
	words = words[start+1:]
	if end := slices.IndexFunc(words, func(w string) bool { return strings.ContainsAny(w[:1], "#|>&;") }); end >= 0 {
		words = words[:end]
	}
	for i := range words {
		words[i] = strings.Trim(words[i], `'"`)
	}
	root := newRoot()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	cmd, args, err := root.Find(words)
	if err == nil && !slices.Contains(args, "--help") {
		if err = cmd.ParseFlags(args); err == nil {
			err = errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags())
		}
		if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
			err = errors.New("no such command")
		}
	}
	assert.Check(t, err, line)
}

var (
	shellBlock = regexp.MustCompile("(?ms)^```(?:sh|bash|shell|console)\n(.*?)^```")
	pageLink   = regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`)
	// needsAccount, as a block's first line, marks commands that no test can run.
	needsAccount = regexp.MustCompile(`^# (needs an account|нужна учётная запись)`)
	reachesOut   = regexp.MustCompile(`kalka (capture|probe|login)|--live|tools/call`)
)

// TestTheCommandsInTheDocs runs each page's shell blocks in order, in a folder
// that holds docs/examples. On any page but the README, the pack shop is there
// already. A line that ends in "# fails" must exit with 1.
func TestTheCommandsInTheDocs(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	assert.NilError(t, err)
	for _, page := range append(pages, filepath.Join(repository, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			assert.NilError(t, err)
			for _, link := range pageLink.FindAllStringSubmatch(string(text), -1) {
				_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
				assert.Check(t, err)
			}
			var u *user
			for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
				for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
					if assertParses(t, line); needsAccount.MatchString(block[1]) || !strings.Contains(" "+line, " kalka ") {
						continue
					}
					assert.Assert(t, !reachesOut.MatchString(line), "this would call a service, so mark its block: %s", line)
					if u == nil {
						u = newReader(t, filepath.Base(page) != "README.md")
					}
					u.follow(strings.TrimSpace(line))
				}
			}
		})
	}
}

func newReader(t *testing.T, withShop bool) *user {
	u := newUser(t)
	assert.NilError(t, os.CopyFS(filepath.Join(u.dir, "docs", "examples"), os.DirFS(filepath.Join(repository, "docs", "examples"))))
	if withShop {
		u.ok("import-har", "docs/examples/shop.har", "--pack", "shop")
		u.ok("contracts", "accept", "--pack", "shop")
	}
	return u
}

// follow runs one line of a page. A command that listens is ended once it does.
func (u *user) follow(line string) {
	u.t.Helper()
	if strings.HasPrefix(line, "kalka replay") {
		p := u.start(u.prepare(exec.Command("sh", "-c", "exec "+regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(strings.TrimSuffix(line, "&"), "127.0.0.1:0"))))
		p.await("listening on")
		assert.Check(u.t, p.interrupt() == 0, "%s\n%s", line, p.text())
		return
	}
	want := 0
	if strings.HasSuffix(line, "# fails") {
		want = 1
	}
	r := u.finish(u.prepare(exec.Command("sh", "-c", line)))
	assert.Check(u.t, r.status == want, "%s\nexit status %d\n%s", line, r.status, r.output())
}
