package payment

import (
	"context"
	"errors"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
)

var errCannotAsk = server.Errorf(server.CannotAsk, "Nothing was sent: the person must confirm a payment, and this client cannot show a question (MCP form elicitation).")

// cannotAsk says how the person can be asked all the same.
func (p Payment) cannotAsk() error { return errCannotAsk.Then(p.Asker.Remedy()...) }

// ask returns the question about a quote. The total in it is always the quote's own.
func (p Payment) ask(ctx context.Context, q Quote) error {
	if !p.Asker.CanAsk(ctx) {
		return p.cannotAsk()
	}
	agreed := agreement{binding: q.binding(), ground: asked, memo: p.Memo}
	if q.Request.Title == (locale.Words{}) {
		box := server.Field{Name: "confirm", Title: q.Amount.StringFixed(2) + " " + q.Currency, Confirm: true}
		return server.Ask(agreed, server.Question{Message: q.Consent, Fields: []server.Field{box}})
	}
	if q.Currency != "RUB" {
		return errors.New("a quote with a Request must be in roubles")
	}
	q.Request.Total = decimal.NewNullDecimal(q.Amount)
	return p.Asker.Ask(agreed, q.Request)
}

var stateWords = map[State]locale.Words{
	Paid:      {RU: "оплачен", EN: "paid"},
	Held:      {RU: "ждёт кода", EN: "awaits a code"},
	Pending:   {RU: "ждёт оплаты", EN: "still pending"},
	Failed:    {RU: "не прошёл", EN: "failed"},
	Cancelled: {RU: "отменён", EN: "cancelled"},
}

// Shown returns the attempt as a consent names it. repeat says that the payment
// in question may be the same one.
func (a Attempt) Shown(repeat bool) consent.Attempt {
	state, known := stateWords[a.State]
	if !known {
		state = locale.Words{RU: "деньги могли уйти", EN: "the money may have left"}
	}
	return consent.Attempt{ID: a.ID, Started: a.Started, Amount: a.Amount, State: state, Repeat: repeat}
}
