package pack

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A read of a built-in pack has a baseline: the fixture of the sound answers that
// this account has had. It grows while a server runs, so it is read when a check
// needs it, and is no part of the pack's snapshot.

// baselineDir has a lock of its own, so that learning never waits for an import.
func (at location) baselineDir() string { return filepath.Join(at.dir, "baseline") }

func baselineName(c *contracts.Contract, v *contracts.Variant) string {
	return c.Operation + "." + path.Base(store.FileOf("", c.RouteOf(v)))
}

func (p *Pack) hasBaseline(c *contracts.Contract, v *contracts.Variant) bool {
	return p.Builtin() && !p.IsSealed() && c.Effect == contracts.Read && c.Result != nil && v.Known()
}

// readBaseline returns nil if there is none. A damaged one is learned anew.
func (p *Pack) readBaseline(name string) *fixtures.Fixture {
	f := &fixtures.Fixture{}
	if _, err := store.At(p.baselineDir()).Read(store.Fixture, name, f); err != nil || f.Outcomes[fixtures.OK] == nil {
		return nil
	}
	return f
}

// attachBaselines comes last in loading, when each variant is as it will be used.
func (p *Pack) attachBaselines() {
	for _, c := range p.Contracts {
		for _, v := range c.Variants {
			if !p.hasBaseline(c, v) {
				continue
			}
			b := &baseline{pack: p, contract: c, variant: v}
			if !slices.Contains(p.sources[c.Operation].own, v.Name) {
				b.shipped = v.Answer
			}
			v.Baseline = b.shape
		}
	}
}

// A baseline reads one variant's file again only when that has changed.
type baseline struct {
	pack     *Pack
	contract *contracts.Contract
	variant  *contracts.Variant
	shipped  *fixtures.Shape // the built-in Answer, which says nothing of this account

	mu      sync.Mutex
	name    string
	path    string
	size    int64
	changed time.Time
	learned *fixtures.Shape
	// joined is learned with accepted.
	accepted, joined *fixtures.Shape
}

func (b *baseline) shape(accepted *fixtures.Shape) *fixtures.Shape {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.name == "" {
		b.name = baselineName(b.contract, b.variant)
		b.path = filepath.Join(b.pack.baselineDir(), b.name)
	}
	info, err := os.Stat(b.path)
	if err != nil {
		return nil
	}
	if info.Size() != b.size || !info.ModTime().Equal(b.changed) {
		b.size, b.changed, b.learned, b.joined = info.Size(), info.ModTime(), nil, nil
		if f := b.pack.readBaseline(b.name); f != nil {
			b.learned, _ = b.variant.Envelope().UnwrapShape(f.Outcomes[fixtures.OK].Answer)
		}
	}
	if b.learned == nil || accepted == nil || accepted == b.shipped {
		return b.learned
	}
	if b.joined == nil || accepted != b.accepted {
		b.accepted, b.joined = accepted, b.learned.Join(accepted)
	}
	return b.joined
}

// learnBaselines adds the sound answers to kalka's own calls that show something
// new. If that cannot be saved, the next such answer is tried.
func (p *Pack) learnBaselines(ctx context.Context, checked []*contracts.Checked) {
	for _, ch := range checked {
		if !ch.TeachesBaseline() || ch.Fixture.Requests() != nil {
			continue
		}
		name, learned := baselineName(ch.Contract, ch.Variant), p.outlineOf(ch)
		_ = changeFindings(ctx, p.baselineDir(), func(c *store.Change) error {
			joined := p.readBaseline(name).Join(learned)
			joined.Time = time.Time{} // when a person used a service is no part of its outline
			c.Put(store.Fixture, name, joined)
			return nil
		})
	}
}

// restartBaseline puts an answer in the place of a variant's baseline, if it has
// one. Joined with the answers from before a rename, the new name would pass for
// one that is often absent.
func (p *Pack) restartBaseline(ctx context.Context, ch *contracts.Checked) error {
	name := baselineName(ch.Contract, ch.Variant)
	if !p.hasBaseline(ch.Contract, ch.Variant) || p.readBaseline(name) == nil || ch.Fixture.Requests() != nil {
		return nil
	}
	outline := *p.outlineOf(ch)
	outline.Time = time.Time{}
	return changeFindings(ctx, p.baselineDir(), func(c *store.Change) error {
		c.Put(store.Fixture, name, &outline)
		return nil
	})
}

// otherMend returns the second way to settle an optional field that a baseline
// misses: only a person can tell whether it is gone or has moved. It returns "" for
// any other finding, and if the operation has more, which may need both commands.
func (p *Pack) otherMend(at location, f contracts.Finding, all contracts.Findings) string {
	c := p.Contract(f.Operation)
	if c == nil || f.Rule != contracts.FieldRemoved || f.Severity != contracts.Breaking || !p.hasBaseline(c, c.Active()) {
		return ""
	}
	rival := func(other contracts.Finding) bool {
		return other.Severity == contracts.Breaking && other.Operation == f.Operation && other.Key() != f.Key()
	}
	root, _ := c.Uses(c.Active()) // loading has checked it
	optional := slices.ContainsFunc(root.All(), func(u *contracts.Use) bool { return u.Type.Optional && u.Field.String() == f.Used })
	switch {
	case !optional || slices.ContainsFunc(all, rival):
		return ""
	case f.Mend == contracts.MendAccept:
		return at.Command("contracts bind", f.Operation, f.Used, "NEW_PATH")
	}
	return at.Command("contracts accept", f.Operation)
}

// forgetBaselines removes an operation's, and reports whether it had any.
func (p *Pack) forgetBaselines(ctx context.Context, c *contracts.Contract) (had bool, err error) {
	if !p.Builtin() || !store.Exists(p.baselineDir()) {
		return false, nil
	}
	err = changeFindings(ctx, p.baselineDir(), func(change *store.Change) error {
		names, err := fs.Glob(store.At(p.baselineDir()).FS, c.Operation+".*.json")
		for _, name := range names {
			change.Remove(name)
		}
		had = len(names) > 0
		return err
	})
	return had, err
}

// checkBaselines checks each contract against its own baseline.
func (p *Pack) checkBaselines() []*contracts.Checked {
	var checked []*contracts.Checked
	for _, c := range p.Contracts {
		if v := c.Active(); p.hasBaseline(c, v) {
			if f := p.readBaseline(baselineName(c, v)); f != nil {
				checked = append(checked, contracts.Check(c, f))
			}
		}
	}
	return checked
}
