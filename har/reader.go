package har

import (
	"io"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// A Reader streams the exchanges of a HAR file or a Burp "Save items" export.
//
// A body that a file holds in base64 and that is plainly an asset (an image, a
// font, a video, a script) is not decoded: its Kind is Bytes and its Data is
// nil. A body that a HAR keeps in a side file is Unseen; that file is never opened.
type Reader struct {
	in     *input
	format format
}

// A format reads the entries of one kind of file. At the end of the file, or
// once the input has failed, next returns neither an Exchange nor a fault.
type format interface {
	next() (*Exchange, fault)
}

// NewReader returns a Reader of r. The format, the text encoding (UTF-8 or
// UTF-16) and gzip compression are told by content, on the first call of Next.
func NewReader(r io.Reader) *Reader { return &Reader{in: newInput(r)} }

// Next returns the next exchange, which the caller may keep. Only the Data of
// its bodies is overwritten by the next call.
//
// A [*SkipError] stands for one entry that cannot be used, and reading goes on.
// Any other error is final: [io.EOF] once the whole file has proved sound, a
// [*FormatError], or the error of the underlying reader.
func (r *Reader) Next() (*Exchange, error) {
	if r.format == nil && r.in.err == nil {
		r.format = detect(r.in)
	}
	if r.in.err != nil {
		return nil, r.in.err
	}
	e, why := r.format.next()
	switch {
	case r.in.err != nil:
		return nil, r.in.err
	case why != "":
		return nil, &SkipError{Reason: string(why)}
	case e == nil:
		r.in.stop(io.EOF)
		return nil, io.EOF
	}
	return e, nil
}

// A mitmproxy flow is a tnetstring dictionary: its length, then its first key.
var mitmproxyFlow = lazyregexp.New(`^\d{1,12}:\d{1,3}:\w+[;,]`)

// detect returns the file's format, or fails the input.
func detect(in *input) format {
	in.unwrap()
	switch c := in.peek(); {
	case c == '{':
		return newHARFile(in)
	case c == '<':
		return &burpFile{input: in}
	case c < 0:
		in.fail("the file is empty", exportHAR)
	case c == '[':
		in.fail("the file is not a HAR: it starts a JSON array, not an object with log.entries", exportHAR)
	case in.has("PK\x03\x04"), in.has("PK\x05\x06"):
		in.fail("the file is a zip archive, not a HAR", "unpack it and import the .har file inside, or export the session as a HAR")
	case in.has(zstdMagic), in.has("BZh"), in.has("\xfd7zXZ"):
		in.fail("the file is compressed, but not with gzip", "decompress it and import the result")
	case mitmproxyFlow.Match(in.ahead(64)):
		in.fail("the file holds mitmproxy flows, not a HAR", "convert it with `mitmdump -nr FILE --set hardump=flows.har` and import flows.har")
	default:
		in.fail("the file is neither a HAR nor a Burp export", exportHAR)
	}
	return nil
}
