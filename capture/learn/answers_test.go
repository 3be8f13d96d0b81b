package learn_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/learn"
)

func TestFaultsFoundBeforeAnyTraffic(t *testing.T) {
	l := learn.New(newRig(t, os.DirFS("testdata/shop"), true).pack(), nil)
	for answers, want := range map[string]string{
		"{\n\"pay\": {,}}":                              "line 2 is not valid JSON",
		`{"pay": {}, "pay": {}}`:                        "gives a name twice",
		`[]`:                                            "write an object of operations",
		`{"pay": null}`:                                 `pay: write an object with "route"`,
		`{"pay": {"rout": "x"}}`:                        `pay: rout is not understood: an operation is an object with "route"`,
		`{"pay": {"confirm": "yes"}}`:                   `pay: confirm is not understood`,
		`{"pay": {"route": "POST two words"}}`:          "pay: route: write the end of the path",
		`{"pay": {"request": {"due": "omit"}}}`:         "names no place: write it like body.slot",
		`{"pay": {"request": {"body.a": "hunter2"}}}`:   "body.a: give an argument such as {cart_id}, or constant",
		`{"pay": {"result": {"link": "a..b"}}}`:         "give a field and its path in the answer",
		`{"pey": {}}`:                                   "pey: the pack has no such operation; to see those it has, run: kalka contracts list",
		`{"pay": {"request": {"body.a": "{sum}"}}}`:     "sum is not an argument: use one of cart_id, method_id, total",
		`{"pay": {"route": "/{basket}/pay"}}`:           "basket is not an argument",
		`{"pay": {"unused": ["tip"]}}`:                  "tip is not an argument",
		`{"pay": {"result": {"url": "a"}}}`:             "url is not a field of the result: use one of link",
		`{"cart_get": {"result": {"total": "absent"}}}`: "total is required, so it cannot be absent",
		strings.Repeat(" ", 1<<20) + "{}":               "larger than 1 MB",
	} {
		teacher, err := learn.Script(writeAnswers(t, answers))
		if err == nil {
			err = l.Check(teacher)
		}
		assert.Check(t, is.ErrorContains(err, want))
		assert.Check(t, err == nil || !strings.Contains(err.Error(), "hunter2"))
	}
	_, err := learn.Script("no-such-file.json")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestAnAnswerThatDoesNotSuitCostsOnlyItsOperation(t *testing.T) {
	for _, c := range []struct{ operation, from, to, want string }{
		{"pay", "body.due", "body.sum", "body.sum is not in the request POST api.shop.example/till/finalize: use one of path.1, path.2, query.t, body.ref"},
		{"pay", `"body.due"`, `"body.ref"`, "body.ref: it cannot be total, which is a required decimal"},
		{"cart_get", "bill.to_pay", "rows", "total cannot be read from rows in this traffic; the places that fit are: bill."},
		{"cart_clear", `{"route": "absent"}`, `{"route": "POST /p*ng"}`, "its route matches both"},
	} {
		r := newRig(t, os.DirFS("testdata/shop"), true)
		r.shop("v1", "to_pay")
		r.see("POST api.shop.example/ping", `{"event":"view","page":7}`, held)
		r.see("POST api.shop.example/pong", `{"event":"view","page":7}`, held)
		result, err := r.tryLearn(r.script(strings.Replace(shopScript, c.from, c.to, 1)))
		assert.Check(t, is.ErrorContains(err, c.want))
		assert.Check(t, !slices.Contains(taught(result), c.operation) && slices.Contains(taught(result), "intervals"), c.want)
		for _, value := range planted {
			assert.Check(t, err == nil || !strings.Contains(err.Error(), value))
		}
	}
}
