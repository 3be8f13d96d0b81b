package contracts

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// The arguments, beside path parameters, of a contract made from traffic.
const (
	argQuery = "query"
	argBody  = "body"
)

// New returns the contract that a fixture suggests, with the effect that
// [GuessEffect] gives. Its Needs are left to [Reads.Needs].
func New(operation string, f *fixtures.Fixture, profile *Profile) *Contract {
	c := &Contract{Format: fixtures.Format, Operation: operation, Hidden: f.Call.IsStatic()}
	c.Effect, _ = GuessEffect(f)
	v := &Variant{Name: "default", Samples: 1, Route: f.Route, Call: f.Call, Returns: ReturnsAny, Evidence: Evidence{Observed, Assumed}, Resolved: profile}
	if f.Links != nil {
		v.Links = []fixtures.Link{}
	}
	c.Variants = []*Variant{v}
	return c.Accept(v, f, true)
}

// Accept returns a copy of c in which v agrees with a fixture. Whatever a person
// can have chosen stays: the name, effect, needs, result and bindings, and a
// request written out by hand. If open is set, a request that
// [Variant.FollowsTraffic] is made anew, and with it the arguments.
func (c *Contract) Accept(v *Variant, f *fixtures.Fixture, open bool) *Contract {
	next := *v
	accepted := c.With(v, &next)
	if c.RouteOf(v).Key() != f.Route.Key() {
		next.Route = movedRoute(v, f.Route)
	}
	next.acceptStyle(f.Call)
	next.acceptAnswer(f, c.Result != nil)
	sent := f.Requests()
	if sent != nil {
		next.Evidence.Request = Observed
	}
	for _, name := range slices.Sorted(maps.Keys(f.Outcomes)) {
		if sent == nil && f.Outcomes[name].Query != nil {
			sent = f.Outcomes[name] // only requests that failed are known
		}
	}
	if open && sent != nil && v.FollowsTraffic() {
		accepted.acceptRequest(&next, f, sent)
		if v.Samples > 0 { // one that was declared, or made by an earlier release, stays as strict as it was
			next.Samples = sent.Samples()
		}
	}
	return accepted
}

// movedRoute returns a variant's new route, with its parameters named as before.
func movedRoute(v *Variant, to fixtures.Route) fixtures.Route {
	names := v.Route.Params()
	if len(names) == len(to.Params()) {
		to.Path = "/" + strings.Join(to.Fill(func(param string) string {
			name := names[0]
			names = names[1:]
			if to.Spans(param) {
				name += "..."
			}
			return "{" + name + "}"
		}), "/")
	}
	if len(v.Match) > 0 {
		to.Tag = v.Route.Tag
	}
	return to
}

func (v *Variant) acceptAnswer(f *fixtures.Fixture, declared bool) {
	if failed := f.Outcomes[fixtures.Error]; failed != nil && f.Outcomes[fixtures.OK] != nil {
		v.Errors = slices.Clone(v.Errors)
		for _, status := range []int{http.StatusNotFound, http.StatusGone} {
			unknownCall := status == http.StatusNotFound && failed.UnknownCalls > 0 && !v.Call.Is("")
			if (failed.Statuses[status] > 0 || unknownCall) && !slices.Contains(v.Errors, status) {
				v.Errors = append(v.Errors, status)
			}
		}
	}
	ok := f.Outcomes[fixtures.OK]
	switch {
	case ok == nil && f.Outcomes[fixtures.Redirect] != nil && v.Returns == ReturnsAny && !declared:
		v.Returns = ReturnsRedirect
	case ok == nil || ok.AnswerKinds.Most() == har.Unseen:
		return
	case ok.Answer != nil && (v.Returns != ReturnsBytes || ok.AnswerKinds[har.Bytes] == 0):
		payload, _ := v.Envelope().UnwrapShape(ok.Answer)
		if v.Evidence.Answer == Observed {
			v.Answer = nil // it came from the fixture, which has all that is left of it
		}
		v.Returns, v.Answer = ReturnsJSON, v.Answer.Replace(payload)
		v.acceptQuestions(ok)
	case declared, v.Answer != nil && ok.AnswerKinds.Most() == fixtures.NoBody:
		return
	case ok.AnswerKinds.Most() == fixtures.NoBody:
		v.Returns, v.Answer = ReturnsEmpty, nil
	default:
		v.Returns, v.Answer = ReturnsBytes, nil
	}
	if v.Answer == nil {
		v.Shapes, v.Questions = nil, nil
	}
	v.Evidence.Answer = Observed
}

// FollowsTraffic reports whether the request passes the arguments query and body
// on whole, as a contract made from traffic does. Any other was written by hand.
func (v *Variant) FollowsTraffic() bool {
	_, body := v.Body()
	return (v.Query == nil || fixtures.Text(v.Query) == "{"+argQuery+"}") && (body == nil || fixtures.Text(body) == "{"+argBody+"}")
}

func (c *Contract) acceptRequest(v *Variant, f *fixtures.Fixture, sent *fixtures.Outcome) {
	old := c.Args
	c.Args = &Type{Kind: TypeObject}
	add := func(name string, t *Type) jsontext.Value {
		c.Args.Fields = append(c.Args.Fields, Field{name, t})
		return Quote("{" + name + "}")
	}
	for _, name := range v.Route.Params() {
		kind := TypeID
		if v.Route.Spans(name) {
			kind = TypeString
		}
		add(name, cmp.Or(old.Field(name), &Type{Kind: kind}))
	}
	v.Query, v.JSON, v.Form, v.Multipart, v.Session = nil, nil, nil, nil, slices.Clone(v.Session)
	if query := c.queryType(v, sent.Query); len(query.Fields) > 0 {
		v.Query = add(argQuery, query)
	}
	switch kind, body := sent.BodyKinds.Most(), v.bodyType(sent); {
	case kind == fixtures.NoBody:
	case body == nil:
		v.Evidence.Request = Assumed // a body that cannot be made from arguments
	case kind == har.JSON:
		v.JSON = add(argBody, body)
	case kind == har.Form:
		v.Form = add(argBody, body)
	default:
		v.Multipart = add(argBody, body)
	}
	if f.GraphQL != nil {
		v.GraphQL = f.GraphQL.Document
	}
	v.leaveToDialect(c.Args, nil)
	v.acceptHeaders(sent.Header)
	c.acceptLinks(v, f, sent)
	for _, arg := range cmp.Or(old, &Type{}).Fields { // a person's own, used in a header or by another variant
		if c.Args.Field(arg.Name) == nil && arg.Name != argQuery && arg.Name != argBody && c.mentions(arg.Name) {
			add(arg.Name, arg.Type)
		}
	}
	if len(c.Args.Fields) == 0 {
		c.Args = nil
	}
}

func (c *Contract) mentions(arg string) bool {
	return slices.ContainsFunc(c.Variants, func(v *Variant) bool {
		text := v.Route.Path + string(slices.Concat(v.Query, v.Headers, v.JSON, v.Form, v.Multipart))
		return strings.Contains(text, "{"+arg)
	})
}

// queryType leaves credentials to the session. A read's parameters are all
// optional, since traffic cannot show which of them a service insists on.
func (c *Contract) queryType(v *Variant, query *fixtures.Shape) *Type {
	t := (&deriver{}).fields(query, func(name string) bool {
		p := fixtures.Path{{Name: fixtures.PartQuery}, {Name: name}}.String()
		if redact.IsSecretName(name) && !slices.Contains(v.Session, p) && !slices.Contains(v.Omit, p) {
			v.Session = append(v.Session, p)
		}
		return slices.Contains(v.Session, p) || slices.Contains(v.Omit, p) ||
			v.Resolved != nil && fixtures.Path{{Name: name}}.First(v.Resolved.Query) != nil
	})
	t.Optional = true
	for _, f := range t.Fields {
		f.Type.Optional = f.Type.Optional || c.Effect == Read || f.Name == "_" // a cache buster
		t.Optional = t.Optional && f.Type.Optional
	}
	return t
}

// bodyType returns nil for a body that is not JSON or a form of text.
func (v *Variant) bodyType(sent *fixtures.Outcome) *Type {
	omitted := func(name string) bool {
		return slices.Contains(v.Omit, fixtures.Path{{Name: fixtures.PartBody}, {Name: name}}.String())
	}
	var t *Type
	switch sent.BodyKinds.Most() {
	case har.JSON:
		t = (&deriver{}).value(sent.Body, "")
		t.Fields = slices.DeleteFunc(t.Fields, func(f Field) bool { return omitted(f.Name) })
		if sent.Body.Count(fixtures.Object) == sent.Body.Present() && t.Kind == TypeRaw && len(sent.Body.Names()) == 0 {
			t.Kind = TypeObject // the body {}, which is not the same as none
		}
	case har.Form, har.Multipart:
		for _, s := range sent.Body.All() {
			if s.Count(fixtures.File) > 0 {
				return nil
			}
		}
		t = (&deriver{}).fields(sent.Body, omitted)
	default:
		return nil
	}
	t.Optional = sent.BodyKinds[fixtures.NoBody] > 0
	return t
}

// acceptHeaders leaves headers to the session, but for those that must be new
// on each request.
func (v *Variant) acceptHeaders(sent *fixtures.Shape) {
	for _, name := range sent.Names() {
		p := fixtures.Path{{Name: fixtures.PartHeader}, {Name: name}}.String()
		switch {
		case slices.Contains(v.Session, p), slices.Contains(v.Omit, p), fixtures.Path{{Name: name}}.First(v.Headers) != nil:
		case IsPerRequest(name):
			header := NewComposite('{')
			header.Add(name, Quote("{"+FreshUUID+"}"))
			v.Headers = Overlay(v.Headers, header.Value())
		default:
			v.Session = append(v.Session, p)
		}
	}
	slices.Sort(v.Session)
}

// IsPerRequest reports whether a header identifies one request. Sending an old
// idempotency key again could make a service drop a new write.
func IsPerRequest(header string) bool { return fixtures.IsPerRequest(header) }

// NearestRead returns the read that a write made from traffic needs: the one on
// its own path, or else on the nearest parent path. It returns nil if there is none.
func NearestRead(write *Contract, set []*Contract) *Contract {
	route := write.Active().Route
	path := pathWords(route)
	var nearest *Contract
	depth := 0
	for _, c := range set {
		v := c.Active()
		words := pathWords(v.Route)
		if c.Effect == Read && v.Route.Method == http.MethodGet && v.Route.Host == route.Host && v.Route.Tag == "" && v.Answer != nil &&
			len(words) > depth && len(words) <= len(path) && slices.Equal(words, path[:len(words)]) && len(v.Route.Unversioned()) > 0 {
			nearest, depth = c, len(words)
		}
	}
	return nearest
}

// pathWords also reads /orders/{}:cancel as /orders/{}/cancel.
func pathWords(r fixtures.Route) []string {
	return strings.FieldsFunc(strings.Join(r.Words(), "/"), func(c rune) bool { return c == '/' || c == ':' })
}
