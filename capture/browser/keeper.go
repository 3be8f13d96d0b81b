package browser

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	ossignal "os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/capture/browser/internal/relay"
)

// A program becomes a keeper when it has both this argument and this variable.
const (
	keeperArgument = "kalka-browser-keeper"
	keeperVariable = "KALKA_BROWSER_KEEPER"
)

// init takes the process over before main can run, so that no program that uses a
// Tab has anything to remember, and none can start copies of itself without end.
func init() {
	if len(os.Args) == 2 && os.Args[1] == keeperArgument && os.Getenv(keeperVariable) == "1" {
		os.Exit(keeperMain())
	}
}

// A keeper holds a browser's DevTools pipe for the Tabs of any number of
// processes, which reach it over an owner-only socket. The browser thus needs no
// debugging port, outlives any one of them, and ends with the last, however that ends.
type keeper struct {
	settings settings
	browser  *process
	end      context.CancelFunc
	ended    chan struct{} // closed once the profile is free

	mu      sync.Mutex
	users   int
	hosts   []string // that go to the upstream
	closing bool
}

// keeperMain reads its settings from stdin and says on stdout how the start went.
// The starter counts as a user until stdin ends.
func keeperMain() int {
	ossignal.Ignore(syscall.SIGPIPE) // the starter may be gone
	ctx, stop := ossignal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	k := &keeper{users: 1, ended: make(chan struct{})}
	ctx, k.end = context.WithCancel(ctx)
	stdin := bufio.NewReader(os.Stdin)
	if err := readLine(stdin, &k.settings); err != nil {
		return 2
	}
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		k.leave()
	}()
	var guests sync.WaitGroup
	err := k.run(ctx, &guests)
	close(k.ended)
	if err != nil {
		_ = writeLine(os.Stdout, welcome{Error: err.Error()})
		return 1
	}
	guests.Wait()
	return 0
}

func (k *keeper) run(ctx context.Context, guests *sync.WaitGroup) error {
	o, err := k.settings.options()
	if err != nil {
		return err
	}
	// The profile's own path may be too long for a socket.
	dir, err := os.MkdirTemp("", "kalka-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	l, err := net.Listen("unix", filepath.Join(dir, "tab"))
	if err != nil {
		return err
	}
	defer l.Close()
	release, err := profile(o.Profile).claim(l.Addr().String())
	if err != nil {
		return err
	}
	defer release()

	var flags []string
	if o.Upstream != nil {
		r, err := relay.Listen(relay.Config{Route: o.route(k.covers), Allow: func(string) bool { return true }})
		if err != nil {
			return err
		}
		defer r.Close()
		flags = append(onlyThrough(r.URL(), relay.Host), standInFlag)
	}
	if k.browser, err = launch(ctx, o, profile(o.Profile), flags...); err != nil {
		return err
	}
	defer k.browser.stop()
	if err := k.anchor(ctx); err != nil {
		return fmt.Errorf("opening a tab: %w", err)
	}
	_ = writeLine(os.Stdout, welcome{})
	guests.Go(func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				k.end()
				return
			}
			guests.Go(func() { k.serve(ctx, conn) })
		}
	})
	select {
	case <-ctx.Done():
	case <-k.browser.conn.Done():
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closing = true
	return nil
}

// anchor opens a hidden page that lasts as long as the browser. The browser makes
// a hidden page only while it has another, so the first takes a moment's window.
func (k *keeper) anchor(ctx context.Context) error {
	conn := k.browser.conn
	window, _, err := openTarget(ctx, conn, k.browser.minimized())
	if err != nil {
		return err
	}
	defer closeTarget(ctx, conn, window)
	_, _, err = openHidden(ctx, conn, "")
	return err
}

func (k *keeper) covers(host string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return covers(k.hosts, host)
}

func (k *keeper) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	var h hello
	_ = conn.SetReadDeadline(time.Now().Add(exitTimeout))
	if readLine(bufio.NewReader(conn), &h) != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	if h.Dismiss {
		k.dismiss(ctx)
		<-k.ended
		return
	}
	switch err := k.enter(h); {
	case errors.Is(err, errOwnerChanging):
		return
	case err != nil:
		_ = writeLine(conn, welcome{Error: err.Error()})
		return
	}
	if writeLine(conn, welcome{Headless: k.settings.Headless}) == nil {
		_ = k.browser.conn.Share(ctx, chromedp.NewPipeConn(conn, conn)) // the guest sees it end
	}
	if k.leave() {
		<-k.ended // the last guest's Close returns when the profile is free
	}
}

func (k *keeper) enter(h hello) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch ours := k.settings; {
	case k.closing:
		return errOwnerChanging
	case h.Upstream != ours.Upstream || !slices.EqualFunc(h.Roots, ours.Roots, slices.Equal):
		return errors.New("another kalka process is using the browser profile with a different upstream or extra CA; stop it, or give both the same")
	}
	k.users++
	for _, host := range h.Hosts {
		if !slices.Contains(k.hosts, host) {
			k.hosts = append(k.hosts, host)
		}
	}
	return nil
}

// leave reports whether the keeper is now ending.
func (k *keeper) leave() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.users--; k.users == 0 {
		k.closing = true
		k.end()
	}
	return k.users == 0
}

// dismiss ends the keeper for a capture's sake, once no write is in flight. Each
// write has a private context for as long as it lasts.
func (k *keeper) dismiss(ctx context.Context) {
	defer k.end()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		open, err := devtools.Call(ctx, k.browser.conn.Browser(), target.GetBrowserContexts, cdp.Empty{})
		if err != nil || len(open.BrowserContextIDs) == 0 || pause(ctx, 20*time.Millisecond) != nil {
			return
		}
	}
}

func (s settings) options() (o Options, err error) {
	o = Options{Path: s.Path, Profile: s.Profile, Headless: s.Headless}
	if s.Upstream != "" {
		if o.Upstream, err = url.Parse(s.Upstream); err != nil {
			return o, err
		}
	}
	o.ExtraRoots, err = x509.ParseCertificates(slices.Concat(s.Roots...))
	return o, err
}
