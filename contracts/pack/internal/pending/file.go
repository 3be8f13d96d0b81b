// Package pending keeps the traffic that broke a contract, a file for each route.
//
// Findings are not stored: they are worked out from the traffic afresh, so that
// a changed contract lifts them by itself, and a renamed operation does not.
package pending

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// maxSamples is the most different drifts kept apart on one route.
const maxSamples = 16

// A File holds the traffic that broke the contracts on one route.
type File struct {
	Format int            `json:"format"`
	Route  fixtures.Route `json:"route"`
	// Samples are kept apart, oldest first, since joining traffic that lacks a
	// field with traffic that has it would water the finding down.
	Samples []*Sample `json:"samples,omitempty"`
	// Elsewhere, in the home, records what has been cleared of the samples in
	// the pack's own folder, which a check never writes to.
	Elsewhere []*clearance `json:"cleared_in_pack,omitempty"`

	name string
}

// A Sample is traffic on the route or, for ROUTE_MOVED, on its successor.
type Sample struct {
	Fixture *fixtures.Fixture `json:"fixture"`
	// Cleared holds the keys of findings that newer traffic has shown sound.
	Cleared []string `json:"cleared,omitempty"`
	// Undated says that the fixture's time is when kalka met the traffic. Only
	// what is made after that can lift its findings.
	Undated bool `json:"undated,omitzero" since:"2"`
}

// NewSample returns a sample that holds a copy of f.
func NewSample(f *fixtures.Fixture) *Sample {
	s := &Sample{Fixture: (*fixtures.Fixture)(nil).Join(f), Undated: IsUndated(f)}
	if s.Undated {
		s.Fixture.Time = time.Now().UTC()
	}
	return s
}

// IsUndated reports whether fresh traffic, or any success in it, has no date.
func IsUndated(f *fixtures.Fixture) bool {
	return f.Time.IsZero() || f.Outcomes[fixtures.OK] != nil && !f.NewerThan(time.Time{})
}

// Traffic returns a copy of the fixture, with a time only if it is the traffic's own.
func (s *Sample) Traffic() *fixtures.Fixture {
	f := (*fixtures.Fixture)(nil).Join(s.Fixture)
	if s.Undated {
		f.Time = time.Time{}
	}
	return f
}

type clearance struct {
	Time    time.Time `json:"time"`
	Cleared []string  `json:"cleared"`
}

// Name returns the name of a route's file.
func Name(route fixtures.Route) string { return store.FileOf(store.PendingDir, route) }

// Read reads a route's file, which is empty if there is none.
func Read(from store.Folder, route fixtures.Route) (*File, error) {
	return ReadNamed(from, Name(route), route)
}

// ReadNamed is Read for a file that has another name than [Name].
func ReadNamed(from store.Folder, name string, route fixtures.Route) (*File, error) {
	pd := &File{name: name}
	_, err := from.Read(store.Pending, name, pd)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Route: route, name: name}, nil
	}
	if err == nil && pd.damaged() {
		err = fmt.Errorf("%s is damaged", from.Show(name))
	}
	return pd, err
}

func (pd *File) damaged() bool {
	if pd.Route == (fixtures.Route{}) || pd.empty() || slices.Contains(pd.Elsewhere, nil) {
		return true
	}
	return slices.ContainsFunc(pd.Samples, func(s *Sample) bool { return s == nil || store.CheckFixture(s.Fixture) != nil })
}

func (pd *File) empty() bool { return len(pd.Samples)+len(pd.Elsewhere) == 0 }

func (pd *File) save(c *store.Change) {
	if pd.empty() {
		c.Remove(pd.name)
	} else {
		c.Put(store.Pending, pd.name, pd)
	}
}

// Open returns the sample's findings against c that matter and are not cleared.
func (s *Sample) Open(c *contracts.Contract, alsoCleared []string) contracts.Findings {
	cleared := map[string]bool{}
	for _, key := range slices.Concat(s.Cleared, alsoCleared) {
		cleared[key] = true
	}
	return slices.DeleteFunc(contracts.Check(c, s.Fixture).Findings, func(f contracts.Finding) bool {
		return f.Severity == contracts.Info || cleared[f.Key()]
	})
}

// clearedBy returns the keys of the open findings that ch shows to be sound.
func (s *Sample) clearedBy(ch *contracts.Checked, alsoCleared []string) []string {
	var keys []string
	if ch.Fixture.NewerThan(s.Fixture.Time) {
		for _, f := range ch.Cleared(s.Open(ch.Contract, alsoCleared)) {
			keys = append(keys, f.Key())
		}
	}
	return keys
}

// Clear applies newer traffic to the samples, and drops those with nothing
// left against any of the route's contracts.
func (pd *File) Clear(ch *contracts.Checked, all []*contracts.Contract) {
	pd.Samples = slices.DeleteFunc(pd.Samples, func(s *Sample) bool {
		s.Cleared = append(s.Cleared, s.clearedBy(ch, nil)...)
		return ch.Fixture.NewerThan(s.Fixture.Time) &&
			!slices.ContainsFunc(all, func(c *contracts.Contract) bool { return len(s.Open(c, nil)) > 0 })
	})
}

// ClearElsewhere applies newer traffic to the samples in the pack's own folder.
func (pd *File) ClearElsewhere(ch *contracts.Checked, inPack *File) {
	var kept []*clearance
	for _, s := range inPack.Samples {
		cleared := pd.ClearedAt(s.Fixture.Time)
		if cleared = append(cleared, s.clearedBy(ch, cleared)...); len(cleared) > 0 {
			kept = append(kept, &clearance{Time: s.Fixture.Time, Cleared: cleared})
		}
	}
	pd.Elsewhere = kept
}

// ClearedAt returns what has been cleared of the pack's own sample of that time.
func (pd *File) ClearedAt(t time.Time) []string {
	var keys []string
	for _, c := range pd.Elsewhere {
		if c.Time.Equal(t) {
			keys = append(keys, c.Cleared...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// Add keeps traffic that has findings against c. The same drift seen again is one sample.
func (pd *File) Add(c *contracts.Contract, added *Sample) {
	known := map[*fixtures.Fixture]string{}
	drift := func(f *fixtures.Fixture) string {
		if known[f] == "" {
			var keys []string
			for _, finding := range (&Sample{Fixture: f}).Open(c, nil) {
				keys = append(keys, string(finding.Severity)+finding.Key())
			}
			known[f] = f.Route.Key() + strings.Join(keys, "\n")
		}
		return known[f]
	}
	i := slices.IndexFunc(pd.Samples, func(s *Sample) bool { return drift(s.Fixture) == drift(added.Fixture) })
	if i < 0 {
		pd.Samples = append(pd.Samples, &Sample{Fixture: added.Fixture, Cleared: slices.Clone(added.Cleared), Undated: added.Undated})
	} else {
		pd.Samples[i].join(added)
	}
	slices.SortStableFunc(pd.Samples, func(a, b *Sample) int {
		return cmp.Or(a.Fixture.Time.Compare(b.Fixture.Time), strings.Compare(drift(a.Fixture), drift(b.Fixture)))
	})
	if len(pd.Samples) > maxSamples { // a warning goes first; newer samples keep the route blocked
		i := slices.IndexFunc(pd.Samples, func(s *Sample) bool { return !s.Open(c, nil).Break() })
		pd.Samples = slices.Delete(pd.Samples, max(i, 0), max(i, 0)+1)
	}
}

// join takes in another sample of the same drift. If that is newer, what was cleared stands again.
func (s *Sample) join(other *Sample) {
	if other.Fixture.Time.After(s.Fixture.Time) {
		s.Cleared, s.Undated = slices.Clone(other.Cleared), other.Undated
	}
	s.Fixture = s.Fixture.Join(other.Fixture)
}
