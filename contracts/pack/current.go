package pack

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/settings"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

// Current returns the pack as it stands now, which is p itself if nothing has changed.
func (p *Pack) Current(ctx context.Context) (*Pack, error) {
	if p.whole != nil {
		return p.currentWhole(ctx)
	}
	if p.IsSealed() || maps.Equal(p.stamps, p.takeStamps()) {
		return p, nil
	}
	return p.load(ctx)
}

func (p *Pack) currentWhole(ctx context.Context) (now *Pack, err error) {
	if last := p.whole.Load(); last != nil {
		now, err = last.Current(ctx)
	} else {
		now, err = p.load(ctx)
	}
	if err == nil {
		p.whole.Store(now)
	}
	return now, err
}

// CurrentFor is Current for one call of an operation. For a read, its cost does
// not grow with the pack: it sees every change that kalka makes, and every edit
// to a contract on the read's own route. For any other call it is Current.
func (p *Pack) CurrentFor(ctx context.Context, operation string) (*Pack, error) {
	c := p.Contract(operation)
	if c == nil || c.Effect != contracts.Read || p.Builtin() {
		return p.Current(ctx)
	}
	names := append(slices.Clone(alwaysStamped), p.sources[operation].name)
	for _, b := range p.onRoute[untagged(c.Active().Route)] {
		names = append(names, p.sources[b.contract.Operation].name)
	}
	if slices.ContainsFunc(names, func(name string) bool { return p.stamps[name] != p.stampOf(name) }) {
		return p.load(ctx)
	}
	return p, nil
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
