package learn

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// An origin is a named place that a value was seen in: an argument or a result
// of a known operation, or a setting.
type origin struct {
	operation string // "" for a setting
	field     fixtures.Path
}

func (o origin) String() string {
	if o.operation == "" {
		return "the setting " + o.field.Name()
	}
	return o.field.String() + " of " + o.operation
}

// origins names the places at which a trace finds a value, by the contracts as they now stand.
type origins struct {
	trace    *fixtures.Trace
	settings map[string][]origin // by value
	// named holds the arguments and the fields of results at the places of each call.
	named []map[string][]origin
}

func (s *session) findOrigins() origins {
	found := origins{settings: map[string][]origin{}, named: make([]map[string][]origin, len(s.traffic))}
	for _, key := range slices.Sorted(maps.Keys(s.pack.Manifest.Settings)) {
		if value := s.config.String(key); value != "" {
			found.settings[value] = append(found.settings[value], origin{field: part(key)})
		}
	}
	calls := make([]fixtures.TracedCall, len(s.traffic))
	for _, f := range s.forms {
		for _, e := range f.samples {
			calls[e.order] = fixtures.TracedCall{Route: f.route, Exchange: e.Exchange}
			found.named[e.order] = f.namedPlaces(e)
		}
	}
	found.trace = fixtures.NewTrace(calls)
	return found
}

// namedPlaces returns what the form's contracts call the places of one of its calls.
func (f *form) namedPlaces(e *sample) map[string][]origin {
	named := map[string][]origin{}
	for _, c := range f.contracts {
		v := c.VariantOn(f.route)
		if v == nil {
			continue
		}
		name := func(at, field fixtures.Path) {
			named[at.String()] = append(named[at.String()], origin{operation: c.Operation, field: field})
		}
		root, _ := c.Uses(v) // loading has checked it
		_, payload := v.Envelope().Unwrap(fixtures.Document(e.Response.Body))
		for _, u := range root.All() {
			if !u.Unbound && u.Type.IsScalar() {
				name(part(fixtures.PartAnswer).Then(payload...).Then(u.Source...), u.Field)
			}
		}
		if v.Evidence.Request == contracts.Assumed && c.Effect.Gated() {
			continue
		}
		for i, param := range v.Route.Params() {
			name(part(partPath).Field(strconv.Itoa(i+1)), argumentPath(param)) // a trace counts parameters, and not segments
		}
		for _, leaf := range fieldsOf(e) {
			if arg := argumentIn(templateAt(v, leaf.at)); arg != "" {
				name(leaf.at, argumentPath(arg))
			}
		}
	}
	return named
}

// of returns the named places at which a value that some request sends was seen
// before a call: the settings, and then the oldest first.
func (os origins) of(value string, call int) []origin {
	found := slices.Clone(os.settings[value])
	for _, o := range slices.Backward(os.trace.Origins(call, value)) {
		found = append(found, os.named[o.Call][o.Place.String()]...)
	}
	return found
}

// templateAt returns what a variant sends at a place in a request, or nil.
func templateAt(v *contracts.Variant, at fixtures.Path) jsontext.Value {
	_, template := v.Body()
	switch at[0].Name {
	case partPath:
		for _, leaf := range pathLeaves(v.Route, nil) {
			if slices.Equal(leaf.at, at) && leaf.isParam() {
				return contracts.Quote("{" + paramAt(v.Route, leaf) + "}")
			}
		}
		return nil
	case fixtures.PartQuery:
		template = v.Query
	case fixtures.PartHeader:
		for name, member := range fixtures.Members(v.Headers) {
			if strings.EqualFold(name, at.Name()) {
				return member
			}
		}
		return nil
	}
	return slices.DeleteFunc(slices.Clone(at[1:]), func(s fixtures.Step) bool { return s.Into == fixtures.IntoJSON }).First(template)
}

// paramAt returns the name of the parameter in one segment of a route.
func paramAt(route fixtures.Route, segment *node) string {
	params := slices.DeleteFunc(pathLeaves(route, nil), func(leaf *node) bool { return !leaf.isParam() })
	return route.Params()[slices.IndexFunc(params, func(leaf *node) bool { return slices.Equal(leaf.at, segment.at) })]
}

// placeholdersIn returns the names that a template's text fills in.
func placeholdersIn(text string) []string {
	var names []string
	for _, p := range contracts.Placeholders(text) {
		names = append(names, p.Name)
	}
	return names
}

// argumentIn returns the argument that a template wholly is, or "".
func argumentIn(template jsontext.Value) string {
	text := fixtures.Text(template)
	for _, p := range contracts.Placeholders(text) {
		if p.Text == text && !strings.HasPrefix(p.Name, "$") {
			return p.Name
		}
	}
	return ""
}

// fixedText returns a template's text without its placeholders.
func fixedText(text string) string {
	for _, p := range contracts.Placeholders(text) {
		text = strings.Replace(text, p.Text, "", 1)
	}
	return text
}

func argumentPath(name string) fixtures.Path {
	var p fixtures.Path
	for field := range strings.SplitSeq(name, ".") {
		p = p.Field(field)
	}
	return p
}

// isDistinctive reports whether a value is unlikely to turn up twice by chance.
func isDistinctive(text string) bool {
	return len(text) >= 6 || len(text) >= 4 && redact.IsDataSegment(text) && !isNumber(text)
}

func isNumber(text string) bool { return strings.Trim(text, "-.0123456789") == "" }

// link rates from 0 to 1 how well an origin's name says that its value is an argument.
func (o origin) link(arg argument) float64 {
	want, field := meaning(arg.name), pathMeaning(o.field)
	stem := want
	if len(want) > 1 && last(want) == "id" {
		stem = want[:len(want)-1]
	}
	whole := covered(want, field)
	if covered(field, want) == 1 { // the id of cart_get is a cart's, and its store_id is not
		whole = covered(want, append(meaning(o.operation), field...))
	}
	switch {
	case last(want) == last(field) && whole == 1, last(stem) == last(field) && covered(stem, field) == 1:
		return 1
	case last(want) == last(field) && whole > 0.5, len(stem) == len(want) && covered(want, field) == 1:
		return 0.7
	case last(want) == last(field), arg.Kind == contracts.TypeID && redact.IsIDName(o.field.Name()):
		return 0.4
	}
	return 0
}

// before returns the origins of a value that are earlier than the request that holds it.
func (os origins) before(s sighting) []origin { return os.of(fixtures.Text(s.value), s.in.order) }

// link returns the origin that best shows a leaf to be an argument, and how well.
func (os origins) link(leaf *node, arg argument) (best origin, score float64) {
	for _, s := range leaf.seen {
		for _, o := range os.before(s) {
			link := o.link(arg)
			if link < 0.5 && !isDistinctive(fixtures.Text(s.value)) {
				continue
			}
			if link > score {
				best, score = o, link
			}
		}
	}
	return best, score
}
