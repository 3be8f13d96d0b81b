package standin

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// An Action is one thing that a person does on the site.
type Action int

// The actions.
const (
	LogIn Action = iota + 1
	Fill
	Edit
	OpenCheckout
	ChooseSlot
	TypeDetails
	ChooseCard
	Reload
	PressPay
	OpenOrders
	PressCancel
)

// What the person types as their door.
const (
	Flat     = plantedFlat
	Entrance = "2"
	Floor    = "19"
)

// ToPay returns the sum to pay that the site shows for the cart.
func (s *Shop) ToPay() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cart().sums().final.StringFixed(2)
}

// TellsTheCard reports whether the site sends a request when a way to pay is chosen.
func (s *Shop) TellsTheCard() bool { return !s.look.noSelect && !s.opts.Plain }

// PayRoute returns the path to which the site sends a payment by the saved card.
func (s *Shop) PayRoute() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.routeOf(atPay, methods[0]).path
}

// LastDoor returns the flat, entrance and floor of the newest order, with spaces between them.
func (s *Shop) LastDoor() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, none := s.orders[len(s.orders)-1].address, new("")
	return *cmp.Or(a.Flat, none) + " " + *cmp.Or(a.Entrance, none) + " " + *cmp.Or(a.Floor, none)
}

// Act has the site send the requests of an action, one after another. send returns once one is answered.
func (s *Shop) Act(a Action, send func(Request)) {
	v := &visit{Shop: s, send: send}
	switch a {
	case LogIn:
		send(Request{Method: http.MethodGet, URL: site + "/api/authV2/session"})
		v.play(func(sc *script) { s.openCart(sc) })
		v.readCart()
	case Fill:
		v.play(func(sc *script) {
			sc.get(catalogAPI + "v3/stores/" + Store + "/search?mode=delivery&include_restrict=true&limit=12&q=" + url.QueryEscape("молоко"))
			for _, product := range []string{Milk, "1000102", Coffee} {
				if s.cart().lineOf(product) < 0 {
					sc.do(http.MethodPost, v.at(s.versions().item, "item/"), newLine, product, 1)
				}
			}
		})
		v.readCart()
	case Edit:
		v.play(func(sc *script) {
			sc.do(http.MethodPut, v.at(s.versions().item, "item/"+Milk+"/"), `{"qty":2}`)
			sc.do(http.MethodDelete, v.at(s.versions().item, "item/1000102/"), "")
		})
	case OpenCheckout:
		send(Request{Method: http.MethodGet, URL: site + "/api/authV2/session"})
		v.load()
	case ChooseSlot:
		v.load()
		if s.look.cardFirst {
			v.chooseCard()
		}
		v.call(atUpdate, object{"delivery_type": s.look.slotKind, "slot_uuid": s.look.slotID(s.slots[1].UUID)})
		v.report("slot_selected", "slot", s.slots[1].UUID)
	case TypeDetails:
		v.typeDetails()
	case ChooseCard:
		v.chooseCard()
	case Reload:
		v.load()
	case PressPay:
		v.pay()
	case OpenOrders, PressCancel:
		const lists = 2
		send(Request{Method: http.MethodGet, URL: site + "/api/authV2/session"})
		v.play(func(sc *script) {
			s.walkCancel(sc)
			if a == OpenOrders {
				*sc = (*sc)[:lists]
			}
		})
	}
}

// A visit is the site at work on one action.
type visit struct {
	*Shop
	send func(Request)
}

// play sends the steps that write makes, under the shop's lock, from the account as it stands.
func (v *visit) play(write func(*script)) {
	var sc script
	v.mu.Lock()
	write(&sc)
	v.mu.Unlock()
	for _, st := range sc {
		v.send(st)
	}
}

func (v *visit) at(version, tail string) string {
	return ordersAPI + version + "/orders/" + v.cart().id + "/" + tail
}

func (v *visit) readCart() { v.play(func(sc *script) { sc.get(v.at(v.versions().get, "")) }) }

// load is the checkout page as it opens.
func (v *visit) load() {
	methods := func() { v.play(func(sc *script) { sc.get(inAction); sc.get(ordersAPI + "v1/payment-methods") }) }
	revise := func() {
		if !v.look.noRevise {
			v.call(atRevise, object{"check_stock": true})
		}
	}
	parts := []func(){v.readCart, methods, func() { v.call(atIntervals, nil) }, revise, v.readCart}
	if v.look.fieldByField {
		parts = []func(){revise, func() { v.call(atIntervals, nil) }, v.readCart, methods}
	}
	for _, part := range parts {
		part()
	}
	v.report("page_view", "page", "checkout")
}

// call sends the plain shop's body to an endpoint, under the shop's look.
func (v *visit) call(endpoint string, plain object) {
	v.play(func(sc *script) {
		o, at, body := v.cart(), v.routeOf(endpoint, methods[0]), object{}
		for path, value := range plain {
			body.put(cmp.Or(v.look.sent[path], path), value)
		}
		if v.look.sendsVersion && endpoint != atIntervals {
			body.put(v.look.sent["revision"], o.revision)
		}
		path := strings.Replace(at.path, "{id}", o.id, 1)
		switch {
		case at.method == http.MethodGet && at.idKey != "":
			path += "?" + at.idKey + "=" + o.id
		case at.idKey != "":
			body[at.idKey] = o.id
		}
		if at.method == http.MethodGet {
			sc.get(path)
		} else {
			sc.do(at.method, path, "%s", encode(body))
		}
	})
}

// report tells the shop's analytics what the person did, by a write that holds the same ids as the real one.
func (v *visit) report(event, key string, value any) {
	if v.look.reports {
		v.play(func(sc *script) {
			sc.do(http.MethodPost, "/api/insight/v1/hit", "%s", encode(object{"event": event, "order_id": v.cart().id, key: value}))
		})
	}
}

func (v *visit) typeDetails() {
	details := object{"address.flat": Flat, "address.entrance": Entrance, "address.floor": Floor, "comment": plantedComment}
	if !v.look.fieldByField {
		v.call(atUpdate, details)
		return
	}
	for _, path := range slices.Sorted(maps.Keys(details)) {
		v.call(atUpdate, object{path: details[path]})
	}
}

func (v *visit) chooseCard() {
	id := v.look.methodID(methods[0].ID)
	v.report("method_selected", "method", id)
	if v.TellsTheCard() {
		v.call(atSelect, object{"payment_active_id": id})
	}
}

func (v *visit) pay() {
	body := object{"payment_active_id": v.look.methodID(methods[0].ID)}
	v.report("pay_clicked", "method", body["payment_active_id"])
	if v.opts.Seed != 0 {
		body["source"], body["attempt"] = "web", uuid.NewString()
	}
	if v.look.paysBare {
		delete(body, "payment_active_id")
	}
	v.call(atPay, body)
}

// newID returns the id of a new order.
func (s *Shop) newID() string {
	if s.look.numberedCarts {
		return strconv.Itoa(88104200 + 17*len(s.orders))
	}
	return uuid.NewString()
}

// remote is the walk in which the page sends whatever [Shop.InPage] gives it.
const remote = "remote"

// DriveRemotely makes the site, once it is opened, send the requests that are given to [Shop.InPage].
func (s *Shop) DriveRemotely() { s.Drive(remote) }

// InPage has the open page send a request, and waits until it has, or until ctx ends.
func (s *Shop) InPage(ctx context.Context, r Request) {
	// The page asks for the next only when it has had the answer.
	for _, steps := range []script{{r}, {}} {
		select {
		case s.toPage <- steps:
		case <-ctx.Done():
		}
	}
}
