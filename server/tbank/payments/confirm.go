package payments

import (
	"cmp"
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payapi"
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
	waiting, err := t.journal.Resumable(pay.Limits, a.AttemptID)
	if err != nil {
		return pay.Receipt{}, err
	}
	if waiting.Refs[remit.RefTicket] == "" || waiting.Refs[remit.RefConfirmationType] == "" {
		return pay.Receipt{}, server.Errorf("NO_TICKET", "Nothing was sent: the bank did not say how to confirm this payment. The user must look at it in the bank's app, and then settle it.").
			Then(t.Pack.Command("attempts")).Then(t.journal.WaysOut(waiting)...)
	}
	code, named, err := t.code(ctx, waiting, a.OTP)
	if err != nil {
		return pay.Receipt{}, err
	}
	if err := t.Ready(ctx, bank.Bearer); err != nil {
		return pay.Receipt{}, err
	}
	attempt, err := payment.Resume(ctx, t.journal, pay.Limits, waiting.ID, func(ctx context.Context, waiting payment.Attempt) (payment.Charge, error) {
		others, err := t.journal.Overtaking(waiting)
		if err != nil {
			return payment.Charge{}, err
		}
		if slices.ContainsFunc(others, func(a payment.Attempt) bool { return !named.has(a.ID) }) {
			return payment.Charge{}, server.Errorf(payment.QuoteChanged, "Nothing was sent: another attempt at the same payment has been sent meanwhile. See payment_attempts, and tell the user.")
		}
		return t.prepare(ctx, waiting, code)
	})
	if attempt.ID == "" {
		return pay.Receipt{}, err
	}
	return pay.Conclude(t.journal, attempt, err)
}

func (t tools) prepare(ctx context.Context, waiting payment.Attempt, code string) (payment.Charge, error) {
	device, err := t.Device()
	if err != nil {
		return payment.Charge{}, err
	}
	config, err := t.Pack.Config()
	if err != nil {
		return payment.Charge{}, err
	}
	version := t.AppVersion(ctx)
	args := payapi.PaymentConfirmArgs{
		Ticket: waiting.Refs[remit.RefTicket], InitialOperation: cmp.Or(waiting.Refs[remit.RefInitialOperation], "pay"), ConfirmationType: waiting.Refs[remit.RefConfirmationType],
		Code: code, AppVersion: version, Fingerprint: device.Fingerprint(version), Model: device.Model, OsVersion: device.OSVersion,
		Width: int64(device.Width), Height: int64(device.Height), Dpi: int64(device.Scale()), Location: payapi.PaymentConfirmArgsLocationUnknown,
	}
	if latitude, longitude := config.String(settingLatitude), config.String(settingLongitude); latitude != "" && longitude != "" {
		args.Location, args.Latitude, args.Longitude = payapi.PaymentConfirmArgsLocationWhenUser, latitude, longitude
	}
	return remit.Charge(payapi.New(t.Upstream).PaymentConfirm(ctx, args))
}
