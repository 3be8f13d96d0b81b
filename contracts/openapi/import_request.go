package openapi

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// A request makes the arguments and templates of one operation.
type request struct {
	*importer
	args    *contracts.Type
	variant *contracts.Variant
}

// add makes an argument, and returns the template that sends it.
func (rq *request) add(name string, t *contracts.Type) jsontext.Value {
	rq.args.Fields = append(rq.args.Fields, contracts.Field{Name: name, Type: t})
	return contracts.Quote("{" + name + "}")
}

func (rq *request) build(op *operation) error {
	for _, name := range rq.variant.Route.Params() {
		rq.add(name, &contracts.Type{Kind: contracts.TypeID})
	}
	if err := rq.security(op); err != nil {
		return err
	}
	params, err := rq.parameters(op)
	if err != nil {
		return err
	}
	query := &contracts.Type{Kind: contracts.TypeObject}
	for _, p := range params {
		switch {
		case p.In == fixtures.PartHeader:
			rq.header(p)
		case p.In == "querystring": // the whole query at once
			var whole *contracts.Type
			if form := findMedia(p.Content, mediaForm); form != nil {
				whole, err = rq.form(form)
			}
			if whole == nil || whole.Kind != contracts.TypeObject {
				return cmp.Or(err, errors.New("its query is no form with named fields"))
			}
			query.Fields = whole.Fields
		case p.In == fixtures.PartQuery && !slices.Contains(rq.variant.Session, partPath(p.In, p.Name)):
			from, how := p.Schema, p.encoding
			if _, body := jsonMedia(p.Content); body != nil {
				from, how.ContentType = body.Schema, mediaJSON
			}
			t, err := rq.argType(rq.term(from))
			if err != nil {
				return err
			}
			addField(query, p.Name, t, how, bool(p.Required))
		}
	}
	if len(query.Fields) > 0 {
		query.Optional = !slices.ContainsFunc(query.Fields, func(f contracts.Field) bool { return !f.Type.Optional })
		rq.variant.Query = rq.add(fixtures.PartQuery, query)
	}
	rq.variant.Session = slices.Compact(slices.Sorted(slices.Values(rq.variant.Session)))
	return rq.body(op)
}

func partPath(part, name string) string {
	if part == fixtures.PartHeader {
		name = strings.ToLower(name)
	}
	return fixtures.Path{{Name: part}, {Name: name}}.String()
}

// parameters follows references. Of two with one name, the later stands, which is the operation's own.
func (rq *request) parameters(op *operation) ([]*parameter, error) {
	byName := map[string]*parameter{}
	for _, p := range op.Parameters {
		p, err := follow(rq.doc, p)
		if err == nil {
			err = rq.followMedia(p.Content)
		}
		if err != nil {
			return nil, err
		}
		byName[partPath(p.In, p.Name)] = p
	}
	var params []*parameter
	for _, name := range sortedKeys(byName) {
		params = append(params, byName[name])
	}
	return params, nil
}

// security leaves to the session whatever any of the operation's schemes sends.
func (rq *request) security(op *operation) error {
	requirements := op.Security
	if requirements == nil {
		requirements = rq.defaultSecurity
	}
	for _, requirement := range requirements {
		for _, name := range sortedKeys(requirement) {
			scheme := &securityScheme{}
			err := decode(rq.doc.get("components").get("securitySchemes").get(name).text, scheme)
			if err == nil {
				scheme, err = follow(rq.doc, scheme)
			}
			switch {
			case err != nil:
				return err
			case scheme.Type == "apiKey" && (scheme.In == fixtures.PartHeader || scheme.In == fixtures.PartQuery):
				rq.variant.Session = append(rq.variant.Session, partPath(scheme.In, scheme.Name))
			case scheme.Type == "http", scheme.Type == "oauth2", scheme.Type == "openIdConnect":
				rq.variant.Session = append(rq.variant.Session, partPath(fixtures.PartHeader, "authorization"))
			}
		}
	}
	return nil
}

// header makes an argument of a required header, and leaves the others to the session.
func (rq *request) header(p *parameter) {
	v, at := rq.variant, partPath(p.In, p.Name)
	var value jsontext.Value
	switch {
	case fixtures.IsRoutineHeader(p.Name), !httpguts.ValidHeaderFieldName(p.Name), slices.Contains(v.Session, at):
		return
	case contracts.IsPerRequest(p.Name):
		value = contracts.Quote("{" + contracts.FreshUUID + "}")
	case !bool(p.Required), redact.IsSecretName(p.Name):
		v.Session = append(v.Session, at)
		return
	default:
		name := argName(strings.ToLower(p.Name), func(name string) bool { return rq.args.Field(name) != nil })
		value = rq.add(name, &contracts.Type{Kind: contracts.TypeString})
	}
	header := contracts.NewComposite('{')
	header.Add(p.Name, value)
	v.Headers = contracts.Overlay(v.Headers, header.Value())
}

// argName returns a name that a placeholder can have, and that no other argument has.
func argName(text string, taken func(string) bool) string {
	name := strings.Trim(plainName(text), "_")
	if name == "" || name[0] <= '9' {
		name = "id" + name
	}
	return unique(name, func(name string) bool { return name == fixtures.PartQuery || name == fixtures.PartBody || taken(name) })
}

// addField adds to a query or a form the fields in which a value of type t is sent.
func addField(to *contracts.Type, name string, t *contracts.Type, how encoding, required bool) {
	t.Optional = t.Optional || !required
	exploded := cmp.Or(how.Style, "form") == "form"
	if how.Explode != nil {
		exploded = *how.Explode
	}
	switch {
	case t.IsScalar(), t.Kind == contracts.TypeRaw, strings.Contains(how.ContentType, "json"):
	case t.Kind == contracts.TypeObject && (how.Style == "deepObject" || exploded):
		for _, f := range t.Fields {
			if how.Style == "deepObject" {
				f.Name = name + "[" + f.Name + "]"
			}
			addField(to, f.Name, f.Type, how, !t.Optional)
		}
		return
	case !exploded: // the caller writes the commas
		t = &contracts.Type{Kind: contracts.TypeString, Optional: t.Optional}
	}
	if !unnameable(name) && to.Field(name) == nil {
		to.Fields = append(to.Fields, contracts.Field{Name: name, Type: t})
	}
}

func (rq *request) body(op *operation) error {
	m, err := rq.message(op.RequestBody)
	if err != nil || len(m.Content) == 0 {
		return err
	}
	v := rq.variant
	slot := &v.JSON
	_, body := jsonMedia(m.Content)
	if body == nil {
		slot, body = &v.Form, findMedia(m.Content, mediaForm)
	}
	if body == nil {
		slot, body = &v.Multipart, findMedia(m.Content, mediaMultipart)
	}
	var t *contracts.Type
	if body != nil && slot == &v.JSON {
		t, err = rq.argType(rq.term(body.Schema))
	} else if body != nil {
		t, err = rq.form(body)
	}
	if t == nil {
		v.Evidence.Request = contracts.Assumed // it is checked, but never sent
		return err
	}
	t.Optional = !bool(m.Required)
	*slot = rq.add(fixtures.PartBody, t)
	return err
}

// form returns the type of a form, or nil if it uploads a file.
func (rq *request) form(body *media) (*contracts.Type, error) {
	o, err := rq.outline(rq.term(body.Schema))
	if err != nil {
		return nil, err
	}
	if o.object == nil || len(o.object.fields) == 0 {
		return &contracts.Type{Kind: contracts.TypeMap, Elem: &contracts.Type{Kind: contracts.TypeRaw}}, nil
	}
	form := &contracts.Type{Kind: contracts.TypeObject}
	for _, name := range o.object.names() {
		field, err := rq.outline(o.object.field(name))
		if err == nil && field.is(fixtures.Array) {
			field, err = rq.outline(field.items)
		}
		if err != nil || field.is(fixtures.File) {
			return nil, err
		}
		t, err := rq.argType(o.object.field(name))
		if err != nil {
			return nil, err
		}
		how := body.Encoding[name]
		if how == (encoding{}) {
			how.ContentType = mediaJSON // the default for an object
		}
		addField(form, name, t, how, o.object.required[name])
	}
	return form, nil
}
