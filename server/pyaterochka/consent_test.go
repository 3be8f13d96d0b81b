package pyaterochka

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func TestATokenOutlastsItsQuestionAndACancelAsks(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	slow := r.connect(servertest.Options{Person: func(f servertest.Form) servertest.Reply {
		notes := filepath.Join(r.pack.StateDir(), "checkout.json")
		data, err := os.ReadFile(notes)
		assert.Check(t, err)
		assert.Check(t, is.Contains(string(data), `"expires":"`))
		assert.Check(t, os.WriteFile(notes, regexp.MustCompile(`"expires":"\d{4}`).ReplaceAll(data, []byte(`"expires":"2020`)), 0o600))
		return servertest.Accept(f)
	}})
	order := `{"order_id":"` + slow.OK("confirm_order", r.ready()).Get("order_id") + `"}`

	wary, before := r.connect(servertest.Options{Person: servertest.Decline}), r.shop.Arrivals("order_cancel")
	wary.Fails("cancel_order", order, payment.NotConfirmed)
	assert.Check(t, is.Regexp(`^Отменить заказ 767,98 ₽ — Пятёрочка\n`, wary.Forms()[0].Message))
	assert.Equal(t, r.shop.Arrivals("order_cancel"), before)
	assert.Equal(t, r.connect(servertest.Options{Person: servertest.Accept}).OK("cancel_order", order).Get("outcome"), "cancelled")
}
