package replay_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func TestEveryKindOfTrafficGetsAnswersThatVerify(t *testing.T) {
	t.Parallel()
	names, err := filepath.Glob(filepath.Join("..", "..", "cmd", "kalka", "testdata", "traffic", "*.before.har"))
	assert.NilError(t, err)
	assert.Assert(t, len(names) > 0)
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			file, err := os.ReadFile(name)
			assert.NilError(t, err)
			replayFile(t, file)
		})
	}
}

func TestAListShowsEachCaseWithItsOwnFields(t *testing.T) {
	t.Parallel()
	h := serve(t, accepted(t, imported(t, t.TempDir(), hartest.HAR(hartest.Entry{URL: "https://shop.example/feed", Answer: `[
		{"type":"card","amount":1}, {"type":"note","text":"a"}, {"type":"note","text":"b"}, {"type":"fee","rate":1}, {"type":"gift","giver":1}]`}))))
	e := call(h, "GET shop.example/feed")
	assert.Equal(t, values(t, e, "[].type"), "note card fee gift")
	assert.Equal(t, len(strings.Fields(values(t, e, "[].amount"))), 1)
}

func TestEachQuestionGetsItsOwnAnswer(t *testing.T) {
	t.Parallel()
	h := serve(t, accepted(t, imported(t, t.TempDir(), hartest.HAR(
		hartest.Entry{URL: "https://shop.example/item", Answer: `{"id":1,"price":2}`},
		hartest.Entry{URL: "https://shop.example/item?fields=id", Answer: `{"id":1}`},
	))))
	assert.Check(t, cmp.Contains(answer(call(h, "GET shop.example/item")), `"price"`))
	assert.Check(t, cmp.Regexp(`^\{"id":\d+\}$`, answer(call(h, "GET shop.example/item?fields=id"))))

	file, err := os.ReadFile(filepath.Join("..", "..", "cmd", "kalka", "testdata", "traffic", "json-and-html.before.har"))
	assert.NilError(t, err)
	p := accepted(t, imported(t, t.TempDir(), file))
	route := p.Contracts[0].Active().Route
	for accept, want := range map[string]har.Kind{"text/html": har.HTML, "application/json": har.JSON} {
		req := httptest.NewRequest(route.Method, "https://"+route.Host+route.Path, nil)
		req.Header.Set("Accept", accept)
		assert.Equal(t, exchange(serve(t, p), req, nil).Response.Body.Kind, want)
	}
}

func TestASuccessNeverReadsAsAnError(t *testing.T) {
	t.Parallel()
	var entries []hartest.Entry
	for _, host := range strings.Fields("a b c d e f") { // each has values of its own
		url := "https://" + host + ".example/" + host + "thing"
		entries = append(entries, hartest.Entry{URL: url, Answer: `{"success":true,"ok":true,"error":false,"errors":[],"status":"ok","id":1}`},
			hartest.Entry{URL: url + "/more", Answer: `{"error":"","error_code":0,"isSuccess":true,"id":1}`})
	}
	assert.Equal(t, replayFile(t, hartest.HAR(entries...)), len(entries))
}
