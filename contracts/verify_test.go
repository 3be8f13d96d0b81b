package contracts

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestRouteMoved(t *testing.T) {
	const order = `{"id":1,"total":2,"state":"x"}`
	get := func(path string, status int, answer string) hartest.Entry {
		return hartest.Entry{URL: "https://shop.example" + path, Status: status, Answer: answer}
	}
	moved, added := []string{"breaking ROUTE_MOVED"}, []string{"info ROUTE_ADDED"}
	for name, tc := range map[string]struct {
		after []hartest.Entry
		known bool
		want  []string
	}{
		"a new version":             {after: []hartest.Entry{get("/v2/orders/7", 200, order)}, want: moved},
		"a trailing slash":          {after: []hartest.Entry{get("/v1/orders/7/", 200, order)}, want: moved},
		"a new prefix":              {after: []hartest.Entry{get("/v1/shop/orders/7", 200, order)}, want: added},
		"a prefix, the old failing": {after: []hartest.Entry{get("/v1/orders/7", 404, "{}"), get("/v1/shop/orders/7", 200, order)}, want: moved},
		"a new word, the old gone":  {after: []hartest.Entry{get("/v1/orders/7", 405, "{}"), get("/v1/purchases/7", 200, order)}, want: moved},
		"a sibling that is alike":   {after: []hartest.Entry{get("/v1/returns/7", 200, order)}, want: added},
		"both versions in use":      {after: []hartest.Entry{get("/v1/orders/7", 200, order), get("/v2/orders/7", 200, order)}, want: added},
		"a version the pack knows":  {after: []hartest.Entry{get("/v2/orders/7", 200, order)}, known: true, want: added},
		"a version that only fails": {after: []hartest.Entry{get("/v2/orders/7", 404, "{}")}, want: added},
	} {
		t.Run(name, func(t *testing.T) {
			c := accepted(t, get("/v1/orders/7", 200, order))
			verdict := Verify([]*Contract{c}, record(t, tc.after), func(fixtures.Route) bool { return tc.known })
			assert.DeepEqual(t, brief(verdict.Findings()), tc.want)
		})
	}
}

func TestOnlyTrafficThatShowsAFieldClearsIt(t *testing.T) {
	c := accepted(t, answers(`{"items":[{"id":1,"n":1}]}`)...)
	finding := Check(c, record(t, answers(`{"items":[{"id":1}]}`))[0]).Findings[0]
	for answer, want := range map[string]bool{
		`{"items":[{"id":1,"n":1}]}`: true, `{"items":[]}`: false, `{"items":[{"id":1,"n":"1"}]}`: false, `{"items":[{"id":1,"n":1},{"id":1}]}`: false,
	} {
		assert.Equal(t, Check(c, record(t, answers(answer))[0]).Clears(finding), want, answer)
	}
}

func TestIgnores(t *testing.T) {
	const entry = `[{"rule":"FIELD_REMOVED","route":"GET shop.example/v1/cart","field":"ad","reason":"a trial","expires":"2999-01-31"}]`
	for _, tc := range [][3]string{
		{"", "", "info"},
		{`"route":"GET shop.example/v1/cart",`, "", "info"},
		{"/v1/cart", "/v1/orders", "breaking"},
		{`"ad"`, `"a"`, "breaking"},
		{"FIELD_REMOVED", "FIELD_NOW_NULLABLE", "breaking"},
		{"2999", "2020", "breaking"},
	} {
		c := accepted(t, answers(`{"ad":{"link":1,"text":1}}`)...)
		c.Active().Ignores = *decode[Ignores](t, strings.Replace(entry, tc[0], tc[1], 1))
		assert.NilError(t, c.Active().Ignores.Validate())
		assert.DeepEqual(t, brief(Check(c, record(t, answers(`{"ad":{"text":1}}`))[0]).Findings), []string{tc[2] + " FIELD_REMOVED ad.link"})
	}
	for _, tc := range [][3]string{
		{"FIELD_REMOVED", "FIELD_GONE", "is not a rule"},
		{`"route":"GET shop.example/v1/cart","field":"ad",`, "", `give a "route"`},
		{"a trial", " ", `give a "reason"`},
		{"2999-01-31", "never", `give "expires"`},
	} {
		assert.ErrorContains(t, decode[Ignores](t, strings.Replace(entry, tc[0], tc[1], 1)).Validate(), tc[2])
	}
}
