package transfers

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

type innerArgs struct {
	Amount upstream.Decimal `json:"amount" about:"Roubles"`
	From   upstream.ID      `json:"from_account" about:"An id from list_accounts"`
	To     upstream.ID      `json:"to_account" about:"Another"`
	Force  bool             `json:"force,omitzero" about:"Repeat a transfer, if the user asks"`
}

func (t tools) between(ctx context.Context, a innerArgs) (pay.Receipt, error) {
	if a.From == a.To {
		return pay.Receipt{}, server.Errorf(upstream.InvalidArgument, "from_account and to_account must be two accounts.")
	}
	amount := pay.Kopecks(a.Amount)
	return pay.Run(ctx, t.Session, pay.Payment{Amount: amount, Force: a.Force, Level: bank.Client, Quote: func(ctx context.Context, d *pay.Desk) (pay.Quote, error) {
		o := remit.Order{Amount: amount, Provider: remit.Inner, Fields: map[string]string{"bankContract": string(a.To)}}
		key := o.Key(string(a.To))
		if err := d.CheckRepeat(key); err != nil {
			return pay.Quote{}, err
		}
		from, to, err := t.ownAccounts(ctx, a)
		if err != nil {
			return pay.Quote{}, err
		}
		if from.Balance.Amount.Number().LessThan(amount.Number()) {
			return pay.Quote{}, server.Errorf(payment.BadAmount, "Nothing was sent: from_account does not have that much.")
		}
		o.From = from
		q, err := o.Quote(ctx, t.Session, d, key)
		if err == nil && !q.Fee.Number().IsZero() {
			err = server.Errorf(remit.NoQuote, "Nothing was sent: the bank asks a fee of %s, and a transfer between own accounts has none. The user can look at it in the app.", q.Fee)
		}
		q.Request = consent.Request{
			Title:  locale.Words{RU: "Перевести между своими счетами?", EN: "Move money between your own accounts?"},
			Action: locale.Words{RU: "Перевести", EN: "Move"},
			Payee:  to.Label(),
		}
		return q, err
	}})
}

func (t tools) ownAccounts(ctx context.Context, a innerArgs) (from, to pay.Account, err error) {
	all, err := pay.RoubleAccounts(ctx, t.Session)
	if err != nil {
		return from, to, err
	}
	movable := func(id upstream.ID) int {
		return slices.IndexFunc(all, func(found pay.Account) bool { return found.ID == id && found.Movable() })
	}
	source, target := movable(a.From), movable(a.To)
	if source < 0 || target < 0 {
		return from, to, server.Errorf(pay.NoSourceAccount, "Nothing was sent: each must be an open current or savings account of the user's, in roubles. "+
			"Take them from list_accounts. For a credit card, a deposit or another currency, the user can use the app.")
	}
	return all[source], all[target], nil
}
