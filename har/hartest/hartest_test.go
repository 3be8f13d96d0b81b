package hartest_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

func each(t *testing.T, file []byte, visit func(*har.Exchange)) {
	t.Helper()
	for r := har.NewReader(bytes.NewReader(file)); ; {
		e, err := r.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		assert.NilError(t, err)
		visit(e)
	}
}

func write(t *testing.T, o hartest.Options) []byte {
	t.Helper()
	var file bytes.Buffer
	assert.NilError(t, hartest.Write(&file, o))
	return file.Bytes()
}

func TestHAR(t *testing.T) {
	const url = "https://a.example/"
	var got []string
	each(t, hartest.HAR(
		hartest.Entry{URL: url, Answer: "{}"},
		hartest.Entry{URL: url, Method: "PUT", Body: "[]", Status: 404, Answer: "\xff\x00", AnswerType: "image/x"},
		hartest.Entry{URL: url, Time: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), Status: -1},
		hartest.Entry{URL: url, Method: "POST", Body: "a=1", Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}},
	), func(e *har.Exchange) {
		got = append(got, strings.Join([]string{
			e.Time.Format(time.TimeOnly), e.Method, string(e.Request.Body.Kind), http.StatusText(e.Status),
			e.Response.Body.MediaType, string(e.Response.Body.Kind), string(e.Response.Body.Data),
		}, "|"))
	})
	assert.DeepEqual(t, got, []string{
		"00:00:00|GET||OK|application/json|json|{}",
		"00:00:01|PUT|json|Not Found|image/x|bytes|\xff\x00",
		"12:00:00|GET|||||",
		"12:00:01|POST|form|OK|application/json||",
	})
}

func TestWrite(t *testing.T) {
	o := hartest.Options{Bytes: 1.5e6, Seed: 1, Marker: "HIDDEN"}
	file := write(t, o)
	assert.Assert(t, len(file) >= 1.5e6 && len(file) < 1.7e6, len(file))
	assert.Assert(t, bytes.Equal(file, write(t, o)))
	assert.Assert(t, !bytes.Equal(file[:1e5], write(t, hartest.Options{Seed: 2, Marker: o.Marker})[:1e5]))

	left := hartest.Routes()
	assert.Equal(t, len(left), 30)
	each(t, file, func(e *har.Exchange) {
		assert.Assert(t, strings.HasPrefix(e.Request.Header.Get("Cookie"), "sid=HIDDEN-sid-"))
		if strings.HasPrefix(e.URL.Path, "/static/") {
			assert.Equal(t, e.Response.Body.Kind, har.Bytes)
			return
		}
		assert.Equal(t, e.Response.Body.Kind, har.JSON)
		if len(left) > 0 {
			route := regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(left[0], "[^/{]+") + "$")
			assert.Assert(t, route.MatchString(e.Method+" "+e.URL.Path), left[0])
			left = left[1:]
		}
	})
	assert.Equal(t, len(left), 0)
}

func TestDrift(t *testing.T) {
	answers := func(drift bool) (bodies []string) {
		each(t, write(t, hartest.Options{Seed: 1, Drift: drift}), func(e *har.Exchange) {
			if e.Response.Body.Kind == har.JSON {
				bodies = append(bodies, string(e.Response.Body.Data))
			}
		})
		return bodies
	}
	edits := map[string][2]string{
		"GET /api/v1/products/{productId}": {`"brand":"(\\"|[^"])*",`, ""},
		"GET /api/v1/orders/{orderId}":     {`"total":\{"amount":(\d+)`, `"total":{"amount":"$1"`},
		"GET /api/v1/me":                   {`"email":"[^"]*"`, `"email":null`},
	}
	before, after := answers(false), answers(true)
	for i, route := range hartest.Routes() {
		want := before[i]
		if edit, ok := edits[route]; ok {
			want = regexp.MustCompile(edit[0]).ReplaceAllString(want, edit[1])
			assert.Assert(t, want != before[i], route)
		}
		assert.Assert(t, after[i] == want, route)
	}
}

func TestWriteReportsFailure(t *testing.T) {
	r, w := io.Pipe()
	assert.NilError(t, r.Close())
	assert.ErrorIs(t, hartest.Write(w, hartest.Options{}), io.ErrClosedPipe)
}
