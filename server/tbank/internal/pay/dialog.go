package pay

import (
	"slices"
	"sync"

	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// AskerOf returns the way in which the person has chosen to be asked.
func AskerOf(s *bank.Session) (consent.Asker, error) { return consent.AskerOf(s.Pack, "payments") }

// request completes a tool's request with the debit account and the fee.
func (q Quote) request(l locale.Language) consent.Request {
	r := q.Request
	r.Details = append(slices.Clone(r.Details), consent.NewLine("Списать с", "From", q.From.Label()))
	if q.From.Credit {
		caution := locale.Words{RU: "банк может взять комиссию и проценты сверх этой суммы", EN: "the bank may take a fee and interest on top of this sum"}
		r.Warnings = append(slices.Clone(r.Warnings), consent.NewLine("В КРЕДИТ", "ON CREDIT", l.Say(caution)))
	}
	fee := q.Fee.Number()
	if fee.IsZero() {
		return r
	}
	r.Parts = slices.Clone(r.Parts)
	if len(r.Parts) == 0 {
		r.Parts = append(r.Parts, consent.NewPart("Сумма", "Amount", q.Amount))
	}
	r.Parts = append(r.Parts, consent.NewPart("Комиссия", "Fee", fee))
	return r
}

// payees has the payee of each attempt that this process has left awaiting a code,
// by the attempt's id. The journal keeps no names.
var payees = struct {
	sync.Mutex
	names map[string]string
}{names: map[string]string{}}

func notePayee(a payment.Attempt, name string) {
	payees.Lock()
	defer payees.Unlock()
	payees.names[a.ID] = name
}

// PayeeOf returns the payee of an attempt that awaits a code, or "" if another process made it.
func PayeeOf(a payment.Attempt) string {
	payees.Lock()
	defer payees.Unlock()
	return payees.names[a.ID]
}
