package learn

import (
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// Evidence is the traffic that a [Learner] has kept, for a caller that knows what a
// service's operations mean. It answers three questions without looking at names:
// where a value came from, where it shows afterwards, and what changes with each write.
// It holds values, so it lives in memory only.
type Evidence struct {
	// Calls are in the order in which they started.
	Calls []*Call

	learner *Learner
	trace   *fixtures.Trace
	session *session // from the first conclusion on
}

// A Call is one request of the traffic, with its answer.
type Call struct {
	*har.Exchange
	Route fixtures.Route
	// Sent holds the segments of the path, and the values of the query and the body.
	Sent []Value
	// Answer is nil unless the call succeeded with JSON.
	Answer jsontext.Value

	sample    *sample
	contracts []*contracts.Contract // on whose very routes it is
}

// Passed reports whether the call reached the service, which took it.
func (c *Call) Passed() bool { return !c.Withheld && c.Status/100 == 2 }

// Fetches reports whether the method is one that only reads.
func (c *Call) Fetches() bool { return c.Method == http.MethodGet || c.Method == http.MethodHead }

// After reports whether the call started after another.
func (c *Call) After(other *Call) bool { return c.sample.order > other.sample.order }

// Sends returns the first place at which the request holds a value, or nil.
func (c *Call) Sends(text string) fixtures.Path {
	if i := slices.IndexFunc(c.Sent, func(v Value) bool { return v.Text == text && text != "" }); i >= 0 {
		return c.Sent[i].Place
	}
	return nil
}

// A Value is a string, a number, a boolean or null, at its place in a request or an answer.
type Value struct {
	Place fixtures.Path
	Text  string // "" for null
	Kind  jsontext.Kind
}

// maxDepth is how deep in an answer values are looked for.
const maxDepth = 12

// Values returns the values in a document that lie in no list.
func Values(doc jsontext.Value) []Value { return appendValues(nil, nil, doc) }

func appendValues(all []Value, at fixtures.Path, v jsontext.Value) []Value {
	switch kind := v.Kind(); {
	case v == nil, kind == '[', len(at) > maxDepth:
	case kind == '{':
		for name, member := range fixtures.Members(v) {
			all = appendValues(all, at.Field(name), member)
		}
	default:
		all = append(all, Value{Place: at, Text: fixtures.Text(v), Kind: kind})
	}
	return all
}

// Evidence returns what has been kept so far, read by the pack as it is given.
func (l *Learner) Evidence(p *pack.Pack) *Evidence {
	e := &Evidence{learner: l}
	var traced []fixtures.TracedCall
	for _, s := range l.traffic() {
		c := &Call{Exchange: s.Exchange, Route: p.RouteOf(s.Exchange), sample: s, contracts: p.ContractsOf(s.Exchange)}
		for _, leaf := range slices.Concat(pathLeaves(c.Route, []*sample{s}), fieldsOf(s)) {
			c.Sent = append(c.Sent, Value{Place: leaf.at, Text: fixtures.Text(leaf.value()), Kind: leaf.value().Kind()})
		}
		if c.Passed() && s.Response.Body.Kind == har.JSON {
			c.Answer = fixtures.Document(s.Response.Body)
		}
		e.Calls = append(e.Calls, c)
		traced = append(traced, fixtures.TracedCall{Route: c.Route, Exchange: s.Exchange})
	}
	e.trace = fixtures.NewTrace(traced)
	return e
}

// Of returns the calls of an operation: those on one of its routes, and those of no
// operation that differ from one only in the API version.
func (e *Evidence) Of(c *contracts.Contract) []*Call {
	return slices.DeleteFunc(slices.Clone(e.Calls), func(call *Call) bool {
		if len(call.contracts) > 0 {
			return !slices.ContainsFunc(call.contracts, func(own *contracts.Contract) bool { return own.Operation == c.Operation })
		}
		return !slices.ContainsFunc(c.Variants, func(v *contracts.Variant) bool { return call.isOn(v) })
	})
}

func (c *Call) isOn(v *contracts.Variant) bool {
	if !v.Known() || v.Route.Method != c.Route.Method || v.Route.Hostname() != c.Route.Hostname() || !v.Matches(c.Exchange) {
		return false
	}
	return slices.EqualFunc(plainWords(v.Route), plainWords(c.Route), func(want, got string) bool {
		// A short id may not have been taken for one.
		return want == got || want == "{}" && !plainWord.MatchString(got)
	})
}

// A Source is a place in an earlier answer.
type Source struct {
	Call  *Call
	Place fixtures.Path
}

// Sources returns the places in earlier answers that hold a value which a call sends, the newest first.
func (e *Evidence) Sources(c *Call, value string) []Source {
	var found []Source
	for _, o := range e.trace.Origins(c.sample.order, value) {
		if o.Place.Part() == fixtures.PartAnswer && e.Calls[o.Call].Answer != nil {
			found = append(found, Source{Call: e.Calls[o.Call], Place: o.Place[1:]})
		}
	}
	return found
}
