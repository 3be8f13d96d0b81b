package payment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
)

var errCannotAsk = server.Errorf(server.CannotAsk, "Nothing was sent: the person must confirm a payment, and this client cannot show a question (MCP form elicitation).")

// cannotAsk says how the person can be asked all the same.
func (p Payment) cannotAsk() error { return errCannotAsk.Then(p.Asker.Remedy()...) }

// ask returns the question about a quote and the attempts before it. The total in it is always the quote's own.
func (p Payment) ask(ctx context.Context, q Quote, before []earlier) error {
	if !p.Asker.CanAsk(ctx) {
		return p.cannotAsk()
	}
	agreed := agreement{binding: q.binding(), ground: asked, memo: p.Memo, warned: map[string]State{}}
	for _, e := range before {
		if e.isRepeat() {
			agreed.warned[e.ID] = e.State
		}
		q.Request.Earlier = append(slices.Clip(q.Request.Earlier), e.Shown(e.isRepeat()))
	}
	if q.Request.Title == (locale.Words{}) {
		box := server.Field{Name: "confirm", Title: q.Amount.StringFixed(2) + " " + q.Currency, Confirm: true}
		return server.Ask(agreed, server.Question{Message: q.plainQuestion(before), Fields: []server.Field{box}})
	}
	if q.Currency != "RUB" {
		return errors.New("a quote with a Request must be in roubles")
	}
	q.Request.Total = decimal.NewNullDecimal(q.Amount)
	return p.Asker.Ask(agreed, q.Request)
}

// plainQuestion is the question of a quote that has no Request. Its own text names
// the attempts in Despite, and the others follow its first line.
func (q Quote) plainQuestion(before []earlier) string {
	var warnings []string
	for _, e := range before {
		label := "Still open"
		if e.isRepeat() {
			label = "REPEAT"
		}
		if !slices.Contains(q.Despite, e.ID) {
			warnings = append(warnings, fmt.Sprintf("%s: %s %s, %s (attempt %s)", label, e.Amount.StringFixed(2), e.Currency, e.State, e.ID))
		}
	}
	return strings.Join(slices.Insert(strings.Split(q.Consent, "\n"), 1, warnings...), "\n")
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

// OpenBeside returns the other open attempts, as the question about one that awaits
// a code names them. One that awaits a code too has moved no money, so it is no repeat.
func (j *Journal) OpenBeside(waiting Attempt) ([]consent.Attempt, error) {
	q := Quote{Amount: waiting.Amount, Currency: waiting.Currency, Key: waiting.Key, Refs: waiting.Refs, Payees: waiting.Payees, Goods: waiting.Goods}
	before, err := j.earlier(Limits{PaidBlocksFor: Day}, q)
	var shown []consent.Attempt
	for _, e := range before {
		if e.ID != waiting.ID && e.State.Open() {
			shown = append(shown, e.Shown(e.isRepeat() && e.State != Held))
		}
	}
	return shown, err
}
