package transfers

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

type commissionArgs struct {
	Body upstream.Raw `json:"body" shown:"object" about:"{\"payParameters\":{account,moneyAmount,provider,providerFields,paymentType?}}"`
}

// payParameters is the bank's own spelling, which the tool's argument keeps.
type payParameters struct {
	Account        upstream.ID                             `json:"account"`
	Amount         upstream.Decimal                        `json:"moneyAmount"`
	Currency       string                                  `json:"currency"`
	Provider       upstream.ID                             `json:"provider"`
	Fields         map[string]upstream.Raw                 `json:"providerFields"`
	Type           payapi.PaymentCommissionArgsPaymentType `json:"paymentType"`
	TransferStatus upstream.Raw                            `json:"isTransferStatus"`
	Urgent         upstream.Raw                            `json:"isUrgentTransfer"`
}

type commission struct {
	// Quoted is false if the bank has not worked the fee out, whatever its text says.
	Quoted      bool             `json:"quoted"`
	Note        string           `json:"note,omitzero"`
	Fee         bank.Money       `json:"fee"`
	Total       bank.Money       `json:"total"`
	Min         upstream.Decimal `json:"min_amount,omitzero"`
	Max         upstream.Decimal `json:"max_amount,omitzero"`
	Description server.Text      `json:"description,omitzero"`
}

func (t tools) commission(ctx context.Context, a commissionArgs) (commission, error) {
	if a.Body.Kind() == '"' {
		a.Body = upstream.Raw(fixtures.Text(a.Body))
	}
	var body struct {
		P payParameters `json:"payParameters"`
	}
	err := json.Unmarshal(a.Body, &body, json.RejectUnknownMembers(true))
	p := body.P
	if err != nil || p.Account == "" || p.Provider == "" || p.Amount.IsAbsent() || p.Amount.Number().IsNegative() || cmp.Or(p.Currency, "RUB") != "RUB" {
		return commission{}, server.Errorf(upstream.InvalidArgument, "body must be as its description shows, with a sum in roubles that is not negative.")
	}
	fields, err := remit.Texts(p.Fields)
	if err != nil {
		return commission{}, err
	}
	q, err := payapi.New(t.Upstream).PaymentCommission(ctx, payapi.PaymentCommissionArgs{
		AccountID: p.Account, Amount: pay.Kopecks(p.Amount), ProviderID: p.Provider, Fields: fields, PaymentType: cmp.Or(p.Type, remit.TypeOf(p.Provider)),
		TransferStatus: fixtures.Text(p.TransferStatus) == "true", Urgent: fixtures.Text(p.Urgent) == "true",
	})
	out := commission{Quoted: !q.Unfinished, Min: q.Min.Or(upstream.Decimal{}), Max: q.Max.Or(upstream.Decimal{})}
	amount := pay.Kopecks(p.Amount).Number()
	priced := amount.IsPositive() && amount.Add(q.Fee.Number()).Equal(q.Total.Number())
	addressed := p.Provider != remit.ByPhone || fields["pointerLinkId"] != ""
	if err == nil && q.Unfinished && priced && addressed {
		out.Quoted, err = t.isCredit(ctx, p.Account)
		out.Note = "This is a credit card, so the bank may still take a fee when it pays."
	}
	if !out.Quoted {
		out.Note = "This is no quote, and does not mean that there is no fee. The bank needs a sum above zero and, for a phone, the provider_fields of transfer_sbp_resolve."
		return out, err
	}
	currency := server.Text(q.Currency)
	out.Fee, out.Total, out.Description = bank.NewMoney(q.Fee.Number(), currency), bank.NewMoney(q.Total.Number(), currency), bank.Text(q.Description)
	return out, err
}

func (t tools) isCredit(ctx context.Context, id upstream.ID) (bool, error) {
	all, err := pay.RoubleAccounts(ctx, t.Session)
	return slices.ContainsFunc(all, func(a pay.Account) bool { return a.ID == id && a.Credit }), err
}
