package pyaterochka

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// eachAccount runs a test on a shop with every feature, and on one with no cart
// version and no call that selects a payment method.
func eachAccount(t *testing.T, test func(*testing.T, *rig)) {
	for name, o := range map[string]standin.Options{"full": {}, "plain": {Plain: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, o, allWalks...))
		})
	}
}

// Each case breaks one condition of a checkout that is otherwise ready, and the
// end shows that it was: the same checkout is then paid.
func TestEachConditionAlone(t *testing.T) {
	eachAccount(t, func(t *testing.T, r *rig) {
		r.fill(standin.SavedCard)
		other := r.connect(servertest.Options{})
		for _, tc := range []struct {
			name  string
			spoil func(args string) string
			code  string
		}{
			{"paying is off", func(args string) string { r.set(settingEnabled, ""); return args }, payment.Disabled},
			{"no ceiling", func(args string) string { r.set(settingMaxTotal, ""); return args }, payment.Disabled},
			{"a kopeck over the ceiling", func(args string) string { r.set(settingMaxTotal, "767.97"); return args }, payment.OverLimit},
			{"a made-up token", func(string) string { return confirmation(fullTotal, "AAAAAAAAAAAAAAAAAAAAAAAAAA") }, codeTokenInvalid},
			{"an expired token", func(string) string { r.set(settingTokenTTL, "1ns"); return r.ready() }, codeTokenInvalid},
			{"a later preview", func(args string) string { other.OK("checkout_preview", ""); return args }, codeTokenInvalid},
			{"a change that was undone", func(args string) string {
				other.OK("add_to_cart", item(standin.Cola, "1"))
				other.OK("update_cart_item", item(standin.Cola, "0"))
				return args
			}, codeTokenInvalid},
			{"new details", func(args string) string { other.OK("set_order_details", `{"floor":3}`); return args }, codeTokenInvalid},
			{"the method chosen again", func(args string) string { other.OK("select_payment_method", `{"payment_method_id":7001}`); return args }, codeTokenInvalid},
			{"a kopeck less", func(args string) string { return strings.Replace(args, fullTotal, "767.97", 1) }, codeTotalMismatch},
			{"a part of a kopeck more", func(args string) string { return strings.Replace(args, fullTotal, "767.9800000000000001", 1) }, codeTotalMismatch},
			{"a new price", func(args string) string { r.shop.Reprice(standin.Milk, "90.00"); return args }, codeCartChanged},
			{"a new address", func(args string) string { r.shop.Move("2", standin.Store); return args }, codeCartChanged},
			{"other goods for the same sum", func(args string) string { r.replace("cart_get", standin.Milk, standin.Cola); return args }, codeCartChanged},
			{"the method has gone", func(args string) string { r.replace("payment_methods", "7001", "7009"); return args }, codeCartChanged},
			{"the method is of another kind", func(args string) string { r.replace("payment_methods", `"card"`, `"sbp"`); return args }, codeCartChanged},
			{"ordered elsewhere", func(args string) string { r.replace("cart_list", `"status":0`, `"status":2`); return args }, codeCartChanged},
			{"another store is chosen", func(args string) string { r.set(settingStore, "S002"); return args }, codeStoreMismatch},
		} {
			result := r.Call("confirm_order", tc.spoil(r.ready()))
			assert.Check(t, is.Equal(result.Code(), tc.code), tc.name)
			assert.Assert(t, r.shop.Payments() == 0, tc.name)
			r.shop.Hook(nil)
			r.shop.Reprice(standin.Milk, "89.99")
			r.set(settingEnabled, "true", settingMaxTotal, fullTotal, settingTokenTTL, "", settingStore, standin.Store)
		}
		assert.Assert(t, is.Len(r.attempts(), 0))
		args := r.ready()
		assert.Equal(t, other.OK("confirm_order", args).Get("outcome"), "paid")
		r.Fails("confirm_order", args, codeTokenInvalid)
		assert.DeepEqual(t, r.shop.Charges(), []string{fullTotal})
	})
}

func TestOnlyAReadyPreviewHasAToken(t *testing.T) {
	eachAccount(t, func(t *testing.T, r *rig) {
		r.lacking("items", "minimum", "delivery", "flat", "payment_method")
		assert.Equal(t, r.shop.Writes(), 0)
		r.fill(standin.SavedCard)
		r.ready()
		for _, tc := range [][4]string{
			{"minimum", "cart_get", `"min_order_sum":"500.00"`, `"min_order_sum":"639.99"`},
			{"minimum", "cart_get", `"min_order_sum":"500.00"`, `"min_order_sum":null`},
			{"delivery", "cart_get", `"delivery_type":"express"`, `"delivery_type":null`},
			{"delivery", "cart_get", `"delivery_type":"express"`, `"delivery_type":"INTERVAL"`},
			{"flat", "cart_get", `"flat":"12"`, `"flat":" "`},
			{"items", "cart_get", `"unavailability":null`, `"unavailability":{}`},
			{"store", "cart_get", standin.Store, "S002"},
			{"payment_method", "payment_methods", "7001", "7009"},
			{"payment_method", "payment_methods", "7002", "7001"},
			{"payment_method", "payment_methods", `"card"`, `"credit"`},
			{"payment_allowed", "cart_get", `"final_sum":"767.98"`, `"final_sum":"0.00"`},
		} {
			r.replace(tc[1], tc[2], tc[3])
			r.lacking(tc[0])
		}
		r.shop.Hook(nil)
		r.shop.Put(standin.Coffee, "0")
		assert.Equal(t, r.lacking("minimum").Get("shortfall_to_minimum"), "410.01")
		r.refuses("confirm_order", confirmation("217.99", "x"), codeTokenInvalid)
		assert.Equal(t, r.shop.Payments(), 0)
	})
}

// Another client changes the cart as each read of confirm_order arrives, the last included.
func TestASecondClientAtEveryRead(t *testing.T) {
	eachAccount(t, func(t *testing.T, r *rig) {
		r.fill(standin.SavedCard)
		const reads = 6 // methods, list and cart, before consent and after
		for _, person := range []servertest.Person{nil, servertest.Accept} {
			client := r.connect(servertest.Options{Person: person})
			for turn := range reads {
				args, seen := r.ready(), make(chan string, reads)
				r.shop.Hook(func(endpoint string) standin.Fault {
					if len(seen) == turn && turn%2 == 0 {
						r.shop.Put(standin.Cola, "1")
					} else if len(seen) == turn {
						r.shop.Move(fmt.Sprint(turn, person == nil), standin.Store)
					}
					seen <- endpoint
					return standin.Fault{}
				})
				client.Fails("confirm_order", args, codeCartChanged)
				r.shop.Hook(nil)
				r.shop.Put(standin.Cola, "0")
				client.Fails("confirm_order", args, codeTokenInvalid)
			}
		}
		assert.Equal(t, r.shop.Payments(), 0)

		args, seen := r.ready(), make(chan string, 2*reads)
		r.shop.Hook(func(endpoint string) standin.Fault { seen <- endpoint; return standin.Fault{} })
		r.OK("confirm_order", args)
		for _, want := range strings.Fields("payment_methods cart_list cart_get payment_methods cart_list cart_get pay_linked_card") {
			assert.Equal(t, <-seen, want)
		}
	})
}

func TestThePersonConfirms(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		r := newRig(t, standin.Options{}, allWalks...)
		r.fill(standin.SavedCard)
		as := func(p servertest.Person) *servertest.Client {
			return r.connect(servertest.Options{Era: era, Person: p})
		}
		args := r.ready()
		as(servertest.Decline).Fails("confirm_order", args, payment.NotConfirmed)
		r.Fails("confirm_order", args, codeTokenInvalid)

		as(func(f servertest.Form) servertest.Reply {
			r.shop.Put(standin.Milk, "1") // the same goods, in a newer version of the cart
			return servertest.Accept(f)
		}).Fails("confirm_order", r.ready(), codeCartChanged)
		assert.Equal(t, r.shop.Payments(), 0)

		r.set(settingLanguage, "en")
		agreeing := as(servertest.Accept)
		agreeing.OK("confirm_order", r.ready())
		assert.Equal(t, agreeing.Forms()[0].Message, `Pay 767.98 RUB — Pyaterochka
Address: Макетск, улица Несуществующая, 17к4, flat 12
Delivery: express
Paid by: card МИР ****5673
Store: S001
• Кофе Небывалый молотый 250г, 1 шт: 549.99 RUB
• Молоко Выдуманное 3.2% 930мл, 1 шт: 89.99 RUB
• Delivery: 99.00 RUB
• Other fees, such as packing: 29.00 RUB
Total: 767.98 RUB
Place the order, and pay?`)
	})
}

func TestSlots(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	offer := r.OK("list_delivery_intervals", "")
	slot := func(i int) string {
		return `{"kind":"interval","interval_id":"` + offer.Get(at("intervals", i)+".interval_id") + `"}`
	}
	r.refuses("select_delivery_interval", slot(2), codeUnavailable)
	r.refuses("select_delivery_interval", `{"kind":"auto"}`, codeUnavailable)
	r.refuses("select_delivery_interval", `{"kind":"INTERVAL","interval_id":"none"}`, codeUnavailable)
	r.OK("select_delivery_interval", slot(1))
	assert.Equal(t, r.OK("checkout_preview", "").Get("delivery.interval"), offer.Get("intervals.1"))
	asking := r.connect(servertest.Options{Person: servertest.Decline})
	asking.Fails("confirm_order", r.ready(), payment.NotConfirmed)
	lines := strings.Split(asking.Forms()[0].Message, "\n")
	assert.Equal(t, lines[3], "Оплата: карта МИР ****5673")
	assert.Equal(t, lines[2], "Доставка: ко времени, "+locale.Russian.When(offer.Get("intervals.1.start"))+"–"+offer.Get("intervals.1.end")[11:16])

	r.replace("delivery_intervals", `"is_available":true`, `"is_available":false`)
	r.lacking("delivery")
	r.replace("cart_get", `"express"`, `"auto"`)
	r.Fails("select_delivery_interval", `{"kind":"express"}`, codeNotApplied)
}

func TestRememberingAMethod(t *testing.T) {
	eachAccount(t, func(t *testing.T, r *rig) {
		r.refuses("select_payment_method", `{"payment_method_id":1,"remember_for_future_orders":true}`, "INVALID_ARGUMENT")
		r.refuses("select_payment_method", `{"payment_method_id":404}`, "INVALID_ARGUMENT")
		r.OK("select_payment_method", `{"payment_method_id":7002,"remember_for_future_orders":true}`)
		r.fill("")
		r.OK("confirm_order", r.ready())

		r.OK("add_to_cart", item(standin.Coffee, "1"))
		r.fill("")
		assert.Equal(t, r.OK("checkout_preview", "").Get("payment_method"),
			`{"payment_method_id":"7002","kind":"sbp","name":"СБП, счёт +****0123","linked":true,"remembered":true}`)
		assert.Equal(t, r.OK("clear_preferred_payment_method", "").Get("cleared"), "true")
		assert.Equal(t, r.OK("clear_preferred_payment_method", "").Get("cleared"), "false")
		config, err := os.ReadFile(r.pack.ConfigPath())
		assert.NilError(t, err)
		assert.Check(t, !strings.Contains(string(config), "7002"))
	})
}

func TestMaskName(t *testing.T) {
	for name, want := range map[string]string{
		"МИР 2200 7009 1234 5673":  "МИР ****5673",
		"Visa 427638******5679":    "Visa ****5679",
		"MIR •••• 5673":            "MIR •••• 5673",
		"СБП +7 (900) 555-01-23":   "СБП +****0123",
		"2200\u200b700912345673 x": "****5673 x",
	} {
		assert.Check(t, is.Equal(maskName(name), want))
	}
}
