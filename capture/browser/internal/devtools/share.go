package devtools

import (
	"context"
	"sync"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// guestBacklog is how many messages may wait for a guest before it is dropped,
// so that a suspended process does not stall the others.
const guestBacklog = 1 << 14

// Share serves one guest on t, as if the browser were the guest's alone, until
// the guest stops writing or the browser ends. The guest's hidden tabs and
// private contexts end with it. Share closes t only to drop a stalled guest.
func (c *Conn) Share(ctx context.Context, t chromedp.Transport) error {
	attached, err := Call(ctx, c.Browser(), target.AttachToBrowserTarget, cdp.Empty{})
	if err != nil {
		return err
	}
	g := &guest{
		transport: t,
		root:      attached.SessionID,
		sessions:  map[target.SessionID]bool{attached.SessionID: true},
		backlog:   make(chan *cdproto.Message, guestBacklog),
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		// The browser may have ended, and the session with it.
		_ = Do(ctx, c.Browser(), target.DetachFromTarget, target.DetachFromTargetParams{SessionID: g.root})
	}()
	defer c.Listen(g.event)()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		g.forward(ctx, c)
	}()
	go g.deliver(ctx)
	select {
	case <-ctx.Done():
	case <-c.done:
	}
	return nil
}

// A guest sees the browser through a session of its own, root, which is a substitute
// for the unnamed session of a direct connection.
type guest struct {
	transport chromedp.Transport
	root      target.SessionID
	backlog   chan *cdproto.Message

	mu       sync.Mutex
	sessions map[target.SessionID]bool
}

func (g *guest) forward(ctx context.Context, c *Conn) {
	for {
		msg := new(cdproto.Message)
		if g.transport.Read(ctx, msg) != nil {
			return
		}
		id, session := msg.ID, msg.SessionID
		if session == "" {
			msg.SessionID = g.root
		}
		_, err := c.send(ctx, msg, func(reply *cdproto.Message) {
			if reply != nil {
				g.queue(&cdproto.Message{ID: id, SessionID: session, Result: reply.Result, Error: reply.Error})
			}
		})
		if err != nil {
			return
		}
	}
}

func (g *guest) event(msg *cdproto.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.sessions[msg.SessionID] {
		return
	}
	if ev, ok := Decode(msg, target.AttachedToTarget); ok {
		g.sessions[ev.SessionID] = true
	}
	if ev, ok := Decode(msg, target.DetachedFromTarget); ok {
		delete(g.sessions, ev.SessionID)
	}
	out := *msg
	if out.SessionID == g.root {
		out.SessionID = ""
	}
	g.queue(&out)
}

func (g *guest) queue(msg *cdproto.Message) {
	select {
	case g.backlog <- msg:
	default:
		_ = g.transport.Close()
	}
}

func (g *guest) deliver(ctx context.Context) {
	for {
		select {
		case msg := <-g.backlog:
			if g.transport.Write(ctx, msg) != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
