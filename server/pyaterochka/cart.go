package pyaterochka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

var errNoCart = server.Errorf(codeNoCart, "The account has no cart. add_to_cart starts one.")

// isCart tells the cart from an order: the shop lists both together.
func isCart(status upstream.ID, active bool, paidAt upstream.Optional[string]) bool {
	return statusOf(status) == statusCart && active && paidAt.Or("") == ""
}

// findCart returns the id of the account's cart. Of several, it takes the one at
// the chosen store.
func (v *visit) findCart(ctx context.Context) (upstream.ID, error) {
	list, err := v.api.CartList(ctx)
	if err != nil {
		return "", err
	}
	var ids []upstream.ID
	for _, o := range list.Orders {
		if isCart(o.Status, o.Active, o.PaidAt) {
			ids = append(ids, o.ID)
		}
	}
	v.noteCarts(ids)
	if len(ids) == 0 {
		return "", errNoCart
	}
	const mostRead = 5
	if all := ids; len(all) > 1 && len(all) <= mostRead {
		ids = nil
		for _, id := range all {
			c, err := v.readCart(ctx, id)
			if err != nil {
				return "", err
			}
			if v.atStore(c) == nil {
				ids = append(ids, id)
			}
		}
	}
	if len(ids) != 1 {
		return "", server.Errorf(codeNoCart, "The account has several carts, and the chosen store does not tell which is meant. "+
			"The person can choose the address again on the site.").Then(v.pack.SessionCommand())
	}
	return ids[0], nil
}

// readCart reads a cart, and fails if it has become an order since it was listed.
func (v *visit) readCart(ctx context.Context, id upstream.ID) (*cart, error) {
	c, err := v.api.CartGet(ctx, api.CartGetArgs{CartID: id})
	if err != nil {
		return nil, err
	}
	if c.ID != id || !isCart(c.Status, c.Active, c.PaidAt) {
		return nil, server.Errorf(codeCartChanged, "The cart has just become an order, or been replaced. See active_orders and view_cart.")
	}
	return v.unpack(ctx, c)
}

func (v *visit) liveCart(ctx context.Context) (*cart, error) {
	id, err := v.findCart(ctx)
	if err != nil {
		return nil, err
	}
	return v.readCart(ctx, id)
}

// ownCart is liveCart for a cart that must be at the chosen store.
func (v *visit) ownCart(ctx context.Context) (*cart, error) {
	c, err := v.liveCart(ctx)
	if err != nil {
		return nil, err
	}
	return c, v.atStore(c)
}

// atStore fails for a cart at another store. An account with no address can have
// one at a default address in Moscow. A cart with no basket may name no store yet.
func (v *visit) atStore(c *cart) error {
	store, err := v.store()
	if err != nil || c.StoreID == "" || strings.EqualFold(string(c.StoreID), string(store)) {
		return err
	}
	return server.Errorf(codeStoreMismatch, "The cart is at store %s, and the chosen store is %s, so its address may not be the person's. "+
		"They can choose the address on the site or, if the cart's is right, have you call set_store.", word(c.StoreID), store).Then(v.pack.SessionCommand())
}

// word makes a code from the shop fit to stand in a sentence.
func word[S ~string](s S) string { return redact.Clean(string(s), 64) }

func lineOf(c *cart, product upstream.ID) *api.CartGetResultBasketLine {
	if i := slices.IndexFunc(c.Lines, func(l api.CartGetResultBasketLine) bool { return l.ProductID == product }); i >= 0 {
		return &c.Lines[i]
	}
	return nil
}

// isSet reports whether JSON of unknown shape holds anything.
func isSet(o upstream.Optional[upstream.Raw]) bool {
	raw := o.Or(nil)
	for range fixtures.Members(raw) {
		return true
	}
	return raw.Kind() != '{' && raw.Kind() != '[' && fixtures.Text(raw) != ""
}

func isUnavailable(l api.CartGetResultBasketLine) bool {
	_, said := l.Unavailability.Get()
	return said
}

type cartView struct {
	CartID       server.Text      `json:"cart_id,omitzero"`
	StoreID      server.Text      `json:"store_id,omitzero"`
	Items        []lineView       `json:"items"`
	GoodsTotal   upstream.Decimal `json:"goods_before_discounts,omitzero"`
	Discount     upstream.Decimal `json:"discount,omitzero"`
	DeliveryCost upstream.Decimal `json:"delivery_cost,omitzero"`
	// OtherCharges is whatever else the total holds, such as packing. Points or a promo code can make it negative.
	OtherCharges upstream.Decimal `json:"other_charges,omitzero"`
	// Total is the shop's own sum to pay, and is never worked out.
	Total    upstream.Decimal `json:"total,omitzero"`
	City     server.Text      `json:"city,omitzero"`
	Address  server.Hidden    `json:"address,omitzero"`
	Warnings []string         `json:"warnings,omitempty"`
}

type lineView struct {
	ProductID   server.Text      `json:"product_id"`
	Name        server.Text      `json:"name,omitzero"`
	Quantity    upstream.Decimal `json:"quantity"`
	Unit        server.Text      `json:"unit"`
	Price       upstream.Decimal `json:"price,omitzero"`
	Basis       string           `json:"price_basis,omitzero"`
	PerKilogram upstream.Decimal `json:"price_per_kg,omitzero"`
	Total       upstream.Decimal `json:"total,omitzero"`
	Unavailable bool             `json:"unavailable,omitzero"`
}

// showLine takes the basis of a price for loose goods from the line's total, since
// the shop does not say whether it is for a kilogram or for 100 g.
func showLine(l api.CartGetResultBasketLine) lineView {
	quantity := l.Quantity.Number()
	view := lineView{
		ProductID: server.Text(l.ProductID), Name: server.Text(l.Name.Or("")), Quantity: sums.Trimmed(quantity), Unit: server.Text(l.Unit),
		Price: cmp.Or(given(l.DiscountPrice, roubles), given(l.Price, roubles)), Total: given(l.Total, roubles), Unavailable: isUnavailable(l),
	}
	price, total := view.Price.Number(), view.Total.Number()
	switch {
	case l.Unit == piece:
		view.Basis = perPiece
	case view.Total.IsAbsent() || !quantity.IsPositive():
		view.Basis = perUnknown
	default:
		view.Basis = basisByRatio(price, total, quantity)
		exact := map[string]decimal.Decimal{perKilogram: price, per100Grams: price.Shift(1), perUnknown: total.DivRound(quantity, 2)}
		view.PerKilogram = roubles(exact[view.Basis])
	}
	if view.Price.IsAbsent() {
		view.Basis = ""
	}
	return view
}

// priceOfUnit is the price of one of what the quantity counts: a piece or a kilogram.
func (l lineView) priceOfUnit() upstream.Decimal {
	if l.Unit == piece {
		return l.Price
	}
	return l.PerKilogram
}

func showCart(c *cart) cartView {
	view := cartView{
		CartID: server.Text(c.ID), StoreID: server.Text(c.StoreID), City: server.Text(c.City.Or("")), Total: roubles(c.Total.Number()),
		GoodsTotal: given(c.GoodsTotal, roubles), Discount: given(c.Discount, roubles), DeliveryCost: given(c.DeliveryCost, roubles),
	}
	if isSet(c.Address) {
		view.Address = "set"
	}
	for _, l := range c.Lines {
		view.Items = append(view.Items, showLine(l))
	}
	goods, known := goodsAfterDiscounts(c)
	if len(c.Lines) == 0 {
		view.DeliveryCost = upstream.Decimal{} // nothing is delivered, whatever the tariff
	} else if known {
		view.OtherCharges = roubles(c.Total.Number().Sub(goods).Sub(view.DeliveryCost.Number()))
	}
	return view
}

// shown is showCart for a cart that nothing has checked yet.
func (v *visit) shown(c *cart) cartView {
	view := showCart(c)
	if err := v.atStore(c); err != nil {
		view.Warnings = append(view.Warnings, server.AsError(err).Message)
	}
	return view
}

func (v *visit) viewCart(ctx context.Context, _ struct{}) (cartView, error) {
	c, err := v.liveCart(ctx)
	if err != nil {
		return emptyIfNone(err)
	}
	return v.shown(c), nil
}

// emptyIfNone shows an account with no cart as one with an empty cart.
func emptyIfNone(err error) (cartView, error) {
	if errors.Is(err, errNoCart) {
		return cartView{Warnings: []string{errNoCart.Message}}, nil
	}
	return cartView{}, err
}
