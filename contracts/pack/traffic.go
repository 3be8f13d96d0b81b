package pack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/session"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// SkipOtherHost is the reason given for an entry on a host that is not wanted.
const SkipOtherHost = "other_host"

// TrafficOptions says what to take from traffic.
type TrafficOptions struct {
	// Hosts narrows it to these hosts, from [ParseHost]. Without any, the pack's count.
	Hosts []string
	// Session also gathers credentials, in memory, for [Pack.SaveSession].
	Session bool
	// Live is for exchanges that come one by one, as in a capture. [Traffic.Add] then
	// copies each and records several together, which takes half the time.
	// Whatever reads the traffic still sees them all, but an error comes from a later Add.
	Live bool
}

// Traffic gathers exchanges, read by a pack's rules, to be imported or verified.
// It can be imported again and again while exchanges are still being added.
type Traffic struct {
	pack  *Pack
	hosts []string
	// logoutMark is that of the last logout before the traffic began.
	logoutMark string
	draft      draft // guarded by the pack's lock

	mu       sync.Mutex
	recorder *fixtures.Recorder
	session  *session.Picker
	backlog  *batch // of live traffic, added and not yet recorded
	entries  int
	summary  *Summary  // of the latest snapshot
	spare    *snapshot // one that was made for its summary alone, and so is still unchanged
	final    *snapshot // from End
	skipped  map[string]int
	plain    map[string]bool // hosts seen without TLS
}

// NewTraffic returns empty traffic.
func (p *Pack) NewTraffic(opts TrafficOptions) *Traffic {
	t := &Traffic{pack: p, hosts: opts.Hosts, logoutMark: p.logoutMark(), skipped: map[string]int{}, plain: map[string]bool{}}
	t.recorder = fixtures.NewRecorder(fixtures.Options{Router: p.router, Split: p.Calls, Annotate: p.annotate, Maps: p.Manifest.Maps, Records: p.records, Conform: p.conform})
	if opts.Session {
		t.session = p.newPicker()
	}
	if opts.Live {
		t.backlog = &batch{}
	}
	return t
}

// Wants reports whether the traffic takes exchanges on a host.
func (t *Traffic) Wants(host string) bool {
	m := t.pack.Manifest
	if len(t.hosts) > 0 { // an overlay adds no host to a built-in pack
		return contracts.MatchAnyHost(t.hosts, host) && (!t.pack.Builtin() || contracts.MatchAnyHost(m.Hosts, host))
	}
	return m.AddHosts && !t.pack.Builtin() || contracts.MatchAnyHost(m.Hosts, host)
}

// Add takes one exchange, and keeps no reference to it.
func (t *Traffic) Add(e *har.Exchange) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.final != nil {
		return errors.New("the traffic has ended, so nothing can be added to it")
	}
	if t.backlog != nil {
		return t.addLater(e)
	}
	return t.record(e)
}

// record takes an exchange at once. t.mu is held.
func (t *Traffic) record(e *har.Exchange) error {
	t.entries++
	if !t.Wants(contracts.HostOf(e.URL)) {
		t.skipped[SkipOtherHost]++
		return nil
	}
	if e.URL.Scheme == "http" {
		t.plain[strings.Clone(e.URL.Host)] = true
	}
	if t.session != nil {
		t.pack.pickSession(t.session, e)
	}
	return t.recorder.Add(e)
}

// Read takes every exchange of a capture file, and also shows each to the given
// functions. An odd entry is counted and skipped. It reads on one core while it
// records on another, with the same result as calling Add for each in turn.
func (t *Traffic) Read(ctx context.Context, r io.Reader, also ...func(*har.Exchange)) error {
	t.locked(t.recorder.NextSource)
	recording := startHandover(t.Add)
	unread := t.read(ctx, har.NewReader(r), func(e *har.Exchange) error {
		for _, show := range also {
			show(e)
		}
		return recording.put(e)
	})
	return cmp.Or(recording.finish(), unread)
}

func (t *Traffic) read(ctx context.Context, file *har.Reader, take func(*har.Exchange) error) error {
	for ctx.Err() == nil {
		e, err := file.Next()
		if skip, ok := errors.AsType[*har.SkipError](err); ok {
			t.locked(func() { t.entries++; t.skipped[skip.Reason]++ })
			continue
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := take(e); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// End says that nothing more will be added, so that the traffic can keep one outline
// where it would keep four. The fixtures that it returns from then on must not be changed.
func (t *Traffic) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	if t.final == nil {
		t.final = new(t.snapshotOf(t.recorder.Finish()))
	}
}

// Fixtures returns the outline of the traffic so far.
func (t *Traffic) Fixtures() []*fixtures.Fixture { return t.snapshot().Fixtures }

// Summary counts the traffic so far.
func (t *Traffic) Summary() Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	if t.final == nil && (t.summary == nil || t.summary.Entries != t.entries) {
		t.spare = new(t.snapshotOf(t.recorder.Recording()))
	}
	s := *t.summary
	s.Skipped, s.Routes = maps.Clone(s.Skipped), slices.Clone(s.Routes)
	return s
}

// Sources returns the outline of each file apart, for [Pack.Verify].
func (t *Traffic) Sources() [][]*fixtures.Fixture { return t.snapshot().Sources }

func (t *Traffic) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	do()
}

// A snapshot is the traffic at one moment.
type snapshot struct {
	*fixtures.Recording
	summary Summary
	plain   map[string]bool
}

// plainElsewhere returns the hosts of routes that were reached without TLS, and are not this machine.
func (s snapshot) plainElsewhere() []string {
	var hosts []string
	for _, f := range s.Fixtures {
		if s.plain[f.Route.Host] && !IsLoopback(&url.URL{Host: f.Route.Host}) {
			hosts = append(hosts, f.Route.Host)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// A Summary counts what traffic held. Imported and the skipped add up to Entries.
type Summary struct {
	Entries       int            `json:"entries"`
	Imported      int            `json:"imported"`
	Skipped       map[string]int `json:"skipped"` // by reason
	JSONResponses int            `json:"json_responses"`
	Routes        []string       `json:"routes"`
}

func (t *Traffic) snapshot() snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	if t.final != nil {
		return *t.final
	}
	spare := t.spare
	t.spare = nil
	if spare != nil && spare.summary.Entries == t.entries {
		return *spare
	}
	return t.snapshotOf(t.recorder.Recording())
}

// snapshotOf completes a recording, which takes long enough to make that a summary shares one. t.mu is held.
func (t *Traffic) snapshotOf(rec *fixtures.Recording) snapshot {
	s := Summary{Entries: t.entries, Imported: rec.Recorded, JSONResponses: rec.JSON, Skipped: maps.Clone(t.skipped), Routes: []string{}}
	for reason, n := range rec.Skipped {
		s.Skipped[reason] += n
	}
	for _, f := range rec.Fixtures {
		s.Routes = append(s.Routes, f.Route.String())
	}
	slices.Sort(s.Routes)
	t.summary = &s
	return snapshot{rec, s, maps.Clone(t.plain)}
}
