package pyaterochka

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// column returns one field of each member of a list in a result.
func column(r *servertest.Result, list, field string) string {
	var values []string
	for i := 0; r.Get(at(list, i)) != ""; i++ {
		values = append(values, r.Get(at(list, i)+"."+field))
	}
	return strings.Join(values, " ")
}

func items(lines ...string) string { return `{"items":[` + strings.Join(lines, ",") + `]}` }

func TestPlanning(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	plan := r.OK("plan_shopping", items(`{"query":"молоко","quantity":2}`, `{"query":"куриное филе"}`, `{"query":"орехи","quantity":0.45}`,
		`{"query":"кола","quantity":2}`, `{"query":"молоко козье"}`, `{"query":"клубника"}`, `{"query":"трюфель"}`, `{"query":"творог 180 г"}`))
	assert.Equal(t, column(plan, "items", "pick.cost"), "179.98 379.99 399.96 169.98 89.99   99.99")
	assert.Equal(t, column(plan, "items", "pick.doubtful"), "   true true   true")
	assert.Equal(t, plan.Get("goods_total")+" "+plan.Get("items.2.pick.quantity"), "1319.89 0.4")
	assert.Check(t, is.Contains(plan.Get("items.5.not_found"), "out of stock"))
	assert.Check(t, is.Contains(plan.Get("items.7.pick.doubt"), standin.SoldOut))

	for budget, want := range map[string]string{"700": "549.99 true 150.01", "400": "299.99 true 100.01", "100": "299.99 false -199.99"} {
		plan := r.OK("plan_shopping", `{"items":[{"query":"кофе"}],"budget":`+budget+`}`)
		assert.Equal(t, plan.Get("goods_total")+" "+plan.Get("within_budget")+" "+plan.Get("budget_left"), want)
	}
	assert.Equal(t, r.shop.Writes(), 0)
}

func TestPlanningInAShoppersWords(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	for query, want := range map[string]string{
		"чёрный хлеб": "Хлеб true", "растительное масло": "Масло true", "масло": "Масло true", "паста": "Паста true",
		"зубная паста": "Паста ", "сыр": "Сыр ", "лук": "Лук ",
	} {
		plan := r.OK("plan_shopping", items(`{"query":"`+query+`"}`))
		thing, _, _ := strings.Cut(plan.Get("items.0.pick.name"), " ")
		assert.Check(t, is.Equal(thing+" "+plan.Get("items.0.pick.doubtful"), want), query)
	}
	assert.Equal(t, r.OK("plan_shopping", items(`{"query":"молоко 1 л"}`)).Get("items.0.pick.product_id"), "2000001")
	cheapest := r.OK("plan_shopping", `{"items":[{"query":"сыр"}],"budget":150}`)
	assert.Equal(t, cheapest.Get("items.0.pick.name")+" "+cheapest.Get("items.0.pick.doubtful"), "Сыр плавленый Макетный 200г true")
}

func TestMatchingNames(t *testing.T) {
	for _, tc := range []struct {
		query, name string
		sure        bool
	}{
		{"яйца", "Яйцо куриное С1 10шт", true},
		{"Мёд", "Мед цветочный", true},
		{"молоко 3,2% 1 л", "Молоко 3.2% 1л", true},
		{"молоко 2,5%", "Молоко 3.2% 1л", false},
		{"сыр", "Сырок глазированный", false},
		{"яблоки", "Пирог с яблоками", false},
		{"хлеб", "Хлебцы гречневые", false},
		{"хлеб", "", false},
		{"молоко 1 л", "Молоко 2.5% 1.4л", false},
		{"молоко 2 л", "Молоко 2.5% 1л", false},
		{"молоко 2,3%", "Молоко 3.2% 1л", false},
		{"молоко 3,2", "Молоко 3.2% 1л", true},
		{"2 литра сока", "Сок 2000мл", true},
		{"рис 0,9 кг", "Рис 900г", true},
		{"яйца С0", "Яйца С1 10шт", false},
		{"чай 25 пакетиков", "Чай 25 пакетиков 50г", true},
		{"сельдь без масла", "Сельдь в масле", false},
		{"йогурт с сахаром", "Йогурт без сахара", false},
		{"йогурт без сахара", "Йогурт греческий без сахара", true},
	} {
		_, doubt := matchName(tc.query, tc.name)
		assert.Check(t, (doubt == "") == tc.sure, "%v", tc)
	}
}

func TestSortingASearch(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	search := func(more string) *servertest.Result { return r.OK("search_products", `{"query":"вода",`+more+`}`) }
	assert.Equal(t, column(search(`"sort":"price"`), "products", "price"), "39.99 99.99")
	assert.Equal(t, column(search(`"sort":"unit_price"`), "products", "price_per_litre"), "20.00 26.66")
	assert.Equal(t, column(search(`"sort":"unit_price","limit":1,"offset":1`), "products", "price_per_litre"), "26.66")
}

func TestAddingMany(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	r.OK("plan_shopping", items(`{"query":"молоко"}`))
	r.shop.Reprice(standin.Milk, "95.00")
	got := r.OK("add_many_to_cart", items(item(standin.Milk, "2"), item(standin.SoldOut, "1"), item("404", "1"), item(standin.Nuts, "0.3"),
		item(standin.Nuts, "4"), item(standin.Cola, "0"), item(standin.Nuts, "0.4"), item(standin.Cola, "2")))
	assert.Equal(t, column(got, "added", "quantity"), "2 0.4 2")
	assert.Equal(t, column(got, "not_added", "code"), "UNAVAILABLE SERVICE_ERROR INVALID_ARGUMENT UNAVAILABLE INVALID_ARGUMENT")
	assert.Equal(t, column(got, "price_changes", "was")+" "+column(got, "price_changes", "now"), "89.99 95.00")
	assert.Equal(t, r.shop.Writes(), 3)

	assert.Equal(t, column(got, "cart.items", "price_basis")+" "+got.Get("cart.items.1.price_per_kg"), "piece 100 g piece 999.90")
	sum := func(field string) decimal.Decimal { return decimal.RequireFromString(got.Get("cart." + field)) }
	assert.Equal(t, got.Get("cart.other_charges"), "29.00")
	assert.Check(t, sum("goods_before_discounts").Sub(sum("discount")).Add(sum("delivery_cost")).Add(sum("other_charges")).Equal(sum("total")))
}

func TestAddingManyStopsAndSaysWhere(t *testing.T) {
	t.Parallel()
	three := items(item(standin.Milk, "1"), item(standin.Cola, "1"), item(standin.Coffee, "1"))
	second := func(r *rig, endpoint string, f standin.Fault) {
		r.shop.Hook(func(called string) standin.Fault {
			if called == endpoint && r.shop.Arrivals(endpoint) == 2 {
				return f
			}
			return standin.Fault{}
		})
	}
	r := newRig(t, standin.Options{})
	second(r, "cart_add", standin.Fault{Kind: standin.Declined})
	assert.Equal(t, column(r.OK("add_many_to_cart", three), "not_added", "product_id"), standin.Cola)

	r = newRig(t, standin.Options{})
	second(r, "cart_add", standin.Fault{Kind: standin.Dropped, Applied: true})
	lost := r.Fails("add_many_to_cart", three, "OUTCOME_UNKNOWN")
	assert.Equal(t, column(lost, "error.details.added", "product_id")+" "+lost.Get("error.details.unclear.product_id"), standin.Milk+" "+standin.Cola)
	assert.Equal(t, column(lost, "error.details.not_added", "code"), codeNotTried)
	assert.Equal(t, r.shop.Writes(), 2)

	r = newRig(t, standin.Options{})
	second(r, "product_get", standin.Fault{Rewrite: rewriting(strings.NewReplacer(`"step"`, `"stride"`))})
	assert.Equal(t, column(r.Fails("add_many_to_cart", three, "CONTRACT_DRIFT"), "error.details.not_added", "code"), "CONTRACT_DRIFT "+codeNotTried)
	assert.Equal(t, r.shop.Writes(), 1)
}

// Nothing is taught: an account on the current routes reads by them, and an older one by those of 2024.
func TestReordering(t *testing.T) {
	t.Parallel()
	for _, o := range []standin.Options{{}, {Older: true}} {
		r := newRig(t, o)
		if o.Older {
			traffic := r.pack.NewTraffic(pack.TrafficOptions{})
			for _, e := range r.shop.Rehearse("cart") {
				assert.NilError(t, traffic.Add(e))
			}
			_, err := r.pack.Import(t.Context(), traffic, false)
			assert.NilError(t, err)
		}
		history := r.OK("order_history", "")
		assert.Equal(t, history.Get("orders.0.items.#")+" "+history.Get("orders.0.items.0.product_id"), "9 "+standin.Milk)
		byNumber := `{"order_id":` + history.Get("orders.0.number") + `}`
		assert.Equal(t, r.OK("get_order_status", byNumber).Get("order_id"), history.Get("orders.0.order_id"))
		again := r.OK("reorder", byNumber)
		assert.Equal(t, again.Get("added.#")+" "+column(again, "not_added", "product_id"), "8 "+standin.SoldOut)
		assert.Equal(t, column(again, "price_changes", "was")+" "+column(again, "price_changes", "now"), "84.99 89.99")
		r.refuses("reorder", `{"order_id":"`+again.Get("cart.cart_id")+`"}`, "INVALID_ARGUMENT")
	}
}

func TestAnUnlikeAnswerOnTheAssumedRouteFallsBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	r.shop.Hook(func(string) standin.Fault {
		if r.shop.Arrivals("cart_list")%2 == 0 {
			return standin.Fault{}
		}
		return standin.Fault{Rewrite: rewriting(strings.NewReplacer(`{"items":`, `{"orders":`))}
	})
	assert.Equal(t, r.OK("active_orders", "").Get("orders.#"), "1")
	assert.Check(t, is.Contains(r.OK("pyaterochka_status", "").Get("ready_tools"), "active_orders"))
}

func TestAWrongIDSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	for _, call := range [][3]string{
		{"get_product", `{"product_id":404}`, "no product 404"},
		{"add_to_cart", `{"product_id":404}`, "no product 404"},
		{"list_category_products", `{"category_id":"9C999"}`, "no category"},
		{"get_order_status", `{"order_id":"404"}`, "no order"},
		{"reorder", `{"order_id":"0b0f7c1e-93ad-4e26-8c47-d1a2e6f3b980"}`, "no order"},
	} {
		result := r.refuses(call[0], call[1], "SERVICE_ERROR")
		assert.Check(t, is.Contains(result.Text, call[2]))
		assert.Check(t, is.Len(result.Commands(), 0))
	}
	r.Fails("set_store", `{"store_id":"X404"}`, "INVALID_ARGUMENT")
	assert.Equal(t, r.OK("list_categories", "").Get("store_id"), standin.Store)
}

func TestTheFlatIsRememberedForItsHouse(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	r.OK("select_payment_method", `{"payment_method_id":`+standin.SavedCard+`,"remember_for_future_orders":true}`)
	next := func() {
		r.OK("confirm_order", forcing(r.ready()))
		r.OK("add_to_cart", item(standin.Coffee, "1"))
		r.OK("select_delivery_interval", `{"kind":"express"}`)
	}
	next()
	next()
	r.shop.Move("2", standin.Store)
	r.lacking("flat")
	r.refuses("set_order_details", `{"flat":1,"no_flat":true}`, "INVALID_ARGUMENT")
	r.OK("set_order_details", `{"no_flat":true}`)
	next()
	r.ready()
	r.shop.Move("3", standin.Store)
	r.lacking("flat")
}

func TestPayingAgainIsMoney(t *testing.T) {
	p := open(t, t.TempDir())
	for _, base := range []string{"5d.5ka.ru/api/ordering/public/v1/orders/7", "5ka.ru/api/orders/v3/orders/7", "5d.5ka.ru/api/billing"} {
		for _, tail := range []string{"retry-pay", "retry-pay-by-linked-pmi", "retry-pay-by-unlinked-card/", "pay-by-anything"} {
			req := httptest.NewRequestWithContext(t.Context(), "POST", fmt.Sprintf("https://%s/%s", base, tail), nil)
			assert.Equal(t, p.EffectOf(har.NewExchange(req, nil, nil, nil, time.Now())), contracts.Money, req.URL)
		}
	}
}
