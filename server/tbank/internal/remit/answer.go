package remit

import (
	"errors"
	"maps"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// The refs of an attempt at /v1/pay. The last four are those of one that awaits a code.
const (
	RefProvider         = "provider"
	RefUserPayment      = "user_payment_id"
	RefTicket           = "operation_ticket"
	RefInitialOperation = "initial_operation"
	RefConfirmationType = "confirmation_type"
	RefCodeLength       = "code_length"
)

// answer is the result of each operation that pays or confirms.
type answer = struct {
	PaymentID upstream.Optional[upstream.ID]      `json:"payment_id,omitzero"`
	ID        upstream.Optional[upstream.ID]      `json:"id,omitzero"`
	Total     upstream.Optional[upstream.Decimal] `json:"total,omitzero"`
}

// Charge makes a charge of what the client has prepared. Only a sound answer with
// an id counts as paid.
func Charge[R ~answer](prepared *upstream.Prepared[R], err error) (payment.Charge, error) {
	if err != nil {
		return payment.Charge{}, err
	}
	return payment.NewCharge(prepared, func(result R, err error) payment.Outcome {
		if e, ok := errors.AsType[*upstream.Error](err); ok && e.Code == upstream.NamedOutcome && e.Outcome == "held" {
			return outcome(payment.Held, challengeOf(e.Answer.Result))
		}
		a, state := answer(result), payment.Unknown
		id := a.PaymentID.Or(a.ID.Or(""))
		if err == nil && id != "" {
			state = payment.Paid
		}
		refs := map[string]string{pay.RefPayment: string(id)}
		if total, ok := a.Total.Get(); ok {
			refs[payment.RefCharged] = total.Number().StringFixed(2)
		}
		return outcome(state, refs)
	}), nil
}

// challengeOf reads the challenge, which lies beside the envelope and not in its payload.
func challengeOf(doc upstream.Raw) map[string]string {
	text := func(p fixtures.Path) string { return fixtures.Text(p.First(doc)) }
	field := fixtures.Path{}.Field
	kind := text(field("confirmations").Then(fixtures.Step{Into: fixtures.IntoItems}))
	data := field("confirmationData").Field(kind)
	return map[string]string{
		RefTicket: text(field("operationTicket")), RefInitialOperation: text(field("initialOperation")), RefConfirmationType: kind,
		RefCodeLength: text(data.Field("codeLength")), pay.RefPayment: text(data.Field("paymentId")),
	}
}

// outcome keeps the refs that are plain and short, as an id is.
func outcome(state payment.State, refs map[string]string) payment.Outcome {
	maps.DeleteFunc(refs, func(_, value string) bool { return value == "" || value == "null" || redact.Clean(value, 128) != value })
	return payment.Outcome{State: state, Refs: refs}
}
