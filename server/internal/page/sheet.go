// Package page shows a question on a page in the person's browser.
package page

import "github.com/kalka-mcp/kalka/server/locale"

// A Sheet is a question, worded in the person's language. Every string is plain text.
type Sheet struct {
	Language locale.Language
	Title    string
	// Action is the verb on the button. Total, which may be "", follows it.
	Action, Total string
	Payee         string
	Warnings      []Row
	Details       []Row
	// Text is a message, which keeps its lines.
	Text string
	// Parts add up to the total.
	Parts    []Row
	Caution  string
	AsksCode bool
}

// A Row is a label and its value.
type Row struct{ Label, Value string }

// The field in which the person types a code, and the most characters that it takes.
const (
	CodeField = "code"
	MaxCode   = 16
)

// CodeLabel names that field.
var CodeLabel = locale.Words{RU: "Код из сообщения банка", EN: "The code that the bank sent"}
