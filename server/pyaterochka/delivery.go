package pyaterochka

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/pyaterochka/internal/api"
)

// bySlot is what tools call the kind of delivery that takes a slot.
const bySlot = "INTERVAL"

// takesSlot reports whether a kind of delivery is that one, by the tools' name or the shop's own.
func (v *visit) takesSlot(kind string) bool {
	return strings.EqualFold(kind, bySlot) || strings.EqualFold(kind, v.config.String(settingSlotKind))
}

// hasSlots reports whether the account lists slots, in one list or by day.
func (v *visit) hasSlots() bool { return !v.absent("delivery_intervals") || !v.absent("delivery_days") }

// offer reads the kinds of delivery and the slots, in whichever form the account has them.
func (v *visit) offer(ctx context.Context, cart upstream.ID) (offer api.DeliveryIntervalsResult, err error) {
	if !v.absent("delivery_intervals") {
		return v.api.DeliveryIntervals(ctx, api.DeliveryIntervalsArgs{CartID: cart})
	}
	if v.absent("delivery_days") {
		return offer, nil
	}
	byDay, err := v.api.DeliveryDays(ctx, api.DeliveryDaysArgs{CartID: cart})
	var kinds []api.DeliveryIntervalsResultKind
	for _, kind := range byDay.Kinds.Or(nil) {
		kinds = append(kinds, api.DeliveryIntervalsResultKind(kind))
	}
	offer.Kinds = upstream.Some(kinds)
	for _, day := range byDay.Days {
		date, _, _ := strings.Cut(day.Date.Or(""), "T")
		for _, slot := range day.Slots {
			if len(slot.Start) <= len(time.TimeOnly) && date != "" {
				slot.Start, slot.End = date+" "+slot.Start, date+" "+slot.End
			}
			offer.Slots = append(offer.Slots, api.DeliveryIntervalsResultSlot(slot))
		}
	}
	return offer, err
}

type kindView struct {
	Kind      server.Text             `json:"kind"`
	Available upstream.Optional[bool] `json:"available,omitzero"`
}

type slotView struct {
	ID        server.Text             `json:"interval_id"`
	Start     server.Text             `json:"start,omitzero"`
	End       server.Text             `json:"end,omitzero"`
	Available upstream.Optional[bool] `json:"available,omitzero"`
}

// times returns a slot's start and end as the shop writes them, or "".
func (s slotView) times() string {
	if s.Start == "" || s.End == "" {
		return string(s.Start)
	}
	return string(s.Start + " – " + s.End)
}

type intervalsView struct {
	Kinds    []kindView   `json:"kinds,omitempty"`
	Slots    []slotView   `json:"intervals"`
	Selected deliveryView `json:"selected,omitzero"`
}

type deliveryView struct {
	Kind server.Text `json:"kind"`
	Slot slotView    `json:"interval,omitzero"`
}

// delivery returns the cart's kind of delivery and its slot. For a field that the
// cart lacks, it takes what a tool has set.
func (v *visit) delivery(c *cart, made choices) (kind string, slot upstream.ID) {
	kind, slot = c.DeliveryType.Or(""), c.IntervalID.Or("")
	if v.lacks("delivery_type") {
		kind = made.DeliveryType
	}
	if v.lacks("interval_id") {
		slot = made.IntervalID
	}
	if !v.takesSlot(kind) {
		slot = ""
	}
	return kind, slot
}

func showSlot(s api.DeliveryIntervalsResultSlot) slotView {
	return slotView{server.Text(s.ID), server.Text(s.Start), server.Text(s.End), s.Available}
}

// showDelivery adds the slot's times, if it is among those on offer.
func showDelivery(kind string, slot upstream.ID, offer api.DeliveryIntervalsResult) deliveryView {
	view := deliveryView{server.Text(kind), slotView{ID: server.Text(slot)}}
	for _, s := range offer.Slots {
		if s.ID == slot {
			view.Slot = showSlot(s)
		}
	}
	return view
}

func (v *visit) listIntervals(ctx context.Context, _ struct{}) (view intervalsView, err error) {
	c, err := v.ownCart(ctx)
	if err != nil {
		return view, err
	}
	offer, err := v.offer(ctx, c.ID)
	for _, k := range offer.Kinds.Or(nil) {
		view.Kinds = append(view.Kinds, kindView{server.Text(k.Name), k.Available})
	}
	for _, s := range offer.Slots {
		view.Slots = append(view.Slots, showSlot(s))
	}
	kind, slot := v.delivery(c, v.readNotes().on(c.ID))
	view.Selected = showDelivery(kind, slot, offer)
	return view, err
}

type intervalArgs struct {
	Kind       string      `json:"kind" about:"express, auto, INTERVAL, or another kind from list_delivery_intervals" pattern:"[A-Za-z_-]{1,32}" max:"32"`
	IntervalID upstream.ID `json:"interval_id,omitzero" about:"The slot, for INTERVAL" pattern:"[0-9A-Za-z_:.+-]{1,64}" max:"64"`
}

// offered returns a kind of delivery as the shop spells it, if it and the slot can be had.
func (a intervalArgs) offered(offer api.DeliveryIntervalsResult) (string, error) {
	kinds := offer.Kinds.Or(nil)
	if len(kinds) == 0 {
		kinds = []api.DeliveryIntervalsResultKind{{Name: "express"}, {Name: "auto"}, {Name: bySlot}}
		if a.IntervalID != "" {
			kinds[2].Name = a.Kind
		}
	}
	i := slices.IndexFunc(kinds, func(k api.DeliveryIntervalsResultKind) bool { return strings.EqualFold(k.Name, a.Kind) })
	if i < 0 || !kinds[i].Available.Or(true) {
		return "", server.Errorf(codeUnavailable, "Delivery of the kind %s is not on offer. See list_delivery_intervals.", a.Kind)
	}
	if a.IntervalID != "" && !slices.ContainsFunc(offer.Slots, func(s api.DeliveryIntervalsResultSlot) bool { return s.ID == a.IntervalID && s.Available.Or(true) }) {
		return "", server.Errorf(codeUnavailable, "That slot is not on offer. See list_delivery_intervals.")
	}
	return kinds[i].Name, nil
}

func (v *visit) selectInterval(ctx context.Context, a intervalArgs) (deliveryView, error) {
	if v.takesSlot(a.Kind) != (a.IntervalID != "") {
		return deliveryView{}, server.Errorf(upstream.InvalidArgument, "Give interval_id with the kind INTERVAL, and with no other.")
	}
	locked, err := v.lockCart(ctx)
	if err != nil {
		return deliveryView{}, err
	}
	defer locked.close()
	c, err := v.editableCart(ctx)
	if err != nil {
		return deliveryView{}, err
	}
	offer, err := v.offer(ctx, c.ID)
	if err != nil {
		return deliveryView{}, err
	}
	if a.IntervalID != "" {
		a.Kind = v.config.String(settingSlotKind)
	}
	kind, err := a.offered(offer)
	if err != nil {
		return deliveryView{}, err
	}
	c, err = v.update(ctx, locked, api.OrderUpdateArgs{CartID: c.ID, Version: c.version(), DeliveryType: upstream.Some(kind), IntervalID: unlessEmpty(a.IntervalID)})
	if err != nil {
		return deliveryView{}, err
	}
	if shown, ok := c.DeliveryType.Get(); ok && !strings.EqualFold(shown, kind) || a.IntervalID != "" && c.IntervalID.Or(a.IntervalID) != a.IntervalID {
		return deliveryView{}, server.Errorf(codeNotApplied, "The shop took the choice, but the cart shows another. See list_delivery_intervals.")
	}
	return showDelivery(kind, a.IntervalID, offer), locked.choose(c.ID, func(made *choices) { made.DeliveryType, made.IntervalID = kind, a.IntervalID })
}

func unlessEmpty[S ~string](s S) upstream.Optional[S] {
	if s == "" {
		return upstream.Optional[S]{}
	}
	return upstream.Some(s)
}

// canSend reports whether order_update has been taught a place for an argument.
func (v *visit) canSend(arg string) bool {
	c := v.pack.Contract("order_update")
	_, body := c.Active().Body()
	sent := string(body) + string(c.Active().Query)
	return v.pack.Unverified(c) == nil && (strings.Contains(sent, "{"+arg+"}") || strings.Contains(sent, "{"+arg+":"))
}

func (v *visit) cannotSend(arg string) error {
	return server.Errorf(upstream.ContractUnverified, "order_update was not sent: it is not known where its request holds %s.", arg).Then(v.teachCheckout())
}

// update calls order_update, unless what has been taught of it would drop an argument.
func (v *visit) update(ctx context.Context, locked *lockedCart, a api.OrderUpdateArgs) (*cart, error) {
	for _, arg := range []struct {
		name   string
		absent bool
	}{
		{"delivery_type", a.DeliveryType.IsZero()}, {"interval_id", a.IntervalID.IsZero()},
		{"flat", a.Flat.IsZero()}, {"entrance", a.Entrance.IsZero()}, {"floor", a.Floor.IsZero()}, {"comment", a.Comment.IsZero()},
	} {
		if !arg.absent && !v.canSend(arg.name) {
			return nil, v.cannotSend(arg.name)
		}
	}
	// Whatever comes of the request, an earlier choice may no longer apply.
	if err := locked.choose(a.CartID, func(made *choices) {
		if !a.DeliveryType.IsZero() {
			made.DeliveryType, made.IntervalID = "", ""
		}
	}); err != nil {
		return nil, err
	}
	return v.change(ctx, locked, a.CartID, func() error {
		_, err := v.api.OrderUpdate(ctx, a)
		return err
	})
}
