package bank

import (
	"context"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api"
)

// Funds is what an account holds, under a name that says whose it is. Embed it in a result.
type Funds struct {
	Balance         *Money `json:"balance,omitzero"`
	AvailableCredit *Money `json:"available_credit,omitzero"`
}

// FundsOf returns the funds of an account.
func FundsOf(a api.AccountsResultItem) Funds {
	if a.Type == "Credit" {
		return Funds{AvailableCredit: new(MoneyIn(a.Balance))}
	}
	return Funds{Balance: new(MoneyIn(a.Balance))}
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

// Operations returns those operations of a period that keep accepts, in the bank's
// order, which is newest first. The bank gives every account's at once.
func (s *Session) Operations(ctx context.Context, p Period, keep func(Operation) bool) ([]Operation, error) {
	rows, err := s.API.Operations(ctx, api.OperationsArgs{Start: p.Start.UnixMilli(), End: p.End.UnixMilli()})
	if err != nil {
		return nil, err
	}
	var kept []Operation
	for _, row := range rows {
		amount := row.Amount.Value.Number().Abs()
		if row.Type == "Debit" {
			amount = amount.Neg()
		}
		money := NewMoney(amount, Currency(row.Amount.Currency))
		o := Operation{
			ID: row.ID, Time: Millis(row.Time.Or(row.Debited.Or(0))), Amount: money.Amount, Currency: money.Currency,
			Description: server.LongText(row.Description.Or("")), AccountID: row.AccountID, CardID: Text(row.CardID),
			Status: Scalar(row.Status), Category: Scalar(row.Category), PaymentID: Scalar(row.PaymentID),
		}
		if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept, nil
}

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
	Operations []Operation `json:"operations"`
}

// Coverage says that nothing shows whether the bank answers a period in full.
const Coverage = "bank_completeness_unknown"

// NewStatement adds up the operations of a period, and cuts them.
func NewStatement(p Period, all []Operation, a StatementArgs) Statement {
	spent, received := Totals{}, Totals{}
	for _, o := range all {
		side := received
		if o.Amount.Number().IsNegative() {
			side = spent
		}
		side.Add(NewMoney(o.Amount.Number().Abs(), o.Currency))
	}
	st := Statement{Period: p, Coverage: Coverage, Spent: spent.List(), Received: received.List()}
	st.Operations, st.Page = Cut(all, a.Offset, a.Limit)
	for i, o := range st.Operations {
		short, _ := Shorten(string(o.Description), a.DescLen)
		st.Operations[i].Description = server.LongText(short)
	}
	return st
}
