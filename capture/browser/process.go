package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/redact"
)

const (
	startTimeout = time.Minute
	exitTimeout  = 15 * time.Second

	// exitProfileInUse is the status of a browser that finds another on its
	// profile and cannot hand over to it. One that can exits with 0.
	exitProfileInUse = 21
)

var errProfileInUse = errors.New("a browser that kalka is not driving has the profile open")

// A process is a browser that we started. It is driven over a pipe, so no other
// program can reach its DevTools, and it exits when we do.
type process struct {
	conn     *devtools.Conn
	profile  profile
	headless bool
	cmd      *exec.Cmd
	exited   chan struct{}
}

// launch starts a browser with no window, on a profile that the caller has claimed.
func launch(ctx context.Context, o Options, p profile, extra ...string) (*process, error) {
	path, err := Find(o.Path)
	if err != nil {
		return nil, err
	}
	if !o.Headless && runtime.GOOS == "linux" && os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil, errors.New("there is no display to show a browser on: run kalka in a desktop session, with DISPLAY or WAYLAND_DISPLAY in its environment")
	}
	// The browser of an owner that was killed takes a moment to follow it.
	for try := 1; ; try++ {
		if err := p.prepare(o.ExtraRoots); err != nil {
			return nil, err
		}
		b := &process{profile: p, headless: o.Headless, exited: make(chan struct{})}
		err := b.start(ctx, exec.Command(path, append(flags(o, p), extra...)...))
		switch {
		case err == nil:
			if signsPreferences {
				// Without this the browser still works, and forgets session cookies.
				_ = b.keepSessionCookies(ctx)
			}
			return b, nil
		case !errors.Is(err, errProfileInUse):
			return nil, err
		case try == 4:
			return nil, fmt.Errorf("%w: quit the browser that runs with --user-data-dir=%s and try again", err, p)
		}
		if err := pause(ctx, time.Duration(try)*250*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// The browser's features that are turned off.
const (
	// These send requests for a page, where DevTools cannot pause them.
	unpausable = "BackgroundFetch,FedCm,Reporting,NetworkErrorLogging,WebPayments"
	// These call the browser's maker.
	chatty = "OptimizationHints,MediaRouter,NetworkTimeServiceQuerying,AutofillServerCommunication"
	// These start processes ahead of need, for each window and private context.
	eager = "SpareRendererForSitePerProcess,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup"
)

// nowhere has a port that browsers refuse, so it is not even looked up.
const nowhere = "https://nowhere.invalid:1/"

// flags hold no page to open: a browser that handed over to a running one would open it there, unguarded.
func flags(o Options, p profile) []string {
	args := []string{
		"--user-data-dir=" + string(p),
		"--profile-directory=Default",
		"--disk-cache-dir=" + p.path(cacheDir),
		"--remote-debugging-pipe",
		"--no-startup-window",
		"--no-first-run",
		"--no-default-browser-check",
		"--disable-search-engine-choice-screen",
		"--disable-background-networking",
		"--disable-component-update",
		// These two call home regardless, and would show up as held hosts.
		"--component-updater=url-source=" + nowhere,
		"--gaia-url=" + nowhere,
		"--disable-sync",
		"--disable-breakpad",
		"--disable-default-apps",
		"--disable-extensions",
		"--disable-component-extensions-with-background-pages",
		"--disable-features=" + unpausable + "," + chatty + "," + eager,
	}
	if o.Headless {
		args = append(args, "--headless")
	}
	if o.Upstream != nil {
		// A stand-in's made-up cookies need no place in the person's keychain.
		args = append(args, "--password-store=basic", "--use-mock-keychain")
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // the browser refuses to start as root without it
	}
	return args
}

// onlyThrough returns the flags that leave the browser no way out but proxy,
// which listens on host. No other name or address resolves, so a managed policy
// that overrides the proxy cuts the browser off instead of letting it round.
func onlyThrough(proxy, host string) []string {
	return []string{
		"--proxy-server=" + proxy,
		"--proxy-bypass-list=<-loopback>",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE " + host,
		"--disable-quic",
	}
}

// standInFlag lets a relay answer for the stand-in, which it has verified itself.
// It is passed only together with onlyThrough.
const standInFlag = "--ignore-certificate-errors"

func (b *process) start(ctx context.Context, cmd *exec.Cmd) error {
	itsIn, ourOut, err := os.Pipe()
	if err != nil {
		return err
	}
	ourIn, itsOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, itsIn.Close(), ourOut.Close())
	}
	b.conn = devtools.New(chromedp.NewPipeConn(ourIn, ourOut))
	var output tail
	cmd.Stderr, cmd.WaitDelay = &output, 3*time.Second
	cmd.Env = append(os.Environ(), "BREAKPAD_DUMP_LOCATION="+b.profile.path(crashDir))
	detach(cmd) // so that Ctrl-C reaches us, and we close the browser in order
	passPipes(cmd, itsIn, itsOut)
	err = cmd.Start()
	_, _ = itsIn.Close(), itsOut.Close()
	if err != nil {
		b.conn.Close()
		return fmt.Errorf("starting the browser: %w", err)
	}
	b.cmd = cmd
	go func() {
		_ = cmd.Wait() // the status is read from ProcessState
		close(b.exited)
	}()

	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("%s did not answer within %v; check that it is a Chromium-based browser and that no policy forbids remote debugging", cmd.Path, startTimeout))
	defer cancel()
	if b.ping(ctx) == nil {
		return nil
	}
	if ctx.Err() != nil {
		kill(cmd.Process)
	}
	b.stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if code := cmd.ProcessState.ExitCode(); code == 0 || code == exitProfileInUse {
		return errProfileInUse
	}
	return fmt.Errorf("%s did not start (%v): %s; set %s to use another browser", cmd.Path, cmd.ProcessState, &output, browserVariable)
}

// ping returns nil if the browser's own session is alive.
func (b *process) ping(ctx context.Context) error {
	return devtools.Do(ctx, b.conn.Browser(), cdpbrowser.GetVersion, cdp.Empty{})
}

// stop has the browser save its cookies and exit, and kills it if it will not.
// It reports whether the browser went by itself.
func (b *process) stop() bool {
	ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
	defer cancel()
	defer b.conn.Close()
	// The browser may exit before it answers.
	_ = devtools.Do(ctx, b.conn.Browser(), cdpbrowser.Close, cdp.Empty{})
	select {
	case <-b.exited:
		return true
	case <-ctx.Done():
		kill(b.cmd.Process)
		<-b.exited
		return false
	}
}

// A tail keeps the end of what a browser prints, to explain a failed start.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const limit = 600
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-limit):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if text := strings.TrimSpace(string(t.text)); text != "" {
		return redact.Clean(redact.Text(text), len(text))
	}
	return "it printed nothing"
}
