package guide

import (
	"net/http"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// shortID is the length up to which a value is the same as another too often by chance.
const shortID = 3

var (
	timeOfDay = lazyregexp.New(`\d\d?:\d\d`)
	plainWord = lazyregexp.New(`^[A-Za-z][A-Za-z_-]{0,31}$`)
)

// detailNames are the arguments of order_update that the person types.
var detailNames = []string{"flat", "entrance", "floor", "comment"}

// slotLink returns the value by which a call picks a delivery slot: an item, with
// a time of day in it, of a list that no other operation gives.
func (s *survey) slotLink(c *learn.Call) (link, bool) {
	kind, hasKind := s.kindOf(c)
	return best(s.links(c), func(l link) float64 {
		other := slices.ContainsFunc(s.known[l.from.Call], func(operation string) bool { return operation != opIntervals && operation != opDays })
		timed := slices.ContainsFunc(learn.Values(l.item()), func(v learn.Value) bool { return timeOfDay.MatchString(v.Text) })
		if other || !timed || isNamed(l.sent.Place, detailNames...) || l.sent.Text == kind.Text {
			return 0
		}
		// A short id is told from a floor or a flat by its name, or by coming with the kind of delivery.
		score := points(len(l.sent.Text) > shortID, 1) + points(isNamed(l.sent.Place, "interval_id"), 2) + points(hasKind, 0.5)
		return score * (1 + points(isNamed(l.from.Place, "id"), 0.5) - points(timeOfDay.MatchString(l.sent.Text), 0.7))
	})
}

// kindOf returns the value by which a call names a kind of delivery.
func (s *survey) kindOf(c *learn.Call) (learn.Value, bool) {
	return best(fields(c), func(v learn.Value) float64 {
		if v.Kind != '"' || !plainWord.MatchString(v.Text) {
			return 0
		}
		reported := slices.Contains([]string{"interval", "express", "auto"}, strings.ToLower(v.Text))
		offered := slices.ContainsFunc(s.Sources(c, v.Text), func(from learn.Source) bool {
			return itemOf(from.Place) != nil && (len(s.known[from.Call]) == 0 || s.is(from.Call, opIntervals) || s.is(from.Call, opDays))
		})
		return points(reported, 2) + points(offered, 1) + points(isNamed(v.Place, "delivery_type"), 1.5)
	})
}

// methodLink returns the value by which a call picks one of the account's ways to pay.
func (s *survey) methodLink(c *learn.Call) (link, bool) {
	id := s.source(opMethods, "methods[].id")
	return best(s.links(c), func(l link) float64 {
		if !s.is(l.from.Call, opMethods) || isNamed(l.sent.Place, detailNames...) || slices.Equal(l.from.Place, s.source(opMethods, "methods[].type")) {
			return 0
		}
		isID, long := slices.Equal(l.from.Place, id), len(l.sent.Text) > shortID
		if !isID && (!long || plainWord.MatchString(l.sent.Text) || strings.Contains(l.sent.Text, " ")) {
			return 0
		}
		// On the route that also takes the flat, a short number needs its name.
		likely := long || mentions(l.sent.Place.String(), "pay payment method card") || !s.isEdit(c)
		return points(likely, 1+points(isID, 1)+points(long, 0.5))
	})
}

// isEdit reports whether a call is on a known route that changes the goods or the delivery.
func (s *survey) isEdit(c *learn.Call) bool {
	return slices.ContainsFunc([]string{opUpdate, opAdd, opSet, opDelete, opCreate}, func(operation string) bool { return s.is(c, operation) })
}

func sendsNamed(c *learn.Call, names ...string) bool {
	return slices.ContainsFunc(fields(c), func(v learn.Value) bool { return isNamed(v.Place, names...) })
}

// role returns the harmless operation that a request on an unknown route is, going
// by what it carries. It is "" for any other, and for one that may pay.
func (s *survey) role(c *learn.Call) string {
	if c.Fetches() || s.mayPay(c) || s.isTelemetry(c) {
		return ""
	}
	if !s.isAboutCart(c) {
		if sendsNamed(c, "street") && sendsNamed(c, "lat") && mentions(c.Route.Path, "order orders cart carts basket") {
			return opCreate
		}
		if _, ok := s.methodLink(c); !ok || !mentions(c.Route.Path, "payment method methods card wallet") {
			return ""
		}
	}
	_, slot := s.slotLink(c)
	_, method := s.methodLink(c)
	delivery := slot || sendsNamed(c, "delivery_type") || sendsNamed(c, detailNames...)
	line := slices.ContainsFunc(s.links(c), func(l link) bool { return slices.Equal(l.from.Place, s.source(opGet, "basket.lines[].product_id")) })
	switch {
	case line && c.Method == http.MethodDelete:
		return opDelete
	case line && sendsNamed(c, "quantity"):
		return opSet
	case sendsNamed(c, "quantity") && sendsNamed(c, "product_id", "product"):
		return opAdd
	case method && delivery:
		return "" // a request that carries the whole checkout may well place the order
	case method:
		return opSelect
	case delivery:
		return opUpdate
	case mentions(c.Route.Path, "revise recalculate recalc validate"):
		return opRevise
	case mentions(c.Route.Path, "intervals slots timeslots windows"):
		return opIntervals
	}
	return ""
}

// mayPay reports whether a request is on a money route, is named like one, or carries a sum or a link.
func (s *survey) mayPay(c *learn.Call) bool {
	const paying = "pay charge submit confirm place purchase buy finalize finalise complete commit authorize"
	if s.isMoney(c) || mentions(c.Route.Path+" "+c.Route.Tag, paying) || strings.HasSuffix(strings.TrimRight(c.Route.Path, "/"), "checkout") {
		return true
	}
	return slices.ContainsFunc(fields(c), func(v learn.Value) bool {
		switch {
		case v.Kind == 't':
			return mentions(v.Place.Name(), paying)
		case plainWord.MatchString(v.Text):
			return mentions(v.Text, paying)
		case fixtures.FormatOf(v.Text) == fixtures.URL: // where a bank is to send the person back to
			return true
		}
		return isNamed(v.Place, "total") && v.Text != ""
	})
}

// isTelemetry reports whether a request only tells the shop what the person is doing.
func (s *survey) isTelemetry(c *learn.Call) bool {
	const reporting = "event events track tracking analytics metric metrics telemetry log logs collect stat stats beacon"
	if mentions(c.Route.Hostname()+c.Route.Path, reporting) {
		return true
	}
	return slices.ContainsFunc(fields(c), func(v learn.Value) bool { return mentions(v.Place.Name(), "event") })
}

// slotChoice returns the newest choice of a slot that the shop took.
func (s *survey) slotChoice() (link, bool) {
	for _, c := range slices.Backward(s.passed(opUpdate)) {
		if l, ok := s.slotLink(c); ok {
			return l, true
		}
	}
	return link{}, false
}

// methodChoices returns the choices of a way to pay that the shop took, on the route of the newest.
func (s *survey) methodChoices() []*learn.Call {
	return onNewestRoute(s.where(func(c *learn.Call) bool {
		if !c.Passed() || c.Fetches() {
			return false
		}
		_, names := s.methodLink(c)
		moved := len(s.known[c]) == 0 && s.role(c) == opSelect
		return names && (moved || s.is(c, opSelect) || s.is(c, opUpdate))
	}))
}

// updates returns the calls of order_update that the shop took.
func (s *survey) updates() []*learn.Call {
	last := newest(s.passed(opUpdate))
	return s.where(func(c *learn.Call) bool { return last != nil && c.Passed() && sameRoute(c, last) })
}

// history returns how the cart has changed, with or without the shop's own recalculations as writes.
func (s *survey) history(withRevise bool) learn.History {
	read, id := newest(s.reads), s.source(opGet, "id")
	revises, lists := s.passed(opRevise), s.passed(opIntervals)
	var h learn.History
	for _, c := range s.Calls {
		if read == nil || !c.Passed() {
			continue
		}
		// A write may answer with only a part of the cart.
		whole := textAt(c.Answer, id) == s.cartID
		for name := range fixtures.Members(read.Answer) {
			whole = whole && fixtures.Path{{Name: name}}.First(c.Answer) != nil
		}
		if slices.Contains(s.reads, c) || whole && !c.Fetches() {
			h.States = append(h.States, c)
		}
		skipped := slices.Contains(lists, c) || !withRevise && slices.Contains(revises, c)
		if !c.Fetches() && s.isAboutCart(c) && !skipped {
			h.Writes = append(h.Writes, c)
		}
	}
	return h
}
