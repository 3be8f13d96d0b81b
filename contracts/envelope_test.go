package contracts

import (
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestOutcomes(t *testing.T) {
	env := decode[Envelope](t, `{"payload":["payload","result"],"code":["resultCode"],"rules":[
		{"field":"resultCode","is":["WAITING_CONFIRMATION"],"outcome":"held"},
		{"field":"resultCode","contains":["session"],"outcome":"expired"},
		{"field":"resultCode","not":["ok"],"outcome":"error"},
		{"field":"success","is":["false"],"outcome":"error"},
		{"field":"[].errorCode","outcome":"error"},
		{"field":"payload.code","is":["7"],"outcome":"error"},
		{"status":[403],"outcome":"expired"}]}`)
	assert.NilError(t, env.Validate())
	for _, tc := range []struct {
		status       int
		answer, want string
	}{
		{200, `{"resultCode":"OK"}`, "ok"}, {200, `{"resultCode":null}`, "ok"}, {200, `[{"errorCode":0}]`, "ok"},
		{200, `{"resultCode":"waiting_confirmation"}`, "held"}, {200, `{"resultCode":"NO_SESSION"}`, "expired"},
		{200, `{"resultCode":"INTERNAL"}`, "error"}, {200, `{"success":false}`, "error"}, {200, `[{"errorCode":"X"}]`, "error"},
		{200, `{"payload":{"code":7}}`, "error"}, {200, `{"payload":{"resultCode":"X"},"code":7}`, "ok"},
		{200, `{"resultCode":"OK","result\u0043ode":"X"}`, "error"}, {200, `{"payload":{"code":7},"payload":null}`, "ok"},
		{403, `{}`, "expired"}, {401, `{}`, "expired"}, {500, `{"resultCode":"OK"}`, "error"}, {302, ``, "redirect"},
	} {
		exchanges(t, []hartest.Entry{{URL: cartURL, Status: tc.status, Answer: tc.answer}}, func(e *har.Exchange) {
			assert.Equal(t, env.Outcome(e, false), tc.want, tc.answer)
		})
	}
	exchanges(t, answers(`{"errors":[{"message":"no"}]}`), func(e *har.Exchange) {
		assert.Equal(t, (*Envelope)(nil).Outcome(e, true), "error")
		assert.Equal(t, (*Envelope)(nil).Outcome(e, false), "ok")
	})

	payload, at := env.Unwrap(jsontext.Value(`{"result":[1]}`))
	assert.Equal(t, string(payload)+" at "+at.String(), "[1] at result")
	code, message := env.Explain(jsontext.Value(`{"resultCode":"X","detail":[{"msg":"why"}]}`))
	assert.Equal(t, code+": "+message, "X: why")
	for _, p := range append(usualCodes, usualMessages...) {
		assert.Assert(t, len(p) > 0)
	}
	assert.ErrorContains(t, decode[Envelope](t, `{"rules":[{"is":["x"],"outcome":"error"}]}`).Validate(), `give the "field"`)
}

func TestAPatternIsHardToMiss(t *testing.T) {
	p, err := ParsePattern("POST shop.example/api/v1/orders/{id}/pay-by-*")
	assert.NilError(t, err)
	for request, want := range map[string]bool{
		"POST https://shop.example/api/v1/orders/7/pay-by-card":             true,
		"post https://SHOP.example.:8443/API/V12/Orders/7/PAY-BY-card/":     true,
		"POST https://shop.example/api/orders/v2/7/pay-by-card?x=1":         true,
		"POST https://shop.example/api/v1/orders/v2/pay-by-card":            true,
		"POST https://shop.example//api/v1/x/../orders/7/./%70ay-by-card":   true,
		"POST https://shop.example/api/v1/orders/7%2Fpay-by-card":           true,
		"POST https://shop.example/api/v1/orders/a%2Fb/pay-by-card":         true,
		"POST https://shop.example/api/v1/orders/7/%2570ay-by-card.json":    true,
		"POST https://shop.example/api;a=b/v1/orders/7/pay-by-card;jsid=42": true,
		"POST https://shop.example/api/v1/orders/7/pay-by-card/confirm":     true,
		"GET https://shop.example/api/v1/orders/7/pay-by-card":              false,
		"POST https://evilshop.example/api/v1/orders/7/pay-by-card":         false,
		"POST https://shop.example/api/v1/orders/7/payments":                false,
	} {
		method, target, _ := strings.Cut(request, " ")
		u, err := url.Parse(target)
		assert.NilError(t, err)
		assert.Equal(t, p.Matches(method, u), want, request)
	}
	assert.Assert(t, MatchHost("*.5ka.ru", "5d.5ka.ru") && !MatchHost("*.5ka.ru", "evil5ka.ru"))
}

func TestAPatternSpansSegments(t *testing.T) {
	p, err := ParsePattern("POST shop.example/api/{base...}/retry-pay*")
	assert.NilError(t, err)
	for path, want := range map[string]bool{
		"/api/orders/retry-pay": true, "/api/a/b/v1/orders/7/retry-pay-by-card/": true, "/api/a/retry-pay/confirm": true,
		"/api/retry-pay": false, "/other/a/retry-pay": false, "/api/a/b/pay": false,
	} {
		assert.Equal(t, p.Matches("POST", &url.URL{Host: "shop.example", Path: path}), want, path)
	}
}
