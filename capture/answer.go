package capture

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/kalka-mcp/kalka/redact"
)

// A reply is an answer of the proxy's own.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func refusal(req *http.Request, h *Hold) (r reply) {
	r.status, r.header, r.body = h.Refusal(req.Header)
	return r
}

func explain(req *http.Request, status int, code, message string) reply {
	header, body := notice{Error: code, Message: redact.Clean(redact.Text(message), maxProblem)}.render(req.Header)
	return reply{status, header, body}
}

func badRequest(req *http.Request, message string) reply {
	return explain(req, http.StatusBadRequest, "KALKA_BAD_REQUEST", message)
}

func badGateway(req *http.Request, err error) reply {
	return explain(req, http.StatusBadGateway, "KALKA_UPSTREAM", "kalka: "+err.Error()+".")
}

// reply sends r, and reports whether the client got it.
func (s *session) reply(req *http.Request, r reply, reuse bool) bool {
	if r.status != http.StatusNoContent {
		r.header.Set("Content-Length", strconv.Itoa(len(r.body)))
	}
	out := head(strconv.Itoa(r.status)+" "+http.StatusText(r.status), r.header, framing(false, reuse))
	if req.Method != http.MethodHead {
		out = append(out, r.body...)
	}
	return s.send(out) == nil
}

// dismiss sends r and closes the connection.
func (s *session) dismiss(req *http.Request, r reply) {
	s.reply(req, r, false)
	s.hangUp()
}

func head(status string, header http.Header, extra string) []byte {
	var out bytes.Buffer
	writeHead(&out, status, header, extra)
	return out.Bytes()
}

func writeHead(out *bytes.Buffer, status string, header http.Header, extra string) {
	out.WriteString("HTTP/1.1 ")
	out.WriteString(status)
	out.WriteString("\r\n")
	_ = header.Write(out) // a buffer takes every write
	out.WriteString(extra)
	out.WriteString("\r\n")
}

// framing returns the header lines that describe the hop to the client.
func framing(chunked, reuse bool) (lines string) {
	if chunked {
		lines = "Transfer-Encoding: chunked\r\n"
	}
	if !reuse {
		lines += "Connection: close\r\n"
	}
	return lines
}

// hopHeaders belong to one connection and are not passed on.
var hopHeaders = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Transfer-Encoding", "Upgrade",
}

func stripHopHeaders(h http.Header) {
	for _, list := range h["Connection"] {
		for name := range strings.SplitSeq(list, ",") {
			if name = http.CanonicalHeaderKey(strings.TrimSpace(name)); name != "Content-Length" {
				delete(h, name)
			}
		}
	}
	for _, name := range hopHeaders {
		delete(h, name)
	}
}

func asksForWebSocket(h http.Header) bool {
	return httpguts.HeaderValuesContainsToken(h["Connection"], "upgrade") &&
		httpguts.HeaderValuesContainsToken(h["Upgrade"], "websocket")
}

// A scratch is the memory that relaying one answer needs.
type scratch struct {
	in       [32 << 10]byte
	out      bytes.Buffer
	gathered bytes.Buffer
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// relay passes res to the client, and shows the body to keep. It reports whether
// the whole answer was delivered. An answer that is small and prompt leaves in one
// write. Of any other, each piece leaves as soon as it comes.
func (s *session) relay(req *http.Request, res *http.Response, reuse bool, keep *bodyCopy) bool {
	buf := scratches.Get().(*scratch)
	defer scratches.Put(buf)
	out := &buf.out
	out.Reset()
	client := newGatherer(s.send, &buf.gathered)
	defer func() { _ = client.stop() }() // before buf is used again
	flush := func() bool {
		defer out.Reset()
		return client.send(out.Bytes()) == nil
	}

	stripHopHeaders(res.Header)
	chunked := res.Body != http.NoBody && res.ContentLength < 0 && req.ProtoAtLeast(1, 1)
	extra := framing(chunked, reuse)
	if chunked {
		for name := range res.Trailer {
			extra += "Trailer: " + name + "\r\n"
		}
	}
	writeHead(out, statusLine(res), res.Header, extra)

	if !flush() {
		return false
	}

	for {
		n, err := res.Body.Read(buf.in[:])
		piece, whole := buf.in[:n], errors.Is(err, io.EOF)
		keep.add(piece, whole)
		if n > 0 {
			if chunked {
				out.Write(strconv.AppendInt(out.AvailableBuffer(), int64(n), 16))
				out.WriteString("\r\n")
			}
			out.Write(piece)
			if chunked {
				out.WriteString("\r\n")
			}
		}
		if whole && chunked {
			out.WriteString("0\r\n")
			_ = res.Trailer.Write(out) // a buffer takes every write
			out.WriteString("\r\n")
		}
		if !flush() {
			return false
		}
		if err != nil {
			return client.stop() == nil && whole
		}
	}
}

// statusLine returns the code and the server's own reason phrase.
func statusLine(res *http.Response) string {
	if !strings.Contains(res.Status, " ") || !httpguts.ValidHeaderFieldValue(res.Status) {
		return strconv.Itoa(res.StatusCode) + " " + http.StatusText(res.StatusCode)
	}
	return res.Status
}
