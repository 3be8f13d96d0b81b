package capture

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/kalka-mcp/kalka/har"
)

// bulkSize is the size from which files, bare or in a form, may be sent on as
// they come.
const bulkSize = 1 << 20

// An upload is a request's body. Its start is read for the guard, and the rest, if
// there is any, streams to the server.
type upload struct {
	client *session
	req    *http.Request

	start    bytes.Buffer
	complete bool          // start is the whole body
	failed   bool          // the client broke off before the verdict
	ended    chan struct{} // closed once nothing more will be read from the client

	mu       sync.Mutex // the transport reads on a goroutine of its own
	err      error      // what ended the body
	detached bool       // the transport may read no more
	copy     *bodyCopy  // of a body that streams, for the record
}

func newUpload(s *session, req *http.Request) *upload {
	u := &upload{client: s, req: req, ended: make(chan struct{})}
	switch {
	case req.Body == http.NoBody:
		u.complete = true
		u.end(io.EOF)
	case req.ProtoAtLeast(1, 1) && strings.EqualFold(req.Header.Get("Expect"), "100-continue"):
		_ = s.send([]byte("HTTP/1.1 100 Continue\r\n\r\n")) // if this fails, so does the read
	}
	return u
}

func (u *upload) end(err error) {
	u.err = err
	close(u.ended)
}

// fill reads until start holds size bytes or the body ends.
func (u *upload) fill(size int64) {
	if u.err != nil {
		return
	}
	_, err := io.CopyN(&u.start, u.req.Body, size-int64(u.start.Len()))
	if err != nil {
		u.complete = errors.Is(err, io.EOF)
		u.failed = !u.complete
		u.end(err)
	}
}

// readHead reads enough to tell whether the body is bulk: too large to keep, or
// files that are large or of unknown size.
func (u *upload) readHead() (bulk bool) {
	size, media := u.req.ContentLength, mediaType(u.req.Header)
	switch {
	case size > har.MaxBodySize:
		return true
	case size >= 0 && size <= bulkSize:
		return false
	case isOpaque(media):
		u.fill(1)
		return u.err == nil && !bytes.ContainsAny(u.start.Bytes(), "{[ \t\r\n") // JSON goes under any type
	case media == "multipart/form-data":
		if size < 0 {
			u.fill(bulkSize)
		}
		return u.err == nil
	}
	return false
}

// readRest reads the whole body, unless it is past the cap.
func (u *upload) readRest() {
	if u.req.ContentLength <= har.MaxBodySize {
		u.fill(har.MaxBodySize + 1)
	}
}

// whole returns the body if all of it has been read.
func (u *upload) whole() []byte {
	if !u.complete {
		return nil
	}
	return u.start.Bytes()
}

// body returns what to send, or nil for no body. It cannot be had a second time.
func (u *upload) body(record bool) io.ReadCloser {
	switch {
	case !u.complete:
		if record && u.start.Len() <= har.MaxBodySize {
			u.copy = newBodyCopy(u.req.Header, u.req.ContentLength)
		}
		return io.NopCloser(u)
	case u.start.Len() == 0:
		return nil
	}
	return io.NopCloser(bytes.NewReader(u.start.Bytes()))
}

// Read gives the transport the start of the body and then the rest.
func (u *upload) Read(p []byte) (n int, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.detached:
		return 0, errors.New("the exchange is over")
	case u.err != nil:
		return 0, u.err
	case u.start.Len() > 0:
		n, _ = u.start.Read(p) // not empty, so it cannot fail
	default:
		if n, err = u.req.Body.Read(p); err != nil {
			u.end(err)
		}
	}
	u.copy.add(p[:n], errors.Is(err, io.EOF))
	return n, err
}

// drain takes the body back from the transport and discards what is left. Closing
// on a browser that is still sending would make it send again. It reports
// whether the body ended well.
func (u *upload) drain() bool {
	if u.complete {
		return true
	}
	u.client.readWithin(stallTimeout)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.detached = true
	for u.err == nil {
		u.client.readWithin(stallTimeout)
		if _, err := io.CopyN(io.Discard, u.req.Body, 32<<10); err != nil {
			u.end(err)
		}
	}
	return errors.Is(u.err, io.EOF)
}
