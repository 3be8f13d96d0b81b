package openapi

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// responses describes success by the contract, and the other outcomes by the fixture.
func (x *exporter) responses(op *operation, c *contracts.Contract, v *contracts.Variant, f *fixtures.Fixture) {
	op.Responses = responses{}
	success, anyStatus := fixtures.OK, "2XX"
	if v.Returns == contracts.ReturnsRedirect {
		success, anyStatus = fixtures.Redirect, "3XX"
	}
	content := x.success(op, c, v, f.Outcomes[success])
	statuses := statusesOf(f.Outcomes[success])
	if !slices.ContainsFunc(statuses, func(status string) bool { return status != "304" }) {
		statuses = append(statuses, anyStatus)
	}
	for _, status := range statuses {
		op.Responses.add(status, success, content)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Outcomes)) {
		if o := f.Outcomes[name]; name != success && name != fixtures.Withheld {
			content := x.content(o.AnswerKinds.Most(), o.Answer, op.OperationID+"_"+name)
			for _, status := range statusesOf(o) {
				op.Responses.add(status, name, content)
			}
		}
	}
	for _, status := range statusesOf(&fixtures.Outcome{Statuses: setOf(v.Errors)}) {
		if op.Responses[status] == nil {
			op.Responses.add(status, fixtures.Error, nil)
		}
	}
}

func setOf(statuses []int) map[int]int {
	set := map[int]int{}
	for _, status := range statuses {
		set[status] = 1
	}
	return set
}

func statusesOf(o *fixtures.Outcome) []string {
	var statuses []string
	if o != nil {
		for _, status := range slices.Sorted(maps.Keys(o.Statuses)) {
			if status >= http.StatusContinue && status < 600 {
				statuses = append(statuses, strconv.Itoa(status))
			}
		}
	}
	return statuses
}

// add gives a status one more outcome, since an envelope can put several under one.
func (r responses) add(status, outcome string, content map[string]*media) {
	m := r[status]
	if m == nil {
		m = &message{Description: "Outcome: " + outcome, Content: map[string]*media{}}
		r[status] = m
	} else {
		m.Description += " or " + outcome
	}
	if status == "204" || status == "304" {
		return
	}
	for mediaType, body := range content {
		if known := m.Content[mediaType]; known != nil && known.Schema != nil && body.Schema != nil {
			body = &media{Schema: &schema{AnyOf: []*schema{known.Schema, body.Schema}}}
		}
		m.Content[mediaType] = body
	}
}

var mediaTypes = map[har.Kind]string{
	har.JSON: mediaJSON, har.NDJSON: "application/x-ndjson", har.Form: mediaForm, har.Multipart: mediaMultipart,
	har.HTML: "text/html", har.Text: "text/plain", har.Bytes: mediaBytes,
}

// content describes a body that traffic showed, or is nil if it showed none.
func (x *exporter) content(kind har.Kind, s *fixtures.Shape, name string) map[string]*media {
	switch mediaType := mediaTypes[kind]; {
	case mediaType == "":
		return nil
	case s == nil:
		return map[string]*media{mediaType: {}}
	default:
		return map[string]*media{mediaType: {Schema: x.component(name, x.shape(s, name, nil))}}
	}
}

func (x *exporter) success(op *operation, c *contracts.Contract, v *contracts.Variant, seen *fixtures.Outcome) map[string]*media {
	if seen == nil {
		seen = &fixtures.Outcome{}
	}
	name := op.OperationID + "_answer"
	var payload *schema
	switch root, _ := c.Uses(v); { // loading the pack has reported any fault
	case v.Returns == contracts.ReturnsBytes:
		return map[string]*media{"*/*": {}}
	case v.Returns == contracts.ReturnsEmpty, v.Returns == contracts.ReturnsRedirect:
		return nil
	case v.Answer != nil:
		payload = x.component(name, x.shape(v.Answer, name, nil))
		op.Contract.Answer = payload
		if v.Answer.HasCases() {
			op.Contract.Tagged = v.Answer
		}
	case root != nil:
		used := &schema{}
		describeUse(used, root, false)
		payload = x.component(name, used)
	case v.Returns == contracts.ReturnsJSON:
		return map[string]*media{mediaJSON: {}}
	default:
		return nil
	}
	mediaType := mediaJSON
	if seen.AnswerKinds.Most() == har.NDJSON {
		mediaType = mediaTypes[har.NDJSON]
	}
	return map[string]*media{mediaType: {Schema: x.wrap(payload, v.Envelope(), seen.Answer, op.OperationID+"_envelope")}}
}

// wrap puts a payload in the envelope that traffic showed or, without traffic,
// in any that the rules allow.
func (x *exporter) wrap(payload *schema, env *contracts.Envelope, seen *fixtures.Shape, name string) *schema {
	if env == nil || len(env.Payload) == 0 {
		return payload
	}
	if seen != nil {
		inside, _ := env.UnwrapShape(seen)
		return x.shape(seen, name, map[*fixtures.Shape]*schema{inside: payload})
	}
	forms := &schema{}
	for _, path := range env.Payload {
		outer := &schema{}
		*descend(outer, path, false) = *payload
		forms.AnyOf = append(forms.AnyOf, outer)
	}
	forms.AnyOf = append(forms.AnyOf, payload)
	return forms
}

// descend returns the schema at the end of a path, making those on the way. A
// path that is not optional makes each field on it required, and none of its holders null.
func descend(s *schema, path fixtures.Path, optional bool) *schema {
	for _, step := range path {
		next, holder := &s.Items, "array"
		switch step.Into {
		case fixtures.IntoField:
			if s.Properties == nil {
				s.Properties = map[string]*schema{}
			}
			if s.Properties[step.Name] == nil {
				s.Properties[step.Name] = &schema{}
			}
			if !optional && !slices.Contains(s.Required, step.Name) {
				s.Required = append(s.Required, step.Name)
			}
			next, holder = new(s.Properties[step.Name]), "object"
		case fixtures.IntoEntries:
			next, holder = &s.AdditionalProperties, "object"
		case fixtures.IntoJSON:
			next, holder, s.ContentMediaType = &s.ContentSchema, "string", mediaJSON
		}
		if s.Type == nil || !optional && step.Into == fixtures.IntoField && s.open {
			s.Type, s.open = typeList{holder}, optional
			if optional {
				s.Type = append(s.Type, "null")
			}
		}
		if *next == nil {
			*next = &schema{}
		}
		s = *next
	}
	return s
}

// readFrom holds the JSON types from which a result's scalars are read, where there are several.
var readFrom = map[contracts.TypeKind]typeList{
	contracts.TypeID: {"string", "integer"}, contracts.TypeInt: {"integer", "string"},
	contracts.TypeNumber: {"number", "string"}, contracts.TypeDecimal: {"number", "string"},
}

// describeUse adds a field of a declared result to the schema of its parent's source.
func describeUse(parent *schema, u *contracts.Use, optional bool) {
	if u.Unbound {
		return
	}
	optional = optional || u.Type.Optional
	s := descend(parent, u.Steps, optional)
	groups := len(u.Steps) == 0 && u.Type.Kind == contracts.TypeObject
	if !groups && s.Type == nil && u.Type.Kind != contracts.TypeRaw {
		own := typeSchema(&contracts.Type{Kind: u.Type.Kind, Members: u.Type.Members, Optional: optional})
		if types := readFrom[u.Type.Kind]; types != nil {
			own = orNull(typed(types...), optional)
		}
		s.Type, s.Format, s.Enum, s.Items = own.Type, own.Format, own.Enum, own.Items
	}
	for _, child := range u.Children {
		describeUse(s, child, groups && optional)
	}
}
