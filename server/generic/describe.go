package generic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/schema"
)

const (
	maxSummary     = 300
	maxNamed       = 12 // fields of a result that a description names
	maxSchemaDepth = 8

	// Bounds for the model to keep to. The contract has the last word.
	maxString  = "65536"
	maxID      = "512"
	maxMembers = "1000"
	maxInt     = "9007199254740991"
)

// plumbing holds the path words that say nothing of what a route is about.
var plumbing = []string{"api", "apis", "rest", "public", "internal", "ajax", "json"}

// toolset returns the first meaningful word of a route's path.
func toolset(route fixtures.Route) string {
	for segment := range strings.SplitSeq(route.Path, "/") {
		if strings.Contains(segment, "{") || fixtures.IsVersion(segment) {
			continue
		}
		if word := strings.Join(redact.Words(strings.TrimSuffix(segment, ".json")), "_"); word != "" && !slices.Contains(plumbing, word) {
			return word
		}
	}
	return "root"
}

func describe(c *contracts.Contract) string {
	v := c.Active()
	text := fmt.Sprintf("%s %s on %s", v.Route.Method, v.Route.Path, v.Route.Host)
	if v.IsGraphQL() {
		text += ", GraphQL operation " + v.Route.Tag
	}
	text += "."
	if summary := redact.Clean(c.Summary, maxSummary); summary != "" {
		text += " " + strings.TrimSuffix(summary, ".") + "."
	}
	if len(c.Needs) > 0 {
		text += " Checks " + strings.Join(c.Needs, " and ") + " first."
	}
	if returns := returned(c); returns != "" {
		text += " Returns " + returns + "."
	}
	return redact.Clean(text, 4*maxSummary)
}

func returned(c *contracts.Contract) string {
	if t := c.ResultType(); t != nil {
		return outline(t)
	}
	switch c.Active().Returns {
	case contracts.ReturnsBytes:
		return "text or a file"
	case contracts.ReturnsEmpty:
		return "nothing"
	case contracts.ReturnsRedirect:
		return "a redirect, which is not followed"
	default:
		return ""
	}
}

// outline names the top of a type, such as "a list of {id, tags[]}".
func outline(t *contracts.Type) string {
	switch t.Kind {
	case contracts.TypeList, contracts.TypeMap:
		return fmt.Sprintf("a %s of %s", t.Kind, outline(t.Elem))
	case contracts.TypeRaw:
		return "JSON"
	case contracts.TypeObject:
		var names []string
		for _, f := range t.Fields[:min(len(t.Fields), maxNamed)] {
			if f.Type.Kind == contracts.TypeList {
				f.Name += "[]"
			}
			names = append(names, f.Name)
		}
		if len(t.Fields) > maxNamed {
			names = append(names, "…")
		}
		return "{" + strings.Join(names, ", ") + "}"
	default:
		return string(t.Kind)
	}
}

func inputSchema(c *contracts.Contract) jsontext.Value {
	return schemaOf(cmp.Or(c.Args, &contracts.Type{Kind: contracts.TypeObject}), "", 0).JSON()
}

func schemaOf(t *contracts.Type, name string, depth int) *schema.Schema {
	if depth > maxSchemaDepth && !t.IsScalar() {
		return &schema.Schema{Kind: schema.Raw, About: "A JSON " + string(t.Kind)}
	}
	switch t.Kind {
	case contracts.TypeObject:
		s := &schema.Schema{Kind: schema.Object}
		for _, f := range t.Fields {
			s.Fields = append(s.Fields, schema.Field{Name: f.Name, Required: !f.Type.Optional, Schema: schemaOf(f.Type, f.Name, depth+1)})
		}
		return s
	case contracts.TypeList:
		return &schema.Schema{Kind: schema.List, Max: maxMembers, Elem: schemaOf(t.Elem, name, depth+1)}
	case contracts.TypeMap:
		return &schema.Schema{Kind: schema.Map, Max: maxMembers, Elem: schemaOf(t.Elem, "", depth+1)}
	case contracts.TypeID:
		return &schema.Schema{Kind: schema.ID, Max: maxID}
	case contracts.TypeInt:
		if redact.IsIDName(name) { // as a number, a client might round it
			return &schema.Schema{Kind: schema.ID, Max: "20", Pattern: "^-?[0-9]+$"}
		}
		return &schema.Schema{Kind: schema.Integer, Min: "-" + maxInt, Max: maxInt}
	case contracts.TypeNumber, contracts.TypeDecimal:
		return &schema.Schema{Kind: schema.Decimal}
	case contracts.TypeBool:
		return &schema.Schema{Kind: schema.Bool}
	case contracts.TypeEnum:
		return &schema.Schema{Kind: schema.String, Enum: t.Members}
	case contracts.TypeUUID, contracts.TypeDate, contracts.TypeDateTime:
		return &schema.Schema{Kind: schema.String, Max: "40", Format: string(t.Kind)}
	case contracts.TypeURL:
		return &schema.Schema{Kind: schema.String, Max: maxString, Format: "uri"}
	case contracts.TypeString:
		return &schema.Schema{Kind: schema.String, Max: maxString}
	default:
		return &schema.Schema{Kind: schema.Raw, About: "Any JSON"}
	}
}
