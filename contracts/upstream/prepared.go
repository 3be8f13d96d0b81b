package upstream

import (
	"bytes"
	"context"
	"net/url"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har"
)

// A Prepared is a money request that has passed the gate and has not been sent.
// It can be sent once. Credentials and the signature are added only then.
type Prepared[R any] struct {
	prepared prepared
}

// prepared is all of a Prepared but its result's type, so that it is compiled once.
type prepared struct {
	call    *call
	request Request
	spent   atomic.Bool
}

// A Request is what a Prepared will send, without credentials. Consent is built
// from it, and bound to it.
type Request struct {
	Operation, Variant string
	Args               jsontext.Value // checked, and in the form in which they are sent
	Method             string
	URL                *url.URL
	Body               []byte
}

// Prepare is Call for a money operation: it runs every check, and sends nothing.
func Prepare[R any](ctx context.Context, c *Client, operation string, args any) (*Prepared[R], error) {
	p := new(Prepared[R])
	if err := p.prepared.prepare(ctx, c, operation, args); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *prepared) prepare(ctx context.Context, c *Client, operation string, args any) error {
	encoded, err := encodeArgs(operation, args)
	if err != nil {
		return err
	}
	cl, failure := c.newCall(ctx, operation, encoded)
	if failure != nil {
		return failure
	}
	if cl.contract.Effect != contracts.Money {
		return notSent(ContractUnverified, operation, "its effect is %s, not money: generate the client again", cl.contract.Effect)
	}
	request, exchange, failure := cl.preview()
	if failure == nil {
		failure = cl.admit(ctx, exchange)
	}
	if failure != nil {
		return failure
	}
	p.call, p.request = cl, request
	return nil
}

func (cl *call) preview() (Request, *har.Exchange, *Error) {
	if err := cl.pack.Home().CheckSingle(); err != nil {
		return Request{}, nil, notSent(NotAllowed, cl.contract.Operation, "%v", err)
	}
	config, _ := cl.pack.Config() // sending reports a fault in it
	req, body, err := builder{call: cl, config: config}.request()
	if err != nil {
		return Request{}, nil, notSent(InvalidArgument, cl.contract.Operation, "%v", err)
	}
	return Request{cl.contract.Operation, cl.variant.Name, cl.args, req.Method, req.URL, body}, har.NewExchange(req, body, nil, nil, cl.made), nil
}

// Request returns a copy of what will be sent.
func (p *Prepared[R]) Request() Request { return p.prepared.request.clone() }

func (r Request) clone() Request {
	r.Args, r.URL, r.Body = r.Args.Clone(), new(*r.URL), bytes.Clone(r.Body)
	return r
}

// SendMoney sends the request, if it still passes the gate in ctx's scope and the
// pack would still make the same one. However it ends, a second call sends nothing.
//
// Within kalka only the package server/payment calls it, and a test checks that.
func (p *Prepared[R]) SendMoney(ctx context.Context) (R, error) {
	var result R
	err := p.prepared.send(ctx, &result)
	return result, err
}

func (p *prepared) send(ctx context.Context, result any) error {
	was := p.request
	if p.spent.Swap(true) {
		return notSent(NotAllowed, was.Operation, "this prepared request has been used")
	}
	cl, failure := p.call.client.newCall(ctx, was.Operation, was.Args)
	if failure != nil {
		return failure
	}
	cl.uuid, cl.made = p.call.uuid, p.call.made
	now, _, failure := cl.preview()
	if failure != nil {
		return failure
	}
	if cl.contract.Effect != contracts.Money || now.Method != was.Method || now.URL.String() != was.URL.String() || !bytes.Equal(now.Body, was.Body) {
		return notSent(ContractUnverified, was.Operation, "its contract changed after it was prepared")
	}
	_, err := cl.run(ctx, result)
	return err
}
