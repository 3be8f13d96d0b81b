package learn_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/learn"
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/har"
)

// shopAnswers is a made-up shop whose routes and field names the pack does not know.
func shopAnswers(version, total string) map[string]string {
	basket := "/" + version + "/baskets/" + cartID
	return map[string]string{
		"GET /me": `{"basket":"` + cartID + `"}`,
		"GET " + basket: `{"id":"` + cartID + `","bill":{"total_sum":"334.99","` + total + `":"249.99","min_order":"200.00"},
			"rows":[{"sku":4332173,"qty":2,"caption":"Milk\u001b[2J\u202e"}]}`,
		"POST " + basket + "/rows":   ``,
		"GET " + basket + "/windows": `{"windows":[{"uuid":"` + slotID + `","from":"2026-01-31T09:00:00Z","free":true}]}`,
		"PATCH " + basket:            `{"ok":true}`,
		"GET /wallet":                `{"cards":[{"id":880042,"title":"Visa"}]}`,
		"POST /till/finalize":        `{"redirect":"https://bank.example/3ds","state":"new"}`,
	}
}

func (r *rig) shop(version, total string) {
	answers, basket := shopAnswers(version, total), "/"+version+"/baskets/"+cartID
	visit := func(method, path, body string) {
		r.see(method+" api.shop.example"+path, body, answers[method+" "+path])
	}
	r.see("GET shop.example/", "", "<!doctype html><html></html>")
	r.see("GET elsewhere.example/baskets", "", "{}")
	visit("GET", "/me", "")
	visit("GET", basket, "")
	r.see("GET api.shop.example/banners", "", `{"banners":[{"id":5,"picture":"a.png"}]}`)
	visit("POST", basket+"/rows", `{"sku":4332173,"qty":2,"outlet":"35XY","source":"web"}`)
	visit("GET", basket+"/windows", "")
	visit("PATCH", basket, `{"window":"`+slotID+`"}`)
	visit("PATCH", basket, `{"door":{"apt":"12"},"note":"`+comment+`"}`)
	r.see("POST api.shop.example/metrics", `{"event":"view","page":7}`, held)
	visit("GET", "/wallet", "")
	r.see(fmt.Sprint("POST api.shop.example/till/finalize?t=", r.clock.UnixMilli()),
		`{"ref":"`+cartID+`","instrument":880042,"due":249.99,"csrf_token":"`+csrf+`","idempotency_key":"0e9c7a52-6d14-4b8f-b3a7-91c2e5f04d66"}`, held)
}

const shopScript = `{
	"pay": {"route": "POST /till/finalize", "request": {"body.due": "{total}", "body.csrf_token": "secret", "query.t": "now"}, "confirm": true},
	"cart_get": {"route": "GET /baskets/{cart_id}", "result": {"total": "bill.to_pay", "minimum": "bill.min_order", "version": "absent"}},
	"cart_add": {"route": "rows"},
	"cart_clear": {"route": "absent"},
	"intervals": {"result": {"kinds": "absent"}},
	"order_update": {},
	"payment_methods": {"route": "api.shop.example/wallet"}
}`

type cart struct {
	Total   upstream.Decimal               `json:"total"`
	Version upstream.Optional[upstream.ID] `json:"version"`
}

type payment struct {
	Link upstream.Optional[string] `json:"link"`
}

var fresh = regexp.MustCompile(`t=\d{13}|"idempotency_key":"[0-9a-f-]{36}"`)

// order makes every call of a purchase, and checks what reaches the shop.
func (r *rig) order(client *upstream.Client, shop *server, version string) payment {
	r.Helper()
	ctx, id := upstream.Scope(r.Context(), contracts.Money), args{"cart_id": cartID}
	c, err := upstream.Call[cart](ctx, client, "cart_get", id)
	assert.NilError(r, err)
	assert.Equal(r, c.Total.String(), "249.99")
	assert.Assert(r, !c.Version.Unbound(), "a field that does not exist is absent")
	assert.Equal(r, r.call(ctx, client, "intervals", id), `{"intervals":[{"id":"`+slotID+`","start":"2026-01-31T09:00:00Z","available":true}]}`)
	assert.Equal(r, r.call(ctx, client, "payment_methods", nil), `{"methods":[{"id":880042,"name":"Visa"}]}`)
	for _, write := range []struct {
		operation string
		args      args
	}{
		{"cart_add", args{"cart_id": cartID, "product_id": "77", "quantity": "1.5", "store_id": "J200"}},
		{"order_update", args{"cart_id": cartID, "interval_id": "next"}},
		{"order_update", args{"cart_id": cartID, "flat": "9"}},
	} {
		r.call(ctx, client, write.operation, write.args)
		r.call(ctx, client, "cart_get", id)
	}
	prepared, err := upstream.Prepare[payment](ctx, client, "pay", args{"cart_id": cartID, "method_id": "5", "total": "10.50"})
	assert.NilError(r, err)
	paid, err := prepared.SendMoney(ctx)
	assert.NilError(r, err)
	basket := "/" + version + "/baskets/" + cartID
	assert.DeepEqual(r, strings.Split(fresh.ReplaceAllString(strings.Join(shop.takeWrites(), "\n"), "FRESH"), "\n"), []string{
		"POST " + basket + `/rows {"sku":77,"qty":1.5,"outlet":"J200","source":"web"}`,
		"PATCH " + basket + ` {"window":"next"}`,
		"PATCH " + basket + ` {"door":{"apt":"9"}}`,
		`POST /till/finalize?FRESH {"ref":"` + cartID + `","instrument":5,"due":10.50,"csrf_token":"` + csrf + `",FRESH}`,
	})
	return paid
}

func TestLearnThenOrder(t *testing.T) {
	teachers := map[string]struct{ first, bump, link func(*rig) *learn.Result }{
		"script": {
			func(r *rig) *learn.Result { return r.learn(r.script(shopScript)) },
			func(r *rig) *learn.Result {
				return r.learn(r.script(strings.Replace(shopScript, "to_pay", "payable", 1)))
			},
			func(r *rig) *learn.Result { return r.learn(r.script(`{"pay": {"result": {"link": "redirect"}}}`)) },
		},
		"terminal": {
			func(r *rig) *learn.Result {
				result, screen := r.atTerminal("Where is total", "bill.to_pay", "Where is version", "a", "Where is kinds", "a", "cart_clear (write)", "a", "Is that right", "yes")
				assert.Check(r, is.Contains(screen, `bill.to_pay = "249.99"`))
				for _, hidden := range []string{bearer, csrf, "\x1b", "\u202e", "cart_find (read)"} {
					assert.Check(r, !strings.Contains(screen, hidden), "the screen shows %q", hidden)
				}
				return result
			},
			func(r *rig) *learn.Result { result, _ := r.atTerminal(); return result },
			func(r *rig) *learn.Result { result, _ := r.atTerminal(); return result },
		},
	}
	for name, teacher := range teachers {
		for _, embedded := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " embedded=", embedded), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, os.DirFS("testdata/shop"), embedded)
				client, shop := r.connect(upstream.Options{}) // made once: nothing is rebuilt or restarted
				shop.serve(shopAnswers("v1", "to_pay"))
				_, err := upstream.Call[cart](t.Context(), client, "cart_get", args{"cart_id": cartID})
				assert.ErrorContains(t, err, "no known route")

				r.shop("v1", "to_pay")
				assert.DeepEqual(t, left(teacher.first(r)), map[string]string{"pay": "does not know where its answer holds link"})
				assert.Equal(t, r.variant("pay").Evidence, contracts.Evidence{Request: contracts.Observed, Answer: contracts.Assumed})
				assert.Assert(t, r.variant("cart_clear").Absent)
				assert.Assert(t, r.order(client, shop, "v1").Link.Unbound())

				// The first real answer left its shape, which is enough to bind from.
				assert.DeepEqual(t, taught(teacher.link(r)), []string{"pay"})
				assert.Equal(t, r.order(client, shop, "v1").Link.Or(""), "https://bank.example/3ds")

				shop.serve(shopAnswers("v2", "payable"))
				r.clock = time.Now()
				r.shop("v2", "payable")
				result := teacher.bump(r)
				assert.DeepEqual(t, taught(result), []string{"cart_get", "intervals", "cart_add", "order_update"})
				assert.Check(t, is.Len(result.Left, 0))
				r.order(client, shop, "v2")
				assert.Equal(t, r.variant("cart_get").Name, "unknown")

				r.shop("v2", "payable")
				result, screen := r.atTerminal()
				assert.Equal(t, screen, "", "nothing is asked of sound operations")
				assert.Check(t, is.Len(result.Edits, 0))
				contradictions, err := r.pack().Contradictions(t.Context())
				assert.NilError(t, err)
				assert.Check(t, is.Len(contradictions, 0))
				r.assertNotOnDisk(planted...)
			})
		}
	}
}

func TestEnterAloneGuessesNoTotalAndConfirmsNoPayment(t *testing.T) {
	r := newRig(t, os.DirFS("testdata/shop"), true)
	r.shop("v1", "to_pay")
	result, _ := r.atTerminal()
	assert.DeepEqual(t, r.binds("cart_get"), map[string]string{
		"total": "", "version": "", "minimum": "bill.min_order", "lines": "rows", "lines[].product_id": "rows[].sku", "lines[].quantity": "rows[].qty",
	})
	assert.Equal(t, r.binds("intervals")["kinds"], "")
	assert.DeepEqual(t, slices.Sorted(maps.Keys(left(result))), []string{"cart_clear", "cart_get", "intervals", "pay"})
	assert.Assert(t, !r.variant("pay").Known() && !r.variant("cart_clear").Known() && !r.variant("cart_clear").Absent)
	secrets, err := r.pack().Vault().Read()
	assert.NilError(t, err)
	assert.Check(t, is.Len(secrets.Values, 0), "a request that was not learned leaves no secret")
}

func TestStoppingKeepsWhatIsComplete(t *testing.T) {
	r := newRig(t, os.DirFS("testdata/shop"), true)
	r.shop("v1", "to_pay")
	result, _ := r.atTerminal("Where is total", "q")
	assert.DeepEqual(t, taught(result), []string{"payment_methods"})
	assert.Equal(t, left(result)["cart_get"], "has no known route")
}

func TestUnattended(t *testing.T) {
	r := newRig(t, os.DirFS("testdata/shop"), true)
	r.shop("v1", "to_pay")
	assert.Check(t, is.Len(r.learn(learn.Unattended()).Edits, 0), "no unknown route is certain")
	r.shop("v1", "to_pay")
	r.learn(r.script(shopScript))

	r.shop("v2", "payable")
	result := r.learn(learn.Unattended())
	assert.Equal(t, r.sends("cart_add"), `POST api.shop.example/v2/baskets/{cart_id}/rows {"sku":"{product_id:number}","qty":"{quantity:number}","outlet":"{store_id}","source":"web"}`)
	assert.Check(t, is.Contains(left(result)["cart_get"], "total: it may be bill.payable"))
	_, err := r.pack().Blockers(t.Context(), r.pack().Contract("pay"))
	assert.ErrorContains(t, err, "does not know where its answer holds total")
}

func TestMendFromLiveCalls(t *testing.T) {
	r := newRig(t, os.DirFS("testdata/shop"), false)
	r.shop("v1", "to_pay")
	r.learn(r.script(shopScript))
	l := learn.New(r.pack(), nil)
	client, shop := r.connect(upstream.Options{Inspect: func(e *har.Exchange, _ *contracts.Checked) { l.Add(e) }})
	shop.serve(shopAnswers("v1", "payable"))
	_, err := upstream.Call[cart](t.Context(), client, "cart_get", args{"cart_id": cartID})
	failure, _ := errors.AsType[*upstream.Error](err)
	assert.Equal(t, failure.Code, upstream.ContractDrift)

	result, err := l.Learn(t.Context(), r.script(`{"cart_get": {}}`))
	assert.NilError(t, err)
	assert.Check(t, is.Len(result.Edits, 0), "an amount needs confirming")
	assert.Check(t, is.Contains(left(result)["cart_get"], "FIELD_REMOVED"))

	_, err = l.Learn(t.Context(), r.script(`{"cart_get": {"confirm": true}}`))
	assert.NilError(t, err)
	r.order(client, shop, "v1")
}
