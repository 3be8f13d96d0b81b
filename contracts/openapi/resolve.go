package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/fixtures"
)

// How many fields may be combined and written out.
const (
	maxWork      = 20_000_000 // for a document; the operations that remain are skipped
	maxValueWork = 100_000    // for one answer or argument; the places that remain may be anything
)

var errTooMuch = errors.New("the file's schemas expand too far: cut it down to the paths that you use")

type combination int

const (
	allOf combination = iota
	anyOf
)

// A term is one schema, or a combination of terms. Each is worked out once,
// however many references lead to it. A nil term says nothing.
type term struct {
	id     int
	schema *schema
	how    combination
	parts  []*term

	outline *outline
	err     error
}

// A resolver works out the schemas of one document.
type resolver struct {
	doc      *source
	byRef    map[*source]*term
	combined map[string]*term
	terms    int
	work     int
	// unknownTypes holds the names that were given as a type, and are none.
	unknownTypes map[string]bool
}

func newResolver(doc *source) *resolver {
	return &resolver{doc: doc, byRef: map[*source]*term{}, combined: map[string]*term{}, unknownTypes: map[string]bool{}}
}

func (r *resolver) spend(work int) { r.work += work }

func (r *resolver) term(s *schema) *term {
	if s == nil {
		return nil
	}
	r.terms++
	return &term{id: r.terms, schema: s}
}

// combine gives the same term for the same parts, so that recursion through a
// combination is seen to be recursion.
func (r *resolver) combine(how combination, a, b *term) *term {
	switch {
	case a == b:
		return a
	case (a == nil || b == nil) && how == anyOf:
		return nil
	case a == nil || b == nil:
		return cmp.Or(a, b)
	}
	var parts []*term
	for _, t := range []*term{a, b} {
		if t.schema == nil && t.how == how {
			parts = append(parts, t.parts...)
		} else {
			parts = append(parts, t)
		}
	}
	r.spend(len(parts))
	slices.SortFunc(parts, func(a, b *term) int { return a.id - b.id })
	parts = slices.Compact(parts)
	key := fmt.Append(nil, how)
	for _, part := range parts {
		key = fmt.Append(key, " ", part.id)
	}
	if r.combined[string(key)] == nil {
		r.terms++
		r.combined[string(key)] = &term{id: r.terms, how: how, parts: parts}
	}
	return r.combined[string(key)]
}

func (r *resolver) outline(t *term) (*outline, error) { return r.resolve(t, 0) }

func (r *resolver) resolve(t *term, depth int) (*outline, error) {
	switch r.spend(1); {
	case r.work > maxWork:
		return nil, errTooMuch
	case t == nil:
		return &outline{}, nil
	case t.outline != nil || t.err != nil:
		return t.outline, t.err
	case depth > maxChain:
		return nil, fmt.Errorf("a schema leads through more than %d others before it says anything", maxChain)
	case t.schema == nil:
		t.outline = &outline{}
		t.outline, t.err = r.fold(t.how, t.parts, depth)
		return t.outline, t.err
	}
	// A schema that is part of itself, as a parent that lists its heirs is,
	// finds only its own keywords there.
	t.outline = r.own(t.schema)
	t.outline, t.err = r.withParts(t.outline, t.schema, depth)
	return t.outline, t.err
}

func (r *resolver) withParts(o *outline, s *schema, depth int) (*outline, error) {
	var groups [][]*term
	if s.Ref != "" {
		target, err := r.referred(s.Ref)
		if err != nil {
			return nil, err
		}
		groups = append(groups, []*term{target})
	}
	for _, part := range s.AllOf {
		groups = append(groups, []*term{r.term(part)})
	}
	for _, alternatives := range [][]*schema{s.AnyOf, s.OneOf} {
		var group []*term
		for _, part := range alternatives {
			group = append(group, r.term(part))
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	for _, group := range groups {
		part, err := r.fold(anyOf, group, depth)
		if err != nil {
			return nil, err
		}
		o = r.both(o, part)
		if len(group) > 1 {
			o.cases = r.casesOf(group, s.Discriminator, depth)
		}
	}
	return o, nil
}

func (r *resolver) fold(how combination, parts []*term, depth int) (*outline, error) {
	var all *outline
	for _, part := range parts {
		switch o, err := r.resolve(part, depth+1); {
		case err != nil:
			return nil, err
		case all == nil:
			all = o
		case how == allOf:
			all = r.both(all, o)
		default:
			all = r.either(all, o)
		}
	}
	return all, nil
}

func (r *resolver) referred(ref string) (*term, error) {
	found, err := r.doc.find(ref)
	if err != nil {
		return nil, err
	}
	if r.byRef[found] == nil {
		t := r.term(&schema{})
		if err := decode(found.text, t.schema); err != nil {
			t.err = fmt.Errorf("in %s, %w", shown(ref), err)
		}
		r.byRef[found] = t
	}
	return r.byRef[found], nil
}

// own returns what a schema says by its own keywords.
func (r *resolver) own(s *schema) *outline {
	o := &outline{
		nullable: bool(s.Nullable || s.VendorNullable), readOnly: bool(s.ReadOnly), writeOnly: bool(s.WriteOnly),
		seen: s.Seen, inner: r.term(s.ContentSchema),
	}
	if s.PrefixItems == nil { // a shape has one outline for all of a list's items
		o.items = r.term(s.Items)
	}
	extra := s.AdditionalProperties != nil && !s.AdditionalProperties.never
	if len(s.Properties)+len(s.Required)+len(s.PatternProperties) > 0 || extra {
		o.object = &record{fields: map[string]*term{}, required: map[string]bool{}}
		for _, name := range sortedKeys(s.Properties) {
			if field := cmp.Or(s.Properties[name], &schema{}); !field.never {
				o.object.fields[name] = r.term(field)
			}
		}
		for _, name := range s.Required {
			o.object.required[name] = true
		}
		entries := &schema{}
		for _, pattern := range sortedKeys(s.PatternProperties) {
			entries.AnyOf = append(entries.AnyOf, s.PatternProperties[pattern])
		}
		if extra && entries.AnyOf == nil {
			entries = s.AdditionalProperties
		} else if extra {
			entries.AnyOf = append(entries.AnyOf, s.AdditionalProperties)
		}
		if extra || entries.AnyOf != nil {
			o.object.entries = r.term(entries)
		}
	}
	listed := o.list(s)
	for _, name := range s.Type {
		k, known := kindOf(name, s)
		if !known {
			r.unknownTypes[name] = true
			o.kinds = nil
			return o
		}
		o.kinds = append(o.kinds, k)
	}
	switch {
	case o.kinds != nil:
		o.nullable = o.nullable || slices.Contains(listed, fixtures.Null)
	case listed != nil:
		o.kinds = listed
	case len(s.Properties) > 0: // writers leave out a type that seems plain to them
		o.kinds = []fixtures.Kind{fixtures.Object}
	case s.Items != nil:
		o.kinds = []fixtures.Kind{fixtures.Array}
	case s.ContentMediaType == mediaBytes:
		o.kinds = []fixtures.Kind{fixtures.File}
	}
	o.kinds = sortedKinds(o.kinds)
	return o
}

// list takes the strings of an enum or a const, and returns the kinds of all its values.
func (o *outline) list(s *schema) []fixtures.Kind {
	values := s.Enum
	if s.Const != nil {
		values = slices.Concat([]byte("["), s.Const, []byte("]"))
	}
	var kinds []fixtures.Kind
	for _, v := range fixtures.Members(values) {
		kinds = append(kinds, valueKinds[byte(v.Kind())])
		if v.Kind() == '"' {
			o.members = append(o.members, fixtures.Text(v))
		}
	}
	return kinds
}

var valueKinds = map[byte]fixtures.Kind{
	'{': fixtures.Object, '[': fixtures.Array, 't': fixtures.Boolean, 'f': fixtures.Boolean,
	'0': fixtures.Number, '"': fixtures.String, 'n': fixtures.Null,
}

func kindOf(name string, s *schema) (fixtures.Kind, bool) {
	if name == "string" {
		for k, format := range formatNames {
			if s.Format == format {
				return k, true
			}
		}
		if s.Format == "binary" || s.ContentMediaType == mediaBytes {
			return fixtures.File, true
		}
	}
	for _, k := range jsonKinds {
		if strings.EqualFold(name, k.String()) {
			return k, true
		}
	}
	return fixtures.Integer, strings.EqualFold(name, "integer")
}

// jsonKinds is all that a JSON value can be.
var jsonKinds = []fixtures.Kind{fixtures.Object, fixtures.Array, fixtures.Boolean, fixtures.Number, fixtures.String, fixtures.Null}
