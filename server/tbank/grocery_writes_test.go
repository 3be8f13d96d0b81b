package tbank_test

import (
	"fmt"
	"testing"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// fillGroceryCart makes the nth basket, which is like no other, and returns the store.
func fillGroceryCart(_ *testing.T, _ *banktest.Rig, c *servertest.Client, n int) string {
	c.OK("grocery_set_cart", atDeli(fmt.Sprintf(`"clear":true,"items":[{"id":%q,"count":%d.%03d}]`, standin.Tomatoes, 1+n/1000, n%1000)))
	return atDeli()
}

var _ = addWrites(
	write{name: "grocery cart", tool: "grocery_add_to_cart", args: func(t *testing.T, r *banktest.Rig, c *servertest.Client, n int) string {
		fillGroceryCart(t, r, c, n)
		return atDeli(`"items":[{"id":"` + standin.Milk + `"}]`)
	}},
	write{name: "grocery cancel", tool: "grocery_order_cancel", args: func(_ *testing.T, r *banktest.Rig, _ *servertest.Client, _ int) string {
		return fmt.Sprintf(`{"order_id":%q,"app_id":%q}`, r.PlaceGroceryOrder(), standin.Deli)
	}},
	write{name: "grocery", tool: "grocery_checkout", pays: true, orders: true, slow: true, args: fillGroceryCart, env: func(t *testing.T, _ *banktest.Rig) []string {
		return []string{"KALKA_BROWSER=" + browsertest.Chromium(t)}
	}},
)
