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

func calls(operations ...string) needs { return needs{always: operations} }

// onCart is calls for a tool that first finds and reads the cart.
func onCart(operations ...string) needs {
	return calls(slices.Concat([]string{"cart_list", "cart_get"}, operations)...)
}

func (n needs) orWithout(operations ...string) needs {
	n.unlessAbsent = operations
	return n
}

func (s *service) table() []row {
	spec := func(effect contracts.Effect) func(toolset, name, description string) server.Spec {
		return func(toolset, name, description string) server.Spec {
			return server.Spec{Name: name, Toolset: toolset, Description: description, Effect: effect}
		}
	}
	read, write, money := spec(contracts.Read), spec(contracts.Write), spec(contracts.Money)
	local := func(s server.Spec) server.Spec { s.Local = true; return s }
	final := func(s server.Spec) server.Spec { s.Destructive = true; return s }

	return []row{
		newRow(s, read("", "pyaterochka_status",
			"Say whether there is a session and a store, whether paying is on, which tools are ready, and what unblocks the others. Sends nothing."),
			calls(), (*visit).status),

		newRow(s, local(read(setCatalog, "set_store", "Save the store to shop in, by its SAP code.")),
			calls(), (*visit).setStore),
		newRow(s, local(read(setCatalog, "find_nearest_store",
			"Find the store that delivers to a point that the person has chosen, or to the saved one. With select, save it as the store.")),
			calls("store_find"), (*visit).findStore),
		newRow(s, read(setCatalog, "list_categories", "List the store's categories and their subcategories."),
			calls("categories"), (*visit).listCategories),
		newRow(s, read(setCatalog, "search_products",
			"Search the store, best in Russian. Gives live prices, and the price per kilogram or litre where it can be worked out."),
			calls("search"), (*visit).search),
		newRow(s, read(setCatalog, "list_category_products", "List one page of a category's products, with live prices."),
			calls("category_products"), (*visit).listCategory),
		newRow(s, read(setCatalog, "get_product", "Show one product: price, stock, ingredients, nutrients and attributes."),
			calls("product_get"), (*visit).getProduct),

		newRow(s, read(setCart, "view_cart", "Show the live cart, which the site and the app share. total is the sum to pay."),
			onCart(), (*visit).viewCart),
		newRow(s, write(setCart, "add_to_cart", "Add an amount of a product to whatever the cart holds of it, and show the cart."),
			onCart("product_unit", "cart_add", "cart_set"), (*visit).addToCart),
		newRow(s, write(setCart, "update_cart_item", "Set the exact amount of a product in the cart, and show the cart. 0 removes it."),
			onCart("product_unit", "cart_add", "cart_set", "cart_delete"), (*visit).updateItem),
		newRow(s, final(write(setCart, "clear_cart", "Remove everything from the cart, including what was added on the site or in the app.")),
			onCart().orWithout("cart_clear"), (*visit).clearCart),

		newRow(s, read(setCheckout, "list_delivery_intervals", "List the kinds of delivery and the time slots on offer for the cart."),
			onCart("delivery_intervals"), (*visit).listIntervals),
		newRow(s, write(setCheckout, "select_delivery_interval", "Choose how the cart is delivered: express, auto, or INTERVAL with a slot."),
			onCart("order_update").orWithout("delivery_intervals"), (*visit).selectInterval),
		newRow(s, write(setCheckout, "set_order_details", "Set the flat, entrance, floor or comment of the delivery. What is left out stays as it is."),
			onCart("order_update"), (*visit).setDetails),
		newRow(s, read(setCheckout, "list_payment_methods", "List the account's ways to pay, masked."),
			calls("payment_methods"), (*visit).listMethods),
		newRow(s, local(write(setCheckout, "select_payment_method", "Choose how the cart will be paid for. Pays nothing.")),
			onCart("payment_methods").orWithout("payment_method_select"), (*visit).selectMethod),
		newRow(s, local(read(setCheckout, "clear_preferred_payment_method", "Forget the remembered way to pay. It stays in the account.")),
			calls(), (*visit).forgetMethod),
		newRow(s, write(setCheckout, "checkout_preview",
			"Have the shop recalculate the cart, and show the exact total and what is still missing. Pays nothing. "+
				"A ready preview has a confirmation_token, which lasts a few minutes and which any change to the cart voids."),
			previewing, (*visit).preview),
		newRow(s, money(setCheckout, "confirm_order",
			"Place the order and CHARGE the person's money. Call it only once they have agreed to the total of the latest checkout_preview, "+
				"and never twice. It may give a payment_url, which only the person may open."),
			onCart("payment_methods"), (*visit).confirm),

		newRow(s, read(setOrders, "active_orders", "List the orders that are under way."),
			calls("active_orders"), (*visit).activeOrders),
		newRow(s, read(setOrders, "order_history", "List one page of past orders."),
			calls("order_history"), (*visit).history),
		newRow(s, read(setOrders, "get_order_status", "Show one order's status and total."),
			calls("order_get"), (*visit).orderStatus),
		newRow(s, read(setOrders, "list_cancel_reasons", "List the reasons that can be given for cancelling an order."),
			calls().orWithout("cancel_reasons"), (*visit).listReasons),
		newRow(s, final(write(setOrders, "cancel_order", "Cancel an order that the person has named. It cannot be undone.")),
			cancelling, (*visit).cancel),
	}
}

var (
	previewing = onCart("payment_methods").orWithout("payment_method_select", "cart_revise")
	cancelling = calls("order_get", "order_cancel").orWithout("cancel_reasons")
)
