package browser

import (
	"context"
	"net/url"
	"slices"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
	"github.com/kalka-mcp/kalka/capture/browser/internal/relay"
	"github.com/kalka-mcp/kalka/har"
)

// watch listens to the Network domain of every page, frame and worker. The guard
// does not depend on it: a target that is missed is only recorded less fully.
func (r *recorder) watch(ctx context.Context, conn *devtools.Conn) error {
	conn.Listen(func(msg *cdproto.Message) { r.event(conn.Session(msg.SessionID), msg) })
	return devtools.Do(ctx, conn.Browser(), target.SetAutoAttach, autoAttach("page", "service_worker", "shared_worker"))
}

func autoAttach(types ...string) target.SetAutoAttachParams {
	params := target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true), Filter: make(target.Filter, len(types))}
	for i, t := range types {
		params.Filter[i].Type = t
	}
	return params
}

// enable starts the Network domain of a target that waits to run, and lets it run.
func (r *recorder) enable(s devtools.Session, info *target.Info) {
	each, total := int64(har.MaxBodySize), int64(2*har.MaxBodySize)
	// A waiting target answers nothing until it runs, so all are sent before any is
	// awaited. Not every kind of target, or browser, knows them all.
	enabled := devtools.Start(r.ctx, s, network.Enable, network.EnableParams{MaxResourceBufferSize: &each, MaxTotalBufferSize: &total})
	durable := devtools.Start(r.ctx, s, network.ConfigureDurableMessages, network.ConfigureDurableMessagesParams{MaxResourceBufferSize: &each, MaxTotalBufferSize: &total})
	children := devtools.Start(r.ctx, s, target.SetAutoAttach, autoAttach("iframe", "worker"))
	running := devtools.Start(r.ctx, s, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	_, _ = enabled()
	_, _ = durable()
	_, _ = children()
	_, _ = running()
	if info.Type == "page" {
		r.watchSignal(info.TargetID).raise()
	}
}

// awaitWatch waits until the page's Network domain is on.
func (r *recorder) awaitWatch(ctx context.Context, id target.ID) {
	select {
	case <-r.watchSignal(id).c:
	case <-ctx.Done():
	}
}

func (r *recorder) watchSignal(id target.ID) *signal {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watched[id] == nil {
		r.watched[id] = new(newSignal())
	}
	return r.watched[id]
}

// track files f under both of its ids, until untrack is called.
func (r *recorder) track(p paused, f *flight) (untrack func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flights[p.RequestID] = f
	id := p.NetworkID
	if id == "" {
		return func() {}
	}
	r.hops[id] = append(r.hops[id], f)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.hops[id] = slices.DeleteFunc(r.hops[id], func(hop *flight) bool { return hop == f }); len(r.hops[id]) == 0 {
			delete(r.hops, id)
		}
	}
}

func (r *recorder) event(s devtools.Session, msg *cdproto.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ev, ok := devtools.Decode(msg, target.AttachedToTarget); ok {
		// The session that opens the first page is not waiting, and would hear all twice.
		if ev.WaitingForDebugger {
			go r.enable(s.Conn.Session(ev.SessionID), ev.TargetInfo)
		}
	} else if ev, ok := devtools.Decode(msg, target.DetachedFromTarget); ok {
		r.detached(ev.SessionID)
	} else if ev, ok := devtools.Decode(msg, network.RequestWillBeSentExtraInfo); ok {
		r.sent(s, ev)
	} else if ev, ok := devtools.Decode(msg, network.ResponseReceivedExtraInfo); ok {
		// This follows the same hop's request headers, so it is for the one hop that has only those.
		for _, f := range r.hops[ev.RequestID] {
			if f.sentHeader != nil && f.gotHeader == nil {
				f.gotHeader = headerOf(ev.Headers)
				f.headers.raise()
				break
			}
		}
	} else if ev, ok := devtools.Decode(msg, network.ResponseReceived); ok {
		if f := r.lastHop(s, ev.RequestID); f != nil && !ev.HasExtraInfo {
			f.cached = ev.Response.FromDiskCache
			f.headers.raise()
		}
	} else if ev, ok := devtools.Decode(msg, network.LoadingFinished); ok {
		if f := r.lastHop(s, ev.RequestID); f != nil {
			f.whole = true
			f.ended.raise()
		}
	} else if ev, ok := devtools.Decode(msg, network.LoadingFailed); ok {
		if f := r.lastHop(s, ev.RequestID); f != nil {
			f.ended.raise()
		}
	}
}

// sent gives the headers that went out to the hop that they went out with. A hop
// to another host must never get them: they hold that host's cookies.
func (r *recorder) sent(s devtools.Session, ev *network.EventRequestWillBeSentExtraInfo) {
	authority, _ := ev.Headers[":authority"].(string)
	if authority == "" {
		authority, _ = ev.Headers["Host"].(string)
	}
	host := relay.Canonical((&url.URL{Host: authority}).Hostname())
	for _, f := range r.hops[ev.RequestID] {
		if f.sentHeader == nil && relay.Canonical(f.exchange.URL.Hostname()) == host {
			f.session, f.sentHeader = &s, headerOf(ev.Headers)
			return
		}
	}
}

// lastHop returns the newest flight with that id, and notes who has its body.
func (r *recorder) lastHop(s devtools.Session, id network.RequestID) *flight {
	hops := r.hops[id]
	if len(hops) == 0 {
		return nil
	}
	f := hops[len(hops)-1]
	f.session = &s
	return f
}

// detached ends the flights of a target that has gone.
func (r *recorder) detached(id target.SessionID) {
	for _, hops := range r.hops {
		for _, f := range hops {
			if f.session != nil && f.session.ID == id {
				f.ended.raise()
			}
		}
	}
}
