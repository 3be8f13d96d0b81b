package upstream

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/redact"
)

// A Code is the stable name of a kind of failure.
type Code string

// The codes.
const (
	ContractDrift      Code = "CONTRACT_DRIFT"      // the service has changed
	ContractUnverified Code = "CONTRACT_UNVERIFIED" // too little is known to send this
	OutcomeUnknown     Code = "OUTCOME_UNKNOWN"     // a write may or may not have happened
	InvalidArgument    Code = "INVALID_ARGUMENT"
	NotAllowed         Code = "NOT_ALLOWED" // by the allow-list, the scope or the settings
	Unreachable        Code = "UNREACHABLE" // no answer to a read, or no connection for a write
	ServiceError       Code = "SERVICE_ERROR"
	SessionExpired     Code = "SESSION_EXPIRED"
	BotCheck           Code = "BOT_CHECK"
	NamedOutcome       Code = "NAMED_OUTCOME" // one that the pack's envelope names, such as held
)

// A Fate says what became of a request that failed.
type Fate string

// The fates. Only after NotSent or Refused may a write be made again.
const (
	NotSent  Fate = "not_sent"
	Refused  Fate = "refused"  // the service said no, in a way that the pack declares
	Unknown  Fate = "unknown"  // it may have taken effect
	Answered Fate = "answered" // a read or a session call went wrong after it left
)

// An Error is how every call fails. It holds no secret, and no value of the request.
type Error struct {
	Code      Code   `json:"code"`
	Operation string `json:"operation"`
	Fate      Fate   `json:"fate"`
	Message   string `json:"message"`

	Findings contracts.Findings `json:"findings,omitempty"`
	// Next lists what a person can do, in order. Most are commands.
	Next []string `json:"next,omitempty"`

	// What the service answered, if it did. Its words are data: cleaned, masked and capped.
	Status         int    `json:"status,omitzero"`
	Outcome        string `json:"outcome,omitzero"`
	ServiceCode    string `json:"service_code,omitzero"`
	ServiceMessage string `json:"service_message,omitzero"`

	// Answer holds what is left intact of a drifted answer, or the whole of one
	// with a named outcome. It is not masked.
	Answer *Answer `json:"-"`

	cause error
}

func (e *Error) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s", e.Code, e.Message)
	if said := strings.TrimSpace(strings.Join(slices.Compact([]string{e.ServiceCode, e.ServiceMessage}), " ")); said != "" {
		fmt.Fprintf(&b, " The service said: %q", said)
	}
	for _, f := range e.Findings {
		b.WriteString("\n  " + f.String())
	}
	if len(e.Next) > 0 {
		b.WriteString("\nTo mend it, in a terminal:\n  " + strings.Join(e.Next, "\n  "))
	}
	return b.String()
}

func (e *Error) Unwrap() error { return e.cause }

func fail(code Code, operation string, fate Fate, format string, args ...any) *Error {
	return &Error{Code: code, Operation: operation, Fate: fate, Message: fmt.Sprintf(format, args...)}
}

// notSent words the failure of a request that never left.
func notSent(code Code, operation, format string, args ...any) *Error {
	return fail(code, operation, NotSent, "%s was not sent: %s.", operation, fmt.Sprintf(format, args...))
}

// maxServiceText caps the words of a service or a network error.
const maxServiceText = 300

// inert makes outside text safe to show.
func inert(text string) string {
	return redact.Clean(redact.Text(redact.Clean(text, 16*maxServiceText)), maxServiceText)
}

func (e *Error) because(cause error) *Error {
	e.cause = redact.Error(cause)
	return e
}

// with adds findings, and the steps that they advise.
func (e *Error) with(findings contracts.Findings) *Error {
	e.Findings = append(e.Findings, findings...)
	for _, f := range findings {
		_ = e.then(f.Next) // then changes e and returns it
	}
	return e
}

func (e *Error) then(step string) *Error {
	if step != "" && !slices.Contains(e.Next, step) {
		e.Next = append(e.Next, step)
	}
	return e
}
