//go:build unix

package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// A desktop is a person's screen: an xdg-open that notes what it is given, and a
// Chromium in which the test then opens that.
type desktop struct {
	t      *testing.T
	bin    string
	tab    context.Context
	opened int
	// secrets are the paths of the pages that it has shown.
	secrets []string
}

// madeUpDisplay is the screen that a desktop's xdg-open needs.
const madeUpDisplay = "DISPLAY=made-up:0"

func newDesktop(t *testing.T) *desktop {
	d := &desktop{t: t, bin: t.TempDir(), tab: browsertest.Tab(t)}
	script := "#!/bin/sh\n[ -n \"$DISPLAY\" ] || exit 3\necho \"$@\" >> \"$0.log\"\n"
	for _, name := range []string{"xdg-open", "browser"} {
		assert.NilError(t, os.WriteFile(filepath.Join(d.bin, name), []byte(script), 0o700))
	}
	return d
}

// show waits for the next page that a program of the desktop is given, and loads it.
func (d *desktop) show(program string) {
	d.t.Helper()
	var files []string
	poll.WaitOn(d.t, func(poll.LogT) poll.Result {
		log, _ := os.ReadFile(filepath.Join(d.bin, program+".log"))
		files = strings.Fields(string(log))
		if len(files) <= d.opened {
			return poll.Continue("no page has been opened")
		}
		return poll.Success()
	}, poll.WithTimeout(patience), poll.WithDelay(20*time.Millisecond))
	file := files[d.opened]
	d.opened++
	assert.NilError(d.t, browsertest.Open(d.tab, "file://"+file, "#question"))
	path, err := chromedp.Run(d.tab, chromedp.Evaluate[string]("location.pathname"))
	assert.NilError(d.t, err)
	assert.Check(d.t, !strings.Contains(file, path), "the address is on the command line")
	d.secrets = append(d.secrets, path[1:])
}

func (d *desktop) text() string {
	d.t.Helper()
	text, err := chromedp.Run(d.tab, chromedp.Evaluate[string]("document.body.innerText"))
	assert.NilError(d.t, err)
	return text
}

func (d *desktop) agree(code string) {
	d.t.Helper()
	if code != "" {
		assert.NilError(d.t, chromedp.Do(d.tab, chromedp.SendKeys(chromedp.CSS("[name=code]"), code)))
	}
	_, err := chromedp.RunResponse(d.tab, chromedp.Click(chromedp.ID("yes")))
	assert.NilError(d.t, err)
}

// look checks that the page fits a wide and a narrow window. With KALKA_SCREENSHOTS
// set to a folder, it leaves a picture of each there.
func (d *desktop) look(name string) {
	d.t.Helper()
	for suffix, width := range map[string]int64{".png": 760, ".narrow.png": 320} {
		assert.NilError(d.t, chromedp.Do(d.tab, chromedp.EmulateViewport(width, 640)))
		fits, err := chromedp.Run(d.tab, chromedp.Evaluate[bool]("document.documentElement.scrollWidth <= innerWidth"))
		assert.NilError(d.t, err)
		assert.Check(d.t, fits, "%s is wider than %d pixels", name, width)
		if folder := os.Getenv("KALKA_SCREENSHOTS"); folder != "" {
			picture, err := chromedp.Run(d.tab, chromedp.FullScreenshot(100))
			assert.NilError(d.t, err)
			assert.NilError(d.t, os.WriteFile(filepath.Join(folder, name+suffix), picture, 0o600))
		}
	}
}

func (s stop) assertShownIn(t *testing.T, text string) {
	t.Helper()
	for _, want := range []string{s.total, s.payee, s.warning} {
		assert.Check(t, is.Contains(text, want), s.name)
	}
}

func TestEveryQuestionOnThePage(t *testing.T) {
	t.Parallel()
	skipIfShort(t, "it gives each server one call at a time, in Chromium")
	browsertest.Chromium(t)
	eachTour(t, func(t *testing.T, r *tour) {
		d := newDesktop(t)
		r.env = append(r.env, madeUpDisplay, "BROWSER="+filepath.Join(d.bin, "browser"), "KALKA_BROWSER=")
		r.set(r.section+".confirm", "page")
		c := r.serve(servertest.Options{}, r.serveArgs()...) // it shows no forms
		r.stops(func(s stop) {
			before, args := r.charges(), s.args()
			ended := make(chan *servertest.Result, 1)
			go func() {
				result, err := c.Try(t.Context(), s.tool, args)
				assert.Check(t, err)
				ended <- result
			}()
			d.show("browser")
			s.assertShownIn(t, d.text())
			d.look(s.name)
			assert.Equal(t, r.charges(), before)
			d.agree(s.code)
			result := <-ended
			assert.Equal(t, result.Code(), "", "%s: %s", s.name, result.Text)
			assert.Check(t, len(result.Progress) > 0)
			assert.Check(t, r.charges() <= before+1)
		})
		assert.Equal(t, r.charges(), r.payments)

		c.Close()
		said := c.Stdout() + c.Stderr()
		for _, content := range filesIn(t, r.home) {
			said += content
		}
		for _, secret := range d.secrets {
			assert.Check(t, !strings.Contains(said, secret), "a page's address is in a result or a file")
		}
	})
}
