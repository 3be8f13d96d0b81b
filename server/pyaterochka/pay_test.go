package pyaterochka

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func TestEachWayToPay(t *testing.T) {
	exhaustive(t)
	for method, endpoint := range map[string]string{
		standin.SavedCard: "pay_linked_card", standin.SavedSBP: "pay_linked_sbp", standin.SavedSberPay: "pay_linked_sberpay",
		standin.NewCard: "pay_unlinked_card", standin.NewSBP: "pay_unlinked_sbp", standin.NewSberPay: "pay_unlinked_sberpay",
	} {
		t.Run(endpoint, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, standin.Options{}, allWalks...)
			r.fill(method)
			paid := r.OK("confirm_order", r.ready())
			order := `{"order_id":"` + paid.Get("order_id") + `"}`
			if strings.Contains(endpoint, "unlinked") {
				assert.Equal(t, paid.Get("outcome"), "requires_external_payment")
				assert.Equal(t, paid.Get("payment_url"), "https://pay.stand-in.example/form?order="+paid.Get("order_id"))
				assert.Equal(t, paid.Get("payment_url_unverified") == "true", method != standin.NewCard)
				assert.Equal(t, r.OK("get_order_status", order).Get("status"), statusPaying)
				assert.DeepEqual(t, r.attempts(), []payment.State{payment.Pending})
				r.shop.PayLinks()
			} else {
				assert.Equal(t, paid.Get("outcome")+paid.Get("warnings")+paid.Get("payment_url"), "paid")
			}
			status := r.OK("get_order_status", order)
			assert.Equal(t, status.Get("confirmed_total")+" "+status.Get("total")+status.Get("warning"), fullTotal+" "+fullTotal)
			assert.DeepEqual(t, r.attempts(), []payment.State{payment.Paid})
			assert.DeepEqual(t, r.shop.Charges(), []string{fullTotal})
			assert.DeepEqual(t, []int{r.shop.Arrivals(endpoint), r.shop.Payments()}, []int{1, 1})
		})
	}
}

func TestAPayAnswerIsLearnedOnFirstUse(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.NewSBP)
	first := r.OK("confirm_order", r.ready())
	assert.Check(t, is.Contains(first.Get("warnings"), r.pack.Command("contracts bind", "pay_unlinked_sbp", "link", "deeplink")))
	kept, err := r.pack.Pending(t.Context(), r.pack.Contract("pay_unlinked_sbp"))
	assert.NilError(t, err)
	assert.DeepEqual(t, kept[0].Outcomes[fixtures.OK].Answer.Names(), []string{"deeplink"})
	assert.NilError(t, r.bind("pay_unlinked_sbp", "link", "deeplink"))

	r.OK("add_to_cart", item(standin.Milk, "1"))
	r.fill(standin.NewSBP)
	assert.Check(t, is.Contains(r.OK("checkout_preview", "").Get("warnings"), "An earlier payment of 767.98 roubles is still pending"))
	second := r.connect(servertest.Options{Person: servertest.Accept}).OK("confirm_order", r.ready())
	assert.Equal(t, second.Get("outcome")+second.Get("payment_url_unverified"), "requires_external_payment")
}

func TestFindLinks(t *testing.T) {
	found := findLinks([]byte(`{"a":"http://plain.example/","b":["https://user@x.example/","https://x.example/a b","https://x.example/\u202e",
		"javascript:alert(1)","https://%zz","https://x.example/qr.PNG?a=1"],"c":{"d":"https://pay.example/1?t=2"},"e":"https://pay.example/1?t=2"}`), nil, nil)
	assert.Equal(t, len(found), 1)
	assert.Equal(t, found[0].at.String()+" "+found[0].URL, "c.d https://pay.example/1?t=2")
}

func TestAnUnclearPayment(t *testing.T) {
	for name, kind := range map[string]standin.FaultKind{"dropped": standin.Dropped, "5xx": standin.Failed, "page": standin.Page, "bot check": standin.BotCheck} {
		t.Run(name, func(t *testing.T) {
			if kind != standin.Dropped {
				exhaustive(t)
			}
			t.Parallel()
			r := newRig(t, standin.Options{}, allWalks...)
			r.fill(standin.SavedCard)
			r.fault("pay_linked_card", standin.Fault{Kind: kind})
			args := r.ready()
			lost := r.Fails("confirm_order", args, "OUTCOME_UNKNOWN")
			assert.Check(t, is.Contains(lost.Commands(), r.pack.Command("attempts")))

			if kind == standin.Page { // which is also drift, until the person calls it a false alarm
				r.lacking("payment_method", "payment_allowed")
				assert.NilError(t, r.pack.DiscardPending(t.Context(), "pay_linked_card"))
			}

			// That no order shows it settles nothing, in this server or another.
			r.Client = r.connect(servertest.Options{})
			r.OK("active_orders", "")
			r.refuses("confirm_order", args, codeTokenInvalid)
			writes := r.shop.Writes()
			assert.Equal(t, r.lacking("payment_allowed").Get("missing_requirements.0.code"), payment.Duplicate)
			assert.Equal(t, r.shop.Writes(), writes)
			id := r.OK("pyaterochka_status", "").Get("checkout.open_attempts.0.attempt_id")
			_, err := payment.JournalOf(r.pack).Settle(t.Context(), id, payment.Outcome{State: payment.Failed}, payment.ByPerson)
			assert.NilError(t, err)

			r.fault("pay_linked_card", standin.Fault{Kind: kind, Applied: true})
			assert.Equal(t, r.OK("confirm_order", r.ready()).Get("outcome"), "paid", "an order proves it")
			assert.DeepEqual(t, r.attempts(), []payment.State{payment.Failed, payment.Paid})
			assert.DeepEqual(t, r.shop.Charges(), []string{fullTotal})
		})
	}
}

// A shop may go on showing the cart while it is being paid for.
func TestAShopThatLags(t *testing.T) {
	for method, code := range map[string]string{standin.SavedCard: "OUTCOME_UNKNOWN", standin.NewCard: ""} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, standin.Options{}, allWalks...)
			r.fill(method)
			args, cart := r.ready(), r.OK("view_cart", "").Get("cart_id")
			r.shop.Hook(func(string) standin.Fault {
				return standin.Fault{Rewrite: rewriting(strings.NewReplacer(`"status":2,`, `"status":0,`, `"status":100,`, `"status":0,`, paidAt+`"`, `"was":"`))}
			})
			assert.Equal(t, r.Call("confirm_order", args).Code(), code)
			assert.Equal(t, r.lacking("payment_allowed").Get("cart_id"), cart)
			assert.Equal(t, r.shop.Payments(), 1)
		})
	}
}

func rewriting(r *strings.Replacer) func([]byte) []byte {
	return func(body []byte) []byte { return []byte(r.Replace(string(body))) }
}

func TestADeclinedPaymentCanBeTriedAgainOnceSettled(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	r.fault("pay_linked_card", standin.Fault{Kind: standin.Declined})
	args := r.ready()
	declined := r.Fails("confirm_order", args, "OUTCOME_UNKNOWN").Error
	assert.Equal(t, declined.ServiceMessage, "Отклонено")
	r.shop.Hook(nil)
	r.refuses("confirm_order", args, codeTokenInvalid)
	r.lacking("payment_allowed")
	r.settle(payment.Failed)
	r.OK("confirm_order", r.ready())
	assert.DeepEqual(t, r.attempts(), []payment.State{payment.Failed, payment.Paid})
}

// The payment holds no amount, so a change after the last read can only be reported.
func TestADifferentChargeIsReported(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	r.shop.Hook(func(endpoint string) standin.Fault {
		if endpoint == "pay_linked_card" {
			r.shop.Reprice(standin.Milk, "99.99")
		}
		return standin.Fault{}
	})
	paid := r.OK("confirm_order", r.ready())
	assert.Equal(t, paid.Get("order.total_difference"), "10.00")
	assert.Equal(t, paid.Get("order.warning"), "The order's total is 777.98, and 767.98 was confirmed. Tell the person.")
}

func TestCancelling(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	order := func(id string, more ...string) string {
		return `{"order_id":"` + id + `"` + strings.Join(more, "") + `}`
	}
	active := r.OK("active_orders", "")
	assert.Equal(t, active.Get("orders.#")+" "+active.Get("orders.0.status"), "1 collecting", "the cart is no order")
	id := active.Get("orders.0.order_id")
	assert.Equal(t, r.OK("list_cancel_reasons", "").Get("reasons.1"), `{"reason_id":"32","text":"Долго ждать"}`)

	r.refuses("cancel_order", order(r.OK("view_cart", "").Get("cart_id")), "INVALID_ARGUMENT")
	r.refuses("cancel_order", order(r.OK("order_history", "").Get("orders.0.order_id")), codeUnavailable)
	r.refuses("cancel_order", order("none"), "SERVICE_ERROR")
	assert.Equal(t, r.refuses("cancel_order", order(id, `,"reason_id":9`), "INVALID_ARGUMENT").Get("error.details.reasons.#"), "3")

	r.fault("order_cancel", standin.Fault{Kind: standin.Dropped})
	r.Fails("cancel_order", order(id), "OUTCOME_UNKNOWN")
	r.fault("order_cancel", standin.Fault{Kind: standin.Dropped, Applied: true})
	assert.Equal(t, r.OK("cancel_order", order(id, `,"reason_id":32`)).Get("outcome"), "cancelled")
	assert.Equal(t, r.OK("cancel_order", order(id)).Get("outcome"), "already_cancelled")
	assert.Equal(t, r.shop.Arrivals("order_cancel"), 2)
}

// Nothing tells a receipt from the page of a second factor until the answer is taught.
func TestALinkInASavedCardsAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	pay := func() *servertest.Result {
		r.shop.Hook(nil)
		r.fill(standin.SavedCard)
		args := r.ready()
		r.shop.Hook(func(string) standin.Fault {
			return standin.Fault{Rewrite: rewriting(strings.NewReplacer(`"status":2,`, `"status":100,`, `{"order":`, `{"url":"https://bank.example/1","order":`))}
		})
		return r.OK("confirm_order", forcing(args))
	}
	summary := func(p *servertest.Result) []string {
		return []string{p.Get("outcome"), p.Get("requires_external_payment"), p.Get("payment_url"), p.Get("payment_url_unverified")}
	}
	untaught := pay()
	assert.DeepEqual(t, summary(untaught), []string{"processing", "false", "https://bank.example/1", "true"})
	assert.Check(t, is.Contains(untaught.Get("warnings"), "Do not pay again"))
	assert.Check(t, !strings.Contains(untaught.Get("warnings"), "not paid yet"))
	assert.Assert(t, r.attempts()[0].Open())

	assert.NilError(t, r.bind("pay_linked_card", "link", "url"))
	r.OK("add_to_cart", item(standin.Milk, "1"))
	assert.DeepEqual(t, summary(pay()), []string{"requires_external_payment", "true", "https://bank.example/1", ""})
}

func TestTheOrderOutranksARefusal(t *testing.T) {
	for method, outcome := range map[string]string{standin.SavedCard: "paid", standin.NewCard: "processing"} {
		t.Run(outcome, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, standin.Options{}, allWalks...)
			r.fill(method)
			args := r.ready()
			r.shop.Hook(func(endpoint string) standin.Fault {
				if strings.HasPrefix(endpoint, "pay_") {
					return standin.Fault{Kind: standin.Declined, Applied: true}
				}
				return standin.Fault{}
			})
			result := r.OK("confirm_order", args)
			assert.Equal(t, result.Get("outcome")+" "+result.Get("order.confirmed_total"), outcome+" "+fullTotal)
			assert.Equal(t, r.shop.Payments(), 1)
		})
	}
}

func TestARefusalAloneDoesNotSayThatNothingWasPaid(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	args := r.ready()
	r.shop.Hook(func(string) standin.Fault {
		if r.shop.Payments() > 0 {
			return standin.Fault{Kind: standin.Declined}
		}
		return standin.Fault{}
	})
	message := r.Fails("confirm_order", args, "OUTCOME_UNKNOWN").Error.Message
	assert.Check(t, strings.Contains(message, "until active_orders shows the order") && !strings.Contains(message, "Nothing was paid"), message)
}

func TestACartThatIsBeingPaidForIsNotChanged(t *testing.T) {
	for state, method := range map[payment.State]string{payment.Unknown: standin.SavedCard, payment.Pending: standin.NewCard} {
		t.Run(string(state), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, standin.Options{}, allWalks...)
			r.fill(method)
			args := r.ready()
			r.shop.Hook(func(endpoint string) standin.Fault {
				if endpoint == "pay_linked_card" {
					return standin.Fault{Kind: standin.Dropped}
				}
				return standin.Fault{Rewrite: rewriting(strings.NewReplacer(`"status":100,`, `"status":0,`))}
			})
			r.Call("confirm_order", args)
			assert.DeepEqual(t, r.attempts(), []payment.State{state})
			for _, call := range [][2]string{
				{"add_to_cart", item(standin.Cola, "1")}, {"update_cart_item", item(standin.Milk, "2")}, {"update_cart_item", item(standin.Milk, "0")},
				{"clear_cart", ""}, {"select_delivery_interval", `{"kind":"express"}`}, {"set_order_details", `{"floor":2}`},
				{"select_payment_method", `{"payment_method_id":` + standin.SavedSBP + `}`},
			} {
				assert.DeepEqual(t, r.refuses(call[0], call[1], codePaymentOpen).Commands(), []string{r.pack.Command("attempts")})
			}
			if state == payment.Unknown {
				id := r.OK("pyaterochka_status", "").Get("checkout.open_attempts.0.attempt_id")
				_, err := payment.JournalOf(r.pack).Settle(t.Context(), id, payment.Outcome{State: payment.Failed}, payment.ByPerson)
				assert.NilError(t, err)
				r.OK("add_to_cart", item(standin.Cola, "1"))
			}
		})
	}
}

// settle does what kalka attempts does, to the first attempt.
func (r *rig) settle(state payment.State) {
	r.t.Helper()
	journal := payment.JournalOf(r.pack)
	attempts, err := journal.Attempts()
	assert.NilError(r.t, err)
	_, err = journal.Correct(r.t.Context(), attempts[0].ID, payment.Outcome{State: state}, payment.ByPerson)
	assert.NilError(r.t, err)
}
