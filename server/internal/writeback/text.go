package writeback

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// restoreText restores a string that the caller has edited.
func (r *restorer) restoreText(sent, fresh *node, at fixtures.Path) (jsontext.Value, error) {
	text := sent.text()
	if slices.ContainsFunc(r.cuts, func(cut *node) bool { return isFromCutText(text, cut) }) {
		return nil, shortened(at)
	}
	if fresh.kind() != '"' || fresh.shown == nil {
		if redact.HasMask(text) {
			return nil, masked(at)
		}
		if slices.ContainsFunc(r.logins, func(n *node) bool { return n.isShownAs(sent) }) {
			return nil, withoutLogin(at)
		}
		return sent.raw, nil
	}
	actual, shown := fresh.text(), fresh.shown.text()
	if actual != shown && isDocument(text) && isDocument(actual) && isDocument(shown) {
		inner := parseShown(jsontext.Value(strings.TrimSpace(actual)), jsontext.Value(shown))
		value, err := r.restore(parse(jsontext.Value(strings.TrimSpace(text))), inner, at.Then(fixtures.Step{Into: fixtures.IntoJSON}))
		return contracts.Quote(string(value)), err
	}
	restored, certain := restoreLines(text, actual, shown)
	if !certain || redact.HasMask(restored) && !redact.HasMask(actual) {
		return nil, masked(at)
	}
	if losesLogin(restored, actual) {
		return nil, withoutLogin(at)
	}
	return contracts.Quote(restored), nil
}

func isDocument(text string) bool {
	v := jsontext.Value(text)
	return (v.Kind() == '{' || v.Kind() == '[') && v.IsValid()
}

// sampleLength is how many bytes of a cut string identify it.
const sampleLength = 48

// isFromCutText reports whether text holds the start or the end of what was shown
// of a cut string, and not the string's real end.
func isFromCutText(text string, cut *node) bool {
	if cut.kind() != '"' {
		return false
	}
	start := func(s string) string { return s[:min(len(s), sampleLength)] }
	end := func(s string) string { return s[max(0, len(s)-sampleLength):] }
	shown := cut.shown.text()
	if strings.Contains(text, end(shown)) {
		return true
	}
	shown = strings.TrimSuffix(shown, cutMark)
	borrows := len(shown) >= sampleLength && (strings.Contains(text, start(shown)) || strings.Contains(text, end(shown)))
	isWhole := len(text) > len(cut.shown.text()) && strings.Contains(text, end(cut.text())) && !strings.Contains(shown, end(cut.text()))
	return borrows && !isWhole && len(text) < len(cut.text())
}

// restoreLines returns sent with the actual text for whatever it keeps of the
// shown text: all of it, whole lines, or a mask between the same words.
func restoreLines(sent, actual, shown string) (restored string, certain bool) {
	before, after, found := strings.Cut(sent, shown)
	splitsMask := redact.HasMask(sent) && !redact.HasMask(shown)
	if found && shown != "" && !splitsMask && !redact.HasMask(before+" "+after) {
		return before + actual + after, true
	}
	actualLines, shownLines := strings.Split(actual, "\n"), strings.Split(shown, "\n")
	if len(actualLines) != len(shownLines) {
		return sent, !redact.HasMask(sent)
	}
	originals := map[string][]string{} // the different lines that were shown as one
	for i, line := range shownLines {
		if !slices.Contains(originals[line], actualLines[i]) {
			originals[line] = append(originals[line], actualLines[i])
		}
	}
	lines := strings.Split(sent, "\n")
	edited := map[string][]string{} // those with a mask that the caller did not send back
	for line, candidates := range originals {
		if redact.HasMask(line) && !slices.Contains(lines, line) {
			edited[line] = candidates
		}
	}
	for i, line := range lines {
		switch candidates := originals[line]; {
		case len(candidates) == 1:
			lines[i] = candidates[0]
		case redact.HasMask(line):
			if lines[i], certain = restoreMask(line, edited); !certain {
				return "", false
			}
		}
	}
	return strings.Join(lines, "\n"), true
}

const wholeMask = "[redacted]"

// restoreMask restores the one mask in an edited line. It must still stand beside
// a word that it stood beside, and only one shown line may fit.
func restoreMask(line string, originals map[string][]string) (restored string, certain bool) {
	before, after, found := strings.Cut(line, wholeMask)
	if !found || redact.HasMask(before+" "+after) {
		return "", false
	}
	var values []string
	for shown, candidates := range originals {
		head, tail, _ := strings.Cut(shown, wholeMask)
		if !sameWord(lastWord(head), lastWord(before)) && !sameWord(firstWord(tail), firstWord(after)) {
			continue
		}
		for _, actual := range candidates {
			value, hasHead := strings.CutPrefix(actual, head)
			value, hasTail := strings.CutSuffix(value, tail)
			if !hasHead || !hasTail {
				return "", false
			}
			values = append(values, value)
		}
	}
	if len(values) != 1 {
		return "", false
	}
	return before + values[0] + after, true
}

func sameWord(a, b string) bool { return a != "" && a == b }

func firstWord(text string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return word
}

func lastWord(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, " ")+1:]
}

var urlWithLogin = lazyregexp.New(`(\w+://)[^\s/@]+@([^\s/?#]+)`)

// losesLogin reports whether text has an address from actual without the user and
// password in it. They are left out of a result with no mask in their place.
func losesLogin(text, actual string) bool {
	return slices.ContainsFunc(urlWithLogin.FindAllStringSubmatch(actual, -1), func(m []string) bool {
		bare := m[1] + m[2]
		return strings.Count(text, bare) > strings.Count(actual, bare)
	})
}
