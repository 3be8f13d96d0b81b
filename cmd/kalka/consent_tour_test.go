package main

import (
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	shopstandin "github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// A tour takes a person through every question that a service asks, in a home of
// their own. The page and each real host take the same one.
type tour struct {
	*user
	service, section, url string
	// helper makes the calls that lead up to a question. It says yes to any form.
	helper *servertest.Client
	// charges counts the payments that the stand-in has taken.
	charges func() int
	// payments is how many of them a whole tour makes.
	payments int
	stops    func(visit func(stop))
}

// A stop is one call that asks, and what the person must see of it.
type stop struct {
	name, tool string
	// args returns the arguments afresh, since a no uses some up.
	args                  func() string
	total, payee, warning string
	code                  string // to be typed, if any
}

func (r *tour) serveArgs() []string { return []string{r.service, "--upstream", r.url} }

func (r *tour) set(key, value string) { r.ok("config", r.service, "--stand-in", key, value) }

func eachTour(t *testing.T, test func(t *testing.T, r *tour)) {
	t.Run("tbank", func(t *testing.T) { test(t, bankTour(t)) })
	t.Run("pyaterochka", func(t *testing.T) { test(t, shopTour(t)) })
}

func argsOf(format string, values ...any) func() string {
	return func() string { return fmt.Sprintf(format, values...) }
}

func bankTour(t *testing.T) *tour {
	bank := standin.New(standin.Options{Steps: []string{"otp"}})
	listener := httptest.NewServer(bank)
	t.Cleanup(listener.Close)
	c := customer{user: newUser(t), bank: bank, url: listener.URL}
	r := &tour{user: c.user, service: "tbank", section: "payments", url: c.url, payments: 9, charges: func() int { return len(bank.Charges()) }}
	c.env = withDevice()
	login := c.pipeLogin([]string{standin.OTP})
	assert.Equal(t, login.status, 0, login.output())
	r.set("payments.enabled", "true")
	r.set("payments.max_total", "100000")
	r.set("payments.max_daily", "300000")
	r.ok("contracts", "accept", "--pack", "tbank", "--stand-in", "bill_pay")
	r.helper = r.serve(servertest.Options{Person: func(f servertest.Form) servertest.Reply {
		if _, wanted := f.Fields["code"]; wanted {
			return servertest.Accept(f).With("code", standin.PaymentOTP)
		}
		return servertest.Accept(f)
	}}, r.serveArgs()...)
	r.stops = func(visit func(stop)) {
		transferStops(r.helper, visit)
		ticketStops(r.helper, visit)
		travelStops(r.helper, visit)
		groceryStops(r.helper, visit)
		visit(stop{name: "message", tool: "messenger_send", payee: "чат Т-Банка",
			args: argsOf(`{"conversation_id":"chat-support","text":"Здравствуйте!\nПочему не пришёл кешбэк за декабрь?"}`)})
	}
	return r
}

func transferStops(c *servertest.Client, visit func(stop)) {
	const toFriend = `{"amount":%d,"to_account":"` + standin.Friend + `","description":"За обед","force":%t}`
	visit(stop{name: "transfer", tool: "transfer", args: argsOf(toFriend, 5000, false), total: "5 000,00 ₽", payee: "Анна К."})
	visit(stop{name: "repeat", tool: "transfer", args: argsOf(toFriend, 5000, true), total: "5 000,00 ₽", payee: "Анна К.", warning: "ПОВТОР"})
	visit(stop{name: "requisites", tool: "transfer_requisites", total: "2 600,00 ₽", payee: "ООО «Ромашка»", warning: "ДРУГАЯ сумма",
		args: argsOf(`{"qr":%q,"comment":"Счёт 1","amount":2600}`, standin.Invoice)})
	visit(stop{name: "bill", tool: "pay_bill", args: argsOf(aBill), total: "909,00 ₽", payee: "Водоканал"})
	visit(stop{name: "large", tool: "transfer", args: argsOf(toFriend, 70000, false), total: "70 000,00 ₽", payee: "Анна К."})
	waiting := c.OK("payment_attempts", "").Get("attempts.0.attempt_id")
	visit(stop{name: "code", tool: "confirm_payment", args: argsOf(`{"attempt_id":%q}`, waiting), total: "70 000,00 ₽", payee: "Анна К.", code: standin.PaymentOTP})
}

func ticketStops(c *servertest.Client, visit func(stop)) {
	date := time.Now().AddDate(0, 0, 2).Format(time.DateOnly)
	found := c.OK("cinema_schedule", argsOf(`{"event_id":%q,"city":"Москва","date":%q}`, standin.Film, date)())
	booked := c.OK("cinema_book", argsOf(`{"kind":"movie","event_id":%q,"slot_id":%q,"object_id":%q,"seats":"7:10, 7:11"}`,
		standin.Film, found.Get("showings.0.slots.0.slot_id"), found.Get("showings.0.object_id"))())
	order := booked.Get("order_id")
	visit(stop{name: "tickets", tool: "ticket_pay", total: "1 220,00 ₽", payee: "«Маяк»",
		args: argsOf(`{"order_id":%q,"amount":1220,"nfs_payment_token":%q}`, order, booked.Get("nfs_payment_token"))})
	visit(stop{name: "tickets-cancel", tool: "ticket_cancel", args: argsOf(`{"order_id":%q}`, order), total: "1 220,00 ₽", payee: "«Маяк»"})
}

func travelStops(c *servertest.Client, visit func(stop)) {
	train := c.OK("train_search", `{"origin":2000000,"destination":"2004000","date":"2031-05-01"}`).Get("trains.0.train_id")
	order := c.OK("train_book", argsOf(`{"train_id":%q,"seats":"3/1","passengers":"me"}`, train)()).Get("order_id")
	visit(stop{name: "train", tool: "train_pay", args: argsOf(`{"order_id":%q,"card_id":%q}`, order, standin.PageCard), total: "2 600,50 ₽", payee: "Т-Путешествия"})
	visit(stop{name: "train-refund", tool: "train_refund", args: argsOf(`{"order_id":%q,"confirm":true}`, order), total: "2 220,50 ₽", payee: "Ж/д билеты", warning: "380,00 ₽"})

	offer := c.OK("flight_search", `{"from_code":"MOW","to_code":"SVX","date":"2031-05-01","adults":1}`).Get("offers.0.offer_id")
	visit(stop{name: "flight", tool: "flight_book", args: argsOf(`{"offer_id":%q,"seats":"2A"}`, offer), total: "6 600,25 ₽", payee: "Авиалиния"})
}

func groceryStops(c *servertest.Client, visit func(stop)) {
	stores := c.OK("grocery_stores", "")
	app := stores.Get("stores.0.app_id")
	at := fmt.Sprintf(`"app_id":%q,"point_id":%q`, app, stores.Get("stores.0.point_id"))
	good := c.OK("grocery_search", `{`+at+`,"query":"томаты"}`).Get("goods.0.id")
	c.OK("grocery_add_to_cart", `{`+at+`,"items":[{"id":"`+good+`","count":1.25}]}`)
	visit(stop{name: "groceries", tool: "grocery_checkout", args: argsOf(`{%s}`, at), total: "589,00 ₽", payee: "Гастроном на углу"})
	order := c.OK("payment_attempts", "").Get("attempts.0.order_id")
	visit(stop{name: "groceries-cancel", tool: "grocery_order_cancel", args: argsOf(`{"order_id":%q,"app_id":%q}`, order, app), total: "589,00 ₽", payee: "Гастроном на углу"})
}

func shopTour(t *testing.T) *tour {
	s := newShopper(t, shopstandin.Options{})
	r := &tour{user: s.user, service: "pyaterochka", section: "checkout", url: s.url, payments: 1, charges: s.shop.Payments}
	s.serve(servertest.Options{}, "pyaterochka", "--demo").Close() // it takes the walks
	r.helper = s.serve(servertest.Options{Person: servertest.Accept}, r.serveArgs()...)
	r.stops = func(visit func(stop)) {
		r.helper.OK("clear_cart", "")
		shopFor(t, r.helper.OK)
		order := r.helper.OK("view_cart", "").Get("cart_id")
		preview := func() string { return confirming(r.helper.OK("checkout_preview", "")) }
		visit(stop{name: "order", tool: "confirm_order", args: preview, total: "1 227,98 ₽", payee: "Пятёрочка"})
		visit(stop{name: "order-cancel", tool: "cancel_order", args: argsOf(`{"order_id":%q}`, order), total: "1 227,98 ₽", payee: "Пятёрочка"})
	}
	return r
}
