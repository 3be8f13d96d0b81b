package pyaterochka

import (
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// A cart is an order with the fields of its basket. With no basket it has no lines
// and no sums, and its StoreID is the order's, if that has one.
type cart struct {
	api.CartGetResult
	api.CartGetResultBasket
}

// version returns the cart's version as an argument, for a shop that wants it sent back.
func (c *cart) version() upstream.Optional[upstream.ID] { return unlessEmpty(c.Version.Or("")) }

// unpack makes a cart of an answer. An empty cart may come with no basket, but
// one that shows contents anywhere else has had its basket renamed or lost.
func (v *visit) unpack(ctx context.Context, r api.CartGetResult) (*cart, error) {
	basket, ok := r.Basket.Get()
	if !ok {
		if r.Basket.Unbound() || v.lacks("basket") || showsContents(r.Answer.Or(nil)) {
			return nil, v.lostBasket()
		}
		list, err := v.api.CartList(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(list.Orders, func(o api.CartListResultOrder) bool { return o.ID == r.ID && isSet(o.Lines) }) {
			return nil, v.lostBasket()
		}
		basket.StoreID = r.OrderStoreID.Or("")
	}
	// The fingerprint must see each field once, and none that kalka does not read.
	r.Basket, r.Answer = upstream.Optional[api.CartGetResultBasket]{}, upstream.Optional[upstream.Raw]{}
	return &cart{r, basket}, nil
}

func (v *visit) lostBasket() error {
	return server.Errorf(upstream.ContractDrift, "The cart cannot be read: its basket is not where it was, and it does not appear to be empty.").
		Then(v.pack.TeachCommand("cart_get"))
}

// contentNames are the reported fields that are empty or zero in an empty cart.
var contentNames = []string{"items", "items_count", "total_sum", "final_sum", "product_plu", "quantity"}

// showsContents reports whether any of contentNames, at any depth, holds something.
func showsContents(value upstream.Raw) bool {
	if kind := value.Kind(); kind != '{' && kind != '[' {
		return false
	}
	for name, member := range fixtures.Members(value) {
		if slices.Contains(contentNames, name) && isSet(upstream.Some(member)) {
			if n, err := decimal.NewFromString(fixtures.Text(member)); err != nil || !n.IsZero() {
				return true
			}
		}
		if showsContents(member) {
			return true
		}
	}
	return false
}

// totalField is the sum to pay, in the result of cart_get.
const totalField = "basket.total"

// checkTotal fails if the sum to pay is read from the same place as another field.
// Values cannot show a wrong binding: the shop's total need not be the sum of its parts.
func (v *visit) checkTotal() error {
	c := v.pack.Contract("cart_get")
	root, err := c.Uses(c.Active())
	if err != nil {
		return err
	}
	uses := slices.DeleteFunc(root.All(), func(u *contracts.Use) bool { return u.Unbound })
	i := slices.IndexFunc(uses, func(u *contracts.Use) bool { return u.Field.String() == totalField })
	if i < 0 {
		return v.unseen("sum to pay")
	}
	for _, other := range uses {
		if other != uses[i] && slices.Equal(other.Source, uses[i].Source) {
			return server.Errorf(upstream.ContractUnverified, "The sum to pay is read from %s, and so is %s, so it may not be what the shop would charge. "+
				"The person binds it to the field that holds the site's final sum.", word(other.Source.String()), other.Field).
				Then(v.pack.Command("contracts bind", "cart_get", totalField, "NEW_PATH"))
		}
	}
	return nil
}
