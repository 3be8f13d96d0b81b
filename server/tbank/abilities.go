package tbank

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kalka-mcp/kalka/capture/browser"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/setup"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// Abilities says what a person can do with the pack as it stands. It calls nothing.
func Abilities(ctx context.Context, p *pack.Pack) ([]setup.Ability, error) {
	config, err := p.Config()
	if err != nil {
		return nil, err
	}
	read := setup.Ability{What: "read accounts, spending, bills and orders, and search"}
	switch s := bank.StandingOf(p); {
	case !s.Works:
		read.Lacks, read.Next = "nobody is logged in", p.Command("setup")
	case !s.Renews:
		read.What += ", until this session ends: it cannot be renewed"
	}

	paying := setup.Ability{What: "transfer and buy tickets", Lacks: read.Lacks, Next: read.Next}
	journal := payment.JournalOf(p)
	if _, err := journal.Ceiling(pay.Limits); err == nil {
		paying.What += fmt.Sprintf(", up to %s RUB at once and %s RUB a day", config.String(pay.SettingMaxTotal), config.String(pay.SettingMaxDaily))
	} else if p.Home().CheckSingle() != nil {
		paying.Lacks, paying.Next = "there is more than one home", "kalka home join"
	} else if read.Lacks == "" {
		paying.Lacks, paying.Next = "paying is off, or has no limits", p.Command("setup")
	}

	groceries := setup.Ability{What: "order groceries", Lacks: paying.Lacks, Next: paying.Next}
	if _, err := browser.Find(config.String(pack.SettingBrowser)); err != nil && paying.Lacks == "" {
		groceries.Lacks, groceries.Next = "the checkout needs Chrome or Chromium", p.Command("config", pack.SettingBrowser, "PATH")
	}
	bills := setup.Ability{What: "pay bills", Lacks: paying.Lacks, Next: paying.Next}
	abilities := []setup.Ability{
		read,
		unlessBlocked(ctx, p, paying, "transfer_pay"),
		unlessBlocked(ctx, p, bills, "bill_pay"),
		unlessBlocked(ctx, p, groceries, "grocery_web_pay"),
	}

	attempts, err := journal.Recent()
	if open := len(slices.DeleteFunc(attempts, func(a payment.Attempt) bool { return !a.State.Open() })); open > 0 {
		abilities = append(abilities, setup.Ability{What: "repeat a payment that has not ended", Lacks: fmt.Sprintf("%d in the journal", open), Next: p.Command("attempts")})
	}
	return abilities, err
}

// unlessBlocked returns an ability as lacking if the write gate would refuse its payment.
func unlessBlocked(ctx context.Context, p *pack.Pack, a setup.Ability, operation string) setup.Ability {
	if a.Lacks != "" {
		return a
	}
	findings, err := p.Blockers(ctx, p.Contract(operation))
	closed, isClosed := errors.AsType[*pack.Unverified](err)
	switch {
	case isClosed:
		a.Lacks, a.Next = closed.Error(), closed.Next
	case err != nil || len(findings) > 0:
		a.Lacks, a.Next = operation+" is blocked", p.Command("contracts verify")
	}
	return a
}
