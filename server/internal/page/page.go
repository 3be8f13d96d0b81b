// Package page shows a question in the person's browser, and waits for the answer.
//
// Each page has a port of its own on loopback, and a random address on it. The
// browser learns that address from a file that only the person can read, so it is
// on no command line, and nothing here returns or logs it. The first browser to
// load the address is the only one that can, and the page takes one answer.
//
// An answer does nothing by itself. It is handed to the one caller of [Page.Wait]
// who is waiting for it, or who comes before the page expires.
package page

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// The reasons for which [Page.Wait] returns no answer, beside its context's.
var (
	ErrExpired   = errors.New("the page has expired")
	ErrTakenOver = errors.New("a later call waits for the answer")
	ErrNoBrowser = errors.New("no browser opened the page")
)

const (
	// linger is how long a page that has ended still says so.
	linger = time.Minute
	// loadTime is how long a browser has to load the page before another is tried.
	loadTime = 20 * time.Second
)

// An Answer is what the person did.
type Answer struct {
	Agreed bool
	Code   string
}

// A Page is one open question. It is safe for concurrent use.
type Page struct {
	sheet   Sheet
	browser string
	host    string // 127.0.0.1:port
	expires time.Time
	server  *http.Server
	timer   *time.Timer
	settled chan struct{} // closed once there is an answer or can be none

	mu     sync.Mutex
	tabs   []*tab
	answer *Answer
	ended  error                   // why no answer will be handed out, or no further one
	waiter context.CancelCauseFunc // of the call that waits, or nil
	turn   int                     // counts the calls that have waited
}

// A tab is one opening of the page in a browser.
type tab struct {
	path     string // the secret part of its address
	key      string // known only to the browser that loaded it
	launcher *launcher
	opened   time.Time
	loaded   bool
	watched  bool // its script has reported in
	watchers int  // above zero while it is on the screen
}

// Open shows a sheet in a browser, which is the default one if it is "". The page
// takes an answer, and keeps it, until life has passed.
func Open(sheet Sheet, browser string, life time.Duration) (*Page, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoBrowser, err)
	}
	p := &Page{
		sheet:   sheet,
		browser: browser,
		host:    listener.Addr().String(),
		expires: time.Now().Round(0).Add(life), // by the wall clock, which runs on while a laptop sleeps
		settled: make(chan struct{}),
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = p.server.Serve(listener) }() // it returns when the page is closed

	p.mu.Lock()
	p.timer = time.AfterFunc(life, func() { p.end(ErrExpired) })
	err = p.openTab()
	p.mu.Unlock()
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// openTab sends the browser to a new address. The caller holds the lock.
func (p *Page) openTab() error {
	t := &tab{path: "/" + rand.Text(), key: rand.Text(), opened: time.Now()}
	started, err := launch(p.browser, "http://"+p.host+t.path, func(err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !t.loaded && len(p.tabs) == 1 {
			p.endLocked(fmt.Errorf("%w: %w", ErrNoBrowser, err))
		}
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoBrowser, err)
	}
	t.launcher = started
	p.tabs = append(p.tabs, t)
	return nil
}

// Reopen shows the page again if it is unanswered, and the person has closed its
// tab or never got one.
func (p *Page) Reopen() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.tabs[len(p.tabs)-1]
	closed := last.watched && last.watchers == 0
	lost := !last.loaded && time.Since(last.opened) > loadTime
	if p.takesAnswer() && (closed || lost) {
		return p.openTab()
	}
	return nil
}

// Live reports whether [Page.Wait] may yet return an answer.
func (p *Page) Live() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.live()
}

func (p *Page) live() bool { return p.ended == nil && time.Now().Before(p.expires) }

func (p *Page) takesAnswer() bool { return p.live() && p.answer == nil }

// Wait returns the answer, to one caller only. If ctx ends first, the page stays
// open for a later call. A later call takes the place of one that still waits.
func (p *Page) Wait(ctx context.Context) (Answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p.mu.Lock()
	if p.waiter != nil {
		p.waiter(ErrTakenOver)
	}
	p.waiter = cancel
	p.turn++
	turn := p.turn
	p.mu.Unlock()

	select {
	case <-ctx.Done():
	case <-p.settled:
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turn == turn {
		p.waiter = nil
	}
	switch {
	case ctx.Err() != nil:
		return Answer{}, context.Cause(ctx)
	case p.ended != nil:
		return Answer{}, p.ended
	case !p.live():
		return Answer{}, ErrExpired
	}
	p.endLocked(ErrTakenOver)
	return *p.answer, nil
}

func (p *Page) end(why error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endLocked(why)
}

func (p *Page) endLocked(why error) {
	if p.ended != nil {
		return
	}
	p.ended = why
	p.settle()
	for _, t := range p.tabs {
		t.launcher.remove()
	}
	p.timer.Stop()
	p.timer = time.AfterFunc(linger, p.Close)
}

// settle wakes whoever waits. The caller holds the lock.
func (p *Page) settle() {
	select {
	case <-p.settled:
	default:
		close(p.settled)
	}
}

// Close ends the page, and gives up its port.
func (p *Page) Close() {
	p.mu.Lock()
	p.endLocked(ErrExpired)
	p.timer.Stop()
	p.mu.Unlock()
	_ = p.server.Close() // the listener is gone either way
}
