package replay

import (
	"bytes"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// isCalledBy reports whether a request on the endpoint's route is one call with its tag.
func (ep *endpoint) isCalledBy(e *har.Exchange) bool {
	calls := ep.variant.Calls(e)
	if ep.variant.Call.Is("") && ep.variant.Route.Tag == "" {
		calls = fixtures.Split(e, "") // it is the last resort for a call with a selector
	}
	return !fixtures.IsBatch(e, calls) && calls[0].Tag == ep.variant.Route.Tag
}

// takesWhole reports whether a batch is for an endpoint that knows it as one request.
func (r *router) takesWhole(e *har.Exchange) bool {
	found, _ := r.find(e)
	return found != nil
}

// answerBatch answers each call as it would be answered alone. It returns the first call's endpoint.
func (h *handler) answerBatch(calls []fixtures.Call) (*endpoint, *reply) {
	var first *endpoint
	var answers [][]byte
	for _, call := range calls {
		ep, answer := h.answerCall(call.Exchange)
		if answer == nil || answer.status/100 != 2 {
			return ep, answer
		}
		if first == nil {
			first = ep
		}
		if len(answer.body) > 0 { // a notification has none
			answers = append(answers, bytes.TrimSpace(answer.body))
		}
	}
	return first, &reply{status: http.StatusOK, contentType: typeJSON, body: append(fixtures.JoinAnswers(answers), '\n')}
}

// withCallID gives a JSON-RPC answer the id and version of its request, by
// which a client knows it.
func (ep *endpoint) withCallID(e *har.Exchange, r *reply) *reply {
	if !ep.variant.Call.Is(fixtures.JSONRPC) || r.status/100 != 2 || jsontext.Value(r.body).Kind() != '{' {
		return r
	}
	echoed := func(name string) bool { return name == "id" || name == "jsonrpc" }
	answer := contracts.NewComposite('{')
	for name, value := range fixtures.Members(e.Request.Body.Data) {
		if echoed(name) {
			answer.Add(name, value)
		}
	}
	for name, value := range fixtures.Members(r.body) {
		if !echoed(name) {
			answer.Add(name, value)
		}
	}
	r.body = append(answer.Value(), '\n')
	return r
}
