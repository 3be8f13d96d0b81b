package contracts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// A Contract is the reviewed promise for one operation.
type Contract struct {
	Format    int    `json:"format"`
	Operation string `json:"operation"`
	Summary   string `json:"summary,omitzero"`
	// Hidden keeps the operation out of the generic server's tools. It is still checked.
	Hidden bool `json:"hidden,omitzero" since:"2"`

	// The signature.
	Effect Effect   `json:"effect"`
	Needs  []string `json:"needs,omitempty"` // reads that must pass before a write
	Args   *Type    `json:"args,omitzero"`
	// Result lists the fields that the consumer uses. Without one, it uses all.
	Result *Type `json:"result,omitzero"`
	// Sometimes lists the optional fields of the result whose absence alone is no
	// drift, though a baseline has always had them. "$" is a list that is the whole answer.
	Sometimes []string `json:"sometimes,omitempty" since:"2"`
	// Rows lists the lists of the result whose items are independent, so that an odd one can be left out.
	Rows []string `json:"rows,omitempty" since:"2"`

	// Variants are the operation's known forms. The first is the one sent.
	Variants []*Variant `json:"variants"`
}

// An Effect is what an operation can do to the account.
type Effect string

// The effects, from the least dangerous to the most.
const (
	Read    Effect = "read"
	Session Effect = "session" // login or renewal: sent once, never gated
	Write   Effect = "write"
	Money   Effect = "money"
)

var effects = []Effect{Read, Session, Write, Money}

// Valid reports whether e is one of the effects.
func (e Effect) Valid() bool { return slices.Contains(effects, e) }

// Above reports whether e is more dangerous than other.
func (e Effect) Above(other Effect) bool {
	return slices.Index(effects, e) > slices.Index(effects, other)
}

// Gated reports whether a request of this effect must pass the write gate.
func (e Effect) Gated() bool { return e.Above(Session) }

// A Variant is one way in which an operation appears on the wire.
type Variant struct {
	Name string `json:"name"`
	// Generation is the generation of the API that the variant belongs to, if there are several.
	Generation string         `json:"generation,omitzero"`
	Profile    string         `json:"profile,omitzero"`
	Route      fixtures.Route `json:"route,omitzero"` // zero while nobody knows it
	// Match holds the constants, by path (query.mode, body.step), that tell this
	// operation from others on its route.
	Match map[string]string `json:"match,omitempty"`
	// Call says how the operation is called, where its route does not.
	Call *fixtures.CallStyle `json:"call,omitzero" since:"2"`

	// Templates of the request; see [Render]. At most one body is set.
	Query     jsontext.Value `json:"query,omitzero"`
	Headers   jsontext.Value `json:"headers,omitzero"`
	JSON      jsontext.Value `json:"json,omitzero"`
	Form      jsontext.Value `json:"form,omitzero"`
	Multipart jsontext.Value `json:"multipart,omitzero"`
	// GraphQL is the document sent when the body has no query of its own.
	GraphQL string `json:"graphql,omitzero"`
	// Session names the query parameters and headers that a saved session fills
	// in, and Omit the fields that the official client sends and we knowingly do not.
	Session []string `json:"session,omitempty"`
	Omit    []string `json:"omit,omitempty"`
	// Links says where the request's values come from; see [Variant.Traced].
	Links []fixtures.Link `json:"links,omitzero" since:"2"`

	Returns Returns `json:"returns,omitzero"`
	// Errors lists the statuses with which the route is known to say "no such thing".
	Errors []int `json:"errors,omitempty"`
	// Bind maps a field of the result to its path in the answer, where the two
	// differ. Nil leaves the field unbound.
	Bind map[string]*fixtures.Path `json:"bind,omitempty"`
	// Lacks lists those unbound fields that the person has recorded as not
	// existing for their account. Any other is merely not taught yet.
	Lacks []string `json:"lacks,omitempty"`
	// Absent records that the operation does not exist for this account.
	Absent   bool     `json:"absent,omitzero"`
	Evidence Evidence `json:"evidence"`
	// Answer is the accepted shape of a success answer, inside its envelope.
	Answer *fixtures.Shape `json:"answer,omitzero"`
	// Shapes lists the shapes that a person has accepted side by side, if there are
	// several. An answer must fit one of them. Answer covers them all.
	Shapes []*fixtures.Shape `json:"shapes,omitempty" since:"2"`
	// Questions lists the ways in which the operation was seen to be asked.
	Questions []Question `json:"questions,omitempty" since:"2"`
	// Samples counts the requests that the variant was derived from. Without it,
	// every difference in a request counts, and no question excuses anything.
	Samples int `json:"samples,omitzero" since:"2"`
	// OmitsEmpty says that the service leaves out a list or a map that is empty.
	OmitsEmpty bool `json:"omits_empty,omitzero" since:"2"`

	// Resolved is the profile in force, and Ignores what the pack ignores. Whoever
	// loads the contract sets them.
	Resolved *Profile `json:"-"`
	Ignores  Ignores  `json:"-"`
	// Baseline, if not nil, returns the shape of the sound answers that this account
	// has had so far, with what the person has accepted as Answer, or nil. The loader
	// of a built-in pack sets it.
	Baseline func(answer *fixtures.Shape) *fixtures.Shape `json:"-"`
}

// Returns says what a success answer holds.
type Returns string

// The kinds of success answer.
const (
	ReturnsJSON     Returns = "" // written "json", or left out
	ReturnsBytes    Returns = "bytes"
	ReturnsEmpty    Returns = "empty"
	ReturnsRedirect Returns = "redirect"
	ReturnsAny      Returns = "any" // no success answer has been seen
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Returns) UnmarshalText(text []byte) error {
	switch *r = Returns(text); *r {
	case "json":
		*r = ReturnsJSON
	case ReturnsBytes, ReturnsEmpty, ReturnsRedirect, ReturnsAny:
	default:
		return fmt.Errorf("returns %q: use json, bytes, empty, redirect or any", text)
	}
	return nil
}

// Evidence says how each half of a variant is known.
type Evidence struct {
	Request Grade `json:"request"`
	Answer  Grade `json:"answer"`
}

// A Grade is a strength of evidence.
type Grade string

// The grades, from the weakest to the strongest.
const (
	Assumed  Grade = "assumed"  // a guess
	Reported Grade = "reported" // a working client uses it, or the user wrote it
	Observed Grade = "observed" // seen in real traffic
)

var grades = []Grade{Assumed, Reported, Observed}

// Weakest returns the weaker of the two halves' grades.
func (e Evidence) Weakest() Grade {
	return grades[max(0, min(slices.Index(grades, e.Request), slices.Index(grades, e.Answer)))]
}

// Active returns the variant that is sent.
func (c *Contract) Active() *Variant { return c.Variants[0] }

// VariantOn returns the variant that covers a route, or nil.
func (c *Contract) VariantOn(route fixtures.Route) *Variant {
	for _, v := range c.Variants {
		if own := c.RouteOf(v); v.Known() && (own == route || own.Key() == route.Key()) {
			return v
		}
	}
	return nil
}

// RouteOf returns the route under which a variant's traffic is recorded. One
// that matches constants is tagged, with the operation's name by default.
func (c *Contract) RouteOf(v *Variant) fixtures.Route {
	route := v.Route
	if route.Tag == "" && len(v.Match) > 0 {
		route.Tag = c.Operation
	}
	return route
}

// Known reports whether the variant has a route to send to.
func (v *Variant) Known() bool { return v.Route != fixtures.Route{} }

// Matches reports whether a request holds all the constants of Match.
func (v *Variant) Matches(e *har.Exchange) bool {
	for text, want := range v.Match {
		at, _ := fixtures.ParsePath(text) // Validate has checked it
		values := slices.Collect(at.SelectIn(e))
		values = slices.AppendSeq(values, at.Then(fixtures.Step{Into: fixtures.IntoItems}).SelectIn(e)) // a repeated name
		if !slices.ContainsFunc(values, func(got jsontext.Value) bool { return strings.EqualFold(fixtures.Text(got), want) }) {
			return false
		}
	}
	return true
}

// IsGraphQL reports whether the route's tag names a GraphQL operation.
func (v *Variant) IsGraphQL() bool {
	return v.Route.Tag != "" && len(v.Match) == 0 && (v.Call.Is("") || v.Call.Is(fixtures.GraphQLDialect))
}

// With returns a copy of c in which v replaces old, or comes first if old is nil.
func (c *Contract) With(old, v *Variant) *Contract {
	changed := *c
	changed.Variants = slices.Clone(c.Variants)
	if i := slices.Index(c.Variants, old); i >= 0 {
		changed.Variants[i] = v
	} else {
		changed.Variants = slices.Insert(changed.Variants, 0, v)
	}
	return &changed
}
