//go:build unix

package browser_test

import (
	"bufio"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/target"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

// TestOtherProcess is the body of the process that otherProcess starts.
func TestOtherProcess(t *testing.T) {
	role := strings.Split(os.Getenv(roleVariable), "\n")
	if len(role) != 5 {
		t.Skip("this runs only inside another test")
	}
	der, _ := base64.StdEncoding.DecodeString(role[4])
	root, err := x509.ParseCertificate(der)
	assert.NilError(t, err)
	o := browser.Options{Profile: role[2], Headless: true, ExtraRoots: []*x509.Certificate{root}}
	o.Upstream, _ = url.Parse(role[3])
	if role[0] == "capture" {
		plan{}.open(t, o, role[1])
	} else {
		mustSend(t, newTab(t, browser.TabOptions{Options: o}).DoOnce, "POST", role[1], "{}")
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// otherProcess starts a process that opens a capture on address, or writes to it from a tab.
func otherProcess(t *testing.T, o browser.Options, role, address string) (ready, kill func()) {
	cmd := exec.Command(os.Args[0], "-test.run=^TestOtherProcess$")
	fields := []string{role, address, o.Profile, o.Upstream.String(), base64.StdEncoding.EncodeToString(o.ExtraRoots[0].Raw)}
	cmd.Env = append(os.Environ(), roleVariable+"="+strings.Join(fields, "\n"))
	_, err := cmd.StdinPipe()
	assert.NilError(t, err)
	stdout, err := cmd.StdoutPipe()
	assert.NilError(t, err)
	assert.NilError(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	return func() {
		lines := bufio.NewReader(stdout)
		if line, _ := lines.ReadString('\n'); line != "ready\n" {
			rest, _ := io.ReadAll(lines)
			t.Fatalf("the other process said: %s%s", line, rest)
		}
	}, kill
}

// running names the browser that has the profile open, by the browser's own lock.
func running(o browser.Options) string {
	name, _ := os.Readlink(filepath.Join(o.Profile, "SingletonLock"))
	return name
}

func awaitNoOwner(t *testing.T, o browser.Options) {
	t.Helper()
	eventually(t, "the keeper to end", func() bool {
		_, err := os.Stat(filepath.Join(o.Profile, "kalka-owner.json"))
		return os.IsNotExist(err)
	})
}

func TestProcessesShareOneBrowserThatEndsWithTheLast(t *testing.T) {
	t.Parallel()
	shop := browsertest.NewShop(t)
	o := shop.Options(t)
	firstReady, killFirst := otherProcess(t, o, "tab", shopURL+"/api/login")
	secondReady, killSecond := otherProcess(t, o, "tab", shopURL+"/api/login")
	firstReady()
	secondReady()
	shared := running(o)
	assert.Assert(t, shared != "")
	_, err := os.Stat(filepath.Join(o.Profile, "DevToolsActivePort"))
	assert.Check(t, os.IsNotExist(err), "the browser has a debugging port")

	stranger := o
	stranger.ExtraRoots = nil
	_, err = send(t, newTab(t, browser.TabOptions{Options: stranger}).Do, "GET", shopURL, "")
	assert.ErrorContains(t, err, "different upstream or extra CA")

	tab := newTab(t, browser.TabOptions{Options: o})
	assert.Equal(t, mustSend(t, tab.Do, "GET", shopURL+"/api/cart", "").status, http.StatusOK)
	killFirst()
	killSecond()
	assert.Equal(t, mustSend(t, tab.DoOnce, "POST", shopURL+"/api/cart/items", "{}").status, http.StatusOK)
	assert.Equal(t, running(o), shared)

	lastReady, killLast := otherProcess(t, o, "tab", shopURL+"/api/login")
	lastReady()
	assert.NilError(t, tab.Close())
	assert.Equal(t, running(o), shared)
	killLast()
	awaitNoOwner(t, o)
	assert.Equal(t, running(o), "")
}

func TestACaptureTakesTheProfileFromATabAndGivesItBack(t *testing.T) {
	t.Parallel()
	shop := browsertest.NewShop(t)
	o := shop.Options(t)
	tab := newTab(t, browser.TabOptions{Options: o})
	mustSend(t, tab.DoOnce, "POST", shopURL+"/api/login", "{}")

	// A write is in flight when the capture starts, and is allowed to end.
	answer, finish := holdRoute(t, shop, "POST /slow"), holdRoute(t, shop, "GET /finish")
	written, opened := make(chan error, 1), make(chan *run, 1)
	go func() {
		_, err := send(t, tab.DoOnce, "POST", shopURL+"/slow", "{}")
		written <- err
	}()
	eventually(t, "the write", func() bool { return shop.Arrivals("POST /slow") == 1 })
	go func() {
		r, err := plan{}.try(t, o, browsertest.Run("browse", "fetch"))
		assert.Check(t, err)
		opened <- r
	}()
	eventually(t, "the capture to ask for the profile", func() bool { return browser.IsStarting(o.Profile) })
	mustSend(t, tab.Do, "GET", shopURL+"/api/products", "")
	answer()
	assert.NilError(t, receive(t, written))
	r := receive(t, opened)
	assert.Check(t, is.Equal(r.first(t, "/api/cart").Status, http.StatusOK))

	_, err := send(t, tab.DoOnce, "POST", shopURL+"/slow", "{}")
	assert.ErrorContains(t, err, "close its window, then try again")
	assert.Check(t, isNotSent(err))
	_, err = plan{}.try(t, o, shopURL)
	assert.ErrorContains(t, err, "close its window, then try again")
	assert.ErrorContains(t, browser.RemoveProfile(t.Context(), o.Profile), "close its window, then try again")

	finish()
	receive(t, r.Done())
	assert.Equal(t, mustSend(t, tab.Do, "GET", shopURL+"/api/cart", "").status, http.StatusOK)
	assert.Check(t, is.Len(shop.Payments(), 0))

	// Removing the profile also logs out the browser that is running on it.
	assert.NilError(t, browser.RemoveProfile(t.Context(), o.Profile))
	assert.Check(t, findSecrets(o.Profile))
	assert.Equal(t, mustSend(t, tab.Do, "GET", shopURL+"/api/cart", "").status, http.StatusUnauthorized)
}

func TestNothingLeavesWhenEitherSideIsEnded(t *testing.T) {
	fullRunOnly(t)
	t.Parallel()
	shop := browsertest.NewShop(t)
	o := shop.Options(t)
	page, paying := script(shop, "insist", `
		onpagehide = () => navigator.sendBeacon(payURL("closing"), payment);
		await pay(payURL("first"));
		setInterval(() => pay(payURL("again"), { keepalive: true }), 5);`)

	ready, kill := otherProcess(t, o, "capture", page)
	ready()
	receive(t, paying)
	kill()

	// That browser follows its owner, and so frees the profile. This one is told to quit.
	r := plan{}.open(t, o, page)
	receive(t, paying)
	assert.NilError(t, r.Process().Signal(syscall.SIGTERM))
	receive(t, r.Done())
	assert.Check(t, is.Len(shop.Payments(), 0))
}

// personsBrowser starts a browser that is open to debugging, as a person would. It
// resolves no name.
func personsBrowser(t *testing.T, profile string, args ...string) (address string) {
	args = append(args, "--headless", "--no-first-run", "--remote-debugging-port=0", "--user-data-dir="+profile,
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--password-store=basic", "--use-mock-keychain")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command(browsertest.Chromium(t), args...)
	cmd.Stderr = io.Discard // so that Wait also waits for its children
	assert.NilError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
	eventually(t, "the debugging port", func() bool {
		text, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		port, _, whole := strings.Cut(string(text), "\n")
		address = "127.0.0.1:" + port
		return whole
	})
	return address
}

func TestAttachLeavesThePersonsTabsAlone(t *testing.T) {
	t.Parallel()
	shop := browsertest.NewShop(t)
	origin, profile := shop.Upstream.String(), t.TempDir()
	assert.NilError(t, browser.Prepare(profile, shop.Root))
	shop.Handle("GET /mine", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "sid="+browsertest.SessionCookie+"; HttpOnly; Secure")
		fmt.Fprint(w, "<!doctype html>")
	})
	address := personsBrowser(t, profile, origin+"/mine")
	eventually(t, "the person's tab", func() bool { return shop.Arrivals("GET /favicon.ico") > 0 })

	watcher := newTab(t, browser.TabOptions{Attach: address, Page: origin + "/?watcher"})
	mustSend(t, watcher.Do, "GET", origin+"/api/products", "")
	tabs := func() map[string]bool {
		got, err := devtools.Call(t.Context(), watcher.DevTools().Browser(), target.GetTargets, target.GetTargetsParams{})
		assert.NilError(t, err)
		attached := map[string]bool{}
		for _, info := range got.TargetInfos {
			if path, ok := strings.CutPrefix(info.URL, origin); ok && path != "/?watcher" {
				attached[info.Type+" "+path] = info.Attached
			}
		}
		return attached
	}

	tab := newTab(t, browser.TabOptions{Attach: profile, Page: origin + "/"})
	assert.Equal(t, mustSend(t, tab.Do, "GET", origin+"/api/cart", "").status, http.StatusOK)
	assert.Check(t, is.DeepEqual(tabs(), map[string]bool{"page /mine": false, "other /": true}))
	for _, call := range []string{"POST /api/cart/items", "GET /api/profile"} {
		method, path, _ := strings.Cut(call, " ")
		// The browser trusts the shop; this process, which sends the GET, was not told to.
		got, err := send(t, tab.DoOnce, method, origin+path, "")
		assert.Check(t, method == "POST" && got.status == http.StatusOK || method == "GET" && isNotSent(err), "%s: %v", call, err)
	}
	assert.NilError(t, tab.Show(t.Context()))
	shown := tab.Shown()
	assert.NilError(t, tab.Show(t.Context()))
	assert.Equal(t, tab.Shown(), shown)
	assert.NilError(t, tab.Close())
	eventually(t, "only the person's tabs to be left", func() bool {
		return is.DeepEqual(tabs(), map[string]bool{"page /mine": false, "page /": false})().Success()
	})
	assert.Equal(t, shop.Arrivals("GET /mine"), 1)

	// Nor does a capture ever open a window in a browser that is already running.
	o := shop.Options(t)
	o.Profile = profile
	_, err := plan{}.try(t, o, shopURL+"/unguarded")
	assert.ErrorContains(t, err, "quit the browser that runs with --user-data-dir=")
	assert.Check(t, is.Len(tabs(), 2))
}
