package pyaterochka

import (
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

const byHand = "The account has no cart. The person can start one by choosing the address on the site"

// canStartCart returns why kalka cannot make a cart, or nil.
func (v *visit) canStartCart(ctx context.Context) error {
	if u := v.pack.Unverified(v.pack.Contract("cart_create")); u != nil {
		return server.Errorf(upstream.ContractUnverified, byHand+". kalka cannot: %s.", u.Error()).Then(u.Next)
	}
	return v.blocked(ctx, "cart_create")
}

// startCart makes a cart for the address of the newest order at the chosen store.
// No tool takes an address, and kalka keeps none.
func (v *visit) startCart(ctx context.Context, locked *lockedCart) (*cart, error) {
	if err := v.canStartCart(ctx); err != nil {
		return nil, err
	}
	store, err := v.store()
	if err != nil {
		return nil, err
	}
	args, found, err := v.lastAddress(ctx, store)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, server.Errorf(codeNoCart, byHand+": no recent order at store %s has one to use.", store).Then(v.pack.SessionCommand())
	}
	serving, err := v.api.StoreFind(ctx, api.StoreFindArgs{Lat: args.Lat, Lon: args.Lon})
	if err != nil {
		return nil, err
	}
	if !serving.Delivers || !strings.EqualFold(string(serving.StoreID), string(store)) {
		return nil, server.Errorf(codeNoCart, byHand+": store %s no longer delivers to that of the last order.", store).Then(v.pack.SessionCommand())
	}
	args.StoreID, args.StoreAddress = serving.StoreID, serving.Address
	if err := locked.void(); err != nil {
		return nil, err
	}
	made, err := v.api.CartCreate(ctx, args)
	if err != nil {
		return nil, err
	}
	c, err := v.readCart(ctx, made.ID)
	if err != nil {
		return nil, err
	}
	return c, v.atStore(c)
}

func (v *visit) lastAddress(ctx context.Context, store upstream.ID) (args api.CartCreateArgs, found bool, err error) {
	orders, err := v.listActive(ctx)
	if err != nil {
		return args, false, err
	}
	past, err := v.listPast(ctx, recent)
	if err != nil {
		return args, false, err
	}
	orders = append(orders, past...)
	// The times are ISO 8601, which sort as text. Orders without one keep the shop's order.
	slices.SortStableFunc(orders, func(a, b order) int { return strings.Compare(b.Created.Or(""), a.Created.Or("")) })
	for _, o := range orders {
		a := o.address
		args = api.CartCreateArgs{City: a.City.Or(""), Street: a.Street.Or(""), House: a.House.Or(""), Lat: given(a.Lat, sums.Trimmed), Lon: given(a.Lon, sums.Trimmed)}
		whole := args.City != "" && args.Street != "" && args.House != "" && !args.Lat.IsAbsent() && !args.Lon.IsAbsent()
		if whole && strings.EqualFold(string(o.StoreID.Or("")), string(store)) {
			return args, true, nil
		}
	}
	return args, false, nil
}
