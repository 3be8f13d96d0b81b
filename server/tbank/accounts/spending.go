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
	periodArgs
	Compare bool `json:"compare,omitzero" about:"Also give the period before: as many whole months, or as many days"`
}

// outgoings are what was spent in a period, in all and under each name.
type outgoings struct {
	total  bank.Totals
	byName map[server.Text]bank.Totals
	unsure int // operations with no status
}

func newOutgoings() outgoings {
	return outgoings{total: bank.Totals{}, byName: map[server.Text]bank.Totals{}}
}

func (o outgoings) add(name server.Text, m bank.Money) {
	if o.byName[name] == nil {
		o.byName[name] = bank.Totals{}
	}
	o.byName[name].Add(m)
}

// A part is what was spent under one name, in one currency.
type part struct {
	Name    server.Text `json:"name"`
	Spent   bank.Money  `json:"spent"`
	Percent string      `json:"percent,omitzero"`
	Before  bank.Money  `json:"spent_before,omitzero"`
	Change  bank.Money  `json:"change,omitzero"`
}

// parts lists the names, the largest first. With an earlier period, it has the names of both.
func (o outgoings) parts(before *outgoings) []part {
	if before != nil {
		for name, totals := range before.byName {
			for currency := range totals {
				o.add(name, bank.NewMoney(decimal.Zero, currency))
			}
		}
	}
	var parts []part
	for name, totals := range o.byName {
		for _, spent := range totals.List() {
			p := part{Name: name, Spent: spent, Percent: share(spent.Amount.Number(), o.total[spent.Currency])}
			if before != nil {
				earlier := before.byName[name][spent.Currency]
				p.Before = bank.NewMoney(earlier, spent.Currency)
				p.Change = bank.NewMoney(spent.Amount.Number().Sub(earlier), spent.Currency)
			}
			parts = append(parts, p)
		}
	}
	slices.SortFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.Spent.Currency, b.Spent.Currency), b.Spent.Amount.Number().Cmp(a.Spent.Amount.Number()), cmp.Compare(a.Name, b.Name))
	})
	return parts
}

// A summary is the bank's own figures, which outrank the sum of the categories.
type summary struct {
	Period bank.Period `json:"period"`
	Spent  bank.Money  `json:"spent"`
	Earned bank.Money  `json:"earned"`
}

type spending struct {
	summary
	Before     *summary `json:"before,omitzero"`
	Categories []part   `json:"categories"`
}

func (t tools) spending(ctx context.Context, a spendingArgs) (spending, error) {
	period, err := a.period()
	if err != nil {
		return spending{}, err
	}
	figures, now, err := t.byCategory(ctx, a.AccountID, period)
	if err == nil && len(now.byName) == 0 && a.AccountID != "" {
		err = t.checkAccount(ctx, a.AccountID)
	}
	if err != nil || !a.Compare {
		return spending{summary: figures, Categories: now.parts(nil)}, err
	}
	earlier, before, err := t.byCategory(ctx, a.AccountID, period.Before())
	return spending{summary: figures, Before: &earlier, Categories: now.parts(&before)}, err
}

func (t tools) byCategory(ctx context.Context, id upstream.ID, period bank.Period) (summary, outgoings, error) {
	spent := newOutgoings()
	answer, err := accountapi.New(t.Upstream).Spending(ctx, accountapi.SpendingArgs{Start: period.Start.UnixMilli(), End: period.End.UnixMilli(), AccountID: bank.Given(id)})
	if err != nil {
		return summary{}, spent, err
	}
	for _, interval := range answer.Intervals {
		for _, group := range interval.Groups.Or(nil) {
			spent.add(cmp.Or(bank.Text(group.Category), bank.Text(group.Group), bank.Text(group.Key), "unknown"), unsigned(bank.MoneyOf(group.Amount)))
		}
	}
	figures := summary{Period: period, Spent: unsigned(bank.MoneyIn(answer.Spent)), Earned: unsigned(bank.MoneyIn(answer.Earned))}
	spent.total.Add(figures.Spent)
	return figures, spent, nil
}

type merchantArgs struct {
	spendingArgs
	Limit  int `json:"limit" default:"30" about:"0 for all"`
	Offset int `json:"offset,omitzero"`
}

type periodTotal struct {
	Period bank.Period  `json:"period"`
	Spent  []bank.Money `json:"spent"`
	Unsure int          `json:"counted_but_may_be_declined,omitzero"`
}

type merchantSpending struct {
	periodTotal
	Before *periodTotal `json:"before,omitzero"`
	bank.Page
	Coverage  string `json:"coverage"`
	Merchants []part `json:"merchants"`
}

func (t tools) merchants(ctx context.Context, a merchantArgs) (merchantSpending, error) {
	period, err := a.period()
	if err != nil {
		return merchantSpending{}, err
	}
	now, err := t.byMerchant(ctx, a.AccountID, period)
	if err != nil {
		return merchantSpending{}, err
	}
	out := merchantSpending{periodTotal: periodTotal{Period: period, Spent: now.total.List(), Unsure: now.unsure}, Coverage: bank.Coverage}
	var before *outgoings
	if a.Compare {
		earlier, err := t.byMerchant(ctx, a.AccountID, period.Before())
		if err != nil {
			return merchantSpending{}, err
		}
		before, out.Before = &earlier, &periodTotal{Period: period.Before(), Spent: earlier.total.List(), Unsure: earlier.unsure}
	}
	out.Merchants, out.Page = bank.Cut(now.parts(before), a.Offset, a.Limit)
	return out, nil
}

func (t tools) byMerchant(ctx context.Context, id upstream.ID, period bank.Period) (outgoings, error) {
	found, err := t.operationsOn(ctx, id, period)
	spent := newOutgoings()
	for _, o := range found {
		if o.Spending() {
			spent.add(o.Party(), o.Unsigned())
			spent.total.Add(o.Unsigned())
			if o.Status == "" {
				spent.unsure++
			}
		}
	}
	return spent, err
}

func unsigned(m bank.Money) bank.Money {
	if m.Amount.IsAbsent() {
		return m
	}
	return bank.NewMoney(m.Amount.Number().Abs(), m.Currency)
}

// share returns a percentage, or "" if there is no whole.
func share(some, whole decimal.Decimal) string {
	if whole.IsZero() {
		return ""
	}
	return some.Mul(decimal.NewFromInt(100)).Div(whole).StringFixed(1)
}

type histogramArgs struct {
	periodArgs
	Period   string `json:"period" default:"day" max:"32"`
	GroupBy  string `json:"group_by" default:"category" max:"32"`
	MaxChars int    `json:"max_chars" default:"5000" about:"0 for all"`
}

func (t tools) histogram(ctx context.Context, a histogramArgs) (server.Excerpt, error) {
	period, err := a.period()
	if err != nil {
		return server.Excerpt{}, err
	}
	answer, err := accountapi.New(t.Upstream).OperationsHistogram(ctx, accountapi.OperationsHistogramArgs{
		Start: period.Start.UnixMilli(), End: period.End.UnixMilli(), Period: a.Period, GroupBy: a.GroupBy, AccountID: bank.Given(a.AccountID),
	})
	return bank.Excerpt(answer, a.MaxChars), err
}
