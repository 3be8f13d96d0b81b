package standin

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Trip is the one trip, and FlightOrder and HotelOrder are what was bought for it.
const (
	Trip        = "7419a0c2-0000-4000-8000-000000000001"
	FlightOrder = "f119a0c2-0000-4000-8000-000000000002"
	HotelOrder  = "407e1a0c-0000-4000-8000-000000000003"
)

func travelRow(id, kind, title, amount string, made time.Time) string {
	return fmt.Sprintf(`{"orderId":%q,"objectType":%q,"status":"CONFIRMED","title":%q,"amount":%s,"created":%q,"fields":{}}`, id, kind, title, amount, made.Format(time.RFC3339))
}

func (b *Bank) addTrips() {
	const path, trip = "/api/travel/v1/trips/", `{"id":"` + Trip + `","status":"UPCOMING","title":"Сочи","startDateTime":"2031-06-01T09:15:00+0300","endDateTime":"2031-06-04",` +
		`"currentState":{"title":"Скоро вылет","subtitle":"Регистрация откроется за сутки"}}`
	ofTrip := func(payload string) handler {
		return func(r Request) answer {
			if r.Query.Get("tripId") != Trip {
				return lifeRefusal("NotFound", "Поездка не найдена")
			}
			return lifeResult(payload)
		}
	}
	b.travel(http.MethodGet, path+"get-trips", always(lifeResult(`{"trips":[{"trip":`+trip+`}]}`)))
	b.travel(http.MethodGet, path+"get-trip", ofTrip(`{"trip":`+trip+`,"products":[{"type":"FLIGHT","status":"CONFIRMED","middleText":"Москва — Сочи","orderId":"`+FlightOrder+`"},`+
		`{"type":"HOTEL","status":"CONFIRMED","middleText":"Маяк","orderId":"`+HotelOrder+`"}]}`))
	b.travel(http.MethodGet, path+"get-insurance", ofTrip(`{"tripInsurance":{"insurances":[{"name":"Задержка рейса"}]}}`))

	bought := time.Date(2020, time.March, 1, 9, 0, 0, 0, time.UTC)
	flights := func() []*flightOrder {
		return append(slices.Clone(b.flightOrders), &flightOrder{id: FlightOrder, number: "Z00000", total: decimal.NewFromInt(21600), persons: 2, made: bought})
	}
	b.feeds = append(b.feeds, func() []string {
		rows := []string{travelRow(HotelOrder, "hotelBooking", "Маяк", "18400.50", bought)}
		for _, o := range flights() {
			rows = append(rows, travelRow(o.id, "avia_ticket", "Авиабилеты", o.total.String(), o.made))
		}
		return rows
	})
	b.travel(http.MethodPost, flightPath+"v2/documents", func(r Request) answer {
		for _, o := range flights() {
			if o.id != decode[map[string]string](r)["orderId"] {
				continue
			}
			documents := []string{`{"document_type":"receipt","contents":{"document_id":"d0","document_name":"Чек.pdf"}}`}
			for i := range o.persons {
				documents = append(documents, fmt.Sprintf(`{"document_type":"itinerary","contents":{"document_id":"d%d","document_name":"../Маршрутная квитанция.pdf","booking_number":%q}}`, i+1, o.number))
			}
			return lifeResult(list(documents))
		}
		return lifeRefusal("NotFound", "Заказ не найден")
	})
	b.travel(http.MethodGet, flightPath+"v1/document", always(ticketFile()))
	b.addTravelPayment()
}

func (b *Bank) addTravelPayment() {
	b.travel(http.MethodGet, "/api/common/v1/travel/checkout/accounts", b.client(answer{status: http.StatusForbidden}, func(Request) answer {
		return result(fmt.Sprintf(`[{"id":%q,"name":"Дебетовая карта","accountGroup":"Дебетовые карты","partNumber":"TFPL1.1","moneyAmount":{"value":%s,"currency":{"code":643}},`+
			`"loyalty":[{"primeLoyaltyId":1,"bonusLimit":3000},{"primeLoyaltyId":42,"bonusLimit":30000}]}]`, Current, b.balances[Current]))
	}))
	b.handle(http.MethodPost, hostWWW, "/api/loyalty/compensation/api/mother-api/v1/get_usable_bonuses", func(r Request) answer {
		if !b.bearerIsLive(r) || r.Header.Get("X-Travel-Context") != "" {
			return answer{status: http.StatusForbidden}
		}
		return bare(`{"bonusForOperationCompensation":{"bonusAmountUsable":1200,"moneyEquivalent":1200}}`)
	})
	b.travel(http.MethodPost, "/api/travel/miles/predictBonusesForOrder", always(lifeResult(`{"bonusSumRub":600,"loyaltyName":"Мили","cashbackPercent":5}`)))
	b.travel(http.MethodGet, flightPath+"loan/checkAllowance", always(lifeResult(`{"allowance":true}`)))
	b.travel(http.MethodGet, flightPath+"loan/calcInstallment", always(lifeResult(
		`[{"period":6,"monthlyPayment":2200.10,"totalPrice":13200.60},{"period":3,"monthlyPayment":4000,"totalPrice":12000}]`)))
}
