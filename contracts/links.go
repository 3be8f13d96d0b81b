package contracts

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// Traced reports whether the variant was made from traffic whose values were
// traced. Any other is sent exactly as it is written.
func (v *Variant) Traced() bool { return v.Links != nil }

// ArgAt returns the path in the arguments of a place in a traced request, or nil
// if no argument goes there.
func (c *Contract) ArgAt(at fixtures.Path) fixtures.Path {
	arg := c.Active().argAt(at)
	if c.Args.at(arg) == nil {
		return nil
	}
	return arg
}

func (v *Variant) argAt(at fixtures.Path) fixtures.Path {
	switch at.Part() {
	case fixtures.PartPath:
		return fixtures.Path{{Name: v.Route.ParamAt(at)}}
	case fixtures.PartQuery, fixtures.PartBody:
		return slices.DeleteFunc(slices.Clone(at), func(s fixtures.Step) bool { return s.Into == fixtures.IntoJSON })
	}
	return nil
}

// at returns the type at a path that is not empty, or nil. All that lies in raw JSON is raw.
func (t *Type) at(p fixtures.Path) *Type {
	if len(p) == 0 {
		return nil
	}
	for _, step := range p {
		switch {
		case t == nil, t.Kind == TypeRaw:
			return t
		case step.Repeats():
			t = t.Elem
		default:
			t = t.Field(step.Name)
		}
	}
	return t
}

// AsArg returns a value in the form in which an argument is sent, if it fits.
func (c *Contract) AsArg(arg fixtures.Path, v jsontext.Value) jsontext.Value {
	if t := c.Args.at(arg); t != nil {
		if coerced, err := t.coerce(v, nil); err == nil {
			return coerced
		}
	}
	return v
}

// InResult returns the path in an operation's result of a place in its answer.
func (v *Variant) InResult(at fixtures.Path) fixtures.Path {
	if env := v.Envelope(); env != nil {
		for _, payload := range env.Payload {
			if rest, ok := at[1:].CutPrefix(payload); ok {
				return rest
			}
		}
	}
	return at[1:]
}

// Fills reports whether kalka supplies a link's value when a call of c leaves it out.
func (c *Contract) Fills(l fixtures.Link) bool {
	return l.Fills() && (l.Kind != fixtures.LinkUsual || c.Effect == Read)
}

// OnRoute returns the contract that is sent on a route, or nil.
func OnRoute(set []*Contract, route fixtures.Route) *Contract {
	for _, c := range set {
		if sameRoute(c.Active().Route, route) {
			return c
		}
	}
	return nil
}

func sameRoute(a, b fixtures.Route) bool {
	return a == b || a.Method == b.Method && a.Tag == b.Tag && a.Host == b.Host && a.Key() == b.Key()
}

// acceptLinks gives a traced variant the links and media types of a fixture, and
// makes an argument required if it was always sent and kalka cannot supply it.
func (c *Contract) acceptLinks(v *Variant, f *fixtures.Fixture, sent *fixtures.Outcome) {
	if !v.Traced() {
		return
	}
	if f.Links != nil {
		v.Links = slices.DeleteFunc(slices.Clone(f.Links), func(l fixtures.Link) bool {
			inSession := slices.Contains(v.Session, l.To.String()) || l.To.Part() == fixtures.PartHeader
			return !inSession && c.Args.at(v.argAt(l.To)) == nil || l.Kind == fixtures.LinkSame && c.Effect == Read
		})
	}
	for _, name := range slices.Sorted(maps.Keys(f.Media)) {
		header := NewComposite('{')
		header.Add(name, Quote(f.Media[name]))
		v.Headers = Overlay(v.Headers, header.Value())
	}
	c.Args.Field(argQuery).asSent(sent.Query, v)
	if v.JSON == nil {
		c.Args.Field(argBody).listBrackets()
	}
	for _, l := range v.Links {
		if l.Form == fixtures.FormFirst && hasMoreItems(sent.Body.At(l.To[1:])) {
			continue
		}
		if arg := v.argAt(l.To); c.Fills(l) && len(arg) > 0 {
			c.Args.leaveOut(arg)
		}
	}
}

// hasMoreItems reports whether some lists had more than one item.
func hasMoreItems(list *fixtures.Shape) bool {
	return list.Step(fixtures.Step{Into: fixtures.IntoItems}).Present() > list.Present()
}

// asSent makes required the parameters of a query that were always sent. One
// request shows that only of an id.
func (t *Type) asSent(query *fixtures.Shape, v *Variant) {
	if t == nil {
		return
	}
	t.listBrackets()
	for _, f := range t.Fields {
		at := fixtures.Path{{Name: fixtures.PartQuery}, {Name: f.Name}}
		isID := redact.IsIDName(f.Name) || slices.ContainsFunc(v.Links, func(l fixtures.Link) bool {
			return l.Kind == fixtures.LinkID && slices.Equal(l.To, at)
		})
		always := query.Field(f.Name).Absent() == 0 && (isID || query.Present() > 1)
		if always && f.Name != "_" && !v.Fills(at) {
			f.Type.Optional, t.Optional = false, false
		}
	}
}

// listBrackets makes a list of each field of a form whose name says that it is one, as tags[] does.
func (t *Type) listBrackets() {
	if t == nil {
		return
	}
	for _, f := range t.Fields {
		if strings.HasSuffix(f.Name, "[]") && f.Type.Kind == TypeString {
			*f.Type = Type{Kind: TypeList, Optional: f.Type.Optional, Elem: &Type{Kind: TypeString}}
		}
	}
}

// leaveOut makes optional the field at a path, and each object above it that then has no required field.
func (t *Type) leaveOut(p fixtures.Path) {
	field := t.Field(p[0].Name)
	switch {
	case field == nil:
	case len(p) == 1:
		field.Optional = true
	case field.Kind == TypeObject:
		field.leaveOut(p[1:])
		field.Optional = field.Optional || !slices.ContainsFunc(field.Fields, func(f Field) bool { return !f.Type.Optional })
	}
}

// fillsParam reports whether a link supplies one of the route's parameters.
func (v *Variant) fillsParam(name string) bool {
	return slices.ContainsFunc(v.Links, func(l fixtures.Link) bool { return l.Fills() && v.Route.ParamAt(l.To) == name })
}

// isSameHeader reports whether a header is among some places but for an ending
// that is data, which one recording may show and another not.
func isSameHeader(places []string, at fixtures.Path) bool {
	return at.Part() == fixtures.PartHeader && slices.ContainsFunc(places, func(text string) bool {
		p, _ := fixtures.ParsePath(text) // one that does not parse is no header
		return p.Part() == fixtures.PartHeader && (fixtures.MatchName(p.Name(), at.Name()) || fixtures.MatchName(at.Name(), p.Name()))
	})
}
