package tbank_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const (
	flightAPI = "/api/travel/flight/"
	travelPay = "/api/prefill/proxy/travel_pay"
	flightTo  = `"from_code":"mow","to_code":"SVX"`
)

func flightOn(c *servertest.Client, date string, adults int) string {
	return c.OK("flight_search", fmt.Sprintf(`{%s,"date":%q,"adults":%d}`, flightTo, date, adults)).Get("offers.0.offer_id")
}

func TestFlightFromSearchToBooking(t *testing.T) {
	r, c := startTravel(t)
	found := c.OK("flight_search", `{`+flightTo+`,"date":"2031-05-01","adults":2}`)
	has(t, found, "offers.#", "1", "offers.0.price", rub("10600.50"), "offers.0.legs.0.carrier", "Авиалиния 0", "offers.0.legs.0.arrival", "2031-05-01T05:00+05:00", "complete", "false", "warnings.#", "1")
	assert.Equal(t, r.Sent("POST www.tbank.ru" + flightAPI + "search/startStreaming")[0].Body,
		`{"segments":[{"from":"MOW","to":"SVX","date":"2031-05-01"}],"passengers":{"adults":2,"children":0,"infants":0},"cabin":"Y","composite":0,"groupsLimit":4000,"aviasales":true}`)

	id := found.Get("offers.0.offer_id")
	offer := `{"offer_id":"` + id + `"`
	has(t, c.OK("flight_offer", offer+`}`), "fares.0.price_for_all", rub("10800.50"), "fares.0.terms.0.unavailable.0", "Возврат билета", "fares.0.extra_baggage.0.price", rub("2500.00"),
		"fares.0.rules.0", "LITE NLTOW", "fares.1.terms.0.baggage.0", "1 × 23 kg", "legs.0.flight", "Z0 101", "warnings", "")
	sent := r.Take()
	assert.Equal(t, ownQuery(sent[0])+" "+sent[0].Body, "uuid="+id+"&context=travel {}")
	assert.Check(t, is.Regexp(`^offerId=\S+-fare-lite&context=travel$`, ownQuery(sent[1])))
	has(t, c.OK("flight_seats", offer+`,"max_price":1000}`), "seats.#", "3", "seats.0.seat", "2A", "seats.0.marks.0", "window", "free_but_dearer", "2", "maps.0", " 1 A. .D\n   exit\n 2 AB C.")

	book := offer + `,"passengers":[{"me":true},` + companion + `],"seats":"2a,1D"}`
	r.Take()
	booked := c.OK("flight_book", book)
	has(t, booked, "status", "paid", "total", rub("13500.50"), "booking_number", "Z00001", "passengers.1", `{"name":"ANNA P.","passport":"****0555"}`)
	assert.Check(t, len(booked.Progress) > 0)
	assert.Check(t, is.Regexp(`(?s)Passenger: VLADELETS TEST ••0111.*• Tickets: 10,800.50 RUB\n• Seat 2A: 700.00 RUB\n• Seat 1D: 1,500.00 RUB\n• Check-in: 500.00 RUB\nTotal: 13,500.50 RUB`, c.Forms()[0].Message))
	paid := travelSent(r, travelPay)
	assert.Equal(t, len(paid), 1)
	h := paid[0].Header
	assert.Equal(t, h.Get("User-Agent")+" "+h.Get("X-Travel-Context")+" "+h.Get("X-Detach-Timeout"),
		"Mozilla/5.0 (iPhone; CPU iPhone OS 1_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) TCSMB webview 5000")
	assert.Check(t, is.Contains(paid[0].Body, `"screen_resolution":"333x666"`))
	assert.Equal(t, len(map[string]bool{"": true, h.Get("X-Detach-Key"): true, h.Get("X-Travel-Session-Id"): true, h.Get("X-Trace-Id"): true}), 4)
	assert.Check(t, is.Contains(paid[0].Body, `"price":{"amount":700,"currency":"RUB"},"number":101,"date":"2031-05-01"`)) // in UTC it is the day before

	// A new search does not make it another payment.
	c.Fails("flight_book", strings.Replace(book, id, flightOn(c, "2031-05-01", 2), 1), "DUPLICATE_PAYMENT")
	assert.Equal(t, len(r.Charges()), 1)
	assertNothingShown(t, r, c, "0001000111", "0004000555", "1991-03-04", standin.WebSession, standin.WebCookie)
}

func TestFlightSearchJoinsBatches(t *testing.T) {
	r, c := serveTravel(t)
	all := `{` + flightTo + `,"date":"2031-05-01","only_bookable":false`
	found := c.OK("flight_search", all+`}`)
	has(t, found, "complete", "true", "batches", "3", "warnings", "", "offers.0.price", rub("4900.00"), "offers.0.bookable", "false",
		"offers.0.legs.0.departure", "2031-05-01T02:30+03:00", "offers.2.price", rub("10100.00"), "offers.2.legs.0.carrier", "Авиалиния 1")
	assert.Equal(t, len(found.Progress), 2)
	has(t, c.OK("flight_search", all+`,"max_batches":2}`), "complete", "false", "offers.#", "2", "warnings.#", "1")
	r.Answer(flightAPI+"search/nextBatch", 500, `{"payload":[]}`)
	has(t, c.OK("flight_search", all+`}`), "complete", "false", "offers.#", "1", "warnings.#", "2")

	has(t, c.OK("flight_history", ""), "searches.0.from", `{"code":"MOW","name":"Москва"}`, "searches.0.to", `{"code":"SVX","name":"Екатеринбург"}`)
	c.Fails("flight_offer", `{"offer_id":"old.0"}`, "NOT_FOUND")
	r.Answer(flightAPI+"getBaggage", 200, `{"status":"Error","payload":{"code":"Internal"}}`)
	has(t, c.OK("flight_offer", `{"offer_id":"`+flightOn(c, "2031-05-01", 1)+`","fare":2}`), "fares.#", "1", "fares.0.fare", "2", "warnings.#", "1")
	assertStopsOnCancel(t, r, c, flightAPI+"search/nextBatch", "flight_search", all+`}`)
}

func TestFlightBookRefusesAndDoubts(t *testing.T) {
	r, c := startTravel(t)
	offer := `{"offer_id":"` + flightOn(c, "2031-05-01", 1) + `"`
	for args, code := range map[string]string{
		`,"passengers":[` + strings.Replace(companion, `"firstEn":"Anna",`, "", 1) + `]}`: "PASSENGER_UNKNOWN",
		`,"passengers":[{"me":true},` + companion + `]}`:                                  "INVALID_ARGUMENT",
		`,"seats":"2D"}`: "NOT_FOUND", `,"seats":"2A,2B"}`: "INVALID_ARGUMENT", `,"fare":3}`: "INVALID_ARGUMENT",
	} {
		c.Fails("flight_book", offer+args, code)
	}
	const segment = `{"number":1,"departure":{"time":"2031-05-01T10:00:00","airport":{"code":"A"}},"arrival":{"time":"2031-05-01T11:00:00","airport":{"code":"B"}},"carriers":{"marketing":{"code":"Z"},"operating":{"code":"Z"}}}`
	r.Answer(flightAPI+"booking/v2/preliminary", 200, `{"passengers":{"adults":1},"offers":[{"uuid":"u","price":{"amount":"1"}}],"flights":[{"flightSegments":[`+segment+`,`+segment+`]}]}`)
	assert.Check(t, is.Contains(c.Fails("flight_book", offer+`,"seats":"2A"}`, "INVALID_ARGUMENT").Text, "one leg"))
	r.Override(flightAPI+"booking/v2/preliminary", nil)
	assert.Equal(t, len(travelSent(r, travelPay)), 0)

	r.Answer("/api/travel/checkin/calcPrice", 200, `{"status":"Error","payload":{"code":"Logic"}}`)
	has(t, c.OK("flight_book", offer+`,"fare":2,"seats":"2A"}`), "total", rub("10500.00"))
	body := travelSent(r, travelPay)[0].Body
	assert.Check(t, strings.Contains(body, `"moneyAmount":10500,`) && !strings.Contains(body, "checkin"), body)

	// The bank takes the next payment and forgets it: nothing is in flight for its session.
	r.Answer(travelPay, 200, `{"status":"Working","detachKey":"k"}`)
	next := `{"offer_id":"` + flightOn(c, "2031-05-02", 1) + `"}`
	has(t, c.Fails("flight_book", next, "OUTCOME_UNKNOWN"), "error.details.order_id", "", "error.details.payment_id", "")
	c.Fails("flight_book", next, "DUPLICATE_PAYMENT")
	assert.Equal(t, len(travelSent(r, travelPay)), 1)
}

func TestFlightResultIsThisPayments(t *testing.T) {
	r, c := startTravel(t)
	const result = flightAPI + "booking/pay/result"
	on := func(date string) string { return `{"offer_id":"` + flightOn(c, date, 1) + `"}` }

	// The bank stumbles twice while it books, which is no reason to stop asking.
	r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) {
		if req.URL.Path == travelPay {
			failTimes(r, result, 2, http.StatusBadGateway)
		}
		bank.ServeHTTP(w, req)
	})
	has(t, c.OK("flight_book", on("2031-05-01")), "booking_number", "Z00001")
	r.Intercept(nil)
	r.Take()

	// That booking's result must not pass for the next one's.
	r.Answer(travelPay, 200, `{"status":"Working"}`)
	c.Fails("flight_book", on("2031-05-02"), "OUTCOME_UNKNOWN")
	var paidUnder string
	for _, sent := range r.Take() {
		switch sent.Path {
		case travelPay:
			paidUnder = sent.RawQuery
		case result:
			assert.Equal(t, sent.RawQuery, paidUnder)
			assert.Equal(t, sent.Header.Get("Origin")+sent.Header.Get("X-Api-Signature"), "")
		}
	}
	assert.Equal(t, len(r.Charges()), 1)
}

func TestNoFlightIsPaidWithoutAWebSession(t *testing.T) {
	r, c := startTravel(t)
	const link = "/api/common/v1/session/link/"
	offer := `{"offer_id":"` + flightOn(c, "2031-05-01", 1) + `"}`
	notSent := func(code string) {
		t.Helper()
		assert.Check(t, c.Fails("flight_book", offer, code).Error.Fate == "not_sent")
		for _, sent := range r.Take() {
			assert.Check(t, sent.Path != travelPay && sent.Host != "elsewhere.example")
		}
	}
	for path, fault := range map[string]http.HandlerFunc{
		"/v1/travel_link_auth_token": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		link + "authorize":           http.RedirectHandler("https://elsewhere.example/auth/authorize?client_id=portal-api-link", http.StatusSeeOther).ServeHTTP,
		link + "check_auth/": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `<html><script>window.parent.postMessage({"sessionId":"anonymous.1","accessLevel":"ANONYMOUS"})</script>`)
		},
	} {
		r.Override(path, fault)
		notSent("NO_WEB_SESSION")
		r.Override(path, nil)
	}
	r.EndSSO()
	notSent("REAUTH_REQUIRED")
}
