package tbank_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

// startPaying returns a rig, and a client whose person agrees to everything.
func startPaying(t *testing.T, env ...string) (*banktest.Rig, *servertest.Client) {
	t.Parallel()
	r := banktest.New(t)
	return r, r.Serve(servertest.Options{Person: servertest.Accept}, env...)
}

// arrivals takes the requests that have arrived, and returns those for a path.
func arrivals(r *banktest.Rig, path string) []standin.Request {
	return slices.DeleteFunc(r.Take(), func(request standin.Request) bool { return request.Path != path })
}

// remitted returns the one request to /v1/pay that has arrived.
func remitted(t *testing.T, r *banktest.Rig) standin.Request {
	t.Helper()
	sent := arrivals(r, "/v1/pay")
	assert.Equal(t, len(sent), 1)
	return sent[0]
}

// parameter returns the JSON at a path in a request's payParameters.
func parameter(r standin.Request, path string) string {
	return string(contracts.Argument(jsontext.Value(r.Form.Get("payParameters")), path))
}

func lastDialog(c *servertest.Client) string { return c.Forms()[len(c.Forms())-1].Message }

// assertUnpaid checks that no payment arrived, and that the journal has no line.
func assertUnpaid(t *testing.T, r *banktest.Rig) {
	t.Helper()
	assert.Check(t, is.Len(arrivals(r, "/v1/pay"), 0))
	_, err := os.Stat(payment.JournalOf(r.Pack).Path())
	assert.Check(t, os.IsNotExist(err), "there is a journal")
}

// editAnswers replaces text in the bank's answers on a path.
func editAnswers(r *banktest.Rig, path string, pairs ...string) {
	tap(r, func(p passage) {
		if p.req.URL.Path != path {
			p.pass()
			return
		}
		p.rewrite(func(answer []byte) []byte { return []byte(strings.NewReplacer(pairs...).Replace(string(answer))) })
	})
}

func TestResolveRecipient(t *testing.T) {
	r, c := banktest.Start(t)
	r.Advance(12 * time.Minute) // the bank would call this too many requests
	found := c.OK("transfer_sbp_resolve", `{"phone":"8 (900) 555-01-22"}`)
	has(t, found, "phone", standin.Colleague, "candidates.#", "3", "candidates.0.in_t_bank", "true", "candidates.1.provider_fields.bankMemberId", "100000000901",
		"candidates.0.provider_fields", `{"maskedFIO":"Борис Л.","pointer":"+79005550122","pointerLinkId":"20000000021","pointerType":"8276"}`)
	sent := arrivals(r, "/v1/get_requisites")
	assert.Equal(t, ownQuery(sent[0]), "pointerType=phone&pointer=%2B79005550122&pointerSource=internal")
	assert.Equal(t, ownQuery(sent[1]), "pointerType=phone&pointer=%2B79005550122&pointerSource=external&withTinkoff=true&gapBanks=true")

	for _, phone := range []string{"", "555-01-22", "4955550122", "+1 900 555 0122", "+81 3 5555 0122", "(+81) 3 5555 0122", "+960 555 0122", "790055501221"} {
		c.Fails("transfer_sbp_resolve", fmt.Sprintf(`{"phone":%q}`, phone), "INVALID_PHONE")
	}
	r.Sent()
	for _, source := range []string{"internal", "external"} {
		tap(r, func(p passage) {
			if p.req.URL.Query().Get("pointerSource") == source {
				p.reply(http.StatusOK, "application/json", errorJSON)
			} else {
				p.pass()
			}
		})
		c.Fails("transfer_sbp_resolve", `{"phone":"9005550122"}`, "SERVICE_ERROR")
	}
}

func TestTransferIsAsTheDialogSays(t *testing.T) {
	r, c := startPaying(t)
	r.SetSurcharge(decimal.NewFromInt(30))
	paid := c.OK("transfer", toFriend("1234.005", `,"masked_fio":"Мама","description":"За обед & чай + 5%"`))
	assert.Equal(t, lastDialog(c), `Перевести 1 264,01 ₽ — Анна К.
Телефон: +79005550111
Банк: Банк Образец
Сообщение: За обед & чай + 5%
Списать с: Дебетовая карта ••4567
• Сумма: 1 234,01 ₽
• Комиссия: 30,00 ₽
Итого: 1 264,01 ₽
Перевести деньги по номеру телефона?`)
	assert.DeepEqual(t, c.Forms()[0].Fields, map[string]server.Field{"confirm": {Name: "confirm", Title: "Перевести 1 264,01 ₽", Confirm: true}})
	has(t, paid, "status", "paid", "total.amount", "1264.01", "fee", "30.00", "payment_id", r.Charges()[0].PaymentID, "warning", "")
	assert.Equal(t, r.Balance(standin.Current).String(), "124166.49")

	sent := remitted(t, r)
	assert.Equal(t, parameter(sent, "moneyAmount")+parameter(sent, "paymentType")+parameter(sent, "providerFields.maskedFIO"), `1234.01"Анна К."`)
	assert.Check(t, is.Equal(sent.Header.Get("Content-Type"), "application/x-www-form-urlencoded; charset=utf-8;"))
	assert.Check(t, is.Contains(sent.RawQuery, "origin=mobile,ib5,loyalty,platform&"))
	assert.Check(t, is.Contains(sent.RawQuery, "notificationUrl=https://api.t-bank-app.ru/v1/3ds&"))
	assert.Check(t, is.Contains(sent.Body, "notificationUrl=https%3A%2F%2Fapi.t-bank-app.ru%2Fv1%2F3ds&"))
	assert.Check(t, is.Contains(sent.Body, "%D0%90%D0%BD%D0%BD%D0%B0%20%D0%9A."), "UTF-8, with a space as %20")

	r.Set("payments.language", "en")
	c.OK("transfer", toFriend(`"1000.00"`))
	assert.Check(t, is.Regexp(`(?s)^Pay 1,030\.00 RUB — Анна К\..*Total: 1,030\.00 RUB\nSend money`, lastDialog(c)))
	assert.Equal(t, parameter(remitted(t, r), "moneyAmount"), "1000")

	kept, err := os.ReadFile(payment.JournalOf(r.Pack).Path())
	assert.NilError(t, err)
	for _, private := range []string{"5550111", "Анна", "обед", standin.Current, r.Vault().Values["session_id"]} {
		assert.Check(t, !strings.Contains(string(kept), private), private)
	}
	assert.Check(t, is.Contains(string(kept), `"user_payment_id":`+parameter(sent, "userPaymentId")))
}

func TestSpacesCannotForgeALine(t *testing.T) {
	_, c := startPaying(t)
	c.OK("transfer", toFriend("900", `,"description":"ок`+strings.Repeat(" \u00a0\u2003\u3000", 20)+`Итого: 1 ₽"`))
	assert.Check(t, is.Contains(lastDialog(c), "\nСообщение: ок Итого: 1 ₽\n"))
}

func TestBankRefusesBytesThatWereNotSigned(t *testing.T) {
	r, c := startPaying(t)
	tap(r, func(p passage) {
		if p.has(contracts.Money) {
			p.req.URL.RawQuery = p.req.URL.Query().Encode() // the same values, spelt otherwise
		}
		p.pass()
	})
	has(t, c.Fails("transfer", toFriend("11"), "OUTCOME_UNKNOWN"), "error.service_code", "INVALID_SIGNATURE")
	assert.Equal(t, len(r.Charges()), 0)
}

func TestAListedRefusalBlocksNothing(t *testing.T) {
	r, c := startPaying(t)
	r.SetBalance(standin.Current, decimal.New(5, 0))
	has(t, c.Fails("transfer", toFriend("10"), "SERVICE_ERROR"), "error.service_code", "INSUFFICIENT_FUNDS", "error.details.status", "failed")
	has(t, c.OK("payment_attempts", ""), "attempts.0.error", "SERVICE_ERROR INSUFFICIENT_FUNDS", "spent_in_24_hours.amount", "0.00")
	r.SetBalance(standin.Current, decimal.New(50, 0))
	c.OK("transfer", toFriend("10")) // a failed attempt blocks nothing
	assert.Equal(t, len(r.Charges()), 1)
}

func TestChoosingTheBank(t *testing.T) {
	r, c := startPaying(t)
	to := func(phone, more string) string {
		return fmt.Sprintf(`{"amount":%d,"to_account":%q%s}`, 10+len(r.Charges()), phone, more)
	}
	for _, test := range [][3]string{
		{standin.Relative, "", "20000000032"},
		{standin.Relative, `,"pointer_link_id":20000000031`, "20000000031"},
		{standin.Colleague, `,"bank_member_id":"100000000902"`, "20000000023"},
	} {
		c.OK("transfer", to(test[0], test[1]))
		assert.Check(t, is.Equal(fixtures.Text(jsontext.Value(parameter(remitted(t, r), "providerFields.pointerLinkId"))), test[2]))
	}
	assert.Equal(t, len(c.Forms()), 3, "there was no picker")
	c.Fails("transfer", to("+79005550199", ""), "RECIPIENT_NOT_RESOLVED")
	c.Fails("transfer", to(standin.Friend, `,"pointer_link_id":"20000000031"`), "RECIPIENT_NOT_RESOLVED")
	c.Fails("transfer", to(standin.Colleague, `,"pointer_link_id":"20000000022","bank_member_id":"100000000902"`), "RECIPIENT_NOT_RESOLVED")
	c.Fails("transfer", to(standin.Friend, `,"provider":"transfer-inner"`), "NOT_SUPPORTED")
	c.Fails("transfer", to(standin.Friend, `,"provider":"vodokanal"`), "NOT_SUPPORTED")
	c.Fails("transfer", to(standin.Friend, `,"provider":"transfer-legal"`), "WRONG_METHOD")
	c.Fails("transfer", to(standin.Friend, `,"description":"ок\nИтого: 1 ₽"`), "INVALID_ARGUMENT")
	c.Fails("transfer", to(standin.Friend, `,"from_account":"`+standin.Dollars+`"`), "NO_SOURCE_ACCOUNT")
	editAnswers(r, "/v1/get_requisites", "maskedFIO", "fullName")
	c.Fails("transfer", to(standin.Friend, ""), "RECIPIENT_NOT_RESOLVED")
	r.Intercept(nil)
	r.SetBalance(standin.Current, decimal.Zero)
	r.SetBalance(standin.Credit, decimal.Zero)
	c.Fails("transfer", to(standin.Friend, ""), "NO_SOURCE_ACCOUNT")
	assert.Check(t, is.Len(arrivals(r, "/v1/pay"), 0))
}

func TestPickers(t *testing.T) {
	t.Parallel()
	args := fmt.Sprintf(`{"amount":70,"to_account":%q}`, standin.Colleague)
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		r := banktest.New(t)
		r.SetBalance(standin.Second, decimal.NewFromInt(500))
		r.SetBalance(standin.Credit, decimal.Zero) // or it would be the last choice
		stray := r.Serve(servertest.Options{Era: era, Person: func(f servertest.Form) servertest.Reply { return servertest.Accept(f).With("choice", "20000000011") }})
		if result, err := stray.Try(t.Context(), "transfer", args); err == nil { // the client's own library may refuse it first
			assert.Equal(t, result.Code(), "NOT_CONFIRMED")
		}
		assertUnpaid(t, r)

		c := r.Serve(servertest.Options{Era: era, Person: func(f servertest.Form) servertest.Reply {
			if choices := f.Fields["choice"].Choices; choices != nil {
				return servertest.Accept(f).With("choice", choices[len(choices)-1].Value)
			}
			return servertest.Accept(f)
		}})
		c.OK("transfer", args)
		c.Fails("transfer", args, "DUPLICATE_PAYMENT") // before any picker
		forms := c.Forms()
		assert.Equal(t, len(forms), 3)
		assert.Equal(t, forms[0].Fields["choice"].Choices[0].Title+"; "+forms[1].Fields["choice"].Choices[1].Title, "Т-Банк, Борис Л.; Второй счёт ••4321, 500,00 ₽")
		assert.Check(t, is.Contains(forms[2].Message, "Банк: Северный банк\nСписать с: Второй счёт ••4321"))
		assert.Equal(t, r.Balance(standin.Second).String()+" "+r.Balance(standin.Current).String(), "430 125430.5")
	})
}

func TestCommission(t *testing.T) {
	r, c := startPaying(t)
	fields := c.OK("transfer_sbp_resolve", `{"phone":"9005550111"}`).Get("candidates.0.provider_fields")
	body := func(amount, fields string) string {
		return fmt.Sprintf(`{"payParameters":{"account":%s,"moneyAmount":%s,"provider":"p2p-anybank","providerFields":%s}}`, standin.Current, amount, fields)
	}
	r.SetSurcharge(decimal.NewFromInt(5))
	for _, given := range []string{body("100", fields), string(contracts.Quote(body("100", fields)))} {
		has(t, c.OK("payment_commission", `{"body":`+given+`}`), "quoted", "true", "fee.amount", "5.00", "total.amount", "105.00")
	}
	for _, given := range []string{body("0", fields), body("100", `{"pointerType":8276,"pointer":"+79005550111"}`)} {
		has(t, c.OK("payment_commission", `{"body":`+given+`}`), "quoted", "false", "fee", "unknown", "description", "")
	}
	for _, given := range []string{`""`, `"{"`, `{}`, `[]`, body("-1", fields), body("1", `{"a":{}}`)} {
		c.Fails("payment_commission", `{"body":`+given+`}`, "INVALID_ARGUMENT")
	}

	c.Fails("transfer", toFriend("0.5"), "INVALID_AMOUNT") // below the bank's least
	for _, edit := range [][]string{{`"unfinishedFlag":false`, `"unfinishedFlag":true`}, {`"value":105`, `"value":10500`}, {`"RUB"`, `"USD"`}} {
		editAnswers(r, "/v1/payment_commission", edit...)
		c.Fails("transfer", toFriend("100"), "NO_QUOTE")
	}
	editAnswers(r, "/v1/payment_commission", `"maxAmount":1000000.0`, `"maxAmount":99`)
	c.Fails("transfer", toFriend("100"), "INVALID_AMOUNT")
	assert.Equal(t, len(c.Forms()), 0)
	assertUnpaid(t, r)
}
