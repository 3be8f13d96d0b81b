package har_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func sample(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(hartest.Corpus(t, path))
	assert.NilError(t, err)
	return string(data)
}

func TestCorpusCounts(t *testing.T) {
	// The table counts JSON without decompressing or removing a prefix.
	decodedMore := map[string]int{"browsermob-brotli-not-decoded.har": 1, "firefox146-xssi-data-url.har": 1}
	rows := strings.Split(strings.TrimSpace(sample(t, "har/expected.tsv")), "\n")[1:]
	assert.Equal(t, len(rows), len(must(filepath.Glob(hartest.Corpus(t, "har", "*.har")))))
	for _, row := range rows {
		cells := strings.Fields(row)
		t.Run(cells[0], func(t *testing.T) {
			res := read(sample(t, "har/"+cells[0]))
			assert.NilError(t, res.err)
			answers := 0
			for _, e := range res.Exchanges {
				assert.Assert(t, !e.Time.IsZero())
				checkPromises(t, e)
				if e.Response.Body.Kind == har.JSON {
					answers++
				}
			}
			assert.Equal(t, len(res.Exchanges)+len(res.Skipped), must(strconv.Atoi(cells[1])))
			assert.Equal(t, len(res.Exchanges), must(strconv.Atoi(cells[2])))
			assert.Equal(t, answers, must(strconv.Atoi(cells[3]))+decodedMore[cells[0]])
		})
	}
}

func TestCorpusBodies(t *testing.T) {
	// Each exchange is "request kind,field,field>status response kind".
	for path, want := range map[string]string{
		"har/altaproxy-latin1-html.har":         ">200 html",
		"har/arc-form-params-only.har":          "form,user,password>201 json",
		"har/charles-base64-json.har":           ">200 json|json>200 json|form,foo1,foo2>200 json",
		"har/charles-multipart-params-only.har": ">200 html|multipart,upfile,note>200 unseen",
		"har/chrome-h2-304-status0.har":         ">304 html|>0 |>200 bytes",
		"har/firefox47-failed-requests.har":     ">200 html|>0 |>0 ",
		"har/mitmproxy-bad-gzip.har":            ">200 unseen",
		"har/mitmproxy-websocket.har":           ">101 |>101 |>101 ",
		"har/playwright-body-in-side-file.har":  ">200 unseen",
		"har/safari-multipart.har":              "multipart,name,surname>200 json",
		"cases/already-decompressed.har":        ">200 json|>200 json",
		"cases/body-not-saved.after.har":        ">200 unseen|>304 unseen",
		"cases/bom.har":                         ">200 json|>200 json",
		"cases/entry-without-response.har":      ">0 |>0 |>0 |>200 json",
		"cases/form-params-only.har":            "form,login,auth:pin,role,role>200 json",
		"cases/json-inside-form.har":            "form,client:secret,payload>200 json",
		"captures/burp-base64-json.xml":         ">200 json",
		"captures/burp-raw-not-base64.xml":      ">503 html",
	} {
		t.Run(path, func(t *testing.T) {
			res := read(sample(t, path))
			assert.NilError(t, res.err)
			var got []string
			for _, e := range res.Exchanges {
				text := string(e.Request.Body.Kind)
				for _, f := range e.Request.Body.Fields {
					text += "," + f.Name
				}
				got = append(got, text+">"+strconv.Itoa(e.Status)+" "+string(e.Response.Body.Kind))
			}
			assert.Equal(t, strings.Join(got, "|"), want)
		})
	}
}

func TestCorpusPolly(t *testing.T) {
	res := read(sample(t, "har/polly-graphql-hex-gzip.har"))
	for i, name := range []string{"createAccountAddress", "setAccountDefaultAddress"} {
		op, ok := res.Exchanges[i].GraphQL()
		assert.Assert(t, ok && op.Mutation)
		assert.Equal(t, op.Name, name)
		assert.Assert(t, strings.HasPrefix(string(res.Exchanges[i].Response.Body.Data), `{"data":`))
	}
}

func TestCorpusBurpTimes(t *testing.T) {
	for path, want := range map[string]string{
		"captures/burp-base64-json.xml":    "2017-02-20T01:42:20Z",
		"captures/burp-raw-not-base64.xml": "2015-09-10T03:00:18Z",
	} {
		assert.Equal(t, only(t, sample(t, path)).Time.UTC().Format(time.RFC3339), want)
	}
}

func TestCorpusMitmproxy(t *testing.T) {
	for _, name := range []string{"mitmproxy-v11-old-format.mitm", "mitmproxy-v18-json-post.mitm"} {
		assert.ErrorContains(t, read(sample(t, "captures/"+name)).err, "mitmdump -nr FILE --set hardump=")
	}
}
