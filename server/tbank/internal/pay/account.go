package pay

import (
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// The codes of the errors with which no debit account is found.
const (
	NoSourceAccount = "NO_SOURCE_ACCOUNT"
	SeveralAccounts = "MULTIPLE_SOURCE_ACCOUNTS"
)

// An Account is what a payment is taken from: an account, or a card.
type Account struct {
	// ID is an account's id or a card's masked number. The dialog shows its last four digits.
	ID      upstream.ID `json:"id"`
	Name    server.Text `json:"name"`
	Balance bank.Money  `json:"balance,omitzero"`
	// Credit says that Balance is the credit still available.
	Credit bool `json:"credit,omitzero"`

	kind, status string
}

// Label names the account to the person.
func (a Account) Label() string {
	return redact.Clean(string(a.Name), 100) + " ••" + redact.LastFour(string(a.ID))
}

// Movable reports whether money can be moved between this and another of the person's accounts.
func (a Account) Movable() bool {
	return (a.kind == "Current" || a.kind == "Saving") && slices.Contains([]string{"", "norm", "normal", "active"}, strings.ToLower(a.status))
}

// RoubleAccounts returns all the person's accounts in roubles. It calls the operation accounts.
func RoubleAccounts(ctx context.Context, s *bank.Session) ([]Account, error) {
	all, err := accountapi.New(s.Upstream).Accounts(ctx)
	if err != nil {
		return nil, err
	}
	var found []Account
	for _, a := range all {
		if balance := bank.MoneyIn(a.Balance); bank.Text(a.Currency) == rouble || balance.Currency == rouble {
			found = append(found, Account{ID: a.ID, Name: bank.Text(a.Name), Balance: balance, Credit: a.Type == "Credit", kind: a.Type, status: a.Status.Or("")})
		}
	}
	return found, nil
}

// Accounts returns the rouble account with this id or, if it is "", the current
// rouble accounts that have money. It never returns none.
func Accounts(ctx context.Context, s *bank.Session, wanted upstream.ID) ([]Account, error) {
	return candidates(ctx, s, wanted, false)
}

// candidates is [Accounts] that may offer credit cards: after the debit accounts,
// and only if the person would be asked anyway or has no other.
func candidates(ctx context.Context, s *bank.Session, wanted upstream.ID, orCredit bool) ([]Account, error) {
	all, err := RoubleAccounts(ctx, s)
	if err != nil {
		return nil, err
	}
	var found, credit []Account
	for _, a := range all {
		switch funded := wanted == "" && a.Balance.Amount.Number().IsPositive(); {
		case a.ID == wanted, funded && a.kind == "Current":
			found = append(found, a)
		case funded && a.Credit && orCredit:
			credit = append(credit, a)
		}
	}
	if len(found) != 1 {
		found = append(found, credit...)
	}
	switch {
	case found != nil:
		return found, nil
	case wanted != "":
		return nil, server.Errorf(NoSourceAccount, "Nothing was sent: the user has no rouble account with that id. Take one from list_accounts.")
	}
	return nil, server.Errorf(NoSourceAccount, "Nothing was sent: no current rouble account holds money. Name another account from list_accounts.")
}

// Account returns the debit account: the one wanted, the only one of [Accounts],
// or the one that the person picks.
func (d *Desk) Account(ctx context.Context, wanted upstream.ID) (Account, error) {
	return d.account(ctx, wanted, false)
}

// AccountOrCredit is [Desk.Account] for a payment that a credit card can make.
// One is used only if it is named or picked.
func (d *Desk) AccountOrCredit(ctx context.Context, wanted upstream.ID) (Account, error) {
	return d.account(ctx, wanted, true)
}

func (d *Desk) account(ctx context.Context, wanted upstream.ID, orCredit bool) (Account, error) {
	found, err := candidates(ctx, d.session, wanted, orCredit)
	if err != nil {
		return Account{}, err
	}
	if len(found) == 1 && (wanted != "" || !found[0].Credit) {
		return found[0], nil
	}
	if !d.Asker.CanPick(ctx) {
		e := server.Errorf(SeveralAccounts, "Nothing was sent: several accounts could pay, or only a credit card. Ask the user which, and name it.")
		e.Details = struct {
			Accounts []Account `json:"accounts"`
		}{found}
		return Account{}, e
	}
	var choices []server.Choice
	for _, a := range found {
		title := a.Label() + ", " + d.Roubles(a.Balance.Amount.Number())
		if a.Credit {
			title += d.Say(locale.Words{RU: " — в кредит", EN: ", on credit"})
		}
		choices = append(choices, server.Choice{Value: string(a.ID), Title: title})
	}
	i, err := d.Pick("account", locale.Words{RU: "С какого счёта списать?", EN: "Which account pays?"}, choices)
	return found[i], err
}
