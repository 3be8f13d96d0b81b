package contracts

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestLikeIsComparedWithLike(t *testing.T) {
	const (
		card     = `{"type":"card","amount":5,"shop":{"name":"m"}}`
		transfer = `{"bank":"b","amount":"5.00","type":"transfer"}`
		feed     = "[" + card + "," + transfer + "]"
		app      = `{"type":"browser","id":"a","name":"n","hash":"h","created":1,"active":true}`
		events   = `[{"type":"Saved","data":{"path":"p"}},{"type":"Moved","data":{"to":"t"}}]`
		thread   = `{"kind":"post","title":"t","replies":[{"kind":"more","count":1,"title":"t","replies":[]},{"kind":"post","title":"t","replies":[]}]}`
	)
	for name, tc := range map[string]struct {
		before, after string
		want          []string
	}{
		"one case of two":             {feed, "[" + transfer + "]", nil},
		"a new case":                  {feed, `[{"type":"fee","reason":"r"}]`, []string{"warning CASE_ADDED []"}},
		"removed in one case":         {feed, `[{"type":"card","amount":5},` + transfer + "]", []string{"breaking FIELD_REMOVED [].shop"}},
		"the other case's type":       {feed, `[{"type":"card","amount":"5.00","shop":{"name":"m"}}]`, []string{"breaking FIELD_TYPE_CHANGED [].amount"}},
		"broken beside a new case":    {feed, `[{"type":"fee"},{"type":"card","amount":5,"shop":{}}]`, []string{"breaking FIELD_REMOVED [].shop.name", "warning CASE_ADDED []"}},
		"below the tag":               {events, `[{"type":"Moved","data":{"path":"p"}}]`, []string{"breaking FIELD_REMOVED [].data.to"}},
		"a tag inside a tag":          {`{"type":"a","in":` + feed + `}`, `{"type":"a","in":[{"type":"card","amount":5}]}`, []string{"breaking FIELD_REMOVED in[].shop"}},
		"in a map":                    {`{"1001":` + card + `,"1002":` + transfer + `}`, `{"1003":{"type":"transfer","amount":"1.00"}}`, []string{"breaking FIELD_REMOVED {}.bank"}},
		"in a recursive shape":        {thread, `{"kind":"post","title":"t","replies":[{"kind":"more","title":"t","replies":[]}]}`, []string{"breaking FIELD_REMOVED count"}},
		"the tag is gone":             {card, `{"amount":5,"shop":{"name":"m"}}`, []string{"breaking FIELD_REMOVED type"}},
		"the tag is a number":         {card, `{"type":7,"amount":5,"shop":{"name":"m"}}`, []string{"breaking FIELD_TYPE_CHANGED type"}},
		"a tag that may not be kept":  {card, `{"type":"ann@mail.example"}`, []string{"warning CASE_ADDED $"}},
		"a tag that ends in type":     {`{"event_type":"paid","sum":1}`, `{"event_type":"left","why":"w"}`, []string{"warning CASE_ADDED $"}},
		"a new value of the same":     {`{"account_type":"debit","sum":1}`, `{"account_type":"savings","sum":1}`, nil},
		"a new tag hides no retype":   {app, strings.NewReplacer("browser", "ios", `"created":1`, `"created":"x"`).Replace(app), []string{"breaking FIELD_TYPE_CHANGED created", "warning CASE_ADDED $"}},
		"a result that is no success": {`{"result":"success","arguments":{"n":1}}`, `{"result":"no such file","arguments":{}}`, []string{"warning CASE_ADDED $"}},

		"null for a list":          {`{"tags":["a"]}`, `{"tags":null}`, nil},
		"{} for a list":            {`{"tags":["a"]}`, `{"tags":{}}`, nil},
		"[] for a map":             {`{"by":{"1001":1}}`, `{"by":[]}`, nil},
		"a map for []":             {`{"by":[]}`, `{"by":{"1001":1}}`, nil},
		"a full list for a map":    {`{"by":{"1001":1}}`, `{"by":[1]}`, []string{"breaking FIELD_TYPE_CHANGED by"}},
		"[] for a record":          {`{"me":{"id":1}}`, `{"me":[]}`, []string{"breaking FIELD_TYPE_CHANGED me"}},
		"a list that is gone":      {`{"n":1,"tags":["a"]}`, `{"n":1}`, []string{"breaking FIELD_REMOVED tags"}},
		"null for an optional one": {`[{"id":1,"n":1},{"id":1}]`, `[{"id":1,"n":null}]`, nil},
		"the last page":            {`{"n":1,"paging":{"next_cursor":"a"},"@odata.nextLink":"b"}`, `{"n":1,"paging":{"next_cursor":null}}`, nil},
		"a renamed page token":     {`{"nextCursor":"a"}`, `{"next_cursor":"a"}`, []string{"breaking FIELD_REMOVED nextCursor -> next_cursor"}},
		"not a page token":         {`{"n":1,"next_payment":"a"}`, `{"n":1}`, []string{"breaking FIELD_REMOVED next_payment"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := decode[Contract](t, encode(t, accepted(t, answers(tc.before)...)))
			assert.DeepEqual(t, brief(Check(c, record(t, answers(tc.after))[0]).Findings.Only(Breaking, Warning)), tc.want)
		})
	}
}

func TestAnotherQuestionExcusesOnlyWhatItExplains(t *testing.T) {
	const full = `{"id":1,"name":"n","price":2}`
	ask := func(query, answer string) hartest.Entry { return hartest.Entry{URL: cartURL + query, Answer: answer} }
	send := func(body, answer string) hartest.Entry {
		return hartest.Entry{Method: http.MethodPost, URL: cartURL, Body: body, Answer: answer}
	}
	query := func(selection, answer string) hartest.Entry {
		return send(`{"query":"query Cart { cart { `+selection+` } }"}`, `{"data":{"cart":`+answer+`}}`)
	}
	type entries = []hartest.Entry
	noPrice := []string{"breaking FIELD_REMOVED price"}
	for name, tc := range map[string]struct {
		before, after entries
		want          []string
	}{
		"not asked for":           {entries{ask("?fields=id,name,price", full)}, entries{ask("?fields=id", `{"id":1}`)}, nil},
		"a list where none was":   {entries{ask("", full)}, entries{ask("?$select=id", `{"id":1}`)}, nil},
		"asked for, and missing":  {entries{ask("", full)}, entries{ask("?fields=id,price", `{"id":1}`)}, noPrice},
		"a list in the body":      {entries{send(`{"fields":["id","price"]}`, `{"id":1,"price":2}`)}, entries{send(`{"fields":["id"]}`, `{"id":1}`)}, nil},
		"all that was asked for":  {entries{send(`{"fields":["price"]}`, `{"price":2}`)}, entries{send(`{"fields":["price"]}`, `{}`)}, noPrice},
		"a shorter selection":     {entries{query("id price", `{"id":1,"price":2}`)}, entries{query("id", `{"id":1}`)}, nil},
		"another view":            {entries{ask("", full)}, entries{ask("", full), ask("?ids_only=true", `{"id":1}`)}, []string{"warning CASE_ADDED $"}},
		"a view and a rename":     {entries{ask("", full)}, entries{ask("?view=short", `{"id":1,"name":"n","price_sum":2}`)}, []string{"breaking FIELD_REMOVED price -> price_sum"}},
		"a view and a retype":     {entries{ask("", full)}, entries{ask("?fields=id", `{"id":"1"}`)}, []string{"breaking FIELD_TYPE_CHANGED id"}},
		"a filter or a page":      {entries{ask("", full)}, entries{ask("?status=open&limit=5", `{"id":1,"name":"n"}`)}, noPrice},
		"both questions accepted": {entries{ask("", full), ask("?ids_only=true", `{"id":1}`)}, entries{ask("", `{"id":1,"name":"n"}`)}, noPrice},
		"the short one of both":   {entries{ask("", full), ask("?ids_only=true", `{"id":1}`)}, entries{ask("?ids_only=true", `{"id":1}`)}, nil},
		"not expanded":            {entries{ask("?expand=shop", `{"shop":{"id":"a"}}`)}, entries{ask("", `{"shop":"a"}`)}, nil},
		"expand and a scalar":     {entries{ask("?expand=all", full)}, entries{ask("", `{"id":1,"name":"n"}`)}, noPrice},
		"an echo, not sent":       {entries{send(`{"name":"n","price":2}`, full)}, entries{send(`{"name":"n"}`, `{"id":1,"name":"n"}`)}, []string{"warning REQUEST_FIELD_CHANGED body.price"}},
		"an echo, sent":           {entries{send(`{"name":"n","price":2}`, full)}, entries{send(`{"name":"n","price":2,"x":1}`, `{"id":1,"name":"n"}`)}, append(noPrice, "warning REQUEST_FIELD_ADDED body.x")},
		"a switch that's written": {entries{send(`{"show_name":true}`, full)}, entries{send(`{"show_name":false}`, `{"id":1,"name":"n"}`)}, noPrice},
	} {
		t.Run(name, func(t *testing.T) {
			c := decode[Contract](t, encode(t, accepted(t, tc.before...)))
			assert.DeepEqual(t, brief(Check(c, record(t, tc.after)[0]).Findings.Only(Breaking, Warning)), tc.want)
		})
	}
}

func TestAContractThatCountsNoSamplesIsAsStrictAsEver(t *testing.T) {
	c := accepted(t, hartest.Entry{Method: http.MethodPost, URL: cartURL, Body: `{"a":1,"b":1}`, Answer: `{"a":1,"b":1}`})
	c.Active().Samples, c.Active().Questions = 0, nil
	f := record(t, []hartest.Entry{{Method: http.MethodPost, URL: cartURL, Body: `{"a":1}`, Answer: `{"a":1}`}})[0]
	assert.DeepEqual(t, brief(Check(c, f).Findings), []string{"breaking FIELD_REMOVED b", "breaking REQUEST_FIELD_CHANGED body.b"})
}

func TestADerivedRequest(t *testing.T) {
	post := func(n int, body string) []hartest.Entry {
		return slices.Repeat([]hartest.Entry{{Method: http.MethodPost, URL: cartURL, Body: body, Answer: `{"id":1,"city":null}`}}, n)
	}
	const body = `{"sku":"a","qty":1}`
	for name, tc := range map[string]struct {
		before, after []hartest.Entry
		breaks        bool
	}{
		"drops a field once":          {before: post(1, body), after: post(1, `{"sku":"a"}`)},
		"adds a field once":           {before: post(3, body), after: post(1, `{"sku":"a","qty":1,"uom":"kg"}`)},
		"drops a field beyond chance": {before: post(5, body), after: post(5, `{"sku":"a"}`), breaks: true},
		"adds a field many times":     {before: post(1, body), after: post(10, `{"sku":"a","qty":1,"uom":"kg"}`), breaks: true},
		"renames a field":             {before: post(1, body), after: post(1, `{"sku":"a","count":1}`), breaks: true},
		"renames one and adds one":    {before: post(1, body), after: post(1, `{"sku_code":"a","qty":1,"uom":"kg"}`), breaks: true},
		"sends a field that is known": {before: post(1, body), after: post(1, `{"sku":"a","city":"b"}`)},
		"retypes a field":             {before: post(1, body), after: post(1, `{"sku":"a","qty":"1"}`), breaks: true},
	} {
		t.Run(name, func(t *testing.T) {
			found := Check(accepted(t, tc.before...), record(t, tc.after)[0]).Findings
			assert.Equal(t, found.Break(), tc.breaks, "%v", found)
			assert.Check(t, len(found.Only(Breaking, Warning)) > 0)
		})
	}
}

func TestAnErrorUnderHTTP200(t *testing.T) {
	for answer, failed := range map[string]bool{
		`{"success":false,"data":{"n":1}}`:                      true,
		`{"ok":false,"error":"not_found"}`:                      true,
		`{"jsonrpc":"2.0","id":4,"error":{"code":-32000}}`:      true,
		`{"error":{"json":{"message":"no"}}}`:                   true,
		`{"status":"error","message":"no","data":null}`:         true,
		`{"errcode":40001,"errmsg":"no"}`:                       true,
		`{"success":true,"error":"a warning"}`:                  false,
		`{"id":1,"result":{"n":1},"error":null}`:                false,
		`{"error":{"code":0,"message":"fine"}}`:                 false,
		`{"error":"folder is missing","state":"idle","size":5}`: false,
		`{"errors":[{"when":"now","message":"a log line"}]}`:    false,
		`{"status":"error","amount":5}`:                         false,
		`[{"success":false}]`:                                   false,
	} {
		exchanges(t, answers(answer), func(e *har.Exchange) {
			assert.Check(t, ((*Envelope)(nil).Outcome(e, false) == fixtures.Error) == failed, answer)
			assert.Check(t, (&Envelope{}).Outcome(e, false) == fixtures.OK, "a declared envelope is not second-guessed")
		})
	}
}

func TestA404ThatAnIDExplains(t *testing.T) {
	for name, tc := range map[string]struct {
		sent hartest.Entry
		gone bool
	}{
		"in the query":     {sent: hartest.Entry{URL: cartURL + "?folder=a"}},
		"deep in the body": {sent: hartest.Entry{Method: http.MethodPost, URL: cartURL, Body: `{"lines":[{"item":{"id":1}}]}`}},
		"in a header":      {sent: hartest.Entry{URL: cartURL, Header: http.Header{"X-Store-Id": {"7"}}}},
		"only a page":      {sent: hartest.Entry{URL: cartURL + "?limit=5&sort=name"}, gone: true},
	} {
		t.Run(name, func(t *testing.T) {
			tc.sent.Answer = `{"a":1}`
			c := accepted(t, tc.sent)
			tc.sent.Status = http.StatusNotFound
			assert.Equal(t, Check(c, record(t, []hartest.Entry{tc.sent})[0]).Findings.Break(), tc.gone)
		})
	}
}

func TestOnlyTheSameCaseClearsAFinding(t *testing.T) {
	c := accepted(t, answers(`[{"type":"a","n":1},{"type":"b","n":1}]`)...)
	check := func(answer string) *Checked { return Check(c, record(t, answers(answer))[0]) }
	removed := check(`[{"type":"a"}]`).Findings[0]
	assert.Equal(t, removed.Case, "[].type=a")
	assert.Check(t, !check(`[{"type":"b","n":1}]`).Clears(removed))
	assert.Check(t, check(`[{"type":"a","n":1}]`).Clears(removed))
}

func TestCasesKeepNothingPrivate(t *testing.T) {
	var many []string
	for letter := range strings.SplitSeq("abcdefghijklmnopqrst", "") {
		many = append(many, `{"type":"canary`+letter+`"}`, `{"type":"canaryx`+letter+`"}`)
	}
	for name, e := range map[string]hartest.Entry{
		"a person's name":       {Answer: `{"first_name":"Canary","items":[{"type":"Canary"},{"type":"card"}]}`},
		"a login":               {Answer: `{"items":[{"kind":"canary"}],"login":"canary"}`},
		"free text":             {Answer: `{"type":"a canary"}`},
		"inside a document":     {Answer: `{"passport":{"type":"canary"}}`},
		"too many values":       {Answer: "[" + strings.Join(many, ",") + "]"},
		"a key inside a case":   {Answer: `[{"type":"a","byUser":{"canary":1}},{"type":"b"}]`},
		"a key in the request":  {Method: http.MethodPost, Body: `{"byUser":{"canary":1}}`, Answer: `{"n":1}`},
		"a list of data":        {Method: http.MethodPost, Body: `{"exclude":["canary"],"columns":["Canary"],"format":"canary"}`, Answer: `{"n":1}`},
		"a login that is asked": {URL: cartURL + "?include=canary", Answer: `{"login":"canary"}`},
	} {
		t.Run(name, func(t *testing.T) {
			e.URL = cmp.Or(e.URL, cartURL)
			other := e
			other.URL, other.Answer = cartURL+"?view=short", `{}`
			f := record(t, []hartest.Entry{e, other})[0]
			stored := encode(t, f) + encode(t, New("op", f, nil))
			assert.Check(t, !strings.Contains(strings.ToLower(stored), "canary"), stored)
		})
	}
}
