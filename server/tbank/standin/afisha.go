package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Some of the events and venues. A slot's id comes from a schedule.
const (
	Film        = "700101"
	Cinema      = "30101"
	Concert     = "700201"
	Play        = "700301"
	Exhibition  = "700401"
	ConcertHall = "40101"
	Museum      = "40103"
)

type venue struct{ id, service, objectType, name, address, subway string }

var venues = []venue{
	{Cinema, "cinema", "cinema", "Кинотеатр «Маяк»", "Липовая улица, 5", "Парковая"},
	{"30102", "cinema", "cinema", "Кинозал «Зелёный луч»", "Речной проезд, 12", "Набережная"},
	{ConcertHall, "concert", "concerthall", "Зал «Причал»", "Портовая улица, 1", "Набережная"},
	{"40102", "theatre", "theatre", "Театр на Холме", "Верхний переулок, 3", "Парковая"},
	{Museum, "exhibition", "museum", "Музей бумаги", "Фабричная улица, 8", "Заводская"},
}

type show struct {
	id, kind, name, genre string
	price                 int
	venues                []venue
}

var shows = []show{
	{Film, "movie", "Тёплый ветер", "драма", 450, venues[:2]},
	{"700102", "movie", "Последний трамвай", "комедия", 400, venues[:2]},
	{"700103", "movie", "Кот и комета", "мультфильм", 300, venues[:1]},
	{Concert, "concert", "Вечер медных труб", "джаз", 1500, venues[2:3]},
	{Play, "spectacle", "Сад за стеной", "драма", 2000, venues[3:4]},
	{Exhibition, "exhibition", "Чертежи на кальке", "графика", 200, venues[4:5]},
}

// A showing is one slot of a show.
type showing struct {
	show
	at     venue
	starts time.Time
}

func (s showing) slot() string { return s.starts.Format("0601021504") + s.id[3:] + s.at.id[4:] }

var afishaZone = time.FixedZone("", 3*60*60)

const slotTime = "2006-01-02T15:04:05-07:00"

// showings are three a day for a fortnight in a cinema, and three in all elsewhere.
func (b *Bank) showings(keep func(showing) bool) (all []showing) {
	year, month, day := b.now().In(afishaZone).Date()
	for _, s := range shows {
		days, minutes := []int{2, 3, 9}, []int{19 * 60}
		if s.kind == "movie" {
			days, minutes = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, []int{11*60 + 30, 19 * 60, 23*60 + 40}
		}
		for _, v := range s.venues {
			for _, d := range days {
				for _, m := range minutes {
					if one := (showing{s, v, time.Date(year, month, day+d, 0, m, 0, 0, afishaZone)}); keep(one) {
						all = append(all, one)
					}
				}
			}
		}
	}
	return all
}

func (b *Bank) addAfisha() {
	get := func(path string, h handler) { b.native(http.MethodGet, hostLife, path, h) }
	post := func(path string, h handler) { b.native(http.MethodPost, hostLife, path, h) }
	b.share(http.MethodPost, hostSearch, "/search/fulltext", searchAfisha)
	for _, kind := range []string{"movie", "concert", "spectacle"} {
		post("/api/events/"+kind, func(r Request) answer { return b.catalogue(r, kind) })
	}
	get("/api/events/objects", listVenues)
	get("/api/events/by/service", always(lifeResult(`{"collections":[{"code":"Skoro-v_kino"},{"code":"Segodnya-v_kino_Moskva"}]}`)))
	post("/api/events/collection", filmShelf)
	post("/api/schedule/{kind}", b.showSchedule)

	place := func(path string, payload func(Request, venue) string) {
		get("/api/events/place/"+path, func(r Request) answer {
			i := slices.IndexFunc(venues, func(v venue) bool { return v.id == r.Query.Get("objectId") && v.service != "cinema" })
			if i < 0 {
				return lifeRefusal("HTTP-500", "Внутренняя ошибка").withStatus(http.StatusInternalServerError)
			}
			return lifeResult(payload(r, venues[i]))
		})
	}
	place("schedule", b.venueSchedule)
	place("info", func(_ Request, v venue) string {
		return fmt.Sprintf(`{"objectName":%q,"geo":{"city":"Москва","address":""},"subways":[{"name":%q}]}`, v.name, v.subway)
	})
	place("halls", func(_ Request, v venue) string {
		return fmt.Sprintf(`{"list":[{"hallName":"Большой зал","geo":{"address":%q}},{"hallName":"Малый зал","geo":{"address":%[1]q}}]}`, v.address)
	})
}

func badAfishaRequest() answer {
	return lifeRefusal("400", "Неверные параметры запроса").withStatus(http.StatusBadRequest)
}

// afishaPage returns a page of items, counted from 1.
func afishaPage(items []string, page, count int) string {
	from := min(max(0, (page-1)*count), len(items))
	return list(items[from:min(from+max(0, count), len(items))])
}

func pageAndCount(r Request) (page, count int) {
	page, _ = strconv.Atoi(r.Query.Get("page")) // a bad number is 0, which gives an empty page
	count, _ = strconv.Atoi(r.Query.Get("count"))
	return page, count
}

var afishaScreens = map[string]string{"afisha": "", "services": "", "movie_main": "movie", "concerts_main": "concert", "spectacle_main": "spectacle", "exhibition_main": "exhibition"}

func searchAfisha(r Request) (answer, bool) {
	var body struct {
		Text  string `json:"text"`
		Count int    `json:"maxObjectsCount"`
	}
	kind, mine := afishaScreens[r.Query.Get("screen")]
	if json.Unmarshal([]byte(r.Body), &body) != nil || body.Count < 1 {
		return badRequest().withStatus(http.StatusBadRequest), mine
	}
	found := func(name string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(body.Text)) }
	var hits []string
	for _, s := range shows {
		if found(s.name) && cmp.Or(kind, s.kind) == s.kind {
			hits = append(hits, fmt.Sprintf(`{"objectType":%q,"objectSource":{"eventId":%q,"eventName":%q,"objectName":%q,"priceForShow":"от %d ₽"}}`, s.kind, s.id, s.name, s.venues[0].name, s.price))
		}
	}
	for _, v := range venues {
		if found(v.name) {
			hits = append(hits, fmt.Sprintf(`{"objectType":%q,"objectSource":{"objectId":%q,"objectName":%q,"address":%q,"city":"Москва"}}`, v.objectType, v.id, v.name, v.address))
		}
	}
	return bare(`{"payload":{"sortedByScoreObjects":[{"objectType":"masterWidget","objectSource":{}},{"objectType":"universal_block","objectSource":{"objects":%s}}]}}`, afishaPage(hits, 1, body.Count)), mine
}

// catalogue repeats an event for each of its showings, but for a film, which has no slots and no pages.
func (b *Bank) catalogue(r Request, kind string) answer {
	var body struct {
		CityID string `json:"cityId"`
		Count  int    `json:"count"`
		Page   int    `json:"page"`
		Date   struct {
			From time.Time `json:"from"`
			To   time.Time `json:"to"`
		} `json:"date"`
	}
	if json.Unmarshal([]byte(r.Body), &body) != nil || body.CityID == "" || body.Page < 1 {
		return badAfishaRequest()
	}
	var rows []string
	for _, s := range b.showings(func(s showing) bool {
		return s.kind == kind && s.starts.After(body.Date.From) && s.starts.Before(body.Date.To)
	}) {
		slots := fmt.Sprintf(`{"startDateTime":%q}`, s.starts.Format(slotTime))
		if kind == "movie" {
			slots, body.Page, body.Count = "", 1, len(shows)
		}
		rows = append(rows, fmt.Sprintf(`{"eventId":%q,"eventName":%q,"genres":[%q],"fields":{"ageRestriction":"12+","rating":{"value":7.4}},"slots":[%s]}`, s.id, s.name, s.genre, slots))
	}
	rows = slices.Compact(rows)
	return lifeResult(fmt.Sprintf(`{"amount":%d,"list":%s}`, len(rows), afishaPage(rows, body.Page, body.Count)))
}

// listVenues serves cinemas alone.
func listVenues(r Request) answer {
	page, count := pageAndCount(r)
	service := r.Query.Get("service")
	var rows []string
	for _, v := range venues {
		if v.service == service {
			rows = append(rows, fmt.Sprintf(`{"id":%q,"name":%q,"address":%q,"subways":[{"name":%q}]}`, v.id, v.name, v.address, v.subway))
		}
	}
	switch {
	case rows == nil || count > 100:
		return badAfishaRequest()
	case service != "cinema":
		return answer{status: http.StatusNoContent}
	}
	return lifeResult(fmt.Sprintf(`{"objects":%s,"pagination":{"totalItems":%d}}`, afishaPage(rows, page, count), len(rows)))
}

func filmShelf(r Request) answer {
	var rows []string
	for _, s := range shows {
		if s.kind == "movie" && r.Query.Get("collectionCode") == "Segodnya-v_kino_Moskva" {
			rows = append(rows, fmt.Sprintf(`{"eventId":%q,"name":%q,"ageRestriction":"12+","genres":[%q],"country":"Россия"}`, s.id, s.name, s.genre))
		}
	}
	page, count := pageAndCount(r)
	return lifeResult(fmt.Sprintf(`{"collection":{"amount":%d,"events":%s}}`, len(rows), afishaPage(rows, page, count)))
}

// showSchedule repeats a venue for each of its shows.
func (b *Bank) showSchedule(r Request) answer {
	var body struct {
		Date     string `json:"date"`
		EventID  string `json:"eventId"`
		ObjectID string `json:"objectId"`
		City     string `json:"city"`
	}
	kind := r.http.PathValue("kind")
	switch film := kind == "movie"; {
	case json.Unmarshal([]byte(r.Body), &body) != nil, film && (body.Date == "" || (body.City == "") == (body.ObjectID == "")), !film && body.EventID == "":
		return badAfishaRequest()
	case film && slices.ContainsFunc(venues, func(v venue) bool { return v.id == body.ObjectID && v.service != "cinema" }):
		return lifeRefusal("201", "Объект не найден")
	}
	all := b.showings(func(s showing) bool {
		return s.kind == kind && cmp.Or(body.EventID, s.id) == s.id && cmp.Or(body.ObjectID, s.at.id) == s.at.id && (kind != "movie" || s.starts.Format(time.DateOnly) == body.Date)
	})
	var rows, slots []string
	for i, s := range all {
		if kind == "movie" {
			slots = append(slots, fmt.Sprintf(`{"slotId":%q,"startTime":%q,"hallName":"Зал 1","prices":{"fix":%d}}`, s.slot(), s.starts.Format("15:04"), s.price))
		} else {
			slots = append(slots, fmt.Sprintf(`{"slotId":%q,"startDateTime":%q,"prices":{"min":%d,"max":%d}}`, s.slot(), s.starts.Format(slotTime), s.price, 2*s.price))
		}
		if i+1 == len(all) || all[i+1].id != s.id || all[i+1].at != s.at {
			rows = append(rows, fmt.Sprintf(`{"info":{"objectId":%q,"objectName":%q,"geo":{"address":%q}},"events":[{"eventId":%q,"eventName":%q,"slots":%s}]}`,
				s.at.id, s.at.name, s.at.address, s.id, s.name, list(slots)))
			slots = nil
		}
	}
	return lifeResult(`{"list":` + list(rows) + `}`)
}

func (b *Bank) venueSchedule(r Request, v venue) string {
	var rows []string
	for _, s := range b.showings(func(s showing) bool { return s.at == v }) {
		rows = append(rows, fmt.Sprintf(`{"date":%q,"times":[{"id":%q,"startTime":%q}],"event":{"eventId":%q,"name":%q,"prices":{"min":%d,"max":%d}}}`,
			s.starts.Format(time.DateOnly), s.slot(), s.starts.Format(slotTime), s.id, s.name, s.price, 2*s.price))
	}
	page, count := pageAndCount(r)
	return fmt.Sprintf(`{"amount":%d,"list":%s}`, len(rows), afishaPage(rows, page, count))
}
