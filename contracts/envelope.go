package contracts

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// An Envelope says how a service wraps its answers, and so how an error that
// comes under HTTP 200 is told from a success. A nil Envelope goes by the status,
// and by what errors usually look like: success: false, or an error member.
type Envelope struct {
	// Rules are tried in order, before the status. The first that matches decides.
	Rules []EnvelopeRule `json:"rules,omitempty"`
	// Each of these lists places to look. The first that is there counts.
	Payload []fixtures.Path `json:"payload,omitempty"` // what a success wraps; otherwise the whole answer
	Code    []fixtures.Path `json:"code,omitempty"`
	Message []fixtures.Path `json:"message,omitempty"`
}

// An EnvelopeRule gives an outcome to the answers that meet all its conditions.
// Values are compared as text, without case. With a Field and no list, it
// matches if the field holds anything but null, false, 0 or something empty.
type EnvelopeRule struct {
	Status   []int         `json:"status,omitempty"`
	Field    fixtures.Path `json:"field,omitzero"`
	Is       []string      `json:"is,omitempty"`
	Not      []string      `json:"not,omitempty"` // the field has a value, and none of these
	Contains []string      `json:"contains,omitempty"`
	Outcome  string        `json:"outcome"`
}

// Validate reports a rule that could never work.
func (env *Envelope) Validate() error {
	for i, r := range env.Rules {
		var err error
		switch {
		case !namePattern.MatchString(r.Outcome):
			err = errors.New(`give an "outcome": ok, error, expired, or a name of your own such as held`)
		case r.Field == nil && (r.Status == nil || len(r.Is)+len(r.Not)+len(r.Contains) > 0):
			err = errors.New(`give the "field" to look at, or only a "status"`)
		}
		if err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	return nil
}

// Outcome says how an exchange ended. graphQL says whether it is a GraphQL
// operation, whose errors have a standard envelope.
func (env *Envelope) Outcome(e *har.Exchange, graphQL bool) string {
	outcome := env.plainOutcome(e, graphQL)
	if env == nil && (outcome == fixtures.Error || outcome == fixtures.Redirect) && sessionIsDead(e) {
		return fixtures.Expired
	}
	return outcome
}

func (env *Envelope) plainOutcome(e *har.Exchange, graphQL bool) string {
	if e.Withheld {
		return fixtures.Withheld
	}
	if outcome := pageOutcome(e); outcome != "" {
		return outcome
	}
	doc := fixtures.Document(e.Response.Body)
	rules := env.rules()
	for i, field := range fieldsOf(rules, doc) {
		if r := rules[i]; r.matches(e.Status, field) {
			return r.Outcome
		}
	}
	if graphQL && e.Status/100 == 2 && isSet(fixtures.Path{{Name: "errors"}}.First(doc)) {
		return fixtures.Error
	}
	if env == nil && e.Status/100 == 2 && looksLikeError(doc) {
		return fixtures.Error
	}
	switch {
	case e.Status == http.StatusUnauthorized:
		return fixtures.Expired
	case e.Status/100 == 2, e.Status == http.StatusNotModified:
		return fixtures.OK
	case e.Status/100 == 3:
		return fixtures.Redirect
	}
	return fixtures.Error
}

func (env *Envelope) rules() []EnvelopeRule {
	if env == nil {
		return nil
	}
	return env.Rules
}

// fieldsOf returns the value of each rule's field, or nil. However many rules
// there are, it goes through the document's own members once.
func fieldsOf(rules []EnvelopeRule, doc jsontext.Value) []jsontext.Value {
	values := make([]jsontext.Value, len(rules))
	// One field alone is found sooner by a search.
	shared := doc.Kind() == '{' && countFields(rules) > 1
	if shared {
		for name, member := range fixtures.Members(doc) {
			for i, r := range rules {
				if len(r.Field) > 0 && r.Field[0] == (fixtures.Step{Name: name}) {
					values[i] = member
				}
			}
		}
	}
	for i, r := range rules {
		switch {
		case r.Field == nil:
		case !shared || len(r.Field) == 0 || r.Field[0].Into != fixtures.IntoField:
			values[i] = r.Field.First(doc)
		case values[i] != nil:
			values[i] = r.Field[1:].First(values[i])
		}
	}
	return values
}

func countFields(rules []EnvelopeRule) (n int) {
	for _, r := range rules {
		if r.Field != nil {
			n++
		}
	}
	return n
}

// matches is given the value of the rule's field.
func (r EnvelopeRule) matches(status int, v jsontext.Value) bool {
	if r.Status != nil && !slices.Contains(r.Status, status) {
		return false
	}
	if r.Field == nil {
		return true
	}
	if len(r.Is)+len(r.Not)+len(r.Contains) == 0 {
		return isSet(v)
	}
	text := strings.ToLower(fixtures.Text(v))
	equal := func(s string) bool { return strings.EqualFold(s, text) }
	return text != "" &&
		(r.Is == nil || slices.ContainsFunc(r.Is, equal)) && !slices.ContainsFunc(r.Not, equal) &&
		(r.Contains == nil || slices.ContainsFunc(r.Contains, func(s string) bool { return strings.Contains(text, strings.ToLower(s)) }))
}

func isSet(v jsontext.Value) bool {
	if v.Kind() == '{' || v.Kind() == '[' {
		for range fixtures.Members(v) {
			return true
		}
		return false
	}
	return !slices.Contains([]string{"", "false", "0"}, fixtures.Text(v))
}

// Unwrap returns what a success answer wraps, and where it lies.
func (env *Envelope) Unwrap(doc jsontext.Value) (jsontext.Value, fixtures.Path) {
	if env != nil {
		for _, p := range env.Payload {
			if v := p.First(doc); v != nil {
				return v, p
			}
		}
	}
	return doc, nil
}

// UnwrapShape is Unwrap for the shape of success answers.
func (env *Envelope) UnwrapShape(s *fixtures.Shape) (*fixtures.Shape, fixtures.Path) {
	if env != nil && !s.IsMap() {
		for _, p := range env.Payload {
			if payload := s.At(p); payload != nil {
				return payload, p
			}
		}
	}
	return s, nil
}

// Where services most often put an error's code and text.
var (
	usualCodes    = paths("code", "errorCode", "error_code", "error.code", "error", "errors[].extensions.code")
	usualMessages = paths("message", "errorMessage", "error_description", "error.message", "detail",
		"detail.message", "detail[].msg", "errors[].message", "title")
)

func paths(texts ...string) []fixtures.Path {
	list := make([]fixtures.Path, len(texts))
	for i, text := range texts {
		list[i], _ = fixtures.ParsePath(text) // constants, covered by tests
	}
	return list
}

// Explain returns the code and the text of an error answer, as the service wrote them.
func (env *Envelope) Explain(doc jsontext.Value) (code, message string) {
	if env == nil {
		env = &Envelope{}
	}
	first := func(places []fixtures.Path) string {
		for _, p := range places {
			if v := p.First(doc); (v.Kind() == '"' || v.Kind() == '0') && fixtures.Text(v) != "" {
				return fixtures.Text(v)
			}
		}
		return ""
	}
	return first(slices.Concat(env.Code, usualCodes)), first(slices.Concat(env.Message, usualMessages))
}

// Phrases by which a page that is sent instead of an API's answer is recognised.
var (
	botCheckMarks = []string{
		"captcha", "cf-chl", "challenge-platform", "just a moment", "checking your browser", "are you a robot",
		"not a robot", "you are human", "you are a human", "unusual traffic", "access denied", "attention required",
		"bot check", "bot-check", "ddos-guard", "servicepipe", "qrator", "datadome", "perimeterx", "incapsula",
		"не робот", "доступ ограничен", "доступ запрещ", "проверка браузера",
	}
	loginMarks = []string{`type="password"`, "type='password'", "type=password", "session expired", "session has expired", "<title>sign in", "<title>log in", "<title>login"}
)

// pageOutcome recognises a bot check or a login form, or returns "".
func pageOutcome(e *har.Exchange) string {
	if e.Response.Header.Get("Cf-Mitigated") == "challenge" {
		return fixtures.BotCheck
	}
	if e.Response.Body.Kind != har.HTML || strings.HasPrefix(e.Response.Header.Get("Content-Disposition"), "attachment") {
		return ""
	}
	const head = 64 << 10
	page := bytes.ToLower(e.Response.Body.Data[:min(head, len(e.Response.Body.Data))])
	shows := func(mark string) bool { return bytes.Contains(page, []byte(mark)) }
	switch {
	case slices.ContainsFunc(botCheckMarks, shows):
		return fixtures.BotCheck
	case slices.ContainsFunc(loginMarks, shows):
		return fixtures.Expired
	}
	return ""
}
