// Package grocery is the toolset that shops for groceries through T-Bank: it
// finds stores and goods, keeps a cart, and places and cancels orders.
//
// It is not for use outside kalka.
package grocery

import (
	"context"
	"path/filepath"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "grocery", About: "Grocery delivery",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "grocery_stores", Effect: contracts.Read,
				Description: "Stores that deliver to the user's address, with the app_id and point_id that the other grocery tools need."}, bank.Reading(s, bank.Bearer, t.stores)),
			server.NewTool(server.Spec{Name: "grocery_search", Effect: contracts.Read,
				Description: "Goods in stock at a store, best match first."}, bank.Reading(s, bank.Bearer, t.search)),
			server.NewTool(server.Spec{Name: "grocery_plan_order", Effect: contracts.Read,
				Description: "Pick a good for each ingredient, past purchases first. It changes no cart."}, bank.Reading(s, bank.Bearer, t.plan)),
			server.NewTool(server.Spec{Name: "grocery_good_info", Effect: contracts.Read,
				Description: "A good's stock, ingredients and nutrition per 100 g."}, bank.Reading(s, bank.Bearer, t.good)),
			server.NewTool(server.Spec{Name: "grocery_rank", Effect: contracts.Read,
				Description: "Search, and sort all matches by price, weight or nutrition. Unknown values come last."}, bank.Reading(s, bank.Bearer, t.rank)),
			server.NewTool(server.Spec{Name: "grocery_cart", Effect: contracts.Read, NoPartial: true,
				Description: "The cart at a store. Only grocery_checkout with dry_run gives the sum to be charged."}, bank.Reading(s, bank.Bearer, t.cart)),
			server.NewTool(server.Spec{Name: "grocery_add_to_cart", Effect: contracts.Write, Destructive: true,
				Description: "Add to the counts in the cart. This wipes a cart at any other store: tell the user if it did."}, t.add),
			server.NewTool(server.Spec{Name: "grocery_set_cart", Effect: contracts.Write, Destructive: true,
				Description: "Set counts in the cart; other lines stay. This wipes a cart at any other store: tell the user if it did."}, t.set),
			server.NewTool(server.Spec{Name: "grocery_checkout", Effect: contracts.Money,
				Description: "Order the cart and pay, once the person confirms in a dialog. Call it with dry_run first for the final sum. It needs Chrome or Chromium."}, (&till{tools: t}).checkout),
			server.NewTool(server.Spec{Name: "grocery_order_status", Effect: contracts.Read,
				Description: "A grocery order, and whether it is paid."}, bank.Reading(s, bank.Bearer, t.status)),
			server.NewTool(server.Spec{Name: "grocery_order_cancel", Effect: contracts.Write, Destructive: true,
				Description: "Cancel a grocery order for good: agree it with the user first. A paid one is refunded."}, t.cancel),
		},
		Flows: []bank.Flow{{
			Title:    "Order groceries",
			Keywords: "grocery groceries food delivery cart basket checkout recipe ingredients nutrition продукты еда доставка корзина заказать рецепт ингредиенты калории",
			Text: "grocery_stores gives app_id and point_id: let the user choose the store. Find goods with grocery_search, grocery_rank or, for a list, grocery_plan_order. " +
				"grocery_add_to_cart and grocery_set_cart change the cart; the bank keeps one store's cart at a time. " +
				"grocery_checkout with dry_run gives the final sum. Show it and the cart, then call it again with expected_sum: the person confirms in a dialog, so ask no question of your own. " +
				"After OUTCOME_UNKNOWN call grocery_order_status, and do not order again.",
		}},
	}
}

type tools struct{ *bank.Session }

// An outlet is one shop of one retailer. There is no default.
type outlet struct {
	AppID   upstream.ID `json:"app_id,omitzero" about:"Required"`
	PointID upstream.ID `json:"point_id,omitzero" about:"Required"`
}

const noStoreContext = "NO_STORE_CONTEXT"

func (p outlet) check() error {
	if p.AppID == "" || p.PointID == "" {
		return server.Errorf(noStoreContext, "Give both app_id and point_id. Take them from grocery_stores.")
	}
	return nil
}

// turn lets one change of a cart, or one checkout, run at a time, across processes.
func (t tools) turn(ctx context.Context) (done func(), err error) {
	return vault.Lock(ctx, filepath.Join(t.Pack.StateDir(), "grocery.lock"))
}

// A number is a decimal that the service may not have given.
type number = upstream.Optional[upstream.Decimal]

// plain drops trailing zeros: the service writes one piece as 1.0.
func plain(d upstream.Decimal) upstream.Decimal { return sums.Trimmed(d.Number()) }

// compareKnown orders two numbers, of which an unknown one is last in either direction.
func compareKnown(a, b number, descending bool) int {
	x, hasX := a.Get()
	y, hasY := b.Get()
	switch {
	case hasX && hasY && descending:
		return y.Number().Cmp(x.Number())
	case hasX && hasY:
		return x.Number().Cmp(y.Number())
	case hasX:
		return -1
	case hasY:
		return 1
	}
	return 0
}
