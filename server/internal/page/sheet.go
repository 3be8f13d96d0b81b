package page

import "github.com/kalka-mcp/kalka/server/locale"

// A Question is the error by which a tool has a page shown. The server waits for
// the answer, and then runs the tool again, as it does after a form.
type Question struct {
	Sheet Sheet
	// Value is given back to the tool with the answer.
	Value any
	// Browser is the program that opens the page, or "" for the person's default browser.
	Browser string
	// Remedy lists what the person can do if no browser opens.
	Remedy []string
}

func (*Question) Error() string { return "the person must be asked first" }

// A Sheet is a question, worded in the person's language. Every string is plain text.
type Sheet struct {
	Language locale.Language
	Title    string
	// Action is the verb on the button. Total, which may be "", follows it.
	Action, Total string
	Payee         string
	Warnings      []Row
	// Repeat says that a warning is of a payment that this one may repeat.
	Repeat  bool
	Details []Row
	// Text is a message, which keeps its lines.
	Text string
	// Parts add up to the total.
	Parts    []Row
	Caution  string
	AsksCode bool
}

// Waiting returns what the MCP client may show the person while the page is open.
func (s Sheet) Waiting() string {
	return s.Language.Say(locale.Words{RU: "Подтвердите на странице, открытой в браузере", EN: "Waiting for your answer on the page in your browser"})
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
