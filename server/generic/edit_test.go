package generic_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// An editor is a shop with one document, and a client that may write it.
type editor struct {
	*shop
	*servertest.Client
	write string
}

// newEditor learns a read of doc, and a write that sent body.
func newEditor(t *testing.T, doc, method, body string, header ...string) *editor {
	write := hartest.Entry{Method: method, URL: origin + "/api/v1/doc", Body: body, Answer: `{"saved":true}`}
	if header != nil {
		write.Header = http.Header{header[0]: {header[1]}}
	}
	e := &editor{shop: newShop(t, hartest.Entry{URL: origin + "/api/v1/doc", Answer: doc}, write), write: strings.ToLower(method) + "_doc"}
	e.Client = e.connect(e.write)
	return e
}

func (e *editor) holds(doc string) { e.answer("GET doc", "", doc) }

func (e *editor) read() string { return e.OK("get_doc", "").Get("result") }

// try returns the body that a write sent, or else the code with which it was refused.
func (e *editor) try(args string) string {
	e.t.Helper()
	e.arrived()
	r := e.Call(e.write, args)
	writes := slices.DeleteFunc(e.arrived(), func(request string) bool { return strings.HasPrefix(request, "GET") })
	if r.Error != nil {
		assert.Check(e.t, is.Len(writes, 0), r.Text)
		return r.Code()
	}
	assert.Assert(e.t, is.Len(writes, 1))
	return strings.SplitN(writes[0], " ", 3)[2]
}

const invalid, conflict = "INVALID_ARGUMENT", "EDIT_CONFLICT"

func TestWhatChangesSends(t *testing.T) {
	t.Parallel()
	const (
		doc  = `{"id":7,"title":"t","size":"5","pin":"1234","place":{"city":"A","zone":"B"},"created_at":"2026-01-31"}`
		all  = `{"title":"t","size":5,"pin":"1234","place":{"city":"A","zone":"B"}}`
		api  = `{"data":{"type":"note","id":"7","attributes":{"title":"t","text":"x","rank":1}}}`
		rows = `{"rows":[{"id":1,"on":true,"token":"a"},{"id":2,"on":true,"token":"b"}]}`
	)
	for name, test := range map[string]struct {
		doc, method, recorded string
		header                []string
		want                  map[string]string // by the changes
	}{
		"a PUT": {doc: doc, method: "PUT", recorded: all, want: map[string]string{
			`{"title":"u"}`:               strings.Replace(all, `"t"`, `"u"`, 1),
			`{"place":{"zone":null}}`:     invalid, // the write always had it
			`{"title":null}`:              `{"size":5,"pin":"1234","place":{"city":"A","zone":"B"},"title":null}`,
			`{"size":"big"}`:              invalid,
			`{"colour":"red"}`:            invalid,
			`{"title":"[redacted]"}`:      invalid,
			`{"pin":"[redacted]","id":7}`: `{"id":7,` + all[1:],
		}},
		"a PATCH": {doc: doc, method: "PATCH", recorded: `{"title":"t"}`, want: map[string]string{
			`{"size":"6"}`:           `{"size":"6"}`,
			`{"title":null}`:         `{"title":null}`,
			`{"place":{"city":"C"}}`: `{"place":{"city":"C","zone":"B"}}`,
		}},
		"a merge patch": {doc: doc, method: "PATCH", recorded: `{"title":"t"}`, header: []string{"Content-Type", "application/merge-patch+json"},
			want: map[string]string{`{"place":{"city":"C","zone":null}}`: `{"place":{"city":"C","zone":null}}`}},
		"a POST of some fields": {doc: doc, method: "POST", recorded: `{"id":7,"title":"t"}`, want: map[string]string{
			`{"size":"6"}`: `{"size":"6","id":7}`,
		}},
		"a PATCH in a wrapper": {doc: api, method: "PATCH", recorded: `{"data":{"type":"note","id":"7","attributes":{"title":"t"}}}`, want: map[string]string{
			`{"attributes":{"rank":"2"}}`:        `{"data":{"attributes":{"rank":2},"id":"7","type":"note"}}`,
			`{"data":{"attributes":{"rank":2}}}`: `{"data":{"attributes":{"rank":2},"id":"7","type":"note"}}`,
		}},
		"a read in a wrapper": {doc: `{"ok":1,"data":` + all + `}`, method: "PUT", recorded: all, want: map[string]string{
			`{"title":"u"}`: strings.Replace(all, `"t"`, `"u"`, 1),
		}},
		"items by id": {doc: rows, method: "PUT", recorded: rows, want: map[string]string{
			`{"rows":{"2":{"on":false}}}`:                         `{"rows":[{"id":1,"on":true,"token":"a"},{"id":2,"on":false,"token":"b"}]}`,
			`{"rows":{"1":null}}`:                                 `{"rows":[{"id":2,"on":true,"token":"b"}]}`,
			`{"rows":{"3":{"on":false}}}`:                         invalid,
			`{"rows":[{"id":2,"on":false}]}`:                      invalid,
			`{"rows":[{"id":2,"on":false,"token":"[redacted]"}]}`: `{"rows":[{"id":2,"on":false,"token":"b"}]}`,
			`{"rows":[{"id":3,"on":false,"token":"[redacted]"}]}`: invalid,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newEditor(t, test.doc, test.method, test.recorded, test.header...)
			for changes, want := range test.want {
				assert.Check(t, is.Equal(e.try(`{"changes":`+changes+`}`), want), changes)
			}
		})
	}
}

func TestAFieldThatTheReadLacksIsNotRequired(t *testing.T) {
	t.Parallel()
	e := newEditor(t, `{"title":"t","text":"x"}`, "PUT", `{"title":"t","text":"x","_expanded":true}`)
	assert.Equal(t, e.try(`{"body":{"title":"u","text":"x"}}`), `{"title":"u","text":"x"}`)
	assert.Equal(t, e.try(`{"body":{"title":"u"}}`), invalid)
	assert.Equal(t, e.try(`{"body":{"title":"u","text":"x"},"changes":{"title":"v"}}`), invalid)
	assert.Equal(t, e.try(`{}`), invalid)
}

func TestSomeoneElsesEditIsNotBuried(t *testing.T) {
	t.Parallel()
	doc := func(title, text, rows string) string {
		return `{"title":"` + title + `","text":"` + text + `","rows":[{"id":1}` + rows + `]}`
	}
	body := func(doc string) string { return `{"body":` + doc + `}` }
	e := newEditor(t, doc("t", "x", ""), "PUT", doc("t", "x", ""))
	e.read()

	e.holds(doc("t", "theirs", ""))
	assert.Equal(t, e.try(body(doc("mine", "x", ""))), conflict)
	assert.Equal(t, e.try(`{"changes":{"title":"mine"}}`), doc("mine", "theirs", ""))
	e.holds(doc("mine", "theirs", ""))
	assert.Equal(t, e.try(body(doc("again", "x", ""))), conflict, "the caller has still not seen their edit")
	assert.Equal(t, e.try(body(doc("again", "theirs", ""))), doc("again", "theirs", ""), "its own edit is no conflict")

	e.holds(doc("again", "theirs", `,{"id":2}`))
	assert.Equal(t, e.try(body(doc("more", "theirs", ""))), conflict)
	assert.Equal(t, e.try(`{"changes":{"rows":[{"id":1},{"id":3}]}}`), conflict)
	e.read()
	assert.Equal(t, e.try(body(doc("more", "theirs", ""))), doc("more", "theirs", ""))
	assert.Equal(t, e.try(body(doc("last", "theirs", ""))), doc("last", "theirs", ""), "nor is a write that the service did not keep")
}

func TestAVersionInTheBodyComesFromTheFreshRead(t *testing.T) {
	t.Parallel()
	doc := func(title, text, rev string) string {
		return `{"title":"` + title + `","text":"` + text + `","rev":"` + rev + `-9d372bb6826bd81d3542a419d6"}`
	}
	e := newEditor(t, doc("t", "x", "1"), "PUT", doc("u", "x", "1"))
	e.read()
	e.holds(doc("t", "x", "2"))
	for _, args := range []string{`{"changes":{"title":"v"}}`, `{"body":{"title":"v","text":"x"}}`} {
		assert.Equal(t, e.try(args), doc("v", "x", "2"))
	}
	e.holds(doc("v", "theirs", "3"))
	assert.Equal(t, e.try(`{"body":{"title":"w","text":"x"}}`), conflict)
}

func TestEditedTextKeepsWhatWasMasked(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ text, sent, want string }{
		{`ask ann@mail.example today`, `ask [redacted] tomorrow`, `ask ann@mail.example tomorrow`},
		{`ask ann@mail.example today`, `[redacted] is away`, invalid},
		{`to a@mail.example, b@mail.example`, `to [redacted]`, invalid},
		{`a@mail.example\nb@mail.example`, `[redacted]\n[redacted]\nend`, `a@mail.example\nb@mail.example\nend`},
		{`a@mail.example\nb@mail.example`, `[redacted]`, invalid},
		{`all:\r\n\tmake\r\nend`, `all:\n make\nfin`, `all:\r\n\tmake\r\nfin`},
		{`{\"pin\": \"1234\", \"on\": true}`, `{\"pin\":\"[redacted]\",\"on\":false}`, `{\"pin\":\"1234\",\"on\":false}`},
		{`https://bob:pw@a.example/1`, `https://a.example/2`, invalid},
		{`it says [redacted]`, `it says [redacted]`, `it says [redacted]`},
	} {
		doc := func(text string) string { return `{"title":"t","text":"` + text + `"}` }
		e := newEditor(t, doc("x"), "PUT", doc("x"))
		e.holds(doc(test.text))
		want := test.want
		if want != invalid {
			want = doc(want)
		}
		assert.Check(t, is.Equal(e.try(`{"body":`+doc(test.sent)+`}`), want), test.sent)
	}
}

func TestAnItemWithNoIDIsNeverMatchedByPosition(t *testing.T) {
	t.Parallel()
	doc := func(items ...string) string { return `{"title":"t","remotes":[` + strings.Join(items, ",") + `]}` }
	const (
		first, firstShown   = `{"url":"https://bob:pw@a.example/1","on":true}`, `{"url":"https://a.example/1","on":true}`
		second, secondShown = `{"url":"ask b@mail.example","on":true}`, `{"url":"ask [redacted]","on":true}`
	)
	e := newEditor(t, doc(first, second), "PUT", doc(first, second))
	assert.Equal(t, e.read(), doc(firstShown, secondShown))
	assert.Equal(t, e.try(`{"body":`+doc(secondShown, firstShown)+`}`), doc(second, first))
	for _, item := range []string{firstShown, secondShown} {
		assert.Equal(t, e.try(`{"body":`+doc(strings.Replace(item, "true", "false", 1))+`}`), invalid)
	}
}

func TestMaskedKeysAreRestoredOnlyInTheObjectThatWasRead(t *testing.T) {
	t.Parallel()
	const doc = `{"title":"t","roles":{"a@mail.example":"owner","b@mail.example":"guest"}}`
	e := newEditor(t, doc, "PUT", doc)
	edited := `{"body":` + strings.Replace(e.read(), "guest", "editor", 1) + `}`
	assert.Equal(t, e.try(edited), strings.Replace(doc, "guest", "editor", 1))
	e.holds(strings.Replace(doc, "b@", "c@", 1))
	assert.Equal(t, e.try(edited), invalid)
}

func TestACutNeverReachesTheService(t *testing.T) {
	t.Parallel()
	words := make([]string, 400)
	for i := range words {
		words[i] = strings.Repeat(string(rune('a'+i%26)), 1+i/26)
	}
	doc := `{"title":"t","text":"` + strings.Join(words, " ") + `","tags":["` + strings.Join(words, `","`) + `"]}`
	e := newEditor(t, doc, "PUT", doc)
	e.learn(hartest.Entry{Method: "POST", URL: origin + "/api/v1/copies", Body: doc, Answer: `{"saved":true}`})
	assert.NilError(t, e.pack().Configure(t.Context(), map[string]string{pack.SettingMaxResult: "1500"}))
	shown := e.read()
	renamed := `{"body":` + strings.Replace(shown, `"t"`, `"u"`, 1) + `}`

	assert.Equal(t, e.try(renamed), strings.Replace(doc, `"t"`, `"u"`, 1))
	assert.Equal(t, e.try(`{"body":`+strings.Replace(shown, "…", "", 1)+`}`), invalid)
	assert.Equal(t, e.try(`{"changes":{"tags":[]}}`), invalid)

	e.Client = e.connect(e.write, "post_copies") // a new server has no memory of the read
	assert.Equal(t, e.try(renamed), strings.Replace(doc, `"t"`, `"u"`, 1))
	e.read()
	e.write = "post_copies"
	assert.Equal(t, e.try(renamed), invalid)
	assert.Equal(t, e.try(`{"body":{"title":"u","text":"x","tags":`+e.OK("get_doc", "").Get("result.tags")+`}}`), invalid)
}

func TestACutListIsKnownInAnotherForm(t *testing.T) {
	t.Parallel()
	var numbers, objects []string
	for i := range 900 {
		numbers, objects = append(numbers, strconv.Itoa(i)), append(objects, `{"id":`+strconv.Itoa(i)+`}`)
	}
	for _, items := range [][]string{numbers, objects} {
		e := newEditor(t, `{"items":[`+strings.Join(items, ",")+`]}`, "PUT", `{"title":"t"}`)
		e.learn(hartest.Entry{Method: "POST", URL: origin + "/api/v1/queue", Body: `{"order":[2,1]}`, Answer: `{"saved":true}`})
		e.Client, e.write = e.connect("post_queue"), "post_queue"
		assert.NilError(t, e.pack().Configure(t.Context(), map[string]string{pack.SettingMaxResult: "1500"}))
		shown := numbers[:strings.Count(e.read(), ",")+1]
		order := func(ids []string) string { return `{"body":{"order":["` + strings.Join(ids, `","`) + `"]}}` }

		assert.Equal(t, e.try(order(shown)), invalid)
		assert.Equal(t, e.try(order(shown[1:])), invalid)
		assert.Equal(t, e.try(order(shown[:3])), `{"order":[0,1,2]}`)
		assert.Equal(t, e.try(order(numbers)), `{"order":[`+strings.Join(numbers, ",")+`]}`)
	}
}

func TestAContractWithNoLinksOnlyGetsItsMasksBack(t *testing.T) {
	t.Parallel()
	const doc = `{"password":"hunter22","title":"t","token":1500}`
	e := newEditor(t, doc, "PUT", doc)
	for _, operation := range []string{"get_doc", e.write} {
		e.dropLinks(operation)
	}
	shown := e.read()
	assert.Equal(t, shown, `{"password":"[redacted]","title":"t","token":"[redacted]"}`)
	assert.Equal(t, e.try(`{"body":`+shown+`}`), doc)
	assert.Equal(t, e.try(`{"changes":{"title":"u"}}`), invalid)
	assert.Check(t, !strings.Contains(string(e.Listing()), "changes"))
}

func TestPersonalValuesAreShownOnlyOnRequest(t *testing.T) {
	t.Parallel()
	const doc = `{"lastName":"Berg","password":"hunter22","tokens":1500}`
	e := newEditor(t, doc, "PUT", doc)
	assert.Equal(t, e.read(), `{"lastName":"[redacted]","password":"[redacted]","tokens":1500}`)
	assert.NilError(t, e.pack().Configure(t.Context(), map[string]string{pack.SettingPersonal: "show"}))
	assert.Equal(t, e.read(), `{"lastName":"Berg","password":"[redacted]","tokens":1500}`)
}

func TestTheServiceExplainsItsError(t *testing.T) {
	t.Parallel()
	e := newEditor(t, `{"title":"t"}`, "PUT", `{"title":"t"}`)
	for answer, want := range map[string]string{
		`{"title":["This field is too long."],"email":["Enter a valid address."]}`:               "(title) This field is too long.; (email) Enter a valid address.",
		`{"message":"Invalid","errors":[{"field":"title","code":"taken","value":"My own one"}]}`: "Invalid; title; taken",
		`{"error":"not_allowed","lastName":"Van Der Berg","password":"correct horse battery"}`:   "not_allowed",
		`<html><title>Refused</title><script>var a</script><p>The check failed.</p></html>`:      "Refused; The check failed.",
	} {
		e.handle("PUT doc", func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = w.Write([]byte(answer))
		})
		assert.Check(t, is.Equal(e.Call(e.write, `{"changes":{"title":"u"}}`).Error.ServiceMessage, want))
		assert.Check(t, strings.Count(e.Call(e.write, `{"changes":{"title":"u"}}`).Text, "not_allowed") <= 1)
	}
}

func TestToolsExplainThemselves(t *testing.T) {
	t.Parallel()
	const order = `{"id":7001,"total":5,"state":"new","note":"n"}`
	s := newShop(t,
		hartest.Entry{URL: origin + "/api/v1/orders?sort=ASC", Answer: `{"data":{"orders":[` + order + `]}}`},
		hartest.Entry{URL: origin + "/api/v1/orders?sort=DESC", Answer: `{"data":{"orders":[` + order + `]}}`},
		hartest.Entry{URL: origin + "/api/v1/orders/7001", Answer: order},
		hartest.Entry{Method: "PUT", URL: origin + "/api/v1/orders/7001", Body: order, Answer: order},
		hartest.Entry{Method: "DELETE", URL: origin + "/api/v1/orders/7001", Answer: `{"gone":true}`},
		hartest.Entry{Method: "POST", URL: origin + "/api/v1/feedback", Body: `{"extra":{},"about":null}`, Answer: `{"thanks":true}`},
		hartest.Entry{URL: origin + "/api/v1/version", Answer: `{"build":1}`})
	_, err := s.pack().Set(t.Context(), "get_version", "hidden", "true")
	assert.NilError(t, err)
	c := s.connect("put_order", "delete_order", "post_feedback")
	c.Snapshot("explained.json")
	assert.Check(t, is.Contains(c.Fails("get_version", "", "NOT_ALLOWED").Text, "get_version hidden false"))
}
