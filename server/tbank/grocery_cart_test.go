package tbank_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// savedCarts takes the requests that have arrived, and returns the bodies of those that set a cart.
func savedCarts(r *banktest.Rig) (bodies []string) {
	for _, sent := range r.Take() {
		if sent.Route() == groceryCartSet {
			bodies = append(bodies, sent.Body)
		}
	}
	return bodies
}

func TestGroceryCartChanges(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("grocery_cart", atDeli()), "lines", "[]")
	assert.Equal(t, ownQuery(r.Sent(groceryCartGet)[0]), "appId=578")

	has(t, c.OK("grocery_add_to_cart", atDeli(`"items":"[{\"id\":\"000958\"},{\"id\":492313,\"count\":0.5704}]"`)), "other_cart_wiped", "false", "warnings", "",
		"cart.goods_sum", rub("337.90"), "cart.delivery_price", rub("99.00"), "cart.estimated_sum", rub("436.90"), "cart.next_tariff.delivery_price", rub("0.00"))
	first := r.Sent(groceryCartGet, groceryClient, groceryRetailers, groceryCartSet, groceryCartGet)[3].Body
	assert.Check(t, is.Contains(first, `"streetWithType":"Вымышленная"`))
	assert.Check(t, !strings.Contains(first, "areaId"))

	for _, step := range []struct{ tool, args, want string }{
		{"grocery_add_to_cart", `"items":[{"id":"000958","count":"2"},{"id":"382032"}]`, `[{"id":"000958","count":3},{"id":"492313","count":0.57},{"id":"382032","count":1}]`},
		{"grocery_set_cart", `"items":[{"id":"000958","count":2},{"id":"382032"}]`, `[{"id":"000958","count":2},{"id":"492313","count":0.57}]`},
		{"grocery_set_cart", `"items":[{"id":"492313","count":0}]`, `[{"id":"000958","count":2}]`},
		{"grocery_set_cart", `"clear":true`, `[]`},
	} {
		has(t, c.OK(step.tool, atDeli(step.args)), "warnings", "")
		assert.Check(t, is.Contains(savedCarts(r)[0], `{"goods":`+step.want+`,"cartSetMode":"SINGLE_CART",`), step.args)
	}
	has(t, c.OK("grocery_add_to_cart", atDeli(`"items":[{"id":"404"}]`)), "warnings.0", "The store did not keep 1 of the good 404.")
}

func TestGroceryChangesAtOnceLoseNothing(t *testing.T) {
	_, c := banktest.Start(t)
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			_, err := c.Try(t.Context(), "grocery_add_to_cart", atDeli(`"items":[{"id":"000958"}]`))
			assert.Check(t, err)
		})
	}
	calls.Wait()
	has(t, c.OK("grocery_cart", atDeli()), "lines.0.count", "4")
}

func TestGroceryCartRefusals(t *testing.T) {
	r, c := banktest.Start(t)
	for _, items := range []string{`[{"goodId":"1"}]`, `[{"count":1}]`, `[{"id":""}]`, `[{"id":"1","qty":2}]`, `[{"id":"1","count":-1}]`,
		`[{"id":"1","count":"NaN"}]`, `[{"id":"1","count":0.0004}]`, `[{"id":"1","count":1e99}]`} {
		c.Fails("grocery_add_to_cart", atDeli(`"items":`+items), "BAD_ITEMS")
	}
	c.Fails("grocery_set_cart", atDeli(), "BAD_ITEMS")
	r.Sent()

	has(t, c.OK("grocery_add_to_cart", atDeli(`"items":[{"id":"563651","count":3},{"id":"492313","count":15.001}]`)),
		"cart.lines.0.count", "3", "cart.problems.0.code", "CART_QUANTITY_CONFLICT", "cart.problems.0.details.lines.#", "2")
	has(t, c.OK("grocery_cart", `{"app_id":"578","point_id":"1"}`), "problems.0.code", "CART_CONTEXT_MISMATCH")
	r.Take()
	has(t, c.Fails("grocery_set_cart", atDeli(`"items":[{"id":"563651","count":2}]`), "CART_QUANTITY_CONFLICT"), "error.details.lines.0.id", "492313")
	for answer, code := range map[string]string{
		groceryError("HTTP-404"):                       "CART_READ_FAILED",
		groceryOK(`{"basket":{"goods":[{"id":"1"}]}}`): "CONTRACT_DRIFT",
		groceryOK(`{"application":{"id":"204"},"cart":{"goodsSum":1,"goods":[{"id":"1","count":1}]}}`): "CART_CONTEXT_MISMATCH",
	} {
		r.Answer("/api/grocery/cart", http.StatusOK, answer)
		c.Fails("grocery_add_to_cart", atDeli(`"items":[{"id":"000958"}]`), code)
	}
	assert.Check(t, is.Len(savedCarts(r), 0))

	r.Override("/api/grocery/cart", nil)
	for answer, code := range map[string]string{groceryOK(`{}`): "CART_NOT_SAVED", groceryError("211"): "OUTCOME_UNKNOWN"} {
		r.Answer("/api/grocery/cart/set", http.StatusOK, answer)
		c.Fails("grocery_set_cart", atDeli(`"clear":true,"items":[{"id":"000958"}]`), code)
		assert.Check(t, is.Len(savedCarts(r), 1), "only code 268 is followed by a reset")
	}
}

func TestGroceryWipingAnotherCartIsReported(t *testing.T) {
	r, c := banktest.Start(t)
	const milk = `"items":[{"id":"000958"}]`
	c.OK("grocery_add_to_cart", atDeli(milk))
	c.Fails("grocery_set_cart", atMarket(`"clear":true`), "OTHER_STORE_HAS_CART")
	has(t, c.OK("grocery_cart", atDeli()), "lines.#", "1")
	r.Take()

	wiped := c.OK("grocery_add_to_cart", atMarket(milk))
	has(t, wiped, "other_cart_wiped", "true", "cart.lines.#", "1")
	assert.Check(t, is.Contains(wiped.Get("warnings.0"), "has been wiped"))
	bodies := savedCarts(r)
	assert.Check(t, is.Contains(bodies[0], `"pointId":"0902","areaId":"80001"`))
	assert.DeepEqual(t, bodies, []string{bodies[0], strings.Replace(bodies[0], "SINGLE_CART", "SINGLE_CART_WITH_OTHER_CART_RESET", 1)})
	has(t, c.OK("grocery_cart", atDeli()), "lines", "[]")

	r.Intercept(func(w http.ResponseWriter, req *http.Request, bank http.Handler) {
		answer := httptest.NewRecorder()
		if bank.ServeHTTP(answer, req); req.Method == http.MethodPost && strings.Contains(answer.Body.String(), "goodsSum") {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = answer.Body.WriteTo(w)
	})
	assert.Check(t, is.Contains(c.Fails("grocery_add_to_cart", atDeli(milk), "OUTCOME_UNKNOWN").Text, "may have been wiped"))
}

// groceryCapture returns a reader of a captured file, which takes a path such as request.method.
func groceryCapture(t *testing.T, name string) func(path string) string {
	t.Helper()
	data, err := os.ReadFile(hartest.Corpus(t, "tbank", name))
	assert.NilError(t, err)
	// The coordinates were scrubbed to zero, which stands for none, and streetWithType apart from street.
	text := strings.NewReplacer(`itude": 0.0`, `itude": 55.5`, `"streetWithType": "ул `, `"streetWithType": "`).Replace(string(data))
	return func(path string) string {
		v := contracts.Argument(jsontext.Value(text), path)
		assert.Assert(t, v != nil, path)
		return string(v)
	}
}

func TestGroceryCartMatchesTheCaptures(t *testing.T) {
	captured := groceryCapture(t, "grocery_cart.json")
	r, c := banktest.Start(t)
	r.Answer("/api/grocery/client/info", http.StatusOK, groceryOK(captured("client_info")))
	r.Answer("/api/grocery/retailers", http.StatusOK, groceryOK(captured("retailers")))
	r.Answer("/api/grocery/cart", http.StatusOK, groceryOK(captured("cart_get")))
	r.Answer("/api/grocery/cart/set", http.StatusOK, groceryOK(`{"goodsSum":1}`))
	has(t, c.OK("grocery_stores", ""), "stores.#", "26")
	has(t, c.OK("grocery_cart", atDeli()), "lines.#", "6", "lines.3.id", "000958", "lines.4.count", "2", "problems", "",
		"goods_sum", rub("3144.00"), "delivery_price", rub("99.00"), "estimated_sum", rub("3243.00"))
	sentAs := func(name string) {
		t.Helper()
		var got, want any
		assert.NilError(t, json.Unmarshal([]byte(savedCarts(r)[0]), &got))
		assert.NilError(t, json.Unmarshal([]byte(captured(name)), &want))
		assert.DeepEqual(t, got, want)
	}
	c.OK("grocery_set_cart", atDeli(`"clear":true,"items":[{"id":"492313","count":1}]`))
	sentAs("expected_azbuka")
	r.Answer("/api/grocery/cart", http.StatusOK, groceryOK(`{}`))
	const first = `{"app_id":"204","point_id":"9002","items":[{"id":"1087"}]}`
	c.OK("grocery_add_to_cart", first)
	sentAs("expected_vkusvill")

	r.Answer("/api/grocery/cart", http.StatusOK, captured("error_envelope"))
	assert.Equal(t, c.Fails("grocery_add_to_cart", first, "CART_READ_FAILED").Error.ServiceCode, "HTTP-404")
}

func TestGroceryCancelMatchesTheCapture(t *testing.T) {
	captured := groceryCapture(t, "grocery_cancel.json")
	r, c := banktest.Start(t)
	r.Answer("/api/grocery/order", http.StatusOK, groceryOK(`{"order":{"id":"7","status":"CREATED_DYNAMIC"}}`))
	for answer, want := range map[string]string{"response_success": "cancelled", "response_failed": "already_cancelled"} {
		r.Answer("/api/order/cancel", http.StatusOK, captured(answer))
		has(t, c.OK("grocery_order_cancel", `{"order_id":"7","app_id":"578"}`), "result", want)
		sent := r.Take()[1]
		assert.Equal(t, ownQuery(sent), "orderId=7")
		for name, got := range map[string]string{"method": sent.Method, "path": sent.Path, "body": sent.Body, "content_type": sent.Header.Get("Content-Type"), "accept": sent.Header.Get("Accept")} {
			assert.Check(t, is.Equal(`"`+got+`"`, captured("request."+name)))
		}
	}
}

func TestGroceryOrderRefusals(t *testing.T) {
	r, c := banktest.Start(t)
	const order = `{"order_id":"7","app_id":"578"}`
	c.Fails("grocery_order_status", `{"order_id":"7"}`, "NO_STORE_CONTEXT")
	r.Sent("GET lifestyle.t-bank-app.ru/api/orders/list")
	c.Fails("grocery_order_status", order, "ORDER_NOT_FOUND")
	c.Fails("grocery_order_cancel", order, "ORDER_NOT_FOUND")

	r.Answer("/api/grocery/order", http.StatusOK, groceryOK(`{"order":{"id":"7","status":"CREATED_DYNAMIC"}}`))
	has(t, c.OK("grocery_order_status", order), "paid", "false", "cancelled", "false", "sum", "unknown")
	r.Answer("/api/order/cancel", http.StatusOK, groceryOK(`{"status":"Failed","code":"601"}`))
	assert.Equal(t, c.Fails("grocery_order_cancel", order, "CANCEL_REFUSED").Error.ServiceCode, "601")
	r.Answer("/api/order/cancel", http.StatusOK, groceryOK(`{"status":"Success"}`))
	assert.Check(t, is.Contains(c.OK("grocery_order_cancel", order).Get("warning"), "does not show it yet"))
}
