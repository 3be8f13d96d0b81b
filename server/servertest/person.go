package servertest

import (
	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/server"
)

// A Person answers the questions of a server.
type Person func(Form) Reply

// A Form is a question as the client got it.
type Form struct {
	Message string
	Fields  map[string]server.Field
}

// A Reply is an answer as the client sends it, sound or not.
type Reply struct {
	Action  string // accept, decline or cancel
	Content map[string]any
}

// Accept is a [Person] who agrees: they tick each box and take each first choice.
// They type nothing; see [Reply.With].
func Accept(f Form) Reply {
	reply := Reply{"accept", map[string]any{}}
	for name, field := range f.Fields {
		if field.Confirm {
			reply.Content[name] = true
		} else if len(field.Choices) > 0 {
			reply.Content[name] = field.Choices[0].Value
		}
	}
	return reply
}

// Decline is a [Person] who says no.
func Decline(Form) Reply { return Reply{Action: "decline"} }

// Cancel is a [Person] who closes the form.
func Cancel(Form) Reply { return Reply{Action: "cancel"} }

// With returns a copy of r with one field filled in.
func (r Reply) With(name string, value any) Reply {
	content := map[string]any{name: value}
	for other, v := range r.Content {
		if other != name {
			content[other] = v
		}
	}
	return Reply{r.Action, content}
}

func (r Reply) result() *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: r.Action, Content: r.Content}
}

func formOf(params *mcp.ElicitParams) Form {
	var schema struct {
		Properties map[string]struct {
			Type        string   `json:"type"`
			Title       string   `json:"title"`
			Description string   `json:"description"`
			Enum        []string `json:"enum"`
			EnumNames   []string `json:"enumNames"`
			MaxLength   int      `json:"maxLength"`
		} `json:"properties"`
		Required []string `json:"required"`
	}
	// A schema that cannot be read gives a form with no fields, which the server will not take for an answer.
	if text, err := json.Marshal(params.RequestedSchema); err == nil {
		_ = json.Unmarshal(text, &schema)
	}
	required := map[string]bool{}
	for _, name := range schema.Required {
		required[name] = true
	}
	form := Form{params.Message, map[string]server.Field{}}
	for name, p := range schema.Properties {
		field := server.Field{Name: name, Title: p.Title, Description: p.Description, Confirm: p.Type == "boolean", MaxLength: p.MaxLength, Optional: !required[name]}
		for i := range min(len(p.Enum), len(p.EnumNames)) {
			field.Choices = append(field.Choices, server.Choice{Value: p.Enum[i], Title: p.EnumNames[i]})
		}
		form.Fields[name] = field
	}
	return form
}
