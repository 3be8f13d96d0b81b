// Package devtools carries many DevTools sessions over one chromedp transport.
//
// chromedp's own Browser serves only the page sessions that it opened, and logs
// what it cannot decode. A capture also needs workers and the browser itself,
// the events of all of them in one order, and silence: messages hold secrets.
package devtools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
)

// ErrGone is the error of a call whose browser or tab has been closed.
var ErrGone = errors.New("the browser or its tab was closed")

// A Conn is a connection to one browser. It is safe for concurrent use.
type Conn struct {
	transport chromedp.Transport
	outbox    chan *cdproto.Message
	done      chan struct{}

	mu        sync.Mutex
	last      int64 // numbers both calls and listeners
	calls     map[int64]pendingCall
	listeners map[int64]func(*cdproto.Message)
}

type pendingCall struct {
	session target.SessionID
	settle  func(*cdproto.Message) // given nil if the session ends first
}

// New starts a connection over t, which it then owns.
func New(t chromedp.Transport) *Conn {
	c := &Conn{
		transport: t,
		outbox:    make(chan *cdproto.Message),
		done:      make(chan struct{}),
		calls:     map[int64]pendingCall{},
		listeners: map[int64]func(*cdproto.Message){},
	}
	go c.read()
	go c.write()
	return c
}

// Done is closed when the connection has ended, after the last listener has run.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close ends the connection. A browser on a pipe then exits.
func (c *Conn) Close() { _ = c.transport.Close() }

// Browser returns the session of the browser itself.
func (c *Conn) Browser() Session { return Session{Conn: c} }

// Session returns the session with the given id.
func (c *Conn) Session(id target.SessionID) Session { return Session{Conn: c, ID: id} }

// send numbers msg and sends it. Its reply goes to settle, as to a listener,
// unless forget is called first.
func (c *Conn) send(ctx context.Context, msg *cdproto.Message, settle func(*cdproto.Message)) (forget func(), err error) {
	c.mu.Lock()
	c.last++
	id := c.last
	c.calls[id] = pendingCall{session: msg.SessionID, settle: settle}
	c.mu.Unlock()
	forget = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.calls, id)
	}
	if err := ctx.Err(); err != nil {
		return forget, err
	}
	msg.ID = id
	select {
	case c.outbox <- msg:
		return forget, nil
	case <-c.done:
		return forget, ErrGone
	case <-ctx.Done():
		return forget, ctx.Err()
	}
}

// Listen passes f the events of every session, until stop is called. Listeners
// run one at a time, in the order of the events, and while one runs nothing is
// read: f must not wait for the browser.
func (c *Conn) Listen(f func(*cdproto.Message)) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	id := c.last
	c.listeners[id] = f
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, id)
	}
}

func (c *Conn) write() {
	for {
		select {
		case msg := <-c.outbox:
			if c.transport.Write(context.Background(), msg) != nil {
				c.Close()
			}
		case <-c.done:
			return
		}
	}
}

func (c *Conn) read() {
	defer close(c.done)
	defer c.Close()
	for {
		msg := new(cdproto.Message)
		if c.transport.Read(context.Background(), msg) != nil {
			return
		}
		for _, f := range c.route(msg) {
			f(msg)
		}
	}
}

// route returns the functions that msg is for.
func (c *Conn) route(msg *cdproto.Message) []func(*cdproto.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if msg.Method == "" {
		call, ok := c.calls[msg.ID]
		if !ok {
			return nil
		}
		delete(c.calls, msg.ID)
		return []func(*cdproto.Message){call.settle}
	}
	fs := slices.Collect(maps.Values(c.listeners))
	if ev, ok := Decode(msg, target.DetachedFromTarget); ok {
		for id, call := range c.calls {
			if call.session == ev.SessionID {
				delete(c.calls, id)
				fs = append(fs, func(*cdproto.Message) { call.settle(nil) })
			}
		}
	}
	return fs
}

// A Session is one end of a Conn: the browser, a page, a frame or a worker.
type Session struct {
	Conn *Conn
	ID   target.SessionID
}

// Call runs a command and returns its result. Its errors quote no values.
func Call[P, R any](ctx context.Context, s Session, cmd cdp.Command[P, R], params P) (R, error) {
	return Start(ctx, s, cmd, params)()
}

// Do runs a command whose result is not needed.
func Do[P, R any](ctx context.Context, s Session, cmd cdp.Command[P, R], params P) error {
	_, err := Call(ctx, s, cmd, params)
	return err
}

// Start sends a command and returns the function that waits for its result,
// which must be called. A target runs commands in the order they were started.
func Start[P, R any](ctx context.Context, s Session, cmd cdp.Command[P, R], params P) (wait func() (R, error)) {
	await := s.start(ctx, cmd.Method, params)
	return func() (result R, err error) {
		err = await(&result)
		return result, err
	}
}

// start is Start for any command. Its wait decodes the reply into result.
func (s Session) start(ctx context.Context, method string, params any) (wait func(result any) error) {
	raw, err := json.Marshal(params, chromedp.DefaultMarshalOptions)
	if err != nil {
		return func(any) error { return fmt.Errorf("%s: its parameters cannot be encoded", method) }
	}
	reply := make(chan *cdproto.Message, 1)
	call := &cdproto.Message{SessionID: s.ID, Method: cdproto.MethodType(method), Params: raw}
	forget, err := s.Conn.send(ctx, call, func(msg *cdproto.Message) { reply <- msg })
	return func(result any) error {
		defer forget()
		if err != nil {
			return err
		}
		var msg *cdproto.Message
		select {
		case msg = <-reply:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.Conn.done:
			select {
			case msg = <-reply:
			default:
			}
		}
		switch {
		case msg == nil:
			return ErrGone
		case msg.Error != nil:
			return fmt.Errorf("%s: %w", method, msg.Error)
		case json.Unmarshal(msg.Result, result, chromedp.DefaultUnmarshalOptions) != nil:
			return fmt.Errorf("%s: the browser's reply cannot be decoded", method)
		}
		return nil
	}
}

// Decode returns the payload of msg, if msg is a well-formed event of that kind.
func Decode[E any](msg *cdproto.Message, event cdp.Event[E]) (*E, bool) {
	if string(msg.Method) != event.Method {
		return nil, false
	}
	ev := new(E)
	return ev, json.Unmarshal(msg.Params, ev, chromedp.DefaultUnmarshalOptions) == nil
}

// On passes f each event of one kind from s, under the rules of Conn.Listen.
func On[E any](s Session, event cdp.Event[E], f func(*E)) (stop func()) {
	return s.Conn.Listen(func(msg *cdproto.Message) {
		if msg.SessionID != s.ID {
			return
		}
		if ev, ok := Decode(msg, event); ok {
			f(ev)
		}
	})
}
