package consent

import (
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/page"
	"github.com/kalka-mcp/kalka/server/locale"
)

// What a form can count on. Claude Code shows the first three lines of a longer
// message, and cuts each at the terminal's width. It shows 48 columns of a field's title.
const (
	sureColumns = 72
	sureLines   = 3
	maxItems    = 40 // the page shows them all
)

// The names of the form's fields.
const (
	boxField  = "confirm"
	codeField = page.CodeField
)

// form draws the request for an MCP client. The first line has the total and the
// payee, and the warnings follow it. The total stands before any text that is not
// kalka's own, and again by the box, so nothing can push it out of sight.
func (r Request) form(l locale.Language) server.Question {
	s := r.withParts(l, maxItems).sheet(l)
	deed := strings.TrimSpace(s.Action + " " + s.Total)
	headline := deed
	if s.Payee != "" {
		headline += " — " + s.Payee
	}
	lines := []string{fit(headline, sureColumns)}
	lines = appendRows(lines, s.Warnings)
	if lines[0] != headline {
		lines = append(lines, l.Say(locale.Words{RU: "Получатель: ", EN: "To: "})+s.Payee)
	}
	for line := range strings.Lines(s.Text) {
		lines = append(lines, "> "+strings.TrimSuffix(line, "\n"))
	}
	lines = appendRows(lines, s.Details)
	for _, part := range s.Parts {
		lines = append(lines, strings.TrimSuffix("• "+part.Label+": "+part.Value, ": "))
	}
	if s.Total != "" {
		lines = append(lines, l.Say(locale.Words{RU: "Итого: ", EN: "Total: "})+s.Total)
	}
	lines = append(lines, strings.TrimSpace(s.Title+" "+s.Caution))

	q := server.Question{Message: strings.Join(lines, "\n")}
	if s.AsksCode {
		q.Fields = append(q.Fields, server.Field{Name: codeField, Title: l.Say(page.CodeLabel) + ": " + s.Total, MaxLength: page.MaxCode})
	}
	if !s.AsksCode || len(s.Warnings) > 0 { // a typed code is a deliberate yes, but not to a warning
		q.Fields = append(q.Fields, server.Field{Name: boxField, Title: boxTitle(s, deed), Description: boxNote(s), Confirm: true})
	}
	return q
}

// boxTitle repeats the total, and counts the warnings if a short form hides some.
func boxTitle(s page.Sheet, deed string) string {
	l := s.Language
	title := deed
	if s.Repeat {
		title = l.Say(repeatWord) + ". " + title
	}
	if hidden := len(s.Warnings) - (sureLines - 1); hidden > 0 {
		title += l.Sayf(locale.Words{RU: " (предупреждений: %d)", EN: " (%d warnings)"}, len(s.Warnings))
	}
	return title
}

// boxNote stands under the box, and has what a short form leaves out: how long a
// message is, the later warnings, and what cannot be undone.
func boxNote(s page.Sheet) string {
	var notes []string
	if s.Text != "" {
		notes = append(notes, s.Language.Sayf(locale.Words{RU: "Знаков в тексте: %d", EN: "%d characters"}, utf8.RuneCountInString(s.Text)))
	}
	notes = appendRows(notes, s.Warnings[min(len(s.Warnings), sureLines-1):])
	if s.Caution != "" {
		notes = append(notes, s.Caution)
	}
	return strings.Join(notes, " · ")
}

func appendRows(lines []string, rows []page.Row) []string {
	for _, row := range rows {
		lines = append(lines, row.Label+": "+row.Value)
	}
	return lines
}

// fit cuts a line to so many columns of a terminal.
func fit(line string, columns int) string {
	if uniseg.StringWidth(line) <= columns {
		return line
	}
	var kept strings.Builder
	room := columns - 1
	for characters := uniseg.NewGraphemes(line); characters.Next(); {
		room -= characters.Width()
		if room < 0 {
			break
		}
		kept.WriteString(characters.Str())
	}
	return kept.String() + "…"
}
