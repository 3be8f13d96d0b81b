package har_test

import (
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

func burp(items ...string) string {
	return `<?xml version="1.1"?><!-- a <note> --><!DOCTYPE items [<!ELEMENT items (item*)><!ATTLIST items burpVersion CDATA "">]>` +
		"\n<items burpVersion=\"2\">\n" + strings.Join(items, "\n") + "</items>"
}

func burpItem(request, response string) string {
	return `<item><time>Sat Mar 01 13:00:00 MSK 2025</time><url><![CDATA[https://A.example:443/x?a=1&b]]></url><host ip="">a.example</host>` +
		`<request base64="true"><![CDATA[` + b64(request) + `]]></request><status></status>` +
		`<response base64="false"><![CDATA[` + strings.ReplaceAll(response, "]]>", "]]]]><![CDATA[>") + `]]></response><comment/></item>`
}

func TestBurp(t *testing.T) {
	text := burp(burpItem(
		"POST /x?a=1&b HTTP/2\r\nhost: a.example\r\nContent-Type: "+formType+"\r\n\r\nq=1",
		"HTTP/1.1 100 Continue\r\n\r\nHTTP/2 201 Created\r\nDate: Sat, 01 Mar 2025 10:00:01 GMT\r\n\r\n[\"]]>\"]",
	))
	e := only(t, text)
	assert.Equal(t, e.Method+" "+e.URL.String(), "POST https://a.example/x?a=1&b")
	assert.Equal(t, e.Time.UTC().Format(time.RFC3339), "2025-03-01T10:00:00Z")
	assert.DeepEqual(t, e.Request.Header, header("Host", "a.example", "Content-Type", formType))
	assert.DeepEqual(t, e.Request.Body.Fields, []har.Field{{Name: "q", Value: "1"}})
	assert.Equal(t, e.Status, 201)
	assert.Equal(t, string(e.Response.Body.Data), `["]]>"]`)

	assert.DeepEqual(t, readAll(iotest.OneByteReader(strings.NewReader(text))).Exchanges, []har.Exchange{e})
	assert.DeepEqual(t, only(t, compress("gzip", encode(utf16LEBOM, text))), e)
}

func TestBurpAnswers(t *testing.T) {
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	for _, c := range []struct {
		response string
		kind     har.Kind
		data     string
	}{
		{"", har.Empty, ""},
		{"HTTP/1.1 200 OK\rA: b\r\r{}", har.JSON, "{}"},
		{"HTTP/1.1 200 OK\nA: b\n\n{}", har.JSON, "{}"},
		{"HTTP/1.1 200 OK\r\n\r\n\x00\r\n\x00", har.Bytes, "\x00\r\n\x00"},
		{"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + compress("gzip", "{}"), har.JSON, "{}"},
		{"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", har.Unseen, ""},
		{"HTTP/1.1 304 Not Modified\r\n\r\n", har.Unseen, ""},
		{chunked + "1\r\n{\r\n1\r\n}\r\n0\r\n\r\n", har.JSON, "{}"},
		{chunked + "{}", har.JSON, "{}"},
		{chunked + "2\r\nhi\r\n5\r\n", har.Unseen, ""},
	} {
		body := only(t, burp(burpItem("GET / HTTP/1.1\r\n\r\n", c.response))).Response.Body
		assert.Equal(t, body.Kind, c.kind, "%q", c.response)
		assert.Equal(t, string(body.Data), c.data)
	}
}

func TestBurpOddItems(t *testing.T) {
	res := read(burp(
		"<item/>",
		"<item><url>ftp://a.example/</url><method>GET</method></item>",
		`<item><url>https://a.example/</url><method>GET</method><response base64="true">*</response></item>`,
		"<item><time>Sat Mar 01 13:00:00 GMT+03:00 2025</time><url>https://a.example/?a&amp;b</url><method>get</method></item>",
	))
	assert.NilError(t, res.err)
	assert.DeepEqual(t, res.Skipped, []string{"malformed", "not_http", "malformed"})
	assert.Equal(t, res.Exchanges[0].URL.RawQuery, "a&b")
	assert.Equal(t, res.Exchanges[0].Time.UTC().Hour(), 10)

	assert.NilError(t, read("<items/>").err)
	assert.ErrorContains(t, read(burp()+"x").err, "goes on after")
	assert.ErrorContains(t, read(burp("<item><url>x</host></item>")).err, "not well formed")
	assert.ErrorContains(t, read("<issues></issues>").err, "not a Burp export")
}
