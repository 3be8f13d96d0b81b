package pyaterochka

import (
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
)

var limits = payment.Limits{Enabled: settingEnabled, MaxTotal: settingMaxTotal, MaxDaily: settingMaxDaily, DailyTimes: 3}

// An obstacle is an error as part of a result.
type obstacle struct {
	Code    string   `json:"code"`
	Message string   `json:"message"`
	Next    []string `json:"next,omitempty"`
}

// obstacleOf returns nil for a nil error.
func obstacleOf(err error) *obstacle {
	if e := server.AsError(err); e != nil {
		return &obstacle{e.Code, e.Message, e.Next}
	}
	return nil
}

// A requirement is something that a checkout still lacks.
type requirement struct {
	Name string `json:"requirement"`
	obstacle
}

// A checkout is everything that decides whether a cart can be paid for. The
// preview and both reads of confirm_order check it against the same requirements.
type checkout struct {
	cart    *cart
	method  *method // nil if none is chosen, or it has left the account
	made    choices
	revised floor // what the preview's recalculation said
}

// A floor is what the shop says of its minimum order. Either part may be unknown.
type floor struct {
	Minimum   upstream.Decimal `json:"minimum,omitzero"`
	Shortfall upstream.Decimal `json:"shortfall,omitzero"`
}

// missing returns the requirements that a checkout does not meet. What is not
// known is not met.
func (v *visit) missing(ctx context.Context, co checkout) []requirement {
	var list []requirement
	need := func(name string, err error) {
		if err != nil {
			list = append(list, requirement{name, *obstacleOf(err)})
		}
	}
	c := co.cart
	need("store", v.atStore(c))
	need("items", checkItems(c))
	need("total", v.checkTotal())
	if !isSet(c.Address) {
		need("address", unmet("The cart has no address. The person chooses one on the site."))
	}
	need("minimum", v.checkMinimum(co))
	if _, ok := c.Version.Get(); !ok && !v.lacks("version") {
		need("cart_version", v.unseen("version"))
	}
	need("delivery", v.checkDelivery(co))
	switch {
	case v.hasFlat(c, co.made):
	case c.Flat.Unbound():
		need("flat", v.unseen("flat"))
	default:
		need("flat", unmet("The flat is not set. Call set_order_details with flat, or with no_flat for a house."))
	}
	need("payment_method", v.checkMethod(ctx, co))
	return list
}

func unmet(format string, args ...any) error { return server.Errorf(codeNotReady, format, args...) }

// unseen is the error of a field that the cart has not been shown to have or to lack.
func (v *visit) unseen(field string) error {
	return server.Errorf(upstream.ContractUnverified, "The cart's %s is not known, so it cannot be checked.", field).Then(v.teachCheckout())
}

func checkItems(c *cart) error {
	switch {
	case len(c.Lines) == 0:
		return unmet("The cart is empty.")
	case slices.ContainsFunc(c.Lines, isUnavailable):
		return unmet("Some items are unavailable. Remove them, or lower their quantity.")
	}
	return nil
}

// shortfall returns how far the goods are below the minimum order, if that is
// known: from the shop, or else from the minimum that the person has set.
func (v *visit) shortfall(co checkout) (short decimal.Decimal, known bool) {
	c := co.cart
	if said := c.Shortfall.Or(co.revised.Shortfall); !said.IsAbsent() {
		return decimal.Max(said.Number(), decimal.Zero), true
	}
	minimum := c.Minimum.Or(co.revised.Minimum)
	if minimum.IsAbsent() {
		minimum, _ = upstream.ParseDecimal(v.config.String(settingMinTotal)) // the zero Decimal if it is not set
	}
	goods, summed := goodsAfterDiscounts(c)
	return decimal.Max(minimum.Number().Sub(goods), decimal.Zero), summed && !minimum.IsAbsent()
}

// goodsAfterDiscounts is the lowest sum that a minimum could be meant for.
func goodsAfterDiscounts(c *cart) (sum decimal.Decimal, known bool) {
	before, hasGoods := c.GoodsTotal.Get()
	if discount, ok := c.Discount.Get(); ok && hasGoods {
		return before.Number().Sub(discount.Number().Abs()), true
	}
	for _, l := range c.Lines {
		total, ok := l.Total.Get()
		if !ok {
			return sum, false
		}
		sum = sum.Add(total.Number())
	}
	return sum, true
}

func (v *visit) checkMinimum(co checkout) error {
	short, known := v.shortfall(co)
	switch {
	case known && short.IsPositive():
		return unmet("The goods are %s roubles short of the minimum order.", roubles(short))
	case known:
		return nil
	}
	return v.noMinimum()
}

// noMinimum is the error of a minimum order that is not known.
func (v *visit) noMinimum() error {
	if v.lacks("minimum") && v.lacks("shortfall") {
		return server.Errorf(upstream.ContractUnverified, "The shop does not state its minimum order. The person can set the one that the site shows, or 0.").
			Then(v.pack.Command("config", settingMinTotal, "AMOUNT"))
	}
	return v.unseen("minimum order")
}

func (v *visit) checkDelivery(co checkout) error {
	kind, slot := v.delivery(co.cart, co.made)
	takesSlot := v.takesSlot(kind)
	switch {
	case co.cart.DeliveryType.Unbound():
		return v.unseen("kind of delivery")
	case takesSlot && co.cart.IntervalID.Unbound():
		return v.unseen("slot")
	case kind == "" || takesSlot && slot == "":
		return unmet("No delivery is chosen. Call select_delivery_interval.")
	}
	return nil
}

func (v *visit) checkMethod(ctx context.Context, co checkout) error {
	shown := co.cart.PaymentMethodID
	switch {
	case co.method == nil:
		return unmet("No payment method of the account's is chosen. Call select_payment_method.")
	case v.absent("payment_method_select") || v.lacks("payment_method_id"):
	case shown.Unbound():
		return v.unseen("payment method")
	case shown.Or("") != co.method.id:
		return unmet("The cart does not show the chosen payment method. Call select_payment_method.")
	}
	return v.payable(ctx, *co.method)
}
