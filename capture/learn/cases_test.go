package learn_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
)

const (
	unknown  = `"evidence": {"request": "assumed", "answer": "assumed"}`
	reported = `"evidence": {"request": "reported", "answer": "reported"}`
)

// contract returns a contract's text, from the members of its signature and of its one variant.
func contract(operation, effect, signature, variant string) string {
	return fmt.Sprintf(`{"format": 1, "operation": %q, "effect": %q, %s, "variants": [{"name": "web", %s}]}`, operation, effect, signature, variant)
}

func packOf(t *testing.T, manifest string, texts ...string) *rig {
	files := fstest.MapFS{"pack.json": {Data: []byte(`{"format": 1, "hosts": ["shop.example"]` + manifest + `}`)}}
	for _, text := range texts {
		files["contracts/"+strings.Split(text, `"`)[5]+".json"] = &fstest.MapFile{Data: []byte(text)}
	}
	return newRig(t, files, true)
}

func TestRequestForms(t *testing.T) {
	for name, c := range map[string]struct{ args, request, body, marks, want string }{
		"JSON in a form field": {
			`"amount": "decimal"`, "POST shop.example/send", `kind=p2p&payload={"sum":10.5,"currency":"RUB","trace":"x"}`,
			`"body.payload(json).sum": "{amount}", "body.payload(json).trace": "omit"`,
			`POST shop.example/send {"kind":"p2p","payload":{"sum":"{amount:number}","currency":"RUB"}}`,
		},
		"a number sent as a string": {
			`"count": "int"`, "POST shop.example/send", `{"count":"3","shape":"{round}"}`, ``,
			`POST shop.example/send {"count":"{count:string}","shape":"{{round}"}`,
		},
		"a list of one": {
			`"product_id": "id"`, "POST shop.example/send", `{"items":[{"sku":41,"gift":false}]}`, ``,
			`POST shop.example/send {"items":[{"sku":"{product_id:number}","gift":false}]}`,
		},
		"a list argument": {
			`"tags": ["string"]`, "POST shop.example/send", `{"tags":["a","b"]}`, ``, `POST shop.example/send {"tags":"{tags}"}`,
		},
		"fields of an argument": {
			`"address": {"city": "string", "flat": "string"}`, "POST shop.example/send", `{"to":{"city":"Omsk","apt":"4"}}`, ``,
			`POST shop.example/send {"to":{"city":"{address.city}","apt":"{address.flat}"}}`,
		},
		"text around a placeholder": {
			`"cart_id": "id"`, "POST shop.example/send", `{"ref":"cart-9"}`, `"body.ref": "cart-{cart_id}"`, `POST shop.example/send {"ref":"cart-{cart_id}"}`,
		},
		"an object with nothing left": {
			`"count": "int"`, "POST shop.example/send", `{"count":1,"stats":{"page":"a"}}`, `"body.stats.page": "omit"`, `POST shop.example/send {"count":"{count}"}`,
		},
		"a verb after an id": {
			`"order_id": "id"`, "POST shop.example/orders/48151623:send", ``, ``, `POST shop.example/orders/{order_id}:send`,
		},
		"GraphQL": {
			`"count": "int"`, "POST shop.example/send", `{"operationName":"Add","query":"mutation Add($count: Int) { add(count: $count) }","variables":{"count":2}}`, ``,
			`POST shop.example/send#Add {"operationName":"Add","query":"mutation Add($count: Int) {{ add(count: $count) }","variables":{"count":"{count}"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := packOf(t, "", contract("send", "write", `"args": {`+c.args+`}`, unknown))
			r.see(c.request, c.body, held)
			result := r.learn(r.script(`{"send": {"route": "*send", "request": {` + c.marks + `}}}`))
			assert.DeepEqual(t, left(result), map[string]string{})
			assert.Equal(t, r.sends("send"), c.want)
		})
	}
}

func TestHeaders(t *testing.T) {
	r := packOf(t, `, "profiles": {"default": {"session": ["header.authorization"]}}`,
		contract("cart_get", "read", `"result": {"version": "id"}`, `"route": "GET shop.example/cart", `+reported),
		contract("cart_clear", "write", `"args": {"version": "id"}`, unknown))
	r.see("GET shop.example/cart", "", `{"version": "a81f3c"}`, "X-Experiment", "blue")
	r.see("POST shop.example/cart/empty", "", held, "X-Experiment", "blue", "X-Cart-Rev", "a81f3c", "Idempotency-Key", "k1", "X-Flow", "quick", "X-Csrf-Token", csrf)
	r.atTerminal()
	assert.Equal(t, r.sends("cart_clear"), `POST shop.example/cart/empty {"idempotency-key":"{$uuid}","x-cart-rev":"{version}",`+
		`"x-csrf-token":"{$vault.cart_clear_header_x_csrf_token}","x-flow":"quick"}`)
	assert.DeepEqual(t, r.variant("cart_clear").Omit, []string{"header.x-experiment"})
	r.assertNotOnDisk(csrf, bearer, "a81f3c")
}

func TestPrivateConstantsAreRefused(t *testing.T) {
	for field, value := range map[string]string{
		"phone": `"5550123"`, "pin": `1234`, "contact": `"ann@mail.example"`, "device": `"` + cartID + `"`, "blob": `"x` + bearer + `"`,
		"who": `"Annabel"`, "many": `[{"email":"a"},{"email":"b"}]`, "byId": `{"4332173":true}`, "inner": `"{\"password\":\"swordfish\"}"`,
	} {
		t.Run(field, func(t *testing.T) {
			r := packOf(t, "", contract("send", "write", `"args": {}`, unknown))
			request := func() {
				r.see("GET shop.example/me", "", `{"first_name":"Annabel"}`)
				r.see("POST shop.example/send", `{"`+field+`":`+value+`}`, held)
			}
			request()
			result, err := r.tryLearn(r.script(`{"send": {"route": "send", "request": {"body.` + field + `": "constant"}}}`))
			assert.ErrorContains(t, err, "a constant is written to disk: make it an argument or a secret, or omit it")
			assert.Check(t, !strings.Contains(fmt.Sprint(err, result.Left), strings.Trim(value, `"`)))
			assert.Check(t, is.Len(result.Edits, 0))

			request()
			_, screen := r.atTerminal("body."+field, "c", "No: ", "o")
			assert.Check(t, !strings.Contains(screen, bearer) && !strings.Contains(screen, "swordfish"))
			assert.Equal(t, r.sends("send"), "POST shop.example/send {}")
			r.assertNotOnDisk("Annabel", "swordfish", "4332173", cartID, bearer, "5550123", "ann@")
		})
	}
}

func TestNoConstantIsProposedForWhatChanges(t *testing.T) {
	for _, body := range []string{`{"amount":249.99}`, `{"order_id":90210}`, `{"on":"2026-01-31"}`} {
		r := packOf(t, "", contract("send", "write", `"args": {}`, unknown))
		r.see("POST shop.example/send", body, held)
		assert.Check(t, is.Contains(left(r.learn(r.script(`{"send": {"route": "send"}}`)))["send"], "is unexplained"), body)
	}
}

func TestPlainWordInPathBecomesArgument(t *testing.T) {
	r := packOf(t, "",
		contract("slots", "read", `"result": {"slots": [{"id": "id"}]}`, `"route": "GET shop.example/slots", "bind": {"slots": "$", "slots[].id": "[].when"}, `+reported),
		contract("slot_select", "write", `"args": {"slot_id": "id"}`, unknown))
	r.see("GET shop.example/slots", "", `[{"when":"morning"},{"when":"evening"}]`)
	r.see("POST shop.example/slots/evening/pick", "", "{}")
	r.see("POST shop.example/slots/morning/pick", "", "{}")
	r.atTerminal()
	assert.Equal(t, r.sends("slot_select"), "POST shop.example/slots/{slot_id}/pick")
	r.assertNotOnDisk("morning", "evening")
}

func TestRouteSharedByConstant(t *testing.T) {
	r := packOf(t, "",
		contract("prepare", "write", `"args": {}`, `"route": "POST shop.example/rpc", "json": {"action": "prepare"}, "returns": "any", `+reported),
		contract("pay", "money", `"args": {}`, unknown))
	r.see("POST shop.example/rpc", `{"action":"prepare"}`, "{}")
	r.see("POST shop.example/rpc", `{"action":"charge"}`, held)
	assert.DeepEqual(t, taught(r.learn(r.script(`{"pay": {"route": "rpc?action=charge", "confirm": true}}`))), []string{"pay"})
	assert.DeepEqual(t, r.variant("pay").Match, map[string]string{"body.action": "charge"})

	client, shop := r.connect(upstream.Options{})
	shop.serve(map[string]string{"POST /rpc": "{}"})
	r.call(upstream.Scope(t.Context(), contracts.Write), client, "prepare", nil)
	assert.DeepEqual(t, shop.takeWrites(), []string{`POST /rpc {"action":"prepare"}`})
}

func TestMoneyRouteIsOnlyEverMoney(t *testing.T) {
	r := packOf(t, `, "money_routes": ["POST shop.example/send"]`, contract("send", "write", `"args": {}`, unknown))
	r.see("POST shop.example/send", "", held)
	_, err := r.tryLearn(r.script(`{"send": {"route": "send"}}`))
	assert.ErrorContains(t, err, "is a money route")
	assert.Assert(t, !r.variant("send").Known())
}

func TestArgumentThatEndsUpNowhere(t *testing.T) {
	r := packOf(t, "", contract("pay", "money", `"args": {"method_id": "id"}`, unknown))
	pay := func() { r.see("POST shop.example/pay", `{"with":"card","via":"web"}`, held) }
	pay()
	assert.Check(t, is.Contains(left(r.learn(r.script(`{"pay": {"confirm": true}}`)))["pay"], "method_id would be sent nowhere"))
	pay()
	assert.Check(t, is.Contains(left(r.learn(r.script(`{"pay": {"unused": ["method_id"]}}`)))["pay"], "a money request must be confirmed"))
	pay()
	r.atTerminal("sent nowhere", "body.with", "Is that right", "yes")
	assert.Equal(t, r.sends("pay"), `POST shop.example/pay {"with":"{method_id}","via":"web"}`)
}

func TestChangedRequestKeepsWhatStillApplies(t *testing.T) {
	r := packOf(t, "", contract("send", "write", `"args": {"amount": "decimal", "note": "string?"}`,
		`"generation": "new", "route": "POST shop.example/send", "json": {"sum": "{amount}", "note": "{note}", "kind": "p2p"}, "returns": "any", `+reported))
	send := func() { r.see("POST shop.example/send", `{"sum":10.5,"kind":"p2p","channel":"web"}`, held) }
	send()
	assert.Check(t, is.Contains(left(r.learn(learn.Unattended()))["send"], "body.sum must be confirmed"))
	send()
	result, screen := r.atTerminal("This is an amount", "")
	assert.Check(t, is.Len(result.Left, 0))
	assert.Check(t, !strings.Contains(screen, "body.kind"))
	assert.Equal(t, r.sends("send"), `POST shop.example/send {"sum":"{amount:number}","kind":"p2p","channel":"web","note":"{note}"}`)
	v := r.variant("send")
	assert.Equal(t, fmt.Sprint(v.Name, " ", v.Generation, " ", v.Evidence.Request), "web new reported", "note was not observed")
}

func TestRetypedAndRespelledFields(t *testing.T) {
	r := packOf(t, "", contract("cart_get", "read", `"result": {"total": "decimal", "store_id": "id"}`,
		`"route": "GET shop.example/cart", "answer": {"total": "decimal", "store_id": "string"}, `+reported))
	get := func() { r.see("GET shop.example/cart", "", `{"total":24999,"storeId":"north"}`) }
	get()
	assert.Check(t, is.Contains(left(r.learn(learn.Unattended()))["cart_get"], "total"), "roubles may have become kopecks")
	assert.Equal(t, r.binds("cart_get")["store_id"], "storeId")
	get()
	result, _ := r.atTerminal("total = 24999", "")
	assert.Check(t, is.Len(result.Left, 0))
}

func TestMendingOneOperationLeavesItsNeighbourBlocked(t *testing.T) {
	r := packOf(t, "",
		contract("a_get", "read", `"result": {"store_id": "id"}`, `"route": "GET shop.example/cart", `+reported),
		contract("b_get", "read", `"result": {"total": "decimal"}`, `"route": "GET shop.example/cart", `+reported))
	r.see("GET shop.example/cart", "", `{"due":"1.50","storeId":"north"}`)
	assert.DeepEqual(t, taught(r.learn(learn.Unattended())), []string{"a_get"})
	standing, err := r.pack().Standing(t.Context(), r.pack().Contract("b_get"))
	assert.NilError(t, err)
	assert.Check(t, is.Len(standing, 1))
}

func TestReportedRouteThatTheSiteNoLongerUses(t *testing.T) {
	const list = `"result": {"items": [{"id": "id"}]}`
	r := packOf(t, `, "walks": [{"name": "orders", "steps": [{"do": "Open your orders.", "reveals": ["active_orders"]}]}]`,
		contract("cart_list", "read", list, `"route": "GET shop.example/v3/orders", `+reported),
		contract("active_orders", "read", list, `"route": "GET shop.example/v3/orders", `+reported))
	r.see("GET shop.example/v3/orders", "", `{"items":[{"id":1}]}`)
	r.see("GET shop.example/ordering/orders/active", "", `{"orders":[{"id":2}]}`)
	result, _ := r.atTerminal()
	assert.DeepEqual(t, taught(result), []string{"active_orders"})
	assert.Equal(t, r.sends("active_orders"), "GET shop.example/ordering/orders/active")
	assert.Equal(t, r.binds("active_orders")["items"], "orders")
}

func TestStepsTellLikeRequestsApart(t *testing.T) {
	const cartArg = `"args": {"cart_id": "id"}`
	r := packOf(t, `, "walks": [{"name": "pay", "steps": [{"do": "A.", "reveals": ["pay_card"]}, {"do": "B.", "reveals": ["pay_wallet"]}]}]`,
		contract("pay_card", "money", cartArg, unknown), contract("pay_wallet", "money", cartArg, unknown), contract("elsewhere", "read", cartArg, unknown))
	r.see("POST shop.example/till/red", `{"cart_id":7}`, held)
	r.see("POST shop.example/till/blue", `{"cart_id":7}`, held)
	learnBy := func(steps bool) *learn.Result {
		l := learn.New(r.pack(), r.pack().Manifest.Walk("pay"))
		for i, e := range r.traffic {
			if steps {
				l.Step(i)
			}
			l.Add(e)
		}
		result, err := l.Learn(t.Context(), r.script(`{"pay_card": {"confirm": true}, "pay_wallet": {"confirm": true}, "elsewhere": {"route": "absent"}}`))
		assert.NilError(t, err)
		return result
	}
	assert.Check(t, is.Len(learnBy(false).Edits, 0))
	assert.DeepEqual(t, learnBy(true).Left, []learn.Open{{Operation: "elsewhere", Reason: "has no known route", Next: r.pack().TeachCommand("elsewhere")}})
	assert.Equal(t, r.variant("pay_card").Route.Path, "/till/red")
	assert.Equal(t, r.variant("pay_wallet").Route.Path, "/till/blue")
}

func TestFieldsOfAnEmptyListStayUnbound(t *testing.T) {
	r := packOf(t, "", contract("slots", "read", `"result": {"slots": [{"id": "id", "free": "bool?"}]}`, `"bind": {"slots": null}, `+unknown))
	r.see("GET shop.example/slots", "", `{"windows":[]}`)
	result, _ := r.atTerminal()
	assert.Check(t, is.Contains(left(result)["slots"], "windows[] is empty in this traffic"))
	r.see("GET shop.example/slots", "", `{"windows":[{"uuid":"a","available":true}]}`)
	r.atTerminal()
	assert.DeepEqual(t, r.binds("slots"), map[string]string{"slots": "windows", "slots[].id": "windows[].uuid", "slots[].free": "windows[].available"})
	assert.Equal(t, r.pack().Unverified(r.pack().Contract("slots")), (*pack.Unverified)(nil))
}

func TestAnIDInAResultIsNotTheOperationsOwn(t *testing.T) {
	r := packOf(t, "",
		contract("cart_get", "read", `"result": {"id": "id", "method_id": "id"}`, `"route": "GET shop.example/cart", `+reported),
		contract("pay", "money", `"args": {"cart_id": "id", "method_id": "id"}`, unknown))
	r.see("GET shop.example/cart", "", `{"id":31,"method_id":55}`)
	r.see("POST shop.example/pay", `{"a":55,"b":31}`, held)
	r.learn(r.script(`{"pay": {"confirm": true}}`))
	assert.Equal(t, r.sends("pay"), `POST shop.example/pay {"a":"{method_id:number}","b":"{cart_id:number}"}`)
}

func TestIDOrTextOfAChoice(t *testing.T) {
	for body, want := range map[string]string{
		`{"reason_code":"LATE"}`: `{"reason_code":"{reason_id}"}`,
		`{"reason":"LATE"}`:      `{"reason":"{reason_id}"}`,
		`{"reason":"Too late"}`:  `{"reason":"{reason}"}`,
	} {
		r := packOf(t, "",
			contract("reasons", "read", `"result": {"reasons": [{"id": "id", "text": "string"}]}`, `"bind": {"reasons": null}, `+unknown),
			contract("cancel", "write", `"args": {"reason_id": "id?", "reason": "string"}`, unknown))
		r.see("GET shop.example/reasons", "", `[{"code":"LATE","title":"Too late"}]`)
		r.see("POST shop.example/cancel", body, held)
		r.atTerminal()
		assert.Check(t, is.Equal(r.sends("cancel"), "POST shop.example/cancel "+want))
	}
}
