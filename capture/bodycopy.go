package capture

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/har"
)

const (
	sniffSize = 512     // bytes that tell text from binary data
	maxPooled = 1 << 20 // a larger buffer is not kept for the next body
)

// A bodyCopy keeps a body that passes by, for the record. It keeps none that is
// past [har.MaxBodySize] or is plainly a binary file. A nil one keeps nothing.
type bodyCopy struct {
	header http.Header
	buf    *bytes.Buffer // nil once the body is known not to be kept
	size   int64
	whole  bool
}

var copyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func newBodyCopy(header http.Header, length int64) *bodyCopy {
	c := &bodyCopy{header: header}
	if length <= har.MaxBodySize {
		c.buf = copyBuffers.Get().(*bytes.Buffer)
	}
	return c
}

// add takes the next piece of the body, and whether it is the last.
func (c *bodyCopy) add(piece []byte, last bool) {
	if c == nil {
		return
	}
	before := c.size
	c.size, c.whole = before+int64(len(piece)), last
	if c.buf == nil {
		return
	}
	if before < sniffSize && c.size >= sniffSize {
		n := sniffSize - before
		c.buf.Write(piece[:n])
		if piece = piece[n:]; isBinaryFile(c.header, c.buf.Bytes()) {
			c.release()
			return
		}
	}
	if c.size > har.MaxBodySize {
		c.release()
		return
	}
	c.buf.Write(piece)
}

// bytes returns the body, if it was kept whole.
func (c *bodyCopy) bytes() []byte {
	if c == nil || c.buf == nil || !c.whole {
		return nil
	}
	return c.buf.Bytes()
}

// or describes a body that was not kept, and otherwise returns decoded.
func (c *bodyCopy) or(decoded har.Body) har.Body {
	switch {
	case c == nil, c.whole && (c.buf != nil || c.size == 0):
		return decoded
	case c.whole && c.size <= har.MaxBodySize:
		return har.Body{Kind: har.Bytes, MediaType: mediaType(c.header)}
	}
	return unseen(c.header)
}

// release ends the life of what bytes returned.
func (c *bodyCopy) release() {
	if c.buf != nil && c.buf.Cap() <= maxPooled {
		c.buf.Reset()
		copyBuffers.Put(c.buf)
	}
	c.buf = nil
}

func unseen(h http.Header) har.Body { return har.Body{Kind: har.Unseen, MediaType: mediaType(h)} }

func mediaType(h http.Header) string {
	media, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// isOpaque reports whether a media type is that of a file with no structure to learn.
func isOpaque(media string) bool {
	kind, sub, _ := strings.Cut(media, "/")
	return kind == "image" || kind == "audio" || kind == "video" || kind == "font" ||
		kind == "application" && slices.Contains([]string{"octet-stream", "pdf", "zip", "wasm"}, sub)
}

// isBinaryFile reports whether both its type and its start say that a body is a
// file. The type alone does not: JSON is served under all of them.
func isBinaryFile(h http.Header, start []byte) bool {
	if !isOpaque(mediaType(h)) || h.Get("Content-Encoding") != "" {
		return false
	}
	sniffed := http.DetectContentType(start)
	return !strings.HasPrefix(sniffed, "text/") && sniffed != "application/x-gzip"
}
