package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// A checker checks a request against a variant's templates. Its errors name
// places, types and the contract's constants, and never a value of the request.
// What a profile or a session adds, credentials above all, is not asked for.
type checker struct{ *endpoint }

// A spot is a place in a request, with what lies there.
type spot struct {
	at    fixtures.Path  // starts with a part of the request
	got   jsontext.Value // nil if it is absent
	level level
}

// A level says how the values at a spot are written.
type level int

const (
	inJSON   level = iota
	inFields       // the spot is a whole query or form
	inText         // it is one of their values, and so text whatever its type
)

func (s spot) fault(format string, args ...any) error {
	return errors.New(s.at.String() + " " + fmt.Sprintf(format, args...))
}

func (s spot) below(step fixtures.Step, got jsontext.Value) spot {
	if s.level == inFields {
		s.level = inText
	}
	return spot{s.at.Then(step), got, s.level}
}

// opened returns the JSON that the text at s holds.
func (s spot) opened() (spot, error) {
	inner := jsontext.Value(fixtures.Text(s.got))
	if s.got.Kind() != '"' || !inner.IsValid(jsontext.AllowDuplicateNames(true)) {
		return s, s.fault("must be JSON inside a string")
	}
	return spot{s.at.Then(fixtures.Step{Into: fixtures.IntoJSON}), fixtures.Path{}.First(inner), inJSON}, nil
}

func partOf(e *har.Exchange, part string, l level) spot {
	s := spot{at: fixtures.Path{{Name: part}}, level: l}
	for v := range s.at.SelectIn(e) {
		s.got = v
	}
	return s
}

// check reports the first way in which a request breaks the endpoint's contract.
func (ep *endpoint) check(e *har.Exchange, params []param) error {
	c, v := checker{ep}, ep.variant
	for _, p := range params {
		s := spot{fixtures.Path{{Name: "path"}, {Name: p.name}}, contracts.Quote(p.value), inText}
		if err := c.typed(ep.contract.Args.Field(p.name), s); err != nil {
			return err
		}
	}
	query := v.Query
	if query == nil {
		query = jsontext.Value("{}")
	}
	if err := c.template(query, partOf(e, fixtures.PartQuery, inFields)); err != nil {
		return err
	}
	for name, template := range fixtures.Members(v.Headers) {
		s := spot{at: fixtures.Path{{Name: fixtures.PartHeader}, {Name: strings.ToLower(name)}}, level: inText}
		if value := e.Request.Header.Get(name); value != "" {
			s.got = contracts.Quote(value)
		}
		if slices.ContainsFunc(placeholders(template), isArgument) {
			if err := c.template(template, s); err != nil {
				return err
			}
		}
	}
	return c.body(e)
}

func (c checker) body(e *har.Exchange) error {
	want, template := c.variant.Body()
	s := partOf(e, fixtures.PartBody, inFields)
	if want == har.JSON {
		s.level = inJSON
	}
	switch got := e.Request.Body.Kind; {
	case template == nil && got != har.Empty && c.contract.Effect.Gated() && c.variant.Evidence.Request != contracts.Assumed && c.sent.BodyKinds[got] == 0:
		return s.fault("is not in the contract: send none")
	case template == nil:
		return nil
	case got == har.Empty && want == har.JSON && template.Kind() != '"':
		return s.fault("is missing: send JSON")
	case got == har.Empty && want != har.JSON && template.Kind() == '{':
		s.got = jsontext.Value("{}") // a form with no fields
	case got == har.Empty, got == want:
	case c.sent.BodyKinds[got] > 0:
		return nil // the official client sends this kind too, which no template describes
	case want == har.JSON:
		return s.fault("must be valid JSON")
	default:
		return s.fault("must be of the kind %s", want)
	}
	return c.template(template, s)
}

// template checks a spot against the template that should have filled it.
func (c checker) template(template jsontext.Value, s spot) error {
	names := placeholders(template)
	switch kind := template.Kind(); {
	case kind == '{':
		members := map[string]jsontext.Value{}
		var order []string
		for name, member := range fixtures.Members(template) {
			members[name], order = member, append(order, name)
		}
		return c.object(order, s, func(name string, s spot) error { return c.template(members[name], s) })
	case kind == '[':
		return c.list(template, s)
	case kind == 'n':
		return nil
	case len(names) == 0:
		want, _ := contracts.Render(template, nil) // it has nothing to fill in
		if !sameConstant(want, s) {
			return s.fault("must be %s", want)
		}
		return nil
	}
	t := c.typeOf(names[0])
	as := func(kind contracts.TypeKind) *contracts.Type {
		return &contracts.Type{Kind: kind, Optional: t.Optional}
	}
	switch strings.TrimPrefix(fixtures.Text(template), "{"+names[0]) {
	case "}":
		return c.typed(t, s)
	case ":number}":
		return cmp.Or(c.typed(as(contracts.TypeNumber), s), c.typed(t, spot{s.at, s.got, inText}))
	case ":string}":
		return cmp.Or(c.typed(as(contracts.TypeString), s), c.typed(t, spot{s.at, s.got, inText}))
	case ":json}":
		if s.got == nil || s.got.Kind() == 'n' {
			return c.typed(t, s)
		}
		inner, err := s.opened()
		return cmp.Or(err, c.typed(t, inner))
	}
	t.Optional = slices.ContainsFunc(names, func(name string) bool { return c.typeOf(name).Optional })
	return c.typed(as(contracts.TypeString), s)
}

func sameConstant(want jsontext.Value, s spot) bool {
	if s.got == nil || s.level == inJSON && s.got.Kind() != want.Kind() {
		return false
	}
	return fixtures.Text(s.got) == fixtures.Text(want)
}

// list checks items one by one where none can have been left out.
func (c checker) list(template jsontext.Value, s spot) error {
	want, got := itemsOf(spot{got: template}), itemsOf(s)
	switch {
	case s.level == inJSON && s.got.Kind() != '[':
		return s.fault("must be a list")
	case len(got) < len(want) && slices.ContainsFunc(placeholders(template), func(name string) bool { return c.typeOf(name).Optional }):
		return nil
	case len(got) != len(want):
		return s.fault("must be a list of %d", len(want))
	}
	for i := range want {
		if err := c.template(want[i].got, got[i]); err != nil {
			return err
		}
	}
	return nil
}

// itemsOf returns a list's items. In a query or a form, one value is a list of one.
func itemsOf(s spot) []spot {
	step := fixtures.Step{Into: fixtures.IntoItems}
	if s.level == inText && s.got.Kind() == '"' {
		return []spot{s.below(step, s.got)}
	}
	var items []spot
	for _, item := range fixtures.Members(s.got) {
		items = append(items, s.below(step, item))
	}
	return items
}

// placeholders returns the names that a template asks for.
func placeholders(template jsontext.Value) []string {
	var names []string
	_, _ = contracts.Render(template, func(name string) jsontext.Value { // with no values, nothing can fail
		names = append(names, name)
		return nil
	})
	return names
}

func isArgument(placeholder string) bool { return !strings.HasPrefix(placeholder, "$") }

// typeOf returns a copy of a placeholder's type.
func (c checker) typeOf(placeholder string) *contracts.Type {
	switch {
	case placeholder == contracts.FreshUUID:
		return &contracts.Type{Kind: contracts.TypeUUID}
	case placeholder == contracts.NowMillis:
		return &contracts.Type{Kind: contracts.TypeInt}
	case !isArgument(placeholder):
		return &contracts.Type{Kind: contracts.TypeRaw, Optional: true}
	}
	t, optional := c.contract.Args, false
	for name := range strings.SplitSeq(placeholder, ".") {
		t = t.Field(name)
		optional = optional || t.Optional
	}
	found := *t
	found.Optional = optional
	return &found
}

// object checks the named members. As in the drift rules, one more than those
// breaks only a write.
func (c checker) object(names []string, s spot, each func(name string, s spot) error) error {
	if s.got == nil {
		return s.fault("is missing")
	}
	if s.level == inText {
		var err error
		if s, err = s.opened(); err != nil {
			return err
		}
	}
	if s.got.Kind() != '{' {
		return s.fault("must be an object")
	}
	for _, name := range names {
		step := fixtures.Step{Name: name}
		if err := each(name, s.below(step, fixtures.Path{step}.First(s.got))); err != nil {
			return err
		}
	}
	for name := range fixtures.Members(s.got) {
		switch extra := s.below(fixtures.Step{Name: name}, nil); {
		case !c.contract.Effect.Gated() || slices.Contains(names, name) || c.excused(extra.at):
		case !redact.IsDataKey(name):
			return extra.fault("is not in the contract")
		case s.level != inFields: // there, a name that is data is never recorded
			return s.fault("has a field that is not in the contract")
		}
	}
	return nil
}

// excused reports whether a field that the template lacks is known from elsewhere.
func (c checker) excused(at fixtures.Path) bool {
	v, profile := c.variant, cmp.Or(c.variant.Resolved, &contracts.Profile{})
	part, rest := at[0].Name, at[1:]
	_, matched := v.Match[at.String()]
	switch {
	case matched, slices.Contains(slices.Concat(v.Session, v.Omit, profile.Session), at.String()):
		return true
	case len(rest) == 1 && v.IsGraphQL() && (rest[0].Name == "query" || rest[0].Name == "operationName"):
		return true
	case part == fixtures.PartQuery:
		return rest.First(profile.Query) != nil || c.sent.Query.At(rest) != nil
	}
	return c.sent.Body.At(rest) != nil
}
