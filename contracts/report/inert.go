package report

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/redact"
)

// maxText is the most runes shown of one name, route or reason.
const maxText = 2000

// GitHub's and Azure's runners obey these marks anywhere in a line of a log.
var logCommands = strings.NewReplacer("##[", "## [", "##vso[", "## vso[")

// inert returns untrusted text as one visible line, which neither a terminal nor
// a CI runner will act on. Each format still escapes it by its own rules.
func inert(text string) string { return logCommands.Replace(redact.Clean(text, maxText)) }

// inertStep is inert for a command, which may name many operations and is of no use once cut.
func inertStep(text string) string { return logCommands.Replace(redact.Clean(text, len(text))) }

func inertFinding(f contracts.Finding) contracts.Finding {
	for _, text := range []*string{&f.Operation, &f.Route, &f.Field, &f.Case, &f.Expected, &f.Got, &f.Likely, &f.Ignored, &f.File, &f.Next, &f.Otherwise} {
		*text = inert(*text)
	}
	return f
}

// inertJSON escapes what inert would drop or change, so that the document is
// as harmless in a log and still decodes to the same values.
func inertJSON(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r < 0x7f || redact.Clean(string(r), 1) == string(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return bytes.ReplaceAll(out, []byte("##"), []byte(`#\u0023`))
}
