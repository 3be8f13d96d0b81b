package transfers

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payeeapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

// The values of nds.
const (
	noVAT   = "322"
	withVAT = "323"
)

type requisitesArgs struct {
	Amount   upstream.Decimal `json:"amount,omitzero" about:"Roubles; else the QR's sum"`
	QR       string           `json:"qr,omitzero" max:"3000"`
	Comment  string           `json:"comment,omitzero" about:"The purpose, which the bank requires"`
	Account  upstream.ID      `json:"account_number,omitzero"`
	BIK      upstream.ID      `json:"bik,omitzero"`
	INN      upstream.ID      `json:"inn,omitzero"`
	Name     string           `json:"name,omitzero"`
	KPP      upstream.ID      `json:"kpp,omitzero"`
	Corr     upstream.ID      `json:"corr_account,omitzero"`
	BankName string           `json:"bank_name,omitzero"`
	VAT      upstream.ID      `json:"nds,omitzero" choices:"322,323" about:"322 no VAT (default), 323 included"`
	Personal upstream.ID      `json:"personal_account,omitzero" about:"A utility's customer number"`
	From     upstream.ID      `json:"from_account,omitzero" about:"Default: the only account that can pay, or the one that the user picks"`
	Force    bool             `json:"force,omitzero"`
}

// invoice is empty if there is no QR code.
func (a requisitesArgs) invoice() (invoice, error) {
	if text := strings.TrimSpace(a.QR); text != "" {
		return parseQR(text)
	}
	return invoice{}, nil
}

// order lays the arguments over the QR code.
func (a requisitesArgs) order(inv invoice) (remit.Order, error) {
	o := remit.Order{Provider: remit.Legal, Amount: pay.Kopecks(a.Amount), Fields: map[string]string{fieldVAT: noVAT}}
	if a.Amount.Number().IsZero() {
		o.Amount = inv.amount
	}
	if o.Amount.IsAbsent() {
		return o, server.Errorf(payment.BadAmount, "Nothing was sent: give an amount above zero, or a QR code that has a sum.")
	}
	if maps.Copy(o.Fields, inv.fields); a.BIK != "" && string(a.BIK) != inv.fields[fieldBIK] { // the code's bank is another one
		delete(o.Fields, fieldBankName)
		delete(o.Fields, fieldCorr)
	}
	for id, value := range map[string]string{
		fieldPurpose: a.Comment, fieldAccount: string(a.Account), fieldBIK: string(a.BIK), fieldINN: string(a.INN), fieldPayee: a.Name,
		fieldKPP: string(a.KPP), fieldCorr: string(a.Corr), fieldBankName: a.BankName, fieldVAT: string(a.VAT), fieldPersonal: string(a.Personal),
	} {
		if value = strings.TrimSpace(value); value != "" {
			o.Fields[id] = value
		}
	}
	o.FromQR = o.Fields[fieldAccount] == inv.fields[fieldAccount]
	var missing []string
	for _, required := range [][2]string{{fieldAccount, "account_number"}, {fieldBIK, "bik"}, {fieldINN, "inn"}, {fieldPayee, "name"}, {fieldPurpose, "comment"}} {
		if o.Fields[required[0]] == "" {
			missing = append(missing, required[1])
		}
	}
	if missing != nil { // the bank quotes a payment that has no purpose, and would only then refuse it
		return o, server.Errorf(remit.InvalidFields, "Nothing was sent: the bank requires %s. Ask the user.", strings.Join(missing, ", "))
	}
	return o, nil
}

func (t tools) requisites(ctx context.Context, a requisitesArgs) (pay.Receipt, error) {
	inv, err := a.invoice()
	if err != nil {
		return pay.Receipt{}, err
	}
	wanted, err := a.order(inv)
	if err != nil {
		return pay.Receipt{}, err
	}
	return pay.Run(ctx, t.Session, pay.Payment{Amount: wanted.Amount, Force: a.Force, Level: bank.Client, Quote: func(ctx context.Context, d *pay.Desk) (pay.Quote, error) {
		o, fields := wanted, maps.Clone(wanted.Fields)
		key := o.Key(fields[fieldBIK], fields[fieldAccount])
		if err := d.CheckRepeat(key); err != nil {
			return pay.Quote{}, err
		}
		bankName, err := t.completeBank(ctx, fields)
		if err != nil {
			return pay.Quote{}, err
		}
		provider, err := remit.Find(ctx, t.Session, remit.Legal, "Переводы", 7)
		if err != nil {
			return pay.Quote{}, err
		}
		if o.Fields, err = provider.Check(fields); err != nil {
			return pay.Quote{}, err
		}
		if err := checkDigits(o.Fields); err != nil {
			return pay.Quote{}, err
		}
		if o.From, err = d.AccountOrCredit(ctx, a.From); err != nil {
			return pay.Quote{}, err
		}
		q, err := o.Quote(ctx, t.Session, d, key)
		q.Request = consent.Request{
			Title:    locale.Words{RU: "Оплатить по реквизитам?", EN: "Pay to these bank details?"},
			Payee:    o.Fields[fieldPayee],
			Warnings: append(departures(d.Language, o, inv), vatConflict(d.Language, o.Fields)...),
			Details:  legalLines(d.Language, o.Fields, bankName),
		}
		return q, err
	}})
}

var bikPattern = lazyregexp.New(`^[0-9]{9}$`)

// completeBank looks the BIK up, fills in what the fields lack of that bank, and returns its name.
func (t tools) completeBank(ctx context.Context, fields map[string]string) (string, error) {
	if !bikPattern.MatchString(fields[fieldBIK]) {
		return "", server.Errorf(remit.InvalidFields, "A BIK is nine digits. Give it as a string, since it may start with 0.")
	}
	info, err := payeeapi.New(t.Upstream).TransferBankInfo(ctx, payeeapi.TransferBankInfoArgs{Bik: fields[fieldBIK]})
	if e := server.AsError(err); e != nil && e.Code == string(upstream.ServiceError) {
		e.Message = "Nothing was sent: the bank could not look up the BIK " + fields[fieldBIK] + ". Ask the user to compare it with the invoice."
		return "", e
	}
	if err != nil {
		return "", err
	}
	for id, value := range map[string]string{fieldBankName: info.Name, fieldCorr: info.CorrAccount.Or("")} {
		if value = cmp.Or(fields[id], value); value != "" {
			fields[id] = value
		}
	}
	return info.Name, nil
}

// legalLines shows every field that is sent. The bank resolves no company's name,
// so the dialog says whose word that is, and names the bank by its BIK.
func legalLines(l locale.Language, f map[string]string, bankName string) []consent.Line {
	stated := f[fieldBankName]
	if stated == bankName {
		stated = ""
	}
	vat := map[string]locale.Words{noVAT: {RU: "не облагается", EN: "none"}, withVAT: {RU: "включён", EN: "included"}}[f[fieldVAT]]
	return []consent.Line{
		consent.NewLine("Счёт получателя", "Recipient's account", f[fieldAccount]),
		consent.NewLine("ИНН (название банк не проверял)", "INN (the bank has not checked the name)", f[fieldINN]), consent.NewLine("КПП", "KPP", f[fieldKPP]),
		consent.NewLine("БИК", "BIK", f[fieldBIK]), consent.NewLine("Банк по БИК", "Bank of that BIK", bankName), consent.NewLine("Банк в реквизитах", "Bank as stated", stated),
		consent.NewLine("Корр. счёт", "Correspondent account", f[fieldCorr]), consent.NewLine("Лицевой счёт", "Customer number", f[fieldPersonal]),
		consent.NewLine("Назначение", "Purpose", f[fieldPurpose]), consent.NewLine("НДС", "VAT", cmp.Or(l.Say(vat), f[fieldVAT])),
	}
}

// comparedWithQR are the fields whose change a person who showed a QR code would not expect.
var comparedWithQR = []struct{ field, ru, en string }{
	{fieldAccount, "ДРУГОЙ счёт", "account"},
	{fieldBIK, "ДРУГОЙ БИК", "BIK"},
	{fieldPayee, "ДРУГОЙ получатель", "payee"},
	{fieldINN, "ДРУГОЙ ИНН", "INN"},
	{fieldKPP, "ДРУГОЙ КПП", "KPP"},
	{fieldCorr, "ДРУГОЙ корр. счёт", "correspondent account"},
	{fieldPersonal, "ДРУГОЙ лицевой счёт", "customer number"},
	{fieldPurpose, "ДРУГОЕ назначение", "purpose"},
}

// departures says where an argument has changed what the QR code gives. The person,
// who showed that code, would take the payment for it.
func departures(l locale.Language, o remit.Order, inv invoice) (lines []consent.Line) {
	for _, c := range comparedWithQR {
		if inCode := inv.fields[c.field]; inCode != "" && inCode != o.Fields[c.field] {
			lines = append(lines, consent.NewLine("В QR-коде "+c.ru, "The QR code has ANOTHER "+c.en, inCode))
		}
	}
	if sum := inv.amount.Number(); sum.IsPositive() && !sum.Equal(o.Amount.Number()) {
		lines = append(lines, consent.NewLine("В QR-коде ДРУГАЯ сумма", "The QR code has ANOTHER sum", l.Roubles(sum)))
	}
	return lines
}
