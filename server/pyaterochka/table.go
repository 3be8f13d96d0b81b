package pyaterochka

import (
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server"
)

// The toolsets.
const (
	setCatalog  = "catalog"
	setCart     = "cart"
	setCheckout = "checkout"
	setOrders   = "orders"
)

// onCart lists the operations of a tool that first finds and reads the cart.
func onCart(operations ...string) []string {
	return slices.Concat([]string{"cart_list", "cart_get"}, operations)
}

func (s *service) table() []server.Tool {
	return []server.Tool{
		server.NewTool(server.Spec{
			Name: "pyaterochka_status", Effect: contracts.Read,
			Description: "Say whether there is a session and a store, whether paying is on, which tools are ready, and what unblocks the others. Sends nothing.",
		}, visiting(s, (*visit).status)),

		server.NewTool(server.Spec{
			Name: "set_store", Toolset: setCatalog, Effect: contracts.Read, Local: true,
			Description: "Check a store by its SAP code, and save it as the one to shop in.",
		}, visiting(s, (*visit).setStore)),
		server.NewTool(server.Spec{
			Name: "find_nearest_store", Toolset: setCatalog, Effect: contracts.Read, Local: true,
			Calls:       []string{"store_find"},
			Description: "Find the store that delivers to a point that the person has chosen, or to the saved one. With select, save it as the store.",
		}, visiting(s, (*visit).findStore)),
		server.NewTool(server.Spec{
			Name: "list_categories", Toolset: setCatalog, Effect: contracts.Read,
			Calls:       []string{"categories"},
			Description: "List the store's categories and their subcategories.",
		}, visiting(s, (*visit).listCategories)),
		server.NewTool(server.Spec{
			Name: "search_products", Toolset: setCatalog, Effect: contracts.Read,
			Calls:       []string{"search"},
			Description: "Search the store, best in Russian. Gives live prices, and the price per kilogram or litre where it can be worked out.",
		}, visiting(s, (*visit).search)),
		server.NewTool(server.Spec{
			Name: "list_category_products", Toolset: setCatalog, Effect: contracts.Read,
			Calls:       []string{"category_products"},
			Description: "List one page of a category's products, with live prices.",
		}, visiting(s, (*visit).listCategory)),
		server.NewTool(server.Spec{
			Name: "get_product", Toolset: setCatalog, Effect: contracts.Read,
			Calls:       []string{"product_get"},
			Description: "Show one product: price, stock, ingredients, nutrients and attributes.",
		}, visiting(s, (*visit).getProduct)),
		server.NewTool(server.Spec{
			Name: "plan_shopping", Toolset: setCatalog, Effect: contracts.Read, NoPartial: true,
			Calls: []string{"search"},
			Description: "Search for a whole shopping list at once, and change nothing. Gives a pick and alternatives for each item, " +
				"marks doubtful matches, and totals the picks against the budget. Pass the picks to add_many_to_cart.",
		}, visiting(s, (*visit).plan)),

		server.NewTool(server.Spec{
			Name: "view_cart", Toolset: setCart, Effect: contracts.Read,
			Calls:       onCart(),
			Description: "Show the live cart, which the site and the app share. total is the sum to pay.",
		}, visiting(s, (*visit).viewCart)),
		server.NewTool(server.Spec{
			Name: "add_to_cart", Toolset: setCart, Effect: contracts.Write,
			Calls:       onCart("product_unit", "cart_add", "cart_set"),
			Description: "Add an amount of a product to whatever the cart holds of it, and show the cart.",
		}, visiting(s, (*visit).addToCart)),
		server.NewTool(server.Spec{
			Name: "add_many_to_cart", Toolset: setCart, Effect: contracts.Write,
			Calls:       onCart("product_unit", "cart_add", "cart_set"),
			Description: "Add several products to whatever the cart holds. Says what went in, what did not and why, and which prices have changed since they were listed.",
		}, visiting(s, (*visit).addMany)),
		server.NewTool(server.Spec{
			Name: "reorder", Toolset: setCart, Effect: contracts.Write,
			Calls:       onCart("active_orders", "order_history", "order_get", "product_unit", "cart_add", "cart_set"),
			Description: "Add the goods of an earlier order to whatever the cart holds. Pays nothing. Says what went in, what did not and why, and which prices have changed.",
		}, visiting(s, (*visit).reorder)),
		server.NewTool(server.Spec{
			Name: "update_cart_item", Toolset: setCart, Effect: contracts.Write, Destructive: true,
			Calls:       onCart("product_unit", "cart_add", "cart_set", "cart_delete"),
			Description: "Set the exact amount of a product in the cart, and show the cart. 0 removes it.",
		}, visiting(s, (*visit).updateItem)),
		server.NewTool(server.Spec{
			Name: "clear_cart", Toolset: setCart, Effect: contracts.Write, Destructive: true,
			Calls: onCart(), CallsIfPresent: []string{"cart_clear"},
			Description: "Remove everything from the cart, including what was added on the site or in the app.",
		}, visiting(s, (*visit).clearCart)),

		server.NewTool(server.Spec{
			Name: "list_delivery_intervals", Toolset: setCheckout, Effect: contracts.Read,
			Calls: onCart(), CallsIfPresent: []string{"delivery_intervals", "delivery_days"},
			Description: "List the kinds of delivery and the time slots on offer for the cart.",
		}, visiting(s, (*visit).listIntervals)),
		server.NewTool(server.Spec{
			Name: "select_delivery_interval", Toolset: setCheckout, Effect: contracts.Write,
			Calls: onCart("order_update"), CallsIfPresent: []string{"delivery_intervals", "delivery_days"},
			Description: "Choose how the cart is delivered: express, auto, or INTERVAL with a slot.",
		}, visiting(s, (*visit).selectInterval)),
		server.NewTool(server.Spec{
			Name: "set_order_details", Toolset: setCheckout, Effect: contracts.Write, Destructive: true,
			Calls: onCart("order_update"),
			Description: "Set the flat, entrance, floor or comment of the delivery. What is left out stays as it is. " +
				"All but the comment are remembered for later orders to the same house.",
		}, visiting(s, (*visit).setDetails)),
		server.NewTool(server.Spec{
			Name: "list_payment_methods", Toolset: setCheckout, Effect: contracts.Read,
			Calls:       []string{"payment_methods"},
			Description: "List the account's ways to pay, masked.",
		}, visiting(s, (*visit).listMethods)),
		server.NewTool(server.Spec{
			Name: "select_payment_method", Toolset: setCheckout, Effect: contracts.Write, Local: true,
			Calls: onCart("payment_methods"), CallsIfPresent: []string{"payment_method_select"},
			Description: "Choose how the cart will be paid for. Pays nothing.",
		}, visiting(s, (*visit).selectMethod)),
		server.NewTool(server.Spec{
			Name: "clear_preferred_payment_method", Toolset: setCheckout, Effect: contracts.Read, Local: true, Destructive: true,
			Description: "Forget the remembered way to pay. It stays in the account.",
		}, visiting(s, (*visit).forgetMethod)),
		server.NewTool(server.Spec{
			Name: "checkout_preview", Toolset: setCheckout, Effect: contracts.Write,
			Calls: onCart("payment_methods"), CallsIfPresent: []string{"payment_method_select", "cart_revise"},
			Description: "Have the shop recalculate the cart, and show the exact total and what is still missing. Pays nothing. " +
				"A ready preview has a confirmation_token, which lasts a few minutes and which any change to the cart voids.",
		}, visiting(s, (*visit).preview)),
		server.NewTool(server.Spec{
			Name: "confirm_order", Toolset: setCheckout, Effect: contracts.Money,
			Calls: onCart("payment_methods"),
			Description: "Place the order and CHARGE the person's money. Call it only once they have agreed to the total of the latest checkout_preview, " +
				"and never twice. It may give a payment_url, which only the person may open.",
		}, visiting(s, (*visit).confirm)),

		server.NewTool(server.Spec{
			Name: "active_orders", Toolset: setOrders, Effect: contracts.Read,
			Calls:       []string{"active_orders"},
			Description: "List the orders that are under way.",
		}, visiting(s, (*visit).activeOrders)),
		server.NewTool(server.Spec{
			Name: "order_history", Toolset: setOrders, Effect: contracts.Read,
			Calls:       []string{"order_history"},
			Description: "List one page of past orders, with their goods.",
		}, visiting(s, (*visit).history)),
		server.NewTool(server.Spec{
			Name: "get_order_status", Toolset: setOrders, Effect: contracts.Read,
			Calls:       []string{"order_get"},
			Description: "Show one order's status, total and goods.",
		}, visiting(s, (*visit).orderStatus)),
		server.NewTool(server.Spec{
			Name: "list_cancel_reasons", Toolset: setOrders, Effect: contracts.Read,
			CallsIfPresent: []string{"cancel_reasons"},
			Description:    "List the reasons that can be given for cancelling an order.",
		}, visiting(s, (*visit).listReasons)),
		server.NewTool(server.Spec{
			Name: "cancel_order", Toolset: setOrders, Effect: contracts.Write, Destructive: true,
			Calls: []string{"order_get", "order_cancel"}, CallsIfPresent: []string{"cancel_reasons"},
			Description: "Cancel an order that the person has named. It cannot be undone.",
		}, visiting(s, (*visit).cancel)),
	}
}
