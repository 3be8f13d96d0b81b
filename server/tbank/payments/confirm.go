package payments

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

// The settings that say where the phone is. kalka makes no place up.
const (
	settingLatitude  = "device.latitude"
	settingLongitude = "device.longitude"
)

type confirmArgs struct {
	AttemptID string `json:"attempt_id" max:"64"`
	OTP       string `json:"otp,omitzero" max:"16"`
}

func (t tools) confirm(ctx context.Context, a confirmArgs) (pay.Receipt, error) {
	held, err := t.journal.Resumable(pay.Limits, a.AttemptID)
	if err != nil {
		return pay.Receipt{}, err
	}
	if held.Refs[remit.RefTicket] == "" || held.Refs[remit.RefConfirmationType] == "" {
		return pay.Receipt{}, server.Errorf("NO_TICKET", "Nothing was sent: the bank did not say how to confirm this payment. The user must look at it in the bank's app, and then settle it.").
			Then(t.Pack.Command("attempts"))
	}
	code, err := t.code(ctx, held, a.OTP)
	if err != nil {
		return pay.Receipt{}, err
	}
	if err := t.Ready(ctx, bank.Bearer); err != nil {
		return pay.Receipt{}, err
	}
	attempt, err := payment.Resume(ctx, t.journal, pay.Limits, held.ID, func(ctx context.Context, held payment.Attempt) (payment.Charge, error) {
		return t.prepare(ctx, held, code)
	})
	if attempt.ID == "" {
		return pay.Receipt{}, err
	}
	return pay.Conclude(attempt, err)
}

// askingCode is kept with the question for a code.
type askingCode struct{}

var codePattern = regexp.MustCompile(`^[0-9A-Za-z]+$`)

// code returns the code that the tool was given, or else the one that the person
// types. A slip in its length would only use up one of the bank's tries.
func (t tools) code(ctx context.Context, held payment.Attempt, given string) (string, error) {
	const field = "code"
	const passIt = "If the client cannot show a text field, ask the user for the code and pass it as otp."
	if _, answers, ok := server.Answered[askingCode](ctx); ok {
		if given = answers[0].Values[field]; answers[0].Action != server.Accepted {
			return "", server.Errorf(payment.NotConfirmed, "Nothing was sent: the person gave no code, and the payment is still held.").Then(passIt)
		}
	} else if strings.TrimSpace(given) == "" {
		if !server.CanAsk(ctx) {
			return "", server.Errorf(upstream.InvalidArgument, "Nothing was sent: this client cannot ask the person for the code.").Then(passIt)
		}
		config, err := t.Pack.Config()
		if err != nil {
			return "", err
		}
		l := pay.LanguageOf(config)
		return "", server.Ask(askingCode{}, server.Question{
			Message: fmt.Sprintf(l.Say(pay.Words{
				RU: "Банк ждёт подтверждения платежа на %s со счёта ••%s (попытка %s). Введите код из его сообщения.",
				EN: "The bank is holding a payment of %s from the account ••%s (attempt %s). Type the code that it sent you.",
			}), l.Roubles(held.Amount), held.Refs[pay.RefAccount], held.ID),
			Fields: []server.Field{{Name: field, Title: l.Say(pay.Words{RU: "Код", EN: "Code"}), MaxLength: 16}},
		})
	}
	code := strings.TrimSpace(given)
	if length, err := strconv.Atoi(held.Refs[remit.RefCodeLength]); err == nil && length > 0 && len(code) != length {
		return "", server.Errorf(upstream.InvalidArgument, "Nothing was sent: the bank's code has %d characters.", length)
	}
	if !codePattern.MatchString(code) {
		return "", server.Errorf(upstream.InvalidArgument, "Nothing was sent: a code is digits, or Latin letters and digits.")
	}
	return code, nil
}

func (t tools) prepare(ctx context.Context, held payment.Attempt, code string) (payment.Charge, error) {
	device, err := t.Device()
	if err != nil {
		return payment.Charge{}, err
	}
	config, err := t.Pack.Config()
	if err != nil {
		return payment.Charge{}, err
	}
	version := t.AppVersion(ctx)
	args := api.PaymentConfirmArgs{
		Ticket: held.Refs[remit.RefTicket], InitialOperation: cmp.Or(held.Refs[remit.RefInitialOperation], "pay"), ConfirmationType: held.Refs[remit.RefConfirmationType],
		Code: code, AppVersion: version, Fingerprint: device.Fingerprint(version), Model: device.Model, OsVersion: device.OSVersion,
		Width: int64(device.Width), Height: int64(device.Height), Dpi: int64(device.Scale()), Location: api.PaymentConfirmArgsLocationUnknown,
	}
	if latitude, longitude := config.String(settingLatitude), config.String(settingLongitude); latitude != "" && longitude != "" {
		args.Location, args.Latitude, args.Longitude = api.PaymentConfirmArgsLocationWhenUser, latitude, longitude
	}
	return remit.Charge(t.API.PaymentConfirm(ctx, args))
}
