package har

import (
	"cmp"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// A contentType is what a message claims about its body. Any of it may be false.
type contentType struct {
	media   string   // lower case; "" if not of the form type/subtype
	params  string   // all that follows the first semicolon
	codings []string // of Content-Encoding, in the order they were applied
}

// declaredType reads a header, falling back on a HAR's mimeType.
func declaredType(h http.Header, mimeType string) contentType {
	var t contentType
	t.media, t.params, _ = strings.Cut(cmp.Or(h.Get("Content-Type"), mimeType), ";")
	if t.params == "" {
		_, t.params, _ = strings.Cut(mimeType, ";")
	}
	t.media, _, _ = strings.Cut(t.media, ",") // a repeated header, joined
	t.media = strings.ToLower(strings.TrimSpace(t.media))
	if kind, subtype, _ := strings.Cut(t.media, "/"); !httpguts.ValidHeaderFieldName(kind) || !httpguts.ValidHeaderFieldName(subtype) {
		t.media = ""
	}
	for _, line := range h["Content-Encoding"] {
		for coding := range strings.SplitSeq(line, ",") {
			if coding = strings.ToLower(strings.TrimSpace(coding)); coding != "" && coding != "identity" {
				t.codings = append(t.codings, coding)
			}
		}
	}
	return t
}

func (t contentType) param(name string) string {
	for param := range strings.SplitSeq(t.params, ";") {
		if key, value, _ := strings.Cut(param, "="); strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.Trim(value, ` "'`)
		}
	}
	return ""
}

func (t contentType) claimsJSON() bool { return strings.Contains(t.media, "json") }

func (t contentType) claimsText() bool {
	return t.claimsJSON() || strings.HasPrefix(t.media, "text/") || t.media == formType ||
		strings.HasSuffix(t.media, "xml") || strings.HasSuffix(t.media, "script") || t.media == graphQLType
}

const (
	formType    = "application/x-www-form-urlencoded"
	graphQLType = "application/graphql"
	utf8BOM     = "\xef\xbb\xbf"
)

// toUTF8 converts text from the declared charset. Text that is valid UTF-8 is
// taken as such whatever is declared, as most exporters have converted it already.
func (t contentType) toUTF8(text []byte) []byte {
	charset := t.param("charset")
	if charset == "" || strings.EqualFold(charset, "utf-8") || utf8.Valid(text) {
		return text
	}
	if enc, err := htmlindex.Get(charset); err == nil {
		if converted, err := enc.NewDecoder().Bytes(text); err == nil {
			return converted
		}
	}
	return text
}

func (t contentType) stringToUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string(t.toUTF8([]byte(s)))
}

// sniffUTF16 recognises UTF-16 by its byte order mark, or by the way that JSON,
// XML and HTML start: with two characters in ASCII, or with a quote.
func sniffUTF16(b []byte) encoding.Encoding {
	ascii := func(low, high byte) bool { return high == 0 && (isSpace(low) || ' ' <= low && low < 0x7f) }
	starts := func(low, high int) bool {
		return ascii(b[low], b[high]) && (len(b) < 4 || b[low] == '"' || ascii(b[2+low], b[2+high]))
	}
	switch {
	case len(b) < 2:
		return nil
	case b[0] == 0xff && b[1] == 0xfe, starts(0, 1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case b[0] == 0xfe && b[1] == 0xff, starts(1, 0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func validUTF8(s string) string { return strings.ToValidUTF8(s, "\ufffd") }
