package upstream

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// judge checks an answer against its contract, keeps what it finds, and only
// then decodes it.
func (cl *call) judge(ctx context.Context, e *har.Exchange, raw []byte, target any) (*Answer, *Error) {
	c, v := cl.contract, cl.variant
	notes := cl.pack.Notes(c, v, e)
	if notes.Outcome == fixtures.OK && (e.Status >= 500 || e.Status == http.StatusNotModified) {
		notes.Outcome = fixtures.Error // whatever an envelope says
	}
	reader := cl.client.readers.of(cl.pack, c)
	check := reader.checker.CheckUsed
	if cl.client.opts.Inspect != nil {
		check = reader.checker.Check
	}
	checked := check(fixtures.OfAnswer(c.RouteOf(v), e, notes))
	e, checked = cl.withUsableRows(ctx, e, notes, checked)
	if inspect := cl.client.opts.Inspect; inspect != nil {
		inspect(e, checked)
	}
	keep := []contracts.Severity{contracts.Breaking}
	newCase := slices.ContainsFunc(checked.Findings, func(f contracts.Finding) bool { return f.Rule == contracts.CaseAdded })
	if c.Result == nil && (c.Effect == contracts.Read || newCase) {
		keep = append(keep, contracts.Warning) // accept must be able to take it
	}
	breaking := cl.pack.Advise(checked.Findings.Only(contracts.Breaking))
	unkept := cl.pack.Remember(ctx, []*contracts.Checked{checked}, keep...)

	answer := &Answer{
		Response: Response{e.Status, e.Response.Header, raw},
		Warnings: cl.pack.Advise(checked.Findings.Only(contracts.Warning)),
		excused:  checked.Excused(),
	}
	if ok := checked.Fixture.Outcomes[fixtures.OK]; ok != nil && target != nil {
		answer.lengths.payload, _ = v.Envelope().UnwrapShape(ok.Answer)
		answer.lengths.result = reader.checker.Uses(checked.Variant)
	}
	var failure *Error
	if notes.Outcome == fixtures.OK || notes.Outcome == fixtures.Redirect && v.Returns == contracts.ReturnsRedirect {
		failure = cl.success(e, reader.projections[checked.Variant], answer, breaking, target)
	} else {
		failure = cl.failure(e, notes.Outcome, answer, breaking)
	}
	if failure == nil {
		return answer, nil
	}
	if failure.Status = e.Status; unkept != nil {
		failure.Message += fmt.Sprintf(" The finding could not be saved: %v.", unkept)
	}
	return nil, failure
}

// success finishes an answer that the service calls a success.
func (cl *call) success(e *har.Exchange, result *projection, answer *Answer, breaking contracts.Findings, target any) *Error {
	c, v := cl.contract, cl.variant
	doc := fixtures.Document(e.Response.Body)
	if kind := e.Response.Body.Kind; kind != har.JSON && kind != har.NDJSON {
		doc = nil
	}
	answer.Result, _ = v.Envelope().Unwrap(doc)
	if result != nil {
		answer.unbound = result.unboundBut(v.Lacks)
		sound := doc != nil && len(breaking)+len(answer.Warnings) == 0
		if sound && target != nil && answer.decodeDirectly(result, answer.Result, target) {
			answer.Result = nil
			return nil
		}
		answer.Result = result.project(answer.Result, breaking)
	}
	var undecoded error
	if target != nil {
		undecoded = answer.decode(target)
	}
	var why string
	switch {
	case len(breaking) > 0:
		why = "its answer has changed"
	case c.Effect == contracts.Money && slices.ContainsFunc(answer.Warnings, func(f contracts.Finding) bool { return f.Whole }):
		why, breaking = "its answer is of a kind that has not been seen", answer.Warnings
	case doc == nil && (v.Returns == contracts.ReturnsJSON || v.Returns == contracts.ReturnsAny && e.Response.Body.Kind == har.Unseen),
		c.Effect != contracts.Read && v.Returns != contracts.ReturnsBytes && v.Returns != contracts.ReturnsRedirect && e.Response.Body.Kind == har.HTML:
		if c.Effect == contracts.Read {
			return fail(ServiceError, c.Operation, Answered, "%s got an answer that is empty or cut short.", c.Operation)
		}
		return cl.unknown("its answer is empty, cut short or a web page")
	case undecoded != nil:
		why, breaking = fmt.Sprintf("its answer does not fit the generated code (%v), which may need generating again", undecoded), answer.Warnings
	default:
		return nil
	}
	failure := fail(ContractDrift, c.Operation, Answered, "%s was answered, but %s.", c.Operation, why)
	if c.Effect.Gated() {
		failure = cl.unknown(why)
	}
	failure.Answer = answer
	return failure.with(breaking)
}

// failure words an answer that is not a success.
func (cl *call) failure(e *har.Exchange, outcome string, answer *Answer, breaking contracts.Findings) *Error {
	name, doc := cl.contract.Operation, fixtures.Document(e.Response.Body)
	session := cl.pack.SessionCommand()
	var failure *Error
	switch outcome {
	case fixtures.Expired:
		failure = fail(SessionExpired, name, Answered, "%s was turned down: the session is missing or has expired.", name).then(session)
	case fixtures.BotCheck:
		failure = fail(BotCheck, name, Answered, "%s was answered by a bot check, which only the person can pass, in their own browser.", name).then(session)
	case fixtures.Redirect:
		failure = fail(ServiceError, name, Answered, "%s was redirected (HTTP %d), and kalka follows no redirect. The session may have expired.", name, e.Status).then(session)
	case fixtures.Error:
		failure = fail(ServiceError, name, Answered, "%s was answered with an error (HTTP %d).", name, e.Status)
		if len(breaking) > 0 {
			failure.Code = ContractDrift
		}
	default:
		answer.Result = doc
		failure = fail(NamedOutcome, name, Answered, "%s ended as %s.", name, outcome)
		failure.Answer = answer
	}
	switch {
	case cl.contract.Effect == contracts.Read:
	case cl.isRefusal(e, outcome):
		failure.Fate = Refused
	case failure.Code == NamedOutcome && e.Status < 500:
		failure.Fate = Unknown
	default:
		next := failure.Next
		failure = cl.unknown(fmt.Sprintf("HTTP %d with %s is no clear refusal", e.Status, describeBody(e, outcome)))
		failure.Next = next
	}
	code, message := cl.variant.Envelope().Explain(doc)
	if e.Response.Body.Kind == har.Text {
		message = string(e.Response.Body.Data)
	} else if cl.variant.Traced() && outcome == fixtures.Error {
		message = explain(message, e.Response.Body)
	}
	failure.Outcome, failure.ServiceCode, failure.ServiceMessage = outcome, inert(code), inert(message)
	return failure.with(breaking)
}

// isRefusal reports whether the service itself clearly turned a write down. A
// gateway's page or timeout may come after the write has been made.
func (cl *call) isRefusal(e *har.Exchange, outcome string) bool {
	body := e.Response.Body
	if outcome != fixtures.Error && outcome != fixtures.Expired || body.Kind == har.HTML || body.Kind == har.Unseen ||
		e.Status/100 != 2 && e.Status/100 != 4 || e.Status == http.StatusRequestTimeout || e.Status == statusClientClosedRequest {
		return false
	}
	if !cl.pack.Manifest.Refusals.Allow(cl.contract, e.Status, outcome, fixtures.Document(body)) {
		return false
	}
	// To a payment these may mean "already paid" or "being paid".
	if cl.contract.Effect == contracts.Money && slices.Contains([]int{http.StatusConflict, http.StatusLocked, http.StatusTooEarly}, e.Status) {
		return false
	}
	// GraphQL reports errors beside data once it has begun to run the mutation.
	return !cl.variant.IsGraphQL() || fixtures.Path{{Name: "data"}}.First(fixtures.Document(body)) == nil
}

func describeBody(e *har.Exchange, outcome string) string {
	switch {
	case outcome == fixtures.BotCheck:
		return "a bot check"
	case e.Response.Body.Kind == har.HTML:
		return "a web page"
	}
	return cmp.Or(string(e.Response.Body.Kind), "no") + " body"
}
