package hartest

import (
	"strconv"
	"strings"
)

const (
	host    = "shop.example"
	origin  = "https://" + host
	apiRoot = "/api/v1"
)

func (s shop) money() object {
	return object{"amount": integer(s.between(100, 999_899)), "currency": str("RUB")}
}

func (s shop) product() object {
	return object{
		"id": value(s.number()), "sku": str(s.sku()), "title": s.text(6), "description": s.text(30), "brand": s.text(2),
		"price": s.money().value(), "oldPrice": s.nullable(s.money().value()),
		"rating":    s.nullable(decimal(s.between(100, 500), 2)),
		"inStock":   value(strconv.FormatBool(s.IntN(10) < 9)),
		"unit":      str(s.pick("piece", "kg", "litre")),
		"images":    array(repeat(s.IntN(4), func() value { return str(origin + "/static/" + s.number() + ".jpg") })),
		"badge":     s.optional(str(s.pick("new", "sale", "hit"))),
		"nutrition": s.optional(object{"kcal": integer(s.IntN(900)), "fat": decimal(s.IntN(999), 1)}.value()),
	}
}

func (s shop) address() object {
	return object{
		"id": str(s.uuid()), "street": str("ул. " + s.secret("street")), "recipient": str("Иван " + s.secret("name")),
		"phone": str("+7" + s.secret("phone")), "comment": s.nullable(str(s.secret("note"))),
		"doorCode": s.optional(str(s.secret("doorcode"))),
	}
}

func (s shop) review() object {
	return object{
		"id": value(s.number()), "author": str("Анна " + s.secret("name")), "stars": integer(s.between(1, 5)),
		"text": s.text(50), "createdAt": s.when(),
		"reply": s.nullable(object{"text": s.text(12), "createdAt": s.when()}.value()),
	}
}

func (s shop) line() object {
	return object{
		"sku": str(s.sku()), "title": s.text(6), "quantity": integer(s.between(1, 9)),
		"price": s.money().value(), "promo": s.optional(s.text(3)),
	}
}

func (s shop) order() object {
	return object{
		"id": str(s.uuid()), "status": str(s.pick("new", "paid", "shipped", "delivered", "cancelled")),
		"createdAt": s.when(), "deliveredAt": s.nullable(s.when()), "total": s.money().value(),
		"address": s.address().value(), "lines": array(repeat(s.between(1, 4), s.each(shop.line))),
	}
}

func (s shop) card() object {
	return object{"id": str(s.uuid()), "pan": str(s.secret("card")), "holder": str(s.secret("name")), "system": str(s.pick("mir", "visa"))}
}

func (s shop) me() object {
	return object{
		"id": str(s.secret("userid")), "name": str("Иван " + s.secret("name")),
		"email": str(s.email()), "birthday": s.nullable(str(s.secret("birthday"))),
	}
}

func (s shop) tokens() object {
	return object{"accessToken": str(s.secret("token")), "refreshToken": str(s.secret("token")), "expiresIn": "3600"}
}

func (s shop) event() object {
	return object{
		"at": s.when(), "kind": str(s.pick("info", "promo", "warning")), "text": s.text(14),
		"link": s.optional(str("/p/" + s.number())),
	}
}

func (s shop) tree(depth int) value {
	var children []value
	if depth > 0 {
		children = repeat(s.IntN(3), func() value { return s.tree(depth - 1) })
	}
	return object{"slug": str(s.pick(slugs...)), "title": s.text(3), "children": array(children)}.value()
}

func (s shop) stock() object {
	return object{"left": integer(s.IntN(500)), "restockAt": s.nullable(s.when())}
}

func (s shop) slot() object { return object{"from": s.when(), "fee": s.nullable(s.money().value())} }

func (s shop) referral() object {
	return object{"bonus": s.money().value(), "joinedAt": s.nullable(s.when())}
}

func (s shop) cart() object {
	return object{"id": str(s.uuid()), "total": s.money().value(), "coupon": s.nullable(str(s.secret("coupon")))}
}

func (s shop) paging() object {
	return object{"total": integer(s.IntN(5000)), "next": s.nullable(str(s.hex(16)))}
}

type (
	maker = func(shop) object
	// An answer makes a body of about size bytes. It calls edit on the body's top object.
	answer = func(s shop, size int, edit func(object)) value
)

func (s shop) each(item maker) func() value { return func() value { return item(s).value() } }

// with answers with an object that has a list under key.
func with(head maker, key string, item maker) answer {
	return func(s shop, size int, edit func(object)) value {
		o := head(s)
		o[key] = array(fill(size, s.each(item)))
		edit(o)
		return o.value()
	}
}

func page(item maker) answer { return with(shop.paging, "items", item) }

// keyed answers with a map whose keys are data.
func keyed(name string, key func(shop) string, item maker) answer {
	return func(s shop, size int, _ func(object)) value {
		byKey := object{}
		for _, member := range fill(size, func() value { return value(key(s)) + " " + item(s).value() }) {
			k, v, _ := strings.Cut(string(member), " ")
			byKey[k] = value(v)
		}
		return object{name: byKey.value(), "updatedAt": s.when()}.value()
	}
}

func categories(s shop, size int, _ func(object)) value {
	return array(fill(size, func() value { return s.tree(2) }))
}

// A route is one operation of the shop.
type route struct {
	name   string // method and template, below apiRoot
	answer answer
	ask    maker // the request's body, if it has one
}

var (
	cartAnswer   = with(shop.cart, "lines", shop.line)
	orderAnswer  = with(shop.order, "history", shop.event)
	reviewAnswer = with(shop.review, "comments", shop.event)
)

var routes = []route{
	{"GET /products", page(shop.product), nil},
	{"GET /products/popular", page(shop.product), nil},
	{"GET /products/{productId}", with(shop.product, "reviews", shop.review), nil},
	{"GET /products/{productId}/similar", page(shop.product), nil},
	{"GET /products/{productId}/reviews", page(shop.review), nil},
	{"GET /products/{productId}/reviews/{reviewId}", reviewAnswer, nil},
	{"POST /products/{productId}/reviews", reviewAnswer, func(s shop) object {
		return object{"stars": "5", "text": s.text(20), "email": str(s.email())}
	}},
	{"GET /search", page(shop.product), nil},
	{"GET /categories", categories, nil},
	{"GET /categories/{slug}/products", page(shop.product), nil},
	{"GET /prices", keyed("bySku", shop.sku, shop.money), nil},
	{"GET /stores/{storeId}/stock", keyed("byProduct", shop.number, shop.stock), nil},
	{"GET /stores/{storeId}/slots", keyed("bySlot", shop.uuid, shop.slot), nil},
	{"GET /cart", cartAnswer, nil},
	{"POST /cart/items", cartAnswer, func(s shop) object {
		return object{"sku": str(s.sku()), "quantity": integer(s.between(1, 9))}
	}},
	{"PATCH /cart/items/{sku}", cartAnswer, func(s shop) object { return object{"quantity": integer(s.between(1, 9))} }},
	{"DELETE /cart/items/{sku}", cartAnswer, nil},
	{"GET /orders", page(shop.order), nil},
	{"POST /orders", orderAnswer, func(s shop) object {
		return object{"address": s.address().value(), "card": s.card().value(), "coupon": s.optional(str(s.secret("coupon")))}
	}},
	{"GET /orders/{orderId}", orderAnswer, nil},
	{"POST /orders/{orderId}/cancel", orderAnswer, func(s shop) object { return object{"reason": s.text(5)} }},
	{"GET /me", with(shop.me, "notifications", shop.event), nil},
	{"GET /me/addresses", page(shop.address), nil},
	{"PUT /me/addresses/{addressId}", page(shop.address), shop.address},
	{"GET /me/cards", page(shop.card), nil},
	{"GET /me/referrals", keyed("byEmail", shop.email, shop.referral), nil},
	{"GET /users/{userId}/bonuses", page(shop.event), nil},
	{"GET /wishlists/{listId}", page(shop.product), nil},
	{"GET /shared-carts/{shareToken}", cartAnswer, nil},
	{"POST /auth/login", with(shop.tokens, "notifications", shop.event), func(s shop) object {
		return object{"email": str(s.email()), "password": str(s.secret("password"))}
	}},
}

// drift changes the answer of a route as Options.Drift says.
func drift(name string, body object) {
	switch name {
	case "GET /products/{productId}":
		delete(body, "brand")
	case "GET /orders/{orderId}":
		body["total"] = value(strings.NewReplacer(`"amount":`, `"amount":"`, `,`, `",`).Replace(string(body["total"])))
	case "GET /me":
		body["email"] = null
	}
}

// segment fills in one segment of a route's template.
func (s shop) segment(template string) string {
	switch template {
	case "{productId}", "{reviewId}", "{storeId}":
		return s.number()
	case "{orderId}", "{addressId}":
		return s.uuid()
	case "{sku}":
		return s.sku()
	case "{slug}":
		return s.pick(slugs...)
	case "{listId}":
		return s.hex(24)
	case "{userId}":
		return s.secret("userid")
	case "{shareToken}":
		return s.secret("share")
	}
	return template
}

func (s shop) query(name string) []pair {
	var query []pair
	switch name {
	case "GET /prices":
		return []pair{{"api_key", s.secret("apikey")}}
	case "GET /search":
		query = []pair{{"q", s.phrase(2)}, {"deviceId", s.secret("device")}}
	case "GET /products", "GET /categories/{slug}/products", "GET /orders":
	default:
		return nil
	}
	query = append(query, pair{"limit", s.pick("20", "50")})
	if number := s.optional(integer(s.between(1, 9))); number != "" {
		query = append(query, pair{"page", string(number)})
	}
	return query
}
