package bank

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
)

// An Operation is one movement of money.
type Operation struct {
	// ID is no key: a fee can share its operation's, and every debit of another bank's card has "0".
	ID   upstream.ID `json:"id"`
	Time string      `json:"time,omitzero"`
	// Amount is what moved on the account, and is negative for money out.
	Amount   upstream.Decimal `json:"amount"`
	Currency server.Text      `json:"currency"`
	// Original is the sum of the purchase or of the sender, if that is another.
	Original    Money           `json:"original,omitzero"`
	Description server.LongText `json:"description"`
	AccountID   upstream.ID     `json:"account_id"`
	CardID      server.Text     `json:"card_id,omitzero"`
	Status      server.Text     `json:"status,omitzero"`
	Category    server.Text     `json:"category,omitzero"`
	Merchant    server.Text     `json:"merchant,omitzero"`
	PaymentID   server.Text     `json:"payment_id,omitzero"`
	// Unposted marks money that the bank has set aside, and not yet debited.
	Unposted bool `json:"not_yet_posted,omitzero"`
	// Inner and OutsideCard mark movements of the person's own money, which are not spending.
	Inner       bool `json:"between_own_accounts,omitzero"`
	OutsideCard bool `json:"from_other_banks_card,omitzero"`
}

// InnerProvider is the provider of a transfer between the person's own accounts.
const InnerProvider = "transfer-inner"

// postingSource marks a row that is a posting, whether or not it has the day of the debit.
const postingSource = "Prime"

type operationRow = accountapi.OperationsResultItem

// Operations returns those operations of a period that keep accepts, each once
// and newest first. The bank gives every account's at once.
func (s *Session) Operations(ctx context.Context, p Period, keep func(Operation) bool) ([]Operation, error) {
	rows, err := accountapi.New(s.Upstream).Operations(ctx, accountapi.OperationsArgs{Start: p.Start.UnixMilli(), End: p.End.UnixMilli()})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(rows, func(a, b operationRow) int { return cmp.Compare(timeOf(b), timeOf(a)) })
	// The bank can list a purchase twice: as it was authorised, and as it was
	// posted. Each posting stands for one authorisation, and no more.
	postings := map[movement]int{}
	for _, row := range rows {
		if o := operationOf(row); !o.Unposted && !o.Failed() {
			postings[movementOf(row, o)]++
		}
	}
	var kept []Operation
	for _, row := range rows {
		o := operationOf(row)
		if m := movementOf(row, o); o.Unposted && postings[m] > 0 {
			postings[m]--
		} else if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept, nil
}

func timeOf(row operationRow) int64 { return cmp.Or(row.Time.Or(0), row.Debited.Or(0)) }

func operationOf(row operationRow) Operation {
	signed := func(m Money) Money {
		if row.Type == "Debit" {
			return NewMoney(m.Amount.Number().Abs().Neg(), m.Currency)
		}
		return NewMoney(m.Amount.Number().Abs(), m.Currency)
	}
	original := signed(MoneyOf(row.Amount))
	moved := original
	if onAccount, ok := row.AccountAmount.Get(); ok {
		moved = signed(MoneyOf(onAccount))
	}
	o := Operation{
		ID: row.ID, Time: Millis(timeOf(row)), Amount: moved.Amount, Currency: moved.Currency,
		Description: server.LongText(row.Description.Or("")), AccountID: row.AccountID, CardID: Text(row.CardID), Status: Text(row.Status),
		Category: cmp.Or(Text(row.SpendingCategory), Text(row.Category)), Merchant: cmp.Or(Text(row.Merchant), Text(row.Brand)),
		PaymentID: server.Text(row.PaymentID.Or("")),
		Inner:     row.Inner.Or(false) || row.Provider.Or("") == InnerProvider, OutsideCard: row.OutsideCard.Or(false),
	}
	if original.Currency != moved.Currency || !original.Amount.Number().Equal(moved.Amount.Number()) {
		o.Original = original
	}
	_, debited := row.Debited.Get()
	posted := debited || row.Source.Or("") == postingSource
	o.Unposted = !posted && !o.OutsideCard && !o.Failed()
	return o
}

// A movement is what an authorisation and its posting agree in.
type movement struct {
	account          upstream.ID
	amount           string
	currency         server.Text
	payment          server.Text // of a transfer, whose two times can differ
	party            server.Text
	mcc, unixSeconds int64
}

func movementOf(row operationRow, o Operation) movement {
	m := movement{account: o.AccountID, amount: o.Amount.Number().String(), currency: o.Currency, payment: o.PaymentID}
	if o.PaymentID == "" {
		m.party, m.mcc, m.unixSeconds = o.Party(), row.MCC.Or(0), timeOf(row)/1000
	}
	return m
}

// Party names whoever was paid, or paid in.
func (o Operation) Party() server.Text {
	return cmp.Or(o.Merchant, server.Text(o.Description), unknown)
}

// Spending reports whether the operation is money that the person has spent.
func (o Operation) Spending() bool {
	return o.out() && !o.Failed() && !o.Inner && !o.OutsideCard
}

// Unsigned returns the sum that moved, whichever way.
func (o Operation) Unsigned() Money { return NewMoney(o.Amount.Number().Abs(), o.Currency) }

func (o Operation) out() bool { return o.Amount.Number().IsNegative() }

// Succeeded reports whether the bank lists the operation as gone through.
func (o Operation) Succeeded() bool { return strings.EqualFold(string(o.Status), "OK") }

// Failed reports whether the bank declined the operation.
func (o Operation) Failed() bool { return strings.EqualFold(string(o.Status), "FAILED") }
