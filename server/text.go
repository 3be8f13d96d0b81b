package server

import (
	"math"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/internal/inert"
)

const (
	maxText     = 300
	maxLongText = 4000
	noLimit     = math.MaxInt
	hidden      = "[redacted]"
)

// Text is a name or a label from a service. In a result it is one line of at most
// 300 characters, the last of which is "…" if it was cut.
type Text string

// MarshalText implements [encoding.TextMarshaler].
func (t Text) MarshalText() ([]byte, error) { return []byte(line(string(t), maxText)), nil }

// LongText is a description or a message from a service. In a result it keeps its
// lines, and has at most 4000 characters.
type LongText string

// MarshalText implements [encoding.TextMarshaler].
func (t LongText) MarshalText() ([]byte, error) {
	text := lines(string(t))
	if runes := []rune(text); len(runes) > maxLongText {
		text = string(runes[:maxLongText-1]) + "…"
	}
	return []byte(text), nil
}

// Hidden is a personal value, such as an address. A result shows only whether
// there is one: "[redacted]" or "".
type Hidden string

// MarshalText implements [encoding.TextMarshaler].
func (h Hidden) MarshalText() ([]byte, error) {
	if h == "" {
		return nil, nil
	}
	return []byte(hidden), nil
}

// LastFour is the number of a card, an account, a phone or a document. A result
// shows "****" and its last four digits. A number too short for that to hide
// most of it is shown as [Hidden] is, unless the service has masked it already.
type LastFour string

// MarshalText implements [encoding.TextMarshaler].
func (l LastFour) MarshalText() ([]byte, error) {
	masked, digits := redact.MaskNumber(string(l))
	if digits > 8 || digits >= 4 && strings.ContainsAny(string(l), "*•") {
		return []byte(masked), nil
	}
	return Hidden(l).MarshalText()
}

func line(text string, limit int) string { return inert.Line(text, limit) }

func lines(text string) string { return inert.Lines(text) }

func isCommand(text string) bool {
	return strings.HasPrefix(text, "kalka ") && !strings.ContainsFunc(text, unicode.IsControl)
}

// step makes advice inert. A command must still run, even if a remembered cookie
// happens to spell part of a folder's name.
func step(text string) string {
	if isCommand(text) {
		return redact.Clean(text, noLimit)
	}
	return line(text, maxMessage)
}
