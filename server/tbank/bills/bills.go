// Package bills is the toolset that finds T-Bank's providers and pays their bills.
//
// It is not for use outside kalka.
package bills

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

const operation = "bill_pay"

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	s.SignWith(operation, remit.Sign)
	t := tools{s}
	return bank.Domain{
		Name: "bills", About: "Utility, phone and other bills",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "payment_providers", Effect: contracts.Read,
				Description: "Who can be paid. No arguments: the groups. group: a page of providers. provider_id: its fields, for pay_bill."}, bank.Reading(s, bank.Client, t.providers)),
			server.NewTool(server.Spec{Name: "pay_bill", Effect: contracts.Money,
				Description: "Pay a provider's bill; the user confirms in a dialog. Unverified: its request is assumed, and is not sent until the user opens it."}, t.pay),
		},
		Flows: []bank.Flow{{
			Title:    "Paying a bill",
			Keywords: "bill bills utility utilities provider providers internet mobile fine жкх коммуналка квитанция провайдер интернет связь штраф оплатить",
			Text: "payment_providers lists the groups, then a group's providers, then with provider_id the fields of one. query filters only the page in hand. " +
				"Call pay_bill with those field ids. It answers CONTRACT_UNVERIFIED until the user has run the command that the error gives. " +
				"If the status is held, call confirm_payment. After OUTCOME_UNKNOWN call payment_status, and never pay again on your own.",
		}},
	}
}

type tools struct{ *bank.Session }

type payArgs struct {
	ProviderID upstream.ID             `json:"provider_id"`
	Fields     map[string]upstream.Raw `json:"fields" shown:"string" about:"Values by field id"`
	Amount     upstream.Decimal        `json:"amount" about:"Roubles"`
	Group      string                  `json:"group,omitzero"`
	From       upstream.ID             `json:"from_account,omitzero" about:"Default: the only account that can pay, or the one that the user picks"`
	Force      bool                    `json:"force,omitzero"`
}

var errNotABill = server.Errorf(remit.WrongMethod, "Nothing was sent: that provider is a transfer, not a bill. Use transfer or transfer_requisites.")

// checkOpen tells the person both ways to open the request, before they are asked
// anything. The write gate would refuse it in any case.
func (t tools) checkOpen(ctx context.Context) error {
	p, err := t.Pack.Current(ctx)
	if err != nil || p.Contract(operation).Active().Evidence.Request != contracts.Assumed {
		return err
	}
	return server.Errorf(upstream.ContractUnverified, "Nothing was sent: no source shows the bank taking a bill this way, so the request is only assumed. "+
		"The person can import a capture of their app paying a bill and accept it or, knowing that it is a guess, run this command.").
		Then(p.Command("contracts accept", operation))
}

func (t tools) pay(ctx context.Context, a payArgs) (pay.Receipt, error) {
	if slices.Contains([]upstream.ID{remit.ByPhone, remit.Legal, "transfer-inner"}, a.ProviderID) {
		return pay.Receipt{}, errNotABill
	}
	given, err := remit.Texts(a.Fields)
	if err != nil {
		return pay.Receipt{}, err
	}
	amount := pay.Kopecks(a.Amount)
	return pay.Run(ctx, t.Session, pay.Payment{Amount: amount, Force: a.Force, Level: bank.Client, Quote: func(ctx context.Context, d *pay.Desk) (pay.Quote, error) {
		if err := t.checkOpen(ctx); err != nil {
			return pay.Quote{}, err
		}
		provider, err := remit.Find(ctx, t.Session, a.ProviderID, a.Group, 7)
		switch {
		case err != nil:
			return pay.Quote{}, err
		case provider.PaymentType == "Transfer":
			return pay.Quote{}, errNotABill
		case provider.Active != nil && !*provider.Active:
			return pay.Quote{}, server.Errorf("PROVIDER_INACTIVE", "Nothing was sent: the bank no longer pays that provider.")
		}
		o := remit.Order{Amount: amount, Provider: provider.ID}
		if o.Fields, err = provider.Check(given); err != nil {
			return pay.Quote{}, err
		}
		key, bare := keysOf(o, provider)
		if err := d.CheckRepeat(key); err != nil {
			return pay.Quote{}, err
		}
		if o.From, err = d.AccountOrCredit(ctx, a.From); err != nil {
			return pay.Quote{}, err
		}
		q, err := o.Quote(ctx, t.Session, d, key)
		if err != nil {
			return pay.Quote{}, err
		}
		q.Payees = append(q.Payees, payment.Payee(string(provider.Name)))
		// A retry may add the optional fields, or leave them out.
		q.Refs[refBareKey], q.Same = bare, func(a payment.Attempt) bool { return a.Key == bare || a.Refs[refBareKey] == key }
		q.Request = request(provider, o)
		return q, nil
	}})
}

// request is what the person is asked about a bill.
func request(provider remit.Provider, o remit.Order) consent.Request {
	r := consent.Request{
		Title: locale.Words{RU: "Оплатить счёт?", EN: "Pay this bill?"},
		Payee: cmp.Or(string(provider.Name), string(provider.ID)),
	}
	for _, f := range provider.Fields {
		label := "· " + cmp.Or(string(f.Name), f.ID) // the mark keeps a provider's label apart from kalka's own
		r.Details = append(r.Details, consent.Line{Label: locale.Verbatim(label), Value: o.Fields[f.ID]})
	}
	return r
}

const refBareKey = "bare_key"

// keysOf returns a bill's key, in which two bills of one sum differ by their fields,
// and the key that it would have with no optional field.
func keysOf(o remit.Order, p remit.Provider) (key, bare string) {
	var all, required []string
	for _, id := range slices.Sorted(maps.Keys(o.Fields)) {
		all = append(all, id, o.Fields[id])
		if slices.ContainsFunc(p.Fields, func(f remit.Field) bool { return f.ID == id && f.Required }) {
			required = append(required, id, o.Fields[id])
		}
	}
	return o.Key(all...), o.Key(required...)
}
