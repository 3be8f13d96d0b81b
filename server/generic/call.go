package generic

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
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
	p, err := s.client.Pack(ctx)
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
	if err := cl.memory.Check(cl.args); err != nil {
		return nil, cl.refused(ctx, err)
	}
	if c.Effect == contracts.Read {
		return cl.client.DoTyped(ctx, c.Operation, cl.args, cl.pages.argsType(c))
	}
	if sendable(cl.pack, c, cl.args) { // or else the write is refused for a fault of its own
		if _, err := cl.readNeeds(ctx, cl.args); err != nil {
			return nil, err
		}
	}
	return cl.client.Do(ctx, c.Operation, cl.args)
}

func traced(*contracts.Contract) bool { return false }

type freshRead struct {
	Operation string
	Args      jsontext.Value
	Answer    *upstream.Answer
	Err       error
}

func (cl *call) readNeeds(ctx context.Context, args jsontext.Value) ([]freshRead, error) {
	write := cl.contract
	var reads []freshRead
	for _, name := range write.Needs {
		need := cl.pack.Contract(name)
		if need == nil {
			continue
		}
		needArgs := argsFor(need, write, args)
		if _, err := need.CheckArgs(needArgs); err != nil {
			return nil, server.Errorf(upstream.ContractUnverified, "%s was not sent: it needs %s, which cannot be called with its arguments: %s. "+
				"Give the two contracts the same names for the same ids, or change what %[1]s needs.", write.Operation, name, err.Error())
		}
		answer, err := cl.client.Do(ctx, name, needArgs) // the scope tells the gate how it ended
		reads = append(reads, freshRead{Operation: name, Args: needArgs, Answer: answer, Err: err})
	}
	return reads, nil
}

func sendable(p *pack.Pack, c *contracts.Contract, args jsontext.Value) bool {
	_, err := c.CheckArgs(args)
	return err == nil && p.Unverified(c) == nil
}

// argsFor returns the arguments with which a read is about the same things as a
// write: its path parameters, and whatever else the two share by name.
func argsFor(read, write *contracts.Contract, given jsontext.Value) jsontext.Value {
	out := contracts.NewComposite('{')
	if read.Args == nil {
		return out.Value()
	}
	aliases := sameParams(read.Active().Route, write.Active().Route)
	for _, f := range read.Args.Fields {
		var value jsontext.Value
		switch alias, ok := aliases[f.Name]; {
		case ok:
			value = member(given, alias)
		case f.Type.Kind == contracts.TypeObject:
			value = shared(f.Type, member(given, f.Name), given)
		default:
			value = find(f.Type, f.Name, given, given)
		}
		if value != nil {
			out.Add(f.Name, value)
		}
	}
	return out.Value()
}

// sameParams pairs the parameters that stand in the same place on the path that
// two routes share, whatever their names.
func sameParams(read, write fixtures.Route) map[string]string {
	pairs := map[string]string{}
	readNames, writeNames := read.Params(), write.Params()
	readWords, writeWords := read.Words(), write.Words()
	for i := range min(len(readWords), len(writeWords)) {
		isParam := readWords[i] == "{}"
		if readWords[i] != writeWords[i] && (!isParam || !strings.HasPrefix(writeWords[i], "{}:")) {
			break
		}
		if n := len(pairs); strings.Contains(readWords[i], "{}") {
			pairs[readNames[n]] = writeNames[n]
		}
	}
	return pairs
}

// shared returns the members of t that a write has too, or nil if t can be left out.
func shared(t *contracts.Type, theirs, given jsontext.Value) jsontext.Value {
	out, empty := contracts.NewComposite('{'), true
	for _, f := range t.Fields {
		value := find(f.Type, f.Name, theirs, given)
		if value != nil && f.Type.Kind == contracts.TypeObject {
			value = shared(f.Type, value, given)
		}
		if value != nil {
			out.Add(f.Name, value)
			empty = false
		}
	}
	if empty && t.Optional {
		return nil
	}
	return out.Value()
}

// find looks for a read's argument in its own place among a write's. An id such as
// cart_id, or one that the read cannot do without, may also be a path parameter,
// or in the query or the body.
func find(t *contracts.Type, name string, place, given jsontext.Value) jsontext.Value {
	places := []jsontext.Value{place}
	if !t.Optional || name != "id" && redact.IsIDName(name) {
		places = append(places, given, member(given, "query"), member(given, "body"))
	}
	if i := slices.IndexFunc(places, func(object jsontext.Value) bool { return member(object, name) != nil }); i >= 0 {
		return member(places[i], name)
	}
	return nil
}

func member(object jsontext.Value, name string) jsontext.Value {
	if value := (fixtures.Path{{Name: name}}).First(object); value.Kind() != 'n' {
		return value
	}
	return nil
}
