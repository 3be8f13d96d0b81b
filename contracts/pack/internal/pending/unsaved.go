package pending

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Drift is a sample, with the variant against which it has findings.
type Drift struct {
	Contract *contracts.Contract
	Variant  *contracts.Variant
	Sample   *Sample
}

// Route returns the route under which the drift is kept.
func (d Drift) Route() fixtures.Route { return d.Contract.RouteOf(d.Variant) }

// Unsaved keeps in memory the drift that could not be written, as on a full
// disk. For other processes it leaves a mark: an empty file, which needs no free
// space. It is safe for concurrent use.
type Unsaved struct {
	dir string // where the marks are

	mu      sync.Mutex
	byRoute map[string]*unsavedRoute
}

type unsavedRoute struct {
	last   Drift
	file   File
	marked bool
}

// NewUnsaved returns an empty memory, whose marks go into dir.
func NewUnsaved(dir string) *Unsaved {
	return &Unsaved{dir: dir, byRoute: map[string]*unsavedRoute{}}
}

func (u *Unsaved) mark(route fixtures.Route) string {
	digest := sha256.Sum256([]byte(route.Key()))
	return filepath.Join(u.dir, "unsaved-drift-"+store.Letters(digest[:16]))
}

// Marked reports whether any process has seen drift on a route that it could not save.
func (u *Unsaved) Marked(route fixtures.Route) bool {
	_, err := os.Lstat(u.mark(route))
	return err == nil
}

// Keep keeps drift that could not be saved.
func (u *Unsaved) Keep(d Drift) {
	u.mu.Lock()
	defer u.mu.Unlock()
	kept := u.byRoute[d.Route().Key()]
	if kept == nil {
		kept = &unsavedRoute{}
		u.byRoute[d.Route().Key()] = kept
	}
	kept.last = d
	kept.file.Add(d.Contract, d.Sample)
	if d.Sample.Open(d.Contract, nil).Break() {
		kept.marked = os.WriteFile(u.mark(d.Route()), nil, 0o600) == nil
	}
}

// All returns a copy of what is kept. It leaves out the routes whose mark has
// gone, since another process has then saved that drift or discarded it.
func (u *Unsaved) All() []Drift {
	u.mu.Lock()
	defer u.mu.Unlock()
	var all []Drift
	for key, kept := range u.byRoute {
		_, err := os.Lstat(u.mark(kept.last.Route()))
		if kept.marked && errors.Is(err, fs.ErrNotExist) {
			delete(u.byRoute, key)
			continue
		}
		for _, s := range kept.file.Samples {
			d := kept.last
			d.Sample = &Sample{Fixture: (*fixtures.Fixture)(nil).Join(s.Fixture), Cleared: slices.Clone(s.Cleared), Undated: s.Undated}
			all = append(all, d)
		}
	}
	return all
}

// Clear is [File.Clear] for what is kept on the route of a check.
func (u *Unsaved) Clear(ch *contracts.Checked, all []*contracts.Contract) {
	u.mu.Lock()
	defer u.mu.Unlock()
	route := ch.Contract.RouteOf(ch.Variant)
	if kept := u.byRoute[route.Key()]; kept != nil {
		kept.file.Clear(ch, all)
		if kept.file.empty() {
			u.drop(route)
		}
	}
}

// Saved says that drift is now on disk. What has been kept since then stays.
func (u *Unsaved) Saved(d Drift) {
	u.mu.Lock()
	defer u.mu.Unlock()
	kept := u.byRoute[d.Route().Key()]
	if kept == nil {
		if u.Marked(d.Route()) && d.Sample.Open(d.Contract, nil).Break() {
			u.drop(d.Route())
		}
		return
	}
	kept.file.Samples = slices.DeleteFunc(kept.file.Samples, func(s *Sample) bool { return s.Fixture.Time.Equal(d.Sample.Fixture.Time) })
	if kept.file.empty() {
		u.drop(d.Route())
	}
}

// Discard forgets a route's unsaved drift, in every process.
func (u *Unsaved) Discard(route fixtures.Route) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.drop(route)
}

func (u *Unsaved) drop(route fixtures.Route) {
	delete(u.byRoute, route.Key())
	_ = os.Remove(u.mark(route)) // one that stays goes on blocking, and says how to remove it
}
