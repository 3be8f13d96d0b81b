package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// saveEvery is how much of a run a crash can lose.
const saveEvery = time.Second

// RunOptions configure a Run.
type RunOptions struct {
	// Hosts, from [pack.ParseHost], replaces the pack's hosts as what is captured.
	Hosts    []string
	Rehearse bool
	// Walk, if not nil, is shown as a checklist.
	Walk *pack.Walk
	// Narrate gets a line for each step, new route, held request and finding.
	Narrate io.Writer
	// Unattended says that nobody can type a command.
	Unattended bool
	// Also, if not nil, is shown each exchange, and Step the index of each step that the person moves on to.
	Also func(*har.Exchange)
	Step func(index int)
}

// A Run is one capture into one pack: its guard, what it has recorded, and what
// it tells the person. It is safe for concurrent use.
type Run struct {
	pack     *pack.Pack
	opts     RunOptions
	policy   *packPolicy
	sealable *sealable
	guard    *Guard
	traffic  *pack.Traffic
	unsaved  atomic.Bool
	tell     *narrator

	saving sync.Mutex
}

// NewRun returns a run that has recorded nothing.
func NewRun(p *pack.Pack, o RunOptions) (*Run, error) {
	hosts := o.Hosts
	if len(hosts) == 0 {
		hosts = p.Manifest.Hosts
	}
	if len(hosts) == 0 {
		return nil, errors.New("the pack has no hosts yet, and only a pack's hosts are decrypted: name them with --host")
	}
	r := &Run{pack: p, opts: o, policy: newPackPolicy(p, hosts, o.Walk), tell: newNarrator(o)}
	r.traffic = p.NewTraffic(pack.TrafficOptions{Hosts: o.Hosts, Session: true, Live: true})
	r.sealable = &sealable{Policy: r.policy}
	r.guard = NewGuard(r.sealable, GuardOptions{Rehearse: o.Rehearse, Held: r.tell.held})
	return r, nil
}

// Guard returns the guard that every request of the run must pass.
func (r *Run) Guard() *Guard { return r.guard }

// Traffic returns what the run has recorded.
func (r *Run) Traffic() *pack.Traffic { return r.traffic }

// LoadCA returns the user's CA for the hosts that the run decrypts.
func (r *Run) LoadCA(ctx context.Context) (*CA, error) {
	return LoadCA(ctx, r.pack.CAVault(), slices.Concat(r.policy.hosts, r.pack.Manifest.Hosts))
}

// Record takes an exchange from the proxy or the browser.
func (r *Run) Record(e *har.Exchange) {
	if r.opts.Also != nil {
		r.opts.Also(e)
	}
	if err := r.traffic.Add(e); err != nil {
		r.Problem(err)
	}
	r.unsaved.Store(true)
}

// Problem tells the person of a failure, once.
func (r *Run) Problem(err error) { r.tell.once(fmt.Sprintf("problem  %v", redact.Error(err))) }

// Command carries out a line that the person typed: nothing for the walk's next
// step, or the number of a held write or host to let through.
func (r *Run) Command(line string) { r.tell.command(line, r.guard) }

// Watch shows the walk, and saves the run as it goes until ctx ends.
func (r *Run) Watch(ctx context.Context) {
	r.tell.begin()
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if r.unsaved.Load() {
			if _, err := r.Save(context.WithoutCancel(ctx)); err != nil {
				r.Problem(err)
			} else if _, err := r.pack.SaveSession(context.WithoutCancel(ctx), r.traffic); err != nil {
				r.Problem(err)
			}
		}
	}
}

// Save imports all that has been recorded so far.
func (r *Run) Save(ctx context.Context) (*pack.Imported, error) {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.unsaved.Store(false)
	done, err := r.pack.Import(ctx, r.traffic, false)
	if err != nil {
		r.unsaved.Store(true)
		return nil, fmt.Errorf("the capture could not be saved: %w", err)
	}
	r.tell.imported(done)
	return done, nil
}
