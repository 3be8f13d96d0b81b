package server

import (
	"math"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/redact"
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

// line makes text inert, on one line. Secrets are masked before anything is cut,
// and again once no invisible character can split them.
func line(text string, limit int) string {
	return redact.Clean(redact.Secrets(redact.Clean(redact.Secrets(text), noLimit)), limit)
}

// lines makes text inert, and keeps its line feeds.
func lines(text string) string {
	if !strings.Contains(text, "\n") {
		return line(text, noLimit)
	}
	parts := strings.Split(redact.Secrets(text), "\n")
	for i, part := range parts {
		parts[i] = line(strings.TrimSuffix(part, "\r"), noLimit)
	}
	return strings.Join(parts, "\n")
}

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
