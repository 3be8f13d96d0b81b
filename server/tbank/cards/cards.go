// Package cards is the toolset that reads T-Bank cards, and the details by which
// cards and accounts are paid.
//
// It is not for use outside kalka.
package cards

import (
	"context"
	"slices"
	"time"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/cardapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "cards", About: "Cards and payment details",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "list_cards", Effect: contracts.Read,
				Description: "The user's cards. Each has two ids: card_id for card_operations, and ucid for card_limits and card_requisites."}, bank.Reading(s, bank.Bearer, t.list)),
			server.NewTool(server.Spec{Name: "card_limits", Effect: contracts.Read,
				Description: "A card's limits, and how much of each is used."}, bank.Reading(s, bank.Bearer, t.limits)),
			server.NewTool(server.Spec{Name: "card_requisites", Effect: contracts.Read, NoPartial: true,
				Description: "A card's holder, expiry and masked number. reveal=true shows the full number and CVV: only when the user asks for them, and has allowed it in the settings."}, t.requisites),
			server.NewTool(server.Spec{Name: "card_operations", Effect: contracts.Read,
				Description: "One card's operations, newest first, with totals for the whole period."}, bank.Reading(s, bank.Bearer, t.operations)),
			server.NewTool(server.Spec{Name: "account_requisites", Effect: contracts.Read,
				Description: "The bank details to give someone who will pay into an account."}, bank.Reading(s, bank.Bearer, t.accountRequisites)),
		},
		Flows: []bank.Flow{{
			Title:    "Cards and payment details",
			Keywords: "card cards limit limits cvv requisites details bik карта карты лимит лимиты реквизиты номер бик",
			Text: "Start with list_cards. card_operations takes its card_id; card_limits and card_requisites take its ucid. Another bank's card has no ucid. " +
				"Pass reveal=true only when the user asks for the full number, and never repeat it later. To be paid by bank transfer, use account_requisites.",
		}},
	}
}

type tools struct{ *bank.Session }

type card struct {
	ID            upstream.ID     `json:"card_id"`
	UCID          server.Text     `json:"ucid,omitzero"`
	Name          server.Text     `json:"name,omitzero"`
	Number        server.LastFour `json:"number,omitzero"`
	Status        server.Text     `json:"status,omitzero"`
	PaymentSystem server.Text     `json:"payment_system,omitzero"`
	Expires       string          `json:"expires,omitzero"`
	Virtual       bool            `json:"virtual,omitzero"`
	External      bool            `json:"other_bank,omitzero"`
	AccountID     upstream.ID     `json:"account_id"`
	bank.Funds
}

type cardList struct {
	Cards []card `json:"cards"`
}

func (t tools) list(ctx context.Context, _ struct{}) (cardList, error) {
	accounts, err := accountapi.New(t.Upstream).Accounts(ctx)
	var out cardList
	for _, account := range accounts {
		issued := account.Cards.Or(nil)
		if single, ok := account.Card.Get(); ok && len(issued) == 0 {
			issued = append(issued, accountapi.AccountsResultItemCard(single))
		}
		for _, c := range issued {
			shown := card{
				ID: c.ID, Name: bank.Text(c.Name), Number: server.LastFour(c.Number.Or("")), Status: bank.Text(c.Status), PaymentSystem: bank.Text(c.PaymentSystem),
				Virtual: c.Virtual.Or(false), External: account.Type == "ExternalAccount", AccountID: account.ID, Funds: bank.FundsOf(account),
			}
			if !shown.External {
				shown.UCID = bank.Text(c.Ucid)
			}
			if ms, ok := c.Expires.Get(); ok {
				shown.Expires = time.UnixMilli(ms).In(bank.Moscow).Format("01/06")
			}
			out.Cards = append(out.Cards, shown)
		}
	}
	return out, err
}

// checkCard is for an empty answer, which is also what a card's other id gets.
func (t tools) checkCard(ctx context.Context, argument string, is func(card) bool) error {
	all, err := t.list(ctx, struct{}{})
	if err == nil && !slices.ContainsFunc(all.Cards, is) {
		return server.Errorf("NO_SUCH_CARD", "No card has that %s. Take it from list_cards, and mind that card_id and ucid differ.", argument)
	}
	return err
}

type ucidArgs struct {
	UCID upstream.ID `json:"ucid"`
}

type limit struct {
	ID       server.Text `json:"id,omitzero"`
	Name     server.Text `json:"name"`
	Interval server.Text `json:"interval,omitzero"`
	Cap      bank.Money  `json:"cap,omitzero"`
	NoCap    bool        `json:"no_cap,omitzero"`
	Used     bank.Money  `json:"used"`
}

type limitList struct {
	Limits []limit `json:"limits"`
}

func (t tools) limits(ctx context.Context, a ucidArgs) (limitList, error) {
	rows, err := cardapi.New(t.Upstream).CardLimits(ctx, cardapi.CardLimitsArgs{Ucid: a.UCID})
	if err == nil && len(rows) == 0 {
		err = t.checkCard(ctx, "ucid", func(c card) bool { return c.UCID == server.Text(a.UCID) })
	}
	var out limitList
	for _, row := range rows {
		_, capped := row.Cap.Get()
		out.Limits = append(out.Limits, limit{bank.Text(row.ID), bank.Text(row.Name), bank.Text(row.Interval), bank.MoneyIn(row.Cap), !capped, bank.MoneyIn(row.Used)})
	}
	return out, err
}

type operationsArgs struct {
	CardID upstream.ID `json:"card_id"`
	Days   int         `json:"days" default:"30" min:"1" max:"3660"`
	bank.StatementArgs
}

func (t tools) operations(ctx context.Context, a operationsArgs) (bank.Statement, error) {
	period := bank.LastDays(a.Days)
	found, err := t.Operations(ctx, period, func(o bank.Operation) bool { return o.CardID == server.Text(a.CardID) })
	if err == nil && len(found) == 0 {
		err = t.checkCard(ctx, "card_id", func(c card) bool { return c.ID == a.CardID })
	}
	return bank.NewStatement(period, found, a.StatementArgs), err
}
