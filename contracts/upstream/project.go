package upstream

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// project returns the declared result of an answer, under the result's own names,
// and the paths of the fields that nobody has taught. A value that a finding calls changed is
// left out, since it may no longer mean what it did.
func project(root *contracts.Use, lacks []string, payload jsontext.Value, findings contracts.Findings) (jsontext.Value, []string) {
	var p projector
	for _, f := range findings {
		if f.Rule == contracts.FieldTypeChanged || f.Rule == contracts.FieldFormatChanged || f.Rule == contracts.ValueUnknown {
			p.changed = append(p.changed, f.Field)
		}
	}
	var unbound []string
	for _, u := range root.All() {
		if u.Unbound && !slices.Contains(lacks, u.Field.String()) {
			unbound = append(unbound, u.Field.String())
		}
	}
	if payload == nil && root.Type.Kind == contracts.TypeObject {
		payload = jsontext.Value("{}")
	}
	return p.value(root, root.Steps.First(payload)), unbound
}

type projector struct{ changed []string }

// value takes what lies at u's source, and returns nil if u has no value.
func (p projector) value(u *contracts.Use, v jsontext.Value) jsontext.Value {
	switch {
	case len(v) == 0 || u.Unbound || len(p.changed) > 0 && slices.Contains(p.changed, u.Source.String()):
		return nil
	case u.Type.Kind == contracts.TypeRaw:
		return v
	case v.Kind() == 'n':
		return nil
	case u.Type.Kind == contracts.TypeObject:
		return p.object(u, v)
	case u.Type.IsScalar():
		return v
	}
	out := contracts.NewComposite(v.Kind())
	elem := u.Children[0]
	for name, member := range fixtures.Members(v) {
		item := p.value(elem, elem.Steps[1:].First(member))
		if item == nil {
			item = jsontext.Value("null")
		}
		out.Add(name, item)
	}
	return out.Value()
}

func (p projector) object(u *contracts.Use, v jsontext.Value) jsontext.Value {
	members := map[string]jsontext.Value{}
	if v.Kind() == '{' {
		members = maps.Collect(fixtures.Members(v))
	}
	out := contracts.NewComposite('{')
	for _, child := range u.Children {
		var source jsontext.Value
		if steps := child.Steps; len(steps) > 0 && steps[0].Into == fixtures.IntoField {
			source = steps[1:].First(members[steps[0].Name])
		} else {
			source = steps.First(v)
		}
		if field := p.value(child, source); len(field) > 0 {
			out.Add(child.Field.Name(), field)
		}
	}
	return out.Value()
}
