package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"
)

// The grocery stores, each as its app id and its outlet's. The second wants an area.
const (
	Deli        = "578"
	DeliPoint   = "9001"
	Market      = "204"
	MarketPoint = "0902"
)

// Some of the goods, which every store sells.
const (
	Milk     = "000958"
	Eggs     = "382032"
	Tomatoes = "492313" // by weight, and so repriced at the checkout
	Cheese   = "563651" // two are in stock
)

type groceryStore struct{ app, point, area, name, delivery, minSum string }

var groceryStores = []groceryStore{
	{Deli, DeliPoint, "", "Гастроном на углу", "99", "500"},
	{Market, MarketPoint, "80001", "Зелёный рынок", "0", "100"},
}

type groceryGood struct{ id, name, price, weight, unit, stock, nutrition string }

var groceryGoods = []groceryGood{
	{Milk, "Молоко пастеризованное «Луговое» 3,2%", "109.9", "0.93", "LT", "40", `"protein":3,"fat":3.2,"carbohydrate":4.7,"energy":60,"value":""`},
	{"000959", "Молоко топлёное 4%", "89", "450", "GRM", "12", `"protein":"","fat":"","carbohydrate":"","energy":"","value":"белки 2,9 г; жиры 4 г; 67,5 ккал"`},
	{"000960", "Молоко сухое", "59", "150", "GRM", "9", ""},
	{Eggs, "Яйцо куриное С1, 10 шт", "139", "10", "PCS", "1000", `"protein":12.7,"fat":11.5,"carbohydrate":0.7,"energy":157`},
	{Tomatoes, "Томаты розовые, весовые", "400", "1", "KGRM", "15", `"protein":1.1,"fat":0,"carbohydrate":3.8,"energy":20`},
	{"492314", "Салат с томатами, готовый", "199", "180", "GRM", "4", ""},
	{Cheese, "Сыр твёрдый выдержанный", "649", "200", "GRM", "2", `"protein":33,"fat":28,"carbohydrate":0,"energy":392`},
	{"379557", "Чеснок сушёный", "29", "10", "GRM", "50", ""},
	{"379558", "Чеснок молодой", "79", "150", "GRM", "20", ""},
}

func groceryGoodOf(id string) (groceryGood, bool) {
	if i := slices.IndexFunc(groceryGoods, func(g groceryGood) bool { return g.id == id }); i >= 0 {
		return groceryGoods[i], true
	}
	return groceryGood{}, false
}

func (g groceryGood) fields() string {
	return fmt.Sprintf(`"name":%s,"price":{"value":%s},"weight":{"value":%s,"unit":%q}`, quote(g.name), g.price, g.weight, g.unit)
}

type groceryLine struct {
	ID    string          `json:"id"`
	Count decimal.Decimal `json:"count"`
}

// A groceryCart is the one cart that the bank keeps, at one store.
type groceryCart struct {
	store groceryStore
	lines []groceryLine
	// quoted is the final sum, once the checkout has asked for it.
	quoted decimal.Decimal
}

type groceries struct {
	groceryCart   groceryCart
	groceryOrders []*groceryOrder
}

const groceryAddress = `"value":"ул Вымышленная, д 5, кв 12","coordinates":{"latitude":55.7501,"longitude":37.6102},` +
	`"details":{"name":"","country":"Россия","region":"Москва","city":"Москва","settlement":"","street":"Вымышленная","house":"5","houseType":"house","flat":"12"}`

const groceryHistory = "custom_ordered_7f3a"

func (b *Bank) addGrocery() {
	b.native(http.MethodGet, hostLife, "/api/grocery/client/info", always(lifeResult(
		`{"activeOrders":[],"deliveryInfo":{"address":{`+groceryAddress+`},"addresses":[{"id":"a1",`+groceryAddress+`}],"deliveryType":"IN_PERSON","comment":""}}`)))
	b.native(http.MethodGet, hostLife, "/api/grocery/retailers", b.listGroceryStores)
	b.native(http.MethodGet, hostLife, "/api/grocery/cart", b.readGroceryCart)
	b.native(http.MethodPost, hostLife, "/api/grocery/cart/set", b.setGroceryCart)
	b.native(http.MethodGet, hostLife, "/api/grocery/catalog", atGroceryStore(groceryCatalog))
	b.native(http.MethodGet, hostLife, "/api/grocery/goods", atGroceryStore(listGroceryGoods))
	b.native(http.MethodGet, hostLife, "/api/grocery/good", atGroceryStore(describeGroceryGood))
	b.share(http.MethodPost, hostSearch, "/search/fulltext", func(r Request) (answer, bool) { return searchGroceries(r), r.Query.Get("screen") == "grocery" })
}

func groceryStoreOf(app, point string) (groceryStore, bool) {
	if i := slices.IndexFunc(groceryStores, func(s groceryStore) bool { return s.app == app && s.point == point }); i >= 0 {
		return groceryStores[i], true
	}
	return groceryStore{}, false
}

// groceryRefusal is how the bank words nearly every failure.
func groceryRefusal(code string) answer {
	return lifeRefusal(code, "Сервис временно недоступен. Попробуйте позже.")
}

func atGroceryStore(h handler) handler {
	return func(r Request) answer {
		if _, ok := groceryStoreOf(r.Query.Get("appId"), r.Query.Get("pointId")); !ok {
			return groceryRefusal("HTTP-404")
		}
		return h(r)
	}
}

func (b *Bank) listGroceryStores(r Request) answer {
	if r.Query.Get("address") == "" || r.Query.Get("latitude") == "" || r.Query.Get("longitude") == "" {
		return groceryRefusal("HTTP-400")
	}
	row := func(s groceryStore, slot string) string {
		area := "null"
		if s.area != "" {
			area = quote(s.area)
		}
		return fmt.Sprintf(`{"appId":%q,"info":{"name":%s,"cashback":{"value":5}},"delivery":{"pointId":%q,"areaId":%s,"minOrderSum":%s,"nearestTime":{%s,"price":%s}}}`,
			s.app, quote(s.name), s.point, area, s.minSum, slot, s.delivery)
	}
	in := func(d time.Duration) string { return b.now().Add(d).Format(time.RFC3339) }
	deli := row(groceryStores[0], `"type":"Relative","from":"","to":"115"`)
	market := row(groceryStores[1], fmt.Sprintf(`"type":"Absolute","from":%q,"to":%q`, in(30*time.Minute), in(time.Hour)))
	return lifeResult(fmt.Sprintf(`{"categories":[{"name":"Рядом","retailers":[%s,{"appId":"11","info":{"name":"Цветы"},"delivery":{}},%s]},{"name":"Быстро","retailers":[%[2]s]}]}`, deli, market))
}

// groceryCatalog has past purchases only at the first store.
func groceryCatalog(r Request) answer {
	categories := []string{`{"id":"dairy","name":"Молочное"}`}
	if r.Query.Get("appId") == Deli {
		categories = append(categories, `{"id":"`+groceryHistory+`","name":"Вы заказывали"}`)
	}
	return lifeResult(`{"blocks":[{"type":"Banner"},{"type":"Categories","list":` + list(categories) + `}]}`)
}

func listGroceryGoods(r Request) answer {
	var rows []string
	for _, g := range groceryGoods {
		if r.Query.Get("categoryId") == groceryHistory && r.Query.Get("page") == "1" && (g.id == Milk || g.id == "379557") {
			rows = append(rows, fmt.Sprintf(`{"id":%q,%s}`, g.id, g.fields()))
		}
	}
	return lifeResult(`{"list":` + list(rows) + `}`)
}

func describeGroceryGood(r Request) answer {
	g, ok := groceryGoodOf(r.Query.Get("goodId"))
	if !ok {
		return groceryRefusal("HTTP-404")
	}
	return lifeResult(fmt.Sprintf(`{"good":{"id":%q,"name":%s,"price":{"value":%s},"count":%s,"meta":{"weight":{"value":%s,"unit":%q},`+
		`"manufacturer":"Вымышленная ферма","storage":"От +2 до +6 °C","ingredients":%[2]s,"nutritionalValue":{%[7]s}}}}`, g.id, quote(g.name), g.price, g.stock, g.weight, g.unit, g.nutrition))
}

func searchGroceries(r Request) answer {
	var body struct {
		Text  string `json:"text"`
		Count int    `json:"maxObjectsCount"`
	}
	if _, ok := groceryStoreOf(r.Query.Get("applicationId"), r.Query.Get("pointId")); !ok || json.Unmarshal([]byte(r.Body), &body) != nil {
		return badRequest().withStatus(http.StatusBadRequest)
	}
	hits := []string{`{"objectType":"grocery_categories","objectSource":{"id":"all","name":` + quote(body.Text) + `}}`}
	for _, g := range groceryGoods {
		name := strings.ReplaceAll(strings.ToLower(g.name), "ё", "е")
		if !slices.ContainsFunc(strings.Fields(strings.ToLower(body.Text)), func(word string) bool { return !strings.Contains(name, word) }) {
			hits = append(hits, fmt.Sprintf(`{"objectType":"grocery_goods","objectSource":{"id":"s-%s","goodForeignId":%[1]q,%s}}`, g.id, g.fields()))
		}
	}
	return result(`{"sortedByScoreObjects":` + list(hits[:max(0, min(len(hits), body.Count))]) + `}`)
}

// goodsSum leaves out, in silence, whatever is above the stock.
func (c groceryCart) goodsSum() (sum decimal.Decimal) {
	for _, l := range c.lines {
		g, _ := groceryGoodOf(l.ID)
		sum = sum.Add(decimal.Min(l.Count, decimal.RequireFromString(g.stock)).Mul(decimal.RequireFromString(g.price)))
	}
	return sum.Round(2)
}

func (c groceryCart) sum() decimal.Decimal {
	return c.goodsSum().Add(decimal.RequireFromString(c.store.delivery))
}

func (c groceryCart) json() string {
	var rows []string
	for _, l := range c.lines {
		g, _ := groceryGoodOf(l.ID)
		rows = append(rows, fmt.Sprintf(`{"id":%q,%s,"count":%s,"countAvailable":%s.0}`, g.id, g.fields(), l.Count.StringFixed(max(1, -l.Count.Exponent())), g.stock))
	}
	return fmt.Sprintf(`"application":{"id":%q,"name":%s},"cart":{"sum":%s,"goodsSum":%s,"minOrderSum":%s,"goods":%s,"delivery":{"pointId":%q,"address":{%s},"comment":"",`+
		`"deliveryToDoor":"IN_PERSON","isExpress":false,"deliveryTime":{"type":"Relative","from":"0","to":"115","price":%s}},"nextStepDelivery":{"deliveryPrice":0.0,"minOrderSum":3000.0}}`,
		c.store.app, quote(c.store.name), c.sum(), c.goodsSum(), c.store.minSum, list(rows), c.store.point, groceryAddress, c.store.delivery)
}

func (b *Bank) readGroceryCart(r Request) answer {
	switch app := r.Query.Get("appId"); {
	case app == "" || r.Query.Has("pointId"):
		return groceryRefusal("HTTP-400")
	case app != b.groceryCart.store.app:
		return lifeResult("{}")
	}
	return lifeResult("{" + b.groceryCart.json() + "}")
}

func (b *Bank) setGroceryCart(r Request) answer {
	var body struct {
		Goods    []groceryLine `json:"goods"`
		Mode     string        `json:"cartSetMode"`
		Delivery struct {
			Point   string `json:"pointId"`
			Area    string `json:"areaId"`
			Address struct {
				Details map[string]string `json:"details"`
			} `json:"address"`
		} `json:"delivery"`
	}
	err := json.Unmarshal([]byte(r.Body), &body)
	store, ok := groceryStoreOf(r.Query.Get("appId"), body.Delivery.Point)
	switch was := b.groceryCart; {
	case err != nil || !ok:
		return groceryRefusal("HTTP-400")
	case body.Delivery.Area != store.area || body.Delivery.Address.Details["streetWithType"] == "":
		return lifeResult("{}")
	case was.store != store && len(was.lines) > 0 && body.Mode != "SINGLE_CART_WITH_OTHER_CART_RESET":
		return groceryRefusal("268")
	}
	b.groceryCart = groceryCart{store: store, lines: slices.DeleteFunc(body.Goods, func(l groceryLine) bool {
		_, sold := groceryGoodOf(l.ID)
		return !sold || !l.Count.IsPositive()
	})}
	return lifeResult(fmt.Sprintf(`{"goodsSum":%s}`, b.groceryCart.goodsSum()))
}
