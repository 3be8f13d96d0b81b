package har

import (
	"bytes"
	"strconv"
	"strings"
)

// A harFile walks a HAR down to log.entries and reads each entry's members, in
// whatever order and of whatever type they come.
type harFile struct {
	scanner
	level level
	first bool // nothing has been read yet at this level
	found bool // log.entries was seen

	entry entry
	start int64 // offset of the entry
	large bool  // the entry is past a limit

	knownHeaders map[string]*knownHeader // by the spelling of their names in the file
	headerLines  []Field                 // of the message being read
}

type level int

const (
	inRoot level = iota
	inLog
	inEntries
)

func newHARFile(in *input) *harFile {
	return &harFile{scanner: scanner{input: in}, first: true, knownHeaders: map[string]*knownHeader{}}
}

func (f *harFile) next() (*Exchange, fault) {
	if !f.seekEntry() {
		return nil, ""
	}
	f.readEntry()
	switch {
	case f.err != nil:
		return nil, ""
	case f.deep:
		return nil, tooDeep
	case f.entry.url != "" && !mayBeHTTP(f.entry.url):
		return nil, notHTTP // a data: URL may be past the limits too
	case f.full():
		return nil, tooLarge
	}
	return f.entry.exchange()
}

// seekEntry moves to the start of the next entry, or to the end of the file.
func (f *harFile) seekEntry() bool {
	for f.err == nil {
		first := f.first
		f.first = false
		switch {
		case f.level == inEntries && f.element(first):
			return true
		case f.level != inEntries && f.member(first):
			f.descend()
		case f.level != inRoot:
			f.level--
		default:
			f.finish()
			return false
		}
	}
	return false
}

// descend enters the current member if it leads to the entries, or skips it.
func (f *harFile) descend() {
	switch c := f.peek(); {
	case f.level == inRoot && string(f.name) == "log":
		f.level, f.first = inLog, true
	case f.level == inLog && string(f.name) == "entries" && (c == '[' || c == 'n'):
		f.level, f.first, f.found = inEntries, true, true
	default:
		f.skip()
	}
}

func (f *harFile) finish() {
	if !f.found {
		f.fail("the file is JSON but not a HAR: it has no log.entries array", exportHAR)
	} else if f.peek() >= 0 {
		f.fail("the file goes on after the end of the HAR", "remove what follows, or import each HAR as a file of its own")
	}
}

// full reports whether the entry is past a limit, after which nothing more of
// it is kept.
func (f *harFile) full() bool {
	f.large = f.large || f.offset()-f.start > MaxEntrySize
	return f.large
}

// raw reads a scalar of at most limit bytes, valid until the next one.
func (f *harFile) raw(limit int) []byte {
	if f.full() {
		limit = 0
	}
	b := f.scalar(limit)
	if len(b) > limit {
		f.large = true
		return b[:min(len(b), 64)] // enough to tell a URL's scheme
	}
	return b
}

func (f *harFile) text() string { return string(f.raw(maxValueSize)) }

func (f *harFile) flag() bool { return string(f.raw(maxValueSize)) == "true" }

// count reads the whole number that a value starts with, such as 200, 200.0 or
// "200 OK", and gives -1 for anything else.
func (f *harFile) count() int {
	return leadingNumber(bytes.TrimSpace(f.raw(maxValueSize)))
}

func leadingNumber(b []byte) int {
	end := 0
	for end < len(b) && isDigit(b[end]) {
		end++
	}
	if end == 0 {
		return -1
	}
	n, _ := strconv.Atoi(string(b[:end])) // the largest int, if out of range
	return n
}

func (f *harFile) readEntry() {
	f.peek()
	f.start, f.large, f.deep = f.offset(), false, false
	e := &f.entry
	e.reset()
	for name := range f.members() {
		switch string(name) {
		case "startedDateTime":
			e.started = f.text()
		case "request":
			f.readRequest(e)
		case "response":
			f.readResponse(e)
		default:
			f.skip()
		}
	}
}

func (f *harFile) readRequest(e *entry) {
	for name := range f.members() {
		switch string(name) {
		case "method":
			e.method = f.text()
		case "url":
			e.url = f.text()
		case "queryString":
			e.query = f.readParams(e.query[:0])
		case "postData":
			f.readContent(&e.request.content)
		default:
			f.readCommon(name, &e.request)
		}
	}
}

func (f *harFile) readResponse(e *entry) {
	for name := range f.members() {
		switch string(name) {
		case "status":
			e.status = f.count()
		case "redirectURL":
			e.redirect = f.text()
		case "content":
			f.readContent(&e.response.content)
		default:
			f.readCommon(name, &e.response)
		}
	}
}

// readCommon reads a member that requests and responses share.
func (f *harFile) readCommon(name []byte, h *half) {
	switch string(name) {
	case "headers":
		h.header = f.readHeaders()
	case "cookies":
		h.cookies = f.readCookies(h.cookies[:0])
	case "bodySize":
		h.bodySize = f.count()
	default:
		f.skip()
	}
}

// room reports whether a list of n items may take another.
func (f *harFile) room(n int) bool {
	f.large = f.large || n >= MaxFields
	return !f.full()
}

func (f *harFile) readCookies(list []cookie) []cookie {
	for range f.elements() {
		var c cookie
		for key := range f.members() {
			switch string(key) {
			case "name":
				c.name = f.text()
			case "value":
				c.value = f.text()
			case "domain":
				c.domain = f.text()
			case "path":
				c.path = f.text()
			case "expires":
				c.expires = f.text()
			case "secure":
				c.secure = f.flag()
			case "httpOnly":
				c.httpOnly = f.flag()
			default:
				f.skip()
			}
		}
		if c.name != "" && f.room(len(list)) {
			list = append(list, c)
		}
	}
	return list
}

func (f *harFile) readParams(list []Field) []Field {
	for range f.elements() {
		var p Field
		for key := range f.members() {
			switch string(key) {
			case "name":
				p.Name = validUTF8(f.text())
			case "value":
				p.Value = string(f.raw(MaxBodySize))
			case "fileName":
				p.File = f.text() != ""
			default:
				f.skip()
			}
		}
		if p.File {
			p.Value = ""
		}
		if p != (Field{}) && f.room(len(list)) {
			list = append(list, p)
		}
	}
	return list
}

// readContent reads a request's postData or a response's content.
func (f *harFile) readContent(c *content) {
	for name := range f.members() {
		switch string(name) {
		case "text":
			f.readBodyText(c)
		case "mimeType":
			c.mimeType = f.text()
		case "encoding", "_encoding":
			encoding := f.text()
			c.base64 = strings.EqualFold(encoding, "base64")
			c.hexChunks = c.hexChunks || strings.EqualFold(encoding, "hex")
		case "_isBinary":
			c.hexChunks = f.flag() || c.hexChunks
		case "_file", "_sha1":
			c.elsewhere = f.text() != "" || c.elsewhere
		case "size":
			c.size = f.count()
		case "params":
			c.params = f.readParams(nil)
		default:
			f.skip()
		}
	}
}

// readBodyText reads a body. Of a picture or a video it keeps only the start,
// so that one of any size costs no memory.
func (f *harFile) readBodyText(c *content) {
	c.text, c.saved, c.media = c.text[:0], false, false
	if f.full() {
		f.skip()
		return
	}
	switch f.peek() {
	case '"':
		f.pos++
	case 'n':
		f.skip()
		return
	default:
		c.elsewhere = true // there was a body, but this is not its text
		f.skip()
		return
	}
	c.saved = true
	var ended bool
	if c.text, ended = f.appendUpTo(c.text, base64SniffSize); ended {
		return
	}
	if c.media = isMedia(base64Head(c.text)); c.media {
		f.skipString()
		return
	}
	c.text = f.appendString(c.text, maxTextSize)
	f.large = f.large || len(c.text) > maxTextSize
}
