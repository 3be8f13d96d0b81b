package standin

import "net/http"

// PastConcert is an order for a concert that took place in a cinema.
const PastConcert = "390000002"

// addOrders serves the list of every domain's orders, after two old ones. It is not sorted.
func (b *Bank) addOrders() {
	b.native(http.MethodGet, hostLife, "/api/orders/list", func(Request) answer {
		rows := []string{
			`{"orderId":"390000001","objectType":"hotelBooking","status":"COMPLETED","created":"2025-03-02T09:00:00Z","amount":8400,"fields":{"hotelName":"Гостиница у реки"}}`,
			`{"orderId":"` + PastConcert + `","objectType":"cinema","status":"COMPLETED","created":"2025-05-10T18:30:00Z","amount":3000.5,"paymentId":"870000000002",` +
				`"fields":{"eventName":"Вечер джаза","objectName":"Кинотеатр «Маяк»"}}`,
		}
		for _, feed := range b.feeds {
			rows = append(rows, feed()...)
		}
		return lifeResult(`{"list":` + list(rows) + `}`)
	})
	b.share(http.MethodGet, hostLife, "/api/order", func(r Request) (answer, bool) {
		return lifeResult(`{"orderInfo":{"orderId":"` + PastConcert + `","status":"COMPLETED","created":"2025-05-10T18:30:00Z","reserveDate":"2025-05-17T19:00:00+05:00",` +
			`"fields":{"hallName":"Большой зал","reservationCode":"7K2M9"}},"eventInfo":{"eventName":"Вечер джаза","genres":["джаз"]},` +
			`"objectInfo":{"objectName":"Кинотеатр «Маяк»","geo":{"address":"ул Вымышленная, д 1"}},` +
			`"cartInfo":{"amount":3000.5,"cartElement":[{"price":2000.5,"fields":{"seatPos":{"row":"4","number":"11"}}},{"price":1000,"fields":{}}]}}`), r.Query.Get("orderId") == PastConcert
	})
}
