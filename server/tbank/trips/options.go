package trips

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/tripapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type optionsArgs struct {
	Amount    upstream.Decimal `json:"amount" min:"0.01" max:"100000000"`
	AccountID upstream.ID      `json:"account_id,omitzero" about:"Default: the first account"`
}

type account struct {
	ID      upstream.ID `json:"account_id"`
	Name    server.Text `json:"name"`
	Balance bank.Money  `json:"balance"`
}

type plan struct {
	Months  int64      `json:"months"`
	Monthly bank.Money `json:"monthly"`
	Total   bank.Money `json:"total"`
}

type options struct {
	Accounts []account   `json:"accounts"`
	For      upstream.ID `json:"figures_for_account"`
	// The bank gives what bonuses could pay for a flight only.
	Usable      upstream.Optional[upstream.Decimal] `json:"bonuses_usable_for_flights,omitzero"`
	Worth       bank.Money                          `json:"bonuses_worth,omitzero"`
	Programme   server.Text                         `json:"programme,omitzero"`
	Earned      bank.Money                          `json:"earned,omitzero"`
	Percent     upstream.Optional[upstream.Decimal] `json:"cashback_percent,omitzero"`
	Instalments []plan                              `json:"instalments,omitzero"` // empty if none is offered
	travel.Gaps
}

func (t tools) options(ctx context.Context, a optionsArgs) (out options, err error) {
	accounts, err := tripapi.New(t.Upstream).TravelAccounts(ctx)
	if err != nil {
		return out, err
	}
	for _, one := range accounts {
		row := account{ID: one.ID, Name: bank.Text(one.Name)}
		if balance, ok := one.Balance.Get(); ok {
			currency := bank.Text(one.Currency)
			if currency == "643" {
				currency = "RUB"
			}
			row.Balance = bank.NewMoney(balance.Number(), currency)
		}
		out.Accounts = append(out.Accounts, row)
	}
	i := slices.IndexFunc(accounts, func(one tripapi.TravelAccountsResultItem) bool { return a.AccountID == "" || one.ID == a.AccountID })
	if i < 0 {
		e := server.Errorf(travel.NotFound, "No such account can pay for travel. The details list those that can.")
		e.Details = out.Accounts
		return out, e
	}
	out.For = accounts[i].ID
	if usable, err := tripapi.New(t.Upstream).TravelUsableBonuses(ctx, tripapi.TravelUsableBonusesArgs{Account: out.For, Amount: a.Amount}); !out.Failed("the usable bonuses", err) {
		out.Usable, out.Worth = usable.Bonuses, travel.Roubles(usable.Worth)
	}
	out.Failed("the bonuses to be earned", t.addEarned(ctx, &out, accounts[i], a.Amount))
	out.Failed("the instalment plans", t.addInstalments(ctx, &out, a.Amount))
	return out, nil
}

func (t tools) addEarned(ctx context.Context, out *options, from tripapi.TravelAccountsResultItem, amount upstream.Decimal) error {
	programmes := from.Programmes.Or(nil)
	if len(programmes) == 0 {
		return nil
	}
	best := slices.MaxFunc(programmes, func(a, b tripapi.TravelAccountsResultItemProgramme) int {
		return a.Limit.Or(upstream.Decimal{}).Number().Cmp(b.Limit.Or(upstream.Decimal{}).Number())
	})
	earned, err := tripapi.New(t.Upstream).TravelEarnedBonuses(ctx, tripapi.TravelEarnedBonusesArgs{
		Group: from.Group, Part: from.Part, Amount: amount, Balance: from.Balance.Or(upstream.Decimal{}), Programme: string(bank.Text(best.ID)),
	})
	if err == nil {
		out.Programme, out.Earned, out.Percent = bank.Text(earned.Programme), travel.Roubles(earned.Bonuses), earned.Percent
	}
	return err
}

func (t tools) addInstalments(ctx context.Context, out *options, amount upstream.Decimal) error {
	loan, err := tripapi.New(t.Upstream).TravelLoanAllowed(ctx)
	var plans tripapi.TravelInstalmentsResult
	if err == nil && loan.Allowed {
		plans, err = tripapi.New(t.Upstream).TravelInstalments(ctx, tripapi.TravelInstalmentsArgs{Price: upstream.NewDecimal(amount.Number().Round(2))})
	}
	if err != nil {
		return err
	}
	out.Instalments = []plan{}
	for _, p := range plans {
		out.Instalments = append(out.Instalments, plan{p.Months, travel.Roubles(p.Monthly), travel.Roubles(p.Total)})
	}
	return nil
}
