// Package consent puts one kind of question to the person: may kalka do this, at
// this cost? A payment, a cancellation, a refund and a message all ask it.
//
// The question is a [Request]. An [Asker] draws it either as a form in the MCP
// client or as a page in the person's browser. Neither is shown to the model, and
// a yes takes a deliberate act: a tick in the form's box, or the page's button.
package consent

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server/locale"
)

// A Request is all that the person is asked to agree to. Make it from what will be
// sent and from what the service says of it, never from a model's description.
// Its strings are drawn as plain text, whatever they hold.
type Request struct {
	// Title is the question, such as "Pay this bill?".
	Title locale.Words
	// Action is the verb that stands before the total, such as "Cancel the order of".
	// If it is empty, it is "Pay".
	Action locale.Words
	// Total is the sum in roubles, if there is one.
	Total decimal.NullDecimal
	// Payee is who gets the money, or the message.
	Payee string
	// Earlier lists the attempts that the person should know of, the most important first.
	Earlier []Attempt
	// Warnings are what the person would not expect. They are shown before the details.
	Warnings []Line
	// Details say what the request is for, the most telling first: some clients show only two.
	Details []Line
	// Text is a message that will be sent in the person's name.
	Text string
	// Parts make up the total. Whatever they leave unexplained is shown as one more part.
	Parts []Part
	// Fees is the label of that part if it is above zero, and every other part has its amount.
	Fees locale.Words
	// Caution says what cannot be undone.
	Caution locale.Words
	// AsksCode has the person type the code that the service has sent them.
	AsksCode bool
}

// A Line is one fact. A line with no value is left out.
type Line struct {
	Label locale.Words
	Value string
}

// NewLine returns a line with its label in Russian and in English.
func NewLine(ru, en, value string) Line {
	return Line{Label: locale.Words{RU: ru, EN: en}, Value: value}
}

// A Part is a share of the total, such as a product or a fee. A discount is below zero.
type Part struct {
	Label locale.Words
	// Item is what is bought, in the service's words. It follows the label, if there is one.
	Item string
	// Amount is not valid if the service has not said it.
	Amount decimal.NullDecimal
}

// NewPart returns a part with its label in Russian and in English.
func NewPart(ru, en string, amount decimal.Decimal) Part {
	return Part{Label: locale.Words{RU: ru, EN: en}, Amount: decimal.NewNullDecimal(amount)}
}

// An Attempt is an earlier try at a payment.
type Attempt struct {
	ID      string
	Started time.Time
	Amount  decimal.Decimal
	// State is a few words on how it stands, such as "paid".
	State locale.Words
	// Repeat says that the request may pay the same thing again.
	Repeat bool
}

// Digest is the same for two requests only if they ask the same. The wording of a
// request changes as time passes, and its digest does not.
func (r Request) Digest() [sha256.Size]byte {
	fields := [][]string{{
		r.Title.EN, r.Action.EN, exact(r.Total), r.Payee, r.Text, r.Caution.EN, fmt.Sprint(r.AsksCode),
	}}
	for _, a := range r.Earlier {
		fields = append(fields, []string{"earlier", a.ID, a.State.EN, fmt.Sprint(a.Repeat)})
	}
	for _, line := range r.Warnings {
		fields = append(fields, []string{"warning", line.Label.EN, line.Value})
	}
	for _, line := range r.Details {
		fields = append(fields, []string{"detail", line.Label.EN, line.Value})
	}
	for _, part := range r.Parts {
		fields = append(fields, []string{"part", part.Label.EN, part.Item, exact(part.Amount)})
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q", fields))
}

func exact(sum decimal.NullDecimal) string {
	if !sum.Valid {
		return ""
	}
	return sum.Decimal.String()
}
