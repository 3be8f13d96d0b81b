package upstream

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// withDialect adds to the query or the body what names the operation, where the
// caller gave none: a selector, the members of JSON-RPC, or a GraphQL document.
func (b builder) withDialect(part string, given jsontext.Value) jsontext.Value {
	if given != nil && given.Kind() != '{' {
		return given
	}
	v := b.variant
	base := contracts.NewComposite('{')
	kind, _ := v.Body()
	hasBody := kind != fixtures.NoBody
	switch {
	case v.IsGraphQL() && hasBody == (part == fixtures.PartBody):
		b.addGraphQL(base, given)
	case v.Call != nil && len(v.Call.Selector) > 1 && v.Call.Selector[0].Name == part:
		b.addJSONRPC(base, part)
		base.Add(v.Call.Selector[1].Name, nested(v.Call.Selector[2:], contracts.Quote(v.Route.Tag)))
	default:
		return given
	}
	return withDefaults(base.Value(), given)
}

// withDefaults returns given with the members of base that it lacks, at any
// depth. Unlike [contracts.Overlay] it keeps the nulls of given.
func withDefaults(base, given jsontext.Value) jsontext.Value {
	if given == nil || given.Kind() == 'n' {
		return base
	}
	if base.Kind() != '{' || given.Kind() != '{' {
		return given
	}
	out := contracts.NewComposite('{')
	for name, value := range fixtures.Members(base) {
		out.Add(name, withDefaults(value, fixtures.Path{{Name: name}}.First(given)))
	}
	for name, value := range fixtures.Members(given) {
		if (fixtures.Path{{Name: name}}).First(base) == nil {
			out.Add(name, value)
		}
	}
	return out.Value()
}

func (b builder) addGraphQL(base *contracts.Composite, given jsontext.Value) {
	v := b.variant
	// The tag of an operation with no name of its own is no name to send.
	document := cmp.Or(fixtures.Text(fixtures.Path{{Name: "query"}}.First(given)), v.GraphQL)
	if document == "" || regexp.MustCompile(`(query|mutation)\s+`+regexp.QuoteMeta(v.Route.Tag)+`\b`).MatchString(document) {
		base.Add("operationName", contracts.Quote(v.Route.Tag))
	}
	if v.GraphQL != "" {
		base.Add("query", contracts.Quote(v.GraphQL))
	}
}

// addJSONRPC gives a request an id unless it was recorded as a notification.
// The request goes alone, so any id will do that the answer can echo without drift.
func (b builder) addJSONRPC(base *contracts.Composite, part string) {
	style := b.variant.Call
	if !style.Is(fixtures.JSONRPC) || part != fixtures.PartBody {
		return
	}
	if style.Version != "" {
		base.Add("jsonrpc", contracts.Quote(style.Version))
	}
	switch id := b.contract.Args.Field(fixtures.PartBody).Field("id"); {
	case id == nil:
	case isDigitsID(b.variant.Answer.Field("id")):
		base.Add("id", contracts.Quote("1"))
	case id.Kind == contracts.TypeString, id.Kind == contracts.TypeUUID, id.Kind == contracts.TypeID:
		base.Add("id", contracts.Quote(b.uuid))
	default:
		base.Add("id", jsontext.Value("1"))
	}
}

// isDigitsID reports whether an id was always a number inside a string.
func isDigitsID(id *fixtures.Shape) bool {
	return id.Present() > 0 && id.Count(fixtures.Digits) == id.Present()
}

// nested returns a value inside an object for each field of a path.
func nested(at fixtures.Path, value jsontext.Value) jsontext.Value {
	for _, step := range slices.Backward(at) {
		object := contracts.NewComposite('{')
		object.Add(step.Name, value)
		value = object.Value()
	}
	return value
}

// admitCall refuses a request that is not one call of the variant's own
// operation. The caller may have supplied a selector or a document, and could
// name anything in it.
func (cl *call) admitCall(request *har.Exchange) *Error {
	v, name := cl.variant, cl.contract.Operation
	if v.Call.Is("") && !v.IsGraphQL() {
		return nil
	}
	calls := v.Calls(request)
	sent := calls[0]
	switch {
	case fixtures.IsBatch(request, calls):
		return notSent(InvalidArgument, name, "it is one call, and cannot send a batch")
	case !v.IsGraphQL() && (sent.Tag != v.Route.Tag || sent.Unclear):
		return notSent(InvalidArgument, name, "its selector must be %s: leave it out, and it is filled in", v.Route.Tag)
	case !v.IsGraphQL():
		return nil
	case sent.Tag != v.Route.Tag, cl.contract.Effect == contracts.Read && sent.Mutates:
		return notSent(InvalidArgument, name, "its GraphQL document must be the operation %s, of effect %s", v.Route.Tag, cl.contract.Effect)
	case !v.Call.Is("") && !isOwnDocument(v, sent):
		return notSent(InvalidArgument, name, "its GraphQL document must be the recorded one of %s", v.Route.Tag)
	}
	return nil
}

// isOwnDocument reports whether a call sends the variant's document. One that
// had values in it was not kept, and is known by the fields that it selects.
func isOwnDocument(v *contracts.Variant, sent fixtures.Call) bool {
	if v.GraphQL != "" {
		return slices.Equal(strings.Fields(sent.GraphQL.Document), strings.Fields(v.GraphQL))
	}
	if len(sent.Style.Selections) == 0 {
		return !sent.Mutates // a persisted query
	}
	return slices.Contains(v.Call.Selections, sent.Style.Selections[0])
}
