package pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A source is the file that a contract's active variant was read from.
type source struct {
	name  string // inside the pack
	shown string
	text  []byte
	// own lists the variants that come from the overlay.
	own []string
	// misfit says why the overlay could not be applied, and overridden why the endpoints setting could not.
	misfit, overridden error
}

func (at location) load(ctx context.Context) (*Pack, error) {
	p := &Pack{location: at, Manifest: &Manifest{}, sources: map[string]*source{}}
	err := at.reading(ctx, func() error {
		p.swept.Store(time.Now())
		p.stamps = at.takeStamps()
		from := at.top()
		if at.Builtin() {
			from = *at.base
		}
		if err := p.loadManifest(from); err != nil {
			return err
		}
		if err := p.loadContracts(from); err != nil {
			return err
		}
		if err := p.loadOverlay(); err != nil {
			return err
		}
		p.overrideEndpoints()
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.attachBaselines()
	p.index()
	return p, nil
}

func (p *Pack) loadManifest(from store.Folder) error {
	_, err := from.Read(store.Manifest, manifestFile, p.Manifest)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && p.create:
		p.Manifest = &Manifest{Format: fixtures.Format, AddHosts: true}
	case missing && p.builtins == nil:
		return fmt.Errorf("%s is not a pack: it has no %s. To make it, run: %s", p.ref, manifestFile, p.Command("import-har", "FILE"))
	case missing:
		return fmt.Errorf("%s is not a pack: it has no %s, and is not built in (%s). To make it, run: %s",
			p.ref, manifestFile, strings.Join(p.builtins, ", "), p.Command("import-har", "FILE"))
	case err != nil:
		return err
	}
	if p.profiles, err = p.Manifest.resolve(); err != nil {
		return fmt.Errorf("%s: %w", from.Show(manifestFile), err)
	}
	p.overrideProfiles()
	return nil
}

func (p *Pack) loadContracts(from store.Folder) error {
	names, err := from.List(store.ContractsDir)
	if err != nil {
		return err
	}
	if p.IsSealed() {
		names = slices.DeleteFunc(names, func(name string) bool {
			return !slices.ContainsFunc(p.sealed, func(operation string) bool { return contractFile(operation) == name })
		})
	}
	renamed := map[string]string{}
	for _, file := range p.readContracts(from, names) {
		if file.err != nil {
			return file.err
		}
		name, text, c := file.name, file.text, file.contract
		if other := p.sources[c.Operation]; other != nil {
			return fmt.Errorf("%s and %s are both the operation %s: rename or remove one", other.shown, from.Show(name), c.Operation)
		}
		p.sources[c.Operation] = &source{name: name, shown: from.Show(name), text: text}
		p.Contracts = append(p.Contracts, c)
		renamed[strings.TrimSuffix(path.Base(name), ".json")] = c.Operation
	}
	slices.SortFunc(p.Contracts, byOperation)
	// A person who renames an operation in its file need not hunt for its mentions.
	for _, c := range p.Contracts {
		for i, need := range c.Needs {
			if p.sources[need] == nil && renamed[need] != "" {
				c.Needs[i] = renamed[need]
			}
		}
	}
	return nil
}

// A contractRead is what came of reading one contract's file.
type contractRead struct {
	name     string
	text     []byte
	contract *contracts.Contract
	err      error
}

// readContracts reads and adopts files on every core, since no command can go on
// before it has them all. It returns them in order.
func (p *Pack) readContracts(from store.Folder, names []string) []contractRead {
	files := make([]contractRead, len(names))
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(names); i = int(next.Add(1)) - 1 {
			f := &files[i]
			f.name, f.contract = names[i], &contracts.Contract{}
			if f.text, f.err = from.Read(store.Contract, f.name, f.contract); f.err != nil {
				continue
			}
			if err := p.adopt(f.contract); err != nil {
				f.err = fmt.Errorf("%s: %w", from.Show(f.name), err)
			}
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(names)/filesPerCore) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return files
}

// filesPerCore is how many files are worth waking another core for.
const filesPerCore = 16

// adopt checks a contract against the pack, and gives each variant its profile.
func (p *Pack) adopt(c *contracts.Contract) error {
	if err := c.Validate(); err != nil {
		return err
	}
	for _, v := range c.Variants {
		v.Ignores = p.Manifest.Ignore
		if v.Resolved = p.ProfileOf(v); v.Resolved == nil {
			return fmt.Errorf("variant %q: there is no profile %q: add it to %s", v.Name, v.Profile, manifestFile)
		}
	}
	return nil
}

// Fixtures returns the pack's fixtures, sorted by route, without pending ones.
func (p *Pack) Fixtures(ctx context.Context) ([]*fixtures.Fixture, error) {
	set, err := p.loadFixtures(ctx)
	if err != nil {
		return nil, err
	}
	return set.sorted(), nil
}

// A fixtureSet is a pack's fixtures, by the key of their route.
type fixtureSet struct {
	byKey map[string]*fixtures.Fixture
	own   map[string]bool // keys of those that belong in the top layer
	files []string        // the top layer's files when it was read
}

func (p *Pack) loadFixtures(ctx context.Context) (*fixtureSet, error) {
	set := &fixtureSet{byKey: map[string]*fixtures.Fixture{}, own: map[string]bool{}}
	return set, p.reading(ctx, func() (err error) {
		if p.Builtin() {
			if set.byKey, _, err = p.readFixtures(*p.base); err != nil {
				return err
			}
		}
		top, files, err := p.readFixtures(p.top())
		for _, f := range top {
			set.put(f)
		}
		set.files = files
		return err
	})
}

// readFixtures applies the pack's templates, which a person may have corrected.
func (p *Pack) readFixtures(from store.Folder) (map[string]*fixtures.Fixture, []string, error) {
	names, err := from.List(store.FixturesDir)
	byKey := map[string]*fixtures.Fixture{}
	for _, name := range names {
		f := &fixtures.Fixture{}
		if _, err := from.Read(store.Fixture, name, f); err != nil {
			return nil, nil, err
		}
		if err := store.CheckFixture(f); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", from.Show(name), err)
		}
		route := p.router.Rehome(f.Route)
		if route.Key() != f.Route.Key() { // its parameters are no longer where they were
			f.Links = slices.DeleteFunc(f.Links, func(l fixtures.Link) bool { return l.To.Part() == fixtures.PartPath })
		}
		f.Route, f.Since = route, fixtures.Believed(f.Since)
		key := route.Key()
		byKey[key] = byKey[key].Join(f)
	}
	return byKey, names, err
}

func (s *fixtureSet) get(route fixtures.Route) *fixtures.Fixture { return s.byKey[route.Key()] }

func (s *fixtureSet) put(f *fixtures.Fixture) {
	key := f.Route.Key()
	s.byKey[key], s.own[key] = f, true
}

// add joins a fixture to that of its route. The first on a route is not copied, so it must not be changed.
func (s *fixtureSet) add(f *fixtures.Fixture) {
	if stored := s.get(f.Route); stored != nil {
		f = stored.Join(f)
	}
	s.put(f)
}

func (s *fixtureSet) drop(route fixtures.Route) {
	delete(s.byKey, route.Key())
	delete(s.own, route.Key())
}

func (s *fixtureSet) sorted() []*fixtures.Fixture {
	return slices.SortedFunc(maps.Values(s.byKey), func(a, b *fixtures.Fixture) int { return fixtures.CompareRoutes(a.Route, b.Route) })
}

// leadsNowhere reports whether a link comes from a route that the pack no longer
// has, as when one of its words has turned out to be a value. A page has no fixture.
func (s *fixtureSet) leadsNowhere(l fixtures.Link) bool {
	page := l.Kind == fixtures.LinkToken && l.From.Part() != fixtures.PartAnswer
	return l.Route != fixtures.Route{} && !page && s.get(l.Route) == nil
}

func (s *fixtureSet) save(c *store.Change) {
	for _, name := range s.files {
		c.Remove(name)
	}
	for key := range s.own {
		f := s.byKey[key]
		c.PutLater(store.Fixture, store.FileOf(store.FixturesDir, f.Route), func() any {
			stored := (*fixtures.Fixture)(nil).Join(f)
			stored.Time = time.Time{} // when a person used a service is no part of its outline
			stored.Links = slices.DeleteFunc(slices.Clone(stored.Links), s.leadsNowhere)
			return stored
		})
	}
}
