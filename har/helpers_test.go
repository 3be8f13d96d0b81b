package har_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
)

var (
	utf16LE    = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE    = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	utf16LEBOM = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	utf16BEBOM = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(enc encoding.Encoding, s string) string { return must(enc.NewEncoder().String(s)) }

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func quote(s string) string { return string(must(jsontext.AppendQuote(nil, s))) }

func header(pairs ...string) http.Header {
	h := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		h.Add(pairs[i], pairs[i+1])
	}
	return h
}

func compress(coding, s string) string { return compressAll(coding, strings.NewReader(s)) }

func compressAll(coding string, r io.Reader) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "raw":
		w = must(flate.NewWriter(&out, flate.DefaultCompression))
	case "br":
		w = brotli.NewWriterLevel(&out, 1)
	case "zstd":
		w = must(zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)))
	default:
		return string(must(io.ReadAll(r)))
	}
	must(io.Copy(w, r))
	must(0, w.Close())
	return out.String()
}

// repeated is n bytes of one character, made as they are read.
func repeated(c byte, n int64) io.Reader {
	return io.LimitReader(endless(bytes.Repeat([]byte{c}, 64<<10)), n)
}

type endless []byte

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

const get = `"request":{"method":"GET","url":"https://a.example/"}`

// file wraps entries as a HAR.
func file(entries ...string) string {
	return `{"log":{"version":"1.2","entries":[` + strings.Join(entries, ",") + `]}}`
}

// A result is all that a Reader gave.
type result struct {
	Exchanges []har.Exchange
	Skipped   []string
	err       error // nil at a clean end
}

func readAll(r io.Reader) (res result) {
	for reader := har.NewReader(r); ; {
		e, err := reader.Next()
		if skip, ok := errors.AsType[*har.SkipError](err); ok {
			res.Skipped = append(res.Skipped, skip.Reason)
			continue
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				res.err = err
			}
			return res
		}
		kept := *e
		kept.Request.Body.Data = bytes.Clone(e.Request.Body.Data)
		kept.Response.Body.Data = bytes.Clone(e.Response.Body.Data)
		res.Exchanges = append(res.Exchanges, kept)
	}
}

func read(text string) result { return readAll(strings.NewReader(text)) }

// only reads a file that must hold one sound exchange.
func only(t *testing.T, text string) har.Exchange {
	t.Helper()
	res := read(text)
	assert.NilError(t, res.err)
	assert.Assert(t, len(res.Skipped) == 0, "skipped: %v", res.Skipped)
	assert.Equal(t, len(res.Exchanges), 1)
	return res.Exchanges[0]
}

func formatError(t *testing.T, err error) *har.FormatError {
	t.Helper()
	fe, ok := errors.AsType[*har.FormatError](err)
	assert.Assert(t, ok, "want a FormatError, got %v", err)
	return fe
}

// nested is n arrays, one inside another.
func nested(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
