package grocery

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/groceryapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// The codes of what can be wrong with a cart.
const (
	cartEmpty        = "CART_EMPTY"
	cartReadFailed   = "CART_READ_FAILED"
	contextMismatch  = "CART_CONTEXT_MISMATCH"
	quantityConflict = "CART_QUANTITY_CONFLICT"
)

type line struct {
	ID    upstream.ID      `json:"id"`
	Name  server.LongText  `json:"name,omitzero"`
	Count upstream.Decimal `json:"count"`
	Price bank.Money       `json:"price,omitzero"`
	// Available is absent where the stock is unknown.
	Available number `json:"available,omitzero"`
}

func lineOf(g groceryapi.GroceryCartGetResultCartGood) line {
	return line{g.ID, server.LongText(g.Name.Or("")), plain(g.Count), bank.Roubles(g.Price), plainIf(g.Available)}
}

// checkStock names every line whose count is above its stock. The store keeps such
// a count, leaves the excess out of its sum, and then fails the delivery.
func checkStock(lines []line) *server.Error {
	var over struct {
		Lines []line `json:"lines"`
	}
	for _, l := range lines {
		if stock, known := l.Available.Get(); known && l.Count.Number().GreaterThan(stock.Number()) {
			over.Lines = append(over.Lines, l)
		}
	}
	if over.Lines == nil {
		return nil
	}
	e := server.Errorf(quantityConflict, "The count is above the store's stock in %d of the lines. Agree lower counts with the user, and set them with grocery_set_cart.", len(over.Lines))
	e.Details = over
	return e
}

// A cart is what one retailer holds for the user. It is empty at a store that was never used.
type cart struct {
	groceryapi.GroceryCartGetResultCart
	appID upstream.ID // "" if the answer does not say
	store string
	lines []line
}

func (t tools) readCart(ctx context.Context, appID upstream.ID) (cart, error) {
	answer, err := groceryapi.New(t.Upstream).GroceryCartGet(ctx, groceryapi.GroceryCartGetArgs{AppID: appID})
	if err != nil {
		return cart{}, err
	}
	found, exists := answer.Cart.Get()
	goods, listed := found.Goods.Get()
	// A write replaces the whole cart, so one with no list is empty only if nothing suggests goods.
	if !listed && suggestsGoods(answer.Whole) {
		field := "cart"
		if exists {
			field = "cart.goods"
		}
		return cart{}, server.Errorf(upstream.ContractDrift, "%s: The bank's answer suggests goods, but has no %s where grocery_cart_get expects it.", contracts.FieldRemoved, field).
			Then(t.Pack.Command("contracts bind", "grocery_cart_get", field, "NEW_PATH"))
	}
	c := cart{GroceryCartGetResultCart: found, appID: answer.AppID.Or(""), store: answer.Store.Or("")}
	for _, g := range goods {
		c.lines = append(c.lines, lineOf(g))
	}
	return c, nil
}

// suggestsGoods reports whether an answer holds a list of objects, or a sum or count
// above zero. It does not look at the terms of delivery, which an empty cart has too.
func suggestsGoods(v upstream.Raw) bool {
	for name, member := range fixtures.Members(v) {
		words := redact.Words(name)
		amount, err := upstream.ParseDecimal(fixtures.Text(member))
		switch {
		case slices.Contains(words, "delivery"), slices.Contains(words, "min"):
		case v.Kind() == '[' && member.Kind() == '{':
			return true
		case member.Kind() == '{', member.Kind() == '[':
			if suggestsGoods(member) {
				return true
			}
		case err == nil && amount.Number().IsPositive() && slices.ContainsFunc(words, isTally):
			return true
		}
	}
	return false
}

func isTally(word string) bool {
	return slices.Contains([]string{"sum", "total", "amount", "count", "quantity"}, word)
}

func (c cart) isElsewhere(p outlet) bool { return c.appID != "" && c.appID != p.AppID }

// checkPlace reports a cart that is another retailer's, or another outlet's.
func (c cart) checkPlace(p outlet) *server.Error {
	switch point := c.PointID.Or(p.PointID); {
	case c.isElsewhere(p):
		return server.Errorf(contextMismatch, "The bank answered with the cart of app_id %s, and not of %s.", c.appID, p.AppID)
	case point != p.PointID:
		return server.Errorf(contextMismatch, "The cart is at point_id %s, and not at %s. Use that outlet, or move the cart by changing it here.", point, p.PointID)
	}
	return nil
}

type cartView struct {
	Lines         []line          `json:"lines"`
	GoodsSum      bank.Money      `json:"goods_sum,omitzero"`
	DeliveryPrice bank.Money      `json:"delivery_price,omitzero"`
	Sum           bank.Money      `json:"estimated_sum,omitzero"`
	MinSum        bank.Money      `json:"min_sum,omitzero"`
	NextTariff    nextTariff      `json:"next_tariff,omitzero"`
	Address       server.Text     `json:"address,omitzero"`
	Problems      []*server.Error `json:"problems,omitempty"`
}

// A nextTariff is what delivery would cost with more in the cart.
type nextTariff struct {
	From          bank.Money `json:"from_goods_sum,omitzero"`
	DeliveryPrice bank.Money `json:"delivery_price,omitzero"`
}

func (c cart) address() server.Text {
	return server.Text(c.Address.Or(groceryapi.GroceryCartGetResultCartAddress{}).Value)
}

func (c cart) view(p outlet) cartView {
	v := cartView{
		Lines: c.lines, GoodsSum: bank.Roubles(c.GoodsSum), DeliveryPrice: bank.Roubles(c.DeliveryPrice), Sum: bank.Roubles(c.Sum), MinSum: bank.Roubles(c.MinSum),
		NextTariff: nextTariff{bank.Roubles(c.NextFrom), bank.Roubles(c.NextPrice)}, Address: c.address(),
	}
	for _, problem := range []*server.Error{c.checkPlace(p), checkStock(c.lines)} {
		if problem != nil {
			v.Problems = append(v.Problems, problem)
		}
	}
	return v
}

func (t tools) cart(ctx context.Context, p outlet) (cartView, error) {
	if err := p.check(); err != nil {
		return cartView{}, err
	}
	c, err := t.readCart(ctx, p.AppID)
	return c.view(p), err
}
