package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/report"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/cut"
)

// The server's own codes. Tools also use those of [upstream.Code], and their own.
const (
	ToolFailed    = "TOOL_FAILED"    // an error with no code, or a crash
	Cancelled     = "CANCELLED"      // by the client, or by the server's end
	CannotAsk     = "CANNOT_ASK"     // the client cannot show a question
	AnswerInvalid = "ANSWER_INVALID" // an answer fits no open question
	StillRunning  = "STILL_RUNNING"  // the call goes on, and the same call again waits for it
)

const (
	maxMessage = 4000
	maxPartial = cut.ClientLimit // bytes of an error's findings, with any drifted answer
	// fewFindings is how many findings are worded one by one, before the steps.
	fewFindings = 5
)

// An Error is a tool's failure, as the client gets it. Its strings are treated as
// those of a result: no pattern is applied, so they must hold nothing personal.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"` // shown on one line
	// Next lists what can be done, in order, each on a line of its own. A kalka
	// command comes through unchanged.
	Next []string `json:"next,omitempty"`
	// Findings are the drift behind the failure. The client gets as many as fit,
	// and the number of the rest in MoreFindings.
	Findings     contracts.Findings `json:"findings,omitempty"`
	MoreFindings int                `json:"more_findings,omitzero"`
	// Details is a struct of whatever else the caller needs, such as the choices.
	Details any `json:"details,omitzero"`

	// These are as in [upstream.Error].
	Operation      string        `json:"operation,omitzero"`
	Fate           upstream.Fate `json:"fate,omitzero"`
	Status         int           `json:"status,omitzero"`
	Outcome        string        `json:"outcome,omitzero"`
	ServiceCode    string        `json:"service_code,omitzero"`
	ServiceMessage string        `json:"service_message,omitzero"`
}

// Errorf returns an error with a code in capitals, such as CART_EMPTY. An argument
// that is an error goes through [redact.Error], and is not wrapped.
func Errorf[Code ~string](code Code, format string, args ...any) *Error {
	if false {
		_ = fmt.Errorf(format, args...) // so that go vet checks each call's format
	}
	return newError(string(code), format, args)
}

func newError(code, format string, args []any) *Error {
	filtered := slices.Clone(args)
	for i, arg := range args {
		if err, ok := arg.(error); ok {
			filtered[i] = redact.Error(err)
		}
	}
	return &Error{Code: code, Message: fmt.Errorf(format, filtered...).Error()}
}

// Then returns a copy of e with more steps in Next.
func (e *Error) Then(steps ...string) *Error {
	longer := *e
	longer.Next = slices.Concat(e.Next, steps)
	return &longer
}

// Error returns the text that the client gets, less the details.
func (e *Error) Error() string {
	var b strings.Builder
	b.WriteString(line(e.Code, maxText) + ": " + line(e.Message, maxMessage))
	if said := strings.TrimSpace(strings.Join(slices.Compact([]string{e.ServiceCode, e.ServiceMessage}), " ")); said != "" {
		fmt.Fprintf(&b, " The service said: %q", line(said, maxMessage))
	}
	if len(e.Findings)+e.MoreFindings <= fewFindings {
		for _, f := range e.Findings {
			b.WriteString("\n  " + line(f.String(), maxMessage))
		}
		return b.String() + e.steps()
	}
	b.WriteString(e.steps() + "\nFindings:")
	for _, text := range report.Lines(e.Findings) {
		b.WriteString("\n  " + line(text, maxMessage))
	}
	if e.MoreFindings > 0 {
		fmt.Fprintf(&b, "\n  and %d more", e.MoreFindings)
	}
	return b.String()
}

func (e *Error) steps() string {
	var text string
	if slices.ContainsFunc(e.Next, isCommand) {
		text = "\nNext, for the person, in a terminal:"
	} else if len(e.Next) > 0 {
		text = "\nNext:"
	}
	for _, next := range e.Next {
		text += "\n  " + step(next)
	}
	if others := report.Alternatives(e.Findings); len(others) > 0 && len(e.Next) > 0 {
		text += "\nOr in its place"
		if slices.ContainsFunc(slices.Concat(e.Next, others), func(s string) bool { return strings.Contains(s, " --also ") }) {
			text += " (with --also, the old shape stays accepted too)"
		}
		text += ":"
		for _, other := range others {
			text += "\n  " + step(other)
		}
	}
	return text
}

// within returns e with as many findings as fit in limit bytes, in text and in
// JSON. The first always stays.
func (e *Error) within(limit int) *Error {
	keeping := func(n int) *Error {
		short := *e
		short.Findings, short.MoreFindings = e.Findings[:n], e.MoreFindings+len(e.Findings)-n
		return &short
	}
	if len(e.Findings) <= 1 {
		return e
	}
	tooMany := sort.Search(len(e.Findings), func(i int) bool {
		short := keeping(i + 1)
		encoded, _ := encode(errorContent{Error: short}) // details that fail are left out
		return max(len(encoded), len(short.Error())) > limit
	})
	return keeping(max(1, tooMany))
}

// errorContent is the structured content of a failure.
type errorContent struct {
	Error *Error `json:"error"`
}

// AsError returns a new Error that says what the client would be told of err, or
// nil if err is nil. A tool can add to it, or put it in a result.
//
// The code and fields are those of the outermost [*Error] or [*upstream.Error] in
// err. Any other text goes through [redact.Text].
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	coded := outermost(err)
	var e Error
	switch c := coded.(type) { //nolint:errorlint // outermost has unwrapped it
	case *Error:
		e = *c
	case *upstream.Error:
		e = Error{
			Code: string(c.Code), Message: c.Message, Findings: c.Findings, Next: c.Next, Operation: c.Operation, Fate: c.Fate,
			Status: c.Status, Outcome: c.Outcome, ServiceCode: c.ServiceCode, ServiceMessage: c.ServiceMessage,
		}
	case *pack.Unverified:
		e = Error{Code: string(upstream.ContractUnverified), Message: c.Operation + " " + c.Reason + ".", Operation: c.Operation}
		if c.Next != "" {
			e.Next = []string{c.Next}
		}
	default:
		if errors.Is(err, context.Canceled) {
			return Errorf(Cancelled, "%v", err)
		}
		return Errorf(ToolFailed, "%v", err)
	}
	// What a tool says around an error, such as the steps already done, is kept.
	if before, after, found := strings.Cut(err.Error(), coded.Error()); found {
		e.Message = redact.Text(before) + e.Message + redact.Text(after)
	}
	e.Code, e.Next = cmp.Or(e.Code, ToolFailed), slices.Clone(e.Next)
	return &e
}

// outermost returns the first error in err's tree that has a code, or nil. Among
// joined errors an unknown outcome comes first, since it must not be retried.
func outermost(err error) error {
	switch e := err.(type) { //nolint:errorlint // this is the walk of the tree
	case *Error, *upstream.Error, *pack.Unverified:
		return err
	case interface{ Unwrap() error }:
		return outermost(e.Unwrap())
	case interface{ Unwrap() []error }:
		var first error
		for _, joined := range e.Unwrap() {
			if coded := outermost(joined); coded != nil && (first == nil || AsError(coded).Code == string(upstream.OutcomeUnknown)) {
				first = coded
			}
		}
		return first
	}
	return nil
}

func failure(e *Error) outcome {
	shown := *e
	shown.Message = line(e.Message, maxMessage)
	text := e.Error()
	if e.Details != nil { // some clients give the model the text alone
		if details, err := encode(e.Details); err == nil {
			text += "\nDetails: " + string(details)
		} else {
			shown.Details = nil
		}
	}
	content, _ := encode(errorContent{Error: &shown}) // only the details could have failed
	return outcome{
		result: &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}, StructuredContent: structured(content, e.Details)},
		code:   shown.Code,
		bytes:  len(text),
	}
}

// partial is the result of a read whose answer has drifted.
type partial struct {
	Finding *Error `json:"finding"`
	Excerpt

	quotes bool
}

// QuotesBigIntegers implements bigIntegerQuoter.
func (p partial) QuotesBigIntegers() bool { return p.quotes }

// A presenter is the error of a tool that has its own way to show an answer.
type presenter interface {
	error
	bigIntegerQuoter
	Filter() redact.JSONOptions
	Showed(answer jsontext.Value, as Excerpt)
}

// failed words the error that a tool returned.
func (r *run) failed(ctx context.Context, err error) outcome {
	e, t := AsError(err), r.tool
	limit := maxPartial
	if setting := r.server.service.MaxPartial; setting != nil {
		limit = setting(ctx)
	}
	drift, ok := outermost(err).(*upstream.Error) //nolint:errorlint // outermost has unwrapped it
	if !ok || drift.Code != upstream.ContractDrift || drift.Answer == nil || len(drift.Answer.Result) == 0 || !t.readOnly() || t.NoPartial {
		return failure(e.within(limit))
	}
	e.Message += " The result holds what is intact of that answer, and not what this tool usually returns."
	p := partial{Finding: e.within(limit / 2)}
	var filter redact.JSONOptions
	tool, presents := errors.AsType[presenter](err)
	if presents {
		filter, p.quotes = tool.Filter(), tool.QuotesBigIntegers()
	}
	p.fit(filter.Filter(drift.Answer.Result), limit)
	end, err := succeeded(p)
	if err != nil {
		return failure(AsError(drift).within(limit))
	}
	if presents {
		tool.Showed(drift.Answer.Result, p.Excerpt)
	}
	end.code = e.Code
	return end
}

// fit gives p as much of an answer as keeps it within limit. A limit too small for
// the finding applies to the answer alone.
func (p *partial) fit(answer jsontext.Value, limit int) {
	size := func() int {
		text, _ := encode(p) // the caller reports a failure
		return len(structured(text, *p))
	}
	room := limit - size()
	if room <= 0 {
		p.Excerpt = excerptOf(answer, limit)
		return
	}
	for ; room > 0; room = min(room, len(p.Result)) - (size() - limit) {
		p.Excerpt = excerptOf(answer, room)
		if size() <= limit {
			return
		}
	}
}

// bug words a fault in a tool's own code, which may have come after a write.
func (t Tool) bug(err error) *Error {
	if t.Effect == contracts.Read {
		return Errorf(ToolFailed, "%s failed through a bug in kalka: %v.", t.Name, err)
	}
	e := Errorf(upstream.OutcomeUnknown, "%s failed through a bug in kalka: %v. Whether it took effect is unknown. "+
		"Do not call it again: read the state back, and tell the user.", t.Name, err)
	e.Fate = upstream.Unknown
	return e
}
