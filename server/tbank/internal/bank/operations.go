package bank

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
)

// Funds is what an account holds, under a name that says whose it is. Embed it in a result.
type Funds struct {
	Balance         *Money `json:"balance,omitzero"`
	AvailableCredit *Money `json:"available_credit,omitzero"`
}

// FundsOf returns the funds of an account.
func FundsOf(a accountapi.AccountsResultItem) Funds {
	held := MoneyIn(a.Balance)
	if held.Currency == unknown {
		held.Currency = cmp.Or(Currency(a.Currency), unknown)
	}
	if a.Type == "Credit" {
		return Funds{AvailableCredit: &held}
	}
	return Funds{Balance: &held}
}

// An Operation is one movement of money.
type Operation struct {
	ID   upstream.ID `json:"id"`
	Time string      `json:"time,omitzero"`
	// Amount is negative for money out.
	Amount      upstream.Decimal `json:"amount"`
	Currency    server.Text      `json:"currency"`
	Description server.LongText  `json:"description"`
	AccountID   upstream.ID      `json:"account_id"`
	CardID      server.Text      `json:"card_id,omitzero"`
	Status      server.Text      `json:"status,omitzero"`
	Category    server.Text      `json:"category,omitzero"`
	PaymentID   server.Text      `json:"payment_id,omitzero"`
}

// Operations returns those operations of a period that keep accepts, each once
// and newest first. The bank gives every account's at once.
func (s *Session) Operations(ctx context.Context, p Period, keep func(Operation) bool) ([]Operation, error) {
	rows, err := accountapi.New(s.Upstream).Operations(ctx, accountapi.OperationsArgs{Start: p.Start.UnixMilli(), End: p.End.UnixMilli()})
	if err != nil {
		return nil, err
	}
	when := func(row accountapi.OperationsResultItem) int64 { return cmp.Or(row.Time.Or(0), row.Debited.Or(0)) }
	slices.SortStableFunc(rows, func(a, b accountapi.OperationsResultItem) int { return cmp.Compare(when(b), when(a)) })
	var kept []Operation
	seen := map[[3]string]bool{}
	for _, row := range rows {
		amount := row.Amount.Value.Number().Abs()
		if row.Type == "Debit" {
			amount = amount.Neg()
		}
		money := NewMoney(amount, Currency(row.Amount.Currency))
		o := Operation{
			ID: row.ID, Time: Millis(when(row)), Amount: money.Amount, Currency: money.Currency,
			Description: server.LongText(row.Description.Or("")), AccountID: row.AccountID, CardID: Text(row.CardID),
			Status: Scalar(row.Status), Category: nameOf(row.Category), PaymentID: scalarIn(row.Payment, "paymentId"),
		}
		// Nothing says that the two sides of one movement have different ids.
		if key := [3]string{string(o.ID), string(o.AccountID), amount.String()}; !seen[key] && keep(o) {
			kept, seen[key] = append(kept, o), true
		}
	}
	return kept, nil
}

// scalarIn returns a member of what may be an object, as [Scalar] does.
func scalarIn(o upstream.Optional[upstream.Raw], key string) server.Text {
	if v := o.Or(nil); v.Kind() == '{' {
		return Scalar(upstream.Some(contracts.Argument(v, key)))
	}
	return ""
}

// failed reports whether the bank declined the operation. The word is assumed: no
// source gives the statuses of this API.
func (o Operation) failed() bool { return strings.EqualFold(string(o.Status), "FAILED") }

// StatementArgs say how much of a list of operations is shown. Embed them.
type StatementArgs struct {
	Limit   int `json:"limit" default:"50" about:"0 for all"`
	Offset  int `json:"offset,omitzero"`
	DescLen int `json:"desc_len" default:"40" about:"Characters of each description; 0 for all"`
}

// A Statement is a page of operations, with totals over all of them.
type Statement struct {
	Period Period `json:"period"`
	Page
	// Coverage is always [Coverage].
	Coverage   string      `json:"coverage"`
	Spent      []Money     `json:"spent"`
	Received   []Money     `json:"received"`
	Failed     int         `json:"failed_not_in_totals,omitzero"`
	Operations []Operation `json:"operations"`
}

// Coverage says that nothing shows whether the bank answers a period in full.
const Coverage = "bank_completeness_unknown"

// NewStatement adds up the operations of a period, and cuts them.
func NewStatement(p Period, all []Operation, a StatementArgs) Statement {
	spent, received, failed := Totals{}, Totals{}, 0
	for _, o := range all {
		if o.failed() {
			failed++
			continue
		}
		side := received
		if o.Amount.Number().IsNegative() {
			side = spent
		}
		side.Add(NewMoney(o.Amount.Number().Abs(), o.Currency))
	}
	st := Statement{Period: p, Coverage: Coverage, Spent: spent.List(), Received: received.List(), Failed: failed}
	st.Operations, st.Page = Cut(all, a.Offset, a.Limit)
	for i, o := range st.Operations {
		short, _ := Shorten(string(o.Description), a.DescLen)
		st.Operations[i].Description = server.LongText(short)
	}
	return st
}
