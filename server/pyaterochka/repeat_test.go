package pyaterochka

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func forcing(args string) string { return strings.TrimSuffix(args, "}") + `,"force":true}` }

// refill is fill for an account whose cart may have become an order.
func (r *rig) refill(method string) {
	r.t.Helper()
	r.OK("add_to_cart", item(standin.Milk, "1"))
	r.fill(method)
}

// payUnseen has the shop take a payment, turn it down, and show no order until the hook is removed.
func (r *rig) payUnseen() {
	r.t.Helper()
	r.refill(standin.SavedCard)
	args, before := r.ready(), r.shop.Payments()
	r.shop.Hook(func(endpoint string) standin.Fault {
		if r.shop.Payments() > before {
			return standin.Fault{Kind: standin.Declined, Applied: strings.HasPrefix(endpoint, "pay_")}
		}
		return standin.Fault{}
	})
	r.Fails("confirm_order", args, "OUTCOME_UNKNOWN")
	r.shop.Hook(nil)
}

func TestABasketLikeAPaidOneNeedsForceOrAWarning(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.payUnseen()
	r.refill(standin.SavedCard)
	r.shop.Put(standin.Cola, "3")
	args := r.ready()
	assert.Check(t, is.Contains(r.refuses("confirm_order", args, payment.Duplicate).Text, "force=true"))
	r.OK("confirm_order", forcing(args))

	r.refill(standin.SavedCard)
	asking := r.connect(servertest.Options{Person: servertest.Decline})
	asking.Fails("confirm_order", r.ready(), payment.NotConfirmed)
	assert.Check(t, is.Regexp(`^.*\nПОВТОР: `, asking.Forms()[0].Message))

	r.shop.Put(standin.Coffee, "0")
	r.shop.Put(standin.Milk, "0")
	r.shop.Put(standin.Nuts, "2")
	r.OK("confirm_order", r.ready())
}

func TestForceDoesNotLiftAnOpenAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.refill(standin.NewCard)
	r.OK("confirm_order", r.ready())
	r.refill(standin.SavedCard)
	args := forcing(r.ready())
	r.refuses("confirm_order", args, payment.Duplicate)
	r.settle(payment.Cancelled)
	r.OK("confirm_order", args)
}

func TestTheDailyCeilingIsThreeOrders(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.set(settingMaxTotal, "800")
	for range 3 {
		r.refill(standin.SavedCard)
		r.OK("confirm_order", forcing(r.ready()))
	}
	r.refill(standin.SavedCard)
	assert.Check(t, is.Contains(r.lacking("payment_allowed").Text, settingMaxDaily+" 3071.92"))
	r.set(settingMaxDaily, "3071.92")
	r.OK("confirm_order", forcing(r.ready()))
}

func TestAPaidOrderCorrectsAFailedAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.payUnseen()
	r.settle(payment.Failed)
	r.OK("active_orders", "")
	assert.DeepEqual(t, r.attempts(), []payment.State{payment.Paid})

	r.settle(payment.Failed)
	r.refill(standin.SavedCard)
	r.refuses("confirm_order", r.ready(), payment.Duplicate) // the preview has looked the order up
}

func TestAnotherLoginSeesNoAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	logIn := func(subject string) {
		claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sub":%q}`, subject))
		assert.NilError(t, r.pack.Vault().Update(t.Context(), func(s *vault.Secrets) error {
			s.Hosts = map[string]vault.Host{"5d.5ka.ru": {Headers: map[string]string{"X-Authorization": "Bearer e30." + claims + ".c2ln"}}}
			return nil
		}))
	}
	open := func() string { return r.OK("pyaterochka_status", "").Get("checkout.open_attempts.#") }
	logIn("anna")
	r.refill(standin.NewCard)
	r.OK("confirm_order", r.ready())
	assert.Equal(t, open(), "1")
	logIn("boris")
	assert.Check(t, open() != "1")
	logIn("")
	assert.Equal(t, open(), "1", "a login with no id sees every attempt")
}
