package transfers

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
)

// The fields of the provider transfer-legal.
const (
	fieldPayee    = "addressee"
	fieldAccount  = "bankAcnt"
	fieldBankName = "bankName"
	fieldBIK      = "bankBik"
	fieldCorr     = "bankCorrAcnt"
	fieldINN      = "inn"
	fieldKPP      = "kpp"
	fieldPurpose  = "comment"
	fieldVAT      = "nds"
	fieldPersonal = "account" // a utility's number for its customer, and not the debit account
)

// qrKeys gives the field for each key of GOST R 56042-2014, in lower case.
var qrKeys = map[string]string{
	"name": fieldPayee, "personalacc": fieldAccount, "bankname": fieldBankName, "bic": fieldBIK, "correspacc": fieldCorr,
	"payeeinn": fieldINN, "kpp": fieldKPP, "purpose": fieldPurpose, "persacc": fieldPersonal,
}

// An invoice is what a QR code says.
type invoice struct {
	fields map[string]string // none is empty
	amount upstream.Decimal  // in roubles, if it has one
}

var (
	qrHeader = lazyregexp.New(`^ST0001[123]\|`)
	kopecks  = lazyregexp.New(`^[0-9]{1,14}$`)
)

// parseQR reads decoded text, so the digit that names an encoding changes nothing.
// A key that is given two values is refused: which one the payee meant is unknown.
func parseQR(text string) (invoice, error) {
	header := qrHeader.FindString(text)
	if header == "" {
		return invoice{}, server.Errorf("QR_NOT_PAYMENT", "That is not the text of an invoice's QR code, which starts with ST0001, a digit and |. A link or an SBP code is paid in the bank's app.")
	}
	inv, seen := invoice{fields: map[string]string{}}, map[string]string{}
	for pair := range strings.SplitSeq(text[len(header):], "|") {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		field := qrKeys[key]
		switch {
		case value == "" || field == "" && key != "sum":
			continue
		case seen[key] != "" && seen[key] != value:
			return invoice{}, server.Errorf("QR_NOT_PAYMENT", "The QR code gives two values for %s. Take the details from the invoice itself.", key)
		case field != "":
			inv.fields[field] = value
		case kopecks.MatchString(value) && strings.Trim(value, "0") != "":
			inv.amount = pay.Kopecks(upstream.NewDecimal(decimal.RequireFromString(value).Shift(-2)))
		}
		seen[key] = value
	}
	return inv, nil
}
