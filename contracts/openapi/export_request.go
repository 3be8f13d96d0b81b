package openapi

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// request describes what a variant sends. spelled is its route as the path item writes it.
func (x *exporter) request(op *operation, c *contracts.Contract, v *contracts.Variant, spelled fixtures.Route, f *fixtures.Fixture) {
	for i, name := range v.Route.Params() {
		op.Parameters = append(op.Parameters, &parameter{
			Name: spelled.Params()[i], In: "path", Required: true, Spans: flag(v.Route.Spans(name)), Schema: typeSchema(c.Args.Field(name)),
		})
	}
	for _, part := range []struct {
		in          string
		own, shared jsontext.Value
	}{{fixtures.PartQuery, v.Query, v.Resolved.Query}, {fixtures.PartHeader, v.Headers, v.Resolved.Headers}} {
		fields, _ := templateSchema(part.own, c.Args, true)
		for _, name := range sortedKeys(fields.Properties) {
			p := &parameter{Name: name, In: part.in, Required: flag(slices.Contains(fields.Required, name)), Schema: fields.Properties[name]}
			if holdsJSON(p.Schema) {
				p.Content, p.Schema = map[string]*media{mediaJSON: {Schema: p.Schema}}, nil
			}
			op.addParameter(p)
		}
		// Only the names, since a person's settings can lay their own values over a profile's.
		for name := range fixtures.Members(part.shared) {
			x.supplied(op, part.in, name)
		}
	}
	for _, text := range slices.Concat(v.Session, v.Resolved.Session) {
		if p, err := fixtures.ParsePath(text); err == nil && len(p) == 2 && p[0].Name != fixtures.PartBody {
			x.supplied(op, p[0].Name, p[1].Name)
		}
	}
	for _, name := range v.Resolved.Cookies {
		x.credential(op, "cookie", name)
	}
	op.RequestBody = x.body(op, c, v, f.Requests())
	if v.Call != nil && len(v.Call.Selector) > 1 && v.Route.Tag != "" {
		op.requireSelector(v.Call.Selector, v.Route.Tag)
	}
}

// requireSelector describes the constant by which a request names its operation.
// kalka's caller may leave it out, and any other client must send it.
func (op *operation) requireSelector(at fixtures.Path, value string) {
	constant := schema{Type: typeList{"string"}, Const: contracts.Quote(value)}
	if at[0].Name == fixtures.PartQuery {
		op.Parameters = slices.DeleteFunc(op.Parameters, func(p *parameter) bool { return p.In == at[0].Name && p.Name == at[1].Name })
		op.addParameter(&parameter{Name: at[1].Name, In: at[0].Name, Required: true, Schema: &constant})
		return
	}
	if op.RequestBody == nil {
		return
	}
	op.RequestBody.Required = true
	for _, body := range op.RequestBody.Content {
		if body.Schema != nil && body.Schema.Ref == "" {
			*descend(body.Schema, at[1:], false) = constant
		}
	}
}

func (op *operation) addParameter(p *parameter) {
	same := func(other *parameter) bool {
		return other.In == p.In && (other.Name == p.Name || p.In == fixtures.PartHeader && strings.EqualFold(other.Name, p.Name))
	}
	if p.Name != "" && !slices.ContainsFunc(op.Parameters, same) && (p.In != fixtures.PartHeader || !fixtures.IsRoutineHeader(p.Name)) {
		op.Parameters = append(op.Parameters, p)
	}
}

// supplied describes a header or a query parameter that a profile or a session fills in.
func (x *exporter) supplied(op *operation, in, name string) {
	if redact.IsSecretName(name) {
		x.credential(op, in, name)
	} else {
		op.addParameter(&parameter{Name: name, In: in, Schema: typed("string")})
	}
}

func (x *exporter) credential(op *operation, in, name string) {
	if in == fixtures.PartHeader {
		name = strings.ToLower(name)
	}
	schemes, scheme := x.doc.Components.SecuritySchemes, securityScheme{Type: "apiKey", In: in, Name: name}
	key := unique(plainName(in+"_"+name), func(key string) bool { return schemes[key].Type != "" && schemes[key] != scheme })
	schemes[key] = scheme
	if op.Security == nil {
		op.Security = []map[string][]string{{}}
	}
	op.Security[0][key] = []string{}
}

func (x *exporter) body(op *operation, c *contracts.Contract, v *contracts.Variant, sent *fixtures.Outcome) *message {
	kind, template := v.Body()
	if template == nil {
		if sent == nil || mediaTypes[sent.BodyKinds.Most()] == "" {
			return nil
		}
		// One that kalka cannot make from arguments, such as an upload.
		return &message{Content: x.content(sent.BodyKinds.Most(), sent.Body, op.OperationID+"_body")}
	}
	s, optional := templateSchema(template, c.Args, kind != har.JSON)
	body := &media{Schema: s, Encoding: map[string]encoding{}}
	for name, field := range s.Properties {
		if kind != har.JSON && holdsJSON(field) {
			body.Encoding[name] = encoding{ContentType: mediaJSON}
		}
	}
	return &message{Required: flag(!optional), Content: map[string]*media{mediaTypes[kind]: body}}
}

// holdsJSON reports whether a field of a query or a form is sent as JSON text.
// A plain list is sent by repeating the field.
func holdsJSON(field *schema) bool {
	return slices.Contains(field.Type, "object") || field.Items != nil && slices.Contains(field.Items.Type, "object")
}

// templateSchema describes what a valid template sends, and says whether it may
// send nothing. flat is for a query or a form, whose fields are never null.
func templateSchema(template jsontext.Value, args *contracts.Type, flat bool) (s *schema, optional bool) {
	switch template.Kind() {
	case '{':
		s = &schema{Type: typeList{"object"}, Properties: map[string]*schema{}}
		for name, member := range fixtures.Members(template) {
			field, optional := templateSchema(member, args, false)
			vanishes := member.Kind() == '{' && len(field.Properties) > 0 && field.Required == nil
			if s.Properties[name] = field; !optional && !vanishes {
				s.Required = append(s.Required, name)
			}
		}
	case '[':
		s = &schema{Type: typeList{"array"}, Items: &schema{}}
		for _, member := range fixtures.Members(template) {
			item, _ := templateSchema(member, args, false)
			s.Items.AnyOf = append(s.Items.AnyOf, item)
		}
		if len(s.Items.AnyOf) == 1 {
			s.Items = s.Items.AnyOf[0]
		}
	case '"':
		s, optional = textSchema(fixtures.Text(template), args)
	case '0':
		s = &schema{Type: typeList{"number"}, Const: template}
	case 't', 'f':
		s = &schema{Type: typeList{"boolean"}, Const: template}
	default:
		s, optional = &schema{}, true
	}
	if flat {
		for _, field := range s.Properties {
			field.Type = slices.DeleteFunc(field.Type, func(t string) bool { return t == "null" })
		}
	}
	return s, optional
}

func textSchema(text string, args *contracts.Type) (s *schema, optional bool) {
	s = &schema{Type: typeList{"string"}, Const: contracts.Quote(strings.ReplaceAll(text, "{{", "{"))}
	for _, p := range contracts.Placeholders(text) {
		t := placeholderType(p.Name, args)
		optional, t.Optional, s.Const = optional || t.Optional, false, nil
		switch form, whole := p.Form, p.Text == text; {
		case whole && form == "":
			s = typeSchema(&t)
		case whole && form == "number":
			s = typed("number")
		case whole && form == "json":
			s.ContentMediaType, s.ContentSchema = mediaJSON, typeSchema(&t)
		}
	}
	return s, optional
}

func placeholderType(name string, args *contracts.Type) contracts.Type {
	switch {
	case name == contracts.FreshUUID:
		return contracts.Type{Kind: contracts.TypeUUID}
	case name == contracts.NowMillis:
		return contracts.Type{Kind: contracts.TypeInt}
	case strings.HasPrefix(name, contracts.VaultPrefix):
		return contracts.Type{Kind: contracts.TypeString, Optional: true}
	}
	t, optional := args, false
	for part := range strings.SplitSeq(name, ".") {
		t = t.Field(part) // loading the pack has checked that it is there
		optional = optional || t.Optional
	}
	found := *t
	found.Optional = optional
	return found
}

// typeSchema describes a type in the form in which it is sent.
func typeSchema(t *contracts.Type) *schema {
	s := typed("string")
	switch t.Kind {
	case contracts.TypeRaw:
		return &schema{}
	case contracts.TypeInt:
		s = typed("integer")
	case contracts.TypeNumber:
		s = typed("number")
	case contracts.TypeBool:
		s = typed("boolean")
	case contracts.TypeDecimal:
		s.Format, s.Pattern = "decimal", decimalPattern
	case contracts.TypeUUID, contracts.TypeDate, contracts.TypeDateTime:
		s.Format = string(t.Kind)
	case contracts.TypeURL:
		s.Format = "uri"
	case contracts.TypeEnum:
		members := contracts.NewComposite('[')
		for _, member := range t.Members {
			members.Add("", contracts.Quote(member))
		}
		if t.Optional {
			members.Add("", jsontext.Value("null"))
		}
		s.Enum = members.Value()
	case contracts.TypeList:
		s = &schema{Type: typeList{"array"}, Items: &schema{}}
		if t.Elem != nil {
			s.Items = typeSchema(t.Elem)
		}
	case contracts.TypeMap, contracts.TypeObject:
		s = &schema{Type: typeList{"object"}, Properties: map[string]*schema{}}
		if t.Elem != nil {
			s.AdditionalProperties = typeSchema(t.Elem)
		}
		for _, f := range t.Fields {
			if s.Properties[f.Name] = typeSchema(f.Type); !f.Type.Optional {
				s.Required = append(s.Required, f.Name)
			}
		}
	}
	return orNull(s, t.Optional)
}

func orNull(s *schema, nullable bool) *schema {
	if nullable {
		s.Type = append(slices.Clip(s.Type), "null")
	}
	return s
}
