package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/internal/schema"
)

// A Spec is what a tool declares about itself.
type Spec struct {
	Name string
	// Toolset is the group by which [Options.Toolsets] picks the tool. A tool
	// with none is served whichever are picked.
	Toolset string
	// AlsoIn names other toolsets that cannot do without the tool.
	AlsoIn      []string
	Description string
	// Effect, which is required, is the most that the tool may do upstream. It
	// opens the [upstream.Scope] of each run and gives the annotations: a read is
	// read-only, and money is destructive.
	Effect contracts.Effect
	// Destructive marks a tool that may remove or overwrite something, as money always
	// does. A client takes any other to only add, and may not ask before it.
	Destructive bool
	// Local says that the tool changes something on this machine, such as a
	// setting or a file. It is then not annotated as read-only, but is still
	// served under [Options.ReadOnly] if its effect is read.
	Local bool
	// NoPartial makes drift a plain error. Otherwise a read-only tool whose
	// answer has drifted returns the finding with the intact fields, which are
	// masked by their names and not by the tool's own code.
	NoPartial bool
	// Calls names the operations without which the tool cannot finish. A service
	// that lists them can say whether the tool is ready without running it.
	Calls []string
	// CallsIfPresent names operations that the tool does without on an account
	// that is known not to have them.
	CallsIfPresent []string
}

// Operations returns the operations that the tool calls on an account, given
// which ones that account is known not to have.
func (s Spec) Operations(absent func(operation string) bool) []string {
	return slices.Concat(s.Calls, slices.DeleteFunc(slices.Clone(s.CallsIfPresent), absent))
}

// Running returns the Spec of the tool that is running, or the zero Spec outside a tool.
func Running(ctx context.Context) Spec {
	if r := runOf(ctx); r != nil {
		return r.tool.Spec
	}
	return Spec{}
}

func (s Spec) readOnly() bool { return s.Effect == contracts.Read && !s.Local }

// A Tool is one row of a service's table.
type Tool struct {
	Spec

	schema   jsontext.Value
	input    *schema.Schema // nil if the tool checks its own arguments
	run      func(context.Context, jsontext.Value) (any, error)
	withheld *Error
	invalid  error
}

// NewTool makes a tool of a function. [New] reports any fault in it.
//
// In is a struct, or struct{} for no arguments, and its tags give the schema:
//
//	Query string `json:"query" about:"What to look for" min:"1" max:"200"`
//	Sort  string `json:"sort" enum:"price,name" default:"name"`
//	Code  string `json:"code,omitzero" pattern:"[0-9]{4}"`
//
// An argument is required unless it has omitzero or a default, or is a pointer
// or an [upstream.Optional]. Null counts as absent. A pattern must match the
// whole value. These are the types, what min and max bound, and the bounds
// where the tags give none:
//
//	string, time.Time, encoding.TextUnmarshaler   characters   0 to 1000
//	upstream.ID                                   characters   1 to 128
//	upstream.Decimal                              value        -1e12 to 1e12
//	int; int64                                    value        0 to 1e9; 0 to 2^53-1
//	slice, map                                    members      0 to 100
//	upstream.Raw                                  bytes        0 to 65536
//	bool, struct
//
// The tag choices is an enum that is shown and not checked, for a function that takes
// other spellings too. The tag shown names the JSON type of an upstream.Raw.
// On a slice or a map, itemmin, itemmax, pattern, enum, choices and shown apply to each member.
// The tag omitted names a word that a caller may give in place of leaving an argument out.
// An embedded struct adds its fields. An id or a number may come as a JSON
// string or number, and a slice, map or struct as JSON inside a string.
//
// Out is written as JSON; anything but an object is put under "result". Its
// strings lose remembered secrets, and invisible and control characters but for
// line feeds. No pattern is applied to them, so give personal values a type such
// as [Hidden], and a service's words the type [Text].
func NewTool[In, Out any](s Spec, run func(context.Context, In) (Out, error)) Tool {
	newIn := func() any { return new(In) }
	return newTool(s, newIn, func(ctx context.Context, in any) (any, error) { return run(ctx, *in.(*In)) })
}

// newTool is the part of NewTool that is compiled once, and not for each tool.
// run is given what newIn returned, with the arguments decoded into it.
func newTool(s Spec, newIn func() any, run func(ctx context.Context, in any) (any, error)) Tool {
	input, err := schema.Of(reflect.TypeOf(newIn()).Elem())
	if err != nil {
		return Tool{Spec: s, invalid: err}
	}
	return Tool{Spec: s, schema: input.JSON(), input: input, run: func(ctx context.Context, args jsontext.Value) (any, error) {
		args, err := input.Check(args)
		if err != nil {
			return nil, Errorf(upstream.InvalidArgument, "%s did not run: %s.", s.Name, err.Error())
		}
		if !s.readOnly() && bytes.Contains(args, []byte(hidden)) {
			return nil, Errorf(upstream.InvalidArgument, "%s did not run: an argument holds the mask %s. Ask the user for the real value.", s.Name, hidden)
		}
		in := newIn()
		if err := json.Unmarshal(args, in); err != nil {
			return nil, Errorf(upstream.InvalidArgument, "%s did not run: %s.", s.Name, undecodable(err))
		}
		return run(ctx, in)
	}}
}

// undecodable words a failure to decode without the library's text, which quotes the value.
func undecodable(err error) string {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		for name := range semantic.JSONPointer.Tokens() {
			return "the argument " + name + " is not in the form that its description gives"
		}
	}
	return "the arguments are not in the form that the schema gives"
}

// NewRawTool makes a tool whose arguments are known only at run time. Clients are
// shown the JSON Schema, but it is for run to check the arguments.
func NewRawTool[Out any](s Spec, inputSchema jsontext.Value, run func(context.Context, jsontext.Value) (Out, error)) Tool {
	t := Tool{Spec: s, schema: inputSchema, run: func(ctx context.Context, args jsontext.Value) (any, error) { return run(ctx, args) }}
	if !inputSchema.IsValid() || fixtures.Text(fixtures.Path{{Name: "type"}}.First(inputSchema)) != "object" {
		t.invalid = errors.New(`its schema must have the type "object"`)
	}
	return t
}

// Withheld returns t as a tool that is not listed, and that answers a call with why.
func (t Tool) Withheld(why *Error) Tool {
	t.withheld = why
	return t
}

// InputSchema returns the JSON Schema of the tool's arguments.
func (t Tool) InputSchema() jsontext.Value { return t.schema.Clone() }

func isToolName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

func (t Tool) validate() error {
	switch {
	case !isToolName(t.Name):
		return errors.New("its name must be 1 to 64 letters, digits, hyphens and underscores")
	case !t.Effect.Valid():
		return fmt.Errorf("it must declare an effect: %s, %s, %s or %s", contracts.Read, contracts.Session, contracts.Write, contracts.Money)
	case t.invalid == nil && t.run == nil:
		return errors.New("it must be made by NewTool")
	}
	return t.invalid
}

// listing returns the tool as clients see it. It has no output schema, which
// would cost the model context on every turn.
func listing(t Tool) *mcp.Tool {
	annotations := &mcp.ToolAnnotations{ReadOnlyHint: t.readOnly(), IdempotentHint: t.readOnly()}
	if !t.readOnly() {
		annotations.DestructiveHint = new(t.Effect == contracts.Money || t.Destructive)
	}
	return &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: t.schema, Annotations: annotations}
}
