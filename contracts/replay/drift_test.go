package replay_test

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/replay"
)

func TestEachDriftIsFoundAsJustThat(t *testing.T) {
	const cart = "GET shop.example/carts/42"
	p := open(t, shop)
	for _, c := range []struct{ drift, request, want string }{
		{"get_cart:remove:total", cart, "FIELD_REMOVED total"},
		{"get_cart:rename:total=sum", cart, "FIELD_REMOVED total"},
		{"get_cart:null:owner.email", cart, "FIELD_NOW_NULLABLE owner.email"},
		{"get_cart:retype:items[].qty", cart, "FIELD_TYPE_CHANGED items[].qty"},
		{"get_cart:retype:total", cart, "FIELD_TYPE_CHANGED total"},
		{"get_cart:retype:owner", cart, "FIELD_TYPE_CHANGED owner"},
		{"get_cart:retype:items", cart, "FIELD_TYPE_CHANGED items"},
		{"get_cart:retype:stock{}", cart, "FIELD_TYPE_CHANGED stock{}"},
		{"get_cart:retype:meta(json).draft", cart, "FIELD_TYPE_CHANGED meta(json).draft"},
		{"get_cart:gone", cart, "ROUTE_GONE "},
		{"get_cart:html", cart, "BODY_KIND_CHANGED "},
		{"list_categories:gone", "GET shop.example/categories", "ROUTE_GONE "},
		{"add_item:remove:basket.sum", addItem, "FIELD_REMOVED basket.sum"},
		{"add_item:retype:total", addItem, "FIELD_TYPE_CHANGED basket.sum"},
		{"pay:null:state", "POST bank.example/pay?step=charge", "FIELD_NOW_NULLABLE state"},
	} {
		t.Run(c.drift, func(t *testing.T) {
			h := serve(t, p, c.drift)
			_, findings := verify(t, p, call(h, c.request), call(h, "GET shop.example/products/7"))
			assert.Assert(t, cmp.Len(findings, 1))
			assert.Equal(t, findings[0].Key(), c.want)
			assert.Equal(t, findings[0].Severity, contracts.Breaking)
		})
	}
}

func TestDriftKeepsTheValues(t *testing.T) {
	p := open(t, shop)
	total := values(t, call(serve(t, p), "GET shop.example/carts/42"), "total")
	drifted := call(serve(t, p, "get_cart:rename:total=sum", "get_cart:retype:sum"), "GET shop.example/carts/42")
	assert.Assert(t, cmp.Contains(answer(drifted), `"sum":`+total+`,`))
}

func TestBadOptions(t *testing.T) {
	p := open(t, shop)
	for drift, want := range map[string]string{
		"":                             "write OPERATION:remove:FIELD",
		"get_cart":                     "write OPERATION:remove:FIELD",
		"get_cart:drop:total":          "write OPERATION:remove:FIELD",
		"get_cart:remove":              "write OPERATION:remove:FIELD",
		"get_cart:gone:total":          "write OPERATION:remove:FIELD",
		"get_cart:rename:total":        "write OPERATION:remove:FIELD",
		"get_cart:remove:a..b":         "is not a field path",
		"get_cart:remove:items[]":      "is no named field",
		"get_card:gone":                "the nearest is get_cart",
		"get_cart:remove:items.qty":    "the nearest is items[].qty",
		"get_cart:rename:total=id":     "already has id",
		"add_item:null:note":           "no such field",
		"bank_categories:remove:names": "no name to change",
	} {
		_, err := withDrift(t, p, drift)
		assert.Check(t, cmp.ErrorContains(err, want), drift)
	}
	for want, o := range map[string]replay.Options{
		"the nearest is add_item": {Drop: []string{"add_items"}},
		"negative":                {Delay: -1},
		"write OPERATION":         {Drift: []replay.Drift{{Operation: "get_cart", Change: replay.Remove}}},
	} {
		_, err := replay.New(t.Context(), p, o)
		assert.Check(t, cmp.ErrorContains(err, want))
	}
	_, err := withDrift(t, open(t, t.TempDir()))
	assert.ErrorContains(t, err, "import-har")
}

func FuzzParseDrift(f *testing.F) {
	for _, seed := range []string{"a:gone", "a:null:$", "a:rename:b[].c=d", `a:rename:["b=:c"]=d`, "a:retype:b{}(json)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := replay.ParseDrift(text); err == nil {
			again, err := replay.ParseDrift(d.String())
			assert.NilError(t, err)
			assert.DeepEqual(t, again, d)
		}
	})
}
