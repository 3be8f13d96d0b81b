package upstream

import (
	"context"

	"github.com/kalka-mcp/kalka/contracts"
)

type variantKey struct{}

// ReadBy returns a context in which a read is sent by its variant of that name,
// if it has one with a route. It is for falling back on an older route. A write
// is always sent by its active variant.
func ReadBy(ctx context.Context, variant string) context.Context {
	return context.WithValue(ctx, variantKey{}, variant)
}

func variantFor(ctx context.Context, c *contracts.Contract) *contracts.Variant {
	name, asked := ctx.Value(variantKey{}).(string)
	if !asked || c.Effect != contracts.Read {
		return c.Active()
	}
	for _, v := range c.Variants {
		if v.Name == name && v.Known() {
			return v
		}
	}
	return c.Active()
}
