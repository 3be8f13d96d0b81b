package openapi

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// Limits on the cases of one schema. Beyond them, its alternatives are merged.
const (
	maxCases     = 32
	maxCaseLists = 4 // lists within lists, in one field of a case
)

// A discriminator names the property that tells a schema's alternatives apart.
type discriminator struct {
	PropertyName string            `json:"propertyName"`
	Mapping      map[string]string `json:"mapping,omitempty"` // from a value to a reference or a schema's name
}

// UnmarshalJSONFrom reads anything else, such as the bare name of Swagger 2.0, as no discriminator.
func (d *discriminator) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type plain discriminator
	v, err := dec.ReadValue()
	if err == nil && json.Unmarshal(v, (*plain)(d)) != nil {
		*d = discriminator{}
	}
	return err
}

// valuesFor returns the values that choose the schema at a reference.
func (d discriminator) valuesFor(ref string) []string {
	if ref == "" {
		return nil
	}
	var values []string
	for _, value := range sortedKeys(d.Mapping) {
		if to := d.Mapping[value]; to == ref || to == path.Base(ref) {
			values = append(values, value)
		}
	}
	if values == nil {
		return []string{path.Base(ref)}
	}
	return values
}

// An alternative is what a schema says of the objects that have one tag.
type alternative struct {
	tag    fixtures.Tag
	object *record
}

var tagValue = lazyregexp.New(`^[A-Za-z_][\w.#:-]{0,63}$`)

// casesOf returns a case for each of the alternatives that are objects, or nil
// unless one field, which traffic would take for a tag, tells them all apart.
func (r *resolver) casesOf(alternatives []*term, d discriminator, depth int) []alternative {
	var cases []alternative
	for _, t := range alternatives {
		o, err := r.resolve(t, depth+1)
		if err == nil && !o.allows(fixtures.Object) {
			continue
		}
		if err != nil || o.object == nil {
			return nil
		}
		tags := r.tagsOf(t, o.object, d, depth)
		if tags == nil {
			return nil
		}
		for _, tag := range tags {
			clashes := func(other alternative) bool { return other.tag == tag || other.tag.Field != tag.Field }
			if !tagValue.MatchString(tag.Value) || slices.ContainsFunc(cases, clashes) || len(cases) == maxCases {
				return nil
			}
			cases = append(cases, alternative{tag: tag, object: o.object})
		}
	}
	if len(cases) < 2 {
		return nil
	}
	return cases
}

// tagsOf returns the tags that choose one alternative: by its const or enum, or else by the discriminator.
func (r *resolver) tagsOf(t *term, object *record, d discriminator, depth int) []fixtures.Tag {
	field := d.PropertyName
	if field == "" {
		sure := slices.DeleteFunc(object.names(), func(name string) bool { return !fixtures.Tag{Field: name}.Sure() })
		if len(sure) != 1 {
			return nil
		}
		field = sure[0]
	}
	o, err := r.resolve(object.fields[field], depth+1)
	if err != nil || !(fixtures.Tag{Field: field}).Sure() {
		return nil
	}
	values := o.members
	if d.PropertyName != "" && len(values) != 1 {
		values = d.valuesFor(t.schema.Ref)
	}
	var tags []fixtures.Tag
	for _, value := range values {
		tags = append(tags, fixtures.Tag{Field: field, Value: value})
	}
	return tags
}

// caseLines adds the lines of each case of the object at a place. A case has its
// own required fields and their types. What lies inside those is the same for all.
func (r *resolver) caseLines(lines map[string]string, at fixtures.Path, o *outline, below []*shapeLine) error {
	if o.object == nil || !slices.ContainsFunc(below, (*shapeLine).isField) {
		return nil
	}
	for _, c := range o.cases {
		when := " if " + at.Field(c.tag.Field).String() + "=" + c.tag.Value
		lines[at.String()+when] = fmt.Sprint(fixtures.Object, " ", fixtures.Declared)
		object := r.joinRecords(allOf, o.object, c.object)
		maps.Copy(object.required, c.object.required)
		for _, member := range below {
			if !member.isField() {
				continue
			}
			name := member.path.Name()
			inner, t, optional := member.path, object.field(name), !object.required[name]
			for lists := 0; t != nil && lists <= maxCaseLists; lists++ {
				value, err := r.outline(t)
				if err != nil {
					return err
				}
				line, _ := lineOf(value, optional || value.writeOnly && lists == 0)
				if value.allows(fixtures.Object) {
					line += ", shared"
				}
				lines[inner.String()+when] = line
				inner, t, optional = inner.Then(fixtures.Step{Into: fixtures.IntoItems}), value.items, false
			}
		}
	}
	return nil
}
