package contracts

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A Use is one field of a result, with the place in a variant's answer that it
// is read from.
type Use struct {
	Field  fixtures.Path // in the result
	Type   *Type
	Source fixtures.Path // in the answer
	// Steps leads from the parent's Source to this one. It is empty for an
	// object that only groups fields of its parent.
	Steps    fixtures.Path
	Unbound  bool   // the variant has no such field
	Children []*Use // an object's fields, or the one element of a list or a map
}

// parentSource returns the place that u's steps start from.
func (u *Use) parentSource() fixtures.Path { return u.Source[:len(u.Source)-len(u.Steps)] }

// Uses resolves the result against a variant's bindings. A field with no
// binding is read from the field of the same name in its parent's source. The
// result is nil for a contract that declares none.
func (c *Contract) Uses(v *Variant) (*Use, error) {
	left := maps.Clone(v.Bind)
	var root *Use
	if c.Result != nil {
		var err error
		if root, err = resolve(c.Result, fixtures.Path{}, fixtures.Path{}, nil, left); err != nil {
			return nil, err
		}
	}
	for _, field := range slices.Sorted(maps.Keys(left)) {
		return nil, fmt.Errorf("bind: %q is not a field of the result: add it there, or remove the binding", field)
	}
	return root, nil
}

// resolve takes each binding that it applies out of bind.
func resolve(t *Type, field, parent, steps fixtures.Path, bind map[string]*fixtures.Path) (*Use, error) {
	u := &Use{Field: field, Type: t, Source: parent.Then(steps...), Steps: steps}
	var name string
	if len(bind) > 0 {
		name = field.String()
	}
	if source, bound := bind[name]; bound {
		delete(bind, name)
		if source == nil {
			u.Unbound = true
		} else {
			base := parent
			if len(steps) > 0 && steps[0].Into != fixtures.IntoField {
				base = u.Source // an element is found below each item
			}
			rest, below := source.CutPrefix(base)
			if !below || slices.ContainsFunc(rest, fixtures.Step.Repeats) {
				return nil, fmt.Errorf("bind: %s cannot be read from %s: its path must lead on from %s, through no other list or map", field, source, base)
			}
			u.Source, u.Steps = *source, (*source)[len(parent):]
		}
	}
	children := childrenOf(t)
	u.Children = slices.Grow(u.Children, len(children))
	for _, child := range children {
		below := field.Then(child.step)
		use, err := resolve(child.t, below, u.Source, below[len(field):], bind)
		if err != nil {
			return nil, err
		}
		u.Children = append(u.Children, use)
	}
	return u, nil
}

type typeChild struct {
	step fixtures.Step
	t    *Type
}

func childrenOf(t *Type) []typeChild {
	switch t.Kind {
	case TypeList:
		return []typeChild{{fixtures.Step{Into: fixtures.IntoItems}, t.Elem}}
	case TypeMap:
		return []typeChild{{fixtures.Step{Into: fixtures.IntoEntries}, t.Elem}}
	}
	children := make([]typeChild, 0, len(t.Fields))
	for _, f := range t.Fields {
		children = append(children, typeChild{fixtures.Step{Name: f.Name}, f.Type})
	}
	return children
}

// All returns u and every use below it, parents first. It leaves out what lies
// below an unbound field.
func (u *Use) All() []*Use {
	if u == nil {
		return nil
	}
	return u.appendAll(nil)
}

func (u *Use) appendAll(all []*Use) []*Use {
	all = append(all, u)
	if !u.Unbound {
		for _, child := range u.Children {
			all = child.appendAll(all)
		}
	}
	return all
}

// Rebind returns a copy of v that reads a field of the result from another
// place in the answer. The field may also be named by the place it was read from.
// Bindings below it move along.
func (c *Contract) Rebind(v *Variant, field, source fixtures.Path) (*Variant, error) {
	root, err := c.Uses(v)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, fmt.Errorf("%s declares no result, so it has no field to bind", c.Operation)
	}
	uses := root.All()
	i := slices.IndexFunc(uses, func(u *Use) bool { return slices.Equal(u.Field, field) })
	if i < 0 {
		i = slices.IndexFunc(uses, func(u *Use) bool { return !u.Unbound && slices.Equal(u.Source, field) })
	}
	if i < 0 {
		var names []string
		for _, u := range uses[1:] {
			names = append(names, u.Field.String())
		}
		return nil, fmt.Errorf("%s is not a field of %s's result, which has %v", field, c.Operation, names)
	}
	moved := *v
	moved.Bind = map[string]*fixtures.Path{}
	maps.Copy(moved.Bind, v.Bind)
	moved.Lacks = slices.DeleteFunc(slices.Clone(v.Lacks), func(name string) bool { return name == uses[i].Field.String() })
	for _, u := range uses[i].All() {
		if rest, _ := u.Source.CutPrefix(uses[i].Source); u == uses[i] || v.Bind[u.Field.String()] != nil {
			moved.Bind[u.Field.String()] = new(source.Then(rest...))
		}
	}
	_, err = c.Uses(&moved)
	return &moved, err
}

// ClosedSets returns the paths in an exchange at which a variant expects only
// certain values.
func (c *Contract) ClosedSets(v *Variant, answer fixtures.Path) []fixtures.ClosedSet {
	if !hasEnum(c.Result) {
		return nil
	}
	root, _ := c.Uses(v) // Validate has reported any fault
	var sets []fixtures.ClosedSet
	for _, u := range root.All() {
		if u.Type.Kind == TypeEnum && !u.Unbound {
			sets = append(sets, fixtures.ClosedSet{Path: inAnswer(answer, u.Source), Members: u.Type.Members})
		}
	}
	return sets
}

func hasEnum(t *Type) bool {
	return t != nil && (t.Kind == TypeEnum || hasEnum(t.Elem) || slices.ContainsFunc(t.Fields, func(f Field) bool { return hasEnum(f.Type) }))
}

// Records adds to paths those of the objects in an answer whose fields a variant
// names, wherever its envelope may put them.
func (c *Contract) Records(v *Variant, paths map[string]bool) {
	roots := []fixtures.Path{nil}
	if env := v.Envelope(); env != nil {
		roots = append(roots, env.Payload...)
	}
	uses, _ := c.Uses(v) // Validate has reported any fault
	for _, root := range roots {
		for at, s := range v.Answer.All() {
			if len(s.Names()) > 0 {
				paths[root.Then(at...).String()] = true
			}
		}
		for _, u := range uses.All() {
			for i, step := range u.Source {
				if step.Into == fixtures.IntoField && !u.Unbound && !v.Answer.At(u.Source[:i]).IsMap() {
					paths[root.Then(u.Source[:i]...).String()] = true
				}
			}
		}
	}
}

// inAnswer returns the path in an exchange of a place in the payload.
func inAnswer(payload, source fixtures.Path) fixtures.Path {
	return fixtures.Path{{Name: fixtures.PartAnswer}}.Then(payload...).Then(source...)
}
