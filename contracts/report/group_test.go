package report

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
)

// answers gives the routes /cart, /news and /stock one answer each.
func answers(docs ...string) []hartest.Entry {
	var entries []hartest.Entry
	for i, doc := range docs {
		entries = append(entries, get("shop.example/"+[]string{"cart", "news", "stock"}[i], doc))
	}
	return entries
}

func TestOneCauseIsSaidOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after []hartest.Entry
		want          string
	}{
		"snake_case": {
			answers(`{"unitPrice":1,"itemCount":"a"}`, `{"x":{"leadText":"a"}}`), answers(`{"unit_price":1,"item_count":"a"}`, `{"x":{"lead_text":"a"}}`),
			"FIELD_REMOVED: get_cart, get_news: 3 names went to snake_case: itemCount (likely now item_count), ",
		},
		"camelCase in a request": {
			[]hartest.Entry{post("shop.example/cart", `{"a_b":1,"c_d":1,"e_f":1}`)}, []hartest.Entry{post("shop.example/cart", `{"aB":1,"cD":1,"eF":1}`)},
			"REQUEST_FIELD_CHANGED: post_cart: 3 names went to camelCase: ",
		},
		"a wrapper": {
			answers(`{"total":1,"label":"a","open":true}`), answers(`{"basket":{"total":1,"label":"a","open":true}}`),
			"FIELD_REMOVED: get_cart: 3 fields moved into basket: ",
		},
		"one move everywhere": {
			answers(`{"price":1,"a":"b"}`, `{"items":[{"price":1,"a":"b"}]}`), answers(`{"unit_price":1,"a":"b"}`, `{"items":[{"unit_price":1,"a":"b"}]}`),
			"FIELD_REMOVED: get_cart, get_news: price may now be unit_price, in 2 places: ",
		},
		"one retype everywhere": {
			answers(`{"id":1}`, `{"x":{"id":1}}`, `[{"id":1}]`), answers(`{"id":"a"}`, `{"x":{"id":"a"}}`, `[{"id":"a"}]`),
			"FIELD_TYPE_CHANGED: get_cart, get_news, get_stock: id is now string, in 3 places: ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := verified(t, tc.before, "", tc.after...)
			assert.Assert(t, cmp.Contains(Lines(r.Findings)[0], tc.want))
			assert.Equal(t, len(Commands(r.Findings)), 1)
			text := render(t, "text", r, Options{})
			assert.Assert(t, strings.HasPrefix(text, "next: kalka contracts accept "), text)
			assert.Assert(t, strings.Count(text, "breaking: ") == 1, text)
		})
	}
}

func TestManyFindingsMakeAShortReport(t *testing.T) {
	var before, after []string
	for i := range 26 * 4 {
		object := fmt.Sprintf(`"part%c%c":{"%%s%[1]c%[2]c":%%s,"kept":1}`, 'A'+i/26, 'a'+i%26)
		before, after = append(before, fmt.Sprintf(object, "old", "1")), append(after, fmt.Sprintf(object, "old", "true"))
	}
	r := verified(t, answers("{"+strings.Join(before, ",")+"}"), "", answers("{"+strings.Join(after, ",")+"}")...)
	assert.Equal(t, len(r.Findings), len(before))
	assert.Equal(t, len(Lines(r.Findings)), 1)
	for _, format := range []string{"text", "markdown"} {
		out := render(t, format, r, Options{})
		assert.Assert(t, strings.Count(out, "\n") < 35, out)
		assert.Assert(t, cmp.Contains(out, "and 88 more: see --format json"))
	}

	edits, err := r.Pack.Accept(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, strings.Count(Edit(edits[0]), "\n"), maxChanges+2)
}

func TestAFindingNamesItsCaseAndBothWaysToAccept(t *testing.T) {
	r := verified(t, answers(`[{"type":"card","amount":1,"id":1},{"type":"note","id":2}]`), "", answers(`[{"type":"card","sum":1,"id":1}]`)...)
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		out := render(t, format, r, Options{})
		assert.Check(t, cmp.Contains(out, "[].amount if [].type=card"), format)
		assert.Check(t, cmp.Regexp(`(?s)accept --pack shop get_cart.*if the old form still occurs too.*accept --pack shop --also get_cart`, out), format)
	}
}
