// Package transport sends a pack's requests the way its settings say: over
// kalka's own connections, or from a logged-in browser tab.
package transport

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// showEvery keeps a model that retries from raising the window again and again.
const showEvery = time.Minute

// A Chosen is an [upstream.Transport] that reads the setting for each request,
// so that a change needs no restart.
type Chosen struct {
	pack    *pack.Pack
	browser browser.Options
	roots   *x509.CertPool
	direct  upstream.Transport

	mu    sync.Mutex
	tab   *browser.Tab
	key   [2]string // the settings that tab was made with
	shown time.Time
}

// New returns the transport of a pack. It starts no browser until one is needed.
func New(p *pack.Pack, o browser.Options) *Chosen {
	c := &Chosen{pack: p, browser: o}
	if len(o.ExtraRoots) > 0 {
		if c.roots, _ = x509.SystemCertPool(); c.roots == nil {
			c.roots = x509.NewCertPool()
		}
		for _, root := range o.ExtraRoots {
			c.roots.AddCert(root)
		}
	}
	c.direct = upstream.Direct(c.roots, o.Upstream)
	// With no screen a window cannot open, but a saved login still works.
	c.browser.Headless = o.Headless || o.Upstream != nil || !HasDisplay()
	return c
}

// HasDisplay reports whether a window can be shown.
func HasDisplay() bool {
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != ""
}

// Roots returns the system's roots with the extra ones, or nil if there are none.
func (c *Chosen) Roots() *x509.CertPool { return c.roots }

// Do implements [upstream.Transport].
func (c *Chosen) Do(req *http.Request) (*http.Response, error) {
	return c.send(req, upstream.Transport.Do)
}

// DoOnce implements [upstream.Transport].
func (c *Chosen) DoOnce(req *http.Request) (*http.Response, error) {
	return c.send(req, upstream.Transport.DoOnce)
}

func (c *Chosen) send(req *http.Request, by func(upstream.Transport, *http.Request) (*http.Response, error)) (*http.Response, error) {
	t, err := c.current()
	if err != nil {
		return nil, upstream.NotSentError{Err: err}
	}
	resp, err := by(t, req)
	if errors.Is(err, browser.ErrNeedsPerson) {
		c.show()
	}
	return resp, err
}

func (c *Chosen) current() (upstream.Transport, error) {
	config, err := c.pack.Config()
	if err != nil || config.String(pack.SettingTransport) != "chrome" {
		return c.direct, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [2]string{config.String(pack.SettingBrowser), config.String(pack.SettingAttach)}
	if c.tab != nil && c.key != key {
		if err := c.tab.Close(); err != nil {
			return nil, fmt.Errorf("the browser's settings changed, and the old one would not close: %w", err)
		}
		c.tab = nil
	}
	if c.tab == nil {
		o := browser.TabOptions{Options: c.browser, Page: c.pack.StartURL(), Attach: key[1], Hosts: c.pack.Manifest.Hosts, MaxBody: config.Int(pack.SettingMaxBody)}
		o.Path = key[0]
		c.tab, c.key = browser.NewTab(o), key
	}
	return c.tab, nil
}

// Observe is for [upstream.Options]: it shows the tab's window when a call
// meets a login or a bot check, which only the person can pass.
func (c *Chosen) Observe(e upstream.Event) {
	if e.Code == upstream.BotCheck || e.Code == upstream.SessionExpired {
		c.show()
	}
}

func (c *Chosen) show() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tab == nil || c.browser.Headless || time.Since(c.shown) < showEvery {
		return
	}
	c.shown = time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	_ = c.tab.Show(ctx) // the call's own error already tells the person what to do
}

// Close ends the browser, if one was started and no other process uses it.
func (c *Chosen) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tab == nil {
		return nil
	}
	return c.tab.Close()
}
