package guide

import (
	"cmp"
	"context"
	"slices"
	"unicode"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A cancellation is a request that was held back, and names an order that is under way.
type cancellation struct {
	call    *learn.Call
	orderID string
}

func (s *survey) cancellation() (cancellation, bool) {
	var all []cancellation
	for _, c := range slices.Backward(s.Calls) {
		if !c.Withheld || s.isMoney(c) || s.isTelemetry(c) {
			continue
		}
		for _, v := range c.Sent {
			isOrder := func(from learn.Source) bool {
				return slices.Equal(from.Place, s.source("active_orders", "orders[].id")) || slices.Equal(from.Place, s.source("order_get", "id"))
			}
			if v.Text != s.cartID && len(v.Text) > shortID && slices.ContainsFunc(s.Sources(c, v.Text), isOrder) {
				all = append(all, cancellation{call: c, orderID: v.Text})
			}
		}
	}
	return best(all, func(c cancellation) float64 {
		_, hasReason := s.reasonLink(c)
		return points(mentions(c.call.Route.Path, "cancel cancellation abort revoke"), 2) + points(hasReason, 1) + points(sendsNamed(c.call, "reason"), 1)
	})
}

// reasonLink returns the value by which a cancellation picks one of the reasons that the shop has listed.
func (s *survey) reasonLink(c cancellation) (link, bool) {
	return best(s.links(c.call), func(l link) float64 {
		other := slices.ContainsFunc(s.known[l.from.Call], func(operation string) bool { return operation != "cancel_reasons" })
		return points(!other && l.sent.Text != c.orderID, 1+points(isNamed(l.sent.Place, "reason", "reason_id"), 1)+points(!isPhrase(l.sent.Text), 0.5))
	})
}

// isPhrase reports whether text is for a person to read, and no id.
func isPhrase(text string) bool {
	return slices.ContainsFunc([]rune(text), func(r rune) bool { return r == ' ' || r > unicode.MaxASCII })
}

// learnCancelling has the person confirm the request that cancels an order, and stores it with the reads around it.
func (g *guide) learnCancelling(ctx context.Context) error {
	s, err := g.survey(ctx)
	if err != nil {
		return err
	}
	c, ok := s.cancellation()
	if !ok {
		return obstacle(whyNoCancel, nil)
	}
	if yes, err := g.Confirm(ctx, askCancel, c.call.Route.String()); !yes {
		return cmp.Or(err, obstacle(whyNoCancel, nil))
	}
	byOrder := map[string]string{c.orderID: "order_id"}
	cancel := learn.Conclusion{Operation: "order_cancel", Calls: []*learn.Call{c.call}}
	cancel.Arguments = marking(cancel.Calls, byOrder)
	for _, v := range fields(c.call) {
		if isPhrase(v.Text) {
			cancel.Arguments[v.Place.String()] = "reason"
		}
	}
	reasons := learn.Conclusion{Operation: "cancel_reasons", Absent: true}
	if l, listed := s.reasonLink(c); listed {
		reasons = reasonList(l, byOrder)
		if !isPhrase(l.sent.Text) {
			cancel.Arguments[l.sent.Place.String()] = "reason_id"
		}
	}
	reads := onNewestRoute(s.where(func(read *learn.Call) bool {
		return read.Fetches() && read.Sends(c.orderID) != nil && !s.is(read, opGet) && textAt(read.Answer, s.source("order_get", "id")) == c.orderID
	}))
	order := learn.Conclusion{Operation: "order_get", Calls: reads, Arguments: marking(reads, byOrder)}
	if len(reads) == 0 {
		return s.concludeAll(ctx, reasons, cancel)
	}
	return s.concludeAll(ctx, order, reasons, cancel)
}

func reasonList(l link, byOrder map[string]string) learn.Conclusion {
	items, calls := itemOf(l.from.Place), []*learn.Call{l.from.Call}
	id, text := l.from.Place, l.from.Place
	for _, v := range slices.Backward(learn.Values(l.item())) {
		if isPhrase(v.Text) && !isPhrase(l.sent.Text) {
			text = items.Then(v.Place...)
		} else if isPhrase(l.sent.Text) && isNamed(v.Place, "id") {
			id = items.Then(v.Place...)
		}
	}
	return learn.Conclusion{
		Operation: "cancel_reasons", Calls: calls, Arguments: marking(calls, byOrder),
		Result: map[string]*fixtures.Path{"reasons": listOf(items), "reasons[].id": &id, "reasons[].text": &text},
	}
}
