package contracts

import (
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
		"a new prefix":              {after: []hartest.Entry{get("/v1/shop/orders/7", 200, order)}, want: moved},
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
