package capture

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/har"
)

// maxHolds bounds the routes and hosts that a guard remembers. Further ones are
// held all the same, with an ID of zero.
const maxHolds = 10_000

// GuardOptions configure a [Guard].
type GuardOptions struct {
	// Rehearse passes only reads, preflights and harmless writes on the pack's
	// hosts, and closes every other host that the policy does not open. Without
	// it, only money is held.
	Rehearse bool
	// Held, if set, is called once for each held request or tunnel. It may be
	// called concurrently, and may call the guard.
	Held func(Hold)
}

// A Guard decides what may leave during a run. If its policy fails, it holds.
// It is safe for concurrent use.
type Guard struct {
	policy  Policy
	options GuardOptions

	mu      sync.Mutex
	ids     map[subject]int
	holds   []Hold // by ID, from 1
	allowed map[subject]bool
}

// A verdict is a guard's answer before anyone has been told of it.
type verdict struct {
	subject       // zero if the request may leave
	class   Class // of a request
	decrypt bool  // the host is in scope
}

func (v verdict) passes() bool { return v.kind == 0 }

// NewGuard returns a guard that enforces p.
func NewGuard(p Policy, o GuardOptions) *Guard {
	return &Guard{policy: p, options: o, ids: map[subject]int{}, allowed: map[subject]bool{}}
}

// Records reports whether a host's traffic is in scope, and so is recorded and
// judged request by request. The host may come with a port. If the policy fails
// it says no, and the guard holds that host.
func (g *Guard) Records(host string) bool { return g.judgeHost(host).decrypt }

// Request judges the request half of e, for any host. Nil lets it through.
//
// Money is always held, though its preflight passes. A request that names
// another method, in a method-override header or a _method field, is judged by
// the most dangerous of them. While rehearsing, a host out of scope is treated
// as its tunnel would be: open if the policy or the person opened it, and
// otherwise held whole, reads included.
func (g *Guard) Request(e *har.Exchange) *Hold { return g.hold(g.judge(e)) }

// Tunnel judges a connection whose content cannot be seen: a blind tunnel or a
// WebSocket. Nil lets it through. The host may come with a port.
func (g *Guard) Tunnel(host string) *Hold { return g.hold(g.judgeHost(host)) }

// Allow lets a held write, as [Hold.What] names it, or a held host through from now
// on, and returns that hold. Money is never allowed, even on an allowed route or
// host, and allowing one of the pack's hosts opens its sockets but not its writes.
func (g *Guard) Allow(id int) (Hold, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if id < 1 || id > len(g.holds) {
		return Hold{}, fmt.Errorf("nothing is held under the number %d", id)
	}
	h := g.holds[id-1]
	switch h.Kind {
	case HeldMoney:
		return h, fmt.Errorf("%s moves money, and is never let through during a capture", h.What)
	case HeldFault:
		return h, errors.New(h.What + " could not be checked, so it cannot be let through")
	}
	for s, sid := range g.ids {
		if sid == id {
			g.allowed[s] = true
		}
	}
	return h, nil
}

func (g *Guard) judge(e *har.Exchange) (v verdict) {
	if e == nil || e.URL == nil {
		return verdict{subject: subject{HeldFault, "a request with no address"}}
	}
	defer func() {
		if recover() != nil {
			v.subject = faultOn(e)
		}
	}()
	e = normalised(e)
	host := hostName(e.URL.Host)
	v.decrypt = g.decrypts(host)

	var method string
	switch v.class, method = g.classify(e); {
	case v.class.danger() < 0:
		v.subject = faultOn(e)
	case v.class == Money:
		v.subject = g.subjects(HeldMoney, Money, method, e)[0]
	case !v.decrypt:
		v.subject = g.closed(host)
	case v.class == Write && g.options.Rehearse:
		v.subject = g.unlessAllowed(g.subjects(HeldWrite, Write, method, e)...)
	}
	return v
}

// judgeHost judges an opaque connection to host, and says if the host is in scope.
func (g *Guard) judgeHost(host string) (v verdict) {
	host = hostName(host)
	defer func() {
		if recover() != nil {
			v = verdict{subject: subject{HeldFault, host}}
		}
	}()
	return verdict{decrypt: g.decrypts(host), subject: g.closed(host)}
}

func (g *Guard) decrypts(host string) bool {
	return g.policy.Captures(host) && !g.policy.Opens(host)
}

// closed returns the reason to hold what cannot be judged on host, if there is one.
func (g *Guard) closed(host string) subject {
	if !g.options.Rehearse || g.policy.Opens(host) {
		return subject{}
	}
	return g.unlessAllowed(subject{HeldHost, host})
}

// classify returns the most dangerous class that e has under any method that it
// names, and the words for that method.
func (g *Guard) classify(e *har.Exchange) (Class, string) {
	overrides := methodOverrides(e)
	if len(overrides) == 0 && isPreflight(e) {
		return Read, e.Method
	}
	as := func(method string) Class {
		alias := *e
		alias.Method = method
		return g.policy.Classify(&alias)
	}
	worst, method := g.policy.Classify(e), e.Method
	if worst.danger() < 0 {
		return worst, method
	}
	var writes []string
	for _, m := range overrides {
		c := as(m)
		if c.danger() < 0 {
			return c, m
		}
		if c.danger() > worst.danger() {
			worst, method = c, m
		}
		if c == Write {
			writes = append(writes, m)
		}
	}
	if mayHideOverride(e) {
		for _, m := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if worst != Money && as(m) == Money {
				return Money, m
			}
		}
	}
	// Allowing a plain POST must not allow the DELETE that can ride on it.
	if worst == Write && len(writes) > 0 {
		method = strings.Join(writes, ",")
	}
	return worst, method
}

// unlessAllowed returns the first of the subjects that the person has not allowed, if any.
func (g *Guard) unlessAllowed(subjects ...subject) subject {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range subjects {
		if !g.allowed[s] {
			return s
		}
	}
	return subject{}
}

// hold numbers and announces a verdict, unless it passes.
func (g *Guard) hold(v verdict) *Hold {
	if v.passes() {
		return nil
	}
	h := Hold{Kind: v.kind, What: printable(v.name)}
	g.mu.Lock()
	h.ID = g.ids[v.subject]
	if h.ID == 0 && len(g.holds) < maxHolds && len(v.name) <= maxSubject {
		h.ID = len(g.holds) + 1
		g.ids[v.subject] = h.ID
		g.holds = append(g.holds, h)
	}
	g.mu.Unlock()
	if g.options.Held != nil {
		g.options.Held(h)
	}
	return &h
}

// normalised returns e, or a copy of it, with one spelling of its method and host.
func normalised(e *har.Exchange) *har.Exchange {
	method, host := strings.ToUpper(e.Method), authority(e.URL.Host)
	if method == e.Method && host == e.URL.Host {
		return e
	}
	c, u := *e, *e.URL
	u.Host = host
	c.Method, c.URL = method, &u
	return &c
}

func isPreflight(e *har.Exchange) bool {
	return e.Method == http.MethodOptions && e.Request.Body.Kind == har.Empty &&
		e.Request.Header.Get("Access-Control-Request-Method") != ""
}
