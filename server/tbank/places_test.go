package tbank_test

import (
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

func TestStationsByName(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("find_station", `{"query":"Yekaterinburg"}`), "stations.#", "2", "stations.0.code", "9900100", "stations.1.name", "Екатеринбург-Пассажирский")
	assert.Equal(t, r.Sent("POST search.tbank.ru/search/fulltext")[0].Body, `{"searchTypes":["railway_stations"],"text":"Екатеринбург","maxObjectsCount":20}`)
	has(t, c.OK("find_station", `{"query":"киров"}`), "stations.#", "2") // the third has no station's code

	c.OK("train_search", `{"origin":"Moscow","destination":"екатеринбург","date":"2031-05-01"}`)
	assert.Check(t, is.Contains(travelSent(r, "/api/search/trains")[0].Body, `"origin":"2000000","destination":"9900100"`))
	several := c.Fails("train_calendar", `{"origin":"Питер","destination":"Киров"}`, "INVALID_ARGUMENT")
	assert.Check(t, is.Contains(several.Text, "9900400 Киров Кировская область; 9900500 Киров Калужская область"))
	c.Fails("train_calendar", `{"origin":"Питер","destination":"Атлантида"}`, "NOT_FOUND")

	r.Answer("/search/fulltext", 502, "")
	has(t, c.OK("find_station", `{"query":"kazan"}`), "stations", `[{"code":"2060500","name":"Казань"}]`, "warnings.#", "1")
	c.Fails("find_station", `{"query":"Киров"}`, "SERVICE_ERROR")
}

func TestAirportsByName(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("find_airport", `{"query":"моск"}`), "airports.#", "5", "airports.0.code", "MOW", "airports.1.name_en", "Moscow, Sheremetyevo")
	has(t, c.OK("find_airport", `{"query":"St. Petersburg"}`), "airports.#", "1", "airports.0.code", "LED")
	assert.Check(t, is.Contains(c.OK("find_airport", `{"query":"Атлантида"}`).Get("note"), "flight_history"))
	assert.Check(t, is.Contains(c.Fails("flight_search", `{"from_code":"Ново","to_code":"AER","date":"2031-05-01"}`, "INVALID_ARGUMENT").Text, "OVB Новосибирск; NOZ"))
	r.Sent()

	c.OK("flight_search", `{"from_code":"Шереметьево","to_code":"sochi","date":"2031-05-01"}`)
	assert.Check(t, is.Contains(r.Take()[0].Body, `"from":"SVO","to":"AER"`))
}
