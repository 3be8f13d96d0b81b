package tickets_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestSearchApp(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("search_app", `{"query":"медных"}`), "hits.#", "1", "more", "",
		"hits.0", `{"type":"concert","event_id":"700201","name":"Вечер медных труб","details":"Зал «Причал»; от 1500 ₽"}`)
	sent := r.Sent("POST search.t-bank-app.ru/search/fulltext")[0]
	assert.Equal(t, sent.Body, `{"text":"медных","maxObjectsCount":20,"screenContext":{}}`)
	assert.Equal(t, ownQuery(sent), "screen=afisha")
	assert.Check(t, !sent.Query.Has("sessionid"))
	c.Fails("search_app", `{"query":"x","screen":"main"}`, invalid)
	r.Sent()
	says(t, c.OK("search_app", `{"query":"Кино","limit":2}`).Get("more"), "may be more")

	card := func(link string) string {
		return `{"objectType":"card","objectSource":{"title":{"value":"T"},"titleDescription":{"value":"D"},"link":{"deeplink":"` + link + `"}}}`
	}
	r.Answer("/search/fulltext", 200, `{"sortedByScoreObjects":[{"objectType":"block_marker","id":"1"},{"objectType":"masterWidget","id":"2"},
		{"objectType":"universal_block","objectSource":{"objects":[{"objectType":"universal_block","objectSource":{"objects":[`+card("bank://Film?x=1&movieId=5")+`]}}]}},
		`+card("bank://Main/Venue/77/about")+`,`+card("bank://x?cinemaId=8")+`,`+card("bank://x?id=9")+`,
		{"objectType":"museum","objectSource":{"objectId":12,"objectName":"М","address":"А","city":"Г"}},
		{"objectType":"other","id":"3"},{"objectType":"other","objectSource":{}},
		{"objectType":"contact","objectSource":{"id":"+79005550199","name":"Мама +7 900 555-01-99"}}]}`)
	found := c.OK("search_app", `{"query":"x","screen":"services"}`)
	has(t, found, "hits.#", "7", "unreadable", "1", "hits.0", `{"type":"card","event_id":"5","name":"T","details":"D"}`,
		"hits.1.object_id", "77", "hits.2.object_id", "8", "hits.3.id", "9", "hits.4.object_id", "12", "hits.4.details", "Г; А", "hits.5", `{"type":"other","id":"3"}`)
	assert.Check(t, !strings.Contains(found.Text, "555"), found.Text)
}

func TestCatalog(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("afisha_catalog", fmt.Sprintf(`{"city":"москва","date_to":%q,"query":"ТЕПЛЫЙ"}`, inDays(1))),
		"scanned", "3", "listed_by_bank", "3", "incomplete", "", "events", `[{"event_id":"700101","name":"Тёплый ветер","genres":["драма"],"age":"12+","rating":"7.4"}]`)
	assert.Equal(t, r.Sent(post + "/events/movie")[0].Body,
		fmt.Sprintf(`{"cityId":"1","count":20,"page":1,"date":{"from":"%sT00:00:00+03:00","to":"%[1]sT23:59:59+03:00"}}`, inDays(1)))

	has(t, c.OK("afisha_catalog", fmt.Sprintf(`{"kind":"Театр","city":"Москва","city_id":99,"date_from":%q,"date_to":%q}`, inDays(0), inDays(30))),
		"scanned", "3", "events.#", "1", "events.0.event_id", standin.Play)
	says(t, r.Sent(post + "/events/spectacle")[0].Body, `"cityId":"99"`, inDays(30)+"T23:59:59")

	for args, why := range map[string]string{
		`{"date_from":"2030-01-01"}`:                                      "none is assumed",
		`{"date_from":"2030-01-01","city":"Атлантида"}`:                   "city_id",
		`{"date_from":"2030-01-01","city":"Сочи","kind":"цирк"}`:          "kind must be",
		`{"date_from":"2030-01-01","city":"Сочи","kind":"музей"}`:         "exhibition_main",
		`{"city":"Сочи"}`:                                                 "date_from",
		`{"city":"Сочи","date_from":"2030-02-30"}`:                        "YYYY-MM-DD",
		`{"city":"Сочи","date_from":"2030-02-02","date_to":"2030-02-01"}`: "before",
	} {
		says(t, c.Fails("afisha_catalog", args, invalid).Text, why)
	}
	r.Sent()

	r.Answer("/api/events/movie", 200, ok(`{"amount":45,"list":[{"eventId":1}]}`))
	for city, id := range map[string]string{"Щёлково": "46", "ростов на дону": "12", "СПб": "2", "Sankt-Peterburg": "2", "Калуга": "70"} {
		says(t, c.OK("afisha_catalog", `{"date_from":"2030-01-01","city":"`+city+`"}`).Get("incomplete"), "fewer than it lists")
		says(t, r.Sent(post + "/events/movie")[0].Body, `"cityId":"`+id+`"`)
	}
}

// longShelf serves 70 films, and lets a test step in before each page.
func longShelf(r *banktest.Rig, before func(page int, w http.ResponseWriter, req *http.Request) (served bool)) {
	r.Override("/api/events/collection", func(w http.ResponseWriter, req *http.Request) {
		page, _ := strconv.Atoi(req.URL.Query().Get("page"))
		w.Header().Set("Content-Type", "application/json")
		if before != nil && before(page, w, req) {
			return
		}
		var films []string
		for n := page*30 - 29; n <= min(page*30, 70); n++ {
			films = append(films, fmt.Sprintf(`{"eventId":"%d","name":"Фильм %[1]d"}`, n))
		}
		fmt.Fprint(w, ok(`{"collection":{"amount":70,"events":[`+strings.Join(films, ",")+`]}}`))
	})
}

const (
	shelves = get + "/events/by/service"
	shelf   = post + "/events/collection"
)

func TestCinemaSearch(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("cinema_search", `{"city":"Москва","limit":2}`), "total", "3", "truncated", "true", "next_offset", "",
		"events.0", `{"event_id":"700101","name":"Тёплый ветер","genres":["драма"],"age":"12+","country":"Россия"}`)
	sent := r.Sent(shelves, shelf)
	assert.Equal(t, ownQuery(sent[0]), "service=cinema&cityId=1")
	assert.Equal(t, ownQuery(sent[1]), "service=cinema&collectionCode=Segodnya-v_kino_Moskva&page=1&count=30")
	assert.Equal(t, sent[1].Body, `{"genres":[]}`)
	c.Fails("cinema_search", "", invalid)

	r.Answer("/api/events/by/service", 200, ok(`{"collections":[]}`))
	for city, name := range map[string]string{"Москва": "Moskva", "Санкт-Петербург": "Sankt-Peterburg", "Сочи": "Sochi"} {
		found := c.OK("cinema_search", `{"city":"`+city+`"}`)
		assert.Equal(t, r.Sent(shelves, shelf)[1].Query.Get("collectionCode"), "Segodnya-v_kino_"+name)
		assert.Equal(t, strings.Contains(found.Get("note"), "guess"), name != "Moskva")
	}
	c.Fails("cinema_search", `{"city_id":500}`, "SECTION_NOT_SERVED")
}

func TestScanSaysHowFarItGot(t *testing.T) {
	r, c := banktest.Start(t)
	longShelf(r, nil)
	found := c.OK("cinema_search", `{"city":"Москва","query":"фильм 69"}`)
	has(t, found, "events.#", "1", "events.0.event_id", "69", "scanned", "70", "incomplete", "")
	assert.DeepEqual(t, found.Progress, []servertest.Progress{{Done: 1, Total: 3, Message: "30 read"}, {Done: 2, Total: 3, Message: "60 read"}, {Done: 3, Total: 3, Message: "70 read"}})
	r.Sent(shelves, shelf, shelf, shelf)

	found = c.OK("cinema_search", `{"city":"Москва","query":"69","pages":2}`)
	has(t, found, "events.#", "0", "scanned", "60", "listed_by_bank", "70")
	says(t, found.Get("incomplete"), "pages=2", "may still exist")

	failFrom := func(first int) {
		longShelf(r, func(page int, w http.ResponseWriter, _ *http.Request) bool {
			if page >= first {
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprint(w, ok(`{"collection":{"events":[]}}`))
			}
			return page >= first
		})
	}
	failFrom(2)
	found = c.OK("cinema_search", `{"city":"Москва"}`)
	has(t, found, "total", "30", "page_error.code", "SERVICE_ERROR")
	says(t, found.Get("incomplete"), "Page 2 failed")
	failFrom(1)
	c.Fails("cinema_search", `{"city":"Москва"}`, "SERVICE_ERROR")
}

func TestScanStopsWhenCancelled(t *testing.T) {
	r, c := banktest.Start(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dropped := make(chan struct{})
	longShelf(r, func(page int, _ http.ResponseWriter, req *http.Request) bool {
		if page == 2 {
			cancel()
			<-req.Context().Done()
			close(dropped)
		}
		return page == 2
	})
	_, err := c.Try(ctx, "cinema_search", `{"city":"Москва"}`)
	assert.ErrorIs(t, err, context.Canceled)
	<-dropped
	c.Close()
	r.Sent(shelves, shelf, shelf)
}

func TestPlaces(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("afisha_places", `{"city":"Москва","query":"зеленый"}`), "scanned", "2",
		"places", `[{"object_id":"30102","name":"Кинозал «Зелёный луч»","address":"Речной проезд, 12","subways":["Набережная"]}]`)
	assert.Equal(t, ownQuery(r.Sent(get + "/events/objects")[0]), "service=cinema&cityId=1&page=1&count=100&include=all")
	for kind, service := range map[string]string{"spectacle": "theatre", "museum": "exhibition", "concert": "concert"} {
		says(t, c.Fails("afisha_places", `{"city":"Москва","kind":"`+kind+`"}`, "SECTION_NOT_SERVED").Text, "search_app")
		assert.Equal(t, r.Sent(get + "/events/objects")[0].Query.Get("service"), service)
	}
	c.OK("afisha_places", `{"city":"Москва"}`)
}

func TestPlaceSchedule(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("place_schedule", `{"object_id":40101,"count":2}`), "listed_by_bank", "3", "next_page", "2", "events.#", "2",
		"events.0.event_id", standin.Concert, "events.0.min_rub", "1500", "events.0.max_rub", "3000", "events.0.times.0.starts", inDays(2)+"T19:00:00+03:00")
	assert.Equal(t, ownQuery(r.Sent(get + "/events/place/schedule")[0]), "objectId=40101&page=1&count=2")
	has(t, c.OK("place_schedule", `{"object_id":40101,"count":2,"page":2}`), "next_page", "", "events.#", "1")
	says(t, c.Fails("place_schedule", `{"object_id":30101}`, "SERVICE_ERROR").Text, "cinema_schedule")

	r.Answer("/api/events/place/schedule", 200, ok(`{"events":[{"times":[{"id":1,"startTime":"2030-01-01T12:00:00+05:00"},{"id":2}],"event":{"eventId":7,"name":"N"}}]}`))
	has(t, c.OK("place_schedule", `{"object_id":1}`), "events", `[{"event_id":"7","name":"N","times":[{"slot_id":"1","starts":"2030-01-01T12:00:00+05:00"},{"slot_id":"2"}]}]`)
	r.Answer("/api/events/place/schedule", 200, ok(`{"amount":4}`))
	c.Fails("place_schedule", `{"object_id":1}`, "SECTION_NOT_SERVED")
}

func TestPlaceInfo(t *testing.T) {
	r, c := banktest.Start(t)
	const withHalls = `{"object_id":40101,"with_halls":true,"limit":1}`
	says(t, c.OK("place_info", `{"object_id":40101}`).Get("note"), "with_halls")
	r.Sent(get + "/events/place/info")
	has(t, c.OK("place_info", withHalls), "name", "Зал «Причал»", "city", "Москва", "subways.0", "Набережная",
		"halls.total", "2", "halls.list", `[{"name":"Большой зал","address":"Портовая улица, 1"}]`)
	for _, sent := range r.Sent(get+"/events/place/info", get+"/events/place/halls") {
		assert.Equal(t, ownQuery(sent), "objectId=40101")
	}
	says(t, c.Fails("place_info", `{"object_id":30101}`, "SERVICE_ERROR").Text, "cinema_schedule")

	r.Answer("/api/events/place/info", 200, ok(`{"info":{"name":"N","geo":{"city":"Уфа"}}}`))
	r.Answer("/api/events/place/halls", 200, ok(`{"halls":[{"name":"H"}]}`))
	has(t, c.OK("place_info", withHalls), "name", "N", "city", "Уфа", "halls.list.0.name", "H")
	r.Answer("/api/events/place/halls", 200, `{"status":"Error","payload":{"code":"9"}}`)
	has(t, c.OK("place_info", withHalls), "name", "N", "halls", "", "halls_error.service_code", "9")
}

func TestCinemaSchedule(t *testing.T) {
	r, c := banktest.Start(t)
	day := `"date":"` + inDays(1) + `"`
	ask := func(args, body string) *servertest.Result {
		found := c.OK("cinema_schedule", "{"+day+","+args+"}")
		assert.Check(t, is.Equal(r.Sent(post + "/schedule/movie")[0].Body, "{"+day+","+body+"}"))
		return found
	}
	const inCity = `"eventId":"700101","city":"Москва"`
	has(t, ask(`"event_id":700101,"city":"мск"`, inCity), "showings.#", "2", "showings.0.object_id", standin.Cinema, "showings.0.slots.#", "3",
		"showings.0.slots.1.starts", "19:00", "showings.0.slots.1.price_rub", "450", "showings.0.slots.1.hall", "Зал 1")
	has(t, ask(`"object_id":30101,"city":"Москва"`, `"objectId":"30101"`), "showings.#", "3", "showings.0.event_id", "700101", "showings.2.event_id", "700103")
	has(t, ask(`"object_id":30101,"event_id":700102`, `"eventId":"700102","objectId":"30101"`), "showings.#", "1")
	has(t, ask(`"event_id":700101,"city":"Москва","cinema":"луч зеленый","around":"00:10","window_min":30`, inCity),
		"showings.#", "1", "showings.0.object_id", "30102", "showings.0.slots.#", "1", "showings.0.slots.0.starts", "23:40", "filtered_out", "5")

	for _, args := range []string{`"event_id":1`, `"event_id":1,"city":"Атлантида"`, `"city":"Москва"`, `"object_id":1,"around":"7pm"`} {
		c.Fails("cinema_schedule", "{"+day+","+args+"}", invalid)
	}
	r.Sent()
	says(t, c.Fails("cinema_schedule", "{"+day+`,"object_id":40101}`, "SERVICE_ERROR").Text, "place_schedule")
}

func TestConcertScheduleAndHall(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("concert_schedule", `{"event_id":700201,"object_id":40101,"limit":2}`), "total", "3", "truncated", "true", "showings.0.slots.#", "2",
		"showings.0.slots.0.starts", inDays(2)+"T19:00:00+03:00", "showings.0.slots.0.price_rub", "", "showings.0.slots.0.min_rub", "1500")
	assert.Equal(t, r.Sent(post + "/schedule/concert")[0].Body, `{"eventId":"700201","objectId":"40101"}`)
	at := showing(c, "theatre", standin.Play)
	assert.Equal(t, r.Sent(post + "/schedule/spectacle")[0].Body, `{"eventId":"700301"}`)

	has(t, c.OK("concert_hall", "{"+at+"}"), "max_seats_in_order", "10", "sectors.1.available", "32",
		"sectors.0", `{"name":"Входной","free_seating":true,"on_sale":true,"available":250,"price_rub":"2000"}`)
	assert.Check(t, is.Regexp(`^eventId=700301&slotId=\d+&objectId=40102$`, ownQuery(r.Sent(get + "/scheme/hall/spectacle")[0])))
	c.Fails("concert_schedule", `{"event_id":1,"kind":"кино"}`, invalid)
	for _, kind := range []string{"movie", "exhibition", "../order"} {
		c.Fails("concert_hall", `{"event_id":1,"slot_id":1,"object_id":1,"kind":"`+kind+`"}`, invalid)
	}
	r.Sent()
}
