package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const (
	aTransfer = `{"amount":150.5,"to_account":"` + standin.Colleague + `"}`
	aBill     = `{"provider_id":"` + standin.Utility + `","fields":{"account":"1234567890"},"amount":900}`
)

// readyToPay logs in from an empty home, and switches payments on by the commands that the refusal prints.
func (c customer) readyToPay(era servertest.Era) *servertest.Client {
	c.env = withDevice()
	login := c.pipeLogin([]string{standin.OTP})
	assert.Equal(c.t, login.status, 0, login.output())
	client := c.serve(servertest.Options{Era: era, Person: func(f servertest.Form) servertest.Reply {
		if _, wanted := f.Fields["code"]; wanted {
			return servertest.Accept(f).With("code", standin.PaymentOTP)
		}
		return servertest.Accept(f)
	}}, "tbank", "--upstream", c.url)
	for _, command := range client.Fails("transfer", aTransfer, "PAYMENTS_DISABLED").Commands() {
		c.paste(strings.Replace(command, "AMOUNT", "90000", 1))
	}
	return client
}

func TestTBankPaysFromAnEmptyHome(t *testing.T) {
	t.Parallel()
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		c := newCustomer(t, "otp")
		client := c.readyToPay(era)
		moves := func(total, shown, tool, args string) *servertest.Result {
			t.Helper()
			before := c.bank.Balance(standin.Current)
			result := client.OK(tool, args)
			forms := client.Forms()
			assert.Check(t, is.Contains(forms[len(forms)-1].Message, shown))
			assert.Equal(t, before.Sub(c.bank.Balance(standin.Current)).String(), decimal.RequireFromString(total).String())
			return result
		}
		moves("150.50", "Итого: 150,50 ₽", "transfer", strings.Replace(aTransfer, "}", `,"bank_member_id":100000000902}`, 1))
		moves("151.50", "Банк: Т-Банк", "transfer", strings.Replace(aTransfer, "150", "151", 1))
		waiting := moves("0", "Итого: 70 000,00 ₽", "transfer", `{"amount":70000,"to_account":"`+standin.Friend+`"}`)
		moves("70000", "70 000,00 ₽", "confirm_payment", `{"attempt_id":"`+waiting.Get("attempt_id")+`"}`)
		moves("2500.40", "Итого: 2 500,40 ₽", "transfer_requisites", fmt.Sprintf(`{"qr":%q,"comment":"Счёт 1"}`, standin.Invoice))

		refused := client.Fails("pay_bill", aBill, "CONTRACT_UNVERIFIED")
		c.ok("contracts", "accept", "--pack", "tbank", "--stand-in")
		client.Fails("pay_bill", aBill, "CONTRACT_UNVERIFIED") // only its name opens it
		commands := refused.Commands()
		assert.Assert(t, is.Contains(commands[len(commands)-1], "accept"), refused.Text)
		c.paste(commands[len(commands)-1])
		moves("909", "Итого: 909,00 ₽", "pay_bill", aBill)

		assert.Equal(t, len(c.bank.Charges()), 5)
		assert.Equal(t, strings.Count(c.ok("attempts", "tbank", "--stand-in").stdout, " paid "), 5)
		assert.Check(t, is.Len(c.bank.Complaints(), 0))
	})
}

// The app's request is played by one that kalka made in another home, with that home's session.
func TestTBankCaptureOpensBills(t *testing.T) {
	c := newCustomer(t, "otp")
	phone := customer{newUser(t), c.bank, c.url}
	app := phone.readyToPay(servertest.Modern)
	phone.ok("contracts", "accept", "--pack", "tbank", "--stand-in", "bill_pay")
	app.OK("pay_bill", aBill)
	sent := c.bank.Take()
	paid := sent[len(sent)-1]

	client := c.readyToPay(servertest.Modern)
	client.Fails("pay_bill", aBill, "CONTRACT_UNVERIFIED")
	c.ok("import-har", "--pack", "tbank", "--stand-in", c.har("bill.har", hartest.Entry{
		Method: http.MethodPost, URL: "https://" + paid.Host + paid.Path + "?" + paid.RawQuery, Header: paid.Header, Body: paid.Body,
		Answer: `{"resultCode":"OK","payload":{"paymentId":"1"}}`,
	}))
	c.ok("contracts", "accept", "--pack", "tbank", "--stand-in")
	client.OK("pay_bill", aBill)
}

func TestTBankDemoPays(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	c := u.serve(servertest.Options{Person: servertest.Accept}, "tbank", "--demo", "--toolsets", "transfers,accounts")
	assert.Equal(t, c.OK("transfer", aTransfer).Get("status"), "paid")
	c.Fails("confirm_payment", `{"attempt_id":"`+c.OK("payment_attempts", "").Get("attempts.0.attempt_id")+`"}`, "NOT_HELD")
	assert.Equal(t, c.OK("get_balances", "").Get("own_money.0.amount"), "125280.00")
	assert.Equal(t, strings.TrimSpace(u.ok("config", "tbank", "payments.enabled").stdout), "false", "the real home is untouched")
}
