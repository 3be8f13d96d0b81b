package payments

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

const passIt = "If the client cannot show a text field, ask the user for the code and pass it as otp."

// repeats is kept with the question. It holds the other attempts at the same payment that the question names.
type repeats []payment.Attempt

func (r repeats) has(id string) bool {
	return slices.ContainsFunc(r, func(named payment.Attempt) bool { return named.ID == id })
}

// code returns the code that the tool was given, or else the one that the person
// types. If the payment has been made by another attempt, they are asked in any case.
func (t tools) code(ctx context.Context, waiting payment.Attempt, given string) (string, repeats, error) {
	code := strings.TrimSpace(given)
	named, answers, answered := server.Answered[repeats](ctx)
	switch {
	case !answered:
		if err := t.ask(ctx, waiting, code == ""); err != nil {
			return "", nil, err
		}
	case answers[0].Action != server.Accepted && len(named) > 0:
		return "", nil, server.Errorf(payment.NotConfirmed, "Nothing was sent: the person did not agree to pay a second time. Do not ask again unless they say so.")
	case answers[0].Action != server.Accepted:
		return "", nil, server.Errorf(payment.NotConfirmed, "Nothing was sent: the person gave no code, and the payment still awaits one.").Then(passIt)
	case code == "":
		code = consent.Code(answers[0])
	}
	return code, named, checkCode(waiting, code)
}

// ask returns the question as an error, or nil if there is nothing to ask.
func (t tools) ask(ctx context.Context, waiting payment.Attempt, forCode bool) error {
	asker, err := pay.AskerOf(t.Session)
	if err != nil {
		return err
	}
	others, err := t.journal.Overtaking(waiting)
	switch {
	case err != nil || len(others) == 0 && !forCode:
		return err
	case asker.CanAsk(ctx):
	case len(others) > 0:
		return server.Errorf(payment.Duplicate, "Nothing was sent: attempt %s is the same payment, and is %s. Only the person can agree to pay again, and this client cannot ask them.", others[0].ID, others[0].State)
	default:
		return server.Errorf(upstream.InvalidArgument, "Nothing was sent: this client cannot ask the person for the code.").Then(passIt)
	}
	r := consent.Request{
		Title:    locale.Words{RU: "Банк ждёт подтверждения платежа.", EN: "The bank awaits the confirmation of this payment."},
		Action:   locale.Words{RU: "Подтвердить платёж", EN: "Confirm the payment of"},
		Total:    decimal.NewNullDecimal(waiting.Amount),
		Payee:    pay.PayeeOf(waiting),
		AsksCode: forCode,
		Details: []consent.Line{
			consent.NewLine("Списать с", "From", "••"+waiting.Refs[pay.RefAccount]),
			consent.NewLine("Попытка", "Attempt", waiting.ID),
		},
	}
	r.Earlier, err = t.earlier(waiting, others)
	if err != nil {
		return err
	}
	return asker.Ask(repeats(others), r)
}

// earlier returns the attempts that the question names, with those that have overtaken the waiting one first.
func (t tools) earlier(waiting payment.Attempt, overtaking repeats) ([]consent.Attempt, error) {
	var shown []consent.Attempt
	for _, a := range overtaking {
		shown = append(shown, a.Shown(true))
	}
	others, err := t.journal.OpenBeside(waiting)
	for _, a := range others {
		if !overtaking.has(a.ID) {
			shown = append(shown, a)
		}
	}
	return shown, err
}

var codePattern = lazyregexp.New(`^[0-9A-Za-z]+$`)

// checkCode refuses a slip, which would only use up one of the bank's tries.
func checkCode(waiting payment.Attempt, code string) error {
	if length, err := strconv.Atoi(waiting.Refs[remit.RefCodeLength]); err == nil && length > 0 && len(code) != length {
		return server.Errorf(upstream.InvalidArgument, "Nothing was sent: the bank's code has %d characters.", length)
	}
	if !codePattern.MatchString(code) {
		return server.Errorf(upstream.InvalidArgument, "Nothing was sent: a code is digits, or Latin letters and digits.")
	}
	return nil
}
