package learn

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// Limits on the traffic that is kept.
const (
	maxBody    = 4 << 20  // bytes of one body; a larger one counts as unseen
	maxKept    = 64 << 20 // bytes in all
	maxPerForm = 16       // exchanges that differ only in their values
	overhead   = 2 << 10  // what an exchange is charged beside its text
)

// A Learner keeps traffic in memory, to learn from.
type Learner struct {
	pack *pack.Pack
	walk *pack.Walk
	// begun stays empty. It knows which hosts count, and whether the person has logged out since.
	begun *pack.Traffic

	mu     sync.Mutex
	step   int
	added  int
	size   int
	byForm map[string]*shelf
}

// A shelf holds the newest exchanges of one form, so that a route that is
// polled cannot push out a request that was made once.
type shelf struct {
	samples []*sample
	size    int
}

// A sample is one exchange that was kept.
type sample struct {
	*har.Exchange
	order int // its place in the traffic
	step  int // the step of the walk that it came in, or noStep
	size  int
}

const noStep = -1

// New returns a Learner for the operations that a walk reveals. With a nil walk
// it is for every operation, and the steps are those of all walks in order. Hosts,
// if given, are those of [pack.TrafficOptions], which the pack may not have yet.
func New(p *pack.Pack, walk *pack.Walk, hosts ...string) *Learner {
	begun := p.NewTraffic(pack.TrafficOptions{Hosts: hosts})
	return &Learner{pack: p, walk: walk, begun: begun, step: noStep, byForm: map[string]*shelf{}}
}

// Step says that the person has moved on to this step of the walk, counted from
// 0. It is only a hint, and is safe for concurrent use.
func (l *Learner) Step(index int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.step = index
}

// Add keeps a copy of an exchange, unless it is with another host or fetches a
// page or an asset. Memory is bounded: old repeats of a request make way for new
// ones. Add is safe for concurrent use.
func (l *Learner) Add(e *har.Exchange) {
	if !l.begun.Wants(contracts.HostOf(e.URL)) || !l.isCall(e) {
		return
	}
	s := newSample(e)
	key := formOf(l.pack.RouteOf(s.Exchange), s.Exchange)

	l.mu.Lock()
	defer l.mu.Unlock()
	s.order, s.step = l.added, l.step
	l.added++
	sh := cmp.Or(l.byForm[key], &shelf{})
	l.byForm[key] = sh
	sh.samples, sh.size, l.size = append(sh.samples, s), sh.size+s.size, l.size+s.size
	if len(sh.samples) > maxPerForm {
		l.dropOldest(key)
	}
	for l.size > maxKept {
		l.dropOldest(l.cheapestLoss())
	}
}

func (l *Learner) isCall(e *har.Exchange) bool {
	switch kind := e.Response.Body.Kind; {
	case e.Method == http.MethodOptions:
		return false
	case e.Withheld:
		return true
	case e.Status < http.StatusOK:
		return false
	case kind == har.JSON, kind == har.NDJSON, !fetches(e):
		return true
	}
	return len(l.pack.ContractsOf(e)) > 0
}

func fetches(e *har.Exchange) bool { return e.Method == http.MethodGet || e.Method == http.MethodHead }

// cheapestLoss returns the form that can best spare an exchange: the largest,
// then the oldest, and one that was withheld only if there is no other.
func (l *Learner) cheapestLoss() string {
	weight := func(sh *shelf) int {
		if sh.samples[0].Withheld {
			return 0
		}
		return sh.size
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(l.byForm)), func(a, b string) int {
		x, y := l.byForm[a], l.byForm[b]
		return cmp.Or(weight(x)-weight(y), y.samples[0].order-x.samples[0].order)
	})
}

func (l *Learner) dropOldest(key string) {
	sh := l.byForm[key]
	size := sh.samples[0].size
	sh.samples, sh.size, l.size = slices.Delete(sh.samples, 0, 1), sh.size-size, l.size-size
	if len(sh.samples) == 0 {
		delete(l.byForm, key)
	}
}

// traffic returns what was kept, in the order in which the requests started.
func (l *Learner) traffic() []*sample {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all []*sample
	for _, sh := range l.byForm {
		for _, s := range sh.samples {
			all = append(all, new(*s))
		}
	}
	slices.SortFunc(all, func(a, b *sample) int { return cmp.Or(a.Time.Compare(b.Time), a.order-b.order) })
	for i, s := range all {
		s.order = i
	}
	return all
}

func newSample(e *har.Exchange) *sample {
	s := &sample{Exchange: new(*e), size: overhead + len(e.URL.Path) + len(e.URL.RawQuery)}
	s.URL = new(*e.URL)
	for _, m := range []*har.Message{&s.Request, &s.Response} {
		m.Header = m.Header.Clone()
		for name, values := range m.Header {
			for _, v := range values {
				s.size += len(name) + len(v)
			}
		}
		size := len(m.Body.Data)
		for _, f := range m.Body.Fields {
			size += len(f.Name) + len(f.Value)
		}
		switch {
		case m.Body.Kind == har.Bytes:
			m.Body.Data = nil
		case size > maxBody:
			m.Body = har.Body{Kind: har.Unseen, MediaType: m.Body.MediaType}
		default:
			m.Body.Data, m.Body.Fields = bytes.Clone(m.Body.Data), slices.Clone(m.Body.Fields)
			s.size += size
		}
	}
	return s
}

// worked reports whether a request with this outcome shows how the official client does something.
func worked(outcome string) bool {
	return outcome != fixtures.Error && outcome != fixtures.Expired && outcome != fixtures.BotCheck
}
