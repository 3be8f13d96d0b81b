package pyaterochka

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
)

// A mutation returns what to put in place of a value, or nil to remove it.
type mutation func(jsontext.Value) jsontext.Value

var mutations = map[string]mutation{
	"removed": func(jsontext.Value) jsontext.Value { return nil },
	"nulled":  func(jsontext.Value) jsontext.Value { return jsontext.Value("null") },
	"retyped": func(v jsontext.Value) jsontext.Value {
		if v.Kind() == '{' || v.Kind() == '[' {
			return jsontext.Value(`"text"`)
		}
		return jsontext.Value(`{"value":` + string(v) + `}`)
	},
}

// mutate changes every value at a path. A field that is not there is taken for null.
func mutate(v jsontext.Value, at fixtures.Path, change mutation) jsontext.Value {
	if len(at) == 0 {
		return change(v)
	}
	if v.Kind() != '{' && v.Kind() != '[' {
		return v
	}
	out, seen := contracts.NewComposite(v.Kind()), false
	for name, member := range fixtures.Members(v) {
		if at[0].Into == fixtures.IntoItems || at[0].Name == name {
			member, seen = mutate(member, at[1:], change), true
		}
		if member != nil {
			out.Add(name, member)
		}
	}
	if added := change(jsontext.Value("null")); !seen && len(at) == 1 && at[0].Into == fixtures.IntoField && added != nil {
		out.Add(at[0].Name, added)
	}
	return out.Value()
}

// A trigger readies an account, and returns the call that would send a write.
type trigger func(r *rig) (tool, args string)

func onFullCart(tool, args string) trigger {
	return func(r *rig) (string, string) { r.fill(standin.SavedCard); return tool, args }
}

func payingBy(method string) trigger {
	return func(r *rig) (string, string) {
		r.fill(method)
		r.OK("set_order_details", `{"comment":"x"}`)
		return "confirm_order", r.ready()
	}
}

var triggers = map[string]trigger{
	"cart_create":           func(*rig) (string, string) { return "add_to_cart", item(standin.Cola, "1") },
	"cart_add":              onFullCart("add_to_cart", item(standin.Cola, "1")),
	"cart_set":              onFullCart("add_to_cart", item(standin.Milk, "1")),
	"cart_delete":           onFullCart("update_cart_item", item(standin.Milk, "0")),
	"cart_clear":            onFullCart("clear_cart", ""),
	"order_update":          onFullCart("set_order_details", `{"floor":2}`),
	"cart_revise":           onFullCart("checkout_preview", ""),
	"payment_method_select": onFullCart("select_payment_method", `{"payment_method_id":1}`),
	"pay_linked_card":       payingBy(standin.SavedCard),
	"pay_unlinked_card":     payingBy(standin.NewCard),
	"pay_linked_sbp":        payingBy(standin.SavedSBP),
	"pay_unlinked_sbp":      payingBy(standin.NewSBP),
	"pay_linked_sberpay":    payingBy(standin.SavedSberPay),
	"pay_unlinked_sberpay":  payingBy(standin.NewSberPay),
	"order_cancel": func(r *rig) (string, string) {
		return "cancel_order", `{"order_id":"` + r.OK("active_orders", "").Get("orders.0.order_id") + `"}`
	},
}

// sharing are the payments that differ from pay_linked_card only in their route.
// To save time, they divide the fields among them.
var sharing = []string{"pay_unlinked_card", "pay_linked_sbp", "pay_unlinked_sbp", "pay_linked_sberpay", "pay_unlinked_sberpay"}

// TestNoWriteAfterDrift is made from the contracts: for each write, it breaks each
// used field of each read that the write needs, in each way that the field's type
// does not allow. An optional field may be absent or null, and a raw one anything:
// for those, see TestNoPaymentAfterAFieldEmpties.
func TestNoWriteAfterDrift(t *testing.T) {
	exhaustive(t)
	var broken, allowed atomic.Int64
	var writes []string
	t.Cleanup(func() {
		t.Logf("%d breakages sent no write; the contracts allow %d more", broken.Load(), allowed.Load())
	})
	for _, write := range open(t, t.TempDir()).Contracts {
		if !write.Effect.Gated() {
			continue
		}
		writes = append(writes, write.Operation)
		t.Run(write.Operation, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, standin.Options{NoCart: write.Operation == "cart_create"}, allWalks...)
			tool, args := triggers[write.Operation](r)
			for _, need := range write.Needs {
				read := r.pack.Contract(need)
				root, err := read.Uses(read.Active())
				assert.NilError(t, err)
				for i, u := range root.All() {
					if u.Unbound || len(u.Source) == 0 || u.Source[len(u.Source)-1].Into != fixtures.IntoField {
						continue
					}
					if turn := slices.Index(sharing, write.Operation); turn >= 0 && turn != i%len(sharing) {
						continue
					}
					for how, change := range mutations {
						if u.Type.Kind == contracts.TypeRaw || u.Type.Optional && how != "retyped" {
							allowed.Add(1)
							continue
						}
						r.fault(endpointOf(need), standin.Fault{Rewrite: func(body []byte) []byte { return mutate(body, u.Source, change) }})
						before := r.shop.Writes()
						result, what := r.Call(tool, args), fmt.Sprint(need, " ", u.Source, " ", how)
						assert.Assert(t, r.shop.Writes() == before, what)
						assert.Assert(t, result.Code() == "CONTRACT_DRIFT" && slices.ContainsFunc(result.Error.Findings, func(f contracts.Finding) bool {
							return f.Field == u.Source.String()
						}), "%s: %s", what, result.Text)
						// The next breakage must be caught by itself, and not by this one's finding.
						assert.NilError(t, os.RemoveAll(filepath.Join(r.pack.StateDir(), "findings")))
						broken.Add(1)
					}
				}
			}
			r.shop.Hook(nil)
			r.OK(tool, args)
			assert.Assert(t, r.shop.Arrivals(write.Operation) > 0, "the same call, with nothing broken, sends the write")
		})
	}
	assert.DeepEqual(t, writes, slices.Sorted(maps.Keys(triggers)))
}

func endpointOf(operation string) string {
	if operation == "product_unit" {
		return "product_get"
	}
	return operation
}

// TestNoPaymentAfterAFieldEmpties covers what the contract of the cart allows: once a
// preview has seen a value, its loss stops the payment all the same.
func TestNoPaymentAfterAFieldEmpties(t *testing.T) {
	exhaustive(t)
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	r.OK("select_delivery_interval", `{"kind":"INTERVAL","interval_id":"`+r.OK("list_delivery_intervals", "").Get("intervals.0.interval_id")+`"}`)
	r.OK("set_order_details", `{"comment":"x"}`)
	read := r.pack.Contract("cart_get")
	root, err := read.Uses(read.Active())
	assert.NilError(t, err)
	for _, u := range root.All() {
		for how, change := range mutations {
			alwaysNull := slices.Contains([]string{"paid_at", "basket.lines[].unavailability"}, u.Field.String())
			if u.Unbound || len(u.Source) == 0 || !u.Type.Optional || how == "retyped" && u.Type.Kind != contracts.TypeRaw || how != "retyped" && alwaysNull {
				continue
			}
			r.shop.Hook(nil)
			args := r.ready()
			r.fault("cart_get", standin.Fault{Rewrite: func(body []byte) []byte { return mutate(body, u.Source, change) }})
			assert.Assert(t, r.Call("confirm_order", args).Error != nil && r.shop.Payments() == 0, "%s %s", u.Source, how)
		}
	}
}

func TestUnrelatedDriftBlocksNothing(t *testing.T) {
	r := newRig(t, standin.Options{})
	r.replace("product_get", `"attributes":[`, `"attributes":[1,`)
	assert.Equal(t, r.Call("get_product", `{"product_id":`+standin.Milk+`}`).Code(), "CONTRACT_DRIFT")
	r.OK("add_to_cart", item(standin.Milk, "1"))
}
