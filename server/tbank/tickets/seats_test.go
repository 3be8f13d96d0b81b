package tickets_test

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestCinemaSeats(t *testing.T) {
	r, c := banktest.Start(t)
	at := showing(c, "movie", standin.Film)
	r.Take()
	found := c.OK("cinema_seats", "{"+at+`,"sector_id":4}`)
	assert.Check(t, is.Regexp(`^eventId=700101&slotId=\d+&objectId=30101&sectorId=4$`, ownQuery(r.Sent(get + "/scheme/sectors/movie")[0])))
	has(t, found, "halls.0.free", "74", "total", "74", "rows.#", "7", "rows.0", `{"row":"1","price_rub":"450","numbers":"1 2 3 4 7 8 9 10 11 12"}`)
	var drawn struct {
		Halls []struct {
			Map []string `json:"map"`
		} `json:"halls"`
	}
	found.Decode(&drawn)
	assert.DeepEqual(t, drawn.Halls[0].Map, []string{
		"           111",
		"  123456789012",
		"1 aaaaxxaaaaaa",
		"2 aaaaaaaaaxxa",
		"3 aaaaaaaaaaaa",
		"4 aaxxaaaaaaaa",
		"5 aaaaaaaxxaaa",
		"6 bbbbbbbbbbbb",
		"7 xxbbbbbbbbbb",
		"a 450 RUB, b 555 RUB, x taken, . filtered out, _ not listed; aisles are not shown",
	})
	has(t, c.OK("cinema_seats", "{"+at+`,"row":"7","limit":2}`), "rows", `[{"row":"7","price_rub":"555","numbers":"3 4"}]`, "truncated", "true", "halls.0.map.2", "1 ....xx......")
	has(t, c.OK("cinema_seats", "{"+at+`,"max_price":450}`), "rows.#", "5")
	says(t, c.OK("cinema_seats", "{"+at+`,"max_price":1}`).Get("next"), "No free seat fits")

	// Only "vacant" is free, and a hall too wide to draw is still listed.
	r.Answer("/api/scheme/sectors/movie", 200, ok(`{"list":[{"seats":[{"seatId":"10:99","status":"vacant","price":1},{"id":"2:1","status":"vacant","price":1},{"id":"2:2","status":"new"}]}]}`))
	has(t, c.OK("cinema_seats", "{"+at+"}"), "halls", `[{"free":2}]`, "rows.0.numbers", "1", "rows.1.row", "10")
}

func TestConcertSeats(t *testing.T) {
	r, c := banktest.Start(t)
	at := showing(c, "concert", standin.Concert)
	found := c.OK("cinema_seats", "{"+at+"}")
	has(t, found, "halls.0", `{"name":"Входной","free":250}`, "halls.1.map.2", "1 aaaaxxaaaaaa", "options.#", "21",
		"options.0", `{"seat":"Входной|1500§~§5000|default","price_rub":"1500","free_seating":true}`, "options.1.row", "1")

	// An id goes back unchanged, even with a comma in it, and has no type.
	r.Take()
	standing, placed := found.Get("options.0.seat"), found.Get("options.1.seat")
	has(t, c.OK("cinema_book", fmt.Sprintf(`{%s,"seats":"%s, %s,%[2]s"}`, at, standing, placed)), "total", rub("6600.00"), "tickets.1.sector", "Партер, центр")
	says(t, r.Sent(get+"/scheme/sectors/concert", post+"/order/create/concert")[1].Body,
		`"seats":[{"id":"Входной|1500§~§5000|default"},{"id":"Партер, центр|3000§~§5001|default"},{"id":"Входной|1500§~§5000|default"}]`)

	// So does one that a result cannot show as it is.
	r.Answer("/api/scheme/sectors/concert", 200, ok(`{"list":[{"seats":[{"id":" Бель\u00adэтаж\tА|9§~§1|default","status":"vacant"}]}]}`))
	c.Call("cinema_book", fmt.Sprintf(`{%s,"seats":%q}`, at, c.OK("cinema_seats", "{"+at+"}").Get("options.0.seat")))
	says(t, only(r, post+"/order/create/concert")[0].Body, `"seats":[{"id":" Бель`+"\u00ad"+`этаж\tА|9§~§1|default"}]`)

	r.Answer("/api/scheme/sectors/concert", 200, ok(`{"list":[]}`))
	says(t, c.OK("cinema_seats", "{"+at+"}").Get("next"), "concert_hall", "does not mean")
}

func TestBooking(t *testing.T) {
	r, c := banktest.Start(t)
	at := showing(c, "movie", standin.Film)
	book := func(seats string) string { return fmt.Sprintf(`{%s,"seats":%q}`, at, seats) }
	const create = post + "/order/create/movie"
	r.Take()
	for _, seats := range []string{",", "7", "7:10,7:10", "Входной|1500§~§5000|default"} {
		c.Fails("cinema_book", book(seats), invalid)
	}
	r.Sent()
	says(t, c.Fails("cinema_book", book("1:4,1:5,9:9"), "SEAT_UNAVAILABLE").Text, "1:5, 9:9")
	r.Sent(get + "/scheme/sectors/movie")

	loseAnswers(r, "/api/order/create/movie")
	says(t, c.Fails("cinema_book", book("3:3"), "OUTCOME_UNKNOWN").Text, "No money has moved")
	assert.Check(t, is.Len(only(r, create), 1))
	r.Intercept(nil)
	c.Fails("cinema_book", book("3:3"), "SEAT_UNAVAILABLE")

	for cart, total := range map[string]string{`[]`: "900.00", `[{"price":0.1},{"price":0.2}]`: "0.30", `[{"price":1},{}]`: "900.00"} {
		r.Answer("/api/order/create/movie", 200, ok(`{"order":{"orderId":1,"nfsPaymentToken":"t","price":900},"cart":`+cart+`}`))
		has(t, c.OK("cinema_book", book("3:4")), "total", rub(total))
	}
}
