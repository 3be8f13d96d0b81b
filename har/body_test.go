package har_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

const (
	jsonType  = "application/json"
	formType  = "application/x-www-form-urlencoded"
	partsType = "multipart/form-data; boundary=b"
)

func TestDecodeBodyKinds(t *testing.T) {
	const tea = `{"a":"чай"}`
	for _, c := range []struct {
		contentType, raw string
		kind             har.Kind
		data             string
	}{
		{jsonType, "", har.Empty, ""},
		{jsonType, " \r\n", har.Empty, ""},
		{"text/html", " " + tea + "\n", har.JSON, tea},
		{formType, tea, har.JSON, tea},
		{partsType, tea, har.JSON, tea},
		{"", "10.50", har.JSON, "10.50"},
		{"text/plain", `"ok"`, har.JSON, `"ok"`},
		{"", "null", har.JSON, "null"},
		{jsonType, `{"a":1,"a":2}`, har.JSON, `{"a":1,"a":2}`},
		{jsonType, "\ufeff" + tea, har.JSON, tea},
		{jsonType + `; Charset="windows-1251"`, encode(charmap.Windows1251, tea), har.JSON, tea},
		{jsonType + "; charset=windows-1251", tea, har.JSON, tea},
		{jsonType + "; charset=utf-16", tea, har.JSON, tea},
		{jsonType + "; charset=martian", tea, har.JSON, tea},
		{jsonType, encode(utf16LE, tea), har.JSON, tea},
		{jsonType, encode(utf16BE, tea), har.JSON, tea},
		{"", encode(utf16LEBOM, tea), har.JSON, tea},
		{"", encode(utf16BEBOM, tea), har.JSON, tea},
		{jsonType, "[\"\xff\",1.10,9007199254740993]", har.JSON, "[\"\ufffd\",1.10,9007199254740993]"},
		{jsonType, `["\ud800"]`, har.JSON, "[\"\ufffd\"]"},
		{"", ")]}'\n" + tea, har.JSON, tea},
		{"", ")]}',\n" + tea, har.JSON, tea},
		{"", "while(1);" + tea, har.JSON, tea},
		{"", "for(;;);" + tea, har.JSON, tea},
		{"", "for (;;);" + tea, har.JSON, tea},
		{jsonType, ")]}'\n22;[1]", har.Text, ")]}'\n22;[1]"},

		{"text/plain", "{}\r\n\r\n[\"\xff\"]\r\n", har.NDJSON, "{}\n[\"\ufffd\"]"},
		{"application/x-ndjson", "1\n2\n", har.NDJSON, "1\n2"},
		{"application/x-ndjson", "{}\n", har.JSON, "{}"},
		{"text/plain", "1\n2\n", har.Text, "1\n2\n"},
		{"application/x-ndjson", "{}\n{\"a\":", har.Unseen, ""},

		{jsonType, tea[:7], har.Unseen, ""},
		{jsonType, "[\n1,\n2", har.Unseen, ""},
		{"text/plain", `{"a":[1,`, har.Unseen, ""},
		{jsonType, `{"a":NaN}`, har.Text, `{"a":NaN}`},
		{jsonType, "Bad Gateway", har.Text, "Bad Gateway"},
		{"text/plain", "[error] no", har.Text, "[error] no"},
		{"text/plain; charset=koi8-r", encode(charmap.KOI8R, "чай"), har.Text, "чай"},
		{jsonType, "\n<!DOCTYPE html><p>", har.HTML, "\n<!DOCTYPE html><p>"},
		{"text/html; charset=ISO-8859-1", "<p>caf\xe9", har.HTML, "<p>café"},
		{"text/html", "<p>\xe9", har.HTML, "<p>\ufffd"},
		{"application/xml", "<a/>", har.Text, "<a/>"},
		{"application/pdf", "%PDF-1.7", har.Bytes, "%PDF-1.7"},
		{"application/x-protobuf", "\x08\x96\x01", har.Bytes, "\x08\x96\x01"},
	} {
		body := har.DecodeBody(header("Content-Type", c.contentType), []byte(c.raw))
		assert.Check(t, body.Kind == c.kind && string(body.Data) == c.data, "%q: got %s %q", c.raw, body.Kind, body.Data)
	}
}

func TestMediaType(t *testing.T) {
	for declared, want := range map[string]string{
		" Application/JSON ;charset=x": jsonType, "text/plain, text/plain": "text/plain", "x-unknown": "", "a/b c": "",
	} {
		assert.Equal(t, har.DecodeBody(header("Content-Type", declared), nil).MediaType, want)
	}
}

func TestCompression(t *testing.T) {
	long := `["` + strings.Repeat("чай, кофе ", 500) + `"]`
	for _, coding := range []string{"gzip", "deflate", "raw", "br", "zstd"} {
		t.Run(coding, func(t *testing.T) {
			name := strings.Replace(coding, "raw", "deflate", 1)
			check := func(declared, raw string, kind har.Kind, data string) {
				t.Helper()
				body := har.DecodeBody(header("Content-Type", jsonType, "Content-Encoding", declared), []byte(raw))
				assert.Equal(t, body.Kind, kind)
				assert.Equal(t, string(body.Data), data)
			}
			for _, text := range []string{"1", "{}", long} {
				raw := compress(coding, text)
				check(name, raw, har.JSON, text)
				check("", raw, har.JSON, text)
				check("gzip", raw, har.JSON, text)
				check(name, text, har.JSON, text)
				check(name, encode(utf16LEBOM, text), har.JSON, text)
				check(name+", BR", compress("br", raw), har.JSON, text)
				check(name+", br", raw, har.JSON, text)
				check("gzip, "+name, compress(coding, compress("gzip", text)), har.JSON, text)
			}
			check(name, compress(coding, ""), har.Empty, "")
			// Text, since cut JSON would be Unseen even if the cut went unnoticed here.
			raw := compress(coding, "x"+long)
			for n := 8; n < len(raw); n++ {
				check(name, raw[:n], har.Unseen, "")
			}
			check(name, raw, har.Text, "x"+long)
		})
	}
}

func TestGzipEdges(t *testing.T) {
	decode := func(raw string) har.Body { return har.DecodeBody(nil, []byte(raw)) }
	assert.Equal(t, string(decode(compress("gzip", "[1,")+compress("gzip", "2]")+"\r\n").Data), "[1,2]")
	raw := "{}"
	for range 5 {
		raw = compress("gzip", raw)
	}
	assert.Equal(t, decode(raw).Kind, har.JSON)
	assert.Equal(t, decode(compress("gzip", raw)).Kind, har.Unseen)
}

func TestNoiseStaysBytes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	sound := []byte(compress("br", "[1]"))
	for i := range 500 {
		raw := make([]byte, 32+i)
		must(random.Read(raw))
		assert.Equal(t, har.DecodeBody(nil, raw).Kind, har.Bytes, "%x", raw)
		assert.Equal(t, har.DecodeBody(nil, sound).Kind, har.JSON, "a reused reader kept state")
	}
}

func TestParseFields(t *testing.T) {
	assert.DeepEqual(t, har.ParseFields("b=1;c=2&&a+b=%41%zz%+%4&flag&=x&b=a=b&%FF=%FF"), []har.Field{
		{Name: "b", Value: "1;c=2"}, {Name: "a b", Value: "A%zz% %4"}, {Name: "flag"}, {Value: "x"},
		{Name: "b", Value: "a=b"}, {Name: "\ufffd", Value: "\xff"},
	})
	assert.Equal(t, len(har.ParseFields("")), 0)
}

func TestFormInCharset(t *testing.T) {
	body := har.DecodeBody(header("Content-Type", formType+"; charset=windows-1251"), []byte("%F7%E0%E9=%E4%E0\r\n"))
	assert.Equal(t, body.Kind, har.Form)
	assert.DeepEqual(t, body.Fields, []har.Field{{Name: "чай", Value: "да"}})
}

func TestMultipart(t *testing.T) {
	const raw = "--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n" +
		"--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"me.png\"\r\n\r\n\x89PNG\x00\r\n" +
		"--b\r\nContent-Disposition: form-data; name=\"none\"; filename=\"\"\r\n\r\n\r\n--b--\r\n"
	want := har.Body{
		Kind: har.Multipart, MediaType: "multipart/form-data",
		Fields: []har.Field{{Name: "a", Value: "1"}, {Name: "f", File: true}, {Name: "none", File: true}},
	}
	for _, declared := range []string{partsType, "multipart/form-data", "multipart/form-data; boundary=other"} {
		assert.DeepEqual(t, har.DecodeBody(header("Content-Type", declared), []byte(raw)), want)
	}
	h := header("Content-Type", partsType)
	assert.DeepEqual(t, har.DecodeBody(h, []byte(strings.ReplaceAll(raw, "\r\n", "\n"))), want)
	for n := 1; n < len(raw)-len("\r\n"); n++ {
		assert.Equal(t, har.DecodeBody(h, []byte(raw[:n])).Kind, har.Unseen, "cut at %d", n)
	}
}
