package report

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func get(url, answer string) hartest.Entry {
	return hartest.Entry{URL: "https://" + url, Answer: answer}
}

func post(url, body string) hartest.Entry {
	return hartest.Entry{Method: "POST", URL: "https://" + url, Body: body, Answer: `{"done":true}`}
}

var (
	cart    = get("shop.example/cart", `{"total":"1.50","count":1,"coupon":"a","items":[{"sku":"a","price":{"amount":1,"unit":"b"}}]}`)
	news    = get("shop.example/news", `{"stories":[{"title":"a","lead":"b"},{"title":"c","lead":"d"}]}`)
	profile = get("id.shop.example/profile", `{"plan":"a"}`)
	addItem = post("shop.example/cart/items", `{"sku":"a"}`)
	logout  = post("id.shop.example/logout", `{}`)

	shortNews = get("shop.example/news", `{"stories":[{"title":"a","lead":"b"},{"title":"c"}]}`) // a warning
	drift     = []hartest.Entry{
		get("shop.example/cart", `{"sum":"1.50","count":1,"items":[{"sku":"a","price":{"amount":"1","unit":"b"}}]}`),
		shortNews,
		post("shop.example/cart/items", `{"sku_code":"a"}`),
		get("shop.example/offers", `{"offers":[{"title":"a"},{}]}`),
		{URL: profile.URL, Status: 500, Answer: `{}`},
	}
)

const ignores = `"ignore": [
    {"rule": "FIELD_REMOVED", "field": "coupon", "reason": "coupons are off", "expires": "2999-01-31"},
    {"rule": "FIELD_TYPE_CHANGED", "route": "GET shop.example/cart", "field": "items[].price", "reason": "being migrated", "expires": "2020-01-31"}
  ],`

// verified accepts some traffic as the pack ./shop of a new working folder, gives
// it the ignores, and verifies other traffic against it.
func verified(t *testing.T, accepted []hartest.Entry, ignores string, now ...hartest.Entry) *pack.Report {
	t.Helper()
	home := pack.HomeAt(t.TempDir())
	t.Chdir(t.TempDir())
	t.Setenv("GITHUB_WORKSPACE", "")
	t.Setenv("CI_PROJECT_DIR", "")
	open := func() *pack.Pack {
		p, err := pack.OpenOrNew("shop", home)
		assert.NilError(t, err)
		return p
	}
	read := func(p *pack.Pack, entries []hartest.Entry) *pack.Traffic {
		traffic := p.NewTraffic(pack.TrafficOptions{})
		assert.NilError(t, traffic.Read(t.Context(), bytes.NewReader(hartest.HAR(entries...))))
		return traffic
	}
	p := open()
	_, err := p.Import(t.Context(), read(p, accepted), false)
	assert.NilError(t, err)
	_, err = open().Accept(t.Context())
	assert.NilError(t, err)

	manifest := filepath.Join("shop", "pack.json")
	data, err := os.ReadFile(manifest)
	assert.NilError(t, err)
	assert.NilError(t, os.WriteFile(manifest, bytes.Replace(data, []byte("{"), []byte("{\n  "+ignores), 1), 0o600))

	p = open()
	r, err := p.Verify(t.Context(), read(p, now).Fixtures())
	assert.NilError(t, err)
	return r
}

func shop(t *testing.T, now ...hartest.Entry) *pack.Report {
	t.Helper()
	return verified(t, []hartest.Entry{cart, news, profile, addItem, logout}, ignores, now...)
}

func render(t *testing.T, format string, r *pack.Report, o Options) string {
	t.Helper()
	write, err := Format(format)
	assert.NilError(t, err)
	var b strings.Builder
	assert.NilError(t, write(&b, r, o))
	return b.String()
}
