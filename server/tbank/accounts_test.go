package tbank_test

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func rub(amount string) string { return `{"amount":"` + amount + `","currency":"RUB"}` }
func usd(amount string) string { return `{"amount":"` + amount + `","currency":"USD"}` }

// span returns the length of the period that a request asks for.
func span(t *testing.T, r standin.Request) time.Duration {
	t.Helper()
	start, err := strconv.ParseInt(r.Query.Get("start"), 10, 64)
	assert.NilError(t, err)
	end, err := strconv.ParseInt(r.Query.Get("end"), 10, 64)
	assert.NilError(t, err)
	return time.Duration(end-start) * time.Millisecond
}

const day = 24 * time.Hour

func TestStandardRequest(t *testing.T) {
	r, c := banktest.Start(t)
	c.OK("list_accounts", "")
	sent, saved := r.Sent(accounts)[0], r.Vault().Values
	assert.Check(t, is.Regexp(`^[0-9A-F-]{36}$`, saved["device_id"]))
	assert.DeepEqual(t, sent.Query, url.Values{
		"sessionid": {saved["session_id"]}, "deviceId": {saved["device_id"]}, "oldDeviceId": {saved["device_id"]},
		"appName": {"mobile"}, "appVersion": {"7.31.6"}, "platform": {"ios"}, "ccc": {"true"}, "cpswc": {"true"},
		"origin": {"mobile,ib5,loyalty,platform"}, "connectionType": {"WiFi"}, "inache": {"drivetransitt"},
	})
	for name, want := range map[string]string{
		"Authorization": "Bearer " + saved["access_token"], "X-Lang": "ru", "Accept-Language": "ru", "Accept": "application/json",
		"User-Agent": "iPhone/iOS(1.0)/TCSMB/7.31.6(7316000)", "X-App-Name": "",
	} {
		assert.Check(t, is.Equal(sent.Header.Get(name), want), name)
	}
	assert.Check(t, is.Regexp(`^__P__wuid=\w+; api_sso_id=\w+; sso_used=true$`, sent.Header.Get("Cookie")))
}

func TestAccountsAndBalances(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("list_accounts", ""), "accounts.#", "5",
		"accounts.0.id", standin.Current, "accounts.0.balance", rub("125430.50"), "accounts.0.currency", "RUB",
		"accounts.1.id", "0055500012", "accounts.1.currency", "USD",
		"accounts.2.balance", "", "accounts.2.available_credit", rub("88000.00"), "accounts.2.debt", rub("12000.00"),
		"accounts.3.balance", "unknown")
	r.Sent(accounts)

	has(t, c.OK("get_balances", ""), "own_money", "["+rub("125430.50")+","+usd("310.07")+"]", "not_in_own_money", `["0207654321","9000000001"]`)
	has(t, c.OK("get_balances", `{"account_id":5001234567}`), "accounts.#", "1", "own_money.0", rub("125430.50"))
	has(t, c.OK("get_balances", `{"account_id":""}`), "accounts.#", "5")
	c.Fails("get_balances", `{"account_id":"300000001"}`, "NO_SUCH_ACCOUNT")
	r.Sent(accounts, accounts, accounts, accounts)

	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"1","accountType":"Current","moneyAmount":{"value":9007199254740993.015,"currency":{"name":"RUB"}}}]`))
	has(t, c.OK("list_accounts", ""), "accounts.0.balance", rub("9007199254740993.015"))

	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"1","accountType":"Current","moneyAmount":{"amount":5}}]`))
	assert.Equal(t, c.Call("list_accounts", "").Code(), "CONTRACT_DRIFT")
}

func TestListOperations(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("list_operations", `{"account_id":"5001234567"}`), "total", "6", "truncated", "false",
		"operations.0.amount", "-1249.90", "operations.0.card_id", standin.Card, "operations.4.amount", "90000.00",
		"operations.1.description", "Подписка на облачное хранилище, ежемесяч…",
		"spent", "["+rub("1600.20")+","+usd("9.99")+"]", "received", "["+rub("90000.00")+"]", "moved_to_own_accounts", "["+rub("5000.00")+"]")
	sent := r.Sent(operations)[0]
	assert.Equal(t, span(t, sent), 30*day)
	assert.Check(t, is.Regexp(`^start=\d+&end=\d+$`, ownQuery(sent)), "no isSuspicious, and no account")

	page := c.OK("list_operations", `{"days":60,"limit":3,"offset":1,"desc_len":0}`)
	has(t, page, "total", "8", "truncated", "true", "next_offset", "4", "operations.#", "3",
		"operations.0.description", "Подписка на облачное хранилище, ежемесячный платёж по тарифу")
	assert.Check(t, is.Contains(page.Get("more"), "offset=4"))
	assert.Check(t, strings.HasSuffix(page.Get("operations.2.time"), "+03:00"), "debitingTime stands in, in Moscow time")
	has(t, c.OK("list_operations", `{"days":60,"limit":0}`), "operations.#", "8")
	assert.Equal(t, span(t, r.Take()[0]), 60*day)

	has(t, c.OK("list_operations", `{"start":"2020-01-01","end":"2020-01-31"}`), "total", "0", "period", "2020-01-01T00:00:00+03:00/2020-01-31T23:59:59+03:00")
	c.OK("list_operations", `{"start":"2020-01-01T00:00:00Z","end":"2020-01-01T05:00:00+03:00"}`)
	both := r.Sent(operations, operations)
	assert.Equal(t, ownQuery(both[0]), "start=1577826000000&end=1580504399999")
	assert.Equal(t, ownQuery(both[1]), "start=1577836800000&end=1577844000000")

	for _, args := range []string{`{"days":3,"start":"2020-01-01","end":"2020-01-02"}`, `{"start":"2020-01-01"}`,
		`{"start":"2020-01-03","end":"2020-01-01"}`, `{"start":"2020-01-01T00:00:00","end":"2020-01-02"}`, `{"days":-1}`} {
		c.Fails("list_operations", args, "INVALID_ARGUMENT")
	}
	r.Sent()

	has(t, c.OK("list_operations", fmt.Sprintf(`{"account_id":%q}`, standin.Dollars)), "total", "0") // idle
	c.Fails("list_operations", fmt.Sprintf(`{"account_id":%q}`, standin.Card), "NO_SUCH_ACCOUNT")
	r.Sent(operations, accounts, operations, accounts)
}

func TestSpending(t *testing.T) {
	r, c := banktest.Start(t)
	const histogram = onAPI + "/v1/operations_histogram"
	has(t, c.OK("spending_categories", `{"account_id":"5001234567"}`), "spent", rub("1600.20"), "earned", rub("90000.00"), "categories.#", "2",
		"categories.0", `{"name":"Супермаркеты","spent":`+rub("1250.10")+`,"percent":"78.1"}`, "categories.1.name", "Транспорт")
	sent := r.Sent(histogram)[0]
	assert.Equal(t, span(t, sent), 30*day)
	assert.Check(t, is.Contains(ownQuery(sent), "&period=day&groupBy=category&config=allNotInner&timeZone=%2B03%3A00&accounts=5001234567"))
	c.Fails("spending_categories", `{"account_id":"42"}`, "NO_SUCH_ACCOUNT")
	r.Take()

	has(t, c.OK("operations_histogram", `{"days":7}`), "result.spending.summary.value", "13250.1", "result.spending.intervals.#", "3",
		"result.spending.intervals.0.aggregated.0.category.name", "Супермаркеты", "truncated", "")
	assert.Check(t, !r.Sent(histogram)[0].Query.Has("accounts"))
	assert.Check(t, is.Contains(c.OK("operations_histogram", `{"max_chars":300}`).Get("truncated.more"), "max_chars=0"))
	assert.Equal(t, c.Fails("operations_histogram", `{"period":"week"}`, "SERVICE_ERROR").Error.Status, 400)

	r.Answer("/v1/operations_histogram", 200, ok(`{"spending":{"summary":{"value":200,"currency":"RUB"},"intervals":[{"aggregated":[
		{"groupBy":"A","amount":{"value":-50,"currency":"RUB"}},{"groupByKey":"B","amount":{"value":60,"currency":"RUB"}},{"groupBy":"A","amount":{"value":1,"currency":"USD"}}]},{}]}}`))
	has(t, c.OK("spending_categories", ""), "spent", rub("200.00"), "earned", "unknown",
		"categories.0.name", "B", "categories.0.percent", "30.0", "categories.1.spent", rub("50.00"), "categories.2", `{"name":"A","spent":`+usd("1.00")+`}`)
}

func TestUntidyOperations(t *testing.T) {
	r, c := banktest.Start(t)
	row := func(id, kind string, value, ms int, more string) string {
		return fmt.Sprintf(`{"id":%q,"account":"1","type":%q,"amount":{"value":%d,"currency":"RUB"},"operationTime":{"milliseconds":%d}%s}`, id, kind, value, ms, more)
	}
	r.Answer("/v1/operations", 200, ok("["+strings.Join([]string{
		row("old", "Debit", 1, 1000, `,"category":{"name":"Такси"}`),
		row("new", "Debit", 20, 4000, `,"category":{"name":"Другое"},"spendingCategory":{"name":"Аптеки"},"payment":{"paymentId":77}`),
		row("new", "Debit", 20, 4000, ""), // an id is no key
		row("declined", "Debit", 300, 3000, `,"status":"FAILED"`),
		row("old", "Credit", 1, 1000, ""),
	}, ",")+"]"))
	has(t, c.OK("list_operations", ""), "total", "5", "spent", "["+rub("41.00")+"]", "received", "["+rub("1.00")+"]", "failed_not_in_totals", "1",
		"operations.0.category", "Аптеки", "operations.0.payment_id", "77", "operations.2.id", "declined", "operations.3.category", "Такси", "operations.3.payment_id", "")
	for _, args := range []string{`{"offset":-1}`, `{"limit":-1}`} {
		c.Fails("list_operations", args, "INVALID_ARGUMENT")
	}

	r.Answer("/v1/accounts_light", 200, ok(`[{"id":"1","accountType":"Current","currency":"RUB","moneyAmount":{"value":5}},
		{"id":"2","accountType":"Current","currency":{"name":"USD"},"moneyAmount":{"value":7}}]`))
	has(t, c.OK("get_balances", ""), "own_money", "["+rub("5.00")+","+usd("7.00")+"]")
}
