package openapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/fixtures"
)

// An outline is what a schema says of one value, once its references and
// combinations are worked out. What lies below the value is still a term.
type outline struct {
	kinds []fixtures.Kind // sorted; nil if the value may be anything
	// nullable is OpenAPI 3.0's word, which writers mean to outlast an allOf.
	nullable            bool
	readOnly, writeOnly bool
	members             []string // the strings that it may be, if they are listed
	seen                string

	object       *record // nil if nothing is said of an object's members
	items, inner *term
	cases        []alternative // of the object, if a tag tells them apart
}

// A record is what is said of an object's members. Where a schema contains
// itself, the same record turns up again.
type record struct {
	fields   map[string]*term
	required map[string]bool
	entries  *term
}

func (o *outline) is(t fixtures.Kind) bool {
	return slices.ContainsFunc(o.kinds, func(k fixtures.Kind) bool { return k.Type() == t })
}

func (o *outline) allows(t fixtures.Kind) bool { return o.kinds == nil || o.is(t) }

// only returns the one kind that the value has apart from null.
func (o *outline) only() (fixtures.Kind, bool) {
	kinds := slices.DeleteFunc(slices.Clone(o.kinds), func(k fixtures.Kind) bool { return k == fixtures.Null })
	if len(kinds) == 0 || slices.ContainsFunc(kinds, func(k fixtures.Kind) bool { return k.Type() != kinds[0].Type() }) {
		return 0, false
	}
	if len(kinds) > 1 {
		return kinds[0].Type(), true
	}
	return kinds[0], true
}

func sortedKinds(kinds []fixtures.Kind) []fixtures.Kind {
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}

// both returns the outline of a value that meets a and b.
func (r *resolver) both(a, b *outline) *outline {
	o := &outline{
		nullable: a.nullable || b.nullable, readOnly: a.readOnly || b.readOnly, writeOnly: a.writeOnly || b.writeOnly,
		members: a.members, cases: a.cases, seen: cmp.Or(a.seen, b.seen), object: cmp.Or(a.object, b.object),
		items: r.combine(allOf, a.items, b.items), inner: r.combine(allOf, a.inner, b.inner),
	}
	if o.cases == nil {
		o.cases = b.cases
	}
	if o.members == nil {
		o.members = b.members
	}
	for _, x := range a.kinds {
		for _, y := range b.kinds {
			if x == y || x.Type() == y {
				o.kinds = append(o.kinds, x)
			} else if y.Type() == x {
				o.kinds = append(o.kinds, y)
			}
		}
	}
	if a.kinds == nil || b.kinds == nil {
		o.kinds = slices.Concat(a.kinds, b.kinds)
	}
	o.kinds = sortedKinds(o.kinds) // schemas that contradict each other say nothing
	if a.object != nil && b.object != nil && a.object != b.object {
		o.object = r.joinRecords(allOf, a.object, b.object)
		maps.Copy(o.object.required, b.object.required)
	}
	return o
}

// either returns the outline of a value that meets a or b.
func (r *resolver) either(a, b *outline) *outline {
	o := &outline{nullable: a.nullable || b.nullable, readOnly: a.readOnly || b.readOnly, writeOnly: a.writeOnly || b.writeOnly}
	if a.kinds != nil && b.kinds != nil {
		o.kinds = sortedKinds(slices.Concat(a.kinds, b.kinds))
	}
	o.members = pick(a, b, fixtures.String, a.members, b.members, func() []string {
		if a.members == nil || b.members == nil {
			return nil
		}
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.members, b.members))))
	})
	o.items = pick(a, b, fixtures.Array, a.items, b.items, func() *term { return r.combine(anyOf, a.items, b.items) })
	o.inner = pick(a, b, fixtures.String, a.inner, b.inner, func() *term { return r.combine(anyOf, a.inner, b.inner) })
	o.cases = pick(a, b, fixtures.Object, a.cases, b.cases, func() []alternative { return nil })
	o.object = pick(a, b, fixtures.Object, a.object, b.object, func() *record {
		switch {
		case a.object == nil || b.object == nil:
			return nil
		case a.object == b.object:
			return a.object
		}
		joined := r.joinRecords(anyOf, a.object, b.object)
		maps.DeleteFunc(joined.required, func(name string, _ bool) bool { return !b.object.required[name] })
		return joined
	})
	return o
}

// pick returns what is said of type t by the one outline that allows it, or else by both together.
func pick[T any](a, b *outline, t fixtures.Kind, ofA, ofB T, together func() T) T {
	switch {
	case !b.allows(t):
		return ofA
	case !a.allows(t):
		return ofB
	}
	return together()
}

// joinRecords returns the members of both, required as a requires them.
func (r *resolver) joinRecords(how combination, a, b *record) *record {
	r.spend(len(a.fields) + len(b.fields) + len(a.required) + len(b.required))
	joined := &record{fields: map[string]*term{}, required: maps.Clone(a.required), entries: cmp.Or(a.entries, b.entries)}
	if a.entries != nil && b.entries != nil {
		joined.entries = r.combine(how, a.entries, b.entries)
	}
	for _, name := range slices.Concat(sortedKeys(a.fields), sortedKeys(b.fields)) {
		x, y := a.fields[name], b.fields[name]
		if how == anyOf { // in the alternative that does not name it, it is an entry if anything
			x, y = cmp.Or(x, a.entries), cmp.Or(y, b.entries)
		}
		if joined.fields[name] = cmp.Or(x, y); x != nil && y != nil {
			joined.fields[name] = r.combine(how, x, y)
		}
	}
	return joined
}
