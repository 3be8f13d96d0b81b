package tbank_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const (
	railGet, railPost = "GET trains.t-bank-app.ru", "POST trains.t-bank-app.ru"
	tpayPath          = "/api/v2/tpayid/"
	railPair          = `"origin":2000000,"destination":"2004000"`
	companion         = `{"first":"Анна","last":"Попутчица","firstEn":"Anna","lastEn":"Poputchitsa","birthDate":"1991-03-04","number":"0004 000555","sex":"female"}`
)

func skipSlowSequential(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow, and gives each server one call at a time")
	}
}

// startTravel is serveTravel for a test that a short run leaves out.
func startTravel(t *testing.T) (*banktest.Rig, *servertest.Client) {
	skipSlowSequential(t)
	return serveTravel(t)
}

// serveTravel is banktest.Start with a person who agrees, and dialogs in English.
func serveTravel(t *testing.T) (*banktest.Rig, *servertest.Client) {
	t.Parallel()
	r := banktest.New(t)
	r.Set("payments.language", "en")
	return r, r.Serve(servertest.Options{Person: servertest.Accept})
}

// travelSent takes the requests, and returns those whose route holds part.
func travelSent(r *banktest.Rig, part string) []standin.Request {
	return slices.DeleteFunc(r.Take(), func(q standin.Request) bool { return !strings.Contains(q.Route(), part) })
}

func trainOn(c *servertest.Client, date string) string {
	return c.OK("train_search", `{`+railPair+`,"date":"`+date+`"}`).Get("trains.0.train_id")
}

func trainBooking(id, seats, passengers string) string {
	return fmt.Sprintf(`{"train_id":%q,"seats":%q,"passengers":%s}`, id, seats, passengers)
}

func bookedTrain(c *servertest.Client, date string) string {
	return c.OK("train_book", trainBooking(trainOn(c, date), "3/1", `"me"`)).Get("order_id")
}

func trainPayment(order string) string {
	return fmt.Sprintf(`{"order_id":%q,"card_id":%q}`, order, standin.PageCard)
}

func paidTrain(c *servertest.Client, date string) string {
	order := bookedTrain(c, date)
	c.OK("train_pay", trainPayment(order))
	return order
}

func TestTrainFromSearchToRefund(t *testing.T) {
	r, c := startTravel(t)
	before, cookies := r.Balance(standin.Current), r.Vault().Cookies
	found := c.OK("train_search", `{`+railPair+`,"date":"2031-05-01","adults":2}`)
	has(t, found, "trains.0.number", "020У", "trains.0.departure", "2031-05-01T23:40+03:00", "trains.0.arrival", "2031-05-02T08:10+03:00", "trains.0.classes.0.from", rub("2100.50"))
	sent := r.Sent(railGet+"/", railGet+"/", railPost+"/api/search/trains")
	assert.Equal(t, sent[0].RawQuery, "appName=mobile&appVersion=7.31.6&iswebview=true&language=ru&os=ios")
	assert.Equal(t, sent[2].Body, `{"directions":[{"origin":"2000000","destination":"2004000","departureDate":"2031-05-01"}],"adultsCount":2,"childrenCount":0}`)

	id := found.Get("trains.0.train_id")
	has(t, c.OK("train_seats", `{"train_id":"`+id+`","car_type":"плац","limit":2}`), "seats.0.seat", "03/2", "seats.0.price", rub("2100.50"), "total", "12", "truncated", "true", "free_but_filtered_out", "12",
		"map", "[compartment] ↑ upper ↓ lower s side\n03 ПЛАЦ [1↓ 2↑ 3↓ 4↑] [5↓ 6↑ 7↓ 8↑] [9↓ 10↑ 11↓ 12↑]")
	has(t, c.OK("train_seats", `{"train_id":"`+id+`","max_price":2500}`), "total", "6")

	booked := c.OK("train_book", trainBooking(id, "3/01; 08/2", `[{"me":true},`+companion+`]`))
	has(t, booked, "price", rub("6800.50"), "seats", `[{"seat":"03/1","name":"Тест В.","passport":"****0111"},{"seat":"08/2","name":"Анна П.","passport":"****0555"}]`)
	body := travelSent(r, "/orders/create")[0].Body
	assert.Check(t, is.Contains(body, `"orderCustomerIndex":0,"document":{"type":"RussianPassport","name":{"first":"Тест","last":"Владелец"},"number":"0001000111","birthDate":"1990-01-02","sex":"Male"}`))
	assert.Check(t, is.Contains(body, `"orderCustomerIndex":1`))
	assert.Equal(t, strings.Count(body, "carNumber"), 2)

	order := booked.Get("order_id")
	has(t, c.OK("train_pay", `{"order_id":"`+order+`"}`), "unpaid.total", rub("6800.50"), "unpaid.cards", `[{"card_id":"61002003","number":"****4242"}]`)
	const tpayGet, tpayPost = "GET tpay.tbank.ru" + tpayPath, "POST tpay.tbank.ru" + tpayPath
	r.Sent(railGet+"/api/orders/"+order, railGet+"/api/orders/"+order+"/status", railPost+"/api/orders/pay", tpayPost+"session", "GET id.tbank.ru/auth/authorize",
		tpayPost+"token", tpayPost+"session", tpayPost+"session", tpayGet+"account", tpayGet+"account", tpayGet+"status")
	assert.Equal(t, len(r.Charges()), 0)

	paid := c.OK("train_pay", trainPayment(order))
	has(t, paid, "payment.status", "paid", "payment.total", rub("6800.50"), "payment.order_id", order)
	assert.Check(t, len(paid.Progress) > 0)
	assert.Check(t, is.Contains(c.Forms()[0].Message, "From: Card ••4242\n• Car/place 03/1, Тест В.: 2,600.50 RUB\n• Car/place 08/2, Анна П.: 4,200.00 RUB\nTotal: 6,800.50 RUB"))
	c.Fails("train_pay", trainPayment(order), "NOT_PAYABLE")
	assert.Equal(t, len(r.Charges()), 1)

	quoted := c.OK("train_refund", `{"order_id":"`+order+`"}`)
	has(t, quoted, "status", "calculated", "back", rub("6040.50"), "lost", rub("760.00"), "tickets.1.carrier_fee", rub("230.00"))
	c.Fails("train_refund", `{"order_id":"`+order+`","ticket_ids":"another","confirm":true}`, "NOT_REFUNDABLE")
	second := `{"order_id":"` + order + `","ticket_ids":"` + quoted.Get("tickets.1.ticket_id") + `","confirm":true}`
	refunded := c.OK("train_refund", second)
	has(t, refunded, "status", "refunded", "back", rub("3820.00"), "other_tickets.0.seat", "03/1")
	assert.Check(t, len(refunded.Progress) > 0)
	assert.Check(t, is.Regexp(`^Return the tickets for 3,820.00 RUB .*\nYou lose: 380.00 RUB\n(?s).*cannot be undone`, c.Forms()[1].Message))
	c.Fails("train_refund", second, "NOT_REFUNDABLE")
	has(t, c.OK("train_refund", `{"order_id":"`+order+`","confirm":true}`), "status", "refunded", "tickets.#", "1")
	assert.Equal(t, before.Sub(r.Balance(standin.Current)).String(), "760")

	assert.Check(t, slices.Equal(r.Vault().Cookies, cookies), "the pages' cookies reached the login's")
	assertNothingShown(t, r, c, "0001000111", "0004000555", "1991-03-04", "Попутчица")
}

// assertNothingShown looks for values, and for the bank's secrets, in what the server said and in its state.
func assertNothingShown(t *testing.T, r *banktest.Rig, c *servertest.Client, values ...string) {
	t.Helper()
	all := c.Stdout() + c.Stderr()
	files, err := filepath.Glob(filepath.Join(r.Pack.StateDir(), "*.jsonl"))
	assert.Assert(t, err == nil && len(files) > 0)
	for _, file := range files {
		data, err := os.ReadFile(file)
		assert.NilError(t, err)
		all += string(data)
	}
	for _, value := range append(r.Secrets(), values...) {
		assert.Check(t, !strings.Contains(all, value), value)
	}
}

func TestRailSession(t *testing.T) {
	r, c := startTravel(t)
	const calendar = railGet + "/api/search/sale-calendar"
	has(t, c.OK("train_calendar", `{`+railPair+`}`), "dates.#", "30", "total", "45")
	assert.Equal(t, r.Sent(railGet+"/", railGet+"/", calendar)[2].RawQuery, "origin=2000000&destination=2004000")
	assert.Check(t, is.Contains(c.OK("train_calendar", `{"origin":1,"destination":2}`).Get("note"), "wrong pair"))
	r.Sent(calendar)

	r.EndRailSessions()
	c.OK("train_calendar", `{`+railPair+`}`)
	r.Sent(calendar, railGet+"/", railGet+"/", calendar)

	r.Answer("/api/search/sale-calendar", http.StatusForbidden, "")
	c.Fails("train_calendar", `{`+railPair+`}`, "SESSION_EXPIRED")
	r.Sent(calendar, railGet+"/", railGet+"/", calendar)

	r.Override("/api/search/sale-calendar", http.RedirectHandler("/", http.StatusFound).ServeHTTP)
	c.Fails("train_calendar", `{`+railPair+`}`, "SERVICE_ERROR")
	r.Sent(calendar)
}

func TestRailFollowsDeclaredHopsOnly(t *testing.T) {
	r, c := startTravel(t)
	root := railGet + "/"
	for to, want := range map[string][]string{
		"https://elsewhere.invalid/": {root}, "http://trains.t-bank-app.ru/": {root}, "https://www.tbank.ru/": {root}, "/api/orders/create": {root},
		"/": {root, root, root, root, root}, "/welcome": {root, root + "welcome", "GET trains.tbank.ru/"},
	} {
		r.Override("/welcome", http.RedirectHandler("https://trains.tbank.ru/", http.StatusFound).ServeHTTP)
		r.Override("/", func(w http.ResponseWriter, req *http.Request) {
			if req.Host == "trains.tbank.ru" {
				assert.Check(t, req.Header.Get("Authorization") == "")
				return
			}
			http.Redirect(w, req, to, http.StatusFound)
		})
		assert.Check(t, is.Regexp(`(?s)gave no session.*can use the app`, c.Fails("train_calendar", `{`+railPair+`}`, "SERVICE_ERROR").Text))
		r.Sent(want...)
	}
}

func TestTrainBookGuessesNothing(t *testing.T) {
	r, c := startTravel(t)
	id := trainOn(c, "2031-05-01")
	other := func(old, with string) string { return "[" + strings.Replace(companion, old, with, 1) + "]" }
	for _, bad := range [][3]string{
		{"3/1", other(`,"sex":"female"`, ""), "PASSENGER_UNKNOWN"}, {"3/1", other("1991", "2099"), "PASSENGER_UNKNOWN"},
		{"3/1", other("0004 ", ""), "PASSENGER_UNKNOWN"}, {"3/1", other("number", "passport"), "INVALID_ARGUMENT"},
		{"3/1,3/2", `"me"`, "INVALID_ARGUMENT"}, {"3/1,3/2", `[{"me":true},{"me":true}]`, "INVALID_ARGUMENT"},
		{"3/1", `[{"me":true,"number":"0004 000555"}]`, "PASSENGER_UNKNOWN"}, {"3/1", `[{"me":true,"last":"Иная"}]`, "PASSENGER_UNKNOWN"},
		{"3/1,03/01", `[{"me":true},` + companion + `]`, "INVALID_ARGUMENT"}, {"3/99", string(contracts.Quote(other("", ""))), "NOT_FOUND"},
	} {
		assert.Check(t, !strings.Contains(c.Fails("train_book", trainBooking(id, bad[0], bad[1]), bad[2]).Text, "000555"))
	}
	assert.Check(t, is.Contains(c.Fails("train_seats", `{"train_id":"020У"}`, "INVALID_ARGUMENT").Text, "train_search"))

	const profile = "/api/prefill/profile/contact/4b1f6c0e-7a52-4d38-9e61-2c8f5a7d3b90"
	me := trainBooking(id, "3/1", `"me"`)
	r.Answer(profile+"/userinfo/brief", 500, `{}`)
	c.Fails("train_book", me, "SERVICE_ERROR")
	r.Answer(profile+"/userinfo/brief", 200, `{"brief":{"birthDate":{"value":"1980-01-01"},"sexCode":{"value":"male"}}}`)
	assert.Check(t, is.Contains(c.Fails("train_book", me, "PASSENGER_UNKNOWN").Text, "no passport"))
	r.Answer(profile+"/userinfo/brief", 200, `{"brief":{"birthDate":{"value":"1990-01-02"}}}`)
	assert.Check(t, is.Contains(c.Fails("train_book", me, "PASSENGER_UNKNOWN").Text, "needs a sex"))

	r.Answer(profile+"/userinfo/brief", 200, `{"brief":{"birthDate":{"value":"1990-01-02"},"sexCode":{"value":"1"}}}`)
	assert.Check(t, is.Contains(c.Fails("train_book", me, "PASSENGER_UNKNOWN").Text, "needs a sex"))

	// What the user adds or repeats gets past the passport, as far as the contact.
	r.Answer("/api/info/contactInfo", 200, `{"phone":"","email":""}`)
	c.Fails("train_book", trainBooking(id, "3/1", `[{"me":true,"sex":"Male","last":" владелец"}]`), "SESSION_EXPIRED")
	r.Override(profile+"/userinfo/brief", nil)
	r.Answer("/api/search/trains", 200, `{"trainSearchId":"s","directions":[{"ways":[]}]}`)
	assert.Check(t, is.Contains(c.Fails("train_book", me, "NOT_FOUND").Text, "train_search"))
	assert.Equal(t, len(travelSent(r, "/orders/create")), 0)
}

func TestTrainWritesAreNotRepeated(t *testing.T) {
	r, c := startTravel(t)
	refund, id := `{"order_id":"`+paidTrain(c, "2031-05-02")+`","confirm":true}`, trainOn(c, "2031-05-01")
	another := r.Serve(servertest.Options{Person: servertest.Decline})
	another.Fails("train_refund", refund, "NOT_CONFIRMED")
	assert.Equal(t, len(slices.DeleteFunc(r.Take(), func(q standin.Request) bool { return q.Path != "/api/orders/refund" })), 0)

	for _, w := range [][3]string{{"train_book", trainBooking(id, "3/1", `"me"`), "/api/orders/create"}, {"train_refund", refund, "/api/orders/refund"}} {
		r.Answer(w[2], http.StatusConflict, `{"message":"No"}`)
		c.Fails(w[0], w[1], "OUTCOME_UNKNOWN") // no answer is known to prove a refusal
		r.Override(w[2], nil)
		another.Fails(w[0], w[1], "OUTCOME_UNKNOWN")
		assert.Equal(t, len(slices.DeleteFunc(r.Take(), func(q standin.Request) bool { return q.Path != w[2] })), 1)
	}
}

func TestRefundWithoutDialogs(t *testing.T) {
	r, c := startTravel(t)
	order := `{"order_id":"` + paidTrain(c, "2031-05-01") + `"`
	plain, confirm := r.Serve(servertest.Options{}), order+`,"confirm":true}`
	has(t, plain.Fails("train_refund", confirm, "NOT_CONFIRMED"), "error.details.lost", rub("380.00"))
	plain.Fails("train_refund", confirm, "NOT_CONFIRMED") // a mere repeat tells the user nothing

	// The departure has come nearer since the user was told.
	ticket := c.OK("train_refund", order+`}`).Get("tickets.0.ticket_id")
	giveBack := func(sum string) {
		r.Answer("/api/orders/refund/calculate", 200, `{"ticketRefundInfos":[{"ticketId":"`+ticket+`","refundAmount":`+sum+`}]}`)
	}
	giveBack("1000")
	has(t, plain.Fails("train_refund", confirm, "NOT_CONFIRMED"), "error.details.lost", rub("1600.50"))
	r.Serve(servertest.Options{Person: func(f servertest.Form) servertest.Reply {
		giveBack("900")
		return servertest.Accept(f)
	}}).Fails("train_refund", confirm, "QUOTE_CHANGED")
	assert.Check(t, !slices.ContainsFunc(r.Take(), func(q standin.Request) bool { return q.Path == "/api/orders/refund" }))

	plain.OK("train_refund", order+`}`)
	has(t, plain.OK("train_refund", confirm), "status", "refunded", "lost", rub("1700.50"))
}

func TestUnfinishedRefundIsUnknown(t *testing.T) {
	r, c := startTravel(t)
	confirm := `{"order_id":"` + paidTrain(c, "2031-05-01") + `","confirm":true}`
	r.Answer("/api/orders/refund", 200, `{"operationId":"op"}`)
	r.Answer("/api/orders/refund/op", 200, `{"refundStatus":"Failed"}`)
	has(t, c.Fails("train_refund", confirm, "OUTCOME_UNKNOWN"), "error.service_code", "Failed", "error.fate", "unknown", "error.details.lost", rub("380.00"))
	assert.Equal(t, len(travelSent(r, "/refund/op")), 31)
	has(t, c.Fails("train_refund", confirm, "OUTCOME_UNKNOWN"), "error.fate", "not_sent")
}

// failTimes has the next requests for a path fail, and then no more.
func failTimes(r *banktest.Rig, path string, times int32, status int) {
	var seen atomic.Int32
	r.Override(path, func(w http.ResponseWriter, _ *http.Request) {
		if seen.Add(1) == times {
			r.Override(path, nil)
		}
		w.WriteHeader(status)
	})
}

func TestTrainPayOutlastsItsPage(t *testing.T) {
	r, c := startTravel(t)
	order := bookedTrain(c, "2031-05-01")
	c.OK("train_pay", `{"order_id":"`+order+`"}`)
	failTimes(r, tpayPath+"account", 1, http.StatusUnauthorized)
	r.Take()
	has(t, c.OK("train_pay", trainPayment(order)), "payment.status", "paid", "payment.account_ending", "")
	assert.Equal(t, len(travelSent(r, "/api/orders/pay")), 1)
}

func TestErrorsShowNoPassport(t *testing.T) {
	r, c := startTravel(t)
	const said = "Пассажир ВЛАДЕЛЕЦ Тест (Vladelets), 02.01.1990, 1990-01-02, 00 01 № 000111: документ не принят"
	r.Answer("/api/orders/create", 400, `{"message":"`+said+`"}`)
	r.Answer(travelPay, 200, `{"status":"Error","payload":{"code":"Logic","message":"`+said+`"}}`)
	for tool, args := range map[string]string{
		"train_book": trainBooking(trainOn(c, "2031-05-01"), "3/1", `"me"`), "flight_book": `{"offer_id":"` + flightOn(c, "2031-05-01", 1) + `"}`,
	} {
		has(t, c.Fails(tool, args, "OUTCOME_UNKNOWN"), "error.service_message", "Пассажир [redacted] Тест ([redacted]), [redacted], [redacted], [redacted]: документ не принят")
	}
	assertNothingShown(t, r, c, "ВЛАДЕЛЕЦ", "1990-01-02", "02.01.1990", "№ 000111")
}

func TestTrainPayChecksThePage(t *testing.T) {
	r, c := startTravel(t)
	order := bookedTrain(c, "2031-05-01")
	r.Answer("/api/orders/pay", 200, `{"paymentUrl":"https://tpay.tbank.ru.elsewhere.invalid/1"}`)
	c.Fails("train_pay", trainPayment(order), "NOT_ALLOWED")
	assert.Equal(t, len(travelSent(r, "tbank.ru/")), 0)
	r.Override("/api/orders/pay", nil)

	for _, f := range [][3]string{{"status", `{"status":"NEW","amount":2600.51}`, "QUOTE_CHANGED"}, {"account", `{"status":"NEW"}`, "SERVICE_ERROR"}} {
		r.Answer(tpayPath+f[0], 200, f[1])
		assert.Check(t, is.Contains(c.Fails("train_pay", trainPayment(order), f[2]).Text, "Nothing was charged"))
		r.Override(tpayPath+f[0], nil)
	}
	c.Fails("train_pay", `{"order_id":"`+order+`","card_id":"`+standin.Current+`"}`, "INVALID_ARGUMENT")
	assert.Equal(t, len(r.Charges())+len(c.Forms()), 0)

	r.SetBalance(standin.Current, r.Balance(standin.Second)) // nothing, so that the page says FAIL
	c.Fails("train_pay", trainPayment(order), "OUTCOME_UNKNOWN")
	r.Take()
	c.Fails("train_pay", trainPayment(order), "DUPLICATE_PAYMENT")
	r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) { // a bank to which a UUID has no case
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), strings.ToUpper(order), order)))
		req.URL.Path = strings.ReplaceAll(req.URL.Path, strings.ToUpper(order), order)
		bank.ServeHTTP(w, req)
	})
	c.Fails("train_pay", trainPayment(strings.ToUpper(order)), "DUPLICATE_PAYMENT")
	assert.Check(t, !slices.ContainsFunc(r.Take(), func(q standin.Request) bool { return strings.Contains(q.Body, "PAY_TPW") }))

	r.EndSSO()
	c.Fails("train_pay", `{"order_id":"`+bookedTrain(c, "2031-05-02")+`"}`, "REAUTH_REQUIRED")
}

// assertStopsOnCancel cancels a call while a request for path is open, which the server must then give up.
func assertStopsOnCancel(t *testing.T, r *banktest.Rig, c *servertest.Client, path, tool, args string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Set(pack.SettingTimeout, "2m")
	givenUp := make(chan bool, 100)
	r.Override(path, func(_ http.ResponseWriter, req *http.Request) {
		cancel()
		select {
		case <-req.Context().Done():
			givenUp <- true
		case <-time.After(40 * time.Second): // before any limit of the server's own
			givenUp <- false
		}
	})
	r.Take()
	_, err := c.Try(ctx, tool, args)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Check(t, <-givenUp)
	c.Close()
	assert.Equal(t, len(travelSent(r, path)), 1)
}

func TestTrainPollStopsOnCancel(t *testing.T) {
	r, c := serveTravel(t)
	assertStopsOnCancel(t, r, c, tpayPath+"account", "train_pay", `{"order_id":"`+bookedTrain(c, "2031-05-01")+`"}`)
}
