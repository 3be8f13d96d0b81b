package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/pyaterochka/standin"
	"github.com/kalka-mcp/kalka/server/servertest"
)

// From an empty home, one running server is taught by walks in Chromium alone,
// and then orders and cancels over each transport.
func TestPyaterochkaFromWalksToACancelledOrder(t *testing.T) {
	t.Parallel()
	skipIfShort(t, "it takes walks in Chromium")
	for name, tc := range map[string]struct {
		account    standin.Options
		era        servertest.Era
		generation string
		transports []string
	}{
		"current": {standin.Options{}, servertest.Modern, "v8-v10", []string{"http", "chrome"}},
		"older":   {standin.Options{Older: true}, servertest.Legacy, "v5-v6", []string{"http", "chrome"}},
		"plain":   {standin.Options{Plain: true}, servertest.Modern, "v8-v10", []string{"http"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tc.account.Strict, tc.account.NoCart = true, true
			s := newShopper(t, tc.account)
			c := s.client(servertest.Options{Era: tc.era, Person: servertest.Accept})
			c.Fails("view_cart", "", "SESSION_EXPIRED")
			c.Fails("clear_cart", "", "CONTRACT_UNVERIFIED")
			for _, name := range []string{"cart", "checkout", "cancel"} {
				s.walk(name)
			}
			call := func(tool, args string) *servertest.Result { return s.insist(c, tool, args) }
			call("clear_cart", "")

			for i, transport := range tc.transports {
				s.ok("config", "pyaterochka", "--stand-in", "transport", transport)
				orderAndCancel(t, call)
				assert.DeepEqual(t, []int{s.shop.Payments(), s.shop.Arrivals("order_cancel"), len(c.Forms())}, []int{i + 1, i + 1, 2 * (i + 1)})
				assert.Equal(t, s.shop.Charges()[i], coffeeTotal)
				assert.Equal(t, s.paidFromPage.Load() == 1, transport == "chrome")
			}
			status := c.OK("pyaterochka_status", "")
			assert.Equal(t, status.Get("api_generation")+" "+status.Get("blocked_tools"), tc.generation+" []")
			c.Close()
			s.assertDiscreet()
		})
	}
}

func orderingAfterANewVersion(t *testing.T, home string) {
	skipIfShort(t, "it takes walks in Chromium")
	t.Parallel()
	s := taughtShopper(t, home)
	c := s.client(servertest.Options{})
	args := shopFor(t, c.OK)

	s.shop.Upgrade()
	writes := s.shop.Writes()
	assert.Assert(t, c.Call("confirm_order", args).Error != nil)
	assert.Assert(t, c.Call("add_to_cart", `{"product_id":`+standin.Milk+`}`).Error != nil)
	assert.Equal(t, s.shop.Writes(), writes)

	call := func(tool, args string) *servertest.Result { return s.insist(c, tool, args) }
	call("clear_cart", "")
	orderAndCancel(t, call)
	assert.DeepEqual(t, s.shop.Charges(), []string{coffeeTotal})
}

// Teaching takes a while, so the home that the demo leaves also serves the tests that need a taught one.
func TestPyaterochkaDemo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = []string{"KALKA_BROWSER=" + filepath.Join(u.dir, "none")}
	for range 2 {
		c := u.serve(servertest.Options{}, "pyaterochka", "--demo")
		assert.Equal(t, c.OK("pyaterochka_status", "").Get("made_up_stand_in"), "true")
		orderAndCancel(t, c.OK)
		c.Close()
		if testing.Short() {
			break
		}
	}
	entries, err := os.ReadDir(u.home)
	assert.NilError(t, err)
	assert.Assert(t, len(entries) == 1 && entries[0].Name() == "stand-in", "the real home is untouched")

	t.Run("after a new version", func(t *testing.T) { orderingAfterANewVersion(t, u.home) })
	t.Run("in few calls", func(t *testing.T) { shoppingInFewCalls(t, u.home) })
	t.Run("pays at most once", func(t *testing.T) { payingAtMostOnce(t, u.home) })
}

func TestPyaterochkaFromAHAR(t *testing.T) {
	t.Parallel()
	s := newShopper(t, standin.Options{Older: true, Strict: true})
	var entries []hartest.Entry
	for _, e := range s.shop.Rehearse("cart") {
		entries = append(entries, hartest.Entry{
			Method: e.Method, URL: e.URL.String(), Header: e.Request.Header, Body: string(e.Request.Body.Data),
			Status: e.Status, Answer: string(e.Response.Body.Data),
		})
	}
	c := s.client(servertest.Options{})
	c.Fails("view_cart", "", "SESSION_EXPIRED")
	imported := s.ok("import-har", s.har("shop.har", entries...), "--pack", "pyaterochka", "--stand-in", "--transport", "http")
	assert.Check(t, is.Contains(imported.stdout, "location.lat, location.lon, store_id"))
	assert.Equal(t, c.OK("add_to_cart", `{"product_id":`+standin.Milk+`}`).Get("total"), "217.99")
	s.ok("probe", "pyaterochka", "кофе", "--upstream", s.url)
	assert.Equal(t, s.shop.Arrivals("search"), 2)

	// A shop that repeats secrets in its errors gets none of them shown.
	s.shop.Hook(func(string) standin.Fault {
		return standin.Fault{Rewrite: func([]byte) []byte {
			return fmt.Appendf(nil, `{"detail":"No such product for %s, %s, card %s"}`, standin.Secrets()[0], standin.Secrets()[1], standin.Secrets()[3])
		}}
	})
	assert.Check(t, is.Contains(c.Fails("get_product", `{"product_id":404}`, "SERVICE_ERROR").Text, "No such product"))
	// Nor does drift, after which a read shows what is intact of its answer.
	for _, read := range [][3]string{{"view_cart", "cart_get", "final_sum"}, {"active_orders", "cart_list", "status"}, {"list_payment_methods", "payment_methods", "type"}} {
		s.shop.Hook(func(endpoint string) standin.Fault {
			return standin.Fault{Rewrite: func(body []byte) []byte {
				if endpoint != read[1] {
					return body
				}
				return bytes.ReplaceAll(body, []byte(`"`+read[2]+`"`), []byte(`"renamed"`))
			}}
		})
		assert.Equal(t, c.Call(read[0], "").Code(), "CONTRACT_DRIFT")
	}
	s.seen = append(s.seen, imported.output)
	s.assertDiscreet()
}

func TestPyaterochkaSearchesTheRealAnswer(t *testing.T) {
	t.Parallel()
	answer, err := os.ReadFile(hartest.Corpus(t, "pyaterochka", "ClassCatalog.search.json"))
	assert.NilError(t, err)
	s := &shopper{user: newUser(t)}
	s.listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) }))
	found := s.client(servertest.Options{}).OK("search_products", `{"query":"кола"}`)
	assert.Equal(t, found.Get("products.#")+" "+found.Get("products.0.price"), "12 89.99")
}
