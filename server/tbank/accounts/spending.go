package accounts

import (
	"cmp"
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type spendingArgs struct {
	AccountID upstream.ID `json:"account_id,omitzero" about:"All accounts if left out"`
	Days      int         `json:"days" default:"30" min:"1" max:"3660"`
}

type spending struct {
	Period bank.Period `json:"period"`
	// Spent is the bank's own figure, which outranks the sum of the categories.
	Spent      bank.Money `json:"spent"`
	Earned     bank.Money `json:"earned"`
	Categories []category `json:"categories"`
}

type category struct {
	Name    server.Text `json:"name"`
	Spent   bank.Money  `json:"spent"`
	Percent string      `json:"percent,omitzero"`
}

func (t tools) spending(ctx context.Context, a spendingArgs) (spending, error) {
	period := bank.LastDays(a.Days)
	answer, err := accountapi.New(t.Upstream).Spending(ctx, accountapi.SpendingArgs{Start: period.Start.UnixMilli(), End: period.End.UnixMilli(), AccountID: bank.Given(a.AccountID)})
	if err != nil {
		return spending{}, err
	}
	byName := map[string]bank.Totals{}
	for _, interval := range answer.Intervals {
		for _, group := range interval.Groups.Or(nil) {
			name := cmp.Or(group.Category.Or(""), group.Group.Or(""), group.Key.Or(""), "unknown")
			if byName[name] == nil {
				byName[name] = bank.Totals{}
			}
			byName[name].Add(unsigned(bank.MoneyOf(group.Amount)))
		}
	}
	if len(byName) == 0 && a.AccountID != "" {
		err = t.checkAccount(ctx, a.AccountID)
	}
	out := spending{Period: period, Spent: unsigned(bank.MoneyIn(answer.Spent)), Earned: unsigned(bank.MoneyIn(answer.Earned))}
	for name, totals := range byName {
		for _, spent := range totals.List() {
			out.Categories = append(out.Categories, category{server.Text(name), spent, share(spent, out.Spent)})
		}
	}
	slices.SortFunc(out.Categories, func(a, b category) int {
		return cmp.Or(cmp.Compare(a.Spent.Currency, b.Spent.Currency), b.Spent.Amount.Number().Cmp(a.Spent.Amount.Number()), cmp.Compare(a.Name, b.Name))
	})
	return out, err
}

func unsigned(m bank.Money) bank.Money {
	if m.Amount.IsZero() {
		return m
	}
	return bank.NewMoney(m.Amount.Number().Abs(), m.Currency)
}

// share returns a percentage, or "" if the two cannot be compared.
func share(part, whole bank.Money) string {
	if part.Currency != whole.Currency || whole.Amount.Number().IsZero() {
		return ""
	}
	return part.Amount.Number().Mul(decimal.NewFromInt(100)).Div(whole.Amount.Number()).StringFixed(1)
}

type histogramArgs struct {
	spendingArgs
	Period   string `json:"period" default:"day" max:"32"`
	GroupBy  string `json:"group_by" default:"category" max:"32"`
	MaxChars int    `json:"max_chars" default:"5000" about:"0 for all"`
}

func (t tools) histogram(ctx context.Context, a histogramArgs) (server.Excerpt, error) {
	period := bank.LastDays(a.Days)
	answer, err := accountapi.New(t.Upstream).OperationsHistogram(ctx, accountapi.OperationsHistogramArgs{
		Start: period.Start.UnixMilli(), End: period.End.UnixMilli(), Period: a.Period, GroupBy: a.GroupBy, AccountID: bank.Given(a.AccountID),
	})
	return bank.Excerpt(answer, a.MaxChars), err
}
