package har

import (
	"net/http"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

func TestJSONInsideOtherText(t *testing.T) {
	t.Parallel()
	const script, events = "application/javascript", "text/event-stream"
	for _, c := range []struct {
		media, text string
		kind        Kind
		want        string
	}{
		{media: script, text: `cb_1({"a":1});` + "\n", kind: JSON, want: `{"a":1}`},
		{media: script, text: `/**/ typeof a.b === 'function' && a.b([1]);`, kind: JSON, want: `[1]`},
		{media: script, text: `define({a: 1})`, kind: Text},
		{media: script, text: `f({"a":1}); g({"b":2})`, kind: Text},
		{media: events, text: ": ping\r\n\r\nevent: x\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\ndata:{\"a\":2}\n\ndata: [DONE]\n\ndata: {\"a\"", kind: NDJSON, want: "{\"a\":  1}\n{\"a\":2}"},
		{media: events, text: "data: hello\n\n", kind: Text},
	} {
		body := DecodeBody(http.Header{"Content-Type": {c.media}}, []byte(c.text))
		assert.Check(t, is.Equal(body.Kind, c.kind), c.text)
		if c.want != "" {
			assert.Check(t, is.Equal(string(body.Data), c.want))
		}
	}
}

func TestAListOfHashesIsNotABodyInHex(t *testing.T) {
	t.Parallel()
	const hashes = `["1f8b08aa11223344","7b2261223a317d"]`
	c := content{text: []byte(hashes)}
	body, _ := c.decode(contentType{media: "application/json", codings: []string{"gzip"}})
	assert.Equal(t, string(body.Data), hashes)
}
