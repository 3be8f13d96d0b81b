package upstream

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
)

// DoTyped is [Client.Do] with the arguments checked against t, in place of the
// contract's own type. It is for a caller that has learned from the service's own
// answer of a field which the contract lacks. The gate is the same.
func (c *Client) DoTyped(ctx context.Context, operation string, args jsontext.Value, t *contracts.Type) (*Answer, error) {
	return c.Do(context.WithValue(ctx, argsTypeKey{operation: operation}, t), operation, args)
}

type argsTypeKey struct{ operation string }

// checkArgs checks a call's arguments against the type that is in force for it.
func checkArgs(ctx context.Context, c *contracts.Contract, args jsontext.Value) (jsontext.Value, error) {
	t, _ := ctx.Value(argsTypeKey{operation: c.Operation}).(*contracts.Type)
	if t == nil {
		return c.CheckArgs(args)
	}
	typed := *c
	typed.Args = t
	return typed.CheckArgs(args)
}
