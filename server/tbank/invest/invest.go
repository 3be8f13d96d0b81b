// Package invest is the toolset that reads T-Bank brokerage accounts.
//
// It is not for use outside kalka.
package invest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/investapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "invest", About: "Investments",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "invest_accounts", Effect: contracts.Read,
				Description: "The user's brokerage accounts, with their ids, value and yield."}, bank.Reading(s, bank.Client, t.accounts)),
			server.NewTool(server.Spec{Name: "invest_portfolio", Effect: contracts.Read,
				Description: "A brokerage account's income, yield and value month by month, in roubles. marketValueEndData is the value at a month's end."}, bank.Reading(s, bank.Client, t.portfolio)),
			server.NewTool(server.Spec{Name: "invest_operations", Effect: contracts.Read,
				Description: "A brokerage account's latest operations. Money out is negative."}, bank.Reading(s, bank.Client, t.operations)),
			server.NewTool(server.Spec{Name: "invest_securities", Effect: contracts.Read,
				Description: "The securities owned, by portfolio. A portfolio's id may differ from those of invest_accounts: leave it out to see all."}, bank.Reading(s, bank.Client, t.securities)),
		},
		Flows: []bank.Flow{{
			Title:    "Investments",
			Keywords: "invest investments broker brokerage portfolio securities stocks bonds dividends инвестиции брокер портфель акции облигации бумаги дивиденды доходность",
			Text: "invest_accounts gives each broker_account_id. invest_securities shows what is owned, invest_portfolio the yield over days, and invest_operations the trades and payments. " +
				"No tool trades.",
		}},
	}
}

type tools struct{ *bank.Session }

type account struct {
	ID        upstream.ID `json:"broker_account_id"`
	Type      server.Text `json:"type"`
	Status    server.Text `json:"status"`
	Blocked   bool        `json:"blocked,omitzero"`
	Total     bank.Money  `json:"total"`
	Available bank.Money  `json:"available,omitzero"`
	Yield     bank.Money  `json:"yield,omitzero"`
}

type accountList struct {
	Accounts []account `json:"accounts"`
}

func (t tools) accounts(ctx context.Context, _ struct{}) (accountList, error) {
	answer, err := investapi.New(t.Upstream).InvestAccounts(ctx)
	var out accountList
	for _, a := range answer.Accounts {
		out.Accounts = append(out.Accounts, account{
			a.ID, bank.Text(a.Type), bank.Text(a.Status), a.Blocked.Or(false), bank.MoneyIn(a.Total), bank.MoneyIn(a.Available), bank.MoneyIn(a.Yield),
		})
	}
	return out, err
}

type portfolioArgs struct {
	ID       upstream.ID `json:"broker_account_id"`
	Days     int         `json:"days" default:"30" min:"1" max:"7320"`
	MaxChars int         `json:"max_chars" default:"10000" about:"0 for all"`
}

func (t tools) portfolio(ctx context.Context, a portfolioArgs) (server.Excerpt, error) {
	period := bank.LastDays(a.Days)
	answer, err := investapi.New(t.Upstream).InvestPortfolio(ctx, investapi.InvestPortfolioArgs{
		BrokerAccountID: a.ID, From: period.Start.In(bank.Moscow).Format(time.DateOnly), To: period.End.In(bank.Moscow).Format(time.DateOnly),
	})
	return bank.Excerpt(answer, a.MaxChars), err
}

type operationsArgs struct {
	ID    upstream.ID `json:"broker_account_id"`
	Type  string      `json:"operation_type,omitzero" max:"32" about:"Such as buy, sell, payIn, payOut, tax"`
	Limit int64       `json:"limit" default:"50" max:"5000" about:"0 for 200"`
}

type operation struct {
	Time        server.Text `json:"time"`
	Type        server.Text `json:"type"`
	Description server.Text `json:"description"`
	Status      server.Text `json:"status,omitzero"`
	Payment     bank.Money  `json:"payment"`
}

type operationList struct {
	Truncated  bool        `json:"truncated"`
	More       string      `json:"more,omitzero"`
	Operations []operation `json:"operations"`
}

func (t tools) operations(ctx context.Context, a operationsArgs) (operationList, error) {
	// A limit of 0 on the wire brings one broken row.
	answer, err := investapi.New(t.Upstream).InvestOperations(ctx, investapi.InvestOperationsArgs{BrokerAccountID: a.ID, Limit: cmp.Or(a.Limit, 200), Type: bank.Given(a.Type)})
	out := operationList{Truncated: answer.More.Or(false)}
	if out.Truncated {
		out.More = "There are older operations: call again with a higher limit."
	}
	for _, o := range answer.Items {
		out.Operations = append(out.Operations, operation{
			server.Text(bank.ISO(o.Date.Or(""))), server.Text(o.Type), bank.Text(o.Description), bank.Text(o.Status), bank.MoneyIn(o.Payment),
		})
	}
	return out, err
}

type securitiesArgs struct {
	ID upstream.ID `json:"broker_account_id,omitzero"`
}

type position struct {
	Ticker   server.Text      `json:"ticker"`
	Type     server.Text      `json:"type"`
	Quantity upstream.Decimal `json:"quantity"`
	Percent  upstream.Decimal `json:"percent_of_portfolio,omitzero"`
	Price    bank.Money       `json:"price"`
	Yield    bank.Money       `json:"yield"`
}

type portfolio struct {
	ID        upstream.ID `json:"broker_account_id"`
	Name      server.Text `json:"name,omitzero"`
	Positions []position  `json:"positions"`
}

type portfolioList struct {
	Portfolios []portfolio `json:"portfolios"`
}

// securities filters here: given an id, the bank answers with an empty list.
func (t tools) securities(ctx context.Context, a securitiesArgs) (portfolioList, error) {
	answer, err := investapi.New(t.Upstream).InvestSecurities(ctx)
	var out portfolioList
	for _, p := range answer.Portfolios {
		shown := portfolio{ID: p.AccountID, Name: bank.Text(p.Name)}
		for _, s := range p.Positions.Or(nil) {
			shown.Positions = append(shown.Positions, position{
				bank.Text(s.Ticker), bank.Text(s.Type), s.Quantity, s.Percent.Or(upstream.Decimal{}), bank.MoneyIn(s.Price), bank.MoneyIn(s.Yield),
			})
		}
		out.Portfolios = append(out.Portfolios, shown)
	}
	if err != nil || a.ID == "" || len(out.Portfolios) == 0 {
		return out, err
	}
	if out.Portfolios = slices.DeleteFunc(out.Portfolios, func(p portfolio) bool { return p.ID != a.ID }); len(out.Portfolios) == 0 {
		return out, server.Errorf("NO_SUCH_ACCOUNT", "No portfolio has that id, which does not mean that the account is empty. Call again without it.")
	}
	return out, nil
}
