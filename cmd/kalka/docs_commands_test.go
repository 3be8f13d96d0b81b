package main

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/replay"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		for _, child := range cmd.Commands() {
			check(child)
		}
		assert.Check(t, cmd.Example != "", "%s has no example", cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			unknown, incomplete := parse(line)
			assert.Check(t, errors.Join(unknown, incomplete), line)
		}
	}
	check(newRoot())
}

var (
	shellWords  = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s()]+`)
	placeholder = regexp.MustCompile(` \[| \p{Lu}+(\.\.\.)?( |$)`)
)

// parse checks the kalka command in a shell line against the real ones. It reports
// a command or a flag that does not exist, and otherwise what the call lacks.
func parse(line string) (unknown, incomplete error) {
	words := shellWords.FindAllString(line, -1)
	words = words[slices.Index(words, "kalka")+1:]
	if end := slices.IndexFunc(words, func(w string) bool { return strings.ContainsAny(w[:1], "#|>&;") }); end >= 0 {
		words = words[:end]
	}
	for i := range words {
		words[i] = strings.Trim(strings.TrimSuffix(words[i], "..."), `'"[]`)
	}
	cmd, args, _ := newRoot().Find(words)
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for _, arg := range args {
		if arg == "--" {
			break
		}
		name, isFlag := strings.CutPrefix(strings.Split(arg, "=")[0], "--")
		if isFlag && cmd.Flag(name) == nil || !isFlag && cmd.HasSubCommands() {
			return fmt.Errorf("%s has no %s", cmd.CommandPath(), arg), nil
		}
	}
	if err := cmd.ParseFlags(args); err != nil {
		return nil, err
	}
	return nil, errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags())
}

// A quoted is a command as a page has it.
type quoted struct {
	line   string
	inText bool // in a code span, and not in a block
	marked bool // as needing an account
}

var (
	blockOrSpan  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```|`([^`]+)`")
	needsAccount = regexp.MustCompile(`^# (needs an account|нужна учётная запись)`)
	// commandLine also takes a step of a CI job, and a go:generate line.
	commandLine = regexp.MustCompile(`^\s*(?:- |run: |//go:generate )*((?:[A-Z_]+=\S+ )*(?:kalka|go|curl) .*)`)
	callsKalka  = regexp.MustCompile(`(^|[ (])kalka `)
	reachesOut  = regexp.MustCompile(`kalka (capture|probe|login|setup)|--live|tools/call`)
)

// commandsOf returns every line of a page's shell blocks, and what reads as a
// command in its other blocks and its code spans.
func commandsOf(page string) (all []quoted) {
	for _, m := range blockOrSpan.FindAllStringSubmatch(page, -1) {
		language, block, span := m[1], m[2], m[3]
		for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "") + strings.ReplaceAll(span, "\n", " ")) {
			if found := commandLine.FindStringSubmatch(line); found != nil {
				line = found[1]
			} else if language != "sh" {
				continue
			}
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				all = append(all, quoted{line, span != "", needsAccount.MatchString(block)})
			}
		}
	}
	return all
}

// TestTheCommandsInTheDocs runs each page's commands in order, in a folder that
// holds docs/examples. On any page but the README, the pack shop is there already.
// A line that ends in "# fails" must exit with 1.
//
// These are only parsed: a block that is marked as needing an account, a form with
// placeholders, and a command that the text names without its arguments. In the
// text, a command that would call a service calls its stand-in.
func TestTheCommandsInTheDocs(t *testing.T) {
	skipIfShort(t, "it starts kalka for each command of the docs")
	t.Parallel()
	for page, text := range pages(t) {
		t.Run(page, func(t *testing.T) {
			var r *reader
			done := map[quoted]bool{}
			for _, q := range commandsOf(text) {
				if goCommand.MatchString(q.line) {
					checkGoCommand(t, q.line)
					continue
				}
				form := placeholder.MatchString(strings.Split(q.line, " #")[0])
				if callsKalka.MatchString(q.line) {
					unknown, incomplete := parse(q.line)
					assert.Check(t, unknown, q.line)
					assert.Check(t, incomplete == nil || form || q.inText, "%s: %v", q.line, incomplete)
					form = form || unknown != nil || incomplete != nil
				}
				if form || q.marked || q.inText && done[q] {
					continue
				}
				if done[q] = true; r == nil {
					r = newReader(t, page != "README.md")
				}
				r.follow(q)
			}
		})
	}
}

// A reader is a user who follows a page.
type reader struct {
	*user
	address string // where the page's kalka replay really listens
}

func newReader(t *testing.T, withShop bool) *reader {
	u := newUser(t)
	u.env = withDevice("HOME=" + u.dir)
	assert.NilError(t, os.CopyFS(filepath.Join(u.dir, "docs", "examples"), os.DirFS(filepath.Join(repository, "docs", "examples"))))
	if withShop {
		u.ok("import-har", "docs/examples/shop.har", "--pack", "shop")
		u.ok("contracts", "accept", "--pack", "shop")
	}
	return &reader{user: u, address: "127.0.0.1:0"}
}

var loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func (r *reader) follow(q quoted) {
	t, line := r.t, loopbackAddress.ReplaceAllString(q.line, r.address)
	t.Log(line)
	shell := func(line string) *exec.Cmd { return r.prepare(exec.Command("bash", "-c", line)) }
	input := ""
	if reachesOut.MatchString(line) {
		assert.Assert(t, q.inText, "this would call a service, so mark its block: %s", line)
		line, input = line+" --upstream "+r.standInFor(line), standin.Phone+"\n"+standin.OTP+"\n"
	}
	switch {
	case strings.HasPrefix(line, "kalka replay"):
		r.address = r.start(shell("exec " + strings.TrimSuffix(line, "&"))).await(`listening on (\S+)\n`)
	case strings.HasPrefix(line, "kalka setup"):
		// It needs a person at a browser. The tests of set-up play one.
	case strings.HasPrefix(line, "kalka capture"):
		p := r.start(shell("exec " + line + " --no-browser"))
		p.await("listening on")
		assert.Check(t, p.interrupt() == 0, "%s\n%s", line, p.text())
	default:
		cmd := shell(line)
		cmd.Stdin = strings.NewReader(input)
		want := 0
		if strings.HasSuffix(line, "# fails") {
			want = 1
		}
		got := r.finish(cmd)
		assert.Check(t, got.status == want, "%s\nexit status %d\n%s", line, got.status, got.output())
	}
}

// standInFor starts the stand-in of the pack that a line names, and returns its URL.
func (r *reader) standInFor(line string) string {
	server := httptest.NewUnstartedServer(nil)
	switch {
	case strings.Contains(line, " tbank"):
		server.Config.Handler = standin.New(standin.Options{Steps: []string{"otp"}})
	case strings.Contains(line, " pyaterochka"):
		server.Config.Handler = pyaterochkaService.standIn()
	default:
		p, err := pack.Open(filepath.Join(r.dir, "shop"), pack.HomeAt(r.home))
		assert.NilError(r.t, err)
		server.Config.Handler, err = replay.New(r.t.Context(), p, replay.Options{})
		assert.NilError(r.t, err)
	}
	server.Start()
	r.t.Cleanup(server.Close)
	return server.URL
}

var (
	goCommand = regexp.MustCompile(`^([A-Z_]+=\S+ )*go `)
	goPackage = regexp.MustCompile(`(?: \./|github.com/kalka-mcp/kalka/)([\w/]+)`)
	goTests   = regexp.MustCompile(`-(?:run|bench) '?([\w|]+)`)
)

// checkGoCommand sees that the package and the tests that a go command names
// exist. Those tests run with the others, and TestTheReadmeInstallsKalka runs the rest.
func checkGoCommand(t *testing.T, line string) {
	dir := goPackage.FindStringSubmatch(line)
	if dir == nil {
		return
	}
	files, err := filepath.Glob(filepath.Join(repository, dir[1], "*.go"))
	assert.Check(t, err == nil && len(files) > 0, "there is no such package: %s", line)
	for _, names := range goTests.FindAllStringSubmatch(line, -1) {
		for name := range strings.SplitSeq(names[1], "|") {
			declared := regexp.MustCompile(`(?m)^func (Benchmark\w*)?` + name)
			assert.Check(t, slices.ContainsFunc(files, func(file string) bool {
				source, _ := os.ReadFile(file) // one that cannot be read declares nothing
				return declared.Match(source)
			}), "there is no %s: %s", name, line)
		}
	}
}

func TestTheReadmeInstallsKalka(t *testing.T) {
	skipIfShort(t, "it builds kalka")
	t.Parallel()
	u, bin := newUser(t), t.TempDir()
	for _, q := range commandsOf(pages(t)["README.md"]) {
		if strings.HasPrefix(q.line, "go run ") || strings.HasPrefix(q.line, "go install ") {
			cmd := exec.Command("sh", "-c", q.line)
			cmd.Dir, cmd.Env = repository, append(os.Environ(), "GOBIN="+bin)
			r := u.finish(cmd)
			assert.Equal(t, r.status, 0, "%s\n%s", q.line, r.output())
		}
	}
	cmd := exec.Command(filepath.Join(bin, "kalka"), "demo")
	cmd.Dir, cmd.Env = u.dir, []string{"HOME=" + u.dir}
	r := u.finish(cmd)
	assert.Equal(t, r.status, 0, r.output())
	assert.Check(t, strings.Contains(r.stdout, "CONTRACT_DRIFT"), r.stdout)
	assert.DeepEqual(t, filesIn(t, u.dir), map[string]string{})
}
