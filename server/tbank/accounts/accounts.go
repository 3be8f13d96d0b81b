// Package accounts is the toolset that reads T-Bank accounts, balances and
// operations. It also holds the minimal profile.
//
// It is not for use outside kalka.
package accounts

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

const (
	aboutAccounts = "The user's accounts, with their ids, types and balances. A credit account shows available_credit, which is not the user's money."
	aboutBalances = "The balance of one account or of all, and the user's own money by currency."
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "accounts", About: "Accounts, balances and operations",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "list_accounts", Effect: contracts.Read, Description: aboutAccounts}, bank.Reading(s, bank.Bearer, t.list)),
			server.NewTool(server.Spec{Name: "get_balances", Effect: contracts.Read, Description: aboutBalances}, bank.Reading(s, bank.Bearer, t.balances)),
			server.NewTool(server.Spec{Name: "list_operations", Effect: contracts.Read,
				Description: "Operations, newest first, for the last days or from start to end. Money out is negative. Totals cover the whole period, and keep transfers between own accounts apart."}, bank.Reading(s, bank.Bearer, t.operations)),
			server.NewTool(server.Spec{Name: "spending_categories", Effect: contracts.Read,
				Description: "Spending by category, largest first, as the bank adds it up, for the last days or from start to end."}, bank.Reading(s, bank.Bearer, t.spending)),
			server.NewTool(server.Spec{Name: "spending_by_merchant", Effect: contracts.Read,
				Description: "Spending by shop or payee, largest first, from the operations of a period."}, bank.Reading(s, bank.Bearer, t.merchants)),
			server.NewTool(server.Spec{Name: "operations_histogram", Effect: contracts.Read,
				Description: "The bank's tree of spending and earning by interval. Only period=day with group_by=category is known to work."}, bank.Reading(s, bank.Bearer, t.histogram)),
		},
		Flows: []bank.Flow{{
			Title:    "Balances, operations and spending",
			Keywords: "account accounts balance balances operations history spending budget categories merchant compare счёт счет счета баланс остаток операции история траты расходы бюджет категории магазины сравнить",
			Text: "list_accounts gives the ids. get_balances adds up the user's own money by currency. " +
				"list_operations takes days, or start and end; follow next_offset for the rest. Nobody knows whether the bank answers a long period in full, so prefer a month at a time. " +
				"For where the money went use spending_categories or spending_by_merchant, with compare for the period before; for day by day use operations_histogram. " +
				"For a calendar month give its first and last day as start and end. Transfers between own accounts are not spending.",
		}},
	}
}

type tools struct{ *bank.Session }

type account struct {
	ID       upstream.ID `json:"id"`
	Name     server.Text `json:"name"`
	Type     server.Text `json:"type"`
	Currency server.Text `json:"currency,omitzero"`
	bank.Funds
	CreditLimit bank.Money `json:"credit_limit,omitzero"`
	Debt        bank.Money `json:"debt,omitzero"`
	// Shared marks another person's account that this one may use.
	Shared bool `json:"shared_by_another_person,omitzero"`
}

func accountOf(a accountapi.AccountsResultItem) account {
	return account{
		ID: a.ID, Name: bank.Text(a.Name), Type: server.Text(a.Type), Currency: bank.Text(a.Currency),
		Funds: bank.FundsOf(a), CreditLimit: bank.MoneyIn(a.CreditLimit), Debt: bank.MoneyIn(a.Debt), Shared: a.SharedBy.Or("") != "",
	}
}

type accountList struct {
	Accounts []account `json:"accounts"`
}

func (t tools) list(ctx context.Context, _ struct{}) (accountList, error) {
	all, err := accountapi.New(t.Upstream).Accounts(ctx)
	var out accountList
	for _, a := range all {
		out.Accounts = append(out.Accounts, accountOf(a))
	}
	return out, err
}

type balancesArgs struct {
	AccountID upstream.ID `json:"account_id,omitzero" about:"All accounts if left out"`
}

type balances struct {
	accountList
	// OwnMoney leaves out loans, other banks' cards and any balance that is unknown.
	OwnMoney   []bank.Money  `json:"own_money"`
	NotCounted []upstream.ID `json:"not_in_own_money,omitempty"`
	// Why gives the reason for each of NotCounted.
	Why map[upstream.ID]string `json:"not_in_own_money_because,omitempty"`
}

// accountTypes says why a type of account is not the user's own money, or "" if it is.
var accountTypes = map[server.Text]string{
	"Current": "", "Saving": "", "Deposit": "", "Wallet": "", "Telecom": "", "CurrentKids": "",
	"Credit":   "it is a credit card",
	"CashLoan": "it is a loan", "KupiVKredit": "it is a loan",
	"ExternalAccount": "it is another bank's card",
	"ImportedCurrent": anotherPersons, "ImportedCredit": anotherPersons,
	"MultiDeposit": "it is a deposit in several currencies, whose parts kalka does not read",
}

const anotherPersons = "it is another person's account"

// notOwnMoney says why an account's balance is left out of the user's own money, or "".
func (a account) notOwnMoney() string {
	why, known := accountTypes[a.Type]
	switch {
	case !known:
		return "kalka does not know this type of account"
	case why != "":
		return why
	case a.Shared:
		return anotherPersons
	case a.Balance.Amount.IsAbsent():
		return "the bank gave no balance"
	}
	return ""
}

func (t tools) balances(ctx context.Context, a balancesArgs) (balances, error) {
	all, err := t.list(ctx, struct{}{})
	if err != nil {
		return balances{}, err
	}
	if a.AccountID != "" {
		if all.Accounts = slices.DeleteFunc(all.Accounts, func(found account) bool { return found.ID != a.AccountID }); len(all.Accounts) == 0 {
			return balances{}, errNoSuchAccount
		}
	}
	out, totals := balances{accountList: all, Why: map[upstream.ID]string{}}, bank.Totals{}
	for _, found := range all.Accounts {
		if why := found.notOwnMoney(); why == "" {
			totals.Add(*found.Balance)
		} else {
			out.NotCounted, out.Why[found.ID] = append(out.NotCounted, found.ID), why
		}
	}
	out.OwnMoney = totals.List()
	return out, nil
}

var errNoSuchAccount = server.Errorf("NO_SUCH_ACCOUNT", "No account has that id. Take one from list_accounts: a card's id is another number.")

// checkAccount tells an idle account from an id that is none.
func (t tools) checkAccount(ctx context.Context, id upstream.ID) error {
	all, err := accountapi.New(t.Upstream).Accounts(ctx)
	if err == nil && !slices.ContainsFunc(all, func(a accountapi.AccountsResultItem) bool { return a.ID == id }) {
		return errNoSuchAccount
	}
	return err
}
