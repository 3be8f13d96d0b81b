package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server/internal/page"
)

// A Question is a form that the client shows to the person, and not to the model.
// With no field that must be filled in, it gets a box to tick: some clients accept
// an empty form by themselves, with nobody there.
type Question struct {
	// Message keeps its line feeds. Put a service's words in it through
	// [redact.Clean], so that they cannot forge a line.
	Message string
	Fields  []Field
}

// A Field is one thing to fill in: a choice if it has Choices, a box that must be
// ticked if Confirm is set, and otherwise text.
type Field struct {
	Name, Title string
	Choices     []Choice
	Confirm     bool
	MaxLength   int  // of text, in characters; 200 if zero
	Optional    bool // a choice or text may be left empty
	// Description is shown with the field, on one line.
	Description string
}

// A Choice is one option of a [Field]. The person sees its title, or else its value.
type Choice struct{ Value, Title string }

// An Action is what the person did with a question.
type Action uint8

// The actions.
const (
	// Dismissed is no usable answer: the form was cancelled, the client failed, or
	// what came back does not fit the fields.
	Dismissed Action = iota
	Declined
	Accepted
)

// An Answer is the checked answer to one [Question].
type Answer struct {
	Action Action
	// Values holds each choice and text by its field's name, if Action is Accepted.
	Values map[string]string
}

// CanAsk reports whether the client of the running tool can show a [Question].
func CanAsk(ctx context.Context) bool {
	r := runOf(ctx)
	return r != nil && canAsk(r.request)
}

func canAsk(req *mcp.CallToolRequest) bool {
	c := req.ClientCapabilities()
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// Ask returns an error that, when the tool returns it, puts questions to the
// person. The tool then runs again from its start, in a new [upstream.Scope], and
// [Answered] gives it the value and the answers. That run may ask again, up to
// eight times in all. It may also never come, so hold no lock across it.
//
// The value never leaves the process. The client gets a random key to it, which
// works once, for ten minutes, for this tool and these exact arguments. With any
// other key the call fails as ANSWER_INVALID, and the tool does not run. If the
// client cannot show a question, the call fails as CANNOT_ASK: see [CanAsk].
func Ask(value any, first Question, more ...Question) error {
	a := &asking{value: value, questions: append([]Question{first}, more...)}
	for n, q := range a.questions {
		if !slices.ContainsFunc(q.Fields, Field.required) {
			q.Fields = append(slices.Clone(q.Fields), yesBox)
			a.questions[n] = q
		}
		for i, f := range q.Fields {
			if f.Name == "" || slices.ContainsFunc(q.Fields[:i], func(g Field) bool { return g.Name == f.Name }) {
				return errors.New("each field of a question needs a name of its own")
			}
		}
	}
	return a
}

// Answered returns the value that the tool's last run gave to [Ask], and an answer
// for each question, in order. ok is false on a first run, and if the value is
// not a T: a tool that asks at several steps gives each its own type.
func Answered[T any](ctx context.Context) (value T, answers []Answer, ok bool) {
	asked, answers := replyOf(ctx)
	value, ok = asked.(T)
	if !ok {
		return value, nil, false
	}
	return value, answers, true
}

// replyOf is not inlined, since a caller that saw a run would compile the SDK's generic types again.
//
//go:noinline
func replyOf(ctx context.Context) (asked any, answers []Answer) {
	r := runOf(ctx)
	if r == nil || r.reply == nil {
		return nil, nil
	}
	return r.reply.value, r.reply.answers
}

type asking struct {
	value     any
	questions []Question
	page      *page.Question // in place of the two above, for a question in the browser
	again     bool           // in place of any question: run again once a request waits
	earlier   int            // rounds before this one
}

func (*asking) Error() string { return "the person must be asked first" }

// yesBox is added to a question that could be accepted with nothing filled in.
var yesBox = Field{Name: "confirm", Title: "Да / Yes", Confirm: true}

func (f Field) required() bool { return f.Confirm || !f.Optional }

func (f Field) maxLength() int { return cmp.Or(f.MaxLength, 200) }

type formField struct {
	Type        string   `json:"type"`
	Title       string   `json:"title,omitzero"`
	Description string   `json:"description,omitzero"`
	Enum        []string `json:"enum,omitempty"`
	EnumNames   []string `json:"enumNames,omitempty"` // the spelling of titles that clients of every era know
	MaxLength   int      `json:"maxLength,omitzero"`
}

func formOf(q Question) *mcp.ElicitParams {
	properties := contracts.NewComposite('{') // in order, which a map would lose
	var required []string
	for _, f := range q.Fields {
		field := formField{Type: "string", Title: line(f.Title, maxText)}
		for _, c := range f.Choices {
			field.Enum, field.EnumNames = append(field.Enum, c.Value), append(field.EnumNames, line(cmp.Or(c.Title, c.Value), maxText))
		}
		if f.Confirm {
			field = formField{Type: "boolean", Title: field.Title}
		} else if len(f.Choices) == 0 {
			field.MaxLength = f.maxLength()
		}
		field.Description = line(f.Description, maxLongText)
		properties.Add(f.Name, plainJSON(field))
		if f.required() {
			required = append(required, f.Name)
		}
	}
	return &mcp.ElicitParams{Mode: "form", Message: lines(q.Message), RequestedSchema: plainJSON(struct {
		Type       string         `json:"type"`
		Properties jsontext.Value `json:"properties"`
		Required   []string       `json:"required,omitempty"`
	}{"object", properties.Value(), required})}
}

// judgeAnswer trusts nothing in a response: the SDK has not checked it.
func judgeAnswer(q Question, response mcp.InputResponse) Answer {
	result, _ := response.(*mcp.ElicitResult)
	switch {
	case result != nil && result.Action == "decline":
		return Answer{Action: Declined}
	case result == nil || result.Action != "accept":
		return Answer{}
	}
	for name := range result.Content {
		if !slices.ContainsFunc(q.Fields, func(f Field) bool { return f.Name == name }) {
			return Answer{}
		}
	}
	answer := Answer{Accepted, map[string]string{}}
	for _, f := range q.Fields {
		given := result.Content[f.Name]
		text, isText := given.(string)
		switch {
		case f.Confirm && given == false:
			return Answer{Action: Declined}
		case f.Confirm && given == true:
		case f.Confirm:
			return Answer{}
		case f.Optional && (given == nil || isText && text == ""):
		case isText && f.takes(text):
			answer.Values[f.Name] = text
		default:
			return Answer{}
		}
	}
	return answer
}

func (f Field) takes(text string) bool {
	if len(f.Choices) > 0 {
		return slices.ContainsFunc(f.Choices, func(c Choice) bool { return c.Value == text })
	}
	return text != "" && utf8.RuneCountInString(text) <= f.maxLength()
}
