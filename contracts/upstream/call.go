package upstream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

// A call is one use of an operation, with arguments that meet its contract.
type call struct {
	client   *Client
	pack     *pack.Pack
	contract *contracts.Contract
	variant  *contracts.Variant
	args     jsontext.Value
	uuid     string
	made     time.Time
	// linked holds, by place, the tokens and versions that were read for this call, and that no argument takes.
	linked map[string]string
}

func (c *Client) newCall(ctx context.Context, operation string, args jsontext.Value) (*call, *Error) {
	p, err := c.PackFor(ctx, operation)
	if err != nil {
		return nil, unverified(operation, err)
	}
	contract := p.Contract(operation)
	if contract == nil {
		return nil, notSent(ContractUnverified, operation, "the pack has no such operation").then(p.Command("contracts list"))
	}
	if u := p.Unverified(contract); u != nil {
		return nil, unverified(operation, u)
	}
	checked, err := checkArgs(ctx, contract, args)
	if err != nil {
		return nil, invalid(ctx, p, contract, err)
	}
	cl := &call{client: c, pack: p, contract: contract, variant: variantFor(ctx, contract), args: checked, uuid: uuid.NewString(), made: time.Now()}
	if failure := cl.fill(ctx); failure != nil {
		return nil, failure
	}
	return cl, nil
}

// invalid words a fault in the arguments. If the operation has drifted, the
// caller may well be following the service, so that is the better thing to say.
func invalid(ctx context.Context, p *pack.Pack, c *contracts.Contract, err error) *Error {
	if standing, _ := p.Blockers(ctx, c); len(standing) > 0 {
		return notSent(ContractDrift, c.Operation, "the service has changed in a way that this write depends on, and %v", err).with(standing)
	}
	return notSent(InvalidArgument, c.Operation, "%v", err)
}

// run sends the call, and notes in the scope how it ended. If target is not nil,
// the result is decoded into it, and the answer need not have a Result.
func (cl *call) run(ctx context.Context, target any) (*Answer, error) {
	if cl.contract.Effect != contracts.Read {
		cl.refreshTokens(ctx)
	}
	end := cl.observed(ctx, target)
	if end.renewed || cl.findsNewToken(ctx, end) {
		end = cl.observed(ctx, target)
	}
	answer, failure := end.answer, end.failure
	switch s, name := scopeOf(ctx), cl.contract.Operation; {
	case cl.contract.Effect == contracts.Read:
		r := read{client: cl.client, operation: name, args: cl.args, exchange: end.exchange, failure: failure}
		if failure == nil && cl.contract.Result == nil && len(answer.Warnings.Doubts()) > 0 {
			// With no result declared, nobody has said that the field is not needed.
			r.failure = fail(ContractDrift, name, Answered, "").with(answer.Warnings.Doubts())
		}
		s.recordRead(r)
	case cl.contract.Effect.Gated() && failure != nil && failure.Fate == Unknown:
		s.markUnknown(name)
	case failure == nil:
		s.outdateReads()
	}
	if failure != nil {
		return nil, failure
	}
	return answer, nil
}

// A try is one request of a call, and how it went.
type try struct {
	answer   *Answer
	failure  *Error
	sent     builder
	exchange *har.Exchange // nil if no answer came
	// renewed says that the service refused a stale token and gave the new one,
	// so that one more request may follow.
	renewed bool
}

// observed makes one attempt, and tells the observer of it.
func (cl *call) observed(ctx context.Context, target any) *try {
	started := time.Now()
	end := &try{}
	end.answer, end.failure = cl.attempt(ctx, end, target)
	answer, failure := end.answer, end.failure
	if observe := cl.client.opts.Observe; observe != nil {
		event := Event{Operation: cl.contract.Operation, Route: cl.variant.Route.String(), Took: time.Since(started)}
		if failure != nil {
			event.Status, event.Code, event.Fate = failure.Status, failure.Code, failure.Fate
		} else {
			event.Status, event.Bytes = answer.Status, len(answer.Body)
		}
		observe(event)
	}
	return end
}

func (cl *call) attempt(ctx context.Context, end *try, target any) (*Answer, *Error) {
	name := cl.contract.Operation
	config, secrets, failure := cl.state()
	if failure != nil {
		return nil, failure
	}
	end.sent = builder{call: cl, config: config, secrets: secrets}
	req, body, err := end.sent.request()
	if _, ok := errors.AsType[errNoToken](err); ok {
		return nil, notSent(SessionExpired, name, "%v", err).then(cl.pack.SessionCommand())
	}
	if err != nil {
		return nil, notSent(InvalidArgument, name, "%v", err)
	}
	if failure := cl.admit(ctx, har.NewExchange(req, body, nil, nil, cl.made)); failure != nil {
		return nil, failure
	}
	if failure := cl.admitTime(); failure != nil {
		return nil, failure
	}
	if cl.client.opts.Sign != nil {
		if err := cl.client.opts.Sign(name, req, body); err != nil {
			return nil, notSent(NotAllowed, name, "it could not be signed: %s", inert(err.Error())).because(err)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, notSent(Unreachable, name, "the call was cancelled").because(err)
	}
	send := cl.client.transport.Do
	if cl.contract.Effect != contracts.Read {
		// Once it is on its way, giving up would only turn a known outcome into an unknown one.
		send, ctx = cl.client.transport.DoOnce, context.WithoutCancel(ctx)
	}
	exchange, raw, err := roundTrip(cl.client.withProxy(ctx, config), send, req, body, config)
	if err != nil {
		return nil, cl.lost(err)
	}
	cl.keepSession(ctx, cl.variant.Route, exchange, config, secrets)
	end.exchange, end.renewed = exchange, cl.renews(exchange, end.sent)
	answer, failure := cl.judge(ctx, exchange, raw, target)
	failure = cl.explainDenial(exchange, failure, end.renewed)
	end.renewed = end.renewed && failure != nil
	cl.honourWait(exchange, failure)
	return answer, failure
}

func roundTrip(ctx context.Context, send func(*http.Request) (*http.Response, error), req *http.Request, body []byte, config *pack.Config) (*har.Exchange, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, config.Duration(pack.SettingTimeout))
	defer cancel()
	started := time.Now()
	resp, err := send(req.WithContext(ctx))
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	limit := min(config.Int(pack.SettingMaxBody), har.MaxBodySize)
	// A declared length only sizes the buffer, and is not trusted with much.
	buf := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), 1<<20)+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(answerBody(resp, cancel), limit+1)); err != nil {
		return nil, nil, err
	}
	raw := buf.Bytes()
	if int64(len(raw)) > limit {
		return nil, nil, errTooLarge(limit)
	}
	exchange := har.NewExchange(req, body, resp, raw, started)
	if int64(len(exchange.Response.Body.Data)) > limit {
		return nil, nil, errTooLarge(limit)
	}
	if resp.Header.Get("Content-Encoding") != "" {
		raw = exchange.Response.Body.Data
	}
	return exchange, raw, nil
}

// lost words the failure of a request that brought no whole answer.
func (cl *call) lost(err error) *Error {
	name, cause, next := cl.contract.Operation, inert(err.Error()), ""
	if _, ok := errors.AsType[errTooLarge](err); ok {
		next = cl.pack.Command("config", pack.SettingMaxBody, "BYTES")
	} else if errors.Is(err, context.DeadlineExceeded) {
		cause, next = "it timed out", cl.pack.Command("config", pack.SettingTimeout, "2m")
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		cause, next = "it does not speak TLS, and only the person can allow plain HTTP", cl.pack.AllowPlainHTTPCommand(cl.variant.Route.Host)
	}
	switch {
	case cl.contract.Effect == contracts.Read:
		return fail(Unreachable, name, Answered, "%s got no answer from %s: %s.", name, cl.variant.Route.Host, cause).then(next).because(err)
	case certainlyNotSent(err):
		return notSent(Unreachable, name, "there was no connection to %s: %s", cl.variant.Route.Host, cause).then(next).because(err)
	}
	return cl.unknown("its answer was lost (" + cause + ")").because(err)
}

func (cl *call) unknown(why string) *Error {
	name := cl.contract.Operation
	return fail(OutcomeUnknown, name, Unknown, "%s was sent once, and may or may not have taken effect: %s. "+
		"Do not send it again: read the state back, and tell the user.", name, why)
}
