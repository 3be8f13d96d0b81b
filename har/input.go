package har

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/transform"
)

const windowSize = 128 << 10

// An input is a fixed window that slides over a file's text. The first failure
// sticks, and from then on the input looks ended, so that parsers unwind
// without checking each step.
type input struct {
	file *errorRecorder
	src  io.Reader // file, behind any decoders
	buf  []byte    // the window; buf[pos:] is unread
	pos  int
	base int64 // offset of buf[0]

	ended   bool
	decoded bool  // src is not the file itself
	err     error // a *FormatError or the file's own error
}

// An errorRecorder lets a failure to read the file be told from a decoder's
// complaint about what was read.
type errorRecorder struct {
	io.Reader
	err error
}

func (r *errorRecorder) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		r.err = err
	}
	return n, err
}

func newInput(r io.Reader) *input {
	file := &errorRecorder{Reader: r}
	return &input{file: file, src: file, buf: make([]byte, 0, windowSize)}
}

// unwrap looks through gzip, UTF-16 and a byte order mark.
func (in *input) unwrap() {
	for layer := 0; layer < maxLayers && in.has(gzipMagic); layer++ {
		z, err := gzip.NewReader(in.detach())
		if err != nil {
			in.readFailed(err)
			return
		}
		in.src = z
	}
	if enc := sniffUTF16(in.ahead(4)); enc != nil {
		in.src = transform.NewReader(in.detach(), enc.NewDecoder())
	}
	for in.has(utf8BOM) {
		in.pos += len(utf8BOM)
	}
}

// detach empties the window and returns all that is unread, for a decoder.
func (in *input) detach() io.Reader {
	var rest io.Reader = bytes.NewReader(bytes.Clone(in.buf[in.pos:]))
	if !in.ended {
		rest = io.MultiReader(rest, in.src)
	}
	in.buf, in.pos, in.base = in.buf[:0], 0, 0
	in.ended, in.decoded = false, true
	return rest
}

func (in *input) offset() int64 { return in.base + int64(in.pos) }

// ahead returns the unread part of the window: n bytes or more, unless the text
// ends sooner.
func (in *input) ahead(n int) []byte {
	if len(in.buf)-in.pos < n {
		in.fill(n)
	}
	return in.buf[in.pos:]
}

func (in *input) has(prefix string) bool { return hasPrefix(in.ahead(len(prefix)), prefix) }

func (in *input) fill(n int) {
	if in.ended || in.err != nil {
		return
	}
	in.base += int64(in.pos)
	in.buf = in.buf[:copy(in.buf, in.buf[in.pos:])]
	in.pos = 0
	for idle := 0; len(in.buf) < n; {
		m, err := in.src.Read(in.buf[len(in.buf):cap(in.buf)])
		in.buf = in.buf[:len(in.buf)+m]
		switch {
		case err == io.EOF:
			in.ended = true
			return
		case err != nil && m > 0:
			in.src = failedReader{err} // what came before the failure is read first
		case err != nil:
			in.readFailed(err)
			return
		case m > 0:
			idle = 0
		default:
			if idle++; idle == 100 {
				in.stop(io.ErrNoProgress)
				return
			}
		}
	}
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

func (in *input) readFailed(err error) {
	in.pos = len(in.buf)
	switch {
	case in.file.err != nil:
		in.stop(in.file.err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		in.fail("the gzipped file is truncated", "")
	default:
		in.fail("the gzipped file is damaged", "")
	}
}

// fail stops the input with a FormatError at the current offset.
func (in *input) fail(cause, next string) {
	in.stop(&FormatError{Offset: in.offset(), Cause: cause, next: next, decoded: in.decoded})
}

// truncated stops the input with a FormatError at the end of the text.
func (in *input) truncated() {
	in.pos = len(in.buf)
	in.fail("the file is truncated", "")
}

func (in *input) stop(err error) {
	if in.err == nil {
		in.err = err
	}
	in.pos = len(in.buf)
}

// peek skips white space and returns the next byte without consuming it, or -1
// at the end.
func (in *input) peek() int {
	for {
		i := in.pos
		if byteAt(in.buf, i) == '\n' {
			i = skipIndent(in.buf, i+1)
		}
		if i = skipSpace(in.buf, i); i < len(in.buf) {
			in.pos = i
			return int(in.buf[i])
		}
		in.pos = len(in.buf)
		if len(in.ahead(1)) == 0 {
			return -1
		}
	}
}

var spaces = [256]bool{' ': true, '\n': true, '\r': true, '\t': true}

func isSpace(c byte) bool { return spaces[c] }

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// grow makes room for n more bytes. It doubles, where append would leave four
// times a large body's size in garbage.
func grow(b []byte, n int) []byte {
	if cap(b)-len(b) >= n {
		return b
	}
	return append(make([]byte, 0, max(len(b)+n, min(2*cap(b), maxTextSize+2*windowSize))), b...)
}

// reuse empties a buffer, and lets go of one that a rare large body has grown.
func reuse(b []byte) []byte {
	if cap(b) > 8<<20 {
		return nil
	}
	return b[:0]
}
