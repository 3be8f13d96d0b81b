package har_test

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

func TestURLs(t *testing.T) {
	const hostHeader = `,"headers":[{"name":"host","value":"H.example"}]`
	for members, want := range map[string]string{
		`"url":"HTTPS://me:p@ss%zz@A.Example:443/Path?Q=1#frag"`: "https://a.example/Path?Q=1",
		`"url":"http://a.example:80"`:                            "http://a.example/",
		`"url":"http://a.example:443?x"`:                         "http://a.example:443/?x",
		`"url":"https://[::1]:443/?"`:                            "https://[::1]/",
		`"url":"https://a.example/100%/a%2Fb|c?x=%zz;y"`:         "https://a.example/100%25/a%2Fb%7Cc?x=%zz;y",
		`"url":" https://a.example/чай \n?q=a b#%"`:              "https://a.example/%D1%87%D0%B0%D0%B9%20%0A?q=a%20b",
		`"url":"https://a.example//x/@me"`:                       "https://a.example//x/@me",
		`"url":"a.example/x"`:                                    "https://a.example/x",
		`"url":"localhost:8443/x"`:                               "https://localhost:8443/x",
		`"url":"//a.example/x"`:                                  "https://a.example/x",
		`"url":"/x?to=http://b"` + hostHeader:                    "https://h.example/x?to=http://b",
		`"url":"http:///x"` + hostHeader:                         "http://h.example/x",

		`"headers":{":scheme":"http",":authority":"h.example",":path":"/x?y"}`:         "http://h.example/x?y",
		`"url":"https://a.example/","queryString":[{"name":"a b","value":"1%2B1"}]`:    "https://a.example/?a+b=1%2B1",
		`"url":"https://a.example/?a=1","queryString":[{"name":"a","value":"copied"}]`: "https://a.example/?a=1",
	} {
		assert.Equal(t, only(t, file(`{"request":{"method":"GET",`+members+`}}`)).URL.String(), want)
	}
}

func TestMistypedMembers(t *testing.T) {
	e := only(t, file(`{"response":{"content":{"encoding":"BASE64","size":"2","text":"e30","mimeType":null},"cookies":null,
		"headers":[null,7,{"value":12,"name":"x-count"},{"name":"x-on","value":true},{"name":"x-none","value":null},{"value":"lost"}],
		"status":"201","redirectURL":null},"startedDateTime":null,
		"request":{"postData":null,"headers":"none","cookies":{},"url":"https://old.example/","url":"https://a.example/","method":"post"}}`))
	assert.Equal(t, e.Method+" "+e.URL.String(), "POST https://a.example/")
	assert.Equal(t, e.Status, 201)
	assert.Assert(t, e.Time.IsZero())
	assert.DeepEqual(t, e.Request, har.Message{Header: http.Header{}})
	assert.DeepEqual(t, e.Response, har.Message{
		Header: header("X-Count", "12", "X-On", "true", "X-None", ""),
		Body:   har.Body{Kind: har.JSON, Data: []byte("{}")},
	})
	for status, want := range map[string]int{`200.0`: 200, `"404 Not Found"`: 404, `-1`: 0, `null`: 0, `99999999999999999999`: 0, `{}`: 0} {
		assert.Equal(t, only(t, file(`{`+get+`,"response":{"status":`+status+`}}`)).Status, want)
	}
}

func TestTimes(t *testing.T) {
	want := time.Date(2025, 3, 1, 10, 0, 0, 5e8, time.UTC)
	for _, text := range []string{"2025-03-01T10:00:00.500Z", "2025-03-01T13:00:00.5000000+03:00", "2025-03-01T13:00:00.5+0300", "2025-03-01T10:00:00.5", "2025-03-01 10:00:00.5"} {
		assert.Assert(t, only(t, file(`{`+get+`,"startedDateTime":"`+text+`"}`)).Time.Equal(want), text)
	}
}

func TestHeadersAndCookies(t *testing.T) {
	e := only(t, file(`{"request":{"method":"GET","url":"https://a.example/",
		"headers":[{"name":":path","value":"/"},{"name":"cookie","value":"a=1"},{"name":"cookie","value":"b=%32"}],
		"cookies":[{"name":"b","value":"2"},{"name":"c","value":"3; d=4"}]},
		"response":{"status":302,"redirectURL":"https://a.example/next",
		"headers":[{"name":":status","value":"302"},{"name":"set-cookie","value":"a=1; Path=/\nb=2"}],
		"cookies":[{"name":"b","value":"2"},{"name":"s","value":"1","expires":"1969-12-31T23:59:59.000Z"},
		{"name":"c","value":"3","path":"/p","domain":".a.example","expires":"2030-01-01T00:00:00Z","httpOnly":true,"secure":true}]}}`))
	assert.DeepEqual(t, e.Request.Header, header("Cookie", "a=1; b=%32; c=3%3B d=4"))
	assert.DeepEqual(t, e.Response.Header, http.Header{
		"Location":   {"https://a.example/next"},
		"Set-Cookie": {"a=1; Path=/", "b=2", "s=1", "c=3; Path=/p; Domain=.a.example; Expires=Tue, 01 Jan 2030 00:00:00 GMT; HttpOnly; Secure"},
	})

	e = only(t, file(`{"request":{"method":"GET","url":"https://a.example/","cookies":[{"name":"a","value":"1"}]},
		"response":{"status":302,"redirectURL":"https://a.example/next","headers":[{"name":"location","value":"/next"}]}}`))
	assert.Equal(t, e.Request.Header.Get("Cookie"), "a=1")
	assert.Equal(t, e.Response.Header.Get("Location"), "/next")
}

func TestEmptyOrUnseen(t *testing.T) {
	const jsonType = `"mimeType":"application/json"`
	length := func(n string) string { return `"headers":[{"name":"content-length","value":"` + n + `"}]` }
	for response, want := range map[string]har.Kind{
		`"status":200`: har.Unseen,
		`"status":200,"content":{"size":0,` + jsonType + `}`:            har.Unseen,
		`"status":200,"content":{"size":0,"mimeType":"x-unknown"}`:      har.Unseen,
		`"status":200,"content":{"size":-1,"text":"",` + jsonType + `}`: har.Unseen,
		`"status":200,"content":{"size":9,"text":""}`:                   har.Unseen,
		`"status":200,"content":{"text":null}`:                          har.Unseen,
		`"status":200,"content":{"text":{"a":1},"size":0},"bodySize":0`: har.Unseen,
		`"status":200,"content":{"text":"","_file":"entry_test.go"}`:    har.Unseen,
		`"status":200,"content":{"text":""},` + length("9"):             har.Unseen,
		`"status":304,"content":{"size":0,"text":""},` + length("0"):    har.Unseen,
		`"status":304,"content":{"text":"{}"}`:                          har.JSON,
		`"status":200,"content":{"size":0,"text":"",` + jsonType + `}`:  har.Empty,
		`"status":200,"content":{"size":0},"bodySize":0`:                har.Empty,
		`"status":200,` + length("0"):                                   har.Empty,
		`"status":204,"content":{"size":-1,` + jsonType + `}`:           har.Empty,
		`"status":302`:                    har.Empty,
		`"status":0,"content":{"size":9}`: har.Empty,
	} {
		assert.Equal(t, only(t, file(`{`+get+`,"response":{`+response+`}}`)).Response.Body.Kind, want, response)
	}
	head := only(t, file(`{"request":{"method":"HEAD","url":"https://a.example/"},"response":{"status":200,`+length("9")+`}}`))
	assert.Equal(t, head.Response.Body.Kind, har.Empty)
}

func TestContent(t *testing.T) {
	const want = `{"a":"чай???>>>"}`
	zipped := compress("gzip", want)
	long := `{"a":"` + strings.Repeat("x", 9000) + `"}`
	text := func(s string) string { return `"text":` + quote(s) }
	encoded := func(s string) string { return text(s) + `,"encoding":"base64"` }
	const script, cp1251 = `,"mimeType":"text/javascript"`, `,"mimeType":"application/json; charset=windows-1251"`
	for name, c := range map[string]struct {
		content string
		kind    har.Kind
		data    string
	}{
		"base64":                {encoded(b64(want)), har.JSON, want},
		"base64 in lines":       {encoded(b64(want)[:8] + "\r\n" + b64(want)[8:] + "\n"), har.JSON, want},
		"base64 for URLs":       {encoded(base64.RawURLEncoding.EncodeToString([]byte(want))), har.JSON, want},
		"base64 that is not":    {encoded(want), har.JSON, want},
		"base64 damaged":        {encoded("eyJhI*joi"), har.Unseen, ""},
		"base64 cut short":      {encoded(b64(want)[:12]) + cp1251, har.Unseen, ""},
		"base64 chunks":         {encoded(`["` + b64(zipped[:7]) + `","` + b64(zipped[7:]) + `"]`), har.JSON, want},
		"hex chunks":            {text(`["`+hex.EncodeToString([]byte(zipped[:7]))+`","`+hex.EncodeToString([]byte(zipped[7:]))+`"]`) + `,"_isBinary":true`, har.JSON, want},
		"hex that is the body":  {text(`["1f8b"]`), har.JSON, `["1f8b"]`},
		"gzip as Latin-1":       {text(must(charmap.ISO8859_1.NewDecoder().String(zipped))), har.JSON, want},
		"gzip mangled":          {text(strings.ToValidUTF8(zipped, "\ufffd")), har.Unseen, ""},
		"charset converted":     {text(want) + cp1251, har.JSON, want},
		"charset under base64":  {encoded(b64(encode(charmap.Windows1251, want))) + cp1251, har.JSON, want},
		"charset as raw bytes":  {`"text":"[\"` + "\xf7\xe0\xe9" + `\"]"` + cp1251, har.JSON, `["чай"]`},
		"lone surrogate":        {`"text":"[\"\ud83c\u0041\"]"`, har.JSON, "[\"\ufffdA\"]"},
		"picture":               {encoded(b64("\x89PNG\r\n" + long)), har.Bytes, ""},
		"script":                {encoded(b64("var a="+long)) + script, har.Bytes, ""},
		"JSON typed as script":  {encoded(b64("for(;;);"+long)) + script, har.JSON, long},
		"JSON typed as picture": {encoded(b64(long)) + `,"mimeType":"image/png"`, har.JSON, long},
		"UTF-16 as script":      {encoded(b64(encode(utf16LEBOM, long))) + script, har.JSON, long},
	} {
		t.Run(name, func(t *testing.T) {
			body := only(t, file(`{`+get+`,"response":{"status":200,"content":{`+c.content+`}}}`)).Response.Body
			assert.Equal(t, body.Kind, c.kind)
			assert.Equal(t, string(body.Data), c.data)
		})
	}
}

func TestPostData(t *testing.T) {
	const form, parts = `"mimeType":"application/x-www-form-urlencoded"`, `"mimeType":"multipart/form-data; boundary=b"`
	for members, want := range map[string]har.Body{
		`"postData":{"mimeType":"","text":"","params":[]}`: {},
		`"bodySize":12`:                 {Kind: har.Unseen},
		`"postData":{"_file":"a.json"}`: {Kind: har.Unseen},
		`"postData":{` + form + `,"text":"a=1","params":[{"name":"stale"}]}`: {Kind: har.Form, Fields: []har.Field{{Name: "a", Value: "1"}}},
		`"postData":{` + form + `,"params":[{"name":"a%3Ab","value":"x%2By+z"},{"name":"c","value":"1+1"},{"name":"d","value":"5%25 off"},{"name":"n","value":7}]}`: {
			Kind: har.Form, Fields: []har.Field{{Name: "a:b", Value: "x+y z"}, {Name: "c", Value: "1+1"}, {Name: "d", Value: "5%25 off"}, {Name: "n", Value: "7"}},
		},
		`"postData":{` + form + `,"text":"{\"a\":\"b=c\"}","params":[{"name":"{\"a\":\"b","value":"c\"}"}]}`: {Kind: har.JSON},
		`"postData":{` + form + `,"params":[{"name":"{\"a\":1}","value":""}]}`:                               {Kind: har.JSON},
		`"postData":{` + parts + `,"text":"--b\r\ncut","params":[{"name":"f","value":"GIF","fileName":"me.gif"},{"name":"g","value":"(binary)"},{"name":"a","value":"%41"}]}`: {
			Kind: har.Multipart, Fields: []har.Field{{Name: "f", File: true}, {Name: "g", File: true}, {Name: "a", Value: "%41"}},
		},
	} {
		body := only(t, file(`{"request":{"method":"POST","url":"https://a.example/",`+members+`}}`)).Request.Body
		assert.Equal(t, body.Kind, want.Kind, members)
		assert.DeepEqual(t, body.Fields, want.Fields)
	}
}
