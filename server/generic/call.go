package generic

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/writeback"
)

// A call is one run of a tool.
type call struct {
	*service
	pack     *pack.Pack
	contract *contracts.Contract
	args     jsontext.Value
	// completed lists the places of a write that got back what a cut had left out.
	completed []string
}

// run makes the reads that an operation needs, and then the operation. Whether a
// write may leave is for the gate alone to say.
func (s *service) run(ctx context.Context, operation string, args jsontext.Value) (*result, error) {
	p, err := s.client.PackFor(ctx, operation)
	if err != nil {
		return nil, server.Errorf(upstream.ContractUnverified, "%s was not sent: %v.", operation, err)
	}
	cl := &call{service: s, pack: p, contract: p.Contract(operation), args: args}
	if cl.contract == nil {
		return nil, server.Errorf(upstream.ContractUnverified, "%s was not sent: the pack has no such operation.", operation).Then(p.Command("contracts list"))
	}
	if len(args) == 0 || args.Kind() == 'n' {
		cl.args = jsontext.Value("{}")
	}
	answer, err := cl.send(ctx)
	if err == nil {
		return cl.result(answer), nil
	}
	failure, ok := errors.AsType[*upstream.Error](err)
	if ok && failure.Code == upstream.NamedOutcome && failure.Answer != nil {
		e := server.AsError(err)
		e.Details = cl.result(failure.Answer)
		err = e
	}
	return nil, &failed{error: err, call: cl}
}

func (cl *call) send(ctx context.Context) (*upstream.Answer, error) {
	c := cl.contract
	if cl.args.Kind() != '{' || !cl.args.IsValid() {
		return cl.client.Do(ctx, c.Operation, cl.args) // which refuses them
	}
	if t := targetOf(cl.pack, c); t != nil {
		return cl.edit(ctx, t)
	}
	if c.Effect == contracts.Read {
		if err := writeback.CheckRead(cl.args); err != nil {
			return nil, cl.refused(ctx, err)
		}
		return cl.client.DoTyped(ctx, c.Operation, cl.args, cl.pages.argsType(c))
	}
	if err := cl.memory.CheckWrite(cl.args); err != nil {
		return nil, cl.refused(ctx, err)
	}
	if sendable(cl.pack, c, cl.args) { // or else the write is refused for a fault of its own
		if _, err := cl.client.ReadNeeds(ctx, c.Operation, cl.args); err != nil {
			return nil, err
		}
	}
	return cl.client.Do(ctx, c.Operation, cl.args)
}

// traced reports whether a contract has links. One that has none keeps the tool
// that it has always had.
func traced(c *contracts.Contract) bool { return c.Active().Traced() }

func sendable(p *pack.Pack, c *contracts.Contract, args jsontext.Value) bool {
	_, err := c.CheckArgs(args)
	return err == nil && p.Unverified(c) == nil
}
