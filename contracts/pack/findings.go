package pack

import (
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

// findingsDir is where the pending fixtures of checks and live calls are kept.
func (at location) findingsDir() string { return filepath.Join(at.StateDir(), "findings") }

func (at location) findings() store.Folder { return store.At(at.findingsDir()) }

// changeFindings edits the home's pending files under their lock. Whoever also
// needs the pack's lock takes that first.
func (at location) changeFindings(ctx context.Context, edit func(c *store.Change) error) error {
	if err := os.MkdirAll(at.findingsDir(), 0o700); err != nil {
		return fmt.Errorf("findings cannot be kept: %w; set KALKA_HOME to a folder that you can write to", err)
	}
	return store.Update(ctx, at.findingsDir(), true, edit)
}

// pendingOn reads a route's pending files in the pack and in one home.
func (p *Pack) pendingOn(ctx context.Context, at location, route fixtures.Route) (inPack, inHome *pending.File, err error) {
	err = p.reading(ctx, func() error {
		if inPack, err = pending.Read(p.top(), route); err != nil {
			return err
		}
		return store.Reading(ctx, at.findingsDir(), func() error {
			inHome, err = pending.Read(at.findings(), route)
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
func (p *Pack) openSamples(ctx context.Context, at location, c *contracts.Contract, v *contracts.Variant) ([]openSample, error) {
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
			elsewhere = inHome.ClearedAt(s.Fixture.Time)
		}
		if findings := s.Open(c, elsewhere); len(findings) > 0 || len(s.Cleared)+len(elsewhere) == 0 {
			open = append(open, openSample{s.Fixture, findings})
		}
	}
	slices.SortStableFunc(open, func(a, b openSample) int { return a.fixture.Time.Compare(b.fixture.Time) })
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
	places := []location{p.location}
	if p.home.standIn && !p.Builtin() {
		// Both homes share a folder's contracts, so what is known to break them counts in both.
		actual := p.location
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
		name := pending.Name(ch.Contract.RouteOf(ch.Variant))
		return !worthKeeping(ch, keep) && !store.Exists(filepath.Join(p.findingsDir(), name)) && !store.Exists(filepath.Join(p.dir, name))
	})
	if len(checked) == 0 || p.IsSealed() {
		return nil // the usual case, and no reason to touch the disk
	}
	return p.reading(ctx, func() error {
		return p.changeFindings(ctx, func(c *store.Change) error {
			files := pending.NewSet(p.findings())
			for _, ch := range checked {
				// A file that cannot be read blocks as it is, and its error says how to mend it.
				if inHome, err := files.Get(ch.Contract.RouteOf(ch.Variant)); err == nil && worthKeeping(ch, keep) {
					inHome.Add(p.storable(ch))
				}
			}
			for _, ch := range checked {
				route := ch.Contract.RouteOf(ch.Variant)
				inHome, err := files.Get(route)
				if err != nil {
					continue
				}
				inHome.Clear(ch, p.contractsOn(route))
				if inPack, err := pending.Read(p.top(), route); err == nil {
					inHome.ClearElsewhere(ch, inPack)
				}
			}
			files.Save(c)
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

// forget drops the home's pending traffic on some routes.
func (at location) forget(ctx context.Context, routes []fixtures.Route) error {
	if len(routes) == 0 || !store.Exists(at.findingsDir()) {
		return nil
	}
	return at.changeFindings(ctx, func(c *store.Change) error {
		for _, route := range routes {
			c.Remove(pending.Name(route))
		}
		return nil
	})
}
