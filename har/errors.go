package har

import "fmt"

// Limits on input, all well above real traffic. An entry of a file that is past
// one is skipped, and a live body that is past one is [Unseen].
const (
	MaxEntrySize = 256 << 20 // bytes of one entry, as written in the file
	MaxBodySize  = 64 << 20  // bytes of one body, after decompression
	MaxDepth     = 256       // nested objects and arrays in a JSON body
	MaxFields    = 100_000   // headers, cookies or form fields of one message
)

const (
	// maxValueSize bounds a URL, a header or any other string but a body.
	maxValueSize = 4 << 20
	// maxTextSize bounds a body as a file spells it, which may be in base64.
	maxTextSize = MaxBodySize / 2 * 3
)

// A SkipError reports one entry that cannot be used. Reading goes on after it.
type SkipError struct {
	// Reason is "not_http", "malformed", "too_large" or "too_deep".
	Reason string
}

func (e *SkipError) Error() string { return "entry skipped: " + e.Reason }

// A fault is the Reason of a SkipError, or "" when there is nothing wrong.
type fault string

const (
	notHTTP   fault = "not_http"
	malformed fault = "malformed"
	tooLarge  fault = "too_large"
	tooDeep   fault = "too_deep"
)

// A FormatError reports a file that cannot be read any further. Its message
// gives the cause, the offset and the next step, and quotes nothing from the file.
type FormatError struct {
	// Offset counts bytes from the start of the file or, if that is gzipped or
	// in UTF-16, from the start of its text in UTF-8.
	Offset int64
	Cause  string

	next    string // what to do, if exporting again is not the answer
	decoded bool   // Offset is in the decoded text
}

const exportHAR = `export a HAR from the Network panel of the browser's developer tools, or use "Save items" in Burp`

func (e *FormatError) Error() string {
	where, next := "", e.next
	if e.decoded {
		where = " of the decoded text"
	}
	if next == "" {
		next = "export the file again, and let the export or the copy finish"
	}
	return fmt.Sprintf("%s (at byte %d%s): %s", e.Cause, e.Offset, where, next)
}
