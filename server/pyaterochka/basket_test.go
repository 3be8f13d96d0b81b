package pyaterochka

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

func TestACartWithNoBasketIsEmpty(t *testing.T) {
	for name, walks := range map[string][]string{"untaught": nil, "taught": allWalks} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, standin.Options{BareCart: true}, walks...)
			for range 2 {
				empty := r.OK("view_cart", "")
				assert.Equal(t, empty.Get("items.#")+" "+empty.Get("store_id")+empty.Get("warnings"), "0 "+standin.Store)
				assert.Equal(t, r.OK("add_to_cart", item(standin.Milk, "1")).Get("items.#"), "1")
				assert.Equal(t, r.OK("update_cart_item", item(standin.Milk, "0")).Get("items.#"), "0")
			}
			if walks != nil {
				r.fill(standin.SavedCard)
				args := r.ready()
				r.shop.Put(standin.Coffee, "0")
				r.shop.Put(standin.Milk, "0")
				r.refuses("confirm_order", args, codeCartChanged)
				r.lacking("items", "minimum")
				r.fill(standin.SavedCard)
				assert.Equal(t, r.OK("clear_cart", "").Get("items.#"), "0")
				r.fill(standin.SavedCard)
				assert.Equal(t, r.OK("confirm_order", r.ready()).Get("outcome"), "paid")
				r.OK("add_to_cart", item(standin.Milk, "1"))
				r.shop.Put(standin.Milk, "0")
			}
			r.shop.Move("1", "X999")
			r.refuses("add_to_cart", item(standin.Milk, "1"), codeStoreMismatch)
		})
	}
}

func TestAMissingBasketIsNotTakenForAnEmptyOne(t *testing.T) {
	exhaustive(t)
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	args := r.ready()
	lose := func(body []byte) []byte { return mutate(body, fixtures.Path{{Name: "basket"}}, mutations["removed"]) }
	rename := rewriting(strings.NewReplacer(`"basket":`, `"goods":`))
	for _, tc := range []struct {
		name      string
		get, list func([]byte) []byte
	}{
		{"lost, with a total on the order", func(body []byte) []byte { return append([]byte(`{"total_sum":"639.98",`), lose(body)[1:]...) }, rename},
		{"lost, but still in the list", lose, nil},
		{"renamed", rename, rename},
	} {
		r.shop.Hook(func(endpoint string) standin.Fault {
			return standin.Fault{Rewrite: map[string]func([]byte) []byte{"cart_get": tc.get, "cart_list": tc.list}[endpoint]}
		})
		for _, call := range [][2]string{
			{"confirm_order", args}, {"view_cart", ""}, {"add_to_cart", item(standin.Milk, "1")}, {"clear_cart", ""},
			{"set_order_details", `{"floor":2}`}, {"checkout_preview", ""},
		} {
			r.forgetBaselines() // which would catch the rename sooner
			assert.Check(t, is.DeepEqual(r.refuses(call[0], call[1], "CONTRACT_DRIFT").Commands(), []string{r.pack.TeachCommand("cart_get")}), tc.name)
		}
		if tc.name != "renamed" {
			r.shop.Hook(nil)
			args = r.ready()
		}
	}

	// The walk that was printed mends it.
	const moved = `"basket":"goods","basket.goods_total":"goods.total_sum","basket.discount":"goods.total_discount","basket.total":"goods.`
	answers := strings.NewReplacer(`"basket.total":"basket.`, moved, `"basket.min_`, `"goods.min_`).Replace(string(r.shop.Answers()))
	assert.NilError(t, teach(t.Context(), r.pack, r.shop, []byte(answers), "cart"))
	r.fill(standin.SavedCard)
	assert.Equal(t, r.OK("confirm_order", r.ready()).Get("order.confirmed_total"), fullTotal)
}

func TestShowsContents(t *testing.T) {
	for answer, want := range map[string]bool{
		`{"total_sum":"0.00","items_count":0,"final_sum":null,"x":{"items":[],"min_sum":"500"}}`: false,
		`{"total_sum":0.01}`: true, `{"total_sum":"many"}`: true, `{"x":{"items":[{}]}}`: true, `{"x":[{"product_plu":7}]}`: true,
	} {
		assert.Check(t, showsContents([]byte(answer)) == want, answer)
	}
}

// The cart's whole answer is read to look for contents, and must not be shown as what is intact of it.
func TestDriftShowsNoUnreadFieldOfTheCart(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.replace("cart_get", `"is_active":`, `"other":"unread","renamed":`)
	for _, tool := range []string{"view_cart", "list_delivery_intervals"} {
		result := r.Fails(tool, "", "CONTRACT_DRIFT")
		assert.Check(t, !strings.Contains(result.Text, "unread"), result.Text)
	}
}

func TestATotalBoundToAnotherSumStopsCheckout(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	for _, wrong := range []string{"basket.total_sum", "basket.total_discount", "basket.delivery_cost", "basket.min_order_sum"} {
		assert.NilError(t, r.bind("cart_get", totalField, wrong))
		p := r.OK("checkout_preview", "")
		assert.Equal(t, p.Get("missing_requirements.0.requirement")+p.Get("confirmation_token"), "total", wrong)
		assert.Equal(t, p.Get("missing_requirements.0.next.0"), r.pack.Command("contracts bind", "cart_get", totalField, "NEW_PATH"))
	}
	assert.Equal(t, r.OK("pyaterochka_status", "").Get("blocked_tools.0.tools"), `["checkout_preview","confirm_order"]`)
	assert.NilError(t, r.bind("cart_get", totalField, "basket.final_sum"))
	r.replace("cart_get", `"final_sum":"`+fullTotal, `"final_sum":"639.98`) // equal sums are no fault
	r.ready()
}

func TestACartDoesNotChooseTheStore(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	r.shop.Move("1", "X999")
	traffic := r.pack.NewTraffic(pack.TrafficOptions{Session: true})
	var last *har.Exchange
	for _, e := range r.shop.Rehearse("cart") {
		assert.NilError(t, traffic.Add(e))
		if strings.Contains(e.URL.Path, "/v10/") {
			last = e
		}
	}
	req := httptest.NewRequestWithContext(t.Context(), last.Method, last.URL.String(), nil)
	req.Header = last.Request.Header
	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", "application/json")
	elsewhere := []byte(`{"address":{"lat":1.5,"lon":2.5},"basket":{"sap_code":"X999"}}`)
	assert.NilError(t, traffic.Add(har.NewExchange(req, nil, answer.Result(), elsewhere, time.Now().Add(time.Minute))))
	saved, err := r.pack.SaveSession(t.Context(), traffic)
	assert.NilError(t, err)
	assert.DeepEqual(t, saved.Settings, []string{settingLat, settingLon, settingStore})
	config, err := r.pack.Config()
	assert.NilError(t, err)
	assert.Equal(t, config.String(settingStore), standin.Store)
	assert.Check(t, config.String(settingLat) != "1.5" && config.String(settingLon) != "2.5")
	r.refuses("add_to_cart", item(standin.Milk, "1"), codeStoreMismatch)
}
