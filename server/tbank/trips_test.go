package tbank_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestHotelFromSearchToDetails(t *testing.T) {
	r, c := banktest.Start(t)
	const stay = `"checkin":"2031-06-01","checkout":"2031-06-04","children":"5, 12"`
	found := c.OK("hotel_search", `{"query":"Сочи",`+stay+`}`)
	has(t, found, "searched", "Сочи", "other_places.0", "Сочи Парк (Район)", "hotels.0.name", "Маяк", "hotels.0.stars", "4.5", "hotels.0.price", rub("18400.50"), "hotels.1.stars", "3", "hotels.1.price_is_final", "false")
	sent := r.Take()
	assert.Equal(t, sent[1].Body, `{"locationId":77,"checkinDate":"2031-06-01","checkoutDate":"2031-06-04","guests":{"adultsCount":2,"childrenAge":[5,12]},`+
		`"mapFrameInput":{"poiParameters":{"includePoi":["landmarks"],"poiLimit":{"landmarks":0}}}}`)
	assert.Equal(t, sent[2].Body, `{"hotelIds":[501,502]}`)

	has(t, c.OK("hotel_info", `{"hotel_id":`+found.Get("hotels.0.hotel_id")+`,`+stay+`}`), "name", "Маяк", "ratings.0.value", "9.1", "stay.rates.0.price", rub("18400.50"),
		"stay.rates.0.free_cancellation_until", "2031-05-30T12:00:00", "stay.rates.1.free_cancellation_until", "", "warnings", "")
	assert.Equal(t, r.Take()[3].Body, `{"filters":[],"checkInDate":"2031-06-01","checkOutDate":"2031-06-04","guests":[{"adultsCount":2,"childrenAge":[5,12]}]}`)

	for _, bad := range []string{`{"hotel_id":"../bookings"}`, `{"hotel_id":"%2e%2e"}`, `{"hotel_id":501,"checkin":"2031-06-01"}`, `{"hotel_id":501,"checkin":"2031-06-01","checkout":"2031-06-02","children":"x"}`} {
		c.Fails("hotel_info", bad, "INVALID_ARGUMENT")
	}
	r.Sent()
	has(t, c.OK("hotel_search", `{"query":"Маяк",`+stay+`}`), "hotels", `[{"hotel_id":"501","name":"Маяк","place":"Сочи, Россия"}]`)
	r.Answer("/search-api/v2/hotels/map/searchHotelPoints", 200, `{"isLoadingCompleted":false,"hotelDetails":[]}`)
	assert.Check(t, is.Contains(c.OK("hotel_search", `{"query":"Сочи",`+stay+`}`).Get("warnings.0"), "partial"))
	r.Answer("/api/v1/review/501/ratings", 503, `{"ratings":[]}`)
	has(t, c.OK("hotel_info", `{"hotel_id":501}`), "stay", "", "warnings.#", "1")
}

func TestTripsAndTravelOrders(t *testing.T) {
	r, c := startTravel(t)
	has(t, c.OK("trips", ""), "trips.0.trip_id", standin.Trip, "trips.0.start", "2031-06-01T09:15+03:00", "trips.0.end", "2031-06-04", "trips.0.insurance", "")
	one := `{"trip_id":"` + standin.Trip + `"}`
	has(t, c.OK("trips", one), "trips.0.products.0.order_id", standin.FlightOrder, "trips.0.insurance", `["Задержка рейса"]`)
	r.Answer("/api/travel/v1/trips/get-insurance", 500, `{}`)
	has(t, c.OK("trips", one), "trips.0.insurance", "", "warnings.#", "1")

	details := func(id string) *servertest.Result { return c.OK("travel_order_details", `{"order_id":"`+id+`"}`) }
	has(t, details(standin.FlightOrder), "kind", "avia_ticket", "amount", rub("21600.00"), "flight_documents.1.booking_number", "Z00000")
	has(t, details(standin.HotelOrder), "hotel.name", "Маяк", "hotel.checkin", "2031-06-01", "hotel.rooms.0.name", "Стандарт", "hotel.rooms.0.guests.0.name", "Тест В.")
	rail := details(paidTrain(c, "2031-05-01"))
	has(t, rail, "train.total", rub("2600.50"), "train.tickets.0.seat", "03/1", "train.tickets.0.refundable", "true", "train.tickets.0.passengers.0.passport", "****0111")
	assert.Check(t, rail.Get("train.tickets.0.ticket_id") != "")
	c.Fails("travel_order_details", `{"order_id":"none"}`, "NOT_FOUND")
	assertNothingShown(t, r, c, "0001000111", "holder@example.com")
}

func TestTravelTicketFile(t *testing.T) {
	r, c := startTravel(t)
	flight := `{"order_id":"` + standin.FlightOrder + `"`
	saved := c.OK("travel_ticket_file", flight+`}`)
	has(t, saved, "files.#", "3", "files.2.path", filepath.Join(r.Pack.StateDir(), "downloads", "Маршрутная квитанция-f119a0c2-2.pdf"))
	assert.Equal(t, ownQuery(travelSent(r, "v1/document")[1]), "documentId=d1&orderId="+standin.FlightOrder)
	data, err := os.ReadFile(saved.Get("files.1.path"))
	assert.Assert(t, err == nil && string(data) == standin.TicketFile)
	info, err := os.Stat(saved.Get("files.1.path"))
	assert.Check(t, err == nil && (info.Mode().Perm() == 0o600 || runtime.GOOS == "windows"))
	c.Fails("travel_ticket_file", flight+`}`, "FILE_EXISTS")
	c.OK("travel_ticket_file", flight+`,"overwrite":true}`)
	c.Fails("travel_ticket_file", flight+`,"save_to":"one.pdf"}`, "INVALID_ARGUMENT")
	c.Fails("travel_ticket_file", `{"order_id":"`+standin.HotelOrder+`"}`, "INVALID_ARGUMENT")

	rail := `{"order_id":"` + paidTrain(c, "2031-05-01") + `","save_to":"train.pdf","overwrite":true}`
	r.Take()
	c.OK("travel_ticket_file", rail)
	assert.Equal(t, len(travelSent(r, flightAPI)), 0)
	r.Answer("/api/orders/list", 200, `{"status":"Ok","payload":{"list":[]}}`)
	c.OK("travel_ticket_file", rail)
	r.Sent("GET lifestyle.t-bank-app.ru/api/orders/list", "POST www.tbank.ru"+flightAPI+"v2/documents", railGet+"/api/orders/documents/blank")
	r.Answer("/api/orders/list", 500, `{}`)
	c.OK("travel_ticket_file", rail)
	r.Answer("/api/orders/documents/blank", 200, `{}`)
	assert.Check(t, is.Contains(c.Fails("travel_ticket_file", rail, "SERVICE_ERROR").Text, "not a PDF"))
}

func TestTravelPaymentOptions(t *testing.T) {
	r, c := banktest.Start(t)
	r.Advance(12 * time.Minute) // the level CLIENT has run out
	has(t, c.OK("travel_payment_options", `{"amount":12000}`), "accounts.0.balance", rub("125430.50"), "bonuses_usable_for_flights", "1200", "earned", rub("600.00"),
		"instalments.#", "2", "instalments.0.total", rub("13200.60"), "warnings", "")
	sent := travelSent(r, "www.tbank.ru")
	assert.Equal(t, sent[1].Body, `{"accountNumber":"`+standin.Current+`","serviceType":"AVIA_PAYMENT","operationType":"TRANSFER_TO_CURRENT_ACC","operationValue":12000}`)
	assert.Equal(t, sent[2].Body, `{"accountGroup":"Дебетовые карты","orderSumRub":12000,"cardBalance":{"amount":125430.5,"currency":"643"},"loyaltyInfo":{"loyaltyCode":"42","partNumber":"TFPL1.1"}}`)
	assert.Equal(t, ownQuery(sent[4]), "price=12000.00&context=travel")

	r.Answer(flightAPI+"loan/checkAllowance", 200, `{"allowance":false}`)
	has(t, c.OK("travel_payment_options", `{"amount":1}`), "instalments", "[]")
	r.Answer(flightAPI+"loan/checkAllowance", 500, `{}`)
	has(t, c.OK("travel_payment_options", `{"amount":1}`), "instalments", "", "warnings.#", "1")
	c.Fails("travel_payment_options", `{"amount":1,"account_id":"1"}`, "NOT_FOUND")
}

func TestTravelToolsAsListed(t *testing.T) {
	r := banktest.LoggedOut(t, standin.Options{})
	service, err := tbank.New(r.Pack, r.Options, tbank.Options{})
	assert.NilError(t, err)
	c := servertest.Connect(t, service, servertest.Options{Server: server.Options{Toolsets: []string{"trains", "flights", "hotels", "trips"}}})
	var destructive, changing []string
	for _, tool := range c.Tools() {
		if tool.Annotations.Destructive {
			destructive = append(destructive, tool.Name)
		}
		if !tool.Annotations.ReadOnly {
			changing = append(changing, tool.Name)
		}
	}
	assert.Equal(t, strings.Join(destructive, " "), "flight_book train_pay train_refund travel_ticket_file")
	assert.Equal(t, strings.Join(changing, " "), "flight_book train_book train_pay train_refund travel_ticket_file")
	t.Logf("%d tools listed in %d bytes: %v", len(c.Names()), len(c.Listing()), c.Names())
	assert.Check(t, len(c.Names()) == 19+2 && len(c.Listing()) < 21*600) // with payment_status and payment_attempts
}
