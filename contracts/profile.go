package contracts

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A Profile is what many requests have in common, declared once.
type Profile struct {
	// Extends names a profile whose settings this one starts from. A null in
	// Query or Headers removes what that one has.
	Extends string `json:"extends,omitzero"`
	// Hosts makes this the profile of variants on these hosts that name none.
	Hosts []string `json:"hosts,omitempty"`
	// Envelope names the rules by which answers are read.
	Envelope string `json:"envelope,omitzero"`

	// Query and Headers are templates (see [Render]) of constants and vault entries.
	Query   jsontext.Value `json:"query,omitzero"`
	Headers jsontext.Value `json:"headers,omitzero"`
	// Cookies names the saved cookies that are sent; nil sends all that suit the URL.
	Cookies []string `json:"cookies,omitzero"`
	// Session names the query parameters and headers, as query.NAME and
	// header.NAME, that a saved session takes from traffic and sends again.
	// If it is nil, kalka picks those that look like credentials.
	Session []string `json:"session,omitzero"`

	// Rules is the envelope in force. Whoever loads the profile sets it.
	Rules *Envelope `json:"-"`
}

// Over returns p laid over the profile that it extends.
func (p *Profile) Over(base *Profile) *Profile {
	merged := *p
	merged.Query, merged.Headers = Overlay(base.Query, p.Query), Overlay(base.Headers, p.Headers)
	if p.Envelope == "" {
		merged.Envelope = base.Envelope
	}
	if p.Cookies == nil {
		merged.Cookies = base.Cookies
	}
	if p.Session == nil {
		merged.Session = base.Session
	}
	return &merged
}

// Validate reports a placeholder that a profile cannot fill in.
func (p *Profile) Validate() error {
	for _, template := range []jsontext.Value{p.Query, p.Headers} {
		if _, err := wireType(template, nil); err != nil {
			return err
		}
	}
	for _, text := range p.Session {
		if err := validatePart(text, fixtures.PartHeader, fixtures.PartQuery); err != nil {
			return err
		}
	}
	return nil
}

// Overlay returns the members of two JSON objects, either of which may be nil,
// in order. A member of top replaces one of base, and a null removes it.
func Overlay(base, top jsontext.Value) jsontext.Value {
	var names []string
	values := map[string]jsontext.Value{}
	for _, object := range []jsontext.Value{base, top} {
		for name, v := range fixtures.Members(object) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			values[name] = v
		}
	}
	out := NewComposite('{')
	for _, name := range names {
		if values[name].Kind() != 'n' {
			out.Add(name, values[name])
		}
	}
	return out.Value()
}

// Envelope returns the rules by which the variant's answers are read.
func (v *Variant) Envelope() *Envelope {
	if v.Resolved == nil {
		return nil
	}
	return v.Resolved.Rules
}
