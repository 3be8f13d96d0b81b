// Package transfers is the toolset that sends money from a T-Bank account to a
// phone number, or to a company by its bank details.
//
// It is not for use outside kalka.
package transfers

import (
	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	s.SignWith("transfer_pay", remit.Sign)
	s.SignWith("transfer_legal_pay", remit.Sign)
	s.SignWith("transfer_inner_pay", remit.Sign)
	t := tools{s}
	return bank.Domain{
		Name: "transfers", About: "Transfers by phone number and between own accounts, and invoices by QR code or bank details",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "transfer_sbp_resolve", Effect: contracts.Read,
				Description: "The banks at which a phone number takes transfers, T-Bank first, with the holder's name."}, t.resolve),
			server.NewTool(server.Spec{Name: "transfer", Effect: contracts.Money,
				Description: "Send roubles to a phone number. The user picks the bank and confirms in a dialog, so ask no yes or no yourself."}, t.transfer),
			server.NewTool(server.Spec{Name: "transfer_between_accounts", Effect: contracts.Money,
				Description: "Move roubles between the user's own current and savings accounts. The user confirms in a dialog."}, t.between),
			server.NewTool(server.Spec{Name: "payment_qr", Effect: contracts.Read,
				Description: "Read the text of an invoice's QR code (ST0001…): payee, sum, fee, and the tool that pays it."}, t.readQR),
			server.NewTool(server.Spec{Name: "transfer_requisites", Effect: contracts.Money,
				Description: "Pay a company or sole trader by QR text or bank details; arguments beat the QR. The user confirms in a dialog."}, t.requisites),
			server.NewTool(server.Spec{Name: "payment_commission", Effect: contracts.Read,
				Description: "The fee and total of a payment, without making it. The paying tools do this themselves."}, bank.Reading(s, bank.Client, t.commission)),
		},
		Flows: []bank.Flow{{
			Title:    "Sending money to a person",
			Keywords: "transfer send sbp phone person money перевод перевести переведи сбп телефон телефону отправить деньги",
			Text: "Call transfer with amount and the phone in to_account. The user picks the bank and the account, and confirms the bank's own name for the recipient and the fee. " +
				"To choose the bank beforehand, pass a pointer_link_id from transfer_sbp_resolve. If the status is held, call confirm_payment. " +
				"After OUTCOME_UNKNOWN or a timeout call payment_attempts and payment_status, and never pay again on your own. To pay from a credit card, name it in from_account. Between own accounts use transfer_between_accounts.",
		}, {
			Title:    "Paying an invoice",
			Keywords: "invoice qr requisites company legal bik inn счёт счет реквизиты реквизитам юрлицо юрлицу ип бик инн квитанция",
			Text: "Give the decoded text of the QR code to payment_qr, which names the tool that pays it. For a company that is transfer_requisites, with the same qr. " +
				"The bank requires a purpose, which a QR often lacks: ask the user for it, and pass it as comment. State VAT in the comment; nds=323 only on request.",
		}},
	}
}

type tools struct{ *bank.Session }
