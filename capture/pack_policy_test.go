package capture

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har"
)

func TestWhatAPackLetsThrough(t *testing.T) {
	write := func(name, route string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(`{"format":1,"operation":"` + name + `","effect":"write","args":{"id":"id"},
			"variants":[{"name":"a","route":"` + route + `","evidence":{"request":"reported","answer":"reported"}}]}`)}
	}
	p, err := pack.OpenFS("shop", fstest.MapFS{
		"pack.json": {Data: []byte(`{"format":1,"hosts":["shop.example"],"money_routes":["POST pay.example/charge"],
			"capture":{"harmless":["update"],"harmless_routes":["POST shop.example/metrics"],"open_hosts":["*.example"]}}`)},
		"contracts/update.json": write("update", "PATCH shop.example/v1/orders/{id}"),
		"contracts/cancel.json": write("cancel", "DELETE shop.example/v1/orders/{id}"),
	}, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	classify := func(walk *pack.Walk, request string) Class {
		method, target, _ := strings.Cut(request, " ")
		req := httptest.NewRequest(method, "https://"+target, http.NoBody)
		return newPackPolicy(p, p.Manifest.Hosts, walk).Classify(har.NewExchange(req, nil, nil, nil, time.Time{}))
	}
	for request, want := range map[string]Class{
		"GET shop.example/anything":           Read,
		"PATCH shop.example/v1/orders/7":      Harmless,
		"PATCH shop.example/v2/orders/7":      Harmless,
		"PATCH shop.example/v2/orders/submit": Write,
		"DELETE shop.example/v1/orders/7":     Write,
		"POST shop.example/metrics":           Harmless,
		"POST shop.example/other":             Write,
		"POST pay.example/v3/Charge/":         Money,
	} {
		assert.Equal(t, classify(nil, request), want, request)
	}
	assert.Equal(t, classify(&pack.Walk{Forward: []string{"cancel"}}, "DELETE shop.example/v1/orders/7"), Harmless)

	policy := newPackPolicy(p, p.Manifest.Hosts, nil)
	assert.Assert(t, policy.Opens("login.example") && !policy.Opens("pay.example") && policy.Captures("pay.example"))
}

func TestMoneyOnASharedRouteIsHeldUnderAnySpelling(t *testing.T) {
	contract := func(name, effect, variant string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(`{"format":1,"operation":"` + name + `","effect":"` + effect + `","args":{"id":"id"},
			"variants":[{"name":"a",` + variant + `,"evidence":{"request":"reported","answer":"reported"}}]}`)}
	}
	const checkout = `"route":"POST shop.example/v1/orders/{id}/checkout"`
	p, err := pack.OpenFS("shop", fstest.MapFS{
		"pack.json":             {Data: []byte(`{"format":1,"hosts":["shop.example"],"capture":{"harmless":["set_up"]}}`)},
		"contracts/set_up.json": contract("set_up", "write", checkout),
		"contracts/charge.json": contract("charge", "money", checkout+`,"query":{"action":"charge"},"match":{"query.action":"charge"}`),
		"contracts/pay.json":    contract("pay", "money", `"route":"POST shop.example/v1/graphql#Pay"`),
	}, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	const pay, add = `{"query":"mutation Pay { pay }"}`, `{"query":"mutation Add { add }"}`
	for request, want := range map[[2]string]Class{
		{"/v1/orders/7/checkout?action=charge"}:         Money,
		{"/v2/orders/7/checkout?action=charge"}:         Money,
		{"/v1/orders/7/Checkout/?action=charge"}:        Money,
		{":8443/orders/7/%63heckout?action=CHARGE"}:     Money,
		{"/v1/orders/7/checkout?action=address"}:        Harmless,
		{"/v2/orders/7/checkout?action=address"}:        Harmless,
		{"/v1/graphql", pay}:                            Money,
		{"/v2/GraphQL/", pay}:                           Money,
		{"/v1/graphql", "[" + add + "," + pay + "]"}:    Money,
		{"/v2/graphql", add}:                            Write,
		{"/v2/graphql", `{"query":"query Cart { a }"}`}: Read,
	} {
		got := newPackPolicy(p, p.Manifest.Hosts, nil).Classify(exchange("POST shop.example"+request[0], request[1], "Content-Type", "application/json"))
		assert.Check(t, got == want, "%v is %v, not %v", request, got, want)
	}
}

func TestTheGuardJudgesAPathOfAnyLength(t *testing.T) {
	t.Parallel()
	p, err := pack.OpenFS("shop", fstest.MapFS{
		"pack.json": {Data: []byte(`{"format":1,"hosts":["shop.example"],"money_routes":["POST shop.example/pay/*"]}`)},
	}, pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	guard := NewGuard(newPackPolicy(p, p.Manifest.Hosts, nil), GuardOptions{Rehearse: true})
	judge := func(method, start string) *Hold {
		req := httptest.NewRequest(method, "https://shop.example"+start+strings.Repeat("/orders/17", 10_000), http.NoBody)
		return guard.Request(har.NewExchange(req, nil, nil, nil, time.Time{}))
	}
	assert.Assert(t, judge(http.MethodGet, "/api") == nil)
	assert.Assert(t, judge(http.MethodPost, "/api") != nil)
	assert.Equal(t, judge(http.MethodPost, "/pay").Kind, HeldMoney)
}
