package main

import (
	"fmt"
	"html"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"
)

// The README's picture is the demo's last step. The flag -update draws it again.
func TestThePictureShowsWhatTheDemoPrints(t *testing.T) {
	t.Parallel()
	steps := strings.Split(newUser(t).ok("demo").stdout, "\n\n")
	drift := steps[len(steps)-2]
	assert.Assert(t, strings.Contains(drift, "CONTRACT_DRIFT"), drift)
	golden.Assert(t, drawTerminal("$ kalka demo\n…\n"+drift), inFull(filepath.Join(repository, "docs", "drift.svg")))
}

// drawTerminal returns text as an SVG picture of a terminal.
func drawTerminal(text string) string {
	const columns, charWidth, lineHeight, margin = 88, 8.5, 21, 20
	var rows strings.Builder
	y := margin - 6
	for line := range strings.SplitSeq(text, "\n") {
		for _, row := range wrapped(line, columns) {
			y += lineHeight
			words := strings.TrimLeft(row, " ")
			x := margin + charWidth*float64(len(row)-len(words))
			fmt.Fprintf(&rows, "<text x=\"%g\" y=\"%d\" fill=%q>%s</text>\n", x, y, colourOf(line), html.EscapeString(words))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]g" height="%[2]d" viewBox="0 0 %[1]g %[2]d" font-size="14" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<rect width="100%%" height="100%%" rx="8" fill="#161b22"/>
%[3]s</svg>
`, 2*margin+columns*charWidth, y+margin, rows.String())
}

// wrapped breaks a line between words, and indents what it carries over.
func wrapped(line string, columns int) (rows []string) {
	indent := strings.Repeat(" ", len(line)-len(strings.TrimLeft(line, " "))+2)
	for len(line) > columns {
		end := strings.LastIndex(line[:columns+1], " ")
		if end <= len(indent) {
			break
		}
		rows = append(rows, line[:end])
		line = indent + line[end+1:]
	}
	return append(rows, line)
}

func colourOf(line string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch first {
	case "CONTRACT_DRIFT:":
		return "#ff7b72"
	case "FIELD_REMOVED:":
		return "#e3b341"
	case "$", ">", "kalka":
		return "#79c0ff"
	case "Writes":
		return "#7ee787"
	}
	return "#e6edf3"
}
