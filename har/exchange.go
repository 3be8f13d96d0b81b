package har

import (
	"net/http"
	"net/url"
	"time"
)

// An Exchange is one request and its answer, with their values. Every source
// of traffic yields this type. It lives in memory only: nothing stores or logs one.
type Exchange struct {
	Time    time.Time // when the request started; zero if the source does not say
	Method  string    // upper case
	URL     *url.URL  // http or https; lower-case host, no default port, user or fragment
	Request Message

	Status   int // 0 if no answer came
	Response Message

	// Withheld marks a request that a safe run recorded and did not forward.
	Withheld bool
}

// A Message is one half of an Exchange.
type Message struct {
	Header http.Header // canonical keys; cookies are in Cookie and Set-Cookie
	Body   Body
}

// A Body is a message's content, decompressed and classified by what it holds
// and not by what its Content-Type claims.
type Body struct {
	Kind Kind
	// MediaType is the declared type, in lower case and without parameters.
	MediaType string
	// Data is the content. For JSON it is exactly one valid value in UTF-8, and
	// for NDJSON one such value per line. For HTML and Text it is UTF-8.
	Data []byte
	// Fields holds the fields of a Form or Multipart body, in order.
	Fields []Field
	// JSONP is set if Data is what a script passed to a function.
	JSONP bool
}

// A Field is one decoded field of a form or a query.
type Field struct {
	Name, Value string
	File        bool // an upload, whose name and content are not kept
}

// Kind says what a Body holds.
type Kind string

// The kinds of Body.
const (
	Empty     Kind = ""       // there was no body
	Unseen    Kind = "unseen" // there was one, but it was not saved, was cut short or does not decode
	JSON      Kind = "json"
	NDJSON    Kind = "ndjson"
	Form      Kind = "form"
	Multipart Kind = "multipart"
	HTML      Kind = "html"
	Text      Kind = "text"
	Bytes     Kind = "bytes"
)
