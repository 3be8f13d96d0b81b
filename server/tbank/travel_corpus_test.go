package tbank_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// travelCaptures returns a look-up, by path, in the scrubbed captures of the app.
func travelCaptures(t *testing.T) func(path string) string {
	data, err := os.ReadFile(hartest.Corpus(t, "tbank", "travel.json"))
	assert.NilError(t, err)
	return func(text string) string {
		path, err := fixtures.ParsePath(text)
		assert.NilError(t, err)
		assert.Assert(t, path.First(data) != nil, text)
		return fixtures.Text(path.First(data))
	}
}

// assertAsCaptured compares two bodies, keys and values, whatever their order.
func assertAsCaptured(t *testing.T, sent, captured string) {
	t.Helper()
	sorted := func(text string) string {
		v := jsontext.Value(text)
		assert.NilError(t, v.Format(jsontext.ReorderRawObjects(true), jsontext.Multiline(true)))
		return string(v)
	}
	assert.Check(t, is.Equal(sorted(sent), sorted(captured)))
}

func TestTrainsAgainstCaptures(t *testing.T) {
	captured := travelCaptures(t)
	r, c := startTravel(t)
	order := captured("train_order_response.id")
	r.Answer("/api/search/trains", 200, captured("train_search_response"))
	r.Answer("/api/search/train/cars", 200, captured("train_cars_response"))
	r.Answer("/api/info/contactInfo", 200, captured("train_order_create_request.customer"))
	r.Answer("/api/orders/create", 200, `{"orderId":"`+order+`"}`)
	id := c.OK("train_search", `{"origin":2000000,"destination":2040000,"date":"2030-07-12"}`).Get("trains.0.train_id")
	seats := c.OK("train_seats", `{"train_id":"`+id+`","car_type":"ReservedSeat","limit":0}`)
	assert.Check(t, is.Contains(seats.Text, `{"seat":"03/10","type":"Upper","car_type":"ПЛАЦ","class":"3П","price":`+rub("6828.18")))
	assert.Check(t, is.Contains(seats.Get("map"), "[10↑ 12↑ 50s↑]"))

	const document = "train_order_create_request.ways[][].placeGroups[].passengers[].documentWithCustomerIndex.document"
	who := strings.TrimSuffix(strings.TrimSpace(captured(document+".name")), "}") + `,"birthDate":"` + captured(document+".birthDate") + `",`
	c.OK("train_book", trainBooking(id, "03/10,03/12", `[`+who+`"number":"1234567890","sex":"male"},`+who+`"number":"1234567891","sex":"Female"}]`))
	body := travelSent(r, "/orders/create")[0].Body
	assertAsCaptured(t, regexp.MustCompile(`"segmentId":"[0-9a-f-]{36}"`).ReplaceAllString(body, `"segmentId":"`+captured("train_order_create_request.ways[][].segmentId")+`"`),
		captured("train_order_create_request"))

	r.Answer("/api/orders/"+order, 200, captured("train_order_response"))
	c.Fails("train_pay", trainPayment(order), "NOT_PAYABLE")

	r.Answer("/api/orders/"+order, 200, strings.Replace(captured("train_order_response"), "Succeed", "Booked", 1))
	r.Answer("/api/orders/"+order+"/status", 200, `{"status":"Booked"}`)
	r.Answer("/api/orders/pay", 200, `{"paymentUrl":"https://tpay.tbank.ru/`+captured("tpay_init_request.productRequestId")+`"}`)
	r.Answer(tpayPath+"session", 200, `{"sessionId":"s","state":"t"}`)
	r.Override(tpayPath+"token", func(http.ResponseWriter, *http.Request) {})
	r.Answer(tpayPath+"account", 200, `{"status":"ACCOUNT","cards":[]}`)
	r.Answer(tpayPath+"status", 200, captured("tpay_status_response"))
	for setting, field := range map[string]string{"user_agent": "userAgent", "screen_width": "screen_width", "screen_height": "screen_height"} {
		r.Set("webview."+setting, captured("tpay_init_request.fingerprint."+field))
	}
	has(t, c.OK("train_pay", `{"order_id":"`+order+`"}`), "unpaid.total", rub("13656.36"))
	assertAsCaptured(t, travelSent(r, tpayPath+"session")[0].Body, captured("tpay_init_request"))

	var infos []string
	for _, ticket := range fixtures.Members(jsontext.Value(captured("train_refund_request.ticketIds"))) {
		infos = append(infos, fmt.Sprintf(`{"%sicketId":%s,"refundAmount":6000.08}`, "Tt"[len(infos):][:1], ticket))
	}
	r.Answer("/api/orders/"+order+"/blank-status", 200, captured("train_blank_status_response"))
	r.Answer("/api/orders/refund/calculate", 200, `{"ticketRefundInfos":[`+strings.Join(infos, ",")+`]}`)
	r.Answer("/api/orders/refund", 200, `{"operationId":"op"}`)
	has(t, c.OK("train_refund", `{"order_id":"`+order+`","confirm":true}`), "status", "refunded", "lost", rub("1656.20"), "tickets.0.seat", "03/10")
	sent := travelSent(r, railPost+"/api/orders/refund")
	assertAsCaptured(t, sent[0].Body, captured("train_refund_calc_request"))
	assertAsCaptured(t, sent[len(sent)-1].Body, captured("train_refund_request"))
}

func TestFlightsAgainstCaptures(t *testing.T) {
	captured := travelCaptures(t)
	r, c := startTravel(t)
	r.Set("webview.screen_width", "400")
	r.Set("webview.screen_height", "800")
	r.Answer(flightAPI+"booking/v2/preliminary", 200, captured("flight_preliminary_response"))
	r.Answer(flightAPI+"getSeatMaps", 200, captured("flight_seatmaps_response"))
	r.Answer("/api/travel/checkin/calcPrice", 200, captured("flight_checkin_response"))
	r.Answer("/api/info/contactInfo", 200, captured("flight_pay_request.contact_info"))
	result := captured("flight_pay_result_response")
	r.Override(travelPay, func(w http.ResponseWriter, _ *http.Request) {
		r.Answer(flightAPI+"booking/pay/result", 200, result)
		fmt.Fprint(w, `{"status":"Working","detachKey":"k"}`)
	})
	has(t, c.OK("flight_offer", `{"offer_id":"s.1"}`), "fares.#", "6", "fares.0.price_for_all", rub("22986.76"), "fares.1.terms.0.baggage.0", "1 × 23 kg", "legs.0.arrival", "2030-07-13T02:20+05:00")
	assert.Check(t, is.Regexp(`^ 6 \.BC \.\.\.\n(?s).*\n   exit\n13 AB`, c.OK("flight_seats", `{"offer_id":"s.1"}`).Get("maps.0")))

	var passengers []string
	for _, p := range fixtures.Members(jsontext.Value(captured("flight_pay_request.booking.persons"))) {
		get := func(name string) jsontext.Value { return contracts.Argument(p, name) }
		passengers = append(passengers, fmt.Sprintf(`{"first":%s,"last":%s,"middle":%s,"birthDate":%s,"sex":%s,"number":%s,"bonus_card":%s}`,
			get("name"), get("surname"), get("middle_name"), get("birthdate"), get("sex"), get("travel_document.number"), get("bonus_card")))
	}
	has(t, c.OK("flight_book", `{"offer_id":"s.1","seats":"13A,13B","passengers":[`+strings.Join(passengers, ",")+`]}`), "total", rub("28146.76"), "booking_number", "AAAAAA")
	assertAsCaptured(t, strings.Replace(travelSent(r, travelPay)[0].Body, standin.Current, captured("flight_pay_request.pay_request.account"), 1), captured("flight_pay_request"))
}
