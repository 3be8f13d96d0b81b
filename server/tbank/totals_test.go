package tbank_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

// madeUp returns an invented answer with the awkward traits of a real account's.
func madeUp(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "made-up", name))
	assert.NilError(t, err)
	return string(data)
}

const march = `"start":"2026-03-01","end":"2026-03-31"`

func TestTotalsOfAnAwkwardMonth(t *testing.T) {
	r, c := banktest.Start(t)
	r.Answer("/v1/operations", 200, madeUp(t, "operations.json"))
	own := c.OK("list_operations", `{"account_id":"9000000001",`+march+`}`)
	has(t, own, "counted", "9", "failed_not_in_totals", "1",
		"spent", "["+rub("2652.50")+"]", "spent_not_yet_posted", "["+rub("110.00")+"]", "received", "["+rub("25000.00")+"]",
		"operations.0.not_yet_posted", "true", "operations.3.id", "5010", "operations.3.not_yet_posted", "",
		"operations.7.amount", "-812.40", "operations.7.original", usd("-10.00"), "operations.9.original.amount", "200.00")

	has(t, c.OK("list_operations", "{"+march+"}"), "counted", "11", "spent", "["+rub("2652.50")+"]", "taken_from_other_banks_cards", "["+rub("6000.00")+"]")
	for query, want := range map[string]string{"наличные": "1000.00", "КНИГИ": "812.40", "образец лавка": "640.10", "трамвай": "110.00", "услуги банка": "90.00"} {
		has(t, c.OK("list_operations", fmt.Sprintf(`{%s,"query":%q}`, march, query)), "spent", "["+rub(want)+"]")
	}
	has(t, c.OK("spending_by_merchant", "{"+march+"}"), "spent", "["+rub("2652.50")+"]", "total", "5",
		"merchants.1", `{"name":"Sample Books","spent":`+rub("812.40")+`,"percent":"30.6"}`, "merchants.3.spent", rub("110.00"))
}

func TestAPostingStandsForOneAuthorisation(t *testing.T) {
	r, c := banktest.Start(t)
	row := func(ms int, more string) string {
		return fmt.Sprintf(`{"id":"1","account":"1","type":"Debit","amount":{"value":10,"currency":{"name":"RUB"}},"operationTime":{"milliseconds":%d}%s}`, ms, more)
	}
	const posted, transfer = `,"debitingTime":{"milliseconds":1}`, `,"payment":{"paymentId":"7"}`
	for want, rows := range map[string][]string{
		"10.00": {row(5000, transfer), row(6000, transfer+posted)},
		"20.00": {row(5000, ""), row(5000, ""), row(5400, posted)},
		"30.00": {row(5000, posted), row(5000, posted), row(9000, "")},
	} {
		r.Answer("/v1/operations", 200, ok("["+strings.Join(rows, ",")+"]"))
		has(t, c.OK("list_operations", ""), "spent", "["+rub(want)+"]")
	}
}

func TestOwnMoney(t *testing.T) {
	r, c := banktest.Start(t)
	account := func(id, kind, more string) string {
		return fmt.Sprintf(`{"id":%q,"accountType":%q,"moneyAmount":{"value":%s,"currency":{"name":"RUB"}}%s}`, id, kind, id, more)
	}
	r.Answer("/v1/accounts_light", 200, ok("["+strings.Join([]string{
		account("1", "Current", ""), account("20", "Saving", ""), account("300", "Wallet", ""),
		account("4000", "Current", `,"shared":{"ownerName":"A"}`), account("50000", "Novel", ""), account("600000", "CashLoan", ""),
	}, ",")+"]"))
	has(t, c.OK("get_balances", ""), "own_money", "["+rub("321.00")+"]", "not_in_own_money", `["4000","50000","600000"]`,
		"not_in_own_money_because.4000", "it is another person's account", "not_in_own_money_because.50000", "kalka does not know this type of account")
}

func TestSpendingBesideThePeriodBefore(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("spending_categories", `{`+march+`,"compare":true}`), "before.period", "2026-02-01T00:00:00+03:00/2026-02-28T23:59:59+03:00")
	has(t, c.OK("spending_by_merchant", `{"start":"2026-03-10","end":"2026-03-16","compare":true}`), "before.period", "2026-03-03T00:00:00+03:00/2026-03-09T23:59:59+03:00")
	r.Take()
	c.OK("operations_histogram", "{"+march+"}")
	assert.Equal(t, r.Take()[0].Query.Get("start"), "1772312400000")

	has(t, c.OK("spending_categories", `{"account_id":"5001234567","compare":true}`), "spent", rub("1600.20"), "before.spent", rub("780.00"),
		"categories.0.change", rub("1250.10"),
		"categories.2", `{"name":"Аптеки","spent":`+rub("0.00")+`,"percent":"0.0","spent_before":`+rub("780.00")+`,"change":`+rub("-780.00")+`}`)
}
