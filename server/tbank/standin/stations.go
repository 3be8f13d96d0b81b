package standin

import (
	"fmt"
	"net/http"
	"strings"
)

// railStations have invented codes, but for Moscow's. One with no station is a whole city.
var railStations = []struct{ code, station, city, region string }{
	{"2000000", "", "Москва", "Москва"},
	{"9900100", "", "Екатеринбург", "Свердловская область"},
	{"9900101", "Екатеринбург-Пассажирский", "Екатеринбург", "Свердловская область"},
	{"9900200", "", "Нижний Новгород", "Нижегородская область"},
	{"9900300", "", "Сочи", "Краснодарский край"},
	{"9900400", "Киров", "Киров", "Кировская область"},
	{"9900500", "Киров", "Киров", "Калужская область"},
	{"17", "Киров, платформа", "Киров", ""},
}

func (b *Bank) addStations() {
	b.handle(http.MethodPost, "search.tbank.ru", "/search/fulltext", func(r Request) answer {
		if r.RawQuery != "context=api" || r.Header.Get("Authorization")+r.Header.Get("Cookie") != "" {
			b.complain(r, "the search of stations takes no credentials")
		}
		text := strings.ToLower(decode[struct {
			Text string `json:"text"`
		}](r).Text)
		var hits []string
		for _, s := range railStations {
			address := fmt.Sprintf(`"city":%q,"region":%q`, s.city, s.region)
			if s.station != "" {
				address += fmt.Sprintf(`,"station":%q`, s.station)
			}
			if strings.Contains(strings.ToLower(s.station+" "+s.city), text) {
				hits = append(hits, fmt.Sprintf(`{"id":%[1]q,"score":1,"objectSource":{"id":%[1]q,"searchCode":%[1]q,"addressRu":{%s}}}`, s.code, address))
			}
		}
		return bare(`{"status":"Ok","payload":{"hitsCount":%d,"sortedByScoreObjects":%s}}`, len(hits), list(hits))
	})
}
