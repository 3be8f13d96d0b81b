package pack

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

const isWindows = runtime.GOOS == "windows"

func needsQuoting(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(`_@%+=:,./\-`, r)
}

// shellWord quotes text, if need be, so that a shell reads it as one word.
func shellWord(text string) string {
	plain := text != "" && !strings.ContainsFunc(text, needsQuoting)
	if isWindows && (strings.HasPrefix(text, "@") || strings.Contains(text, ",")) {
		plain = false // PowerShell would read a variable or a list
	}
	if plain && (!strings.Contains(text, `\`) || isWindows) {
		return text
	}
	if isWindows {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShellLine joins words into a line that a shell reads back as those words.
func ShellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(word)
	}
	return strings.Join(quoted, " ")
}

// Command returns a kalka command line for this pack and its home, ready to
// paste into a shell.
func (at location) Command(command string, args ...string) string {
	words := strings.Fields("kalka " + command)
	if strings.HasPrefix(command, "contracts ") || slices.Contains([]string{"import-har", "capture", "replay"}, command) {
		words = append(words, "--pack")
	}
	words = append(words, filepath.ToSlash(at.ref)) // Git Bash would eat backslashes
	if at.home.standIn {
		words = append(words, "--stand-in")
	}
	return ShellLine(append(words, args...)...)
}

// Advise returns the findings with their place in a contract and the next step.
func (p *Pack) Advise(findings contracts.Findings) contracts.Findings {
	return p.advise(p.location, findings)
}

// advise gives commands for the home in which the findings are kept.
func (p *Pack) advise(at location, findings contracts.Findings) contracts.Findings {
	findings = slices.Clone(findings)
	lines := map[*source]*lineIndex{}
	for i := range findings {
		f := &findings[i]
		if src := p.sources[f.Operation]; src != nil {
			if lines[src] == nil {
				lines[src] = &lineIndex{source: src, answer: src.answerLines()}
			}
			f.File, f.Line = src.shown, lines[src].lineOf(*f)
		}
		if f.Severity != contracts.Info {
			f.Next = at.next(*f, p.TeachCommand(f.Operation))
		}
		// A pack with a login of its own has no site that a capture could teach it from.
		if f.Severity != contracts.Info && p.Manifest.Login && f.Used != "" && f.Next == p.TeachCommand(f.Operation) {
			f.Next = fmt.Sprintf("if this answer was an odd one, run: %s; if the field has moved, run: %s",
				at.Command("contracts reset", "--pending", f.Operation), at.Command("contracts bind", f.Operation, f.Used, "NEW_PATH"))
		}
		f.Otherwise = p.otherMend(at, *f, findings)
		if f.Severity == contracts.Breaking && f.Mend == contracts.MendAccept && p.hasCases(f) {
			f.Otherwise = at.Command("contracts accept", "--also", f.Operation)
			if f.Variation {
				f.Next, f.Otherwise = f.Otherwise, f.Next
			}
		}
		// A write cannot be tried again to see whether it has come back, and a rehearsal withholds it.
		if c := p.Contract(f.Operation); f.Severity == contracts.Breaking && f.Mend == contracts.MendRoute && c != nil && c.Effect.Gated() {
			f.Next = fmt.Sprintf("if the service was only down, run: %s; if it has changed, run: %s",
				at.Command("contracts reset", "--pending", f.Operation), f.Next)
		}
	}
	return findings
}

// hasCases reports whether accept --also could settle a finding in another way than accept.
func (p *Pack) hasCases(f *contracts.Finding) bool {
	c := p.Contract(f.Operation)
	return c != nil && c.Result == nil && f.Rule.Part() != contracts.InRoute
}

func (at location) next(f contracts.Finding, teach string) string {
	accept := at.Command("contracts accept", f.Operation)
	if f.Mend == contracts.MendAccept {
		return accept
	}
	bind := at.Command("contracts bind", f.Operation, f.Used, cmp.Or(f.Likely, "NEW_PATH"))
	switch {
	case f.Mend == contracts.MendBind && f.Likely != "":
		return bind
	case f.Mend == contracts.MendRoute, f.Mend == contracts.MendRequest && at.Builtin():
		return teach
	case f.Mend == contracts.MendRequest:
		return fmt.Sprintf("change the request in %s to match, or list the field under omit, or run: %s", f.File, teach)
	case at.Builtin():
		return teach
	case f.Mend == contracts.MendBind:
		return fmt.Sprintf("take %s out of the result in %s or, if it has moved, run: %s", f.Used, f.File, bind)
	case f.Edit() != "":
		return f.Edit()
	}
	return fmt.Sprintf("change the type of %s in %s to allow this, then run: %s", f.Used, f.File, accept)
}

// answerLines returns the line of each quoted key from the accepted answer on.
func (s *source) answerLines() map[string]int {
	lines := map[string]int{}
	start := bytes.LastIndex(s.text, []byte(`"answer": {`))
	if start < 0 {
		return lines
	}
	number := store.LineAt(s.text, start)
	for line := range bytes.Lines(s.text[start:]) {
		key, _, isKey := bytes.Cut(bytes.TrimSpace(line), []byte(": "))
		if isKey && lines[string(key)] == 0 && !bytes.HasPrefix(line, []byte(`"answer": {`)) {
			lines[string(key)] = number
		}
		number++
	}
	return lines
}

// A lineIndex finds findings in a contract's file.
type lineIndex struct {
	*source
	answer map[string]int // from answerLines
	quoted map[string]int // from quotedLines, once it is needed
}

// quotedLines returns the first line of each string in the file, and under the
// string with a colon after it, that of each key.
func (s *source) quotedLines() map[string]int {
	lines, number := map[string]int{}, 0
	for line := range strings.Lines(string(s.text)) {
		number++
		for {
			start := strings.IndexByte(line, '"')
			if start < 0 {
				break
			}
			line = line[start:]
			end := closingQuote(line) + 1
			if strings.HasPrefix(line[end:], ":") {
				lines[line[:end+1]] = cmp.Or(lines[line[:end+1]], number)
			}
			lines[line[:end]] = cmp.Or(lines[line[:end]], number)
			line = line[end:]
		}
	}
	return lines
}

// closingQuote returns the index at which the JSON string that starts a text ends.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text) - 1
}

// lineOf returns the line that has most to do with a finding.
func (ix *lineIndex) lineOf(f contracts.Finding) int {
	answer := ix.answer
	if line := cmp.Or(answer[strconv.Quote(f.Field+" if "+f.Case)], answer[strconv.Quote(f.Field)]); line > 0 {
		return line
	}
	if f.Rule == contracts.FieldAdded && answer[`"$"`] > 0 {
		return answer[`"$"`] // the file does not have the field
	}
	name := f.Field[strings.LastIndex(f.Field, ".")+1:]
	if ix.quoted == nil {
		ix.quoted = ix.quotedLines()
	}
	for _, mark := range []string{strconv.Quote(f.Field), strconv.Quote(name) + ":", `"route":`} {
		if line := ix.quoted[mark]; line > 0 && mark != `""` {
			return line
		}
	}
	return 1
}
