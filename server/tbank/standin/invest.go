package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// BrokerAccount is the brokerage account.
const BrokerAccount = "2000111222"

func investMoney(value, currency string) string {
	return fmt.Sprintf(`{"value":%s,"currency":%q}`, value, currency)
}

func (b *Bank) addInvest() {
	route := func(host, path string, h handler) {
		b.native(http.MethodGet, host, path, b.client(coded("AccessDenied", "Недостаточно прав"), h))
	}
	badInput := coded("BadRequest", "Неверные параметры").withStatus(http.StatusBadRequest)

	// get_data reads this route too, at any level.
	b.native(http.MethodGet, hostInvest, "/investbox/api/account/all", always(bare(
		`{"payload":{"accounts":[{"brokerAccountId":%q,"brokerAccountType":"InvestBox","brokerAccountStatus":"NORM","isBlocked":false,"totalBalance":%s,"authBalance":%s,"totalYield":%s}]}}`,
		BrokerAccount, investMoney("48210.35", "RUB"), investMoney("120.1", "RUB"), investMoney("-310.65", "RUB"))))

	route(hostInvestGW, "/ca-portfolio/api/v1/user/portfolio/statistics", func(r Request) answer {
		_, badFrom := time.Parse(time.DateOnly, r.Query.Get("from"))
		_, badTo := time.Parse(time.DateOnly, r.Query.Get("to"))
		if badFrom != nil || badTo != nil || r.Query.Get("brokerAccountId") != BrokerAccount {
			return badInput
		}
		series := ""
		if r.Query.Get("resolution") == "MONTH" && r.Query.Get("include_cash_in_periods") == "true" {
			series = fmt.Sprintf(`,"dates":[{"date":%q,"marketValueEndData":48210.35}]`, r.Query.Get("to"))
		}
		return bare(`{"cashIncome":50000,"cashOutcome":0,"coupons":0,"dividends":112.40,"turnover":49000,"yield":-310.65,"yieldRelative":-0.62%s}`, series)
	})

	route(hostInvestGW, "/ca-operations/api/v1/user/operations", func(r Request) answer {
		limit, err := strconv.Atoi(r.Query.Get("limit"))
		switch {
		case err != nil || limit < 0 || r.Query.Get("brokerAccountId") != BrokerAccount:
			return badInput
		case limit == 0:
			return bare(`{"hasNext":true,"nextCursor":"","items":[{}]}`)
		}
		item := func(date, description, kind, value string) string {
			return fmt.Sprintf(`{"date":%q,"description":%s,"status":"executed","type":%q,"payment":%s}`, date, quote(description), kind, investMoney(value, "RUB"))
		}
		items := slices.DeleteFunc([]string{
			item("2026-02-12T22:30:00+00:00", "Покупка 100 акций", "buy", "-30500"),
			item("2026-02-11T12:00:00+03:00", "Покупка 10 паёв", "buy", "-18500.5"),
			item("2026-02-10T10:00:00+03:00", "Пополнение счёта", "payIn", "50000"),
		}, func(item string) bool {
			kind := r.Query.Get("operationType")
			return kind != "" && !strings.Contains(item, `"type":`+quote(kind))
		})
		return bare(`{"hasNext":%t,"nextCursor":"c1","items":%s}`, len(items) > limit, list(items[:min(limit, len(items))]))
	})

	route(hostInvestGW, "/invest-portfolio/portfolios/purchased-securities", func(r Request) answer {
		if r.Query.Has("brokerAccountId") {
			return bare(`{"totals":{},"portfolios":[]}`)
		}
		portfolio := func(id, name, ticker, kind, quantity, price, yield, currency string) string {
			return fmt.Sprintf(`{"brokerAccount":{"brokerAccountId":%q,"name":%s},"positions":[{"ticker":%q,"securityType":%q,"currentBalance":%s,"portfolioPercent":100,`+
				`"prices":{"currentPrice":%s},"yields":{"yield":{"absolute":%s}}}]}`, id, quote(name), ticker, kind, quantity, investMoney(price, currency), investMoney(yield, currency))
		}
		return bare(`{"totals":{},"portfolios":[%s,%s]}`, portfolio(BrokerAccount, "Брокерский счёт", "AAAA", "stock", "100", "301.895", "-310.5", "RUB"),
			portfolio("2000111999", "Копилка", "BBBB", "etf", "10.5", "0.0825", "0.01", "USD"))
	})
}
