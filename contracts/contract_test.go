package contracts

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

const cartAdd = `{"format":1,"operation":"cart_add","effect":"write","needs":["cart_get"],` +
	`"args":{"cart_id":"id","product_id":"id","quantity":"decimal","unit":"enum(kg|pc)","note":"string?","where?":{"floor":"int"}},` +
	`"result":{"total":"decimal","version":"string?","lines?":[{"id":"id"}],"stock":{"*":"int"}},` +
	`"variants":[{"name":"v8","route":"POST shop.example/orders/{cart_id}/item/",` +
	`"json":{"plu":"{product_id:number}","qty":"{quantity:number}","uom":"{unit}","type":"CART","extra":{"note":"{note}"},"at":"{where:json}","tag":"{{a} {unit}"},` +
	`"bind":{"total":"basket.final_sum","version":null},"evidence":{"request":"reported","answer":"reported"}}]}`

func TestAContractIsWrittenAsItWasRead(t *testing.T) {
	c := decode[Contract](t, cartAdd)
	assert.NilError(t, c.Validate())
	assert.Equal(t, encode(t, c), cartAdd)
}

func TestInvalidContracts(t *testing.T) {
	for _, tc := range [][3]string{
		{`"cart_add"`, `"Cart Add"`, "lower-case letters"},
		{`"write"`, `"harmless"`, "use read, session, write or money"},
		{`"cart_id":"id",`, ``, `add "cart_id": "id" to args`},
		{`"decimal","unit"`, `"float","unit"`, `"float" is not a type`},
		{`[{"id":"id"}]`, `["id","id"]`, "exactly one type"},
		{`{unit}"`, `{units}"`, "{units} is not an argument"},
		{`:number}","uom"`, `:hex}","uom"`, "number, string or json"},
		{`"json":`, `"form":{},"json":`, "one body"},
		{`"total":"basket`, `"sum":"basket`, `"sum" is not a field of the result`},
		{`basket.final_sum`, `lines[].sum`, "through no other list"},
		{`"answer":"reported"`, `"answer":"sure"`, "observed, reported or assumed"},
		{`"bind":`, `"lacks":["total"],"bind":`, "optional field"},
		{`"bind":`, `"match":{"mode":"x"},"bind":`, "must name a field"},
	} {
		var c Contract
		err := json.Unmarshal([]byte(strings.Replace(cartAdd, tc[0], tc[1], 1)), &c)
		if err == nil {
			err = c.Validate()
		}
		assert.ErrorContains(t, err, tc[2])
	}
}

func TestArgumentsReachTheWireDigitForDigit(t *testing.T) {
	c := decode[Contract](t, cartAdd)
	const tail = `"uom":"kg","type":"CART",`
	for args, want := range map[string]string{
		`{"cart_id":1,"product_id":9007199254740993,"quantity":10.50,"unit":"kg"}`:                                  `{"plu":9007199254740993,"qty":10.50,` + tail + `"tag":"{a} kg"}`,
		`{"cart_id":"a","product_id":"7","quantity":"0.2","unit":"kg","note":"{unit}\"","where":{"floor":"3"}}`:     `{"plu":7,"qty":0.2,` + tail + `"extra":{"note":"{unit}\""},"at":"{\"floor\":3}","tag":"{a} kg"}`,
		`{"cart_id":1,"product_id":"7a","quantity":1,"unit":"kg"}`:                                                  "the argument product_id must be a number",
		`{"cart_id":1,"product_id":7,"quantity":"NaN","unit":"kg"}`:                                                 "the argument quantity must be a number such as 89.99",
		`{"cart_id":1,"product_id":7,"quantity":1e999,"unit":"kg"}`:                                                 "the argument quantity must be a number such as 89.99",
		`{"cart_id":1,"product_id":7,"quantity":1,"unit":"ton"}`:                                                    "the argument unit must be one of kg, pc",
		`{"cart_id":1,"product_id":7,"unit":"kg"}`:                                                                  "the argument quantity is missing",
		`{"cart_id":1,"product_id":7,"quantity":1,"quantity":100,"unit":"kg"}`:                                      "the arguments must be valid JSON, with no name given twice",
		`{"cart_id":1,"product_id":7,"quantity":1,"unit":"kg","where":{"floor":1,"somebody@mail.example":"value"}}`: `the argument where["…"] is not in the contract, which has floor`,
	} {
		got, err := c.CheckArgs(jsontext.Value(args))
		if checked := got; err == nil {
			got, err = Render(c.Active().JSON, func(name string) jsontext.Value { return Argument(checked, name) })
		}
		if err != nil {
			got = jsontext.Value(err.Error())
		}
		assert.Equal(t, string(got), want)
	}
}

func TestRebindMovesWhatLiesBelow(t *testing.T) {
	c := decode[Contract](t, strings.Replace(cartAdd, `"version":null`, `"lines[].id":"lines[].plu"`, 1))
	moved, err := c.Rebind(c.Active(), fixtures.Path{{Name: "lines"}}, fixtures.Path{{Name: "basket"}, {Name: "rows"}})
	assert.NilError(t, err)
	assert.Equal(t, encode(t, moved.Bind), `{"lines":"basket.rows","lines[].id":"basket.rows[].plu","total":"basket.final_sum"}`)

	_, err = c.Rebind(c.Active(), fixtures.Path{{Name: "sum"}}, fixtures.Path{{Name: "x"}})
	assert.ErrorContains(t, err, "sum is not a field of cart_add's result")
}

func TestDerivedTypes(t *testing.T) {
	c := accepted(t, hartest.Entry{
		Method: http.MethodPut, URL: "https://shop.example/carts/7?api_key=k&mode=x",
		Header: http.Header{"Idempotency-Key": {"k"}, "X-Csrf-Token": {"t"}},
		Body:   `{"product_id":7,"qty":1,"price":"1.50","gift":null}`,
		Answer: `[{"id":9007199254740993,"sku":"A1","weight":1,"tags":[],"by":{"1001":true},"mixed":1},{"id":1,"sku":"A2","weight":2,"tags":[],"by":{},"mixed":"x","note":"x"}]`,
	})
	assert.Equal(t, encode(t, c.Args), `{"cart_id":"id","query":{"mode":"string"},"body":{"gift":"raw?","price":"decimal","product_id":"int","qty":"number"}}`)
	assert.Equal(t, encode(t, c.ResultType()), `[{"by":{"*":"bool"},"id":"int","mixed":"raw","note":"string?","sku":"id","tags":["raw"],"weight":"number"}]`)
	assert.DeepEqual(t, c.Active().Session, []string{"header.x-csrf-token", "query.api_key"})
	assert.Equal(t, string(c.Active().Headers), `{"idempotency-key":"{$uuid}"}`)
}

func TestNamesAndNeeds(t *testing.T) {
	var set []*Contract
	taken := map[string]bool{}
	var entries []hartest.Entry
	for _, route := range []string{
		"GET /api/v1/orders", "GET /api/v2/orders", "GET /api/v1/orders/7", "POST /api/v1/orders", "POST /api/v1/orders/7/cancel",
		"POST /api/v1/orders/7:refund", "POST /api/v1/login", "GET /",
	} {
		method, path, _ := strings.Cut(route, " ")
		entries = append(entries, hartest.Entry{Method: method, URL: "https://shop.example" + path, Answer: "{}"})
	}
	for _, f := range record(t, entries) {
		name := Name(f.Route, func(name string) bool { return taken[name] })
		taken[name], set = true, append(set, New(name, f, nil))
	}
	got := map[string]string{}
	for _, c := range set {
		assert.NilError(t, c.Validate())
		if got[c.Operation] = string(c.Effect); c.Effect == Write && NearestRead(c, set) != nil {
			got[c.Operation] = NearestRead(c, set).Operation
		}
	}
	assert.DeepEqual(t, got, map[string]string{
		"get": "read", "get_orders": "read", "get_orders_v2": "read", "get_order": "read",
		"post_orders": "get_orders", "post_order_cancel": "get_order", "post_order_refund": "get_order", "post_login": "write",
	})
}

func FuzzContract(f *testing.F) {
	f.Add(cartAdd, `{"cart_id":1,"product_id":7,"quantity":1,"unit":"kg"}`)
	f.Fuzz(func(t *testing.T, text, args string) {
		var c Contract
		if json.Unmarshal([]byte(text), &c) != nil || c.Validate() != nil {
			return
		}
		if checked, err := c.CheckArgs(jsontext.Value(args)); err == nil {
			body, err := Render(c.Active().JSON, func(name string) jsontext.Value { return Argument(checked, name) })
			assert.Assert(t, err != nil || body == nil || body.IsValid(), "%s", body)
		}
	})
}
