package transfers

import (
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

const notResolved = "RECIPIENT_NOT_RESOLVED"

type transferArgs struct {
	Amount      upstream.Decimal `json:"amount" about:"Roubles"`
	Phone       string           `json:"to_account" about:"A phone number" max:"40"`
	Description string           `json:"description,omitzero" about:"A message to the recipient" max:"140"`
	Provider    string           `json:"provider,omitzero" choices:"p2p-anybank"`
	MemberID    upstream.ID      `json:"bank_member_id,omitzero"`
	Name        string           `json:"masked_fio,omitzero" about:"Ignored: the bank gives the name"`
	LinkID      upstream.ID      `json:"pointer_link_id,omitzero" about:"Chooses the bank"`
	From        upstream.ID      `json:"from_account,omitzero" about:"Default: the only account that can pay, or the one that the user picks"`
	Force       bool             `json:"force,omitzero" about:"Repeat a payment, if the user asks"`
}

func (t tools) transfer(ctx context.Context, a transferArgs) (pay.Receipt, error) {
	switch a.Provider {
	case "", remit.ByPhone:
	case remit.Legal:
		return pay.Receipt{}, server.Errorf(remit.WrongMethod, "A company is paid with transfer_requisites.")
	default:
		return pay.Receipt{}, server.Errorf("NOT_SUPPORTED", "transfer sends to a phone number alone. A bill is paid with pay_bill, and a transfer between own accounts with transfer_between_accounts.")
	}
	phone, err := normalPhone(a.Phone)
	if err != nil {
		return pay.Receipt{}, err
	}
	amount, message := pay.Kopecks(a.Amount), strings.TrimSpace(a.Description)
	if !remit.Plain(message) {
		return pay.Receipt{}, server.Errorf(upstream.InvalidArgument, "description must be one line of visible characters.")
	}
	return pay.Run(ctx, t.Session, pay.Payment{Amount: amount, Force: a.Force, Level: bank.Client, Quote: func(ctx context.Context, d *pay.Desk) (pay.Quote, error) {
		o := remit.Order{Amount: amount, Provider: remit.ByPhone}
		key := o.Key(phone) // a retry to another of their banks is still a retry
		if err := d.CheckRepeat(key); err != nil {
			return pay.Quote{}, err
		}
		to, err := t.recipient(ctx, d, phone, a)
		if err != nil {
			return pay.Quote{}, err
		}
		if message != "" {
			if !to.takesMessage {
				return pay.Quote{}, server.Errorf(upstream.InvalidArgument, "Nothing was sent: that bank takes no message. Leave description out.")
			}
			to.Fields["message"] = message
		}
		o.Fields = to.Fields
		if o.From, err = d.AccountOrCredit(ctx, a.From); err != nil {
			return pay.Quote{}, err
		}
		q, err := o.Quote(ctx, t.Session, d, key)
		q.Request = consent.Request{
			Title:  locale.Words{RU: "Перевести деньги по номеру телефона?", EN: "Send money to this phone number?"},
			Action: locale.Words{RU: "Перевести", EN: "Pay"},
			Payee:  to.Fields[fieldName],
			Details: []consent.Line{
				consent.NewLine("Телефон", "Phone", to.Fields["pointer"]),
				consent.NewLine("Банк", "Bank", string(to.Bank)),
				consent.NewLine("Сообщение", "Message", to.Fields["message"]),
			},
		}
		return q, err
	}})
}

// recipient returns the bank that the arguments name, the default one, the only
// one, or the one that the person picks.
func (t tools) recipient(ctx context.Context, d *pay.Desk, phone string, a transferArgs) (candidate, error) {
	all, err := t.candidates(ctx, phone)
	if err != nil {
		return candidate{}, err
	}
	refuse := func(code, why string) (candidate, error) {
		e := server.Errorf(code, "Nothing was sent: %s", why)
		e.Details = candidateList{phone, all}
		return candidate{}, e
	}
	found := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool {
		return a.LinkID != "" && c.LinkID != a.LinkID || a.MemberID != "" && c.Fields[fieldMember] != string(a.MemberID)
	})
	if defaults := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return !c.Default }); len(defaults) == 1 {
		found = defaults
	}
	picked := 0
	switch {
	case len(all) == 0:
		return refuse(notResolved, "no bank takes transfers to that number.")
	case len(found) == 0:
		return refuse(notResolved, "the bank that was named is not among those of that number.")
	case len(found) > 1 && !d.Asker.CanPick(ctx):
		return refuse("RECIPIENT_MULTIPLE_BANKS", "that number has several banks. Ask the user which, and pass its pointer_link_id.")
	case len(found) > 1:
		var choices []server.Choice
		for _, c := range found {
			choices = append(choices, server.Choice{Value: string(c.LinkID), Title: string(c.Bank + ", " + c.Name)})
		}
		if picked, err = d.Pick("bank", locale.Words{RU: "В какой банк перевести на " + phone + "?", EN: "Which bank of " + phone + " gets the money?"}, choices); err != nil {
			return candidate{}, err
		}
	}
	if c := found[picked]; c.Name == "" || !c.InBank && c.Fields[fieldMember] == "" {
		return refuse(notResolved, "the bank did not say who the recipient is.")
	}
	return found[picked], nil
}
