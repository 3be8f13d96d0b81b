package upstream

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// maxExplained is how many pieces of an error's text are kept.
const maxExplained = 8

// explain adds to the message in an error's usual field what else its body says:
// the complaints about single fields, or the first words of a page.
func explain(message string, body har.Body) string {
	var pieces []string
	if message != "" {
		pieces = append(pieces, message)
	}
	switch body.Kind {
	case har.JSON:
		pieces = complaints(pieces, "", body.Data, 0)
	case har.HTML:
		pieces = pageText(body.Data)
	default:
	}
	return strings.Join(pieces, "; ")
}

var (
	// errorWords mark a field that holds a complaint or its code.
	errorWords = strings.Fields("error errors err message messages msg reason detail details description result hint code field loc")
	// echoWords mark a field that repeats the request, or holds the service's insides.
	echoWords = strings.Fields("input value data request body stack stacktrace trace traceback exception locations")
)

// complaints appends the sentences in v, and the words under an error's name.
func complaints(pieces []string, name string, v jsontext.Value, depth int) []string {
	const maxDepth, minWords = 6, 3
	words := redact.Words(name)
	isNamed := func(set []string) bool { return len(words) > 0 && slices.Contains(set, words[len(words)-1]) }
	if depth > maxDepth || len(pieces) >= maxExplained || isNamed(echoWords) {
		return pieces
	}
	if v.Kind() == '{' || v.Kind() == '[' {
		for key, member := range fixtures.Members(v) {
			if redact.IsDataKey(key) {
				key = ""
			}
			pieces = complaints(pieces, cmp.Or(key, name), member, depth+1)
		}
		return pieces
	}
	text := fixtures.Text(v)
	isSentence := len(strings.Fields(text)) >= minWords
	if redact.IsSecretName(name) || redact.IsPersonalName(name) { // it may be the value, and not a complaint about it
		isSentence = isSentence && strings.HasSuffix(text, ".") || isSentence && text == strings.ToLower(text) && !redact.IsSecretName(name)
	}
	switch {
	case v.Kind() != '"' || text == "" || slices.Contains(pieces, text):
	case isNamed(errorWords) || isSentence && name == "":
		pieces = append(pieces, text)
	case isSentence:
		pieces = append(pieces, "("+name+") "+text)
	}
	return pieces
}

// pageText returns a page's title, its headings and its first paragraphs.
func pageText(page []byte) []string {
	const maxPieces = 4
	var pieces []string
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for wanted := false; len(pieces) < maxPieces; {
		switch tokens.Next() {
		case html.ErrorToken:
			return pieces
		case html.StartTagToken:
			tag, _ := tokens.TagName()
			wanted = slices.Contains([]string{"title", "h1", "h2", "p", "pre"}, string(tag))
		case html.TextToken:
			if text := strings.Join(strings.Fields(string(tokens.Text())), " "); wanted && text != "" && !slices.Contains(pieces, text) {
				pieces = append(pieces, text)
			}
		default:
			wanted = false
		}
	}
	return pieces
}
