package pack

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

// Current returns the pack as it stands now, which is p itself if nothing has changed.
func (p *Pack) Current(ctx context.Context) (*Pack, error) {
	if p.whole != nil {
		return p.currentWhole(ctx)
	}
	if p.IsSealed() {
		return p, nil
	}
	started := time.Now()
	if !maps.Equal(p.stamps, p.takeStamps()) {
		return p.load(ctx)
	}
	p.swept.Store(started)
	return p, nil
}

func (p *Pack) currentWhole(ctx context.Context) (now *Pack, err error) {
	if last, ok := p.whole.Load().(*Pack); ok {
		now, err = last.Current(ctx)
	} else {
		now, err = p.load(ctx)
	}
	if err == nil {
		p.whole.Store(now)
	}
	return now, err
}

// CurrentFor is Current for one call of an operation, at a cost that does not
// grow with the pack. It sees every change that kalka makes, every file that is
// added, removed or replaced, and every edit to a contract that the call rests on.
//
// That leaves an edit made in place to some other contract. A money operation
// sees it at once, as does a write in a pack of up to 100 contracts. In a larger
// pack a write sees it within three seconds.
func (p *Pack) CurrentFor(ctx context.Context, operation string) (*Pack, error) {
	c := p.Contract(operation)
	if c == nil || p.Builtin() || p.sweepsFor(c) {
		return p.Current(ctx)
	}
	if slices.ContainsFunc(p.filesOf(c), func(name string) bool { return p.stamps[name] != p.stampOf(name) }) {
		return p.load(ctx)
	}
	return p, nil
}

const (
	// maxAlwaysSwept is the most contracts whose files are all looked at for each write.
	maxAlwaysSwept = 100
	// sweepEvery is longer than a server waits between its own looks, so its calls need none.
	sweepEvery = 3 * time.Second
)

// sweepsFor reports whether a call of c must look at every contract's file.
func (p *Pack) sweepsFor(c *contracts.Contract) bool {
	if c.Effect == contracts.Read {
		return false
	}
	last, _ := p.swept.Load().(time.Time)
	return c.Effect == contracts.Money || len(p.Contracts) <= maxAlwaysSwept || time.Since(last) > sweepEvery
}

// filesOf returns the files that a call of c rests on: the pack's own, and the
// contracts of c, of the same call, and of the reads that it needs or has links to.
func (p *Pack) filesOf(c *contracts.Contract) []string {
	involved := []*contracts.Contract{c}
	for _, b := range p.lookups.mayTake(c.Active().Route) {
		involved = append(involved, b.contract)
	}
	for _, name := range c.Needs {
		involved = append(involved, p.Contract(name))
	}
	for _, l := range c.Active().Links {
		involved = append(involved, p.OnRoute(l.Route))
	}
	names := slices.Clone(alwaysStamped)
	for _, other := range involved {
		if other != nil {
			names = append(names, p.sources[other.Operation].name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A stamp sums up a file without reading it. It is zero for one that is not there.
type stamp struct {
	size, modified int64
	failure        string
}

// alwaysStamped is what every operation depends on. A folder's own stamp changes
// when a file in it is added, removed or replaced.
var alwaysStamped = []string{manifestFile, overlayFile, store.ContractsDir, store.CommitDir, settings.FileName}

// takeStamps sums up the files that a Pack is made from.
func (at location) takeStamps() map[string]stamp {
	names, err := at.top().List(store.ContractsDir)
	stamps := map[string]stamp{}
	for _, name := range slices.Concat(names, alwaysStamped) {
		stamps[name] = at.stampOf(name)
	}
	if err != nil {
		stamps[store.ContractsDir] = stamp{failure: err.Error()}
	}
	return stamps
}

func (at location) stampOf(name string) stamp {
	from := at.top()
	if name == settings.FileName { // which can override endpoints and profiles
		from = at.state()
	}
	info, err := fs.Stat(from.FS, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return stamp{}
	case err != nil:
		return stamp{failure: err.Error()}
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
}
