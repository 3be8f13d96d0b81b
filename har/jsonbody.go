package har

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// xssiPrefixes are what servers put before JSON to keep it from running as a script.
var xssiPrefixes = []string{")]}',", ")]}'", "while(1);", "while (1);", "for(;;);", "for (;;);"}

const jsonSpace = " \t\r\n"

// trimJSON removes white space and an XSSI prefix from around what may be JSON.
func trimJSON(text []byte) []byte {
	text = bytes.Trim(text, jsonSpace)
	for _, prefix := range xssiPrefixes {
		if hasPrefix(text, prefix) {
			return bytes.TrimLeft(text[len(prefix):], jsonSpace)
		}
	}
	return text
}

// mayStartJSON reports whether a body that starts with head could be JSON.
func mayStartJSON(head []byte) bool {
	head = trimJSON(bytes.TrimPrefix(head, []byte(utf8BOM)))
	return len(head) == 0 || strings.IndexByte(`{["-0123456789`, head[0]) >= 0 ||
		hasPrefix(head, "true") || hasPrefix(head, "false") || hasPrefix(head, "null")
}

func startsContainer(text []byte) bool {
	text = bytes.TrimLeft(text, jsonSpace)
	return hasPrefix(text, "{") || hasPrefix(text, "[")
}

// decodeJSON reports whether text is JSON or NDJSON, be it whole, too deep or
// cut short.
func decodeJSON(t contentType, text []byte) (_ Body, _ fault, ok bool) {
	text = trimJSON(text)
	if len(text) == 0 || !mayStartJSON(text) {
		return Body{}, "", false
	}
	if isPlainJSON(text) {
		return Body{Kind: JSON, Data: text}, "", true
	}
	container := startsContainer(text)
	if container && nestsTooDeep(text) {
		return Body{Kind: Unseen}, tooDeep, true
	}
	if value, ok := validJSON(text); ok {
		return Body{Kind: JSON, Data: value}, "", true
	}
	if !container && !t.claimsJSON() {
		return Body{}, "", false
	}

	lines, rest := validLines(text)
	switch {
	case len(rest) == 0 && nestsTooDeep(lines):
		return Body{Kind: Unseen}, tooDeep, true
	case len(rest) == 0:
		return Body{Kind: NDJSON, Data: lines}, "", true
	case cutShort(rest) && (t.claimsJSON() || bytes.IndexByte(text, '"') > 0):
		return Body{Kind: Unseen}, "", true
	}
	return Body{}, "", false
}

var (
	duplicateNames = jsontext.AllowDuplicateNames(true)
	invalidUTF8    = jsontext.AllowInvalidUTF8(true)
)

// validJSON returns text if it is one JSON value, or a repaired copy if it is
// one but for invalid UTF-8 or lone surrogates.
func validJSON(text []byte) ([]byte, bool) {
	value := jsontext.Value(text)
	if value.IsValid(duplicateNames) {
		return text, true
	}
	if !value.IsValid(duplicateNames, invalidUTF8) {
		return nil, false
	}
	repaired, err := jsontext.AppendFormat(nil, text, duplicateNames, invalidUTF8)
	return repaired, err == nil
}

// validLines returns the leading lines of text that are each a JSON value,
// without blank ones, and the rest of text.
func validLines(text []byte) (lines, rest []byte) {
	for len(text) > 0 {
		line, after, _ := bytes.Cut(text, []byte("\n"))
		if line = bytes.Trim(line, jsonSpace); len(line) > 0 {
			value, ok := validJSON(line)
			if !ok {
				break
			}
			if lines == nil {
				lines = make([]byte, 0, len(text))
			} else {
				lines = append(lines, '\n')
			}
			lines = append(lines, value...)
		}
		text = after
	}
	return lines, text
}

// cutShort reports whether text is the start of a JSON value.
func cutShort(text []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(text), duplicateNames, invalidUTF8).ReadValue()
	return errors.Is(err, io.ErrUnexpectedEOF)
}

// nestsTooDeep reports whether the brackets of JSON text nest more than MaxDepth deep.
func nestsTooDeep(text []byte) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= MaxDepth {
		return false
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}
