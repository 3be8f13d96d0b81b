package shop_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

func TestMain(m *testing.M) { banktest.Main(m) }

const (
	base    = "/mybank/api/shopping/mobile"
	address = "GET webview.t-bank-app.ru" + base + "/v1/addresses/get"
	search  = "GET webview.t-bank-app.ru" + base + "/v5/search/multi-search"
	flags   = "withFacets=true&showRating=false&withCorrection=true&showUnavailable=true&addUtm=true&useAutoFilters=true"
)

func TestSearch(t *testing.T) {
	r, c := banktest.Start(t)
	found := c.OK("shop_search", `{"query":"чайник","limit":2}`)
	banktest.Has(t, found, "total", "3", "next_offset", "2", "note", "", "products.1.seller", "Бумажная лавка",
		"products.0", `{"sku_id":"91000","name":"Чайник стеклянный","price_rub":"2490.5","rating":"4.7","ratings":"31","available":true,"seller":"Дом и свет","point_id":"p-11"}`)
	assert.Check(t, !strings.Contains(found.Text, "55.7"))
	sent, saved := r.Sent(address, search), r.Vault().Values
	assert.Equal(t, banktest.OwnQuery(sent[1]), "search="+url.QueryEscape("чайник")+"&size=2&offset=0&latitude=55.7001&longitude=37.5002&"+flags)
	assert.DeepEqual(t, sent[0].Query, url.Values{"appName": {"mobile"}, "appVersion": {"7.31.6"}, "platform": {"webview_ios"}})
	assert.Equal(t, sent[0].Header.Get("Authorization"), "")
	assert.Equal(t, sent[0].Header.Get("Cookie"), fmt.Sprintf("sessionID=%s; sso_api_session=%[1]s; deviceId=%s", saved["access_token"], strings.ToUpper(saved["device_id"])))

	// An expired token is renewed, and not taken for a missing address.
	r.Advance(3 * time.Hour)
	banktest.Has(t, c.OK("shop_search", `{"query":"чайник","limit":0,"offset":2}`), "products.#", "1", "products.0.available", "false", "next_offset", "", "note", "")
	sent = r.Take()
	assert.Equal(t, sent[len(sent)-1].Query.Get("size"), "20")

	r.Answer(base+"/v5/search/multi-search", 200, `{"products":[{"id":5,"name":"N","oldPrice":10,"discount":15}],"partners":[{"name":"Nobody's"}]}`)
	for status, note := range map[int]string{200: "No delivery address", 400: "could not be read"} {
		r.Answer(base+"/v1/addresses/get", status, `{}`)
		found = c.OK("shop_search", `{"query":"x"}`)
		banktest.Has(t, found, "products.0", `{"sku_id":"5","name":"N","price_rub":null,"old_price_rub":"10","discount":"15"}`)
		assert.Check(t, is.Contains(found.Get("note"), note))
		assert.Equal(t, banktest.OwnQuery(r.Sent(address, search)[1]), "search=x&size=20&offset=0&"+flags)
	}
}

func TestCart(t *testing.T) {
	r, c := banktest.Start(t)
	const carts = base + "/v1/carts/get-user-carts"
	banktest.Has(t, c.OK("shop_cart", `{"limit":1}`), "carts.#", "2", "carts.0.seller", "Дом и свет", "carts.0.total.amount", "6288.50",
		"carts.0.items", `[{"name":"Чайник стеклянный","quantity":"1","total":{"amount":"2490.50","currency":"RUB"}}]`,
		"carts.0.more", "1 of 2 items shown. For more, call again with a larger limit.", "carts.1.items.0.total.amount", "1049.97")
	sent := r.Sent("POST webview.t-bank-app.ru" + carts)[0]
	assert.Equal(t, sent.Body, "")
	assert.Equal(t, sent.Header.Get("Content-Type"), "application/json")

	r.Answer(carts, 200, `{"carts":[{"items":[{"totalPriceInKopecks":100},{"name":"N"}]}]}`)
	banktest.Has(t, c.OK("shop_cart", ""), "carts.0.total", "unknown")
	r.Answer(carts, 400, `{"carts":[]}`)
	c.Fails("shop_cart", "", "SERVICE_ERROR")
}
