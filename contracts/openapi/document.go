package openapi

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// The types here hold the parts of OpenAPI that kalka writes or reads. They are
// not kin-openapi's, which the tests use: linking it costs every start of the
// binary some milliseconds, and its loader refuses a whole file for one fault.

// methods lists those for which a path item has a key.
var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace"}

// newestFormat is the highest format of the x-kalka-* extensions that this kalka
// reads. A document has the highest of the pack files that it was made from.
const newestFormat = 2

// moreKey holds, in a path item, the operations whose method has no key or whose key is taken.
const moreKey = "x-kalka-operations"

const (
	mediaJSON      = "application/json"
	mediaForm      = "application/x-www-form-urlencoded"
	mediaMultipart = "multipart/form-data"
	mediaBytes     = "application/octet-stream"
)

// A document is what is exported.
type document struct {
	OpenAPI    string               `json:"openapi"`
	Info       info                 `json:"info"`
	Servers    []server             `json:"servers,omitempty"`
	Paths      map[string]*pathItem `json:"paths"`
	Components components           `json:"components,omitzero"`
	Pack       *pack.Manifest       `json:"x-kalka-pack"`
	LeftOut    []string             `json:"x-kalka-left-out,omitempty"`
}

type info struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

type components struct {
	Schemas         map[string]*schema        `json:"schemas,omitempty"`
	SecuritySchemes map[string]securityScheme `json:"securitySchemes,omitempty"`
}

type pathItem struct {
	ByMethod map[string]*operation `json:",embed"` //nolint:staticcheck // the linter does not know this option of the json package
	More     []*operation          `json:"x-kalka-operations,omitempty"`
}

type server struct {
	URL       string `json:"url"`
	Variables map[string]struct {
		Default jsontext.Value `json:"default"`
	} `json:"variables,omitempty"`
}

type securityScheme struct {
	reference
	Type string `json:"type"`
	In   string `json:"in,omitzero"`
	Name string `json:"name,omitzero"`
}

type operation struct {
	OperationID string                `json:"operationId,omitzero"`
	Summary     string                `json:"summary,omitzero"`
	Servers     []server              `json:"servers,omitempty"`
	Security    []map[string][]string `json:"security,omitzero"`
	Parameters  []*parameter          `json:"parameters,omitempty"`
	RequestBody *message              `json:"requestBody,omitzero"`
	Responses   responses             `json:"responses"`

	// Method is set on an operation under moreKey.
	Method string           `json:"x-kalka-method,omitzero"`
	Effect contracts.Effect `json:"x-kalka-effect,omitzero"`
	Needs  []string         `json:"x-kalka-needs,omitempty"`
	// Contract is set on what kalka exported, and then decides the request.
	Contract *written `json:"x-kalka-contract,omitzero"`
}

// written is what an operation's contract says beyond OpenAPI.
type written struct {
	Operation string          `json:"operation"`
	Args      *contracts.Type `json:"args,omitzero"`
	Result    *contracts.Type `json:"result,omitzero"`
	Sometimes []string        `json:"sometimes,omitempty"`
	Rows      []string        `json:"rows,omitempty"`
	Hidden    bool            `json:"hidden,omitzero"`
	// Rank is the variant's place among the contract's. The first is the one sent.
	Rank int `json:"rank,omitzero"`
	// Path is set if the path item calls its parameters otherwise.
	Path string `json:"path,omitzero"`
	Tag  string `json:"tag,omitzero"`
	// Variant has no route and no answer.
	Variant contracts.Variant `json:"variant"`
	// Answer refers to the schema of the accepted shape, inside its envelope.
	Answer *schema `json:"answer,omitzero"`
	// Tagged is the accepted shape, if it has cases. It stands while the schema says the same of each place.
	Tagged *fixtures.Shape `json:"tagged,omitzero"`
}

// A reference stands for an object that is written elsewhere.
type reference struct {
	Ref string `json:"$ref,omitzero"`
}

func (r reference) target() string { return r.Ref }

type parameter struct {
	reference
	Name     string `json:"name"`
	In       string `json:"in"`
	Required flag   `json:"required,omitzero"`
	// Spans says, in the extension that GitHub uses, that a path parameter takes several segments.
	Spans flag `json:"x-multi-segment,omitzero"`
	encoding
	Schema  *schema           `json:"schema,omitzero"`
	Content map[string]*media `json:"content,omitempty"`
}

// An encoding says how a value that is no scalar is written in a query or a form.
type encoding struct {
	ContentType string `json:"contentType,omitzero"`
	Style       string `json:"style,omitzero"`
	Explode     *bool  `json:"explode,omitzero"`
}

// A message is a request body or a response.
type message struct {
	reference
	Description string            `json:"description,omitzero"`
	Required    flag              `json:"required,omitzero"`
	Content     map[string]*media `json:"content,omitempty"`
}

type media struct {
	reference
	Schema   *schema             `json:"schema,omitzero"`
	Encoding map[string]encoding `json:"encoding,omitempty"`
}

// responses holds messages by status. It is read without its extensions.
type responses map[string]*message

func (r *responses) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var all map[string]jsontext.Value
	if err := json.UnmarshalDecode(dec, &all); err != nil {
		return err
	}
	*r = responses{}
	for status, text := range all {
		if len(status) == len("2XX") && status[0] != 'x' || status == "default" {
			m := &message{}
			if err := decode(text, m); err != nil {
				return err
			}
			(*r)[status] = m
		}
	}
	return nil
}

// A flag is a boolean, which is often written in quotes.
type flag bool

func (f *flag) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	v, err := dec.ReadValue()
	*f = fixtures.Text(v) == "true"
	return err
}
