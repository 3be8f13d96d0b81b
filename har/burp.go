package har

import (
	"bytes"
	"cmp"
	"html"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"
)

// A burpFile reads the XML of Burp's "Save items". An XML parser cannot: Burp
// declares XML 1.1, and puts NUL bytes and meaningful CRLFs in CDATA.
type burpFile struct {
	*input
	opened, closed bool // the items element

	text              []byte // of the latest element
	request, response []byte
}

// A tag is an XML tag, with the one attribute that matters.
type tag struct {
	name           string
	closing, empty bool
	base64         bool
}

// A burpItem holds the short elements of an item.
type burpItem struct {
	time, url, method string
	broken            bool // a message is not the base64 that it claims to be
	large             bool
}

func (f *burpFile) next() (*Exchange, fault) {
	if !f.opened {
		root := f.readTag()
		if root.name != "items" || root.closing {
			f.fail("the file is XML or HTML, but not a Burp export", exportHAR)
		}
		f.opened, f.closed = true, root.empty
	}
	for !f.closed && f.err == nil {
		switch t := f.readTag(); {
		case t.name == "item" && t.empty:
			return nil, malformed
		case t.name == "item" && !t.closing:
			return f.readItem()
		case t.name == "items" && t.closing:
			f.closed = true
		default:
			f.invalid()
		}
	}
	if f.skipMarkup(); f.peek() >= 0 {
		f.fail("the file goes on after the end of the Burp export", "remove what follows, or import each export as a file of its own")
	}
	return nil, ""
}

func (f *burpFile) invalid() {
	f.fail("the Burp export is not well formed", `save the items again with "Base64-encode requests and responses" ticked`)
}

// skipMarkup skips comments, processing instructions and the inline DTD, whose
// declarations it takes one by one.
func (f *burpFile) skipMarkup() {
	for f.peek() >= 0 {
		switch {
		case f.has("<!--"):
			f.until(nil, "-->", 0)
		case f.has("<!DOCTYPE items"), f.has("<!ELEMENT"), f.has("<!ATTLIST"), f.has("<?"), f.has("]"):
			f.until(nil, ">", 0)
		default:
			return
		}
	}
}

func (f *burpFile) readTag() tag {
	if f.skipMarkup(); f.peek() < 0 {
		f.truncated()
	}
	if !f.has("<") {
		return tag{}
	}
	f.pos++
	const longest = 4 << 10
	var t tag
	text := string(f.until(nil, ">", longest))
	text, t.closing = strings.CutPrefix(text, "/")
	text, t.empty = strings.CutSuffix(text, "/")
	for i, word := range strings.Fields(text) {
		if i == 0 {
			t.name = word
		}
		t.base64 = t.base64 || word == `base64="true"` || word == `base64='true'`
	}
	return t
}

// until consumes the input through end. It appends what comes before end to dst,
// but stops doing so once dst is longer than limit, or at once if that is 0.
func (f *burpFile) until(dst []byte, end string, limit int) []byte {
	for {
		b := f.ahead(len(end))
		if len(b) < len(end) {
			f.truncated()
			return dst
		}
		n := bytes.Index(b, []byte(end))
		found := n >= 0
		if !found {
			n = len(b) - len(end) + 1
		}
		if limit > 0 && len(dst) <= limit {
			dst = append(grow(dst, n), b[:n]...)
		}
		if f.pos += n; found {
			f.pos += len(end)
			return dst
		}
	}
}

// readText reads an open element's text and its closing tag.
func (f *burpFile) readText(name string, limit int) []byte {
	const cdata = "![CDATA["
	f.text = reuse(f.text)
	for f.err == nil {
		start := len(f.text)
		f.text = f.until(f.text, "<", limit)
		if plain := f.text[start:]; len(bytes.TrimSpace(plain)) == 0 {
			f.text = f.text[:start]
		} else if len(f.text) <= limit && bytes.IndexByte(plain, '&') >= 0 {
			f.text = append(f.text[:start], html.UnescapeString(string(plain))...)
		}
		switch {
		case f.has(cdata):
			f.pos += len(cdata)
			f.text = f.until(f.text, "]]>", limit)
		case f.has("/" + name):
			f.until(nil, ">", 0)
			return f.text
		case len(f.ahead(64)) < max(len(cdata), len(name)+1):
			f.truncated()
		default:
			f.invalid()
		}
	}
	return nil
}

func (f *burpFile) readItem() (*Exchange, fault) {
	var item burpItem
	start := f.offset()
	f.request, f.response = reuse(f.request), reuse(f.response)
	for f.err == nil {
		switch t := f.readTag(); {
		case t.name == "item" && t.closing:
			if item.large || f.offset()-start > MaxEntrySize {
				return nil, tooLarge
			}
			return item.exchange(f.request, f.response)
		case t.closing, t.name == "", len(t.name) > 60:
			f.invalid()
		case !t.empty:
			f.readElement(t, &item)
		}
	}
	return nil, ""
}

func (f *burpFile) readElement(t tag, item *burpItem) {
	read := func(limit int) []byte {
		text := f.readText(t.name, limit)
		item.large = item.large || len(text) > limit
		return text
	}
	message := func(dst []byte) []byte {
		text := read(maxTextSize)
		if item.large {
			return nil
		}
		if !t.base64 {
			return append(dst, text...)
		}
		dst, err := appendBase64(dst, text)
		item.broken = item.broken || err != nil
		return dst
	}
	switch t.name {
	case "time":
		item.time = string(read(maxValueSize))
	case "url":
		item.url = string(read(maxValueSize))
	case "method":
		item.method = string(read(maxValueSize))
	case "request":
		f.request = message(f.request[:0])
	case "response":
		f.response = message(f.response[:0])
	default:
		f.readText(t.name, 0)
	}
}

func (item *burpItem) exchange(request, response []byte) (*Exchange, fault) {
	req, why := splitMessage(request)
	if why != "" {
		return nil, why
	}
	resp, why := splitMessage(response)
	for why == "" && resp.status()/100 == 1 && hasPrefix(resp.body, "HTTP/") {
		resp, why = splitMessage(resp.body) // past an interim answer
	}
	if why != "" {
		return nil, why
	}
	u, why := parseURL(cmp.Or(item.url, req.start[1]), req.header)
	if why != "" {
		return nil, why
	}
	method, ok := parseMethod(cmp.Or(item.method, req.start[0]))
	if !ok || item.broken {
		return nil, malformed
	}
	e := &Exchange{Time: burpTime(item.time, resp.header.Get("Date")), Method: method, URL: u, Status: resp.status()}
	if e.Request, why = req.message(); why != "" {
		return nil, why
	}
	if e.Status == 0 {
		e.Response.Header = http.Header{}
		return e, ""
	}
	e.Response, why = resp.message()
	e.Response.Body = answerBody(method, e.Status, e.Response.Body)
	return e, why
}

// A wireMessage is an HTTP message in the form of HTTP/1, which Burp also uses
// for HTTP/2. The parsers of net/http refuse that, and much else that was sent.
type wireMessage struct {
	start  [2]string // the first two words
	header http.Header
	body   []byte
}

func splitMessage(raw []byte) (wireMessage, fault) {
	m := wireMessage{header: http.Header{}}
	if bytes.IndexByte(raw, '\n') < 0 {
		raw = bytes.ReplaceAll(raw, []byte("\r"), []byte("\n")) // the file's line ends were converted
	}
	line, raw, _ := bytes.Cut(raw, []byte("\n"))
	if len(line) > maxValueSize {
		return m, tooLarge
	}
	copy(m.start[:], strings.SplitN(string(bytes.TrimSpace(line)), " ", 3))
	for n := 0; ; n++ {
		line, raw, _ = bytes.Cut(raw, []byte("\n"))
		if line = bytes.TrimSpace(line); len(line) == 0 {
			m.body = raw
			return m, ""
		}
		if n == MaxFields || len(line) > maxValueSize {
			return m, tooLarge
		}
		if name, value, ok := bytes.Cut(line, []byte(":")); ok && len(name) > 0 {
			m.header.Add(canonicalName(string(name)), string(bytes.TrimSpace(value)))
		}
	}
}

func (m wireMessage) status() int { return validStatus(leadingNumber([]byte(m.start[1]))) }

func (m wireMessage) message() (Message, fault) {
	t := declaredType(m.header, "")
	cut := len(m.body) == 0 && contentLength(m.header) > 0
	if strings.Contains(strings.ToLower(m.header.Get("Transfer-Encoding")), "chunked") {
		// Burp may have joined the chunks and kept the header.
		joined, err := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(m.body)))
		if err == nil {
			m.body = joined
		}
		cut = cut || err != nil && len(joined) > 0
	}
	body, why := Body{Kind: Unseen, MediaType: t.media}, fault("")
	if !cut {
		body, why = decodeBody(t, m.body)
	}
	return Message{Header: tidyHeader(m.header), Body: body}, why
}

// burpTime reads a time such as "Thu Sep 10 13:00:18 AEST 2015". The name of a
// zone does not give its offset, so that comes from the answer's Date header if
// the two clocks agree, or else from the local zone if it has that name.
func burpTime(text, date string) time.Time {
	text = strings.TrimSpace(text)
	for _, layout := range []string{"Mon Jan _2 15:04:05 GMT-07:00 2006", "Mon Jan _2 15:04:05 GMT 2006", "Mon Jan _2 15:04:05 UTC 2006"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	words := strings.Fields(text)
	if len(words) != 6 {
		return time.Time{}
	}
	wall, err := time.Parse(time.ANSIC, strings.Join(append(words[:4:4], words[5]), " "))
	if err != nil {
		return time.Time{}
	}
	if answered, err := http.ParseTime(date); err == nil {
		gap := wall.Sub(answered)
		if offset := gap.Round(15 * time.Minute); offset.Abs() <= 14*time.Hour && (gap-offset).Abs() < 2*time.Minute {
			return wall.Add(-offset)
		}
	}
	if t, err := time.Parse(time.UnixDate, text); err == nil {
		return t
	}
	return wall
}
