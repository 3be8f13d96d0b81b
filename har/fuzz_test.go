package har_test

import (
	"bytes"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

// checkPromises checks what the doc comments of Exchange promise.
func checkPromises(t *testing.T, e har.Exchange) {
	t.Helper()
	assert.Assert(t, e.Method != "" && e.Method == strings.ToUpper(e.Method))
	u := e.URL
	assert.Assert(t, u.Scheme == "http" && u.Port() != "80" || u.Scheme == "https" && u.Port() != "443", u)
	assert.Assert(t, u.Host != "" && u.Host == strings.ToLower(u.Host) && u.User == nil && u.Fragment == "", u)
	for _, m := range []har.Message{e.Request, e.Response} {
		assert.Assert(t, m.Header != nil)
		for name := range m.Header {
			assert.Assert(t, !strings.HasPrefix(name, ":"))
		}
		checkBody(t, m.Body)
	}
}

func checkBody(t *testing.T, b har.Body) {
	t.Helper()
	checkJSON := func(data []byte) {
		assert.Assert(t, jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)), "%q", data)
		dec := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true))
		for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
			assert.Assert(t, dec.StackDepth() <= har.MaxDepth)
		}
	}
	switch b.Kind {
	case har.JSON:
		checkJSON(b.Data)
	case har.NDJSON:
		for line := range bytes.SplitSeq(b.Data, []byte("\n")) {
			checkJSON(line)
		}
	case har.HTML, har.Text:
		assert.Assert(t, utf8.Valid(b.Data))
	case har.Empty, har.Unseen:
		assert.Assert(t, b.Data == nil && b.Fields == nil)
	}
	for _, f := range b.Fields {
		assert.Assert(t, utf8.ValidString(f.Name) && (!f.File || f.Value == ""))
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		soundFile, compress("gzip", soundFile), encode(utf16BE, file()),
		file(`{"request":{"method":"post","url":"//u@h.example:443/%?a#","cookies":[{"name":"a"}],"postData":{"params":[{"name":"%41"}]}},
			"response":{"status":"200","headers":{":a":1},"content":{"text":"[\"7b7d\"]","_isBinary":true}}}`),
		burp(burpItem("POST / HTTP/1.1\r\nA: b\r\n\r\n{}", "HTTP/2 200\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n1\r\n0\r\n\r\n")),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		res := read(text)
		if res.err != nil {
			assert.Assert(t, formatError(t, res.err).Offset >= 0)
		}
		for _, e := range res.Exchanges {
			checkPromises(t, e)
			e.GraphQL()
		}
		slow := readAll(iotest.OneByteReader(strings.NewReader(text)))
		assert.Equal(t, slow.err == nil, res.err == nil)
		if res.err == nil {
			assert.DeepEqual(t, slow.Exchanges, res.Exchanges)
		}
	})
}

// FuzzScanner compares the package's own JSON scanner with jsontext.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{`"a\\\"\u0416\ud83c\udf6f\ud800\n 12345678\\"`, `{"a":[-1.5e3,true,null,{}],"\"":"\\"}`, `0`} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, value string, split uint8) {
		if !utf8.ValidString(value) || !jsontext.Value(value).IsValid(jsontext.AllowInvalidUTF8(true)) || len(value) > 1000 {
			return
		}
		before := `{"log":{"entries":[{` + get + `,"response":{"status":"200","headers":[{"name":"a","value":`
		text := before + value + `}]},"skipped":` + value + `}]}}`
		at := min(len(before)+int(split), len(text)) // where the scanner's window ends
		res := readAll(io.MultiReader(strings.NewReader(text[:at]), strings.NewReader(text[at:])))
		assert.NilError(t, res.err)
		assert.Equal(t, len(res.Exchanges), 1)
		var want string
		if json.Unmarshal([]byte(value), &want, jsontext.AllowInvalidUTF8(true)) == nil {
			assert.Equal(t, res.Exchanges[0].Response.Header.Get("A"), want)
		}
	})
}

func FuzzDecodeBody(f *testing.F) {
	for _, coding := range []string{"", "gzip", "deflate", "raw", "br", "zstd"} {
		f.Add(jsonType, coding, []byte(compress(coding, answerText)))
	}
	f.Add("text/x; charset=windows-1251", "", []byte(")]}'\n[\"\xff\"]\n{}"))
	f.Add(formType, "", []byte("a=%41&b"))
	f.Add(partsType, "", []byte("--b\nContent-Disposition: form-data; name=a\n\n1\n--b--"))
	f.Fuzz(func(t *testing.T, contentType, coding string, raw []byte) {
		before := bytes.Clone(raw)
		checkBody(t, har.DecodeBody(header("Content-Type", contentType, "Content-Encoding", coding), raw))
		assert.Assert(t, bytes.Equal(raw, before))
	})
}

func FuzzParseFields(f *testing.F) {
	f.Add("a=1&b+c=%41&a")
	f.Fuzz(func(t *testing.T, raw string) {
		got := url.Values{}
		for _, field := range har.ParseFields(raw) {
			got.Add(field.Name, field.Value)
		}
		if want, err := url.ParseQuery(raw); err == nil && utf8.ValidString(must(url.QueryUnescape(raw))) {
			assert.DeepEqual(t, got, want)
		}
	})
}

func FuzzGraphQL(f *testing.F) {
	f.Add("query A { a(x: $y) } # note\nmutation B { b(x: \"z\") }", "A")
	f.Add("fragment F on Q { a } { ...F }", "")
	f.Fuzz(func(t *testing.T, query, name string) {
		if !utf8.ValidString(query) || !utf8.ValidString(name) {
			return
		}
		op, ok := graphQLRequest{body: `{"query":` + quote(query) + `,"operationName":` + quote(name) + `}`}.describe()
		assert.Assert(t, !strings.ContainsAny(op.Document, `"#`))
		if ok && !op.Mutation {
			doc, err := parser.ParseQuery(&ast.Source{Input: query})
			assert.NilError(t, err)
			assert.Equal(t, doc.Operations.ForName(name).Operation, ast.Query)
		}
	})
}
