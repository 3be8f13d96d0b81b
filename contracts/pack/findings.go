package pack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/pending"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Pending traffic lies in up to four places. An import puts it in the pack's own
// folder. A check puts it in the home, twice: under the pack's folder name, which
// outlasts any edit to the contract, and under [pending.SharedName], which
// outlasts a move of the folder. What cannot be written stays in memory.

// findingsDir is where the pack's own checks and live calls keep pending traffic.
func (at location) findingsDir() string { return filepath.Join(at.StateDir(), "findings") }

// sharedDir is where all the packs in folders keep it.
func (at location) sharedDir() string { return filepath.Join(at.home.Dir(), "findings") }

// changeFindings edits the pending files in a folder of the home, under its
// lock. Whoever also needs the pack's lock takes that first.
func changeFindings(ctx context.Context, dir string, edit func(*store.Change) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("findings cannot be kept: %w; set KALKA_HOME to a folder that you can write to", err)
	}
	return store.Update(ctx, dir, true, edit)
}

// readFindings reads one pending file in a folder of the home.
func readFindings(ctx context.Context, dir, name string, route fixtures.Route) (pd *pending.File, err error) {
	err = store.Reading(ctx, dir, func() error {
		pd, err = pending.ReadNamed(store.At(dir), name, route)
		return err
	})
	return pd, err
}

// pendingOn reads a route's pending files in the pack and in one home.
func (p *Pack) pendingOn(ctx context.Context, at location, route fixtures.Route) (inPack, inHome *pending.File, err error) {
	err = p.reading(ctx, func() error {
		if inPack, err = pending.Read(p.top(), route); err != nil {
			return err
		}
		inHome, err = readFindings(ctx, at.findingsDir(), pending.Name(route), route)
		return err
	})
	return inPack, inHome, err
}

// strays returns the samples of a variant that may be missing from the pack's
// own files: those of a copy of the pack, and those that could not be saved.
func (at location) strays(ctx context.Context, c *contracts.Contract, v *contracts.Variant) ([]*pending.Sample, error) {
	var samples []*pending.Sample
	for _, d := range at.unsaved.All() {
		if d.Route().Key() == c.RouteOf(v).Key() {
			samples = append(samples, d.Sample)
		}
	}
	if !at.sharesFindings() {
		return samples, nil
	}
	shared, err := readFindings(ctx, at.sharedDir(), pending.SharedName(c, v), c.RouteOf(v))
	if err != nil {
		return nil, err
	}
	return append(samples, shared.Samples...), nil
}

// sharesFindings reports whether the shared folder may hold anything for the pack.
func (at location) sharesFindings() bool { return !at.Builtin() && store.Exists(at.sharedDir()) }

// An openSample is pending traffic with the findings that still stand against a contract.
type openSample struct {
	fixture  *fixtures.Fixture
	findings contracts.Findings
	time     time.Time // of the fixture or, if that is undated, when it was kept
}

// openSamples returns the pending traffic of a variant, oldest first. Of a
// sample that a changed contract has come to allow, it returns no findings.
func (p *Pack) openSamples(ctx context.Context, at location, c *contracts.Contract, v *contracts.Variant) ([]openSample, error) {
	if !v.Known() {
		return nil, nil
	}
	inPack, inHome, err := p.pendingOn(ctx, at, c.RouteOf(v))
	strays, straysErr := at.strays(ctx, c, v)
	if err := cmp.Or(err, straysErr); err != nil {
		return nil, fmt.Errorf("the findings against %s cannot be read (%w); to discard them, run: %s",
			c.Operation, err, at.Command("contracts reset", "--pending", c.Operation))
	}
	var open []openSample
	for i, s := range slices.Concat(inPack.Samples, inHome.Samples) {
		var elsewhere []string
		if i < len(inPack.Samples) {
			elsewhere = inHome.ClearedAt(s.Fixture.Time)
		}
		if findings := s.Open(c, elsewhere); len(findings) > 0 || len(s.Cleared)+len(elsewhere) == 0 {
			open = append(open, openSample{fixture: s.Traffic(), findings: findings, time: s.Fixture.Time})
		}
	}
	for _, s := range strays {
		if slices.ContainsFunc(inHome.Samples, func(own *pending.Sample) bool { return own.Fixture.Time.Equal(s.Fixture.Time) }) {
			continue
		}
		if findings := s.Open(c, nil); findings.Break() {
			open = append(open, openSample{fixture: s.Traffic(), findings: findings, time: s.Fixture.Time})
		}
	}
	slices.SortStableFunc(open, func(a, b openSample) int { return a.time.Compare(b.time) })
	return open, nil
}

// Pending returns the traffic that is pending against the variant of an operation that is sent, oldest first.
func (p *Pack) Pending(ctx context.Context, c *contracts.Contract) ([]*fixtures.Fixture, error) {
	open, err := p.openSamples(ctx, p.location, c, c.Active())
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
	if len(p.unsaved.All()) > 0 {
		_ = p.Remember(ctx, nil) // if the disk is still full, they go on blocking from memory
	}
	places := []location{p.location}
	if p.home.standIn && !p.Builtin() {
		// Both homes share a folder's contracts, so what is known to break them counts in both.
		actual := p.location
		actual.home.standIn = false
		actual.unsaved = pending.NewUnsaved(actual.home.Dir())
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
		if v := c.Active(); v.Known() && !p.IsSealed() && at.unsaved.Marked(c.RouteOf(v)) {
			return nil, fmt.Errorf("drift was seen in %s, and could not be saved, as on a full disk; verify that traffic again or, to discard it, run: %s",
				c.Operation, at.Command("contracts reset", "--pending", c.Operation))
		}
	}
	return standing.Sort(), nil
}

func (p *Pack) contractsOn(route fixtures.Route) []*contracts.Contract {
	var found []*contracts.Contract
	for _, b := range p.lookups.mayTake(route) {
		if b.contract.RouteOf(b.variant).Tag == route.Tag {
			found = append(found, b.contract)
		}
	}
	return found
}
