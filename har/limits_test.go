package har_test

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// allocated returns the bytes that f allocates, whether or not it keeps them.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// padded is text with n bytes of c in place of its tilde.
func padded(text string, c byte, n int64) io.Reader {
	before, after, _ := strings.Cut(text, "~")
	return io.MultiReader(strings.NewReader(before), repeated(c, n), strings.NewReader(after))
}

func TestHugeValuesAreNotBuffered(t *testing.T) {
	const sound = "{" + get + "}"
	item := burpItem("GET / HTTP/1.1\r\n\r\n", "")
	picture := `{` + get + `,"response":{"status":200,"content":{"text":"/9j/~","encoding":"base64"}}}`
	for name, c := range map[string]struct {
		text    string
		size    int64
		read    int
		skipped string
	}{
		"outside the entries": {`{"log":{"comment":"~","entries":[` + sound + `]}}`, 2 * har.MaxEntrySize, 1, ""},
		"a name":              {`{"~":1,"log":{"entries":[` + sound + `]}}`, har.MaxBodySize, 1, ""},
		"an entry":            {file(`{"_frames":"~",`+get+`}`, sound), har.MaxEntrySize, 1, "too_large"},
		"an entry that fits":  {file(`{"_frames":"~",`+get+`}`, sound), har.MaxEntrySize - 100, 2, ""},
		"a header":            {file(`{`+get+`,"response":{"headers":[{"name":"a","value":"~"}]}}`, sound), har.MaxBodySize, 1, "too_large"},
		"a data URL":          {file(`{"request":{"method":"GET","url":"data:,~"}}`, sound), har.MaxBodySize, 1, "not_http"},
		"a picture":           {file(picture, sound), 2 * har.MaxBodySize, 2, ""},
		"a Burp item":         {burp("<item><comment>~</comment></item>", item), har.MaxEntrySize, 1, "too_large"},
	} {
		t.Run(name, func(t *testing.T) {
			var res result
			used := allocated(func() { res = readAll(padded(c.text, 'A', c.size)) })
			assert.NilError(t, res.err)
			assert.Equal(t, len(res.Exchanges), c.read)
			assert.Equal(t, strings.Join(res.Skipped, " "), c.skipped)
			assert.Assert(t, used < 32<<20, "allocated %d bytes", used)
		})
	}
}

// checkPastLimit checks that a body is Unseen when live and skips its entry in a file.
func checkPastLimit(t *testing.T, contentType, raw, reason string) {
	t.Helper()
	assert.Equal(t, har.DecodeBody(header("Content-Type", contentType), []byte(raw)).Kind, har.Unseen)
	const url = "https://a.example/"
	res := read(string(hartest.HAR(
		hartest.Entry{URL: url, Answer: raw, AnswerType: contentType},
		hartest.Entry{URL: url, Body: raw, Header: header("Content-Type", contentType)},
		hartest.Entry{URL: url},
	)))
	assert.NilError(t, res.err)
	assert.DeepEqual(t, res.Skipped, []string{reason, reason})
	assert.Equal(t, len(res.Exchanges), 1)
}

func TestDepthLimit(t *testing.T) {
	for _, raw := range []string{nested(har.MaxDepth), `["\"` + strings.Repeat("[", 999) + `"]`, "[" + strings.Repeat("{},", 999) + "1]"} {
		assert.Equal(t, har.DecodeBody(nil, []byte(raw)).Kind, har.JSON)
	}
	for _, raw := range []string{nested(har.MaxDepth + 1), nested(20_000), "1\n" + nested(har.MaxDepth+1), strings.Repeat(`{"]":`, 999)} {
		checkPastLimit(t, jsonType, raw, "too_deep")
	}
	res := read(file(`{"_initiator":`+nested(1000)+`,`+get+`}`, `{"_initiator":`+nested(100_000)+`,`+get+`}`, `{`+get+`}`))
	assert.DeepEqual(t, res.Skipped, []string{"too_deep"})
	assert.Equal(t, len(res.Exchanges), 2)
}

func TestFieldLimit(t *testing.T) {
	assert.Equal(t, len(har.DecodeBody(header("Content-Type", formType), []byte(strings.Repeat("a&", har.MaxFields-1)+"a")).Fields), har.MaxFields)
	checkPastLimit(t, formType, strings.Repeat("a&", har.MaxFields)+"a", "too_large")
	many := strings.Repeat(`{"name":"a"},`, har.MaxFields) + `{"name":"a"}`
	assert.DeepEqual(t, read(file(`{`+get+`,"response":{"headers":[`+many+`]}}`)).Skipped, []string{"too_large"})
}

func TestBodyLimit(t *testing.T) {
	assert.Equal(t, har.DecodeBody(nil, make([]byte, har.MaxBodySize+1)).Kind, har.Unseen)
	res := readAll(padded(file(`{`+get+`,"response":{"status":200,"content":{"text":"~"}}}`, `{`+get+`}`), 'a', har.MaxBodySize+1))
	assert.DeepEqual(t, res.Skipped, []string{"too_large"})
	assert.Equal(t, len(res.Exchanges), 1)
}

func TestBombs(t *testing.T) {
	// Both formats allow streams to be joined, which makes a bomb cheap to build.
	for _, coding := range []string{"gzip", "zstd"} {
		t.Run(coding, func(t *testing.T) {
			mebibyte := compressAll(coding, repeated('a', 1<<20))
			bomb := []byte(strings.Repeat(mebibyte, 10_000))
			var body har.Body
			used := allocated(func() { body = har.DecodeBody(nil, bomb) })
			assert.Equal(t, body.Kind, har.Unseen)
			assert.Assert(t, used < har.MaxBodySize, "allocated %d bytes", used)
			assert.Equal(t, len(har.DecodeBody(nil, []byte(strings.Repeat(mebibyte, 6))).Data), 6<<20)
		})
	}
	mebibyte := compressAll("zstd", repeated('a', 1<<20))
	checkPastLimit(t, jsonType, strings.Repeat(mebibyte, har.MaxBodySize>>20)+compress("zstd", "a"), "too_large")
}
