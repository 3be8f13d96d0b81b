package generic

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/schema"
	"github.com/kalka-mcp/kalka/server/internal/writeback"
)

const (
	maxSchemaDepth = 8
	maxDefault     = 400 // characters of a default, or of the choices, in a description

	// Bounds for the model to keep to. The contract has the last word.
	maxString  = "65536"
	maxID      = "512"
	maxMembers = "1000"
	maxInt     = "9007199254740991"
)

// An argument is one place in a tool's arguments.
type argument struct {
	writeback.Form // Sent is its type
	at             fixtures.Path
	name           string // of the nearest field
	edited         bool   // it is in the object that the write edits
}

func (l listing) inputSchema() jsontext.Value {
	args := cmp.Or(l.contract.Args, &contracts.Type{Kind: contracts.TypeObject})
	s := l.schemaOf(argument{Form: writeback.Form{Sent: args}})
	if l.takesChanges() {
		changes := &schema.Schema{Kind: schema.Raw, Types: []string{"object"}, About: l.aboutChanges()}
		s.Fields = append(s.Fields, schema.Field{Name: writeback.Changes, Schema: changes})
	}
	return s.JSON()
}

func (l listing) aboutChanges() string {
	t := l.target
	object := "the result of " + t.Read
	if len(t.Answer) > 0 {
		object = t.Answer.String() + " in " + object
	}
	text := "In place of " + t.Body.String() + ": a JSON merge patch on " + object + ", which is read afresh. " +
		"Give only what is to change; any field of it will do, and null removes one. " +
		`A list is replaced whole, but {"LIST": {"ID": {...}}} changes just the item with that id.`
	if id := t.Sent.Field("id"); id != nil && !id.Optional && len(l.contract.Active().Route.Params()) == 0 {
		text += " Include id, to say which object it is."
	}
	return text
}

func (l listing) schemaOf(a argument) *schema.Schema {
	t := a.Sent
	if len(a.at) > maxSchemaDepth && !t.IsScalar() || t.Kind == contracts.TypeRaw {
		return l.rawSchema(a)
	}
	switch t.Kind {
	case contracts.TypeObject:
		return l.objectSchema(a)
	case contracts.TypeList:
		a.Form, a.at = a.Item(), a.at.Then(fixtures.Step{Into: fixtures.IntoItems})
		return &schema.Schema{Kind: schema.List, Max: maxMembers, Elem: l.explained(a)}
	case contracts.TypeMap:
		a.Form, a.at, a.name = a.Item(), a.at.Then(fixtures.Step{Into: fixtures.IntoEntries}), ""
		return &schema.Schema{Kind: schema.Map, Max: maxMembers, Elem: l.explained(a)}
	case contracts.TypeID:
		return &schema.Schema{Kind: schema.ID, Max: maxID}
	case contracts.TypeInt:
		if redact.IsIDName(a.name) { // as a number, a client might round it
			return &schema.Schema{Kind: schema.ID, Max: "20", Pattern: "^-?[0-9]+$"}
		}
		return &schema.Schema{Kind: schema.Integer, Min: "-" + maxInt, Max: maxInt}
	case contracts.TypeNumber, contracts.TypeDecimal:
		return &schema.Schema{Kind: schema.Decimal}
	case contracts.TypeBool:
		return &schema.Schema{Kind: schema.Bool}
	case contracts.TypeEnum:
		return &schema.Schema{Kind: schema.String, Enum: t.Members}
	case contracts.TypeUUID, contracts.TypeDate, contracts.TypeDateTime:
		return &schema.Schema{Kind: schema.String, Max: "40", Format: string(t.Kind)}
	case contracts.TypeURL:
		return &schema.Schema{Kind: schema.String, Max: maxString, Format: "uri"}
	default:
		return &schema.Schema{Kind: schema.String, Max: maxString}
	}
}

func (l listing) objectSchema(a argument) *schema.Schema {
	s := &schema.Schema{Kind: schema.Object, Open: a.edited}
	for _, f := range a.Sent.Fields {
		field := argument{Form: a.Field(f.Name), at: a.at.Field(f.Name), name: f.Name, edited: a.edited}
		isTarget := l.target != nil && slices.Equal(field.at, l.target.Body)
		if isTarget {
			field.Form, field.edited = l.target.Form, true
		}
		hint := l.hint(field.at)
		isCacheBuster := hint.Filled && f.Name == "_"
		if hint.Hidden || isCacheBuster || traced(l.contract) && l.contract.Active().Fills(field.at) {
			continue
		}
		shown := schema.Field{Name: f.Name, Schema: l.explained(field)}
		switch needsMember := slices.ContainsFunc(shown.Fields, func(f schema.Field) bool { return f.Required }); {
		case hint.Required || l.requiresWithin(field.at):
			shown.Required = true
		case isTarget:
			shown.Required = !f.Type.Optional && !l.takesChanges()
		case a.edited:
			inItem := slices.ContainsFunc(a.at, fixtures.Step.Repeats)
			shown.Required = field.Required() && (l.target.Extent != writeback.Given || inItem)
		case l.takesChanges() && isPrefix(field.at, l.target.Body):
			shown.Required = needsMember
		default:
			shown.Required = !f.Type.Optional
		}
		if isEmpty := len(f.Type.Fields) > 0 && shown.Kind == schema.Object && len(shown.Fields) == 0; !isEmpty || shown.Required {
			s.Fields = append(s.Fields, shown)
		}
	}
	return s
}

func isPrefix(prefix, p fixtures.Path) bool {
	_, ok := p.CutPrefix(prefix)
	return ok
}

func (l listing) hint(at fixtures.Path) upstream.Hint {
	for _, h := range l.hints {
		if slices.Equal(h.Arg, at) {
			return h
		}
	}
	return upstream.Hint{}
}

// requiresWithin reports whether an object holds an argument whose default is missing.
func (l listing) requiresWithin(at fixtures.Path) bool {
	return slices.ContainsFunc(l.hints, func(h upstream.Hint) bool {
		inEdit := l.takesChanges() && isPrefix(l.target.Body, h.Arg)
		return h.Required && !inEdit && isPrefix(at, h.Arg) && !slices.ContainsFunc(h.Arg, fixtures.Step.Repeats)
	})
}

// explained returns an argument's schema, with what its links say in words: some
// clients show a model no keyword but the type and the description.
func (l listing) explained(a argument) *schema.Schema {
	s, h := l.schemaOf(a), l.hint(a.at)
	var notes []string
	switch {
	case h.Filled && h.Default != nil:
		notes = append(notes, "Default: "+shownValue(a.name, h.Default)+".")
	case h.Filled:
		notes = append(notes, "Leave it out: it is filled in.")
	case h.Source != "" && !l.isEchoed(h):
		notes = append(notes, "Take "+source(h)+".")
	}
	if h.Positions != "" {
		notes = append(notes, "It goes by position, and was recorded as "+redact.Clean(h.Positions, maxDefault)+".")
	}
	if h.Leading {
		notes = append(notes, "Leave out the credential that comes first: it is filled in.")
	}
	if members := closedSet(h.Choices); members != nil && s.Kind == schema.String {
		s.Enum = members
	} else if len(h.Choices) > 0 {
		choices := contracts.NewComposite('[')
		for _, choice := range h.Choices {
			choices.Add("", contracts.Quote(choice))
		}
		notes = append(notes, "Known values: "+shownValue(a.name, choices.Value())+".")
	}
	if len(a.at) == 1 && l.contract.Active().Route.Spans(a.name) {
		notes = append(notes, "It may have several segments, as in a/b/c.")
	}
	s.About = strings.Join(append(notes, s.About), " ")
	s.About = strings.TrimSpace(s.About)
	return s
}

// closedSets are the sets that are whole by their nature. Of any other, traffic
// shows only some members, and an enum would forbid the rest.
var closedSets = [][]string{{"asc", "desc"}, {"ASC", "DESC"}, {"ascending", "descending"}, {"true", "false"}, {"AND", "OR"}}

// closedSet returns the closed set that holds all of choices, or nil.
func closedSet(choices []string) []string {
	for _, set := range closedSets {
		if len(choices) > 0 && !slices.ContainsFunc(choices, func(choice string) bool { return !slices.Contains(set, choice) }) {
			return set
		}
	}
	return nil
}

// shownValue masks and shortens a saved value as it would be in a result.
func shownValue(name string, v jsontext.Value) string {
	named := contracts.NewComposite('{')
	named.Add(name, v)
	masked := fixtures.Path{{Name: name}}.First(redact.JSON(named.Value()))
	return redact.Clean(string(masked), maxDefault)
}

var jsonTypes = map[fixtures.Kind]string{
	fixtures.Object: "object", fixtures.Array: "array", fixtures.String: "string", fixtures.Number: "number", fixtures.Boolean: "boolean",
}

// rawSchema gives the types with which a value was recorded, or else all of them:
// a client may drop an argument that has no type.
func (l listing) rawSchema(a argument) *schema.Schema {
	var s *schema.Schema
	switch a.Sent.Kind {
	case contracts.TypeList:
		s = recordedSchema(l.recorded(a.at), 0)
		s.Types = []string{"array"}
	case contracts.TypeObject, contracts.TypeMap:
		s = &schema.Schema{Kind: schema.Raw, Types: []string{"object"}}
	default:
		s = recordedSchema(l.recorded(a.at), 0)
	}
	switch {
	case s.Types == nil:
		s.About = "Any JSON"
	case slices.Contains(s.Types, "object"):
		s.About = "Its fields are not checked."
	}
	return s
}

// recordedSchema gives the types in a shape, which may be nil. Items are of any type,
// since nothing checks them, but lists may go as deep as they were seen to.
func recordedSchema(shape *fixtures.Shape, depth int) *schema.Schema {
	s := &schema.Schema{Kind: schema.Raw}
	for _, kind := range shape.Types() {
		if name := jsonTypes[kind]; name != "" {
			s.Types = append(s.Types, name)
		}
	}
	items := shape.Step(fixtures.Step{Into: fixtures.IntoItems})
	if items.CountType(fixtures.Array) > 0 && depth < maxSchemaDepth {
		s.Elem = recordedSchema(items, depth+1)
		s.Elem.Types = nil
	}
	return s
}

// recordedRequests returns the requests in a pack's fixtures, by route. Fixtures
// that cannot be read only leave some arguments with a wider type.
func recordedRequests(ctx context.Context, p *pack.Pack) map[string]*fixtures.Outcome {
	all, _ := p.Fixtures(ctx)
	requests := map[string]*fixtures.Outcome{}
	for _, f := range all {
		requests[f.Route.Key()] = f.Requests()
	}
	return requests
}

// shapeOfArg returns the shape of an argument in the body of the requests, or nil.
func shapeOfArg(requests *fixtures.Outcome, arg fixtures.Path) *fixtures.Shape {
	if requests == nil || len(arg) == 0 || arg[0].Name != fixtures.PartBody {
		return nil
	}
	return requests.Body.At(arg[1:])
}
