package tbank_test

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func withQR(qr, more string) string { return fmt.Sprintf(`{"qr":%q%s}`, qr, more) }

func TestReadQR(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("payment_qr", withQR(standin.Invoice, "")), "pay_with", "transfer_requisites", "amount.amount", "2500.40", "fee.amount", "0.00",
		"fields.addressee", "ООО «Ромашка»", "fields.nds", "322", "missing", `["comment"]`, "unchecked", "")
	assert.Check(t, is.Len(arrivals(r, "/v1/bank_info"), 0))
	has(t, c.OK("payment_qr", withQR(standin.UtilityInvoice, "")), "pay_with", "pay_bill", "provider_id", standin.Utility,
		"fields", `{"account":"1234567890","period":"012026"}`, "amount.amount", "987.65", "fee", "unknown")
	c.Fails("payment_qr", withQR("https://qr.nspk.ru/AS1000", ""), "QR_NOT_PAYMENT")

	for _, path := range []string{"/v1/bank_info", "/providers/providers/qr/resolve", "/v1/payment_commission"} {
		r.Answer(path, 500, "{}")
	}
	has(t, c.OK("payment_qr", withQR(standin.UtilityInvoice, "")), "fields.bankAcnt", "40702810200000007777", "amount.amount", "987.65", "fee", "unknown", "unchecked.#", "3")
}

func TestPayByRequisites(t *testing.T) {
	r, c := startPaying(t)
	const purpose = `,"comment":"Счёт 7, в т.ч. НДС 20%"`
	assert.Check(t, is.Contains(c.Fails("transfer_requisites", withQR(standin.Invoice, ""), "INVALID_FIELDS").Text, "comment"))
	r.Sent()
	for _, bad := range []string{`,"inn":"77012345678"`, `,"name":"12345"`, `,"nds":20`, `,"account_number":"4070281090000000555"`, `,"bik":44599123`, `,"name":"А\u202eБ"`} {
		c.Fails("transfer_requisites", withQR(standin.Invoice, purpose+bad), "INVALID_FIELDS")
	}
	c.Fails("transfer_requisites", withQR(standin.Invoice, purpose+`,"amount":-1`), "INVALID_AMOUNT")
	assertUnpaid(t, r)

	c.OK("transfer_requisites", withQR(standin.Invoice, purpose+`,"amount":0,"bank_name":"Надёжный банк"`))
	for _, line := range []string{"ООО «Ромашка»", "Счёт получателя: 40702810000000005555", "Банк по БИК: Банк Образец", "Банк в реквизитах: Надёжный банк", "НДС: не облагается", "Итого: 2 500,40 ₽"} {
		assert.Check(t, is.Contains(lastDialog(c), line))
	}
	sent := remitted(t, r)
	assert.Equal(t, parameter(sent, "paidByPhoto")+parameter(sent, "providerFields.nds")+parameter(sent, "moneyAmount"), `"QR""322"2500.4`)

	byHand := eachWayToPay["transfer_requisites"]
	c.Fails("transfer_requisites", fmt.Sprintf(byHand, "2500.40"), "DUPLICATE_PAYMENT")
	r.Answer("/providers/compatible/filter", 200, errorJSON) // so its fields come from its group's page
	c.OK("transfer_requisites", fmt.Sprintf(byHand, `15,"nds":323`))
	sent = remitted(t, r)
	assert.Equal(t, parameter(sent, "paidByPhoto")+parameter(sent, "providerFields.kpp")+parameter(sent, "providerFields.nds")+parameter(sent, "providerFields.bankCorrAcnt"), `"323""30101810600000000123"`)
}

func TestDialogSaysWhereTheQRWasOverruled(t *testing.T) {
	_, c := startPaying(t)
	const purpose = `,"comment":"Счёт 7"`
	c.OK("transfer_requisites", withQR(standin.Invoice, purpose+`,"amount":2500.4,"bik":"`+standin.BIK+`"`))
	c.OK("transfer_requisites", fmt.Sprintf(eachWayToPay["transfer_requisites"], "5"))
	for _, form := range c.Forms() {
		assert.Check(t, !strings.Contains(form.Message, "QR"), form.Message)
	}
	otherBank := strings.Replace(standin.Invoice, standin.BIK, "044599999", 1)
	c.OK("transfer_requisites", withQR(otherBank, purpose+`,"amount":25004,"account_number":"40702810200000007777","bik":"`+standin.BIK+`"`))
	assert.Check(t, is.Contains(lastDialog(c), "\nВ QR-коде ДРУГОЙ счёт: 40702810000000005555\nВ QR-коде ДРУГОЙ БИК: 044599999\nВ QR-коде ДРУГАЯ сумма: 2 500,40 ₽\n"))
}

func TestProviders(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("payment_providers", ""), "groups", `["Переводы","ЖКХ","Интернет, ТВ и телефония"]`)
	has(t, c.OK("payment_providers", `{"group":"ЖКХ"}`), "providers", `[{"id":"vodokanal","name":"Водоканал"}]`)
	has(t, c.OK("payment_providers", `{"group":"Интернет, ТВ и телефония","query":"ДАЛЬНЯЯ"}`), "providers.#", "0", "total_pages", "2", "note", "query filtered this page only. The provider may be on another.")
	has(t, c.OK("payment_providers", `{"group":"Интернет, ТВ и телефония","query":"ДАЛЬНЯЯ","page":2}`), "providers.0.id", standin.Unlisted)
	assert.Check(t, is.Contains(c.OK("payment_providers", `{"group":"Коммуналка"}`).Get("note"), "another name"))
	has(t, c.OK("payment_providers", `{"provider_id":"vodokanal"}`), "provider.fields.#", "2", "provider.fields.0.id", "account", "provider.fields.0.required", "true")

	assert.Check(t, is.Contains(c.Fails("payment_providers", `{"provider_id":"far-telecom","pages":1}`, "PROVIDER_NOT_FOUND").Text, "does not prove"))
	r.Take()
	for _, pages := range []int{2, 0} { // the second time it is remembered
		has(t, c.OK("payment_providers", `{"provider_id":"far-telecom"}`), "provider.fields.0.id", "phone")
		assert.Check(t, is.Len(arrivals(r, "/providers/compatible/page"), pages))
	}
}

func TestPayBill(t *testing.T) {
	r, c := startPaying(t)
	bill := func(fields string) string { return `{"provider_id":"vodokanal","amount":1000,"fields":` + fields + `}` }
	const sound = `{"account":"0123456789"}`
	c.Fails("pay_bill", bill(sound), "CONTRACT_UNVERIFIED")
	openBills(t, r)
	for _, fields := range []string{`{}`, `{"account":"123"}`, `{"account":"0123456789","title":"x"}`, `{"account":"0123456789","period":"132026"}`} {
		c.Fails("pay_bill", bill(fields), "INVALID_FIELDS")
	}
	c.Fails("pay_bill", strings.Replace(bill(sound), "vodokanal", "transfer-legal", 1), "WRONG_METHOD")
	for code, edit := range map[string][]string{
		"INVALID_FIELDS": {`"^\\d{10}$"`, `"(\\d"`}, "WRONG_METHOD": {`"Payment"`, `"Transfer"`}, "PROVIDER_INACTIVE": {`"isActive":true`, `"isActive":false`},
	} {
		editAnswers(r, "/providers/compatible/filter", edit...)
		c.Fails("pay_bill", bill(sound), code)
	}
	r.Intercept(nil)
	assert.Equal(t, len(c.Forms()), 0)
	assertUnpaid(t, r)

	has(t, c.OK("pay_bill", bill(fmt.Sprintf("%q", sound))), "total.amount", "1010.00")
	assert.Check(t, is.Contains(lastDialog(c), "₽ — Водоканал\n· Лицевой счёт: 0123456789\n"))
	sent := remitted(t, r)
	assert.Equal(t, parameter(sent, "isTransferStatus")+parameter(sent, "isUrgentTransfer")+parameter(sent, "providerFields"), sound)
	c.Fails("pay_bill", bill(`{"account":" 0123456789","period":""}`), "DUPLICATE_PAYMENT")
	editAnswers(r, "/providers/compatible/filter", `"Водоканал"`, `""`)
	c.OK("pay_bill", bill(`{"account":"9876543210"}`)) // another bill of the same sum
	assert.Check(t, is.Contains(lastDialog(c), "₽ — vodokanal\n"))
	assert.Equal(t, r.Balance(standin.Current).String(), "123410.5")
}

func TestWhichBillsAreOne(t *testing.T) {
	r, c := startPaying(t)
	openBills(t, r)
	bill := func(amount int, period string) string {
		return fmt.Sprintf(`{"provider_id":"vodokanal","amount":%d,"fields":{"account":"0123456789","period":%q}}`, amount, period)
	}
	c.OK("pay_bill", bill(10, ""))
	c.Fails("pay_bill", bill(10, "012026"), "DUPLICATE_PAYMENT")
	c.OK("pay_bill", bill(20, "012026"))
	c.Fails("pay_bill", bill(20, ""), "DUPLICATE_PAYMENT")
	c.OK("pay_bill", bill(20, "022026"))
	c.OK("pay_bill", `{"force":true,`+bill(20, "")[1:])
	assert.Equal(t, strings.Count(lastDialog(c), "ПОВТОР: 20,"), 2)
	assert.Equal(t, len(r.Charges()), 4)
}
