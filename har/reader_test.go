package har_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

const answerText = `{"имя":"мёд 🍯","quote":"a\"b\\","id":9007199254740993}`

var soundFile = string(hartest.HAR(hartest.Entry{URL: "https://a.example/x", Answer: answerText}))

func TestFileEncodings(t *testing.T) {
	for name, text := range map[string]string{
		"plain":                soundFile,
		"BOM":                  "\ufeff" + soundFile,
		"white space and CRLF": "\r\n " + strings.ReplaceAll(soundFile, "\n", "\r\n") + "\r\n\r\n",
		"UTF-16LE":             encode(utf16LE, soundFile),
		"UTF-16BE":             encode(utf16BE, soundFile),
		"UTF-16LE with BOM":    encode(utf16LEBOM, soundFile),
		"UTF-16BE with BOM":    encode(utf16BEBOM, soundFile),
		"gzip":                 compress("gzip", soundFile),
		"gzip in two members":  compress("gzip", soundFile[:99]) + compress("gzip", soundFile[99:]),
		"gzip twice":           compress("gzip", compress("gzip", soundFile)),
		"gzip of UTF-16":       compress("gzip", encode(utf16LEBOM, soundFile)),
		"escapes":              strings.NewReplacer("🍯", `\ud83c\udf6f`, "ё", `\u0451`, `"log"`, `"l\u006fg"`, "/", `\/`).Replace(soundFile),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, string(only(t, text).Response.Body.Data), answerText)
			for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
				res := readAll(wrap(strings.NewReader(text)))
				assert.NilError(t, res.err)
				assert.DeepEqual(t, res.Exchanges, read(soundFile).Exchanges)
			}
		})
	}
}

func TestFileLayouts(t *testing.T) {
	const entry = "{" + get + "}"
	for text, want := range map[string]int{
		file():                     0,
		`{"log":{"entries":null}}`: 0,
		`{"a":{"entries":[1]},"log":{"pages":[{"entries":[1]}],"entries":[` + entry + `],"z":-1.5e+3},"z":[true]}`: 1,
		`{"log":{"entries":[` + entry + `],"entries":[` + entry + `]}}`:                                            2,
		`{"log":{"comment":"raw` + "\n\xff" + `","x":` + nested(20_000) + `,"entries":[` + entry + `]}}`:           1,
	} {
		res := read(text)
		assert.NilError(t, res.err)
		assert.Equal(t, len(res.Exchanges), want)
		assert.Equal(t, len(res.Skipped), 0)
	}
}

func TestFormatErrors(t *testing.T) {
	damaged := []byte(compress("gzip", soundFile))
	damaged[len(damaged)-6]++
	for _, c := range []struct {
		text   string
		offset int
		want   string
	}{
		{"", 0, "empty"},
		{"\ufeff \n", 5, "empty"},
		{compress("gzip", ""), 0, "empty"},
		{`{"hunter2":1}`, 13, "no log.entries"},
		{`{"log":{"entries":{"hunter2":1}}}`, 33, "no log.entries"},
		{`{"log":"hunter2"}`, 17, "no log.entries"},
		{`{"entries":[]}`, 14, "no log.entries"},
		{`[{"hunter2":1}]`, 0, "not a HAR"},
		{"hunter2", 0, "neither"},
		{"PK\x03\x04hunter2", 0, "zip"},
		{compress("zstd", soundFile), 0, "decompress it"},
		{"35:4:type;4:http;7:hunter2;", 0, "mitmdump"},
		{"<!DOCTYPE html><html>hunter2", 15, "not a Burp export"},
		{`{"hunter2" 1}`, 11, "not valid JSON"},
		{`{"hunter2":hunter2}`, 11, "not valid JSON"},
		{`{"hunter2":[1,]}`, 14, "not valid JSON"},
		{`{"hunter2":[1}}`, 13, "not valid JSON"},
		{`{"hunter2":1.}`, 11, "not valid JSON"},
		{`{"\xhunter2":1}`, 2, "not valid JSON"},
		{file() + "\nhunter2", len(file()) + 1, "goes on after"},
		{file() + file(), len(file()), "goes on after"},
		{string(damaged), len(soundFile), "damaged"},
	} {
		t.Run(c.want, func(t *testing.T) {
			err := formatError(t, read(c.text).err)
			assert.ErrorContains(t, err, c.want)
			assert.Equal(t, err.Offset, int64(c.offset))
			assert.Assert(t, !strings.Contains(err.Error(), "hunter2"))
		})
	}
}

func TestMessage(t *testing.T) {
	assert.Error(t, read(`{"log":`).err, "the file is truncated (at byte 7): export the file again, and let the export or the copy finish")
	assert.ErrorContains(t, read(encode(utf16LE, `{"log":`)).err, "(at byte 7 of the decoded text)")
}

func TestTruncationAtEveryByte(t *testing.T) {
	for _, text := range []string{strings.ReplaceAll(soundFile, "🍯", `\ud83c\udf6f`), burp(burpItem("GET / HTTP/1.1\r\n\r\n", ""))} {
		for n := 1; n < len(text); n++ {
			err := formatError(t, read(text[:n]).err)
			assert.Equal(t, err.Cause, "the file is truncated", "cut at %d", n)
			assert.Equal(t, err.Offset, int64(n))
		}
	}
	zipped := compress("gzip", soundFile)
	for n := 2; n < len(zipped); n++ {
		assert.Equal(t, formatError(t, read(zipped[:n]).err).Cause, "the gzipped file is truncated", "cut at %d", n)
	}
}

func TestReadErrorIsPassedOn(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, start := range []string{"", soundFile[:100], soundFile, compress("gzip", soundFile)[:50], encode(utf16LE, soundFile)[:50]} {
		assert.Equal(t, readAll(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken))).err, broken)
	}
}

func TestFinalErrorRepeats(t *testing.T) {
	for _, text := range []string{file(), "{", "x", burp()} {
		r := har.NewReader(strings.NewReader(text))
		_, first := r.Next()
		_, second := r.Next()
		assert.Assert(t, first != nil)
		assert.Equal(t, first, second)
	}
}

func TestOddEntriesAreSkipped(t *testing.T) {
	request := func(method, url string) string { return `{"request":{"method":` + method + `,"url":` + url + `}}` }
	for entry, want := range map[string]string{
		`null`:                       "malformed",
		`"text"`:                     "malformed",
		`[{}]`:                       "malformed",
		`{}`:                         "malformed",
		`{"request":7}`:              "malformed",
		request(`"GET"`, `null`):     "malformed",
		request(`"GET"`, `17`):       "malformed",
		request(`"GET"`, `"/alone"`): "malformed",

		request(`"GET"`, `"https://"`):                      "malformed",
		request(`"GET"`, `"https://a b/"`):                  "malformed",
		request(`null`, `"https://a.example/"`):             "malformed",
		request(`"GET /x"`, `"https://a.example/"`):         "malformed",
		request(`"GET"`, `"data:text/plain,hi"`):            "not_http",
		request(`"GET"`, `"wss://a.example/"`):              "not_http",
		request(`"GET"`, `"blob:https://a.example/1"`):      "not_http",
		request(`"GET"`, `"chrome-extension://abc/app.js"`): "not_http",
		request(`"GET"`, `"about:blank"`):                   "not_http",
	} {
		res := read(file("{"+get+"}", entry, "{"+get+"}"))
		assert.NilError(t, res.err)
		assert.Equal(t, strings.Join(res.Skipped, " "), want, entry)
		assert.Equal(t, len(res.Exchanges), 2)
	}
}

func TestNothingCarriesOver(t *testing.T) {
	full := `{"startedDateTime":"2025-01-01T00:00:00Z","request":{"method":"POST","url":"https://b.example/",
		"queryString":[{"name":"q"}],"cookies":[{"name":"a"}],"bodySize":3,"postData":{"text":"a=1","params":[{"name":"a"}]}},
		"response":{"status":302,"redirectURL":"/x","cookies":[{"name":"a"}],"content":{"text":"e30=","encoding":"base64"}}}`
	bare := `{` + get + `,"response":{"status":200}}`
	assert.DeepEqual(t, read(file(full, bare)).Exchanges[1], only(t, file(bare)))
}
