package pyaterochka

import (
	"sync"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// The shop lists a paid order before the cart, and its total is not the sum of its parts.
func TestEditingNeedsNoWalk(t *testing.T) {
	r := newRig(t, standin.Options{})
	r.OK("add_to_cart", item(standin.Milk, "2"))
	cart := r.OK("add_to_cart", `{"product_id":`+standin.Milk+`}`)
	assert.Equal(t, cart.Get("items"), `[{"product_id":"1000101","name":"Молоко Выдуманное 3.2% 930мл","quantity":"3","unit":"шт","price":"89.99","price_basis":"piece","total":"269.97"}]`)
	assert.Equal(t, cart.Get("total")+" "+cart.Get("address"), "397.97 [redacted]")
	assert.DeepEqual(t, []int{r.shop.Arrivals("cart_add"), r.shop.Arrivals("cart_set")}, []int{1, 1})

	assert.Equal(t, r.OK("update_cart_item", item(standin.Milk, `"1.0"`)).Get("items.0.quantity"), "1")
	assert.Equal(t, r.OK("update_cart_item", item(standin.Nuts, "0.6")).Get("items.1.total"), "599.94")
	assert.Equal(t, r.OK("update_cart_item", item(standin.Milk, "0")).Get("items.#"), "1")
	writes := r.shop.Writes()
	r.OK("update_cart_item", item(standin.Milk, "0"))
	assert.Equal(t, r.shop.Writes(), writes)

	none := r.OK("add_to_cart", item(standin.SoldOut, "1"))
	assert.Equal(t, none.Get("items.1.unavailable")+" "+none.Get("warnings.0"), "true The store lists only 0 of product 1000701 in stock.")
}

func TestQuantityRefusals(t *testing.T) {
	r := newRig(t, standin.Options{})
	assert.Check(t, is.Contains(r.refuses("add_to_cart", item(standin.Nuts, "0.3"), "INVALID_ARGUMENT").Text, "steps of 0.2 кг. The nearest amounts are 0.2 and 0.4."))
	r.refuses("update_cart_item", item(standin.Milk, "1.5"), "INVALID_ARGUMENT")
	r.refuses("add_to_cart", item(standin.Milk, "1e-200"), "INVALID_ARGUMENT")
	r.refuses("add_to_cart", item("404", "1"), "SERVICE_ERROR")
	r.OK("add_to_cart", item(standin.Milk, "100"))
	r.refuses("add_to_cart", item(standin.Milk, "1"), "INVALID_ARGUMENT")

	r.replace("product_get", `"is_available":true`, `"is_available":false`)
	r.refuses("add_to_cart", item(standin.Cola, "1"), codeUnavailable)
	r.OK("update_cart_item", item(standin.Milk, "99"))
	r.replace("product_get", `"step":"1.0"`, `"step":"0.0"`)
	r.refuses("add_to_cart", item(standin.Cola, "1"), codeUnavailable)
}

func TestConcurrentAdditionsLoseNone(t *testing.T) {
	r := newRig(t, standin.Options{})
	clients := []*servertest.Client{r.Client, r.connect(servertest.Options{})}
	var wg sync.WaitGroup
	for i := range 6 {
		wg.Go(func() {
			_, err := clients[i%2].Try(t.Context(), "add_to_cart", item(standin.Milk, "1"))
			assert.Check(t, err)
		})
	}
	wg.Wait()
	assert.Equal(t, r.OK("view_cart", "").Get("items.0.quantity"), "6")
}

func TestACartThatIsNotOurs(t *testing.T) {
	r := newRig(t, standin.Options{})
	for _, change := range [][2]string{{`"status":0`, `"status":2`}, {paidAt + "null", paidAt + `"2026-01-01T10:00:00Z"`}, {`"is_active":true`, `"is_active":false`}} {
		r.replace("cart_get", change[0], change[1])
		r.refuses("add_to_cart", item(standin.Milk, "1"), codeCartChanged)
	}
	r.forgetBaselines()
	r.replace("cart_get", `"status":0`, `"status":"CART"`)
	r.OK("add_to_cart", item(standin.Milk, "1"))

	r.shop.Move("1", "S999")
	r.refuses("add_to_cart", item(standin.Milk, "1"), codeStoreMismatch)
	assert.Check(t, is.Contains(r.OK("view_cart", "").Get("warnings.0"), "The cart is at store S999"))
}

func TestAnUnclearWriteIsReadBack(t *testing.T) {
	for _, kind := range []standin.FaultKind{standin.Dropped, standin.Failed, standin.Page} {
		r := newRig(t, standin.Options{})
		r.fault("cart_add", standin.Fault{Kind: kind, Applied: true})
		lost := r.Fails("add_to_cart", item(standin.Milk, "2"), "OUTCOME_UNKNOWN")
		assert.Equal(t, lost.Get("error.details.items.0.quantity"), "2")
		assert.Equal(t, r.shop.Writes(), 1)
	}
}

func TestClearing(t *testing.T) {
	for o, endpoint := range map[standin.Options]string{{}: "cart_clear", {Plain: true}: "cart_delete"} {
		r := newRig(t, o, allWalks...)
		r.shop.Put(standin.Milk, "1")
		r.shop.Put(standin.Cola, "2")
		assert.Equal(t, r.OK("clear_cart", "").Get("items"), "[]")
		r.OK("clear_cart", "")
		assert.Equal(t, r.shop.Arrivals(endpoint), map[bool]int{false: 1, true: 2}[o.Plain])
		assert.Equal(t, r.shop.Writes(), r.shop.Arrivals(endpoint))
	}
}

func TestStartingACart(t *testing.T) {
	r := newRig(t, standin.Options{NoCart: true})
	assert.Equal(t, r.OK("view_cart", "").Get("items"), "[]")
	assert.DeepEqual(t, r.refuses("add_to_cart", item(standin.Milk, "1"), "CONTRACT_UNVERIFIED").Commands(), r.teachCommand("cart"))

	r = newRig(t, standin.Options{NoCart: true}, allWalks...)
	r.refuses("checkout_preview", "", codeNoCart)
	r.OK("set_store", `{"store_id":"S002"}`)
	r.refuses("add_to_cart", item(standin.Milk, "1"), codeNoCart)
	r.OK("set_store", `{"store_id":"S001"}`)
	cart := r.OK("add_to_cart", item(standin.Milk, "1"))
	assert.Equal(t, cart.Get("items.#")+" "+cart.Get("city"), "1 Макетск")
}

func TestEndpointsOverride(t *testing.T) {
	r := newRig(t, standin.Options{})
	r.shop.Put(standin.Milk, "1")
	r.set("endpoints", `{"cart_clear": {"method": "POST", "base": "orders", "path": "/v1/orders/{cart_id}/pay-by-linked-card"}}`)
	r.refuses("clear_cart", "", "CONTRACT_UNVERIFIED")
	for _, base := range []string{"evil5ka.ru", "5ka.ru.example"} {
		err := r.pack.Configure(t.Context(), map[string]string{"endpoints": `{"cart_clear": {"method": "POST", "base": "` + base + `", "path": "/x"}}`})
		assert.Check(t, err != nil, base)
	}
	r.set("endpoints", `{
		"cart_clear": {"method": "POST", "base": "orders", "path": "/v1/orders/{cart_id}/clear/"},
		"cart_add": {"json": {"plu": "{product_id}", "qty": "{quantity:number}", "uom": "{unit}"}}}`)
	assert.Equal(t, r.OK("clear_cart", "").Get("items"), "[]")
	assert.Equal(t, r.OK("add_to_cart", item(standin.Cola, "2")).Get("items.0.total"), "169.98")
}
