package tbank_test

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

var _ = addWrites(
	write{name: "sbp", tool: "transfer", pays: true, args: func(_ *testing.T, _ *banktest.Rig, _ *servertest.Client, n int) string {
		return toFriend(fmt.Sprintf("%d.25", 100+n))
	}},
	write{name: "picked bank", tool: "transfer", pays: true, args: func(_ *testing.T, _ *banktest.Rig, _ *servertest.Client, n int) string {
		return fmt.Sprintf(`{"amount":%d,"to_account":%q}`, 200+n, standin.Colleague)
	}},
	write{name: "invoice", tool: "transfer_requisites", pays: true, args: func(_ *testing.T, _ *banktest.Rig, _ *servertest.Client, n int) string {
		return fmt.Sprintf(`{"amount":"%d.70","qr":%q,"comment":"Счёт %[1]d"}`, 300+n, standin.Invoice)
	}},
	write{name: "own accounts", tool: "transfer_between_accounts", pays: true, args: func(_ *testing.T, _ *banktest.Rig, _ *servertest.Client, n int) string {
		return toSavings(fmt.Sprintf("%d.40", 500+n))
	}},
	write{name: "bill", tool: "pay_bill", pays: true, args: func(t *testing.T, r *banktest.Rig, _ *servertest.Client, n int) string {
		openBills(t, r)
		return fmt.Sprintf(`{"provider_id":%q,"fields":{"account":"%010d"},"amount":400}`, standin.Utility, n)
	}},
	write{name: "held", tool: "confirm_payment", pays: true, readless: true, args: func(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string {
		return withCode(c.OK("transfer", toFriend(fmt.Sprint(standin.HeldFrom+n))).Get("attempt_id"), standin.PaymentOTP)
	}},
	write{name: "message", tool: "messenger_send", args: func(_ *testing.T, _ *banktest.Rig, _ *servertest.Client, n int) string {
		return fmt.Sprintf(`{"conversation_id":%q,"text":"Вопрос %d"}`, standin.SupportChat, n)
	}},
)

func toFriend(amount string, more ...any) string {
	return fmt.Sprintf(`{"amount":%s,"to_account":%q%s}`, amount, standin.Friend, fmt.Sprint(more...))
}

func withCode(attempt, code string) string {
	return fmt.Sprintf(`{"attempt_id":%q,"otp":%q}`, attempt, code)
}

// openBills does what kalka contracts accept bill_pay does.
func openBills(t *testing.T, r *banktest.Rig) {
	t.Helper()
	_, err := r.Pack.Accept(t.Context(), "bill_pay")
	assert.NilError(t, err)
}
