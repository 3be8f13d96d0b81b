package pack

import (
	"context"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Bind reads a used field from a new place in the answer. If that settles the
// pending traffic, it becomes the route's fixture; otherwise the edit lists
// what is left.
func (p *Pack) Bind(ctx context.Context, operation string, field, source fixtures.Path) (*Edit, error) {
	edits, err := p.edit(ctx, func(ed *editor) error {
		c, err := ed.mustContract(operation)
		if err != nil {
			return err
		}
		if c.Result == nil {
			return fmt.Errorf("%s declares no result, so it uses each field under the field's own name; to take the new names, run: %s",
				operation, ed.Command("contracts accept", operation))
		}
		moved, err := c.Rebind(c.Active(), field, source)
		if err != nil {
			return err
		}
		e := &Edit{Operation: operation, Before: c, After: c.With(c.Active(), moved)}
		ed.edits = append(ed.edits, e)
		samples, err := ed.openSamples(ctx, ed.location, e.After, moved)
		if err != nil {
			return err
		}
		newest := ed.fixtures.get(c.RouteOf(moved))
		if len(samples) > 0 {
			newest = samples[len(samples)-1].fixture
		}
		if newest == nil {
			return nil // there is no traffic to check it against; the first call will
		}
		checked := contracts.Check(e.After, newest)
		left := checked.Findings.Only(contracts.Breaking, contracts.Warning)
		if i := slices.IndexFunc(left, func(f contracts.Finding) bool { return refutes(f, source) }); i >= 0 {
			return fmt.Errorf("%s cannot be read from %s, so nothing was changed: in the newest traffic %s is %s, where %s is expected",
				field, source, left[i].Field, left[i].Got, left[i].Expected)
		}
		if left.Break() {
			e.Left = ed.Advise(left.Only(contracts.Breaking))
			return nil
		}
		if err := ed.acceptVariant(e, moved, false); err != nil || len(samples) == 0 {
			return err
		}
		return ed.restartBaseline(ctx, checked)
	})
	if err != nil {
		return nil, err
	}
	return edits[0], nil
}

// refutes reports whether a finding says that source is missing or cannot hold the field.
func refutes(f contracts.Finding, source fixtures.Path) bool {
	at, err := fixtures.ParsePath(f.Field)
	_, onTheWay := source.CutPrefix(at)
	return err == nil && onTheWay && f.Used != "" && f.Mend != contracts.MendAccept
}

// Reset drops the user's variants of a built-in operation, with the fixtures
// that came with them, and reports whether there were any.
func (p *Pack) Reset(ctx context.Context, operation string) (bool, error) {
	dropped := false
	_, err := p.edit(ctx, func(ed *editor) error {
		c, err := ed.mustContract(operation)
		if err != nil {
			return err
		}
		src := ed.sources[operation]
		if dropped = src.own != nil || src.misfit != nil; dropped {
			ed.change.Remove(contractFile(operation))
			for _, v := range c.Variants {
				ed.fixtures.drop(c.RouteOf(v))
			}
		}
		learned, err := ed.forgetBaselines(ctx, c)
		dropped = dropped || learned
		return err
	})
	return dropped, err
}

// DiscardPending forgets an operation's pending traffic, and so the findings
// that stand against it. It is for a person who knows them to be a false alarm.
func (p *Pack) DiscardPending(ctx context.Context, operation string) error {
	_, err := p.edit(ctx, func(ed *editor) error {
		c, err := ed.mustContract(operation)
		if err != nil {
			return err
		}
		for _, v := range c.Variants {
			ed.settled = append(ed.settled, c.RouteOf(v))
		}
		return nil
	})
	return err
}
