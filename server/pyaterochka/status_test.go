package pyaterochka

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

func TestTheTools(t *testing.T) {
	r := newRig(t, standin.Options{})
	assert.Equal(t, len(r.Names()), 27)
	r.Snapshot("tools.json")
	for key, s := range r.pack.Manifest.Settings {
		assert.Check(t, !s.Tool || !strings.HasPrefix(key, "checkout."), "a tool can set %s", key)
	}
}

// In the real home, so no tool that sends anything is called.
func TestOnboarding(t *testing.T) {
	p, err := pack.Open("pyaterochka", pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	assert.ErrorContains(t, PrepareDemo(t.Context(), p), "real home")
	s, err := New(p, upstream.Options{})
	assert.NilError(t, err)
	c := servertest.Connect(t, s, servertest.Options{})
	status := c.OK("pyaterochka_status", "")
	assert.Equal(t, status.Get("authentication_onboarding.command"), "kalka setup pyaterochka")
	assert.Equal(t, status.Get("ready_tools"), `["pyaterochka_status","set_store","clear_preferred_payment_method"]`)
	assert.Equal(t, status.Get("checkout"), `{"submit_enabled":false}`)

	traffic := p.NewTraffic(pack.TrafficOptions{Session: true})
	for _, e := range standin.New(standin.Options{}).Rehearse("cart") {
		assert.NilError(t, traffic.Add(e))
	}
	_, err = p.SaveSession(t.Context(), traffic)
	assert.NilError(t, err)
	status = c.OK("pyaterochka_status", "")
	assert.Equal(t, status.Get("authentication_onboarding")+status.Get("store_id")+" "+status.Get("location_saved"), "S001 true")
	assert.Check(t, is.Contains(status.Get("ready_tools"), "add_to_cart"))
}

func TestAbilities(t *testing.T) {
	t.Parallel()
	lacking := func(p *pack.Pack) (next []string) {
		abilities, err := Abilities(t.Context(), p)
		assert.NilError(t, err)
		for _, a := range abilities {
			if a.Lacks != "" {
				next = append(next, a.Next)
			}
		}
		return next
	}
	p, err := pack.Open("pyaterochka", pack.HomeAt(t.TempDir()))
	assert.NilError(t, err)
	assert.DeepEqual(t, lacking(p), slices.Repeat([]string{"kalka setup pyaterochka"}, len(abilityTools)))

	r := newRig(t, standin.Options{}, allWalks...)
	assert.Check(t, is.Len(lacking(r.pack), 0))
	r.set(settingEnabled, "false")
	assert.Check(t, is.Len(lacking(r.pack), 1))
}

func TestUntaughtToolsNameTheirWalk(t *testing.T) {
	r := newRig(t, standin.Options{})
	r.shop.Hook(func(endpoint string) standin.Fault { t.Errorf("%s was called", endpoint); return standin.Fault{} })
	var status statusView
	r.OK("pyaterochka_status", "").Decode(&status)
	blocked := map[string][]string{}
	for _, b := range status.Blocked {
		for _, tool := range b.Tools {
			blocked[tool] = b.Next
		}
	}
	want := map[string][]string{"confirm_order": r.teachCommand("checkout")}
	for _, tc := range [][3]string{
		{"clear_cart", "", "cart"},
		{"list_delivery_intervals", "", "checkout"},
		{"select_delivery_interval", `{"kind":"express"}`, "checkout"},
		{"set_order_details", `{"flat":1}`, "checkout"},
		{"select_payment_method", `{"payment_method_id":1}`, "checkout"},
		{"checkout_preview", "", "checkout"},
		{"list_cancel_reasons", "", "cancel"},
		{"cancel_order", `{"order_id":"a"}`, "cancel"},
	} {
		want[tc[0]] = r.teachCommand(tc[2])
		assert.DeepEqual(t, r.Fails(tc[0], tc[1], "CONTRACT_UNVERIFIED").Commands(), want[tc[0]])
	}
	assert.DeepEqual(t, blocked, want)
}

func TestOrderingBeforeCancellingIsTaught(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	for _, operation := range []string{"order_get", "cancel_reasons", "order_cancel"} {
		_, err := r.pack.Reset(t.Context(), operation)
		assert.NilError(t, err)
	}
	r.fill(standin.SavedCard)
	assert.Check(t, is.Contains(r.OK("checkout_preview", "").Get("warnings"), r.teachCommand("cancel")[0]))
	paid := r.OK("confirm_order", r.ready())
	assert.Equal(t, r.OK("get_order_status", `{"order_id":"`+paid.Get("order_id")+`"}`).Get("status"), "confirmed")
}

// unbind takes fields of the cart back to untaught, or records them as absent.
func (r *rig) unbind(lacking bool, fields ...string) {
	r.vary("cart_get", func(v *contracts.Variant) {
		v.Bind, v.Lacks = maps.Clone(v.Bind), slices.DeleteFunc(slices.Clone(v.Lacks), func(f string) bool { return slices.Contains(fields, f) })
		for _, field := range fields {
			if v.Bind[field] = nil; lacking {
				v.Lacks = append(v.Lacks, field)
			}
		}
	})
}

func (r *rig) vary(operation string, change func(*contracts.Variant)) {
	p, err := r.pack.Current(r.t.Context())
	assert.NilError(r.t, err)
	v := *p.Contract(operation).Active()
	change(&v)
	_, err = p.Teach(r.t.Context(), []pack.Lesson{{Operation: operation, Variant: &v}})
	assert.NilError(r.t, err)
}

func TestUnknownIsNotPassedAndAbsentHasAFallback(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	r.fill(standin.SavedCard)
	for _, tc := range [][2]string{{"version", "cart_version"}, {"delivery_type", "delivery"}, {"flat", "flat"}, {"payment_method_id", "payment_method"}} {
		r.unbind(false, tc[0])
		assert.Equal(t, r.lacking(tc[1]).Get("missing_requirements.0.next.0"), r.teachCommand("checkout")[0])
		r.unbind(true, tc[0])
		r.ready()
	}
	r.unbind(false, "minimum")
	assert.Equal(t, r.lacking("minimum").Get("shortfall_to_minimum"), "")
	r.unbind(true, "minimum")
	assert.Equal(t, r.lacking("minimum").Get("missing_requirements.0.next.0"), r.pack.Command("config", settingMinTotal, "AMOUNT"))
	assert.Equal(t, r.OK("pyaterochka_status", "").Get("blocked_tools.0.tools"), `["checkout_preview","confirm_order"]`)
	r.set(settingMinTotal, "639.98")
	args := r.ready()
	r.set(settingMinTotal, "639.99")
	r.refuses("confirm_order", args, codeNotReady)
	r.set(settingMinTotal, "0")

	for _, operation := range []string{"cart_revise", "delivery_intervals", "cancel_reasons"} {
		r.vary(operation, func(v *contracts.Variant) { v.Absent = true })
	}
	assert.Equal(t, r.OK("list_cancel_reasons", "").Get("reasons"), `[{"text":"Передумал"}]`)
	r.OK("select_delivery_interval", `{"kind":"express"}`)
	revised := r.shop.Arrivals("cart_revise")
	r.OK("confirm_order", r.ready())
	assert.Equal(t, r.shop.Arrivals("cart_revise"), revised)

	// What was set on one cart says nothing of the next.
	r.OK("add_to_cart", item(standin.Coffee, "1"))
	r.set(settingFlat, "")
	r.lacking("delivery", "flat", "payment_method")
}

func TestAnArgumentIsNeverDropped(t *testing.T) {
	r := newRig(t, standin.Options{}, allWalks...)
	r.set("endpoints", `{"order_update": {"json": {"address": {"flat": "{flat}"}}}}`)
	r.OK("set_order_details", `{"flat":"5а"}`)
	assert.DeepEqual(t, r.refuses("set_order_details", `{"flat":5,"floor":2}`, "CONTRACT_UNVERIFIED").Commands(), r.teachCommand("checkout"))
}

func TestWhatThePersonShouldDo(t *testing.T) {
	r := newRig(t, standin.Options{})
	for kind, code := range map[standin.FaultKind]string{standin.BotCheck: "BOT_CHECK", standin.Forbidden: "SERVICE_ERROR", standin.Looped: "SERVICE_ERROR"} {
		r.fault("search", standin.Fault{Kind: kind})
		turnedAway := r.Fails("search_products", `{"query":"a"}`, code)
		assert.Check(t, is.Contains(turnedAway.Text, "turn off any VPN"))
		assert.DeepEqual(t, turnedAway.Commands(), []string{r.pack.SessionCommand(), r.pack.Command("config", "transport", "chrome")})
	}
	assert.Equal(t, r.shop.Arrivals("search"), 3, "no redirect is followed")

	r = newRig(t, standin.Options{Strict: true})
	assert.DeepEqual(t, r.Fails("view_cart", "", "SESSION_EXPIRED").Commands(), []string{r.pack.SessionCommand()})
}

func TestStatusNames(t *testing.T) {
	var got []string
	for _, code := range []upstream.ID{"0", "CART", "100", "10", "CANCELED", "13", "55", "WAIT_RETRY_PAY"} {
		got = append(got, statusOf(code))
	}
	assert.Equal(t, fmt.Sprint(got), "[cart cart paying cancelled cancelled delivered other paying]")
}
