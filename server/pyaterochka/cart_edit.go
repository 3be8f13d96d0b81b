package pyaterochka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

var maxQuantity = decimal.NewFromInt(100)

// editable fails for a cart that is being paid for. The payment holds no amount,
// so a change now could alter what is charged, past the ceiling and unconfirmed.
// The caller has locked the cart, so no payment can start before its change ends.
func (v *visit) editable(id upstream.ID) error {
	attempts, err := v.journal.Blocking(limits, paymentKey(id))
	if err != nil {
		return err
	}
	for _, a := range attempts {
		if a.State.Open() {
			return server.Errorf(codePaymentOpen, "Nothing was sent: attempt %s to pay for this cart is %s, and a change could alter what is charged. "+
				"get_order_status settles it once the order is paid or cancelled. If it will not be paid, the person settles it.", a.ID, a.State).
				Then(v.pack.Command("attempts"))
		}
	}
	return nil
}

// editableCart is ownCart for a tool that is about to change it.
func (v *visit) editableCart(ctx context.Context) (*cart, error) {
	c, err := v.ownCart(ctx)
	if err != nil {
		return nil, err
	}
	return c, v.editable(c.ID)
}

// change makes one change to a cart, and reads the cart back. The preview is void
// before anything is sent. If the outcome is unclear, the error holds the cart.
func (v *visit) change(ctx context.Context, locked *lockedCart, id upstream.ID, write func() error) (*cart, error) {
	if err := locked.void(); err != nil {
		return nil, err
	}
	err := write()
	if err != nil && !isUnknown(err) {
		return nil, err
	}
	c, readErr := v.readCart(ctx, id)
	switch {
	case err != nil && readErr == nil:
		e := server.AsError(v.advise(err))
		e.Message += " The details show the cart as it is now."
		e.Details = showCart(c)
		return nil, e
	case err != nil:
		return nil, err
	case readErr != nil:
		e := server.AsError(v.advise(readErr))
		e.Message = "The shop took the change, so do not make it again, but the cart could not be read back. " + e.Message
		return nil, e
	}
	return c, nil
}

type addArgs struct {
	productArgs
	Quantity upstream.Decimal `json:"quantity,omitzero" about:"In the product's unit, and a multiple of its step. One step if left out" min:"0" max:"100"`
}

func (v *visit) addToCart(ctx context.Context, a addArgs) (cartView, error) {
	if !a.Quantity.IsAbsent() && a.Quantity.Number().IsZero() {
		return cartView{}, server.Errorf(upstream.InvalidArgument, "Adding 0 changes nothing. To remove a product, call update_cart_item with 0.")
	}
	return v.put(ctx, a.ProductID, a.Quantity, true)
}

type updateArgs struct {
	productArgs
	Quantity upstream.Decimal `json:"quantity" about:"In the product's unit, and a multiple of its step" min:"0" max:"100"`
}

func (v *visit) updateItem(ctx context.Context, a updateArgs) (cartView, error) {
	if a.Quantity.Number().IsZero() {
		return v.remove(ctx, func(l api.CartGetResultBasketLine) bool { return l.ProductID == a.ProductID })
	}
	return v.put(ctx, a.ProductID, a.Quantity, false)
}

// soldAs reads how a product is sold.
func (v *visit) soldAs(ctx context.Context, id upstream.ID) (api.ProductUnitResult, error) {
	store, err := v.store()
	if err != nil {
		return api.ProductUnitResult{}, err
	}
	p, err := v.api.ProductUnit(ctx, api.ProductUnitArgs{StoreID: store, ProductID: id})
	if err == nil && (p.ID != id || !p.Step.Number().IsPositive()) {
		return p, server.Errorf(codeUnavailable, "The shop does not say how product %s is sold.", id)
	}
	return p, v.noSuchProduct(err, id)
}

// inSteps checks a quantity against a product's step. With none, it returns one step.
func inSteps(p api.ProductUnitResult, quantity upstream.Decimal) (decimal.Decimal, error) {
	step, amount := p.Step.Number(), cmp.Or(quantity, p.Step).Number()
	if amount.Mod(step).IsZero() {
		return amount, nil
	}
	below := amount.Sub(amount.Mod(step))
	return amount, server.Errorf(upstream.InvalidArgument, "Product %s is sold in steps of %s %s. The nearest amounts are %s and %s.",
		p.ID, step, word(p.Unit), below, below.Add(step))
}

// nearestSteps rounds an amount to whole steps, and to at least one.
func nearestSteps(amount, step decimal.Decimal) decimal.Decimal {
	return decimal.Max(amount.DivRound(step, 0).Mul(step), step)
}

// put sets the amount of a product, or adds to it.
func (v *visit) put(ctx context.Context, id upstream.ID, quantity upstream.Decimal, add bool) (cartView, error) {
	locked, err := v.lockCart(ctx)
	if err != nil {
		return cartView{}, err
	}
	defer locked.close()
	p, err := v.soldAs(ctx, id)
	if err != nil {
		return cartView{}, err
	}
	amount, err := inSteps(p, quantity)
	if err != nil {
		return cartView{}, err
	}
	c, err := v.editableCart(ctx)
	if err != nil && !errors.Is(err, errNoCart) {
		return cartView{}, err
	}
	had := amountOf(c, id)
	if add {
		amount = amount.Add(had)
	}
	if err := admitAmount(p, had, amount); err != nil {
		return cartView{}, err
	}
	if c == nil {
		if c, err = v.startCart(ctx, locked); err != nil {
			return cartView{}, err
		}
	}
	c, err = v.setLine(ctx, locked, c, p, amount)
	if err != nil {
		return cartView{}, err
	}
	view := v.shown(c)
	if now := amountOf(c, id); !now.Equal(amount) {
		view.Warnings = append(view.Warnings, fmt.Sprintf("The shop was asked for %s of product %s, and the cart holds %s.", amount, id, now))
	}
	if stock := p.Stock.Number(); amount.GreaterThan(stock) {
		view.Warnings = append(view.Warnings, fmt.Sprintf("The store lists only %s of product %s in stock.", stock, id))
	}
	return view, nil
}

// admitAmount says why a line cannot go from one amount to another, or returns nil.
func admitAmount(p api.ProductUnitResult, had, amount decimal.Decimal) error {
	switch {
	case amount.GreaterThan(maxQuantity):
		return server.Errorf(upstream.InvalidArgument, "That would make %s of product %s, and the most is %s.", amount, p.ID, maxQuantity)
	case !p.Available && amount.GreaterThan(had):
		return server.Errorf(codeUnavailable, "Product %s is not available at this store.", p.ID)
	}
	return nil
}

// setLine has the cart hold an amount of a product, and returns it as it then is.
func (v *visit) setLine(ctx context.Context, locked *lockedCart, c *cart, p api.ProductUnitResult, amount decimal.Decimal) (*cart, error) {
	return v.change(ctx, locked, c.ID, func() (err error) {
		if lineOf(c, p.ID) != nil {
			_, err = v.api.CartSet(ctx, api.CartSetArgs{CartID: c.ID, ProductID: p.ID, Quantity: sums.Trimmed(amount), Unit: upstream.Some(p.Unit)})
		} else {
			_, err = v.api.CartAdd(ctx, api.CartAddArgs{CartID: c.ID, ProductID: p.ID, Quantity: sums.Trimmed(amount), Unit: p.Unit})
		}
		return err
	})
}

// amountOf returns how much of a product a cart, which may be nil, holds.
func amountOf(c *cart, product upstream.ID) decimal.Decimal {
	if c != nil {
		if l := lineOf(c, product); l != nil {
			return l.Quantity.Number()
		}
	}
	return decimal.Zero
}

// remove deletes the lines that are picked, one by one. It also works at another
// store, since it cannot add to what is bought.
func (v *visit) remove(ctx context.Context, pick func(api.CartGetResultBasketLine) bool) (cartView, error) {
	return v.shrink(ctx, pick, func(c *cart) error {
		for _, l := range c.Lines {
			if pick(l) {
				if _, err := v.api.CartDelete(ctx, api.CartDeleteArgs{CartID: c.ID, ProductID: l.ProductID}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (v *visit) clearCart(ctx context.Context, _ struct{}) (cartView, error) {
	all := func(api.CartGetResultBasketLine) bool { return true }
	if v.absent("cart_clear") {
		return v.remove(ctx, all)
	}
	return v.shrink(ctx, all, func(c *cart) error {
		_, err := v.api.CartClear(ctx, api.CartClearArgs{CartID: c.ID})
		return err
	})
}

// shrink has write take the picked lines out of the cart, if it has any.
func (v *visit) shrink(ctx context.Context, pick func(api.CartGetResultBasketLine) bool, write func(*cart) error) (cartView, error) {
	locked, err := v.lockCart(ctx)
	if err != nil {
		return cartView{}, err
	}
	defer locked.close()
	c, err := v.liveCart(ctx)
	if err != nil {
		return emptyIfNone(err)
	}
	if err := v.editable(c.ID); err != nil {
		return cartView{}, err
	}
	if slices.ContainsFunc(c.Lines, pick) {
		if c, err = v.change(ctx, locked, c.ID, func() error { return write(c) }); err != nil {
			return cartView{}, err
		}
	}
	view := v.shown(c)
	if slices.ContainsFunc(c.Lines, pick) {
		view.Warnings = append(view.Warnings, "The shop took the removal, but the cart still holds some of what was removed.")
	}
	return view, nil
}
