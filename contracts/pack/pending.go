package pack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// maxSamples is the most different drifts kept apart on one route.
const maxSamples = 16

// A pending file holds the traffic that broke the contracts on one route.
// Findings are not stored: they are worked out from it afresh, so that a changed
// contract lifts them by itself, and a renamed operation does not.
type pending struct {
	Format int            `json:"format"`
	Route  fixtures.Route `json:"route"`
	// Samples are kept apart, oldest first, since joining traffic that lacks a
	// field with traffic that has it would water the finding down.
	Samples []*sample `json:"samples,omitempty"`
	// Elsewhere, in the home, records what has been cleared of the samples in
	// the pack's own folder, which a check never writes to.
	Elsewhere []*clearance `json:"cleared_in_pack,omitempty"`
}

// A sample is traffic on the route or, for ROUTE_MOVED, on its successor.
type sample struct {
	Fixture *fixtures.Fixture `json:"fixture"`
	// Cleared holds the keys of findings that newer traffic has shown sound.
	Cleared []string `json:"cleared,omitempty"`
}

type clearance struct {
	Time    time.Time `json:"time"`
	Cleared []string  `json:"cleared"`
}

func readPending(from layer, route fixtures.Route) (*pending, error) {
	name := fileOf(pendingDir, route)
	pd := &pending{}
	_, err := from.read(name, pd)
	if errors.Is(err, fs.ErrNotExist) {
		return &pending{Format: fixtures.Format, Route: route}, nil
	}
	if err == nil && (pd.Route == fixtures.Route{} || len(pd.Samples)+len(pd.Elsewhere) == 0 || slices.Contains(pd.Elsewhere, nil) ||
		slices.ContainsFunc(pd.Samples, func(s *sample) bool { return s == nil || validFixture(s.Fixture) != nil })) {
		err = fmt.Errorf("%s is damaged", from.show(name))
	}
	return pd, err
}

func (pd *pending) empty() bool { return len(pd.Samples)+len(pd.Elsewhere) == 0 }

func (pd *pending) save(c *change) {
	if name := fileOf(pendingDir, pd.Route); pd.empty() {
		c.remove(name)
	} else {
		c.put(name, pd)
	}
}

// open returns the sample's findings against c that matter and are not cleared.
func (s *sample) open(c *contracts.Contract, alsoCleared []string) contracts.Findings {
	return slices.DeleteFunc(contracts.Check(c, s.Fixture).Findings, func(f contracts.Finding) bool {
		return f.Severity == contracts.Info || slices.Contains(s.Cleared, f.Key()) || slices.Contains(alsoCleared, f.Key())
	})
}

// clearedBy returns the keys of the open findings that ch shows to be sound.
func (s *sample) clearedBy(ch *contracts.Checked, alsoCleared []string) []string {
	var keys []string
	if ch.Fixture.NewerThan(s.Fixture.Time) {
		for _, f := range s.open(ch.Contract, alsoCleared) {
			if ch.Clears(f) {
				keys = append(keys, f.Key())
			}
		}
	}
	return keys
}

// clear applies newer traffic to the samples, and drops those with nothing
// left against any of the route's contracts.
func (pd *pending) clear(ch *contracts.Checked, all []*contracts.Contract) {
	pd.Samples = slices.DeleteFunc(pd.Samples, func(s *sample) bool {
		s.Cleared = append(s.Cleared, s.clearedBy(ch, nil)...)
		return ch.Fixture.NewerThan(s.Fixture.Time) &&
			!slices.ContainsFunc(all, func(c *contracts.Contract) bool { return len(s.open(c, nil)) > 0 })
	})
}

// clearElsewhere applies newer traffic to the samples in the pack's own folder.
func (pd *pending) clearElsewhere(ch *contracts.Checked, inPack *pending) {
	var kept []*clearance
	for _, s := range inPack.Samples {
		cleared := pd.clearedAt(s.Fixture.Time)
		if cleared = append(cleared, s.clearedBy(ch, cleared)...); len(cleared) > 0 {
			kept = append(kept, &clearance{s.Fixture.Time, cleared})
		}
	}
	pd.Elsewhere = kept
}

func (pd *pending) clearedAt(t time.Time) []string {
	var keys []string
	for _, c := range pd.Elsewhere {
		if c.Time.Equal(t) {
			keys = append(keys, c.Cleared...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// add keeps the traffic of a check. The same drift seen again is one sample.
func (pd *pending) add(ch *contracts.Checked) {
	drift := func(f *fixtures.Fixture) string {
		var keys []string
		for _, finding := range (&sample{Fixture: f}).open(ch.Contract, nil) {
			keys = append(keys, string(finding.Severity)+finding.Key())
		}
		return f.Route.Key() + strings.Join(keys, "\n")
	}
	ours := drift(ch.Fixture)
	i := slices.IndexFunc(pd.Samples, func(s *sample) bool { return drift(s.Fixture) == ours })
	switch {
	case i < 0:
		pd.Samples = append(pd.Samples, &sample{Fixture: ch.Fixture})
	case ch.Fixture.Time.After(pd.Samples[i].Fixture.Time):
		pd.Samples[i].Cleared = nil
		fallthrough
	default:
		pd.Samples[i].Fixture = pd.Samples[i].Fixture.Join(ch.Fixture)
	}
	slices.SortStableFunc(pd.Samples, func(a, b *sample) int {
		return cmp.Or(a.Fixture.Time.Compare(b.Fixture.Time), strings.Compare(drift(a.Fixture), drift(b.Fixture)))
	})
	if len(pd.Samples) > maxSamples { // a warning goes first; newer samples keep the route blocked
		i := slices.IndexFunc(pd.Samples, func(s *sample) bool { return !s.open(ch.Contract, nil).Break() })
		pd.Samples = slices.Delete(pd.Samples, max(i, 0), max(i, 0)+1)
	}
}
