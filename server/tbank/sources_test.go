package tbank_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func toSavings(amount string) string {
	return fmt.Sprintf(`{"amount":%s,"from_account":%q,"to_account":%q}`, amount, standin.Current, standin.Savings)
}

func TestTransferBetweenOwnAccounts(t *testing.T) {
	r, c := startPaying(t)
	for to, code := range map[string]string{standin.Current: "INVALID_ARGUMENT", standin.Credit: "NO_SOURCE_ACCOUNT", standin.Dollars: "NO_SOURCE_ACCOUNT", "1": "NO_SOURCE_ACCOUNT"} {
		c.Fails("transfer_between_accounts", strings.Replace(toSavings("10"), standin.Savings, to, 1), code)
	}
	c.Fails("transfer_between_accounts", fmt.Sprintf(`{"amount":0.01,"from_account":%q,"to_account":%q}`, standin.Savings, standin.Current), "INVALID_AMOUNT")
	r.SetSurcharge(decimal.NewFromInt(1))
	c.Fails("transfer_between_accounts", toSavings("10"), "NO_QUOTE")
	r.SetSurcharge(decimal.Zero)
	assertUnpaid(t, r)

	paid := c.OK("transfer_between_accounts", toSavings("1500"))
	assert.Check(t, is.Contains(lastDialog(c), "1 500,00 ₽ — Накопительный счёт ••0300"))
	assert.Equal(t, parameter(remitted(t, r), "providerFields"), `{"bankContract":"`+standin.Savings+`"}`)
	assert.Equal(t, r.Balance(standin.Savings).String(), "1500")
	c.Fails("transfer_between_accounts", toSavings("1500"), "DUPLICATE_PAYMENT")
	has(t, c.OK("list_operations", `{"days":1}`), "moved_to_own_accounts.0", rub("1500.00"), "spent.0", rub("1249.90"))
	c.OK("payment_receipt", fmt.Sprintf(`{"payment_id":%q}`, paid.Get("payment_id")))
}

func TestACreditCardPaysOnlyWhenChosen(t *testing.T) {
	r, c := startPaying(t)
	c.OK("transfer", toFriend("100"))
	c.OK("transfer", toFriend("2000", `,"from_account":"`, standin.Credit, `"`))
	assert.Check(t, is.Contains(lastDialog(c), "В КРЕДИТ"))
	assert.Equal(t, r.Charges()[0].Account+" "+r.Charges()[1].Account, standin.Current+" "+standin.Credit)

	r.SetBalance(standin.Current, decimal.Zero)
	picks := r.Serve(servertest.Options{Person: func(f servertest.Form) servertest.Reply {
		assert.Check(t, is.Contains(f.Message, "С какого счёта"))
		return servertest.Reply{Action: "decline"}
	}})
	picks.Fails("transfer", toFriend("30000"), "NOT_CONFIRMED")
	assert.Equal(t, len(r.Charges()), 2)
}

func TestAnUnfinishedQuoteCountsOnlyForACreditCard(t *testing.T) {
	r, c := startPaying(t)
	r.Answer("/v1/accounts_light", 200, madeUp(t, "accounts.json"))
	r.Answer("/v1/payment_commission", 200, madeUp(t, "credit_quote.json"))
	r.Answer("/v1/pay", 200, ok(`{"paymentId":"1"}`))
	const quote = `{"body":{"payParameters":{"account":%q,"moneyAmount":2750.4,"provider":"transfer-legal","providerFields":{}}}}`
	has(t, c.OK("payment_commission", fmt.Sprintf(quote, "9000000003")), "quoted", "true", "fee", rub("0.00"), "total", rub("2750.40"))
	has(t, c.OK("payment_commission", fmt.Sprintf(quote, "9000000001")), "quoted", "false", "total", "unknown")

	const invoice = `,"amount":2750.4,"comment":"Счёт 7"`
	c.Fails("transfer_requisites", withQR(standin.Invoice, invoice), "NO_QUOTE")
	// The outside card with no id blocks nothing.
	has(t, c.OK("transfer_requisites", withQR(standin.Invoice, invoice+`,"from_account":"9000000003"`)), "total", rub("2750.40"), "left_out.0.rows", "1")
}

func TestWrongRequisitesAreRefusedBeforeAnyoneIsAsked(t *testing.T) {
	r, c := startPaying(t)
	for wrong, want := range map[string]string{
		`"inn":"7701234561"`:                      "the INN",
		`"account_number":"40702810000000005556"`: "the account number",
		`"corr_account":"30101810600000000124"`:   "the correspondent account",
		`"bik":"044599124"`:                       "BIK 044599124",
	} {
		assert.Check(t, is.Contains(c.Call("transfer_requisites", withQR(standin.Invoice, `,"comment":"Счёт 7",`+wrong)).Text, want))
	}
	assertUnpaid(t, r)
	assert.Equal(t, len(c.Forms()), 0)

	c.OK("transfer_requisites", withQR(standin.Invoice, `,"comment":"Счёт 7, в т.ч. НДС 20%","inn":"7700000009"`))
	assert.Check(t, is.Contains(lastDialog(c), "В QR-коде ДРУГОЙ ИНН: 7701234560\nНДС РАСХОДИТСЯ"))
}

func TestNoAnswerToALookupIsNoRecipient(t *testing.T) {
	r, c := startPaying(t)
	for _, none := range []string{ok("null"), `{"resultCode":"OK","trackingId":"A"}`} {
		r.Answer("/v1/get_requisites", 200, none)
		c.Fails("transfer", toFriend("10"), "RECIPIENT_NOT_RESOLVED")
	}
	r.Answer("/v1/get_requisites", 200, `{"resultCode":"OK","banks":[{"id":1}]}`)
	c.Fails("transfer", toFriend("10"), "CONTRACT_DRIFT")
	r.Override("/v1/get_requisites", nil)
	c.OK("transfer", toFriend("10"))
}
