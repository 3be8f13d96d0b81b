package tbank_test

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

func TestInvestments(t *testing.T) {
	r, c := banktest.Start(t)
	const gateway = "GET api-invest-gw.t-bank-app.ru"
	has(t, c.OK("invest_accounts", ""), "accounts.0.broker_account_id", standin.BrokerAccount, "accounts.0.total", rub("48210.35"),
		"accounts.0.available", rub("120.10"), "accounts.0.yield", rub("-310.65"))
	r.Sent(ping, "GET api-invest.t-bank-app.ru/investbox/api/account/all")

	has(t, c.OK("invest_portfolio", `{"broker_account_id":"2000111222","days":90}`), "result.dividends", "112.40", "result.dates.0.marketValueEndData", "48210.35")
	sent := r.Sent(ping, gateway+"/ca-portfolio/api/v1/user/portfolio/statistics")[1]
	assert.Check(t, is.Regexp(`^brokerAccountId=2000111222&from=[\d-]{10}&to=[\d-]{10}&currency=RUB&resolution=MONTH&include_cash_in_periods=true$`, ownQuery(sent)))
	from, err := time.Parse(time.DateOnly, sent.Query.Get("from"))
	assert.NilError(t, err)
	assert.Equal(t, sent.Query.Get("to"), from.AddDate(0, 0, 90).Format(time.DateOnly))

	const list = gateway + "/ca-operations/api/v1/user/operations"
	cut := c.OK("invest_operations", `{"broker_account_id":"2000111222","operation_type":"buy","limit":1}`)
	has(t, cut, "truncated", "true", "operations.#", "1", "operations.0.payment", rub("-30500.00"), "operations.0.time", "2026-02-13T01:30:00+03:00")
	assert.Check(t, is.Contains(cut.Get("more"), "higher limit"))
	assert.Equal(t, ownQuery(r.Sent(ping, list)[1]), "brokerAccountId=2000111222&limit=1&operationType=buy")
	has(t, c.OK("invest_operations", `{"broker_account_id":"2000111222","limit":0}`), "truncated", "false", "operations.#", "3")
	assert.Equal(t, ownQuery(r.Sent(ping, list)[1]), "brokerAccountId=2000111222&limit=200")

	has(t, c.OK("invest_securities", `{"broker_account_id":"2000111999"}`), "portfolios.#", "1", "portfolios.0.positions.0.ticker", "BBBB",
		"portfolios.0.positions.0.quantity", "10.5", "portfolios.0.positions.0.price", usd("0.0825"))
	assert.Equal(t, ownQuery(r.Sent(ping, gateway+"/invest-portfolio/portfolios/purchased-securities")[1]),
		"stocksSort=by_name&bondsSort=by_name&etfSort=by_name&stocksSortOrder=asc&bondsSortOrder=asc&etfSortOrder=asc")
	has(t, c.OK("invest_securities", ""), "portfolios.#", "2", "portfolios.0.positions.0.yield", rub("-310.50"))
	c.Fails("invest_securities", `{"broker_account_id":"1"}`, "NO_SUCH_ACCOUNT")
}
