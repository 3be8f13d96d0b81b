package contracts

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// tooMany is more new fields or routes than are compared one by one.
const tooMany = maxCompared + 20

func nthWord(n int) string {
	return fmt.Sprintf("the%ca%co%ci", "bdklmnprst"[n%10], "bdklmnprst"[n/10%10], "bdklmnprst"[n/100])
}

// wideObject has some members, and then many, each made by a format from a word.
func wideObject(members, format string, first int) string {
	for i := range tooMany {
		members += fmt.Sprintf(`,"`+format+`":true`, nthWord(first+i))
	}
	return "{" + members + "}"
}

func TestARenameIsFoundAmongManyNewFields(t *testing.T) {
	t.Parallel()
	const address = `{"lane":1,"house":1,"floor":1}`
	for name, tc := range map[string]struct{ before, after, want string }{
		"another spelling":     {before: `"unitPrice":1`, after: `"unit_price":1`, want: "unit_price"},
		"a rare word":          {before: `"unitPrice":1`, after: `"price":1`, want: "price"},
		"the same members":     {before: `"place":` + address, after: `"spot":` + address, want: "spot"},
		"a move":               {before: `"price":1`, after: `"cost":{"price":1}`, want: "cost.price"},
		"only a common word":   {before: `"priceFlag":true`, after: `"other":1`},
		"a mere neighbour":     {before: `"price":1`, after: `"weight":1`},
		"a word, another type": {before: `"unitPrice":1`, after: `"listPrice":"a b"`},
	} {
		t.Run(name, func(t *testing.T) {
			c := accepted(t, answers("{"+tc.before+"}")...)
			breaking := Check(c, record(t, answers(wideObject(tc.after, "%sFlag", 0)))[0]).Findings.Only(Breaking)
			assert.Equal(t, len(breaking), 1)
			assert.Equal(t, breaking[0].Likely, tc.want)
		})
	}
}

func TestManyFieldsOfARequestDoNotComeAndGoByChance(t *testing.T) {
	t.Parallel()
	put := func(first int) hartest.Entry {
		return hartest.Entry{Method: http.MethodPut, URL: cartURL, Body: wideObject(`"count":1`, "%s", first), Answer: `{}`}
	}
	findings := Check(accepted(t, put(0)), record(t, []hartest.Entry{put(tooMany)})[0]).Findings
	assert.Equal(t, len(findings.Only(Breaking)), 2*tooMany)
}

func TestAMoveIsFoundAmongManyNewRoutes(t *testing.T) {
	t.Parallel()
	const usual, order = `{"count":1,"total":2,"open":true}`, `{"count":1,"total":2,"courier":true}`
	get := func(path string, status int, answer string) hartest.Entry {
		return hartest.Entry{URL: "https://shop.example" + path, Status: status, Answer: answer}
	}
	for path, answer := range map[string]string{"/v2/orders": usual, "/v1/shop/orders": usual, "/v1/purchases": order} {
		after := []hartest.Entry{get("/v1/orders", http.StatusGone, `{}`), get(path, 200, answer)}
		for i := range tooMany {
			after = append(after, get("/v1/"+nthWord(i), 200, usual))
		}
		c := accepted(t, get("/v1/orders", 200, answer))
		found := Verify([]*Contract{c}, record(t, after), func(fixtures.Route) bool { return false }).Findings()[0]
		assert.Equal(t, found.Rule, RouteMoved, path)
		assert.Assert(t, strings.HasSuffix(found.Got, path), found.Got)
	}
}
