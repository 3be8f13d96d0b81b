package upstream

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
)

// A FreshRead is one of the reads that a write needs, just made.
type FreshRead struct {
	Operation string
	Args      jsontext.Value // as they were sent
	Answer    *Answer
	Err       error
}

// ReadNeeds makes, in ctx's scope, the reads that a write needs, about the same
// things as its arguments, which may be incomplete. How each ended is for the
// gate to judge. Its own error, an [*Error], says that one could not be made.
func (c *Client) ReadNeeds(ctx context.Context, operation string, args jsontext.Value) ([]FreshRead, error) {
	p, err := c.PackFor(ctx, operation)
	if err != nil {
		return nil, unverified(operation, err)
	}
	write := p.Contract(operation)
	if write == nil {
		return nil, nil
	}
	var reads []FreshRead
	for _, name := range write.Needs {
		need := p.Contract(name)
		if need == nil || need.Effect != contracts.Read {
			continue // the write is refused for that
		}
		needArgs, err := c.argsFor(need, write, args)
		if err != nil {
			return nil, uncallable(p, write, name, err)
		}
		made := FreshRead{Operation: name, Args: needArgs}
		made.Answer, made.Err = c.Do(ctx, name, needArgs)
		if r, ok := scopeOf(ctx).lastRead(&call{client: c, contract: write, args: args}, need); ok {
			made.Args = r.args
		} else if failure, ok := errors.AsType[*Error](made.Err); ok && failure.Code == InvalidArgument {
			return nil, uncallable(p, write, name, errors.New(strings.TrimSuffix(failure.Message, ".")))
		}
		reads = append(reads, made)
	}
	return reads, nil
}

func uncallable(p *pack.Pack, write *contracts.Contract, need string, cause error) *Error {
	failure := notSent(ContractUnverified, write.Operation, "it needs %s, which cannot be called with its arguments: %v", need, cause)
	if !write.Active().Traced() {
		failure.Message += " Give the two contracts the same names for the same ids, or change what " + write.Operation + " needs."
		return failure
	}
	failure.Message += " A saved session holds the rest of a recorded request."
	return failure.then(p.SessionCommand())
}

// argsFor returns the arguments with which a read is about the same things as a write.
func (c *Client) argsFor(read, write *contracts.Contract, given jsontext.Value) (jsontext.Value, error) {
	args := argsByName(read, write, given)
	if write.Active().Traced() {
		args = c.RecordedArgs(read)
		for _, pair := range write.SharedArgs(read) {
			args = contracts.WithArgument(args, pair.Read, pair.Write.First(given))
		}
	}
	_, err := read.CheckArgs(args)
	return args, err
}

// RecordedArgs returns the arguments of a recorded call of a read, less the ids of
// the things that it happened to be about. With no saved session there are none.
func (c *Client) RecordedArgs(read *contracts.Contract) jsontext.Value {
	example := jsontext.Value("{}")
	secrets, err := c.lastPack().Vault().View()
	if err != nil || read.Args == nil {
		return example // the call reports what is wrong with the vault
	}
	if saved := jsontext.Value(secrets.Defaults[read.Active().Route.ExampleKey()]); saved.IsValid() {
		example = saved
	}
	args := known(read.Args, example)
	for _, l := range read.Active().Links {
		arg := read.ArgAt(l.To)
		if i := slices.IndexFunc(arg, fixtures.Step.Repeats); i >= 0 {
			arg = arg[:i]
		}
		if len(arg) > 0 && l.Kind != fixtures.LinkChoice && l.Kind != fixtures.LinkUsual {
			args = contracts.WithArgument(args, arg, nil)
		}
	}
	return args
}

// known returns v with only the fields that t has, and with each object that t requires.
func known(t *contracts.Type, v jsontext.Value) jsontext.Value {
	if t == nil || t.Kind != contracts.TypeObject {
		return v
	}
	out := contracts.NewComposite('{')
	for _, f := range t.Fields {
		value := argument(v, f.Name)
		needed := f.Type.Kind == contracts.TypeObject && !f.Type.Optional
		if value != nil && f.Name != "id" || needed {
			out.Add(f.Name, known(f.Type, value))
		}
	}
	return out.Value()
}

// argsByName serves a write without links: a read gets its path parameters, and
// whatever else the two share by name.
func argsByName(read, write *contracts.Contract, given jsontext.Value) jsontext.Value {
	out := contracts.NewComposite('{')
	if read.Args == nil {
		return out.Value()
	}
	aliases := contracts.SameParams(read.Active().Route, write.Active().Route)
	for _, f := range read.Args.Fields {
		var value jsontext.Value
		switch alias, ok := aliases[f.Name]; {
		case ok:
			value = argument(given, alias)
		case f.Type.Kind == contracts.TypeObject:
			value = shared(f.Type, argument(given, f.Name), given)
		default:
			value = find(f.Type, f.Name, given, given)
		}
		if value != nil {
			out.Add(f.Name, value)
		}
	}
	return out.Value()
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
func find(t *contracts.Type, name string, own, given jsontext.Value) jsontext.Value {
	places := []jsontext.Value{own}
	if !t.Optional || name != "id" && redact.IsIDName(name) {
		places = append(places, given, argument(given, "query"), argument(given, "body"))
	}
	if i := slices.IndexFunc(places, func(object jsontext.Value) bool { return argument(object, name) != nil }); i >= 0 {
		return argument(places[i], name)
	}
	return nil
}

// argument returns an object's member, or nil if that is null.
func argument(object jsontext.Value, name string) jsontext.Value {
	if value := (fixtures.Path{{Name: name}}).First(object); value.Kind() != 'n' {
		return value
	}
	return nil
}
