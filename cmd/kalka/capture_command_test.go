//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/upstream/certfile"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// "kalka test-client URL..." is a Go program that knows nothing of kalka, and prints each answer.
func init() {
	if len(os.Args) < 2 || os.Args[1] != "test-client" {
		return
	}
	for _, url := range os.Args[2:] {
		if err := printAnswer(url); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(9)
		}
	}
	os.Exit(0)
}

func printAnswer(url string) error {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer PLANTED0123456789abcdef")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	_, err = io.Copy(os.Stdout, res.Body)
	return err
}

const (
	suiteCart    = "https://shop.example/cart"
	suiteSound   = `{"total":1,"owner":"PLANTED"}`
	suiteDrifted = `{"total":"1","owner":"PLANTED"}`
)

// A suite is a user whose tests call shop.example, which is an HTTPS server on loopback.
type suite struct {
	*user
	server *httptest.Server
	answer atomic.Value
}

func newSuite(t *testing.T) *suite {
	t.Parallel()
	s := &suite{user: newUser(t)}
	s.answer.Store(suiteSound)
	s.server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, s.answer.Load())
	}))
	t.Cleanup(s.server.Close)
	// --extra-ca must take a file as Notepad saves it, with a byte order mark.
	s.write("root.pem", append([]byte("\ufeff"), certfile.PEM(s.server.Certificate().Raw)...))
	return s
}

// withContracts gives the pack get_cart and get_news.
func (s *suite) withContracts() *suite {
	s.ok("import-har", "--pack", "shop", "--stand-in", s.har("first.har",
		hartest.Entry{URL: suiteCart, Answer: suiteSound}, hartest.Entry{URL: "https://shop.example/news", Answer: `{"title":"a"}`}))
	s.ok("contracts", "accept", "--pack", "shop", "--stand-in")
	return s
}

func (s *suite) args(more ...string) []string {
	return slices.Concat([]string{"capture", "--pack", "shop", "--upstream", s.server.URL, "--extra-ca", "root.pem"}, more)
}

// client is args for flags and then a Go program that reads the cart.
func (s *suite) client(flags ...string) []string {
	return s.args(append(flags, "--", "kalka", "test-client", suiteCart)...)
}

func (s *suite) pack() map[string]string { return filesIn(s.t, filepath.Join(s.dir, "shop")) }

func (s *suite) holdsSecret() bool {
	for _, content := range filesIn(s.t, s.home) {
		if strings.Contains(content, "PLANTED") {
			return true
		}
	}
	return false
}

func TestCommandLeavesFixturesInANewPack(t *testing.T) {
	s := newSuite(t)
	s.exits(3, s.args("--host", "shop.example", "--", "true")...)
	assert.Check(t, cmp.Len(s.pack(), 0))

	r := s.ok(s.client("--host", "shop.example")...)
	assert.Equal(t, r.stdout, suiteSound)
	assert.Check(t, cmp.Contains(r.stderr, "recorded and not checked"))
	assertNoneOnDisk(t, s.dir, regexp.MustCompile("PLANTED"))
	assert.Check(t, !s.holdsSecret())

	s.exits(3, s.client("--strict")...) // whoever asks for a check must not pass without one
	s.paste(regexp.MustCompile(`Next: (.*)`).FindStringSubmatch(r.stderr)[1])
	assert.Check(t, cmp.Contains(s.ok(s.client("--strict", "--require-all")...).stderr, "OK: 1 of 1 operation checked"))
}

func TestCommandIsOnlyACheck(t *testing.T) {
	s := newSuite(t).withContracts()
	s.env = []string{"NO_PROXY=*", "no_proxy=.example"}
	before := s.pack()

	// The second URL is not the pack's, and shows its own certificate.
	r := s.ok(append(s.client(), s.server.URL, "https://shop.example/offers")...)
	assert.Equal(t, r.stdout, strings.Repeat(suiteSound, 3))
	assert.Check(t, cmp.Contains(r.stderr, "OK: 1 of 2 operations checked"))
	s.exits(1, s.client("--require-all")...)
	assert.Check(t, cmp.Contains(s.exits(3, s.args("--", "true")...).stderr, "NOTHING CHECKED"))

	s.answer.Store(suiteDrifted)
	r = s.exits(1, s.client("--format", "junit", "--report", "kalka.xml")...)
	assert.Equal(t, r.stdout, suiteDrifted)
	assert.Check(t, cmp.Contains(r.stderr, "breaking: FIELD_TYPE_CHANGED: get_cart: total"))
	assert.Check(t, cmp.Contains(filesIn(t, s.dir)["kalka.xml"], `<failure message="FIELD_TYPE_CHANGED`))

	r = s.exits(7, s.args("--format", "github", "--", "sh", "-c", "kalka test-client "+suiteCart+"; exit 7")...)
	assert.Check(t, cmp.Regexp(`(?m)^::error .*FIELD_TYPE_CHANGED`, r.stderr))
	assert.Check(t, cmp.Contains(r.stderr, "the command ended with status 7"))

	assert.DeepEqual(t, s.pack(), before)
	assert.Check(t, !s.holdsSecret())
}

func TestCommandSavesWhenAsked(t *testing.T) {
	s := newSuite(t).withContracts()
	files := len(s.pack())
	s.ok(append(s.client("--save"), "https://shop.example/offers")...)
	assert.Equal(t, len(s.pack()), files+1)
	assert.Check(t, !s.holdsSecret())

	s.ok(s.client("--save-session")...)
	assert.Check(t, s.holdsSecret())
	assertNoneOnDisk(t, s.home, regexp.MustCompile("PLANTED"))
}

func TestCommandKeepsItsStreams(t *testing.T) {
	s := newSuite(t).withContracts()
	cmd := s.command(s.args("--", "sh", "-c", `cat; echo "$1 $SSL_CERT_FILE" >&2; exit 5`, "sh", "--strict")...)
	cmd.Stdin = strings.NewReader("1\ntyped")
	r := s.finish(cmd)
	assert.Equal(t, r.status, 5)
	assert.Equal(t, r.stdout, "1\ntyped")
	bundle := regexp.MustCompile(`--strict (\S+)`).FindStringSubmatch(r.stderr)
	assert.Assert(t, bundle != nil, r.stderr)
	_, err := os.Stat(bundle[1])
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestCommandGetsSignals(t *testing.T) {
	s := newSuite(t).withContracts()
	call := "kalka test-client " + suiteCart

	// The proxy outlives the signal, so what the command does on its way out is checked.
	p := s.start(s.command(s.args("--", "sh", "-c", "trap '"+call+"; exit 0' TERM; echo ready; while sleep 0.05; do :; done")...))
	p.await("ready")
	assert.NilError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, p.wait(), 0, p.text())
	assert.Check(t, cmp.Contains(p.text(), "OK: 1 of 2"))

	p = s.start(s.command(s.args("--", "sh", "-c", call+"; echo ready; exec sleep 600")...))
	p.await("ready")
	assert.Equal(t, p.interrupt(), 128+int(syscall.SIGINT), p.text())
	assert.Check(t, cmp.Contains(p.text(), "OK: 1 of 2"))
}

func TestCommandBadCalls(t *testing.T) {
	s := newSuite(t).withContracts()
	for args, want := range map[string]string{
		"touch ran":                      "after --",
		"touch -- ran":                   "after --",
		"--":                             "name a command",
		"--strict --no-browser":          "--strict needs a command",
		"--learn -- touch ran":           "--learn does not go with a command",
		"--format pdf -- touch ran":      `"pdf" is not a format`,
		"--report no/r.xml -- touch ran": "--report: ",
		"-- ./no-such-program":           "the command cannot be run",
	} {
		assert.Check(t, cmp.Contains(s.exits(2, s.args(strings.Fields(args)...)...).stderr, want))
	}
	_, err := os.Stat(filepath.Join(s.dir, "ran"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}
