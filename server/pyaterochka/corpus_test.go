package pyaterochka

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// realShop answers every request with one real answer, and notes the last URL.
func realShop(t *testing.T, file string, url *string) *rig {
	body, err := os.ReadFile(hartest.Corpus(t, "pyaterochka", file))
	assert.NilError(t, err)
	return serve(t, open(t, t.TempDir()), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if url != nil {
			*url = r.Host + r.URL.String()
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}))
}

func productIn(t *testing.T, list *servertest.Result, id string) string {
	t.Helper()
	for i := 0; list.Get(at("products", i)) != ""; i++ {
		if list.Get(at("products", i)+".product_id") == id {
			return list.Get(at("products", i))
		}
	}
	t.Fatalf("no product %s", id)
	return ""
}

func TestRealSearch(t *testing.T) {
	var url string
	found := realShop(t, "ClassCatalog.search.json", &url).OK("search_products", `{"query":"кола & co"}`)
	assert.Equal(t, url, "5d.5ka.ru/api/catalog/v3/stores/S001/search?mode=delivery&include_restrict=true&q=%D0%BA%D0%BE%D0%BB%D0%B0%20%26%20co&limit=20")
	assert.Equal(t, found.Get("products.#"), "12")
	assert.Equal(t, found.Get("related_categories.0.category_id"), "251C13451")
	assert.Check(t, is.Contains(productIn(t, found, "4279795"), `"price":"190.99","price_basis":"piece","size":"1.5 л","price_per_litre":"127.33"`))
	assert.Check(t, is.Contains(productIn(t, found, "4279557"), `"price":"99.99","price_basis":"piece","size":"1 л","price_per_litre":"99.99","multibuy":{"price_each":"84.99","from_quantity":2}`))
}

func TestRealCategory(t *testing.T) {
	list := realShop(t, "ClassCatalog.products_list.json", nil).OK("list_category_products", `{"category_id":"251C17045","limit":30}`)
	assert.Equal(t, list.Get("products.#")+" "+list.Get("next_offset"), "30 30")
	for id, want := range map[string]string{
		// The promotion's price is not the price of one.
		"4332173": `"price":"119.98","price_basis":"piece","size":"60 г","price_per_kg":"1999.67","multibuy":{"price_each":"59.99","buy":1,"get_free":1}`,
		// Available, with no stock.
		"3406629": `"in_stock":false,"stock":"0"`,
		// By weight, priced per 100 g.
		"4137255": `"price":"99.99","regular_price":"119.90","price_basis":"100 g","size":"Цена за 100 г","price_per_kg":"999.90","unit":"кг","step":"0.2"`,
		"4327381": `"price_per_kg":"419.99","unit":"кг","step":"1.1"`,
		"3964790": `"price":"134.90"`,
		"3148279": `"size":"2 шт","unit":"шт"`,
	} {
		assert.Check(t, is.Contains(productIn(t, list, id), want))
	}
}

func TestRealProductTreeAndStore(t *testing.T) {
	// Its prices are a list, where a listed product's are an object.
	p := realShop(t, "ProductService.info.json", nil).OK("get_product", `{"product_id":3395339}`)
	assert.Equal(t, p.Get("price")+" "+p.Get("price_per_kg")+" "+p.Get("ingredients"), "999.99 3999.96 100% арабика")
	assert.Equal(t, p.Get("attributes.0"), `{"name":"Вес","value":"0.25","unit":"кг"}`)
	assert.Equal(t, p.Get("nutrients.#"), "4")

	var tree categoriesView
	realShop(t, "ClassCatalog.tree.json", nil).OK("list_categories", "").Decode(&tree)
	below := 0
	for _, c := range tree.Categories {
		below += len(c.Subcategories)
	}
	assert.DeepEqual(t, []int{len(tree.Categories), below}, []int{20, 112})

	r := realShop(t, "ClassGeolocation.find_store.json", nil)
	assert.Equal(t, r.OK("find_nearest_store", `{"latitude":55.8,"longitude":"37.63","select":true}`).Get("store_id"), "J200")
	assert.Equal(t, r.OK("pyaterochka_status", "").Get("store_id"), "J200")
}

func TestRealPairsAreNotDrift(t *testing.T) {
	for _, side := range []string{"before.json", "after.json"} {
		assert.Equal(t, realShop(t, "drift/search/"+side, nil).OK("search_products", `{"query":"кола"}`).Get("products.#"), "12")
		list := realShop(t, "drift/products_list/"+side, nil).OK("list_category_products", `{"category_id":"1","limit":100}`)
		assert.Equal(t, list.Get("products.#"), "30")
	}
}

// TestEvidenceIsHonest holds that only real answers count as observed, and that no request does.
func TestEvidenceIsHonest(t *testing.T) {
	p := open(t, t.TempDir())
	withRealAnswers := []string{"categories", "category_products", "product_get", "product_unit", "search", "store_find"}
	var routeless []string
	for _, c := range p.Contracts {
		for _, v := range c.Variants {
			assert.Check(t, v.Evidence.Request != contracts.Observed, c.Operation)
			assert.Check(t, (v.Evidence.Answer == contracts.Observed) == slices.Contains(withRealAnswers, c.Operation), c.Operation)
			if !v.Known() {
				routeless = append(routeless, c.Operation)
			}
		}
	}
	assert.Equal(t, len(p.Contracts)-len(withRealAnswers), 24)
	assert.DeepEqual(t, routeless, []string{
		"cancel_reasons", "cart_clear", "delivery_days", "pay_linked_sberpay", "pay_linked_sbp", "pay_unlinked_sberpay", "pay_unlinked_sbp", "payment_method_select",
	})
	stored, err := p.Fixtures(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, len(stored), 5)
	for _, f := range stored {
		assert.Check(t, f.Requests() == nil, f.Route)
	}
}
