package tbank_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const (
	groceryPage   = "/mybank/gorod/grocery/578/cart/checkout-with-evo/"
	groceryWeb    = "/api/supreme/lifestyle/api"
	groceryCreate = groceryWeb + "/grocery/order/create"
	groceryGate   = "/api/common/pg-api/v1/payment-gate/payments"
	// groceryBasket comes to 546.80 with delivery, and to 542.24 once the tomatoes are weighed.
	groceryBasket = `"clear":true,"items":[{"id":"000958","count":2},{"id":"492313","count":0.57}]`
)

// groceryShopper has a full cart.
func groceryShopper(t *testing.T, o servertest.Options, env ...string) (*banktest.Rig, *servertest.Client) {
	t.Helper()
	t.Parallel()
	browsertest.Chromium(t)
	r := banktest.New(t)
	c := r.Serve(o, env...)
	c.OK("grocery_set_cart", atDeli(groceryBasket))
	r.Take()
	return r, c
}

func groceryAttempts(t *testing.T, r *banktest.Rig) (states []payment.State) {
	t.Helper()
	attempts, err := payment.JournalOf(r.Pack).Attempts()
	assert.NilError(t, err)
	for _, a := range attempts {
		states = append(states, a.State)
	}
	return states
}

// groceryWrites takes the requests that have arrived, and returns those that order or pay.
func groceryWrites(r *banktest.Rig) []standin.Request {
	return slices.DeleteFunc(r.Take(), func(sent standin.Request) bool { return sent.Path != groceryCreate && sent.Path != groceryGate })
}

func TestGroceryCheckout(t *testing.T) {
	r, c := groceryShopper(t, servertest.Options{Person: servertest.Accept}, "TBANK_CONFIRM_ABOVE=100000")
	r.SetBalance(standin.Second, decimal.NewFromInt(1000))
	r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) {
		if req.URL.Path == groceryCreate {
			assert.Check(t, is.DeepEqual(groceryAttempts(t, r), []payment.State{payment.Sending}))
		}
		if req.Host == "www.tbank.ru" {
			w.Header().Set("Set-Cookie", "of_the_page=1; Path=/")
		}
		bank.ServeHTTP(w, req)
	})
	has(t, c.OK("grocery_checkout", atDeli(`"expected_sum":546.8,"account_id":"`+standin.Second+`"`)), "status", "paid", "total", rub("542.24"), "order_id", "400000001", "account_ending", "4321")
	assert.Equal(t, r.Balance(standin.Second).String(), "457.76")
	assert.Assert(t, is.Len(c.Forms(), 1))
	for _, want := range []string{"Оплатить 542,24 ₽ — Гастроном на углу\n", "Адрес: ул Вымышленная, д 5, кв 12\n", "• 2 × Молоко", "• 0.57 × Томаты", "ожидалось: 546,80", "4321", "Итого: 542,24"} {
		assert.Check(t, is.Contains(c.Forms()[0].Message, want))
	}
	writes := groceryWrites(r)
	assert.Assert(t, is.Len(writes, 2))
	assert.Equal(t, writes[0].RawQuery+" "+writes[0].Body, `appName=grocery_evo&appVersion=7.31.6&platform=webview_ios&appId=578&sum=542.24 {"appId":"578","sum":542.24,"clientEmail":"stand-in@example.com"}`)
	assert.Equal(t, writes[1].Query.Encode()+" "+writes[1].Body, `origin=web%2Cib5%2Cplatform {"paymentMethod":{"type":"agreement","agreement":"5007654321"},`+
		`"flow":{"type":"marketplace","orderId":"400000001","holdUsingMapi":false,"applicationId":"578"},"amount":{"type":"simple","amount":542.24,"currencyCode":"643"}}`)
	assert.Check(t, is.Contains(writes[1].Header.Get("User-Agent"), "Chrome/"))
	_, err := os.Stat(filepath.Join(r.Pack.StateDir(), "checkout"))
	assert.Check(t, os.IsNotExist(err), "the browser's profile, which held the session, is gone")
	for _, cookie := range r.Vault().Cookies {
		assert.Check(t, cookie.Name != "of_the_page")
	}

	retried := c.Fails("grocery_checkout", atDeli(), "CART_EMPTY")
	has(t, retried, "error.details.order_id", "400000001", "error.details.status", "paid")
	assert.Check(t, !strings.Contains(retried.Text, "grocery_add_to_cart"), "a retry is told to fill the cart")
	const order = `{"order_id":"400000001"}`
	has(t, c.OK("grocery_order_status", order), "status", "CREATED_DYNAMIC", "paid", "true", "sum", rub("542.24"), "app_id", "578", "lines.1.count", "0.57", "lines.1.id", standin.Tomatoes)
	r.Serve(servertest.Options{Person: servertest.Decline}).Fails("grocery_order_cancel", order, "NOT_CONFIRMED")
	has(t, c.OK("grocery_order_cancel", order), "result", "cancelled", "order.status", "CANCELED", "warning", "")
	has(t, c.OK("grocery_order_cancel", order), "result", "already_cancelled")
	assert.Equal(t, r.Balance(standin.Second).String(), "1000")

	kept := outsideVault(t, r) + c.Stderr()
	for _, secret := range r.Secrets() {
		assert.Check(t, !strings.Contains(kept+c.Stdout(), secret), "%s is shown", secret)
	}
	for _, personal := range []string{"Вымышленная", "stand-in@example.com", standin.Second, "Молоко"} {
		assert.Check(t, !strings.Contains(kept, personal), "%s is kept", personal)
	}
}

func TestGroceryCheckoutWithoutDialogs(t *testing.T) {
	skipIfShort(t)
	r, c := groceryShopper(t, servertest.Options{}, "TBANK_CONFIRM_ABOVE=100000")
	c.Fails("grocery_checkout", atDeli(), server.CannotAsk)
	r.Sent()
	r.Set("payments.enabled", "false")
	has(t, c.OK("grocery_checkout", atDeli(`"dry_run":true`)), "dry_run", "true", "sum_to_pay", rub("542.24"), "lines.#", "2", "attempt_id", "")
	assert.Check(t, is.Len(groceryWrites(r), 0))
	assert.Check(t, is.Len(groceryAttempts(t, r), 0))

	r.Override(groceryPage, func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, "https://id.tbank.ru/login", http.StatusFound)
	})
	assert.Check(t, is.Contains(c.Fails("grocery_checkout", atDeli(`"dry_run":true`), "BOT_CHECK").Text, "order it in the app"))

	c.OK("grocery_add_to_cart", atDeli(`"items":[{"id":"563651","count":3}]`))
	c.Fails("grocery_checkout", atDeli(`"dry_run":true`), "CART_QUANTITY_CONFLICT")
}

func TestGroceryCheckoutWithoutABrowser(t *testing.T) {
	t.Parallel()
	r := banktest.New(t)
	c := r.Serve(servertest.Options{Person: servertest.Accept}, "KALKA_BROWSER="+filepath.Join(t.TempDir(), "none"))
	assert.Check(t, is.Contains(c.Fails("grocery_checkout", atDeli(), "NO_BROWSER").Text, "give the path of Chrome"))
	r.Sent(ping)
}

func TestGroceryCheckoutKeepsToTheConsent(t *testing.T) {
	skipIfShort(t)
	r, c := groceryShopper(t, servertest.Options{Manual: true, Person: servertest.Accept})
	yes := servertest.Reply{Action: "accept"}.With("confirm", true)
	assert.Equal(t, c.Resume("grocery_checkout", atDeli(), "made-up", yes).Code(), server.AnswerInvalid)
	r.Sent()
	asked := c.Call("grocery_checkout", atDeli())
	r.Answer(groceryWeb+"/grocery/deliveries", http.StatusOK, groceryOK(`{"cartPrice":542.25}`))
	assert.Equal(t, c.Resume("grocery_checkout", atDeli(), asked.State, yes).Code(), payment.QuoteChanged)
	r.Override(groceryWeb+"/grocery/deliveries", nil)
	assert.Equal(t, c.Resume("grocery_checkout", atDeli(), asked.State, yes).Code(), server.AnswerInvalid)
	assert.Check(t, is.Len(groceryWrites(r), 0))
	assert.Check(t, is.Len(groceryAttempts(t, r), 0))
}

// groceryLose lets the bank act on requests to a path, and then answers in its place, or not at all.
func groceryLose(r *banktest.Rig, path, instead string) {
	r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) {
		if req.URL.Path != path {
			bank.ServeHTTP(w, req)
			return
		}
		if bank.ServeHTTP(httptest.NewRecorder(), req); instead == "" {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, instead)
	})
}

func TestGroceryLostAnswerHidesAPayment(t *testing.T) {
	r, c := groceryShopper(t, servertest.Options{Person: servertest.Accept})
	groceryLose(r, groceryGate, "")
	r.Answer("/mybank/api/shopping/mobile/v1/checkout/get-customer-information", http.StatusOK, `{"email":""}`)
	r.Answer(groceryWeb+"/user/payment/account/last", http.StatusOK, groceryOK(`{"accountId":"5000000000"}`)) // it has been closed
	paid := c.OK("grocery_checkout", atDeli())
	assert.Assert(t, is.Len(r.Charges(), 1))
	has(t, paid, "status", "paid", "payment_id", r.Charges()[0].PaymentID, "account_ending", "4567")
	writes := groceryWrites(r)
	assert.Check(t, len(writes) == 2 && !strings.Contains(writes[0].Body, "clientEmail"))
}

func TestGroceryOrderWithNoID(t *testing.T) {
	skipIfShort(t)
	r, c := groceryShopper(t, servertest.Options{Person: servertest.Accept})
	groceryLose(r, groceryCreate, groceryOK(`{"order":{}}`))
	c.Fails("grocery_checkout", atDeli(), "OUTCOME_UNKNOWN")
	c.OK("grocery_set_cart", atDeli(groceryBasket))
	assert.Check(t, is.Len(groceryWrites(r), 1))
	c.Fails("grocery_checkout", atDeli(), payment.Duplicate)
	r.Sent(ping, groceryCartGet)
	assert.DeepEqual(t, groceryAttempts(t, r), []payment.State{payment.Unknown})

	forced := r.Serve(servertest.Options{Person: servertest.Decline})
	forced.Fails("grocery_checkout", atDeli(`"force":true`), payment.NotConfirmed)
	assert.Check(t, is.Contains(forced.Forms()[0].Message, "ПОВТОР"))
	assert.Check(t, strings.Count(forced.Forms()[0].Message, "ПОВТОР") == 1, "it is named twice")

	c.OK("grocery_add_to_cart", atDeli(`"items":[{"id":"000958"}]`))
	forced.Fails("grocery_checkout", atDeli(), payment.NotConfirmed)
	assert.Check(t, is.Regexp(`\nПОВТОР: 542,24 ₽, .*деньги могли уйти`, lastDialog(forced)))
	r.Answer(groceryWeb+"/grocery/deliveries", http.StatusOK, groceryOK(`{"cartPrice":542.24}`))
	c.Fails("grocery_checkout", atDeli(), payment.Duplicate) // other goods, for the same sum
	assert.Check(t, is.Len(groceryWrites(r), 0))
}

func TestGroceryRefusedPaymentLeavesAnOrder(t *testing.T) {
	skipIfShort(t)
	r, c := groceryShopper(t, servertest.Options{Person: servertest.Accept})
	r.SetBalance(standin.Current, decimal.NewFromInt(500))
	has(t, c.Fails("grocery_checkout", atDeli(), "OUTCOME_UNKNOWN"), "error.service_code", "Недостаточно средств",
		"error.service_message", "Пополните счёт или выберите другой", "error.details.order_id", "400000001")
	assert.Check(t, is.Contains(c.OK("payment_status", attemptArg(journal(t, r)[0].ID)).Get("next"), "grocery_order_status"))
	has(t, c.OK("grocery_order_status", `{"order_id":"400000001"}`), "paid", "false")
	assert.DeepEqual(t, groceryAttempts(t, r), []payment.State{payment.Unknown})
	c.OK("grocery_order_cancel", `{"order_id":"400000001"}`)
	assert.DeepEqual(t, groceryAttempts(t, r), []payment.State{payment.Cancelled})
	assert.Check(t, is.Len(r.Charges(), 0))
}
