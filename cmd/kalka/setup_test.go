package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// From an empty home: one set-up in Russian, then two orders over MCP, with nothing else run.
// KALKA_SHOPS=20 adds that many seeded shops, which server/pyaterochka runs with no browser.
func TestSetupThenTwoOrders(t *testing.T) {
	t.Parallel()
	skipIfShort(t, "it runs in Chromium")
	shops, _ := strconv.Atoi(os.Getenv("KALKA_SHOPS")) // none if it is not set
	for seed := range shops + 1 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := newShopper(t, standin.Options{Seed: seed, Strict: true, NoCart: seed%3 != 0})
			clientHome := t.TempDir()
			s.env = []string{"LC_ALL=ru_RU.UTF-8", "CODEX_HOME=" + clientHome}
			person := s.setUp("--client", "codex")
			t.Logf("%d questions about the shop:\n%s", person.Questions, person.Screen)
			assert.Check(t, person.Questions <= 5 || seed > 0 && person.Questions <= 8)
			assert.Check(t, is.Contains(person.Screen, "Всё настроено"))
			assert.Check(t, is.Contains(filesIn(t, clientHome)["config.toml"], "[mcp_servers.pyaterochka]"))
			assert.Equal(t, s.shop.Payments(), 0)

			c := s.client(servertest.Options{Person: servertest.Accept})
			for i, quantity := range []int{1, 4} {
				c.OK("add_many_to_cart", fmt.Sprintf(`{"items":[{"product_id":%s,"quantity":%d}]}`, standin.Coffee, quantity))
				slot := c.OK("list_delivery_intervals", "").Get("intervals.0.interval_id")
				c.OK("select_delivery_interval", `{"kind":"INTERVAL","interval_id":"`+slot+`"}`)
				want := s.shop.ToPay()
				paid := c.OK("confirm_order", confirming(c.OK("checkout_preview", "")))
				assert.Equal(t, paid.Get("outcome")+" "+paid.Get("confirmed_total")+" "+s.shop.Charges()[i], "paid "+want+" "+want)
			}
			c.Close()
			s.assertDiscreet()
		})
	}
}

func TestSetupSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = []string{"LC_ALL=C"}
	standIn := []string{"--upstream", "http://127.0.0.1:1", "--browser", filepath.Join(u.dir, "none")}
	for args, want := range map[string]string{
		"shop": "only for pyaterochka, tbank", "tbank --cancel": "tbank is not", "pyaterochka --lang de": "use ru or en", "pyaterochka --client x": "claude-code", "pyaterochka --lang ru": "Не найден браузер",
	} {
		assert.Check(t, is.Contains(u.exits(2, append(strings.Fields("setup "+args), standIn...)...).output(), want))
	}
}

// shoppingInFewCalls counts the calls of an agent that starts from the status and chooses a slot.
func shoppingInFewCalls(t *testing.T, home string) {
	t.Parallel()
	u := newUser(t)
	assert.NilError(t, os.CopyFS(u.home, os.DirFS(home)))
	c := u.serve(servertest.Options{}, "pyaterochka", "--demo")
	calls := 0
	call := func(tool, args string) *servertest.Result { calls++; return c.OK(tool, args) }
	pay := func() {
		call("select_delivery_interval", `{"kind":"INTERVAL","interval_id":"`+call("list_delivery_intervals", "").Get("intervals.0.interval_id")+`"}`)
		assert.Equal(t, call("confirm_order", confirming(call("checkout_preview", ""))).Get("outcome"), "paid")
	}
	call("reorder", `{"order_id":`+call("order_history", "").Get("orders.0.number")+`}`)
	pay()
	assert.Equal(t, calls, 6)

	calls = 0
	call("pyaterochka_status", "")
	list := strings.Split("молоко,хлеб,яйца,сливочное масло,сыр,кефир,куриное филе,картофель,лук,морковь,помидоры,бананы,гречка,чай,туалетная бумага", ",")
	plan := call("plan_shopping", `{"items":[{"query":"`+strings.Join(list, `"},{"query":"`)+`"}],"budget":3000}`)
	var picks []string
	for i := range list {
		pick := fmt.Sprintf("items.%d.pick.", i)
		assert.Check(t, is.Equal(plan.Get(pick+"doubt"), ""), list[i])
		picks = append(picks, fmt.Sprintf(`{"product_id":%q,"quantity":%s}`, plan.Get(pick+"product_id"), plan.Get(pick+"quantity")))
	}
	assert.Equal(t, call("add_many_to_cart", `{"items":[`+strings.Join(picks, ",")+`]}`).Get("added.#"), "15")
	pay()
	assert.Equal(t, calls, 7)
}
