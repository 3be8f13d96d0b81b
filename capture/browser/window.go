package browser

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

// lastWords is how long the browser outlives its last window, so that what a
// page sends as it closes is judged and recorded like the rest.
const lastWords = 400 * time.Millisecond

// A Window is a browser that is open for a capture.
type Window struct {
	browser *process
	cancel  context.CancelFunc
	done    chan struct{}
	err     error // set before done is closed
}

// Done is closed once the browser has exited and the profile is free: after the
// person closes the last window, after Close, or after the context of the Open
// call ends. A headless page can end the run itself, with window.close() or by
// going to about:blank. Nothing is recorded after Done.
func (w *Window) Done() <-chan struct{} { return w.done }

// Close closes the browser and waits for Done. It may be called more than once.
// It fails only if the browser had to be killed.
func (w *Window) Close() error {
	w.cancel()
	<-w.done
	return w.err
}

// OpenProxied opens startURL in a browser whose only way out is the HTTP proxy at
// proxyAddr (host:port). It trusts the CA with the given SPKI hash until
// it closes. If a [Tab] is using the profile, its browser is closed first, after
// any write in flight.
func OpenProxied(ctx context.Context, o Options, startURL, proxyAddr, spki string) (*Window, error) {
	host, port, err := net.SplitHostPort(proxyAddr)
	if err != nil {
		return nil, fmt.Errorf("the proxy's address must be HOST:PORT: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if spki == "" {
		return nil, errors.New("no CA was given for the browser to trust")
	}
	return open(ctx, o, startURL, mode{
		flags: append(onlyThrough("http://"+net.JoinHostPort(host, port), host), "--ignore-certificate-errors-spki-list="+spki),
		arm:   func(context.Context, *process) error { return nil },
		end:   func() {},
	})
}

// A mode is what tells the two kinds of capture window apart.
type mode struct {
	flags []string
	arm   func(context.Context, *process) error // runs before there is any page
	ready func(context.Context, target.ID)      // if set, waits until a new page may load
	end   func()                                // runs once, before the browser is closed
}

func open(ctx context.Context, o Options, startURL string, m mode) (*Window, error) {
	b, release, err := launchForCapture(ctx, o, startURL, m.flags)
	if err != nil {
		m.end()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	w := &Window{browser: b, cancel: cancel, done: make(chan struct{})}
	closed := make(chan struct{})
	go func() {
		defer close(w.done)
		defer release()
		defer cancel()
		select {
		case <-closed:
			_ = pause(ctx, lastWords)
		case <-b.conn.Done():
		case <-ctx.Done():
		}
		m.end()
		if !b.stop() {
			w.err = errors.New("the browser did not exit and was killed; its newest cookies may be lost")
		}
	}()
	if err := w.show(ctx, startURL, m, sync.OnceFunc(func() { close(closed) })); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the capture window: %w", err), w.Close())
	}
	return w, nil
}

// launchForCapture takes the profile, from a keeper if need be, and starts its browser.
func launchForCapture(ctx context.Context, o Options, startURL string, flags []string) (b *process, release func(), err error) {
	if err := o.check(); err != nil {
		return nil, nil, err
	}
	if err := checkPage("start page", startURL); err != nil {
		return nil, nil, err
	}
	p, err := openProfile(o.Profile)
	if err != nil {
		return nil, nil, err
	}
	if release, err = p.take(ctx); err != nil {
		return nil, nil, err
	}
	if o.Headless {
		// With nobody to click, a script may open and close windows.
		flags = append(flags, "--blink-settings=allowScriptsToCloseWindows=true", "--disable-popup-blocking")
	}
	if b, err = launch(ctx, o, p, flags...); err != nil {
		release()
		return nil, nil, err
	}
	return b, release, nil
}

// show opens the first window, and has closed called when the last has gone.
func (w *Window) show(ctx context.Context, startURL string, m mode, closed func()) error {
	conn := w.browser.conn
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := m.arm(ctx, w.browser); err != nil {
		return err
	}
	id, tab, err := openTarget(ctx, conn, target.CreateTargetParams{URL: blankPage, NewWindow: new(true)})
	if err != nil {
		return err
	}
	conn.Listen((&pageCount{headless: w.browser.headless, loaded: map[target.ID]bool{id: false}, none: closed}).event)
	if err := devtools.Do(ctx, conn.Browser(), target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true}); err != nil {
		return err
	}
	if m.ready != nil {
		m.ready(ctx, id)
	}
	// How the page loads is for the person to see: a slow or broken site is no error here.
	loading := devtools.Start(context.WithoutCancel(ctx), tab, page.Navigate, page.NavigateParams{URL: startURL})
	go func() { _, _ = loading() }()
	return nil
}

// A pageCount follows the browser's tabs. With no startup window the process
// outlives them on every system, so its exit cannot be waited for instead.
type pageCount struct {
	headless bool
	loaded   map[target.ID]bool // by open tab: whether it has left about:blank
	none     func()
}

func (c *pageCount) event(msg *cdproto.Message) {
	if ev, ok := devtools.Decode(msg, target.TargetCreated); ok && ev.TargetInfo.Type == "page" {
		c.loaded[ev.TargetInfo.TargetID] = false
	}
	if ev, ok := devtools.Decode(msg, target.TargetDestroyed); ok {
		delete(c.loaded, ev.TargetID)
	}
	if ev, ok := devtools.Decode(msg, target.TargetInfoChanged); ok && c.headless {
		id, address := ev.TargetInfo.TargetID, ev.TargetInfo.URL
		switch loaded, open := c.loaded[id]; {
		case loaded && address == blankPage:
			delete(c.loaded, id)
		case open && address != blankPage && address != "":
			c.loaded[id] = true
		}
	}
	if len(c.loaded) == 0 {
		c.none()
	}
}
