package har

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// A content is a body as a HAR spells it.
type content struct {
	mimeType  string
	text      []byte
	params    []Field
	size      int  // -1 if unknown
	saved     bool // text was given, if only as ""
	base64    bool
	hexChunks bool // Polly's _isBinary, or the encoding "hex"
	elsewhere bool // the body is not in the HAR
	media     bool // text is only the start of a picture or the like, in base64

	decoded []byte // reused for text out of base64
}

func (c *content) decode(t contentType) (Body, fault) {
	raw := c.text
	switch {
	case c.media:
		return Body{Kind: Bytes, MediaType: t.media}, ""
	case c.base64 && isAsset(t, base64Head(raw)):
		return Body{Kind: Bytes, MediaType: t.media}, ""
	case c.base64 || c.hexChunks:
		var ok bool
		if raw, ok = c.binary(); !ok {
			// Some exporters call text base64 that is not.
			body, why := decodeBody(t, c.text)
			if body.Kind == Text && !bytes.ContainsAny(c.text, " ;") {
				body = Body{Kind: Unseen, MediaType: t.media}
			}
			return body, why
		}
	case c.mayBeHexChunks(t):
		// A list of hashes looks the same, but does not decompress.
		if chunks, ok := c.binary(); ok && !isPlainText(chunks) {
			if body, why := decodeBody(t, chunks); body.Kind == JSON || body.Kind == NDJSON || body.Kind == HTML {
				return body, why
			}
		}
	case hasPrefix(raw, "\x1f\u008b"), hasPrefix(raw, "(\u00b5/\u00fd"):
		raw = latin1Bytes(raw) // gzip or zstd, written a character to a byte
	case hasPrefix(raw, "\x1f\ufffd"):
		return Body{Kind: Unseen, MediaType: t.media}, "" // gzip, mangled as UTF-8
	}
	return decodeBody(t, raw)
}

// mayBeHexChunks reports whether text that is not marked as hex could be a
// compressed body in chunks of it.
func (c *content) mayBeHexChunks(t contentType) bool {
	const start = len(`["`)
	if !hasPrefix(c.text, `["`) || len(c.text) < start+2 || !isHex(c.text[start]) || !isHex(c.text[start+1]) {
		return false
	}
	return len(t.codings) > 0 || hasPrefix(c.text[start:], "1f8b") || hasPrefix(c.text[start:], "28b52ffd")
}

// binary undoes base64 or hex. Polly writes either as a JSON array of chunks.
func (c *content) binary() ([]byte, bool) {
	appendDecoded := appendBase64
	if !c.base64 {
		appendDecoded = hex.AppendDecode
	}
	var err error
	c.decoded = c.decoded[:0]
	if !hasPrefix(c.text, `["`) {
		c.decoded, err = appendDecoded(c.decoded, c.text)
		return c.decoded, err == nil
	}
	var chunks []string
	if bytes.Count(c.text, []byte(",")) > MaxFields || json.Unmarshal(c.text, &chunks) != nil {
		return nil, false
	}
	for _, chunk := range chunks {
		if c.decoded, err = appendDecoded(c.decoded, []byte(chunk)); err != nil {
			return nil, false
		}
	}
	return c.decoded, true
}

// appendBase64 takes either alphabet, with or without padding and line breaks.
func appendBase64(dst, src []byte) ([]byte, error) {
	src = bytes.TrimRight(bytes.TrimSpace(src), "=\r\n")
	out, err := base64.RawStdEncoding.AppendDecode(dst, src)
	if err != nil {
		return base64.RawURLEncoding.AppendDecode(dst, src)
	}
	return out, nil
}

// base64SniffSize is how much base64 is decoded to tell what a long body is.
const base64SniffSize = 256

// base64Head decodes the start of a long text, or returns nil.
func base64Head(text []byte) []byte {
	if len(text) < base64SniffSize || text[0] == '{' || text[0] == '[' {
		return nil
	}
	head, err := base64.RawStdEncoding.AppendDecode(nil, text[:base64SniffSize])
	if err != nil {
		return nil
	}
	return head
}

// isAsset reports whether a body with this start is not worth decoding: it is a
// picture, a script or the like, and cannot be JSON, compressed or not.
func isAsset(t contentType, head []byte) bool {
	if isMedia(head) {
		return true
	}
	code := strings.HasSuffix(t.media, "script") || t.media == "text/css" || t.media == "image/svg+xml"
	return code && len(head) > 0 && isPlainText(head) && !mayStartJSON(head) && afterCallback(head) == nil
}

func latin1Bytes(text []byte) []byte {
	raw := make([]byte, 0, len(text))
	for _, r := range string(text) {
		raw = append(raw, byte(r))
	}
	return raw
}

// paramsBody makes a body of a form that a HAR gives only as a list.
func paramsBody(t contentType, params []Field) (Body, fault) {
	if strings.HasPrefix(t.media, "multipart/") || slices.ContainsFunc(params, func(p Field) bool { return p.File }) {
		for i, p := range params {
			if p.Value == "(binary)" { // how Chrome lists an upload
				params[i] = Field{Name: p.Name, File: true}
			}
		}
		return Body{Kind: Multipart, MediaType: t.media, Fields: params}, ""
	}
	for i, p := range params {
		params[i] = Field{Name: validUTF8(unescapeParam(p.Name)), Value: unescapeParam(p.Value)}
	}
	// JSON sent under a form's type is listed as one name with no value.
	if p := params[0]; len(params) == 1 && p.Value == "" && startsContainer([]byte(p.Name)) {
		return decodeBody(t, []byte(p.Name))
	}
	return Body{Kind: Form, MediaType: t.media, Fields: params}, ""
}

// unescapeParam decodes a listed name or value only if it looks encoded, since
// some exporters decode them and some do not.
func unescapeParam(s string) string {
	if !strings.Contains(s, "%") || strings.ContainsAny(s, ` "{}&`) {
		return s
	}
	return unescape(s)
}
