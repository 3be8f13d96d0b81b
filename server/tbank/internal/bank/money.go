package bank

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/sums"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
)

// unknown stands for what the bank did not say.
const unknown = "unknown"

// Money is an exact amount. In a result it is {"amount": "10.50", "currency":
// "RUB"}, and the zero Money, which is no amount at all, is "unknown".
type Money struct {
	Amount   upstream.Decimal `json:"amount"`
	Currency server.Text      `json:"currency"`
}

// NewMoney returns an amount with at least two decimal places, and never rounds.
func NewMoney(amount decimal.Decimal, currency server.Text) Money {
	return Money{Amount: sums.WithKopecks(amount), Currency: cmp.Or(currency, unknown)}
}

// Known returns the amount, which is not valid if there is none.
func (m Money) Known() decimal.NullDecimal {
	return decimal.NullDecimal{Decimal: m.Amount.Number(), Valid: m != Money{}}
}

// MarshalJSON implements json.Marshaler.
func (m Money) MarshalJSON() ([]byte, error) {
	if m.Amount.IsAbsent() {
		return json.Marshal(unknown)
	}
	type fields Money
	return json.Marshal(fields(m))
}

// wireMoney is what {"value": "decimal", "currency": "label?"} in a contract generates.
type wireMoney = struct {
	Value    upstream.Decimal          `json:"value"`
	Currency upstream.Optional[string] `json:"currency,omitzero"`
}

// MoneyOf converts an amount from the generated client.
func MoneyOf[M ~wireMoney](m M) Money {
	wire := wireMoney(m)
	return NewMoney(wire.Value.Number(), Text(wire.Currency))
}

// Roubles converts a bare number, and is no amount at all if the bank gave none.
func Roubles(o upstream.Optional[upstream.Decimal]) Money {
	if d, ok := o.Get(); ok {
		return NewMoney(d.Number(), "RUB")
	}
	return Money{}
}

// MoneyIn is [MoneyOf] for an amount that may be absent.
func MoneyIn[M ~wireMoney](o upstream.Optional[M]) Money {
	if m, ok := o.Get(); ok {
		return MoneyOf(m)
	}
	return Money{}
}

// Text returns a service's words, or "".
func Text(o upstream.Optional[string]) server.Text { return server.Text(o.Or("")) }

// Totals adds amounts up, each currency by itself.
type Totals map[server.Text]decimal.Decimal

// Add adds an amount to the total of its currency.
func (t Totals) Add(m Money) { t[m.Currency] = t[m.Currency].Add(m.Amount.Number()) }

// List returns the totals, by the name of their currency.
func (t Totals) List() []Money {
	list := []Money{}
	for _, currency := range slices.Sorted(maps.Keys(t)) {
		list = append(list, NewMoney(t[currency], currency))
	}
	return list
}

// Funds is what an account holds, under a name that says whose it is. Embed it in a result.
type Funds struct {
	Balance         *Money `json:"balance,omitzero"`
	AvailableCredit *Money `json:"available_credit,omitzero"`
}

// FundsOf returns the funds of an account.
func FundsOf(a accountapi.AccountsResultItem) Funds {
	funds := MoneyIn(a.Balance)
	if funds.Currency == unknown {
		funds.Currency = cmp.Or(Text(a.Currency), unknown)
	}
	if a.Type == "Credit" {
		return Funds{AvailableCredit: &funds}
	}
	return Funds{Balance: &funds}
}
