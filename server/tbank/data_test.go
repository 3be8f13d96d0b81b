package tbank_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// A section is one of get_data's: its name, with ! if it needs the level CLIENT,
// its route, and its own query, in which ARG is the argument.
var sections = regexp.MustCompile(`(?m)^(\w+)(!?) (\w+ \S+) ?(\S*)$`).FindAllStringSubmatch(`
subscription_bills! GET api.t-bank-app.ru/v1/subscription/all_bills
invoices! GET api.t-bank-app.ru/v1/cm/invoices_to_pay
requisites! GET api.t-bank-app.ru/v1/get_requisites pointer=ARG
sbp_me2me GET api.t-bank-app.ru/v1/get_sbp_cache me2meOnly=true&pointer=ARG
providers GET api.t-bank-app.ru/providers/compatible/filter ids=ARG
statements GET api.t-bank-app.ru/v1/statements account=ARG&dateFrom=\d{13}&itemsOrder=desc
statement_exist GET api.t-bank-app.ru/v1/statement_exist account=ARG
account_details GET api.t-bank-app.ru/v1/account_details id=ARG
contacts POST api.t-bank-app.ru/v1/contact/list
merchant_subs GET api.t-bank-app.ru/subscriptions/merchant/v2/subscriptions
promocodes POST lifestyle.t-bank-app.ru/api/promocodes
profile GET id.t-bank-app.ru/userinfo/userinfo client_id=gorod-app
subscriptions! GET api.t-bank-app.ru/v1/subscription/all
templates! GET api.t-bank-app.ru/v1/templates
autopayments! GET api.t-bank-app.ru/v1/autopayments
sbp! GET api.t-bank-app.ru/v1/sbp/subscription/list
offers! GET api.t-bank-app.ru/v1/client_offer_essences
manager! GET api.t-bank-app.ru/v1/manager_info
cards GET api.t-bank-app.ru/v1/available_cards
full_debt_amount GET api.t-bank-app.ru/v1/full_debt_amount account=ARG
loans GET api.t-bank-app.ru/v1/active_loans
credit_schedule GET api.t-bank-app.ru/v1/credit/payment_schedule
credit_rating GET api.t-bank-app.ru/v1/credit_rating
gifts GET api.t-bank-app.ru/v1/gift/for_recipient
services GET api.t-bank-app.ru/v1/services
shared GET api.t-bank-app.ru/v1/list_shared_resources
shared_owned GET api.t-bank-app.ru/v1/list_owner_shared_resources
business_info GET api.t-bank-app.ru/v1/get_business_account_info
appointments GET api.t-bank-app.ru/appointment/v1/deliveries/active
finhealth_total GET api.t-bank-app.ru/finhealth/v2/metric/balance/total
finhealth_turnover GET api.t-bank-app.ru/finhealth/v2/metric/balance/turnover
finhealth_invest GET api.t-bank-app.ru/finhealth/v2/metric/invest/turnover
finhealth_presets GET api.t-bank-app.ru/finhealth/v2/settings/accounts/presets/default
bundles GET api-common-gw.t-bank-app.ru/bundles/api/v1/allBundles
homes GET my-home.tinkoff.ru/api/v1/gw/homes
cars GET myauto.t-bank-app.ru/api/my-auto/v2/cars/list-light
shortcuts GET shortcuts.t-bank-app.ru/v2/shortcuts
invest_accounts GET api-invest.t-bank-app.ru/investbox/api/account/all
invest_yield GET api-invest.t-bank-app.ru/investbox/api/product/yield
broker_margin GET api-invest.t-bank-app.ru/broker-api/portfolio/margin-attributes
invest_offers GET api-invest-gw.t-bank-app.ru/investbox/deposit/api/investdeposit/offers/info
pension GET api-invest-gw.t-bank-app.ru/pension/person/api/v2/client/profile
`, -1)

func TestEverySection(t *testing.T) {
	r, c := banktest.Start(t)
	assert.Equal(t, len(sections), 42)
	described := map[string][2]string{
		"contacts": {"result.isSynchronized", "false"}, "profile": {"result.sub", "7700112"}, "invest_accounts": {"result.accounts.0.totalBalance.value", "48210.35"},
		"subscription_bills": {"result.0.bills.0.paymentFields.account", "1234567890"}, "requisites": {"result.#", "0"}, "providers": {"result.providers.#", "0"},
	}
	for _, s := range sections {
		name, client, route, query := s[1], s[2] == "!", s[3], s[4]
		if strings.Contains(query, "ARG") {
			c.Fails("get_data", fmt.Sprintf(`{"section":%q}`, name), "INVALID_ARGUMENT")
			c.Fails("get_data", fmt.Sprintf(`{"section":%q,"arg":" "}`, name), "INVALID_ARGUMENT")
		}
		r.Advance(12 * time.Minute)
		result := c.OK("get_data", fmt.Sprintf(`{"section":%q,"arg":"+7a&b"}`, strings.ToUpper(name)))
		want := []string{route}
		if client {
			want = []string{ping, grant, ping, route}
		}
		sent := r.Sent(want...)[len(want)-1]
		assert.Check(t, is.Regexp("^"+strings.ReplaceAll(query, "ARG", "%2B7a%26b")+"$", ownQuery(sent)), name)
		assert.Check(t, is.Equal(sent.Body, ""), name)
		if value, ok := described[name]; ok {
			has(t, result, value[0], value[1])
		} else {
			has(t, result, "result.standIn", sent.Path, "result.amount", "10.50")
		}
		if name == "profile" {
			assert.Check(t, is.Equal(sent.Header.Get("Accept")+" "+sent.RawQuery, "*/* client_id=gorod-app&ccc=true&cpswc=true"))
		}
		if !client { // the token itself must not run out
			c.OK("refresh_session", "")
			r.Take()
		}
	}
	refused := c.Fails("get_data", `{"section":"../v1/pay"}`, "INVALID_ARGUMENT")
	assert.Equal(t, strings.Count(refused.Error.Message, ", "), 41, "it lists the sections, and no others")
	r.Sent()
}

func TestSectionIsCutAndSaysSo(t *testing.T) {
	r, c := banktest.Start(t)
	rows, err := json.Marshal(strings.Fields(strings.Repeat("loan ", 2000)))
	assert.NilError(t, err)
	r.Answer("/v1/active_loans", 200, ok(string(rows)))
	cut := c.OK("get_data", `{"section":"loans"}`)
	assert.Check(t, len(cut.Get("result")) <= 5000)
	has(t, cut, "truncated.cuts.0.of", "2000", "truncated.more", "For the whole, call again with max_chars=0.")
	has(t, c.OK("get_data", `{"section":"loans","max_chars":0}`), "result.#", "2000", "truncated", "")

	r.Answer("/v1/active_loans", 200, ok(`["`+strings.Repeat("loan ", 10000)+`"]`))
	assert.Check(t, is.Contains(c.OK("get_data", `{"section":"loans"}`).Get("truncated.more"), "max_chars=40000."))
	assert.Check(t, !strings.Contains(c.OK("get_data", `{"section":"loans","max_chars":40000}`).Get("truncated.more"), "max_chars"))
}

func TestEnvelopes(t *testing.T) {
	r, c := banktest.Start(t)
	paths := map[string]string{"loans": "/v1/active_loans", "promocodes": "/api/promocodes", "invest_yield": "/investbox/api/product/yield"}
	for _, test := range []struct {
		section          string
		status           int
		body, code, want string // want is the result, or the bank's own code and words
	}{
		{"loans", 200, `{"resultCode":"ok","payload":[1]}`, "", "[1]"},
		{"loans", 200, `{"resultCode":0,"result":[2]}`, "", "[2]"},
		{"loans", 200, `{"ResultCode":"Success","n":3}`, "", `{"ResultCode":"Success","n":3}`},
		{"loans", 200, `{"resultCode":"INTERNAL_ERROR","plainMessage":"later"}`, "SERVICE_ERROR", "INTERNAL_ERROR later"},
		{"loans", 403, `{"resultCode":"OPERATION_REJECTED","errorMessage":"no"}`, "SERVICE_ERROR", "OPERATION_REJECTED no"},
		{"loans", 500, `{"resultCode":"OK","payload":[]}`, "SERVICE_ERROR", "OK "},
		{"loans", 422, `{"errorCode":"E1","detail":"bad"}`, "SERVICE_ERROR", "E1 bad"},
		{"loans", 200, `{"resultCode":"WAITING_CONFIRMATION"}`, "NAMED_OUTCOME", "WAITING_CONFIRMATION "},
		{"loans", 200, `{"resultCode":"DEVICE_LINK_REMOVED"}`, "SESSION_EXPIRED", "DEVICE_LINK_REMOVED "},
		{"loans", 200, `{"resultCode":"SESSION_IS_ABSENT"}`, "SESSION_EXPIRED", "SESSION_IS_ABSENT "},
		{"loans", 200, `{"error":"unauthorized_client"}`, "SESSION_EXPIRED", "unauthorized_client "},
		{"loans", 403, ``, "SESSION_EXPIRED", " "},
		{"loans", 502, `<html>Bad gateway</html>`, "SERVICE_ERROR", " "},
		{"promocodes", 200, `{"status":"ERROR","payload":{"code":"268","message":"full"}}`, "SERVICE_ERROR", "268 full"},
		{"invest_yield", 200, `{"errorCode":"Broker","errorMessage":"down"}`, "SERVICE_ERROR", "Broker down"},
		{"invest_yield", 200, `{"payload":{"errorCode":"Broker","errorMessage":"down"}}`, "SERVICE_ERROR", "Broker down"},
	} {
		r.Answer(paths[test.section], test.status, test.body)
		result := c.Call("get_data", fmt.Sprintf(`{"section":%q}`, test.section))
		got := result.Get("result")
		if result.Error != nil {
			got = result.Error.ServiceCode + " " + result.Error.ServiceMessage
		}
		assert.Check(t, is.Equal(result.Code()+": "+got, test.code+": "+test.want), test.body)
	}
	r.Answer("/v1/active_loans", 200, "not JSON")
	assert.Check(t, c.Call("get_data", `{"section":"loans"}`).Code() != "")
}

func TestSectionKeepsWhatTheNextCallNeeds(t *testing.T) {
	r, c := banktest.Start(t)
	const fields = `{"personalAcc":"770012345678","uin":"18810177240101234567","inn":7707083893,"phone":"9001234567","period":"012026"}`
	const pairs = `[{"id":"docNumber","value":"9901123456"}]`
	r.Answer("/v1/subscription/all_bills", 200, ok(`[{"account":"9001234567","ucid":"9100000001","card":"300000001","phone":"+79001234567","bills":[
		{"paymentFields":`+fields+`,"payer":{"inn":"770012345678"},"card":"4111111111111111"},{"paymentFields":`+pairs+`},
		{"paymentFields":{"password":"hunter22","bankCard":"4111111111111111","note":"`+r.Vault().Values["session_id"]+`","more":[{"name":"pin","value":"7391"}]}}]}]`))
	has(t, c.OK("get_data", `{"section":"subscription_bills"}`), "result.0.bills.0.paymentFields", fields, "result.0.bills.1.paymentFields", pairs,
		"result.0.account", "9001234567", "result.0.ucid", "9100000001", "result.0.card", "300000001",
		"result.0.phone", "****67", "result.0.bills.0.payer.inn", "[redacted]", "result.0.bills.0.card", "****1111",
		"result.0.bills.2.paymentFields.password", "[redacted]", "result.0.bills.2.paymentFields.note", "[redacted]",
		"result.0.bills.2.paymentFields.more.0.value", "[redacted]")
	assert.Check(t, !strings.Contains(c.Stdout(), "4111111111111111"))

	const lookup = `[{"pointerLinkId":"79001234567","displayFields":[{"name":"maskedFIO","value":"Иван И."},{"name":"bankMemberId","value":"100000000111"}]}]`
	r.Answer("/v1/get_requisites", 200, ok(lookup))
	has(t, c.OK("get_data", `{"section":"requisites","arg":"+79001234567"}`), "result", lookup)
}
