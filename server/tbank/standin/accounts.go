package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// The accounts.
const (
	Current  = "5001234567"
	Dollars  = "0055500012"
	Credit   = "0207654321"
	Savings  = "8100200300"
	External = "9000000001" // another bank's card: it has no balance and no operations
)

type ledger struct {
	balances   map[string]decimal.Decimal // by account
	operations []operation                // newest first
	charges    []Charge
	payments   int64 // ids given out
}

type operation struct {
	id, account, card, kind string
	amount, currency        string
	description, category   string
	time                    time.Time
	inner                   bool // between the user's own accounts
}

func (b *Bank) addAccounts() {
	d := decimal.RequireFromString
	b.balances = map[string]decimal.Decimal{Current: d("125430.5"), Dollars: d("310.07"), Credit: d("88000"), Savings: decimal.Zero}
	ago := func(hours int) time.Time { return b.now().Add(-time.Duration(hours) * time.Hour).Truncate(time.Second) }
	b.operations = []operation{
		{"81000000008", Current, Card, "Debit", "1249.9", "RUB", "Продукты у дома", "Супермаркеты", ago(3), false},
		{"81000000007", Current, Card, "Debit", "9.99", "USD", "Подписка на облачное хранилище, ежемесячный платёж по тарифу", "Сервисы", ago(27), false},
		{"81000000006", Credit, CreditCard, "Debit", "12000", "RUB", "Магазин электроники", "Электроника", ago(50), false},
		{"81000000005", Current, "", "Debit", "5000", "RUB", "Между своими счетами", "Переводы", ago(75), true},
		{"81000000004", Current, Card, "Debit", "0.2", "RUB", "Пакет", "Супермаркеты", ago(100), false},
		{"81000000003", Current, "", "Credit", "90000", "RUB", "Зарплата", "Пополнения", ago(240), false},
		{"81000000002", Current, VirtualCard, "Debit", "350.1", "RUB", "Такси", "Транспорт", ago(400), false},
		{"81000000001", Current, Card, "Debit", "780", "RUB", "Аптека", "Аптеки", ago(1080), false},
	}
	b.get("/v1/accounts_light", b.listAccounts)
	b.get("/v1/operations", b.listOperations)
	b.get("/v1/operations_histogram", b.histogram)
}

func (b *Bank) listAccounts(Request) answer {
	balance := func(id, currency string) string { return money(b.balances[id].String(), currency) }
	accounts := []string{
		fmt.Sprintf(`{"id":%q,"name":"Дебетовая карта","accountType":"Current","currency":%s,"moneyAmount":%s,"cards":[%s,%s]}`,
			Current, currency("RUB"), balance(Current, "RUB"), card(Card, CardUCID, "Основная", "4821", false), card(VirtualCard, "1100000002", "Виртуальная", "9034", true)),
		fmt.Sprintf(`{"id":%q,"name":"Счёт в долларах","accountType":"Current","currency":"USD","moneyAmount":%s}`, Dollars, balance(Dollars, "USD")),
		fmt.Sprintf(`{"id":%q,"name":"Кредитная карта","accountType":"Credit","currency":%s,"moneyAmount":%s,"creditLimit":%s,"debtAmount":%s,"cards":[%s]}`,
			Credit, currency("RUB"), balance(Credit, "RUB"), money("100000", "RUB"), money("12000", "RUB"), card(CreditCard, "1100000003", "Кредитная", "5577", false)),
		fmt.Sprintf(`{"id":%q,"name":"Карта другого банка","accountType":"ExternalAccount","card":{"id":"300000009","ucid":"0","value":"220000******1188"}}`, External),
		fmt.Sprintf(`{"id":%q,"name":"Накопительный счёт","accountType":"Saving","status":"NORM","currency":%s,"moneyAmount":%s}`, Savings, currency("RUB"), balance(Savings, "RUB")),
	}
	if _, open := b.balances[Second]; open {
		accounts = append(accounts, fmt.Sprintf(`{"id":%q,"name":"Второй счёт","accountType":"Current","currency":%s,"moneyAmount":%s}`, Second, currency("RUB"), balance(Second, "RUB")))
	}
	return result(list(accounts))
}

func (b *Bank) operationsIn(r Request) (found []operation, ok bool) {
	start, badStart := strconv.ParseInt(r.Query.Get("start"), 10, 64)
	end, badEnd := strconv.ParseInt(r.Query.Get("end"), 10, 64)
	for _, o := range b.operations {
		if at := o.time.UnixMilli(); at >= start && at <= end {
			found = append(found, o)
		}
	}
	return found, badStart == nil && badEnd == nil
}

func (b *Bank) listOperations(r Request) answer {
	found, ok := b.operationsIn(r)
	if !ok {
		return badRequest()
	}
	if r.Query.Get("isSuspicious") == "true" { // it is a filter
		return result("[]")
	}
	var rows []string
	for _, o := range found {
		rows = append(rows, o.row())
	}
	return result(list(rows))
}

// row returns the operation as the bank lists it. One with no card has only the day of its posting.
func (o operation) row() string {
	at := fmt.Sprintf(`{"milliseconds":%d}`, o.time.UnixMilli())
	members := fmt.Sprintf(`"id":%q,"account":%q,"type":%q,"status":"OK","amount":%s,"description":%s,"spendingCategory":{"id":"1","name":%s},"debitingTime":%s,"isSuspicious":false`,
		o.id, o.account, o.kind, money(o.amount, o.currency), quote(o.description), quote(o.category), at)
	if o.card != "" {
		members += fmt.Sprintf(`,"card":%q,"operationTime":%s,"merchant":{"name":%s}`, o.card, at, quote(o.description))
	}
	provider := "other"
	if o.inner {
		provider = innerProvider
	}
	if id, isPayment := strings.CutPrefix(o.id, paymentOperation); isPayment || o.inner {
		members += fmt.Sprintf(`,"payment":{"paymentId":%q,"providerId":%q}`, id, provider)
	}
	return "{" + members + "}"
}

func (b *Bank) histogram(r Request) answer {
	found, ok := b.operationsIn(r)
	if q := r.Query; !ok || q.Get("period") != "day" || q.Get("groupBy") != "category" || q.Get("config") != "allNotInner" || q.Get("timeZone") != "+03:00" {
		return badRequest().withStatus(http.StatusBadRequest)
	}
	accounts := r.Query.Get("accounts")
	found = slices.DeleteFunc(found, func(o operation) bool {
		return o.inner || o.currency != "RUB" || accounts != "" && !slices.Contains(strings.Split(accounts, ","), o.account)
	})
	return result(fmt.Sprintf(`{"spending":%s,"earning":%s}`, side(found, "Debit"), side(found, "Credit")))
}

// side has an interval for each operation, since no two are on one day.
func side(operations []operation, kind string) string {
	var total decimal.Decimal
	var intervals []string
	for _, o := range slices.Backward(operations) {
		if o.kind != kind {
			continue
		}
		total = total.Add(decimal.RequireFromString(o.amount))
		day, amount := o.time.Add(3*time.Hour).Truncate(24*time.Hour).Add(-3*time.Hour), money(o.amount, o.currency)
		intervals = append(intervals, fmt.Sprintf(`{"start":%d,"end":%d,"summary":%s,"aggregated":[{"groupBy":%s,"amount":%[3]s,"amountPercent":100,"category":{"id":"1","name":%[4]s}}]}`,
			day.UnixMilli(), day.Add(24*time.Hour).UnixMilli()-1, amount, quote(o.category)))
	}
	return fmt.Sprintf(`{"summary":%s,"intervals":%s}`, money(total.String(), "RUB"), list(intervals))
}
