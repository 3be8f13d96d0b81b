package har

import (
	"bytes"
	"net/http"
	"strings"
	"unicode/utf8"
)

// DecodeBody turns a body's bytes into a Body: decompressed, in UTF-8, and
// classified by content. The header is only a hint, so the bytes may be as they
// were on the wire or decompressed already. A body that is past a limit, is cut
// short or does not decode is Unseen.
//
// It does not change raw, but the Body's Data may share its memory.
func DecodeBody(header http.Header, raw []byte) Body {
	body, _ := decodeBody(declaredType(header, ""), raw)
	return body
}

// decodeBody also names the limit that made a body Unseen, if one did.
func decodeBody(t contentType, raw []byte) (Body, fault) {
	body, why := Body{Kind: Unseen}, tooLarge
	if len(raw) <= MaxBodySize {
		var ok bool
		if raw, ok, why = decompress(t, raw); ok {
			body, why = classify(t, raw)
		}
	}
	body.MediaType = t.media
	return body, why
}

func classify(t contentType, raw []byte) (Body, fault) {
	if len(raw) == 0 {
		return Body{}, ""
	}
	if t.media == "multipart/form-data" && !startsContainer(raw) {
		return decodeMultipart(t, raw)
	}
	text := fromUTF16(raw)
	text = t.toUTF8(bytes.TrimPrefix(text, []byte(utf8BOM)))
	if body, why, ok := decodeJSON(t, text); ok {
		return body, why
	}
	if body, why, ok := decodeWrapped(t, text); ok {
		return body, why
	}
	switch {
	case isMedia(raw), hasControls(text):
		return Body{Kind: Bytes, Data: raw}, ""
	case len(bytes.TrimSpace(text)) == 0:
		return Body{}, ""
	case t.media == formType && !startsContainer(text) && text[0] != '<':
		return decodeForm(t, text)
	case isHTML(t, text):
		return Body{Kind: HTML, Data: repairUTF8(text)}, ""
	case t.claimsText() || utf8.Valid(text):
		return Body{Kind: Text, Data: repairUTF8(text)}, ""
	}
	return Body{Kind: Bytes, Data: raw}, ""
}

// fromUTF16 converts data if it is text in UTF-16.
func fromUTF16(data []byte) []byte {
	if enc := sniffUTF16(data); enc != nil {
		head, _ := enc.NewDecoder().Bytes(data[:min(len(data), sniffSize)])
		if hasControls(head) {
			return data
		}
		if text, err := enc.NewDecoder().Bytes(data); err == nil {
			return text
		}
	}
	return data
}

func repairUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\ufffd"))
}

// sniffSize is how much of a body tells text from binary data.
const sniffSize = 512

// hasControls reports whether data starts with bytes that text never holds.
func hasControls(data []byte) bool {
	for _, c := range data[:min(len(data), sniffSize)] {
		if c < ' ' && !isSpace(c) && c != '\f' && c != 0x1b {
			return true
		}
	}
	return false
}

// isPlainText reports whether data starts as text in UTF-8.
func isPlainText(data []byte) bool {
	head := data[:min(len(data), sniffSize)]
	for cut := 1; cut < utf8.UTFMax && cut < len(head); cut++ {
		if tail := head[len(head)-cut:]; utf8.RuneStart(tail[0]) {
			if !utf8.FullRune(tail) {
				head = head[:len(head)-cut]
			}
			break
		}
	}
	return !hasControls(head) && utf8.Valid(head)
}

var mediaMagic = []string{
	"\xff\xd8\xff", "\x89PNG", "GIF87a", "GIF89a", "\x00\x00\x01\x00", // pictures
	"wOFF\x00", "wOF2\x00", "wOFFOTTO", "wOF2OTTO", "OTTO\x00", "\x00\x01\x00\x00\x00", // fonts
	"\x1a\x45\xdf\xa3", "OggS\x00", "ID3\x03", "ID3\x04", // sound and video
	"%PDF-", "PK\x03\x04", "\x00asm",
}

// isMedia reports whether data starts with the signature of a binary format.
func isMedia(data []byte) bool {
	for _, magic := range mediaMagic {
		if hasPrefix(data, magic) {
			return true
		}
	}
	return len(data) >= 12 && (data[0] == 0 && hasPrefix(data[4:], "ftyp") ||
		hasPrefix(data, "RIFF") && (hasPrefix(data[8:], "WEBP") || hasPrefix(data[8:], "WAVE")))
}

// isHTML takes markup for HTML if it says so itself or its type does. A block
// page often comes under the type of the JSON that was asked for.
func isHTML(t contentType, text []byte) bool {
	head := bytes.TrimSpace(text[:min(len(text), sniffSize)])
	if strings.Contains(t.media, "html") {
		return bytes.IndexByte(text, '<') >= 0
	}
	if !hasPrefix(head, "<") || strings.HasSuffix(t.media, "xml") {
		return false
	}
	head = bytes.ToLower(head)
	for _, tag := range []string{"<!doctype html", "<html", "<head>", "<body>", "<script"} {
		if bytes.Contains(head, []byte(tag)) {
			return true
		}
	}
	return false
}
