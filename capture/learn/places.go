package learn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// likely is the least score at which a place is proposed.
const likely = 0.5

func (b *binder) question(u *contracts.Use, scope fixtures.Path, why string) *fieldQuestion {
	q := &fieldQuestion{operation: b.c.Operation, use: u, why: why, weighty: isWeighty(u.Field.Name(), u.Type)}
	var newcomers []*answerPath
	rivals := b.rivals(u)
	for rest, s := range b.now.At(scope).All() {
		at := scope.Then(rest...)
		if slices.ContainsFunc(rest, fixtures.Step.Repeats) || !b.fits(u, at) {
			continue
		}
		p := &answerPath{at: at, shown: b.show(at, s), score: b.rate(u, at, rest, s)}
		if p.score < 3 && slices.ContainsFunc(rivals, func(other *contracts.Use) bool { return b.rate(other, at, rest, s) > p.score+0.1 && b.fits(other, at) }) {
			p.score /= 3
		}
		if q.places = append(q.places, p); b.isNewcomer(u, at, s) {
			newcomers = append(newcomers, p)
		}
	}
	if len(newcomers) == 1 {
		newcomers[0].score++
	}
	slices.SortStableFunc(q.places, func(a, b *answerPath) int { return cmp.Compare(b.score, a.score) })
	if len(q.places) == 0 {
		return q
	}
	best := q.places[0]
	q.proposed = best.score >= likely && (len(q.places) == 1 || best.score >= q.places[1].score+0.1)
	if free := slices.DeleteFunc(slices.Clone(q.places), func(p *answerPath) bool { return b.isUsed(u, p.at) }); !u.Type.Optional && slices.Equal(free, q.places[:1]) {
		q.proposed = true // it must be somewhere
	}
	same := spelledAlike(best.at.Name(), u.Source.Name())
	// Many amounts are called a total or a sum, and only one of them is what is paid.
	if vague := covered(meaning(u.Field.Name()), meaning("total price")) == 1; vague && len(q.places) > 1 && !same && !slices.Equal(newcomers, q.places[:1]) {
		q.proposed = false
	}
	q.certain = q.proposed && same && !q.weighty
	return q
}

// rivals returns the fields beside u that have no place yet either.
func (b *binder) rivals(u *contracts.Use) []*contracts.Use {
	root, _ := b.c.Uses(b.v)
	return slices.DeleteFunc(root.All(), func(other *contracts.Use) bool {
		n := len(u.Field)
		return n == 0 || len(other.Field) != n || !slices.Equal(other.Field[:n-1], u.Field[:n-1]) || b.settled[other.Field.String()] ||
			!other.Unbound && b.now.At(other.Source) != nil
	})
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
		return !other.Unbound && other.Type.Kind != contracts.TypeRaw && other.Type.Kind != contracts.TypeObject && slices.Equal(other.Source, at) && !slices.Equal(other.Field, u.Field)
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
		score += likely + 0.1 // few values have such a format
	case s.StringFormat() == fixtures.URL && slices.Contains(meaning(u.Field.Name()), "url"), b.isEarlier(u, at):
		score += likely + 0.1
	}
	return score - 0.02*float64(len(rest))
}

// isEarlier reports whether a place holds a value that another operation calls by the field's name.
func (b *binder) isEarlier(u *contracts.Use, at fixtures.Path) bool {
	for _, payload := range b.payloads {
		text := fixtures.Text(at.First(payload))
		if len(u.Field) == 1 && isDistinctive(text) && slices.ContainsFunc(b.origins.of(text, len(b.traffic)), func(o origin) bool {
			return o.operation != b.c.Operation && len(meaning(u.Field.Name())) > 1 && o.link(argument{name: u.Field.Name(), Type: u.Type}) > 0.5
		}) {
			return true
		}
	}
	return false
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
