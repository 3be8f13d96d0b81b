// Package inert makes the strings of a result safe to put before a model.
package inert

import (
	"math"
	"strings"

	"github.com/kalka-mcp/kalka/redact"
)

// Line makes text inert, on one line of at most limit characters. Secrets are masked
// before anything is cut, and again once no invisible character can split them.
func Line(text string, limit int) string {
	return redact.Clean(redact.Secrets(redact.Clean(redact.Secrets(text), math.MaxInt)), limit)
}

// Lines makes text inert, and keeps its line feeds.
func Lines(text string) string {
	if !strings.Contains(text, "\n") {
		return Line(text, math.MaxInt)
	}
	parts := strings.Split(redact.Secrets(text), "\n")
	for i, part := range parts {
		parts[i] = Line(strings.TrimSuffix(part, "\r"), math.MaxInt)
	}
	return strings.Join(parts, "\n")
}
