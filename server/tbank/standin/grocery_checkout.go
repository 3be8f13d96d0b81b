package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"
)

type groceryOrder struct {
	groceryCart
	id, status, paymentID, account string
	created                        time.Time
}

// groceryPage sets a cookie from a script, so only a real browser gets further.
const groceryPage = `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><title>Оформление заказа</title>
<script>document.cookie = "checkout_state=" + 6 * 7 + "; path=/; secure"</script>`

func (b *Bank) addGroceryCheckout() {
	const life = "/api/supreme/lifestyle/api"
	b.handle(http.MethodGet, hostWWW, "/mybank/gorod/grocery/{app}/cart/checkout-with-evo/", func(r Request) answer {
		if !b.hasWebSession(r) {
			return answer{status: http.StatusForbidden}
		}
		return answer{body: groceryPage}.withHeader("Content-Type", "text/html; charset=utf-8")
	})
	b.fromGroceryPage(http.MethodGet, life+"/grocery/cart", b.readGroceryCart)
	b.fromGroceryPage(http.MethodPost, life+"/grocery/deliveries", b.quoteGroceries)
	b.fromGroceryPage(http.MethodGet, life+"/user/payment/account/last", always(lifeResult(`{"accountId":"`+Current+`"}`)))
	b.fromGroceryPage(http.MethodGet, "/mybank/api/shopping/mobile/v1/checkout/get-customer-information", always(bare(`{"email":"stand-in@example.com"}`)))
	b.fromGroceryPage(http.MethodPost, life+"/grocery/order/create", b.placeGroceryOrder)
	b.fromGroceryPage(http.MethodPost, "/api/common/pg-api/v1/payment-gate/payments", b.payGroceryOrder)
	b.fromGroceryPage(http.MethodGet, life+"/grocery/order", b.readGroceryOrder)
	b.native(http.MethodGet, hostLife, "/api/grocery/order", b.readGroceryOrder)
	b.share(http.MethodPost, hostLife, "/api/order/cancel", b.cancelGroceryOrder)
	b.feeds = append(b.feeds, b.groceryFeed)
}

func (b *Bank) hasWebSession(r Request) bool {
	return b.isLive(r.cookie("sessionID")) && b.isLive(r.cookie("sso_api_session")) && r.cookie("psid") == b.session.id && r.cookie("portalSID") == b.session.id &&
		r.cookie("deviceId") == b.session.device && r.cookie("stDeIdU") == strings.ToLower(b.session.device) && r.cookie("api_sso_id") == loginCookies["api_sso_id"]
}

// fromGroceryPage adds a route for the checkout page's own calls, which have cookies and nothing else.
func (b *Bank) fromGroceryPage(method, path string, h handler) {
	b.handle(method, hostWWW, path, func(r Request) answer {
		if r.Header.Get("Authorization") != "" || r.Query.Has("sessionid") {
			b.complain(r, "the checkout page sends no Bearer and no sessionid")
		}
		if !b.hasWebSession(r) || r.cookie("checkout_state") != "42" {
			return answer{status: http.StatusUnauthorized}
		}
		return h(r)
	})
}

// quoteGroceries finds that weighed goods come to 2% less than was asked for.
func (b *Bank) quoteGroceries(r Request) answer {
	c := &b.groceryCart
	if c.store.app != r.Query.Get("appId") || len(c.lines) == 0 {
		return coded("CART_EMPTY", "Корзина пуста")
	}
	sum := c.sum()
	for _, l := range c.lines {
		g, _ := groceryGoodOf(l.ID)
		if l.Count.GreaterThan(decimal.RequireFromString(g.stock)) {
			return groceryRefusal("211")
		}
		if g.id == Tomatoes {
			sum = sum.Sub(l.Count.Mul(decimal.RequireFromString(g.price)).Mul(decimal.New(2, -2)))
		}
	}
	c.quoted = sum.Round(2)
	return lifeResult(fmt.Sprintf(`{"cartPrice":%s,"delivery":{"selected":{"pointId":%q}}}`, c.quoted, c.store.point))
}

func (b *Bank) placeGroceryOrder(r Request) answer {
	var body struct {
		App string          `json:"appId"`
		Sum decimal.Decimal `json:"sum"`
	}
	c := b.groceryCart
	if json.Unmarshal([]byte(r.Body), &body) != nil || body.App != c.store.app || !c.quoted.IsPositive() || !body.Sum.Equal(c.quoted) || r.Query.Get("sum") != body.Sum.String() {
		return groceryRefusal("HTTP-400")
	}
	b.groceryCart = groceryCart{store: c.store}
	return lifeResult(fmt.Sprintf(`{"order":{"id":%q}}`, b.newGroceryOrder(c)))
}

func (b *Bank) newGroceryOrder(c groceryCart) (id string) {
	id = strconv.Itoa(400_000_001 + len(b.groceryOrders))
	b.groceryOrders = append(b.groceryOrders, &groceryOrder{groceryCart: c, id: id, status: "CREATED_DYNAMIC", created: b.now()})
	return id
}

// PlaceGroceryOrder adds an unpaid order at [Deli], as if it was made in the app, and returns its id.
func (b *Bank) PlaceGroceryOrder() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := groceryCart{store: groceryStores[0], lines: []groceryLine{{Cheese, decimal.NewFromInt(1)}}}
	c.quoted = c.sum()
	return b.newGroceryOrder(c)
}

func (b *Bank) groceryOrderOf(id string) *groceryOrder {
	if i := slices.IndexFunc(b.groceryOrders, func(o *groceryOrder) bool { return o.id == id }); i >= 0 {
		return b.groceryOrders[i]
	}
	return nil
}

// payGroceryOrder takes whatever sum it is sent, as often as it is sent: nothing shows that the real gate would not.
func (b *Bank) payGroceryOrder(r Request) answer {
	var body struct {
		Method struct {
			Account string `json:"agreement"`
		} `json:"paymentMethod"`
		Flow struct {
			Order string `json:"orderId"`
		} `json:"flow"`
		Amount struct {
			Value decimal.Decimal `json:"amount"`
		} `json:"amount"`
	}
	problem := func(status int, kind, title, detail string) answer {
		return bare(`{"type":"payment-gate/%s","title":%s,"detail":%s,"status":%d}`, kind, quote(title), quote(detail), status).
			withStatus(status).withHeader("Content-Type", "application/problem+json")
	}
	err := json.Unmarshal([]byte(r.Body), &body)
	o := b.groceryOrderOf(body.Flow.Order)
	if err != nil || o == nil || o.status == "CANCELED" || r.Header.Get("Pg-Api-System") != "t-grocery-ib" {
		return problem(http.StatusBadRequest, "bad-request", "Неверный запрос", "Заказ не найден")
	}
	id, ok := b.debit(Charge{Account: body.Method.Account, Total: body.Amount.Value, Kind: "grocery", To: o.id, Description: o.store.name})
	if !ok {
		return problem(http.StatusUnprocessableEntity, "balance-otb-is-spent", "Недостаточно средств", "Пополните счёт или выберите другой")
	}
	o.paymentID, o.account = id, body.Method.Account
	return bare(`{"paymentId":%q,"stage":{"status":"SUCCESS"}}`, id)
}

func (o *groceryOrder) payment() string {
	if o.paymentID == "" {
		return ""
	}
	return fmt.Sprintf(`"paymentId":%q,`, o.paymentID)
}

func (b *Bank) readGroceryOrder(r Request) answer {
	switch o := b.groceryOrderOf(r.Query.Get("orderId")); {
	case r.Query.Get("appId") == "":
		return answer{status: http.StatusBadRequest}
	case o == nil || o.store.app != r.Query.Get("appId"):
		return lifeResult(`{"order":{}}`)
	default:
		cart := strings.Replace(o.json(), `"sum":`+o.sum().String(), `"sum":`+o.quoted.String(), 1)
		return lifeResult(fmt.Sprintf(`{"order":{"id":%q,"status":%q,%s%s}}`, o.id, o.status, o.payment(), cart))
	}
}

func (b *Bank) cancelGroceryOrder(r Request) (answer, bool) {
	o := b.groceryOrderOf(r.Query.Get("orderId"))
	switch {
	case o == nil:
		return answer{}, false
	case r.Body != "" || r.Query.Has("paymentId") || r.Header.Get("Content-Type") != "application/json":
		return groceryRefusal("HTTP-400"), true
	case o.status == "CANCELED":
		return lifeResult(`{"status":"Failed","code":"605"}`), true
	}
	if o.status = "CANCELED"; o.paymentID != "" {
		b.refund(o.account, o.quoted, o.store.name)
	}
	return lifeResult(`{"status":"Success"}`), true
}

func (b *Bank) groceryFeed() (rows []string) {
	for _, o := range b.groceryOrders {
		rows = append(rows, fmt.Sprintf(`{"orderId":%q,"objectType":"grocery","status":%q,"created":%q,"amount":%s,%s"fields":{"applicationName":%s,"applicationId":%q}}`,
			o.id, o.status, o.created.Format(time.RFC3339), o.quoted, o.payment(), quote(o.store.name), o.store.app))
	}
	return rows
}
