package openapi

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
)

// A schema holds the keywords that bear on a value's outline.
type schema struct {
	Ref     string         `json:"$ref,omitzero"`
	Type    typeList       `json:"type,omitempty"`
	Format  string         `json:"format,omitzero"`
	Pattern string         `json:"pattern,omitzero"`
	Const   jsontext.Value `json:"const,omitzero"`
	Enum    jsontext.Value `json:"enum,omitzero"`

	Nullable       flag `json:"nullable,omitzero"`
	VendorNullable flag `json:"x-nullable,omitzero"`
	ReadOnly       flag `json:"readOnly,omitzero"`
	WriteOnly      flag `json:"writeOnly,omitzero"`

	// Seen is the place's line in a shape: "string 300, null 3, absent 57".
	Seen string `json:"x-kalka-seen,omitzero"`

	Required             names              `json:"required,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	PatternProperties    map[string]*schema `json:"patternProperties,omitempty"`
	AdditionalProperties *schema            `json:"additionalProperties,omitzero"`
	Items                *schema            `json:"items,omitzero"`
	PrefixItems          []*schema          `json:"prefixItems,omitempty"`
	ContentMediaType     string             `json:"contentMediaType,omitzero"`
	ContentSchema        *schema            `json:"contentSchema,omitzero"`

	AllOf []*schema `json:"allOf,omitempty"`
	AnyOf []*schema `json:"anyOf,omitempty"`
	OneOf []*schema `json:"oneOf,omitempty"`

	Discriminator discriminator `json:"discriminator,omitzero"`

	never bool // it was written as false
	open  bool // it may be null only because all that is read through it is optional
}

// UnmarshalJSONFrom also takes true and false, and reads a list, which older
// drafts allow for items, as a schema that says nothing.
func (s *schema) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if kind := dec.PeekKind(); kind != '{' {
		s.never = kind == 'f'
		return dec.SkipValue()
	}
	type plain schema
	return json.UnmarshalDecode(dec, (*plain)(s))
}

func typed(types ...string) *schema { return &schema{Type: types} }

// names is a list of strings. Anything else, such as the "required": true of
// older drafts, is read as none.
type names []string

func (n *names) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	v, err := dec.ReadValue()
	if v.Kind() == '[' {
		for _, name := range fixtures.Members(v) {
			if name.Kind() == 'n' { // YAML's reading of an unquoted null
				name = jsontext.Value(`"null"`)
			}
			*n = append(*n, fixtures.Text(name))
		}
	}
	return err
}

// A typeList is one type, or a list of them.
type typeList []string

func (t typeList) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(t) == 1 {
		return enc.WriteToken(jsontext.String(t[0]))
	}
	return json.MarshalEncode(enc, []string(t))
}

func (t *typeList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return (*names)(t).UnmarshalJSONFrom(dec)
	}
	token, err := dec.ReadToken()
	if err == nil {
		*t = typeList{token.String()}
	}
	return err
}

// formatNames holds the formats that mean the same to OpenAPI and to a shape.
// A uri is not among them, since a shape's url is http or https alone.
var formatNames = map[fixtures.Kind]string{
	fixtures.UUID: "uuid", fixtures.Date: "date", fixtures.DateTime: "date-time", fixtures.Decimal: "decimal",
}
