// Package payments is the toolset that follows T-Bank payments of every kind once
// they have been sent: it lists them, looks for them in the account's operations,
// and releases those that await a code.
//
// It is not for use outside kalka.
package payments

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/payment"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

// The toolsets whose payments may await a code, and all those that pay. Each
// brings along the tools that its errors name.
var (
	withCodes = []string{"transfers", "bills"}
	paying    = append([]string{"grocery", "tickets", "trains", "flights"}, withCodes...)
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s, pay.JournalOf(s)}
	return bank.Domain{
		Name: "payments", About: "Payments that await a code, and what became of each attempt",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "confirm_payment", Effect: contracts.Money, AlsoIn: withCodes,
				Description: "Finish a payment that awaits a code. Leave otp out: the user types the bank's code into a dialog. Pass it only if that cannot be shown."}, t.confirm),
			server.NewTool(server.Spec{Name: "payment_status", Effect: contracts.Read, AlsoIn: paying,
				Description: "What became of an attempt, from the journal and the account's operations, and how sure that is."}, t.status),
			server.NewTool(server.Spec{Name: "payment_attempts", Effect: contracts.Read, AlsoIn: paying,
				Description: "Attempts at payments of every kind, newest first. Call it after a timeout, before any retry."}, t.attempts),
		},
		Flows: []bank.Flow{{
			Title:    "Waiting, unknown and repeated payments",
			Keywords: "held unknown timeout retry duplicate force confirm code sms attempt attempts limit limits подтверждение подтвердить код смс повтор дубль попытка лимит завис",
			Text: "A payment whose status is held awaits a code, and has moved no money: finish it with confirm_payment, and do not pay again. After OUTCOME_UNKNOWN or a timeout, find the attempt with payment_attempts and call payment_status. " +
				"Finding no operation proves nothing. The same payment needs force=true while an attempt is open, and for 24 hours after it was paid; pass that only when the user asks to pay again. " +
				"Only the user can settle an open attempt or change a limit, with the command that an error gives.",
		}},
	}
}

type tools struct {
	*bank.Session
	journal *payment.Journal
}

// An attemptView leaves out the key and the ticket of a payment that awaits a code.
type attemptView struct {
	pay.Receipt
	Started       string          `json:"started"`
	Operation     string          `json:"operation"`
	By            payment.Witness `json:"status_from,omitzero"`
	Provider      server.Text     `json:"provider,omitzero"`
	Store         server.Text     `json:"store,omitzero"`
	UserPaymentID string          `json:"user_payment_id,omitzero"`
	Unasked       bool            `json:"unasked,omitzero"`
	Error         string          `json:"error,omitzero"`
}

func viewOf(a payment.Attempt) attemptView {
	return attemptView{
		Receipt: pay.ReceiptOf(a), Started: bank.Time(a.Started), Operation: a.Operation, By: a.By, Unasked: a.Unasked, Error: a.Error,
		Provider: server.Text(a.Refs[remit.RefProvider]), Store: server.Text(a.Refs[pay.RefStore]), UserPaymentID: a.Refs[remit.RefUserPayment],
	}
}

type attemptsArgs struct {
	Limit  int `json:"limit" default:"15" about:"0 for all"`
	Offset int `json:"offset,omitzero"`
}

type attemptList struct {
	bank.Page
	// Spent is what counts towards the daily limit.
	Spent    bank.Money    `json:"spent_in_24_hours"`
	Attempts []attemptView `json:"attempts"`
}

func (t tools) attempts(_ context.Context, a attemptsArgs) (attemptList, error) {
	all, err := t.journal.Attempts()
	if err != nil {
		return attemptList{}, server.Errorf(payment.JournalFault, "%s.", err.Error())
	}
	spent, err := t.journal.SpentToday()
	if err != nil {
		return attemptList{}, server.Errorf(payment.JournalFault, "%s.", err.Error())
	}
	slices.Reverse(all)
	shown, page := bank.Cut(all, a.Offset, a.Limit)
	out := attemptList{Page: page, Spent: bank.NewMoney(spent, "RUB")}
	for _, attempt := range shown {
		out.Attempts = append(out.Attempts, viewOf(attempt))
	}
	return out, nil
}
