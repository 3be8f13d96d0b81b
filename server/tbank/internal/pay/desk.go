package pay

import (
	"context"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// The codes of the errors with which no debit account is found.
const (
	NoSourceAccount = "NO_SOURCE_ACCOUNT"
	SeveralAccounts = "MULTIPLE_SOURCE_ACCOUNTS"
)

// A Desk is what a quote is made at. It remembers what the person has picked
// from one run of a tool to the next.
type Desk struct {
	locale.Language
	Asker   consent.Asker
	Journal *payment.Journal

	session   *bank.Session
	allowance payment.Allowance
	force     bool
	picks     picks
}

// picks holds each choice by its picker's name.
type picks map[string]string

// picking is kept with a picker's question.
type picking struct {
	earlier picks
	name    string
}

const choiceField = "choice"

func openDesk(ctx context.Context, s *bank.Session, force bool) (*Desk, error) {
	config, err := s.Pack.Config()
	if err != nil {
		return nil, err
	}
	asker, err := AskerOf(s)
	if err != nil {
		return nil, err
	}
	d := &Desk{Language: asker.Language, Asker: asker, Journal: JournalOf(s), session: s, allowance: allowanceOf(config), force: force, picks: picks{}}
	if agreed, ok := payment.Memo[picks](ctx); ok {
		maps.Copy(d.picks, agreed)
	}
	if asked, answers, ok := server.Answered[picking](ctx); ok {
		if answers[0].Action != server.Accepted {
			return nil, server.Errorf(payment.NotConfirmed, "Nothing was sent: the person chose no %s. Do not ask again unless they say so.", asked.name)
		}
		maps.Copy(d.picks, asked.earlier)
		d.picks[asked.name] = answers[0].Values[choiceField]
	}
	return d, nil
}

// Pick returns the index of the choice that the person makes, or the question as
// an error. name, such as "bank", tells the pickers of one payment apart. Check
// [consent.Asker.CanPick] first, to give a client without forms the list instead.
func (d *Desk) Pick(name string, question locale.Words, choices []server.Choice) (int, error) {
	picked, ok := d.picks[name]
	if !ok {
		return 0, server.Ask(picking{d.picks, name}, server.Question{
			Message: d.Say(question), Fields: []server.Field{{Name: choiceField, Title: d.Say(locale.Words{RU: "Выбор", EN: "Choice"}), Choices: choices}},
		})
	}
	i := slices.IndexFunc(choices, func(c server.Choice) bool { return c.Value == picked })
	if i < 0 {
		return 0, server.Errorf(payment.QuoteChanged, "Nothing was sent: the %s that the person chose is no longer offered. Start again.", name)
	}
	return i, nil
}

// An Account is what a payment is taken from: an account, or a card.
type Account struct {
	// ID is an account's id or a card's masked number. The dialog shows its last four digits.
	ID      upstream.ID `json:"id"`
	Name    server.Text `json:"name"`
	Balance bank.Money  `json:"balance,omitzero"`
}

func (a Account) label() string {
	return redact.Clean(string(a.Name), 100) + " ••" + redact.LastFour(string(a.ID))
}

// Accounts returns the rouble account with this id or, if it is "", the current
// rouble accounts that hold money. It never returns none. It calls the operation accounts.
func Accounts(ctx context.Context, s *bank.Session, wanted upstream.ID) ([]Account, error) {
	all, err := accountapi.New(s.Upstream).Accounts(ctx)
	if err != nil {
		return nil, err
	}
	var found []Account
	for _, a := range all {
		balance := bank.MoneyIn(a.Balance)
		inRoubles := bank.Text(a.Currency) == rouble || balance.Currency == rouble
		if inRoubles && (a.ID == wanted || wanted == "" && a.Type == "Current" && balance.Amount.Number().IsPositive()) {
			found = append(found, Account{a.ID, bank.Text(a.Name), balance})
		}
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
	found, err := Accounts(ctx, d.session, wanted)
	if err != nil {
		return Account{}, err
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if !d.Asker.CanPick(ctx) {
		e := server.Errorf(SeveralAccounts, "Nothing was sent: several accounts could pay. Ask the user which, and name it.")
		e.Details = struct {
			Accounts []Account `json:"accounts"`
		}{found}
		return Account{}, e
	}
	var choices []server.Choice
	for _, a := range found {
		choices = append(choices, server.Choice{Value: string(a.ID), Title: a.label() + ", " + d.Roubles(a.Balance.Amount.Number())})
	}
	i, err := d.Pick("account", locale.Words{RU: "С какого счёта списать?", EN: "Which account pays?"}, choices)
	return found[i], err
}
