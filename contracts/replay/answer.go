package replay

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
)

// answer makes the reply to a request that meets the contract.
func (ep *endpoint) answer(params []param, asked fixtures.Question) *reply {
	for _, d := range ep.drift {
		switch d.Change {
		case Gone:
			return refusal(ep.goneStatus(), codeGone, "%s is gone, as its drift says", ep.operation())
		case HTML:
			return &reply{http.StatusOK, typeHTML, []byte(webPage), "a web page, as its drift says"}
		}
	}
	if ep.gaveAPage(asked) {
		return &reply{status: http.StatusOK, contentType: typeHTML, body: []byte(webPage)}
	}
	if !ep.holdsJSON() {
		return ep.plainReply(params)
	}
	doc := ep.document(params)
	ep.leaveOutUnasked(doc.payload, asked)
	if !doc.readsAsOK(ep.variant) {
		return refusal(http.StatusInternalServerError, codeNoSuccess, "no answer was found that the envelope of %s reads as ok: check its rules", ep.operation())
	}
	r := &reply{status: doc.status, contentType: typeJSON}
	for _, d := range ep.drift {
		if d.apply(doc.payload, ep.uses) == nil { // another variant may be the one with the field
			r.note = "with drift"
		}
	}
	lines := []*node{doc.root}
	if ep.outcome(fixtures.OK).AnswerKinds.Most() == har.NDJSON && doc.root.kind == fixtures.Array {
		r.contentType, lines = "application/x-ndjson", doc.root.items
	}
	for _, line := range lines {
		r.body = append(append(r.body, line.json()...), '\n')
	}
	return r
}

// goneStatus returns a status that neither a stale id nor the contract explains.
func (ep *endpoint) goneStatus() int {
	if ep.contract.Args == nil && !slices.Contains(ep.variant.Errors, http.StatusGone) {
		return http.StatusGone
	}
	return http.StatusMethodNotAllowed
}

func (ep *endpoint) outcome(name string) *fixtures.Outcome {
	return cmp.Or(ep.fixture.Outcomes[name], &fixtures.Outcome{})
}

// holdsJSON reports whether the endpoint answers with a success in JSON.
func (ep *endpoint) holdsJSON() bool {
	return ep.variant.Returns == contracts.ReturnsJSON || ep.variant.Returns == contracts.ReturnsAny && ep.onlyFailure() == nil
}

// onlyFailure returns how the route's requests ended, if nothing at all is known
// of a success. Making one up would hide that.
func (ep *endpoint) onlyFailure() *fixtures.Outcome {
	if ep.contract.Result != nil || ep.fixture.Outcomes[fixtures.OK] != nil || ep.fixture.Outcomes[fixtures.Withheld] != nil {
		return nil
	}
	failure := cmp.Or(ep.fixture.Outcomes[fixtures.Error], ep.fixture.Outcomes[fixtures.Expired])
	if failure == nil || usualStatus(failure, 0, isFailure) == 0 {
		return nil
	}
	return failure
}

func isFailure(status int) bool { return status >= 400 && status < 600 }

func allowsBody(status int) bool {
	return status/100 == 2 && status != http.StatusNoContent && status != http.StatusResetContent && status != http.StatusPartialContent
}

// plainReply answers for an endpoint with no JSON success.
func (ep *endpoint) plainReply(params []param) *reply {
	ok := ep.outcome(fixtures.OK)
	switch ep.variant.Returns {
	case contracts.ReturnsEmpty:
		return &reply{status: usualStatus(ok, http.StatusNoContent, func(status int) bool { return status/100 == 2 })}
	case contracts.ReturnsRedirect:
		return &reply{status: usualStatus(ep.outcome(fixtures.Redirect), http.StatusFound, func(status int) bool { return status/100 == 3 })}
	case contracts.ReturnsAny:
		failure := ep.onlyFailure()
		r := &reply{status: usualStatus(failure, 0, isFailure), contentType: typeJSON, note: "as recorded: no success has been seen"}
		if failure.Answer != nil {
			r.body = append(ep.maker(params).fromShape(failure.Answer, nil, 0).json(), '\n')
		}
		return r
	}
	r := &reply{status: usualStatus(ok, http.StatusOK, allowsBody), contentType: "application/octet-stream", body: []byte("\x00made-up bytes\x00")}
	switch ok.AnswerKinds.Most() {
	case har.HTML:
		r.contentType, r.body = typeHTML, []byte(webPage)
	case har.Text:
		r.contentType, r.body = "text/plain; charset=utf-8", []byte("A made-up text.\n")
	}
	return r
}

// maker returns the maker of the answer for some ids.
func (ep *endpoint) maker(params []param) *maker {
	seed := ep.operation()
	for _, p := range params {
		seed += "/" + p.value
	}
	return newMaker(seed)
}

// A document is a success answer in JSON.
type document struct {
	*maker
	status        int
	root, payload *node
	// open says that nothing is known of the envelope but its rules, so that
	// the fields which they name may be added.
	open bool
}

// document builds a success from the least binding of what is known to the most:
// the shapes, the kept constants, the declared result, and the request's ids.
func (ep *endpoint) document(params []param) *document {
	v, ok := ep.variant, ep.outcome(fixtures.OK)
	doc := &document{maker: ep.maker(params), status: usualStatus(ok, http.StatusOK, allowsBody)}
	shape, wrapping := v.Envelope().UnwrapShape(ok.Answer)
	if env := v.Envelope(); ok.Answer == nil && env != nil && len(env.Payload) > 0 {
		wrapping = env.Payload[0]
	}
	doc.open = ok.Answer == nil && (len(wrapping) > 0 || v.Answer == nil)
	doc.payload = doc.fromShape(cmp.Or(acceptedShape(v), shape), nil, 0)
	if doc.root = doc.payload; len(wrapping) > 0 {
		doc.root = doc.fromShape(ok.Answer, nil, 0)
		for _, n := range doc.reach(doc.root, nil, wrapping) {
			*n = *doc.payload
			doc.payload = n
		}
	}
	for _, text := range slices.Sorted(maps.Keys(ok.Kept)) {
		if at, err := fixtures.ParsePath(text); err == nil && len(at) > 0 && at[0].Name == fixtures.PartAnswer {
			for _, n := range doc.root.at(at[1:]) {
				if !n.isTag {
					doc.choose(n, ok.Kept[text])
				}
			}
		}
	}
	for _, u := range ep.uses {
		doc.supply(doc.payload, u)
	}
	if doc.payload.kind == fixtures.Null && doc.payload.shape == nil {
		doc.payload.become(object(map[string]*node{}))
	}
	for _, p := range params {
		p.echo(doc.payload, ep.uses)
	}
	return doc
}
