package learn

import (
	"maps"
	"slices"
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
	order     int // of the exchange
}

func (o origin) String() string {
	if o.operation == "" {
		return "the setting " + o.field.Name()
	}
	return o.field.String() + " of " + o.operation
}

// origins holds where each value was seen.
type origins map[string][]origin

func (os origins) add(v jsontext.Value, o origin) {
	text := fixtures.Text(v)
	if kind := v.Kind(); text != "" && (kind == '"' || kind == '0') && !slices.ContainsFunc(os[text], func(had origin) bool {
		return had.operation == o.operation && slices.Equal(had.field, o.field)
	}) {
		os[text] = append(os[text], o)
	}
}

// findOrigins reads the traffic by the contracts as they now stand.
func (s *session) findOrigins() origins {
	found := origins{}
	for _, key := range slices.Sorted(maps.Keys(s.pack.Manifest.Settings)) {
		found.add(contracts.Quote(s.config.String(key)), origin{field: part(key), order: -1})
	}
	for _, f := range s.forms {
		for _, c := range f.contracts {
			v := c.VariantOn(f.route)
			if v == nil {
				continue
			}
			root, _ := c.Uses(v) // loading has checked it
			for _, e := range f.samples {
				found.addArguments(c, v, e)
				payload, _ := v.Envelope().Unwrap(fixtures.Document(e.Response.Body))
				for _, u := range root.All() {
					if !u.Unbound && u.Type.IsScalar() {
						for value := range u.Source.Select(payload) {
							found.add(value, origin{c.Operation, u.Field, e.order})
						}
					}
				}
			}
		}
	}
	return found
}

func (os origins) addArguments(c *contracts.Contract, v *contracts.Variant, e *sample) {
	if v.Evidence.Request == contracts.Assumed && c.Effect.Gated() {
		return
	}
	for _, leaf := range slices.Concat(pathLeaves(v.Route, []*sample{e}), fieldsOf(e)) {
		if name := argumentIn(templateAt(v, leaf.at)); name != "" {
			os.add(leaf.value(), origin{c.Operation, argumentPath(name), e.order})
		}
	}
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

// before returns the origins of a value that are no later than the request that holds it.
func (os origins) before(s sighting) []origin {
	return slices.DeleteFunc(slices.Clone(os[fixtures.Text(s.value)]), func(o origin) bool { return o.order >= s.in.order })
}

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
