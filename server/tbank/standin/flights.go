package standin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// WebSession is how each id of the travel site's sessions starts, and WebCookie the
// value of the cookie that the site sets while one is made.
const (
	WebSession = "web.41d7c09be6f24a3f8c55.m1"
	WebCookie  = "e90b6a3d17c54f28b4a1"
)

const (
	flightPath             = "/api/travel/flight/"
	seatPrice, checkinCost = 700, 500
)

type airline struct {
	flightSearches map[string]*flightSearch // by id
	flightOrders   []*flightOrder
	webLinks
}

type flightSearch struct {
	from, to, date  string
	adults, batches int
}

type flightOrder struct {
	id, number string
	total      decimal.Decimal
	persons    int
	made       time.Time
	polled     bool
}

// flightFares are the fares of the bank's own offer, dearest first, with their price for one adult.
var flightFares = []struct{ id, name, price, bags, refund string }{
	{"flex", "Эконом Максимум", "9800.00", `[{"count":1,"baggage":{"amount":23,"unitDesc":"kg"}}]`, `"freeServices":["Возврат билета"]`},
	{"lite", "Эконом Лайт", "5400.25", `[]`, `"unavailableServices":["Возврат билета"]`},
}

func (s *flightSearch) price(each string) decimal.Decimal {
	return decimal.RequireFromString(each).Mul(decimal.NewFromInt(int64(s.adults)))
}

// travel adds a route of the travel site, as the app's own session reaches it.
func (b *Bank) travel(method, path string, h handler) {
	b.native(method, hostWWW, path, func(r Request) answer {
		if r.Header.Get("X-Travel-Context") != "mb" {
			return answer{status: http.StatusForbidden}
		}
		return h(r)
	})
}

// fareOf finds a fare by the id that pricing gave it.
func (b *Bank) fareOf(id string) (s *flightSearch, price decimal.Decimal) {
	search, name, _ := strings.Cut(id, "-fare-")
	for _, f := range flightFares {
		if s := b.flightSearches[search]; s != nil && f.id == name {
			return s, s.price(f.price)
		}
	}
	return nil, price
}

func (b *Bank) ofFare(payload string) handler {
	return func(r Request) answer {
		if s, _ := b.fareOf(r.Query.Get("offerId") + decode[map[string]string](r)["offerId"]); s == nil || r.Query.Get("context") != "travel" {
			return lifeRefusal("OfferNotFound", "Предложение не найдено")
		}
		return lifeResult(payload)
	}
}

func (b *Bank) addFlights() {
	b.flightSearches = map[string]*flightSearch{}
	b.travel(http.MethodGet, flightPath+"history/getSearchHistoryBySession", always(lifeResult(
		`[{"searchTime":"2026-01-05T10:00:00+0300","passengers":{"adults":2},"from":{"code":"MOW","city_name":{"ru":"Москва"}},"to":{"city_code":"SVX","name":{"ru":"Екатеринбург"}}}]`)))
	b.travel(http.MethodPost, flightPath+"search/startStreaming", b.startFlightSearch)
	b.travel(http.MethodPost, flightPath+"search/nextBatch", func(r Request) answer { return b.flightBatch(decode[map[string]string](r)["searchId"]) })
	b.travel(http.MethodPost, flightPath+"booking/v2/preliminary", b.priceFlight)
	b.travel(http.MethodGet, flightPath+"getBaggage", b.ofFare(`{"flights":[{"baggage":[{"type":"baggage","items":[{"price":{"amount":2500}}]}]}]}`))
	b.travel(http.MethodGet, flightPath+"booking/fareRules", b.ofFare(`{"fareRules":[{"fareName":"LITE","fareBasis":"NLTOW"}]}`))
	b.travel(http.MethodGet, flightPath+"getSeatMaps", b.ofFare(`{"minPrice":700,"flights":[{"segments":[{"header":[["A","B"],["C","D"]],"rows":[`+
		seatRow(1, "AD", 1500)+`,{"type":"emergency"},`+seatRow(2, "ABC", seatPrice)+`]}]}]}`))
	b.travel(http.MethodPost, "/api/travel/checkin/calcPrice", b.ofFare(fmt.Sprintf(`{"price":{"amount":%d,"currency":"RUB"},"seatStrategies":["window"]}`, checkinCost)))
	b.handle(http.MethodPost, hostWWW, "/api/prefill/proxy/travel_pay", b.payFlight)
	b.addWebLinks()
	b.handle(http.MethodGet, hostWWW, flightPath+"booking/pay/result", func(r Request) answer {
		session := b.webSessionOf(r)
		if session == nil || session.order == nil {
			return answer{status: http.StatusBadRequest, body: "Bad Request"}
		}
		o := session.order
		if !o.polled && b.now().Sub(o.made) < 50*time.Second {
			o.polled = true
			return bare(`{"status":"Working"}`)
		}
		return lifeResult(fmt.Sprintf(`{"type":"Success","bookingInfo":{"bookingNumber":%q,"orderNumber":%q}}`, o.number, o.id))
	})
}

func seatRow(number int, free string, price int) string {
	var seats []string
	for _, letter := range []string{"A", "B", "C", "D"} {
		cost, mark := 0, "aisle"
		if strings.Contains(free, letter) {
			cost = price
		}
		if letter == "A" || letter == "D" {
			mark = "window"
		}
		seats = append(seats, fmt.Sprintf(`%q:{"available":%t,"price":{"amount":%d,"currency":"RUB"},"additional":[%q]}`, letter, cost > 0, cost, mark))
	}
	return fmt.Sprintf(`{"type":"passenger","number":%d,"seats":{%s}}`, number, strings.Join(seats, ","))
}

func (b *Bank) startFlightSearch(r Request) answer {
	body := decode[struct {
		Segments   [1]map[string]string `json:"segments"`
		Passengers map[string]int       `json:"passengers"`
	}](r)
	s := &flightSearch{from: body.Segments[0]["from"], to: body.Segments[0]["to"], date: body.Segments[0]["date"], adults: body.Passengers["adults"]}
	if s.adults == 0 || s.from != strings.ToUpper(s.from) {
		return lifeRefusal("Validation", "Неверный запрос")
	}
	id := b.travelID()
	b.flightSearches[id] = s
	return b.flightBatch(id)
}

// flightBatch has three batches of one flight each. Only the first is sold by the bank.
func (b *Bank) flightBatch(id string) answer {
	s := b.flightSearches[id]
	if s == nil {
		return lifeRefusal("SearchNotFound", "Поиск устарел")
	}
	n, vendor := min(s.batches, 2), "Aviasales"
	if s.batches++; n == 0 {
		vendor = "Tinkoff"
	}
	return lifeResult(fmt.Sprintf(`{"searchId":%[1]q,"isOver":%[2]t,"info":{"carrierNames":{"Z%[3]d":"Авиалиния %[3]d"}},"flights":[{"duration":150,"flightSegments":[`+
		`{"departure":{"airport":%[4]s,"time":"%[6]sT0%[3]d:30:00+0300"},"arrival":{"airport":%[5]s,"time":"%[6]sT0%[7]d:00:00+0500"},"carriers":{"marketing":"Z%[3]d"}}]}],`+
		`"offers":[{"offerId":"%[1]s.%[3]d","vendor":%[8]q,"price":{"amount":"%[9]s","currency":"RUB"},"flights":[%[3]d],"withBaggage":false,"refundable":false}]}`,
		id, n == 2, n, quote(s.from), quote(s.to), s.date, n+5, vendor, s.price([]string{"5300.25", "10100", "4900"}[n])))
}

func (b *Bank) priceFlight(r Request) answer {
	id, own := strings.CutSuffix(r.Query.Get("uuid"), ".0")
	s := b.flightSearches[id]
	if s == nil || !own || r.Body != "{}" {
		return lifeResult(`{"offers":[]}`)
	}
	var offers, components []string
	for _, f := range flightFares {
		offers = append(offers, fmt.Sprintf(`{"uuid":"%s-fare-%s","price":{"amount":"%s","currency":"RUB"},"pricePerPax":{"adult":{"amount":%q}},"serviceFee":{"amount":"200.25"},"fareComponentIds":[%[2]q]}`,
			id, f.id, s.price(f.price), f.price))
		components = append(components, fmt.Sprintf(`{"fareComponentId":%q,"cabin":"Y","baggage":%s,"fareFamilyInfo":{"fareName":%q,%s}}`, f.id, f.bags, f.name, f.refund))
	}
	return lifeResult(fmt.Sprintf(`{"passengers":{"adults":%d,"children":0,"infants":0},"offers":%s,"fareComponents":%s,"flights":[{"duration":150,"flightSegments":[{"number":101,`+
		`"departure":{"time":"%[4]sT00:30:00+0300","airport":{"code":%[5]s}},"arrival":{"time":"%[4]sT05:00:00+0500","airport":{"code":%[6]s}},`+
		`"carriers":{"marketing":{"code":"Z0","name":"Авиалиния 0"},"operating":{"code":"Z9","name":"Авиалиния 9"}}}]}]}`,
		s.adults, list(offers), list(components), s.date, quote(s.from), quote(s.to)))
}

type flightPayRequest struct {
	Pay struct {
		Amount  jsontext.Value `json:"moneyAmount"`
		Account string         `json:"account"`
	} `json:"pay_request"`
	Booking struct {
		Fare    string           `json:"offer_uuid"`
		Persons []jsontext.Value `json:"persons"`
	} `json:"booking"`
	Seats []struct {
		Flights [1]pricedInRoubles `json:"flights"`
	} `json:"seats"`
	Checkin pricedInRoubles `json:"checkin"`
}

type pricedInRoubles struct {
	Price struct {
		Amount int64 `json:"amount"`
	} `json:"price"`
}

func (b *Bank) payFlight(r Request) answer {
	session := b.webSessionOf(r)
	mac := hmac.New(sha256.New, []byte(r.Query.Get("sessionId")))
	mac.Write([]byte("POST\ntravel_pay\n" + r.RawQuery + "\n" + r.Body))
	if session == nil || r.Header.Get("X-Api-Signature") != base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		return answer{status: http.StatusForbidden}
	}
	body := decode[flightPayRequest](r)
	s, total := b.fareOf(body.Booking.Fare)
	total = total.Add(decimal.NewFromInt(body.Checkin.Price.Amount))
	for _, seat := range body.Seats {
		total = total.Add(decimal.NewFromInt(seat.Flights[0].Price.Amount))
	}
	if s == nil || s.adults != len(body.Booking.Persons) || total.String() != string(body.Pay.Amount) {
		return lifeRefusal("PriceChanged", "Цена изменилась")
	}
	if _, ok := b.debit(Charge{Account: body.Pay.Account, Total: total, Kind: "flight", To: s.from + s.to + s.date, Description: "Авиабилеты"}); !ok {
		return lifeRefusal("InsufficientFunds", "Недостаточно средств")
	}
	o := &flightOrder{id: b.travelID(), number: fmt.Sprintf("Z%05d", len(b.flightOrders)+1), total: total, persons: s.adults, made: b.now()}
	b.flightOrders, session.order = append(b.flightOrders, o), o
	return bare(`{"status":"Working","detachKey":%q,"payload":{}}`, r.Header.Get("X-Detach-Key"))
}
