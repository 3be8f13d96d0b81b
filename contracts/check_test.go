package contracts

import (
	"math"
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestEveryFieldIsUsedWithoutAResult(t *testing.T) {
	const has, lacks, null = `{"id":1,"n":1}`, `{"id":1}`, `{"id":1,"n":null}`
	for name, tc := range map[string]struct {
		before, after string
		want          []string
	}{
		"removed, on one sample":        {has, lacks, []string{"breaking FIELD_REMOVED n"}},
		"null, on one sample":           {has, null, []string{"breaking FIELD_NOW_NULLABLE n"}},
		"retyped":                       {has, `{"id":1,"n":"1"}`, []string{"breaking FIELD_TYPE_CHANGED n"}},
		"retyped in one item":           {list(3, has, 0, ""), list(2, has, 1, `{"id":1,"n":[]}`), []string{"breaking FIELD_TYPE_CHANGED [].n"}},
		"the root retyped":              {has, `[]`, []string{"breaking FIELD_TYPE_CHANGED $"}},
		"absent by chance":              {list(30, has, 0, ""), list(27, has, 3, lacks), []string{"warning FIELD_NOW_OPTIONAL [].n"}},
		"absent beyond chance":          {list(30, has, 0, ""), list(15, has, 15, lacks), []string{"breaking FIELD_NOW_OPTIONAL [].n"}},
		"null by chance":                {list(30, has, 0, ""), list(29, has, 1, null), []string{"warning FIELD_NOW_NULLABLE [].n"}},
		"null beyond chance":            {list(30, has, 0, ""), list(10, has, 20, null), []string{"breaking FIELD_NOW_NULLABLE [].n"}},
		"renamed":                       {`{"total":1,"x":1}`, `{"total_sum":1,"x":1}`, []string{"breaking FIELD_REMOVED total -> total_sum", "info FIELD_ADDED total_sum"}},
		"renamed beyond recognition":    {`{"total":1,"x":1}`, `{"due":1,"x":1}`, []string{"breaking FIELD_REMOVED total -> due", "info FIELD_ADDED due"}},
		"one newcomer for two":          {`{"total":1,"coupon":1,"x":1}`, `{"total_sum":1,"x":1}`, []string{"breaking FIELD_REMOVED coupon", "breaking FIELD_REMOVED total -> total_sum", "info FIELD_ADDED total_sum"}},
		"moved":                         {`{"total":1,"x":1}`, `{"sums":{"total":1},"x":1}`, []string{"breaking FIELD_REMOVED total -> sums.total", "info FIELD_ADDED sums"}},
		"another format":                {`{"at":"2026-01-31T09:30:00Z"}`, `{"at":"31.01.2026"}`, []string{"breaking FIELD_FORMAT_CHANGED at"}},
		"a decimal with a comma":        {`{"p":"1.50"}`, `{"p":"1,50"}`, []string{"breaking FIELD_FORMAT_CHANGED p"}},
		"in a map's values":             {`{"1001":{"a":1,"b":1}}`, `{"1002":{"a":1}}`, []string{"breaking FIELD_REMOVED {}.b"}},
		"in JSON inside a string":       {`{"s":"{\"a\":1}"}`, `{"s":"{}"}`, []string{"breaking FIELD_REMOVED s(json).a"}},
		"deep in a recursive shape":     {`{"a":1,"sub":[{"a":1,"sub":[]}]}`, `{"a":1,"sub":[{"a":1,"sub":[{"a":"x","sub":[]}]}]}`, []string{"breaking FIELD_TYPE_CHANGED a"}},
		"recursion that only now shows": {`{"id":1,"a":1,"then":{"id":"x","a":1}}`, `{"id":1,"a":1,"then":{"id":"x","a":1,"then":null}}`, nil},
		"added":                         {lacks, has, []string{"info FIELD_ADDED n"}},
		"an empty list":                 {`{"items":[` + has + `]}`, `{"items":[]}`, nil},
		"null gains a type":             {null, has, nil},
		"1 beside 1.5":                  {has, `{"id":1,"n":1.5}`, nil},
		"a whole decimal":               {`{"p":"1.50"}`, `{"p":"2"}`, nil},
		"digits are no format":          {`{"house":"12"}`, `{"house":"12A"}`, nil},
		"a blank link":                  {`{"u":"https://a.example/"}`, `{"u":""}`, nil},
		"a new map key":                 {`{"1001":1}`, `{"maple":2}`, nil},
		"a nullable field, all null":    {list(1, has, 1, null), list(9, null, 0, ""), nil},
		"an optional field, not seen":   {list(1, has, 1, lacks), list(3, lacks, 0, ""), nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := accepted(t, answers(tc.before)...)
			assert.DeepEqual(t, brief(Check(c, record(t, answers(tc.after))[0]).Findings), tc.want)
		})
	}
}

func TestAFindingGivesBothCounts(t *testing.T) {
	c := accepted(t, answers(list(30, `{"id":1,"n":1}`, 0, ""))...)
	f := Check(c, record(t, answers(list(27, `{"id":1,"n":1}`, 3, `{"id":1}`)))[0]).Findings[0]
	assert.Equal(t, f.String(), "FIELD_NOW_OPTIONAL: op: [].n: expected integer in all 30 samples, got absent in 3 of 30 samples")
}

func TestChanceIsFishersExactTest(t *testing.T) {
	// C(30,9)/C(60,9) is 0.00097, and C(30,8)/C(60,8) is 0.0023.
	assert.Assert(t, math.Abs(math.Exp(logChoose(30, 9)-logChoose(60, 9))-0.000968) < 1e-6)
	assert.Assert(t, beyondChance(30, 9, 30))
	assert.Assert(t, !beyondChance(30, 8, 30))
}

func TestOnlyDeclaredFieldsBreak(t *testing.T) {
	const before = `{"basket":{"sum":"1.50","lines":[{"plu":1,"name":"x"}]},"state":"CART","promo":{"units":2},"ad":1}`
	c := accepted(t, answers(before)...)
	c.Result = decode[Type](t, `{"total":"decimal","state":"enum(CART|PAID)","units":"int?","version":"id?","items":[{"id":"id","name":"string"}]}`)
	c.Active().Bind = decode[Variant](t, `{"bind":{"total":"basket.sum","units":"promo.units","version":null,"items":"basket.lines","items[].id":"basket.lines[].plu"}}`).Bind
	assert.NilError(t, c.Validate())
	for name, tc := range map[string]struct {
		old, new string
		want     []string
		mend     Mend
	}{
		"nothing":                   {"", "", nil, 0},
		"an unused field removed":   {`,"ad":1`, "", nil, 0},
		"an optional parent null":   {`{"units":2}`, "null", nil, 0},
		"an empty list":             {`{"plu":1,"name":"x"}`, "", nil, 0},
		"a member of the set":       {"CART", "PAID", nil, 0},
		"a new member":              {"CART", "HELD", []string{"breaking VALUE_UNKNOWN state"}, MendResult},
		"renamed":                   {`"sum"`, `"final_sum"`, []string{"breaking FIELD_REMOVED basket.sum -> basket.final_sum"}, MendBind},
		"an amount with a new name": {`"sum"`, `"due"`, []string{"breaking FIELD_REMOVED basket.sum -> basket.due"}, MendBind},
		"an amount with a rival":    {`"sum":"1.50"`, `"due":"1.50","goods_sum":"1.00"`, []string{"breaking FIELD_REMOVED basket.sum"}, MendBind},
		"renamed in a list":         {`"plu"`, `"product_plu"`, []string{"breaking FIELD_REMOVED basket.lines[].plu -> basket.lines[].product_plu"}, MendBind},
		"a readable new type":       {`"1.50"`, `1.5`, []string{"breaking FIELD_TYPE_CHANGED basket.sum"}, MendAccept},
		"wrapped in an object":      {`"1.50"`, `{"amount":"1.50"}`, []string{"breaking FIELD_TYPE_CHANGED basket.sum -> basket.sum.amount"}, MendBind},
		"an unreadable new type":    {`"1.50"`, `true`, []string{"breaking FIELD_TYPE_CHANGED basket.sum"}, MendResult},
		"an unreadable format":      {`"1.50"`, `"1,50"`, []string{"breaking FIELD_FORMAT_CHANGED basket.sum"}, MendResult},
		"null":                      {`"1.50"`, `null`, []string{"breaking FIELD_NOW_NULLABLE basket.sum"}, MendResult},
		"absent in one item":        {`"name":"x"}`, `"name":"x"},{"plu":2}`, []string{"breaking FIELD_NOW_OPTIONAL basket.lines[].name"}, MendResult},
		"an optional field retyped": {`"units":2`, `"units":[]`, []string{"breaking FIELD_TYPE_CHANGED promo.units"}, MendResult},
		"an optional field gone":    {`"units":2`, ``, []string{"warning FIELD_REMOVED promo.units"}, MendBind},
	} {
		t.Run(name, func(t *testing.T) {
			found := Check(c, record(t, answers(strings.Replace(before, tc.old, tc.new, 1)), c)[0]).Findings.Only(Breaking, Warning)
			assert.DeepEqual(t, brief(found), tc.want)
			if len(found) > 0 {
				assert.Equal(t, found[0].Mend, tc.mend)
			}
		})
	}
}

func TestRequests(t *testing.T) {
	post := func(query, body string) hartest.Entry {
		return hartest.Entry{Method: http.MethodPost, URL: cartURL + query, Body: body, Answer: "{}"}
	}
	const body = `{"sku":"a","qty":1}`
	withHeader := post("", body)
	withHeader.Header = http.Header{"X-Cart-Version": {"1"}}
	refused := post("", `{"other":1}`)
	refused.Status = http.StatusBadRequest
	form := post("", "sku=a&qty=1")
	form.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	for name, tc := range map[string]struct {
		sent []hartest.Entry
		want []string
	}{
		"the same":          {[]hartest.Entry{post("", `{"qty":1.5,"sku":"b"}`)}, nil},
		"a new field":       {[]hartest.Entry{post("", `{"sku":"a","qty":1,"uom":"kg"}`)}, []string{"breaking REQUEST_FIELD_ADDED body.uom"}},
		"sometimes a field": {[]hartest.Entry{post("", body), post("", `{"sku":"a","qty":1,"uom":"kg"}`)}, []string{"info REQUEST_FIELD_ADDED body.uom"}},
		"a new parameter":   {[]hartest.Entry{post("?mode=x", body)}, []string{"breaking REQUEST_FIELD_ADDED query.mode"}},
		"a new header":      {[]hartest.Entry{withHeader}, []string{"warning REQUEST_FIELD_ADDED header.x-cart-version"}},
		"a dropped field":   {[]hartest.Entry{post("", `{"sku":"a"}`)}, []string{"breaking REQUEST_FIELD_CHANGED body.qty"}},
		"a retyped field":   {[]hartest.Entry{post("", `{"sku":"a","qty":"1"}`)}, []string{"breaking REQUEST_FIELD_CHANGED body.qty"}},
		"another encoding":  {[]hartest.Entry{form}, []string{"breaking REQUEST_FIELD_CHANGED body"}},
		"one that failed":   {[]hartest.Entry{refused}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c, f := accepted(t, post("", body)), record(t, tc.sent)[0]
			c.Effect = Money // for which nothing is put down to chance
			assert.DeepEqual(t, brief(Check(c, f).Findings), tc.want)

			mended := c.Accept(c.Active(), record(t, []hartest.Entry{post("", body)})[0].Replace(f), true)
			assert.DeepEqual(t, brief(Check(mended, f).Findings), []string(nil))

			c.Effect = Read
			assert.Assert(t, !Check(c, f).Findings.Break(), "a read's request never breaks")
		})
	}
}

func TestWhatIsNotAnAnswer(t *testing.T) {
	page := func(status int, text string) hartest.Entry {
		return hartest.Entry{Status: status, Answer: "<html><body>" + text + "</body></html>", AnswerType: "text/html"}
	}
	for name, tc := range map[string]struct {
		path   string
		after  hartest.Entry
		want   []string
		unseen string
	}{
		"gone":               {"", hartest.Entry{Status: 410, Answer: "{}"}, []string{"breaking ROUTE_GONE"}, ""},
		"a stale id":         {"/41", hartest.Entry{Status: 404, Answer: "{}"}, nil, "stale id"},
		"a stale query id":   {"?order_id=41", hartest.Entry{Status: 404, Answer: "{}"}, nil, "stale id"},
		"a method gone":      {"/41", hartest.Entry{Status: 405, Answer: "{}"}, []string{"breaking ROUTE_GONE"}, ""},
		"a page":             {"", page(200, "Welcome"), []string{"breaking BODY_KIND_CHANGED"}, ""},
		"a bot check":        {"", page(200, "Solve the CAPTCHA"), nil, "bot check"},
		"a login form":       {"", page(200, `<input type="password">`), nil, "expired"},
		"an expired session": {"", hartest.Entry{Status: 401, Answer: `{"error":"x"}`}, nil, "expired"},
		"an outage":          {"", page(503, "Later"), nil, "only errors (HTTP 503)"},
		"a missing body":     {"", hartest.Entry{Status: 304}, nil, "not saved"},
	} {
		t.Run(name, func(t *testing.T) {
			c := accepted(t, hartest.Entry{URL: cartURL + tc.path, Answer: `{"a":1}`})
			tc.after.URL = cartURL + tc.path
			checked := Check(c, record(t, []hartest.Entry{tc.after})[0])
			assert.DeepEqual(t, brief(checked.Findings), tc.want)
			assert.Equal(t, checked.Unseen == "", tc.unseen == "")
			assert.Assert(t, strings.Contains(checked.Unseen, tc.unseen), checked.Unseen)
		})
	}
}

func TestARequestThatChangesInsideItsStrings(t *testing.T) {
	mutation := func(document string) string { return `{"query":"mutation Pay($a: Int) ` + document + `"}` }
	for _, tc := range []struct {
		before, after string
		want          []string
	}{
		{`{"at":"2026-01-31T09:30:00Z","sum":"1.50"}`, `{"at":"31.01.2026","sum":"2"}`, []string{"breaking REQUEST_FIELD_CHANGED body.at"}},
		{`{"sum":"1.50"}`, `{"sum":"1,50 RUB"}`, []string{"breaking REQUEST_FIELD_CHANGED body.sum"}},
		{mutation("{ pay(roubles: $a) { id } }"), mutation("{pay(kopecks: $a) { id }}"), []string{"breaking REQUEST_FIELD_CHANGED body.query"}},
		{mutation("{ pay(roubles: $a) { id } }"), mutation("{pay(roubles:$a){id state}}"), nil},
	} {
		post := func(body string) hartest.Entry {
			return hartest.Entry{Method: http.MethodPost, URL: cartURL, Body: body, Answer: "{}"}
		}
		c := accepted(t, post(tc.before))
		assert.DeepEqual(t, brief(Check(c, record(t, []hartest.Entry{post(tc.after)})[0]).Findings), tc.want)
	}
}

func TestCheckLeavesItsFixtureAsItWas(t *testing.T) {
	c := accepted(t, answers(`{"limits":{"1001":1,"1002":2}}`)...)
	f := record(t, answers(`{"limits":{"annika":5}}`))[0]
	before := encode(t, f)
	assert.Check(t, len(Check(c, f).Findings) == 0)
	assert.Equal(t, encode(t, f), before)
	assert.Check(t, c.Active().Conformed(f).Outcomes[fixtures.OK].Answer.Field("limits").IsMap())
}

func TestEveryRuleHasAWholeRow(t *testing.T) {
	for _, row := range ruleTable {
		assert.Check(t, row.purpose != "" && row.when != "" && row.severity != "" && row.sound != nil, row.id)
	}
}
