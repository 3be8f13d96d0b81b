package har

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"

	// maxLayers bounds stacked compression; a stream can decompress to itself.
	maxLayers = 5
)

var (
	errTooLarge = errors.New("over the size limit")
	errNotThis  = errors.New("not in this compression format")
)

// decompress removes each layer of compression. Exporters keep Content-Encoding
// over bodies that they have decompressed, and drop it from those they have not,
// so the bytes decide, and the header only says what to try.
func decompress(t contentType, data []byte) (_ []byte, ok bool, _ fault) {
	declared := t.codings
	for range maxLayers + 1 {
		var coding string
		if n := len(declared); n > 0 {
			coding, declared = declared[n-1], declared[:n-1]
		}
		inner, err := removeLayer(coding, data)
		switch {
		case err == nil:
			data = inner
		case errors.Is(err, errTooLarge):
			return nil, false, tooLarge
		case !errors.Is(err, errNotThis):
			return nil, false, ""
		case len(declared) > 0 && !isPlainText(data):
			// The outer layer was removed by someone else.
		default:
			// What should be text, but is binary, is still compressed.
			stuck := coding != "" && (t.claimsText() || t.media == "") && !isMedia(data) && !isText(t, data)
			return data, !stuck, ""
		}
	}
	return nil, false, ""
}

// isText reports whether data starts as text in any charset.
func isText(t contentType, data []byte) bool {
	head := fromUTF16(data[:min(len(data), sniffSize)])
	return isPlainText(head) || !hasControls(head) && (mayStartJSON(head) || t.param("charset") != "" || hasPrefix(head, "<"))
}

func removeLayer(coding string, data []byte) ([]byte, error) {
	switch {
	case hasPrefix(data, gzipMagic+"\x08"): // with the method, as two bytes occur by chance
		return gzipCodec.inflate(data, false)
	case hasPrefix(data, zstdMagic):
		return zstdCodec.inflate(data, false)
	case coding == "br" && len(data) == 1 && !isDigit(data[0]):
		// An empty stream is one byte, which may well be printable.
	case isPlainText(data), isMedia(data):
		return nil, errNotThis
	}
	// The other formats have no signature to speak of, and must be tried.
	codecs := []*codec{zlibCodec, brotliCodec, flateCodec}
	if coding == "deflate" {
		slices.Reverse(codecs[1:])
	}
	for _, c := range codecs {
		if inner, err := c.inflate(data, c.coding != coding); err == nil || errors.Is(err, errTooLarge) {
			return inner, err
		}
	}
	return nil, errNotThis
}

// A codec is one compression format, with a pool of its costly readers.
type codec struct {
	coding string // its name in Content-Encoding
	// open returns a reader of src, made from old unless that is nil.
	open func(old io.Reader, src *bytes.Reader) (io.Reader, error)
	pool sync.Pool
}

var (
	gzipCodec = &codec{coding: "gzip", open: func(old io.Reader, src *bytes.Reader) (io.Reader, error) {
		z, ok := old.(*gzipMembers)
		if !ok {
			z = new(gzipMembers)
		}
		z.src = src
		return z, z.start()
	}}
	zlibCodec = &codec{coding: "deflate", open: func(old io.Reader, src *bytes.Reader) (io.Reader, error) {
		if z, ok := old.(zlib.Resetter); ok {
			return old, z.Reset(src, nil)
		}
		return zlib.NewReader(src)
	}}
	flateCodec = &codec{coding: "deflate", open: func(old io.Reader, src *bytes.Reader) (io.Reader, error) {
		if z, ok := old.(flate.Resetter); ok {
			return old, z.Reset(src, nil)
		}
		return flate.NewReader(src), nil
	}}
	brotliCodec = &codec{coding: "br", open: func(old io.Reader, src *bytes.Reader) (io.Reader, error) {
		if z, ok := old.(*brotli.Reader); ok {
			return z, z.Reset(src)
		}
		return brotli.NewReader(src), nil
	}}
	zstdCodec = &codec{coding: "zstd", open: func(old io.Reader, src *bytes.Reader) (io.Reader, error) {
		if z, ok := old.(*zstd.Decoder); ok {
			return z, z.Reset(src)
		}
		// With a concurrency of 1 it starts no goroutine and needs no Close.
		return zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxBodySize))
	}}
)

// gzipMembers reads gzip as a browser does, ignoring what follows the last member.
type gzipMembers struct {
	member gzip.Reader
	src    *bytes.Reader
}

func (z *gzipMembers) start() error {
	err := z.member.Reset(z.src)
	z.member.Multistream(false)
	return err
}

func (z *gzipMembers) Read(p []byte) (int, error) {
	n, err := z.member.Read(p)
	if errors.Is(err, io.EOF) {
		var next [len(gzipMagic)]byte
		if _, end := z.src.ReadAt(next[:], z.src.Size()-int64(z.src.Len())); end == nil && string(next[:]) == gzipMagic {
			err = z.start()
		}
	}
	return n, err
}

// inflate decompresses data. If the format is a guess, the result must look
// like text or gzip, since noise often passes for brotli or raw deflate.
//
// A large result is first measured and only then kept, so that a bomb costs
// next to no memory.
func (c *codec) inflate(data []byte, guess bool) ([]byte, error) {
	const small = 4 << 20
	src := bytes.NewReader(data)
	old, _ := c.pool.Get().(io.Reader)
	z, err := c.open(old, src)
	if err != nil {
		return nil, err
	}
	defer c.pool.Put(z)
	var out bytes.Buffer
	_, err = io.CopyN(&out, z, sniffSize)
	if head := out.Bytes(); guess && (len(head) == 0 || !hasPrefix(head, gzipMagic) && !isText(contentType{}, head)) {
		return nil, errNotThis
	}
	if err == nil {
		out.Grow(min(4*len(data), small))
		_, err = io.CopyN(&out, z, small)
	}
	var rest int64
	if err == nil {
		rest, err = io.CopyN(io.Discard, z, int64(MaxBodySize-out.Len()+1))
	}
	switch {
	case err == nil, errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, errTooLarge
	case !errors.Is(err, io.EOF):
		return nil, err
	case c == flateCodec && src.Len() > 0:
		return nil, errNotThis
	}
	if rest == 0 {
		return out.Bytes(), nil
	}
	if z, err = c.open(z, bytes.NewReader(data)); err != nil {
		return nil, err
	}
	whole := make([]byte, out.Len()+int(rest))
	_, err = io.ReadFull(z, whole)
	return whole, err
}
