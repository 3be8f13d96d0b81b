package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	if v.Evidence.Answer == contracts.Assumed {
		b.rebound = []fixtures.Path{{}}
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

// check holds traffic against one variant, whatever route it was recorded under.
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
		if len(u.Steps) > 0 && isRepeated(u.Steps[0]) {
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
		case guessed && len(u.Steps) > 0 && !isRepeated(u.Steps[len(u.Steps)-1]) && (b.now.At(u.Source) == nil || isWeighty(u.Field.Name(), u.Type)),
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
		var to *place
		if len(b.now.At(scope).Types()) == 0 {
			err = skip("%s is empty in this traffic", scope)
		} else {
			to, err = b.teacher.field(ctx, b.question(u, scope, why))
		}
		if left, ok := errors.AsType[*skipped](err); ok {
			reasons = append(reasons, key+": "+left.reason)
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

func (b *binder) question(u *contracts.Use, scope fixtures.Path, why string) *fieldQuestion {
	q := &fieldQuestion{operation: b.c.Operation, use: u, why: why, weighty: isWeighty(u.Field.Name(), u.Type)}
	var newcomers []*place
	for rest, s := range b.now.At(scope).All() {
		at := scope.Then(rest...)
		if slices.ContainsFunc(rest, isRepeated) || !b.fits(u, at) {
			continue
		}
		p := &place{at: at, shown: b.show(at, s), score: b.rate(u, at, rest, s)}
		if q.places = append(q.places, p); b.isNewcomer(u, at, s) {
			newcomers = append(newcomers, p)
		}
	}
	if len(newcomers) == 1 {
		newcomers[0].score++
	}
	slices.SortStableFunc(q.places, func(a, b *place) int { return cmp.Compare(b.score, a.score) })
	if len(q.places) == 0 {
		return q
	}
	best := q.places[0]
	q.proposed = best.score >= enough && (len(q.places) == 1 || best.score >= q.places[1].score+0.1)
	same := spelledAlike(best.at.Name(), u.Source.Name())
	// Many amounts are called a total or a sum, and only one of them is what is paid.
	if vague := covered(meaning(u.Field.Name()), meaning("total price")) == 1; vague && len(q.places) > 1 && !same && !slices.Equal(newcomers, q.places[:1]) {
		q.proposed = false
	}
	q.certain = q.proposed && same && !q.weighty
	return q
}

// isNewcomer reports whether a place is new beside the one that a field has gone from.
func (b *binder) isNewcomer(u *contracts.Use, at fixtures.Path, s *fixtures.Shape) bool {
	was := b.v.Answer.At(u.Source)
	return !u.Unbound && was != nil && b.v.Answer.At(at) == nil && b.now.At(u.Source) == nil && !b.isUsed(u, at) &&
		len(at) == len(u.Source) && slices.Equal(at[:len(at)-1], u.Source[:len(at)-1]) &&
		slices.Equal(was.Types(), s.Types()) && was.StringFormat() == s.StringFormat()
}

// isUsed reports whether another field is read from a place.
func (b *binder) isUsed(u *contracts.Use, at fixtures.Path) bool {
	root, _ := b.c.Uses(b.v)
	return slices.ContainsFunc(root.All(), func(other *contracts.Use) bool {
		return !other.Unbound && other.Type.IsScalar() && slices.Equal(other.Source, at) && !slices.Equal(other.Field, u.Field)
	})
}

func (b *binder) rate(u *contracts.Use, at, rest fixtures.Path, s *fixtures.Shape) float64 {
	score := max(alike(u.Field.Name(), rest), alike(u.Source.Name(), rest))
	switch {
	case !u.Unbound && slices.Equal(at, u.Source):
		return 3
	case len(rest) > 0 && spelledAlike(at.Name(), u.Source.Name()):
		score += 0.3
	case !u.Unbound && b.v.Answer.At(at) != nil:
		score /= 3 // it was there before, and was not this field then
	}
	switch kind := u.Type.Kind; {
	case len(s.Types()) == 0, b.isUsed(u, at):
		score /= 2
	case kind == contracts.TypeRaw:
	case !u.Type.IsScalar():
		score += holds(u.Type, s)
	case kind == contracts.TypeURL, kind == contracts.TypeUUID, kind == contracts.TypeDate, kind == contracts.TypeDateTime:
		score += enough // few values have such a format
	}
	return score - 0.02*float64(len(rest))
}

// show returns a few of the values at a place.
func (b *binder) show(at fixtures.Path, s *fixtures.Shape) string {
	const most = 3
	item := s.Step(fixtures.Step{Into: fixtures.IntoItems})
	switch {
	case len(item.Names()) > 0:
		return "a list of {" + listOf(item.Names()) + "}"
	case len(s.Names()) > 0:
		return "{" + listOf(s.Names()) + "}"
	}
	var shown []string
	for _, payload := range b.payloads {
		for v := range at.Select(payload) {
			if text := b.private.show(at, v); !slices.Contains(shown, text) {
				if shown = append(shown, text); len(shown) == most {
					return strings.Join(shown, ", ")
				}
			}
		}
	}
	return cmp.Or(strings.Join(shown, ", "), "("+s.Describe()+")")
}
