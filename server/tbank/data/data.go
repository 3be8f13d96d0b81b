// Package data is the toolset of get_data, which passes on the T-Bank answers
// whose shape nobody has described.
//
// It is not for use outside kalka.
package data

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/dataapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tool{s, sections(dataapi.New(s.Upstream))}
	return bank.Domain{
		Name: "data", About: "Bills, loans, statements and other sections",
		Tools: []server.Tool{server.NewTool(server.Spec{Name: "get_data", Effect: contracts.Read,
			Description: "One section of the bank's data, as the bank's own JSON. Unpaid bills and fines are in subscription_bills, and not only in invoices. " +
				"requisites looks up someone else by phone. Sections, with what arg must be: " + t.names() + "."}, t.get)},
		Flows: []bank.Flow{{
			Title:    "Bills, loans and statements",
			Keywords: "bills fines invoices loans credit debt statements subscriptions autopayments templates жкх штрафы квитанции кредит кредиты долг задолженность выписка выписки подписки автоплатежи шаблоны",
			Text: "All of these are sections of get_data. Before saying that nothing is due, read both subscription_bills and invoices. " +
				"For debts read loans, credit_schedule, and full_debt_amount with an account's id. statements also takes days. " +
				"A result with truncated was cut, and says how to get more.",
		}},
	}
}

type args struct {
	Section  string      `json:"section" max:"40" choices:"account_details,appointments,autopayments,broker_margin,bundles,business_info,cards,cars,contacts,credit_rating,credit_schedule,finhealth_invest,finhealth_presets,finhealth_total,finhealth_turnover,full_debt_amount,gifts,homes,invest_accounts,invest_offers,invest_yield,invoices,loans,manager,merchant_subs,offers,pension,profile,promocodes,providers,requisites,sbp,sbp_me2me,services,shared,shared_owned,shortcuts,statement_exist,statements,subscription_bills,subscriptions,templates"`
	Arg      upstream.ID `json:"arg,omitzero" max:"400"`
	Days     int         `json:"days" default:"30" min:"1" max:"3660" about:"For statements"`
	MaxChars int         `json:"max_chars" default:"5000" about:"0 for all"`
}

type section struct {
	level bank.Level
	arg   string // what it must be given, if anything
	read  func(context.Context, args) (upstream.Raw, error)
}

func plain(level bank.Level, read func(context.Context) (upstream.Raw, error)) section {
	return section{level, "", func(ctx context.Context, _ args) (upstream.Raw, error) { return read(ctx) }}
}

func with[A any](level bank.Level, arg string, read func(context.Context, A) (upstream.Raw, error), convert func(args) A) section {
	return section{level, arg, func(ctx context.Context, a args) (upstream.Raw, error) { return read(ctx, convert(a)) }}
}

type accountArgs = struct {
	AccountID upstream.ID `json:"account_id"`
}

func ofAccount[A ~accountArgs](read func(context.Context, A) (upstream.Raw, error)) section {
	return with(bank.Bearer, "account id", read, func(a args) A { return A(accountArgs{a.Arg}) })
}

func sections(c *dataapi.Client) map[string]section {
	return map[string]section{
		"autopayments":       plain(bank.Client, c.DataAutopayments),
		"invoices":           plain(bank.Client, c.DataInvoices),
		"manager":            plain(bank.Client, c.DataManager),
		"offers":             plain(bank.Client, c.DataOffers),
		"sbp":                plain(bank.Client, c.DataSBP),
		"subscription_bills": plain(bank.Client, c.DataSubscriptionBills),
		"subscriptions":      plain(bank.Client, c.DataSubscriptions),
		"templates":          plain(bank.Client, c.DataTemplates),

		"appointments":       plain(bank.Bearer, c.DataAppointments),
		"broker_margin":      plain(bank.Bearer, c.DataBrokerMargin),
		"bundles":            plain(bank.Bearer, c.DataBundles),
		"business_info":      plain(bank.Bearer, c.DataBusinessInfo),
		"cards":              plain(bank.Bearer, c.DataCards),
		"cars":               plain(bank.Bearer, c.DataCars),
		"contacts":           plain(bank.Bearer, c.DataContacts),
		"credit_rating":      plain(bank.Bearer, c.DataCreditRating),
		"credit_schedule":    plain(bank.Bearer, c.DataCreditSchedule),
		"finhealth_invest":   plain(bank.Bearer, c.DataFinhealthInvest),
		"finhealth_presets":  plain(bank.Bearer, c.DataFinhealthPresets),
		"finhealth_total":    plain(bank.Bearer, c.DataFinhealthTotal),
		"finhealth_turnover": plain(bank.Bearer, c.DataFinhealthTurnover),
		"gifts":              plain(bank.Bearer, c.DataGifts),
		"homes":              plain(bank.Bearer, c.DataHomes),
		"invest_accounts":    plain(bank.Bearer, c.DataInvestAccounts),
		"invest_offers":      plain(bank.Bearer, c.DataInvestOffers),
		"invest_yield":       plain(bank.Bearer, c.DataInvestYield),
		"loans":              plain(bank.Bearer, c.DataLoans),
		"merchant_subs":      plain(bank.Bearer, c.DataMerchantSubs),
		"pension":            plain(bank.Bearer, c.DataPension),
		"profile":            plain(bank.Bearer, c.DataProfile),
		"promocodes":         plain(bank.Bearer, c.DataPromocodes),
		"services":           plain(bank.Bearer, c.DataServices),
		"shared":             plain(bank.Bearer, c.DataShared),
		"shared_owned":       plain(bank.Bearer, c.DataSharedOwned),
		"shortcuts":          plain(bank.Bearer, c.DataShortcuts),

		"account_details":  ofAccount(c.DataAccountDetails),
		"full_debt_amount": ofAccount(c.DataFullDebtAmount),
		"statement_exist":  ofAccount(c.DataStatementExist),
		"statements": with(bank.Bearer, "account id", c.DataStatements, func(a args) dataapi.DataStatementsArgs {
			return dataapi.DataStatementsArgs{AccountID: a.Arg, Since: bank.LastDays(a.Days).Start.UnixMilli()}
		}),
		"requisites": with(bank.Client, "phone", c.DataRequisites, func(a args) dataapi.DataRequisitesArgs {
			return dataapi.DataRequisitesArgs{Phone: string(a.Arg)}
		}),
		"sbp_me2me": with(bank.Bearer, "own phone", c.DataSBPMe2me, func(a args) dataapi.DataSBPMe2meArgs {
			return dataapi.DataSBPMe2meArgs{Phone: string(a.Arg)}
		}),
		"providers": with(bank.Bearer, "comma-separated ids", c.DataProviders, func(a args) dataapi.DataProvidersArgs {
			return dataapi.DataProvidersArgs{IDs: string(a.Arg)}
		}),
	}
}

type tool struct {
	session  *bank.Session
	sections map[string]section
}

func (t tool) names() string {
	names := slices.Sorted(maps.Keys(t.sections))
	for i, name := range names {
		if arg := t.sections[name].arg; arg != "" {
			names[i] += " (" + arg + ")"
		}
	}
	return strings.Join(names, ", ")
}

func (t tool) get(ctx context.Context, a args) (server.Excerpt, error) {
	s, ok := t.sections[strings.ToLower(strings.TrimSpace(a.Section))]
	a.Arg = upstream.ID(strings.TrimSpace(string(a.Arg)))
	switch {
	case !ok:
		return server.Excerpt{}, server.Errorf(upstream.InvalidArgument, "There is no such section. These are all: %s.", t.names())
	case s.arg != "" && a.Arg == "":
		return server.Excerpt{}, server.Errorf(upstream.InvalidArgument, "This section needs arg (%s). Without it the bank's empty answer would read as nothing owed.", s.arg)
	}
	answer, err := bank.Do(ctx, t.session, s.level, func(ctx context.Context) (upstream.Raw, error) { return s.read(ctx, a) })
	return excerpt(answer, a.MaxChars), err
}
