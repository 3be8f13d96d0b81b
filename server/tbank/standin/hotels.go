package standin

import (
	"net/http"
	"strings"
)

const hostHotels = "hotels.t-bank-app.ru"

func (b *Bank) addHotels() {
	add := func(method, path string, h handler) { b.native(method, hostHotels, path, h) }
	// A search and the rates spell the dates and the guests differently.
	wants := func(payload string, keys ...string) handler {
		return func(r Request) answer {
			for _, key := range keys {
				if !strings.Contains(r.Body, key) {
					return bare(`{"message":"Invalid request"}`).withStatus(http.StatusBadRequest)
				}
			}
			if id := r.http.PathValue("id"); id != "" && id != "501" && id != "502" {
				return bare(`{"message":"No such hotel"}`).withStatus(http.StatusNotFound)
			}
			return bare(`{"payload":%s}`, payload)
		}
	}
	add(http.MethodPost, "/search-api/search/autocomplete", func(r Request) answer {
		if strings.Contains(strings.ToLower(decode[map[string]string](r)["input"]), "маяк") {
			return bare(`{"payload":{"locations":[],"hotels":[{"id":501,"name":"Маяк","signature":"Сочи, Россия"}]}}`)
		}
		return bare(`{"payload":{"locations":[{"id":77,"name":"Сочи","type":{"name":"Город"}},{"id":78,"name":"Сочи Парк","type":{"name":"Район"}}],"hotels":[]}}`)
	})
	add(http.MethodPost, "/search-api/v2/hotels/map/searchHotelPoints", wants(`{"isLoadingCompleted":true,"hotelDetails":[`+
		`{"hotelId":501,"offerDetails":{"price":{"amount":18400.50,"isFinalPrice":true},"cashbackInfo":{"cashbackAmount":920}}},{"hotelId":502,"offerDetails":{"price":{"amount":7300,"isFinalPrice":false}}}]}`,
		`"checkinDate"`, `"guests":{`))
	add(http.MethodPost, "/search-api/v1/hotels/getHotelStaticInfo", wants(
		`{"hotels":[{"hotelId":502,"hotelName":"У моря","starRating":"3"},{"hotelId":501,"hotelName":"Маяк","starRating":4.5}]}`, `"hotelIds":[5`))
	add(http.MethodGet, "/api/v1/hotels/{id}", wants(
		`{"hotelName":"Маяк","starRating":4.5,"address":"Набережная, 1","areaLocation":{"destinationName":"Сочи","countryName":"Россия"},"checkInTime":"14:00","checkOutTime":"12:00"}`))
	add(http.MethodGet, "/api/v1/review/{id}/summary", wants(`{"summary":"Тихо и близко к морю."}`))
	add(http.MethodGet, "/api/v1/review/{id}/ratings", wants(`{"ratings":[{"name":"Чистота","value":9.1}]}`))
	add(http.MethodPost, "/api/v3/hotels/{id}/rates", wants(`{"rates":[{"paymentPrice":{"amount":18400.50},"mealName":"Завтрак","cancellationPolicyRules":{"freeCancellationUntil":"2031-05-30T12:00:00"},`+
		`"cashback":{"amount":920,"currency":"RUB"},"availableRoomsCount":2,"bookHash":"h1"},{"paymentPrice":{"amount":16900},"mealName":"Без питания","cancellationPolicyRules":{},"bookHash":"h2"}]}`,
		`"checkInDate"`, `"guests":[{`))
	add(http.MethodGet, "/api/v1/hotels/bookings/"+HotelOrder, wants(`{"internalStatus":"Confirmed","checkInDate":"2031-06-01","checkOutDate":"2031-06-04",`+
		`"hotelData":{"hotelName":"Маяк","starRating":"4","checkInTime":"14:00","checkOutTime":"12:00","phone":"+7 800 555-01-00"},`+
		`"rateData":{"rooms":[{"roomName":"Стандарт","mealName":"Завтрак","adultsNumber":2,"childNumber":0,"guests":[{"firstName":"Тест","lastName":"Владелец"}]}]},`+
		`"contactData":{"email":"holder@example.com","phone":"`+Phone+`"}}`))
}
