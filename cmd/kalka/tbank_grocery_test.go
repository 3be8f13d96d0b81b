package main

import (
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/capture/browser/browsertest"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestTBankGroceryOrderFromAnEmptyHome(t *testing.T) {
	t.Parallel()
	browsertest.Chromium(t)
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		c := newCustomer(t)
		c.env = append(c.env, withDevice()...)
		loggedIn := c.pipeLogin([]string{standin.OTP, standin.Password})
		assert.Equal(t, loggedIn.status, 0, loggedIn.output())
		client := c.serve(servertest.Options{Era: era, Person: servertest.Accept}, "tbank", "--upstream", c.url, "--toolsets", "grocery")

		stores := client.OK("grocery_stores", "")
		at := `{"app_id":"` + stores.Get("stores.0.app_id") + `","point_id":"` + stores.Get("stores.0.point_id") + `"`
		good := client.OK("grocery_search", at+`,"query":"томаты"}`).Get("goods.0.id")
		client.OK("grocery_add_to_cart", at+`,"items":[{"id":"`+good+`","count":1.25}]}`)
		client.Fails("grocery_checkout", at+"}", "PAYMENTS_DISABLED")
		for key, value := range map[string]string{"enabled": "true", "max_total": "600", "max_daily": "600", "language": "en"} {
			c.ok("config", "tbank", "payments."+key, value, "--stand-in")
		}

		before := c.bank.Balance(standin.Current)
		assert.Equal(t, client.OK("grocery_checkout", at+"}").Get("status"), "paid")
		assert.Assert(t, is.Len(client.Forms(), 1))
		assert.Check(t, is.Contains(client.Forms()[0].Message, "Total: 589.00 RUB"))
		assert.Equal(t, before.Sub(c.bank.Balance(standin.Current)).StringFixed(2), "589.00")
		assert.Check(t, is.Len(c.bank.Complaints(), 0))
	})
}
