package pack

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func builtinRig(t *testing.T) *rig {
	const evidence = `"evidence":{"request":"reported","answer":"reported"}`
	return newBuiltinRig(t, map[string]string{
		manifestFile: `{"format":1,"hosts":["shop.example"],"generations":["new","old"],"bases":{"api":"shop.example/api"},
			"money_routes":["POST shop.example/api/pay"],"profiles":{"default":{"query":{"app":"1","os":"ios"}}},
			"capture":{"settings":{"store":[{"operation":"cart_get","from":"query.store"}]}},
			"settings":{"store":{"type":"string","about":"x","pattern":"[A-Z]+","tool":true},"pay.max":{"type":"decimal","about":"x"}}}`,
		"contracts/cart_get.json": `{"format":1,"operation":"cart_get","effect":"read","result":{"total":"decimal"},"variants":[
			{"name":"v2","generation":"new","route":"GET shop.example/api/v2/cart",` + evidence + `},
			{"name":"v1","generation":"old","route":"GET shop.example/api/v1/cart",` + evidence + `}]}`,
		"contracts/cart_add.json": `{"format":1,"operation":"cart_add","effect":"write","needs":["cart_get"],"args":{"sku":"id"},"result":{},"variants":[
			{"name":"v2","generation":"new","route":"POST shop.example/api/v2/items","json":{"sku":"{sku}"},` + evidence + `},
			{"name":"v1","generation":"old","route":"POST shop.example/api/v1/items","json":{"sku":"{sku}"},` + evidence + `}]}`,
		"contracts/setup.json": `{"format":1,"operation":"setup","effect":"read","variants":[
			{"name":"a","route":"POST shop.example/api/step","match":{"body.step":"setup"},"json":{"step":"setup"},` + evidence + `}]}`,
		"contracts/charge.json": `{"format":1,"operation":"charge","effect":"money","variants":[
			{"name":"a","route":"POST shop.example/api/step","match":{"body.step":"charge"},"json":{"step":"charge"},
			"evidence":{"request":"assumed","answer":"assumed"}}]}`,
	})
}

func TestAnOverlayMendsABuiltInPack(t *testing.T) {
	r := builtinRig(t)
	r.verify(get(1, "/api/v2/cart", `{"total_sum":"1.50"}`))
	assert.Equal(t, r.blockers("cart_add"), "FIELD_REMOVED total")
	_, err := r.bind("cart_get", "total", "total_sum")
	assert.NilError(t, err)
	assert.Equal(t, r.blockers("cart_add"), "")
	assert.Equal(t, r.open().Contract("cart_get").Active().Evidence.Answer, contracts.Observed)

	overlay := filepath.Join(r.open().dir, contractFile("cart_get"))
	data, err := os.ReadFile(overlay)
	assert.NilError(t, err)
	for _, tc := range [][3]string{
		{"shop.example", "evil.example", "not one of the pack's hosts"},
		{`"total":`, `"sum":`, "is not a field of the result"},
		{`"variants"`, `"effect": "write", "variants"`, `"effect" is not a key here`},
	} {
		assert.NilError(t, os.WriteFile(overlay, []byte(strings.Replace(string(data), tc[0], tc[1], 1)), 0o600))
		assert.Assert(t, strings.Contains(r.blockers("cart_get"), tc[2]), r.blockers("cart_get"))
		assert.Equal(t, r.blockers("setup"), "", "it blocks only its own operation")
	}

	dropped, err := r.open().Reset(t.Context(), "cart_get")
	assert.NilError(t, err)
	assert.Assert(t, dropped)
	assert.Equal(t, len(r.open().Contract("cart_get").Active().Bind), 0)
}

func TestAStandInIsNoEvidence(t *testing.T) {
	r := builtinRig(t)
	r.home = r.home.StandIn()
	r.add(get(1, "/api/v2/cart", `{"total":"1.50"}`))
	r.accept()
	assert.Equal(t, r.open().Contract("cart_get").Active().Evidence, contracts.Evidence{Request: contracts.Reported, Answer: contracts.Reported})
}

func TestTrafficPicksTheGenerationAndTheSettings(t *testing.T) {
	r := builtinRig(t)
	assert.Equal(t, r.open().Contract("cart_add").Active().Name, "v2")
	entry := get(2, "/api/v1/cart?store=AB", `{"total":"1.50"}`)
	r.add(entry)
	r.add(get(1, "/api/v2/cart", `{"total":"1.50"}`))
	p := r.open()
	assert.Equal(t, p.Contract("cart_add").Active().Name, "v1")

	_, err := p.SaveSession(t.Context(), r.traffic(p, TrafficOptions{Session: true}, []hartest.Entry{entry}))
	assert.NilError(t, err)
	config, err := p.Config()
	assert.NilError(t, err)
	assert.Equal(t, config.String("store"), "AB")
}

func TestOnlyANamedAcceptVouchesForAnAssumedRequest(t *testing.T) {
	r := builtinRig(t)
	r.accept()
	assert.Equal(t, r.blockers("charge"), "charge has a request that is only assumed")
	r.accept("charge")
	assert.Equal(t, r.blockers("charge"), "")
}

func TestEffectOfAssumesTheWorst(t *testing.T) {
	r := builtinRig(t)
	p := r.open()
	for entry, want := range map[*hartest.Entry]contracts.Effect{
		new(post(1, "/api/step", `{"step":"setup"}`, "")):            contracts.Read,
		new(post(1, "/api/step", `{"step":"CHARGE"}`, "")):           contracts.Money,
		new(post(1, "/api/step", `{"step":["setup","charge"]}`, "")): contracts.Money,
		new(post(1, "/api/step", `{"step":"other"}`, "")):            contracts.Money,
		new(post(1, "/API/v9/pay/", `{}`, "")):                       contracts.Money,
		new(post(1, "/api/other", `{}`, "")):                         contracts.Write,
		new(post(1, "/graphql", `{"query":"{cart{id}}"}`, "")):       contracts.Read,
		new(get(1, "/api/other", "")):                                contracts.Read,
	} {
		assert.NilError(t, p.NewTraffic(TrafficOptions{}).Read(t.Context(), strings.NewReader(string(hartest.HAR(*entry))), func(e *har.Exchange) {
			assert.Equal(t, p.EffectOf(e), want, "%s %s", entry.URL, entry.Body)
		}))
	}
}

func TestConfig(t *testing.T) {
	r := builtinRig(t)
	p, ctx := r.open(), t.Context()
	for _, tc := range [][3]string{
		{"stroe", "AB", `"stroe" is not a setting of this pack`},
		{"store", "ab", "it must match [A-Z]+"},
		{"pay.max", "1e9", "write a number with a point"},
		{"timeout", "0s", "above zero"},
		{"endpoints", `{"cart_add":{"base":"evil.example","path":"/x"}}`, "evil.example is not one of the pack's hosts"},
		{"endpoints", `{"cart_add":{"json":{"n":"{count}"}}}`, "{count} is not an argument"},
		{"endpoints", `{"nothing":{}}`, `no operation "nothing"`},
		{"profiles", `{"default":{"hosts":["evil.example"]}}`, "query and headers"},
	} {
		assert.ErrorContains(t, p.Configure(ctx, map[string]string{tc[0]: tc[1]}), tc[2])
	}
	assert.ErrorContains(t, p.ConfigureByTool(ctx, map[string]string{"pay.max": "1"}), "kalka config shop pay.max VALUE")
	assert.NilError(t, p.ConfigureByTool(ctx, map[string]string{"store": "AB"}))
	assert.NilError(t, p.Configure(ctx, map[string]string{
		"pay.max":   "10.50",
		"endpoints": `{"cart_add":{"method":"put","base":"api","path":"/v3/items/{sku}","json":null}}`,
		"profiles":  `{"default":{"query":{"app":"2","os":null}}}`,
	}))
	p, err := p.Current(ctx)
	assert.NilError(t, err)
	config, err := p.Config()
	assert.NilError(t, err)
	assert.Equal(t, config.String("store")+" "+config.String("pay.max")+" "+config.Duration(SettingTimeout).String(), "AB 10.50 30s")
	v := p.Contract("cart_add").Active()
	assert.Equal(t, v.Route.String()+" "+string(v.JSON)+string(v.Resolved.Query), `PUT shop.example/api/v3/items/{sku} {"app":"2"}`)

	sealed, err := p.Sealed(ctx, "cart_add")
	assert.NilError(t, err)
	assert.Equal(t, len(sealed.Contracts), 1)
	assert.Equal(t, sealed.Contract("cart_add").Active().Name, "v2")
}

func TestTrafficWithNoLoginReplacesNeitherSessionNorSettings(t *testing.T) {
	r := builtinRig(t)
	manifest := r.fsys.(fstest.MapFS)[manifestFile]
	manifest.Data = bytes.Replace(manifest.Data, []byte(`"capture":{`), []byte(`"capture":{"logged_in":["cookie.sid","header.x-token"],`), 1)
	p := r.open()
	for i, header := range []http.Header{{"Cookie": {"sid=one"}, "X-Token": {"first"}}, {"X-Token": {"sanitised"}}, {"Cookie": {"visitor=two"}}} {
		entry := get(i+1, "/api/v2/cart?store="+"ABC"[i:i+1], "{}")
		entry.Header = header
		saved, err := p.SaveSession(t.Context(), r.traffic(p, TrafficOptions{Session: true}, []hartest.Entry{entry}))
		assert.NilError(t, err)
		assert.Equal(t, saved.LoggedIn, i == 0)
	}
	secrets, err := p.Vault().Read()
	assert.NilError(t, err)
	config, err := p.Config()
	assert.NilError(t, err)
	assert.Equal(t, config.String("store")+" "+secrets.Hosts["shop.example"].Headers["x-token"], "A first")
}
