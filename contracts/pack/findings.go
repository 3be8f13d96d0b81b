package pack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// findingsDir is where the pending fixtures of checks and live calls are kept.
func (at place) findingsDir() string { return filepath.Join(at.StateDir(), "findings") }

func (at place) findings() layer { return layer{os.DirFS(at.findingsDir()), at.findingsDir()} }

// changeFindings edits the home's pending files under their lock. Whoever also
// needs the pack's lock takes that first.
func (at place) changeFindings(ctx context.Context, edit func(c *change) error) error {
	if err := os.MkdirAll(at.findingsDir(), 0o700); err != nil {
		return fmt.Errorf("findings cannot be kept: %w; set KALKA_HOME to a folder that you can write to", err)
	}
	unlock, err := lockDir(ctx, at.findingsDir(), true)
	if err != nil {
		return err
	}
	defer unlock()
	c := newChange()
	if err := edit(c); err != nil {
		return err
	}
	return c.commit(at.findingsDir(), true)
}

// pendingOn reads a route's pending files in the pack and in one home.
func (p *Pack) pendingOn(ctx context.Context, at place, route fixtures.Route) (inPack, inHome *pending, err error) {
	err = p.reading(ctx, func() error {
		if inPack, err = readPending(p.top(), route); err != nil {
			return err
		}
		home := place{dir: at.findingsDir()}
		return home.reading(ctx, func() error {
			inHome, err = readPending(at.findings(), route)
			return err
		})
	})
	return inPack, inHome, err
}

// An openSample is pending traffic with the findings that still stand against a contract.
type openSample struct {
	fixture  *fixtures.Fixture
	findings contracts.Findings
}

// openSamples returns the pending traffic of a variant, oldest first. Of a
// sample that a changed contract has come to allow, it returns no findings.
func (p *Pack) openSamples(ctx context.Context, at place, c *contracts.Contract, v *contracts.Variant) ([]openSample, error) {
	if !v.Known() {
		return nil, nil
	}
	inPack, inHome, err := p.pendingOn(ctx, at, c.RouteOf(v))
	if err != nil {
		return nil, fmt.Errorf("the findings against %s cannot be read (%w); to discard them, run: %s",
			c.Operation, err, at.Command("contracts reset", "--pending", c.Operation))
	}
	var open []openSample
	for i, s := range slices.Concat(inPack.Samples, inHome.Samples) {
		var elsewhere []string
		if i < len(inPack.Samples) {
			elsewhere = inHome.clearedAt(s.Fixture.Time)
		}
		if findings := s.open(c, elsewhere); len(findings) > 0 || len(s.Cleared)+len(elsewhere) == 0 {
			open = append(open, openSample{s.Fixture, findings})
		}
	}
	slices.SortStableFunc(open, func(a, b openSample) int { return a.fixture.Time.Compare(b.fixture.Time) })
	return open, nil
}

// Pending returns the traffic that is pending against the variant of an operation that is sent, oldest first.
func (p *Pack) Pending(ctx context.Context, c *contracts.Contract) ([]*fixtures.Fixture, error) {
	open, err := p.openSamples(ctx, p.place, c, c.Active())
	var list []*fixtures.Fixture
	for _, s := range open {
		list = append(list, s.fixture)
	}
	return list, err
}

// Standing returns the breaking findings that stand against the variant of an
// operation that is sent. It reads them from disk each time. An error means
// that they are unknown, and must be taken as a block.
func (p *Pack) Standing(ctx context.Context, c *contracts.Contract) (contracts.Findings, error) {
	places := []place{p.place}
	if p.home.standIn && !p.Builtin() {
		// Both homes share a folder's contracts, so what is known to break them counts in both.
		actual := p.place
		actual.home.standIn = false
		places = append(places, actual)
	}
	var standing contracts.Findings
	for _, at := range places {
		open, err := p.openSamples(ctx, at, c, c.Active())
		if err != nil {
			return nil, err
		}
		for _, s := range slices.Backward(open) {
			standing = append(standing, p.advise(at, s.findings.Only(contracts.Breaking))...)
		}
		if len(standing) > 0 {
			break
		}
	}
	return standing.Sort(), nil
}

// Remember keeps in the home what checks have found: traffic with a finding of
// one of the given severities becomes pending, and traffic that is newer than a
// standing finding and shows its field sound lifts it.
func (p *Pack) Remember(ctx context.Context, checked []*contracts.Checked, keep ...contracts.Severity) error {
	checked = slices.DeleteFunc(slices.Clone(checked), func(ch *contracts.Checked) bool {
		name := fileOf(pendingDir, ch.Contract.RouteOf(ch.Variant))
		return !worthKeeping(ch, keep) && !exists(filepath.Join(p.findingsDir(), name)) && !exists(filepath.Join(p.dir, name))
	})
	if len(checked) == 0 || p.IsSealed() {
		return nil // the usual case, and no reason to touch the disk
	}
	return p.reading(ctx, func() error {
		return p.changeFindings(ctx, func(c *change) error {
			files := newPendingSet(p.findings())
			for _, ch := range checked {
				// A file that cannot be read blocks as it is, and its error says how to mend it.
				if inHome, err := files.get(ch.Contract.RouteOf(ch.Variant)); err == nil && worthKeeping(ch, keep) {
					inHome.add(p.storable(ch))
				}
			}
			for _, ch := range checked {
				route := ch.Contract.RouteOf(ch.Variant)
				inHome, err := files.get(route)
				if err != nil {
					continue
				}
				inHome.clear(ch, p.contractsOn(route))
				if inPack, err := readPending(p.top(), route); err == nil {
					inHome.clearElsewhere(ch, inPack)
				}
			}
			files.save(c)
			return nil
		})
	})
}

// worthKeeping also takes the first sight of an answer, for accept or bind to learn from.
func worthKeeping(ch *contracts.Checked, severities []contracts.Severity) bool {
	ok := ch.Fixture.Outcomes[fixtures.OK]
	return len(ch.Findings.Only(severities...)) > 0 ||
		len(severities) > 0 && ch.Variant.Evidence.Answer == contracts.Assumed && ok != nil && ok.Answer != nil
}

// storable returns a check whose fixture holds no keys that are data, and has a time.
func (p *Pack) storable(ch *contracts.Checked) *contracts.Checked {
	kept := *ch
	kept.Fixture.Generalize(p.Manifest.Maps, p.records(ch.Fixture.Route))
	kept.Fixture = (*fixtures.Fixture)(nil).Join(ch.Fixture)
	if kept.Fixture.Time.IsZero() {
		kept.Fixture.Time = time.Now().UTC()
	}
	return &kept
}

func (p *Pack) contractsOn(route fixtures.Route) []*contracts.Contract {
	var found []*contracts.Contract
	for _, b := range p.onRoute[untagged(route)] {
		if b.contract.RouteOf(b.variant).Tag == route.Tag {
			found = append(found, b.contract)
		}
	}
	return found
}

// A pendingSet is the pending files of one layer that a change has touched.
type pendingSet struct {
	from  layer
	byKey map[string]*pending
}

func newPendingSet(from layer) *pendingSet { return &pendingSet{from, map[string]*pending{}} }

func (s *pendingSet) get(route fixtures.Route) (*pending, error) {
	if s.byKey[route.Key()] == nil {
		pd, err := readPending(s.from, route)
		if err != nil {
			return nil, err
		}
		s.byKey[route.Key()] = pd
	}
	return s.byKey[route.Key()], nil
}

func (s *pendingSet) save(c *change) {
	for _, pd := range s.byKey {
		pd.save(c)
	}
}

// forget drops the home's pending traffic on some routes.
func (at place) forget(ctx context.Context, routes []fixtures.Route) error {
	if len(routes) == 0 || !exists(at.findingsDir()) {
		return nil
	}
	return at.changeFindings(ctx, func(c *change) error {
		for _, route := range routes {
			c.remove(fileOf(pendingDir, route))
		}
		return nil
	})
}
