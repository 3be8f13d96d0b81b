package pyaterochka

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/guide"
)

// An access is what the saved session opens. The catalogue needs no login, but
// does need the headers that any capture saves.
type access struct{ catalog, account bool }

func (v *visit) access() (access, error) {
	secrets, err := v.pack.Vault().Read()
	if err != nil {
		return access{}, err
	}
	// A stand-in may take any session, unless the person is logging in to it.
	anyWillDo := v.pack.Home().IsStandIn() && secrets.Empty() && !guide.Begun(v.pack)
	account := v.pack.LoggedIn(secrets) || anyWillDo
	return access{catalog: account || !secrets.Empty(), account: account}, nil
}

// hindrance returns the first thing that keeps a tool from finishing, or nil. It sends nothing.
func (v *visit) hindrance(ctx context.Context, tool server.Spec, has access) error {
	operations := tool.Operations(v.absent)
	if tool.Name == "confirm_order" { // which is no use without a preview
		operations = v.called("checkout_preview")
	}
	if len(operations) == 0 {
		return nil
	}
	if !has.account && (tool.Toolset != setCatalog || !has.catalog) {
		return server.Errorf(upstream.SessionExpired, "No session is saved.").Then(v.pack.TeachCommand("cart_list"))
	}
	for _, operation := range operations {
		if err := v.usable(ctx, operation); err != nil {
			return err
		}
	}
	takesStore := slices.ContainsFunc(operations, func(operation string) bool { return v.pack.Contract(operation).Args.Field("store_id") != nil })
	// The cart can be seen and emptied at any store, and with no cart there is nothing to see or empty.
	needsCart := slices.Contains(operations, "cart_get") && tool.Name != "view_cart" && tool.Name != "clear_cart"
	if _, err := v.store(); err != nil && (takesStore || needsCart) {
		return err
	}
	if needsCart && v.cartIsGone() {
		if err := v.canStartCart(ctx); err != nil {
			return err
		}
	}
	switch tool.Name {
	case "select_delivery_interval":
		return v.canChooseDelivery()
	case "set_order_details":
		return v.canSetFlat()
	case "checkout_preview":
		return v.canBeReady(ctx)
	case "confirm_order":
		return cmp.Or(v.canBeReady(ctx), v.mayPay())
	}
	return nil
}

// usable is blocked, but for a read that has an older route to fall back on.
func (v *visit) usable(ctx context.Context, operation string) error {
	if c := v.pack.Contract(operation); c.Effect == contracts.Read && v.isGuess(operation) && v.pack.Unverified(c) == nil {
		return nil
	}
	return v.blocked(ctx, operation)
}

func (v *visit) canChooseDelivery() error {
	switch {
	case !v.canSend("delivery_type"):
		return v.cannotSend("delivery_type")
	case !v.canSend("interval_id") && v.hasSlots():
		return v.cannotSend("interval_id")
	}
	return nil
}

func (v *visit) canSetFlat() error {
	if v.canSend("flat") || v.config.Bool(settingNoFlat) {
		return nil
	}
	return v.cannotSend("flat")
}

// canBeReady returns why no preview at all could be ready, or nil.
func (v *visit) canBeReady(ctx context.Context) error {
	for _, operation := range v.called("select_delivery_interval") {
		if err := v.blocked(ctx, operation); err != nil {
			return err
		}
	}
	if err := cmp.Or(v.canChooseDelivery(), v.canSetFlat()); err != nil {
		return err
	}
	checked := map[string]bool{
		"version": true, "delivery_type": true, "interval_id": v.hasSlots(),
		"flat": !v.config.Bool(settingNoFlat), "payment_method_id": !v.absent("payment_method_select"),
	}
	for _, field := range slices.Sorted(maps.Keys(checked)) {
		if checked[field] && !v.reads("cart_get", field) && !v.lacks(field) {
			return v.unseen(field)
		}
	}
	if !v.knowsMinimum() {
		return v.noMinimum()
	}
	return cmp.Or(v.checkTotal(), v.canPaySomehow(ctx))
}

// reads reports whether any of some fields of a result has a place in the answer.
func (v *visit) reads(operation string, fields ...string) bool {
	bind := v.pack.Contract(operation).Active().Bind
	return slices.ContainsFunc(fields, func(field string) bool {
		source, listed := bind[field]
		return !listed || source != nil
	})
}

func (v *visit) knowsMinimum() bool {
	revised := !v.absent("cart_revise") && v.reads("cart_revise", "minimum", "shortfall")
	return revised || v.reads("cart_get", "minimum", "shortfall") || v.config.String(settingMinTotal) != ""
}

// canPaySomehow returns nil if any of the ways to pay can be used, and otherwise why the first cannot.
func (v *visit) canPaySomehow(ctx context.Context) error {
	var first error
	for _, c := range v.pack.Contracts {
		if c.Effect != contracts.Money {
			continue
		}
		err := v.blocked(ctx, c.Operation)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// mayPay returns why the settings or the journal allow no payment, or nil.
func (v *visit) mayPay() error {
	if _, err := v.journal.Recent(); err != nil {
		return err
	}
	_, err := v.journal.Ceiling(limits)
	if err != nil && server.AsError(err).Code == payment.Disabled && guide.Unfinished(v.pack) {
		return server.Errorf(payment.Disabled, "Paying is off until set-up is finished.").Then(v.teachCheckout())
	}
	return err
}

// lastCartsPath is the file that lists the ids of the carts that the account had when a tool last looked.
func (v *visit) lastCartsPath() string { return filepath.Join(v.pack.StateDir(), "last-carts") }

func (v *visit) noteCarts(ids []upstream.ID) {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(word(id) + "\n")
	}
	if had, err := os.ReadFile(v.lastCartsPath()); err != nil || string(had) != text.String() {
		_ = vault.WriteFile(v.lastCartsPath(), []byte(text.String())) // only status reads it
	}
}

// cartIsGone reports whether the account had no cart when a tool last looked, or has paid for it since.
func (v *visit) cartIsGone() bool {
	text, err := os.ReadFile(v.lastCartsPath())
	return err == nil && !slices.ContainsFunc(strings.Fields(string(text)), func(id string) bool {
		attempts, _ := v.journal.Blocking(limits, paymentKey(upstream.ID(id))) // canPay reports a journal that cannot be read
		return len(attempts) == 0
	})
}
