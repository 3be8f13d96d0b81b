package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"
)

const hostRail = "trains.t-bank-app.ru"

var railCookies = []string{"sessionID", "SSO_ID", "_T_travel_session_id", "SSO_ID_TOKEN", "SSO_VALIDATION"}

func isRailCookie(r Request, name string) bool {
	return r.Host == hostRail && slices.Contains(railCookies, name)
}

type railway struct {
	railSessions map[string]string // to the access token that each dies with
	railOrders   map[string]*railOrder
	railRefunds  map[string]int // how often each has been asked about
	travelIDs    int
	paymentPages
}

type railOrder struct {
	id, status, departure string
	made                  time.Time
	tickets               []*railTicket
}

type railTicket struct {
	id, car, place, first, last, passport string
	price                                 decimal.Decimal
	returned                              bool
}

func (o *railOrder) total() (sum decimal.Decimal) {
	for _, t := range o.tickets {
		sum = sum.Add(t.price)
	}
	return sum
}

// A railCar has the free places 1 to 12, four to a compartment. The odd ones are lower.
type railCar struct{ number, kind, name, class, upper, lower string }

var railCars = []railCar{{"03", "ReservedSeat", "ПЛАЦ", "3П", "2100.50", "2600.50"}, {"08", "Compartment", "КУПЕ", "2К", "4200.00", "5100.00"}}

func (c railCar) place(n int) (kind, price string) {
	if n%2 == 1 {
		return "Lower", c.lower
	}
	return "Upper", c.upper
}

func (b *Bank) travelID() string {
	b.travelIDs++
	return fmt.Sprintf("%08x-7a11-4000-8000-000000000000", 0xa0000000+b.travelIDs)
}

func railError(status int, message string) answer {
	return bare(`{"message":%s}`, quote(message)).withStatus(status)
}

// decode reads a request's body. What does not fit is left zero, and so is refused.
func decode[T any](r Request) (body T) {
	_ = json.Unmarshal([]byte(r.Body), &body)
	return body
}

// rail adds a route that wants the site's own cookies, and its method's name in a header.
func (b *Bank) rail(method, path, name string, h handler) {
	b.handle(method, hostRail, path, func(r Request) answer {
		session := r.cookie("_T_travel_session_id")
		if r.Header.Get("Authorization") != "" || r.Query.Has("deviceId") || len(r.http.Cookies()) > len(railCookies) {
			b.complain(r, "the rail site takes its own cookies alone")
		}
		switch {
		case !b.isLive(b.railSessions[session]) || slices.ContainsFunc(railCookies, func(name string) bool { return r.cookie(name) == "" }):
			return answer{status: http.StatusUnauthorized}
		case r.Header.Get("Travelsessionid") != session || r.Header.Get("X-Api-Method-Name") != name || r.Header.Get("X-App-Name") != "trains-front":
			return railError(http.StatusBadRequest, "A header is wrong")
		}
		return h(r)
	})
}

// ofOrder answers for the order that a request names in its path, its query or its body.
func (b *Bank) ofOrder(h func(Request, *railOrder) answer) handler {
	return func(r Request) answer {
		id := r.http.PathValue("id") + r.Query.Get("orderId") + decode[struct {
			ID string `json:"orderId"`
		}](r).ID
		o := b.railOrders[id]
		if o == nil {
			return railError(http.StatusNotFound, "No such order")
		}
		b.lapse(o)
		return h(r, o)
	}
}

func (b *Bank) lapse(o *railOrder) {
	if o.status == "Booked" && b.now().Sub(o.made) > 15*time.Minute {
		o.status = "Expired"
	}
}

// EndRailSessions makes the rail site forget every visitor.
func (b *Bank) EndRailSessions() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.railSessions)
}

func (b *Bank) addTrains() {
	b.railSessions, b.railOrders, b.railRefunds = map[string]string{}, map[string]*railOrder{}, map[string]int{}
	b.handle(http.MethodGet, hostRail, "/{$}", b.openRail)
	b.rail(http.MethodGet, "/api/info/contactInfo", "infoContactInfo", always(bare(`{"phone":%q,"email":"holder@example.com"}`, Phone)))
	b.rail(http.MethodGet, "/api/search/sale-calendar", "searchApiSaleCalendar", func(r Request) answer {
		var days []string
		for i := 0; i < 45 && r.Query.Get("origin") == "2000000" && r.Query.Get("destination") == "2004000"; i++ {
			days = append(days, fmt.Sprintf(`{"date":%q}`, b.now().AddDate(0, 0, i).Format(time.DateOnly)))
		}
		return bare(`{"dates":%s}`, list(days))
	})
	b.rail(http.MethodPost, "/api/search/trains", "searchApiSearchTrains", searchTrains)
	b.rail(http.MethodPost, "/api/search/train/cars", "searchApiSearchTrainCars", b.cars)
	b.rail(http.MethodPost, "/api/orders/create", "orderApiCreateOrder", b.createRailOrder)
	b.rail(http.MethodGet, "/api/orders/{id}", "orderApiGetOrder", b.ofOrder(showRailOrder))
	b.addRailOrders()
	b.feeds = append(b.feeds, func() (rows []string) {
		for _, o := range b.railOrders {
			if o.status == "Succeed" {
				rows = append(rows, travelRow(o.id, "trains_ticket", "Москва — Санкт-Петербург", o.total().String(), o.made))
			}
		}
		return rows
	})
}

// openRail sets its cookies over two hops, and clears one of the login's.
func (b *Bank) openRail(r Request) answer {
	if !b.bearerIsLive(r) {
		return answer{status: http.StatusUnauthorized}
	}
	set := func(a answer, name, value string) answer {
		return a.withHeader("Set-Cookie", name+"="+value+"; Path=/; Secure; Max-Age=7200")
	}
	if r.cookie("sessionID") == "" {
		a := answer{status: http.StatusFound}.withHeader("Location", "/?"+r.RawQuery).withHeader("Set-Cookie", "api_sso_id=; Domain=.t-bank-app.ru; Path=/; Max-Age=0")
		return set(a, "sessionID", b.secret("rail"))
	}
	a := answer{body: "<!doctype html><title>Поезда</title>"}.withHeader("Content-Type", "text/html")
	for _, name := range railCookies[1:] {
		value := b.secret("rail")
		if a = set(a, name, value); name == "_T_travel_session_id" {
			b.railSessions[value] = b.session.access
		}
	}
	return a
}

const railSearchID, railCarSearchID = "5ea4c400-0000-4000-8000-000000000001", "ca45ea4c-0000-4000-8000-000000000002"

// searchTrains has one night train from Moscow to St Petersburg, on any day.
func searchTrains(r Request) answer {
	body := decode[struct {
		Directions []struct {
			Origin      string `json:"origin"`
			Destination string `json:"destination"`
			Date        string `json:"departureDate"`
		} `json:"directions"`
	}](r)
	if len(body.Directions) != 1 {
		return railError(http.StatusBadRequest, "One direction is needed")
	}
	var ways, groups []string
	for _, c := range railCars {
		groups = append(groups, fmt.Sprintf(`{"carType":%q,"carTypeName":%q,"refundablePrice":{"price":%s},"places":{"total":12,"lower":6,"upper":6}}`, c.kind, c.name, c.upper))
	}
	d := body.Directions[0]
	if day, err := time.Parse(time.DateOnly, d.Date); err == nil && d.Origin == "2000000" && d.Destination == "2004000" {
		ways = append(ways, fmt.Sprintf(`{"segments":[{"number":"020У","displayTrainNumber":"020У","name":"Ночной","origin":{"stationCode":"2006004","stationName":"МОСКВА ОКТ"},`+
			`"destination":{"stationCode":"2004001","stationName":"С-ПЕТЕР-ГЛ"},"departureDateTime":"%[1]sT23:40:00+03:00","railwayDepartureDateTime":"%[1]sT23:40:00+03:00",`+
			`"arrivalDateTime":"%sT08:10:00+03:00","rideMin":510,"isBranded":true,"hasTwoStoreyCars":false,"carGroups":%s}]}`, d.Date, day.AddDate(0, 0, 1).Format(time.DateOnly), list(groups)))
	}
	return bare(`{"trainSearchId":%q,"directions":[{"directionResultType":"Success","ways":%s}]}`, railSearchID, list(ways))
}

func (b *Bank) placeTaken(departure, car, place string) bool {
	for _, o := range b.railOrders {
		if b.lapse(o); o.departure == departure && o.status != "Expired" &&
			slices.ContainsFunc(o.tickets, func(t *railTicket) bool { return t.car == car && t.place == place && !t.returned }) {
			return true
		}
	}
	return false
}

func (b *Bank) cars(r Request) answer {
	body := decode[map[string]string](r)
	if body["origin"] != "2006004" || body["destination"] != "2004001" || body["trainNumber"] != "020У" || body["trainSearchId"] != railSearchID {
		return railError(http.StatusBadRequest, "No such train")
	}
	var cars []string
	for _, c := range railCars {
		var bays []string
		for bay := range 3 {
			var places []string
			for n := bay*4 + 1; n <= bay*4+4; n++ {
				if kind, price := c.place(n); !b.placeTaken(body["departureDate"], c.number, fmt.Sprint(n)) {
					places = append(places, fmt.Sprintf(`{"number":"%d","placeType":%q,"serviceClass":%q,"refundablePrice":{"price":%s}}`, n, kind, c.class, price))
				}
			}
			bays = append(bays, fmt.Sprintf(`{"number":"%d","enumeration":"Compartments","gender":"NoValue","places":%s}`, bay+1, list(places)))
		}
		cars = append(cars, fmt.Sprintf(`{"number":%q,"type":%q,"typeName":%q,"places":%s}`, c.number, c.kind, c.name, list(bays)))
	}
	return bare(`{"carSearchId":%q,"allowedDocumentTypes":["RussianPassport"],"cars":%s}`, railCarSearchID, list(cars))
}

type railOrderRequest struct {
	Ways [][]struct {
		CarSearchID string `json:"carSearchId"`
		Departure   string `json:"departureDateTime"`
		Groups      []struct {
			Car        string `json:"carNumber"`
			Passengers []struct {
				Who struct {
					Document struct {
						Name   map[string]string `json:"name"`
						Number string            `json:"number"`
					} `json:"document"`
				} `json:"documentWithCustomerIndex"`
				Places [1]struct {
					Number int `json:"placeNumber,string"`
				} `json:"places"`
			} `json:"passengers"`
		} `json:"placeGroups"`
	} `json:"ways"`
}

func (b *Bank) createRailOrder(r Request) answer {
	ways := decode[railOrderRequest](r).Ways
	if len(ways) != 1 || len(ways[0]) != 1 || ways[0][0].CarSearchID != railCarSearchID {
		return railError(http.StatusBadRequest, "The search has run out")
	}
	o := &railOrder{id: b.travelID(), status: "Booked", departure: ways[0][0].Departure, made: b.now()}
	for _, g := range ways[0][0].Groups {
		car := slices.IndexFunc(railCars, func(c railCar) bool { return c.number == g.Car })
		for _, p := range g.Passengers {
			place, document := p.Places[0].Number, p.Who.Document
			if car < 0 || place < 1 || place > 12 || b.placeTaken(o.departure, g.Car, fmt.Sprint(place)) {
				return railError(http.StatusConflict, "The place is taken")
			}
			_, price := railCars[car].place(place)
			o.tickets = append(o.tickets, &railTicket{
				id: b.travelID(), car: g.Car, place: fmt.Sprint(place), price: decimal.RequireFromString(price),
				first: document.Name["first"], last: document.Name["last"], passport: document.Number,
			})
		}
	}
	b.railOrders[o.id] = o
	return bare(`{"orderId":%q,"price":%s,"servicePrice":%d,"reservedUntil":%q}`, o.id, o.total(), railServiceFee*len(o.tickets), o.made.Add(15*time.Minute).Format(time.RFC3339))
}

func showRailOrder(_ Request, o *railOrder) answer {
	var items []string
	for _, t := range o.tickets {
		items = append(items, fmt.Sprintf(`{"carNumber":%q,"tickets":[{"id":%q,"externalBlankStatus":%q,"ticketPrice":{"price":%s},`+
			`"passengers":[{"document":{"name":{"first":%s,"last":%s},"number":%s},"places":[{"placeNumber":"%03s"}]}]}]}`,
			t.car, t.id, t.status(), t.price, quote(t.first), quote(t.last), quote(t.passport), t.place))
	}
	day, _, _ := strings.Cut(o.departure, "T")
	leaves, _ := time.Parse(time.DateOnly, day) // the search gave it
	return bare(`{"id":%q,"status":%q,"purchasePrice":{"totalPrice":{"price":%s},"serviceFeePrice":%d},"ways":[{"segments":[{"trainNumber":"020УА",`+
		`"origin":{"stationName":"МОСКВА ОКТ"},"destination":{"stationName":"С-ПЕТЕР-ГЛ"},"departureDateTime":%s,"arrivalDateTime":"%sT08:10:00+03:00","orderItems":%s}]}]}`,
		o.id, o.status, o.total(), railServiceFee*len(o.tickets), quote(o.departure), leaves.AddDate(0, 0, 1).Format(time.DateOnly), list(items))
}
