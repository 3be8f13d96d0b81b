package replay

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// typed checks a spot against the type of the argument that should have filled it.
func (c checker) typed(t *contracts.Type, s spot) error {
	kind := s.got.Kind()
	switch {
	case t.Optional && (s.got == nil || kind == 'n' || s.level == inText && fixtures.Text(s.got) == ""):
		return nil
	case s.got == nil && s.level == inText && t.Kind == contracts.TypeList:
		return nil // an empty list leaves no trace in a query
	case s.got == nil:
		return s.fault("is missing")
	case t.Kind == contracts.TypeRaw:
		return nil
	case t.Kind == contracts.TypeObject:
		names := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			names[i] = f.Name
		}
		return c.object(names, s, func(name string, s spot) error { return c.typed(t.Field(name), s) })
	case t.Kind == contracts.TypeMap:
		return c.entries(t.Elem, s)
	case t.Kind != contracts.TypeList:
		return scalarFault(t, s)
	case s.level != inText && kind != '[':
		return s.fault("must be a list")
	}
	for _, item := range itemsOf(s) {
		if err := c.typed(t.Elem, item); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) entries(elem *contracts.Type, s spot) (err error) {
	if s.level == inText {
		if s, err = s.opened(); err != nil {
			return err
		}
	}
	if s.got.Kind() != '{' {
		return s.fault("must be an object")
	}
	for _, entry := range fixtures.Members(s.got) {
		if err := c.typed(elem, s.below(fixtures.Step{Into: fixtures.IntoEntries}, entry)); err != nil {
			return err
		}
	}
	return nil
}

// scalarFault checks a value against the rules for arguments and, in JSON, the form
// in which they are sent.
func scalarFault(t *contracts.Type, s spot) error {
	if text := fixtures.Text(s.got); s.level == inText && t.Kind == contracts.TypeBool && (text == "true" || text == "false") {
		return nil
	}
	sent, err := coerce(t, s.got)
	if problem, ok := errors.AsType[*contracts.ArgError](err); ok {
		return s.fault("%s", problem.Problem)
	}
	switch {
	case s.level != inJSON || sent.Kind() == s.got.Kind():
		return err
	case sent.Kind() == '"':
		return s.fault("must be a string, not a number")
	}
	return s.fault("must be a number, not a string")
}

// coerce returns a value in the form in which an argument of type t is sent.
func coerce(t *contracts.Type, v jsontext.Value) (jsontext.Value, error) {
	const name = "value"
	args := contracts.NewComposite('{')
	args.Add(name, v)
	c := contracts.Contract{Args: &contracts.Type{Kind: contracts.TypeObject, Fields: []contracts.Field{{Name: name, Type: t}}}}
	checked, err := c.CheckArgs(args.Value())
	return contracts.Argument(checked, name), err
}
