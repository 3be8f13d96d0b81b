package learn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A binder finds where an answer holds the fields of a result.
type binder struct {
	*session
	c        *contracts.Contract
	v        *contracts.Variant // changes as fields are bound
	fixture  *fixtures.Fixture
	now      *fixtures.Shape
	payloads []jsontext.Value // the newest first; none if only a shape was kept

	settled map[string]bool
	rebound []fixtures.Path // fields whose own fields are in a new place
	taught  bool
}

func (s *session) newBinder(c *contracts.Contract, v *contracts.Variant, f *fixtures.Fixture, samples []*sample) *binder {
	b := &binder{session: s, c: c, v: new(*v), fixture: f, settled: map[string]bool{}}
	b.now, _ = v.Envelope().UnwrapShape(answerOf(f))
	for _, e := range slices.Backward(samples) {
		if payload, _ := v.Envelope().Unwrap(fixtures.Document(e.Response.Body)); payload != nil {
			b.payloads = append(b.payloads, payload)
		}
	}
	return b
}

// answerOf returns the shape of a fixture's success answers, or nil.
func answerOf(f *fixtures.Fixture) *fixtures.Shape {
	if f == nil || f.Outcomes[fixtures.OK] == nil {
		return nil
	}
	return f.Outcomes[fixtures.OK].Answer
}

// check compares traffic with one variant, whatever route it was recorded under.
func check(c *contracts.Contract, v *contracts.Variant, f *fixtures.Fixture) *contracts.Checked {
	alone, moved := *c, *f
	alone.Variants, moved.Route = []*contracts.Variant{v}, c.RouteOf(v)
	return contracts.Check(&alone, &moved)
}

// next returns the first field that is unbound or broken and has not been asked
// about, with the place that it must be read from below, and why it is asked.
func (b *binder) next() (use *contracts.Use, scope fixtures.Path, why string) {
	root, _ := b.c.Uses(b.v) // each change to the bindings was checked
	findings := check(b.c, b.v, b.fixture).Findings
	for _, u := range root.All() {
		key := u.Field.String()
		scope := u.Source[:len(u.Source)-len(u.Steps)]
		if len(u.Steps) > 0 && u.Steps[0].Repeats() {
			scope = scope.Then(u.Steps[0])
		}
		guessed := slices.ContainsFunc(b.rebound, func(parent fixtures.Path) bool {
			_, below := u.Field.CutPrefix(parent)
			return below
		})
		broken := slices.IndexFunc(findings, func(f contracts.Finding) bool { return f.Used == key && f.Severity != contracts.Info })
		switch {
		case b.settled[key], slices.Contains(b.v.Lacks, key) && !slices.Contains(b.teacher.bindings(b.c.Operation), key):
		case u.Unbound:
			return u, scope, "its place is not known"
		case broken >= 0:
			f := findings[broken]
			return u, scope, fmt.Sprintf("%s was expected to be %s, and is %s", f.Field, f.Expected, f.Got)
		case guessed && len(u.Steps) > 0 && !u.Steps[len(u.Steps)-1].Repeats() && (b.now.At(u.Source) == nil || isWeighty(u.Field.Name(), u.Type)),
			guessed && slices.Contains(b.teacher.bindings(b.c.Operation), key):
			return u, scope, "its place was only assumed"
		}
	}
	return nil, nil, ""
}

// learn asks about each field in turn, parents first. One that gets no answer is left unbound.
func (b *binder) learn(ctx context.Context) (reasons []string, err error) {
	for {
		u, scope, why := b.next()
		if u == nil {
			return reasons, nil
		}
		key := u.Field.String()
		b.settled[key] = true
		var to *answerPath
		if len(b.now.At(scope).Types()) == 0 {
			err = skip("%s is empty in this traffic", scope)
		} else {
			to, err = b.teacher.field(ctx, b.question(u, scope, why))
		}
		if left, ok := errors.AsType[*skipped](err); ok {
			if !errors.Is(err, errSkipped) { // the person knows
				reasons = append(reasons, key+": "+left.reason)
			}
			b.v = b.unbound(u, false)
			continue
		}
		switch {
		case err != nil:
			return nil, err
		case to == nil:
			b.v = b.unbound(u, true)
		default:
			b.v, b.rebound = b.bound(u, to.at), append(b.rebound, u.Field)
		}
		b.taught = true
	}
}

// without returns a copy of the variant that has no place for u or its fields.
func (b *binder) without(u *contracts.Use) *contracts.Variant {
	v := *b.v
	v.Bind = map[string]*fixtures.Path{}
	maps.Copy(v.Bind, b.v.Bind)
	for _, inner := range (&contracts.Use{Children: u.Children}).All()[1:] {
		if !inner.Unbound {
			delete(v.Bind, inner.Field.String())
		}
	}
	v.Lacks = slices.DeleteFunc(slices.Clone(v.Lacks), func(key string) bool { return key == u.Field.String() })
	return &v
}

func (b *binder) unbound(u *contracts.Use, lacking bool) *contracts.Variant {
	v := b.without(u)
	if v.Bind[u.Field.String()] = nil; lacking {
		v.Lacks = slices.Sorted(slices.Values(append(v.Lacks, u.Field.String())))
	}
	return v
}

// bound returns the variant with u read from another place, or nil if it cannot be.
func (b *binder) bound(u *contracts.Use, at fixtures.Path) *contracts.Variant {
	if v, err := b.c.Rebind(b.v, u.Field, at); err == nil {
		return v
	}
	v := b.without(u)
	v.Bind[u.Field.String()] = &at
	if _, err := b.c.Uses(v); err != nil {
		return nil
	}
	return v
}

// fits reports whether the values at a place can be read as u.
func (b *binder) fits(u *contracts.Use, at fixtures.Path) bool {
	v := b.bound(u, at)
	if v == nil {
		return false
	}
	v.Answer = nil
	return !slices.ContainsFunc(check(b.c, v, b.fixture).Findings, func(f contracts.Finding) bool {
		return f.Used == u.Field.String() && f.Mend != contracts.MendAccept
	})
}
