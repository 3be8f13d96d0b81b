package standin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/har"
)

// A Request is one that the site sends.
type Request struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body,omitzero"`
	held    bool              // a rehearsal does not forward it
}

// A script collects the steps of a walk.
type script []Request

func (sc *script) do(method, path, body string, args ...any) *Request {
	headers := map[string]string{
		"x-platform": "webapp", "x-app-version": "0.1.1.dev", "x-tenant-id": "TC5",
		"x-device-id": deviceID, "x-authorization": "Bearer " + accessToken,
	}
	if body != "" {
		headers["content-type"], body = "application/json", fmt.Sprintf(body, args...)
	}
	*sc = append(*sc, Request{Method: method, URL: "https://5d.5ka.ru" + path, Headers: headers, Body: body})
	return &(*sc)[len(*sc)-1]
}

func (sc *script) get(path string) { sc.do(http.MethodGet, path, "") }

const inAction = ordersAPI + "v3/orders/?in_action=true"

// steps returns what the site sends while a person takes one of the pack's
// walks, from the account as it stands. There are none for any other name.
func (s *Shop) steps(walk string) script {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc := script{{Method: http.MethodGet, URL: site + "/api/authV2/session"}}
	switch walk {
	case "cart":
		s.walkCart(&sc)
	case "checkout":
		s.walkCheckout(&sc)
	case "cancel":
		s.walkCancel(&sc)
	default:
		return nil
	}
	return sc
}

// openCart starts a cart if there is none, and returns a function that spells its routes.
func (s *Shop) openCart(sc *script) (at func(version, tail string) string) {
	sc.get(ordersAPI + "v1/orders/stores/?lon=" + plantedLon + "&lat=" + plantedLat)
	sc.get(inAction)
	id := s.nextID
	if o := s.cart(); o != nil {
		id = o.id
	} else {
		sc.do(http.MethodPost, ordersAPI+s.versions().create+"/orders/",
			`{"address":{"city":%q,"street":%q,"house":%q,"lat":%s,"lon":%s},"sap_code":%q,"shop_address":%q,"is_active":true,"type":"delivery"}`,
			home.City, home.Street, home.House, plantedLat, plantedLon, Store, storeAddress)
	}
	return func(version, tail string) string { return ordersAPI + version + "/orders/" + id + "/" + tail }
}

const newLine = `{"plu":%s,"qty":%d,"uom":"шт"}`

func (s *Shop) walkCart(sc *script) {
	const mode, product = "?mode=delivery&include_restrict=true", "1000102"
	at, v := s.openCart(sc), s.versions()
	store := "/stores/" + Store
	sc.get(catalogAPI + "v2" + store + "/categories" + mode + "&include_subcategories=1")
	sc.get(catalogAPI + "v2" + store + "/categories/9C101/products" + mode + "&limit=30")
	sc.get(catalogAPI + "v3" + store + "/search" + mode + "&limit=12&q=" + url.QueryEscape("молоко"))
	sc.get(catalogAPI + "v2" + store + "/products/" + product + mode)
	sc.do(http.MethodPost, at(v.item, "item/"), newLine, product, 1)
	sc.get(at(v.get, ""))
	sc.do(http.MethodPut, at(v.item, "item/"+product+"/"), `{"qty":3}`)
	sc.do(http.MethodDelete, at(v.item, "item/"+product+"/"), "")
	if !s.opts.Plain {
		sc.do(http.MethodPost, at(v.item, "item/"), newLine, product, 1)
		sc.do(http.MethodPost, at("v1", "clear/"), "")
	}
}

func (s *Shop) walkCheckout(sc *script) {
	const product = "1000201"
	at, v := s.openCart(sc), s.versions()
	sc.do(http.MethodPost, at(v.item, "item/"), newLine, product, 4)
	sc.get(at(v.intervals, "intervals"))
	sc.do(http.MethodPatch, at(v.update, ""), `{"delivery_type":%q,"slot_uuid":%q}`, bySlot, s.slots[0].UUID)
	sc.do(http.MethodPatch, at(v.update, ""), `{"address":{"entrance":"6","flat":%q,"floor":"19"},"comment":%q}`, plantedFlat, plantedComment)
	sc.get(ordersAPI + "v1/payment-methods")
	const choice = `{"payment_active_id":%d}`
	if !s.opts.Plain {
		sc.do(http.MethodPut, at("v1", "payment-method"), choice, methods[0].ID)
	}
	if s.opts.Older {
		sc.do(http.MethodPost, at(v.revise, "revise"), "")
	} else {
		sc.do(http.MethodPost, at(v.revise, "revise"), `{"check_stock":true}`)
	}
	sc.get(at(v.get, ""))
	for _, m := range methods {
		sc.do(http.MethodPost, at("v1", "pay-by-"+m.way()), choice, m.ID).held = true
	}
	sc.do(http.MethodDelete, at(v.item, "item/"+product+"/"), "")
}

func (s *Shop) walkCancel(sc *script) {
	if s.opts.Older {
		sc.get(inAction)
		sc.get(ordersAPI + "v3/orders/?offset=0&limit=20&in_action=false")
	} else {
		sc.get(orderingAPI + "/active")
		sc.get(orderingAPI + "?offset=0&limit=20")
	}
	o := s.find(func(o *order) bool { return o.active() && o.status != statusCart })
	switch {
	case o == nil:
	case s.opts.Older:
		sc.get(ordersAPI + "v3/orders/" + o.id + "/")
		sc.get(ordersAPI + "v1/cancel-reasons")
		sc.do(http.MethodPost, ordersAPI+"v2/orders/"+o.id+"/cancel/", `{"reason_to_cancel":%q}`, reasons[0].Title).held = true
	default:
		sc.get(orderingAPI + "/" + o.id)
		sc.get(orderingAPI + "/" + o.id + "/cancel-reasons")
		sc.do(http.MethodPost, orderingAPI+"/"+o.id+"/cancel", `{"reason_id":%d}`, reasons[0].ID).held = true
	}
}

// Rehearse takes a walk with no browser, and returns the traffic as a rehearsed
// capture would record it: payments and cancelling are withheld, and never reach the shop.
func (s *Shop) Rehearse(walk string) []*har.Exchange {
	var traffic []*har.Exchange
	for _, st := range s.steps(walk) {
		req := httptest.NewRequest(st.Method, st.URL, strings.NewReader(st.Body))
		for name, value := range st.Headers {
			req.Header.Set(name, value)
		}
		if len(traffic) > 0 {
			req.AddCookie(&http.Cookie{Name: "server_token", Value: sessionCookie})
		}
		if st.held {
			e := har.NewExchange(req, []byte(st.Body), nil, nil, time.Now())
			e.Withheld = true
			traffic = append(traffic, e)
			continue
		}
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer, req)
		resp := &http.Response{StatusCode: answer.Code, Header: answer.Header()}
		traffic = append(traffic, har.NewExchange(req, []byte(st.Body), resp, answer.Body.Bytes(), time.Now()))
	}
	return traffic
}
