package learn

import (
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// A need is what the traffic shows an operation to lack.
type need struct {
	variant  *contracts.Variant // the one that the traffic shows, or else the one that is sent
	own      []*sample          // on its route
	fixture  *fixtures.Fixture  // of those
	findings contracts.Findings
	// request says why the route and the request must be learned, if they must.
	request string
}

func (s *session) diagnose(c *contracts.Contract) *need {
	n := &need{variant: c.Active()}
	forms := slices.DeleteFunc(slices.Clone(s.forms), func(f *form) bool { return !f.covers(c) || c.VariantOn(f.route) == nil })
	if len(forms) > 0 && !slices.ContainsFunc(forms, func(f *form) bool { return c.VariantOn(f.route) == n.variant }) {
		n.variant = c.VariantOn(forms[len(forms)-1].route)
	}
	v := n.variant
	forms = slices.DeleteFunc(forms, func(f *form) bool { return c.VariantOn(f.route) != v })
	for _, f := range forms {
		n.own = append(n.own, f.samples...)
	}
	slices.SortFunc(n.own, func(a, b *sample) int { return a.order - b.order })
	if n.fixture = s.record(c, v, n.own, n.own); n.fixture != nil {
		n.findings = check(c, v, n.fixture).Findings
	}
	breaks := func(part contracts.Part) bool {
		return slices.ContainsFunc(n.findings.Only(contracts.Breaking), func(f contracts.Finding) bool { return f.Rule.Part() == part })
	}
	switch {
	case !v.Known():
		n.request = "its route is not known"
	case v.Evidence.Request == contracts.Assumed:
		n.request = "its request is only assumed"
	case v != c.Active() && c.Active().Evidence.Request == contracts.Assumed:
		n.request = "the site uses another route than the one assumed"
	case s.hasMoved(c) && (n.fixture == nil || n.fixture.Requests() == nil), breaks(contracts.InRoute):
		n.request = "it is no longer at " + v.Route.String()
	case breaks(contracts.InRequest):
		n.request = "the site now sends it differently"
	case s.showsUnsent(c, v, forms):
		n.request = "the site sends an argument that the contract does not"
	}
	return n
}

// showsUnsent reports whether a request holds an earlier value that is an
// argument for which the variant has no place.
func (s *session) showsUnsent(c *contracts.Contract, v *contracts.Variant, forms []*form) bool {
	unsent := slices.DeleteFunc(argumentsOf(c), func(a argument) bool { return a.usedBy(placeholdersOf(v)) })
	return slices.ContainsFunc(forms, func(f *form) bool {
		open := slices.DeleteFunc(slices.Clone(f.leaves), func(leaf *node) bool {
			return leaf.part() == partPath || templateAt(v, leaf.at) != nil || slices.Contains(v.Omit, leaf.key()) || fixtures.Text(leaf.value()) == ""
		})
		for _, m := range s.origins.matchArguments(open, unsent) {
			if m.score > 0.8 {
				return true
			}
		}
		return false
	})
}

// record returns the fixture of some samples as calls of a variant, or nil if
// there are none. The rest of the traffic helps to tell keys that are data.
func (s *session) record(c *contracts.Contract, v *contracts.Variant, samples, traffic []*sample) *fixtures.Fixture {
	const tag = "learned"
	recorder := fixtures.NewRecorder(fixtures.Options{
		Router: fixtures.NewRouter([]fixtures.Template{v.Route.Template()}),
		Maps:   s.pack.Manifest.Maps,
		Annotate: func(_ fixtures.Route, e *har.Exchange) fixtures.Notes {
			if !slices.ContainsFunc(samples, func(own *sample) bool { return own.Exchange == e }) {
				return fixtures.Notes{Outcome: fixtures.OK, Tag: "other"}
			}
			notes := s.pack.Notes(c, v, e)
			notes.Tag = tag
			return notes
		},
	})
	for _, e := range traffic {
		_ = recorder.Add(e.Exchange) // the whole traffic was within the limit when the session started
	}
	var joined *fixtures.Fixture
	for _, f := range recorder.Recording().Fixtures {
		if f.Route.Tag == tag {
			joined = joined.Join(v.Conformed(f))
			joined.Route = c.RouteOf(v)
		}
	}
	if joined != nil {
		joined.Links = nil // they name the routes of this recording, which are not the pack's
	}
	return joined
}
