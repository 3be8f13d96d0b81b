package standin

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
)

// A look is how a seeded shop differs from the plain one in all that nobody has
// published. The shop behind it is the same.
type look struct {
	// routes holds the endpoints that have moved.
	routes map[string]route
	// sent and shown say where a request's field and an order's field have gone, by dotted path.
	sent, shown map[string]string
	slots       slotsLook
	linkedName  string

	numberedSlots, namedMethods, numberedCarts bool
	slotKind                                   string

	noSelect, noRevise bool
	// sendsVersion makes a write carry the cart's version, and paysBare a payment no method.
	sendsVersion, paysBare bool
	// shortfall shows what the goods lack of the minimum, in place of the minimum.
	shortfall bool
	// inKopecks gives the sum to pay in kopecks, which kalka cannot read.
	inKopecks bool

	// These vary the order and number of the site's requests.
	cardFirst, fieldByField, reports bool
}

// A route is where an endpoint is. The cart's id is in its path, or else under idKey in the query or the body.
type route struct{ method, path, idKey string }

type slotsLook struct {
	list, id, start, end, available string
	byDay                           bool
}

// The endpoints that a look may move.
const (
	atIntervals = "delivery_intervals"
	atUpdate    = "order_update"
	atSelect    = "payment_method_select"
	atRevise    = "cart_revise"
	atPay       = "pay"
)

func newLook(seed int) look {
	if seed == 0 {
		return look{slotKind: bySlot}
	}
	r := rand.New(rand.NewPCG(uint64(seed), 15))
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	// name picks one of some names or, one time in four, one that means nothing.
	name := func(names string) string {
		all := strings.Fields(names)
		chosen := all[r.IntN(len(all))]
		if oneIn(4) {
			return chosen[:strings.LastIndex(chosen, ".")+1] + fmt.Sprintf("%c%c%c", "bdfg"[r.IntN(4)], 'k'+r.IntN(15), 'k'+r.IntN(15))
		}
		return chosen
	}
	l := look{
		routes: map[string]route{},
		sent: map[string]string{
			"slot_uuid": name("slot_uuid interval_id delivery.window timeslot.ref"), "payment_active_id": name("payment_active_id instrument payment.id pmi_id"),
			"address.flat": name("address.flat address.apartment door.kv"), "address.entrance": name("address.entrance address.porch door.podezd"),
			"address.floor": name("address.floor address.storey door.level"), "comment": name("comment courier_note door.note"),
			"revision": name("revision if_version"),
		},
		shown: map[string]string{
			"revision": name("revision meta.rev basket.version seq"), "slot_uuid": name("slot_uuid delivery.slot.id window_ref"),
			"payment_id": name("payment_id payment.method.id wallet.chosen"), "address.flat": name("address.flat address.apartment door.kv"),
			"delivery_type": name("delivery_type delivery.mode"), "basket.min_order_sum": name("basket.min_order_sum limits.minimum basket.threshold"),
		},
		slots: slotsLook{
			list: name("intervals data.slots result.schedule.windows"), id: name("uuid id code"), start: name("starts_at from time.begin"),
			end: name("ends_at to time.until"), available: name("is_available enabled"), byDay: oneIn(5),
		},
		linkedName: name("is_linked saved"), slotKind: []string{bySlot, bySlot, "interval", "scheduled"}[r.IntN(4)],
		numberedSlots: oneIn(3), namedMethods: oneIn(3), numberedCarts: oneIn(4), noSelect: oneIn(5), noRevise: oneIn(4),
		sendsVersion: oneIn(4), shortfall: oneIn(3), inKopecks: oneIn(20), cardFirst: oneIn(3), fieldByField: oneIn(3), reports: oneIn(2),
	}
	l.paysBare = !l.noSelect && oneIn(4)
	if l.shortfall {
		l.shown["basket.min_order_sum"] = name("basket.left_to_min limits.missing")
	}
	if oneIn(2) {
		l.shown["basket.final_sum"] = name("basket.to_pay summary.amount_due basket.sums.grand_total")
	}
	const checkout = "/api/checkout/v2/"
	for endpoint, others := range [][]route{
		{{"GET", checkout + "{id}/windows", ""}, {"GET", "/api/logistics/v1/availability", "order"}, {"POST", checkout + "slots", "order_id"}},
		{{"POST", checkout + "{id}/delivery", ""}},
		{{"POST", checkout + "{id}/instrument", ""}, {"POST", "/api/wallet/v1/choose", "order_ref"}, {"PATCH", ordersAPI + "v3/orders/{id}/payment", ""}},
		{{"POST", checkout + "{id}/recalculate", ""}},
		{{"POST", checkout + "{id}/submit", ""}, {"POST", checkout + "orders", "cart"}, {"PUT", orderingAPI + "/{id}/state", ""}},
	} {
		if i := r.IntN(len(others) + 2); i < len(others) {
			l.routes[[]string{atIntervals, atUpdate, atSelect, atRevise, atPay}[endpoint]] = others[i]
		}
	}
	return l
}

// routeOf returns where the site finds an endpoint, for a payment by a method.
func (s *Shop) routeOf(endpoint string, m method) route {
	if moved, ok := s.look.routes[endpoint]; ok {
		return moved
	}
	return s.plainRoute(endpoint, m)
}

func (s *Shop) plainRoute(endpoint string, m method) route {
	v := s.versions()
	at := func(method, version, tail string) route {
		return route{method: method, path: ordersAPI + version + "/orders/{id}/" + tail}
	}
	return map[string]route{
		atIntervals: at(http.MethodGet, v.intervals, "intervals"), atUpdate: at(http.MethodPatch, v.update, ""),
		atSelect: at(http.MethodPut, "v1", "payment-method"), atRevise: at(http.MethodPost, v.revise, "revise"),
		atPay: at(http.MethodPost, "v1", "pay-by-"+m.way()),
	}[endpoint]
}

// An object is JSON whose field names a look decides.
type object map[string]any

// take removes and returns the value at a dotted path.
func (o object) take(path string) (value any, found bool) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		value, found = o[name]
		delete(o, name)
		return value, found
	}
	inner, ok := o[name].(map[string]any)
	if !ok {
		return nil, false
	}
	value, found = object(inner).take(rest)
	if len(inner) == 0 {
		delete(o, name)
	}
	return value, found
}

func (o object) put(path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		o[name] = value
		return
	}
	if o[name] == nil {
		o[name] = map[string]any{}
	}
	object(o[name].(map[string]any)).put(rest, value)
}

// move puts the value at one path, if there is one, at another.
func (o object) move(from, to string) {
	if value, found := o.take(from); found {
		o.put(to, value)
	}
}
