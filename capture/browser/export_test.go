package browser

import (
	"context"
	"crypto/x509"
	"os"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/gofrs/flock"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

// Process returns the browser's process.
func (w *Window) Process() *os.Process { return w.browser.cmd.Process }

// Exited is closed when that process has ended.
func (w *Window) Exited() <-chan struct{} { return w.browser.exited }

// DevTools returns the window's connection.
func (w *Window) DevTools() *devtools.Conn { return w.browser.conn }

// DevTools returns the connection of a tab that has been used.
func (t *Tab) DevTools() *devtools.Conn { return t.link.conn }

// ClosePage closes the tab's page behind its back.
func (t *Tab) ClosePage(ctx context.Context) { closeTarget(ctx, t.link.conn, t.site.id) }

// CrashPage kills the process of the tab's page.
func (t *Tab) CrashPage() {
	_ = devtools.Do(t.site.ctx, t.site.session, page.Crash, struct{}{})
}

// Navigate sends the tab's page elsewhere, as its own script might.
func (t *Tab) Navigate(ctx context.Context, address string) error {
	return devtools.Do(ctx, t.site.session, page.Navigate, page.NavigateParams{URL: address})
}

// Shown returns the window that Show brought up.
func (t *Tab) Shown() target.ID { return t.shown }

// SignPreferences makes this system behave as macOS and Windows do, until undo is called.
func SignPreferences() (undo func()) {
	was := signsPreferences
	signsPreferences = true
	return func() { signsPreferences = was }
}

// Options returns those of the tab's browser.
func (t *Tab) Options() Options { return t.options.Options }

// Prepare makes dir a profile of ours that trusts root.
func Prepare(dir string, root *x509.Certificate) error {
	if err := os.WriteFile(profile(dir).path(startLock), nil, 0o600); err != nil {
		return err
	}
	return profile(dir).prepare([]*x509.Certificate{root})
}

// IsStarting reports whether someone holds the profile's start lock.
func IsStarting(dir string) bool {
	lock := flock.New(profile(dir).path(startLock))
	defer func() { _ = lock.Unlock() }()
	free, err := lock.TryLock()
	return err == nil && !free
}
