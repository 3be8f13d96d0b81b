package har

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"strconv"
	"strings"
)

// ParseFields decodes a URL's query or a urlencoded form, in order. It refuses
// nothing: a semicolon or a bad escape stays as text, and a name with no equals
// sign has an empty value. Names are repaired to valid UTF-8; values keep their bytes.
func ParseFields(raw string) []Field {
	return parseFields(raw, func(s string) string { return s })
}

func parseFields(raw string, toUTF8 func(string) string) []Field {
	if raw == "" {
		return nil
	}
	var fields []Field
	for pair := range strings.SplitSeq(raw, "&") {
		if pair != "" {
			name, value, _ := strings.Cut(pair, "=")
			fields = append(fields, Field{Name: validUTF8(toUTF8(unescape(name))), Value: toUTF8(unescape(value))})
		}
	}
	return fields
}

// unescape is url.QueryUnescape, but leaves a bad escape as it is.
func unescape(s string) string {
	if !strings.ContainsAny(s, "%+") {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == '+':
			out.WriteByte(' ')
		case isEscape(s[i:]):
			c, _ := strconv.ParseUint(s[i+1:i+3], 16, 8)
			out.WriteByte(byte(c))
			i += 2
		default:
			out.WriteByte(s[i])
		}
	}
	return out.String()
}

func isEscape(s string) bool { return len(s) >= 3 && s[0] == '%' && isHex(s[1]) && isHex(s[2]) }

func isHex(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func decodeForm(t contentType, data []byte) (Body, fault) {
	if bytes.Count(data, []byte("&")) >= MaxFields {
		return Body{Kind: Unseen}, tooLarge
	}
	fields := parseFields(string(bytes.TrimRight(data, "\r\n")), t.stringToUTF8)
	return Body{Kind: Form, Data: data, Fields: fields}, ""
}

// decodeMultipart reads multipart/form-data. Data stays nil, as it would hold
// the uploads.
func decodeMultipart(t contentType, data []byte) (Body, fault) {
	// The body knows its boundary even where an exporter has lost it.
	boundary := t.param("boundary")
	if line, _, _ := bytes.Cut(data, []byte("\n")); hasPrefix(line, "--") && (boundary == "" || !bytes.Contains(data, []byte("--"+boundary))) {
		boundary = string(bytes.TrimSpace(line[2:]))
	}
	body := Body{Kind: Multipart}
	parts := multipart.NewReader(bytes.NewReader(data), boundary)
	for {
		part, err := parts.NextPart()
		if err == io.EOF && bytes.Contains(data, []byte("--"+boundary+"--")) {
			return body, ""
		}
		if err != nil {
			return Body{Kind: Unseen}, ""
		}
		if len(body.Fields) == MaxFields {
			return Body{Kind: Unseen}, tooLarge
		}
		_, params, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		field := Field{Name: validUTF8(t.stringToUTF8(params["name"]))}
		if _, field.File = params["filename"]; !field.File {
			value, err := io.ReadAll(part)
			if err != nil {
				return Body{Kind: Unseen}, ""
			}
			field.Value = t.stringToUTF8(string(value))
		}
		body.Fields = append(body.Fields, field)
	}
}
