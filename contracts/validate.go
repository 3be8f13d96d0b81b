package contracts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// namePattern suits a file name, an MCP tool name and a shell word alike.
var namePattern = lazyregexp.New(`^[a-z][a-z0-9_]{0,63}$`)

// Validate reports the first thing in the contract that cannot work.
func (c *Contract) Validate() error {
	switch {
	case !namePattern.MatchString(c.Operation):
		return fmt.Errorf("operation %q: use at most 64 lower-case letters, digits and underscores, starting with a letter", c.Operation)
	case !c.Effect.Valid():
		return fmt.Errorf("effect %q: use read, session, write or money", c.Effect)
	case c.Args != nil && c.Args.Kind != TypeObject:
		return errors.New(`args: write an object, such as {"order_id": "id"}`)
	case len(c.Variants) == 0 || slices.Contains(c.Variants, nil):
		return errors.New("variants: list at least one, each an object")
	}
	if err := c.validateMarks(); err != nil {
		return err
	}
	for i, v := range c.Variants {
		if slices.ContainsFunc(c.Variants[:i], func(other *Variant) bool { return other.Name == v.Name }) {
			return fmt.Errorf("two variants are called %q: rename one", v.Name)
		}
		if err := c.validateVariant(v); err != nil {
			return fmt.Errorf("variant %q: %w", v.Name, err)
		}
	}
	return nil
}

func (c *Contract) validateVariant(v *Variant) error {
	if !slices.Contains(grades, v.Evidence.Request) || !slices.Contains(grades, v.Evidence.Answer) {
		return errors.New(`evidence: give "request" and "answer", each observed, reported or assumed`)
	}
	for _, name := range v.Route.Params() {
		if t := c.Args.Field(name); t == nil || t.Optional && !v.fillsParam(name) || !t.IsScalar() {
			return fmt.Errorf(`the route has {%s}: add %q: "id" to args`, name, name)
		}
	}
	if len(slices.DeleteFunc([]jsontext.Value{v.JSON, v.Form, v.Multipart}, func(t jsontext.Value) bool { return t == nil })) > 1 {
		return errors.New("a request has one body: keep only one of json, form and multipart")
	}
	for _, part := range []struct {
		name     string
		template jsontext.Value
	}{{"query", v.Query}, {"headers", v.Headers}, {"json", v.JSON}, {"form", v.Form}, {"multipart", v.Multipart}} {
		t, err := wireType(part.template, c.Args)
		if err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		if t != nil && part.name != "json" && t.Kind != TypeObject && t.Kind != TypeMap {
			return fmt.Errorf("%s: write an object of names and values, or a placeholder for one", part.name)
		}
	}
	for _, l := range v.Links {
		if err := l.Validate(); err != nil {
			return fmt.Errorf("links: %w", err)
		}
	}
	for text := range v.Match {
		if err := validatePart(text, fixtures.PartQuery, fixtures.PartHeader, fixtures.PartBody); err != nil {
			return fmt.Errorf("match: %w", err)
		}
	}
	for _, text := range slices.Concat(v.Session, v.Omit) {
		if err := validatePart(text, fixtures.PartQuery, fixtures.PartHeader, fixtures.PartBody); err != nil {
			return fmt.Errorf("session or omit: %w", err)
		}
	}
	if c.Result != nil && v.Returns != ReturnsJSON && v.Returns != ReturnsAny && v.Returns != ReturnsEmpty {
		return fmt.Errorf("it returns %s, which has no fields: remove the result", v.Returns)
	}
	root, err := c.Uses(v)
	for _, field := range v.Lacks {
		if err == nil && !slices.ContainsFunc(root.All(), func(u *Use) bool { return u.Field.String() == field && u.Unbound && u.Type.Optional }) {
			err = fmt.Errorf("lacks: %q must be an optional field of the result that is bound to null", field)
		}
	}
	return err
}

func validatePart(text string, parts ...string) error {
	p, err := fixtures.ParsePath(text)
	if err == nil && (len(p) < 2 || !slices.Contains(parts, p[0].Name)) {
		err = fmt.Errorf("%q must name a field of one of %v, as in %s.mode", text, parts, parts[0])
	}
	return err
}

// validateMarks checks that sometimes and rows name fields that they can apply to.
func (c *Contract) validateMarks() error {
	if c.Sometimes == nil && c.Rows == nil {
		return nil
	}
	root, _ := c.Uses(&Variant{}) // only a binding can be at fault
	types := map[string]*Type{}
	for _, u := range root.All() {
		types[u.Field.String()] = u.Type
	}
	for _, field := range c.Sometimes {
		if t := types[field]; t == nil || !t.Optional && (field != wholeAnswer || t.Kind != TypeList) {
			return fmt.Errorf("sometimes: %q must be an optional field of the result", field)
		}
	}
	for _, field := range c.Rows {
		if t := types[field]; t == nil || t.Kind != TypeList {
			return fmt.Errorf("rows: %q must be a list of the result", field)
		}
	}
	return nil
}
