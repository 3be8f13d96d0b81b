package transfers

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // the bank names a code by this hash, which protects nothing
	"fmt"
	"maps"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payeeapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

type qrArgs struct {
	QR string `json:"qr" max:"3000"`
}

type qrView struct {
	ProviderID   upstream.ID `json:"provider_id,omitzero"`
	ProviderName server.Text `json:"provider_name,omitzero"`
	PayWith      string      `json:"pay_with"`
	Amount       bank.Money  `json:"amount"`
	Fee          bank.Money  `json:"fee"`
	// Fields are under the ids of the provider.
	Fields  map[string]string `json:"fields"`
	Missing []string          `json:"missing,omitempty"`
	// Unchecked holds the failure of each question to the bank. The rest then comes from the code alone.
	Unchecked []*server.Error `json:"unchecked,omitempty"`
}

func (t tools) readQR(ctx context.Context, a qrArgs) (qrView, error) {
	text := strings.TrimSpace(a.QR)
	inv, err := parseQR(text)
	if err != nil {
		return qrView{}, err
	}
	v := qrView{PayWith: "transfer_requisites", Fields: inv.fields}
	if !inv.amount.IsAbsent() {
		v.Amount = bank.NewMoney(inv.amount.Number(), "RUB")
	}
	try := func(ask func(context.Context) error) {
		if _, err := bank.Do(ctx, t.Session, bank.Client, func(ctx context.Context) (struct{}, error) { return struct{}{}, ask(ctx) }); err != nil {
			v.Unchecked = append(v.Unchecked, server.AsError(err))
		}
	}
	if v.Fields[fieldBankName] == "" || v.Fields[fieldCorr] == "" {
		try(func(ctx context.Context) error {
			_, err := t.completeBank(ctx, v.Fields)
			return err
		})
	}
	try(func(ctx context.Context) error { return t.resolveQR(ctx, text, &v) })
	if v.ProviderID == "" && v.Fields[fieldPurpose] == "" {
		v.Missing = []string{fieldPurpose}
	}
	if !inv.amount.IsAbsent() && cmp.Or(v.ProviderID, remit.Legal) == remit.Legal {
		try(func(ctx context.Context) error { return t.quoteQR(ctx, inv.amount, &v) })
	}
	return v, nil
}

// resolveQR asks the bank whose the code is, and puts the fields under that provider's ids.
func (t tools) resolveQR(ctx context.Context, text string, v *qrView) error {
	got, err := payeeapi.New(t.Upstream).TransferQRResolve(ctx, payeeapi.TransferQRResolveArgs{QR: text, Hash: fmt.Sprintf("%x", sha1.Sum([]byte(text)))}) //nolint:gosec // see the import
	if err != nil {
		return err
	}
	providers, err := remit.ProvidersIn(got.Providers)
	if len(providers) == 0 {
		return err
	}
	p, local := providers[0], v.Fields
	if v.ProviderID, v.ProviderName = p.ID, p.Name; p.ID != remit.Legal {
		v.PayWith, v.Fields = "pay_bill", map[string]string{}
	}
	for _, f := range p.Fields {
		if value := cmp.Or(local[f.ID], f.Default); value != "" {
			v.Fields[f.ID] = value
		} else if f.Required {
			v.Missing = append(v.Missing, f.ID)
		}
	}
	return nil
}

func (t tools) quoteQR(ctx context.Context, amount upstream.Decimal, v *qrView) error {
	accounts, err := pay.Accounts(ctx, t.Session, "")
	if err != nil {
		return err
	}
	fields := map[string]string{fieldVAT: noVAT}
	maps.Copy(fields, v.Fields)
	fee, err := remit.Order{From: accounts[0], Amount: amount, Provider: remit.Legal, Fields: fields}.Fee(ctx, t.Session)
	if err == nil {
		v.Fee = bank.NewMoney(fee.Number(), "RUB")
	}
	return err
}
