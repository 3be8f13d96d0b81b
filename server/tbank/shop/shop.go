// Package shop is the toolset that reads T-Bank's marketplace.
//
// It is not for use outside kalka.
package shop

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/shopapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "shop", About: "The marketplace",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "shop_search", Effect: contracts.Read,
				Description: "Searches the bank's marketplace for goods (not groceries). No tool orders them."}, bank.Reading(s, bank.Bearer, t.search)),
			server.NewTool(server.Spec{Name: "shop_cart", Effect: contracts.Read,
				Description: "The user's marketplace carts, one for each seller."}, bank.Reading(s, bank.Bearer, t.carts)),
		},
		Flows: []bank.Flow{{
			Title:    "Marketplace",
			Keywords: "shop shopping marketplace goods шопинг маркетплейс товар товары",
			Text:     "shop_search finds goods, and shop_cart shows the carts. No request is known for changing a cart or ordering: the user does that in the app.",
		}},
	}
}

type tools struct{ *bank.Session }

type searchArgs struct {
	Query  string `json:"query" min:"1" max:"200"`
	Limit  int64  `json:"limit" default:"20" max:"100"`
	Offset int64  `json:"offset,omitzero" max:"10000"`
}

type product struct {
	ID        server.Text             `json:"sku_id"`
	Name      server.Text             `json:"name"`
	Price     upstream.Decimal        `json:"price_rub"`
	OldPrice  upstream.Decimal        `json:"old_price_rub,omitzero"`
	Discount  server.Text             `json:"discount,omitzero"`
	Rating    server.Text             `json:"rating,omitzero"`
	Ratings   server.Text             `json:"ratings,omitzero"`
	Available upstream.Optional[bool] `json:"available,omitzero"`
	Seller    server.Text             `json:"seller,omitzero"`
	PointID   server.Text             `json:"point_id,omitzero"`
}

type productList struct {
	Total      upstream.Optional[int64] `json:"total,omitzero"`
	NextOffset int64                    `json:"next_offset,omitzero"`
	Note       string                   `json:"note,omitzero"`
	Products   []product                `json:"products"`
}

func (t tools) search(ctx context.Context, a searchArgs) (out productList, err error) {
	request := shopapi.ShopSearchArgs{Text: a.Query, Size: cmp.Or(a.Limit, 20), Offset: a.Offset}
	at, err := shopapi.New(t.Upstream).ShopAddress(ctx)
	switch failure := server.AsError(err); {
	case failure != nil && failure.Code == string(upstream.SessionExpired):
		return out, err
	case failure != nil:
		out.Note = "The delivery address could not be read (" + failure.Code + "), so prices and stock may differ there."
	case at.Latitude.IsZero() || at.Longitude.IsZero():
		out.Note = "No delivery address is saved, so prices and stock may differ at the user's."
	default:
		request.Latitude, request.Longitude = at.Latitude, at.Longitude
	}
	answer, err := shopapi.New(t.Upstream).ShopSearch(ctx, request)
	sellers := map[server.Text]server.Text{}
	for _, p := range answer.Partners.Or(nil) {
		sellers[bank.Text(p.ID)] = bank.Text(p.Name)
	}
	delete(sellers, "")
	for _, p := range answer.Products {
		out.Products = append(out.Products, product{
			cmp.Or(bank.Text(p.SKUID), bank.Text(p.ID)), bank.Text(p.Name), p.Price.Or(upstream.Decimal{}), p.OldPrice.Or(upstream.Decimal{}),
			bank.Text(p.Discount), bank.Text(p.Rating), bank.Text(p.Ratings), p.Available, sellers[bank.Text(p.SellerID)], bank.Text(p.PointID),
		})
	}
	shown := int64(len(out.Products))
	if total, known := answer.Total.Get(); shown > 0 && a.Offset+shown < total || !known && shown >= request.Size {
		out.NextOffset = a.Offset + shown
	}
	out.Total = answer.Total
	return out, err
}

type cartArgs struct {
	Limit int `json:"limit" default:"20" about:"Items of each cart; 0 for all"`
}

type item struct {
	Name     server.Text      `json:"name"`
	Quantity upstream.Decimal `json:"quantity"`
	Total    bank.Money       `json:"total"`
}

type cart struct {
	ID       server.Text `json:"cart_id"`
	Seller   server.Text `json:"seller"`
	SellerID server.Text `json:"seller_id,omitzero"`
	// Total is of all the items, and unknown if any of them has no price.
	Total bank.Money `json:"total"`
	More  string     `json:"more,omitzero"`
	Items []item     `json:"items"`
}

type cartList struct {
	Carts []cart `json:"carts"`
}

func (t tools) carts(ctx context.Context, a cartArgs) (out cartList, err error) {
	answer, err := shopapi.New(t.Upstream).ShopCarts(ctx)
	for _, c := range answer.Carts {
		items := c.Items.Or(nil)
		if len(items) == 0 {
			for _, g := range c.Goods.Or(nil) {
				items = append(items, shopapi.ShopCartsResultCartItem(g))
			}
		}
		shown, sum, priced := cart{ID: bank.Text(c.ID), Seller: bank.Text(c.Seller), SellerID: bank.Text(c.SellerID)}, decimal.Zero, true
		for _, i := range items {
			line := item{Name: bank.Text(i.Name), Quantity: i.Quantity.Or(upstream.Decimal{})}
			kopecks, ok := i.Kopecks.Get()
			if priced = priced && ok; ok {
				line.Total = bank.NewMoney(decimal.New(kopecks, -2), "RUB")
			}
			shown.Items, sum = append(shown.Items, line), sum.Add(line.Total.Amount.Number())
		}
		if priced {
			shown.Total = bank.NewMoney(sum, "RUB")
		}
		if a.Limit > 0 && len(items) > a.Limit {
			shown.Items, shown.More = shown.Items[:a.Limit], fmt.Sprintf("%d of %d items shown. For more, call again with a larger limit.", a.Limit, len(items))
		}
		out.Carts = append(out.Carts, shown)
	}
	return out, err
}
