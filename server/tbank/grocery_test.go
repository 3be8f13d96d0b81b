package tbank_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const (
	groceryClient    = "GET lifestyle.t-bank-app.ru/api/grocery/client/info"
	groceryRetailers = "GET lifestyle.t-bank-app.ru/api/grocery/retailers"
	groceryCartGet   = "GET lifestyle.t-bank-app.ru/api/grocery/cart"
	groceryCartSet   = "POST lifestyle.t-bank-app.ru/api/grocery/cart/set"
	grocerySearch    = "POST search.t-bank-app.ru/search/fulltext"
)

// atDeli and atMarket give a tool's arguments: a store, and then these members.
func atDeli(members ...string) string { return atStore(standin.Deli, standin.DeliPoint, members) }

func atMarket(members ...string) string {
	return atStore(standin.Market, standin.MarketPoint, members)
}

func atStore(app, point string, members []string) string {
	return "{" + strings.Join(append(members, fmt.Sprintf(`"app_id":%q,"point_id":%q`, app, point)), ",") + "}"
}

func groceryOK(payload string) string { return `{"status":"Ok","payload":` + payload + `}` }

func groceryError(code string) string {
	return `{"status":"Error","payload":{"code":"` + code + `","message":"Сервис временно недоступен"}}`
}

// groceryColumn joins one field of each item of a list.
func groceryColumn(result *servertest.Result, list, field string) string {
	var values []string
	for i := 0; result.Get(fmt.Sprint(list, ".", i)) != ""; i++ {
		values = append(values, result.Get(fmt.Sprint(list, ".", i, ".", field)))
	}
	return strings.Join(values, " ")
}

func TestGroceryStores(t *testing.T) {
	r, c := banktest.Start(t)
	all := c.OK("grocery_stores", "")
	has(t, all, "address", "ул Вымышленная, д 5, кв 12", "stores.0.delivery_price", rub("99.00"), "stores.0.delivered_within_minutes", "115", "stores.2.point_id", "0902")
	assert.Equal(t, groceryColumn(all, "stores", "app_id"), "578 11 204", "a store in two categories is listed once")
	assert.Check(t, is.Contains(ownQuery(r.Sent(groceryClient, groceryRetailers)[1]),
		"&latitude=55.7501&longitude=37.6102&includeMultipleRetailers=true&includeClosedRetailers=false&tabsBlockType=RECOMMENDATION&v=2"))
	for args, want := range map[string]string{
		`{"sort_by":"speed"}`: "204 578 11", `{"sort_by":"speed","order":"desc"}`: "578 204 11",
		`{"sort_by":"price"}`: "204 578 11", `{"sort_by":"min_sum","order":"desc"}`: "578 204 11",
	} {
		assert.Check(t, is.Equal(groceryColumn(c.OK("grocery_stores", args), "stores", "app_id"), want), args)
	}
	r.Advance(-3 * time.Hour)
	assert.Equal(t, groceryColumn(c.OK("grocery_stores", `{"sort_by":"speed"}`), "stores", "app_id"), "578 11 204", "a slot that has passed is last")

	for _, addresses := range []string{``, `{"value":"x"}`, `{"value":"x","coordinates":{"latitude":0.0,"longitude":0.0}}`} {
		r.Answer("/api/grocery/client/info", http.StatusOK, groceryOK(`{"deliveryInfo":{"addresses":[`+addresses+`]}}`))
		c.Fails("grocery_stores", "", "NO_DELIVERY_ADDRESS")
	}
}

func TestGroceryHasNoDefaultStore(t *testing.T) {
	r, c := banktest.Start(t)
	for tool, own := range map[string]string{
		"grocery_search": `"query":"сыр",`, "grocery_rank": `"query":"сыр",`, "grocery_plan_order": `"ingredients":["сыр"],`, "grocery_good_info": `"good_id":"1",`,
		"grocery_cart": "", "grocery_add_to_cart": `"items":[{"id":"1"}],`, "grocery_set_cart": `"clear":true,`, "grocery_checkout": "",
	} {
		c.Fails(tool, "{"+own+`"app_id":"578"}`, "NO_STORE_CONTEXT")
		c.Fails(tool, "{"+own+`"app_id":"","point_id":"9001"}`, "NO_STORE_CONTEXT")
	}
	r.Sent()
}

func TestGrocerySearch(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("grocery_search", atDeli(`"query":"топлёное молоко"`)), "goods.#", "1", "goods.0.id", "000959", "goods.0.price", rub("89.00"), "more", "")
	sent := r.Sent(grocerySearch)[0]
	assert.Equal(t, ownQuery(sent), "screen=grocery&context=api&applicationId=578&pointId=9001")
	assert.Equal(t, sent.Body, `{"text":"топленое молоко","searchTypes":["grocery_goods","grocery_categories"],`+
		`"filters":[{"name":"inStockFilter","type":"grocery_goods","mode":"always","value":true}],"sortTypes":[{"type":"grocery_goods","name":"default"}],"maxObjectsCount":30}`)
	assert.Check(t, !sent.Query.Has("sessionid") && sent.Header.Get("Cookie") == "")

	has(t, c.OK("grocery_search", atDeli(`"query":"молоко","limit":1`)), "goods.0.id", "000960", "shown", "1", "matched", "3", "fetched", "3")
	assert.Equal(t, groceryColumn(c.OK("grocery_search", atDeli(`"query":"томат","limit":0`)), "goods", "id"), "492313 492314", "raw food comes before a cheaper salad")
	assert.Check(t, is.Contains(r.Take()[1].Body, `"maxObjectsCount":100`))

	long := strings.Repeat("очень ", 70) + "кефир 1%"
	hits := strings.Repeat(`{"objectType":"grocery_goods","objectSource":{"id":"1","name":"Хлеб"}},`, 29) + `{"objectType":"grocery_goods","objectSource":{"id":"2","name":"` + long + `"}}`
	r.Answer("/search/fulltext", http.StatusOK, ok(`{"sortedByScoreObjects":[`+hits+`]}`))
	full := c.OK("grocery_search", atDeli(`"query":"кефир"`))
	has(t, full, "goods.0.id", "2", "goods.0.name", long, "goods.0.price", "unknown", "matched", "1", "fetched", "30")
	assert.Check(t, is.Contains(full.Get("more"), "may have other matches"))
}

func TestGroceryPlan(t *testing.T) {
	r, c := banktest.Start(t)
	plan := c.OK("grocery_plan_order", atDeli(`"ingredients":"[\"молоко 1 л\",\"3 зубчика чеснок\",\"яйца\",\"сыр козий\",\"манго\"]"`))
	assert.Equal(t, groceryColumn(plan, "picks", "id"), "000958 379558 382032 563651", "the garlic bought before, and the cheapest, is a powder")
	has(t, plan, "picks.0.bought_before", "true", "picks.1.check", "", "picks.3.match_percent", "50", "not_found", `["манго"]`, "total_for_one_of_each", rub("976.90"))
	assert.Check(t, is.Contains(plan.Get("picks.3.check"), "only in part"))
	pages := func() (queries []string) {
		for _, sent := range r.Take() {
			if sent.Path == "/api/grocery/goods" {
				queries = append(queries, ownQuery(sent))
			}
		}
		return queries
	}
	assert.DeepEqual(t, pages(), []string{"appId=578&pointId=9001&categoryId=custom_ordered_7f3a&page=1&count=50&sortBy=DEFAULT&onlyDirectGoods=false"})

	has(t, c.OK("grocery_plan_order", atMarket(`"ingredients":["молоко","чеснок сушёный"]`)), "picks.0.id", "000959", "picks.1.id", "379557", "picks.1.check", "")
	assert.Check(t, is.Len(pages(), 0), "there is no history at this store")

	r.Answer("/api/grocery/goods", http.StatusOK, groceryOK(`{"list":[`+strings.Repeat(`{"id":"1"},`, 49)+`{"id":"1"}]}`))
	c.OK("grocery_plan_order", atDeli(`"ingredients":["молоко"]`))
	assert.Check(t, is.Len(pages(), 3))
}

func TestGroceryNutrition(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("grocery_good_info", atDeli(`"good_id":"000959"`)), "stock", "12", "nutrition", `{"kcal":"67.5","protein":"2.9","fat":"4","carb":null,"kcal_pack":"304"}`)
	assert.Equal(t, ownQuery(r.Take()[0]), "appId=578&pointId=9001&goodId=000959&isExpress=false")
	has(t, c.OK("grocery_good_info", atDeli(`"good_id":"492313"`)), "nutrition.fat", "0", "nutrition.kcal_pack", "")

	for args, want := range map[string]string{
		`"sort_by":"kcal"`: "000958 000959 000960", `"sort_by":"kcal","order":"desc"`: "000959 000958 000960",
		`"sort_by":"weight","order":"desc"`: "000958 000959 000960", `"sort_by":"price","order":"desc","limit":1`: "000958", `"sort_by":"protein","limit":1`: "000959",
	} {
		assert.Check(t, is.Equal(groceryColumn(c.OK("grocery_rank", atDeli(`"query":"молоко"`, args)), "goods", "id"), want), args)
	}
	r.Take()
	has(t, c.OK("grocery_rank", atDeli(`"query":"молоко","sort_by":"weight","order":"desc","limit":1,"with_nutrition":true`)), "goods.0.nutrition.kcal", "60", "matched", "3")
	r.Sent(grocerySearch, "GET lifestyle.t-bank-app.ru/api/grocery/good")

	ingredients := strings.Repeat("мука, ", 1000) + "арахис"
	r.Answer("/api/grocery/good", http.StatusOK, groceryOK(`{"good":{"id":"1","meta":{"ingredients":"`+ingredients+`"}}}`))
	has(t, c.OK("grocery_good_info", atDeli(`"good_id":"1"`)), "ingredients", ingredients)
	r.Answer("/api/grocery/good", http.StatusOK, groceryError("HTTP-404"))
	has(t, c.OK("grocery_rank", atDeli(`"query":"молоко","sort_by":"price_per_kg"`)), "goods.0.price_per_kg", rub("118.17"), "goods.2.price_per_kg", rub("393.33"))
	has(t, c.OK("grocery_rank", atDeli(`"query":"молоко","sort_by":"fat"`)), "goods.#", "3", "warning", "The nutrition of 3 of these goods could not be read.")
}

func TestOrders(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("orders", `{"kind":"Афиша"}`), "orders", `[{"order_id":"390000002","kind":"cinema","title":"Вечер джаза","status":"COMPLETED",`+
		`"created":"2025-05-10T21:30:00+03:00","amount":`+rub("3000.50")+`,"payment_id":"870000000002"}]`)
	has(t, c.OK("order_details", `{"order_id":390000002}`), "created", "2025-05-10T21:30:00+03:00", "starts", "2025-05-17T19:00:00+05:00", "reservation_code", "7K2M9",
		"tickets", `[{"row":"4","seat":"11","price":`+rub("2000.50")+`},{"price":`+rub("1000.00")+`}]`)
	assert.Check(t, is.Contains(c.Fails("order_details", `{"order_id":"1"}`, "SERVICE_ERROR").Text, "grocery_order_status"))

	r.Answer("/api/orders/list", http.StatusOK, groceryOK(`{"list":[{"orderId":"1","objectType":"hotelBooking"},
		{"orderId":"2","objectType":"grocery","created":"2026-01-01T12:00:00+05:00","fields":{"partnerName":"b","applicationName":"a","applicationId":"578"}},
		{"orderId":"3","objectType":"avia_ticket","created":"2026-01-01T11:00:00+03:00"}]}`))
	assert.Equal(t, groceryColumn(c.OK("orders", `{"limit":0}`), "orders", "order_id"), "3 2 1")
	has(t, c.OK("orders", `{"kind":"путешествия","limit":1}`), "orders.0.order_id", "3", "total", "2", "truncated", "true")
	has(t, c.OK("orders", `{"kind":"продукты"}`), "orders.0.title", "a", "orders.0.app_id", "578")
	has(t, c.OK("orders", `{"kind":"кино"}`), "orders", "[]", "kinds_with_orders.#", "3")
}
