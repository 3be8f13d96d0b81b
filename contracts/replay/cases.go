package replay

import (
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// nextCase returns the tag and the shape of the next object to make at s. The
// cases take turns, the commonest first. Inside a recursion, those that end it do.
func (m *maker) nextCase(s *fixtures.Shape, repeats int) (fixtures.Tag, *fixtures.Shape) {
	tags := namedTags(s)
	if len(tags) == 0 {
		return fixtures.Tag{}, s
	}
	cases := map[fixtures.Tag]*fixtures.Shape{}
	for _, tag := range tags {
		cases[tag] = s.Case(tag)
	}
	slices.SortStableFunc(tags, func(a, b fixtures.Tag) int { return cases[b].Count(fixtures.Object) - cases[a].Count(fixtures.Object) })
	ending := slices.DeleteFunc(slices.Clone(tags), func(tag fixtures.Tag) bool { return m.recursive(cases[tag]) })
	if repeats > 0 && len(ending) > 0 {
		tags = ending
	}
	tag := tags[m.turns[s]%len(tags)]
	m.turns[s]++
	return tag, cases[tag]
}

// namedTags returns the tags at s whose values are known.
func namedTags(s *fixtures.Shape) []fixtures.Tag {
	return slices.DeleteFunc(s.Tags(), func(tag fixtures.Tag) bool { return tag == fixtures.Tag{} })
}

// itemsFor returns the length of a list. An outermost one shows every case.
func itemsFor(item *fixtures.Shape, at fixtures.Path, repeats int) int {
	if repeats > 0 || slices.ContainsFunc(at, fixtures.Step.Repeats) {
		return length(at)
	}
	return max(length(at), len(namedTags(item)))
}

// acceptedShape returns the shape to answer in. Of several that were accepted side
// by side it takes the newest, since a mixture of them is no answer of the service's.
func acceptedShape(v *contracts.Variant) *fixtures.Shape {
	if len(v.Shapes) > 0 {
		return v.Shapes[len(v.Shapes)-1]
	}
	return v.Answer
}

// recordedFor returns the recorded answers to a question, or nil if it is not one
// of several that the route was asked.
func (ep *endpoint) recordedFor(asked fixtures.Question) *fixtures.Case {
	cases := ep.outcome(fixtures.OK).Cases
	i := slices.IndexFunc(cases, func(c *fixtures.Case) bool { return slices.Equal(c.Asked, asked) })
	if i < 0 || len(cases) < 2 {
		return nil
	}
	return cases[i]
}

// gaveAPage reports whether the service answered this question with a web page.
func (ep *endpoint) gaveAPage(asked fixtures.Question) bool {
	recorded := ep.recordedFor(asked)
	return recorded != nil && !asked.ExpectsJSON() && recorded.Kinds.Most() == har.HTML
}

// leaveOutUnasked takes out of a payload the fields that the answers to a question never had.
// A declared result gets all its fields.
func (ep *endpoint) leaveOutUnasked(payload *node, asked fixtures.Question) {
	recorded := ep.recordedFor(asked)
	i := slices.IndexFunc(ep.variant.Questions, func(q contracts.Question) bool { return slices.Equal(q.Asked, asked) })
	if recorded == nil || i < 0 || ep.contract.Result != nil {
		return
	}
	shown, _ := ep.variant.Envelope().UnwrapShape(recorded.Answer)
	for _, text := range ep.variant.Questions[i].Lacks {
		at, err := fixtures.ParsePath(text)
		if err != nil || len(at) == 0 || shown.At(at) != nil {
			continue
		}
		for _, holder := range payload.at(at[:len(at)-1]) {
			delete(holder.members, at[len(at)-1].Name)
		}
	}
}
