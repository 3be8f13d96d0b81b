package upstream

import (
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// renews reports whether an answer turns a request down for a stale anti-forgery
// token, and brings the new one. A conflict of versions is never that.
func (cl *call) renews(e *har.Exchange, sent builder) bool {
	versioned := slices.ContainsFunc(cl.variant.Links, func(l fixtures.Link) bool { return l.Kind == fixtures.LinkVersion })
	switch {
	case cl.contract.Effect == contracts.Money, !isTokenStatus(e.Status):
		return false
	case e.Status == http.StatusConflict && versioned:
		return false
	}
	config, secrets, failure := cl.state()
	if failure != nil {
		return false
	}
	now := builder{call: cl, config: config, secrets: secrets}
	for _, l := range cl.variant.Links {
		if !l.AntiForgery() && !isHandedOut(l, e) {
			continue
		}
		value := now.keptValue(l)
		if value != "" && value != sent.keptValue(l) && value != sent.linkValue(l) {
			delete(cl.linked, l.To.String())
			return true
		}
	}
	return false
}

// isHandedOut reports whether a link's token comes in an answer's header, as it
// was seen to or under its own name, and so is no login.
func isHandedOut(l fixtures.Link, e *har.Exchange) bool {
	ownName := l.To.Part() == fixtures.PartHeader && e.Response.Header.Get(l.To.Name()) != ""
	inHeader := ownName || l.From.Part() == fixtures.PartAnswerHeader
	return inHeader && l.Kind == fixtures.LinkToken && l.Form != fixtures.FormBearer
}

// isTokenStatus reports whether services answer a stale token with a status.
func isTokenStatus(status int) bool {
	others := []int{
		http.StatusNotFound, http.StatusRequestTimeout, http.StatusGone, http.StatusPreconditionFailed,
		http.StatusPreconditionRequired, http.StatusTooManyRequests, statusClientClosedRequest,
	}
	return status/100 == 4 && !slices.Contains(others, status)
}

const statusClientClosedRequest = 499

// statusPageExpired is how some frameworks answer a stale anti-forgery token.
const statusPageExpired = 419

// explainDenial says how to renew the session, if a failure may come from a token
// or a login that is no longer good. renewed says that the answer brought a new token.
func (cl *call) explainDenial(e *har.Exchange, failure *Error, renewed bool) *Error {
	if failure == nil || cl.pack.Builtin() {
		return failure
	}
	name := cl.contract.Operation
	if renewed && failure.Fate == Unknown {
		failure = fail(ServiceError, name, Refused, "%s was turned down for a stale token (HTTP %d).", name, e.Status)
		failure.Status = e.Status
		return failure.then(cl.pack.SessionCommand())
	}
	said := strings.ToLower(failure.ServiceCode + " " + failure.ServiceMessage)
	blamesToken := e.Status == statusPageExpired || strings.Contains(said, "csrf") || strings.Contains(said, "xsrf")
	denied := e.Status == http.StatusForbidden || strings.EqualFold(failure.ServiceCode, "forbidden")
	switch {
	case blamesToken && failure.Code == ServiceError && isTokenStatus(e.Status):
		failure.Code = SessionExpired
		failure.Message = name + " was turned down: the session's anti-forgery token is no longer good."
	case (blamesToken || denied) && retryAfter(e) == 0 && len(failure.Findings) == 0:
		failure.Message += " If the account is allowed to do this, the session may have expired."
	default:
		return failure
	}
	return failure.then(cl.pack.SessionCommand())
}
