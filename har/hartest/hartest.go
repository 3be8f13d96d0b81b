// Package hartest makes HAR files for tests and benchmarks: small ones entry by
// entry with [HAR], and large ones of an imaginary shop with [Write].
//
// It is not for use outside kalka.
package hartest

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Corpus returns a path under the folder of real samples that KALKA_CORPUS
// names. If there is no such folder it skips the test, or fails it when
// KALKA_TEST_ALL is 1.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("KALKA_CORPUS")
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		const reason = "KALKA_CORPUS does not name the folder of real samples"
		if os.Getenv("KALKA_TEST_ALL") == "1" {
			t.Fatal(reason + ", which KALKA_TEST_ALL=1 requires")
		}
		t.Skip(reason)
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// An Entry is one exchange of a handwritten HAR. Only its URL is required.
type Entry struct {
	Time   time.Time // default: a second after the entry before, from the start of 2025
	Method string    // default: GET
	URL    string
	Header http.Header // of the request
	Body   string      // of the request; application/json unless Header says otherwise

	Status     int    // default: 200; negative if no answer came
	Answer     string // "" is a body that is known to be empty
	AnswerType string // default: application/json
}

var epoch = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// HAR returns a HAR file of the entries.
func HAR(entries ...Entry) []byte {
	var file struct {
		Log struct {
			Version string  `json:"version"`
			Entries []entry `json:"entries"`
		} `json:"log"`
	}
	file.Log.Version = "1.2"
	at := epoch.Add(-time.Second)
	for _, e := range entries {
		if at = at.Add(time.Second); !e.Time.IsZero() {
			at = e.Time
		}
		file.Log.Entries = append(file.Log.Entries, entry{
			Started: at.Format(time.RFC3339Nano), Request: e.request(), Response: e.response(),
		})
	}
	return marshal(file, jsontext.WithIndent("  "))
}

func (e Entry) request() request {
	r := request{Method: cmp.Or(e.Method, http.MethodGet), URL: e.URL, HTTPVersion: "HTTP/1.1", HeadersSize: -1, BodySize: len(e.Body)}
	var mimeType string
	for _, name := range slices.Sorted(maps.Keys(e.Header)) {
		for _, value := range e.Header[name] {
			r.Headers = append(r.Headers, pair{name, value})
			if http.CanonicalHeaderKey(name) == "Content-Type" {
				mimeType = value
			}
		}
	}
	if e.Body != "" {
		if mimeType == "" {
			mimeType = jsonType
			r.Headers = append(r.Headers, pair{"Content-Type", mimeType})
		}
		r.PostData = new(newContent(mimeType, e.Body))
	}
	return r
}

func (e Entry) response() response {
	r := response{HeadersSize: -1}
	if e.Status >= 0 {
		r.Status, r.HTTPVersion, r.BodySize = cmp.Or(e.Status, http.StatusOK), "HTTP/1.1", len(e.Answer)
		r.Content = newContent(cmp.Or(e.AnswerType, jsonType), e.Answer)
		r.Headers = []pair{{"Content-Type", r.Content.MimeType}}
	}
	return r
}

func newContent(mimeType, body string) content {
	if !utf8.ValidString(body) {
		return base64Content(mimeType, []byte(body))
	}
	return content{Size: len(body), MimeType: mimeType, Text: body}
}

func base64Content(mimeType string, body []byte) content {
	return content{Size: len(body), MimeType: mimeType, Text: base64.StdEncoding.EncodeToString(body), Encoding: "base64"}
}

// marshal encodes one of this package's own values, which cannot fail.
func marshal[T any](v T, opts ...json.Options) []byte {
	data, err := json.Marshal(v, append(opts, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))...)
	if err != nil {
		panic(err)
	}
	return data
}
