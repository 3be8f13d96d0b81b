package pack

import (
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// takeIn returns a variant's fixture with its pending samples, and the shapes
// that are then accepted side by side.
func (ed *editor) takeIn(c *contracts.Contract, v *contracts.Variant, samples []openSample) (*fixtures.Fixture, []*fixtures.Shape) {
	f := ed.fixtures.get(c.RouteOf(v))
	growing := *v
	if f != nil && len(v.Shapes) > 0 {
		growing.Shapes = c.Also(&growing, f)
	}
	for _, s := range samples {
		if !ed.also && s.findings.Break() {
			f, growing.Shapes = f.Replace(s.fixture), nil
			continue
		}
		growing.Shapes = c.Also(&growing, s.fixture)
		if ed.also || s.onlyAddsCases() {
			f = f.Join(s.fixture)
		} else {
			f = f.Replace(s.fixture)
		}
		if len(growing.Shapes) > 0 {
			growing.Answer = growing.Answer.Join(growing.Shapes[len(growing.Shapes)-1])
		}
	}
	if !ed.also && len(v.Shapes) == 0 {
		return f, nil
	}
	return f, growing.Shapes
}

// onlyAddsCases reports whether a sample shows a new case, and contradicts nothing.
func (s openSample) onlyAddsCases() bool {
	return len(s.findings) > 0 && !slices.ContainsFunc(s.findings, func(f contracts.Finding) bool { return f.Rule != contracts.CaseAdded })
}

// addMoves gives a contract another variant for each sample on another route, and
// returns the other samples.
func (ed *editor) addMoves(e *Edit, v *contracts.Variant, samples []openSample) (rest []openSample) {
	route := e.After.RouteOf(v)
	for _, s := range samples {
		if s.fixture.Route.Key() == route.Key() {
			rest = append(rest, s)
			continue
		}
		f := ed.fixtures.get(s.fixture.Route).Join(s.fixture)
		ed.fixtures.put(f)
		ed.settled = append(ed.settled, route)
		if e.After.VariantOn(f.Route) != nil {
			continue
		}
		moved := e.After.Accept(v, f, false).Variants[slices.Index(e.After.Variants, v)]
		moved.Name = fmt.Sprint("also_", len(e.After.Variants))
		e.After = new(*e.After)
		e.After.Variants = append(slices.Clip(e.After.Variants), moved)
	}
	return rest
}

// repointing returns the findings by which accepting some samples would send a
// write to another resource, and not merely to another version of its own.
func repointing(c *contracts.Contract, v *contracts.Variant, samples []openSample) contracts.Findings {
	var moves contracts.Findings
	for _, s := range samples {
		if c.Effect != contracts.Read && !sameResource(v.Route, s.fixture.Route) {
			moves = append(moves, s.findings.Only(contracts.Breaking)...)
		}
	}
	return moves
}

func sameResource(a, b fixtures.Route) bool {
	words := func(r fixtures.Route) []string {
		return slices.DeleteFunc(r.Words(), func(word string) bool { return word == "" || fixtures.IsVersion(word) })
	}
	return a.Hostname() == b.Hostname() && slices.Equal(words(a), words(b))
}

// settleEmpties tells each derived contract whether its service leaves out what is empty.
func (ed *editor) settleEmpties() {
	byHost := map[string][]*fixtures.Fixture{}
	for _, f := range ed.fixtures.sorted() {
		byHost[f.Route.Host] = append(byHost[f.Route.Host], f)
	}
	omits, sends := map[string]bool{}, map[string]bool{}
	for host, traffic := range byHost {
		omits[host], sends[host] = contracts.OmitsEmpty(traffic), sendsEmptyLists(traffic)
	}
	for _, e := range ed.edits {
		if e.After == nil || e.After == e.Before {
			continue
		}
		for _, v := range e.After.Variants {
			if v.Samples == 0 || v.Answer == nil || e.Before != nil && slices.Contains(e.Before.Variants, v) {
				continue
			}
			// A person may have set it, so it is only cleared by evidence against it.
			v.OmitsEmpty = omits[v.Route.Host] || v.OmitsEmpty && !sends[v.Route.Host]
		}
	}
}

func sendsEmptyLists(traffic []*fixtures.Fixture) bool {
	return slices.ContainsFunc(traffic, func(f *fixtures.Fixture) bool {
		ok := f.Outcomes[fixtures.OK]
		return ok != nil && ok.EmptyLists
	})
}
